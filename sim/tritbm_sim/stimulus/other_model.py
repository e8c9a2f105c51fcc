"""Makes a random model of a reloadable core's shape, whose numbers fill the core's widths."""

from dataclasses import replace

import numpy as np

from tritbm.fixed.plan import LayerPlan, NetworkPlan, ScaledPlan, SteppedPlan
from tritbm.layers import BYTE
from tritbm.layers.trits import largest_code
from tritbm.samples import Integers
from tritbm_hw.pruning import with_units
from tritbm_hw.reloading import largest_sum


def other_model(plan: NetworkPlan, rng: np.random.Generator) -> NetworkPlan:
    layers = tuple(_other_layer(a, rng) if a.widths else _rolled(a) for a in plan.layers)
    threshold = int(rng.integers(plan.inputs * BYTE.top**2 // 2)) if plan.head == "score" else None
    return replace(plan, layers=layers, threshold=threshold, model_sha256=rng.bytes(32).hex())


def _rolled(layer: LayerPlan) -> LayerPlan:
    """For a core whose widths belong to no shape: each unit takes its neighbour's numbers."""
    return with_units(layer, np.roll(np.arange(layer.units), 1), slice(None))


def _other_layer(layer: LayerPlan, rng: np.random.Generator) -> LayerPlan:
    largest, top = largest_code(layer.trits), layer.takes.top
    codes = rng.integers(-largest, largest + 1, layer.codes.shape).astype(layer.codes.dtype)
    # The units at the two ends have the largest sums that there can be.
    codes[:, 0], codes[:, -1] = -largest, largest
    low, high = (
        top * part.sum(axis=0, dtype=np.int64) for part in (codes.clip(max=0), codes.clip(0))
    )
    layer = replace(layer, codes=codes, sum_min=low, sum_max=high)
    if isinstance(layer, SteppedPlan):
        thresholds = rng.integers(low, high + 2, layer.thresholds.shape)
        return replace(layer, thresholds=np.sort(thresholds, axis=0))

    assert isinstance(layer, ScaledPlan)
    half = 1 << layer.value_bits + layer.shift - 2
    multiplier = min(1 << layer.multiplier_bits, half // largest_sum(layer))
    offset = min(1 << layer.offset_bits - 1, half)
    return replace(
        layer,
        multipliers=_of_all_sizes(0, multiplier, layer.units, rng),
        offsets=_of_all_sizes(-offset, offset, layer.units, rng),
    )


def _of_all_sizes(low: int, high: int, count: int, rng: np.random.Generator) -> Integers:
    """Every other one is of full width. The rest are smaller, so that not all units saturate."""
    shifts = rng.integers(high.bit_length(), size=count) * (np.arange(count) % 2)
    return np.asarray(rng.integers(low, high, count) >> shifts)
