"""Gives each module its ports and wires, named after the design's own signals."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

from tritbm_hw.verilog.netlist import (
    Cell,
    Label,
    Module,
    Netlist,
    Run,
    is_constant,
    number_of,
    runs,
)
from tritbm_hw.verilog.syntax import KEYWORDS, escaped, identifier

_CLOCKING = ("clk", "rst")
# What a wire that the design leaves unnamed is called, after the name of what it feeds.
_WORDS = {"+": "add", "-": "sub", "*": "mul", "&": "and", "|": "or", "^": "xor", "~": "not"}
_WORDS |= {"<<": "shift", "u>>": "shift", "s>>": "shift", "mux": "mux", "lut": "lut"}
_WORDS |= {"u/": "div", "s/": "div", "u%": "rem", "s%": "rem"}


@dataclass(eq=False)
class Wire:
    """Bits `low` up to `high` of a cell, numbered from `first`. `read` has a bit for each read.

    `order` is its place among the ports, if it is one.
    """

    name: str
    low: int
    high: int
    first: int = 0
    order: float = inf
    read: int = 0

    @property
    def width(self) -> int:
        return self.high - self.low

    def select(self, low: int, high: int) -> str:
        """Those bits of the cell, which count as read from now on."""
        self.read |= (1 << high) - (1 << low)
        return self.part(low, high)

    def part(self, low: int, high: int) -> str:
        if high - low == self.width:
            return self.name
        bottom, top = self.first + low - self.low, self.first + high - 1 - self.low
        return f"{self.name}[{top}:{bottom}]" if top > bottom else f"{self.name}[{top}]"


class _Sighting(NamedTuple):
    """A run of a cell's bits in a label, from its bit `start`. `is_sole` if it has no other's."""

    label: Label
    run: Run
    start: int
    is_sole: bool


class Scope:
    """One module: its `cells`, and by the number of their cell, its ports and all its `wires`."""

    def __init__(self, netlist: Netlist, module: Module) -> None:
        self.netlist, self.module = netlist, module
        self.children: list[Scope] = []
        self.cells: list[Cell] = []
        self.inputs: dict[int, Wire] = {}
        self.outputs: dict[int, Wire] = {}
        self.wires: dict[int, Wire] = {}
        # The cells that are read once, whole, and need no wire unless their text is too long.
        self.inline: set[int] = set()
        self.readers: dict[int, Cell] = {}
        self.instance = identifier(module.path[-1])
        self._taken = Counter([self.instance])
        self._sightings: dict[int, list[_Sighting]] = defaultdict(list)
        for label in module.labels:
            found, index = list(runs(netlist.resolve(label.bits))), 0
            is_sole = len({run.cell for run in found if run.cell}) == 1
            for run in found:
                self._sightings[run.cell].append(_Sighting(label, run, index, is_sole))
                index += (run.high - run.low) * (run.times if run.cell else 1)

    @property
    def name(self) -> str:
        top, *below = self.module.path
        return escaped("__".join([top, *map(identifier, below)]))

    def unique(self, name: str) -> str:
        """`name`, or something like it that is still free."""
        self._taken[name] += 1
        if self._taken[name] > 1:
            return self.unique(f"{name}__{self._taken[name]}")
        return f"{name}_" if name in KEYWORDS else name

    def labelled(self, number: int, low: int, high: int, as_port: bool) -> Wire | None:
        """The best name that the design has for those bits. It is not yet unique."""

        def rank(found: _Sighting) -> tuple[bool, bool, bool, int]:
            label = found.label
            is_port = label.port is not None or label.name in _CLOCKING
            return label.of_child, is_port != as_port, not found.is_sole, len(label.bits)

        covering = (s for s in self._sightings[number] if s.run.low <= low and high <= s.run.high)
        if (best := min(covering, key=rank, default=None)) is None:
            return None
        name, first = best.label.name, best.start + low - best.run.low
        order = -1 if name in _CLOCKING else inf if best.label.port is None else best.label.port
        if not best.is_sole:
            name += f"_bit{first}" if high - low == 1 else f"_from{first}"
        return Wire(name, low, high, first, order)

    def own_wire(self, cell: Cell) -> Wire | None:
        """What the design calls a cell of this module, if anything."""
        if cell.op == "register":
            return Wire(cell.detail.name, cell.low, cell.high, cell.low)
        if cell.op == "read":
            return Wire(f"{cell.detail.memory.detail.name}_data", cell.low, cell.high)
        return self.labelled(cell.number, cell.low, cell.high, as_port=False)

    def invented_wire(self, cell: Cell) -> Wire:
        if cell.op == "==" and is_constant(cell.inputs[1]):
            run, *others = runs(cell.inputs[0])
            if not others and (tested := self.labelled(run.cell, run.low, run.high, False)):
                return Wire(f"{tested.name}_is_{number_of(cell.inputs[1])}", 0, 1)
        word, reader, passed = _WORDS.get(cell.op, "test"), cell, set()
        while reader.number in self.readers and reader.number not in passed:
            passed.add(reader.number)
            reader = self.readers[reader.number]
            if named := self.own_wire(reader) if reader.width else reader.detail:
                return Wire(f"{identifier(named.name)}_{word}", cell.low, cell.high, cell.low)
        return Wire(word, cell.low, cell.high, cell.low)

    def declare(self, number: int, wire: Wire) -> Wire:
        wire.name = self.unique(wire.name)
        self.wires[number] = wire
        return wire


def make_scopes(netlist: Netlist) -> list[Scope]:
    """The modules that hold any logic, parents first."""
    scopes = [Scope(netlist, module) for module in netlist.modules]
    for cell in netlist.cells.values():
        scopes[cell.module].cells.append(cell)
    reads = _route(scopes, netlist)
    for scope in reversed(scopes):
        if scope.module.parent is not None and (scope.cells or scope.children):
            scopes[scope.module.parent].children.insert(0, scope)
        _name_own_wires(scope, reads)
    for scope in scopes:
        for child in scope.children:
            _name_inputs(child, scope)
    return [scope for scope in scopes if scope.cells or scope.children]


def _route(scopes: list[Scope], netlist: Netlist) -> dict[int, list[Run]]:
    """Makes a nameless port wherever a cell is read across modules. Returns each cell's reads."""
    reads: dict[int, list[Run]] = defaultdict(list)
    for reader in netlist.cells.values():
        for run in (run for bits in reader.inputs for run in runs(bits) if run.cell):
            reads[run.cell].append(run)
            home = netlist.cells[run.cell].module
            if home == reader.module:
                scopes[home].readers.setdefault(run.cell, reader)
            for ports in _ports_between(scopes, home, reader.module):
                port = ports.setdefault(run.cell, Wire("", run.low, run.high))
                port.low, port.high = min(port.low, run.low), max(port.high, run.high)
    return reads


