"""The flash and the RAM that a C export takes, as its header states them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from tritbm.network import TernaryNetwork
from tritbm_hw.c.memory import Memory
from tritbm_hw.c.text import Piece


class Target(NamedTuple):
    """A family of CPUs.

    Attributes
    ----------
    columns : of a dense layer, at a time. Fewer take less memory, but build more tables.
    code_factor : the size of its code beside a 32-bit microcontroller's.
    frames : the most stack that the deepest calls take, besides their arrays.
    """

    columns: int
    code_factor: float
    frames: int


USUAL, AVR = Target(256, 1, 900), Target(64, 1.8, 600)


@dataclass(frozen=True)
class Needs:
    """`sums` counts int32s. The rest are in bytes, and are explained in `needs.h.j2`."""

    sums: int
    tables: int
    flash: int
    memory: int
    stack: int

    @classmethod
    def of(
        cls, network: TernaryNetwork, memory: Memory, pieces: Sequence[Piece], target: Target
    ) -> Self:
        sums = max(1, *(kernel.sums(target.columns) for kernel in memory.kernels))
        tables = sum(table.nbytes for piece in pieces for table in piece.tables.values())
        code = round(target.code_factor * sum(piece.code_bytes for piece in pieces))
        working = 4 * sums + max(memory.size, 4)
        pixels = network.inputs if network.input_format.contrast else 0
        return cls(sums, tables, tables + code, working, max(working, pixels) + target.frames)
