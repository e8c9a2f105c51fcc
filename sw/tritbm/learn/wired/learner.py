"""Trains a classifier or a regressor of one-bit units."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from tritbm.fixed.wired_size import LUT_COSTS, USUAL_LUT_INPUTS, unit_luts, wired_luts
from tritbm.layers import TernaryLayer
from tritbm.learn.backprop.losses import CrossEntropy, TargetError, standard_scale
from tritbm.learn.backprop.trainer import Trainer, TrainingSchedule
from tritbm.learn.examples import Examples, Part
from tritbm.learn.run import stream
from tritbm.learn.wired.bending import Bending
from tritbm.learn.wired.kernels import LANES
from tritbm.learn.wired.layers import BitUnits, VotingOutputs
from tritbm.learn.wired.layout import InputBits, input_places, place_units
from tritbm.learn.wired.polishing import Budget, Evidence, Polisher, fired
from tritbm.network import TernaryNetwork
from tritbm.progress import progress_bar

_SAMPLES_FOR_PLACES = 5000
_SMOOTHING = 0.05
_FEWEST_ROUNDS, _MOST_ROUNDS, _EPOCHS_A_ROUND = 4, 40, 2
_DISTORTED_COPIES, _BLOCK = (2, 12), 512
# By whether there is distortion. With it, time is better spent on new samples than on sure ones.
_SURE_ERRORS = {False: 0.02, True: 0.3}
# In this share of the rounds, a network shrinks to this share of its room.
_SHRINKING, _AIM = 0.6, 0.99
# If it is still too large after them, it gets up to this many more.
_EXTRA_ROUNDS = 10


@dataclass(frozen=True, kw_only=True)
class WiredSchedule(TrainingSchedule):
    """With the shape of a network of one-bit units, and the largest code for polishing."""

    hidden: Sequence[int]
    fan_in: int
    output_fan_in: int
    lut_inputs: int = USUAL_LUT_INPUTS
    largest_code: int = 1
    warm_up: int = 100
    distortion: Bending | None = None


class WiredLearner(Trainer):
    """Starts at random. Its hidden layers read the `bits` of the inputs, and then each other."""

    def __init__(self, data: Examples, bits: InputBits, schedule: WiredSchedule) -> None:
        self._data, self._bits, self._schedule = data, bits, schedule
        self._scale = None if data.classes else standard_scale(data.training)
        rng, decay = stream(schedule.seed, "wires", 0), schedule.weight_decay
        places = input_places(data.input_format, data.inputs)[bits.inputs]
        lit = bits.of_bytes(data.training.spaced(_SAMPLES_FOR_PLACES).samples).mean(axis=1)
        interest = lit * (1 - lit)
        self._hidden: list[BitUnits] = []
        for units in schedule.hidden:
            places, sources = place_units(places, interest, units, schedule.fan_in, rng)
            self._hidden.append(BitUnits(len(interest), sources, schedule.fan_in, decay, rng))
            interest = np.ones(units)
        self._outputs = VotingOutputs(
            len(interest), data.outputs, schedule.output_fan_in, decay, rng
        )
        loss = TargetError(self._scale) if self._scale else CrossEntropy(_SMOOTHING)
        super().__init__([bits, *self._hidden, self._outputs], loss, schedule, data.training)

    def step(self, batch: Part, rng: np.random.Generator, steps_taken: int) -> None:
        rows = np.arange(-(-len(batch) // LANES) * LANES) % len(batch)
        super().step(batch.take(rows), rng, steps_taken)

    def network(self) -> TernaryNetwork:
        return self._assembled(*self._frozen())

    def polished(self, room: int, progress: bool = False) -> TernaryNetwork:
        """A classifier after a search of its last hidden layer's wires, and of its votes.

        It gives up the votes that are worth least, until it takes no more LUTs than `room`.
        """
        schedule, (*earlier, units, outputs) = self._schedule, self._frozen()
        if not (self._data.classes and schedule.epochs):
            return self.network()
        sources, sure = self._hidden[-1].sources, _SURE_ERRORS[bool(schedule.distortion)]
        polisher = Polisher(units, outputs, sources, schedule.largest_code, sure)

        def size() -> int:
            plan = self._assembled(*earlier, *polisher.layers()).plan
            return wired_luts(plan, lut_inputs=schedule.lut_inputs)

        copies, aim = self._copies(), _AIM * room
        surplus = size() - aim if size() > room else 0
        unit = unit_luts(schedule.fan_in, lut_inputs=schedule.lut_inputs)
        budget = Budget(aim, unit, LUT_COSTS[schedule.lut_inputs].vote)

        def left(rounds: int) -> float:
            """The part of the surplus that may still be there after so many."""
            return surplus * max(1 - rounds / (_SHRINKING * len(copies)), 0) ** 2

        with progress_bar(len(copies), "polishing", "round", progress) as bar:
            for done, count in enumerate(copies + copies[-1:] * _EXTRA_ROUNDS):
                if done >= len(copies) and not (surplus and size() > room):
                    break
                rng = stream(schedule.seed, "polishing", done)
                # The last round lets the units settle on the votes, and on whole biases.
                trades = surplus and done != len(copies) - 1
                if trades:
                    budget.excess = size() - aim - left(done)
                    budget.shed = left(done) - left(done + 1)
                polisher.sweep(self._evidence(earlier, count, rng), rng, budget if trades else None)
                bar.update(int(done < len(copies)))
        return self._assembled(*earlier, *polisher.layers())

    def _copies(self) -> list[float]:
        """How many times each round draws the samples. Ever more of them let the search settle."""
        if not self._schedule.distortion:
            return [1] * _FEWEST_ROUNDS
        rounds = min(max(self._schedule.epochs // _EPOCHS_A_ROUND, _FEWEST_ROUNDS), _MOST_ROUNDS)
        return list(np.geomspace(*_DISTORTED_COPIES, rounds))

    def _evidence(
        self, earlier: list[TernaryLayer], copies: float, rng: np.random.Generator
    ) -> Iterator[Evidence]:
        """A fresh draw of samples. Distortion makes more of them than there are."""
        training, bending = self._data.training, self._schedule.distortion
        order = np.resize(rng.permutation(len(training)), round(copies * len(training)))
        for start in range(0, len(order), _BLOCK):
            drawn = training.take(order[start : start + _BLOCK])
            samples = bending.bent(drawn.samples, rng) if bending else drawn.samples
            weights = np.ones(len(drawn), np.float32) if drawn.weights is None else drawn.weights
            assert drawn.targets is not None
            bits = reduce(fired, earlier, self._bits.of_bytes(samples))
            yield Evidence(bits, drawn.targets, (weights / self._mean_weight).astype(np.float32))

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
