"""Shows, by enumeration, that a changed ROM word takes no part in any result.

A model checker would have to discover the range of every sum. The plan already knows it.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from fault_parts.mutants import Mutant, value_of
from tritbm_hw.design import Design
from tritbm_hw.folded.layer import LayerDesign
from tritbm_hw.shared.design import SharedDesign
from tritbm_hw.shared.program import Program
from tritbm_hw.shared.sizes import COLUMN_BITS


def why_harmless(design: Design, mutant: Mutant) -> str | None:
    """The reason, or None if `mutant` is no ROM fault or may matter."""
    if mutant.memory is None:
        return None
    if isinstance(design, SharedDesign):
        changed = value_of(mutant.sound) ^ value_of(mutant.changed)
        unread = not changed & list(_bits_read(design.program))[mutant.address]
        return "a bit of the program that the pager does not read" if unread else None
    layer = design.layers[int(mutant.module.removeprefix("layer").partition(".")[0])]
    copy, address = int(mutant.memory.rpartition("_")[2]), mutant.address
    match mutant.kind:
        case "sigmoid" if address not in _reachable_entries(layer, copy):
            return "no sum reaches that table entry"
        case "constants" if address * layer.scale_units + copy >= layer.units:
            return "padding past the last unit or input"
        case "thresholds" if _least_level(layer, mutant.memory, address) > layer.plan.gives.top:
            return "padding past the last level"
        case "codes" if address % layer.rows * layer.taps + copy >= layer.inputs:
            return "padding past the last unit or input"
        case "codes" if _codes(layer, mutant.sound) == _codes(layer, mutant.changed):
            return "the sign of a zero code"
    return None


def _bits_read(program: Program) -> Iterator[int]:
    """A mask for each word. A command gives the column and the count of the words after it."""
    sizes, bits = program.sizes, 8 * program.sizes.array.page_bytes
    widths = {
        column: sizes.widths[name] - at * bits
        for name, columns in sizes.columns.items()
        for at, column in enumerate(columns)
    }
    count_bits = (max(sizes.header_words, *sizes.depths.values()) - 1).bit_length() + 1
    column_mask = 2 ** len(widths).bit_length() - 1
    words = (int.from_bytes(word, "little", signed=True) for word in program.words)
    for command in words:
        yield column_mask | 2 ** (count_bits + 1) - 1 << COLUMN_BITS
        column, count = command % 2**COLUMN_BITS, (command >> COLUMN_BITS + 1) + 2
        for row, _ in enumerate(islice(words, count)):
            yield 2 ** min(bits, widths.get(column, sizes.header.bits - row * bits)) - 1


def _reachable_entries(layer: LayerDesign, scale_unit: int) -> set[int]:
    """The entries that one scale unit reads for every sum that its units' inputs allow."""
    plan, entries = layer.plan, set()
    for unit in range(scale_unit, layer.units, layer.scale_units):
        sums = np.arange(plan.sum_min[unit], plan.sum_max[unit] + 1)
        values = plan.values(sums[:, None])[:, unit]
        entries.update(np.clip(values, 0, len(plan.table) - 1).tolist())
    return entries


def _least_level(layer: LayerDesign, memory: str, address: int) -> int:
    """The level that a search has already reached when it reads this threshold."""
    stage = int(memory.split("_")[1])
    return address % 2**stage << (layer.plan.gives.bits - stage)


def _codes(layer: LayerDesign, constant: str) -> list[int]:
    """Each digit's low bit says non-zero, and its high bit negative."""
    pairs = (value_of(constant) >> bit for bit in range(0, layer.row_bits, 2))
    return [(pair & 1) * (-1 if pair & 2 else 1) for pair in pairs]
