"""Makes the output packet of any model, as the header describes it."""

from amaranth import Module, Mux, Signal, Value, signed
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

from tritbm.layers import WORD
from tritbm_hw.shared.records import Fields
from tritbm_hw.streams.interfaces import axi_stream


class Answer(wiring.Component):
    """Holds up to `count` results, and sends them, or the index of the largest.

    Latency: 3 cycles from `start`. A class takes 2 more for each result, and 1 more.

    Members
    -------
    writes, address, value : In
    start : In(1), a strobe. The header must hold until `free`.
    failed : In(1), a level, which makes a packet of zeros.
    m_axis : Out(AXI4-Stream of one byte, with `tuser`)
    free : Out(1), a strobe in the cycle after the last beat.
    """

    def __init__(self, count: int, header: Fields) -> None:
        self._header = header
        self.values = memory.Memory(
            shape=signed(WORD.bits), depth=count, init=[], attrs={"no_rw_check": 1}
        )
        self.current = Signal(signed(WORD.bits), reset_less=True)
        self.final = Signal(reset_less=True)
        super().__init__(
            {
                **dict.fromkeys(("writes", "start", "failed"), In(1)),
                "address": In(range(count)),
                "value": In(signed(WORD.bits)),
                "m_axis": Out(axi_stream(1, user=True)),
                "free": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.values = self.values
        header, port = self._header, self.m_axis
        write, read = self.values.write_port(), self.values.read_port()
        reading, held, held_last, comparing = (
            Signal(name=name) for name in ("reading", "held", "held_last", "comparing")
        )
        index = Signal.like(self.address, name="index")
        byte = Signal(2)
        last, word_ends = index == header["last_result"], byte == header["last_byte"]
        sent = port.tvalid & port.tready
        takes = held & ~comparing & (~port.tvalid | (port.tready & word_ends))
        m.d.comb += [
            write.en.eq(self.writes),
            write.addr.eq(self.address),
            write.data.eq(self.value),
            read.addr.eq(index),
            read.en.eq(~held | takes),
            port.tdata.eq(Mux(port.tvalid & ~self.failed, self.current[:8], 0)),
            port.tkeep.eq(1),
            port.tlast.eq(port.tvalid & self.final & word_ends),
            port.tuser.eq(self.failed),
        ]
        m.d.sync += [self.free.eq(sent & port.tlast), comparing.eq(takes & header["classifies"])]
        with m.If(read.en):
            m.d.sync += [held.eq(reading), held_last.eq(last), reading.eq(reading & ~last)]
            with m.If(reading):
                m.d.sync += index.eq(Mux(last, 0, index + 1))
        with m.If(self.start):
            m.d.sync += reading.eq(1)
        with m.If(sent):
            m.d.sync += [
                byte.eq(Mux(word_ends, 0, byte + 1)),
                port.tvalid.eq(~word_ends),
                self.current.eq(self.current >> 8),
            ]
        with m.If(takes):
            m.d.sync += [self.current.eq(read.data), self.final.eq(held_last)]
            m.d.sync += port.tvalid.eq(~header["classifies"])
        self._argmax(m, comparing)
        return m

    def _argmax(self, m: Module, comparing: Value) -> None:
        """A tie goes to the lowest index."""
        best = Signal.like(self.current, name="best")
        seen = Signal.like(self.address, name="seen")
        best_index = Signal.like(self.address, name="best_index", reset_less=True)
        compared, better, decided = (Signal(name=a) for a in ("compared", "better", "decided"))
        m.d.sync += [
            compared.eq(comparing),
            better.eq(comparing & ((seen == 0) | (self.current > best))),
            decided.eq(compared & self.final),
        ]
        with m.If(better):
            m.d.sync += [best.eq(self.current), best_index.eq(seen)]
        with m.If(compared):
            m.d.sync += seen.eq(Mux(self.final, 0, seen + 1))
        with m.If(decided):
            m.d.sync += [self.current.eq(best_index), self.m_axis.tvalid.eq(1)]
