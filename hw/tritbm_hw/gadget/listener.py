"""The gadget's gateware, from its pins to its core."""

from dataclasses import dataclass
from fractions import Fraction

from amaranth import Cat, ClockDomain, Const, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from tritbm_hw.boards.board import FLASH_PINS, INPUT_PINS, MICROPHONE_PINS, Board
from tritbm_hw.boards.link.uart import TICKS_PER_BIT, UartSender, divided
from tritbm_hw.boards.top import CORE_MODULE, power_on_reset
from tritbm_hw.core import ExportedCore
from tritbm_hw.design import Design
from tritbm_hw.gadget.announcer import Printer, Spotter, Spotting
from tritbm_hw.gadget.flash import FlashLoader
from tritbm_hw.gadget.microphone import Microphone

BAD_FLASH = "error: the flash does not hold this gadget's weights"
OVERRUN = "error: sound was lost"

WARM_UP_SAMPLES = 1 << 12
"""Are passed over. An INMP441 starts in 2^18 cycles of its clock."""

_BLINK_BIT = 10


@dataclass(frozen=True)
class Settings:
    """All that a `Listener` depends on but its clock. `words` has a line for each class."""

    design: Design
    rate: int
    gain_bits: int
    spotting: Spotting
    words: tuple[str, ...]
    baud: int


class Listener(wiring.Component):
    """Everything between the pins, around the exported core, in a `sync` of `clock_hz`.

    After a failure it announces nothing. It blinks `led`, and repeats the cause twice a second.

    Members
    -------
    tx, led : Out(1)
        The LED is lit after each word.

    And one for each of `MICROPHONE_PINS` and `FLASH_PINS`.
    """

    def __init__(self, settings: Settings, clock_hz: int) -> None:
        self._settings, self._clock_hz = settings, clock_hz
        pins = {a: In(1) if a in INPUT_PINS else Out(1) for a in (*MICROPHONE_PINS, *FLASH_PINS)}
        super().__init__(pins | {"tx": Out(1), "led": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m, settings = Module(), self._settings
        m.submodules.core = core = ExportedCore(settings.design, CORE_MODULE)
        microphone = Microphone(self._clock_hz, settings.rate, settings.gain_bits)
        m.submodules.microphone = microphone
        m.submodules.spotter = spotter = Spotter(settings.spotting)
        loaded, bad_flash = self._load(m, core)
        m.d.comb += [
            self.microphone_sck.eq(microphone.sck),
            self.microphone_ws.eq(microphone.ws),
            microphone.sd.eq(self.microphone_sd),
            spotter.i.payload.eq(core.m_axis.tdata),
            spotter.i.valid.eq(core.m_axis.tvalid),
            core.m_axis.tready.eq(spotter.i.ready),
        ]

        samples, listening = Signal(range(WARM_UP_SAMPLES)), Signal()
        wraps, failed = Signal(), bad_flash | microphone.overrun
        m.d.sync += wraps.eq(0)
        with m.If(microphone.o.valid & microphone.o.ready):
            m.d.sync += Cat(samples, wraps).eq(samples + 1)
        m.d.sync += listening.eq((listening | (wraps & loaded)) & ~failed)
        with m.If(listening):
            self._feed(m, microphone.o, core.s_axis)
        with m.Else():
            m.d.comb += microphone.o.ready.eq(1)

        printer = self._printer(m)
        with m.If(failed):
            m.d.sync += self.led.eq(samples[_BLINK_BIT])
            m.d.comb += printer.i.payload.eq(len(settings.words) + ~bad_flash)
            m.d.comb += printer.i.valid.eq(wraps)
        with m.Else():
            m.d.sync += self.led.eq(spotter.resting)
            m.d.comb += [
                printer.i.payload.eq(spotter.o.payload),
                printer.i.valid.eq(spotter.o.valid),
            ]
        m.d.comb += spotter.o.ready.eq(printer.i.ready)
        return m

    def _load(self, m: Module, core: ExportedCore) -> tuple[Value, Value]:
        """Whether the core has its weights, and whether they were wrong."""
        design = self._settings.design
        m.d.comb += Cat(self.flash_cs, self.flash_wp, self.flash_hold).eq(-1)
        if not design.loads_weights:
            return Const(1), Const(0)
        m.submodules.flash = flash = FlashLoader(self._clock_hz, len(design.weight_image()))
        wiring.connect(m, flash.w_axis, core.w_axis)
        m.d.comb += [
            self.flash_cs.eq(flash.cs),
            self.flash_clk.eq(flash.clk),
            self.flash_mosi.eq(flash.mosi),
            flash.miso.eq(self.flash_miso),
        ]
        return core.weights_ok, core.weights_error

    def _feed(self, m: Module, samples: stream.Interface, port: wiring.PureInterface) -> None:
        """Each sample is a packet of two bytes."""
        is_last = Signal(init=len(port.tkeep) > 1)
        if len(port.tkeep) == 1:
            m.d.sync += is_last.eq(is_last ^ (port.tvalid & port.tready))
            m.d.comb += port.tdata.eq(Mux(is_last, samples.payload[8:], samples.payload[:8]))
        else:
            m.d.comb += port.tdata.eq(samples.payload)
        m.d.comb += [
            port.tkeep.eq(0b11),
            port.tlast.eq(is_last),
            port.tvalid.eq(samples.valid),
            samples.ready.eq(port.tready & is_last),
        ]

    def _printer(self, m: Module) -> Printer:
        settings = self._settings
        m.submodules.printer = printer = Printer([*settings.words, BAD_FLASH, OVERRUN])
        m.submodules.uart = uart = UartSender()
        wiring.connect(m, printer.o, uart.i)
        exact = Fraction(TICKS_PER_BIT * settings.baud, self._clock_hz)
        m.d.comb += [uart.tick.eq(divided(m, "sync", exact)), self.tx.eq(uart.line)]
        return printer


class GadgetTop(wiring.Component):
    """Runs a `Listener` on the board's crystal, after a power-on reset. Each pin is a member."""

    def __init__(self, board: Board, listener: Listener) -> None:
        self._board, self._listener = board, listener
        super().__init__(dict.fromkeys(board.inputs, In(1)) | dict.fromkeys(board.outputs, Out(1)))

    def elaborate(self, platform: object) -> Module:
        m, board = Module(), self._board
        m.domains.crystal = crystal = ClockDomain(reset_less=True, local=True)
        m.domains.sync = sync = ClockDomain(local=True)
        m.d.comb += [crystal.clk.eq(self.crystal), sync.clk.eq(self.crystal)]
        m.submodules.reset = power_on_reset(Signal(init=1), sync.rst)
        m.submodules.listener = listener = self._listener
        for port in ("tx", *board.connected):
            outer, inner = getattr(self, port), getattr(listener, port)
            m.d.comb += inner.eq(outer) if port in INPUT_PINS else outer.eq(inner)
        m.d.comb += [getattr(self, port).eq(level) for port, (_, level) in board.held.items()]
        if board.led:
            m.d.comb += self.led.eq(listener.led ^ board.led_active_low)
        return m
