"""Static timing analysis of a routed design, which first makes sure that no delay is missing."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from graphlib import TopologicalSorter
from typing import NamedTuple

from tritbm.errors import ToolFailedError
from tritbm_hw.chips.sdf import Delays, Port

# The input of each carry output, by nextpnr's names.
_CARRIES = {"FCO": "FCI", "COUT": "CIN"}


@dataclass(frozen=True)
class CriticalPath:
    """A path between two registers on one clock. `routing_ns` includes that clock's skew."""

    start: str
    end: str
    logic_ns: float
    routing_ns: float

    @property
    def fmax_mhz(self) -> float:
        return 1000 / (self.logic_ns + self.routing_ns)


class _Arrival(NamedTuple):
    ns: float
    logic_ns: float
    start: str


def audit(delays: Delays, excused: Iterable[str]) -> None:
    """Refuses a design in which a signal passes a pin that has no delay.

    A timing analyser drops every path through such a pin, in silence. `excused` has patterns for
    the pins that need none, as TYPE/PIN.
    """
    is_excused = re.compile("|".join(excused)).fullmatch
    untimed = _untimed_ports(delays)
    holes = sorted(p for p in untimed if not is_excused(f"{delays.types[p.cell]}/{p.name}"))
    if holes:
        kinds = ", ".join(sorted({delays.types[port.cell] for port in holes}))
        raise ToolFailedError(
            f"timing cannot be checked: nextpnr gives no delay for {len(holes):,} pin(s) of "
            f"{kinds} cells, such as {holes[0]}, so no clock is known to be safe. Use the Yosys "
            "and the nextpnr that `pip install 'tritbm[fpga]'` brings, with no others on PATH."
        )


def _untimed_ports(delays: Delays) -> Iterator[Port]:
    """Leaves out constants, which are never late, and cells that drive nothing."""
    timed = {Port(port.cell, name) for port, inputs in delays.arcs.items() for name in inputs}
    for port, clocks in delays.setups.items():
        for clock in (Port(port.cell, name) for name in clocks):
            timed |= {port, clock} if clock in delays.wires else set()
    outputs = {source for source, _ in delays.wires.values()}
    driving, changing = {port.cell for port in outputs}, _changing_cells(delays)
    for port, (source, _) in delays.wires.items():
        if port not in timed and port.cell in driving and source.cell in changing:
            yield port
    yield from (port for port in outputs if port.cell in changing and port not in delays.arcs)
    # Both ends of a carry have other delays, which would hide the loss of the one between them.
    for port in outputs:
        carry = Port(port.cell, _CARRIES.get(port.name, ""))
        if carry in delays.wires and carry.name not in delays.arcs.get(port, [carry.name]):
            yield carry


def _changing_cells(delays: Delays) -> set[str]:
    """The cells that store something, and all that those reach."""
    readers = defaultdict(set)
    for port, (source, _) in delays.wires.items():
        readers[source.cell].add(port.cell)
    found = latest = {port.cell for port in delays.setups}
    while latest := {reader for cell in latest for reader in readers[cell]} - found:
        found = found | latest
    return found


def critical_paths(delays: Delays) -> list[CriticalPath]:
    """The slowest path on each clock. The clock with the most registers comes first."""
    checks = defaultdict(list)
    for port, clocks in delays.setups.items():
        for name, setup_ns in clocks.items():
            if port in delays.wires and (wire := delays.wires.get(Port(port.cell, name))):
                checks[wire[0]].append((port, setup_ns, wire[1]))
    order = _outputs_in_order(delays)
    paths = []
    for clock in sorted(checks, key=lambda clock: -len(checks[clock])):
        arrivals, ends = _arrivals(delays, order, clock), []
        for port, setup_ns, clock_ns in checks[clock]:
            source, wire_ns = delays.wires[port]
            # A ROM's idle write port has one constant for its clock and for its enable.
            if source != clock and (at := arrivals.get(source)):
                routing_ns = at.ns - at.logic_ns + wire_ns - clock_ns
                times = round(at.logic_ns + setup_ns, 3), round(routing_ns, 3)
                ends.append(CriticalPath(at.start, port.cell, *times))
        if ends:
            paths.append(max(ends, key=lambda path: path.logic_ns + path.routing_ns))
    return paths


def _steps_to(delays: Delays, output: Port) -> Iterator[tuple[Port, float, float]]:
    """Each output that feeds this one, with the delay of the wire and then of the cell."""
    for name, cell_ns in delays.arcs[output].items():
        if wire := delays.wires.get(Port(output.cell, name)):
            yield *wire, cell_ns


def _outputs_in_order(delays: Delays) -> list[Port]:
    feeding = {port: [step[0] for step in _steps_to(delays, port)] for port in delays.arcs}
    return [port for port in TopologicalSorter(feeding).static_order() if port in feeding]


def _arrivals(delays: Delays, order: list[Port], clock: Port) -> dict[Port, _Arrival]:
    """How long after an edge of `clock` each output that it affects has settled."""
    arrivals = {clock: _Arrival(0, 0, "")}
    for output in order:
        candidates = [
            _Arrival(at.ns + wire_ns + cell_ns, at.logic_ns + cell_ns, at.start or output.cell)
            for source, wire_ns, cell_ns in _steps_to(delays, output)
            if (at := arrivals.get(source))
        ]
        if candidates:
            arrivals[output] = max(candidates)
    return arrivals
