"""An ECP5's carry chains, in as few slices as they need.

nextpnr spends a slice on each end of a chain that has a net, and Yosys gives both ends one. Yosys
also leaves two inputs of each half-slice idle, which could choose an operand as it is added.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import permutations
from typing import Any, NamedTuple

from tritbm_hw.chips.netlist import Json, Net, drivers_of, nets_of
from tritbm_hw.chips.waves import Ports, choose, table

CARRY = "CCU2C"
_PINS = "ABCD"
_OPEN = "x"
# Yosys's table for A + B, with C low and D high.
_ADDS = f"{0x96AA:016b}"

# A wired core's adder, which subtracts with no inverters. Its first half-slice only starts a carry:
# that of bit 0, or of a bit of zeros below it to fill a slice.
OWN_CHAIN = f"""localparam PAD = Y_WIDTH % 2, SLICES = (Y_WIDTH + PAD) / 2;
  localparam [15:0] ADDS = 16'b{_ADDS}, STARTS = SUBTRACTS ? 16'h000b : 16'h0008;
  wire [2*SLICES-1:0] x = a << PAD, z = b << PAD, s;
  wire [SLICES:0] c;
  assign c[0] = 1'bx, Y = {{s[2*SLICES-1:1], a[0] ^ b[0]}} >> PAD;
  genvar n;
  for (n = 0; n < SLICES; n = n + 1) begin: chain
    {CARRY} #(.INIT0(n ? ADDS : STARTS), .INIT1(ADDS), .INJECT1_0("NO"), .INJECT1_1("NO"))
      slice (.CIN(c[n]), .COUT(c[n+1]),
        .A0(x[2*n]), .B0(z[2*n]), .C0(n ? SUBTRACTS : 1'b1), .D0(1'b1), .S0(s[2*n]),
        .A1(x[2*n+1]), .B1(z[2*n+1]), .C1(SUBTRACTS), .D1(1'b1), .S1(s[2*n+1]));
  end"""


def carry_slice(i: Ports, values: Json) -> Ports:
    outputs, (carry,) = {}, i["CIN"]
    for half in "01":
        init, pins = values[f"INIT{half}"], [i[pin + half][0] for pin in _PINS]
        passes, made = table(init, pins), table(init[-4:], pins[:2])
        adds = values[f"INJECT1_{half}"] == "NO"
        outputs[f"S{half}"] = [passes ^ carry * adds]
        carry = choose(passes, made * adds, carry)
    return outputs | {"COUT": [carry]}


class _Half(NamedTuple):
    """Its table says whether the carry passes. If not, the first four rows give a new one."""

    table: str
    inputs: tuple[Net, ...]
    output: Net = _OPEN
    inject: str = "NO"


def with_packed_chains(module: Json) -> Json:
    cells: dict[str, Any] = dict(module["cells"])
    drivers = drivers_of(cells)
    readers = Counter(net for cell in cells.values() for net in nets_of(cell, "input"))
    readers.update(net for port in module["ports"].values() for net in port["bits"])
    named = (net for wire in module["netnames"].values() for net in wire["bits"])
    last_net = max(net for net in named if isinstance(net, int))

    def absorbed(half: _Half) -> _Half:
        """With the LUT before one of its operands inside it, if that has no other reader."""
        if half.table == _ADDS and half.inputs[2:] == ("0", "1"):
            for other, operand in permutations(half.inputs[:2]):
                lut = cells.get(drivers.get(operand, ""))
                if not lut or lut["type"] != "LUT4" or readers[operand] > 1:
                    continue
                if fused := _fused(other, lut, half.output):
                    del cells[drivers[operand]]
                    return fused
        return half

    for name, cell in module["cells"].items():
        if cell["type"] == CARRY and not readers[cell["connections"]["COUT"][0]]:
            cells[name] = {**cell, "connections": cell["connections"] | {"COUT": [_OPEN]}}
    for names in list(_chains(cells, readers)):
        slices = [cells.pop(name) for name in names]
        (first,), (last,) = slices[0]["connections"]["CIN"], slices[-1]["connections"]["COUT"]
        halves = [_Half(f"{0b1010:016b}", (first, "1", "1", "1"))]
        halves += [_half(cell, side) for cell in slices for side in "01"]
        halves.append(idle := _Half("0" * 16, ("1",) * 4, last))
        while halves and (halves[-1].output == _OPEN or not readers[halves[-1].output]):
            halves.pop()
        halves = [*map(absorbed, halves), idle._replace(output=_OPEN)]
        pairs = list(zip(halves[::2], halves[1::2], strict=False))
        carries = [_OPEN, *range(last_net + 1, last_net := last_net + len(pairs)), _OPEN]
        for at, pair in enumerate(pairs):
            cells[f"{names[0]}_{at}"] = _slice(slices[0], pair, *carries[at : at + 2])
    return {**module, "cells": cells}


def _chains(cells: Json, readers: Counter[Net]) -> Iterator[list[str]]:
    """The names of each chain's slices. One whose start is open is a wired core's own."""
    slices = {name: cell["connections"] for name, cell in cells.items() if cell["type"] == CARRY}
    outs = {ports["COUT"][0] for ports in slices.values()} - {_OPEN}
    following = {ports["CIN"][0]: name for name, ports in slices.items()}
    links = {net for net in outs & following.keys() if readers[net] == 1}
    for name, ports in slices.items():
        if ports["CIN"][0] not in links and ports["CIN"][0] != _OPEN:
            chain = [name]
            while (net := slices[chain[-1]]["COUT"][0]) in links:
                chain.append(following[net])
            yield chain


def _half(cell: Json, side: str) -> _Half:
    ports, values = cell["connections"], cell["parameters"]
    inputs = tuple(ports[pin + side][0] for pin in _PINS)
    return _Half(values["INIT" + side], inputs, ports["S" + side][0], values["INJECT1_" + side])


def _fused(other: Net, lut: Json, output: Net) -> _Half | None:
    """The half that adds `other` and what `lut` gives, if there is one.

    A new carry must be `other`, and comes from the rows in which C and D are low. So the LUT has to
    give 0 whenever two of its inputs are low.
    """
    nets = [lut["connections"][pin][0] for pin in _PINS]
    live: list[Net] = list(dict.fromkeys(net for net in nets if isinstance(net, int)))

    def gives(order: tuple[Net, ...], row: int) -> int:
        levels = {net: row >> at & 1 for at, net in enumerate(order)} | {"1": 1}
        own = sum(levels.get(net, 0) << at for at, net in enumerate(nets))
        return int(lut["parameters"]["INIT"][-1 - own])

    for order in permutations([*live, "1", "1"][:3]) if len(live) <= 3 else ():
        terms = [gives(order, row) * _is_possible(order, row) for row in range(8)]
        if terms[:2] == [0, 0]:
            rows = "".join(str(row & 1 ^ terms[row >> 1]) for row in reversed(range(16)))
            return _Half(rows, (other, *order), output)
    return None


def _is_possible(order: tuple[Net, ...], row: int) -> bool:
    """A pin that is tied high never selects the rows in which it is low."""
    return all(row >> at & 1 for at, net in enumerate(order) if net == "1")


def _slice(like: Json, pair: tuple[_Half, _Half], carry_in: Net, carry_out: Net) -> Json:
    ports, values = {"CIN": [carry_in], "COUT": [carry_out]}, dict[str, str]()
    for side, half in zip("01", pair, strict=True):
        ports |= {pin + side: [net] for pin, net in zip(_PINS, half.inputs, strict=True)}
        ports["S" + side] = [half.output]
        values |= {"INIT" + side: half.table, "INJECT1_" + side: half.inject}
    return {**like, "connections": ports, "parameters": values}
