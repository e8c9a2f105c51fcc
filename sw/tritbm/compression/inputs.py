"""Chooses the bytes that stand for a raw network's inputs."""

from collections.abc import Sequence
from dataclasses import replace
from math import gcd
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritbm.compression.channels import (
    Reader,
    outgoing_weights,
    paddings_of,
    period_of,
    readers_of,
    reading,
)
from tritbm.compression.extents import RangeRule, with_level_at
from tritbm.encoding.ranges import Scaling
from tritbm.layers import BYTE, OutputScale
from tritbm.layers.graph import sources_of
from tritbm.network import FloatNetwork
from tritbm.samples import Floats


def with_encoding(network: FloatNetwork, samples: NDArray[Any], rule: RangeRule) -> FloatNetwork:
    """A raw network with an encoding for `samples`, and with layers that read it."""
    raw, inputs = network.input_format, network.inputs
    if pixels := raw.as_pixels(samples):
        return replace(network, input_format=pixels)
    readers = readers_of(network.layers)[0]
    period = period_of(inputs, readers)
    period = gcd(period, raw.shape[-1]) if raw.shape else period
    low, span = _input_ranges(samples.reshape(-1, period).astype(float), readers, rule)
    low, span = np.resize(low, inputs), np.resize(span, inputs)
    is_word = raw.word_mask(inputs)
    fitted = raw.scaled(np.where(is_word, 0, low), np.where(is_word, 1, low + span))
    low, gain = fitted.affine(inputs)
    scale = OutputScale(BYTE.top / gain, low)
    layers = [
        reading(layer, [None if source else scale for source in sources])
        for layer, sources in zip(network.layers, sources_of(network.layers), strict=True)
    ]
    return replace(network, layers=tuple(layers), input_format=fitted)


def _input_ranges(
    values: Floats, readers: Sequence[Reader], rule: RangeRule
) -> tuple[Floats, Floats]:
    """The least value and the span (K,) of each column of `values` (N, K)."""
    paddings = paddings_of(readers, values.shape[1])
    extents = rule.extents(values).holding(paddings)
    low, span = extents.low, extents.even_spans(outgoing_weights(readers, values.shape[1]))
    span = span if rule.spare else np.where(extents.span > 0, extents.span, span)
    # What rests on its least value stays at byte 0, which costs a core no time.
    rests = (low == values.min(axis=0)) & ((extents.span > 0) | (low == values.min()))
    low = np.where(rests, low, low - np.rint((1 - extents.span / span) * 127) * span / BYTE.top)
    # Whole numbers, such as counts and flags, each get a byte that stands for them exactly.
    gain = np.floor(BYTE.top / span).clip(1)
    exact = (values == np.rint(values)).all(axis=0) & (span <= BYTE.top)
    low = np.where(exact, np.floor(low * gain) / gain, with_level_at(paddings, low, span))
    return low, np.where(exact, BYTE.top / gain, span)


def input_zeros(network: FloatNetwork) -> Floats:
    """Where in 0…1 a real zero lies, for each input or for all."""
    if not isinstance(network.input_format.scaling, Scaling):
        return np.zeros(1)
    offset, gain = network.input_format.affine(network.inputs)
    return -offset * gain / BYTE.top
