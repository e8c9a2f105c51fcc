"""The Wishbone front."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from tritbm_hw.buses.register_map import WORD_BYTES
from tritbm_hw.buses.registers import ACCESS, INDEX_BITS

# As a master sees it. `adr` counts words.
WISHBONE = wiring.Signature(
    {
        "cyc": Out(1),
        "stb": Out(1),
        "we": Out(1),
        "ack": In(1),
        "adr": Out(INDEX_BITS),
        "sel": Out(WORD_BYTES),
        "dat_w": Out(32),
        "dat_r": In(32),
    }
)


class WishboneFront(wiring.Component):
    """Classic cycles. One that its master gives up still takes effect, but gets no `ack`."""

    prefix, bus_signature = "wb", WISHBONE

    def __init__(self) -> None:
        super().__init__({"bus": In(WISHBONE), "access": Out(ACCESS)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bus, access = self.bus, self.access
        asked = bus.cyc & bus.stb
        awaited = Signal()
        answered = Signal()
        m.d.comb += bus.ack.eq(answered & asked)
        m.d.sync += [awaited.eq(awaited & asked), answered.eq(access.done & awaited & asked)]
        with m.If(access.valid):
            m.d.sync += [access.valid.eq(~access.done), bus.dat_r.eq(access.read_data)]
        with m.Elif(asked & ~answered):
            m.d.sync += [
                access.valid.eq(1),
                access.index.eq(bus.adr),
                access.write.eq(bus.we),
                access.strobes.eq(bus.sel),
                access.write_data.eq(bus.dat_w),
                awaited.eq(1),
            ]
        return m