def _ports_between(scopes: list[Scope], source: int, sink: int) -> Iterator[dict[int, Wire]]:
    # A module's number is above its parent's, so the higher of the two is never the other's parent.
    while source != sink:
        if source > sink:
            yield scopes[source].outputs
            source = scopes[source].module.parent or 0
        else:
            yield scopes[sink].inputs
            sink = scopes[sink].module.parent or 0


def _name_own_wires(scope: Scope, reads: dict[int, list[Run]]) -> None:
    """Names what the module and its children drive. A wire that is a whole output is that port."""
    driven: dict[int, Wire] = {}
    for cell in scope.cells:
        if cell.op in ("input", "output", "probe"):
            scope.unique(cell.detail.name)
            if cell.op == "input":
                scope.wires[cell.number] = Wire(escaped(cell.detail.name), 0, cell.width)
        elif cell.width:
            wire, number = scope.own_wire(cell), cell.number
            is_read_once = reads[number] == [Run(number, cell.low, cell.high)]
            if wire is None and is_read_once and number in scope.readers and cell.op != "pin":
                scope.inline.add(number)
            else:
                driven[number] = wire or scope.invented_wire(cell)

    passing = set()
    for child in scope.children:
        child.instance = scope.unique(child.instance)
        for number, port in child.outputs.items():
            passing.add(number)
            name, owner = port.name.rstrip("_"), child.instance.rstrip("_")
            name = name if owner.endswith(name) else f"{owner}__{name}"
            driven[number] = Wire(name, port.low, port.high, port.first)

    for number, span in scope.outputs.items():
        wire = driven[number]
        port = Wire(wire.name, span.low, span.high, wire.first + span.low - wire.low)
        member = scope.labelled(number, span.low, span.high, as_port=True)
        if member is not None and member.order != inf:
            port = member
        if port.width == wire.width and (port.name == wire.name or number in passing):
            scope.declare(number, port).select(port.low, port.high)
            del driven[number]
        else:
            port.name = scope.unique(port.name + "_o" * (port.name == wire.name))
        scope.outputs[number] = port
    for number, wire in driven.items():
        scope.declare(number, wire)


def _name_inputs(scope: Scope, parent: Scope) -> None:
    for number, span in scope.inputs.items():
        outer = parent.wires[number]
        first = outer.first + span.low - outer.low
        port = scope.labelled(number, span.low, span.high, as_port=True)
        port = port or Wire(identifier(outer.name), span.low, span.high, first)
        scope.inputs[number] = scope.declare(number, port)
