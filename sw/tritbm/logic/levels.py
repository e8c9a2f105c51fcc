"""Reads weights as rules: one for each hidden unit, one for each target, and the two merged."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tritbm.compression.ternarise import ternarise
from tritbm.errors import InputError, call
from tritbm.layers import Layer, TernaryLayer
from tritbm.layers.graph import require_dense
from tritbm.logic.rule import Rule, TargetRule
from tritbm.logic.visible import Group
from tritbm.network import Network
from tritbm.samples import Floats

Codes = NDArray[np.int8]


def require_rules(network: Network) -> None:
    """Refuses a model whose units would be misread as conditions that are true or false."""
    require_dense(network.layers, "a set of rules", f"Train one with {call('fit', dense=True)}.")
    train = f"Train an RBM on the data with {call('train', activation='sigmoid')}."
    for number, layer in enumerate(network.layers, start=1):
        if isinstance(layer, TernaryLayer) and layer.thresholds is not None:
            cause = f"has thresholds in place of the scores that give rules confidence. {train}"
        elif not (layer.kind.binary or layer.kind.linear):
            cause = f"has {layer.activation} units, which are not simply on or off. {train}"
        else:
            continue
        raise InputError(f"this model cannot be read as rules: layer {number} {cause}")
    if network.input_format.raw:
        raise InputError(
            "this model cannot be read as rules: its inputs have no range, so none is on or off. "
            f"Give them one with {call('compress', calibration=...)}."
        )


@dataclass(frozen=True, eq=False)
class Level:
    """Compressed weights from the units called `inputs` to those called `outputs`.

    `codes` is (I, J) and `confidences` is (J,).
    """

    codes: Codes
    confidences: Floats
    inputs: Sequence[str]
    outputs: Sequence[str]

    @classmethod
    def of_layer(cls, layer: Layer, inputs: Sequence[str], outputs: Sequence[str]) -> Self:
        """A rule's conditions all count alike, so any wider weights are compressed to one trit."""
        if isinstance(layer, TernaryLayer) and layer.trits == 1:
            return cls(layer.codes, layer.scales, inputs, outputs)
        return cls(*ternarise(layer.weights), inputs, outputs)

    def conditions(self, codes: Codes) -> dict[str, bool]:
        """The literals that one column of codes (I,) stands for."""
        signs = codes.tolist()
        return {self.inputs[at]: signs[at] > 0 for at in np.flatnonzero(codes).tolist()}

    def rules(self) -> tuple[Rule, ...]:
        """One for each output, by falling confidence."""
        return tuple(
            Rule(self.outputs[j], True, self.conditions(self.codes[:, j]), self.confidences.item(j))
            for j in np.argsort(-self.confidences, kind="stable").tolist()
        )

    def target_rules(self, weights: Floats) -> tuple[TargetRule, ...]:
        """This level as equivalences. Its `weights` (I, J) put each target's links in order."""
        rules = []
        for j, name in enumerate(self.outputs):
            order = np.argsort(-np.abs(weights[:, j]), kind="stable").tolist()
            links = {self.inputs[i]: self.codes.item(i, j) > 0 for i in order if self.codes[i, j]}
            rules.append(TargetRule(name, links, self.confidences.item(j)))
        return tuple(rules)


@dataclass(frozen=True, eq=False)
class Merged:
    """The `first` level substituted into the `second`, with equal rules merged.

    A path through a hidden unit has the product of its two confidences, and equal rules add theirs.
    `categoricals` are the columns of which exactly one unit is on, as rows of the first level.
    """

    first: Level
    second: Level
    categoricals: Sequence[range]

    @cached_property
    def bodies(self) -> Codes:
        """Each hidden unit's conditions (I, J), in the plainest form."""
        codes = self.first.codes.copy()
        for rows in self.categoricals:
            codes[rows] = _plainest(codes[rows])
        return codes

    @cached_property
    def votes(self) -> Floats:
        """The signed confidence (J, T) with which each hidden unit speaks for each target unit."""
        return self.second.codes * np.outer(self.first.confidences, self.second.confidences)

    @cached_property
    def sources(self) -> tuple[tuple[Rule, int], ...]:
        """The rules by falling confidence, each with one hidden unit whose body it has."""
        alike = defaultdict(list)
        for unit, body in enumerate(self.bodies.T):
            alike[body.tobytes()].append(unit)
        found = [(rule, units[0]) for units in alike.values() for rule in self._rules_of(units)]
        return tuple(sorted(found, key=lambda source: -source[0].confidence))

    def _rules_of(self, units: list[int]) -> Iterable[Rule]:
        conditions = self.first.conditions(self.bodies[:, units[0]])
        for target, name in enumerate(self.second.outputs):
            for sign in (1, -1):
                if voters := [unit for unit in units if sign * self.votes[unit, target] > 0]:
                    confidence = float(sign * self.votes[voters, target].sum())
                    names = tuple(self.first.outputs[unit] for unit in voters)
                    yield Rule(name, sign > 0, conditions, confidence, names)


def categorical_rows(groups: Iterable[Group]) -> list[range]:
    """Where the categorical ones among `groups` lie, once all their units are put in a row."""
    found, start = [], 0
    for group in groups:
        if group.categories:
            found.append(range(start, start + len(group.units)))
        start += len(group.units)
    return found


def _plainest(codes: Codes) -> Codes:
    """Rewrites one categorical column's codes (C, J) by the categories that they allow.

    One allowed category is one positive literal. Several are the negation of the others, as
    `colour=red ∧ colour=blue` could never hold.
    """
    asked_for = codes > 0
    allowed = np.where(asked_for.any(axis=0), asked_for, codes == 0)
    is_single = allowed.sum(axis=0) == 1
    return np.where(is_single, allowed, allowed - 1).astype(np.int8)
