"""Fills memories from the image on `w_axis`."""

from collections.abc import Sequence

from amaranth import Array, Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.crc.catalog import CRC32_ISO_HDLC
from amaranth.lib.wiring import In, Out

from tritbm_hw.streams.interfaces import axi_stream


def row_writes(depth: int, width: int) -> wiring.Signature:
    """Writes to a memory of `depth` rows."""
    return wiring.Signature({"enable": Out(1), "address": Out(range(depth)), "row": Out(width)})


class WeightLoader(wiring.Component):
    """Takes an image as one packet, and checks its length and that its CRC-32 is `crc`.

    The image is a run of `sections`, each so many rows of so many bytes. Takes one byte a cycle,
    and gives its verdict 2 cycles after `tlast`.

    Members
    -------
    w_axis : In(AXI4-Stream of one byte)
    ok : Out(1), a level until reset. `w_axis` takes no more once it is high.
    error : Out(1), a level from a failed packet to the start of the next.

    Attributes
    ----------
    writes : the row writes of each section.
    """

    def __init__(self, sections: Sequence[tuple[int, ...]], crc: int) -> None:
        self._crc = crc
        self._depths, self._widths = zip(*sections, strict=True)
        self.writes = [
            row_writes(depth, 8 * width).create(path=("writes",)) for depth, width in sections
        ]
        self.row = Signal(8 * max(self._widths), reset_less=True)
        self.byte = Signal(range(max(self._widths)))
        self.address = Signal(range(max(self._depths)))
        self.section = Signal(range(len(sections) + 1))
        self.started = Signal()
        self.overrun = Signal()
        self.checking = Signal()
        super().__init__({"w_axis": In(axi_stream(1, keep=False)), "ok": Out(1), "error": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        port = self.w_axis
        accepted = port.tvalid & port.tready
        filled = self.section == len(self.writes)
        m.submodules.crc = crc = CRC32_ISO_HDLC(data_width=8).create()
        m.d.comb += [
            port.tready.eq(self._may_write()),
            crc.start.eq(~self.started),
            crc.valid.eq(accepted),
            crc.data.eq(port.tdata),
        ]
        self._store(m, accepted & ~filled)
        m.d.sync += self.checking.eq(accepted & port.tlast)
        with m.If(accepted):
            m.d.sync += [self.started.eq(1), self.error.eq(0), self.overrun.eq(filled)]
        with m.If(self.checking):
            passed = filled & ~self._is_wrong() & (crc.crc == self._crc)
            m.d.sync += [self.ok.eq(passed), self.error.eq(~passed)]
            m.d.sync += Cat(self.started, self.byte, self.address, self.section).eq(0)
        return m

    def _may_write(self) -> Value:
        return ~self.ok & ~self.checking

    def _is_wrong(self) -> Value:
        """What fails an image that has filled every section, whatever its CRC."""
        return self.overrun

    def _store(self, m: Module, taken: Value) -> None:
        """Gathers bytes into rows, and writes each row to its place."""
        enables = Signal(len(self.writes))
        write_address = Signal.like(self.address, reset_less=True)
        m.d.sync += [enables.eq(0), write_address.eq(self.address)]
        with m.If(taken):
            complete = self.byte == Array(width - 1 for width in self._widths)[self.section]
            m.d.sync += [
                self.row.eq(Cat(self.row[8:], self.w_axis.tdata)),
                self.byte.eq(Mux(complete, 0, self.byte + 1)),
            ]
            with m.If(complete):
                final = self.address == Array(depth - 1 for depth in self._depths)[self.section]
                m.d.sync += [
                    enables.eq(1 << self.section),
                    self.address.eq(Mux(final, 0, self.address + 1)),
                    self.section.eq(self.section + final),
                ]
        for writes, enable in zip(self.writes, enables, strict=True):
            m.d.comb += [
                writes.enable.eq(enable),
                writes.address.eq(write_address),
                writes.row.eq(self.row[-len(writes.row) :]),
            ]
