"""The memory between two stages."""

from amaranth import Array, Module, Mux, ShapeLike, Signal
from amaranth.lib import memory, stream, wiring
from amaranth.lib.wiring import In, Out

from tritbm_hw.design import SLOTS
from tritbm_hw.streams.interfaces import SLOT_REQUEST, beat
from tritbm_hw.streams.pipeline import successor


class SampleBuffer(wiring.Component):
    """Holds whole samples of up to `words` words, and plays each one `replays` times.

    A sample that ends in an error shrinks to its last word. Word `w` of slot `s` lies at
    `w * slots + s`, so that no depth has to be rounded up to a power of two.

    Takes and gives one word a cycle. Latency: 2 cycles from a sample's last word to its first.

    Members
    -------
    slots : In(slot request)
    i : In(stream of beats, always ready)
    o : Out(stream of beats), with `error` on every word of a failed sample.
    release : In(1), a strobe: the reader is done with its oldest sample.
    """

    def __init__(self, shape: ShapeLike, words: int, replays: int = 1, slots: int = SLOTS) -> None:
        self._replays, self._slots = replays, slots
        # A slot is never read while it is written, so synthesis need not order the two ports.
        self.words = memory.Memory(
            shape=shape, depth=words * slots, init=[], attrs={"no_rw_check": 1}
        )
        self.claimed = Signal(range(slots + 1))
        self.write_slot = Signal(range(slots))
        self.read_slot = Signal(range(slots))
        self.write_address = Signal(range(words * slots))
        self.read_address = Signal(range(words * slots))
        self.replay = Signal(range(replays))
        self.full = Signal(slots)
        self.failed = Signal(slots)
        self.last_addresses = [
            Signal(range(words * slots), name=f"last_address_{slot}") for slot in range(slots)
        ]
        super().__init__(
            {
                "slots": In(SLOT_REQUEST),
                "i": In(stream.Signature(beat(shape), always_ready=True)),
                "o": Out(stream.Signature(beat(shape))),
                "release": In(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.words = self.words
        m.d.sync += self.claimed.eq(self.claimed + self.slots.claim - self.release)
        m.d.comb += self.slots.room.eq(self.claimed != self._slots)
        self._write(m)
        self._read(m)
        return m

    def _write(self, m: Module) -> None:
        port, word, slot = self.words.write_port(), self.i.p, self.write_slot
        m.d.comb += [
            port.addr.eq(Mux(word.last & word.error, slot, self.write_address)),
            port.data.eq(word.data),
            port.en.eq(self.i.valid),
        ]
        with m.If(self.i.valid & word.last):
            m.d.sync += [
                self.full.bit_select(slot, 1).eq(1),
                self.failed.bit_select(slot, 1).eq(word.error),
                Array(self.last_addresses)[slot].eq(port.addr),
                slot.eq(successor(slot, self._slots)),
                self.write_address.eq(successor(slot, self._slots)),
            ]
        with m.Elif(self.i.valid):
            m.d.sync += self.write_address.eq(self.write_address + self._slots)

    def _read(self, m: Module) -> None:
        port, slot = self.words.read_port(), self.read_slot
        full = self.full.bit_select(slot, 1)
        last = self.read_address == Array(self.last_addresses)[slot]
        m.d.comb += [
            port.addr.eq(self.read_address),
            port.en.eq(~self.o.valid | self.o.ready),
            self.o.p.data.eq(port.data),
        ]
        word_last = Signal(reset_less=True)
        word_error = Signal(reset_less=True)
        m.d.comb += [self.o.p.last.eq(word_last), self.o.p.error.eq(word_error)]
        with m.If(port.en):
            m.d.sync += [
                self.o.valid.eq(full),
                word_last.eq(last),
                word_error.eq(self.failed.bit_select(slot, 1)),
            ]
        with m.If(port.en & full):
            with m.If(~last):
                m.d.sync += self.read_address.eq(self.read_address + self._slots)
            with m.Elif(self.replay != self._replays - 1):
                m.d.sync += [self.replay.eq(self.replay + 1), self.read_address.eq(slot)]
            with m.Else():
                m.d.sync += [
                    self.replay.eq(0),
                    full.eq(0),
                    slot.eq(successor(slot, self._slots)),
                    self.read_address.eq(successor(slot, self._slots)),
                ]
