"""A model's rules: reading them, and applying them to data."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritbm.compression.ternarise import ternarise
from tritbm.encoding.cells import FrameCells, is_frame
from tritbm.errors import InputError
from tritbm.io.any_model import network_of
from tritbm.labels import check_label_count, class_indices
from tritbm.layers import BYTE
from tritbm.logic.exact import ExactRules, has_exact_rules
from tritbm.logic.free_energy import model_beliefs
from tritbm.logic.levels import Level, Merged, categorical_rows, require_rules
from tritbm.logic.names import hidden_names, input_names, spell
from tritbm.logic.patterns import PatternRules, has_patterns
from tritbm.logic.rule import Agreement, Explanation, Rule, TargetRule, Vote
from tritbm.logic.visible import Group, Target, Visible
from tritbm.logic.voting import Jury, is_on
from tritbm.network import Network, TernaryNetwork
from tritbm.samples import Bytes, row_chunks


def extract_rules(
    model: Any, targets: str | Iterable[str] = ()
) -> "RuleSet | ExactRules | PatternRules":
    """Reads a model as logic rules.

    One-bit units give `ExactRules`, which answer as the hardware does for every input. Any others,
    or a target among the inputs, give a `RuleSet` of rules with confidences. A model of
    patterns gives `PatternRules`.

    Parameters
    ----------
    model : a network of sigmoid or one-bit units, with float weights or one trit for each, or
        anything else that `compress` takes and that holds such a network.
    targets : the visible units to make rules for. A categorical column stands for all its units,
        and so does the name of the label column, or else `label`, for a model's classes.

    Examples
    --------
    >>> from tritbm.layers import TernaryLayer
    >>> from tritbm.network import TernaryNetwork
    >>> [rule] = extract_rules(TernaryNetwork([TernaryLayer([[1], [0], [-1]], [2.0], [0.0])]))
    >>> rule.conditions, rule.confidence
    ({'v0': True, 'v2': False}, 2.0)
    """
    network, names = network_of(model), [targets] if isinstance(targets, str) else list(targets)
    if isinstance(network, TernaryNetwork) and has_patterns(network) and not names:
        return PatternRules.of(network)
    if isinstance(network, TernaryNetwork) and has_exact_rules(network):
        outputs = {Visible(network).label_name} if network.classes else set(network.targets or ())
        if outputs.issuperset(names):
            return ExactRules.of(network)
    return confidence_rules(network, names)


def confidence_rules(network: Network, targets: Iterable[str] = ()) -> "RuleSet":
    """Reads each unit as the conjunction of its conditions, whatever its bias."""
    require_rules(network)
    visible = Visible(network)
    return RuleSet(visible, tuple(dict.fromkeys(visible.target(str(name)) for name in targets)))


@dataclass(frozen=True)
class Facts:
    """N samples as the rules see them: all visible units (N, V), and the groups left blank."""

    samples: Bytes
    missing: frozenset[Group]


@dataclass(frozen=True, eq=False, repr=False)
class RuleSet:
    """What `extract_rules` gives. Iterating or printing it gives its `rules`.

    The methods that apply rules take raw data `X` as the model does, with or without the targets'
    columns, and the labels `y` of a model with classes. An answer never depends on a target's own
    values. Results are keyed by the target's name.

    Parameters
    ----------
    visible : the model's visible units.
    targets : those that the rules conclude.

    Examples
    --------
    >>> from tritbm.layers import TernaryLayer
    >>> extract_rules(TernaryNetwork([TernaryLayer([[1], [-1]], [2.0], [0.0])]))
    2.000: h0 ← v0 ∧ ¬v1
    """

    visible: Visible
    targets: tuple[Target, ...]

    def __post_init__(self) -> None:
        if self.targets and not any(group != self.visible.labels for group in self._given):
            raise InputError("every input is a target, so none is left for a rule's conditions.")

    @property
    def rules(self) -> tuple[Rule, ...]:
        """The merged rules, by falling confidence. With no targets, the `unit_rules`."""
        if not self.targets:
            return self.unit_rules
        return tuple(rule for rule, _ in self._merged.sources)

    @cached_property
    def unit_rules(self) -> tuple[Rule, ...]:
        """Each hidden unit's rule, layer by layer. With targets, these are the first level."""
        return tuple(rule for layer in self.layer_rules for rule in layer)

    @cached_property
    def layer_rules(self) -> tuple[tuple[Rule, ...], ...]:
        """The `unit_rules` of each layer, by falling confidence."""
        if self.targets:
            return (self._merged.first.rules(),)
        network = self.visible.network
        names = [input_names(network), *map(self._hidden_names, range(len(network.layers)))]
        if network.task == "classifier":
            names[-1] = self.visible.class_names
        levels = map(Level.of_layer, network.layers, names, names[1:])
        return tuple(level.rules() for level in levels)

    @cached_property
    def target_rules(self) -> tuple[TargetRule, ...]:
        """The second level: each target unit's links to the hidden units."""
        if not self.targets:
            return ()
        return self._merged.second.target_rules(self.visible.weights[self._target_units].T)

    def __iter__(self) -> Iterator[Rule]:
        return iter(self.rules)

    def __len__(self) -> int:
        return len(self.rules)

    def __repr__(self) -> str:
        return "\n".join(map(repr, self.rules))

    def to_json(self) -> dict[str, Any]:
        found: dict[str, Any] = {"rules": [rule.to_json() for rule in self.rules]}
        if self.targets:
            found["targets"] = [target.name for target in self.targets]
            found["unit_rules"] = [rule.to_json() for rule in self.unit_rules]
            found["target_rules"] = [rule.to_json() for rule in self.target_rules]
        return found

    def infer(self, X: Any, y: Any = None) -> dict[str, NDArray[Any]]:
        """Each target's answers (N,): booleans, or a categorical column's categories."""
        facts = self._read(X, y, targets=False)
        return {
            target.name: np.asarray(target.answers)[self._decide(target, facts)[0]]
            for target in self.targets
        }

    def explain(self, X: Any, y: Any = None, *, index: int = 0) -> dict[str, Explanation]:
        """Which rules decided the sample at position `index`."""
        samples = self._read(X, y, targets=False).samples
        if not 0 <= index < len(samples):
            raise InputError(f"the data has {len(samples):,} samples, so none has index {index}.")
        return {target.name: self._explain(target, samples[index]) for target in self.targets}

    def agreement(self, X: Any, y: Any = None) -> dict[str, Agreement]:
        """How often the rules agree with the data, and with the model that they came from."""
        facts = self._read(X, y, targets=True)
        if not len(facts.samples):
            raise InputError("the data has no samples.")
        beliefs = [
            model_beliefs(self.visible, self._asked, facts.samples[part])
            for part in self._parts(facts)
        ]
        found = {}
        for target in self.targets:
            inferred, exact = self._decide(target, facts)
            data = model = None
            if target.group not in facts.missing:
                data = target.choices(BYTE.values(facts.samples[:, target.group.units]))
            if all(beliefs):
                model = np.concatenate([target.choices(b[target.group]) for b in beliefs if b])
            pairs = (inferred, data), (inferred, model), (model, data)
            shares = (None if a is None or b is None else float(np.mean(a == b)) for a, b in pairs)
            found[target.name] = Agreement(target.name, len(exact), float(exact.mean()), *shares)
        return found

    @property
    def conditions_only(self) -> Network:
        """A stand-in for the model, with which to read data that lacks the targets' columns."""
        return self.visible.without(self._asked)

    def facts(self, samples: Bytes, labels: Any = None) -> Facts:
        """Data that is already bytes (N, I), with or without the targets, to pass as `X`."""
        visible, inputs = self.visible, self.visible.network.inputs
        missing = set() if samples.shape[1] == inputs else set(self._asked) - {visible.labels}
        blank = {unit for group in missing for unit in group.units}
        whole = np.zeros((len(samples), len(visible.names)), np.uint8)
        whole[:, [unit for unit in range(inputs) if unit not in blank]] = samples
        if visible.labels and labels is not None:
            indices = class_indices(labels, visible.labels.categories)
            check_label_count(len(indices), len(samples))
            whole[:, inputs:] = BYTE.top * (
                indices[:, None] == np.arange(len(visible.labels.units))
            )
        elif visible.labels in self._given:
            raise InputError(
                f"these rules have {spell(visible.label_name)} among their conditions. "
                "Give the labels, or make them a target too."
            )
        elif visible.labels:
            missing.add(visible.labels)
        return Facts(whole, frozenset(missing))

    def _read(self, X: Any, y: Any, targets: bool) -> Facts:
        """Reads the `targets`' own columns only if asked to, as they may be blank."""
        if not self.targets:
            raise InputError("only rules for a target can be applied. Name one in `targets`.")
        if isinstance(X, Facts):
            return X
        whole, partial = self.visible.network, self.conditions_only
        if is_frame(X) and whole.input_format.columns:
            present = {name.casefold() for name in FrameCells(X).names or ()}
            wanted = {column.name.casefold() for column in whole.input_format.columns}
            is_whole = targets and wanted <= present
        else:
            is_whole = np.shape(X)[-1:] != (partial.inputs,)
        return self.facts((whole if is_whole else partial).to_bytes(X), y)

    def _hidden_names(self, depth: int) -> tuple[str, ...]:
        return hidden_names(self.visible.network, depth, self.visible.names)

    @cached_property
    def _asked(self) -> list[Group]:
        return list(dict.fromkeys(target.group for target in self.targets))

    @cached_property
    def _given(self) -> list[Group]:
        """The groups that conditions speak of. A category's siblings would give it away."""
        hidden: set[Group | None] = {*self._asked}
        if self.visible.network.task == "classifier":
            hidden.add(self.visible.labels)
        return [group for group in self.visible.groups if group not in hidden]

    @cached_property
    def _given_units(self) -> list[int]:
        return [unit for group in self._given for unit in group.units]

    @cached_property
    def _target_units(self) -> list[int]:
        return list(dict.fromkeys(unit for target in self.targets for unit in target.units))

    @cached_property
    def _merged(self) -> Merged:
        weights, names, hidden = self.visible.weights, self.visible.names, self._hidden_names(0)
        given, asked = self._given_units, self._target_units
        return Merged(
            Level(*ternarise(weights[given]), [names[unit] for unit in given], hidden),
            Level(*ternarise(weights[asked].T), hidden, [names[unit] for unit in asked]),
            categorical_rows(self._given),
        )

    def _jury(self, target: Target) -> Jury:
        votes = self._merged.votes[:, [self._target_units.index(unit) for unit in target.units]]
        return Jury(self._merged.bodies, votes if target.unit is None else votes * [-1, 1])

    def _parts(self, facts: Facts) -> Iterator[slice]:
        return row_chunks(len(facts.samples), max(self.visible.weights.shape))

    def _decide(self, target: Target, facts: Facts) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        jury = self._jury(target)
        ballots = (jury.decide(facts.samples[p][:, self._given_units]) for p in self._parts(facts))
        choices, exact = zip(*((ballot.choices, ballot.exact) for ballot in ballots), strict=True)
        return np.concatenate(choices), np.concatenate(exact)

    def _explain(self, target: Target, sample: Bytes) -> Explanation:
        ballot = self._jury(target).decide(sample[None, self._given_units])
        choice, weights = ballot.choices.item(), ballot.weights[0].tolist()
        state = dict(zip(self.visible.names, is_on(sample).tolist(), strict=True))
        # What each of the target's units is, if the answer is right.
        outcome = {
            self.visible.names[unit]: index == choice if target.unit is None else choice == 1
            for index, unit in enumerate(target.units)
        }
        cast = [
            (rule, rule.confidence * weights[unit])
            for rule, unit in self._merged.sources
            if rule.name in outcome and weights[unit] > 0
        ]
        total = sum(weight for _, weight in cast)
        sides: dict[bool, list[Vote]] = {True: [], False: []}
        for rule, weight in sorted(cast, key=lambda vote: -vote[1]):
            unmet = tuple(name for name, value in rule.conditions.items() if state[name] != value)
            sides[rule.value == outcome[rule.name]].append(Vote(rule, weight / total, unmet))
        answer, exact = target.answers[choice], ballot.exact.item()
        return Explanation(target.name, answer, exact, tuple(sides[True]), tuple(sides[False]))
