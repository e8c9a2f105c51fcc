"""A model of one-bit units as the rules that it is. They are read from its fixed-point plan."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritbm.encoding import InputFormat
from tritbm.encoding.ranges import UNIT_RANGE, Scaling
from tritbm.fixed.plan import LayerPlan, PlainPlan, SteppedPlan
from tritbm.layers import BYTE, WORD, Levels
from tritbm.logic.counting import CountRule, InputRule, TallyRule
from tritbm.logic.names import hidden_names, input_names
from tritbm.logic.visible import Visible
from tritbm.network import Network, TernaryNetwork
from tritbm.samples import Bytes, Floats, Integers, row_chunks

_BIT = Levels(2)
_HALVINGS = 80

# A name, and the truth that it has when the value that it stands for is on.
_Literal = tuple[str, bool]


def has_exact_rules(network: Network) -> bool:
    """Whether every unit counts single bits, bar a first layer of steps along single inputs."""
    if not isinstance(network, TernaryNetwork) or network.decoder or network.label_units:
        return False
    *lower, last = layers = network.layers
    are_bits = all(a.gives == _BIT for a in lower) and last.gives in (_BIT, WORD)
    reads_bits = layers[0].takes == _BIT or _starts_with_steps(network)
    return are_bits and reads_bits and all(a.trits == 1 and a.geometry.is_dense for a in layers)


@dataclass(frozen=True, eq=False, repr=False)
class ExactRules:
    """What `extract_rules` gives for one-bit units. Iterating or printing it gives every rule.

    Parameters
    ----------
    network : the model that they came from.
    inputs : the bits that are read in its inputs.
    layers : the rules of each layer of one-bit units.
    tallies : its linear outputs, if it has any. The largest is the class, or the first of equals.

    Examples
    --------
    >>> from tritbm.layers import TernaryLayer
    >>> unit = TernaryLayer([[1], [1], [-1]], [1.0], [-0.5], levels=2, input_levels=2)
    >>> ExactRules.of(TernaryNetwork([unit])).layers
    ((h0 ↔ at least 2 of 3: v0, v1, ¬v2,),)
    """

    network: TernaryNetwork
    inputs: tuple[InputRule, ...]
    layers: tuple[tuple[CountRule, ...], ...]
    tallies: tuple[TallyRule, ...]

    @classmethod
    def of(cls, network: TernaryNetwork) -> "ExactRules":
        plans, stepped = network.plan.layers, _starts_with_steps(network)
        inputs, literals = _input_rules(network, stepped)
        outputs = Visible(network).class_names or network.targets
        taken = [*(name for name, _ in literals), *(outputs or ())]
        layers: list[tuple[CountRule, ...]] = []
        tallies: tuple[TallyRule, ...] = ()
        for depth, plan in list(enumerate(plans))[stepped:]:
            names = (plan is plans[-1] and outputs) or hidden_names(network, depth, taken)
            if isinstance(plan, PlainPlan):
                tallies = _tallies(plan, names, literals, ranks_only=bool(network.classes))
            else:
                assert isinstance(plan, SteppedPlan)
                layers.append(_counts(plan, names, literals))
            literals = [(name, True) for name in names]
        return cls(network, inputs, tuple(layers), tallies)

    def __iter__(self) -> Iterator[InputRule | CountRule | TallyRule]:
        yield from self.inputs
        for layer in self.layers:
            yield from layer
        yield from self.tallies

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return "\n".join(map(repr, self))

    def to_json(self) -> dict[str, Any]:
        return {
            "inputs": [rule.to_json() for rule in self.inputs],
            "layers": [[rule.to_json() for rule in layer] for layer in self.layers],
            "tallies": [rule.to_json() for rule in self.tallies],
        }

    def truths(self, samples: Bytes) -> dict[str, NDArray[np.bool_]]:
        """Whether each input bit and each unit is on (N,), for bytes (N, I)."""
        columns = np.ascontiguousarray(samples.T, np.int16)
        found = {rule.name: columns[rule.index] >= rule.byte for rule in self.inputs}
        for layer in self.layers:
            found |= {rule.name: np.broadcast_to(rule.holds(found), len(samples)) for rule in layer}
        return found

    def predict(self, X: Any) -> NDArray[Any]:
        """By the rules alone, for raw data: classes, numbers, or else the last layer's values."""
        return self.answers(self.network.to_bytes(X))

    def answers(self, samples: Bytes) -> NDArray[Any]:
        """`predict`, for data that is already bytes (N, I)."""
        network = self.network
        outputs: Floats = np.empty((len(samples), network.outputs))
        for part in row_chunks(len(samples), len(self) // 8 + 1):
            truths = self.truths(samples[part])
            last = [rule.total(truths) for rule in self.tallies]
            for unit, values in enumerate(last or [truths[a.name] for a in self.layers[-1]]):
                outputs[part, unit] = values
        if network.classes:
            return np.asarray(np.take(network.classes, outputs.argmax(axis=1)))
        outputs = network.output_scale.apply(outputs) if network.output_scale else outputs
        return outputs[:, 0] if network.targets and network.outputs == 1 else outputs


def _starts_with_steps(network: TernaryNetwork) -> bool:
    first, *others = network.layers
    reads_one = np.count_nonzero(first.codes, axis=0).max() <= 1
    return bool(others and first.takes != _BIT and reads_one)


def _input_rules(
    network: TernaryNetwork, stepped: bool
) -> tuple[tuple[InputRule, ...], list[_Literal]]:
    """The rules for the bits that any unit reads, and a literal for every bit."""
    plans, columns = network.plan.layers, input_names(network)
    indices, rising = np.arange(network.inputs), np.ones(network.inputs, bool)
    levels = np.ones(network.inputs, np.int64)
    if stepped:
        assert isinstance(plans[0], SteppedPlan)
        indices, rising = np.abs(plans[0].codes).argmax(axis=0), plans[0].codes.min(axis=0) >= 0
        # −x ≥ t just when x ≥ 1 − t is false. With no code, a sum of 0 reaches any t up to 0.
        levels = np.where(rising, plans[0].thresholds[0], 1 - plans[0].thresholds[0])
        levels[~plans[0].codes.any(axis=0) & (levels > 0)] = plans[0].takes.count
    first_bytes = np.append(plans[0].takes.first_bytes, BYTE.count)[levels]
    readings = _readings(network.input_format, indices, first_bytes)

    rules: dict[str, InputRule] = {}
    for index, byte, found in zip(indices.tolist(), first_bytes.tolist(), readings, strict=True):
        name = column = columns[index]
        reading = None if np.isnan(found) else float(found)
        if stepped and not _is_word(network.input_format, index):
            name += f"≥byte{byte}" if reading is None else f"≥{reading:.4g}"
        while name in rules:
            name += "_"
        rules[name] = InputRule(name, column, index, byte, reading)
    is_read = np.count_nonzero(plans[stepped].codes, axis=1)
    read = tuple(rule for rule, wanted in zip(rules.values(), is_read, strict=True) if wanted)
    return read, list(zip(rules, rising.tolist(), strict=True))


def _is_word(known: InputFormat, index: int) -> bool:
    return known.has_words and index % len(known.units) in known.word_units


def _readings(known: InputFormat, indices: Integers, first_bytes: Integers) -> Floats:
    """The least raw number that gives each input its byte, or NaN if all or none do."""
    if known.contrast:
        # A pixel's byte depends on its neighbours too.
        return np.full(len(indices), np.nan)
    whole = known.value_range or UNIT_RANGE
    scaling = known.scaling or Scaling.between([whole.low], [whole.high])
    scaling = scaling.take((indices % len(scaling)).tolist())

    def reaches(values: Floats) -> NDArray[np.bool_]:
        return np.asarray(scaling.to_bytes(values[None])[0] >= first_bytes)

    low, high = scaling.ends
    margin = np.maximum(high - low, np.abs(low) * 1e-9) + 1e-30
    low, high = low - margin, high + margin
    turns_on = reaches(high) & ~reaches(low)
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = np.where(on := reaches(middle), low, middle), np.where(on, middle, high)
    return np.where(turns_on, high, np.nan)


def _conditions(plan: LayerPlan, literals: Sequence[_Literal]) -> list[dict[str, bool]]:
    """A unit's sum is the number of these that hold, plus its least sum."""
    return [
        {name: on == (code > 0) for (name, on), code in zip(literals, codes, strict=True) if code}
        for codes in plan.codes.T.tolist()
    ]


def _counts(
    plan: SteppedPlan, names: Sequence[str], literals: Sequence[_Literal]
) -> tuple[CountRule, ...]:
    needed = (plan.thresholds[0] - plan.sum_min).tolist()
    return tuple(
        CountRule(name, least, conditions)
        if 0 < least <= len(conditions)
        else CountRule(name, min(least, 1), {})
        for name, least, conditions in zip(names, needed, _conditions(plan, literals), strict=True)
    )


def _tallies(
    plan: PlainPlan, names: Sequence[str], literals: Sequence[_Literal], ranks_only: bool
) -> tuple[TallyRule, ...]:
    starts: NDArray[Any]
    each: NDArray[Any]
    starts, each = plan.sum_min * plan.multipliers + plan.offsets, plan.multipliers
    vote, grain = int(each[0]), 2.0**-WORD.fraction_bits
    is_even = vote >= 1 << plan.shift and (each == vote).all() and not np.ptp(starts % vote)
    if ranks_only and is_even:
        # One vote is then the least by which two classes can differ, so whole votes rank them.
        starts, each, grain = (starts - starts.min()) // vote, each // vote, 1
    else:
        starts, each = (np.ldexp(a, -plan.shift) * grain for a in (starts, each))
    parts = names, starts.tolist(), each.tolist(), _conditions(plan, literals)
    return tuple(TallyRule(*rule, grain) for rule in zip(*parts, strict=True))
