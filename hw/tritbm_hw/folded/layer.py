"""One layer under a folding: every size that its gateware, timing and estimates share."""

from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritbm.errors import parameter
from tritbm.fixed.plan import LayerPlan
from tritbm_hw.folding import LayerFolding

# Three one-bit inputs count from 0 to 3, which just fills two bits.
TABLE_TAPS = 3


@dataclass(frozen=True, eq=False)
class LayerDesign:
    """One layer, whose inputs arrive `beat_width` at a time."""

    plan: LayerPlan
    folding: LayerFolding
    beat_width: int

    @property
    def inputs(self) -> int:
        return self.plan.inputs

    @property
    def units(self) -> int:
        return self.plan.units

    @property
    def lanes(self) -> int:
        return self.folding.lanes

    @property
    def taps(self) -> int:
        return self.folding.taps

    @property
    def scale_units(self) -> int:
        return self.folding.scale_units

    @property
    def loaded(self) -> bool:
        return self.folding.loaded

    @property
    def reloadable(self) -> bool:
        """Whether every number comes from the image. `loaded` then only asks for a single port."""
        return self.plan.widths is not None

    @property
    def counts(self) -> bool:
        """Whether it looks up counts in place of codes, as `counting` explains, and skips no zero.

        Taps that take a whole beat at once could hardly skip any, so that loses little.
        """
        in_verilog = not (self.loaded or self.reloadable)
        return self.input_bits == 1 and self.taps == self.beat_width >= TABLE_TAPS and in_verilog

    @property
    def sum_bits(self) -> int:
        return self.plan.sum_bits

    @property
    def input_bits(self) -> int:
        return self.plan.takes.bits

    @property
    def trits(self) -> int:
        return self.plan.trits

    @property
    def multiple_bits(self) -> list[int]:
        """The width of an input times 3ᵈ, which is what digit `d` of a code adds or subtracts."""
        return [(self.plan.takes.top * 3**digit).bit_length() for digit in range(self.trits)]

    @property
    def row_bits(self) -> int:
        """The width of a row of codes: two bits for each digit of each lane."""
        return 2 * self.trits * self.lanes

    @property
    def rows_a_word(self) -> int:
        """Rows in a word of its memory. An image fills whole bytes, so narrow rows share one."""
        return max(1, 8 // self.row_bits) if self.loaded or self.reloadable else 1

    @property
    def word_bits(self) -> int:
        return self.rows_a_word * self.row_bits

    @property
    def words(self) -> int:
        """The depth of a tap's memory."""
        return ceil(self.passes * self.rows / self.rows_a_word)

    @property
    def beats(self) -> int:
        return ceil(self.inputs / self.beat_width)

    @property
    def passes(self) -> int:
        return ceil(self.units / self.lanes)

    @property
    def rows(self) -> int:
        """Rows of codes that a tap has for one pass. Input `i` is row `i // taps`."""
        return ceil(self.inputs / self.taps)

    @property
    def rows_per_beat(self) -> int:
        return self.beat_width // self.taps

    @property
    def groups(self) -> int:
        """Cycles that the scale units work on a sample."""
        return ceil(self.units / self.scale_units)

    @property
    def pass_groups(self) -> tuple[int, ...]:
        """The share of `groups` that each pass yields."""
        full = self.lanes // self.scale_units
        return (full,) * (self.passes - 1) + (self.groups - full * (self.passes - 1),)

    @property
    def lane_order(self) -> list[int]:
        """The lanes as they lie in a row of codes.

        Lanes that drain into the same scale unit are neighbours, so that what a block RAM feeds
        can be placed around it.
        """
        return sorted(range(self.lanes), key=lambda lane: lane % self.scale_units)

    def tap_rows(self, codes: NDArray[Any], tap: int) -> NDArray[Any]:
        """A tap's share of `codes` (I, J, …), as (passes · rows, lanes, …) in `lane_order`."""
        own, rest = codes[tap :: self.taps], codes.shape[2:]
        padded = np.zeros((self.rows, self.passes * self.lanes, *rest), codes.dtype)
        padded[: len(own), : self.units] = own
        by_pass = padded.reshape(self.rows, self.passes, self.lanes, *rest).swapaxes(0, 1)
        return by_pass.reshape(-1, self.lanes, *rest)[:, self.lane_order]

    def code_words(self, tap: int) -> NDArray[np.uint8]:
        """A tap's memory, (words, bytes): two's complement digits, four to a byte.

        A lane's digits lie together, the least significant first.
        """
        digits = self.tap_rows(np.moveaxis(self.plan.planes, 0, -1), tap)
        bits = np.stack([digits != 0, digits < 0], axis=-1).reshape(len(digits), -1)
        bits = np.pad(bits, ((0, -len(bits) % self.rows_a_word), (0, 0))).reshape(self.words, -1)
        return np.packbits(bits, axis=1, bitorder="little")

    def problem(self) -> str | None:
        """Why this folding cannot be built, if it cannot."""
        if self.lanes > self.units:
            return f"{self.lanes} lanes are more than its {self.units} units. Use fewer lanes."
        if self.beat_width % self.taps:
            return (
                f"{self.taps} taps do not divide its beat of {self.beat_width} inputs. Change the "
                f"taps, or the beat: {parameter('in_bytes')}, or the layer before's scale units."
            )
        if self.passes > 1 and self.lanes % self.scale_units:
            return (
                f"{self.scale_units} scale units do not divide its {self.lanes} lanes, as they "
                "must when there are several passes. Change either."
            )
        return None
