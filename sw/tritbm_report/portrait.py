"""What a report is about: a model in float and ternary form, as far as each is to be had."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from numpy.typing import NDArray

from tritbm.compression.assembly import encode, with_threshold_of
from tritbm.compression.bounding import needs_ranges
from tritbm.compression.fidelity import measure_fidelity
from tritbm.compression.networks import compress_samples
from tritbm.compression.paper import is_rbm_stack
from tritbm.errors import InputError, call, parameter
from tritbm.logic import PatternRules, RuleSet, confidence_rules
from tritbm.logic.exact import has_exact_rules
from tritbm.logic.patterns import has_patterns
from tritbm.network import Fidelity, Network, TernaryNetwork


@dataclass(frozen=True, eq=False)
class Portrait:
    """The models, rules and data that the sections draw on.

    Attributes
    ----------
    model : as the user gave it.
    original : its float weights, which a ternary file does not keep.
    ternary : None if the model cannot be compressed. `obstacle` then says why.
    rules : or else why there are none.
    samples, labels : the data (N, I), as the `reader` takes it, and its labels (N,).
    """

    model: Network
    original: Network | None
    ternary: TernaryNetwork | None
    rules: RuleSet | PatternRules | str
    samples: NDArray[Any] | None = None
    labels: Any = None
    obstacle: str = ""

    @classmethod
    def of(
        cls,
        model: Network,
        original: Network | None,
        samples: NDArray[Any] | None,
        labels: Any,
        prune: float,
        targets: Sequence[str],
    ) -> Self:
        rules, source = _rules(model, targets), reader(model, original)
        is_float = original is not None or not isinstance(model, TernaryNetwork)
        found = cls(model, source if is_float else None, None, rules, samples, labels)
        if isinstance(model, TernaryNetwork) and not prune:
            return replace(found, ternary=model)
        calibration = None
        if isinstance(model, TernaryNetwork):
            if samples is not None and model.has_answers:
                calibration = found.samples_for(model)
        elif not is_rbm_stack(model) or needs_ranges(model):
            calibration = samples
        try:
            return replace(found, ternary=compress_samples(model, calibration, prune))
        except InputError as error:
            return replace(found, obstacle=str(error))

    def samples_for(self, network: Network) -> NDArray[Any]:
        """The data, as `network.on_bytes()` takes it."""
        assert self.samples is not None
        if self.original is None or not isinstance(network, TernaryNetwork):
            return self.samples
        return encode(self.original, network, self.samples)

    @property
    def hardware_model(self) -> TernaryNetwork | None:
        """Pruning drops a detector's threshold, without which its core would be an encoder."""
        return self.ternary and with_threshold_of(self.model, self.ternary)

    @cached_property
    def answers(self) -> NDArray[Any] | None:
        """A classifier's or a regressor's, if there are labels to check them by."""
        if self.labels is None or not (self.model.classes or self.model.targets):
            return None
        return self.model.on_bytes().predict(self.samples_for(self.model))

    @cached_property
    def fidelity(self) -> Fidelity | None:
        """What compression cost on the data or, failing that, what `compress` once measured."""
        if self.original is None or self.ternary is None or self.samples is None:
            return self.ternary.fidelity if self.ternary else None
        return measure_fidelity(self.original, self.ternary, self.samples, self.labels)


def reader(model: Network, original: Network | None) -> Network:
    """The network for which to read the data: an `original` may need the numbers themselves."""
    if original is None:
        return model
    _check_origin(original, model)
    known = model.input_format
    if original.input_format.raw and known.scaling is not None:
        known = replace(known, raw=True, scaling=None, reserves_ends=False)
    return replace(original, input_format=known)


def _rules(model: Network, targets: Sequence[str]) -> RuleSet | PatternRules | str:
    if not targets and isinstance(model, TernaryNetwork) and has_patterns(model):
        return PatternRules.of(model)
    if not targets and has_exact_rules(model):
        return f"each unit is an exact rule, which {call('extract_rules')} lists."
    try:
        rules = confidence_rules(model, targets)
    except InputError as error:
        if targets:
            raise
        return str(error)
    if not targets and model.label_units and rules.visible.labels:
        return confidence_rules(model, [rules.visible.label_name])
    return rules


def _check_origin(original: Network, model: Network) -> None:
    name = parameter("original")
    if not isinstance(model, TernaryNetwork) or isinstance(original, TernaryNetwork):
        raise InputError(f"{name} names the float model that a ternary one came from.")
    theirs = [original.inputs, *(layer.units for layer in original.layers)]
    ours = [model.inputs, *(layer.original_units for layer in model.layers)]
    if theirs != ours:
        found, wanted = ("-".join(map(str, sizes)) for sizes in (theirs, ours))
        raise InputError(
            f"{name} is {found}, but the model came from one of {wanted}. "
            "Name the one that was compressed."
        )
