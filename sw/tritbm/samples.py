"""Turns arrays given in Python into bytes, where 0…255 stands for 0…1."""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from tritbm.errors import InputError

Bytes = NDArray[np.uint8]
Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.int64]
OutOfRange = Literal["error", "clip"]

# Data that someone scaled in float32 can overshoot its range by a rounding error.
SLACK = 1e-6

_CHUNK_VALUES = 1 << 21
_CACHED_VALUES = 1 << 16


def row_chunks(rows: int, width: int, values: int = _CHUNK_VALUES) -> Iterator[slice]:
    """Splits `rows` so that a float copy of any one part stays small. Yields at least one part."""
    step = max(1, values // max(1, width))
    for start in range(0, max(1, rows), step):
        yield slice(start, start + step)


def as_array(values: Any) -> NDArray[Any]:
    """Real numbers of any shape, from anything that holds them. A masked one is NaN."""
    try:
        array = np.asarray(values.toarray() if hasattr(values, "toarray") else values)
        array = array.astype(np.float64) if array.dtype.kind == "O" else array
    except (TypeError, ValueError) as error:
        raise InputError(f"the data must be numbers, in rows of one length: {error}") from None
    if array.dtype.kind not in "buif" or array.ndim == 0:
        raise InputError(
            f"the data must be an array of real numbers, not {array.dtype} of shape {array.shape}."
        )
    if hasattr(values, "filled") and np.ma.is_masked(values):  # numpy.ma is slow to import.
        return np.where(values.mask, np.nan, array)
    return array


def as_rows(values: Any, inputs: int | None = None) -> NDArray[Any]:
    """Returns numbers of shape (N, I) from (N, I), (N, H, W) or one sample.

    A single (H, W) image is recognised only when `inputs` says how long a sample is.
    """
    array = as_array(values)
    if array.ndim == 1 or (array.ndim == 2 and array.shape[1] != inputs and array.size == inputs):
        array = array.reshape(1, -1)
    elif array.ndim > 2:
        array = array.reshape(len(array), int(np.prod(array.shape[1:])))
    if inputs is not None and array.shape[1] != inputs:
        raise InputError(
            f"the data has {array.shape[1]:,} values a sample, but the model takes {inputs:,}."
        )
    return array


def require_finite(rows: NDArray[Any]) -> tuple[float, float]:
    """Returns the least and greatest value, and refuses NaN and infinity."""
    low, high = (float(rows.min()), float(rows.max())) if rows.size else (0.0, 0.0)
    if not (np.isfinite(low) and np.isfinite(high)):
        row, column = np.argwhere(~np.isfinite(rows))[0]
        found = "NaN" if np.isnan(rows[row, column]) else "infinity"
        raise InputError(
            f"the data has {found} at [{row}, {column}]. Mend such values, or drop their samples."
        )
    return low, high


def as_bytes(values: Any, out_of_range: OutOfRange = "error", inputs: int | None = None) -> Bytes:
    """Returns uint8 (N, I). The type alone gives the range.

    `uint8` is 0…255, `bool` is off and on, and anything else must lie in 0…1.
    """
    if out_of_range not in ("error", "clip"):
        raise InputError(f"out_of_range must be 'error' or 'clip', not {out_of_range!r}.")
    rows = as_rows(values, inputs)
    if rows.dtype == np.uint8:
        return rows
    low, high = require_finite(rows)
    if out_of_range == "error" and (low < -SLACK or high > 1 + SLACK):
        raise InputError(
            f"the data runs from {low:g} to {high:g}, but {rows.dtype} values must lie in 0…1. "
            "Pass uint8 for 0…255, or clip the values to 0…1, as an estimator does with "
            "out_of_range='clip'."
        )
    result = np.empty(rows.shape, np.uint8)
    for part in row_chunks(len(rows), rows.shape[1], _CACHED_VALUES):
        scaled = np.multiply(rows[part], 255, dtype=np.float64)
        if low < 0 or high > 1:
            scaled.clip(0, 255, out=scaled)
        result[part] = np.rint(scaled, out=scaled)
    return result
