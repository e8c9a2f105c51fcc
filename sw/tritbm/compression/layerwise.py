"""Rounds a network layer by layer. Each makes up for the rounding and pruning before it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from tritbm.compression.assembly import assemble, ternary_count
from tritbm.compression.moments import Moments
from tritbm.compression.pruning import likely_mean
from tritbm.compression.rounding import Rounder
from tritbm.layers import FloatLayer, Layer, TernaryLayer
from tritbm.network import FloatNetwork, Network, TernaryNetwork
from tritbm.samples import Floats, Integers


class Layerwise:
    """A bounded `network`, its input `values` if there are any, and the units that are `kept`."""

    def __init__(
        self, network: FloatNetwork, values: Floats | None, kept: Sequence[Integers]
    ) -> None:
        self._network, self._values, self._kept = network, values, kept
        self._parts = cut_layers(network, kept)

    @cached_property
    def rounders(self) -> list[Rounder]:
        """For each layer that gets codes, one that takes those before it to be exact."""
        return list(self._walk(None))

    def previewed(self, trits: Sequence[int]) -> TernaryNetwork:
        """Quick to make for any `trits`, as no layer is measured or rounded twice."""
        return self._assemble(self.rounders, trits)

    def rounded(self, trits: Sequence[int]) -> TernaryNetwork:
        return self._assemble(list(self._walk(trits)), trits)

    def _assemble(self, rounders: Sequence[Rounder], trits: Sequence[int]) -> TernaryNetwork:
        codes = [rounder.rounded(count) for rounder, count in zip(rounders, trits, strict=False)]
        layers = with_origins(self._network, [*codes, *self._parts[len(codes) :]], self._kept)
        return assemble(self._network, layers, self._kept)

    def _walk(self, trits: Sequence[int] | None) -> Iterator[Rounder]:
        chain, ours, exact = (
            self._network.layers + self._network.decoder,
            self._values,
            self._values,
        )
        for index in range(ternary_count(self._network)):
            layer, part, columns = chain[index], self._parts[index], self._kept[index]
            if ours is None or exact is None:
                mean = likely_mean(chain[index - 1]) if index else 0.0
                lost = layer.weights[:, columns].sum(axis=0) - part.weights.sum(axis=0)
                part = replace(part, biases=part.biases + mean * lost)
                yield Rounder(part, Moments.assumed(np.full((1, part.inputs), mean)))
                continue
            drift = exact @ layer.weights[:, columns] - ours @ part.weights
            rounder = Rounder(part, Moments.measured([(ours[None], drift[None])]))
            yield rounder
            done = rounder.layer if trits is None else rounder.rounded(trits[index])
            ours, exact = done.forward(ours).clip(0, 1), layer.forward(exact).clip(0, 1)


def cut_layers(network: FloatNetwork, kept: Sequence[Integers]) -> list[FloatLayer]:
    """The layers with only the `kept` units, and the weights between them."""
    chain, inputs = network.layers + network.decoder, [np.arange(network.inputs), *kept]
    return [
        FloatLayer(layer.weights[np.ix_(rows, columns)], layer.biases[columns], layer.activation)
        for layer, rows, columns in zip(chain, inputs, kept, strict=False)
    ]


def with_origins(
    network: Network, layers: Sequence[Layer], kept: Sequence[Integers]
) -> list[Layer]:
    """Tells each ternary layer which of `network`'s units it has."""
    return [
        replace(new, kept=units, original_units=old.units) if isinstance(new, TernaryLayer) else new
        for new, old, units in zip(layers, network.layers + network.decoder, kept, strict=True)
    ]
