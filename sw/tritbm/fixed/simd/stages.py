"""Lays each form of plan out for the kernel's output stage."""

from collections.abc import Callable
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tritbm.fixed.plan import (
    ClippedPlan,
    LayerPlan,
    PlainPlan,
    SaturatingPlan,
    ScaledPlan,
    SteppedPlan,
    TablePlan,
)
from tritbm.fixed.simd.instructions import LANES
from tritbm.samples import Bytes, Integers

STEP = 64
"""Units that the stage takes at a time: one vector of bytes. Every strip is a multiple of it."""

LOW_BITS = 10
"""What the low part of a split multiplier holds."""

_NO_TABLE = np.zeros(0, np.uint8)


class Finish(IntEnum):
    TABLE = 0
    CLIP = 1
    WORDS = 2
    STEPS = 3


class Arithmetic(IntEnum):
    """A sum is scaled in 64 bits, in 32, or in two parts of 32."""

    WIDE = 0
    NARROW = 1
    SPLIT = 2


class PackedStage(NamedTuple):
    """`constants` holds each 16 units' rows side by side, in the width of its `arithmetic`.

    `ceiling` is the greatest value or level.
    """

    finish: int
    constants: NDArray[Any]
    arithmetic: int = int(Arithmetic.WIDE)
    shift: int = 0
    ceiling: int = 0
    table: Bytes = _NO_TABLE


def narrow_scaling(plan: SaturatingPlan, low_bits: int = 0) -> Integers | None:
    """Rows of lowest sum, highest sum, multiplier and offset (4, J) for 32-bit arithmetic.

    Clipping a sum to the range in which the value moves changes no byte, and for usual shifts
    keeps `sum * multiplier + offset` within 32 bits. The product alone may wrap, as the offset
    wraps it back. With `low_bits`, those of the multiplier and the offset get two rows of their
    own, and carry into the others. Gives None for a layer that needs more bits.
    """
    if not 0 <= plan.shift - low_bits <= 30 or plan.multipliers.min() < 0:
        return None
    slopes = np.maximum(plan.multipliers, 1)
    lowest = -plan.offsets // slopes
    highest = -((plan.offsets - (plan.ceiling << plan.shift)) // slopes)
    ends = np.clip([lowest, highest], plan.sum_min, plan.sum_max)
    totals = ends * plan.multipliers + plan.offsets
    # Each part is counted from the lowest sum, where the low one is small.
    high, low = np.divmod([plan.multipliers, totals[0]], 1 << low_bits)
    if max(np.abs(totals >> low_bits).max(), (np.diff(ends, axis=0) * low[0] + low[1]).max()) >> 31:
        return None
    parts = [high, low] if low_bits else [high]
    return np.vstack([ends, *([slope, start - ends[0] * slope] for slope, start in parts)])


def _side_by_side(rows: NDArray[Any]) -> NDArray[np.int32]:
    padded = np.pad(rows, ((0, 0), (0, -rows.shape[1] % STEP)))
    return padded.reshape(len(rows), -1, LANES).swapaxes(0, 1).ravel().view(np.int32)


def _wide(plan: ScaledPlan, finish: Finish) -> PackedStage:
    rows = np.array([plan.multipliers, plan.offsets], np.int64)
    # A machine shift wraps, and 63 already leaves only the sign.
    return PackedStage(int(finish), rows, shift=min(plan.shift, 63))


def _saturating(plan: SaturatingPlan, finish: Finish) -> PackedStage:
    stage = _wide(plan, finish)._replace(ceiling=plan.ceiling)
    for arithmetic, low_bits in ((Arithmetic.NARROW, 0), (Arithmetic.SPLIT, LOW_BITS)):
        if (rows := narrow_scaling(plan, low_bits)) is not None:
            constants, shift = rows.astype(np.int32), plan.shift - low_bits
            return stage._replace(constants=constants, arithmetic=int(arithmetic), shift=shift)
    return stage


def _stepped(plan: SteppedPlan) -> PackedStage:
    below = (plan.thresholds - 1).astype(np.int32)
    return PackedStage(int(Finish.STEPS), below, ceiling=len(below))


_STAGES: dict[type[LayerPlan], Callable[[Any], PackedStage]] = {
    TablePlan: lambda plan: _saturating(plan, Finish.TABLE)._replace(table=plan.table),
    ClippedPlan: lambda plan: _saturating(plan, Finish.CLIP),
    PlainPlan: lambda plan: _wide(plan, Finish.WORDS),
    SteppedPlan: _stepped,
}


def pack_stage(plan: LayerPlan, repeats: int = 1) -> PackedStage:
    """For a row of sums that runs through the units `repeats` times."""
    stage = _STAGES[type(plan)](plan)
    return stage._replace(constants=_side_by_side(np.tile(stage.constants, repeats)))
