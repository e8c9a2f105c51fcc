"""The filter bank on one 16-bit multiplier, which serves each band in turn."""

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import memory, stream, wiring
from amaranth.lib.wiring import In, Out

from tritbm.encoding import FilterBank
from tritbm.encoding.sound.formula import FLOOR_BITS, FRACTION_BITS, STEP_BITS, SUM_BITS
from tritbm_hw.streams.pipeline import delayed_strobe, product_register, register, successor

WORD = signed(16)

# A band's steps each add one product. A wide number is two words, split as a coefficient is, so:
#   y = ((a·y1.low − b·y2.low) >> 14) + a·y1.high − b·y2.high + x − x2,
# and then the sum is |y| + sum.low + 2^14 · sum.high.
Y1_LOW, Y2_LOW, Y1_HIGH, Y2_HIGH, X, X2, SUM_LOW, SUM_HIGH = range(STEPS := 8)

# From a step's address to its product, and to the total that includes it.
_TO_PRODUCT, _TO_TOTAL = 3, 4
_DRAIN_CYCLES = _TO_TOTAL + 1
_DOUBLINGS = SUM_BITS - FLOOR_BITS - 1


def sample_cycles(bank: FilterBank) -> tuple[int, int]:
    """From taking one sample to taking the next: within a frame, and at its end."""
    usual = 1 + STEPS * bank.bands + _DRAIN_CYCLES + 1
    return usual, 1 + bank.bands * (STEPS + _DRAIN_CYCLES + _DOUBLINGS + 2)


