"""A network as a shared core's program: the words that the pager brings before each operation.

A command word names a column of a cache and a count, and so many words follow. A column that
already holds what an operation needs is left out. The header comes last, and starts the operation.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from tritbm.fixed.plan import NetworkPlan
from tritbm.layers import BYTE
from tritbm.samples import Bytes, Integers
from tritbm_hw.heads import ClassHead, design_head
from tritbm_hw.shared.array import Array
from tritbm_hw.shared.operations import Operation, operations, wants_multipliers
from tritbm_hw.shared.placement import Place, place_values
from tritbm_hw.shared.records import Record
from tritbm_hw.shared.reloading import check_holds, fixed_sizes, most_results, refuse
from tritbm_hw.shared.sizes import COLUMN_BITS, HEADER_COLUMN, Sizes
from tritbm_hw.shared.stages import Stage, Stages, stages_of

# From a packet's last beat to the end of the operation that takes it.
INTAKE_CYCLES = 2


@dataclass(frozen=True, eq=False)
class Program:
    """`places` are those of the input and of each stage's value."""

    stages: Sequence[Stage]
    places: Sequence[Place]
    operations: Sequence[Operation]
    sizes: Sizes

    @cached_property
    def pages(self) -> list[Bytes]:
        """The words (count, bytes) before each operation."""
        sizes, held = self.sizes, dict[tuple[int, int], bytes]()

        def missing(name: str, half: int, columns: Bytes) -> list[tuple[int, Bytes]]:
            pairs = zip(sizes.columns[name], columns, strict=False)
            return [
                (n, a) for n, a in pairs if not held.get((n, half), b"").startswith(a.tobytes())
            ]

        pages, halves = [], dict.fromkeys(sizes.columns, 0)
        for operation in self.operations:
            runs = []
            for name, columns in self._columns(operation):
                if missing(name, halves[name], columns):
                    halves[name] = half = (halves[name] + 1) % sizes.array.halves
                    for column, words in missing(name, half, columns):
                        held[column, half] = words.tobytes()
                        runs.append(self._run(column, half, words))
            header = _header(operation, self.stages, sizes)
            packed = sizes.header.pack([header | {f"{a}_half": n for a, n in halves.items()}])
            runs.append(self._run(HEADER_COLUMN, 0, self._in_words(packed)[0]))
            pages.append(np.concatenate(runs))
        return pages

    @cached_property
    def words(self) -> Bytes:
        return np.concatenate(self.pages)

    @property
    def result_bits(self) -> int:
        scaling = self.stages[-1].scaling
        return scaling.value_bits if scaling.ceiling is None else BYTE.bits

    def paging_cycles(self, number: int) -> int:
        """From the pager's start until it has all of this operation."""
        return self.sizes.fetch_cycles + len(self.pages[number]) + 1

    @property
    def restart_cycles(self) -> int:
        """From the program's start until it takes a packet."""
        return self.paging_cycles(0) + self.sizes.array.halves

    @cached_property
    def spans(self) -> Integers:
        """When each operation but the first starts and ends (n, 2), from a packet's last beat."""
        spans = [(INTAKE_CYCLES + 1, INTAKE_CYCLES)]
        for number, operation in enumerate(self.operations[1:], start=1):
            (started, ended), paging = spans[-1], self.paging_cycles(number)
            start = ended + paging + 1
            if self.sizes.array.halves > 1:
                start = max(started - 1 + paging, ended) + 2
            sweep = operation.sweep.tiles * operation.period
            spans.append((start, start + sweep + _tail(operation, self.sizes)))
        return np.array(spans[1:], np.int64)

    def _columns(self, operation: Operation) -> Iterator[tuple[str, Bytes]]:
        """Each cache that it needs, with the words (columns, rows, bytes)."""
        sizes, contents = self.sizes, _contents(operation, self.stages)
        if operation.stage is not None:
            count = operation.header["last_tap"] + 1
            contents["taps"] = sizes.tap.pack([operation.taps], count)
        if operation.drain:
            constants = _constants(operation, self.stages, sizes.array, sizes.shifts)
            contents["multipliers"] = sizes.multiplier.pack([constants[0]], operation.drain)
            contents["offsets"] = sizes.offset.pack([constants[1]], operation.drain)
        for name, rows in contents.items():
            yield name, self._in_words(rows).swapaxes(0, 1)

    def _in_words(self, rows: Bytes) -> Bytes:
        size = self.sizes.array.page_bytes
        padded = np.zeros((len(rows), -(-rows.shape[1] // size), size), np.uint8)
        padded.reshape(len(rows), -1)[:, : rows.shape[1]] = rows
        return padded

    def _run(self, column: int, half: int, words: Bytes) -> Bytes:
        # The pager counts down to −1, so that a sign tells it of the last word.
        fields = (len(words) - 2 << 1 | half) << COLUMN_BITS | column
        command = fields.to_bytes(words.shape[1], "little", signed=True)
        return np.concatenate([np.frombuffer(command, np.uint8)[None], words])


def compile_program(plan: NetworkPlan, array: Array) -> Program:
    """The program, with the smallest sizes that hold it unless the core is reloadable."""
    stages = stages_of(plan, array.taps)
    places, words = place_values(stages, array)
    if array.memory_words:
        return _for_any_model(plan, array, stages, places, words)
    found = operations(stages, places, array, wants_multipliers(stages, array))
    return Program(stages.stages, places, found, _needed_sizes(stages.stages, found, array, words))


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
    found = operations(stages, places, array, multipliers=True)
    for operation in found:
        operation.header.update(
            last_beat=plan.inputs - 1,
            last_result=results - 1,
            last_byte=head.value_type.itemsize - 1,
            classifies=isinstance(head, ClassHead),
        )
    program = Program(stages.stages, places, found, fixed)
    if words + len(program.words) > array.memory_words:
        own = (
            f"{count * array.taps:,}" for count in (len(program.words), words, array.memory_words)
        )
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
        for name, rows in _contents(operation, stages).items():
            depths[name] = max(depths.get(name, 0), len(rows))
    if not any(a.fill is not None and a.fill.any() for a in found):
        depths["fill"] = 0
    constants = [_constants(a, stages, array, shifts) for a in found if a.drain]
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
        total_bits=max(a.scaling.value_bits + _shift(a, shifts) for a in stages),
        shifts=shifts,
        value_words=value_words,
    )
    header = Record.holding(_header(a, stages, fixed or sizes) for a in found)
    halves = {f"{name}_half": range(array.halves) for name, bits in sizes.widths.items() if bits}
    return replace(sizes, header=Record({**header.fields, **halves}))


def _shift(stage: Stage, shifts: Sequence[int]) -> int:
    return min(shift for shift in shifts if shift >= stage.scaling.shift)


def _tail(operation: Operation, sizes: Sizes) -> int:
    """From the end of the last tile to the last write."""
    if not operation.drain:
        return sizes.to_accumulator
    return sizes.to_accumulator + sizes.scale_cycles + operation.drain - 1


def _header(operation: Operation, stages: Sequence[Stage], sizes: Sizes) -> dict[str, int]:
    if operation.stage is None:
        return operation.header
    # The sequencer's timer counts down to −1 too.
    timer = {"period": operation.period - 2, "tail": _tail(operation, sizes) - 2}
    shift = sizes.shifts.index(_shift(stages[operation.stage], sizes.shifts))
    return operation.header | timer | {"shift": shift}


def _contents(operation: Operation, stages: Sequence[Stage]) -> dict[str, Bytes]:
    """The rows for the caches that hold no records."""
    table = None if operation.stage is None else stages[operation.stage].scaling.table
    table = None if table is None else table[:, None]
    contents = {"fill": operation.fill, "codes": operation.codes, "table": table}
    return {name: rows for name, rows in contents.items() if rows is not None}


def _constants(
    operation: Operation, stages: Sequence[Stage], array: Array, shifts: Sequence[int]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The multipliers and the offsets, by scale unit, in the order in which the lanes drain."""
    assert operation.stage is not None
    stage, units = stages[operation.stage], operation.units
    # Widening may pass 64 bits, so these are Python's numbers.
    factor = (units >= 0).astype(object) << _shift(stage, shifts) - stage.scaling.shift
    multipliers = stage.scaling.multipliers[:, units] * factor
    offsets = stage.scaling.offsets[:, units] * factor - multipliers * operation.excess
    count = array.scale_units
    return (
        {str(unit): multipliers[:, unit::count].T.ravel() for unit in range(count)},
        {str(unit): offsets[:, unit::count].T.ravel() for unit in range(count)},
    )
