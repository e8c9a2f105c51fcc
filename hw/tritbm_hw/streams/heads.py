"""The heads' gateware. Each takes `width` outputs a cycle, and gives the bytes of a packet."""

from collections.abc import Callable, Sequence
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from tritbm_hw.heads import ClassHead, HeadDesign, LevelsHead, ScoreHead, ValuesHead, WordsHead
from tritbm_hw.streams.interfaces import axi_stream, flow, value_shape
from tritbm_hw.streams.pipeline import (
    delay_framing,
    delayed,
    delayed_strobe,
    product_register,
    reduce_tree,
    register,
    tree_levels,
)


class Values(wiring.Component):
    """Gives the outputs themselves, as little-endian bytes. It is only wires.

    Members
    -------
    i : In(flow of levels or int32)
    o : Out(flow of `head.beat_bytes(width)` bytes)
    """

    def __init__(self, head: ValuesHead, width: int) -> None:
        gives = head.plan.layers[-1].gives
        self._padding = Const(0, 8 * head.unit_bytes - gives.bits)
        super().__init__(
            {
                "i": In(flow(value_shape(gives), width)),
                "o": Out(flow(8, head.beat_bytes(width))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.d.comb += self.o.p.data.eq(Cat(Cat(value, self._padding) for value in self.i.p.data))
        delay_framing(m, self.i, self.o, 0)
        return m


class Argmax(wiring.Component):
    """Gives the index of the largest logit; a tie goes to the lowest.

    Takes one logit a cycle. Latency: 1 cycle.

    Members
    -------
    i : In(flow of one int32)
    o : Out(flow of `head.packet_bytes` bytes)
    """

    def __init__(self, head: ClassHead, width: int) -> None:
        last = head.plan.layers[-1]
        self.index = Signal(range(last.output_size))
        self.first = Signal(init=1)
        # Kept inverted, as an adder needs it to compare.
        self._not_best = Signal(signed(head.logit_bits), name="not_best")
        self.best = ~self._not_best
        self.best_index = Signal(range(last.output_size))
        super().__init__({"i": In(flow(signed(32), width)), "o": Out(flow(8, head.packet_bytes))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        logit = self.i.p.data[0][: len(self.best)].as_signed()
        with m.If(self.i.valid):
            m.d.sync += self.index.eq(Mux(self.i.p.last, 0, self.index + 1))
            m.d.sync += self.first.eq(self.i.p.last)
        # The carry is valid & (first | logit > best). Gates after it would set a slow chip's clock.
        ours = Cat(logit[:-1], ~logit[-1], self.first, self.i.valid)
        theirs = Cat(self._not_best[:-1], ~self._not_best[-1], Const(0b01, 2))
        with m.If((ours + theirs)[-1]):
            m.d.sync += [self._not_best.eq(~logit), self.best_index.eq(self.index)]
        m.d.sync += self.o.valid.eq(self.i.valid & self.i.p.last)
        m.d.comb += [
            self.o.p.data.eq(self.best_index),
            self.o.p.last.eq(1),
            self.o.p.error.eq(register(m, self.i.p.error, "error")),
        ]
        return m


class Score(wiring.Component):
    """Gives Σ (output − input)², and then a byte that says whether it is above the threshold.

    An input of 0 or 255 sets the plan's `far_out_score` in it, if there is one.

    Latency: 4 + ⌈log2 width⌉ cycles.

    Members
    -------
    i : In(flow of bytes)
    originals : In(AXI4-Stream of as many bytes), the core's input. It is always there first.
    o : Out(flow of `head.packet_bytes` bytes)

    Attributes
    ----------
    alarm_level : a constant or, in a reloadable core, a register for the loader to fill.
    """

    def __init__(self, head: ScoreHead, width: int) -> None:
        self._head = head
        self.alarm_level: Value | int = head.alarm_level
        if head.plan.reloadable:
            self.alarm_level = Signal(head.score_bits, name="alarm_level", reset_less=True)
        self.score = Signal(range(head.largest_error + 1))
        self.far_out = Signal()
        self.complete = Signal()
        self.latency = 4 + tree_levels(width)
        super().__init__(
            {
                "i": In(flow(8, width)),
                "originals": In(axi_stream(width, user=True)),
                "o": Out(flow(8, head.packet_bytes)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.d.comb += self.originals.tready.eq(self.i.valid)
        squares = [self._square(m, place) for place in range(len(self.i.p.data))]

        def node(terms: Sequence[Value], name: str) -> Value:
            return register(m, sum(terms[1:], terms[0]), f"node_{name}")

        # The last two cycles accumulate and compare.
        subtotal, summed = reduce_tree(squares, node), self.latency - 2
        valid = delayed_strobe(m, self.i.valid, summed, "valid")
        m.d.sync += [
            self.score.eq(Mux(self.complete, 0, self.score) + Mux(valid, subtotal, 0)),
            self.complete.eq(valid & delayed(m, self.i.p.last, summed, "last")),
            self.o.valid.eq(self.complete),
        ]
        total = self.score
        if self._head.plan.far_out_score:
            seen = valid & delayed(m, self._any_far_out(), summed, "far_out")
            m.d.sync += self.far_out.eq((self.far_out & ~self.complete) | seen)
            total = self.score | Mux(self.far_out, self._head.plan.far_out_score, 0)
        score = register(m, total, "result", 8 * self._head.value_type.itemsize)
        flag = register(m, total > self.alarm_level, "flag")
        m.d.comb += [
            self.o.p.data.eq(Cat(score, flag)),
            self.o.p.last.eq(1),
            self.o.p.error.eq(delayed(m, self.i.p.error, self.latency, "error")),
        ]
        return m

    def _any_far_out(self) -> Value:
        port = self.originals
        inputs = (port.tdata.word_select(place, 8) for place in range(len(port.tkeep)))
        return (Cat(byte.all() | ~byte.any() for byte in inputs) & port.tkeep).any()

    def _square(self, m: Module, place: int) -> Value:
        output = Mux(self.originals.tkeep[place], self.i.p.data[place], 0)
        original = self.originals.tdata.word_select(place, 8)
        difference = register(m, output - original, f"difference_{place}", signed(9))
        return product_register(m, difference * difference, f"square_{place}", 16)


_GATEWARE: dict[type[HeadDesign], Callable[[Any, int], wiring.Component]] = {
    LevelsHead: Values,
    WordsHead: Values,
    ClassHead: Argmax,
    ScoreHead: Score,
}


def head_gateware(head: HeadDesign, width: int) -> wiring.Component:
    return _GATEWARE[type(head)](head, width)
