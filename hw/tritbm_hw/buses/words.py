"""Between a CPU's words and a core's streams. Each moves a byte a cycle, so any width will do."""

from math import ceil

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from tritbm_hw.buses.register_map import WORD_BYTES
from tritbm_hw.streams.interfaces import axi_stream, last_beat_mask
from tritbm_hw.streams.pipeline import successor

WORDS = stream.Signature(8 * WORD_BYTES)
# From an image's last byte until the core shows its verdict, and one more.
_VERDICT_CYCLES = 3


class SampleWriter(wiring.Component):
    """Makes packets of `length` bytes. Each starts on a new word, and none can be malformed.

    Members
    -------
    i : In(stream of words)
    o : Out(AXI4-Stream of `beat_bytes`)
    idle : Out(1), a level: no part of a sample is here.
    """

    def __init__(self, length: int, beat_bytes: int) -> None:
        self._length, self._beat_bytes = length, beat_bytes
        super().__init__({"i": In(WORDS), "o": Out(axi_stream(beat_bytes)), "idle": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        port, length, beat_bytes = self.o, self._length, self._beat_bytes
        padded = beat_bytes * ceil(length / beat_bytes)
        word = Signal.like(self.i.payload, reset_less=True)
        held = Signal(WORD_BYTES)
        beat = Signal.like(port.tdata, reset_less=True)
        place = Signal(range(padded))
        lane = Signal(range(beat_bytes))
        padding = place >= length

        m.d.comb += [
            self.i.ready.eq(~held[0]),
            port.tdata.eq(beat),
            port.tkeep.eq(Mux(port.tlast, last_beat_mask(length, beat_bytes), -1)),
            self.idle.eq(~held[0] & ~port.tvalid & (place == 0)),
        ]
        with m.If(port.tready):
            m.d.sync += port.tvalid.eq(0)
        with m.If((held[0] | padding) & (~port.tvalid | port.tready)):
            m.d.sync += [
                beat.eq(Cat(beat[8:], word[:8])),
                place.eq(successor(place, padded)),
                lane.eq(successor(lane, beat_bytes)),
                port.tvalid.eq(lane == beat_bytes - 1),
                port.tlast.eq(place == padded - 1),
            ]
            with m.If(~padding):
                m.d.sync += [word.eq(word >> 8), held.eq(Mux(place == length - 1, 0, held >> 1))]
        with m.If(self.i.valid & self.i.ready):
            m.d.sync += [word.eq(self.i.payload), held.eq(-1)]
        return m


class ResultReader(wiring.Component):
    """Cuts packets of `length` bytes into words, and fills each packet's last word with zeros.

    Members
    -------
    i : In(AXI4-Stream of `beat_bytes`, with `tuser`)
    o : Out(stream of words)
    """

    def __init__(self, length: int, beat_bytes: int) -> None:
        self._length, self._beat_bytes = length, beat_bytes
        super().__init__({"i": In(axi_stream(beat_bytes, user=True)), "o": Out(WORDS)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        port, length = self.i, self._length
        padded = WORD_BYTES * ceil(length / WORD_BYTES)
        place = Signal(range(padded))
        lane = Signal(range(self._beat_bytes))
        padding = place >= length
        beat_ends = (lane == self._beat_bytes - 1) | (place == length - 1)
        byte = Mux(padding, 0, port.tdata.word_select(lane, 8))

        m.d.comb += port.tready.eq(~self.o.valid & ~padding & beat_ends)
        with m.If(self.o.valid):
            m.d.sync += self.o.valid.eq(~self.o.ready)
        with m.Elif(port.tvalid | padding):
            m.d.sync += [
                self.o.payload.eq(Cat(self.o.payload[8:], byte)),
                self.o.valid.eq(place[: exact_log2(WORD_BYTES)].all()),
                place.eq(successor(place, padded)),
                lane.eq(Mux(beat_ends | padding, 0, lane + 1)),
            ]
        return m


class ImageWriter(wiring.Component):
    """Passes on the bytes of a weight image.

    Members
    -------
    i : In(stream of a byte, and above it a bit that marks the last)
    o : Out(AXI4-Stream of one byte)
    unfinished : Out(1), a level: an image has begun, and its last byte has not been written.
    busy : Out(1), a level: the core's verdict is not yet about the latest image.
    """

    def __init__(self) -> None:
        streams = {"i": In(stream.Signature(9)), "o": Out(axi_stream(1, keep=False))}
        super().__init__({**streams, "unfinished": Out(1), "busy": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        port = self.o
        recent = Signal(_VERDICT_CYCLES)
        m.d.comb += [
            self.i.ready.eq(~port.tvalid),
            self.busy.eq(self.unfinished | port.tvalid | recent.any()),
        ]
        m.d.sync += recent.eq(Cat(port.tvalid, recent))
        with m.If(port.tvalid):
            m.d.sync += port.tvalid.eq(~port.tready)
        with m.Elif(self.i.valid):
            m.d.sync += [Cat(port.tdata, port.tlast).eq(self.i.payload), port.tvalid.eq(1)]
            m.d.sync += self.unfinished.eq(~self.i.payload[-1])
        return m
