"""A plan as pruning would leave it, to tell a user how much would make a model fit."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tritbm.compression import kept_units
from tritbm.fixed.plan import LayerPlan, NetworkPlan, ScaledPlan
from tritbm.samples import Integers
from tritbm_hw.heads import design_head

_SHARES = [percent / 100 for percent in range(5, 100, 5)]
MOST_PRUNING = _SHARES[-1]
_FIELDS_BY_UNIT = ("sum_min", "sum_max", "multipliers", "offsets", "thresholds")


def least_pruning(plan: NetworkPlan, fits: Callable[[NetworkPlan], object]) -> float | None:
    """The least share, in steps of 5%, to prune so that `fits` holds. None if there is none."""

    def is_enough(share: float) -> bool:
        return bool(fits(pruned(plan, share)))

    if not is_enough(MOST_PRUNING):
        return None
    return _SHARES[bisect_left(_SHARES, True, hi=len(_SHARES) - 1, key=is_enough)]


def with_units(layer: LayerPlan, units: Integers, rows: Integers | slice) -> LayerPlan:
    """The layer of just these `units`, with these `rows` of their codes."""
    own = {k: v[..., units] for k, v in vars(layer).items() if k in _FIELDS_BY_UNIT}
    return replace(layer, codes=layer.codes[rows].take(units, axis=1), **own)


def pruned(plan: NetworkPlan, share: float) -> NetworkPlan:
    """Multipliers rank units as their scales do."""
    layers, rows = [], np.arange(plan.inputs)
    for layer in plan.layers:
        is_result = layer is plan.layers[-1] and design_head(plan).keeps_units
        scores = layer.multipliers if isinstance(layer, ScaledPlan) else np.zeros(layer.units)
        kept = kept_units(scores.astype(np.float64), 0.0 if is_result else share)
        layers.append(with_units(layer, kept, rows))
        rows = kept
    return replace(plan, layers=tuple(layers))
