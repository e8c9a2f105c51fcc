"""A restricted Boltzmann machine while it learns, and the rules that it learns by."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tritbm.layers import FloatLayer, UnitKind
from tritbm.learn.products import correlations, product
from tritbm.learn.units import Float32, draw_one_of, softmax


class Activity(NamedTuple):
    """What one side of a machine takes in, and what it gives without noise, each (N, units)."""

    sums: Float32
    means: Float32


@dataclass(eq=False)
class Machine:
    """Weights (I + C, J) and biases, changed in place.

    The last C = `label_count` visible units, if any, are one softmax group.
    """

    weights: Float32
    visible_biases: Float32
    hidden_biases: Float32
    visible: UnitKind
    hidden: UnitKind
    label_count: int = 0

    @property
    def inputs(self) -> int:
        """The number of visible units that are not labels."""
        return len(self.weights) - self.label_count

    @property
    def parameters(self) -> tuple[Float32, Float32, Float32]:
        """The arrays that learning changes, in the order of an `Update`."""
        return self.weights, self.visible_biases, self.hidden_biases

    def up(self, visible: Float32) -> Activity:
        """The hidden units (N, J), given the visible states (N, I + C)."""
        sums = product(visible, self.weights)
        sums += self.hidden_biases
        return Activity(sums, self.hidden.apply(sums))

    def down(self, hidden: Float32) -> Activity:
        """The visible units (N, I + C), given the hidden states (N, J)."""
        # BLAS takes a sixth less time with the larger matrix untransposed.
        sums: Float32 = np.add((self.weights @ hidden.T).T, self.visible_biases, order="C")
        means = self.visible.apply(sums[:, : self.inputs])
        if self.label_count:
            means = np.hstack([means, softmax(sums[:, self.inputs :])])
        return Activity(sums, means)

    def through_visible(self, errors: Float32, visible: Float32) -> Float32:
        """Overwrite derivatives by the visible means with derivatives by their sums."""
        inputs = self.inputs
        self.visible.pass_back(errors[:, :inputs], visible[:, :inputs])
        if self.label_count:
            weighted = errors[:, inputs:] * visible[:, inputs:]
            errors[:, inputs:] = weighted - visible[:, inputs:] * weighted.sum(1, keepdims=True)
        return errors

    def to_layer(self) -> FloatLayer:
        """A frozen copy, without the label units."""
        return FloatLayer(
            self.weights[: self.inputs].copy(),
            self.hidden_biases.copy(),
            self.hidden.name,
            self.visible_biases[: self.inputs].copy(),
            self.visible.name,
        )


class Update(NamedTuple):
    """The direction in which a rule moves each parameter, summed over a batch."""

    weights: Float32
    visible_biases: Float32
    hidden_biases: Float32


@dataclass(frozen=True)
class Gibbs:
    """Steps of a machine's Markov chain.

    Only a `persistent` chain draws the units that would rather pass their mean on, since it would
    otherwise come to rest. `reach` (I,) keeps each input that near to 0, since a chain with no
    bounds on either side can run away.
    """

    machine: Machine
    rng: np.random.Generator
    sample_visible: bool = False
    persistent: bool = False
    reach: Float32 | None = None

    def run(self, hidden: Activity, steps: int) -> tuple[Float32, Activity]:
        """From the hidden units (N, J), the visible states and hidden units `steps` steps later."""
        for _ in range(steps):
            below = self.machine.down(self.draw(hidden, self.machine.hidden))
            visible = self._draw_visible(below) if self.sample_visible else below.means
            if self.reach is not None:
                inputs = visible[:, : self.machine.inputs]
                inputs.clip(-self.reach, self.reach, out=inputs)
            hidden = self.machine.up(visible)
        return visible, hidden

    def draw(self, units: Activity, kind: UnitKind) -> Float32:
        if kind.passes_mean and not self.persistent:
            return units.means
        return kind.draw(*units, self.rng)

    def _draw_visible(self, units: Activity) -> Float32:
        inputs = self.machine.inputs
        states = self.draw(Activity(*(side[:, :inputs] for side in units)), self.machine.visible)
        if self.machine.label_count:
            return np.hstack([states, draw_one_of(units.means[:, inputs:], self.rng)])
        return states


def contrast(
    visible: Float32, hidden: Float32, model_visible: Float32, model_hidden: Float32
) -> Update:
    """CD and PCD: the data's statistics less those at the end of the model's chain."""
    negated = -model_hidden
    return Update(
        correlations([(visible, hidden), (model_visible, negated)]),
        (visible - model_visible).sum(axis=0),
        np.vstack([hidden, negated]).sum(axis=0),
    )


def reba(machine: Machine, visible: Float32, hidden: Float32, steps: int) -> Update:
    """REBA-k: descend the squared change of each layer along the mean-field chain.

    Each term is differentiated through its own last layer only. `visible` (N, I + C) is the
    data and `hidden` (N, J) is `machine.up(visible).means`.
    """
    pairs: list[tuple[Float32, Float32]] = []
    for _ in range(steps):
        next_visible = machine.down(hidden).means
        next_hidden = machine.up(next_visible).means
        visible_pull = machine.through_visible(visible - next_visible, next_visible)
        hidden_pull = machine.hidden.pass_back(hidden - next_hidden, next_hidden)
        pairs += [(visible_pull, hidden), (next_visible, hidden_pull)]
        visible, hidden = next_visible, next_hidden
    return Update(
        correlations(pairs),
        np.sum([pull.sum(axis=0) for pull, _ in pairs[0::2]], axis=0),
        np.sum([pull.sum(axis=0) for _, pull in pairs[1::2]], axis=0),
    )
