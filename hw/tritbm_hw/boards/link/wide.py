"""From the link's single bytes to a beat that holds a whole sample."""

from collections.abc import Sequence

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring

from tritbm_hw.boards.link.beats import packer_ports
from tritbm_hw.streams.pipeline import replica

# The registers that one copy of a strobe drives, and the copies that one copy before them does.
_FAN_OUT = 16
# A large core's registers lie all over the chip, so a strobe first has these to travel by.
_RELAYS = 2
# From a strobe, through its relays and both copies, to a register that shows its effect.
_SETTLING_CYCLES = 6 + _RELAYS


class WidePacker(wiring.Component):
    """Shifts a frame's bytes into beats of any width, so that no wire has to cross the chip.

    Only the bits in the mask `bits_read` have registers. A short beat has the right `tkeep`, but
    its bytes lie at the wrong end, so this suits a core that refuses every short beat.

    Members
    -------
    i : In(stream of `FRAME_ITEM`)
    tdata, tkeep, tlast, tvalid : Out
    tready : In(1)
    """

    def __init__(self, beat_bytes: int, bits_read: int) -> None:
        self._bits_read = bits_read
        super().__init__(packer_ports(beat_bytes))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        step = Signal()
        clear = Signal(init=1)
        byte = Signal(8, reset_less=True)
        busy = Signal(_SETTLING_CYCLES, init=-1)
        begun = Signal()
        full = Signal()
        self._shift(m, byte, step, clear)

        m.d.sync += [self.i.ready.eq(0), step.eq(0), clear.eq(0), busy.eq(busy >> 1)]
        m.d.sync += full.eq(self.tkeep[-1])
        with m.If(self.tvalid):
            with m.If(self.tready):
                m.d.sync += [self.tvalid.eq(0), clear.eq(1), begun.eq(0), busy.eq(-1)]
        with m.Elif(self.i.valid & ~busy[0]):
            with m.If(full | (self.i.p.end & begun)):
                m.d.sync += [self.tvalid.eq(1), self.tlast.eq(self.i.p.end)]
            with m.Else():
                m.d.sync += [self.i.ready.eq(1), busy.eq(-1)]
                m.d.sync += [step.eq(~self.i.p.end), begun.eq(~self.i.p.end)]
        with m.If(~busy[0]):
            m.d.sync += byte.eq(self.i.p.data)
        return m

    def _shift(self, m: Module, byte: Value, step: Signal, clear: Signal) -> None:
        width = len(self.tkeep)
        shift, fill, wipe = (
            _spread(m, strobe, width, name)
            for strobe, name in [(step, "shift"), (step, "fill"), (clear, "clear")]
        )
        m.d.comb += self.tkeep.eq(Cat(_shift_register(m, Const(1), width, fill, "keep", wipe)))
        planes = [
            _shift_register(m, bit, width, shift, f"bit_{place}")[::-1]
            if self._bits_read >> place & 1
            else [Const(0, 1)] * width
            for place, bit in enumerate(byte)
        ]
        m.d.comb += self.tdata.eq(Cat(bit for bits in zip(*planes, strict=True) for bit in bits))


def _shift_register(
    m: Module,
    entering: Value,
    length: int,
    steps: Sequence[Value],
    name: str,
    clears: Sequence[Value] = (),
) -> list[Value]:
    """Its bits, the newest first. Each group of them has its own copy of each strobe."""
    bits = [entering]
    for number, step in enumerate(steps):
        size = min(_FAN_OUT, length - number * _FAN_OUT)
        group = Signal(size, name=f"{name}_{number}", reset_less=True)
        following = Mux(step, Cat(bits[-1], group[:-1]), group)
        m.d.sync += group.eq(Mux(clears[number], 0, following) if clears else following)
        bits += list(group)
    return bits[1:]


def _spread(m: Module, strobe: Value, count: int, name: str) -> list[Signal]:
    """The strobe some cycles later, with a copy for each group of `count` readers."""
    for number in range(_RELAYS):
        strobe = replica(m, strobe, f"{name}_relay_{number}")
    trunks = [replica(m, strobe, f"{name}_trunk_{n}") for n in range(0, count, _FAN_OUT**2)]
    starts = range(0, count, _FAN_OUT)
    return [replica(m, trunks[n // _FAN_OUT**2], f"{name}_{n}") for n in starts]
