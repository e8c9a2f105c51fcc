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

_NO_TABLE = np.zeros(0, np.uint8)


class Finish(IntEnum):
    TABLE = 0
    CLIP = 1
    WORDS = 2
    STEPS = 3


class PackedStage(NamedTuple):
    """`constants` holds each 16 units' rows side by side, for 32-bit arithmetic if `is_narrow`.

    `ceiling` is the greatest value or level.
    """

    finish: int
    constants: NDArray[Any]
    is_narrow: bool = False
    shift: int = 0
    ceiling: int = 0
    table: Bytes = _NO_TABLE


def narrow_scaling(plan: SaturatingPlan) -> Integers | None:
    """Rows of lowest sum, highest sum, multiplier and offset (4, J) for 32-bit arithmetic.

    Clipping a sum to the range in which the value moves changes no byte, and for usual shifts
    keeps `sum * multiplier + offset` within 32 bits. The product alone may wrap, as the offset
    wraps it back. Gives None for a layer that needs 64 bits.
    """
    if plan.shift > 30 or plan.multipliers.min() < 0:
        return None
    slopes = np.maximum(plan.multipliers, 1)
    lowest = -plan.offsets // slopes
    highest = -((plan.offsets - (plan.ceiling << plan.shift)) // slopes)
    ends = np.clip([lowest, highest], plan.sum_min, plan.sum_max)
    if (np.abs(ends * plan.multipliers + plan.offsets) >= 2**31).any():
        return None
    return np.vstack([ends, plan.multipliers, plan.offsets])


def _side_by_side(rows: NDArray[Any]) -> NDArray[np.int32]:
    padded = np.pad(rows, ((0, 0), (0, -rows.shape[1] % STEP)))
    return padded.reshape(len(rows), -1, LANES).swapaxes(0, 1).ravel().view(np.int32)


def _wide(plan: ScaledPlan, finish: Finish) -> PackedStage:
    rows = np.array([plan.multipliers, plan.offsets], np.int64)
    # A machine shift wraps, and 63 already leaves only the sign.
    return PackedStage(int(finish), rows, shift=min(plan.shift, 63))


def _saturating(plan: SaturatingPlan, finish: Finish) -> PackedStage:
    stage = _wide(plan, finish)._replace(ceiling=plan.ceiling)
    if (narrow := narrow_scaling(plan)) is None:
        return stage
    return stage._replace(constants=narrow.astype(np.int32), is_narrow=True)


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
