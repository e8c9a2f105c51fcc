"""Prunes a network that is already ternary, and leaves the other codes as they are."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tritbm.compression.assembly import assemble, ternary_count
from tritbm.compression.channels import as_seen_by, kept_inputs
from tritbm.compression.pruning import choose_units, has_papers_form
from tritbm.compression.running import outputs_of, preactivations
from tritbm.layers import TernaryLayer
from tritbm.layers.graph import run_graph, sources_of
from tritbm.network import TernaryNetwork
from tritbm.samples import Floats, Integers

_STILL = 1e-6


def prune_codes(network: TernaryNetwork, values: Floats | None, fraction: float) -> TernaryNetwork:
    """Each unit's sums keep their mean and, with the input `values`, their spread too."""
    chain, kept = network.chain, choose_units(network, values, fraction)
    whole = [layer for layer in chain[: ternary_count(network)] if isinstance(layer, TernaryLayer)]
    parts = list(map(TernaryLayer.take, whole, kept_inputs(chain, kept), kept))
    if values is not None:
        parts = _matched_on_data(whole, parts, kept, values)
    elif not has_papers_form(network):
        parts = _with_likely_means(whole, parts, kept)
    return assemble(network, [*parts, *chain[len(parts) :]], kept)


def _matched_on_data(
    whole: Sequence[TernaryLayer],
    parts: Sequence[TernaryLayer],
    kept: Sequence[Integers],
    values: Floats,
) -> list[TernaryLayer]:
    done: list[TernaryLayer] = []

    def match(layer: TernaryLayer, *sources: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
        part, (ours, exact) = parts[len(done)], zip(*sources, strict=True)
        had, has = _sums(layer, exact)[:, kept[len(done)]], _sums(part, ours)
        spreads = np.stack([sums.std(axis=0, dtype=np.float64) for sums in (had, has)])
        gains = np.where((spreads > _STILL).all(axis=0), spreads[0] / spreads[1].clip(_STILL), 1)
        means = [sums.mean(axis=0, dtype=np.float64) for sums in (had, has)]
        done.append(_for_sums(part, gains, means[0] - gains * means[1]))
        return outputs_of(done[-1], ours), outputs_of(layer, exact)

    run_graph(whole, (values, values), match)
    return done


def _with_likely_means(
    whole: Sequence[TernaryLayer], parts: Sequence[TernaryLayer], kept: Sequence[Integers]
) -> list[TernaryLayer]:
    means, done = [np.zeros(1), *(np.full(1, _likely_mean(layer)) for layer in whole)], []
    for layer, part, units, sources in zip(whole, parts, kept, sources_of(whole), strict=False):
        had, has = (_mean_sums(each, [means[n] for n in sources]) for each in (layer, part))
        done.append(_for_sums(part, np.ones(part.units), had[units] - has))
    return done


def _likely_mean(layer: TernaryLayer) -> float:
    """With no data: a ReLU is mostly off, and any other unit is as often high as low."""
    return 0.0 if layer.kind.integer_form == "clipped" and not layer.is_narrow else 0.5


def _sums(layer: TernaryLayer, sources: Sequence[Floats]) -> Floats:
    bare = replace(layer, scales=np.ones(layer.units), biases=np.zeros(layer.units))
    return preactivations(bare, *sources).reshape(-1, layer.units)


def _mean_sums(layer: TernaryLayer, source_means: Sequence[Floats]) -> Floats:
    means = as_seen_by(layer, source_means)[layer.geometry.weight_channels(layer.units)]
    return np.asarray(layer.geometry.terms * (means * layer.codes).sum(axis=0))


def _for_sums(layer: TernaryLayer, gains: Floats, shifts: Floats) -> TernaryLayer:
    """The layer that takes each of its sums, of inputs in 0…1, as `sum · gains + shifts`."""
    thresholds = layer.thresholds
    if thresholds is not None:
        # The step lies halfway below the first whole number that reaches it.
        steps = (thresholds - 0.5 - layer.takes.top * shifts) / gains
        thresholds = np.ceil(steps.clip(-(2.0**60), 2.0**60)).astype(np.int64)
    biases = layer.biases + layer.scales * shifts
    return replace(layer, scales=layer.scales * gains, biases=biases, thresholds=thresholds)
