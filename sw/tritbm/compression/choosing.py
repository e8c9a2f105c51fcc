"""Compression that keeps a model's answers: each layer gets the fewest trits that do."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritbm.compression.answers import Answers, Loss, answers_of, in_own_unit
from tritbm.compression.assembly import encode, ternary_count, with_threshold_of
from tritbm.compression.bounding import DEFAULT_TAIL, bound_values, most_rows, needs_ranges
from tritbm.compression.layerwise import Layerwise
from tritbm.compression.pruning import choose_units
from tritbm.errors import InputError, call, parameter
from tritbm.fixed import reference
from tritbm.fixed.plan import plan_layer
from tritbm.layers import BYTE, TernaryLayer
from tritbm.layers.trits import MAX_TRITS
from tritbm.network import FloatNetwork, Network, TernaryNetwork
from tritbm.samples import Floats, Integers

LEAST_SAMPLES = 32
"""Fewer can neither give a range nor judge a result."""

_HELD_OUT_SHARE = 0.25
# The `tail` and `spare` of `bound_values`, in the order that they are tried.
_RANGE_CHOICES = ((DEFAULT_TAIL, True), (0.0, True), (0.02, True), (0.0, False))
_CLEARLY_LESS = 0.75


class CompressionWarning(UserWarning):
    """The compressed model is less faithful than `compress` aims for."""


@dataclass(frozen=True)
class CalibrationSplit:
    """The positions of the calibration samples that codes are fitted to, and of the others."""

    fitted: Integers
    held_out: Integers

    @classmethod
    def of(cls, count: int, network: Network) -> "CalibrationSplit":
        """At random, as files are often sorted. Of very many samples, it takes only some."""
        order = np.random.default_rng(0).permutation(count)[: most_rows(network)]
        held_out = int(_HELD_OUT_SHARE * len(order)) if count >= LEAST_SAMPLES else 0
        return cls(order[held_out:], order[:held_out])


def keep_answers(
    network: FloatNetwork,
    fitted: NDArray[Any] | None,
    held_out: NDArray[Any] | None,
    prune: float,
    trits: int | None,
) -> TernaryNetwork:
    """Rounds on the `fitted` samples. Unless `trits` says, those `held_out` choose how finely."""
    if fitted is None or held_out is None or not len(held_out):
        return _unjudged(network, fitted, prune, trits)
    samples = np.concatenate([held_out, fitted])
    answers = answers_of(network, network.input_values(samples))
    _check_variety(network, answers)
    bounded = _best_bounded(network, samples, len(held_out), answers)
    levels, rows = encode(network, bounded, samples), np.arange(len(held_out))
    values = BYTE.values(levels[len(held_out) :])
    layerwise = Layerwise(bounded, values, choose_units(bounded, values, prune))

    @cache
    def losses(widths: tuple[int, ...]) -> Floats:
        candidate = layerwise.previewed(widths)
        outputs = _run(candidate, BYTE.values(levels[rows]))
        return answers.losses(outputs, rows, candidate.layers[-1].kept)

    widths = (trits or MAX_TRITS,) * ternary_count(bounded)
    if trits is None:
        if not prune:
            _check_best(Loss.of(losses(widths)), answers)
        sizes = [rounder.layer.weights.size for rounder in layerwise.rounders]
        widths = _fewest_trits(sizes, losses, answers.tolerance)
    is_faithful = trits is None or Loss.of(losses(widths)).at_most <= answers.tolerance
    result = layerwise.rounded(widths)
    return with_threshold_of(network, result) if is_faithful and not prune else result


def _unjudged(
    network: FloatNetwork, samples: NDArray[Any] | None, prune: float, trits: int | None
) -> TernaryNetwork:
    if samples is not None and trits is None and needs_ranges(network):
        raise InputError(
            f"{len(samples)} samples are too few to measure this model's ranges. Give "
            f"{parameter('calibration')} at least {LEAST_SAMPLES}, and better some hundreds."
        )
    bounded = bound_values(network, samples)
    layerwise = Layerwise(bounded, None, choose_units(bounded, None, prune))
    widths = tuple(trits or rounder.safe_trits() for rounder in layerwise.rounders)
    result = layerwise.rounded(widths)
    return with_threshold_of(network, result) if trits is None and not prune else result


def _run(network: Network, values: Floats) -> Floats:
    """The outputs, with every value between layers rounded to a byte as a core would."""
    for index, layer in enumerate(network.layers + network.decoder):
        if isinstance(layer, TernaryLayer):
            plan = plan_layer(layer)
            values = plan.gives.values(reference.layer_outputs(plan, BYTE.nearest(values)))
            continue
        values = layer.forward(values)
        if layer.kind.gives_levels and index < ternary_count(network):
            values = BYTE.values(BYTE.nearest(values))
    return in_own_unit(network, values)


def _best_bounded(
    network: FloatNetwork, samples: NDArray[Any], held_out: int, answers: Answers
) -> FloatNetwork:
    """Cutting a long tail harms its own samples, and keeping it blurs all the others."""
    if not needs_ranges(network):
        return bound_values(network, samples[held_out:])
    best, least = network, math.inf
    for tail, spare in _RANGE_CHOICES:
        # Ranges with no room to spare are a last resort.
        if least <= answers.tolerance / (3 if spare else 1):
            break
        bounded = bound_values(network, samples[held_out:], tail, spare)
        outputs = _run(bounded, BYTE.values(encode(network, bounded, samples)))
        losses = answers.losses(outputs, *map(np.arange, outputs.shape))
        # Only held-out samples show that a range is too tight, but they are few.
        loss = (losses[:held_out].mean() + losses[held_out:].mean()) / 2
        if loss < _CLEARLY_LESS * least:
            best, least = bounded, loss
    return best


def _fewest_trits(
    sizes: Sequence[int], losses: Callable[[tuple[int, ...]], Floats], tolerance: float
) -> tuple[int, ...]:
    """Narrows one layer at a time, the largest first, since it has the most to save."""
    widths = (MAX_TRITS,) * len(sizes)
    # Bytes, clipping and pruning cost what they cost; trits answer only for what they add.
    unavoidable = losses(widths)
    floor = float(unavoidable.mean())
    allowed = max(tolerance - floor, min(floor / 2, tolerance))
    for index in np.argsort(sizes, kind="stable")[::-1]:
        for trits in range(1, MAX_TRITS):
            narrower = (*widths[:index], trits, *widths[index + 1 :])
            if Loss.of(losses(narrower) - unavoidable).at_most <= allowed:
                widths = narrower
                break
    return widths


def _check_best(loss: Loss, answers: Answers) -> None:
    problem = (
        f"even {MAX_TRITS} trits {answers.harm.format(loss.mean)}, as values between layers have "
        "only 8 bits and a fixed range."
    )
    if loss.at_least > answers.limit:
        raise InputError(
            f"{problem} Train again on inputs of like size with no long tails, train through the "
            f"codes with {call('finetune', ternary=True)}, or accept the loss with "
            f"{parameter('trits', MAX_TRITS)}."
        )
    if loss.at_least > answers.concern or loss.mean > 2 * answers.concern:
        advice = f"Measure the result on test data with {parameter('evaluation')}."
        warnings.warn(f"{problem} {advice}", CompressionWarning, stacklevel=5)


def _check_variety(network: Network, answers: Answers) -> None:
    """The first rows of a sorted file would give ranges that suit their own classes alone."""
    if network.task != "classifier":
        return
    seen = len(np.unique(answers.outputs.argmax(axis=1)))
    if 2 * seen <= network.outputs and len(answers.outputs) >= 4 * network.outputs:
        warnings.warn(
            f"the model finds only {seen:,} of its {network.outputs:,} classes in the calibration "
            "data, so its answers for the others are unchecked. Calibrate on samples of every "
            "class, scaled as in training.",
            CompressionWarning,
            stacklevel=5,
        )
