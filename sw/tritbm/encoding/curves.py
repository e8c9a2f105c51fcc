"""Rising curves from numbers to bytes, each made of a few straight pieces."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tritbm.encoding.extent import Extent
from tritbm.encoding.kernel import Encoder
from tritbm.encoding.ranges import TOP_BYTE, Scaling, ValueRange
from tritbm.errors import InputError
from tritbm.samples import Bytes, Floats

FORMULA = (
    "with the last piece whose start <= value: byte = min(255, base + round_half_even((value - "
    "start) * gain)), in float64; byte = 0 below the first piece"
)

# Where the ends are reserved, this many bytes on each side show how far outside a reading is.
_HEADROOM = 15


@dataclass(frozen=True)
class Curve:
    """Piece k begins at the value `starts[k]` and the byte `bases[k]`, and rises by `gains[k]`.

    `extent` is that of the data to which the curve was fitted, if it was.
    """

    starts: tuple[float, ...]
    bases: tuple[int, ...]
    gains: tuple[float, ...]
    extent: Extent | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "starts", tuple(map(float, self.starts)))
        object.__setattr__(self, "bases", tuple(map(int, self.bases)))
        object.__setattr__(self, "gains", tuple(map(float, self.gains)))
        object.__setattr__(self, "extent", self.extent and Extent(*map(float, self.extent)))
        if not (
            0 < len(self.starts) == len(self.bases) == len(self.gains) <= TOP_BYTE + 1
            and all(map(math.isfinite, (*self.starts, *self.gains, *(self.extent or ()))))
            and list(self.starts) == sorted(self.starts)
            and min(*self.bases, *self.gains) >= 0 == self.gains[-1]
        ):
            raise InputError("a scaling's curve must rise through finite values, and end flat.")

    @classmethod
    def through(cls, values: ArrayLike, heights: ArrayLike, extent: Extent | None = None) -> Self:
        """Joins the points (value, byte) with straight lines, and is flat after the last."""
        starts, first = np.unique(np.asarray(values, float), return_index=True)
        bases = np.rint(heights)[first]
        gains = np.append(np.diff(bases) / np.maximum(np.diff(starts), 1e-300), 0)
        return cls(tuple(starts), tuple(bases), tuple(gains), extent)

    @classmethod
    def straight(cls, low: float, high: float) -> Self:
        return cls.through([low, high], [0, TOP_BYTE], Extent.between(low, high))

    @property
    def is_straight(self) -> bool:
        return self.bases == (0,) or (self.bases == (0, TOP_BYTE) and self.gains[0] > 0)

    def reserving_ends(self) -> "Curve":
        """The same shape within bytes 1…254, with 0 and 255 for values that are far out."""
        if self.extent is None:
            raise InputError("a quantiser's steps leave no bytes free for far-out readings.")
        far_low, low, high, far_high = self.extent
        inner = np.array([low, *(start for start in self.starts if low < start < high), high])
        heights = np.interp(inner, self.starts, self.bases)
        bottom, top = 1 + _HEADROOM, TOP_BYTE - 1 - _HEADROOM
        if heights[0] == heights[-1]:
            ordinary = Curve.through([far_low], [bottom])
        else:
            heights = np.interp(heights, heights[[0, -1]], [bottom, top])
            ordinary = Curve.through([far_low, *inner, far_high], [1, *heights, TOP_BYTE - 1])
        return ordinary._ending_above(far_high, self.extent)

    @classmethod
    def reserved_flag(cls) -> "Curve":
        """For a yes/no or a category's unit, where the ends are reserved."""
        return cls.through([0, 1], [1, TOP_BYTE - 1])._ending_above(1, Extent(0, 0, 1, 1))

    def _ending_above(self, value: float, extent: Extent) -> "Curve":
        starts = (*self.starts, math.nextafter(value, math.inf))
        return Curve(starts, (*self.bases, TOP_BYTE), (*self.gains, 0), extent)

    def after(self, first: ValueRange) -> "Curve":
        """The curve for values that `first` has yet to bring to 0…1."""
        span = first.high - first.low
        extent = self.extent and Extent(*(first.low + span * value for value in self.extent))
        starts = tuple(first.low + span * start for start in self.starts)
        return Curve(starts, self.bases, tuple(gain / span for gain in self.gains), extent)


@dataclass(frozen=True)
class Curves:
    """A scaling with a curve for each column. See `FORMULA`.

    It takes one subtraction and one multiplication, which no compiler can fuse, so that every
    machine gives the same bytes.
    """

    curves: tuple[Curve, ...]

    def __post_init__(self) -> None:
        if not self.curves:
            raise InputError("a scaling needs at least one curve.")

    def __len__(self) -> int:
        return len(self.curves)

    @cached_property
    def pieces(self) -> tuple[Floats, Floats, Floats]:
        """The starts, bases and gains, each (C, K). Starts are padded with infinity."""
        table = np.zeros((3, len(self), max(len(curve.starts) for curve in self.curves)))
        table[0] = np.inf
        for index, curve in enumerate(self.curves):
            table[:, index, : len(curve.starts)] = curve.starts, curve.bases, curve.gains
        return table[0], table[1], table[2]

    @cached_property
    def ends(self) -> tuple[Floats, Floats]:
        """The least and the greatest value of each column that is not clipped."""
        # A quantiser's outer levels are meant to take everything beyond them.
        ends = [(c.starts[0], c.starts[-1]) if c.extent else (-np.inf, np.inf) for c in self.curves]
        low, high = np.transpose(ends)
        return low, high

    def as_scaling(self) -> Scaling | None:
        """The offsets and gains that give the same bytes, if every curve is one straight line."""
        starts, _, gains = self.pieces
        straight = all(curve.is_straight for curve in self.curves)
        return Scaling(tuple(starts[:, 0]), tuple(gains[:, 0])) if straight else None

    def take(self, columns: Sequence[int]) -> "Curves":
        return Curves(tuple(self.curves[column] for column in columns))

    def after(self, first: ValueRange) -> "Curves":
        return Curves(tuple(curve.after(first) for curve in self.curves))

    @cached_property
    def encoder(self) -> Encoder:
        bent = np.array([not curve.is_straight for curve in self.curves])
        return Encoder(np.array(self.pieces), bent, self.ends)

    def to_bytes(self, rows: NDArray[Any]) -> Bytes:
        """Finite numbers (N, I) to uint8."""
        return self.encoder(rows)[0]
