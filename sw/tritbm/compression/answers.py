"""What it means for each kind of model to keep its answers, as a loss for each sample."""

import math
from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tritbm.compression.running import run_original
from tritbm.layers import BYTE, FloatLayer
from tritbm.network import FloatNetwork, Network, Task
from tritbm.samples import Floats, Integers


class Loss(NamedTuple):
    """A mean over samples, and its standard error."""

    mean: float
    standard_error: float

    @classmethod
    def of(cls, losses: Floats) -> Self:
        return cls(float(losses.mean()), float(losses.std()) / math.sqrt(len(losses)))

    @property
    def at_most(self) -> float:
        return self.mean + 2 * self.standard_error

    @property
    def at_least(self) -> float:
        return self.mean - 2 * self.standard_error


class Answers(ABC):
    """A float model's outputs (N, J) for its `inputs` (N, I), to judge other outputs by.

    Attributes
    ----------
    tolerance : the mean loss that still counts as keeping the answers.
    concern : the mean loss that a user is warned of.
    limit : the mean loss past which a model is no longer the same one.
    harm : what a mean loss does, as a sentence's predicate.
    """

    tolerance: float
    concern: float
    limit: float
    harm: ClassVar[str]

    def __init__(self, inputs: Floats, outputs: Floats) -> None:
        self.inputs, self.outputs = inputs, outputs

    @abstractmethod
    def losses(self, outputs: Floats, rows: Integers, kept: Integers) -> Floats:
        """The loss (n,) of each of `outputs`, which are for these `rows` and `kept` units."""


class Classes(Answers):
    """The chance that a new sample's class changes.

    Counting changes would take many thousands of samples, and on training data, where a model is
    surest, would find too few. So it is estimated from how far each sample's margin, the lead of
    its best logit over the next, has moved, and from how many margins are narrow.
    """

    tolerance, concern, limit = 0.003, 0.005, 0.05
    harm = "change the class of about {:.1%} of the samples"

    # Shares of the median margin.
    _NARROW, _CLEAR = 0.25, 0.1
    # However sure the model is of this data, this share of new samples is taken to be narrow.
    _LEAST_NARROW = 0.1

    def losses(self, outputs: Floats, rows: Integers, kept: Integers) -> Floats:
        if outputs.shape[1] < 2:
            return np.zeros(len(rows))
        chosen = self.outputs.argmax(axis=1)
        margins = _margins(self.outputs, chosen)
        typical = float(np.median(margins[margins > 0])) if margins.any() else 1.0
        narrow = max(float(np.mean(margins < self._NARROW * typical)), self._LEAST_NARROW)
        before, after = margins[rows] / typical, _margins(outputs, chosen[rows]) / typical
        # Half of the moves widen the margin.
        chance = np.minimum(np.abs(after - before), 1) / 2 * narrow / self._NARROW
        return np.where((after < 0) & (before > self._CLEAR), 1.0, chance)


def _margins(logits: Floats, chosen: Integers) -> Floats:
    is_chosen = np.arange(logits.shape[1]) == chosen[:, None]
    return np.asarray(logits[is_chosen] - np.where(is_chosen, -np.inf, logits).max(axis=1))


class Features(Answers):
    """The squared error, as a share of the outputs' variance: what R² can lose."""

    tolerance, concern, limit = 0.0005, 0.0025, 0.01
    harm = "add an error of {:.2%} of the outputs' variance"

    # A glitch in the data must neither hide the other samples' errors nor outweigh them all.
    _TAIL, _LONGEST_TAIL, _GREATEST_LOSS = 0.02, 3, 10

    def losses(self, outputs: Floats, rows: Integers, kept: Integers) -> Floats:
        wanted = self.outputs[:, kept]
        low = np.quantile(wanted, self._TAIL, axis=0, method="higher")
        high = np.quantile(wanted, 1 - self._TAIL, axis=0, method="lower")
        reach = np.where(high > low, self._LONGEST_TAIL * (high - low), np.inf)
        usual = variances(wanted.clip(low - reach, high + reach))
        return self._relative(np.square(outputs - wanted[rows]), usual)

    def _relative(self, errors: Floats, variances: Floats) -> Floats:
        return np.asarray((errors.sum(axis=1) / variances.sum()).clip(0, self._GREATEST_LOSS))


class Targets(Features):
    """The same for the worst target, since each has its own unit."""

    def _relative(self, errors: Floats, variances: Floats) -> Floats:
        shares = (errors / variances).clip(0, self._GREATEST_LOSS)
        return np.asarray(shares[:, shares.mean(axis=0).argmax()])


def variances(outputs: Floats) -> Floats:
    """Each output's (J,). That of a constant one is a little above its rounding errors."""
    return np.asarray(outputs.var(axis=0) + np.square(1e-9 * outputs.mean(axis=0)) + 1e-200)


class Reconstructions(Answers):
    """The squared error, as a share of the float model's own."""

    tolerance, concern, limit = 0.005, 0.02, 0.1
    harm = "add {:.1%} to the reconstruction error"

    # No model that ends in bytes could be held to the error of a nearly perfect one.
    _LEAST_ERROR = (5 / BYTE.top) ** 2

    def losses(self, outputs: Floats, rows: Integers, kept: Integers) -> Floats:
        own = max(float(np.square(self.outputs - self.inputs).mean()), self._LEAST_ERROR)
        return np.asarray(np.square(outputs - self.outputs[rows]).mean(axis=1) / own)


class Scores(Reconstructions):
    """The squared change in an anomaly score, against how far high scores lie from usual ones."""

    tolerance, concern, limit = 0.0025, 0.02, 0.1
    harm = "add an error of {:.1%} of the anomaly scores' variance"

    def losses(self, outputs: Floats, rows: Integers, kept: Integers) -> Floats:
        scores = np.square(self.outputs - self.inputs).mean(axis=1)
        usual, high = np.quantile(scores, [0.5, 0.9])
        # An outlier's score can move far more, and still be an outlier's.
        spread = np.maximum(scores[rows] - usual, max(high - usual, self._LEAST_ERROR))
        ours = np.square(outputs - self.inputs[rows]).mean(axis=1)
        return np.asarray(np.square((ours - scores[rows]) / spread))


_KINDS: dict[Task, type[Answers]] = {
    "features": Features,
    "classifier": Classes,
    "regressor": Targets,
    "autoencoder": Reconstructions,
    "anomaly": Scores,
}


def is_eight_bit(network: Network) -> bool:
    """Whether it is an 8-bit file, which states the range of its values and rounds them."""
    return any(isinstance(layer, FloatLayer) and layer.output_range for layer in network.layers)


def answers_of(network: FloatNetwork, samples: NDArray[Any]) -> Answers:
    """An 8-bit file's own rounding is no part of its answers, but shows what its makers accept."""
    chain, kind = network.chain, _KINDS[network.task]
    inputs = network.input_values(samples)
    answers = kind(inputs, in_own_unit(network, run_original(chain, inputs, rounded=False)))
    if is_eight_bit(network):
        own = in_own_unit(network, run_original(chain, inputs, rounded=True))
        accepted = float(answers.losses(own, *map(np.arange, own.shape)).mean())
        answers.tolerance = max(answers.tolerance, accepted)
        answers.concern, answers.limit = answers.concern + accepted, answers.limit + accepted
    return answers


def in_own_unit(network: Network, outputs: Floats, kept: Any = slice(None)) -> Floats:
    """What the `kept` outputs of the last layer, or of the decoder if there is one, stand for."""
    if (scale := network.output_scale) is None or network.decoder:
        return outputs
    return np.asarray(outputs * scale.scales[kept] + scale.offsets[kept])
