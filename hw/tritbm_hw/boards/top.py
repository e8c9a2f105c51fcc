"""A board's top level: the link and the exported core, under the chip's own clocking."""

from amaranth import ClockDomain, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from tritbm_hw.boards.board import Board
from tritbm_hw.boards.identity import BoardIdentity
from tritbm_hw.boards.link.beats import BeatPacker, BeatUnpacker
from tritbm_hw.boards.link.framing import FrameReceiver, FrameSender
from tritbm_hw.boards.link.responder import Responder
from tritbm_hw.boards.link.rows import RowGate
from tritbm_hw.boards.link.uart import BaudTicks, UartReceiver, UartSender
from tritbm_hw.boards.link.wide import WidePacker
from tritbm_hw.chips.pll import Clock, Crystal
from tritbm_hw.core import also_reset_by
from tritbm_hw.design import Design
from tritbm_hw.streaming.design import StreamingDesign
from tritbm_hw.verilog import DEFAULT_NAME, component_verilog

CORE_MODULE = DEFAULT_NAME
CORE_INSTANCE = "linked.core"
TOP_MODULE = "tritbm_board"

# An iCE40's block RAMs read as zero for some 3 µs after configuration. This is 10 µs or more.
RESET_CYCLES = 255


class LinkedCore(wiring.Component):
    """A core behind the serial link: everything on a board that is the same for each chip.

    Members
    -------
    tick : In(1)
        Strobe, `TICKS_PER_BIT` times a bit. Simulations hold it high.
    rx : In(1)
    tx : Out(1)
    loaded : Out(1)
        Level: the core has its weights.
    """

    def __init__(self, core: wiring.Component, design: Design, identity: BoardIdentity) -> None:
        self._core = core
        self._design = design
        self._identity = identity
        super().__init__(
            {"tick": In(1, init=1), "rx": In(1, init=1), "tx": Out(1, init=1), "loaded": Out(1)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        responder = Responder(self._identity.to_bytes(), self._design.reloadable)
        m.submodules.responder = responder
        self._connect_wire(m, responder)
        self._connect_core(m, responder)
        m.d.comb += responder.loaded.eq(self.loaded)
        return m

    def _connect_wire(self, m: Module, responder: Responder) -> None:
        m.submodules.uart_in = uart_in = UartReceiver()
        m.submodules.frames_in = frames_in = FrameReceiver()
        m.submodules.frames_out = frames_out = FrameSender()
        m.submodules.uart_out = uart_out = UartSender()
        wiring.connect(m, frames_in.o, responder.request)
        wiring.connect(m, responder.reply, frames_out.i)
        wiring.connect(m, frames_out.o, uart_out.i)
        m.d.comb += [
            uart_in.tick.eq(self.tick),
            uart_in.line.eq(self.rx),
            frames_in.data.eq(uart_in.data),
            frames_in.strobe.eq(uart_in.strobe),
            responder.framing_error.eq(uart_in.framing_error),
            responder.intact.eq(frames_in.intact),
            responder.checksum.eq(frames_in.checksum),
            uart_out.tick.eq(self.tick),
            self.tx.eq(uart_out.line),
        ]

    def _connect_core(self, m: Module, responder: Responder) -> None:
        gate = RowGate(self._design) if isinstance(self._design, StreamingDesign) else None
        core = self._core
        m.submodules.core = core if gate is None else also_reset_by(gate.restart, core)
        width, bits_read = self._design.in_bytes, self._design.bits_read
        is_wide = self._design.one_beat and gate is None
        sample = WidePacker(width, bits_read) if is_wide else BeatPacker(width)
        m.submodules.sample = sample
        m.submodules.result = result = BeatUnpacker(self._design.out_bytes)
        wiring.connect(m, responder.sample if gate is None else gate.row, sample.i)
        wiring.connect(m, result.o, responder.result if gate is None else gate.answer)
        _drive(m, sample, core.s_axis, "tdata", "tkeep", "tlast")
        if gate is not None:
            m.submodules.gate = gate
            wiring.connect(m, responder.sample, gate.sample)
            wiring.connect(m, gate.result, responder.result)
            m.d.comb += [gate.intact.eq(responder.intact), gate.room.eq(core.s_axis.tready)]
            with m.If(gate.spoil):
                m.d.comb += core.s_axis.tkeep.eq(0)
        _drive(m, core.m_axis, result, "tdata", "tkeep", "tlast", "tuser")
        m.d.comb += responder.wrong_length.eq(result.flagged)
        if self._design.loads_weights:
            m.submodules.weights = weights = BeatPacker(1)
            wiring.connect(m, responder.weights, weights.i)
            _drive(m, weights, core.w_axis, "tdata", "tlast")
        m.d.sync += self.loaded.eq(core.weights_ok if self._design.loads_weights else 1)


def _drive(m: Module, source: wiring.Component, sink: wiring.Component, *fields: str) -> None:
    m.d.comb += [getattr(sink, name).eq(getattr(source, name)) for name in (*fields, "tvalid")]
    m.d.comb += source.tready.eq(sink.tready)


class BoardTop(wiring.Component):
    """Adds any PLL, the power-on reset and the baud ticks. It has a member for each pin."""

    def __init__(self, board: Board, clock: Clock, linked: LinkedCore) -> None:
        self._board = board
        self._clock = clock
        self._linked = linked
        super().__init__(dict.fromkeys(board.inputs, In(1)) | dict.fromkeys(board.outputs, Out(1)))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        board = self._board
        m.domains.crystal = crystal = ClockDomain(reset_less=True, local=True)
        m.domains.sync = core = ClockDomain(local=True)
        locked = Signal()
        if isinstance(self._clock, Crystal):
            m.d.comb += [crystal.clk.eq(self.crystal), core.clk.eq(self.crystal), locked.eq(1)]
        else:
            wires = self.crystal, crystal.clk, core.clk, locked
            site = board.crystal.site
            m.submodules.pll = board.family.clocking(board.part, site, self._clock, *wires)
        m.submodules.reset = power_on_reset(locked, core.rst)
        m.submodules.baud = baud = BaudTicks(board.crystal_mhz, board.baud)
        m.submodules.linked = linked = self._linked
        m.d.comb += [linked.tick.eq(baud.tick), linked.rx.eq(self.rx), self.tx.eq(linked.tx)]
        m.d.comb += [getattr(self, port).eq(level) for port, (_, level) in board.held.items()]
        if board.led:
            m.d.comb += self.led.eq(linked.loaded ^ board.led_active_low)
        return m


def power_on_reset(locked: Signal, reset: Signal) -> Module:
    """Holds `reset` until the PLL has been locked for `RESET_CYCLES` of the crystal."""
    m = Module()
    steady = Signal()
    waited = Signal(range(RESET_CYCLES + 1))
    waiting = Signal(init=1)
    m.submodules.lock = FFSynchronizer(locked, steady, o_domain="crystal")
    m.submodules.release = FFSynchronizer(waiting, reset, init=1)
    m.d.crystal += waiting.eq(waited != RESET_CYCLES)
    with m.If(~steady):
        m.d.crystal += waited.eq(0)
    with m.Elif(waited != RESET_CYCLES):
        m.d.crystal += waited.eq(waited + 1)
    return m


def top_verilog(top: wiring.Component) -> bytes:
    """`top` as the module `TOP_MODULE`, which needs the core's export beside it."""
    return component_verilog(top, TOP_MODULE).encode()
