"""Rounds a network layer by layer. Each makes up for the rounding and pruning before it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tritbm.compression.assembly import assemble, cut_layers, ternary_count, with_origins
from tritbm.compression.channels import as_seen_by, kept_inputs
from tritbm.compression.moments import Moments
from tritbm.compression.rounding import Rounder
from tritbm.compression.running import activated, float_type, parts_for, preactivations
from tritbm.layers import Add, FloatLayer, Layer
from tritbm.layers.graph import run_graph, sources_of
from tritbm.network import FloatNetwork, TernaryNetwork
from tritbm.samples import Floats, Integers

# An add's codes are the ratio of two ranges, which fewer trits could miss by half.
_LEAST_ADD_TRITS = 3


class _Value(NamedTuple):
    """As the compressed layers give it, and as the float ones do."""

    ours: Floats
    exact: Floats


class Layerwise:
    """A bounded `network`, its input `values`, and the units that are `kept`.

    With no values, each channel's mean is taken to be `resting`. Each method takes the `trits` of
    each layer that gets codes.
    """

    def __init__(
        self,
        network: FloatNetwork,
        values: Floats | None,
        kept: Sequence[Integers],
        resting: Sequence[Floats] = (),
    ) -> None:
        self._resting = resting
        self._network, self._values, self._kept = network, values, kept
        self._chain, self._parts = network.chain, cut_layers(network, kept)
        self.count = ternary_count(network)

    @cached_property
    def rounders(self) -> list[Rounder]:
        """For each layer that gets codes, one that takes those before it to be exact."""
        if self._values is None:
            inputs = kept_inputs(self._chain, self._kept)
            return list(map(self._assuming, range(self.count), inputs))
        return self._measuring(self._values, None)

    def previewed(self, trits: Sequence[int | None]) -> list[Layer]:
        """Quick to make, as no layer is measured or rounded twice. None leaves a layer float."""
        return self._layers(self.rounders, trits)

    def rounded(self, trits: Sequence[int]) -> TernaryNetwork:
        rounders = self.rounders if self._values is None else self._measuring(self._values, trits)
        layers = with_origins(self._network, self._layers(rounders, trits), self._kept)
        return assemble(self._network, layers, self._kept)

    def _layers(self, rounders: Sequence[Rounder], trits: Sequence[int | None]) -> list[Layer]:
        return [*map(_rounded, rounders, trits), *self._parts[self.count :]]

    def _measuring(self, values: Floats, trits: Sequence[int] | None) -> list[Rounder]:
        rounders: list[Rounder] = []

        def measure(layer: FloatLayer, *sources: _Value) -> _Value:
            index, (ours, exact) = len(rounders), zip(*sources, strict=True)
            part, sums = self._parts[index], preactivations(layer, *exact)
            has_drifted = part is not layer or any(a.ours is not a.exact for a in sources)
            wanted = sums if part.units == layer.units else sums[..., self._kept[index]]
            moments = Moments.measured(_patches(part, ours, wanted if has_drifted else None))
            rounders.append(Rounder(part, moments))
            outputs = activated(layer, sums)
            if index + 1 == self.count or not (trits or has_drifted):
                return _Value(outputs, outputs)
            done = _rounded(rounders[-1], trits[index] if trits else None)
            return _Value(activated(done, preactivations(done, *ours)), outputs)

        run_graph(self._chain[: self.count], _Value(values, values), measure)
        return rounders

    def _assuming(self, index: int, inputs: Integers) -> Rounder:
        layer, part = self._chain[index], self._parts[index]
        means = as_seen_by(layer, [self._resting[n] for n in sources_of(self._chain)[index]])
        whole, left = _assumed(layer, means), _assumed(part, means[inputs])
        lost = whole.mean_sums(layer.weights)[self._kept[index]] - left.mean_sums(part.weights)
        return Rounder(replace(part, biases=part.biases + lost), left)


def _rounded(rounder: Rounder, trits: int | None) -> Layer:
    if trits is None:
        return rounder.layer
    is_add = isinstance(rounder.layer.geometry, Add)
    return rounder.rounded(max(trits, _LEAST_ADD_TRITS) if is_add else trits)


def _assumed(layer: FloatLayer, means: Floats) -> Moments:
    return Moments.assumed(layer.geometry.terms * means[layer.geometry.patch_channels])


def _patches(
    layer: FloatLayer, sources: Sequence[Floats], wanted: Floats | None
) -> Iterator[tuple[Floats, Floats]]:
    """Parts of the patches (G, n, K), each with how far its sums (G, n, U) are from `wanted`.

    With nothing `wanted`, one column of zeros stands for all the units.
    """
    geometry, kind = layer.geometry, float_type(layer)
    groups, size = geometry.group_count, geometry.patch_size
    weights = layer.weights.astype(kind).reshape(size, groups, -1).swapaxes(0, 1)
    biases = layer.biases.astype(kind).reshape(groups, 1, -1)
    # With fewer rows than this, adding up the parts' covariances would take longest.
    for part in parts_for(layer, len(sources[0]), min(groups * size**2, 1 << 24)):
        values = [source[part].astype(kind, copy=False) for source in sources]
        patches = geometry.patches(values, layer.padding_values).reshape(-1, groups, size)
        patches = patches.swapaxes(0, 1)
        if wanted is None:
            yield patches, np.zeros((*patches.shape[:2], 1), kind)
        else:
            aims = wanted[part].reshape(-1, groups, weights.shape[2]).swapaxes(0, 1)
            yield patches, aims - biases - patches @ weights
