"""All that a shared core's gateware depends on, and the delays that follow from it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from math import ceil

from tritbm.layers import BYTE
from tritbm_hw.chips import DSP_BITS
from tritbm_hw.shared.array import Array
from tritbm_hw.shared.records import Record
from tritbm_hw.streams.pipeline import tree_levels

# From a request at the memory to its word: an address register, the RAM, and a data register.
MEMORY_CYCLES = 3
# The pager's commands name the header with this, and the caches' columns with what follows.
HEADER_COLUMN = 0
# A command is a column and a count.
COLUMN_BITS = 8
# By table, the header's field for an operation's first row. A cache has no rows before those.
ROW_FIELDS = {
    **{name: f"{name}_row" for name in ("taps", "fill", "codes", "table")},
    **dict.fromkeys(("multipliers", "offsets"), "constants_row"),
}
# Lanes with so many taps are for chips whose carry cells can choose a term as they add it.
_WIDE_TAPS = 16


@dataclass(frozen=True, eq=False)
class Sizes:
    """Attributes
    ----------
    header, tap, multiplier, offset : records. The last two have a field for each scale unit.
    depths : the rows of each table, or of its cache.
    count_bits, total_bits : of an accumulator, and of a count once it is scaled.
    shifts : those that a header can choose from.
    value_words : in each bank.
    reach : the banks that each slice reads.
    relays : the slices, itself first, whose word the first can take. When it works alone, the idle
        ones read the far banks for it, which saves most of the wires that would cross the chip.
    """

    array: Array
    header: Record
    tap: Record
    multiplier: Record
    offset: Record
    depths: Mapping[str, int]
    count_bits: int
    total_bits: int
    shifts: tuple[int, ...]
    value_words: int
    reach: tuple[tuple[int, ...], ...] = ((0,),)
    relays: tuple[int, ...] = (0,)

    @cached_property
    def widths(self) -> dict[str, int]:
        """The bits in a row of each table."""
        array = self.array
        widths = {
            "taps": self.tap.bits,
            "fill": BYTE.bits * array.taps,
            "codes": 2 * array.lanes * array.taps,
            "multipliers": self.multiplier.bits,
            "offsets": self.offset.bits,
            "table": BYTE.bits,
        }
        return {name: bits * bool(self.depths.get(name)) for name, bits in widths.items()}

    @cached_property
    def columns(self) -> dict[str, range]:
        """A cache is filled a word at a time, so it is several memories side by side."""
        columns, first = {}, HEADER_COLUMN + 1
        for name, bits in self.widths.items():
            columns[name] = range(first, first := first + ceil(bits / (8 * self.array.taps)))
        return columns

    def relay_for(self, bank: int) -> int:
        """Its place among the `relays`. A bank that none of them reads holds only padding."""
        return next((n for n, at in enumerate(self.relays) if bank in self.reach[at]), 0)

    @property
    def header_words(self) -> int:
        return ceil(self.header.bits / (8 * self.array.taps))

    @property
    def multiplier_bits(self) -> int:
        return max(1, (self.multiplier.fields["0"].stop - 1).bit_length())

    @property
    def limbs(self) -> tuple[int, int]:
        """The pieces of a count and of a multiplier, which each fit one DSP."""
        return ceil(self.count_bits / DSP_BITS), ceil(self.multiplier_bits / DSP_BITS)

    @property
    def table_cycles(self) -> int:
        """An ECP5's block RAM needs a register after it. An iCE40 has none to spare."""
        return 1 if self.array.single_port else 2

    @property
    def code_cycles(self) -> int:
        """A large array's codes also pass a register before their RAMs, and one that joins them."""
        return self.table_cycles + 2 * self.array.is_large

    @property
    def to_request(self) -> int:
        """From the cycle in which the sequencer issues a tap. So are the next three."""
        return self.table_cycles + 1 + (self.array.positions > 1)

    @property
    def to_padding(self) -> int:
        return self.to_request + MEMORY_CYCLES + (self.array.positions > 1)

    @property
    def to_lanes(self) -> int:
        return self.to_padding + 1 + self.header.varies("takes_max")

    @property
    def to_accumulator(self) -> int:
        return self.to_lanes + sum_cycles(self.array)

    @property
    def scale_cycles(self) -> int:
        """From a count at the end of its lane to its output."""
        product = 2 + tree_levels(sum(self.limbs)) + (len(self.shifts) > 1)
        return product + 2 + 2 * self.header.varies("looks_up") + self.header.varies("last_repeat")


def holds_terms(array: Array) -> bool:
    """Whether a lane has registers between choosing its terms and adding them."""
    return array.taps < _WIDE_TAPS


def sum_cycles(array: Array) -> int:
    """From a lane's inputs to their subtotal."""
    return holds_terms(array) + tree_levels(array.taps)
