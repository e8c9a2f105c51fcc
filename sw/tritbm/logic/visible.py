"""A model's visible units, and the choice of some of them as targets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritbm.encoding import Column
from tritbm.encoding.columns import unit_slices
from tritbm.encoding.spelling import tidy
from tritbm.errors import InputError
from tritbm.layers import BYTE, FloatLayer
from tritbm.logic.names import input_names, spell
from tritbm.network import FloatNetwork, Network
from tritbm.samples import Floats

# Where an encoding reserves byte 0, a unit that is off has byte 1.
_OFF = 1 / BYTE.top


@dataclass(frozen=True)
class Group:
    """The visible units of one column. With `categories`, exactly one of them is on."""

    name: str
    units: range
    categories: tuple[Any, ...] = ()


@dataclass(frozen=True)
class Target:
    """A question about a `group`: is `unit` on or, with no unit, which category is?"""

    name: str
    group: Group
    unit: int | None

    @property
    def units(self) -> Sequence[int]:
        return self.group.units if self.unit is None else [self.unit]

    @property
    def answers(self) -> tuple[Any, ...]:
        return self.group.categories if self.unit is None else (False, True)

    def choices(self, states: NDArray[Any]) -> NDArray[np.intp]:
        """Indices (N,) into `answers`, from the group's states in 0…1. −1 if no category is on."""
        if self.unit is None:
            return np.where(states.max(axis=1) > _OFF, states.argmax(axis=1), -1)
        return (states[:, self.group.units.index(self.unit)] > 0.5).astype(np.intp)


@dataclass(frozen=True)
class Visible:
    """The units that meet a network's first hidden layer: its inputs, then its classes.

    A classifier's outputs count as label units, if only that one layer lies before them.
    """

    network: Network

    @cached_property
    def label_weights(self) -> Floats | None:
        """(C, J)."""
        layers, units = self.network.layers, self.network.label_units
        if units is not None:
            return units.weights if len(layers) == 1 else None
        is_shallow_classifier = self.network.task == "classifier" and len(layers) == 2
        return layers[1].weights.T if is_shallow_classifier else None

    @cached_property
    def weights(self) -> Floats:
        """(V, J)."""
        first = self.network.layers[0].weights
        return first if self.label_weights is None else np.vstack([first, self.label_weights])

    @cached_property
    def _columns(self) -> tuple[Column, ...]:
        known = self.network.input_format
        own = None if known.window else known.columns
        return own or tuple(map(Column, input_names(self.network)))

    @cached_property
    def label_name(self) -> str:
        name = self.network.input_format.label_column or "label"
        while any(f"{taken}=".startswith(f"{name}=") for taken in input_names(self.network)):
            name += "_"
        return name

    @cached_property
    def class_names(self) -> tuple[str, ...]:
        return tuple(f"{self.label_name}={name}" for name in self.network.classes or ())

    @cached_property
    def labels(self) -> Group | None:
        if self.label_weights is None or self.network.classes is None:
            return None
        units = range(self.network.inputs, len(self.weights))
        return Group(self.label_name, units, self.network.classes)

    @cached_property
    def groups(self) -> tuple[Group, ...]:
        groups = [
            Group(column.name, range(own.start, own.stop), column.categories)
            for column, own in zip(self._columns, unit_slices(self._columns), strict=True)
        ]
        return (*groups, self.labels) if self.labels else tuple(groups)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return input_names(self.network) + (self.class_names if self.labels else ())

    @cached_property
    def _targets(self) -> dict[str, Target]:
        columns = [Target(group.name, group, None) for group in self.groups if group.categories]
        units = [Target(self.names[at], group, at) for group in self.groups for at in group.units]
        return {target.name: target for target in columns + units}

    def target(self, name: str) -> Target:
        """The visible unit, or the whole categorical column, of this name."""
        found = self._targets.get(name) or self._targets.get(tidy(name))
        if found is not None:
            return found
        if self.network.classes and name in (self.label_name, *self.class_names):
            raise InputError(
                f"{spell(name)} can be a target only with one hidden layer before it, and this "
                f"model is {self.network.shape}. Leave out the target to read each layer's rules."
            )
        raise InputError(
            f"the model has no visible unit called {spell(name)}. "
            f"The nearest names are {', '.join(map(spell, self._nearest(name)))}."
        )

    def _nearest(self, name: str) -> list[str]:
        folded = [known.casefold() for known in self._targets]
        close = get_close_matches(name.casefold(), folded, n=3, cutoff=0.4)
        alike = [known for near in close for known in self._targets if known.casefold() == near]
        return list(dict.fromkeys(alike)) or list(self._targets)[:8]

    def without(self, groups: Sequence[Group]) -> Network:
        """A stand-in for the network, for reading data that lacks the columns of `groups`."""
        dropped = {unit for group in groups for unit in group.units}
        kept = [unit for unit in range(self.network.inputs) if unit not in dropped]
        # A recording has each column at every moment, or at none.
        if len(kept) == self.network.inputs or self.network.input_format.window:
            return self.network
        whole = self.network.input_format
        # Inputs with no names of their own go by the names that the rules gave them.
        partial = replace(whole, columns=self._columns).without([group.name for group in groups])
        return FloatNetwork(
            (FloatLayer(np.zeros((len(kept), 1)), np.zeros(1)),),
            input_format=replace(partial, columns=whole.columns and partial.columns),
        )
