"""The accumulators, which add, subtract or skip each input."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from amaranth import Cat, Const, Module, Mux, Shape, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from tritbm_hw.folded.gateware.rom import CodeMemory
from tritbm_hw.folded.gateware.scanner import steps
from tritbm_hw.folded.layer import LayerDesign
from tritbm_hw.streams.interfaces import flow
from tritbm_hw.streams.pipeline import (
    delayed,
    delayed_strobe,
    reduce_tree,
    register,
    replica,
    times_constant,
    tree_levels,
)

# Lanes that share one copy of the broadcast registers.
CLUSTER = 16


class Term(NamedTuple):
    """The number `value + carry`.

    Negating is inverting and adding one. The one rides along until an adder's carry input takes
    it, which costs half the logic of choosing between a sum and a difference.
    """

    value: Value
    carry: Value


class Lanes(wiring.Component, ABC):
    """Accumulates each lane's sum. At the end of a pass, drains them in unit order.

    The sums move to a shift register, so the next pass starts at once. A step reaches the sums
    after `latency` cycles, and they start to leave one after an end.

    Members
    -------
    i : In(steps)
    rows : In(`row_bits`), an array: each memory's row for a step, some cycles behind `i`.
    o : Out(flow of `layer.scale_units` sums of `shape`)
    """

    def __init__(
        self, layer: LayerDesign, latency: int, shape: Shape, row_bits: int, memories: int
    ) -> None:
        self._layer, self.latency, lanes = layer, latency, range(layer.lanes)
        self.sums = [Signal(shape, name=f"sum_{lane}", reset_less=True) for lane in lanes]
        self.drain = [Signal(shape, name=f"drain_{lane}", reset_less=True) for lane in lanes]
        self.groups_left = Signal(range(max(layer.pass_groups) + 1))
        self.final_pass = Signal()
        self.error = Signal()
        super().__init__(
            {
                "i": In(steps(layer)),
                "rows": In(row_bits).array(memories),
                "o": Out(flow(shape, layer.scale_units)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # Reset reaches the sums this way too, and lasts until all that was under way has passed.
        self._accumulate(m, delayed_strobe(m, self.i.p.end, self.latency - 1, "clear", init=1))
        self._frame(m)
        return m

    @abstractmethod
    def _accumulate(self, m: Module, clear: Value) -> None:
        """Updates every lane. `clear` comes a cycle early, so that each cluster can copy it."""

    def _update(self, m: Module, lane: int, total: Value, clear: Value) -> None:
        upstream = lane + self._layer.scale_units
        following = self.drain[upstream] if upstream < self._layer.lanes else 0
        m.d.sync += [
            self.sums[lane].eq(Mux(clear, 0, total)),
            self.drain[lane].eq(Mux(clear, self.sums[lane], following)),
        ]

    def _frame(self, m: Module) -> None:
        """Marks the cycles in which the head of the drain holds sums."""
        layer, step = self._layer, self.i.p
        final = delayed(m, step.pass_index == layer.passes - 1, self.latency, "final")
        error = delayed(m, step.error, self.latency, "error")
        with m.If(delayed_strobe(m, step.end, self.latency, "end")):
            m.d.sync += [
                self.groups_left.eq(Mux(final, layer.pass_groups[-1], layer.pass_groups[0])),
                self.final_pass.eq(final),
                self.error.eq(error),
            ]
        with m.Elif(self.o.valid):
            m.d.sync += self.groups_left.eq(self.groups_left - 1)
        m.d.comb += [
            self.o.valid.eq(self.groups_left != 0),
            self.o.p.data.eq(Cat(self.drain[: layer.scale_units])),
            self.o.p.last.eq(self.final_pass & (self.groups_left == 1)),
            self.o.p.error.eq(self.error),
        ]


class AddingLanes(Lanes):
    """Adds, subtracts or skips each tap's input. `latency` is 4 + ⌈log2 (taps · trits)⌉ cycles.

    A code of several trits needs no multiplier either. Each tap offers all lanes its input times 1,
    3, 9 and so on, and each digit of a lane's code adds, subtracts or skips one of those multiples.
    """

    def __init__(self, layer: LayerDesign) -> None:
        latency = CodeMemory.LATENCY + 1 + tree_levels(layer.taps * layer.trits)
        super().__init__(layer, latency, signed(layer.sum_bits), layer.row_bits, layer.taps)

    def _accumulate(self, m: Module, clear: Value) -> None:
        layer, multiples = self._layer, self._multiples(m)
        widths = [bits for bits in layer.multiple_bits for _ in range(layer.taps)]
        for position, lane in enumerate(layer.lane_order):
            if position % CLUSTER == 0:
                local = replica(m, Cat(clear, multiples), f"cluster_{position // CLUSTER}")
                values = [local[low:high] for low, high in pairwise(accumulate(widths, initial=1))]
            places = range(position * layer.trits, (position + 1) * layer.trits)
            digits = [row.word_select(place, 2) for place in places for row in self.rows]
            term = _sum_of_products(m, lane, values, digits)
            self._update(m, lane, _add(self.sums[lane], term), local[0])

    def _multiples(self, m: Module) -> Value:
        """Each tap's input times 3ᵈ, digit by digit, made while the codes are looked up."""
        inputs = self.i.p.values
        multiples = [delayed(m, inputs.as_value(), CodeMemory.LATENCY - 1, "values")]
        for digit, bits in enumerate(self._layer.multiple_bits[1:], start=1):
            # Up to 81, each of the two cycles takes one adder.
            first = min(3**digit, 9)
            for tap, value in enumerate(inputs):
                early = register(m, times_constant(value, first), f"early_multiple_{digit}_{tap}")
                multiple = times_constant(early, 3**digit // first)
                multiples.append(register(m, multiple, f"multiple_{digit}_{tap}", bits))
        return Cat(multiples)


def _sum_of_products(
    m: Module, lane: int, values: Sequence[Value], digits: Sequence[Value]
) -> Term:
    """Σ value · digit, with a register after the products and after each adder."""

    def product(place: int) -> Term:
        non_zero, negative = digits[place]
        kept = Mux(non_zero, values[place], 0)
        term = Cat(Mux(negative, ~kept, kept), negative)
        value = register(m, term, f"term_{lane}_{place}", signed(len(term)))
        return Term(value, value[-1])

    def node(terms: Sequence[Term], name: str) -> Term:
        value = terms[0].value if len(terms) == 1 else _add(terms[0].value, terms[1])
        return Term(
            register(m, value, f"node_{lane}_{name}"),
            register(m, terms[0].carry, f"carry_{lane}_{name}"),
        )

    return reduce_tree([product(place) for place in range(len(digits))], node)


def _add(value: Value, term: Term) -> Value:
    """One adder. The carry enters through an extra low bit, a form that every tool maps well."""
    total = Cat(Const(1), value).as_signed() + Cat(term.carry, term.value).as_signed()
    return total[1:].as_signed()
