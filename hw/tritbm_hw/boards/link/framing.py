"""Frames in gateware: escapes and the CRC-32 of `protocol`, with no buffer for the content.

A UART byte takes at least 50 cycles, so each stage rests for a cycle after a transfer. That makes
every `ready` a register, and keeps the link off the critical path.
"""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.crc.catalog import CRC32_ISO_HDLC
from amaranth.lib.wiring import In, Out

from tritbm_hw.boards.protocol import CHECKSUM_BYTES, END, ESCAPE, ESCAPED_END, ESCAPED_ESCAPE

# One byte of a frame's content or, with `end` set and no data, the mark that follows the last.
FRAME_ITEM = data.StructLayout({"data": 8, "end": 1})


class FrameReceiver(wiring.Component):
    """Passes on a frame's content as it arrives, then says whether its CRC was right.

    A byte that comes while `o` is stalled is lost, which fails the CRC. After a frame's end has
    been taken, everything up to the next `END` is ignored, so a frame that noise cut in two is
    still answered only once.

    Members
    -------
    data : In(8), steady from the cycle before `strobe`.
    strobe : In(1)
    o : Out(stream of `FRAME_ITEM`)
    intact : Out(1)
    checksum : Out(32)
        Levels, valid while the end mark waits on `o`.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "data": In(8),
                "strobe": In(1),
                "o": Out(stream.Signature(FRAME_ITEM)),
                "intact": Out(1),
                "checksum": Out(8 * CHECKSUM_BYTES),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.crc = crc = CRC32_ISO_HDLC(data_width=8).create()
        # Only the closing END shows which bytes were the CRC, so the content runs four bytes late.
        # This has a bit for each byte held back, and a top bit for "some content has left".
        filled = Signal(CHECKSUM_BYTES + 1)

        m.d.sync += [crc.start.eq(0), crc.valid.eq(0), self.intact.eq(crc.match_detected)]
        m.d.comb += crc.data.eq(self.checksum[-8:])
        m.d.sync += self.o.valid.eq(self.o.valid & ~self.o.ready)
        arrived = self.strobe & ~self.o.valid
        is_end, is_escape = Signal(), Signal()
        m.d.sync += [is_end.eq(self.data == END), is_escape.eq(self.data == ESCAPE)]

        def take(byte: Value) -> None:
            m.d.sync += [
                Cat(self.o.p.data, self.checksum).eq(Cat(self.checksum, byte)),
                filled.eq(Cat(1, filled)),
                crc.valid.eq(1),
                self.o.valid.eq(filled[CHECKSUM_BYTES - 1]),
                self.o.p.end.eq(0),
            ]

        def close() -> None:
            m.d.sync += filled.eq(0)
            with m.If(filled[-1]):
                m.d.sync += [self.o.valid.eq(1), self.o.p.end.eq(1)]
                m.next = "BETWEEN"
            with m.Else():
                # Too short to be a frame, so this END opens one.
                m.d.sync += crc.start.eq(1)
                m.next = "CONTENT"

        with m.FSM():
            with m.State("BETWEEN"), m.If(arrived & is_end):
                m.d.sync += crc.start.eq(1)
                m.next = "CONTENT"
            with m.State("CONTENT"), m.If(arrived):
                with m.If(is_end):
                    close()
                with m.Elif(is_escape):
                    m.next = "ESCAPED"
                with m.Else():
                    take(self.data)
            with m.State("ESCAPED"), m.If(arrived):
                with m.If(is_end):
                    close()
                with m.Else():
                    take(Mux(self.data == ESCAPED_END, END, ESCAPE))
                    m.next = "CONTENT"
        return m


class FrameSender(wiring.Component):
    """Wraps content in a frame.

    Members
    -------
    i : In(stream of `FRAME_ITEM`)
    o : Out(stream of bytes)
    """

    def __init__(self) -> None:
        super().__init__({"i": In(stream.Signature(FRAME_ITEM)), "o": Out(stream.Signature(8))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.crc = crc = CRC32_ISO_HDLC(data_width=8).create()
        m.submodules.escaper = escaper = _Escaper()
        wiring.connect(m, escaper.o, wiring.flipped(self.o))
        out = escaper.i
        position = Signal(range(CHECKSUM_BYTES))

        m.d.comb += crc.data.eq(out.p.data)
        m.d.sync += crc.valid.eq(0)
        with m.If(out.ready):
            m.d.sync += out.valid.eq(0)
        with m.FSM():
            with m.State("OPEN"), m.If(self.i.valid & ~out.valid):
                m.d.comb += crc.start.eq(1)
                m.d.sync += [out.valid.eq(1), out.p.end.eq(1)]
                m.next = "CONTENT"
            with m.State("CONTENT"), m.If(self.i.valid & ~out.valid):
                m.d.comb += self.i.ready.eq(1)
                with m.If(self.i.p.end):
                    m.next = "CHECKSUM"
                with m.Else():
                    m.d.sync += [out.valid.eq(1), out.p.eq(self.i.p), crc.valid.eq(1)]
            with m.State("CHECKSUM"), m.If(~out.valid):
                m.d.sync += [
                    out.valid.eq(1),
                    out.p.data.eq(crc.crc.word_select(position, 8)),
                    position.eq(position + 1),
                ]
                with m.If(position == CHECKSUM_BYTES - 1):
                    m.next = "CLOSE"
            with m.State("CLOSE"), m.If(~out.valid):
                m.d.sync += [out.valid.eq(1), out.p.end.eq(1)]
                m.next = "OPEN"
        return m


class _Escaper(wiring.Component):
    """Sends `END` for an end mark, and two bytes for data that would be mistaken for a control."""

    def __init__(self) -> None:
        super().__init__({"i": In(stream.Signature(FRAME_ITEM)), "o": Out(stream.Signature(8))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        byte = self.i.p.data

        m.d.sync += self.i.ready.eq(0)
        m.d.sync += self.o.valid.eq(self.o.valid & ~self.o.ready)
        with m.FSM():
            with m.State("FIRST"), m.If(self.i.valid & ~self.o.valid):
                m.d.sync += self.o.valid.eq(1)
                with m.If(~self.i.p.end & byte.matches(END, ESCAPE)):
                    m.d.sync += self.o.p.eq(ESCAPE)
                    m.next = "ESCAPED"
                with m.Else():
                    m.d.sync += [self.o.p.eq(Mux(self.i.p.end, END, byte)), self.i.ready.eq(1)]
            with m.State("ESCAPED"), m.If(~self.o.valid):
                m.d.sync += [self.o.valid.eq(1), self.i.ready.eq(1)]
                m.d.sync += self.o.p.eq(Mux(byte == END, ESCAPED_END, ESCAPED_ESCAPE))
                m.next = "FIRST"
        return m
