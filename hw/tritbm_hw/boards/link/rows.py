"""Lets each row that a host sends into a streaming core exactly once."""

from amaranth import Module, Mux, Signal
from amaranth.lib import memory, stream, wiring
from amaranth.lib.wiring import In, Out

from tritbm_hw.boards.link.framing import FRAME_ITEM
from tritbm_hw.boards.protocol import LAST_ROW_NUMBER
from tritbm_hw.streaming.design import StreamingDesign
from tritbm_hw.streams.pipeline import register

_ITEMS = stream.Signature(FRAME_ITEM)


class RowGate(wiring.Component):
    """Gives one result for each sample, as the responder expects. `protocol` says what they hold.

    A row reaches the core before its CRC is known. If it is damaged or a repeat, the gate spoils
    its last beat, so that the core drops it. The latest answer is kept, for a repeated request.

    Members
    -------
    sample : In(stream of `FRAME_ITEM`)
    intact : In(1), a level, while the sample's end mark waits.
    result, row : Out(stream of `FRAME_ITEM`)
    answer : In(stream of `FRAME_ITEM`)
    room : In(1), the core's `s_axis.tready`.
    spoil : Out(1), a level: the row's beat must have no `tkeep`.
    restart : Out(1), a strobe that resets the core.
    """

    def __init__(self, design: StreamingDesign) -> None:
        self._design = design
        streams = {
            "sample": In(_ITEMS),
            "result": Out(_ITEMS),
            "row": Out(_ITEMS),
            "answer": In(_ITEMS),
        }
        levels = {"intact": In(1), "room": In(1), "spoil": Out(1), "restart": Out(1)}
        super().__init__(streams | levels)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        design, window = self._design, self._design.stream.rows
        sample, result, answer = self.sample, self.result, self.answer
        m.submodules.kept = kept = memory.Memory(
            shape=8, depth=max(2, design.outputs), init=[], attrs={"no_rw_check": 1}
        )
        write, read = kept.write_port(), kept.read_port()
        awaited = Signal(range(LAST_ROW_NUMBER + 1))
        missing = Signal(range(max(window.length, window.stride)), init=window.length - 1)
        # Counts a row's bytes, and then an answer's.
        place = Signal(range(max(design.inputs + 1, design.outputs) + 1))
        is_awaited, has_answer, is_fresh = Signal(), Signal(), Signal()
        is_whole = register(m, place == design.inputs, "is_whole")
        completes = register(m, missing == 0, "completes")

        m.d.comb += [self.row.p.eq(sample.p), write.data.eq(answer.p.data)]
        m.d.comb += [write.addr.eq(place), read.addr.eq(place)]
        m.d.sync += self.restart.eq(0)
        with m.If(result.ready):
            m.d.sync += result.valid.eq(0)
        with m.FSM():
            with m.State("NUMBER"):
                m.d.comb += sample.ready.eq(sample.valid)
                m.d.sync += [is_awaited.eq(sample.p.data == awaited), place.eq(0), self.spoil.eq(0)]
                with m.If(sample.valid & ~sample.p.end):
                    m.next = "ROW"
            with m.State("ROW"), m.If(sample.valid):
                with m.If(sample.p.end):
                    m.next = "JUDGE"
                with m.Else():
                    m.d.comb += [self.row.valid.eq(1), sample.ready.eq(self.row.ready)]
                    m.d.sync += place.eq(place + (self.row.ready & (place <= design.inputs)))
            with m.State("JUDGE"):
                fresh = self.intact & is_awaited & is_whole
                m.d.sync += [is_fresh.eq(fresh), self.spoil.eq(~fresh), place.eq(0)]
                with m.If(self.intact & (place == 0) & (awaited != 0)):
                    m.d.sync += [self.restart.eq(1), awaited.eq(0), has_answer.eq(0)]
                    m.d.sync += missing.eq(missing.init)
                m.next = "CLOSE"
            with m.State("CLOSE"):
                m.d.comb += [self.row.valid.eq(1), sample.ready.eq(self.row.ready)]
                with m.If(self.row.ready):
                    m.next = "ENTER"
            with m.State("ENTER"), m.If(self.room):
                # The link cannot hold the next row back, so it replies only once there is room.
                m.next = "AWAITED"
                with m.If(is_fresh):
                    m.d.sync += [
                        awaited.eq(Mux(awaited == LAST_ROW_NUMBER, 1, awaited + 1)),
                        missing.eq(Mux(completes, window.stride - 1, missing - 1)),
                        has_answer.eq(completes),
                    ]
                    with m.If(completes):
                        m.next = "KEEP"
            with m.State("KEEP"), m.If(answer.valid):
                m.d.comb += [answer.ready.eq(1), write.en.eq(~answer.p.end)]
                m.d.sync += place.eq(Mux(answer.p.end, 0, place + 1))
                with m.If(answer.p.end):
                    m.next = "AWAITED"
            with m.State("AWAITED"):
                m.d.sync += [result.valid.eq(1), result.p.data.eq(awaited), result.p.end.eq(0)]
                m.next = "ANSWER"
            with m.State("ANSWER"), m.If(~result.valid):
                ends = ~has_answer | (place == design.outputs)
                m.d.sync += [result.valid.eq(1), result.p.data.eq(read.data), result.p.end.eq(ends)]
                m.d.sync += place.eq(place + 1)
                with m.If(ends):
                    m.next = "NUMBER"
        return m
