"""Simulates cells with no feedback over thousands of cycles at once.

A wave is an integer, whose bit `t` is a net's level in cycle `t`. Inputs repeat after `CYCLES`, so
a register only rotates its wave, and no initial value matters.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from graphlib import TopologicalSorter
from typing import NamedTuple

import numpy as np

from tritbm_hw.chips.netlist import Json, Net, drivers_of, nets_of

CYCLES = 4096
HIGH = (1 << CYCLES) - 1

Wave = int
Ports = Mapping[str, Sequence[Wave]]
# From a cell's inputs and its parameters to its outputs.
Model = Callable[[Ports, Json], Ports]


class Noise:
    """Random waves, all sparse in some cycles and dense in others, so sums cover their range."""

    def __init__(self) -> None:
        self._random = np.random.default_rng(0)
        self._density = self._random.uniform(-0.05, 1.05, CYCLES)
        self._density[: CYCLES // 2] = 0.5

    def __call__(self) -> Wave:
        return int.from_bytes(np.packbits(self._random.random(CYCLES) < self._density).tobytes())


class Simulation(NamedTuple):
    """Holds `cells`, and the `models` of their types."""

    cells: Json
    models: Mapping[str, Model]

    def run(self, given: Mapping[Net, Wave], wanted: Iterable[Net]) -> dict[Net, Wave]:
        """The waves of the `wanted` nets and of all that they follow from, back to those `given`.

        An undefined net is noise, so that whatever depends on it is wrong.
        """
        drivers, noise = drivers_of(self.cells), Noise()
        drivers = {net: name for net, name in drivers.items() if net not in given}
        feeding: dict[str, list[str]] = {}
        waiting = [drivers[net] for net in wanted if net in drivers]
        while waiting:
            if (name := waiting.pop()) not in feeding:
                nets = nets_of(self.cells[name], "input") if self._is_modelled(name) else []
                feeding[name] = [drivers[net] for net in nets if net in drivers]
                waiting += feeding[name]
        waves = {"0": 0, "1": HIGH, "x": noise(), **given}
        for name in filter(self._is_modelled, TopologicalSorter(feeding).static_order()):
            cell = self.cells[name]
            ports = cell["connections"]
            inputs = {p: [waves.get(net, waves["x"]) for net in nets] for p, nets in ports.items()}
            for port, outputs in self.models[cell["type"]](inputs, cell["parameters"]).items():
                driven = zip(ports.get(port, ()), outputs, strict=False)
                waves |= {net: wave for net, wave in driven if net in drivers}
        return waves

    def _is_modelled(self, name: str) -> bool:
        return self.cells[name]["type"] in self.models


def choose(select: Wave, when_low: Wave, when_high: Wave) -> Wave:
    return when_low ^ (when_low ^ when_high) & select


def look_up(rows: Sequence[Wave], inputs: Sequence[Wave]) -> Wave:
    """The row that `inputs` number, lowest bit first. Rows past the last are 0."""
    for select in inputs:
        rows = list(map(partial(choose, select), rows[::2], [*rows[1::2], 0]))
    return rows[0]


def table(init: str, inputs: Sequence[Wave]) -> Wave:
    """A LUT, whose parameter `init` has its last row first."""
    return look_up([HIGH * (row == "1") for row in reversed(init)], inputs)


def lut(init: str, pins: Sequence[str], output: str) -> Model:
    return lambda i, values: {output: [table(values[init], [i[p][0] for p in pins if p in i])]}


def register(data: str, reset: str | None = None) -> Model:
    def model(i: Ports, _: Json) -> Ports:
        stored = (wave & ~i[reset][0] if reset else wave for wave in i[data])
        return {"Q": [wave << 1 & HIGH | wave >> CYCLES - 1 for wave in stored]}

    return model


def carry_out(left: Wave, right: Wave, carry: Wave) -> Wave:
    return choose(left ^ right, left, carry)


def _operand(i: Ports, values: Json, port: str) -> list[Wave]:
    above = i[port][-1] if int(values[f"{port}_SIGNED"], 2) else 0
    return [*i[port], *[above] * len(i["Y"])]


def _adder(inverted: Wave, i: Ports, values: Json) -> Ports:
    total, carry = [], inverted
    for left, right in zip(_operand(i, values, "A"), _operand(i, values, "B"), strict=False):
        total.append(left ^ right ^ inverted ^ carry)
        carry = carry_out(left, right ^ inverted, carry)
    return {"Y": total}


def _shift(i: Ports, _: Json) -> Ports:
    return {"Y": [look_up(i["A"][bit:] or [0], i["B"]) for bit in range(len(i["Y"]))]}


# The cells that Yosys reads a wired core's Verilog as.
VERILOG: Mapping[str, Model] = {
    "$add": partial(_adder, 0),
    "$sub": partial(_adder, HIGH),
    "$shr": _shift,
    "$shiftx": _shift,
    "$not": lambda i, values: {"Y": [HIGH ^ wave for wave in _operand(i, values, "A")]},
    "$dff": register("D"),
}
