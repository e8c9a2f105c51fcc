"""Compression that keeps a model's answers: each layer gets the fewest trits that do."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritbm.compression.advice import check_best, check_variety
from tritbm.compression.answers import Loss, in_own_unit, is_eight_bit
from tritbm.compression.assembly import encode, kept_values, ternary_count, with_threshold_of
from tritbm.compression.bounding import DEFAULT_TAIL, bound, bound_values, needs_ranges
from tritbm.compression.extents import RangeRule
from tritbm.compression.holding_out import LEAST_SAMPLES, Trial
from tritbm.compression.layerwise import Layerwise
from tritbm.compression.pruning import choose_units
from tritbm.compression.running import errors_from_each, run_bounded
from tritbm.errors import InputError, parameter
from tritbm.layers import BYTE, Layer
from tritbm.layers.graph import is_dense_chain
from tritbm.layers.ternary import MOST_EXTRA_BITS
from tritbm.layers.trits import MAX_TRITS
from tritbm.network import FloatNetwork, TernaryNetwork
from tritbm.samples import Floats

# The `tail` and `spare` of `bound_values`, in the order that they are tried.
_RANGE_CHOICES = ((DEFAULT_TAIL, True), (0.0, True), (0.02, True), (0.0, False))
_CLEARLY_LESS = 0.75
# A layer's harm is measured at these trits, on this many samples. Each trit more takes 8/9 off it.
_PROBED_TRITS, _PROBED_SAMPLES = 3, 32
_LAST_TRIES = 4

Trits = tuple[int, ...]


def keep_answers(
    network: FloatNetwork, trial: Trial, prune: float, trits: int | None
) -> TernaryNetwork:
    """Rounds on the fitted samples. Unless `trits` says, those held out choose how finely."""
    answers = trial.answers
    check_variety(network, answers)
    bounded = _best_bounded(network, trial)
    levels = encode(network, bounded, trial.samples)
    fitted, held_out = (BYTE.values(levels[rows]) for rows in (trial.fitted, trial.held_out))
    kept = choose_units(bounded, fitted, prune)
    layerwise = Layerwise(bounded, fitted, kept)
    columns = kept_values(bounded.chain[-1], kept[-1])

    def losses(layers: Sequence[Layer]) -> Floats:
        outputs = in_own_unit(bounded, run_bounded(layers, held_out, layerwise.count), columns)
        return answers.losses(outputs, trial.held_out, columns)

    widths = (trits or MAX_TRITS,) * layerwise.count
    if trits is None:
        previewed = cache(lambda widths: losses(layerwise.previewed(widths)))
        if not prune:
            check_best(network, Loss.of(previewed(widths)), answers)
        widths = _fewest_trits(_narrowings(layerwise, held_out), previewed, answers.tolerance)
    result = layerwise.rounded(widths)
    if prune or network.threshold is None:
        return result
    loss = Loss.of(losses(result.chain))
    is_faithful = trits is None or loss.at_most <= answers.tolerance
    return with_threshold_of(network, result) if is_faithful else result


def unjudged(
    network: FloatNetwork, samples: NDArray[Any] | None, prune: float, trits: int | None
) -> TernaryNetwork:
    """With no `samples`, or too few to hold any out."""
    if samples is not None and trits is None and needs_ranges(network):
        raise InputError(
            f"{len(samples)} samples are too few to measure this model's ranges. Give "
            f"{parameter('calibration')} at least {LEAST_SAMPLES}, and better some hundreds."
        )
    rule = RangeRule(DEFAULT_TAIL, spare=True)
    source, resting = bound(network, samples if needs_ranges(network) else None, rule)
    values = None if samples is None or not trits else BYTE.values(encode(network, source, samples))
    layerwise = Layerwise(source, values, choose_units(source, values, prune), resting)
    if trits:
        return layerwise.rounded((trits,) * layerwise.count)
    if is_eight_bit(network):
        result = _rounding_as_the_file_does(layerwise.rounded((MAX_TRITS,) * layerwise.count))
    else:
        result = layerwise.rounded([rounder.safe_trits() for rounder in layerwise.rounders])
    return result if prune else with_threshold_of(network, result)


def _rounding_as_the_file_does(network: TernaryNetwork) -> TernaryNetwork:
    """Through many layers, a few values that round the other way upset all the later ones."""
    if is_dense_chain(network.layers):
        return network
    finer = (replace(layer, extra_bits=MOST_EXTRA_BITS) for layer in network.layers)
    return replace(network, layers=tuple(finer))


def _best_bounded(network: FloatNetwork, trial: Trial) -> FloatNetwork:
    """Cutting a long tail harms its own samples, and keeping it blurs all the others."""
    fitted, answers = trial.samples[trial.fitted], trial.answers
    if not needs_ranges(network):
        return bound_values(network, fitted)
    best, least = network, math.inf
    waiting = list(_RANGE_CHOICES)
    while waiting:
        tail, spare = waiting.pop(0)
        # Ranges with no room to spare are a last resort.
        if least <= answers.tolerance / (3 if spare else 1):
            break
        rule = RangeRule(tail, spare, (other for other, _ in waiting))
        bounded = bound(network, fitted, rule).network
        waiting = [each for each in waiting if each[1] != spare or each[0] not in rule.equal_tails]
        values = BYTE.values(encode(network, bounded, trial.samples))
        outputs = run_bounded(bounded.chain, values, ternary_count(bounded))
        losses = answers.losses(in_own_unit(bounded, outputs), *map(np.arange, outputs.shape))
        # Only held-out samples show that a range is too tight, but they are few.
        loss = (losses[trial.held_out].mean() + losses[trial.fitted].mean()) / 2
        if loss < _CLEARLY_LESS * least:
            best, least = bounded, loss
    return best


def _narrowings(layerwise: Layerwise, values: Floats) -> list[int]:
    """Each layer's index, once for each trit that it could lose, with the best bargains first.

    A trit's worth is its share of the weights plus its share of the products.
    """
    layers = [rounder.layer for rounder in layerwise.rounders]
    sizes = np.array([(layer.weights.size, layer.products) for layer in layers])
    worth = (sizes / sizes.sum(axis=0)).sum(axis=1)
    rounded = layerwise.previewed([_PROBED_TRITS] * len(layers))
    probe = values[:: -(-len(values) // _PROBED_SAMPLES)]
    harms = errors_from_each(layerwise.previewed([None] * len(layers)), rounded, probe)[
        : len(layers)
    ]
    prices = np.outer(9.0 ** np.arange(MAX_TRITS - 1), harms / worth)
    return (np.argsort(prices, axis=None, kind="stable") % len(layers)).tolist()  # type: ignore[no-any-return]


def _fewest_trits(
    narrowings: Sequence[int], losses: Callable[[Trits], Floats], tolerance: float
) -> Trits:
    """Takes as many of the `narrowings` as keep the answers."""

    def trits(taken: Sequence[int]) -> Trits:
        return tuple(MAX_TRITS - taken.count(index) for index in range(max(narrowings) + 1))

    # Bytes, clipping and pruning cost what they cost; trits answer only for what they add.
    unavoidable = losses(trits([]))
    floor = float(unavoidable.mean())
    allowed = max(tolerance - floor, min(floor / 2, tolerance))

    def loses(taken: Sequence[int]) -> bool:
        return Loss.of(losses(trits(taken)) - unavoidable).at_most > allowed

    count = bisect_left(range(len(narrowings)), True, key=lambda n: loses(narrowings[: n + 1]))
    taken = list(narrowings[:count])
    # What is left of the allowance may still pay for a smaller layer's trit.
    for index in narrowings[count + 1 : count + 1 + _LAST_TRIES]:
        if not loses([*taken, index]):
            taken.append(index)
    return trits(taken)
