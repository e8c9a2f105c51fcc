"""What a shared core's probes show, and in which cycle."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from amaranth import ShapeLike, Signal

from tritbm.samples import Integers
from tritbm_hw.probes import NOTHING, Probes, Trace
from tritbm_hw.shared.operations import Operation
from tritbm_hw.shared.program import Program

TraceStage = Literal["count", "stored", "result"]


@dataclass(frozen=True, eq=False)
class TraceProbes(Probes):
    """They serve every layer in turn, as their `Trace` says.

    "count" is what leaves the lanes, "stored" the words that enter the banks, and "result" the
    last layer's outputs.
    """

    values: tuple[Signal, ...]

    @classmethod
    def create(cls, stage: TraceStage, shape: ShapeLike, count: int) -> Self:
        values = tuple(Signal(shape, name=f"{stage}_{index}") for index in range(count))
        return cls(0, stage, Signal(name=f"{stage}_strobe"), values)

    def by_key(self) -> Mapping[str, Signal | tuple[Signal, ...]]:
        return {f"{self.stage}_strobe": self.strobe, self.stage: self.values}


def trace_of(program: Program, stage: str) -> Trace:
    parts = list(_traces(program, stage))
    if not parts:
        return Trace(*np.zeros((2, 0), np.int64), *np.zeros((2, 0, 1), np.int64))
    return Trace(*map(np.concatenate, zip(*parts, strict=True)))


def _traces(program: Program, stage: str) -> Iterator[Trace]:
    sizes, array = program.sizes, program.sizes.array
    for operation, (start, _) in zip(program.operations[1:], program.spans, strict=True):
        emits = operation.header["emits"]
        if not operation.drain or stage == ("stored" if emits else "result"):
            continue
        assert operation.stage is not None
        width = array.taps if stage == "stored" else array.scale_units
        strobes, tiles = len(operation.units) // width, operation.sweep.tiles
        delay = {"count": 0, "result": sizes.scale_cycles, "stored": sizes.scale_cycles + 1}[stage]
        finished = start + operation.period * np.arange(1, tiles + 1) - 1 + sizes.to_accumulator
        cycles = finished[:, None] + operation.drain // strobes * np.arange(1, strobes + 1) + delay

        indices = _indices(program, operation)
        excess = np.broadcast_to(operation.excess * (stage == "count"), indices.shape)
        wires = 1 if stage == "result" else array.positions * width
        indices, excess = (
            a.reshape(tiles, -1, strobes, width).swapaxes(1, 2).reshape(cycles.size, -1)[:, :wires]
            for a in (indices, excess)
        )
        layer = program.stages[operation.stage].layer or 0
        yield Trace(cycles.ravel(), np.full(cycles.size, layer), indices, excess)


def _indices(program: Program, operation: Operation) -> Integers:
    """(tiles, slices, lanes). A copy belongs to no layer, so only its readers check it."""
    assert operation.stage is not None
    stage, strip = program.stages[operation.stage], program.places[operation.stage + 1].rows
    rows, columns = (np.array(side) for side in operation.sweep)
    rows = (rows[:, None] + strip * np.arange(program.sizes.array.positions))[:, None, :, None]
    indices = (rows * stage.area[1] + columns[:, None, None]) * stage.units + operation.units
    real = (rows < stage.area[0]) & (operation.units >= 0) & (stage.layer is not None)
    return np.where(real, indices, NOTHING).reshape(-1, *indices.shape[2:])
