"""The two ways to keep a window: in a ring that is played again, or in one wide register."""

from math import ceil

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import memory, stream, wiring
from amaranth.lib.wiring import In, Out

from tritbm_hw.chips.family import Family
from tritbm_hw.chips.resources import Memory, Resources
from tritbm_hw.streaming.stream import Stream
from tritbm_hw.streams.interfaces import axi_stream, last_beat_mask
from tritbm_hw.streams.pipeline import register, successor

# The most that a window takes beyond a cycle a byte, from its last byte in to its last beat out.
EXTRA_CYCLES = 5


def _ports(beat_bytes: int) -> dict[str, wiring.Member]:
    return {"i": In(stream.Signature(8)), "o": Out(axi_stream(beat_bytes))}


def _ring_bits(source: Stream) -> int:
    """Beside the window, the ring has room for the frames that come while it is played."""
    window = source.window
    spare = min(window.stride, ceil(window.length / 4)) + 1
    return ((window.length + spare) * source.encoder.width - 1).bit_length()


class Ring(wiring.Component):
    """Plays each window as a packet, a byte a cycle, and takes later frames while it has room.

    Members
    -------
    i : In(stream of frames' bytes)
    o : Out(AXI4-Stream of `beat_bytes`)
    """

    def __init__(self, source: Stream, beat_bytes: int) -> None:
        self._length, self._beat_bytes = source.window_bytes, beat_bytes
        self._step, self._bits = source.window.stride * source.encoder.width, _ring_bits(source)
        super().__init__(_ports(beat_bytes))

    @staticmethod
    def resources(source: Stream, beat_bytes: int, family: Family) -> Resources:
        bits = _ring_bits(source)
        ring = family.memory(Memory(8, 1 << bits, "buffer"))
        return ring + family.logic(20 + 8 * bits + 2 * beat_bytes, 8 * beat_bytes)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bits, port = self._bits, self.o
        # No byte is written while a window still needs it, so synthesis need not order the ports.
        m.submodules.ring = ring = memory.Memory(
            shape=8, depth=1 << bits, init=[], attrs={"no_rw_check": 1}
        )
        write, read = ring.write_port(), ring.read_port()
        # The bytes since the next window's start. Between windows that lie apart, it is negative.
        held = Signal(signed(max(bits + 1, self._step.bit_length()) + 1))
        newest, oldest = Signal(bits), Signal(bits)
        place = Signal(range(self._length))
        playing, retiring, settled = Signal(), Signal(), Signal()
        is_whole = register(m, held >= self._length, "is_whole")
        is_full = ~held[-1] & held[bits]
        advancing = ~port.tvalid | port.tready
        at_end = place == self._length - 1

        m.d.comb += [
            self.i.ready.eq(~is_full & ~retiring),
            write.en.eq(self.i.valid & self.i.ready),
            write.addr.eq(newest),
            write.data.eq(self.i.payload),
            read.addr.eq(oldest + place),
            read.en.eq(advancing),
        ]
        m.d.sync += [retiring.eq(0), settled.eq(~playing & ~retiring)]
        with m.If(write.en):
            m.d.sync += newest.eq(newest + 1)
        with m.If(write.en | retiring):
            m.d.sync += held.eq(held + Mux(retiring, -self._step, 1))
        with m.If(retiring):
            m.d.sync += oldest.eq(oldest + self._step % (1 << bits))
        with m.If(~playing):
            m.d.sync += [playing.eq(is_whole & settled), place.eq(0)]
        with m.Elif(advancing):
            m.d.sync += [place.eq(place + 1), playing.eq(~at_end), retiring.eq(at_end)]

        found, is_last = Signal(), Signal(reset_less=True)
        lane = Signal(range(self._beat_bytes))
        m.d.comb += port.tkeep.eq(
            Mux(port.tlast, last_beat_mask(self._length, self._beat_bytes), -1)
        )
        with m.If(advancing):
            m.d.sync += [
                found.eq(playing),
                is_last.eq(at_end),
                port.tvalid.eq(found & (is_last | (lane == self._beat_bytes - 1))),
                port.tlast.eq(is_last),
            ]
            with m.If(found):
                m.d.sync += lane.eq(Mux(is_last, 0, successor(lane, self._beat_bytes)))
                for number in range(self._beat_bytes):
                    with m.If(lane == number):
                        m.d.sync += port.tdata.word_select(number, 8).eq(read.data)
        return m


class Shifter(wiring.Component):
    """For a core that takes a whole window in one beat. Its members are those of `Ring`."""

    def __init__(self, source: Stream, beat_bytes: int) -> None:
        self._length, self._step = source.window_bytes, source.window.stride * source.encoder.width
        super().__init__(_ports(beat_bytes))

    @staticmethod
    def resources(source: Stream, beat_bytes: int, family: Family) -> Resources:
        return family.logic(5 + 2 * source.window_bytes.bit_length(), 8 * beat_bytes)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        port = self.o
        window = Signal.like(port.tdata, reset_less=True)
        missing = Signal(range(max(self._length, self._step)), init=self._length - 1)
        m.d.comb += [
            self.i.ready.eq(~port.tvalid),
            port.tdata.eq(window),
            port.tkeep.eq(-1),
            port.tlast.eq(1),
        ]
        with m.If(port.tvalid):
            m.d.sync += port.tvalid.eq(~port.tready)
        with m.Elif(self.i.valid):
            m.d.sync += [
                window.eq(Cat(window[8:], self.i.payload)),
                missing.eq(Mux(missing == 0, self._step - 1, missing - 1)),
                port.tvalid.eq(missing == 0),
            ]
        return m
