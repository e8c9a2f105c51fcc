"""Reads a board's TOML file, and refuses a mistake in it by its key."""

import re
import shlex
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

from tritbm.errors import InputError
from tritbm_hw.boards.board import FLASH_PINS, MICROPHONE_PINS, Board
from tritbm_hw.boards.protocol import BAUD
from tritbm_hw.chips import CHIPS
from tritbm_hw.chips.family import Part, Pin

_KEYS = (
    "chip",
    "package",
    "speed_grade",
    "crystal_mhz",
    "programmer",
    "baud",
    "constraints",
    "pins",
)
_OPTIONAL_PINS = MICROPHONE_PINS + FLASH_PINS
_PIN_KEYS = ("crystal", "rx", "tx", "led", "hold_high", "hold_low", *_OPTIONAL_PINS)
_VOLTS = ("1.2", "1.5", "1.8", "2.5", "3.3")
_BAUDS = (9_600, BAUD)
_SITE = re.compile(r"[A-Za-z]{0,2}[0-9]{1,3}")
_REQUIRED = object()


class _Table:
    """One table of the file, whose keys' full names start with `prefix`."""

    def __init__(self, path: Path, prefix: str, values: dict[str, Any], keys: Sequence[str]):
        self.path, self.prefix, self.values = path, prefix, values
        for key in values:
            if key not in keys:
                self.refuse(key, f"is not a key here. The keys are {', '.join(keys)}")

    def refuse(self, key: str, cause: str) -> NoReturn:
        raise InputError(f"{self.path}: `{self.prefix}{key}` {cause}.")

    def get(self, key: str, types: tuple[type, ...], wanted: str, default: Any = _REQUIRED) -> Any:
        if key not in self.values:
            if default is _REQUIRED:
                self.refuse(key, f"is missing. Give {wanted}")
            return default
        if type(self.values[key]) not in types:
            self.refuse(key, f"is {self.values[key]!r}. Give {wanted}")
        return self.values[key]

    def choice(self, key: str, choices: Iterable[str], default: Any = _REQUIRED) -> str:
        """One of `choices`, whatever its case and spaces."""
        spelled = {_plain(choice): choice for choice in choices}
        wanted = f"one of {', '.join(spelled.values())}"
        value = self.get(key, (str, int, float), wanted, default)
        if _plain(value) not in spelled:
            self.refuse(key, f"is {value!r}. Give {wanted}")
        return spelled[_plain(value)]

    def number(self, key: str, limits: tuple[float, float], default: Any = _REQUIRED) -> Any:
        wanted = f"a number from {limits[0]:,} to {limits[1]:,}"
        value = self.get(key, (int, float), wanted, default)
        if not limits[0] <= value <= limits[1]:
            self.refuse(key, f"is {value!r}. Give {wanted}")
        return value

    def table(self, key: str, values: dict[str, Any], keys: Sequence[str]) -> "_Table":
        return _Table(self.path, f"{self.prefix}{key}.", values, keys)


def read_board(path: Path) -> Board:
    """The board that the file at `path` describes. docs/boards.md lists its keys."""
    try:
        top = _Table(path, "", tomllib.loads(path.read_text("utf-8-sig")), _KEYS)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}.") from None
    part = _part(top)
    crystal_mhz = top.number("crystal_mhz", part.chip.pll.CRYSTAL_MHZ)
    pins = top.table("pins", top.get("pins", (dict,), "a table of crystal, rx and tx"), _PIN_KEYS)
    led, led_active_low = _led(pins)
    board = Board(
        file=path,
        part=part,
        crystal_mhz=crystal_mhz,
        baud=round(top.number("baud", _BAUDS, BAUD)),
        crystal=_required_pin(pins, "crystal"),
        # With no host attached, a floating line would make up bytes.
        rx=replace(_required_pin(pins, "rx"), pull_up=True),
        tx=_required_pin(pins, "tx"),
        led=led,
        led_active_low=led_active_low,
        hold_high=tuple(_pin_list(pins, "hold_high")),
        hold_low=tuple(_pin_list(pins, "hold_low")),
        programmer=_programmer(top),
        extra_constraints=_extra_constraints(top),
        optional=tuple((a, _required_pin(pins, a)) for a in _OPTIONAL_PINS if a in pins.values),
    )
    taken: dict[str, str] = {}
    for port, pin in (board.inputs | board.outputs | dict(board.optional)).items():
        if taken.setdefault(pin.site, port) != port:
            first = key_of(taken[pin.site])
            top.refuse(key_of(port), f"and `{first}` are both {pin.site}. Give each its own pin")
    return board


def key_of(port: str) -> str:
    """The key that places a port of the top level."""
    return "pins." + re.sub(r"_\d+$", "", port)


def _part(top: _Table) -> Part:
    chip = CHIPS[top.choice("chip", CHIPS)]
    package = top.choice("package", chip.packages)
    if chip.speed_grades:
        return Part(chip, package, top.choice("speed_grade", chip.speed_grades))
    if "speed_grade" in top.values:
        top.refuse("speed_grade", f"is given, but the {chip.name} has one speed. Leave it out")
    return Part(chip, package, None)


def _required_pin(pins: _Table, key: str) -> Pin:
    return _pin(pins, key, pins.get(key, (str, int, dict), 'a pin, such as "G2" or 35'))


def _pin_list(pins: _Table, key: str) -> Iterator[Pin]:
    for value in pins.get(key, (list,), 'a list of pins, such as ["L2"]', []):
        yield _pin(pins, key, value)


def _led(pins: _Table) -> tuple[Pin | None, bool]:
    value = pins.values.get("led")
    if not isinstance(value, dict):
        return None if value is None else _pin(pins, "led", value), False
    details = pins.table("led", value, ("pin", "volts", "active_low"))
    return _detailed_pin(details), details.get("active_low", (bool,), "true or false", False)


def _pin(table: _Table, key: str, value: object) -> Pin:
    if isinstance(value, dict):
        return _detailed_pin(table.table(key, value, ("pin", "volts")))
    return Pin(_site(table, key, value))


def _detailed_pin(details: _Table) -> Pin:
    site = _site(details, "pin", details.get("pin", (str, int), 'a pin, such as "G2" or 35'))
    return Pin(site, float(details.choice("volts", _VOLTS, Pin.volts)))


def _site(table: _Table, key: str, value: object) -> str:
    if not _SITE.fullmatch(str(value)):
        table.refuse(key, f'is {value!r}. Give a pin of the package, such as "G2" or 35')
    return str(value).upper()


def _programmer(top: _Table) -> tuple[str, ...]:
    wanted = 'the command that loads a bitstream, such as "openFPGALoader -b ulx3s"'
    command = top.get("programmer", (str,), wanted)
    try:
        words = shlex.split(command)
    except ValueError:
        words = []
    if not words or not command.isprintable():
        top.refuse("programmer", f"is {command!r}. Give {wanted}")
    return tuple(words)


def _extra_constraints(top: _Table) -> str:
    name = top.get("constraints", (str,), "the name of a file beside this one", None)
    try:
        return "" if name is None else (top.path.parent / name).read_text("utf-8-sig")
    except (OSError, ValueError) as error:
        top.refuse("constraints", f"names a file that cannot be read: {error}")


def _plain(value: object) -> str:
    return str(value).replace(" ", "").upper()
