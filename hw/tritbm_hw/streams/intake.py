"""The input port."""

from math import ceil

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from tritbm_hw.streams.interfaces import SLOT_REQUEST, axi_stream, flow, last_beat_mask
from tritbm_hw.streams.pipeline import register


class Intake(wiring.Component):
    """Takes packets of `length` bytes. Any other ends in an `error` beat, at its `tlast`.

    Takes one beat a cycle, once it has a slot for the packet. Latency: 1 cycle.

    Members
    -------
    s_axis : In(AXI4-Stream of `beat_bytes`)
    enable : In(1), a level: no packet starts while it is low.
    slots : Out(slot request)
    o : Out(flow of `beat_bytes` bytes)

    Attributes
    ----------
    last_beat : a constant or, in a core for packets of any length up to `length`, a signal.
    """

    def __init__(self, length: int, beat_bytes: int) -> None:
        beats = ceil(length / beat_bytes)
        self.last_beat: Value | int = beats - 1
        self._last_keep = last_beat_mask(length, beat_bytes)
        self.beat = Signal(range(beats))
        self.in_packet = Signal()
        self.wrong = Signal()
        super().__init__(
            {
                "s_axis": In(axi_stream(beat_bytes)),
                "enable": In(1, init=1),
                "slots": Out(SLOT_REQUEST),
                "o": Out(flow(8, beat_bytes)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        port = self.s_axis
        accepted = port.tvalid & port.tready
        final = self.beat == self.last_beat
        keep_is_right = Mux(final, port.tkeep == self._last_keep, port.tkeep.all())
        wrong = self.wrong | (port.tlast != final) | ~keep_is_right

        m.d.comb += [
            port.tready.eq(self.in_packet | (self.enable & self.slots.room)),
            self.slots.claim.eq(accepted & ~self.in_packet),
            self.o.p.data.eq(register(m, port.tdata, "data")),
            self.o.p.last.eq(register(m, port.tlast, "last")),
            self.o.p.error.eq(register(m, wrong, "error")),
        ]
        m.d.sync += self.o.valid.eq(accepted & (port.tlast | ~wrong))
        with m.If(accepted):
            m.d.sync += [
                self.in_packet.eq(~port.tlast),
                self.wrong.eq(wrong & ~port.tlast),
                self.beat.eq(Mux(port.tlast | final, 0, self.beat + 1)),
            ]
        return m
