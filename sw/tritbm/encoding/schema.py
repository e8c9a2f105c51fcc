"""What the values of a sample are, and how they lie."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tritbm.encoding.columns import Column, number_units
from tritbm.encoding.contrast import check_square
from tritbm.encoding.image_size import ImageSize
from tritbm.encoding.sound import FilterBank
from tritbm.encoding.windows import Window
from tritbm.errors import InputError, parameter

Shape = tuple[int, ...]


def long_axes(shape: Shape) -> Shape:
    """The shape without its 1s, so that a row, a column and a vector look alike."""
    return tuple(length for length in shape if length != 1)


@dataclass(frozen=True, kw_only=True)
class Schema:
    """A row's cells become units: one for a number or a yes/no, and one for each category.

    Parameters
    ----------
    columns : a table's columns, in the order of their units.
    label_column : the name of the table's column that held the labels.
    left_out, label_place : if the columns had no names, the places of those that were no inputs,
        and that of the label among all the columns, from 0.
    image_size : the size of a sample that is a grey image.
    resizes : whether arrays of other sizes are resized, as image files always are.
    shape : the (H, W, C) or (T, C) of a convolution's input, which is the order of its bytes.
    channels_first : arrays come as (C, H, W) or (C, T), as they do in PyTorch.
    window : how a recording is cut into samples.
    sound : the filters whose frames are the rows of a recording of sound.
    typical : a usual value for each unit of a row.
    fills : whether those stand in for missing cells, which are otherwise an error.
    contrast : last of all, each pixel is measured against the square of this width around it.
    """

    columns: tuple[Column, ...] | None = None
    label_column: str | None = None
    left_out: tuple[int, ...] = ()
    label_place: int | None = None
    image_size: ImageSize | None = None
    resizes: bool = False
    shape: Shape | None = None
    channels_first: bool = False
    window: Window | None = None
    sound: FilterBank | None = None
    typical: tuple[float, ...] | None = None
    fills: bool = False
    contrast: int | None = None

    def __post_init__(self) -> None:
        if self.sound and not (self.window and self.shape == (self.rows, self.sound.bands)):
            raise InputError("a sample of sound must be a window of its filter bank's frames.")
        if self.contrast is not None:
            object.__setattr__(self, "contrast", check_square(self.contrast))
            if self.image_size is None:
                raise InputError(
                    f"{parameter('contrast')} is for images, but these samples have no height and "
                    "width. Give image files or an array of shape (N, H, W). For flat rows in a "
                    f"file, add {parameter('size')}."
                )

    @cached_property
    def units(self) -> tuple[str, ...]:
        """The names of a row's units, if its columns have any."""
        return tuple(unit for column in self.columns or () for unit in column.units)

    @cached_property
    def names(self) -> tuple[str, ...] | None:
        """The name of each input. In a window, `temp[-1]` is from the row before `temp[0]`."""
        units = self.units
        if self.window is not None:
            lags = range(1 - self.window.length, 1)
            units = tuple(f"{unit}[{lag}]" for lag in lags for unit in units)
        return units or None

    @cached_property
    def has_words(self) -> bool:
        """Whether any column is a yes/no or has categories."""
        return any(column.kind != "number" for column in self.columns or ())

    @property
    def word_units(self) -> set[int]:
        """The units of a row that stand for a yes/no or a category."""
        return set(range(len(self.units))) - set(number_units(self.columns or ()))

    def word_mask(self, count: int) -> NDArray[np.bool_]:
        """Which of a sample's first `count` inputs are `word_units`."""
        return np.resize(np.isin(range(len(self.units)), list(self.word_units)), count)

    @property
    def fill(self) -> tuple[float, ...] | None:
        """What stands in for each unit of a row if its cell is missing."""
        return self.typical if self.fills else None

    @property
    def rows(self) -> int:
        """The rows in a sample."""
        return self.window.length if self.window else 1

    def sample_shape(self, inputs: int) -> Shape | None:
        """(T, C) for a signal and (H, W, C) for a picture. A table's row has none."""
        if self.shape or not (self.window or self.image_size):
            return self.shape
        if size := self.image_size:
            return (size.height, size.width) if size.is_recording else (size.height, size.width, 1)
        return self.rows, inputs // self.rows

    def filled(self, values: NDArray[Any]) -> NDArray[Any]:
        """Rows or samples of units, with `fill` in place of each NaN."""
        if self.fill is None or values.dtype.kind != "f":
            return values
        return np.where(np.isnan(values), np.resize(self.fill, values.shape[1]), values)

    def by_sample(self, values: Any, samples: int) -> Any:
        """`values` for each of the `samples`. Given one a row, a window takes its last row's."""
        if values is None or self.window is None or len(values) == samples:
            return values
        several = isinstance(values, list) and values and np.ndim(values[0]) > 0
        for recordings in ([values], values if several else []):
            if sum(self.window.count(len(each)) for each in recordings) == samples:
                return np.concatenate([self.window.last_of(each) for each in recordings])
        return values

    def row_shape(self, shape: Shape, inputs: int, source: str) -> Shape:
        """The shape of each sample, or of each row of a recording, in an array of this `shape`."""
        row = shape[1:]
        if math.prod(shape) == inputs and math.prod(row) not in (inputs, inputs // self.rows):
            row = shape
        elif not row and inputs != self.rows:
            return shape
        if len(long_axes(row)) < 2 or (math.prod(row) != inputs and not self.shape):
            return row
        own = self.shape or (self.window and (self.rows, inputs // self.rows))
        own = own or (self.image_size and self.image_size[::-1]) or ()
        own = (*own[-1:], *own[:-1]) if self.channels_first else own
        if len(long_axes(own)) > 1 and long_axes(row) != long_axes(own) and not self.resizes:
            raise InputError(
                f"{source} has samples of shape {row}, but the model takes {own}. Give them that "
                "shape: numpy.moveaxis puts axes in another order."
            )
        return row

    def named(self, names: Sequence[Any], inputs: int) -> Self:
        """Takes a table's names if it has none, so that later tables are matched by them."""
        words = all(isinstance(name, str) and name for name in names)
        fit = len(set(names)) == len(names) and len(names) * self.rows == inputs
        if self.columns or self.channels_first or not (words and fit):
            return self
        if all(map(str.isdigit, names)):
            return self
        return replace(self, columns=tuple(map(Column, names)))
