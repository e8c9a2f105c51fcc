"""Pruning: the channels with the lowest scores go. A dense layer's channels are its units."""

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from tritbm.compression.assembly import ternary_count
from tritbm.compression.channels import (
    as_seen_by,
    mixes_channels,
    outgoing_weights,
    period_of,
    readers_of,
)
from tritbm.compression.running import outputs_of
from tritbm.compression.ternarise import ternarise
from tritbm.errors import InputError
from tritbm.layers import FloatLayer, Layer, TernaryLayer
from tritbm.layers.graph import is_dense_chain, run_graph, sources_of
from tritbm.network import Network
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
    """Dense sigmoid units, perhaps under a linear top, with bytes between them and one trit."""
    chain = network.chain
    return (
        is_dense_chain(chain)
        and all(layer.kind.gives_levels for layer in network.layers[:-1])
        and all((layer.kind.binary or layer.kind.linear) and _is_plain(layer) for layer in chain)
    )


def _is_plain(layer: Layer) -> bool:
    if isinstance(layer, FloatLayer):
        return layer.output_range is None
    return layer.trits == 1 and not layer.is_narrow


def can_prune(network: Network, index: int) -> bool:
    """Whether a layer, counted on through the decoder, has units that no answer stands for."""
    chain = network.chain
    gives_answers = index == len(chain) - 1 and network.task != "features"
    return index < ternary_count(network) and chain[index].kind.gives_levels and not gives_answers


def unit_scores(network: Network, index: int, spreads: Floats | None = None) -> Floats:
    """How much each unit (J,) of a layer matters.

    The paper's score is the size of a unit's weights. That says nothing of a ReLU, whose weights
    in can be traded for weights out. So any other unit's score is how much it varies, as its
    `spreads` (J,) say or else the length of its weights, times the length of its weights out.
    """
    chain = network.chain
    layer, readers = chain[index], readers_of(chain)[index + 1]
    if spreads is None and has_papers_form(network):
        return layer.scales if isinstance(layer, TernaryLayer) else ternarise(layer.weights)[1]
    varies = np.linalg.norm(layer.weights, axis=0) if spreads is None else spreads
    if (outgoing := outgoing_weights(readers, period_of(layer.units, readers))).size:
        return np.asarray(varies * np.resize(np.linalg.norm(outgoing, axis=1), layer.units))
    scale = None if network.decoder or readers else network.output_scale
    return np.asarray(varies * np.abs(scale.scales[: layer.units] if scale else 1))


def choose_units(network: Network, values: Floats | None, fraction: float) -> list[Integers]:
    """The units that each layer keeps, judged on the first layer's input `values` if given."""
    kept_units(np.ones(1), fraction)
    chain = network.chain
    if not fraction:
        return [np.arange(layer.units) for layer in chain]
    ties, is_free = _tied_channels(network)
    spreads, totals = _spreads(chain, values), np.zeros(len(is_free))
    for index, readers in enumerate(readers_of(chain)[1:]):
        if not readers or any(mixes_channels(reader.layer) for reader in readers):
            scores = unit_scores(network, index, spreads[index])
            totals += np.bincount(ties[index], scores / (scores.mean() or 1), len(totals))
    stays = np.ones(len(totals), bool)
    for own in ties:
        # The first layer to have a set of tied channels decides for all.
        undecided = np.unique(own[is_free[own]])
        dropped = np.delete(undecided, kept_units(totals[undecided], fraction))
        stays[dropped], is_free[undecided] = False, False
    return [np.flatnonzero(stays[own]) for own in ties]


def _spreads(chain: Sequence[Layer], values: Floats | None) -> list[Floats | None]:
    if values is None:
        return [None] * len(chain)
    spreads: list[Floats | None] = []

    def measure(layer: Layer, *sources: Floats) -> Floats:
        outputs = outputs_of(layer, sources)
        spreads.append(outputs.reshape(-1, layer.units).std(axis=0, dtype=np.float64))
        return outputs

    run_graph(chain, values, measure)
    return spreads


def _tied_channels(network: Network) -> tuple[list[Integers], NDArray[np.bool_]]:
    """Channels that can only go together, as those on either side of an add or a pool do.

    Gives the number of the set that each layer's units (J,) are in, and which sets may go.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    chain = network.chain
    # Node 0 stands for the inputs, and whatever is tied to it must stay.
    ends = np.cumsum([0, 1, *(layer.units for layer in chain)])
    nodes, readers, links = [np.arange(*pair) for pair in pairwise(ends)], readers_of(chain), []
    for index, (layer, sources) in enumerate(zip(chain, sources_of(chain), strict=True)):
        own, geometry = nodes[index + 1], layer.geometry
        inputs = as_seen_by(layer, [nodes[source] for source in sources])
        if not mixes_channels(layer):
            links.append(np.broadcast_arrays(own, inputs[geometry.weight_channels(layer.units)]))
        elif geometry.group_count > 1:
            # Its groups must stay equal.
            links.append(np.broadcast_arrays(0, np.concatenate([own, inputs])))
        if not can_prune(network, index) or period_of(len(own), readers[index + 1]) < len(own):
            links.append(np.broadcast_arrays(0, own))
    pairs = np.hstack([np.zeros((2, 1), int), *(np.reshape(link, (2, -1)) for link in links)])
    graph = coo_array((np.ones(pairs.shape[1]), tuple(pairs)), (ends[-1], ends[-1]))
    count, sets = connected_components(graph, directed=False)
    return [sets[own] for own in nodes[1:]], np.arange(count) != sets[0]
