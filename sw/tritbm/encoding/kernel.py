"""Applies a scaling: one compiled pass gives the bytes, and counts the values that it clips."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritbm.layers import BYTE
from tritbm.samples import SLACK, Bytes, Floats, row_chunks

_TOP = BYTE.top
_CACHED_VALUES = 1 << 15
_LARGEST = float(np.finfo(np.float64).max)


class Encoder:
    """Input i takes curve i modulo C, whose `pieces` (3, C, K) are its starts, bases and gains.

    A curve that is not `bent` (C,) is its first piece alone. Values beyond its `ends` are clipped.
    """

    def __init__(self, pieces: Floats, bent: NDArray[np.bool_], ends: tuple[Floats, Floats]):
        low, high = ends
        slack = SLACK * np.maximum(np.abs(low), np.abs(high))
        self._lines = np.array([pieces[0, :, 0], pieces[2, :, 0], low - slack, high + slack])
        self._pieces, self._bent = np.ascontiguousarray(pieces), bent
        self._by_width: dict[int, tuple[Floats, NDArray[np.intp]]] = {}

    def __call__(
        self, rows: NDArray[Any], meant: Callable[[NDArray[Any]], Any] = np.asarray
    ) -> tuple[Bytes, list[int]]:
        """The bytes of `meant(rows)`, which is (N, I).

        Also counts the values that are clipped, the rows with any, and the values not finite.
        """
        if (width := rows.shape[1]) not in self._by_width:
            own = np.arange(width) % len(self._bent)
            self._by_width[width] = self._lines.take(own, 1), np.flatnonzero(self._bent[own])
        result, counts = np.empty(rows.shape, np.uint8), np.zeros(3, np.int64)
        for part in row_chunks(len(rows), width, _CACHED_VALUES):
            values = np.ascontiguousarray(meant(rows[part]), np.float64)
            _compiled()(values, *self._by_width[width], self._pieces, result[part], counts)
        return result, counts.tolist()


@cache
def _compiled() -> Callable[..., None]:
    # Importing numba takes a second, which a command that runs no data need not pay.
    from numba import float64, int64, uint8

    from tritbm.fixed.jit import array_type, compile_kernel

    given = (array_type(*each) for each in [(float64, 2), (float64, 2), (int64, 1), (float64, 3)])
    return compile_kernel(_encode, (*given, uint8[:, ::1], int64[::1]))


def _encode(rows: Any, lines: Any, bent: Any, pieces: Any, result: Any, counts: Any) -> None:
    # All inputs first go along a line, as that loop has no branch and runs as SIMD.
    for row in range(len(rows)):
        outside = unusable = 0
        for at in range(rows.shape[1]):
            value = rows[row, at]
            height = (value - lines[0, at]) * lines[1, at]
            height = height if height > 0 else 0.0
            result[row, at] = np.int32(np.rint(height if height < _TOP else _TOP))
            outside += (value < lines[2, at]) | (value > lines[3, at])
            unusable += not abs(value) <= _LARGEST
        counts[0] += outside
        counts[1] += outside > 0
        counts[2] += unusable
    for at in bent:
        starts, bases, gains = pieces[:, at % pieces.shape[1]]
        for row in range(len(rows)):
            value, piece, span = min(rows[row, at], _LARGEST), 0, len(starts)
            while span > 1:
                piece += span // 2 * (starts[piece + span // 2] <= value)
                span -= span // 2
            rise = np.rint(min(value - starts[piece], _LARGEST) * gains[piece])
            result[row, at] = min(bases[piece] + rise, _TOP) if value >= starts[0] else 0
