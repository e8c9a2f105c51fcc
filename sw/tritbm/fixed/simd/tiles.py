"""The innermost work of a layer that is not dense: some positions by some units, in registers.

A tile goes through its patches in *steps*. Each step reads at a few offsets from every position's
own start, and takes the next of the packed codes.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from tritbm.fixed.simd.code import I16, I32, Pointer, Value, join, split
from tritbm.fixed.simd.instructions import LANES, SETS_BY_NAME, InstructionSet
from tritbm.layers.trits import Codes
from tritbm.samples import Integers

# With fewer steps between them, widening the 16-bit sums costs more than wider products do.
_LEAST_SPAN = 3


@dataclass(frozen=True)
class Tile(ABC):
    """`rows` positions by `width` units.

    Attributes
    ----------
    offsets : how many offsets a step reads at.
    run : how many neighbouring inputs a step reads at each, for one unit.
    """

    isa: InstructionSet
    rows: int
    width: int
    offsets: ClassVar[int] = 1

    @property
    def name(self) -> str:
        return f"{type(self).__name__}-{self.isa.name}-{self.width}"

    @property
    def run(self) -> int:
        return 1

    @property
    def input_bytes(self) -> int:
        """What each staged input takes."""
        return 2

    @property
    def has_spans(self) -> bool:
        """Whether its accumulators are narrow, and must be emptied every so many steps."""
        return False

    @property
    def accumulators(self) -> int:
        """For each row, and each of `LANES` 32-bit lanes. A step takes as many lines of codes."""
        return self.width // LANES

    @abstractmethod
    def pack(self, codes: Codes) -> NDArray[Any]:
        """Codes (..., width, offsets · run) as lines."""

    @abstractmethod
    def step(
        self, totals: Sequence[Value], inputs: Sequence[Pointer], lines: Sequence[Value]
    ) -> list[Value]:
        """One row's new accumulators, given a pointer for each of the step's offsets."""

    @abstractmethod
    def sums(self, totals: Sequence[Value], first_lines: Pointer) -> list[Value]:
        """One row's accumulators as 32-bit sums, in the units' order."""


class Products(Tile):
    """Every unit takes the same inputs, as in a convolution."""

    @property
    def run(self) -> int:
        return self.isa.group

    @property
    def input_bytes(self) -> int:
        return self.isa.input_bytes

    @property
    def has_spans(self) -> bool:
        return self.isa.shares_lane > 0

    @property
    def accumulators(self) -> int:
        return self.width // self.isa.line_units

    def pack(self, codes: Codes) -> NDArray[Any]:
        return self.isa.pack(codes)

    def step(
        self, totals: Sequence[Value], inputs: Sequence[Pointer], lines: Sequence[Value]
    ) -> list[Value]:
        group = self.isa.broadcast(inputs[0].view(self.isa.group_type).load())
        return [self.isa.accumulate(a, group, line) for a, line in zip(totals, lines, strict=True)]

    def sums(self, totals: Sequence[Value], first_lines: Pointer) -> list[Value]:
        return [part for total in totals for part in self.isa.sums([total])]


class ChannelSums(Tile):
    """Each unit takes its own channel, at two offsets a step."""

    offsets = 2

    @property
    def _order(self) -> NDArray[np.intp]:
        """The unit in each lane. x86 interleaves cheaply only within each 128 bits."""
        return np.arange(self.width).reshape(-1, 2, 4).swapaxes(0, 1).ravel()

    def pack(self, codes: Codes) -> NDArray[Any]:
        return codes[..., self._order, :].astype(np.int16)

    def step(
        self, totals: Sequence[Value], inputs: Sequence[Pointer], lines: Sequence[Value]
    ) -> list[Value]:
        first, second = (at.view(I16).load(self.width) for at in inputs)
        lanes = np.add.outer(self._order, [0, self.width]).ravel().tolist()
        parts = zip(totals, split(first.pick(lanes, second), len(totals)), lines, strict=True)
        return [a + self.isa.word_pair_sums(pairs, line.view(I16)) for a, pairs, line in parts]

    def sums(self, totals: Sequence[Value], first_lines: Pointer) -> list[Value]:
        return split(join(totals).pick(np.argsort(self._order).tolist()), len(totals))


class ChannelMaxima(Tile):
    """Each unit takes the greatest of its own channel, and multiplies that by its one code."""

    def pack(self, codes: Codes) -> NDArray[Any]:
        return codes.astype(np.int32)

    def step(
        self, totals: Sequence[Value], inputs: Sequence[Pointer], lines: Sequence[Value]
    ) -> list[Value]:
        levels = split(inputs[0].view(I16).load(self.width).to(I32, signed=False), len(totals))
        return [(a > b).choose(a, b) for a, b in zip(totals, levels, strict=True)]

    def sums(self, totals: Sequence[Value], first_lines: Pointer) -> list[Value]:
        return [total * (first_lines + n * LANES).load(LANES) for n, total in enumerate(totals)]


def product_tile(isa: InstructionSet, units: int) -> Products:
    """With 32 registers, two lines share each load of an input."""
    lines = 2 if isa.bits == 512 and units > isa.line_units else 1
    return Products(isa, min(isa.dense_rows, 8), lines * isa.line_units)


def channel_tile(kind: type[Tile], isa: InstructionSet) -> Tile:
    return kind(isa, 4, max(LANES, isa.bits // 16))


def lane_reaches(isa: InstructionSet, codes: Codes) -> Integers:
    """How far each step can move each narrow accumulator, up or down, for inputs of 1."""
    lanes = np.moveaxis(codes, -3, 0).reshape(codes.shape[-3], -1, isa.shares_lane)
    # NumPy's `sum` is slow along so short an axis.
    total, size = (np.einsum("slk->sl", each, dtype=np.int64) for each in (lanes, np.abs(lanes)))
    return np.hstack([(size + total) // 2, (size - total) // 2])


def longest_span(tile: Tile, codes: Codes) -> int:
    """The steps that a tile can take at a time over `codes` (..., steps, width, run), or 0.

    A narrow accumulator is bounded by the codes themselves, which are mostly far below the largest.
    """
    isa, steps = tile.isa, codes.shape[-3]
    if not tile.has_spans:
        return steps if np.abs(codes).max() <= isa.largest_code else 0
    if np.abs(codes).max() > np.iinfo(np.int8).max:
        return 0
    signs = lane_reaches(isa, codes)
    reached = np.vstack([np.zeros_like(signs[:1]), signs.cumsum(axis=0)])
    best = 0
    for span in range(min(steps, _LEAST_SPAN), steps + 1):
        if 255 * np.diff(reached[[*range(0, steps, span), steps]], axis=0).max() >= 2**15:
            break
        best = span
    return best


TILES: dict[str, Tile] = {
    tile.name: tile
    for isa in SETS_BY_NAME.values()
    for tile in (
        product_tile(isa, 1),
        product_tile(isa, 1 << 30),
        channel_tile(ChannelSums, isa),
        channel_tile(ChannelMaxima, isa),
    )
}
