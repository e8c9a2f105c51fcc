"""Fits scalings, and the values that fill missing cells, to rows of data."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tritbm.encoding.columns import Column, unit_slices
from tritbm.encoding.curves import Curve, Curves
from tritbm.encoding.extent import find_extent, without_strays, without_ties
from tritbm.encoding.image_size import ImageSize
from tritbm.encoding.ranges import TOP_BYTE, Spread
from tritbm.errors import InputError
from tritbm.layers import Levels
from tritbm.samples import Floats

FEWEST_PIXELS = 64
_ROWS_THAT_SHOW_A_FLAG = 20
LARGEST_VALUE = 1e200
_ROUNDING_ERROR = 1e-13

_QUANTILES = (0, 0.01, 0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95, 0.99, 1)
_BEND = 0.75
"""The share of the bytes that a bent curve deals out by rank. The rest go by distance."""
_OUTLIER_BYTES = 24
"""Outliers may be a rare class, so they get a byte that is well apart from the others."""


class _Worth(NamedTuple):
    """A column bends if that adds more than `bits` to the entropy of its top `among` bits."""

    bits: float
    among: int


# Among a few columns, a network notices only large differences. Many columns are usually one
# signal, whose sums and differences a bend would distort, so there only lost precision counts.
_AMONG_FEW, _AMONG_MANY = _Worth(1, among=4), _Worth(4, among=8)
_MANY_COLUMNS = 32
# A recording's range is set by its loudest moments, and its quiet ones must still show their shape.
_IN_A_SIGNAL = _Worth(3, among=8)


def looks_like_pixels(rows: NDArray[Any]) -> bool:
    """True of many columns on a dark background that share one range, though some hardly use it."""
    if rows.shape[1] < FEWEST_PIXELS:
        return False
    spread = Spread.of(rows)
    low, high = spread.low.min(), spread.high.max()
    reach = spread.high >= low + 0.9 * (high - low)
    shared = np.mean(spread.low == low) > 0.5 and reach.mean() >= 0.2
    # A sensor's columns share their ends too, if it ever saturates. But it does not rest there.
    return bool(shared and np.mean(rows == low) > 0.1)


def has_flags_among_counts(rows: NDArray[Any]) -> bool:
    """True of 0/1 columns beside larger numbers, where one range would leave the 1s nearly off."""
    spread = Spread.of(rows)
    bits = spread.yes_no
    if len(rows) < _ROWS_THAT_SHOW_A_FLAG or not bits.any() or not spread.high.max() > 1:
        return False
    # Among many counts, some rare one never happens to pass 1.
    fewest = max(2, len(rows) / 20 if rows.shape[1] >= FEWEST_PIXELS else 0)
    return bool(np.nansum(rows[:, bits], axis=0).max() >= fewest) and not looks_like_pixels(rows)


def fit_curves(
    rows: NDArray[Any],
    flags: Collection[int] = (),
    image_size: ImageSize | None = None,
    bend: bool = True,
    is_signal: bool = False,
    bulk_only: bool = False,
) -> Curves:
    """A scaling that withstands glitches and skew. The columns in `flags` hold only 0 and 1.

    A detector's covers the `bulk_only`, or all on the way to a stray cluster would pass as normal.
    """
    channels = rows.shape[1] if flags else _channels(rows, image_size)
    # Brightness keeps its meaning only along a straight line.
    bend = bend and (channels > 1 or rows.shape[1] == 1)
    in_a_table = _AMONG_MANY if rows.shape[1] >= _MANY_COLUMNS else _AMONG_FEW
    worth = (_IN_A_SIGNAL if is_signal else in_a_table) if bend else None
    ordered = _ordered_columns(rows.reshape(-1, channels))
    columns = enumerate(map(without_strays, ordered) if bulk_only else ordered)
    curves = [Curve.straight(0, 1) if at in flags else _fit_curve(c, worth) for at, c in columns]
    width = image_size.pixels if image_size else rows.shape[1]
    return Curves(tuple(curves) * (width // channels))


def _channels(rows: NDArray[Any], image_size: ImageSize | None) -> int:
    """How many scalings a row needs. One for each pixel would blow up the noise in dark ones."""
    if image_size is None:
        return 1 if looks_like_pixels(rows) else int(rows.shape[1])
    return image_size.width if image_size.is_recording and image_size.pixels == rows.shape[1] else 1


def _ordered_columns(rows: NDArray[Any]) -> Iterator[Floats]:
    """Each column's values in rising order, without the missing ones."""
    for number, column in enumerate(rows.T, start=1):
        values = column.astype(np.float64)
        values = np.sort(values[~np.isnan(values)])
        if not len(values):
            raise InputError(f"input {number:,} has no value in any training row. Leave it out.")
        # Some loggers write the largest float for a failed reading, and differences would overflow.
        values = values.clip(-LARGEST_VALUE, LARGEST_VALUE)
        is_constant = values[-1] - values[0] <= _ROUNDING_ERROR * abs(values[0])
        yield np.full_like(values, values[0]) if is_constant else values


