"""What a user can set for an RBM's training. `None` leaves the choice to the data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from tritbm.errors import InputError, check_count, parameter
from tritbm.layers import UNIT_KINDS, Activation, FloatLayer, UnitKind, unit_kind
from tritbm.layers.units import VISIBLE_KINDS
from tritbm.learn.settings import Settings, check, check_choice, check_real

LearningRule = Literal["cd", "pcd", "reba"]


def learns_as(kind: UnitKind) -> UnitKind:
    return unit_kind(kind.equivalent.name) if kind.equivalent else kind


STACKABLE = [name for name, kind in UNIT_KINDS.items() if learns_as(kind).gives_levels]
"""The kinds of unit that can feed another layer once they are compressed."""


@dataclass(frozen=True, kw_only=True)
class RBMSettings(Settings):
    """An RBM, or a greedy stack of them.

    Attributes
    ----------
    hidden : the units of each layer, from the bottom up.
    k : the chain's steps for each update.
    learning_rate : one rate, or one for each layer.
    init_scale : the standard deviation of the initial weights.
    sample_visible : whether CD and PCD draw the visible states, or use their means.
    conjunctive : start each unit of the bottom layer as one row of a yes/no table, and keep it a
        conjunction, which reads as a sound rule.
    sparsity : the mean activation that each sigmoid hidden unit is pulled towards.
    sparsity_cost : the strength of that pull on the hidden biases.
    activation : the hidden units of every layer: "sigmoid", "relu" or "tanh".
    visible_activation : the bottom layer's visible units: "sigmoid", "gaussian" or "identity".
    hidden_activation : the top layer's hidden units, where they differ. They may be "identity".
    """

    hidden: Sequence[int] | None = None
    rule: LearningRule = "cd"
    k: int | None = None
    learning_rate: float | Sequence[float] | None = None
    momentum: float | None = None
    weight_decay: float | None = None
    init_scale: float | None = None
    sample_visible: bool | None = None
    conjunctive: bool | None = None
    sparsity: float | None = None
    sparsity_cost: float = 3.0
    activation: Activation = "sigmoid"
    visible_activation: str | None = None
    hidden_activation: Activation | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.hidden is not None:
            check(len(self.hidden) > 0, "hidden", self.hidden, "one layer size or more")
            for units in self.hidden:
                check_count("hidden", units)
        check_choice("rule", self.rule, LearningRule)
        _check_kind("activation", self.activation, STACKABLE)
        if self.visible_activation is not None:
            _check_kind("visible_activation", self.visible_activation, list(VISIBLE_KINDS))
        if self.hidden_activation is not None:
            _check_kind("hidden_activation", self.hidden_activation, list(UNIT_KINDS))
        self._check_counts(k=1)
        for rate in self.rates:
            check_real("learning_rate", rate, positive=True)
        check_real("momentum", self.momentum, below=1)
        check_real("weight_decay", self.weight_decay)
        check_real("init_scale", self.init_scale, positive=True)
        check_real("sparsity", self.sparsity, positive=True, below=1)
        check_real("sparsity_cost", self.sparsity_cost)
        if self.rule == "reba" and self.sample_visible:
            raise InputError(
                f"REBA's chain is not sampled. To sample visibles, use {parameter('rule', 'cd')}."
            )
        if self.sparsity and not any(learns_as(kind).binary for kind in self.hidden_kinds):
            raise InputError(
                f"{parameter('sparsity')} needs sigmoid or tanh hidden units, which are on or off. "
                "Drop one of the two settings."
            )

    @property
    def depth(self) -> int:
        return 1 if self.hidden is None else len(self.hidden)

    @property
    def hidden_kinds(self) -> list[UnitKind]:
        """The hidden units of each layer, from the bottom up."""
        names = [self.activation] * (self.depth - 1) + [self.hidden_activation or self.activation]
        return [unit_kind(name) for name in names]

    def sides(self, depth: int, dense: bool) -> tuple[UnitKind, UnitKind]:
        """The visible and the hidden units with which layer number `depth`, from 0, learns.

        `dense` says that the data is mostly neither off nor fully on, as a sensor's readings are.
        """
        kinds = [learns_as(kind) for kind in self.hidden_kinds]
        hidden = kinds[depth]
        if depth:
            # Features with no upper bound are real-valued readings to the layer above.
            below = kinds[depth - 1]
            return below if below.bounded else VISIBLE_KINDS["gaussian"], hidden
        default = "gaussian" if dense and not (hidden.binary or hidden.linear) else "sigmoid"
        return VISIBLE_KINDS[self.visible_activation or default], hidden

    def like(self, layer: FloatLayer) -> Self:
        """These settings, with the size and the units of an RBM that exists."""
        visible = layer.visible_activation if layer.visible_variances is None else "gaussian"
        return replace(
            self,
            hidden=[layer.units],
            visible_activation=visible,
            hidden_activation=layer.activation,
        )

    @property
    def rates(self) -> list[float | None]:
        """The learning rate of each layer."""
        rates: list[float | None] = np.ravel(np.array(self.learning_rate, object)).tolist()
        if len(rates) not in (1, self.depth):
            raise InputError(
                f"there are {len(rates)} learning rates for {self.depth} layer(s). "
                "Give one rate, or one for each layer."
            )
        return rates * (self.depth // len(rates))


def _check_kind(setting: str, name: object, names: list[str]) -> None:
    check(name in names, parameter(setting), name, " or ".join(map(repr, names)))
