"""Chooses a gadget's core and settings for a model and a board, and builds it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from tritbm.encoding.sound.bank import Pcm
from tritbm.encoding.spelling import listed, quoted
from tritbm.errors import InputError, call, parameter
from tritbm.io.atomic import PathName
from tritbm_hw.accelerator import Accelerator
from tritbm_hw.boards.board import FLASH_PINS, MICROPHONE_PINS, Board
from tritbm_hw.boards.build import Build, build
from tritbm_hw.boards.catalog import find_board
from tritbm_hw.chips.pll import Clock
from tritbm_hw.gadget.announcer import Spotting, printable
from tritbm_hw.gadget.flash import WEIGHTS_OFFSET, flash_image
from tritbm_hw.gadget.listener import GadgetTop, Listener, Settings
from tritbm_hw.gadget.microphone import MOST_GAIN_BITS, RATES, SPEECH_DB
from tritbm_hw.models import as_ternary
from tritbm_hw.sound.encoder import BankEncoder
from tritbm_hw.streaming.design import StreamingDesign
from tritbm_hw.timing import worst_case

BAUD = 115_200
DB_PER_BIT = 6

_MOST_CLASSES = 256
# A board need not have the flash's other pins.
_SPI_PINS = FLASH_PINS[:4]
_FIXED = ("clock", "logits", "reloadable", "wired")
# In windows: how long a class must keep winning, and the rest after it.
_RUN, _REST = 0.4, 0.6


class Gadget:
    """A classifier of sound on a board that needs no computer: a microphone in, and words out.

    Parameters
    ----------
    network : a `TernaryNetwork`, a fitted estimator that holds one, or its file.
    board : a name, or a `.toml` file, that has the microphone's pins.
    quiet_classes : those that are never announced, such as silence.
    gain : in dB, from 0 to 48, to the nearest 6. By default it brings ordinary speech at arm's
        length to the loudness of the training clips.
    folding : any of `Accelerator`'s settings for a core's size. By default it is the smallest that
        keeps up.

    Attributes
    ----------
    accelerator : that of the streaming core, which `tritbm_sim.verify` can check.
    """

    def __init__(
        self,
        network: Any,
        board: PathName | Board,
        quiet_classes: Iterable[object] = (),
        gain: float | None = None,
        **folding: Any,
    ) -> None:
        self.network, board = as_ternary(network), find_board(board)
        bank, classes = self.network.input_format.sound, self.network.classes or ()
        if not (bank and bank.rate in RATES and 0 < len(classes) <= _MOST_CLASSES):
            raise InputError(
                f"a gadget needs a classifier of sound, with up to {_MOST_CLASSES} classes. Train "
                f"one with {call('fit')}, on a folder with a subfolder of clips for each."
            )
        self.bank, self.clock_hz = bank, round(1e6 * board.crystal_mhz)
        words = tuple(map(str, classes))
        quiet, gain_bits = _indices(quiet_classes, words), _gain_bits(gain, bank.loudness)
        self.accelerator = self._choose_core(board, folding)
        design = self.accelerator.design
        assert isinstance(design, StreamingDesign)
        self.design, window = design, design.stream.window
        self.board = board.connecting(MICROPHONE_PINS + FLASH_PINS * design.loads_weights)
        run, rest = (max(1, round(a * window.length / window.stride)) for a in (_RUN, _REST))
        spotting, baud = Spotting(len(words), quiet, run, rest), min(BAUD, board.baud)
        self.settings = Settings(design, bank.rate, gain_bits, spotting, words, baud)
        if design.cycles_per_row * bank.rate > self.clock_hz:
            raise InputError(
                f"this core needs {design.cycles_per_row:,} cycles for each sample of sound, but "
                f"has {self.clock_hz // bank.rate:,}. Raise {parameter('stride')}, or fix fewer "
                "settings."
            )

    def _choose_core(self, board: Board, folding: dict[str, Any]) -> Accelerator:
        for name in filter(folding.get, _FIXED):
            raise InputError(
                "a gadget names one model's classes, at the speed of its crystal. "
                f"Leave out {parameter(name)}."
            )
        for ports in (MICROPHONE_PINS, _SPI_PINS * bool(folding.get("load_weights"))):
            if missing := [f"`pins.{port}`" for port in ports if port not in dict(board.optional)]:
                raise InputError(
                    f"{board.file} has no {', '.join(missing)}. Add them to a copy of it, and "
                    f"give that as {parameter('board')}."
                )
        window = self.network.input_format.window
        assert window is not None
        answers = 1 / self.bank.seconds(folding.get("stride") or window.stride)
        usual: dict[str, Any] = {"target_rate": answers, "density": 1.0}
        if not set(_SPI_PINS) <= dict(board.optional).keys():
            usual["load_weights"] = False
        fixed: dict[str, Any] = {"streaming": True, "clock": board.crystal_mhz}
        return Accelerator(self.network, board, **usual | folding | fixed)

    @property
    def stride_cycles(self) -> float:
        """From one answer to the next."""
        return self.design.stream.rows.stride * self.clock_hz / self.bank.rate

    @property
    def idle_shares(self) -> dict[str, float]:
        """The shares of the time in which the network, at worst, and the filter bank wait."""
        frames, encoder = self.design.stream.window.stride, BankEncoder(self.bank)
        busy = {"network": worst_case(self.design.core).latency}
        busy["filter_bank"] = frames * encoder.frame_cycles
        return {name: max(0, 1 - cycles / self.stride_cycles) for name, cycles in busy.items()}

    def announcements(self, sound: Pcm) -> list[tuple[float, str]]:
        """What it says for 16-bit `sound` at the model's rate, by `predict`: seconds and a word."""
        stream, settings = self.design.stream, self.settings
        windows = stream.windows(sound[:, None])
        named = self.network.on_bytes().predict(windows).tolist() if len(windows) else []
        answers = map(list(self.network.classes or ()).index, named)
        return [
            (stream.rows.rows_for(number + 1) / settings.rate, printable(settings.words[answer]))
            for number, answer in settings.spotting.spot(answers)
        ]

    def build(
        self, folder: PathName, seed: int = 1, progress: bool = False, keep: bool = False
    ) -> Build:
        """As `Accelerator.build`. The bitstream's file is the flash's whole image."""
        request = replace(self.accelerator.request, board=self.board)
        return build(self.network, self.design, request, Path(folder), seed, progress, keep, self)

    def top(self, clock: Clock) -> GadgetTop:
        return GadgetTop(self.board, Listener(self.settings, round(1e6 * clock.clock_mhz)))

    def image(self, bitstream: bytes) -> bytes:
        weights = self.design.weight_image()
        return flash_image(bitstream, weights) if weights else bitstream

    def finished(self, built: Build) -> Build:
        return GadgetBuild(**vars(built), gadget=self)


