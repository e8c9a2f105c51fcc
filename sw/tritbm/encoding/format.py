"""What a model remembers of its training data, and the formats that follow from one."""

import math
from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tritbm.encoding import applying, description
from tritbm.encoding.byte_rule import ByteRule
from tritbm.encoding.cells import is_frame
from tritbm.encoding.columns import Column
from tritbm.encoding.curves import Curve, Curves
from tritbm.encoding.fitting import LARGEST_VALUE, looks_like_pixels
from tritbm.encoding.image_size import ImageSize
from tritbm.encoding.ranges import BYTE_RANGE, TOP_BYTE, UNIT_RANGE, Scaling, ValueRange
from tritbm.encoding.sound import FilterBank
from tritbm.encoding.windows import Window
from tritbm.errors import InputError, call, parameter
from tritbm.layers import Levels
from tritbm.samples import Bytes, Floats, OutOfRange, as_bytes

_FROM_JSON: dict[str, Any] = {
    "value_range": lambda fields: ValueRange(**fields),
    "scaling": lambda fields: (
        Curves(tuple(Curve(**curve) for curve in fields["curves"]))
        if "curves" in fields
        else Scaling(**fields)
    ),
    "columns": lambda columns: tuple(Column(**column) for column in columns),
    "image_size": lambda sides: ImageSize(*sides),
    "window": lambda fields: Window(**fields),
    "sound": lambda fields: FilterBank(**fields),
    "typical": lambda values: tuple(map(float, values)),
    "label_column": str,
    "label_place": int,
    **dict.fromkeys(["shape", "left_out"], lambda numbers: tuple(map(int, numbers))),
}
# Written only where they are set, so that other models' files stay as they were.
_SINCE_FORMAT_3: dict[str, Any] = {"channels_first": False, "left_out": ()}
_SINCE_FORMAT_3 |= dict.fromkeys(["shape", "label_place", "sound"])


