"""Draws faults for exported Verilog. Each changes one value, one condition or one word of a ROM."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

AREAS = ("ROM", "datapath", "control")
DATAPATH_MODULES = {"reader", "rom", "lanes", "scale", "activation", "head", "datapath"}

# The top module is left out: it only joins parts and probes.
_SUBMODULE = re.compile(r"^module \w+?__(?P<path>\w+)\(.*?^endmodule", re.MULTILINE | re.DOTALL)
_ROM = re.compile(r"The ROM (?P<memory>(?P<kind>[a-z]+)\w*),.*?`undef", re.DOTALL)
_ROM_WORD = re.compile(r"`TRITBM_ROW\(\d+'d(?P<address>\d+), (?P<value>\S+)\)")
_STATEMENT = re.compile(
    r"^ +(?:assign (?P<wire>\w+) =|(?:always @\(\w+ \w+\) |else )?(?:if \((?P<test>[^;]*?)\)\s+)?"
    r"(?:(?P<block>begin$)|\w+(?:\[[\d:]+\])?\s+<=))(?(block)|\s+(?P<value>[^;]*);)",
    re.MULTILINE,
)
_CONSTANT = re.compile(r"(\d+)'(s?)([bhd])([0-9a-f]+)")
_SWAPS = {
    " + ": " - ",
    " - ": " + ",
    " * ": " + ",
    " & ": " | ",
    " | ": " & ",
    " ^ ": " | ",
    " == ": " != ",
    " != ": " == ",
    " < ": " <= ",
    " <= ": " < ",
    " > ": " >= ",
    " >= ": " > ",
    "~": "",
    "$signed": "$unsigned",
}


@dataclass(frozen=True)
class Mutant:
    """The text `sound`, at `start` in the file, as `changed`.

    `wire` is what it is assigned to, if that is a wire. A ROM's word has a `memory` and `address`.
    """

    area: str
    kind: str
    module: str
    start: int
    sound: str
    changed: str
    wire: str | None = None
    memory: str | None = None
    address: int = 0

    def apply(self, verilog: str) -> str:
        """The Verilog with this fault alone."""
        return verilog[: self.start] + self.changed + verilog[self.start + len(self.sound) :]

    def __str__(self) -> str:
        place = f" in {self.memory}[{self.address}]" if self.memory else ""
        return " ".join(
            f"{self.module}, {self.kind}: `{self.sound}` as `{self.changed}`{place}".split()
        )


def draw_mutants(verilog: str, each_area: int, rng: np.random.Generator) -> list[Mutant]:
    """Draws `each_area` faults for each area, taking each kind of fault in turn.

    Drawn evenly, nearly every ROM fault would land in a sigmoid table.
    """
    kinds: dict[str, dict[str, list[Mutant]]] = {area: defaultdict(list) for area in AREAS}
    for mutant in every_mutant(verilog, rng):
        kinds[mutant.area][mutant.kind].append(mutant)
    drawn = []
    for area in AREAS:
        turns = [
            (turn, group[index])
            for group in kinds[area].values()
            for turn, index in enumerate(rng.permutation(len(group)))
        ]
        drawn += [mutant for _, mutant in sorted(turns, key=lambda pair: pair[0])[:each_area]]
    return drawn


def every_mutant(verilog: str, rng: np.random.Generator) -> Iterator[Mutant]:
    for found in _SUBMODULE.finditer(verilog):
        module = found["path"].replace("__", ".")
        area = "datapath" if DATAPATH_MODULES & set(re.split(r"[._]", module)) else "control"
        roms = list(_ROM.finditer(verilog, *found.span()))
        for rom in roms:
            for word in _ROM_WORD.finditer(verilog, *rom.span()):
                site = word.start("value"), word["value"], _flip(word["value"], rng)
                yield Mutant(
                    "ROM", rom["kind"], module, *site, None, rom["memory"], int(word["address"])
                )
        for statement in _STATEMENT.finditer(verilog, *found.span()):
            if any(rom.start() < statement.start() < rom.end() for rom in roms):
                continue
            for part in filter(statement.group, ("test", "value")):
                site = statement.start(part), statement[part]
                for kind, changed in _changes(statement[part], part == "test", rng):
                    yield Mutant(area, kind, module, *site, changed, statement["wire"])


def _changes(expression: str, is_test: bool, rng: np.random.Generator) -> Iterator[tuple[str, str]]:
    for old, new in _SWAPS.items():
        if old in expression:
            yield "wrong operator", expression.replace(old, new, 1)
    for constant in _CONSTANT.finditer(expression):
        start, end = constant.span()
        yield "wrong constant", expression[:start] + _flip(constant[0], rng) + expression[end:]
    if is_test:
        yield from (("stuck multiplexer", level) for level in ("1'b0", "1'b1"))
    elif not _CONSTANT.fullmatch(expression):
        yield "stuck bit", f"({expression}) | 1'h1"
        yield "stuck bit", f"(({expression}) | 1'h1) ^ 1'h1"


def _flip(constant: str, rng: np.random.Generator) -> str:
    """The constant with one bit changed."""
    width, sign, _, _ = _CONSTANT.findall(constant)[0]
    return f"{width}'{sign}h{value_of(constant) ^ 1 << int(rng.integers(int(width))):x}"


def value_of(constant: str) -> int:
    _, _, base, digits = _CONSTANT.findall(constant)[0]
    return int(digits, 16 if base == "h" else 10)
