"""Plays sound into the pins of a simulated gadget, from power-up.

The flash, the microphone and the serial port are models in C++, which know nothing of the gateware.
"""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from math import ceil
from pathlib import Path

import numpy as np

from tritbm.encoding.sound.bank import Pcm
from tritbm.errors import ToolFailedError
from tritbm_hw.boards.board import FLASH_PINS, MICROPHONE_PINS
from tritbm_hw.boards.top import CORE_MODULE, TOP_MODULE, top_verilog
from tritbm_hw.gadget import Gadget
from tritbm_hw.gadget.announcer import END_OF_LINE
from tritbm_hw.gadget.flash import loading_cycles
from tritbm_hw.gadget.listener import WARM_UP_SAMPLES, GadgetTop, Listener
from tritbm_hw.gadget.microphone import LEAST_CYCLES, MOST_GAIN_BITS
from tritbm_hw.sound.encoder import BankEncoder
from tritbm_hw.timing import worst_case
from tritbm_hw.verilog import verilog
from tritbm_sim.backends.tools import stream_tool
from tritbm_sim.backends.verilate import compile_program

_HARNESS = Path(__file__).with_name("bench.cpp")
_SLACK = 1.25


@dataclass
class Heard:
    """What came out, each with the seconds of sound that had been played by its start.

    Attributes
    ----------
    lines : from the serial port.
    led : each change of the LED, and whether it is then lit.
    """

    lines: list[tuple[float, str]] = field(default_factory=list)
    led: list[tuple[float, bool]] = field(default_factory=list)


class SimulatedGadget:
    """A gadget's top level in Verilator. Use it in a `with` block, and `play` any number of sounds.

    Parameters
    ----------
    gadget : what to simulate.
    real_clock : runs every cycle of the board's crystal. Otherwise the clock's dividers are set for
        the slowest crystal that would keep up, which is several times as quick to simulate.
    """

    def __init__(self, gadget: Gadget, real_clock: bool = False) -> None:
        self.gadget = gadget
        self.clock_hz = gadget.clock_hz if real_clock else _slowest_clock(gadget)

    def __enter__(self) -> "SimulatedGadget":
        gadget, ports = self.gadget, MICROPHONE_PINS + FLASH_PINS
        # The bench finds pins by their names, so any site will do for one that the board lacks.
        pin = gadget.board.crystal
        board = replace(gadget.board, optional=tuple((port, pin) for port in ports), led=pin)
        board = replace(board, led_active_low=False).connecting(ports)
        sources = {
            "core.v": verilog(gadget.design, CORE_MODULE).encode(),
            "top.v": top_verilog(GadgetTop(board, Listener(gadget.settings, self.clock_hz))),
        }
        self._folder = tempfile.TemporaryDirectory(prefix="tritbm-")
        self._program = compile_program(sources, TOP_MODULE, _HARNESS, Path(self._folder.name))
        return self

    def __exit__(self, *_: object) -> None:
        self._folder.cleanup()

    def play(
        self, sound: Pcm, flash: bytes | None = None, progress: Callable[[int], object] = int
    ) -> Heard:
        """Powers up, and plays 16-bit `sound` so softly that the gadget's gain restores it.

        Parameters
        ----------
        sound : (T,) at the model's rate. Silence follows, for as long as an answer can take.
        flash : its content, if not the gadget's own image.
        progress : is given the samples played since it was last called.
        """
        gadget, settings, folder = self.gadget, self.gadget.settings, self._program.parent
        (folder / "flash.bin").write_bytes(gadget.image(b"") if flash is None else flash)
        words = sound.astype(np.int32) << (MOST_GAIN_BITS - settings.gain_bits)
        words.tofile(folder / "sound.bin")
        numbers = self.clock_hz, settings.baud, self.most_delay
        heard, line, began, played = Heard(), bytearray(), 0.0, 0
        with stream_tool([self._program, *map(str, numbers)], folder, "@") as events:
            for event, *fields in map(str.split, events):
                if event == "refused":
                    raise ToolFailedError(f"the simulated gadget failed: {' '.join(fields)}.")
                samples, value = map(int, fields)
                progress(-played + (played := min(max(0, samples), len(sound))))
                if event == "done":
                    break
                if event == "led":
                    heard.led.append((samples / settings.rate, bool(value)))
                elif event == "byte":
                    began = began if line else samples / settings.rate
                    line.append(value)
                    if line.endswith(END_OF_LINE):
                        heard.lines.append((began, line.decode(errors="replace").rstrip("\r\n")))
                        line.clear()
        return heard

    @property
    def most_delay(self) -> int:
        """The samples from a window's last until its word has been printed."""
        settings = self.gadget.settings
        letters = max(len(word.encode()) for word in settings.words) + len(END_OF_LINE)
        thinking = worst_case(self.gadget.design).latency / self.clock_hz
        return self.gadget.bank.hop + ceil(
            settings.rate * (thinking + 10 * letters / settings.baud)
        )


def _slowest_clock(gadget: Gadget) -> int:
    design, rate = gadget.design, gadget.settings.rate
    needs = (
        BankEncoder(gadget.bank).frame_cycles / gadget.bank.hop,
        worst_case(design.core).latency / design.stream.rows.stride,
        loading_cycles(gadget.clock_hz, len(design.weight_image())) / WARM_UP_SAMPLES,
    )
    return min(gadget.clock_hz, rate * max(LEAST_CYCLES, ceil(_SLACK * max(needs))))
