"""An I²S receiver for one 24-bit microphone, such as the ICS-43434 or the INMP441."""

from fractions import Fraction

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import fifo, stream, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from tritbm_hw.boards.link.uart import divided

RATES = range(7_800, 18_751)
"""Samples a second that the INMP441 and the ICS-43434's low-power mode both allow."""

SPEECH_DB = -26 - (94 - 72)
"""How they give a voice's loudest moments at arm's length, about 72 dB SPL. 94 is −26 dBFS."""

BITS_PER_FRAME = 64
LEAST_CYCLES = 4 * BITS_PER_FRAME
"""For each sample. A bit must outlast its synchroniser."""

MOST_GAIN_BITS = 24 - 16
QUEUED = 64


class Microphone(wiring.Component):
    """Clocks the microphone at `rate`, so that its own filter does all the resampling.

    Parameters
    ----------
    clock_hz : the frequency of `sync`.
    rate : samples a second. It is exact on average, and each edge is within a cycle of its time.
    gain_bits : the doublings of loudness, from 0 to 8. What is then too loud is clipped.

    Members
    -------
    sck, ws : Out(1), and sd : In(1)
        The pins. Tie the microphone's L/R low.
    o : Out(stream of signed 16-bit samples), of which `QUEUED` can wait.
    overrun : Out(1), a level until reset: a sample was lost.
    """

    def __init__(self, clock_hz: int, rate: int, gain_bits: int = 0) -> None:
        if clock_hz < LEAST_CYCLES * rate or not 0 <= gain_bits <= MOST_GAIN_BITS:
            raise ValueError(f"it needs {LEAST_CYCLES} cycles a sample, and 0 to 8 bits of gain.")
        self._edges_per_cycle = Fraction(2 * BITS_PER_FRAME * rate, clock_hz)
        self._gain_bits = gain_bits
        pins = {"sck": Out(1), "ws": Out(1), "sd": In(1)}
        super().__init__(pins | {"o": Out(stream.Signature(signed(16))), "overrun": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        edge, level = divided(m, "sync", self._edges_per_cycle), Signal()
        m.submodules.synchronizer = FFSynchronizer(self.sd, level)
        m.submodules.queue = queue = fifo.SyncFIFOBuffered(width=16, depth=QUEUED + 1)
        # It starts in the right channel, so that the first word too follows an edge of WS.
        edges = Signal(range(2 * BITS_PER_FRAME), init=BITS_PER_FRAME)
        slot = edges[1:]
        m.d.comb += [self.sck.eq(edges[0]), self.ws.eq(edges[-1])]
        with m.If(edge):
            m.d.sync += edges.eq(edges + 1)

        # The sign comes in slot 1, a bit after WS falls. Each bit is read just before SCK falls.
        sign, clips, rest = Signal(), Signal(), Signal(15, reset_less=True)
        is_headroom = Signal()
        m.d.sync += queue.w_en.eq(0)
        with m.If(edge & self.sck):
            m.d.sync += [
                rest.eq(Cat(Mux(clips, ~sign, level), rest)),
                clips.eq(clips | (is_headroom & (level != sign))),
                queue.w_en.eq(slot == self._gain_bits + 16),
            ]
            with m.If(slot == 1):
                m.d.sync += [sign.eq(level), clips.eq(0), is_headroom.eq(1)]
            with m.If(slot == self._gain_bits + 1):
                m.d.sync += is_headroom.eq(0)
        with m.If(queue.w_en & ~queue.w_rdy):
            m.d.sync += self.overrun.eq(1)
        m.d.comb += [
            queue.w_data.eq(Cat(rest, sign)),
            self.o.payload.eq(queue.r_data),
            self.o.valid.eq(queue.r_rdy),
            queue.r_en.eq(self.o.ready),
        ]
        return m