def _fit_curve(ordered: Floats, worth: _Worth | None) -> Curve:
    _, low, high, _ = extent = find_extent(ordered)
    if low == high:
        return Curve.through(ordered[[0, -1]], [0, TOP_BYTE], extent)
    ordinary = without_ties(ordered[(ordered >= low) & (ordered <= high)])
    knots, shares = _bent_shape(ordinary, worth) if worth else _straight_shape(ordinary)
    bottom = _OUTLIER_BYTES if ordered[0] < low else 0
    top = TOP_BYTE - (_OUTLIER_BYTES if ordered[-1] > high else 0)
    points = list(zip(knots, bottom + (top - bottom) * shares, strict=True))
    points += [(2 * low - high, 0)] if bottom else []
    points += [(2 * high - low, TOP_BYTE)] if top < TOP_BYTE else []
    values, heights = np.transpose(points)
    return Curve.through(values, heights, extent)


def _straight_shape(ordered: Floats) -> tuple[Floats, Floats]:
    return ordered[[0, -1]], np.array([0.0, 1.0])


def _bent_shape(ordered: Floats, worth: _Worth) -> tuple[Floats, Floats]:
    """Knots and their heights in 0…1: at quantiles, unless a straight line does nearly as well."""
    places = np.rint(np.multiply(_QUANTILES, len(ordered) - 1)).astype(int)
    # A code for "no reading", such as −999, lies across a gulf that should take no piece's bytes.
    gulf = np.diff(ordered).argmax()
    if ordered[gulf + 1] - ordered[gulf] > (ordered[-1] - ordered[0]) / 4:
        places = np.append(places, [gulf, gulf + 1])
    knots = np.unique(ordered[places])
    ranks = np.searchsorted(ordered, knots, "left") + np.searchsorted(ordered, knots, "right")
    bent = knots, _BEND * _stretched(ranks) + (1 - _BEND) * _stretched(knots)
    straight = _straight_shape(ordered)
    gained = _entropy(ordered, *bent, worth.among) - _entropy(ordered, *straight, worth.among)
    return bent if gained > worth.bits else straight


def _stretched(rising: NDArray[Any]) -> Floats:
    return np.asarray((rising - rising[0]) / (rising[-1] - rising[0]))


def _entropy(values: Floats, knots: Floats, heights: Floats, bits: int) -> float:
    counts = np.bincount(Levels.of_bits(bits).nearest(np.interp(values, knots, heights)))
    shares = counts[counts > 0] / len(values)
    return float(-shares @ np.log2(shares))


def typical_values(rows: NDArray[Any], columns: Sequence[Column] | None) -> tuple[float, ...]:
    """What fills each unit of a missing cell: its column's median, or the commonest category."""
    typical = np.array([column[(len(column) - 1) // 2] for column in _ordered_columns(rows)])
    for column, units in zip(columns or (), unit_slices(columns or ()), strict=True):
        if column.categories:
            typical[units] = np.eye(len(column.units))[np.nansum(rows[:, units], axis=0).argmax()]
    return tuple(typical.tolist())
