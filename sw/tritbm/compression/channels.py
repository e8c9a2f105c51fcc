"""How layers view the channels of the values that they read.

A reader may view a value in any shape of the right size. After a flatten it sees each channel many
times over, and after another reshape, several channels may take turns as one of its own.
"""

from collections.abc import Sequence
from math import gcd
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tritbm.layers import Convolution, FloatLayer, Layer, OutputScale
from tritbm.layers.graph import sources_of
from tritbm.samples import Floats, Integers


class Reader(NamedTuple):
    """A layer that reads a value, and how many channels it sees in it."""

    layer: Layer
    channels: int


def readers_of(layers: Sequence[Layer]) -> list[list[Reader]]:
    """For the input, and then for what each layer gives."""
    readers: list[list[Reader]] = [[] for _ in range(len(layers) + 1)]
    for layer, sources in zip(layers, sources_of(layers), strict=True):
        for source, shape in zip(sources, layer.geometry.input_shapes, strict=True):
            readers[source].append(Reader(layer, shape[2]))
    return readers


def period_of(channels: int, readers: Sequence[Reader]) -> int:
    """Channels this far apart are one and the same to some reader, so they must share a range."""
    return gcd(channels, *(reader.channels for reader in readers))


def as_seen_by(layer: Layer, by_source: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """An entry for each of `layer`'s input channels, from one for each channel of each source."""
    pairs = zip(by_source, layer.geometry.input_shapes, strict=True)
    return np.concatenate([np.resize(entries, shape[2]) for entries, shape in pairs])


def mixes_channels(layer: Layer) -> bool:
    """Whether a unit weighs several channels, so that it could do without one of them."""
    geometry = layer.geometry
    return isinstance(geometry, Convolution) and not geometry.is_depthwise


def outgoing_weights(readers: Sequence[Reader], period: int) -> Floats:
    """The length (period, units) of the weights from each channel to each unit that mixes it."""
    lengths = [np.zeros((period, 0))]
    for layer in (reader.layer for reader in readers if mixes_channels(reader.layer)):
        units = layer.units
        places = layer.geometry.weight_channels(units) % period * units + np.arange(units)
        squares = np.square(layer.weights, dtype=float).ravel()
        totals = np.bincount(places.ravel(), squares, period * units)
        lengths.append(np.sqrt(totals).reshape(period, units))
    return np.hstack(lengths)


def paddings_of(readers: Sequence[Reader], period: int) -> Floats:
    """The values (n, period) with which readers pad each channel. Each must have a level."""
    rows: list[Floats] = [np.zeros((0, period))]
    for layer, channels in readers:
        if layer.geometry.reads_padding:
            given = layer.padding_values
            rows.append((np.zeros(channels) if given is None else given).reshape(-1, period))
    return np.vstack(rows)


def kept_inputs(chain: Sequence[Layer], kept: Sequence[Integers]) -> list[Integers]:
    """The input channels that each layer is left with."""
    stays = [np.ones(1, bool)]
    stays += [np.isin(np.arange(a.units), units) for a, units in zip(chain, kept, strict=True)]
    return [
        np.flatnonzero(as_seen_by(layer, [stays[source] for source in sources]))
        for layer, sources in zip(chain, sources_of(chain), strict=True)
    ]


def reading(layer: FloatLayer, scales: Sequence[OutputScale | None]) -> FloatLayer:
    """`layer`, for sources that `scales` turn into those that it took."""
    if not any(scales):
        return layer
    known = [scale or OutputScale(np.ones(1), np.zeros(1)) for scale in scales]
    gains, offsets = zip(*((scale.scales, scale.offsets) for scale in known), strict=True)
    return layer.reading(as_seen_by(layer, gains), as_seen_by(layer, offsets))
