"""How a sample's numbers become bytes: by one range, or by a scaling for each."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from tritbm.encoding.columns import number_units
from tritbm.encoding.curves import Curves
from tritbm.encoding.fitting import FEWEST_PIXELS
from tritbm.encoding.ranges import BYTE_RANGE, TOP_BYTE, UNIT_RANGE, Scaling, Spread, ValueRange
from tritbm.encoding.schema import Schema
from tritbm.errors import InputError, parameter
from tritbm.samples import Bytes, OutOfRange, as_bytes, require_finite

WholeNumbers = Literal["as is", "unsettled", "int8", "uint8"]

# NumPy would convert plain types and numbers in each call, which one sample notices.
_UINT8, _INT8, _SIGN = np.dtype(np.uint8), np.dtype(np.int8), np.array(128, np.uint8)

USUAL_RANGES = (None, UNIT_RANGE, BYTE_RANGE)
"""Under these, an array's type can say what its numbers mean."""


@dataclass(frozen=True)
class ByteRule(Schema):
    """A schema, and the byte for each value of each of its units.

    Parameters
    ----------
    value_range : the numbers that stand for 0 and 255. Imported weights have none.
    scaling : lines or curves in place of a range. Input i takes the one at i modulo their number.
    by_type : in a file too, uint8 is 0…255 and a float is 0…1, as they are in Python.
    raw : the first layer takes numbers as they are, as an imported float network's does. It has no
        bytes until it is compressed.
    reserves_ends : bytes 0 and 255 stand only for readings far outside the training range.
    whole_numbers : "as is" if they reach a scaling or a raw network as themselves. "unsettled",
        the default if `raw`, reads uint8 as 0…1. With "int8" or "uint8", that type and uint8
        count the scaling's own levels.
    """

    value_range: ValueRange | None = None
    scaling: Scaling | Curves | None = None
    by_type: bool = False
    raw: bool = False
    reserves_ends: bool = False
    whole_numbers: WholeNumbers | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.whole_numbers is None:
            object.__setattr__(self, "whole_numbers", "unsettled" if self.raw else "as is")
        if self.whole_numbers not in get_args(WholeNumbers):
            raise InputError(f"whole numbers cannot be read as {self.whole_numbers!r}.")

    def encode(
        self, values: NDArray[Any], out_of_range: OutOfRange = "error", source: str | None = None
    ) -> NDArray[Any]:
        """Rows or samples of units (N, I) as bytes, or as floats for a `raw` format.

        Those of a named `source` are read by the range alone, and any others also by their type.
        """
        return self.encode_counting(values, out_of_range, source)[0]

    def encode_counting(
        self, values: NDArray[Any], out_of_range: OutOfRange = "error", source: str | None = None
    ) -> tuple[NDArray[Any], int, int]:
        """Also gives the number of values that lie beyond the scaling, and of rows with any."""
        if self.are_levels(values.dtype):
            return values if values.dtype.kind == "u" else values.view(_UINT8) ^ _SIGN, 0, 0
        values = self.filled(values)
        are_fractions = values.dtype == np.uint8 and self.whole_numbers == "unsettled"
        if self.scaling:
            samples, (count, rows, unusable) = self.scaling.encoder(values, are_fractions)
            if unusable:
                require_finite(values)
            return samples, count, rows
        if not self.raw:
            return self._beside_words(values, out_of_range, source), 0, 0
        require_finite(values)
        is_ready = values.dtype in (np.float32, np.float64) or are_fractions
        return values if is_ready else values.astype(np.float64), 0, 0

    def clipped(self, values: NDArray[Any]) -> int:
        """How many of the values that `encode` takes lie beyond the scaling."""
        return self.encode_counting(values)[1] if self.scaling else 0

    def are_levels(self, dtype: np.dtype[Any] | None) -> bool:
        """Whether this type holds a quantised file's own inputs, or bytes that span its range."""
        if dtype == _UINT8:
            return self.whole_numbers in ("int8", "uint8")
        return self.whole_numbers == "int8" and dtype == _INT8

    def could_be_bits(self, rows: NDArray[Any]) -> bool:
        """Whether there are too many 0s and 1s, with nothing else, to be dark bytes by chance."""
        return rows.size >= FEWEST_PIXELS and rows.max() == 1 and not self.has_words

    @cached_property
    def takes_rows_as_they_are(self) -> bool:
        """Whether each byte of a sample comes from the value in its own place, and no other."""
        skips_rows = self.window and self.rows == 1
        changes = self.has_words or self.contrast or self.channels_first or self.sound
        return not (changes or skips_rows)

    @cached_property
    def keeps_bytes(self) -> bool:
        """Whether a uint8 stands for itself."""
        return not (self.raw or self.scaling) and self.value_range in USUAL_RANGES

    def _beside_words(self, values: NDArray[Any], *how: Any) -> Bytes:
        """A yes or a category of 1 is fully on, whatever the range."""
        if self.has_words:
            rows = values.reshape(-1, len(self.units))
            if np.isin(rows[:, list(self.word_units)], (0, 1)).all():
                result = np.where(rows == 1, np.uint8(TOP_BYTE), np.uint8(0))
                if numbers := number_units(self.columns or ()):
                    result[:, numbers] = self._by_range(rows[:, numbers], *how)
                return result.reshape(values.shape)
        return self._by_range(values, *how)

    def _by_range(self, rows: NDArray[Any], out_of_range: OutOfRange, source: str | None) -> Bytes:
        given = self.value_range or UNIT_RANGE
        as_is = (given.low, given.high) == (0, TOP_BYTE) or (given == UNIT_RANGE and not source)
        if rows.dtype == np.uint8 and as_is:
            return rows
        if not source and given in USUAL_RANGES:
            # Whole numbers of any type were bytes in the model's training file, so they are here.
            counts = given == BYTE_RANGE and not self.by_type and out_of_range == "error"
            if not (counts and require_finite(rows)[1] > 1 and given.covers(rows)):
                return as_bytes(rows, out_of_range)
        require_finite(rows)
        if out_of_range != "clip" and not given.covers(rows):
            way_out = f"Give the values that stand for off and on, with {parameter('range')}"
            raise InputError(
                f"{source or 'the data'} has {Spread.overall(rows)}, but the model takes "
                f"{'whole numbers' if given.whole else 'values'} in {given}. "
                f"{way_out if source else 'Clip it to that range'}."
            )
        return given.line.to_bytes(rows)
