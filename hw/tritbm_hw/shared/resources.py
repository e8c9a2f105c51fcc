"""Estimates a shared core's size with no synthesis, from so many bits of adder and register."""

from math import ceil
from typing import Literal

from tritbm.layers import BYTE, WORD
from tritbm_hw.chips import DSP_BITS
from tritbm_hw.chips.family import Family
from tritbm_hw.chips.resources import Memory, Resources
from tritbm_hw.design import SLOTS, Design
from tritbm_hw.folded.resources import queue_resources
from tritbm_hw.shared.array import Array
from tritbm_hw.shared.operations import MAGNITUDE_BITS
from tritbm_hw.shared.program import Program
from tritbm_hw.shared.reloading import most_results
from tritbm_hw.shared.resident import ResidentProgram
from tritbm_hw.shared.sizes import Sizes, holds_terms
from tritbm_hw.streams.pipeline import tree_levels

# A term is chosen by its input and a code's two bits, and an accumulator's operand by as many.
_CHOICE_INPUTS = 3


def core_resources(design: Design, program: Program, family: Family) -> Resources:
    sizes, head = program.sizes, design.head_design
    if design.reloadable:
        return reloadable_resources(sizes, family)
    total = engine_resources(sizes, len(next(iter(program.memories.values()))), family)
    if isinstance(program, ResidentProgram):
        for name, record in program.records.items():
            total += family.memory(Memory(record.bits, len(program.headers[name]), "rom"))
    results = Memory(program.result_bits, design.plan.layers[-1].output_size, "buffer")
    total += family.memory(results) + family.logic(45 + 3 * design.in_beats.bit_length(), 20)
    total += head.resources(1, family)
    total += queue_resources(design.outputs, head.beat_bytes(1), design.out_bytes, SLOTS, family)
    if head.keeps_input:
        total += queue_resources(design.inputs, design.in_bytes, 1, SLOTS, family)
    return total


def reloadable_resources(sizes: Sizes, family: Family) -> Resources:
    results = family.memory(Memory(WORD.bits, most_results(sizes.array), "buffer"))
    return engine_resources(sizes, 0, family) + results + family.logic(330, 60)


def engine_resources(sizes: Sizes, rows: int, family: Family) -> Resources:
    """`rows` are those of the memory that can be loaded."""
    array, header = sizes.array, sizes.header
    total = slice_resources(array, sizes.count_bits, header.varies("multiplies"), family)
    total += _scale_unit(sizes, family) * array.scale_units
    if header.varies("takes_max"):
        total += family.logic(2 * family.adder(BYTE.bits)) * array.taps
    total = total * array.positions + _tables(sizes, family) + _control(sizes, family)
    choices = sum(len(banks) - 1 for banks in (*sizes.reach, sizes.relays))
    total += family.logic(0.8 * BYTE.bits * array.taps * choices)
    if array.loaded:
        total += family.logic(190, _row_bits(array) + 15)
    return total + store_resources(array, sizes.value_words, rows, family)


def slice_resources(array: Array, count_bits: int, multiplies: bool, family: Family) -> Resources:
    """All but its bank and its scale units."""
    levels = range(tree_levels(array.taps))
    tree = sum((array.taps >> level + 1) * family.adder(BYTE.bits + level) for level in levels)
    choosing = BYTE.bits * array.taps + count_bits
    if family.adder_inputs >= _CHOICE_INPUTS:
        choosing = BYTE.bits * array.taps // (1 if holds_terms(array) else 2)
    lane = choosing + tree + family.adder(count_bits) + count_bits
    # A word is padded, and gathered again.
    total = family.logic(array.lanes * lane + 2 * BYTE.bits * array.taps)
    if multiplies:
        each = family.multiplier(BYTE.bits, MAGNITUDE_BITS) + family.logic(24, 15)
        total += each * array.taps
    return total


def store_resources(array: Array, values: int, rows: int, family: Family) -> Resources:
    """The values, and so many `rows` of the codes or, with a single port, of the whole program."""
    word, row = 8 * array.taps, _row_bits(array)
    if array.single_port:
        return family.memory(Memory(word, values + rows, "loaded")) + family.logic(word, word)
    banks = family.memory(Memory(word, values, "buffer")) + family.logic(0, word + 20)
    total, parts = banks * array.positions, array.code_parts(rows)
    for part in parts:
        total += family.memory(Memory(row, len(part), "loaded" if array.loaded else "rom"))
    return total + family.logic(row * ceil((len(parts) - 1) / 3), row * len(parts))


def _row_bits(array: Array) -> int:
    return array.taps * (8 if array.single_port else 2 * array.lanes)


def product_resources(left: int, right: int, family: Family) -> Resources:
    total = Resources()
    for low in range(0, left, DSP_BITS):
        for other in range(0, right, DSP_BITS):
            bits = min(DSP_BITS, left - low), min(DSP_BITS, right - other)
            total += family.multiplier(*bits) + family.logic(0, sum(bits))
    return total


def _scale_unit(sizes: Sizes, family: Family) -> Resources:
    adders = (sum(sizes.limbs) - 1) * family.adder(sizes.total_bits - DSP_BITS // 2)
    shifter = (len(sizes.shifts) - 1) * (sizes.total_bits - min(sizes.shifts))
    total = product_resources(sizes.count_bits, sizes.multiplier_bits, family)
    if sizes.widths["table"]:
        table = Memory(BYTE.bits, sizes.depths["table"], _table_kind(sizes.array))
        total += family.memory(table) + family.logic(BYTE.bits, BYTE.bits)
    return total + family.logic(adders + shifter + 30, sizes.count_bits)


def _table_kind(array: Array) -> Literal["buffer", "rom"]:
    return "buffer" if array.single_port else "rom"


def _tables(sizes: Sizes, family: Family) -> Resources:
    """Those that are not counted with a scale unit or with the store. A cache is in columns."""
    array, total = sizes.array, Resources()
    for name, bits in sizes.widths.items():
        if bits and name != "table" and (array.single_port or name != "codes"):
            column = 8 * array.taps if array.single_port else bits
            for low in range(0, bits, column):
                rows = Memory(min(column, bits - low), sizes.depths[name], _table_kind(array))
                total += family.memory(rows)
            total += family.logic(0, bits * (sizes.table_cycles - 1 or name == "offsets"))
    return total


def _control(sizes: Sizes, family: Family) -> Resources:
    """The tables, the sequencer and the writer. Most of a header's bits feed an adder or a test."""
    bits, word = sizes.header.bits, 8 * sizes.array.taps
    if sizes.array.single_port:
        return family.logic(200 + 3.5 * bits, ceil(bits / word) * word + 100)
    return family.logic(100 + 3 * bits, bits + 100)
