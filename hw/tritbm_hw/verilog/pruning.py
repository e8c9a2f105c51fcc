"""Takes out of a netlist what is constant or repeated, and what nothing reads."""

import operator
from collections.abc import Callable

from tritbm_hw.verilog.netlist import (
    PLACE_BITS,
    PLACE_MASK,
    Bits,
    Cell,
    Netlist,
    constant,
    is_constant,
    number_of,
)

# The inputs, from this one on, in which bit `n` bears on bit `n` of the result alone.
_BITWISE = {"~": 0, "&": 0, "|": 0, "^": 0, "mux": 1, "register": 2}
# The inputs, up to this one, in which a bit bears only on bits of the result that are no lower.
_CARRYING = {"+": 2, "-": 2, "*": 2, "<<": 1}
_ROOTS = ("input", "output", "probe", "instance", "pin")

_ARITHMETIC: dict[str, Callable[..., int]] = {
    "~": operator.invert,
    "^": operator.xor,
    "+": operator.add,
    "-": lambda first, second=None: -first if second is None else first - second,
    "*": operator.mul,
    "r^": int.bit_count,
}
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def fold_constants(netlist: Netlist) -> None:
    """Replaces each cell whose result is a constant, one of its inputs, or another cell's."""
    seen: dict[tuple[object, ...], Cell]
    is_changing = True
    while is_changing:
        is_changing, seen = False, {}
        for cell in list(netlist.cells.values()):
            cell.inputs = list(map(netlist.resolve, cell.inputs))
            result = _folded(cell)
            # An inverted wire is shorter to repeat than to name.
            if result is None and cell.detail is None and cell.op != "~":
                twin = seen.setdefault((cell.module, cell.op, *cell.inputs), cell)
                result = None if twin is cell else twin.bits
            if result is not None:
                netlist.aliases.update(zip(cell.bits, result, strict=True))
                del netlist.cells[cell.number]
                is_changing = True


def _folded(cell: Cell) -> Bits | None:
    match cell.op, cell.inputs:
        case "mux", [select, high, low]:
            if is_constant(select) or high == low:
                return high if select == (1,) else low
            return select if (high, low) == ((1,), (0,)) else None
        case "&" | "|" as op, [left, right]:
            return _masked(left, right, absorbing=int(op == "|"))
        case "r&" | "r|" as op, [bits]:
            absorbing = int(op == "r|")
            rest = {*bits} - {1 - absorbing} or {1 - absorbing}
            return (absorbing,) if absorbing in rest else tuple(rest) if len(rest) == 1 else None
        case "==" | "!=" as op, [left, right]:
            unsettled = [(a, b) for a, b in zip(left, right, strict=True) if a != b]
            if not unsettled or any(map(is_constant, unsettled)):
                return (int((op == "!=") == bool(unsettled)),)
            is_itself = len(unsettled) == 1 and min(unsettled[0]) == (op == "==")
            return (max(unsettled[0]),) if is_itself else None
        case "+" | "-" | "<<" | "u>>" | "s>>", [value, amount] if not any(amount):
            return tuple(value)
        case "*", [value, factor] if factor == constant(1, cell.width):
            return tuple(value)
        case "*", factors if not all(map(any, factors)):
            return constant(0, cell.width)
        case op, [left, right] if op[1:] in _ORDERS and op[0] in "us":
            (least, most), (other_least, other_most) = (_range(b, op[0]) for b in (left, right))
            answers = {
                _ORDERS[op[1:]](*pair) for pair in [(least, other_most), (most, other_least)]
            }
            return (int(answers.pop()),) if len(answers) == 1 else None
        case op, inputs if op in _ARITHMETIC and all(map(is_constant, inputs)):
            return constant(_ARITHMETIC[op](*map(number_of, inputs)), cell.width)
    return None


def _masked(left: Bits, right: Bits, absorbing: int) -> Bits | None:
    """An AND or an OR, if each of its bits has a constant input."""
    pairs = list(zip(left, right, strict=True))
    if any(min(pair) > 1 for pair in pairs):
        return None
    return tuple(absorbing if absorbing in pair else max(pair) for pair in pairs)


def _range(bits: Bits, sign: str) -> tuple[int, int]:
    """The least and the most that `bits` can be."""
    weights = [1 << place for place in range(len(bits))]
    if sign == "s":
        weights[-1] *= -1
    known = sum(weight for net, weight in zip(bits, weights, strict=True) if net == 1)
    free = [weight for net, weight in zip(bits, weights, strict=True) if net > 1]
    return known + sum(w for w in free if w < 0), known + sum(w for w in free if w > 0)


def remove_dead_logic(netlist: Netlist) -> None:
    """Keeps what the ports, probes and instances depend on, and trims each cell to what is read."""
    cells = netlist.cells
    pending = {cell.number: cell for cell in cells.values() if cell.op in _ROOTS}
    for cell in pending.values():
        cell.high = cell.width
    live = set(pending)
    while pending:
        _, reader = pending.popitem()
        if reader.op == "read" and (memory := reader.detail.memory).number not in live:
            live.add(memory.number)
            pending[memory.number] = memory
        for net in {net for bits in _live_inputs(reader) for net in bits if net > 1}:
            cell, place = cells[net >> PLACE_BITS], net & PLACE_MASK
            if not cell.low <= place < cell.high:
                _widen(cell, place)
                live.add(cell.number)
                pending[cell.number] = cell
    netlist.cells = {number: cell for number, cell in cells.items() if number in live}
    for cell in netlist.cells.values():
        cell.inputs = _live_inputs(cell)


def _widen(cell: Cell, place: int) -> None:
    if cell.op in _BITWISE:
        cell.low = min(cell.low, place) if cell.high else place
    is_whole = cell.op not in _BITWISE and cell.op not in _CARRYING
    cell.high = cell.width if is_whole else max(cell.high, place + 1)


def _live_inputs(cell: Cell) -> list[Bits]:
    trimmed = range(
        _BITWISE.get(cell.op, 0), 3 if cell.op in _BITWISE else _CARRYING.get(cell.op, 0)
    )
    return [
        bits[cell.low : cell.high] if n in trimmed else bits for n, bits in enumerate(cell.inputs)
    ]
