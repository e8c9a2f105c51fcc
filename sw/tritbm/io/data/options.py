"""What a user can say about how a data file is to be read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from numbers import Integral
from typing import Any

import numpy as np

from tritbm import limits
from tritbm.errors import InputError, parameter
from tritbm.io.atomic import PathName
from tritbm.unlabelled import Mark

_EITHER_OR = [
    ("scale", "range"),
    ("as_is", "range"),
    ("as_is", "scale"),
    ("size", "window"),
    ("size", "fill"),
    ("shape", "size"),
    ("shape", "window"),
    ("colour", "contrast"),
    ("contrast", "window"),
    ("labels", "label_pattern"),
    ("weights_file", "weight_column"),
    *combinations(["group_column", "group_pattern", "groups"], 2),
]
_TUPLES: dict[str, tuple[set[int], Any, str]] = {
    "range": ({2}, int | float, "(low, high)"),
    "size": ({2}, int, "(width, height)"),
    "shape": ({2, 3}, int, "(T, C) or (H, W, C)"),
}


@dataclass(frozen=True, kw_only=True)
class DataOptions:
    """How to read a file. A column is a name, "first", "last", or a number from 1.

    Parameters
    ----------
    limit : read only this many samples, from the start.
    range : the values (low, high) that stand for 0 and 255.
    as_is : whole numbers reach an imported network as they are, and do not stand for 0…1.
    scale : fit a scaling to each column (training only).
    size : resize images to (width, height).
    shape : how a sample's values lie: (T, C) or (H, W, C), with channels last (training only).
    colour : image files keep their colour, and are not made grey (training only).
    contrast : even out lighting, by measuring each pixel against the square of this odd width
        around it (training only). A model remembers it.
    samples_last : an array's samples lie along its last axis.
    window : cut a recording into samples of this many rows. A model remembers it.
    stride : the rows from one window to the next; 1, or the model's own, if None.
    fill : put a column's median, or its commonest category, in place of a missing cell.
    header : whether a table has one; found from its first rows if None.
    sheet : the sheet of a workbook that holds the table.
    decimal : a table's decimal mark, "." or ","; found from its numbers if None.
    ignore_columns : columns that are no inputs.
    categorical : columns to read as categories, whatever they hold (training only).
    time_column : the column of each row's time, if it is not found by itself.
    weight_column : the column that says how much each sample counts in training.
    weights_file : a file of those weights, one for each row.
    labels : a file of labels, one for each row.
    label_column : the column of labels.
    label_pattern : a regular expression whose first group is the label in a file's name.
    unlabelled : a label that means none, such as -1. "blank" says that only blank cells do.
    group_column, group_pattern, groups : each sample's person or machine: a column, a regular
        expression for each file's path, or a file.
    inputs : the columns that are inputs, which settles any doubt.
    skip_rows : the lines to pass over at the top of a table.
    delimiter : the character between a table's cells, or "tab"; found from its rows if None.
    find_labels : look for labels in the data itself: in subfolders, a column or another array.
    wants_labels : a column such as `class` is the label even in a table of yes/no facts.
    all_inputs : as for an estimator's `X`, every column but times and row numbers is an input.

    Examples
    --------
    >>> import numpy as np, tritbm
    >>> np.save("ramp.npy", np.arange(5))
    >>> options = tritbm.DataOptions(range=(0, 5), window=3, stride=2)
    >>> tritbm.read_data("ramp.npy", options=options).samples.tolist()
    [[0, 51, 102], [102, 153, 204]]
    """

    limit: int | None = None
    range: tuple[float, float] | None = None
    as_is: bool = False
    scale: bool = False
    size: tuple[int, int] | None = None
    shape: tuple[int, ...] | None = None
    colour: bool = False
    contrast: int | None = None
    samples_last: bool = False
    window: int | None = None
    stride: int | None = None
    fill: bool = False
    header: bool | None = None
    sheet: str | None = None
    decimal: str | None = None
    ignore_columns: Sequence[str] = ()
    categorical: Sequence[str] = ()
    time_column: str | None = None
    weight_column: str | None = None
    weights_file: PathName | None = None
    labels: PathName | None = None
    label_column: str | None = None
    label_pattern: str | None = None
    unlabelled: Mark = None
    group_column: str | None = None
    group_pattern: str | None = None
    groups: PathName | None = None
    inputs: Sequence[str] = ()
    skip_rows: int | None = None
    delimiter: str | None = None
    find_labels: bool = True
    wants_labels: bool = False
    all_inputs: bool = False

    def __post_init__(self) -> None:
        for name in ("inputs", "ignore_columns", "categorical"):
            given = getattr(self, name)
            columns = given if np.iterable(given) and not isinstance(given, str) else [given]
            object.__setattr__(self, name, tuple(map(str, columns)))
        for name, (lengths, kind, form) in _TUPLES.items():
            if (given := getattr(self, name)) is not None:
                numbers = tuple(np.ravel(given).tolist())
                if len(numbers) not in lengths or not all(isinstance(a, kind) for a in numbers):
                    raise InputError(f"{parameter(name)} needs {form}, not {given!r}.")
                object.__setattr__(self, name, numbers)
        for first, second in _EITHER_OR:
            if getattr(self, first) and getattr(self, second):
                raise InputError(
                    f"{parameter(first)} and {parameter(second)} do not go together. "
                    "Use only one of them."
                )
        counts = {"limit": self.limit, "window": self.window, "stride": self.stride}
        for name, count in (counts | {"size": self.size and min(self.size)}).items():
            if count is not None and not (isinstance(count, Integral) and int(count) >= 1):
                raise InputError(f"{parameter(name)} needs whole numbers of 1 or more.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"{parameter('decimal')} must be '.' or ',', not {self.decimal!r}.")
        if self.delimiter in ("tab", r"\t"):
            object.__setattr__(self, "delimiter", "\t")
        if self.delimiter is not None and not re.fullmatch(r"[\t !#-/:-@[-`{-~]", self.delimiter):
            raise InputError(f"{parameter('delimiter')} needs one sign, such as ; or `tab`.")
        if (self.skip_rows or 0) < 0:
            raise InputError(f"{parameter('skip_rows')} needs a whole number of 0 or more.")
        if self.shape is not None and min(self.shape) < 1:
            raise InputError(f"{parameter('shape')} needs (T, C) or (H, W, C), each 1 or more.")
        if self.size:
            limits.check_sample_width(self.size[0] * self.size[1], parameter("size"))
