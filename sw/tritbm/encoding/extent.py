"""How far a column's ordinary values reach, whatever glitches lie among them."""

import math
from typing import NamedTuple

import numpy as np

from tritbm.samples import Floats

_MOST_GLITCHES, _MOST_STRAYS = 0.01, 0.05
_ROWS_TO_SHOW_ONE_GLITCH, _ROWS_TO_SHOW_TWO = 10, 50
_WIDEST_ORDINARY_LEAP = 4.0
_STEEPEST_GROWTH = 10.0
# A constant shows no spread to measure a reading by, so its own size has to do.
_CONSTANT_TOLERANCE, _ZERO_TOLERANCE = 0.05, 1e-6


class Extent(NamedTuple):
    """Ordinary values ran from `low` to `high`. Those past `far_low` or `far_high` are far out."""

    far_low: float
    low: float
    high: float
    far_high: float

    @classmethod
    def between(cls, low: float, high: float) -> "Extent":
        """For a column of which only the ends are known."""
        margin = (high - low) / 2 or max(_CONSTANT_TOLERANCE * abs(low), _ZERO_TOLERANCE)
        return cls(low - margin, low, high, high + margin)


def without_ties(ordered: Floats) -> Floats:
    """Thins the commonest value to a fifth of the whole, so that the others' shape shows."""
    firsts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
    counts = np.diff(firsts, append=len(ordered))
    first, count = firsts[counts.argmax()], counts.max()
    kept = min(count, max(1, (len(ordered) - count) // 4))
    return np.delete(ordered, slice(first + kept, first + count))


def without_strays(ordered: Floats) -> Floats:
    """Leaves out a small cluster far beyond either end of the rest, such as −999 for no reading."""
    count, most = len(ordered), math.ceil(_MOST_STRAYS * len(ordered))
    # Where nearly all values are the same, the others are all that the column says.
    if count < _ROWS_TO_SHOW_TWO or ordered[count // 10] == ordered[count * 9 // 10]:
        return ordered

    def strays(rising: Floats) -> int:
        tail = rising[-1 - most :]
        leaps = np.diff(tail) > _WIDEST_ORDINARY_LEAP * (tail[:-1] - rising[most])
        return most - int(leaps.argmax()) if leaps.any() else 0

    return ordered[strays(-ordered[::-1]) : count - strays(ordered)]


def find_extent(ordered: Floats) -> Extent:
    """The extent of finite values in rising order.

    A glitch is among the outermost 1%, and a leap away from the rest: one as wide as their whole
    range, or up to four times that where the tail is heavy.
    """
    values, median = without_ties(ordered), float(ordered[len(ordered) // 2])
    is_bit = ordered[0] == 0 and ordered[-1] == 1
    if len(ordered) >= _ROWS_TO_SHOW_TWO and np.count_nonzero(ordered != median) <= 2:
        return Extent.between(0, 1) if is_bit else Extent.between(median, median)
    if len(values) < _ROWS_TO_SHOW_ONE_GLITCH:
        return Extent.between(float(values[0]), float(values[-1]))
    high, far_high = _upper_end(values)
    low, far_low = _upper_end(-values[::-1])
    return Extent(-far_low, -low, high, far_high)


def _upper_end(values: Floats) -> tuple[float, float]:
    """The greatest ordinary value, and the greatest that is not far out."""
    count = len(values)
    suspects = max(1 + (count >= _ROWS_TO_SHOW_TWO), math.ceil(_MOST_GLITCHES * count))
    bottom, tail = values[suspects], values[-1 - suspects :]
    top, shoulder, middle = tail[0], min(tail[0], values[count * 9 // 10]), values[count // 2]
    # How much longer the tail is from 90% to 99% than from 50% to 90%: 0.8 for a normal curve.
    growth = _STEEPEST_GROWTH
    if shoulder > middle:
        growth = min(growth, (top - shoulder) / (shoulder - middle))
    widest = np.clip(growth, 1, _WIDEST_ORDINARY_LEAP)
    leaps = np.diff(tail) > widest * (tail[:-1] - bottom)
    high = tail[leaps.argmax() if leaps.any() else -1]
    # A heavy tail goes on past what was seen of it. Both guesses at how far must allow a value.
    by_growth = top + (top - shoulder) * (growth + growth**2)
    by_length = high + _WIDEST_ORDINARY_LEAP * (high - top)
    return float(high), float(max(high + (top - bottom) / 2, min(by_growth, by_length)))
