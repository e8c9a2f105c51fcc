"""Reads Amaranth's netlist. That is private to it, so no other module may touch it."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import pairwise
from typing import Any

from amaranth import Signal, Value
from amaranth.hdl import Fragment, _ir, _nir
from amaranth.lib import wiring

from tritbm.errors import InputError
from tritbm_hw.verilog.netlist import (
    PLACE_BITS,
    Bits,
    Cell,
    Instance,
    Label,
    Memory,
    Module,
    Netlist,
    Port,
    Read,
    Register,
    constant,
    is_constant,
    number_of,
)
from tritbm_hw.verilog.syntax import identifier

_RENAMED = {"m": "mux", "b": "r|"}
_DIVISIONS = ("u//", "s//", "u%", "s%")


def lower(component: wiring.Component, name: str, probes: Sequence[Signal]) -> Netlist:
    """`component` as the module `name`, which has a wire for each of `probes`."""
    members = {"_".join(path): (path, signal) for path, signal in _members(component)}
    ports = {port: (signal, None) for port, (_, signal) in members.items()}
    design = Fragment.get(component, None).prepare(ports=ports, hierarchy=(name,))
    source = _ir.build_netlist(design)
    lowering = _Lowering(source)
    lowering.add_modules(design)

    # Amaranth adds the ports of each clock domain that the design leaves to its user.
    added = [port for port in source.top.ports_i if port not in members]
    for port in [*added, *members]:
        path, signal = members.get(port, ((port,), None))
        is_signed = signal is not None and signal.shape().signed
        lowering.add_port(Port(port, path[0] if len(path) > 1 else "", is_signed))
    for signal in probes:
        probe = Port(signal.name, signed=signal.shape().signed)
        lowering.add(0, "probe", 0, source.signals[signal], detail=probe)
    for number, cell in enumerate(source.cells[1:], start=1):
        lowering.add_cell(number, cell)
    return lowering.netlist


def _members(component: Any) -> Iterator[tuple[tuple[str, ...], Signal]]:
    for path, _, member in component.signature.flatten(component):
        # A stream that is always ready has a constant there, which is no port.
        if isinstance(signal := Value.cast(member), Signal):
            yield tuple(map(str, path)), signal


class _Lowering:
    """A cell that needs no rewriting keeps its number, and so its nets."""

    def __init__(self, source: Any) -> None:
        self.netlist, self._source, self._count = Netlist(), source, len(source.cells)
        self._matches: dict[int, Bits] = {}
        self._write_ports: dict[int, int] = {}
        # A register shares this very dictionary with its signal, and has no other link to it.
        self._signal_names = {id(signal.attrs): signal.name for signal in source.signals}

    def add(
        self, module: int, op: str, width: int, *inputs: Bits, detail: Any = None, number: int = 0
    ) -> Cell:
        self._count += 1
        cell = Cell(number or self._count, module, op, width, list(map(tuple, inputs)), detail)
        self.netlist.cells[cell.number] = cell
        return cell

    def _alias(self, number: int, bits: Bits, start: int = 0) -> None:
        self.netlist.aliases.update(enumerate(bits, (number << PLACE_BITS) + start))

    def add_modules(self, design: Any) -> None:
        components = {
            info.name: origin
            for fragment, info in design.fragments.items()
            for origin in fragment.origins or ()
            if isinstance(origin, wiring.Component)
        }
        members = {path: list(_members(component)) for path, component in components.items()}
        for module in self._source.modules:
            names: dict[int, tuple[str, int | None, bool]] = {}
            for child in (self._source.modules[number].name for number in module.submodules):
                for path, signal in members.get(child, ()):
                    name = f"{identifier(child[-1])}__{identifier('_'.join(path))}"
                    names[id(signal)] = name, None, True
            for place, (path, signal) in enumerate(members.get(module.name, ())):
                names[id(signal)] = identifier("_".join(path)), place, False
            labels = []
            for signal in module.signal_names:
                name, port, of_child = names.get(id(signal)) or (
                    identifier(signal.name),
                    None,
                    False,
                )
                for path, field in self._source.signal_fields[signal].items():
                    labels.append(
                        Label("_".join([name, *map(str, path)]), field.value, port, of_child)
                    )
            described = type(components[module.name]).__doc__ if module.name in components else ""
            summary = (described or "").partition("\n")[0]
            self.netlist.modules.append(Module(module.name, module.parent, summary, labels))

    def add_port(self, port: Port) -> None:
        top = self._source.top
        if port.name in top.ports_i:
            start, width = top.ports_i[port.name]
            self._alias(0, self.add(0, "input", width, detail=port).bits, start)
        else:
            self.add(0, "output", 0, top.ports_o[port.name], detail=port)

    def add_cell(self, number: int, cell: Any) -> None:
        module, cells = cell.module_idx, self.netlist.cells

        def keep(op: str, width: int, *inputs: Bits, detail: Any = None) -> Cell:
            return self.add(module, op, width, *inputs, detail=detail, number=number)

        match cell:
            case _nir.Operator(operator=op) if op in _DIVISIONS:
                self._alias(number, self._division(cell))
            case _nir.Operator(operator=op):
                keep(_RENAMED.get(op, op), cell.width, *cell.inputs)
            case _nir.Part():
                self._alias(number, self._part(cell))
            case _nir.Matches() | _nir.PriorityMatch():
                """They are read with the assignments that they steer."""
            case _nir.AssignmentList():
                self._alias(number, self._assignments(cell))
            case _nir.FlipFlop():
                name = identifier(self._signal_names[id(cell.attributes)])
                register = Register(name, cell.init, cell.clk_edge, cell.attributes)
                inputs = (cell.clk,), (cell.arst,), cell.data
                keep("register", len(cell.data), *inputs, detail=register)
            case _nir.Memory():
                memory = Memory(identifier(cell.name), cell.width, cell.init, cell.attributes, [])
                keep("memory", 0, detail=memory)
            case _nir.SyncWritePort():
                written = cells[cell.memory]
                self._write_ports[number] = len(written.detail.edges)
                written.detail.edges.append(cell.clk_edge)
                written.inputs += map(tuple, [[cell.clk], cell.en, cell.addr or [0], cell.data])
            case _nir.SyncReadPort():
                ports = [self._write_ports[port] for port in cell.transparent_for]
                read = Read(cells[cell.memory], cell.clk_edge, ports)
                keep("read", cell.width, (cell.clk,), (cell.en,), cell.addr or (0,), detail=read)
            case _nir.AsyncReadPort():
                keep(
                    "read", cell.width, (), (1,), cell.addr or (0,), detail=Read(cells[cell.memory])
                )
            case _nir.Instance() if not cell.ports_io:
                fields = cell.parameters, cell.attributes, list(cell.ports_i)
                instance = Instance(cell.type, identifier(cell.name), *fields, {})
                kept = keep("instance", 0, *cell.ports_i.values(), detail=instance)
                for name, (start, width) in cell.ports_o.items():
                    instance.outputs[name] = self.add(module, "pin", width, detail=kept)
                    self._alias(number, instance.outputs[name].bits, start)
            case _:
                raise InputError(
                    f"{'.'.join(self.netlist.modules[module].path)} has a Print, an Assert or an "
                    "IOPort, which tritbm does not write as Verilog. Export the core, put a "
                    "`tritbm_hw.core.ExportedCore` in its place, and use Amaranth's own converter."
                )

    def _division(self, cell: Any) -> Bits:
        """Amaranth rounds down, and gives 0 for a divisor of 0. Verilog does neither."""
        (dividend, divisor), width, sign = cell.inputs, cell.width, cell.operator[0]

        def gate(op: str, *inputs: Bits, width: int = width) -> Bits:
            return self.add(cell.module_idx, op, width, *inputs).bits

        is_remainder = cell.operator.endswith("%")
        remainder = gate(f"{sign}%", dividend, divisor)
        result = remainder if is_remainder else gate(f"{sign}/", dividend, divisor)
        if sign == "s":
            signs_differ = gate("^", dividend[-1:], divisor[-1:], width=1)
            rounded_up = gate("&", signs_differ, gate("r|", remainder, width=1), width=1)
            lowered = gate("+", result, divisor if is_remainder else constant(-1, width))
            result = gate("mux", rounded_up, lowered, result)
        return gate("mux", gate("r|", divisor, width=1), result, constant(0, width))

    def _part(self, cell: Any) -> Bits:
        module, value, offset = cell.module_idx, tuple(cell.value), tuple(cell.offset)
        if (cell.width, cell.stride, len(value)) == (1, 1, 1 << len(offset)) and is_constant(value):
            return (
                self.add(module, "lut", 1, offset, detail=number_of(value)).bits
                if offset
                else value
            )
        doublings = (cell.stride & -cell.stride).bit_length() - 1
        if (odd := cell.stride >> doublings) > 1:
            offset += constant(0, odd.bit_length())
            offset = self.add(module, "*", len(offset), offset, constant(odd, len(offset))).bits
        value += (value[-1] if cell.value_signed else 0,) * (cell.width - len(value))
        shift, amount = "s>>" if cell.value_signed else "u>>", constant(0, doublings) + offset
        return self.add(module, shift, len(value), value, amount).bits[: cell.width]

    def _assignments(self, cell: Any) -> Bits:
        """A tree of multiplexers for each range of bits that is only ever assigned whole."""
        width = len(cell.default)
        ends = (end for a in cell.assignments for end in (a.start, a.start + len(a.value)))
        result: Bits = ()
        for low, high in pairwise(sorted({0, width, *(min(end, width) for end in ends)})):
            pending = [
                (a.cond, tuple(a.value)[low - a.start : high - a.start])
                for a in reversed(cell.assignments)
                if a.start <= low < a.start + len(a.value)
            ]
            result += self._apply(cell.module_idx, pending, 1, tuple(cell.default)[low:high])
        return result

    def _apply(self, module: int, pending: list[tuple[int, Bits]], case: int, value: Bits) -> Bits:
        """`value` after the assignments inside `case`, which it takes off the end of `pending`."""
        cells = self._source.cells
        while pending:
            inner = pending[-1][0]
            if inner == case:
                value = pending.pop()[1]
                continue
            while inner != 1 and cells[inner >> PLACE_BITS].en != case:
                inner = cells[inner >> PLACE_BITS].en
            if inner == 1:
                break
            switch = inner >> PLACE_BITS
            branches = [
                (match, self._apply(module, pending, switch << PLACE_BITS | place, value))
                for place, match in enumerate(cells[switch].inputs)
            ]
            for match, chosen in reversed(branches):
                if match == 1:
                    value = chosen
                elif chosen != value:
                    value = self.add(
                        module, "mux", len(value), self._match(match), chosen, value
                    ).bits
        return value

    def _match(self, net: int) -> Bits:
        if net not in self._matches:
            cell = self._source.cells[net >> PLACE_BITS]

            def gate(op: str, *inputs: Bits) -> Bits:
                return self.add(cell.module_idx, op, 1, *inputs).bits

            def test(pattern: str) -> Bits:
                cares = [(place, int(c)) for place, c in enumerate(pattern[::-1]) if c != "-"]
                bits = tuple(cell.value[place] for place, _ in cares)
                return gate("==", bits, tuple(level for _, level in cares))

            tests = list(map(test, cell.patterns)) or [(0,)]
            self._matches[net] = reduce(lambda either, other: gate("|", either, other), tests)
        return self._matches[net]
