"""Rewrites Yosys's Gowin cells so that nextpnr can time them, and so places them well.

nextpnr has delays for a LUT4 but for no smaller LUT, none for the LUT that it adds before a bare
flip-flop after placing, and no setup time for a LUT RAM's write data.
"""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from graphlib import TopologicalSorter
from itertools import count
from typing import Any

from tritbm_hw.chips.netlist import Json, Net, drivers_of, nets_of

# A GW1N's delays from Apicula, in ns. They only rank a LUT's inputs, so they serve a GW2A too.
# nextpnr never swaps those inputs, though the slowest takes three quarters longer than the fastest.
_LUT_NS = {"I3": 0.63, "I2": 0.82, "I0": 1.03, "I1": 1.1}
_ADDER_NS, _CARRY_NS, _SUM_NS = 1.0, 0.06, 0.56
_REGISTER_NS, _BLOCK_RAM_NS, _LUT_RAM_NS = 0.46, 3.46, 0.3
_WIRE_NS = 0.7

LUT_RAM = "RAM16SDP4"
LUT_PINS = sorted(_LUT_NS)
_BUFFER = "10"

Cells = dict[str, Any]


def with_timed_cells(module: Json) -> Json:
    cells = deepcopy(module["cells"])
    used = (net for wire in module["netnames"].values() for net in wire["bits"])
    new_nets = count(1 + max(net for net in used if isinstance(net, int)))
    _widen_luts(cells)
    paired = _give_each_register_a_lut(cells, new_nets)
    _watch_lut_ram_data(cells, paired, new_nets)
    return {**module, "cells": cells}


def _widen_luts(cells: Cells) -> None:
    """Makes each LUT a LUT4, whose fastest pins get the signals that should come last."""
    drivers = drivers_of(cells)
    feeding = {
        name: [drivers[net] for net in _unregistered_inputs(cell) if net in drivers]
        for name, cell in cells.items()
    }
    settled: dict[Net, float] = {}

    def latest(nets: Sequence[Net]) -> float:
        return max((settled[net] + _WIRE_NS for net in nets if net in settled), default=0)

    for name in TopologicalSorter(feeding).static_order():
        cell = cells[name]
        kind, ports = cell["type"], cell["connections"]
        if kind.startswith("LUT"):
            inputs = [ports[pin][0] for pin in LUT_PINS if pin in ports]
            order = sorted(range(len(inputs)), key=lambda at: -latest([inputs[at]]))
            cell |= _lut4(cell["parameters"]["INIT"], inputs, order, ports["F"][0])
            ports = cell["connections"]
            settled[ports["F"][0]] = max(latest(ports[pin]) + ns for pin, ns in _LUT_NS.items())
        elif kind == "ALU":
            own = latest(ports["I0"] + ports["I1"] + ports["I3"]) + _ADDER_NS
            carry = settled.get(ports["CIN"][0], 0)
            settled |= dict.fromkeys(ports["COUT"], max(own, carry + _CARRY_NS))
            settled |= dict.fromkeys(ports["SUM"], max(own, carry + _SUM_NS))
        elif kind == LUT_RAM:
            settled |= dict.fromkeys(ports["DO"], latest(ports["RAD"]) + _LUT_RAM_NS)
        elif kind.startswith(("DFF", "SP", "SDP")):
            ns = _REGISTER_NS if kind.startswith("DFF") else _BLOCK_RAM_NS
            settled |= dict.fromkeys(nets_of(cell, "output"), ns)


def _unregistered_inputs(cell: Json) -> list[Net]:
    if cell["type"].startswith(("LUT", "ALU")):
        return nets_of(cell, "input")
    return list(cell["connections"].get("RAD", ()))


def _lut4(table: str, inputs: Sequence[Net], order: Sequence[int], output: Net) -> Cells:
    """`table` of `inputs`, last row first. The fastest pin takes input number `order[0]`."""
    moves = {LUT_PINS.index(pin): at for pin, at in zip(_LUT_NS, order, strict=False)}
    rows = (sum((row >> pin & 1) << at for pin, at in moves.items()) for row in reversed(range(16)))
    nets = {pin: [inputs[moves[n]] if n in moves else "0"] for n, pin in enumerate(LUT_PINS)}
    return {
        "type": "LUT4",
        "parameters": {"INIT": "".join(table[-1 - row] for row in rows)},
        "port_directions": dict.fromkeys(LUT_PINS, "input") | {"F": "output"},
        "connections": nets | {"F": [output]},
    }


def _give_each_register_a_lut(cells: Cells, new_nets: Iterator[int]) -> set[Net]:
    """A flip-flop can read only the LUT or adder beside it. Gives the nets that one then reads."""
    drivers, paired = drivers_of(cells), set()
    for name in [name for name, cell in cells.items() if cell["type"].startswith("DFF")]:
        ports = cells[name]["connections"]
        (net,) = ports["D"]
        driver: Json = cells[drivers[net]] if net in drivers else {"type": "constant"}
        if net in paired or not _has_room_for_a_register(driver, net):
            own = next(new_nets)
            lut = _lut4(_BUFFER, [net], [0], own)
            if driver["type"] == "LUT4":
                # A twin of that LUT is no larger than a buffer after it, and is sooner.
                lut["parameters"] = driver["parameters"]
                lut["connections"] = driver["connections"] | {"F": [own]}
            cells[f"{name}_feed"], ports["D"] = lut | {"attributes": {}}, [own]
        paired.add(ports["D"][0])
    return paired


def _has_room_for_a_register(cell: Json, net: Net) -> bool:
    return cell["type"] in ("LUT4", "ALU") and net not in cell["connections"].get("COUT", ())


def _watch_lut_ram_data(cells: Cells, paired: set[Net], new_nets: Iterator[int]) -> None:
    """Shows the placer the paths into LUT RAMs, by ending each in the idle flip-flop beside it."""
    drivers = drivers_of(cells)
    for ram in [cell["connections"] for cell in cells.values() if cell["type"] == LUT_RAM]:
        for net in ram["DI"]:
            is_free = net in drivers and net not in paired
            if is_free and _has_room_for_a_register(cells[drivers[net]], net):
                paired.add(net)
                cells[f"{drivers[net]}_watch"] = {
                    "type": "DFF",
                    "attributes": {},
                    "parameters": {},
                    "port_directions": {"CLK": "input", "D": "input", "Q": "output"},
                    "connections": {"CLK": ram["CLK"], "D": [net], "Q": [next(new_nets)]},
                }