class Resonators(wiring.Component):
    """Gives the bytes that `bank.encode` does. A reset starts a new recording.

    Members
    -------
    i : In(stream of signed 16-bit samples), each of which takes `sample_cycles`.
    o : Out(stream of bytes), a frame after each `bank.hop` samples, from its lowest band up.
    """

    def __init__(self, bank: FilterBank) -> None:
        self._bank = bank
        super().__init__({"i": In(stream.Signature(WORD)), "o": Out(stream.Signature(8))})
        self._step = Signal(range(STEPS))
        self._band = Signal(range(max(2, bank.bands)))
        self._position = Signal(range(max(2, bank.hop)))
        # Counts samples. The last four lie in the memory, and y1 and y2 swap places at each.
        self._turn = Signal(2)
        self._has_y1, self._has_y2 = Signal(), Signal()
        # Bit n is high n + 1 cycles after a band's first step.
        self._since = Signal(SUM_HIGH + _TO_TOTAL + 1)
        self._held = Signal(SUM_BITS + 1, reset_less=True)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.words = words = memory.Memory(
            shape=WORD, depth=STEPS << len(self._band), init=[], attrs={"no_rw_check": 1}
        )
        self._sequence(m)
        total = self._accumulate(m, self._operand(m, words), self._factor(m))
        self._store(m, words, total)
        return m

    def _after(self, step: int, cycles: int) -> Value:
        return self._since[step + cycles - 1]

    def _sequence(self, m: Module) -> None:
        bank, band, step, held = self._bank, self._band, self._step, self._held
        ends_frame = register(m, self._position == bank.hop - 1, "ends_frame")
        is_last_band = register(m, band == bank.bands - 1, "is_last_band")
        doublings, shifts = Signal(range(_DOUBLINGS + 1)), Signal(range(_DOUBLINGS))
        m.d.comb += self.o.payload.eq(Cat(held[FLOOR_BITS - STEP_BITS : FLOOR_BITS], doublings))
        m.d.sync += self._since.eq(self._since << 1)
        with m.FSM():
            with m.State("IDLE"):
                m.d.comb += self.i.ready.eq(1)
                with m.If(self.i.valid):
                    m.next = "MULTIPLY"
            with m.State("MULTIPLY"):
                m.d.sync += [step.eq(step + 1), self._since[0].eq(step == 0)]
                with m.If(self._after(0, STEPS - 1)):
                    with m.If(ends_frame | is_last_band):
                        m.next = "DRAIN"
                    with m.Else():
                        m.d.sync += band.eq(band + 1)
            with m.State("DRAIN"), m.If(self._since[-1]):
                m.d.sync += [doublings.eq(0), shifts.eq(0)]
                with m.If(ends_frame):
                    m.next = "LOGARITHM"
                with m.Else():
                    m.next = "ADVANCE"
            with m.State("LOGARITHM"):
                m.d.sync += shifts.eq(shifts + 1)
                with m.If(held[FLOOR_BITS + 1 : SUM_BITS].any()):
                    m.d.sync += [held.eq(held >> 1), doublings.eq(doublings + 1)]
                with m.If(shifts == _DOUBLINGS - 1):
                    m.next = "GIVE"
            with m.State("GIVE"):
                m.d.comb += self.o.valid.eq(1)
                with m.If(self.o.ready):
                    m.next = "ADVANCE"
            with m.State("ADVANCE"):
                m.d.sync += band.eq(band + 1)
                m.next = "MULTIPLY"
                with m.If(is_last_band):
                    m.d.sync += [
                        band.eq(0),
                        self._position.eq(successor(self._position, bank.hop)),
                        self._turn.eq(self._turn + 1),
                        Cat(self._has_y1, self._has_y2).eq(Cat(1, self._has_y1)),
                    ]
                    m.next = "IDLE"

    def _sample_address(self, is_older: Value | int) -> Value:
        return Cat(self._turn[0], Const(X >> 1, 2), self._turn[1] ^ is_older)

    def _operand(self, m: Module, words: memory.Memory) -> Value:
        """Nothing is ever cleared: what a recording or a frame has not yet written is masked."""
        step, port = self._step, words.read_port()
        m.d.comb += port.addr.eq(Cat(step, self._band))
        with m.If(step < X):
            m.d.comb += port.addr[0].eq(step[0] ^ self._turn[0])
        with m.Elif(step < SUM_LOW):
            m.d.comb += port.addr.eq(self._sample_address(step[0]))
        has_sum = self._position != 0
        written = Cat(*[self._has_y1, self._has_y2] * 2, 1, self._has_y2, has_sum, has_sum)
        is_written = register(m, written.bit_select(step, 1), "is_written")
        blank = Mux(self._after(SUM_LOW, 1), 1 << FLOOR_BITS, 0)
        return register(m, Mux(is_written, port.data, blank), "operand", WORD)

    def _factor(self, m: Module) -> Value:
        pairs = zip(self._bank.a, self._bank.b, strict=True)
        table = [each for a, b in pairs for each in (a, -b, a, -b, 1, -1, 1, 1 << FRACTION_BITS)]
        m.submodules.factors = factors = memory.Memory(shape=WORD, depth=len(table), init=table)
        port = factors.read_port()
        m.d.comb += port.addr.eq(Cat(self._step, self._band))
        return register(m, port.data, "factor")

    def _accumulate(self, m: Module, operand: Value, factor: Value) -> Signal:
        total = Signal(signed(SUM_BITS + 2), reset_less=True)
        product = product_register(m, operand * factor, "product", total.shape())
        negates = self._after(SUM_LOW, _TO_PRODUCT) & total[-1]
        kept = Signal.like(total)
        with m.If(self._after(Y1_HIGH, _TO_PRODUCT)):
            m.d.comb += kept.eq(total >> FRACTION_BITS)
        with m.Elif(~self._after(Y1_LOW, _TO_PRODUCT)):
            m.d.comb += kept.eq(total ^ negates.replicate(len(total)))
        m.d.sync += total.eq((Cat(negates, kept) + Cat(1, product))[1:])
        return total

    def _store(self, m: Module, words: memory.Memory, total: Signal) -> None:
        has_y, has_sum = self._after(X2, _TO_TOTAL), self._after(SUM_HIGH, _TO_TOTAL)
        low = has_y | has_sum
        high = delayed_strobe(m, low, 1, "high")
        band = Signal.like(self._band, reset_less=True)
        with m.If(self._after(0, STEPS - 1)):
            m.d.sync += band.eq(self._band)
        with m.If(low):
            m.d.sync += self._held.eq(total)
        port = words.write_port()
        m.d.comb += port.en.eq(low | high | self.i.ready)
        with m.If(self.i.ready):
            m.d.comb += [port.addr.eq(self._sample_address(0)), port.data.eq(self.i.payload)]
        with m.Else():
            is_sum = has_sum | self._after(SUM_HIGH, _TO_TOTAL + 1)
            slot = Mux(is_sum, Cat(high, Const(SUM_LOW >> 1, 2)), Cat(~self._turn[0], high))
            word = Mux(high, self._held[FRACTION_BITS:], total[:FRACTION_BITS])
            m.d.comb += [port.addr.eq(Cat(slot, band)), port.data.eq(word)]
