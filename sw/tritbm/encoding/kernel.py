"""Applies a scaling: one compiled pass gives the bytes, and counts the values that it clips."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritbm.layers import BYTE
from tritbm.samples import SLACK, Bytes, Floats, row_chunks

_TOP = BYTE.top
_CACHED_VALUES = 1 << 16
_OWN_TYPES = {np.dtype(name): name for name in ("uint8", "float32")}
_LARGEST = float(np.finfo(np.float64).max)


class Encoder:
    """Input i takes curve i modulo C, whose `pieces` (3, C, K) are its starts, bases and gains.

    A curve that is not `bent` (C,) is its first piece alone. Values beyond its `ends` are clipped.
    Only those beyond `accepted` (2, C), which allows for a rounding error, are counted as such.
    """

    def __init__(self, pieces: Floats, bent: NDArray[np.bool_], ends: tuple[Floats, Floats]):
        low, high = ends
        slack = SLACK * np.maximum(np.abs(low), np.abs(high))
        self.accepted: Floats = np.array([low - slack, high + slack])
        self._lines = np.array([pieces[0, :, 0], pieces[2, :, 0], *self.accepted])
        self._pieces, self._bent = np.ascontiguousarray(pieces), bent
        self._by_width: dict[int, tuple[NDArray[Any], ...]] = {}
        self._tables: dict[bool, NDArray[np.uint16]] = {}

    def __call__(self, rows: NDArray[Any], are_fractions: bool = False) -> tuple[Bytes, list[int]]:
        """The bytes of `rows` (N, I). With `are_fractions`, those are bytes that stand for 0…1.

        Also counts the values that are clipped, the rows with any, and the values not finite.
        """
        if (width := rows.shape[1]) not in self._by_width:
            own = np.arange(width) % len(self._bent)
            bent = np.flatnonzero(self._bent[own])
            self._by_width[width] = 256 * own.astype(np.uint32), self._lines.take(own, 1), bent
        starts, lines, bent = self._by_width[width]
        result, counts = np.empty(rows.shape, np.uint8), np.zeros(3, np.int64)
        dtype = _OWN_TYPES.get(rows.dtype, "float64")
        constants: tuple[NDArray[Any], ...]
        if dtype == "uint8":
            kernel, constants = _compiled(_look_up, dtype), (starts, self._table(are_fractions))
        else:
            kernel, constants = _compiled(_encode, dtype), (lines, bent, self._pieces)
        for part in row_chunks(len(rows), width, _CACHED_VALUES):
            kernel(np.ascontiguousarray(rows[part], dtype), *constants, result[part], counts)
        return result, counts.tolist()

    def _table(self, are_fractions: bool) -> NDArray[np.uint16]:
        """Each curve's byte for each that it may be given, plus 256 if that is clipped."""
        if are_fractions not in self._tables:
            given = np.arange(256.0)[:, None].repeat(len(self._bent), axis=1)
            values = BYTE.values(given) if are_fractions else given
            outside = (values < self.accepted[0]) | (values > self.accepted[1])
            self._tables[are_fractions] = (self(values)[0] + np.uint16(256) * outside).T.ravel()
        return self._tables[are_fractions]


@cache
def _compiled(function: Callable[..., None], dtype: str) -> Callable[..., None]:
    # Importing numba takes a second, which a command that runs no data need not pay.
    from numba import types

    from tritbm.fixed.jit import array_type, compile_kernel

    given = [(dtype, 2), *_CONSTANTS[function]]
    arrays = (array_type(getattr(types, name), dimensions) for name, dimensions in given)
    return compile_kernel(function, (*arrays, types.uint8[:, ::1], types.int64[::1]))


def _look_up(rows: Any, starts: Any, table: Any, result: Any, counts: Any) -> None:
    for row in range(len(rows)):
        outside = 0
        for at in range(rows.shape[1]):
            result[row, at] = entry = table[np.uint64(starts[at] + rows[row, at])]
            outside += entry >> 8
        counts[0] += outside
        counts[1] += outside > 0


def _encode(rows: Any, lines: Any, bent: Any, pieces: Any, result: Any, counts: Any) -> None:
    # All inputs first go along a line, as that loop has no branch and runs as SIMD.
    for row in range(len(rows)):
        outside = unusable = 0
        for at in range(rows.shape[1]):
            value = np.float64(rows[row, at])
            height = (value - lines[0, at]) * lines[1, at]
            height = height if height > 0 else 0.0
            result[row, at] = np.int32(np.rint(height if height < _TOP else _TOP))
            outside += (value < lines[2, at]) | (value > lines[3, at])
            unusable += not abs(value) <= _LARGEST
        counts[0] += outside
        counts[1] += outside > 0
        counts[2] += unusable
    values, found = np.empty(len(rows)), np.empty(len(rows), np.uint64)
    for at in bent:
        curve = at % pieces.shape[1]
        starts, bases, gains = pieces[0, curve], pieces[1, curve], pieces[2, curve]
        for row in range(len(rows)):
            values[row], found[row] = min(np.float64(rows[row, at]), _LARGEST), 0
        # Counting the starts runs as SIMD, where a binary search would guess its branches wrong.
        for start in starts[1:]:
            for row in range(len(rows)):
                found[row] += np.uint64(start <= values[row])
        for row in range(len(rows)):
            value, piece = values[row], found[row]
            rise = np.rint(min(value - starts[piece], _LARGEST) * gains[piece])
            height = min(bases[piece] + rise, _TOP) if value >= starts[0] else 0.0
            result[row, at] = np.int32(height)


_CONSTANTS: dict[Callable[..., None], list[tuple[str, int]]] = {
    _look_up: [("uint32", 1), ("uint16", 1)],
    _encode: [("float64", 2), ("int64", 1), ("float64", 3)],
}
