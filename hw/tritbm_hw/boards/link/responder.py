"""The board's side of the protocol: takes one request, then sends its reply."""

from amaranth import Array, C, Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from tritbm_hw.boards.link.framing import FRAME_ITEM
from tritbm_hw.boards.protocol import CHECKSUM_BYTES, Command, Status
from tritbm_hw.streams.pipeline import register

_ITEMS = stream.Signature(FRAME_ITEM)


class Responder(wiring.Component):
    """Steers a request's payload to the core, and wraps the core's result in a reply.

    A payload reaches the core before its CRC is known, which spares a frame buffer. So a damaged
    sample is computed like any other, and its reply lacks `Status.INTACT`. The core gives one
    packet for each that it takes, and only one is ever inside it, so results cannot slip.

    Members
    -------
    request : In(stream of `FRAME_ITEM`)
    intact : In(1)
    checksum : In(32)
        The request's, from `FrameReceiver`. Its end mark is held until the reply has gone.
    reply, sample, weights : Out(stream of `FRAME_ITEM`)
    result : In(stream of `FRAME_ITEM`)
    wrong_length, loaded : In(1)
        Levels.
    framing_error : In(1)
        Strobe. The next reply reports it.
    """

    def __init__(self, identity: bytes, reloadable: bool = False) -> None:
        self._identity, self._reloadable = identity, reloadable
        super().__init__(
            {
                "request": In(_ITEMS),
                "intact": In(1),
                "checksum": In(8 * CHECKSUM_BYTES),
                "reply": Out(_ITEMS),
                "sample": Out(_ITEMS),
                "weights": Out(_ITEMS),
                "result": In(_ITEMS),
                "wrong_length": In(1),
                "loaded": In(1),
                "framing_error": In(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        request, reply, result = self.request, self.reply, self.result
        identifying = Signal()
        to_sample = Signal()
        to_weights = Signal()
        result_due = Signal()
        misframed = Signal()
        position = Signal(range(len(self._identity)))
        identity_byte = self._identity_at(m, position)
        at_last = register(m, position == len(self._identity) - 1, "at_last")
        just_sent = register(m, reply.valid, "just_sent")
        status = Signal(8, reset_less=True)

        m.d.comb += [self.sample.p.eq(request.p), self.weights.p.eq(request.p)]
        m.d.sync += [
            status.eq(
                Mux(self.intact, Status.INTACT, 0)
                | Mux(self.loaded, Status.LOADED, 0)
                | Mux(result_due & self.wrong_length, Status.WRONG_LENGTH, 0)
                | Mux(misframed, Status.FRAMING_ERROR, 0)
            ),
            misframed.eq(misframed | self.framing_error),
        ]

        def send(byte: object, end: int = 0) -> None:
            m.d.sync += [reply.valid.eq(1), reply.p.eq(Cat(byte, C(end, 1)))]

        with m.If(reply.ready):
            m.d.sync += reply.valid.eq(0)
        with m.FSM():
            with m.State("COMMAND"), m.If(request.valid):
                # A port that the core will not serve gets nothing, or the link would wait for ever.
                m.d.comb += request.ready.eq(1)
                takes_image = 1 if self._reloadable else ~self.loaded
                m.d.sync += [
                    identifying.eq(request.p.data == Command.IDENTIFY),
                    to_sample.eq((request.p.data == Command.SAMPLE) & self.loaded),
                    to_weights.eq((request.p.data == Command.LOAD) & takes_image),
                    result_due.eq(0),
                    position.eq(0),
                ]
                m.next = "PAYLOAD"
            with m.State("PAYLOAD"), m.If(request.valid):
                m.d.comb += [self.sample.valid.eq(to_sample), self.weights.valid.eq(to_weights)]
                with m.If(self.sample.ready | self.weights.ready | ~(to_sample | to_weights)):
                    with m.If(request.p.end):
                        m.next = "ECHO"
                    with m.Else():
                        m.d.comb += request.ready.eq(1)
                        m.d.sync += result_due.eq(to_sample)
            with m.State("ECHO"), m.If(~reply.valid):
                send(self.checksum.word_select(position[:2], 8))
                m.d.sync += position.eq(position + 1)
                with m.If(position[:2] == CHECKSUM_BYTES - 1):
                    m.d.sync += position.eq(0)
                    with m.If(identifying):
                        m.next = "IDENTITY"
                    with m.Elif(result_due):
                        m.next = "RESULT"
                    with m.Else():
                        m.next = "STATUS"
            with m.State("IDENTITY"), m.If(~reply.valid & ~just_sent):
                send(identity_byte)
                m.d.sync += position.eq(position + 1)
                with m.If(at_last):
                    m.next = "STATUS"
            with m.State("RESULT"), m.If(~reply.valid & result.valid):
                m.d.comb += result.ready.eq(1)
                with m.If(result.p.end):
                    m.next = "STATUS"
                with m.Else():
                    send(result.p.data)
            with m.State("STATUS"), m.If(~reply.valid):
                send(status)
                m.d.sync += misframed.eq(self.framing_error)
                m.next = "END"
            with m.State("END"), m.If(~reply.valid):
                send(status, end=1)
                m.d.comb += request.ready.eq(1)
                m.next = "COMMAND"
        return m

    def _identity_at(self, m: Module, position: Value) -> Value:
        """Takes two cycles, since in one this table could be slower than a wired core."""
        rows = (self._identity[start : start + 16] for start in range(0, len(self._identity), 16))
        columns = [
            register(m, Array(C(byte, 8) for byte in row)[position[:4]], f"identity_{number}")
            for number, row in enumerate(rows)
        ]
        return register(m, Array(columns)[position[4:]], "identity_byte")
