"""Makes a plan into a program for an array, and finds the sizes that the program needs."""

from collections.abc import Sequence
from dataclasses import replace

from tritbm.fixed.plan import NetworkPlan
from tritbm.layers import BYTE
from tritbm_hw.heads import ClassHead, design_head
from tritbm_hw.shared.array import Array
from tritbm_hw.shared.operations import Operation, operations, wants_multipliers
from tritbm_hw.shared.paged import PagedProgram
from tritbm_hw.shared.placement import Place, banks_read, place_values
from tritbm_hw.shared.program import Program, constants_of, header_of, plain_rows, shift_of
from tritbm_hw.shared.records import Record
from tritbm_hw.shared.reloading import check_holds, fixed_sizes, most_results, refuse
from tritbm_hw.shared.resident import resident_program
from tritbm_hw.shared.sizes import Sizes
from tritbm_hw.shared.stages import Stage, Stages, stages_of


def compile_program(plan: NetworkPlan, array: Array) -> Program:
    """The program, with the smallest sizes that hold it unless the core is reloadable."""
    stages = stages_of(plan, array.taps)
    places, words = place_values(stages, array)
    if array.memory_words:
        return _for_any_model(plan, array, stages, places, words)
    found = operations(stages, places, array, wants_multipliers(stages, array))
    sizes = _needed_sizes(stages.stages, found, array, words)
    if array.single_port:
        return PagedProgram(stages.stages, places, found, sizes)
    reach, relays = banks_read(stages, places, array.positions)
    sizes = replace(sizes, reach=reach, relays=relays)
    return resident_program(stages.stages, places, found, sizes)


def _for_any_model(
    plan: NetworkPlan, array: Array, stages: Stages, places: Sequence[Place], words: int
) -> Program:
    fixed, head, results = fixed_sizes(array), design_head(plan), plan.layers[-1].output_size
    if head.keeps_input:
        raise refuse("it is a detector, whose score needs hardware of its own")
    if results > most_results(array):
        raise refuse(f"it has {results:,} outputs, and there is room for {most_results(array):,}")
    if (shift := max(stage.scaling.shift for stage in stages.stages)) > max(fixed.shifts):
        raise refuse(f"a layer's scales take {shift} fraction bits, and not {max(fixed.shifts)}")
    # The program starts at the bottom of their one memory.
    bottom = max(0, array.memory_words - words)
    places = [replace(place, base=bottom + place.base) for place in places]
    packets = {
        "last_beat": plan.inputs - 1,
        "last_result": results - 1,
        "last_byte": head.value_type.itemsize - 1,
        "classifies": isinstance(head, ClassHead),
    }
    found = [a.with_fields(**packets) for a in operations(stages, places, array, multipliers=True)]
    program = PagedProgram(stages.stages, places, found, fixed)
    if words + (length := sum(map(len, program.pages))) > array.memory_words:
        own = (f"{count * array.taps:,}" for count in (length, words, array.memory_words))
        raise refuse("its program takes {} bytes and its values {}, and there are {}".format(*own))
    check_holds(fixed, _needed_sizes(stages.stages, found, array, words, fixed))
    return program


def _needed_sizes(
    stages: Sequence[Stage],
    found: Sequence[Operation],
    array: Array,
    value_words: int,
    fixed: Sizes | None = None,
) -> Sizes:
    """The least that hold these operations, with the shifts and the delays of any `fixed` ones."""
    # With one shift for all layers, a scale unit needs no shifter.
    shifts = fixed.shifts if fixed else (max(stage.scaling.shift for stage in stages),)
    depths = {"taps": max(a.header.get("last_tap", 0) for a in found) + 1}
    depths["multipliers"] = depths["offsets"] = max(a.drain for a in found)
    for operation in found:
        for name, rows in plain_rows(operation, stages).items():
            depths[name] = max(depths.get(name, 0), len(rows))
    if not any(a.fill is not None and a.fill.any() for a in found):
        depths["fill"] = 0
    constants = [constants_of(a, stages, array, shifts) for a in found if a.drain]
    multiplier, offset = (
        Record.holding({"any": values} for own in records for values in own.values()).fields["any"]
        for records in zip(*constants, strict=True)
    )
    scale_units = list(map(str, range(array.scale_units)))
    sizes = Sizes(
        array,
        Record.holding(operation.header for operation in found),
        Record.holding(operation.taps for operation in found),
        Record(dict.fromkeys(scale_units, multiplier)),
        Record(dict.fromkeys(scale_units, offset)),
        depths,
        count_bits=max(BYTE.top, *(a.largest_count for a in found)).bit_length(),
        total_bits=max(a.scaling.value_bits + shift_of(a, shifts) for a in stages),
        shifts=shifts,
        value_words=value_words,
    )
    header = Record.holding(header_of(a, stages, fixed or sizes) for a in found)
    return replace(sizes, header=header)
