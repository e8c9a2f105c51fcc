"""Samples as a file gives them, before any range or scaling applies."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from tritbm import limits
from tritbm.encoding import ImageSize
from tritbm.encoding.cells import Cells
from tritbm.encoding.schema import Shape, long_axes
from tritbm.errors import InputError, parameter
from tritbm.io.containers.formats import inventory, named_array
from tritbm.io.containers.stored import StoredArray, decoding, shape_text
from tritbm.io.data.totals import without_summary

_BLOCK_VALUES = 1 << 21
_BLOCK_ROWS = 1 << 15
_MOST_COLOURS = 4

_LABEL_ARRAY = re.compile(
    r"label|target|class|gnd|(^|[^a-z])(y|t)([^a-z]|$)|^(train|test|val(id)?)y$|^y(tr|te|val)"
)


def block_rows(width: int) -> int:
    return min(_BLOCK_ROWS, max(1, _BLOCK_VALUES // width))


def names_labels(key: str) -> bool:
    """Whether an array's name, such as `y_train` or `testLabels`, marks it as labels."""
    return _LABEL_ARRAY.search(key.lower()) is not None


class Source(ABC):
    """Rows of `width` columns, which can be read any number of times.

    A new kind of file is one more of these, which `Recordings` opens.

    Attributes
    ----------
    names : the columns' names, if there is a header.
    is_table, are_images : whether columns may hold text; whether each row is an image file.
    is_sound : whether each row is a frame of sound.
    in_memory : whether it was given in Python.
    total : the number of rows, if that is known without reading them.
    dtype : the values' type; None for text.
    image_size : the size of each sample, if samples have rows and columns of their own.
    shape : the (T, 1) or (H, W, C) of each sample, which no `image_size` can say.
    siblings : the other arrays in its file.
    """

    name: str
    width: int
    names: Sequence[str] | None = None
    is_table = are_images = is_sound = in_memory = False
    total: int | None = None
    dtype: np.dtype[Any] | None = None
    image_size: ImageSize | None = None
    shape: Shape | None = None
    siblings: Mapping[str, StoredArray] = {}

    @abstractmethod
    def blocks(self, limit: int | None = None) -> Iterator[Cells]:
        """The first `limit` rows, a few megabytes at a time."""

    @cached_property
    def first(self) -> Cells:
        """The first block, which shows what the columns hold."""
        return next(self.blocks())

    @cached_property
    def count(self) -> int:
        return sum(map(len, self.blocks())) if self.total is None else self.total

    def places(self, cells: Cells) -> dict[str, Any]:
        """Where a block's rows lie, as fields of a `Dataset`."""
        return {"rows": cells.rows}

    def size_to_resize(self, width: int, size: ImageSize) -> ImageSize | None:
        """The size of its images, unless it is `size` already. Flat rows must be square."""
        own, side = self.image_size, math.isqrt(width)
        if own is None and width != size.pixels:
            if side * side != width:
                raise InputError(
                    f"{self.name} has {width:,} values a row, which is neither {size} nor a "
                    "square. Save the images as (N, H, W), or name a label with "
                    f"{parameter('label_column')}."
                )
            own = ImageSize(side, side)
        return None if own == size else own


class Table(Source):
    """Columns that may hold text. `read` gives all its blocks."""

    is_table = True

    def __init__(
        self,
        name: str,
        read: Callable[[], Iterator[Cells]],
        names: Sequence[str] | None,
        width: int,
    ) -> None:
        self.name, self.read, self.names, self.width = name, read, names, width
        self._held: list[Cells] = []
        self._after_held: Iterator[Cells] | None = None

    @cached_property
    def first(self) -> Cells:
        blocks = filter(len, self.read())
        self._held, self._after_held = [next(self._checked(blocks))], blocks
        return self._held[0]

    def blocks(self, limit: int | None = None) -> Iterator[Cells]:
        return self._checked(without_summary(self._parsed()), limit)

    def _parsed(self) -> Iterator[Cells]:
        """Goes on where `first` stopped, as parsing is most of the work."""
        yield from self._held
        rest, self._after_held = self._after_held, None
        yield from rest or islice(filter(len, self.read()), len(self._held), None)

    def _checked(self, blocks: Iterator[Cells], limit: int | None = None) -> Iterator[Cells]:
        count = 0
        while count != limit:
            with decoding(self.name):
                cells = next(blocks, None)
            if cells is None:
                break
            cells = cells.head(limit - count) if limit else cells
            limits.check_sample_count(count := count + len(cells), self.name)
            yield cells
        if not count:
            way_out = f"If its header is one, use {parameter('header', False)}"
            raise InputError(f"{self.name} has no samples. {way_out}.")


class ArraySource(Source):
    """An array of samples, each of the shape `row`."""

    total: int

    def __init__(
        self, array: StoredArray, row: Shape, siblings: Mapping[str, StoredArray], in_memory: bool
    ) -> None:
        if array.dtype.hasobject:
            array.read()
        if not array.is_numeric or not array.shape or not array.size:
            raise InputError(
                f"{array.name} holds {shape_text(array.shape)} of {array.dtype}, but data must be "
                "at least one sample of real numbers. Save an array of shape (N, I)."
            )
        self.array, self.siblings, self.name, self.dtype = array, siblings, array.name, array.dtype
        self.width, self.in_memory = math.prod(row), in_memory
        self.total = array.size // self.width
        if len(sides := row if len(row) == 2 and in_memory else long_axes(row)) == 2:
            self.image_size = ImageSize(sides[1], sides[0])
        elif len(row) > 1 and min(row[:-1]) > 1 and row[-1] <= _MOST_COLOURS and not row[3:]:
            self.shape = row
        limits.check_sample_count(self.total, self.name)
        if self.width > limits.MAX_IMAGE_PIXELS or self.image_size is None:
            limits.check_sample_width(self.width, self.name)

    def blocks(self, limit: int | None = None) -> Iterator[Cells]:
        wanted = min(self.total, limit or self.total)
        rows = wanted if self.in_memory else min(block_rows(self.width), wanted)
        pieces = self.array.blocks(self.width, rows)
        for start, block in zip(range(0, wanted, rows), pieces, strict=False):
            yield Cells(block[: wanted - start], self.name, start)


def choose_data(arrays: dict[str, StoredArray], key: str | None, path: Path) -> StoredArray:
    """The array called `key`, or else the only one that can be the samples."""
    if key is not None:
        return named_array(arrays, key, path)
    if len(arrays) == 1:
        return next(iter(arrays.values()))
    numeric = {k: a for k, a in arrays.items() if a.is_numeric and not names_labels(k)}
    matrices = [k for k, array in numeric.items() if len(array.long_axes) > 1]
    candidates = matrices or [k for k, array in numeric.items() if array.long_axes]
    if len(candidates) == 1:
        return arrays[candidates[0]]
    example = next(iter(candidates or arrays), "NAME")
    raise InputError(
        f"{path} holds {inventory(arrays)}. Name the one with the samples, as in {path}:{example}."
    )
