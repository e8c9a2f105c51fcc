"""What a chip has and a design takes, and what each way of holding a memory would take."""

from collections.abc import Iterator
from dataclasses import astuple, dataclass
from math import ceil
from typing import Literal

# What the name of a loaded memory starts with, by which the export and synthesis find it.
LOADED_PREFIX = "loaded_codes"


@dataclass(frozen=True)
class Resources:
    """Counted as nextpnr does. `luts` are LUT4 sites, those in carry chains and RAMs too."""

    luts: int = 0
    brams: int = 0
    dsps: int = 0
    sprams: int = 0

    def __add__(self, other: "Resources") -> "Resources":
        return Resources(
            self.luts + other.luts,
            self.brams + other.brams,
            self.dsps + other.dsps,
            self.sprams + other.sprams,
        )

    def __mul__(self, count: int) -> "Resources":
        return Resources(
            self.luts * count, self.brams * count, self.dsps * count, self.sprams * count
        )

    def by_name(self) -> dict[str, int]:
        return dict(zip(("LUTs", "block RAMs", "DSPs", "SPRAMs"), astuple(self), strict=True))


@dataclass(frozen=True)
class Memory:
    """A `buffer` has a port for each direction; a `loaded` memory has one for both."""

    width: int
    depth: int
    kind: Literal["rom", "buffer", "loaded"]


@dataclass(frozen=True)
class Ram:
    """A kind of RAM, as Yosys's library for its family describes it.

    Attributes
    ----------
    cost : of one, in Yosys's units.
    size : of one.
    shapes : each (width, depth, write grain) that it can take.
    holds : the kinds of `Memory` that it can hold.
    """

    cost: int
    size: Resources
    shapes: tuple[tuple[int, int, int], ...]
    holds: tuple[str, ...] = ("rom", "buffer", "loaded")

    def options(self, memory: Memory) -> Iterator[tuple[float, Resources]]:
        """The cost and size of `memory` in each shape. One too deep is cut into banks."""
        written = memory.kind != "rom"
        for width, depth, grain in self.shapes if memory.kind in self.holds else ():
            banks = ceil(memory.depth / depth)
            bank_width = ceil(memory.width / grain) * grain if written else memory.width
            count = ceil(banks * bank_width / width)
            multiplexers = memory.width * (banks - 1)
            selects = banks if written and banks > 1 else 0
            cost = count * self.cost + (multiplexers + selects) / 2 + 2
            yield cost, self.size * count + Resources(luts=ceil(0.8 * multiplexers))


# Lattice's ECP5 and Gowin's chips have the same two.
LUT_RAM_16X4 = Ram(4, Resources(luts=6), ((4, 16, 4),), holds=("buffer", "loaded"))
BLOCK_RAM_18K = Ram(
    128,
    Resources(brams=1),
    ((1, 16384, 1), (2, 8192, 2), (4, 4096, 4), (9, 2048, 9), (18, 1024, 9), (36, 512, 9)),
)