@dataclass(frozen=True, repr=False, kw_only=True)
class GadgetBuild(Build):
    gadget: Gadget

    def report(self) -> dict[str, Any]:
        settings, pins = self.gadget.settings, dict(self.board.optional)
        own = {
            "pins": {port: pins[port].site for port in self.board.connected},
            "gain_db": DB_PER_BIT * settings.gain_bits,
            "quiet_classes": [settings.words[each] for each in sorted(settings.spotting.quiet)],
            "weights_offset": WEIGHTS_OFFSET if self.design.loads_weights else None,
            "idle": self.gadget.idle_shares,
        }
        return super().report() | {"baud": settings.baud, "gadget": own}

    def __repr__(self) -> str:
        own = self.report()["gadget"]
        wires = (f"{a.rpartition('_')[2].upper()} to pin {own['pins'][a]}" for a in MICROPHONE_PINS)
        idle = (f"the {name.replace('_', ' ')} {a:.0%}" for name, a in own["idle"].items())
        rows = [
            ("Microphone", f"{', '.join(wires)}, and L/R to ground"),
            ("Gain", f"{own['gain_db']} dB"),
            ("Quiet", ", ".join(map(printable, own["quiet_classes"])) or "no class"),
            ("Idle", f"{' and '.join(idle)} of the time"),
        ]
        holding = ", which holds the weights too" if own["weights_offset"] else ""
        then = f"read its serial port at {self.gadget.settings.baud} baud"
        return self.summary(rows, then, holding)


def _indices(names: Iterable[object], words: tuple[str, ...]) -> frozenset[int]:
    """A name that is no class may be several, with commas between them."""
    given = [names] if isinstance(names, str) else list(map(str, names))
    found = [a.strip() for name in given for a in ([name] if name in words else name.split(","))]
    for name in found:
        if name not in words:
            raise InputError(
                f"{parameter('quiet_classes')} names {quoted(name)}, but the model's classes are "
                f"{listed(words, 40)}. Name some of those."
            )
    if set(found) == set(words):
        raise InputError(f"with every class in {parameter('quiet_classes')}, it would never speak.")
    return frozenset(map(words.index, found))


def _gain_bits(gain: float | None, loudness: int) -> int:
    most = DB_PER_BIT * MOST_GAIN_BITS
    if gain is not None and not 0 <= gain <= most:
        raise InputError(f"{parameter('gain')} needs 0 to {most} dB, not {gain!r}.")
    wanted = np.clip(loudness - SPEECH_DB, 0, most) if gain is None else gain
    return round(float(wanted) / DB_PER_BIT)
