"""Pruning: the units with the lowest scores go."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np

from tritbm.compression.assembly import assemble, ternary_count
from tritbm.compression.ternarise import ternarise
from tritbm.errors import InputError
from tritbm.layers import BYTE, FloatLayer, Layer, TernaryLayer
from tritbm.network import Network, TernaryNetwork
from tritbm.samples import Floats, Integers


def kept_units(scores: Floats, fraction: float) -> Integers:
    """The rising indices that are left once `fraction` of the units, rounded down, are dropped.

    Among equal scores, the lowest index stays.
    """
    if not 0 <= fraction < 1:
        raise InputError(f"prune must be a fraction from 0 up to 1, such as 0.4, not {fraction}.")
    # In floating point, 0.29 * 100 is just under 29.
    dropped = math.floor(Fraction(float(fraction)).limit_denominator(10**6) * len(scores))
    ranking = np.argsort(-scores, kind="stable")
    return np.sort(ranking[: max(1, len(scores) - dropped)])


def has_papers_form(network: Network) -> bool:
    """Sigmoid units, perhaps under a linear top, with bytes between them and at most one trit."""
    return all(a.kind.gives_levels for a in network.layers[:-1]) and all(
        layer.kind.integer_form in ("table", "plain")
        and (isinstance(layer, FloatLayer) or (layer.trits == 1 and not _is_narrow(layer)))
        for layer in network.layers + network.decoder
    )


def _is_narrow(layer: Layer) -> bool:
    return isinstance(layer, TernaryLayer) and (
        layer.thresholds is not None or min(layer.levels, layer.input_levels) < BYTE.count
    )


def can_prune(network: Network, index: int) -> bool:
    """Whether a layer, counted on through the decoder, has units that no answer stands for."""
    chain = network.layers + network.decoder
    gives_answers = index == len(chain) - 1 and network.task != "features"
    return index < ternary_count(network) and chain[index].kind.gives_levels and not gives_answers


def unit_scores(network: Network, index: int, outputs: Floats | None = None) -> Floats:
    """How much each unit (J,) of a layer matters.

    The paper's score is the size of a unit's weights. That says nothing of a ReLU, whose weights
    in can be traded for weights out. So any other unit's score is how much it varies, over its
    `outputs` (N, J) or else by the length of its weights, times the length of its weights out.
    """
    layer, *after = (network.layers + network.decoder)[index:]
    if outputs is None and has_papers_form(network):
        return layer.scales if isinstance(layer, TernaryLayer) else ternarise(layer.weights)[1]
    varies = np.linalg.norm(layer.weights, axis=0) if outputs is None else outputs.std(axis=0)
    if after:
        return np.asarray(varies * np.linalg.norm(after[0].weights, axis=1))
    scale = None if network.decoder else network.output_scale
    return np.asarray(varies * np.abs(scale.scales if scale else 1))


def choose_units(network: Network, values: Floats | None, fraction: float) -> list[Integers]:
    """The units that each layer keeps, judged on the first layer's input `values` if given."""
    kept_units(np.ones(1), fraction)
    kept = []
    for index, layer in enumerate(network.layers + network.decoder):
        values = layer.forward(values) if values is not None and fraction else None
        if fraction and can_prune(network, index):
            kept.append(kept_units(unit_scores(network, index, values), fraction))
        else:
            kept.append(np.arange(layer.units))
    return kept


def prune_codes(network: TernaryNetwork, values: Floats | None, fraction: float) -> TernaryNetwork:
    """Leaves the other codes as they are. Outside the paper's method, a lost unit's mean stays."""
    chain, kept = network.layers + network.decoder, choose_units(network, values, fraction)
    keeps_means = values is not None or not has_papers_form(network)
    layers: list[Layer] = []
    rows, lost_means = np.arange(network.inputs), np.zeros(network.inputs)
    for layer, columns in zip(chain, kept, strict=True):
        biases = layer.biases + lost_means @ layer.weights
        if isinstance(layer, FloatLayer):
            layers.append(FloatLayer(layer.weights[rows], biases, layer.activation))
        else:
            thresholds = layer.thresholds
            if thresholds is not None:
                lost_sums = layer.takes.top * lost_means @ layer.codes
                thresholds = thresholds - np.rint(lost_sums).astype(np.int64)
            layers.append(replace(layer, biases=biases, thresholds=thresholds).take(rows, columns))
        lost_means = np.full(layer.units, likely_mean(layer) if keeps_means else 0.0)
        if values is not None:
            values = layer.forward(values)
            lost_means = values.mean(axis=0)
        rows, lost_means[columns] = columns, 0
    return assemble(network, layers, kept)


def likely_mean(layer: Layer) -> float:
    """With no data: a ReLU is mostly off, and any other unit is as often high as low."""
    return 0.0 if layer.kind.integer_form == "clipped" and not _is_narrow(layer) else 0.5
