"""Puts the last layer's outputs in order."""

from amaranth import Module, Mux, Shape, Signal, signed
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

from tritbm.layers import WORD
from tritbm_hw.streams.interfaces import flow
from tritbm_hw.streams.pipeline import delayed, delayed_strobe, register


class Results(wiring.Component):
    """Holds `count` outputs of some `bits`, and gives them one a cycle. Latency: 3 from `start`.

    Members
    -------
    writes, address, value : In
    start : In(1), a strobe.
    failed : In(1), a level, which marks the outputs as an error.
    o : Out(flow of one value of `shape`)
    free : Out(1), a strobe in the cycle after the last is read.
    """

    def __init__(self, count: int, bits: int, shape: Shape) -> None:
        self._count = count
        self.values = memory.Memory(
            shape=Shape(bits, shape.signed), depth=max(2, count), init=[], attrs={"no_rw_check": 1}
        )
        super().__init__(
            {
                **dict.fromkeys(("writes", "start", "failed"), In(1)),
                "address": In(range(max(2, count))),
                "value": In(signed(WORD.bits)),
                "o": Out(flow(shape, 1)),
                "free": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.values = self.values
        write, read = self.values.write_port(), self.values.read_port()
        reading = Signal()
        index = Signal.like(self.address, name="index")
        last = index == self._count - 1
        m.d.sync += [reading.eq(self.start | (reading & ~last)), self.free.eq(reading & last)]
        with m.If(reading):
            m.d.sync += index.eq(Mux(last, 0, index + 1))
        m.d.comb += [
            write.en.eq(self.writes),
            write.addr.eq(self.address),
            write.data.eq(self.value),
            read.addr.eq(index),
            self.o.valid.eq(delayed_strobe(m, reading, 2, "valid")),
            self.o.p.data[0].eq(register(m, read.data, "value")),
            self.o.p.last.eq(delayed(m, last, 2, "last")),
            self.o.p.error.eq(delayed(m, self.failed, 2, "error")),
        ]
        return m
