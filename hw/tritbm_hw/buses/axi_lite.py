"""The AXI4-Lite front."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from tritbm_hw.buses.register_map import ADDRESS_BITS, WORD_BYTES
from tritbm_hw.buses.registers import ACCESS, INDEX_BITS

# As a master sees it.
AXI_LITE = wiring.Signature(
    {
        "awaddr": Out(ADDRESS_BITS),
        "awprot": Out(3),
        "awvalid": Out(1),
        "awready": In(1),
        "wdata": Out(32),
        "wstrb": Out(WORD_BYTES),
        "wvalid": Out(1),
        "wready": In(1),
        "bresp": In(2),
        "bvalid": In(1),
        "bready": Out(1),
        "araddr": Out(ADDRESS_BITS),
        "arprot": Out(3),
        "arvalid": Out(1),
        "arready": In(1),
        "rdata": In(32),
        "rresp": In(2),
        "rvalid": In(1),
        "rready": Out(1),
    }
)


class AxiLiteFront(wiring.Component):
    """Every output is a register, and every response is OKAY.

    Reads and writes take turns, so neither waits for a master that leaves the other half done.
    """

    prefix, bus_signature = "s_axi", AXI_LITE

    def __init__(self) -> None:
        super().__init__({"bus": In(AXI_LITE), "access": Out(ACCESS)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bus, access = self.bus, self.access
        write_index = Signal(INDEX_BITS)
        read_index = Signal(INDEX_BITS)
        written = Cat(access.write_data, access.strobes)
        has_address = _hold(m, "aw", bus.awvalid, bus.awready, bus.awaddr[2:], write_index)
        has_data = _hold(m, "w", bus.wvalid, bus.wready, Cat(bus.wdata, bus.wstrb), written)
        has_read = _hold(m, "ar", bus.arvalid, bus.arready, bus.araddr[2:], read_index)
        can_write, can_read = has_address & has_data & ~bus.bvalid, has_read & ~bus.rvalid

        m.d.comb += [
            access.valid.eq(Mux(access.write, can_write, can_read)),
            access.index.eq(Mux(access.write, write_index, read_index)),
        ]
        with m.If(~access.valid & (can_write | can_read)):
            m.d.sync += access.write.eq(~access.write)
        with m.If(bus.bready):
            m.d.sync += bus.bvalid.eq(0)
        with m.If(bus.rready):
            m.d.sync += bus.rvalid.eq(0)
        with m.If(access.done & access.write):
            m.d.sync += [has_address.eq(0), has_data.eq(0), bus.bvalid.eq(1)]
        with m.Elif(access.done):
            m.d.sync += [has_read.eq(0), bus.rvalid.eq(1), bus.rdata.eq(access.read_data)]
        return m


def _hold(m: Module, name: str, valid: Value, ready: Value, offered: Value, kept: Value) -> Signal:
    """Takes one transfer from a channel, and no more until the flag that it returns is cleared."""
    full = Signal(name=f"{name}_full")
    m.d.comb += ready.eq(~full)
    with m.If(valid & ready):
        m.d.sync += [kept.eq(offered), full.eq(1)]
    return full
