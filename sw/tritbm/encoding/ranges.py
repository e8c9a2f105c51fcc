"""Straight lines from numbers to bytes: one range for all values, or a scaling for each input."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tritbm.encoding.kernel import Encoder
from tritbm.errors import InputError
from tritbm.layers import BYTE
from tritbm.samples import SLACK, Bytes, Floats, row_chunks

TOP_BYTE = BYTE.top


def is_whole(values: NDArray[Any]) -> bool:
    parts = (values[:1], values) if values.ndim else (values,)  # The first nearly always tells.
    return values.dtype.kind != "f" or all((part == np.rint(part)).all() for part in parts)


@dataclass(frozen=True)
class Spread:
    """Each column's least and greatest value (I,), and whether it holds only whole numbers."""

    low: Floats
    high: Floats
    whole: NDArray[np.bool_]

    @classmethod
    def of(cls, rows: NDArray[Any]) -> Self:
        """Measures numbers of shape (N, I), N ≥ 1. NaN is a missing value, and is passed over."""
        whole = np.ones(rows.shape[1], bool)
        if rows.dtype.kind == "f":
            for part in row_chunks(*rows.shape):
                whole &= ((rows[part] == np.rint(rows[part])) | np.isnan(rows[part])).all(axis=0)
        return cls(np.fmin.reduce(rows).astype(float), np.fmax.reduce(rows).astype(float), whole)

    @classmethod
    def overall(cls, rows: NDArray[Any]) -> Self:
        """Measures all the values, which must be finite, as one column."""
        low, high = np.array([[rows.min()], [rows.max()]], float)
        return cls(low, high, np.array([is_whole(rows)]))

    @property
    def yes_no(self) -> NDArray[np.bool_]:
        """Which columns hold both 0 and 1, and nothing else."""
        return np.asarray(self.whole & (self.low == 0) & (self.high == 1))

    def __str__(self) -> str:
        kind = "whole numbers" if self.whole.all() else "fractional values"
        return f"{kind} from {self.low.min():g} to {self.high.max():g}"


@dataclass(frozen=True)
class ValueRange:
    """`low` becomes byte 0 and `high` byte 255.

    A `whole` range takes no fractions: they betray data in 0…1, which it would read as black.
    """

    low: float
    high: float
    whole: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "low", float(self.low))
        object.__setattr__(self, "high", float(self.high))
        if not 1e-300 < self.high - self.low < math.inf:
            raise InputError(f"a range must rise from one number to another, unlike {self}.")

    @property
    def gain(self) -> float:
        return TOP_BYTE / (self.high - self.low)

    @property
    def accepted(self) -> tuple[float, float]:
        """The least and the greatest value that it takes, allowing for a rounding error."""
        slack = SLACK * (self.high - self.low)
        return self.low - slack, self.high + slack

    def holds(self, spread: Spread) -> bool:
        low, high = self.accepted
        inside = (spread.low >= low) & (spread.high <= high)
        return bool(inside.all() and (spread.whole.all() or not self.whole))

    def covers(self, rows: NDArray[Any]) -> bool:
        """Whether it holds all these values, which must be finite."""
        return not rows.size or self.holds(Spread.overall(rows))

    @cached_property
    def line(self) -> "Scaling":
        return Scaling((self.low,), (self.gain,))

    def __str__(self) -> str:
        return f"{self.low:g}…{self.high:g}"


UNIT_RANGE = ValueRange(0, 1)
BYTE_RANGE = ValueRange(0, TOP_BYTE, whole=True)


def usual_range(spread: Spread) -> ValueRange | None:
    """0…1 if the values lie there, else whole numbers in 0…255, else neither."""
    return next((usual for usual in (UNIT_RANGE, BYTE_RANGE) if usual.holds(spread)), None)


@dataclass(frozen=True)
class Scaling:
    """`byte = clip(rint((value − offset) · gain), 0, 255)`, with one offset and gain an input."""

    offset: tuple[float, ...]
    gain: tuple[float, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "offset", tuple(map(float, self.offset)))
        object.__setattr__(self, "gain", tuple(map(float, self.gain)))
        if len(self.offset) != len(self.gain) or not np.isfinite(self._arrays).all():
            raise InputError("a scaling needs a finite offset and gain for each input.")

    @classmethod
    def between(cls, low: ArrayLike, high: ArrayLike) -> Self:
        """Stretches each input's `low`…`high` over 0…255. A constant input gets a span of 1."""
        low, high = np.asarray(low, float), np.asarray(high, float)
        with np.errstate(over="ignore"):
            return cls(tuple(low), tuple(TOP_BYTE / np.where(high > low, high - low, 1)))

    @cached_property
    def _arrays(self) -> Floats:
        return np.array([self.offset, self.gain])

    def __len__(self) -> int:
        return len(self.gain)

    @property
    def ends(self) -> tuple[Floats, Floats]:
        """The least and the greatest value of each input that is not clipped."""
        offset, gain = self._arrays
        with np.errstate(divide="ignore"):
            at_top = offset + TOP_BYTE / gain
        return np.minimum(offset, at_top), np.maximum(offset, at_top)

    def take(self, inputs: Sequence[int]) -> "Scaling":
        return Scaling(*self._arrays[:, list(inputs)].tolist())

    def after(self, first: ValueRange) -> "Scaling":
        """The scaling of values that `first` has yet to bring to 0…1."""
        (offset, gain), span = self._arrays, first.high - first.low
        return Scaling(tuple(first.low + offset * span), tuple(gain / span))

    @cached_property
    def encoder(self) -> Encoder:
        pieces = np.insert(self._arrays, 1, 0, axis=0)[:, :, None]
        return Encoder(pieces, np.zeros(len(self), bool), self.ends)

    def to_bytes(self, rows: NDArray[Any]) -> Bytes:
        """Numbers (N, I) to uint8."""
        return self.encoder(rows)[0]
