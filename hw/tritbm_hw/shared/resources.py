"""Estimates a shared core's size with no synthesis, from so many bits of adder and register."""

from math import ceil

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
from tritbm_hw.shared.sizes import Sizes
from tritbm_hw.streams.pipeline import tree_levels


def core_resources(design: Design, program: Program, family: Family) -> Resources:
    sizes, head = program.sizes, design.head_design
    if design.reloadable:
        return reloadable_resources(sizes, family)
    total = engine_resources(sizes, len(program.words), family)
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


def engine_resources(sizes: Sizes, program_words: int, family: Family) -> Resources:
    array, header = sizes.array, sizes.header
    total = slice_resources(array, sizes.count_bits, header.varies("multiplies"), family)
    total += _scale_unit(sizes, family) * array.scale_units
    if header.varies("takes_max"):
        total += family.logic(2 * family.adder(BYTE.bits)) * array.taps
    total = total * array.positions + _caches(sizes, family) + _control(sizes, family)
    if array.loaded:
        total += family.logic(190, 8 * array.page_bytes + 15)
    return total + store_resources(array, sizes.value_words, program_words, family)


def slice_resources(array: Array, count_bits: int, multiplies: bool, family: Family) -> Resources:
    """All but its bank and its scale units."""
    levels = range(tree_levels(array.taps))
    tree = sum((array.taps >> level + 1) * family.adder(BYTE.bits + level) for level in levels)
    lane = BYTE.bits * array.taps + tree + family.adder(count_bits) + 2 * count_bits
    # A word is chosen among the banks, padded, and gathered again.
    word = BYTE.bits * array.taps * (2 + 0.8 * (array.positions - 1))
    total = family.logic(array.lanes * lane + word)
    if multiplies:
        each = family.multiplier(BYTE.bits, MAGNITUDE_BITS) + family.logic(24, 15)
        total += each * array.taps
    return total


def store_resources(array: Array, values: int, program: int, family: Family) -> Resources:
    word, page = 8 * array.taps, 8 * array.page_bytes
    if array.single_port:
        return family.memory(Memory(word, values + program, "loaded")) + family.logic(word, word)
    banks = family.memory(Memory(word, values, "buffer")) + family.logic(0, word + 20)
    total, parts = banks * array.positions, array.program_parts(program)
    for part in parts:
        total += family.memory(Memory(page, len(part), "loaded" if array.loaded else "rom"))
    return total + family.logic(0.8 * page * (len(parts) - 1), page * len(parts))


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
        table = Memory(BYTE.bits, sizes.depths["table"] * sizes.array.halves, "buffer")
        total += family.memory(table) + family.logic(BYTE.bits, BYTE.bits)
    return total + family.logic(adders + shifter + 30, sizes.count_bits)


def _caches(sizes: Sizes, family: Family) -> Resources:
    total, page = Resources(), 8 * sizes.array.page_bytes
    for name, bits in sizes.widths.items():
        for low in range(0, bits * (name != "table"), page):
            depth = sizes.depths[name] * sizes.array.halves
            total += family.memory(Memory(min(page, bits - low), depth, "buffer"))
        total += family.logic(0, bits * (sizes.cache_cycles - 1 or name == "offsets"))
    return total


def _control(sizes: Sizes, family: Family) -> Resources:
    """The pager, the sequencer and the writer. Most of a header's bits feed an adder or a test."""
    bits, page = sizes.header.bits, 8 * sizes.array.page_bytes
    registers = ceil(bits / page) * page * sizes.array.halves + 100
    return family.logic(200 + 3.5 * bits, registers)
