"""A board: its chip, its crystal and its pins."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path

from tritbm.errors import InputError, parameter
from tritbm_hw.chips.family import Chip, Family, Part, Pin
from tritbm_hw.chips.pll import Clock, Crystal, Pll

# With no board the chip may be anyone's. This is twice the most that `build` gives any core.
FASTEST_WITH_NO_BOARD_MHZ = 400

MICROPHONE_PINS = ("microphone_sck", "microphone_ws", "microphone_sd")
FLASH_PINS = ("flash_cs", "flash_clk", "flash_mosi", "flash_miso", "flash_wp", "flash_hold")
INPUT_PINS = ("microphone_sd", "flash_miso")


@dataclass(frozen=True)
class Board:
    """What a board file says. `tritbm_hw.boards.catalog.find_board` reads one.

    Attributes
    ----------
    led : lit once the core has its weights.
    hold_high, hold_low : pins that other chips on the board need to see at one level.
    programmer : the command that loads a bitstream, whose path is added to it.
    extra_constraints : lines for nextpnr, which follow those for the pins.
    optional, connected : the microphone's and the flash's pins, and those that the top level uses.
    """

    file: Path
    part: Part
    crystal_mhz: float
    baud: int
    crystal: Pin = field(repr=False)
    rx: Pin = field(repr=False)
    tx: Pin = field(repr=False)
    led: Pin | None = field(repr=False)
    led_active_low: bool = field(repr=False)
    hold_high: tuple[Pin, ...] = field(repr=False)
    hold_low: tuple[Pin, ...] = field(repr=False)
    programmer: tuple[str, ...]
    extra_constraints: str = field(repr=False)
    optional: tuple[tuple[str, Pin], ...] = field(default=(), repr=False)
    connected: tuple[str, ...] = field(default=(), repr=False)

    @property
    def name(self) -> str:
        """A build's files are named after it."""
        return self.file.stem

    @property
    def chip(self) -> Chip:
        return self.part.chip

    @property
    def family(self) -> Family:
        return self.chip.family

    @property
    def constraints_file(self) -> str:
        return self.name + self.family.constraints_suffix

    @property
    def bitstream_file(self) -> str:
        return self.name + self.family.bitstream_suffix

    @property
    def held(self) -> dict[str, tuple[Pin, int]]:
        """The pin and the level of each port that never changes."""
        high = {f"hold_high_{n}": (pin, 1) for n, pin in enumerate(self.hold_high)}
        return high | {f"hold_low_{n}": (pin, 0) for n, pin in enumerate(self.hold_low)}

    @property
    def inputs(self) -> dict[str, Pin]:
        """By the top level's port."""
        return {"crystal": self.crystal, "rx": self.rx} | self._connected(inputs=True)

    @property
    def outputs(self) -> dict[str, Pin]:
        """By the top level's port."""
        led = {"led": self.led} if self.led else {}
        held = {port: pin for port, (pin, _) in self.held.items()}
        return {"tx": self.tx} | led | held | self._connected(inputs=False)

    def connecting(self, ports: Collection[str]) -> "Board":
        """For a top level that uses those of the optional `ports` that the board has."""
        return replace(self, connected=tuple(port for port, _ in self.optional if port in ports))

    def _connected(self, inputs: bool) -> dict[str, Pin]:
        pins = dict(self.optional)
        return {port: pins[port] for port in self.connected if (port in INPUT_PINS) == inputs}

    def pll(self, clock_mhz: float) -> Pll:
        """The PLL's fastest setting that does not exceed `clock_mhz`, or else its slowest."""
        return self.chip.pll.at_most(self.crystal_mhz, clock_mhz)

    def clock(self, asked_mhz: float) -> Clock:
        """The fastest clock that does not exceed `asked_mhz`. Refuses one that no core can have."""
        clocks: list[Clock] = [self.pll(asked_mhz), Crystal(self.crystal_mhz)]
        low, high = min(self.pll(0).clock_mhz, self.crystal_mhz), self.family.fastest_mhz
        if not low <= asked_mhz <= high:
            raise InputError(
                f"a core on the {self.name} cannot run at {asked_mhz:g} MHz. "
                f"Give {parameter('clock')} from {low:g} to {high:g}, or leave it out."
            )
        allowed = (clock for clock in clocks if clock.clock_mhz <= asked_mhz)
        return max(allowed, key=lambda clock: clock.clock_mhz)

    def constraints(self) -> bytes:
        """The file that gives nextpnr the pins, and the crystal's frequency."""
        lines = self.family.constraints(self.inputs | self.outputs, "crystal", self.crystal_mhz)
        return "\n".join([*lines, self.extra_constraints]).encode()


def running_mhz(asked_mhz: float, board: Board | None) -> float:
    """The clock that a core gets for the one asked for, in every command alike."""
    if board:
        return board.clock(asked_mhz).clock_mhz
    if asked_mhz > FASTEST_WITH_NO_BOARD_MHZ:
        raise InputError(
            f"no core is planned for {asked_mhz:g} MHz. Give {parameter('clock')} in MHz, up to "
            f"{FASTEST_WITH_NO_BOARD_MHZ}."
        )
    return asked_mhz
