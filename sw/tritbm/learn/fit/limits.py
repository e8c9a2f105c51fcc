"""A detector that is solved at once, from the usual limits of normal data.

It watches each input's level, and each relation: a principal component that the inputs hold nearly
still. Its output is its input, moved by how far each of these lies from its middle. So the squared
error, which a core already sums, is much like a Mahalanobis distance. But a distance counts for far
more past the usual limits, so that many quiet inputs cannot drown one fault.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tritbm.layers import BYTE, FloatLayer, Layer, TernaryLayer
from tritbm.layers.trits import largest_code
from tritbm.layers.units.relu import Relu
from tritbm.learn.examples import Examples
from tritbm.learn.finetune.finetuning import with_history
from tritbm.learn.fit.contest import CLEARLY, Candidate
from tritbm.learn.fit.settings import FitSettings
from tritbm.learn.run import Run
from tritbm.network import FloatNetwork, Network, TernaryNetwork
from tritbm.samples import Floats

# Each input has a unit of its own, so the codes grow with the square of their number.
_MOST_INPUTS, _MOST_RELATIONS = 128, 32
_MOST_SAMPLES = 50_000
# A relation's weights must cancel large swings. Those that rebuild only have to point its way.
_ENCODER_TRITS, _DECODER_TRITS = 4, 3
# A relation leaves a component under this share of the variance that unrelated inputs would give.
_HELD_STILL = 0.5
_LIMITS = 0.02, 0.98
_SHARE_WITHIN_LIMITS = 0.2
# Limits any closer would measure only the rounding to bytes.
_LEAST_SPAN = 2 / BYTE.top
# The relations together count like one input whose limits lie this far apart.
_RELATIONS_SPAN = 0.7
# A relation's error stops growing at so many times its limits.
_REACH = 3


@dataclass(frozen=True)
class Limits(Candidate):
    """One layer each way, with up to so many `relations`."""

    name, handicap = "limits", CLEARLY
    ternary: bool
    relations: int = _MOST_RELATIONS

    def thinned(self, by: int) -> Self:
        return replace(self, relations=self.relations // by)

    def train(self, data: Examples, run: Run, briefly: bool = False) -> tuple[Network, int]:
        values = BYTE.values(data.training.spaced(_MOST_SAMPLES).samples)
        # Far-out readings are flagged in any case, and would hide a relation.
        is_far = np.isin(values, (0, 1)).any(axis=1) & data.input_format.reserves_ends
        encoder, decoder = self._layers(values if is_far.all() else values[~is_far])
        kind: type[Network] = TernaryNetwork if self.ternary else FloatNetwork
        return with_history(kind((encoder,), (decoder,)), data, {}), 1

    def _layers(self, values: Floats) -> tuple[Layer, Layer]:
        """A unit clips at its limits. A relation has a second one, which goes on past them."""
        still = _still_components(values)[:, : self.relations]
        inputs, count = still.shape
        watched = np.c_[np.eye(inputs), still, still]
        spans = np.ptp(np.quantile(values @ watched, _LIMITS, axis=0), axis=0).clip(_LEAST_SPAN)
        spans[inputs + count :] *= _REACH
        encoder = self._layer(watched / spans, _ENCODER_TRITS)
        middles = np.quantile(values @ encoder.weights, _LIMITS, axis=0).mean(axis=0)
        encoder = replace(encoder, biases=0.5 - middles)

        kept, span = 1 - _SHARE_WITHIN_LIMITS, _RELATIONS_SPAN / np.sqrt(max(count, 1))
        gains = np.r_[kept * spans[:inputs], np.repeat([kept * span, -_REACH * span], count)]
        decoder = self._layer((watched * gains).T, _DECODER_TRITS)
        rebuilt = encoder.forward(values).clip(0, 1) @ decoder.weights
        return encoder, replace(decoder, biases=np.median(values - rebuilt, axis=0))

    def _layer(self, weights: Floats, trits: int) -> Layer:
        biases = np.zeros(weights.shape[1])
        if not self.ternary:
            return FloatLayer(weights, biases, Relu.name)
        scales = np.abs(weights).max(axis=0) / largest_code(trits)
        return TernaryLayer(np.rint(weights / scales), scales, biases, Relu.name)


def _still_components(values: Floats) -> Floats:
    """Their directions (I, K), the stillest first."""
    centred = values - values.mean(axis=0)
    variances, directions = np.linalg.eigh(centred.T @ centred / len(values))
    return directions[:, variances < _HELD_STILL * centred.var(axis=0) @ np.square(directions)]


def limits_candidates(data: Examples, asked: FitSettings) -> list[Candidate]:
    return [] if data.labelled or data.inputs > _MOST_INPUTS else [Limits(asked.through_codes)]
