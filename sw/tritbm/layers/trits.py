"""Codes of several trits: balanced ternary digits, joined as `Σ 3ᵈ · s_d`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritbm.errors import InputError
from tritbm.samples import Floats, Integers

MAX_TRITS = 6
"""They reach ±364, and so hold any 8-bit weight."""

Codes = NDArray[np.signedinteger[Any]]
"""int8 up to five trits, and int16 for six."""

_FLOAT32_ROUNDING = 4e-7


def largest_code(trits: int) -> int:
    if trits not in range(1, MAX_TRITS + 1):
        raise InputError(f"a weight takes 1 to {MAX_TRITS} trits, not {trits!r}.")
    return int(3**trits // 2)


def trits_for(codes: NDArray[Any]) -> int:
    """The fewest trits that hold every one of `codes`."""
    largest = max(float(codes.max()), -float(codes.min()))
    for trits in range(1, MAX_TRITS + 1):
        if largest <= largest_code(trits):
            return trits
    raise InputError(
        f"a code of {largest:g} does not fit {MAX_TRITS} trits, which reach "
        f"±{largest_code(MAX_TRITS)}."
    )


def as_codes(whole_numbers: NDArray[Any]) -> Codes:
    return whole_numbers.astype(np.int16 if trits_for(whole_numbers) == MAX_TRITS else np.int8)


def whole_codes(weights: Floats) -> tuple[Integers, Floats, bool]:
    """Codes (I, J) and scales (J,) for `weights`, and whether their products are those exactly.

    Weights that another tool has already rounded get the smallest codes that fit them. Any other
    unit's are rounded to the most trits.
    """
    sizes, most = np.abs(weights, dtype=np.float64), largest_code(MAX_TRITS)
    largest = np.where(sizes.any(axis=0), sizes.max(axis=0), 1)
    smallest = np.where(sizes > 0, sizes, largest).min(axis=0)
    scales, unsettled = largest / most, np.ones(len(largest), bool)
    for least_code in range(1, most + 1):
        top_codes = np.rint(least_code / (smallest / largest).clip(0.5 / most))
        tried = np.flatnonzero(unsettled & (top_codes <= most))
        if not tried.size:
            break
        codes = sizes[:, tried] / largest[tried] * top_codes[tried]
        fitting = tried[(np.abs(codes - np.rint(codes)) <= _FLOAT32_ROUNDING * codes).all(axis=0)]
        scales[fitting], unsettled[fitting] = largest[fitting] / top_codes[fitting], False
    return np.rint(weights / scales).astype(np.int64), scales, not unsettled.any()


def sum_range(codes: Codes, largest_input: int) -> tuple[Integers, Integers]:
    """The least and the greatest sum (J,) with `codes` (I, J), of inputs from 0 up."""
    low, high = (part(codes, 0).sum(axis=0, dtype=np.int64) for part in (np.minimum, np.maximum))
    return largest_input * low, largest_input * high


def split_planes(codes: Codes, trits: int) -> NDArray[np.int8]:
    """Codes (...) to their digits (trits, ...) in {−1, 0, +1}, the least significant first."""
    planes = np.empty((trits, *codes.shape), np.int8)
    rest = codes.astype(np.int16) + largest_code(trits)
    for plane in planes:
        rest, digits = np.divmod(rest, 3)
        plane[...] = digits - 1
    return planes


def join_planes(planes: NDArray[np.int8]) -> Codes:
    """Undoes `split_planes`."""
    codes = np.zeros(planes.shape[1:], np.int16)
    for plane in planes[::-1]:
        codes = 3 * codes + plane
    return as_codes(codes)
