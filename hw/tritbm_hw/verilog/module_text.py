"""One module as text: its ports, wires, logic, registers, memories and instances, in that order."""

import re
from collections.abc import Iterator, Mapping
from itertools import groupby

from tritbm_hw.streams.pipeline import DATAPATH, REPLICA_PREFIX
from tritbm_hw.verilog.expressions import Expressions
from tritbm_hw.verilog.memories import is_procedural, memory_lines
from tritbm_hw.verilog.netlist import Cell
from tritbm_hw.verilog.registers import branching_cells, register_block
from tritbm_hw.verilog.scopes import Scope, Wire
from tritbm_hw.verilog.syntax import (
    attributes,
    escaped,
    indented,
    literal,
    parameter_value,
    vector,
    wrapped,
)

_NOT_LOGIC = {"input", "output", "probe", "register", "memory", "read", "instance", "pin"}
_INTERFACES = {
    "s_axis": "AXI4-Stream in: a packet for each sample",
    "m_axis": "AXI4-Stream out: a packet for each packet in",
    "w_axis": "AXI4-Stream in: the weights, as one packet",
    "s_axi": "AXI4-Lite",
    "wb": "Wishbone",
}
# Verilator takes quadratic time over a wide concatenation.
_UNUSED_A_WIRE = 32
# And Yosys over a long block.
_VALUES_A_BLOCK = 64


def module_text(scope: Scope, needs_reset: bool) -> str:
    cells: dict[str, list[Cell]] = {op: [] for op in _NOT_LOGIC}
    logic, branching = Expressions(scope), branching_cells(scope)
    for cell in scope.cells:
        if cell.op in _NOT_LOGIC:
            cells[cell.op].append(cell)
        elif cell.number not in branching:
            logic.add(cell)

    # Yosys reads initial values in quadratic time: minutes for a wired core, not seconds.
    starts = {} if scope.module.path[-1] == DATAPATH else _initial_values(cells["register"])
    declared = {} if needs_reset else starts
    body = [
        list(_initial_blocks(scope, starts)) if needs_reset else [],
        logic.assignments,
        indented(line for cell in cells["register"] for line in register_block(cell, logic)),
        *(
            indented(memory_lines(m, [r for r in cells["read"] if r.detail.memory is m], logic))
            for m in cells["memory"]
        ),
        *(_foreign_instance(cell, logic) for cell in cells["instance"]),
        *(_child_instance(child, scope) for child in scope.children),
        list(_outputs(cells["output"], logic)),
        list(_probes(cells["probe"], logic)),
        list(_unused(scope, cells["probe"])),
    ]
    sections = [logic.table_declarations(), _declarations(scope, declared), *body]
    text = "\n\n".join("\n".join(map(_fitted, lines)) for lines in sections if lines)
    return f"\n{_head(scope, declared)}\n{text}\nendmodule\n"


def _fitted(line: str) -> str:
    """A comment or a macro ends with its line."""
    return line if "`" in line or "//" in line else wrapped(line)


def _head(scope: Scope, starts: Mapping[int, str]) -> str:
    lines, summary = [], scope.module.summary.replace("`", "'")
    is_top = scope.module.parent is None
    if summary and summary.isascii() and not is_top:
        lines.append(f"// {summary}")
    if scope.module.path[-1].startswith(REPLICA_PREFIX):
        lines.append('(* keep_hierarchy = "yes" *)')
    ports = list(_top_ports(scope) if is_top else _inner_ports(scope, starts))
    listed = "\n".join(ports).removesuffix(",")
    return "\n".join([*lines, f"module {scope.name}(", listed, ");"])


def _top_ports(scope: Scope) -> Iterator[str]:
    ports = (cell for cell in scope.cells if cell.op in ("input", "output"))
    for place, (group, members) in enumerate(groupby(ports, lambda cell: cell.detail.group)):
        if place:
            yield ""
        if group in _INTERFACES:
            yield f"  // {_INTERFACES[group]}"
        for cell in members:
            shape = "signed " * cell.detail.signed + vector(cell.width or len(cell.inputs[0]))
            yield f"  {cell.op:6} wire {shape}{escaped(cell.detail.name)},"


def _ordered_ports(scope: Scope) -> list[tuple[int, Wire]]:
    ports = [*scope.inputs.items(), *scope.outputs.items()]
    return sorted(ports, key=lambda port: (port[1].order, port[1].order < 0 and port[1].name))


