"""What every way of compressing shares: which layers take part, and the network that they make."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritbm.compression.channels import kept_inputs
from tritbm.layers import FloatLayer, LabelUnits, Layer, OutputScale, TernaryLayer
from tritbm.network import FloatNetwork, Network, TernaryNetwork
from tritbm.samples import Bytes, Integers


def ternary_count(network: Network) -> int:
    """Nothing after an identity layer can run in fixed point, so such a decoder stays float."""
    chain = network.chain
    return len(chain if all(layer.kind.gives_levels for layer in chain) else network.layers)


def cut_layers(network: FloatNetwork, kept: Sequence[Integers]) -> list[FloatLayer]:
    """The layers with only the `kept` units, and the weights between them."""
    chain = network.chain
    return list(map(_cut, chain, kept_inputs(chain, kept), kept))


def _cut(layer: FloatLayer, inputs: Integers, units: Integers) -> FloatLayer:
    geometry, padding = layer.geometry, layer.padding_values
    if (len(inputs), len(units)) == (geometry.channels, layer.units):
        return layer
    group = units[0] * geometry.group_count // layer.units
    return replace(
        layer,
        weights=layer.weights[np.ix_(np.isin(geometry.patch_channels[group], inputs), units)],
        biases=layer.biases[units],
        geometry=geometry.narrowed(inputs),
        padding_values=None if padding is None else padding[inputs],
        visible_biases=None,
        visible_variances=None,
    )


def with_origins(
    network: Network, layers: Sequence[Layer], kept: Sequence[Integers]
) -> list[Layer]:
    """Tells each ternary layer which of `network`'s units it has."""
    return [
        replace(new, kept=units, original_units=old.units) if isinstance(new, TernaryLayer) else new
        for new, old, units in zip(layers, network.chain, kept, strict=True)
    ]


def assemble(source: Network, chain: Sequence[Any], kept: Sequence[Integers]) -> TernaryNetwork:
    """`source` with a new `chain` of layers, each of which has the `kept` units of the old one.

    It has no threshold, which holds its false-alarm rate only for the weights that it was set on.
    """
    split = len(source.layers)
    top, labels = kept_values(source.layers[-1], kept[split - 1]), source.label_units
    scale = source.output_scale
    return TernaryNetwork(
        tuple(chain[:split]),
        tuple(chain[split:]),
        source.classes,
        labels and LabelUnits(labels.weights[:, top], labels.biases),
        None,
        source.input_format,
        source.curves,
        source.held_out,
        targets=source.targets,
        output_scale=scale and OutputScale(scale.scales[top], scale.offsets[top]),
        density=source.density,
    )


def kept_values(layer: Layer, units: Integers) -> Integers:
    """Where these of a layer's units lie in what it gives, at every position."""
    return np.arange(layer.output_size).reshape(-1, layer.units)[:, units].ravel()


def with_threshold_of(original: Network, result: TernaryNetwork) -> TernaryNetwork:
    """`result` as a detector, if `original` is one and a core can compute its scores."""
    if original.threshold is None or ternary_count(result) < len(result.chain):
        return result
    return replace(result, threshold=original.threshold)


def encode(original: Network, rewritten: Network, samples: NDArray[Any]) -> Bytes:
    """The bytes that `rewritten` takes for the `samples` that `original` takes."""
    if not original.input_format.raw:
        return samples
    return rewritten.input_format.encode(samples, "clip")
