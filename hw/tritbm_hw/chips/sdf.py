"""The delays of a routed design, from the Standard Delay Format (SDF) file that nextpnr writes."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from tritbm.errors import ToolFailedError

_CELL = re.compile(r'\(CELLTYPE "(.*)"\)\s+\(INSTANCE (.*)\)')
# A delay is least:typical:most, for a rising and then a falling edge.
_MOST = r"\(\S+:\S+:(\S+?)\)"
_WIRE = re.compile(rf"\(INTERCONNECT (\S+)/(\S+) (\S+)/(\S+) {_MOST} {_MOST}\)")
_ARC = re.compile(rf"\(IOPATH (\S+) (\S+) {_MOST} {_MOST}\)")
_SETUP = re.compile(rf"\(SETUPHOLD \(\w+ (\S+)\) \(posedge (\S+)\) {_MOST}")


class Port(NamedTuple):
    cell: str
    name: str

    def __str__(self) -> str:
        return f"{self.cell}/{self.name}"


@dataclass
class Delays:
    """The slowest corner's delays, in ns.

    Attributes
    ----------
    types : each cell's type.
    wires : for each input of a cell, the output that drives it, and the delay between them.
    arcs : for each output of a cell, the delay from each of that cell's inputs, or from its clock.
    setups : for each input that a cell stores, its setup time before each of that cell's clocks.
    """

    types: dict[str, str] = field(default_factory=dict)
    wires: dict[Port, tuple[Port, float]] = field(default_factory=dict)
    arcs: dict[Port, dict[str, float]] = field(default_factory=lambda: defaultdict(dict))
    setups: dict[Port, dict[str, float]] = field(default_factory=lambda: defaultdict(dict))

    @classmethod
    def parse(cls, text: str) -> Self:
        delays, text = cls(), text.replace("\\", "")
        for source, output, sink, port, *edges in _WIRE.findall(text):
            delays.wires[Port(sink, port)] = Port(source, output), _slowest_ns(edges)
        if "(TIMESCALE 1ps)" not in text or not 0 < len(delays.wires) == text.count("(INTERCONN"):
            raise ToolFailedError(
                "this nextpnr writes its delays in a new way, so timing cannot be checked. "
                "Use the nextpnr that `pip install 'tritbm[fpga]'` brings."
            )
        _, *pieces = _CELL.split(text)
        for kind, cell, body in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
            delays.types[cell] = kind
            for source, output, *edges in _ARC.findall(body):
                _keep_slowest(delays.arcs[Port(cell, output)], source, _slowest_ns(edges))
            for port, clock, setup in _SETUP.findall(body):
                _keep_slowest(delays.setups[Port(cell, port)], clock, _slowest_ns([setup]))
        return delays

    def inputs_of(self, kind: str) -> list[Port]:
        """The driven inputs of all cells of one type."""
        return [port for port in self.wires if self.types[port.cell] == kind]


def _slowest_ns(picoseconds: list[str]) -> float:
    return max(map(float, picoseconds)) / 1000


def _keep_slowest(delays: dict[str, float], port: str, ns: float) -> None:
    delays[port] = max(ns, delays.get(port, ns))
