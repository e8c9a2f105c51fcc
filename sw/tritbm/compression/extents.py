"""How far each input and each channel reaches, judged from data."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from tritbm.layers import BYTE
from tritbm.samples import Floats, row_chunks

# A tail is cut only where it is this many times as long as all the rest.
_LONGEST_TAIL = 2
# A least value that this share of the samples has, such as a black pixel, is taken for a floor.
_FLOOR_SHARE = 0.05
_MOST_WIDENING = 8
_CONSTANT_WIDENING = 3
# Rows are raised to the size that this share of them stays under.
_EVEN_SHARE = 0.8
# Values are transposed this many at a time, which the cache holds.
_TRANSPOSED = 1 << 15


@dataclass(frozen=True)
class Extents:
    """For each of K values, the numbers (K,) that will stand for 0 and for 1."""

    low: Floats
    high: Floats

    @property
    def span(self) -> Floats:
        return self.high - self.low

    def clipped(self, least: float, greatest: float) -> "Extents":
        """Of units that clip these pre-activations. One that never left a bound still could."""
        distance = np.maximum(least - self.high, self.low - greatest)
        least_span = np.maximum(self.span, distance) / _MOST_WIDENING
        low = np.maximum(np.minimum(self.low, greatest - least_span), least)
        return Extents(low, np.minimum(np.maximum(self.high, low + least_span), greatest))

    def holding(self, values: Floats) -> "Extents":
        """Widened to take in each row of `values` (n, K)."""
        return Extents(np.vstack([self.low, values]).min(0), np.vstack([self.high, values]).max(0))

    def even_spans(self, weights: Floats) -> Floats:
        """Spans (K,), none narrower than ours, that even out the rows of the next `weights` (K, J).

        A row that is small beside the others would round to nothing. Widening its value's range
        makes it larger, and costs bits only where they matter least. It is also all that is known
        of how far a value that was constant in the data might move.
        """
        span = self.span
        unit_sizes = np.linalg.norm(weights * span[:, None], axis=0)
        effects = np.linalg.norm(weights[:, unit_sizes > 0] / unit_sizes[unit_sizes > 0], axis=1)
        if not (span * effects).any():
            return np.where(span > 0, span, 1)
        sizes = span * effects
        even = np.quantile(sizes[sizes > 0], _EVEN_SHARE) / np.where(
            effects > 1e-30, effects, np.inf
        )
        constant_span = np.where(even > 0, _CONSTANT_WIDENING * even, 1)
        return np.where(span > 0, even.clip(span, _MOST_WIDENING * span), constant_span)


class RangeRule:
    """Covers data, but for outliers among the share `tail` at either end.

    With `spare`, it leaves room for later data, the more so the fewer the samples. Without, it cuts
    both tails. Of the `other_tails`, it keeps those that would have changed nothing so far.
    """

    def __init__(self, tail: float, spare: bool, other_tails: Iterable[float] = ()) -> None:
        self.tail, self.spare, self.equal_tails = tail, spare, set(other_tails)

    def extents(self, values: Floats) -> Extents:
        """Of each column of `values` (N, K)."""
        ordered, count = np.empty(values.shape[::-1], values.dtype), len(values)
        for part in row_chunks(count, len(ordered), _TRANSPOSED):
            ordered[:, part] = values[part].T
        ordered.sort()
        low, high = ends = self._without_outliers(ordered, self.tail)
        self.equal_tails = {
            tail
            for tail in self.equal_tails
            if np.array_equal(self._without_outliers(ordered, tail), ends)
        }
        if not self.spare:
            return Extents(low, high)
        room, floor = 0.25 + 4 / math.sqrt(count), math.ceil(_FLOOR_SHARE * count)
        has_floor = (count >= 3) & (ordered[:, min(count, max(3, floor)) - 1] == ordered[:, 0])
        middle = ordered[:, count // 2]
        below = np.where(has_floor, 0, room * (middle - low))
        return Extents(low - below, high + room * (high - middle))

    def _without_outliers(self, ordered: Floats, tail: float) -> tuple[Floats, Floats]:
        count = ordered.shape[1]
        cut = min(math.ceil(tail * count), (count - 1) // 4)
        least, low, high, most = ordered[:, [0, cut, ~cut, -1]].T.astype(float)
        reach = np.where(low == high, np.inf, _LONGEST_TAIL * (high - low) if self.spare else 0.0)
        return np.maximum(least, low - reach), np.minimum(most, high + reach)


def with_level_at(paddings: Floats, low: Floats, span: Floats) -> Floats:
    """`low`, moved by up to half a level so that the first row of `paddings` (n, K) is on one."""
    if not len(paddings):
        return low
    step = span / BYTE.top
    return np.asarray(paddings[0] - np.rint((paddings[0] - low) / step) * step)
