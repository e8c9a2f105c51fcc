"""QONNX's quantisers, in the order of operations that its specification gives."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tritbm.errors import InputError
from tritbm.io.weights.steps import Arithmetic, Quantiser
from tritbm.samples import Floats

_ROUNDINGS: dict[str, Arithmetic] = {
    "ROUND": np.rint,
    "HALF_EVEN": np.rint,
    "CEIL": np.ceil,
    "FLOOR": np.floor,
    "DOWN": np.trunc,
    "UP": lambda values: np.copysign(np.ceil(np.abs(values)), values),
    "HALF_UP": lambda values: np.copysign(np.floor(np.abs(values) + 0.5), values),
    "HALF_DOWN": lambda values: np.copysign(np.ceil(np.abs(values) - 0.5), values),
}


def _sign(values: Floats) -> Floats:
    """Zero counts as positive."""
    return np.where(values >= 0, 1, -1).astype(values.dtype)


def bipolar(scale: Floats, **_: Any) -> Quantiser:
    return Quantiser(2, -0.5, 2 * scale, lambda values: _sign(values) * scale)


def integer(
    scale: Floats,
    zero_point: Floats,
    bit_width: Floats,
    *,
    signed: int = 1,
    narrow: int = 0,
    rounding_mode: bytes = b"ROUND",
    **_: Any,
) -> Quantiser:
    mode = rounding_mode.decode().upper()
    if mode not in _ROUNDINGS:
        raise InputError(f"it rounds by {mode}, which is none of {', '.join(_ROUNDINGS)}.")
    bits = np.unique(bit_width)
    if len(bits) != 1 or bits[0] not in range(1, 65) or not (scale > 0).all():
        raise InputError("a quantiser must have one whole number of bits, and scales above 0.")
    count = 1 << int(bits[0])
    if signed and count == 2:
        return Quantiser(
            2,
            (-1 - zero_point) / 2,
            2 * scale,
            lambda values: (_sign(values / scale + zero_point) - zero_point) * scale,
        )
    low, high = (narrow - count // 2, count // 2 - 1) if signed else (0, count - 1 - narrow)

    def quantise(values: Floats) -> Floats:
        clipped = np.clip(values / scale + zero_point, float(low), float(high))
        return (_ROUNDINGS[mode](clipped) - zero_point) * scale

    return Quantiser(high - low + 1, float(low) - zero_point, scale, quantise)


QUANTISERS: dict[str, Callable[..., Quantiser]] = {
    "BipolarQuant": bipolar,
    "IntQuant": integer,
    "Quant": integer,
}