def _inner_ports(scope: Scope, starts: Mapping[int, str]) -> Iterator[str]:
    for number, port in _ordered_ports(scope):
        direction = "input " if number in scope.inputs else "output"
        if scope.wires[number] is port:
            yield f"  {_declaration(scope, number, starts, f'{direction} ')},"
        else:
            yield f"  {direction} wire {vector(port.width, port.first)}{port.name},"


def _declarations(scope: Scope, starts: Mapping[int, str]) -> list[str]:
    """Registers come first."""
    lines = []
    for number, wire in scope.wires.items():
        is_port = number in scope.inputs or scope.outputs.get(number) is wire
        if not is_port and scope.netlist.cells[number].op != "input":
            lines.append(f"  {_declaration(scope, number, starts)};")
    return sorted(lines, key=lambda line: line.startswith("  wire"))


def _declaration(scope: Scope, number: int, starts: Mapping[int, str], direction: str = "") -> str:
    cell, wire = scope.netlist.cells[number], scope.wires[number]
    named = vector(wire.width, wire.first) + wire.name
    is_own = scope.netlist.modules[cell.module] is scope.module
    if is_own and cell.op == "register":
        declared = f"{attributes(cell.detail.attributes)}{direction}reg {named}"
        return f"{declared} = {starts[number]}" if number in starts else declared
    kind = "reg" if is_own and cell.op == "read" and is_procedural(cell) else "wire"
    return f"{direction}{kind} {named}"


def _initial_values(registers: list[Cell]) -> dict[int, str]:
    return {
        cell.number: literal(cell.detail.init % 2**cell.high >> cell.low, cell.high - cell.low)
        for cell in registers
    }


def _initial_blocks(scope: Scope, starts: Mapping[int, str]) -> Iterator[str]:
    values = [f"    {scope.wires[number].name} = {value};" for number, value in starts.items()]
    for first in range(0, len(values), _VALUES_A_BLOCK):
        yield from ("  initial begin", *values[first : first + _VALUES_A_BLOCK], "  end")


def _instance(head: str, connections: Mapping[str, str]) -> list[str]:
    lines = [f"    .{port}({value})," for port, value in connections.items()]
    return [f"  {head} (", *lines[:-1], *(line[:-1] for line in lines[-1:]), "  );"]


def _child_instance(child: Scope, scope: Scope) -> list[str]:
    connections = {
        port.name: scope.wires[number].select(port.low, port.high)
        if number in child.inputs
        else scope.wires[number].name
        for number, port in _ordered_ports(child)
    }
    return _instance(f"{child.name} {child.instance}", connections)


def _foreign_instance(cell: Cell, logic: Expressions) -> list[str]:
    instance, scope = cell.detail, logic.scope
    values = ", ".join(f".{key}({parameter_value(v)})" for key, v in instance.parameters.items())
    kind = attributes(instance.attributes) + escaped(instance.type) + f" #({values})" * bool(values)
    connections = dict(zip(instance.inputs, map(logic.value, cell.inputs), strict=True))
    connections |= {name: scope.wires[pin.number].name for name, pin in instance.outputs.items()}
    return _instance(f"{kind} {scope.unique(instance.name)}", connections)


def _outputs(top_outputs: list[Cell], logic: Expressions) -> Iterator[str]:
    for cell in top_outputs:
        yield f"  assign {escaped(cell.detail.name)} = {logic.value(cell.inputs[0])};"
    for number, port in logic.scope.outputs.items():
        if (wire := logic.scope.wires[number]) is not port:
            yield f"  assign {port.name} = {wire.select(port.low, port.high)};"


def _probes(probes: list[Cell], logic: Expressions) -> Iterator[str]:
    if probes:
        yield "  // Probes, which show a simulation each layer's work. Synthesis removes them."
    for cell in probes:
        shape = "signed " * cell.detail.signed + vector(len(cell.inputs[0]))
        yield f"  wire {shape}{cell.detail.name} = {logic.value(cell.inputs[0])};"


def _unused(scope: Scope, probes: list[Cell]) -> Iterator[str]:
    parts = [cell.detail.name for cell in probes]
    for wire in scope.wires.values():
        # The mask's digits, from bit 0.
        unread = f"{(1 << wire.high) - (1 << wire.low) & ~wire.read:b}"[::-1]
        parts += (wire.part(*span.span()) for span in re.finditer("1+", unread))
    if parts:
        yield "  // No logic needs these bits. Linters know that by the name."
    for start in range(0, len(parts), _UNUSED_A_WIRE):
        listed = ", ".join(parts[start : start + _UNUSED_A_WIRE])
        yield f"  wire {scope.unique(f'unused_{start // _UNUSED_A_WIRE}')} = &{{1'b0, {listed}}};"
