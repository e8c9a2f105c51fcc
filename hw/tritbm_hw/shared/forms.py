"""Every integer form as the one thing that a shared core's scale unit does."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tritbm.fixed.plan import (
    ClippedPlan,
    LayerPlan,
    PlainPlan,
    ScaledPlan,
    SteppedPlan,
    TablePlan,
    signed_bits,
)
from tritbm.layers import BYTE
from tritbm.samples import Bytes, Integers


@dataclass(frozen=True, eq=False)
class Scaling:
    """An output is `Σ clip((sum * multiplier + offset) >> shift, 0, ceiling)`, over the *repeats*.

    Attributes
    ----------
    multipliers, offsets : (repeats, J).
    value_bits : signed, after the shift.
    ceiling : None for an int32, which is not clipped.
    table : what a clipped value is looked up in, if anything.
    """

    multipliers: Integers
    offsets: Integers
    shift: int
    value_bits: int
    ceiling: int | None
    table: Bytes | None = None


def byte_scaling(units: int, multiplier: int = 1, shift: int = 0) -> Scaling:
    """`(byte * multiplier) >> shift`, which must be a byte too."""
    ones = np.ones((1, units), np.int64)
    return Scaling(multiplier * ones, 0 * ones, shift, BYTE.bits + 1, BYTE.top)


def _scaled(plan: ScaledPlan, ceiling: int | None = None, table: Bytes | None = None) -> Scaling:
    rows = plan.multipliers[None], plan.offsets[None]
    return Scaling(*rows, plan.shift, plan.value_bits, ceiling, table)


def _stepped(plan: SteppedPlan) -> Scaling:
    """Each threshold is one repeat, which adds 1 if the sum reaches it."""
    offsets = 1 - plan.thresholds
    bits = signed_bits(int((plan.sum_min + offsets).min()), int((plan.sum_max + offsets).max()))
    return Scaling(np.ones_like(offsets), offsets, 0, bits, 1)


_FORMS: dict[type[LayerPlan], Callable[[Any], Scaling]] = {
    TablePlan: lambda plan: _scaled(plan, plan.ceiling, plan.table),
    ClippedPlan: lambda plan: _scaled(plan, plan.ceiling),
    PlainPlan: _scaled,
    SteppedPlan: _stepped,
}


def scaling_of(plan: LayerPlan) -> Scaling:
    return _FORMS[type(plan)](plan)
