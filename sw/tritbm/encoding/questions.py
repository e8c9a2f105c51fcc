"""Refuses whole numbers that a model could read in two ways."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritbm.encoding.byte_rule import ByteRule
from tritbm.encoding.ranges import BYTE_RANGE, Scaling, ValueRange, is_whole
from tritbm.errors import InputError, parameter

_BITS, BYTES, _SIGNED_BYTES = (0, 1), (0, 255), (-128, 127)
_ANY_BYTES = ValueRange(-128, 255, whole=True)
_MOST_CLIPPED_BY_CHANCE = 0.01
_MOST_COUNTS_CLIPPED, _TELLING_ROWS = 0.1, 32


def are_bits(rows: NDArray[Any]) -> bool:
    # The first row nearly always shows that there is more.
    return rows[:1].max(initial=0) <= 1 and rows.max(initial=0) <= 1 and is_whole(rows)


def bits_or_bytes(source: str | None) -> InputError:
    """A file, which is a named `source`, is settled by a flag, and an array by its type."""
    if source is None:
        return InputError(
            "the data's largest byte is 1, but uint8 runs from 0 to 255, so every input would be "
            "nearly off. If 1 means on, pass X.astype(bool), or else X / 255."
        )
    return InputError(
        f"{source} has only 0s and 1s, which could be off and on or very dark bytes. "
        f"Say which, with {parameter('range', _BITS)} or {parameter('range', BYTES)}."
    )


def refuse_bits(known: ByteRule, blocks: Iterable[NDArray[Any]], source: str | None) -> None:
    """Refuses data of only 0s and 1s that would be read as bytes."""
    suspect = False
    for rows in blocks:
        if not are_bits(rows):
            return
        suspect = suspect or known.could_be_bits(rows)
    if suspect:
        raise bits_or_bytes(source)


def refuse_unclear(
    known: ByteRule, blocks: Iterable[NDArray[Any]], dtype: Any, source: str | None
) -> None:
    """For an imported network. Floats say what they are, and so do most bytes."""
    is_whole_type = dtype is None or dtype.kind in "iu"
    if known.whole_numbers == "as is" or not is_whole_type or known.are_levels(dtype):
        return
    types = "Pass X / 255 for 0…1, or else X.astype(float)"
    if dtype == np.uint8 and known.raw and known.shape:
        # Convolutions are trained on 0…255 about as often as on 0…1.
        fact = "holds bytes, which the network could take in 0…1, or as they are"
    elif dtype == np.uint8 and _are_like_counts(known, blocks):
        fact = "holds bytes, which stand for 0…1, but the model was calibrated on numbers like "
        fact += "these as they are"
    elif dtype != np.uint8 and _could_be_bytes(known, blocks):
        fact = "has only whole numbers that fit in a byte, which could span the model's range, "
        fact += "or be meant as they are"
        types = "Pass X.astype(np.uint8) for bytes, or X.astype(float)"
    else:
        return
    flags = f"Say which, with {parameter('range', BYTES)} or {parameter('as_is', True)}"
    if known.whole_numbers == "int8":
        flags += f". For its own int8 inputs, use {parameter('range', _SIGNED_BYTES)}"
        types += ". For its own inputs, pass X.astype(np.int8)"
    raise InputError(f"{source or 'the data'} {fact}. {flags if source else types}.")


def _are_like_counts(known: ByteRule, blocks: Iterable[NDArray[Any]]) -> bool:
    """Whether uint8 rows are like the calibration data as they are, and not as 0…1."""
    if not isinstance(known.scaling, Scaling):
        return False
    first = next(iter(blocks))[:_TELLING_ROWS]
    return known.clipped(first * 1.0) < _MOST_COUNTS_CLIPPED * int(np.count_nonzero(first > 1))


def _could_be_bytes(known: ByteRule, blocks: Iterable[NDArray[Any]]) -> bool:
    calibrated = known.whole_numbers == "unsettled" and isinstance(known.scaling, Scaling)
    reach, unclear = _ANY_BYTES if known.whole_numbers == "int8" else BYTE_RANGE, False
    for rows in blocks:
        if not reach.covers(rows):
            return False
        # Calibration data that had numbers of this size does tell.
        tells = calibrated and known.clipped(rows * 1.0) <= _MOST_CLIPPED_BY_CHANCE * rows.size
        unclear = unclear or (bool(rows.any()) and not tells)
    return unclear