@dataclass(frozen=True)
class InputFormat(ByteRule):
    """Kept in the model file, so that every later command reads data as training did.

    Its fields are those of a `Schema`, which says what a sample's values are, and of a `ByteRule`.

    Examples
    --------
    >>> known = InputFormat(scaling=Scaling.between([-10, 0], [10, 5]))
    >>> known.to_bytes([[-6, 5], [10, 1]], inputs=2).tolist()
    [[51, 255], [255, 51]]
    """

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
        step, lowest = float(scale), np.iinfo(dtype).min - int(zero_point)
        fields["whole_numbers"] = np.dtype(dtype).name
        return cls(scaling=Scaling((step * lowest,), (1 / step,)), **fields)

    def to_samples(
        self, values: Any, inputs: int, out_of_range: OutOfRange = "error"
    ) -> NDArray[Any]:
        """`to_bytes`, but a `raw` format passes floats on as they are. Bytes stand for 0…1."""
        return applying.to_samples(self, values, inputs, out_of_range)

    def to_bytes(self, values: Any, inputs: int, out_of_range: OutOfRange = "error") -> Bytes:
        """Turns raw values given in Python into uint8 (N, inputs).

        A DataFrame's columns are matched by name. A recording is cut into the format's windows.
        """
        samples = applying.to_samples(self, values, inputs, out_of_range)
        if samples.dtype == np.uint8:
            return samples
        if not UNIT_RANGE.covers(samples):
            raise InputError(
                "this network takes numbers as they are, so it has no bytes yet. "
                f"Give it some with {call('compress', calibration=...)}."
            )
        return as_bytes(samples)

    def check_width(self, inputs: int) -> None:
        """Refuses a format that describes another number of inputs."""
        for sides in (self.image_size, self.shape):
            if sides and not all(type(side) is int and side > 0 for side in sides):
                raise InputError(f"a sample's shape cannot be {sides}.")
        shared = self.scaling is None or len(self.scaling) in (1, self.shape and self.shape[-1])
        widths = (
            self.names and len(self.names),
            None if shared else self.rows * len(self.scaling or ()),
            self.typical and self.rows * len(self.typical),
            self.image_size and self.image_size.pixels,
            self.shape and math.prod(self.shape),
            self.rows * -(-inputs // self.rows),
        )
        for width in widths:
            if width not in (None, inputs):
                raise InputError(f"the input format has {width} inputs, but the model {inputs}.")

    def encoded(self) -> "InputFormat":
        """The format of what `to_samples` gives: it passes such data on unchanged."""
        return InputFormat(raw=self.raw, reserves_ends=self.reserves_ends)

    def named_by(self, values: Any, inputs: int) -> Self:
        """A `raw` format that is about to be fitted to a DataFrame takes its names."""
        return self.named(list(values.columns), inputs) if self.raw and is_frame(values) else self

    def without(self, names: Collection[str]) -> Self:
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

    def reserving_ends(self) -> Self:
        """For a new detector: a scaling keeps bytes 0 and 255 for far-out readings."""
        if self.scaling is None or self.reserves_ends or self.contrast:
            return self
        words, own = self.word_units, self.scaling
        curves = own.curves if isinstance(own, Curves) else map(Curve.straight, *own.ends)
        reserved = (
            Curve.reserved_flag() if unit in words else curve.reserving_ends()
            for unit, curve in enumerate(curves)
        )
        return replace(self, scaling=Curves(tuple(reserved)), reserves_ends=True)

    def as_pixels(self, samples: NDArray[Any]) -> Self | None:
        """Gives a `raw` format bytes, if `samples` are bytes or pixels, which need no scaling."""
        if samples.dtype == np.uint8:
            return replace(self, raw=False, value_range=BYTE_RANGE, by_type=True)
        in_unit_range = samples.min() >= 0 and samples.max() <= 1
        if self.whole_numbers == "unsettled" and in_unit_range and looks_like_pixels(samples):
            return replace(self, raw=False, value_range=UNIT_RANGE, by_type=True)
        return None

    def scaled(self, low: Floats, high: Floats) -> Self:
        """Gives a `raw` format bytes, with each input's `low` (I,) at 0 and its `high` at 255."""
        by_row = (-1, self.shape[-1]) if self.shape else (self.rows, -1)
        low, high = low.reshape(by_row).min(axis=0), high.reshape(by_row).max(axis=0)
        meaning = self.whole_numbers
        if meaning == "unsettled" and len(self.shape or ()) == 3:
            # Pictures span the range that calibration shows, which need not be 0…1.
            if low.min() < -high.max() / 4:
                meaning = "uint8"
            elif high.max() > TOP_BYTE / 4:
                meaning = "as is"
        return replace(self, raw=False, scaling=Scaling.between(low, high), whole_numbers=meaning)

    def affine(self, inputs: int) -> tuple[Floats, Floats]:
        """`offset` and `gain` (I,): a byte stands for `offset + byte / gain` in the raw network."""
        if isinstance(self.scaling, Curves):
            raise InputError("this encoding has curves, which cannot be folded into weights.")
        line = self.scaling or Scaling((0,), (TOP_BYTE,))
        return np.resize(line.offset, inputs), np.resize(line.gain, inputs)

    def describe(self) -> dict[str, Any]:
        """How raw data becomes a packet's bytes, for whoever writes the code that feeds a core."""
        return description.describe(self)

    def summary(self) -> str:
        """The same in a few words."""
        return description.summarise(self)

    def to_json(self) -> dict[str, Any]:
        unset = {name for name, usual in _SINCE_FORMAT_3.items() if getattr(self, name) == usual}
        return {name: value for name, value in asdict(self).items() if name not in unset}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        given = {name: value for name, value in fields.items() if value not in (None, [], "")}
        return cls(**{name: _FROM_JSON.get(name, lambda a: a)(a) for name, a in given.items()})
