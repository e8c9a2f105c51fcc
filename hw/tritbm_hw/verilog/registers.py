"""Registers, as `always` blocks whose multiplexers are `if` statements."""

from collections.abc import Iterator
from itertools import groupby

from tritbm_hw.verilog.expressions import Expressions
from tritbm_hw.verilog.netlist import PLACE_BITS, Bits, Cell, constant
from tritbm_hw.verilog.scopes import Scope
from tritbm_hw.verilog.syntax import indented


def branching_cells(scope: Scope) -> set[int]:
    """The multiplexers that serve only to choose what a register takes."""
    found = set()
    registers = (cell for cell in scope.cells if cell.op == "register")
    pending = [bits for cell in registers for _, bits in _parts(scope, cell)]
    while pending:
        if mux := _sole_mux(scope, pending.pop()):
            found.add(mux.number)
            pending += mux.inputs[1:]
    return found


def register_block(cell: Cell, logic: Expressions) -> list[str]:
    clock, reset, _ = cell.inputs
    events = f"{cell.detail.edge}edge {logic.value(clock)}"
    lines = [
        line for low, bits in _parts(logic.scope, cell) for line in _takes(cell, low, bits, logic)
    ]
    if reset != (0,):
        events += f" or posedge {logic.value(reset)}"
        initial = constant(cell.detail.init, cell.high)[cell.low :]
        (restart,) = _takes(cell, cell.low, initial, logic)
        lines = [f"if ({logic.value(reset)}) {restart}", *_under("else", lines)]
    is_one_statement = sum(not line.startswith((" ", "else", "end")) for line in lines) == 1
    if is_one_statement and len(lines) > 1:
        return [f"always @({events})", *indented(lines)]
    return _under(f"always @({events})", lines)


def _parts(scope: Scope, register: Cell) -> Iterator[tuple[int, Bits]]:
    """Splits a register's data where a multiplexer starts or ends. Yields each part's first bit."""

    def chooser(net: int) -> int:
        number = net >> PLACE_BITS
        return number if number in scope.inline and scope.netlist.cells[number].op == "mux" else 0

    low = register.low
    for _, nets in groupby(register.inputs[2], chooser):
        bits = tuple(nets)
        yield low, bits
        low += len(bits)


def _sole_mux(scope: Scope, bits: Bits) -> Cell | None:
    if (number := bits[0] >> PLACE_BITS) not in scope.inline:
        return None
    cell = scope.netlist.cells[number]
    return cell if cell.op == "mux" and cell.high - cell.low == len(bits) else None


def _takes(register: Cell, low: int, bits: Bits, logic: Expressions) -> list[str]:
    """One statement that gives `bits` to the register from bit `low`, unless it has them."""
    scope, high = logic.scope, low + len(bits)
    lines: list[str] = []
    while mux := _sole_mux(scope, bits):
        select, chosen, bits = mux.inputs
        head = f"{'else ' * bool(lines)}if ({logic.value(select)})"
        lines += _under(head, _takes(register, low, chosen, logic))
    if bits == register.bits[low:high]:
        return lines
    assignment = f"{scope.wires[register.number].part(low, high)} <= {logic.value(bits)};"
    return [*lines, "else " * bool(lines) + assignment]


def _under(head: str, lines: list[str]) -> list[str]:
    # A bare `if` would capture the `else` that follows it.
    if len(lines) == 1 and not (lines[0].startswith("if ") and "if " in head):
        return [f"{head} {lines[0]}"]
    return [f"{head} begin", *indented(lines), "end"] if lines else [f"{head} begin end"]
