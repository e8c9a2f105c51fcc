"""Trains an RBM on a yes/no table so that each hidden unit reads as a sound rule.

From random weights, units share out the work: for a majority vote one learns `m ← x` and another
`m ← y`, which model the data well together and are false alone. Started as whole rows, and with
fixed visible biases, each unit stays a conjunction and sheds the columns that do not matter.
"""

import numpy as np

from tritbm.learn.examples import Examples
from tritbm.learn.machine import Update
from tritbm.learn.rbm.defaults import LayerSchedule, closeness
from tritbm.learn.rbm.learner import RBMLearner
from tritbm.learn.units import Float32

_LITERAL_WEIGHT = 3.0
_SUM_ON_OWN_ROW = 2.0


class ConjunctiveLearner(RBMLearner):
    """Learns on centred inputs, so that yes and no count alike. The rate falls to 0."""

    def __init__(self, data: Examples, schedule: LayerSchedule, rng: np.random.Generator) -> None:
        super().__init__(data, schedule, rng)
        self._steps = schedule.epochs * data.training.batch_count(schedule.batch_size)
        table = self.visible_states(data.training)
        self._means = table.mean(axis=0)
        rows = _share_out(table, schedule.units, rng).T
        weights, visible_biases, hidden_biases = self.parameters
        # In a wide table, a unit at full weight would be on for its own row alone, and never learn.
        weights += _LITERAL_WEIGHT * closeness(data.training) * 2 * (rows - self._means[:, None])
        visible_biases[:] = schedule.visible.resting_biases(self._means)
        hidden_biases[:] = _SUM_ON_OWN_ROW - (weights * rows).sum(axis=0)

    def _weight_decay(self) -> float:
        # `_adjusted` applies the decay, since the hidden biases must follow it too.
        return 0.0

    def _adjusted(self, update: Update, batch_size: int, steps_taken: int) -> Update:
        # With s = 2(v − μ), a unit's sum is (w / 2)·s + (b + w·μ). These are the steps of those
        # two brackets, turned back into steps of w and b.
        weights = 4 * (update.weights - np.outer(self._means, update.hidden_biases))
        weights -= batch_size * self.schedule.weight_decay * self.machine.weights
        hidden_biases = update.hidden_biases - self._means @ weights
        left = 1 - steps_taken / self._steps
        return Update(left * weights, np.zeros_like(update.visible_biases), left * hidden_biases)


def _share_out(table: Float32, units: int, rng: np.random.Generator) -> Float32:
    """A row of `table` for each unit, like seats by highest averages.

    A row's votes are its count squared, so that rows which only noise made get few units.
    """
    rows, counts = np.unique(table, axis=0, return_counts=True)
    shuffled = rng.permutation(len(rows))
    commonest = shuffled[np.argsort(-counts[shuffled], kind="stable")[:units]]
    averages = counts[commonest, None] ** 2 / np.arange(1, units + 1)
    winners = np.argsort(-averages, axis=None, kind="stable")[:units] // units
    return rows[commonest[winners]]
