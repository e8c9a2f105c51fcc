"""A network as a shared core's program: a header for each operation, and the rows that it reads."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tritbm.layers import BYTE
from tritbm.samples import Bytes, Integers
from tritbm_hw.shared.array import Array
from tritbm_hw.shared.operations import Operation
from tritbm_hw.shared.placement import Place
from tritbm_hw.shared.sizes import Sizes
from tritbm_hw.shared.stages import Stage

# From a packet's last beat to the end of the operation that takes it.
INTAKE_CYCLES = 2


@dataclass(frozen=True, eq=False)
class Program(ABC):
    """`places` are those of the input and of each stage's value."""

    stages: Sequence[Stage]
    places: Sequence[Place]
    operations: Sequence[Operation]
    sizes: Sizes

    @abstractmethod
    def lead_cycles(self, number: int) -> int:
        """To an operation's header, from the end of the one before or the program's start."""

    @property
    @abstractmethod
    def memories(self) -> dict[str, Bytes]:
        """The rows (count, bytes) of each. The first is the one that can be loaded."""

    @property
    def result_bits(self) -> int:
        scaling = self.stages[-1].scaling
        return scaling.value_bits if scaling.ceiling is None else BYTE.bits

    @property
    def restart_cycles(self) -> int:
        """From the program's start until it takes a packet."""
        return self.lead_cycles(0) + 1

    @cached_property
    def spans(self) -> Integers:
        """When each operation but the first starts and ends (n, 2), from a packet's last beat."""
        spans, end = [], INTAKE_CYCLES
        for number, operation in enumerate(self.operations[1:], start=1):
            start = end + self.lead_cycles(number) + 1
            # One that overlaps the next ends with its last tile.
            tail = -1 if operation.header.get("overlaps") else tail_cycles(operation, self.sizes)
            spans.append((start, end := start + operation.sweep_cycles + tail))
        return np.array(spans, np.int64)

    @property
    def release_cycle(self) -> int:
        """When the results start to leave, from a packet's last beat."""
        releases = [operation.header["releases"] for operation in self.operations[1:]]
        return int(self.spans[releases.index(1), 1])


def tail_cycles(operation: Operation, sizes: Sizes) -> int:
    """From the end of the last tile to the last write."""
    if not operation.drain:
        return sizes.to_accumulator
    return sizes.to_accumulator + sizes.scale_cycles + operation.drain - 1


def shift_of(stage: Stage, shifts: Sequence[int]) -> int:
    return min(shift for shift in shifts if shift >= stage.scaling.shift)


def header_of(operation: Operation, stages: Sequence[Stage], sizes: Sizes) -> dict[str, int]:
    if operation.stage is None:
        return operation.header
    # The sequencer's timer counts down to −1, so that a sign tells it of the end.
    timer = {"period": operation.period - 2, "tail": tail_cycles(operation, sizes) - 2}
    shift = sizes.shifts.index(shift_of(stages[operation.stage], sizes.shifts))
    return operation.header | timer | {"shift": shift}


def plain_rows(operation: Operation, stages: Sequence[Stage]) -> dict[str, Bytes]:
    """Its rows of the tables that hold no records."""
    table = None if operation.stage is None else stages[operation.stage].scaling.table
    table = None if table is None else table[:, None]
    contents = {"codes": operation.codes, "fill": operation.fill, "table": table}
    return {name: rows for name, rows in contents.items() if rows is not None}


def rows_of(operation: Operation, stages: Sequence[Stage], sizes: Sizes) -> dict[str, Bytes]:
    """Its rows (count, bytes) of each table that it reads, if the core has that table."""
    rows = plain_rows(operation, stages)
    if operation.stage is not None:
        rows["taps"] = sizes.tap.pack([operation.taps], operation.header["last_tap"] + 1)
    if operation.drain:
        multipliers, offsets = constants_of(operation, stages, sizes.array, sizes.shifts)
        rows["multipliers"] = sizes.multiplier.pack([multipliers], operation.drain)
        rows["offsets"] = sizes.offset.pack([offsets], operation.drain)
    return {name: own for name, own in rows.items() if sizes.widths[name]}


def constants_of(
    operation: Operation, stages: Sequence[Stage], array: Array, shifts: Sequence[int]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The multipliers and the offsets, by scale unit, in the order in which the lanes drain."""
    assert operation.stage is not None
    stage, units = stages[operation.stage], operation.units
    # Widening may pass 64 bits, so these are Python's numbers.
    factor = (units >= 0).astype(object) << shift_of(stage, shifts) - stage.scaling.shift
    multipliers = stage.scaling.multipliers[:, units] * factor
    offsets = stage.scaling.offsets[:, units] * factor - multipliers * operation.excess
    count = array.scale_units
    return (
        {str(unit): multipliers[:, unit::count].T.ravel() for unit in range(count)},
        {str(unit): offsets[:, unit::count].T.ravel() for unit in range(count)},
    )


def in_words(rows: Bytes, size: int) -> Bytes:
    """(rows, words, `size`), with zeros to fill each row's last word."""
    # np.pad takes ten times as long, and a program has thousands of these.
    padded = np.hstack([rows, np.zeros((len(rows), -rows.shape[1] % size), rows.dtype)])
    return padded.reshape(len(rows), -1, size)
