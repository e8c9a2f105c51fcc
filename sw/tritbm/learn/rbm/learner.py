"""One RBM's training step."""

import numpy as np

from tritbm.layers import BYTE, FloatLayer
from tritbm.learn.examples import Examples, Part
from tritbm.learn.machine import Activity, Gibbs, Machine, Update, contrast, reba
from tritbm.learn.optimisers import Momentum
from tritbm.learn.rbm.defaults import LayerSchedule
from tritbm.learn.rbm.standardising import Standardiser
from tritbm.learn.units import Float32, as_floats, one_hot
from tritbm.network import FloatNetwork


class RBMLearner:
    """Starts a machine from small random weights, and moves it by CD-k, PCD or REBA-k."""

    def __init__(self, data: Examples, schedule: LayerSchedule, rng: np.random.Generator) -> None:
        self.schedule = schedule
        standardised = schedule.visible.standardised
        self._standardiser = Standardiser.of(data.training.samples) if standardised else None
        self.machine = _initial_machine(data, schedule, rng)
        self.parameters = self.machine.parameters
        self._optimisers = [
            Momentum(values, schedule.learning_rate, schedule.momentum, decay)
            for values, decay in zip(self.parameters, (self._weight_decay(), 0, 0), strict=True)
        ]
        self.state = [array for optimiser in self._optimisers for array in optimiser.state]
        if schedule.rule == "pcd":
            chains = min(schedule.batch_size, len(data.training))
            self._chains = np.zeros((2, chains, schedule.units), np.float32)
            self.state.append(self._chains)

    def start_from(self, layer: FloatLayer) -> None:
        """Go on from an RBM of the same size and kinds of unit, such as `layer()` gives."""
        if self._standardiser and (kept := Standardiser.kept_by(layer)):
            self._standardiser = Standardiser(self._standardiser.means, kept.deviations)
            layer = self._standardiser.unfold(layer)
        arrays = layer.weights, layer.visible_biases, layer.biases
        for live, values in zip(self.parameters, arrays, strict=True):
            live[...] = values

    def step(self, batch: Part, rng: np.random.Generator, steps_taken: int) -> None:
        visible = self.visible_states(batch)
        hidden = self.machine.up(visible)
        update = self._adjusted(self._update(visible, hidden, rng), len(batch), steps_taken)
        if self.schedule.sparsity is not None:
            shortfall = (self.schedule.sparsity - hidden.means).sum(axis=0)
            update.hidden_biases[:] += self.schedule.sparsity_cost * shortfall
        for optimiser, direction in zip(self._optimisers, update, strict=True):
            optimiser.step(direction, len(batch))

    def layer(self) -> FloatLayer:
        """A frozen copy, which takes values from 0 to 1."""
        layer = self.machine.to_layer()
        return self._standardiser.fold(layer) if self._standardiser else layer

    def network(self) -> FloatNetwork:
        return FloatNetwork((self.layer(),))

    def visible_states(self, batch: Part) -> Float32:
        """The inputs, followed by the label units if there are any, (N, I + C)."""
        inputs = (self._standardiser.apply if self._standardiser else as_floats)(batch.samples)
        if batch.targets is None:
            return inputs
        return np.hstack([inputs, one_hot(batch.targets, self.machine.label_count)])

    def _update(self, visible: Float32, hidden: Activity, rng: np.random.Generator) -> Update:
        rule, k = self.schedule.rule, self.schedule.k
        if rule == "reba":
            return reba(self.machine, visible, hidden.means, k)
        reach = self._standardiser.reach if self._standardiser else None
        sample_visible = self.schedule.sample_visible
        gibbs = Gibbs(self.machine, rng, sample_visible, rule == "pcd", reach)
        if rule == "cd":
            model_visible, model_hidden = gibbs.run(hidden, k)
        else:
            if len(visible) > self._chains.shape[1]:
                # Data that comes in pieces can bring a larger batch than the first.
                self._chains = self._chains.take(range(len(visible)), axis=1, mode="wrap")
            chains = self._chains[:, : len(visible)]
            model_visible, model_hidden = gibbs.run(Activity(*chains), k)
            chains[0], chains[1] = model_hidden
        return contrast(visible, hidden.means, model_visible, model_hidden.means)

    def _weight_decay(self) -> float:
        """The decay that the optimiser applies in its own pass over the weights."""
        return self.schedule.weight_decay

    def _adjusted(self, update: Update, batch_size: int, steps_taken: int) -> Update:
        return update


def _initial_machine(data: Examples, schedule: LayerSchedule, rng: np.random.Generator) -> Machine:
    label_count = len(data.classes or ())
    weights = rng.standard_normal((data.inputs + label_count, schedule.units), dtype=np.float32)
    weights *= schedule.init_scale
    samples = data.training.samples
    totals = samples.sum(axis=0, dtype=np.min_scalar_type(BYTE.top * len(samples)))
    means = np.zeros(data.inputs) if schedule.visible.standardised else totals / len(samples)
    return Machine(
        weights,
        np.pad(schedule.visible.resting_biases(means / BYTE.top), (0, label_count)),
        np.zeros(schedule.units, np.float32),
        schedule.visible,
        schedule.hidden,
        label_count,
    )
