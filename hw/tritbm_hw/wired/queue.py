"""Back-pressure for a pipeline that cannot stall."""

from amaranth import Cat, Module, Signal
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

from tritbm_hw.streams.interfaces import SLOT_REQUEST, axi_stream

# From the cycle in which a result is written to the one in which it is offered.
QUEUE_CYCLES = 2


class CreditQueue(wiring.Component):
    """Holds packets of one beat. Each sample claims its place here before it enters the pipeline.

    Members
    -------
    slots : In(slot request), for `depth` slots, which is a power of two.
    result, write : In, a packet and then its `tuser`, and the strobe that stores them.
    m_axis : Out(AXI4-Stream of `length` bytes, with `tuser`)
    """

    def __init__(self, length: int, depth: int) -> None:
        # A word is never offered from the cycle in which it is written, so the ports need no order.
        self.words = memory.Memory(
            shape=8 * length + 1, depth=depth, init=[], attrs={"no_rw_check": 1}
        )
        self.claimed = Signal(range(depth + 1))
        self.write_address = Signal(range(depth))
        self.read_address = Signal(range(depth))
        super().__init__(
            {
                "slots": In(SLOT_REQUEST),
                "result": In(8 * length + 1),
                "write": In(1),
                "m_axis": Out(axi_stream(length, user=True)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.words = self.words
        port, writer, reader = self.m_axis, self.words.write_port(), self.words.read_port()
        # A full queue has its oldest word on offer, so equal addresses always mean an empty one.
        waiting = self.write_address != self.read_address
        m.d.comb += [
            self.slots.room.eq(~self.claimed[-1]),
            writer.addr.eq(self.write_address),
            writer.data.eq(self.result),
            writer.en.eq(self.write),
            reader.addr.eq(self.read_address),
            reader.en.eq(~port.tvalid | port.tready),
            Cat(port.tdata, port.tuser).eq(reader.data),
            port.tkeep.eq(-1),
            port.tlast.eq(1),
        ]
        released = port.tvalid & port.tready
        with m.If(self.slots.claim & ~released):
            m.d.sync += self.claimed.eq(self.claimed + 1)
        with m.Elif(released & ~self.slots.claim):
            m.d.sync += self.claimed.eq(self.claimed - 1)
        with m.If(self.write):
            m.d.sync += self.write_address.eq(self.write_address + 1)
        with m.If(reader.en):
            m.d.sync += port.tvalid.eq(waiting)
            with m.If(waiting):
                m.d.sync += self.read_address.eq(self.read_address + 1)
        return m
