"""A circuit of look-up tables and adders, which folds constants and never builds a gate twice."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

# A wire's number times two, plus one if it is read inverted: `bit ^ 1` is its complement, for free.
Bit = int
# Wire 0 is always low.
LOW, HIGH = 0, 1

# Delays are in tenths of a look-up table with the wire that leads to it.
LUT_DELAY = 10


class Lut(NamedTuple):
    """Gives bit number `inputs` of `table`, where the first wire is the lowest digit."""

    inputs: tuple[int, ...]
    table: int
    output: int

    @property
    def outputs(self) -> tuple[int, ...]:
        return (self.output,)

    @property
    def tables(self) -> int:
        return 1

    @property
    def delay(self) -> int:
        return LUT_DELAY


class Table(NamedTuple):
    """Like a `Lut`, but with no wire of its own: it lies in the table of a place of an adder."""

    inputs: tuple[int, ...]
    table: int


class Adder(NamedTuple):
    """A carry chain. Its operands are as wide as its `outputs`, and none is an inverted wire."""

    left: tuple[Bit, ...]
    right: tuple[Bit | Table, ...]
    subtracts: bool
    outputs: tuple[int, ...]
    carry: Bit = LOW

    @property
    def inputs(self) -> tuple[int, ...]:
        read = (*self.left, *self.right, self.carry)
        wires = (w for b in read for w in (b.inputs if isinstance(b, Table) else [b >> 1]) if w)
        return tuple(dict.fromkeys(wires))

    @property
    def tables(self) -> int:
        """Its places, but for those at the top that only give the carry."""
        places = enumerate(zip(self.left, self.right, strict=True), start=1)
        return max((place for place, pair in places if not {*pair} <= {LOW, HIGH}), default=0)

    @property
    def delay(self) -> int:
        return 12 + len(self.outputs) // 2


Gate = Lut | Adder


def truth_table(function: Callable[..., object], inputs: int) -> int:
    rows = ([row >> place & 1 for place in range(inputs)] for row in range(1 << inputs))
    return sum(bool(function(*levels)) << row for row, levels in enumerate(rows))


_MUX = truth_table(lambda choice, low, high: high if choice else low, 3)
_MUX_OF_FOUR = truth_table(lambda low, high, *choices: choices[low + 2 * high], 6)
MAJORITY = truth_table(lambda a, b, c: a + b + c >= 2, 3)
# These serve for fewer inputs too.
_ANY, _PARITY = (1 << 64) - 2, truth_table(lambda *levels: sum(levels) % 2, 6)


class Netlist:
    """Its tables have up to `lut_inputs` inputs.

    `gates` come after all that they read. `arrivals` holds each wire's delay from the inputs.
    """

    def __init__(self, lut_inputs: int) -> None:
        self.lut_inputs = lut_inputs
        self.gates: list[Gate] = []
        self.arrivals = [0]
        self._luts: dict[tuple[tuple[int, ...], int], int] = {}
        self._drivers: dict[int, Lut] = {}
        self._adders: dict[Adder, Adder] = {}

    def inputs(self, count: int) -> list[Bit]:
        return [2 * wire for wire in self._new_wires(count, 0)]

    def arrival(self, *bits: Bit) -> int:
        return max((self.arrivals[bit >> 1] for bit in bits), default=0)

    def lut(self, table: int, *bits: Bit) -> Bit:
        """Bit number `bits` of `table`."""
        wires, table = _over_wires(table, bits)
        if len(wires) < 2:
            return (2 * wires[0] if wires else LOW) + (table & 1)
        return 2 * self._lut(wires, table)

    def mux(self, choice: Bit, low: Bit, high: Bit) -> Bit:
        return self.lut(_MUX, choice, low, high)

    def any(self, bits: Sequence[Bit]) -> Bit:
        return self._tree(_ANY, bits)

    def all(self, bits: Sequence[Bit]) -> Bit:
        return self.any([bit ^ 1 for bit in bits]) ^ 1

    def parity(self, bits: Sequence[Bit]) -> Bit:
        return self._tree(_PARITY, bits)

    def lookup(self, bits: Sequence[Bit], table: int) -> Bit:
        """Like `lut`, for any number of bits."""
        if len(bits) <= self.lut_inputs:
            return self.lut(table, *bits)
        # A table of six inputs chooses among four, and so decides two bits at once.
        chosen = min(self.lut_inputs // 3, len(bits) - self.lut_inputs)
        rows = 1 << len(bits) - chosen
        parts = (table >> rows * part & (1 << rows) - 1 for part in range(1 << chosen))
        choices = [self.lookup(bits[:-chosen], part) for part in parts]
        return self.lut((_MUX, _MUX_OF_FOUR)[chosen - 1], *bits[-chosen:], *choices)

    def add(self, left: Sequence[Bit], right: Sequence[Bit], subtracts: bool) -> list[Bit]:
        """The sum or difference of two numbers of one width, lowest bit first, in that width."""
        passed = []
        for ours, theirs in zip(left, right, strict=True):
            if theirs != LOW and (subtracts or ours != LOW):
                break
            passed.append(ours | theirs)
        left, right = left[len(passed) :], right[len(passed) :]
        if len(left) <= 2 or max(*left, *right) <= HIGH:
            return passed + self._ripple(left, right, subtracts)
        upright = self._upright
        adder = Adder(tuple(map(upright, left)), tuple(map(upright, right)), subtracts, ())
        return passed + self._chain(adder, self.arrival(*left, *right))

    def add_tables(
        self, left: Sequence[Bit], tables: Sequence[tuple[int, Sequence[Bit]]], carry: Bit = LOW
    ) -> list[Bit]:
        """`left + carry`, plus a number one digit longer that `tables` look up from their bits.

        Neither `left` nor `carry` may be inverted. A digit takes one table, with its place's sum.
        """
        digits = (_over_wires(table, bits) for table, bits in tables)
        *right, top = (digit if digit.inputs else digit.table for digit in digits)
        # Yosys gives the chain's own input to the shorter operand, so a leading zero becomes a one.
        adder = Adder((*left, LOW), (*right, top or HIGH), False, (), carry)
        *total, last = self._chain(adder, self.arrival(*(2 * wire for wire in adder.inputs)))
        return [*total, last ^ (top == LOW)]

    def _chain(self, unbuilt: Adder, start: int) -> list[Bit]:
        if unbuilt not in self._adders:
            wires = self._new_wires(len(unbuilt.left), 0)
            self._adders[unbuilt] = adder = unbuilt._replace(outputs=tuple(wires))
            self.gates.append(adder)
            self.arrivals[wires.start :] = [start + adder.delay] * len(wires)
        return [2 * wire for wire in self._adders[unbuilt].outputs]

    def _ripple(self, left: Sequence[Bit], right: Sequence[Bit], subtracts: bool) -> list[Bit]:
        total, carry = [], int(subtracts)
        for ours, theirs in zip(left, right, strict=True):
            total.append(self.parity([ours, theirs ^ subtracts, carry]))
            carry = self.lut(MAJORITY, ours, theirs ^ subtracts, carry)
        return total

    def _tree(self, table: int, bits: Sequence[Bit]) -> Bit:
        while len(bits) > 1:
            starts = range(0, len(bits), self.lut_inputs)
            bits = [self.lut(table, *bits[start : start + self.lut_inputs]) for start in starts]
        return bits[0] if bits else LOW

    def _upright(self, bit: Bit) -> Bit:
        """The same value on a wire of its own, as a carry chain cannot invert what it reads."""
        if bit <= HIGH or not bit & 1:
            return bit
        driver = self._drivers.get(bit >> 1, Lut((bit >> 1,), 0b10, 0))
        return 2 * self._lut(driver.inputs, driver.table ^ (1 << (1 << len(driver.inputs))) - 1)

    def _lut(self, wires: tuple[int, ...], table: int) -> int:
        if (wires, table) not in self._luts:
            (wire,) = self._new_wires(1, max(self.arrivals[w] for w in wires) + LUT_DELAY)
            self._luts[wires, table], self._drivers[wire] = wire, Lut(wires, table, wire)
            self.gates.append(self._drivers[wire])
        return self._luts[wires, table]

    def _new_wires(self, count: int, arrival: int) -> range:
        self.arrivals += [arrival] * count
        return range(len(self.arrivals) - count, len(self.arrivals))


def _over_wires(table: int, bits: Sequence[Bit]) -> Table:
    """Bit number `bits` of `table`, as a table over just the wires that matter."""
    wires = sorted({bit >> 1 for bit in bits} - {0})
    local = tuple(b if b <= HIGH else 2 * wires.index(b >> 1) + 2 + (b & 1) for b in bits)
    kept, table = _simplest(table, local)
    return Table(tuple(wires[place] for place in kept), table)


@cache
def _simplest(table: int, bits: tuple[Bit, ...]) -> tuple[tuple[int, ...], int]:
    """For `bits` on the wires 1, 2…: the places of those that matter, and the table over them."""

    def value(row: int) -> int:
        index = sum(((row << 1 >> (b >> 1) ^ b) & 1) << place for place, b in enumerate(bits))
        return table >> index & 1

    count = max(bits, default=0) >> 1
    values = [value(row) for row in range(1 << count)]
    kept = [p for p in range(count) if any(v != values[r ^ 1 << p] for r, v in enumerate(values))]

    def reduced(*levels: int) -> int:
        return values[sum(level << place for level, place in zip(levels, kept, strict=True))]

    return tuple(kept), truth_table(reduced, len(kept))
