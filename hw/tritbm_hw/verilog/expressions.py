"""A module's combinational logic as Verilog, with every operand as wide as its operator wants."""

from tritbm_hw.verilog.netlist import PLACE_BITS, Bits, Cell, Run, runs
from tritbm_hw.verilog.scopes import Scope
from tritbm_hw.verilog.syntax import literal, vector

# Verilog would take the width or the sign of these from the expression around them.
_NEVER_INLINE = ("*", "s>>", "s/", "s%")
_LONGEST_INLINE = 72


class Expressions:
    """Gives each cell of `scope` an assignment, or keeps its text for the one that reads it."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.assignments: list[str] = []
        self.tables: dict[tuple[int, int], str] = {}
        self._texts: dict[int, str] = {}

    def add(self, cell: Cell) -> None:
        text, scope = self._text(cell), self.scope
        is_simple = len(text) <= _LONGEST_INLINE and cell.op not in _NEVER_INLINE
        if cell.number in scope.inline and is_simple:
            self._texts[cell.number] = text
        else:
            self.assignments.append(f"  assign {self._wire_name(cell.number)} = {text};")

    def value(self, bits: Bits) -> str:
        """`bits` as a whole expression."""
        parts = [self._run(run) for run in runs(bits)]
        return parts[0] if len(parts) == 1 else f"{{{', '.join(reversed(parts))}}}"

    def table_declarations(self) -> list[str]:
        return [
            f"  localparam {vector(size)}{name} = {size}'h{table:x};"
            for (size, table), name in sorted(self.tables.items())
        ]

    def _wire_name(self, number: int) -> str:
        scope = self.scope
        if number in scope.inline:
            scope.inline.remove(number)
            scope.declare(number, scope.invented_wire(scope.netlist.cells[number]))
        return scope.wires[number].name

    def _run(self, run: Run) -> str:
        if not run.cell:
            return literal(run.times, run.high)
        if run.cell in self._texts:
            return self._texts[run.cell]
        # A cell that is read before it is written out needs a wire after all.
        self._wire_name(run.cell)
        part = self.scope.wires[run.cell].select(run.low, run.high)
        return part if run.times == 1 else f"{{{run.times}{{{part}}}}}"

    def _operand(self, bits: Bits, brackets: str = "()", bare: str = "~") -> str:
        """`bits`, in `brackets` if they are an operator's other than `bare`."""
        text, number = self.value(bits), bits[0] >> PLACE_BITS
        op = self.scope.netlist.cells[number].op if text is self._texts.get(number) else bare
        if op not in (bare, "lut"):
            return f"{brackets[0]}{text}{brackets[1]}"
        return text

    def _signed(self, bits: Bits) -> str:
        return f"$signed({self.value(bits)})"

    def _text(self, cell: Cell) -> str:
        match cell.op, cell.inputs:
            case "mux", inputs:
                return "{} ? {} : {}".format(*map(self._operand, inputs))
            case "lut", [index]:
                key = 1 << len(index), cell.detail
                if key not in self.tables:
                    self.tables[key] = self.scope.unique(f"LUT{len(index)}_{cell.detail:X}")
                return f"{self.tables[key]}[{self.value(index)}]"
            case "*", [left, right]:
                return self._product(left, right)
            case "s>>", [value, amount]:
                return f"{self._signed(value)} >>> {self._operand(amount)}"
            case op, [only]:
                return op.removeprefix("r") + self._operand(only, bare="")
            case op, [left, right] if op.startswith("s"):
                return f"{self._signed(left)} {op[1:]} {self._signed(right)}"
        operator = f" {cell.op.removeprefix('u')} "
        return operator.join(map(self._operand, cell.inputs))

    def _product(self, *factors: Bits) -> str:
        """Synthesis counts DSPs by the operands' widths, so these are left unextended."""
        unsigned = [_shortened(bits, signed=False) for bits in factors]
        signed = [_shortened(bits, signed=True) for bits in factors]
        if sum(map(len, signed)) < sum(map(len, unsigned)):
            return " * ".join(map(self._signed, signed))
        return " * ".join(self._operand(bits, "{}", bare="") for bits in unsigned)


def _shortened(bits: Bits, signed: bool) -> Bits:
    while len(bits) > 1 and bits[-1] == (bits[-2] if signed else 0):
        bits = bits[:-1]
    return bits
