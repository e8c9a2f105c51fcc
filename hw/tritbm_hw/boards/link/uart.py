"""A UART with 8 data bits, no parity and one stop bit.

Both directions count `tick` strobes, not clock cycles. The ticks come from the board's crystal,
so the core's clock can be chosen after routing without changing the baud rate.
"""

from fractions import Fraction

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.cdc import FFSynchronizer, PulseSynchronizer
from amaranth.lib.wiring import In, Out

# An odd number puts one tick squarely in the middle of each bit.
TICKS_PER_BIT = 5
DATA_BITS = 8
BITS_PER_BYTE = DATA_BITS + 2


def divided(m: Module, domain: str, share: Fraction) -> Value:
    """A strobe in this `share` of the domain's cycles, as evenly as they allow."""
    # A short counter keeps up with a fast crystal, and errs by under 0.1%.
    step, period = share.limit_denominator(round(1000 / share)).as_integer_ratio()
    phase = Signal(range(period))
    wraps = phase >= period - step
    m.d[domain] += phase.eq(phase + Mux(wraps, step - period, step))
    return wraps


class BaudTicks(wiring.Component):
    """Divides the `crystal` domain's clock down to `TICKS_PER_BIT` ticks a bit, in `sync`.

    Parameters
    ----------
    crystal_mhz : the frequency of the `crystal` domain.
    baud : bits a second.

    Members
    -------
    tick : Out(1)
        Strobe.
    """

    def __init__(self, crystal_mhz: float, baud: int) -> None:
        exact = Fraction(baud * TICKS_PER_BIT, round(crystal_mhz * 1e6))
        if not 0 < exact <= 1:
            raise ValueError(f"a {crystal_mhz:g} MHz crystal cannot make {baud} baud.")
        self._ticks_per_cycle = exact
        super().__init__({"tick": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.crossing = crossing = PulseSynchronizer("crystal", "sync")
        m.d.comb += crossing.i.eq(divided(m, "crystal", self._ticks_per_cycle))
        m.d.sync += self.tick.eq(crossing.o)
        return m


class UartReceiver(wiring.Component):
    """Samples each bit in its middle.

    Members
    -------
    tick : In(1)
        Strobe, `TICKS_PER_BIT` times a bit.
    line : In(1)
        The pin, asynchronous.
    data : Out(8)
    strobe : Out(1)
        Strobe: `data` holds a new byte. A wire cannot wait, so there is no `ready`.
    framing_error : Out(1)
        Strobe: a byte had no stop bit, and was dropped.
    """

    def __init__(self) -> None:
        outputs = {"data": Out(DATA_BITS), "strobe": Out(1), "framing_error": Out(1)}
        super().__init__({"tick": In(1), "line": In(1, init=1), **outputs})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        level = Signal(init=1)
        m.submodules.synchronizer = FFSynchronizer(self.line, level, init=1)
        wait, middle = _bit_timer(m, self.tick)
        bit = Signal(range(DATA_BITS))

        m.d.sync += [self.strobe.eq(0), self.framing_error.eq(0)]
        with m.FSM():
            with m.State("IDLE"), m.If(self.tick & ~level):
                m.d.sync += wait.eq(TICKS_PER_BIT // 2 - 1)
                m.next = "START"
            with m.State("START"), m.If(middle):
                with m.If(level):
                    m.next = "IDLE"  # A glitch, not a start bit.
                with m.Else():
                    m.next = "DATA"
            with m.State("DATA"), m.If(middle):
                m.d.sync += [self.data.eq(Cat(self.data[1:], level)), bit.eq(bit + 1)]
                with m.If(bit == DATA_BITS - 1):
                    m.next = "STOP"
            with m.State("STOP"), m.If(middle):
                m.d.sync += [self.strobe.eq(level), self.framing_error.eq(~level)]
                m.next = "IDLE"
        return m


class UartSender(wiring.Component):
    """Sends each byte, lowest bit first. Bytes that are waiting follow with no gap.

    Members
    -------
    tick : In(1)
        Strobe, `TICKS_PER_BIT` times a bit.
    i : In(stream of bytes)
    line : Out(1)
        The pin, registered.
    """

    def __init__(self) -> None:
        super().__init__({"tick": In(1), "i": In(stream.Signature(8)), "line": Out(1, init=1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        _, next_bit = _bit_timer(m, self.tick)
        unsent = Signal(DATA_BITS, reset_less=True)
        bit = Signal(range(DATA_BITS))

        # Each state waits to begin the bit that it is named for.
        with m.FSM():
            with m.State("IDLE"):
                m.d.comb += self.i.ready.eq(1)
                m.d.sync += unsent.eq(self.i.payload)
                with m.If(self.i.valid):
                    m.next = "START"
            with m.State("START"), m.If(next_bit):
                m.d.sync += self.line.eq(0)
                m.next = "DATA"
            with m.State("DATA"), m.If(next_bit):
                m.d.sync += [self.line.eq(unsent[0]), unsent.eq(unsent >> 1), bit.eq(bit + 1)]
                with m.If(bit == DATA_BITS - 1):
                    m.next = "STOP"
            with m.State("STOP"), m.If(next_bit):
                m.d.sync += self.line.eq(1)
                m.next = "IDLE"
        return m


def _bit_timer(m: Module, tick: Value) -> tuple[Signal, Value]:
    """A counter of the ticks left in a bit, and a strobe for when there are none."""
    wait = Signal(range(TICKS_PER_BIT))
    with m.If(tick):
        m.d.sync += wait.eq(Mux(wait == 0, TICKS_PER_BIT - 1, wait - 1))
    return wait, tick & (wait == 0)
