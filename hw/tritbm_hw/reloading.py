"""A model's shape, and its plan in widths that hold every model of that shape."""

from dataclasses import replace

import numpy as np

from tritbm.errors import InputError, parameter
from tritbm.fixed.plan import (
    LayerPlan,
    NetworkPlan,
    ScaledPlan,
    SteppedPlan,
    TablePlan,
    Widths,
    signed_bits,
)
from tritbm.layers.trits import largest_code
from tritbm.samples import Floats

# For inputs in 0…1. A weight is a unit's scale times the largest code of its layer's trits.
WEIGHT_LIMIT = 256
BIAS_LIMIT = 1024
# The steps that `fit` may begin with rise by 3 over a single byte, which is a weight of 765.
STEP_WEIGHT_LIMIT = 1024

# The software holds a scaled sum in an int64.
_MOST_TOTAL_BITS = 63


def describe_shape(plan: NetworkPlan) -> str:
    """All that two models must share to run on one reloadable core."""
    layers = (
        f"{a.inputs}x{a.units} {a.activation}{' by thresholds' * isinstance(a, SteppedPlan)}, "
        f"{a.trits}-trit, {a.takes} to {a.gives}"
        + (f", {_extra_bits(a)} extra bits" if _extra_bits(a) else "")
        for a in plan.layers
    )
    return (
        f"{'; '.join(layers)}; {plan.head} head{' with far-out bytes' * bool(plan.far_out_score)}"
    )


def reloadable_plan(plan: NetworkPlan, model_sha256: str) -> NetworkPlan:
    """`plan`, with the same results, in widths and shifts that follow from its shape alone."""
    layers = tuple(_widened(layer, number) for number, layer in enumerate(plan.layers))
    return replace(plan, layers=layers, model_sha256=model_sha256)


def largest_sum(layer: LayerPlan) -> int:
    """The furthest from 0 that any codes could take a sum."""
    return layer.inputs * layer.takes.top * largest_code(layer.trits)


def _extra_bits(layer: LayerPlan) -> int:
    """How far an imported layer's own precision takes its shift past the usual greatest."""
    if not isinstance(layer, ScaledPlan):
        return 0
    return max(0, layer.shift - layer.greatest_shift(largest_sum(layer)))


def _widened(layer: LayerPlan, number: int) -> LayerPlan:
    reach = largest_sum(layer)
    # A threshold that no sum reaches lies one above them all.
    sum_bits = signed_bits(-reach, reach + 1)
    if not isinstance(layer, ScaledPlan):
        return replace(layer, widths=Widths(sum_bits))

    shift = layer.greatest_shift(reach) + _extra_bits(layer)
    may_be_steps = number == 0 and isinstance(layer, TablePlan) and layer.units >= layer.inputs
    weight_limit = STEP_WEIGHT_LIMIT if may_be_steps else WEIGHT_LIMIT
    one, zero = layer.steps_per_unit << shift, layer.value_at_zero << shift
    multiplier = weight_limit * one * layer.inputs // reach
    offset = BIAS_LIMIT * one + zero
    value = (reach * multiplier + offset) >> shift
    value_bits = min(signed_bits(-value - 1, value), layer.MOST_VALUE_BITS)
    if value_bits + shift > _MOST_TOTAL_BITS:
        raise InputError(
            f"layer {number} has too many inputs and trits for a reloadable core, whose scaled "
            f"sums would pass {_MOST_TOTAL_BITS} bits. Leave out {parameter('reloadable')}."
        )

    factor = 1 << shift - layer.shift
    weights = layer.multipliers * (factor / one * reach / layer.inputs)
    _refuse_beyond(weight_limit, "weight", weights, number)
    _refuse_beyond(BIAS_LIMIT, "bias", (layer.offsets * float(factor) - zero) / one, number)
    return replace(
        layer,
        multipliers=layer.multipliers * factor,
        offsets=layer.offsets * factor,
        shift=shift,
        widths=Widths(sum_bits, multiplier.bit_length(), signed_bits(0, offset - 1), value_bits),
    )


def _refuse_beyond(limit: int, name: str, values: Floats, number: int) -> None:
    unit = int(np.abs(values).argmax())
    if abs(values[unit]) >= limit:
        raise InputError(
            f"layer {number}, unit {unit} has a {name} of {values[unit]:,.0f}, but a reloadable "
            f"core holds only those smaller than {limit:,}. Leave out {parameter('reloadable')}."
        )
