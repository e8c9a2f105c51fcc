"""What a model remembers of its training data, and how it applies that to data in Python."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from typing import Any, Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tritbm.encoding import arrays, description
from tritbm.encoding.cells import is_frame
from tritbm.encoding.columns import Column, number_units
from tritbm.encoding.contrast import check_square, normalise_contrast
from tritbm.encoding.curves import Curve, Curves
from tritbm.encoding.fitting import FEWEST_PIXELS, LARGEST_VALUE, looks_like_pixels
from tritbm.encoding.image_size import ImageSize
from tritbm.encoding.ranges import BYTE_RANGE, TOP_BYTE, UNIT_RANGE, Scaling, Spread, ValueRange
from tritbm.encoding.windows import Window
from tritbm.errors import InputError, call, parameter
from tritbm.layers import BYTE, Levels
from tritbm.samples import Bytes, Floats, OutOfRange, as_bytes, require_finite, row_chunks

WholeNumbers = Literal["as is", "unsettled", "int8", "uint8"]

_MOST_CLIPPED_BY_CHANCE = 0.01
_MOST_COUNTS_CLIPPED, _TELLING_ROWS = 0.1, 32


@dataclass(frozen=True)
class InputFormat:
    """Kept in the model file, so that every later command reads data as training did.

    A row's cells become units: one for a number or a yes/no, and one for each category. Missing
    ones are filled, each becomes a byte, and the rows are cut into windows.

    Parameters
    ----------
    value_range : the numbers that stand for 0 and 255. Imported weights have none.
    scaling : a line or a curve for each unit of a row, in place of a range.
    columns : a table's columns, in the order of their units.
    image_size : the size of a sample that is an image.
    resizes : whether arrays of other sizes are resized, as image files always are.
    by_type : in a file too, uint8 is 0…255 and a float is 0…1, as they are in Python.
    label_column : the name of the table's column that held the labels.
    raw : the first layer takes numbers as they are, as an imported float network's does. It has no
        bytes until it is compressed.
    reserves_ends : bytes 0 and 255 stand only for readings far outside the training range.
    whole_numbers : "as is" if they reach a scaling or a raw network as themselves. "unsettled",
        the default if `raw`, reads uint8 as 0…1, and refuses other types that might be bytes too.
    window : how a recording is cut into samples.
    typical : a usual value for each unit of a row.
    fills : whether those stand in for missing cells, which are otherwise an error.
    contrast : last of all, each pixel is measured against the square of this width around it.

    Examples
    --------
    >>> known = InputFormat(scaling=Scaling.between([-10, 0], [10, 5]))
    >>> known.to_bytes([[-6, 5], [99, 1]], inputs=2).tolist()
    [[51, 255], [255, 51]]
    """

    value_range: ValueRange | None = None
    scaling: Scaling | Curves | None = None
    columns: tuple[Column, ...] | None = None
    image_size: ImageSize | None = None
    resizes: bool = False
    by_type: bool = False
    label_column: str | None = None
    raw: bool = False
    reserves_ends: bool = False
    whole_numbers: WholeNumbers | None = None
    window: Window | None = None
    typical: tuple[float, ...] | None = None
    fills: bool = False
    contrast: int | None = None
    shape: tuple[int, ...] | None = None
    channels_first: bool = False

    def __post_init__(self) -> None:
        if self.whole_numbers is None:
            object.__setattr__(self, "whole_numbers", "unsettled" if self.raw else "as is")
        if self.whole_numbers not in get_args(WholeNumbers):
            raise InputError(f"whole numbers cannot be read as {self.whole_numbers!r}.")
        if self.contrast is not None:
            object.__setattr__(self, "contrast", check_square(self.contrast))
            if self.image_size is None:
                raise InputError(
                    f"{parameter('contrast')} is for images, but these samples have no height and "
                    "width. Give image files or an array of shape (N, H, W). For flat rows in a "
                    f"file, add {parameter('size')}."
                )

    @classmethod
    def stepped(cls, edges: ArrayLike, columns: tuple[Column, ...] | None = None) -> Self:
        """A quantiser: a value's level is the number of `edges` that it reaches.

        `edges` is (levels − 1, I), or has one column for all inputs. Infinite ones are allowed.
        """
        table = np.clip(np.asarray(edges, float), -LARGEST_VALUE, LARGEST_VALUE)
        levels = Levels(len(table) + 1)
        bases, flat = tuple(levels.to_bytes(np.arange(1, levels.count))), (0,) * levels.top
        distinct = table.T[:1] if (table == table[:, :1]).all() else table.T
        curves = Curves(tuple(Curve(tuple(starts), bases, flat) for starts in distinct))
        return cls(scaling=curves, columns=columns, whole_numbers="unsettled")

    @classmethod
    def quantised(cls, scale: float, zero_point: int, dtype: Any = np.int8, **fields: Any) -> Self:
        """A quantised file's input, whose number q of `dtype` is `scale · (q − zero_point)`."""
        line = Scaling(
            (float(scale) * (np.iinfo(dtype).min - int(zero_point)),), (1 / float(scale),)
        )
        return cls(scaling=line, whole_numbers=np.dtype(dtype).name, **fields)  # type: ignore[arg-type]

    def by_sample(self, values: Any, samples: int) -> Any:
        """`values` for each of the `samples`. Given one a row, a window takes its last row's."""
        if values is None or self.window is None or self.window.count(len(values)) != samples:
            return values
        return np.asanyarray(values)[self.window.ends(len(values))]

    @cached_property
    def names(self) -> tuple[str, ...] | None:
        """The name of each input. In a window, `temp[-1]` is from the row before `temp[0]`."""
        units = tuple(unit for column in self.columns or () for unit in column.units)
        if self.window is not None:
            lags = range(1 - self.window.length, 1)
            units = tuple(f"{unit}[{lag}]" for lag in lags for unit in units)
        return units or None

    @property
    def has_words(self) -> bool:
        """Whether any column is a yes/no or has categories."""
        return any(column.kind != "number" for column in self.columns or ())

    @property
    def word_units(self) -> set[int]:
        """The units of a row that stand for a yes/no or a category."""
        columns = self.columns or ()
        return set(range(sum(len(c.units) for c in columns))) - set(number_units(columns))

    @property
    def fill(self) -> tuple[float, ...] | None:
        """What stands in for each unit of a row if its cell is missing."""
        return self.typical if self.fills else None

    @property
    def rows(self) -> int:
        """The rows in a sample."""
        return self.window.length if self.window else 1

    def check_width(self, inputs: int) -> None:
        """Refuses a format that describes another number of inputs."""
        shared = self.scaling and len(self.scaling) in (1, self.shape and self.shape[-1])
        widths = (
            self.names and len(self.names),
            None if shared or self.scaling is None else self.rows * len(self.scaling),
            self.typical and self.rows * len(self.typical),
            self.image_size and self.image_size.pixels,
            self.rows * -(-inputs // self.rows),
        )
        for width in widths:
            if width not in (None, inputs):
                raise InputError(f"the input format has {width} inputs, but the model {inputs}.")
        if self.image_size and not all(type(n) is int and n > 0 for n in self.image_size):
            raise InputError(f"an image cannot be {self.image_size}.")

    def encoded(self) -> "InputFormat":
        """The format of what `to_samples` gives: it passes such data on unchanged."""
        return InputFormat(raw=self.raw, reserves_ends=self.reserves_ends)

    def named(self, names: Sequence[Any], inputs: int) -> "InputFormat":
        """Takes a table's names if it has none, so that later tables are matched by them."""
        words = all(isinstance(name, str) and name for name in names)
        fit = len(set(names)) == len(names) and len(names) * self.rows == inputs
        if self.columns or not (words and fit) or all(map(str.isdigit, names)):
            return self
        return replace(self, columns=tuple(map(Column, names)))

    def named_by(self, values: Any, inputs: int) -> "InputFormat":
        """A `raw` format that is about to be fitted to a DataFrame takes its names."""
        return self.named(list(values.columns), inputs) if self.raw and is_frame(values) else self

    def for_any_size(self) -> "InputFormat":
        """For images that are yet to be resized. Pixels share a scaling, so the first will do."""
        return replace(self, scaling=self.scaling and self.scaling.take([0]), fills=False)

    def without(self, names: Collection[str]) -> "InputFormat":
        """The format of a table that lacks the named columns."""
        columns = self.columns or ()
        owners = [column.name for column in columns for _ in column.units]
        kept = [unit for unit, owner in enumerate(owners) if owner not in names]
        if len(kept) == len(owners):
            return self
        if self.contrast:
            raise InputError(
                "this model measures each pixel against its neighbours, so it cannot read an image "
                f"that lacks {min(names)!r}. Train it without {parameter('contrast')}."
            )
        return replace(
            self,
            scaling=self.scaling and self.scaling.take([unit % len(self.scaling) for unit in kept]),
            columns=tuple(column for column in columns if column.name not in names),
            typical=self.typical and tuple(self.typical[unit] for unit in kept),
            image_size=None,
            resizes=False,
        )

    def reserving_ends(self) -> "InputFormat":
        """For a new detector: a scaling keeps bytes 0 and 255 for far-out readings."""
        if self.scaling is None or self.reserves_ends or self.contrast:
            return self
        words, own = self.word_units, self.scaling
        curves = (own if isinstance(own, Curves) else Curves.of_scaling(own)).curves
        reserved = (
            Curve.reserved_flag() if unit in words else curve.reserving_ends()
            for unit, curve in enumerate(curves)
        )
        return replace(self, scaling=Curves(tuple(reserved)), reserves_ends=True)

    def as_pixels(self, samples: NDArray[Any]) -> "InputFormat | None":
        """Gives a `raw` format bytes, if `samples` are bytes or pixels, which need no scaling."""
        if samples.dtype == np.uint8:
            return replace(self, raw=False, value_range=BYTE_RANGE, by_type=True)
        in_unit_range = samples.min() >= 0 and samples.max() <= 1
        if self.whole_numbers == "unsettled" and in_unit_range and looks_like_pixels(samples):
            return replace(self, raw=False, value_range=UNIT_RANGE, by_type=True)
        return None

    def scaled(self, low: Floats, high: Floats) -> "InputFormat":
        """Gives a `raw` format bytes, with each input's `low` (I,) at 0 and its `high` at 255."""
        by_row = (-1, self.shape[-1]) if self.shape else (self.rows, -1)
        low, high = low.reshape(by_row).min(axis=0), high.reshape(by_row).max(axis=0)
        return replace(self, raw=False, scaling=Scaling.between(low, high))

    def affine(self, inputs: int) -> tuple[Floats, Floats]:
        """`offset` and `gain` (I,): a byte stands for `offset + byte / gain` in the raw network."""
        if isinstance(self.scaling, Curves):
            raise InputError("this encoding has curves, which cannot be folded into weights.")
        line = self.scaling or Scaling((0,), (TOP_BYTE,))
        return np.resize(line.offset, inputs), np.resize(line.gain, inputs)

    def to_bytes(self, values: Any, inputs: int, out_of_range: OutOfRange = "error") -> Bytes:
        """Turns raw values given in Python into uint8 (N, inputs).

        A DataFrame's columns are matched by name. A recording is cut into the format's windows.
        """
        samples = self.to_samples(values, inputs, out_of_range)
        if samples.dtype == np.uint8:
            return samples
        if samples.size and not UNIT_RANGE.holds(Spread.overall(samples)):
            raise InputError(
                "this network takes numbers as they are, so it has no bytes yet. "
                f"Give it some with {call('compress', calibration=...)}."
            )
        return as_bytes(samples)

    def to_samples(
        self, values: Any, inputs: int, out_of_range: OutOfRange = "error"
    ) -> NDArray[Any]:
        """`to_bytes`, but a `raw` format passes floats on as they are. Bytes stand for 0…1."""
        return self.normalised(arrays.to_samples(self, values, inputs, out_of_range))

    def normalised(self, samples: NDArray[Any]) -> NDArray[Any]:
        """Encoded samples (N, I) after the last step, which is the one for `contrast`."""
        if not (self.contrast and self.image_size):
            return samples
        return normalise_contrast(as_bytes(samples), self.image_size, self.contrast)

    def could_be_bits(self, rows: NDArray[Any]) -> bool:
        """Whether there are too many 0s and 1s, with nothing else, to be dark bytes by chance."""
        return rows.size >= FEWEST_PIXELS and rows.max() == 1 and not self.has_words

    def could_be_bytes(self, rows: NDArray[Any]) -> bool:
        """Whether nothing tells if these numbers are bytes, or are meant as they are."""
        if self.whole_numbers == "as is" or not (self.raw or self.scaling):
            return False
        if not (rows.any() and BYTE_RANGE.holds(Spread.of(rows))):
            return False
        # Calibration data that had numbers of this size does tell.
        calibrated = isinstance(self.scaling, Scaling)
        return not calibrated or self.clipped(rows * 1.0) > _MOST_CLIPPED_BY_CHANCE * rows.size

    def could_be_counts(self, rows: NDArray[Any]) -> bool:
        """Whether uint8 rows are like the calibration data as they are, and not as 0…1."""
        if not (self._are_bytes(rows) and isinstance(self.scaling, Scaling)):
            return False
        first = rows[:_TELLING_ROWS]
        return self.clipped(first * 1.0) < _MOST_COUNTS_CLIPPED * int(np.count_nonzero(first > 1))

    def filled(self, values: NDArray[Any]) -> NDArray[Any]:
        """Rows or samples of units, with `fill` in place of each NaN."""
        if self.fill is None or values.dtype.kind != "f":
            return values
        return np.where(np.isnan(values), np.resize(self.fill, values.shape[1]), values)

    def beside_words(self, values: NDArray[Any], convert: Callable[[NDArray[Any]], Bytes]) -> Bytes:
        """Bytes for rows of units: off or on for yes/no and categories, by `convert` for others."""
        result = np.where(values == 1, np.uint8(TOP_BYTE), np.uint8(0))
        if numbers := number_units(self.columns or ()):
            result[:, numbers] = convert(values[:, numbers])
        return result

    def by_unit(self, values: NDArray[Any], convert: Callable[[NDArray[Any]], Bytes]) -> Bytes:
        """Bytes for an array of units. A yes or a category of 1 is fully on, whatever the range."""
        if self.has_words:
            rows = values.reshape(-1, len(self.names or ()) // self.rows)
            if np.isin(rows[:, list(self.word_units)], (0, 1)).all():
                return self.beside_words(rows, convert).reshape(values.shape)
        return convert(values)

    def encode(self, values: NDArray[Any], out_of_range: OutOfRange = "error") -> NDArray[Any]:
        """Rows or samples of units (N, I) as bytes, or as floats for a `raw` format."""
        if self._keeps_bytes and values.dtype == np.uint8:
            return values
        if self.whole_numbers in ("int8", "uint8") and values.dtype in (np.int8, np.uint8):
            return values if values.dtype == np.uint8 else values.view(np.uint8) ^ 128
        values = self.filled(values)
        if not (self.raw or self.scaling):
            return self.by_unit(values, partial(self.by_range, out_of_range=out_of_range))
        require_finite(values)
        if self.scaling is None:
            is_ready = values.dtype in (np.float32, np.float64) or self._are_bytes(values)
            return values if is_ready else values.astype(np.float64)
        rows = values.reshape(-1, len(self.scaling))
        if values.dtype == np.uint8 and len(rows) > BYTE.count:
            every_byte = np.arange(BYTE.count, dtype=np.uint8).repeat(rows.shape[1])
            table = self.scaling.to_bytes(self._meant(every_byte.reshape(BYTE.count, -1)))
            return np.take_along_axis(table, rows, axis=0).reshape(values.shape)
        return self.scaling.to_bytes(self._meant(rows)).reshape(values.shape)

    def clipped(self, values: NDArray[Any]) -> int:
        """How many of the values that `encode` takes lie outside what the scaling covers."""
        if self.scaling is None:
            return 0
        rows = values.reshape(-1, len(self.scaling))
        return sum(self.scaling.clipped(self._meant(rows[at])) for at in row_chunks(*rows.shape))

    @cached_property
    def _keeps_bytes(self) -> bool:
        is_plain = not (self.raw or self.scaling or self.has_words)
        return is_plain and self.value_range in (None, UNIT_RANGE, BYTE_RANGE)

    def _are_bytes(self, values: NDArray[Any]) -> bool:
        return values.dtype == np.uint8 and self.whole_numbers == "unsettled"

    def _meant(self, values: NDArray[Any]) -> NDArray[Any]:
        return BYTE.values(values) if self._are_bytes(values) else values

    def by_range(self, rows: NDArray[Any], out_of_range: OutOfRange) -> Bytes:
        """Numbers as bytes, for a format with no scaling."""
        given = self.value_range
        if given is None or given in (UNIT_RANGE, BYTE_RANGE):
            # Whole numbers of any type were bytes in the model's training file, so they are here.
            counts = given == BYTE_RANGE and not self.by_type and out_of_range == "error"
            if counts and rows.dtype != np.uint8 and require_finite(rows)[1] > 1:
                rows = rows.astype(np.uint8) if BYTE_RANGE.holds(Spread.of(rows)) else rows
            return as_bytes(rows, out_of_range)
        low, high = require_finite(rows)
        if out_of_range != "clip" and len(rows) and not given.holds(Spread.of(rows)):
            raise InputError(
                f"the data runs from {low:g} to {high:g}, but the model was trained on {given}. "
                "Clip it to that range."
            )
        return given.to_bytes(rows)

    def describe(self) -> dict[str, Any]:
        """How raw data becomes a packet's bytes, for whoever writes the code that feeds a core."""
        return description.describe(self)

    def summary(self) -> str:
        """The same in a few words."""
        return description.summarise(self)

    def to_json(self) -> dict[str, Any]:
        fields = asdict(self)
        return (
            fields
            if self.shape
            else {k: v for k, v in fields.items() if k not in ("shape", "channels_first")}
        )

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        value_range, scaling = fields["value_range"], fields["scaling"]
        columns, image_size = fields["columns"], fields["image_size"]
        window, typical = fields.get("window"), fields.get("typical")
        if scaling and "curves" in scaling:
            scaling = Curves(tuple(Curve(**curve) for curve in scaling["curves"]))
        elif scaling:
            scaling = Scaling(**scaling)
        return cls(
            ValueRange(**value_range) if value_range else None,
            scaling or None,
            tuple(Column(**column) for column in columns) if columns else None,
            ImageSize(*image_size) if image_size else None,
            bool(fields["resizes"]),
            bool(fields["by_type"]),
            str(fields["label_column"]) if fields.get("label_column") else None,
            bool(fields.get("raw")),
            bool(fields.get("reserves_ends")),
            fields.get("whole_numbers"),
            Window(**window) if window else None,
            tuple(map(float, typical)) if typical else None,
            bool(fields.get("fills")),
            fields.get("contrast"),
            tuple(fields.get("shape") or ()) or None,
            bool(fields.get("channels_first")),
        )
