"""What every back end offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Protocol

from tritbm_hw.design import Design
from tritbm_hw.export import Export
from tritbm_hw.streaming.design import StreamingDesign, windows_module
from tritbm_hw.verilog import DEFAULT_NAME, verilog
from tritbm_sim.scoreboard import Receipt
from tritbm_sim.script import Script
from tritbm_sim.wires import wires_of

# Simulators in other processes start each line that is meant for us with this.
MARKER = "tritbm: "


@dataclass(frozen=True)
class Subject:
    """The core under test: an `export` on disk, or else a fresh one of `design`."""

    design: Design
    export: Export | None = None

    @property
    def top(self) -> str:
        if self.export is None:
            return DEFAULT_NAME
        whole, module = self.export.design, self.export.core_module
        is_inside = isinstance(whole, StreamingDesign) and self.design is whole.core
        return windows_module(module) if is_inside else module

    def sources(self) -> dict[str, bytes]:
        """The Verilog, under names of our own, so that no tool reads a name as an option."""
        if self.export is None:
            return {f"{self.top}.v": verilog(self.design).encode()}
        files = enumerate(self.export.files)
        return {f"{self.top}{number or ''}.v": path.read_bytes() for number, path in files}

    def images(self) -> list[bytes]:
        """The weight image, if the core loads one."""
        if not self.design.loads_weights:
            return []
        return [(self.export or self.design).weight_image()]


class Listener(Protocol):
    """Follows a simulation as it runs."""

    def receive(self, receipt: Receipt) -> None:
        """The next packet of the episode has come out right."""

    def end_episode(self, cycles: int) -> None:
        """The episode has passed."""


class Backend(ABC):
    """A core, compiled for one simulator in the scratch `folder`."""

    name: ClassVar[str]
    # Cycles of stalls and resets that take a few seconds on a large core.
    stress_cycles: ClassVar[int]

    def __init__(self, subject: Subject, folder: Path) -> None:
        self.subject, self.design, self.folder = subject, subject.design, folder
        self.wires, self.probes = wires_of(self.design), self.design.probes()
        self.compile()

    @classmethod
    @abstractmethod
    def require(cls) -> None:
        """Raises `MissingToolError`, with the way to install it, if anything is missing."""

    @abstractmethod
    def compile(self) -> None: ...

    @abstractmethod
    def play(self, scripts: Sequence[Script], listener: Listener) -> None:
        """Powers the core up and plays `scripts` in turn. Raises `MismatchError` at a fault."""
