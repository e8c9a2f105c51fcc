"""`NAME_run`: a plan's layers and head in C."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tritbm.errors import InputError
from tritbm.fixed.plan import (
    ClippedPlan,
    LayerPlan,
    NetworkPlan,
    PlainPlan,
    ScaledPlan,
    SteppedPlan,
    TablePlan,
)
from tritbm.layers.graph import sources_of
from tritbm_hw.c.kernels import Kernel
from tritbm_hw.c.memory import Memory
from tritbm_hw.c.self_test import HASH_FACTOR
from tritbm_hw.c.text import Piece, render_piece
from tritbm_hw.heads import design_head

_CODE_BYTES = 400

_FORMS: dict[type[LayerPlan], str] = {
    TablePlan: "table",
    ClippedPlan: "clipped",
    PlainPlan: "plain",
    SteppedPlan: "stepped",
}


@dataclass(frozen=True, eq=False)
class _Stage:
    """A layer as the templates see it. Its identifiers begin with `prefix`."""

    plan: LayerPlan
    kernel: Kernel[Any]
    sources: tuple[int, ...]
    prefix: str

    @property
    def form(self) -> str:
        return _FORMS[type(self.plan)]

    @property
    def product_type(self) -> str:
        """Small CPUs are slow at 64 bits, and most layers do not need them."""
        plan = self.plan
        assert isinstance(plan, ScaledPlan)
        reach = np.maximum(-plan.sum_min, plan.sum_max).clip(1)
        largest = int((reach * plan.multipliers + np.abs(plan.offsets)).max())
        return "int32_t" if max(largest.bit_length(), plan.shift) < 32 else "int64_t"


def runner(plan: NetworkPlan, memory: Memory, name: str) -> Piece:
    """Gives `void name_run(const uint8_t *inputs, uint8_t *packet)`, and `name_run_in`."""
    for number, layer in enumerate(plan.layers, start=1):
        if layer.sum_bits > 32:
            raise InputError(
                f"layer {number}'s sums need {layer.sum_bits} bits, and the C has 32. "
                "Compress it to fewer trits."
            )
    kernels = memory.kernels
    stages = [
        _Stage(kernel.plan, kernel, sources, f"{name}_layer{index + 1}")
        for index, (kernel, sources) in enumerate(
            zip(kernels, sources_of(plan.layers), strict=True)
        )
    ]
    shared = sum({kernel.template: kernel.shared_bytes for kernel in kernels}.values())
    code_bytes = _CODE_BYTES + shared + sum(kernel.code_bytes for kernel in kernels)
    return render_piece(
        "runner",
        name,
        code_bytes,
        hash_factor=HASH_FACTOR,
        head=design_head(plan),
        stages=stages,
        memory=memory,
    )
