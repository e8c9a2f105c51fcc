"""A program whose tables each have a memory of their own, so that nothing is copied.

A header says where its operation's rows start. Within a stage, an operation need not wait for the
one before it to drain. Such a *run* of operations shares most of a header, which is stored once.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from math import ceil

import numpy as np

from tritbm.samples import Bytes
from tritbm_hw.shared.operations import Operation
from tritbm_hw.shared.placement import Place
from tritbm_hw.shared.program import Program, header_of, rows_of, tail_cycles
from tritbm_hw.shared.records import Record
from tritbm_hw.shared.sizes import ROW_FIELDS, Sizes
from tritbm_hw.shared.stages import Stage

# From the program's start to its first header. Every later one is read ahead.
REWIND_CYCLES = 3
# The sequencer is done with these as soon as it has issued its last tap, and the rest of the
# pipeline takes its own copy of `target`. It reads every other field late.
_MAY_CHANGE = {"source", "target", "last_tap", "last_pass", "last", "releases"}
_OWN_FIELDS = {*_MAY_CHANGE, *ROW_FIELDS.values(), "period", "overlaps"}


@dataclass(frozen=True, eq=False)
class ResidentProgram(Program):
    tables: dict[str, Bytes]

    @cached_property
    def records(self) -> dict[str, Record]:
        """The two parts of a header, by their memories."""
        fields = self.sizes.header.fields
        return {
            "headers": Record({name: fields[name] for name in fields if name in _OWN_FIELDS}),
            "runs": Record({name: fields[name] for name in fields if name not in _OWN_FIELDS}),
        }

    @cached_property
    def headers(self) -> dict[str, list[dict[str, int]]]:
        """What the rows of those memories hold."""
        each = [header_of(operation, self.stages, self.sizes) for operation in self.operations]
        return {"headers": each, "runs": [header for header in each if not header["overlaps"]]}

    @cached_property
    def memories(self) -> dict[str, Bytes]:
        packed = {name: self.records[name].pack(rows) for name, rows in self.headers.items()}
        return {"codes": self.tables["codes"], **self.tables, **packed}

    def lead_cycles(self, number: int) -> int:
        return 1 if number else REWIND_CYCLES


def resident_program(
    stages: Sequence[Stage], places: Sequence[Place], operations: Sequence[Operation], sizes: Sizes
) -> ResidentProgram:
    """`sizes` are those of the largest operation alone."""
    operations, tables = _laid_out(_overlapped(operations, sizes), stages, sizes)
    program = ResidentProgram(stages, places, operations, sizes, tables)
    first = operations[_soonest_release(program)]
    operations = [a.with_fields(releases=a is first) for a in operations]
    header = Record.holding(header_of(operation, stages, sizes) for operation in operations)
    depths = {**sizes.depths, **{name: len(rows) for name, rows in tables.items()}}
    sizes = replace(sizes, header=header, depths=depths)
    return replace(program, operations=operations, sizes=sizes)


def _overlapped(operations: Sequence[Operation], sizes: Sizes) -> list[Operation]:
    def read_late(operation: Operation) -> object:
        fields = {name: n for name, n in operation.header.items() if name not in _MAY_CHANGE}
        return operation.stage, fields

    overlaps = [read_late(one) == read_late(other) for one, other in pairwise(operations)]
    found = []
    for operation, follows, leads in zip(
        operations, [False, *overlaps], [*overlaps, False], strict=True
    ):
        period = operation.period
        if follows and leads:
            # Its header stays until the tile before it reaches the writer, which takes `target`.
            least = sizes.to_accumulator + sizes.scale_cycles
            period = max(period, ceil(least / operation.sweep.tiles))
        found.append(replace(operation.with_fields(overlaps=leads), period=period))
    return found


def _laid_out(
    operations: Sequence[Operation], stages: Sequence[Stage], sizes: Sizes
) -> tuple[list[Operation], dict[str, Bytes]]:
    """The operations, whose headers say where their rows start, and each table's rows.

    Operations with equal rows share them.
    """
    runs, depths = defaultdict[str, list[Bytes]](list), defaultdict[str, int](int)
    starts, placed = dict[object, int](), []
    for operation in operations:
        by_field, firsts = defaultdict[str, dict[str, Bytes]](dict), {}
        for name, rows in rows_of(operation, stages, sizes).items():
            by_field[ROW_FIELDS[name]][name] = rows
        for field, own in by_field.items():
            key = field, *(rows.tobytes() for rows in own.values()), *map(len, own.values())
            if key not in starts:
                starts[key] = depths[field]
                depths[field] += max(map(len, own.values()))
                for name, rows in own.items():
                    spare = ceil(sizes.widths[name] / 8) - rows.shape[1]
                    runs[name].append(np.pad(rows, ((0, 0), (0, spare))))
            firsts[field] = starts[key]
        placed.append(operation.with_fields(**firsts))
    return placed, {name: np.concatenate(own) for name, own in runs.items()}


def _soonest_release(program: Program) -> int:
    """The first operation after which results can leave, one a cycle, and overtake no write."""
    operations, sizes = program.operations[1:], program.sizes
    soonest = max(
        start + operation.sweep_cycles + tail_cycles(operation, sizes) - operation.header["target"]
        for operation, (start, _) in zip(operations, program.spans, strict=True)
        if operation.header["emits"]
    )
    return 1 + int(np.searchsorted(program.spans[:, 1], soonest))
