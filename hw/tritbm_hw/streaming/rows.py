"""The port that takes rows."""

from math import ceil, gcd

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import memory, stream, wiring
from amaranth.lib.wiring import In, Out, connect, flipped

from tritbm_hw.chips.family import Family
from tritbm_hw.chips.resources import Memory, Resources
from tritbm_hw.streaming.encoder import READING, READING_BYTES
from tritbm_hw.streams.intake import Intake
from tritbm_hw.streams.interfaces import axi_stream
from tritbm_hw.streams.pipeline import successor

# The most from a row's last beat, or from the taking of a reading, until the next is on offer.
HANDOVER_CYCLES = 6


class RowBuffer(wiring.Component):
    """Holds each row until its end shows that it is whole, and then gives its readings in turn.

    Once it has taken a row's first beat, it takes the rest without a pause.

    Members
    -------
    s_axis : In(AXI4-Stream of `beat_bytes`)
    o : Out(stream of readings)
    overrun : Out(1), a level until reset: a beat was offered while `tready` was low.
    bad_row : Out(1), a level until reset: a packet of another length was dropped.
    """

    def __init__(self, row_bytes: int, beat_bytes: int) -> None:
        self._row_bytes, self._beat_bytes = row_bytes, beat_bytes
        self._beats = ceil(row_bytes / beat_bytes)
        streams = {"s_axis": In(axi_stream(beat_bytes)), "o": Out(stream.Signature(READING))}
        super().__init__({**streams, "overrun": Out(1), "bad_row": Out(1)})

    @staticmethod
    def resources(row_bytes: int, beat_bytes: int, family: Family) -> Resources:
        beats, bits = ceil(row_bytes / beat_bytes), 8 * beat_bytes
        held = family.memory(Memory(bits, beats, "buffer")) if beats > 1 else family.logic(0, bits)
        logic = 25 + 6 * row_bytes.bit_length() + 0.75 * max(0, bits - READING.width)
        return held + family.logic(logic, bits + READING.width)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.intake = intake = Intake(self._row_bytes, self._beat_bytes)
        connect(m, flipped(self.s_axis), intake.s_axis)
        # An odd width splits readings between beats.
        piece_bytes = gcd(self._beat_bytes, READING_BYTES)
        lanes, pieces = self._beat_bytes // piece_bytes, self._row_bytes // piece_bytes
        beat, lane, piece = Signal(range(self._beats)), Signal(range(lanes)), Signal(range(pieces))
        held = self._held_beat(m, intake.o, beat)
        claimed, giving, fetched, is_last = Signal(), Signal(), Signal(), Signal()

        m.d.comb += intake.slots.room.eq(~claimed)
        with m.If(intake.slots.claim):
            m.d.sync += claimed.eq(1)
        with m.If(self.s_axis.tvalid & ~self.s_axis.tready):
            m.d.sync += self.overrun.eq(1)
        with m.If(intake.o.valid):
            m.d.sync += beat.eq(Mux(intake.o.p.last, 0, beat + 1))
            with m.If(intake.o.p.last & intake.o.p.error):
                m.d.sync += [claimed.eq(0), self.bad_row.eq(1)]
            with m.Elif(intake.o.p.last):
                m.d.sync += giving.eq(1)

        m.d.sync += [fetched.eq(giving & ~fetched & ~self.o.valid), is_last.eq(piece == pieces - 1)]
        with m.If(self.o.ready):
            m.d.sync += self.o.valid.eq(0)
        with m.If(fetched):
            found = held.word_select(lane, 8 * piece_bytes) if lanes > 1 else held
            m.d.sync += [
                self.o.payload.eq(Cat(self.o.payload[len(found) :], found)),
                self.o.valid.eq(piece_bytes == READING_BYTES or piece[0]),
                piece.eq(piece + 1),
                lane.eq(successor(lane, lanes)),
                beat.eq(beat + (lane == lanes - 1)),
            ]
            with m.If(is_last):
                m.d.sync += [signal.eq(0) for signal in (piece, lane, beat, giving, claimed)]
        return m

    def _held_beat(self, m: Module, arriving: stream.Interface, beat: Value) -> Value:
        """The row's beat of this number, a cycle later."""
        if self._beats == 1:
            row = Signal(8 * self._beat_bytes, reset_less=True)
            with m.If(arriving.valid):
                m.d.sync += row.eq(arriving.p.data)
            return row
        # Nothing uses what is read while a row is written, so synthesis need not order the ports.
        m.submodules.row = beats = memory.Memory(
            shape=8 * self._beat_bytes, depth=self._beats, init=[], attrs={"no_rw_check": 1}
        )
        write, read = beats.write_port(), beats.read_port()
        m.d.comb += [
            write.addr.eq(beat),
            write.data.eq(arriving.p.data),
            write.en.eq(arriving.valid),
            read.addr.eq(beat),
        ]
        return Value.cast(read.data)
