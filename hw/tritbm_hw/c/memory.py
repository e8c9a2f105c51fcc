"""Plans the memory that `NAME_run` works in: where each value lies, and each kernel's scratch."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from tritbm.fixed.plan import NetworkPlan
from tritbm.layers import BYTE
from tritbm.layers.graph import last_readers, value_sizes
from tritbm.layers.memory import lay_out
from tritbm_hw.c.kernels import Kernel, kernel_for
from tritbm_hw.c.layouts import padded

# Arm's DSP instructions load the scratch by words.
_ALIGNMENT = 4


@dataclass(frozen=True, eq=False)
class Memory:
    """`size` bytes, with the offset of each of the graph's `values` and each kernel's `scratch`.

    The caller's own arrays hold the values whose offset is None.
    """

    kernels: Sequence[Kernel[Any]]
    values: Sequence[int | None]
    scratch: Sequence[int]
    size: int


def plan_memory(plan: NetworkPlan) -> Memory:
    layers, kernels = plan.layers, list(map(kernel_for, plan.layers))
    sizes = [*(padded(size, _ALIGNMENT) for size in value_sizes(layers)[:-1]), 0]
    if layers[0].takes == BYTE:
        sizes[0] = 0
    layout = lay_out(layers, sizes, leads=[padded(each.lead, _ALIGNMENT) for each in kernels])
    last, offsets = last_readers(layers), layout.offsets

    def gaps(index: int, size: int) -> list[tuple[int, int]]:
        """The length and start of each stretch that no value holds while a layer runs."""
        live = [v for v in range(index + 2) if sizes[v] and last[v] >= index]
        found, start = [], 0
        for value in sorted(live, key=offsets.__getitem__):
            found.append((offsets[value] - start, start))
            start = max(start, offsets[value] + sizes[value])
        return [*found, (size - start, start)]

    size = layout.size
    for index, kernel in enumerate(kernels):
        if max(found := gaps(index, size))[0] < kernel.scratch:
            size = found[-1][1] + padded(kernel.scratch, _ALIGNMENT)
    widest = [max(gaps(index, size)) for index in range(len(layers))]
    return Memory(
        [replace(kernel, room=room) for kernel, (room, _) in zip(kernels, widest, strict=True)],
        [offset if held else None for offset, held in zip(offsets, sizes, strict=True)],
        [start for _, start in widest],
        size,
    )
