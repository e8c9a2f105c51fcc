"""Changes to a float network's graph that leave its function as it is."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tritbm.compression.channels import Reader, paddings_of, readers_of
from tritbm.layers import BYTE, FloatLayer, SumPool
from tritbm.layers.graph import sources_of
from tritbm.network import FloatNetwork


def bounds_of(layer: FloatLayer) -> tuple[float, float]:
    """The least and the greatest value that it can give, either of which may be infinite."""
    low, high = np.clip(layer.kind.bounds, *(layer.output_range or layer.kind.bounds))
    return float(low), float(high)


def with_linear_layers_joined(network: FloatNetwork) -> FloatNetwork:
    """A dense layer with no activation joins a dense reader, and so needs no range."""
    chain = network.chain
    readers, groups = readers_of(chain), [[layer] for layer in chain]
    for index, (source, *_) in enumerate(sources_of(chain)):
        if source in (0, len(network.layers)) or len(readers[source]) > 1:
            continue
        below, layer = groups[source - 1][0], chain[index]
        is_linear = below.kind.linear and below.output_range is None
        if is_linear and below.geometry.is_dense and layer.geometry.is_dense:
            groups[source - 1], groups[index] = [], [layer.joined_to(below)]
    return _rewired(network, groups)


def with_room_for_padding(network: FloatNetwork) -> FloatNetwork:
    """Copies a value into a wider range if it is padded with what it could never be itself.

    That happens where a batch norm follows an activation. The inputs must lie in 0…1 already.
    """
    chain, groups = network.chain, []
    for layer, (source, *_) in zip(chain, sources_of(chain), strict=True):
        low, high = bounds_of(chain[source - 1]) if source else (0, 1)
        slack = (high - low) / BYTE.top / 2 if np.isfinite(high - low) else 0
        paddings = paddings_of([Reader(layer, layer.geometry.channels)], 1)
        fits = ((paddings >= low - slack) & (paddings <= high + slack)).all()
        copy = [] if fits else [FloatLayer.unweighted(SumPool(layer.geometry.input_shapes[0]))]
        groups.append([*copy, layer])
    return _rewired(network, groups)


def _rewired(network: FloatNetwork, groups: Sequence[Sequence[FloatLayer]]) -> FloatNetwork:
    """Puts a chain of layers, which may be empty, in the place of each one."""
    if all(len(group) == 1 for group in groups):
        return network
    chain: list[FloatLayer] = []
    numbers = [0]
    for group, old in zip(groups, sources_of(network.chain), strict=True):
        sources = tuple(numbers[source] for source in old)
        for layer in group:
            chain.append(replace(layer, sources=() if sources == (len(chain),) else sources))
            sources = (len(chain),)
        numbers.append(sources[0])
    split = numbers[len(network.layers)]
    return replace(network, layers=tuple(chain[:split]), decoder=tuple(chain[split:]))
