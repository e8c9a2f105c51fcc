"""Finds the decoder in an imported autoencoder, whose file holds it as one plain network."""

from dataclasses import replace
from typing import Any

import numpy as np

from tritbm.encoding import InputFormat
from tritbm.errors import InputError
from tritbm.layers import BYTE, FloatLayer, Layer, OutputScale, TernaryLayer
from tritbm.layers.geometry import Convolution, SumPool
from tritbm.samples import Floats


def split_at_codes(
    layers: tuple[Layer, ...], known: InputFormat, scale: OutputScale | None
) -> dict[str, Any]:
    """A network's fields as an autoencoder, whose decoder ends in what its first layer takes."""
    inputs = layers[0].inputs
    gains, shifts = (scale.scales, scale.offsets) if scale else (np.ones(inputs), np.zeros(inputs))
    if not known.raw:
        lowest, per_unit = known.affine(inputs)
        gains, shifts = gains * per_unit / BYTE.top, (shifts - lowest) * per_unit / BYTE.top
    *lower, last = layers
    split = 1 + int(np.argmin([layer.output_size for layer in lower]))
    chain = (*lower, *_followed_by(last, gains, shifts))
    return {
        "layers": chain[:split],
        "decoder": chain[split:],
        "targets": None,
        "output_scale": None,
    }


def _followed_by(last: Layer, gains: Floats, shifts: Floats) -> tuple[Layer, ...]:
    """The layers that give `last`'s outputs · `gains` + `shifts`. Ternary ones end in bytes."""
    line = np.stack([gains, shifts]).reshape(2, -1, last.units)
    if not np.allclose(line, line[:, :1]) or (gains <= 0).any():
        raise InputError(
            "this model's outputs are not scaled as its inputs are, channel by channel."
        )
    gains, shifts = line[:, 0]
    if last.kind.linear and isinstance(last, FloatLayer):
        weights, biases = last.weights * gains, last.biases * gains + shifts
        return (replace(last, weights=weights, biases=biases, output_range=None),)
    if last.kind.linear and isinstance(last, TernaryLayer):
        scales, biases = last.scales * gains, last.biases * gains + shifts
        return (replace(last, scales=scales, biases=biases, activation="relu"),)
    if np.allclose(gains, 1) and np.allclose(shifts, 0):
        return (last,)
    is_dense = last.geometry.is_dense
    geometry = Convolution.dense(last.units) if is_dense else SumPool(last.output_shape)
    ones = np.eye(last.units) if is_dense else np.ones((1, last.units))
    if isinstance(last, FloatLayer):
        return last, FloatLayer(ones * gains, shifts, "identity", geometry=geometry)
    codes = ones.astype(np.int8)
    return last, TernaryLayer(
        codes, gains, shifts, "relu", input_levels=last.levels, geometry=geometry
    )
