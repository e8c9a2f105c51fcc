"""Turns the cells that nextpnr has packed into ones that the models take, with the same logic."""

import json

# From Apicula's `chipdb.py`: what `gowin_pack` writes for each mode of an adder.
_ALU_ROWS = {"C2L": "0" * 16, "ONE2C": "0" * 12 + "1111", f"{2:032b}": "0110000010011010"}
_NOT_LOGIC = ("BLOCKER_LUT", "BLOCKER_FF", "GSR")


def _with(cell, kind=None, high=(), low=(), without=(), parameters=None):
    """`high` and `low` are the inputs that the chip holds so when they have no net."""
    tied = dict.fromkeys(high, "1") | dict.fromkeys(low, "0")
    ports = {port: [level] for port, level in tied.items()}
    ports |= {port: nets for port, nets in cell["connections"].items() if nets}
    values = cell["parameters"] if parameters is None else parameters
    return {
        "type": kind or cell["type"],
        "parameters": {name: value for name, value in values.items() if name not in without},
        "connections": {port: nets for port, nets in ports.items() if port not in without},
    }


def _wire(source, sink):
    return {"type": "DCCA", "parameters": {}, "connections": {"CLKI": source, "CLKO": sink}}


def _pad(cell, pad, inward, outward):
    ports = cell["connections"]
    if ports.get(outward):
        return _wire(ports[outward], ports[pad])
    return _wire(ports[pad], ports[inward])


def _ecp5_register(cell):
    if cell["parameters"]["SD"].strip() == "0":
        cell["connections"]["DI"] = cell["connections"].pop("M")
    return _with(cell, high=["CE"], low=["LSR"], without=["SD"])


def _gowin_pll(cell):
    ports = {port: cell["connections"][port] for port in ("CLKIN", "CLKOUT", "LOCK")}
    return _with(cell | {"connections": ports}, low=["RESET", "RESET_P"], parameters={})


def _gowin_adder(cell):
    values = cell["parameters"]
    rows = values["RAW_ALU_LUT"][-16:] if "RAW_ALU_LUT" in values else _ALU_ROWS[values["ALU_MODE"]]
    return _with(cell, "PACKED_ALU", ["I0", "I1", "I2", "I3"], parameters={"ROWS": rows})


_ADAPTERS = {
    # A carry that is left open may be anything, so it is given the level that would show.
    "TRELLIS_COMB": lambda cell: _with(cell, high=[*"ABCD", "FCI"], without=["WCKMUX"]),
    "TRELLIS_FF": _ecp5_register,
    "TRELLIS_IO": lambda cell: _pad(cell, "B", "O", "I"),
    "ICESTORM_LC": lambda cell: _with(cell, high=["CEN"], low=["I0", "I1", "I2", "I3", "SR"]),
    "ICESTORM_RAM": lambda cell: _with(cell, high=["RCLKE", "WCLKE"]),
    "SB_IO": lambda cell: _pad(cell, "PACKAGE_PIN", "D_IN_0", "D_OUT_0"),
    "rPLL": _gowin_pll,
    "ALU": _gowin_adder,
    "LUT4": lambda cell: _with(cell, high=["I0", "I1", "I2", "I3"]),
    "RAM16SDP4": lambda cell: _with(cell, without=["CE"]),
    "IBUF": lambda cell: _wire(cell["connections"]["I"], cell["connections"]["O"]),
    "OBUF": lambda cell: _wire(cell["connections"]["I"], cell["connections"]["O"]),
    "GOWIN_GND": lambda cell: _with(cell, "GND"),
    "GOWIN_VCC": lambda cell: _with(cell, "VCC"),
}


def write_as_netlist(packed, netlist):
    (module,) = json.loads(packed.read_text())["modules"].values()
    cells = {
        name: _ADAPTERS.get(cell["type"], _with)(cell)
        for name, cell in module["cells"].items()
        if cell["type"] not in _NOT_LOGIC
    }
    top = {"ports": module["ports"], "cells": cells}
    netlist.write_text(json.dumps({"modules": {"tritbm_board": top}}))
