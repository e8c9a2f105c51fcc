"""Trains a classifier or a regressor of one-bit units."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from tritbm.layers import TernaryLayer
from tritbm.learn.backprop.distortion import Distortion
from tritbm.learn.backprop.losses import CrossEntropy, TargetError, standard_scale
from tritbm.learn.backprop.trainer import Trainer, TrainingSchedule
from tritbm.learn.examples import Examples, Part
from tritbm.learn.run import stream
from tritbm.learn.units import as_floats
from tritbm.learn.wired.layers import BitUnits, VotingOutputs
from tritbm.learn.wired.layout import InputBits, input_places, place_units
from tritbm.learn.wired.polishing import Evidence, fired, polished
from tritbm.network import TernaryNetwork
from tritbm.progress import progress_bar

_SAMPLES_FOR_PLACES = 5000
_SMOOTHING = 0.05
# Rows of a multiple of this length leave the vector loops no slow remainder.
_LANES = 32
_POLISHING_ROUNDS, _DISTORTED_COPIES, _MOST_EVIDENCE, _BLOCK = 4, 3, 180_000, 4096


@dataclass(frozen=True, kw_only=True)
class WiredSchedule(TrainingSchedule):
    """With the shape of a network of one-bit units."""

    hidden: Sequence[int]
    fan_in: int
    output_fan_in: int
    warm_up: int = 100
    distortion: Distortion | None = None


class WiredLearner(Trainer):
    """Starts at random. Its hidden layers read the `bits` of the inputs, and then each other."""

    def __init__(self, data: Examples, bits: InputBits, schedule: WiredSchedule) -> None:
        self._data, self._bits, self._distortion = data, bits, schedule.distortion
        self._scale = None if data.classes else standard_scale(data.training)
        rng, decay = stream(schedule.seed, "wires", 0), schedule.weight_decay
        places = input_places(data.input_format, data.inputs)[bits.inputs]
        typical = as_floats(data.training.spaced(_SAMPLES_FOR_PLACES).samples)
        interest = bits.of(typical).var(axis=1, dtype=np.float64)
        self._hidden: list[BitUnits] = []
        for units in schedule.hidden:
            places, sources = place_units(places, interest, units, schedule.fan_in, rng)
            self._hidden.append(BitUnits(len(interest), sources, schedule.fan_in, decay, rng))
            interest = np.ones(units)
        outputs = len(data.classes or data.targets or ())
        self._outputs = VotingOutputs(len(interest), outputs, schedule.output_fan_in, decay, rng)
        loss = TargetError(self._scale) if self._scale else CrossEntropy(_SMOOTHING)
        super().__init__([bits, *self._hidden, self._outputs], loss, schedule, data.training)

    def step(self, batch: Part, rng: np.random.Generator, steps_taken: int) -> None:
        rows = np.arange(-(-len(batch) // _LANES) * _LANES) % len(batch)
        super().step(batch.take(rows), rng, steps_taken)

    def network(self) -> TernaryNetwork:
        return self._assembled(*self._frozen())

    def polished(self, progress: bool = False) -> TernaryNetwork:
        """The network after a search of its last hidden layer's wires, if it is a classifier."""
        *earlier, units, outputs = self._frozen()
        rounds = _POLISHING_ROUNDS if self._data.classes and self.schedule.epochs else 0
        with progress_bar(rounds, "polishing", "round", progress and rounds > 0) as bar:
            for number in range(rounds):
                rng = stream(self.schedule.seed, "polishing", number)
                evidence = self._evidence(earlier, rng)
                units, outputs = polished(units, outputs, self._hidden[-1].sources, evidence, rng)
                bar.update()
        return self._assembled(*earlier, units, outputs)

    def _evidence(self, earlier: list[TernaryLayer], rng: np.random.Generator) -> Evidence:
        """A fresh draw of samples. Distortion makes more of them than there are."""
        training, distortion = self._data.training, self._distortion
        copies = _DISTORTED_COPIES if distortion else 1
        drawn = training.take(rng.permutation(copies * len(training))[:_MOST_EVIDENCE] // copies)
        blocks = np.array_split(drawn.samples, drawn.batch_count(_BLOCK))
        whole = distortion and replace(distortion, spared=0.0)
        values = (whole.apply(block, rng) if whole else as_floats(block) for block in blocks)
        bits = [reduce(fired, earlier, self._bits.of(block) > 0) for block in values]
        weights = np.ones(len(drawn), np.float32) if drawn.weights is None else drawn.weights
        assert drawn.targets is not None
        return Evidence(np.hstack(bits), drawn.targets, weights / np.float32(self._mean_weight))

    def _frozen(self) -> list[TernaryLayer]:
        hidden = [layer.frozen() for layer in self._hidden]
        return [*hidden, self._outputs.frozen(ranks_only=not self._scale)]

    def _assembled(self, *learnt: TernaryLayer) -> TernaryNetwork:
        data = self._data
        return TernaryNetwork(
            _without_unread([*self._bits.layers(), *learnt]),
            (),
            data.classes,
            targets=data.targets,
            output_scale=self._scale,
        )


def _without_unread(layers: list[TernaryLayer]) -> tuple[TernaryLayer, ...]:
    """Each layer with only the units that the next has a wire to, numbered afresh."""
    kept, units = [], np.arange(layers[-1].units)
    for layer in reversed(layers):
        is_read = layer.codes[:, units].any(axis=1) | (layer is layers[0])
        fewer = layer.take(np.flatnonzero(is_read), units)
        kept.append(replace(fewer, kept=np.arange(len(units)), original_units=0))
        units = np.flatnonzero(is_read)
    return tuple(reversed(kept))
