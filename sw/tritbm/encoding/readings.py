"""Training data before it has an encoding, and the choice of one."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tritbm import limits
from tritbm.encoding.bookkeeping import bookkeeping
from tritbm.encoding.cells import FrameCells, is_frame
from tritbm.encoding.columns import number_units, survey_columns, unit_values
from tritbm.encoding.dataset import Dataset, say_clipped
from tritbm.encoding.fitting import (
    fit_curves,
    has_flags_among_counts,
    looks_like_pixels,
    typical_values,
)
from tritbm.encoding.format import InputFormat
from tritbm.encoding.image_size import ImageSize
from tritbm.encoding.ranges import BYTE_RANGE, SLACK, UNIT_RANGE, Spread, ValueRange, usual_range
from tritbm.encoding.spelling import listed
from tritbm.encoding.windows import Window
from tritbm.errors import InputError
from tritbm.notices import Notify, say_nothing
from tritbm.samples import Bytes, OutOfRange, as_rows, require_finite


@dataclass(frozen=True)
class Readings:
    """Training data as it was read, so that an encoding can be fitted to some of its samples.

    Make one with `Readings.of`, or from a file with `read_readings`.

    Parameters
    ----------
    recording : a sample for each row, not yet cut into windows. While its format is `raw`, it
        holds the units' own values, with NaN for a missing cell.
    source : what messages call the data.

    Examples
    --------
    >>> readings = Readings.of([[10.0], [30.0], [20.0], [90.0]], y=[0, 1, 0, 1])
    >>> data = readings.encode(training=np.array([0, 1, 2]))
    >>> data.samples.ravel().tolist(), data.clipped
    ([0, 255, 128, 255], 1)
    """

    recording: Dataset
    source: str = "the data"
    grouped_by: str | None = None

    def __post_init__(self) -> None:
        if self.window:
            self.window.require_rows(len(self.recording.samples), self.source)

    @classmethod
    def of(
        cls,
        X: Any,
        y: Any = None,
        weights: Any = None,
        window: int | None = None,
        stride: int | None = None,
        fill: bool = False,
        contrast: int | None = None,
    ) -> Self:
        """From an array or a DataFrame. `y` and `weights` have an entry for each of its rows."""
        layout, values = _read_units(X, Window.of(window, stride), fill, find_codes=False)
        layout = replace(layout, contrast=contrast)
        labels = None if y is None else one_each(np.asarray(y), "labels", len(values))
        if weights is not None:
            weights = as_weights(one_each(np.asarray(weights), "weights", len(values)), "weights")
        rows = np.arange(1, len(values) + 1)
        return cls(Dataset(values, labels, layout, weights=weights, rows=rows))

    @property
    def window(self) -> Window | None:
        return self.recording.input_format.window

    def __len__(self) -> int:
        """The number of samples."""
        rows = len(self.recording.samples)
        return self.window.count(rows) if self.window else rows

    @property
    def labels(self) -> NDArray[Any] | None:
        """One for each sample."""
        return self._by_sample(self.recording.labels)

    @property
    def weights(self) -> NDArray[Any] | None:
        """One for each sample."""
        return self._by_sample(self.recording.weights)

    @property
    def groups(self) -> NDArray[Any] | None:
        """One for each sample."""
        return self._by_sample(self.recording.groups)

    @property
    def places(self) -> NDArray[Any]:
        """Two samples share a row if their places differ by no more than the window's overlap."""
        return np.arange(len(self))

    @property
    def last_rows(self) -> NDArray[Any]:
        """Each sample's last row, as an index into the recording."""
        rows = len(self.recording.samples)
        return self.window.ends(rows) if self.window else np.arange(rows)

    def _by_sample(self, by_row: NDArray[Any] | None) -> NDArray[Any] | None:
        if by_row is None or self.window is None:
            return by_row
        return by_row[self.window.ends(len(by_row))]

    def encode(
        self,
        training: NDArray[Any] | None = None,
        *,
        keep: Sequence[ValueRange] = (),
        reserve_ends: bool = False,
        bend: bool = True,
        notify: Notify = say_nothing,
    ) -> Dataset:
        """All the samples, under an encoding that is fitted to those with the indices `training`.

        Bytes and pixels stay as they are. Anything else gets a scaling, which may `bend` for a
        skewed column, and may `reserve_ends` for a detector's far-out readings.
        """
        layout, values = self.recording.input_format, self.recording.samples
        if not layout.raw:
            whole = self.recording.windowed(self.recording.clipped)
            return replace(whole, total=len(self), places=self.places)
        if training is not None and self.window:
            training = self.window.covered(training, len(values))
        seen = values if training is None else values[training]
        kept = (a for a in keep if not layout.has_words and a.holds(Spread.of(values)))
        if own := next(kept, None) or _own_range(layout, values):
            by_type = values.dtype.kind == "f" if own == UNIT_RANGE else values.dtype == np.uint8
            found = _with_fill(replace(layout, raw=False, value_range=own, by_type=by_type), seen)
            samples = own.to_bytes(found.filled(values))
        else:
            found = fit_scaling(layout, seen, bend)
            found = found.reserving_ends() if reserve_ends else found
            samples = found.encode(values)
        if clipped := found.clipped(values):
            notify(say_clipped(clipped, found, self.source))
        samples = found.normalised(samples)
        encoded = replace(self.recording, samples=samples, input_format=found, total=len(self))
        return replace(encoded.windowed(clipped), places=self.places)


def fit_scaling(layout: InputFormat, rows: NDArray[Any], bend: bool = True) -> InputFormat:
    """`layout` with a scaling that is fitted to rows of its units."""
    curves = fit_curves(rows, layout.word_units, layout.image_size, bend, bool(layout.window))
    found = replace(layout, raw=False, scaling=curves, whole_numbers="as is")
    # Typical values are kept even if none is needed yet, in case a later file has missing cells.
    if layout.fills or not layout.image_size:
        return replace(found, typical=typical_values(rows, layout.columns))
    return found


def _with_fill(layout: InputFormat, rows: NDArray[Any]) -> InputFormat:
    return replace(layout, typical=typical_values(rows, layout.columns)) if layout.fills else layout


def _own_range(layout: InputFormat, values: NDArray[Any]) -> ValueRange | None:
    """The range of data that is bytes or pixels already, and makes fair use of that range."""
    are_pixels = values.dtype == np.uint8 or layout.image_size or looks_like_pixels(values)
    if layout.has_words or not are_pixels:
        return None
    spread = Spread.of(values)
    own = usual_range(spread)
    if own is None or spread.high.max() < own.high / 4 or has_flags_among_counts(values):
        return None
    return own


def one_each(values: NDArray[Any], name: str, rows: int) -> NDArray[Any]:
    if values.shape[:1] != (rows,):
        raise InputError(
            f"the {name} have shape {values.shape}, but the data has {rows:,} rows. "
            "Give one for each row, in the same order."
        )
    return values


def as_weights(values: NDArray[Any], source: str) -> NDArray[np.float64]:
    usable = values.dtype.kind in "buif" and values.ndim == 1
    if not (usable and np.isfinite(values).all() and (values >= 0).all()):
        raise InputError(f"{source} must hold one number of 0 or more for each row, as its weight.")
    return values.astype(np.float64)


def _read_units(
    X: Any, window: Window | None, fill: bool, find_codes: bool
) -> tuple[InputFormat, NDArray[Any]]:
    """A raw format for data given in Python, and its rows of units."""
    layout = InputFormat(raw=True, whole_numbers="as is", window=window, fills=fill)
    if is_frame(X) and X.size:
        cells = FrameCells(X)
        everything = range(X.shape[1])
        categorical = cells.categorical
        named = all(isinstance(name, str) for name in X.columns)
        unused = bookkeeping(cells, everything, keep=categorical) if named else {}
        positions = [at for at in everything if at not in unused]
        if not positions:
            raise InputError("the DataFrame has only times and row numbers. Give it readings.")
        if unused:
            names = listed(map(cells.name, unused))
            warnings.warn(f"left out {names}: times and row numbers are no inputs.", stacklevel=2)
        columns, _ = survey_columns(lambda: [cells], positions, categorical, find_codes, fill)
        if named or any(column.kind != "number" for column in columns):
            layout, X = (
                replace(layout, columns=columns),
                unit_values(columns, cells, positions, fill),
            )

    array = X if hasattr(X, "toarray") else np.asarray(X)
    values = as_rows(array[:, None] if window and array.ndim == 1 else array)
    require_finite(np.where(np.isnan(values), 0, values) if fill else values)
    limits.check_sample_width(values.shape[1] * layout.rows, "the data")
    if array.ndim == 3 and window is None:
        layout = replace(layout, image_size=ImageSize(array.shape[2], array.shape[1]))
    return layout, values


def fit_inputs(
    X: Any,
    out_of_range: OutOfRange = "error",
    *,
    reserve_ends: bool = False,
    window: int | None = None,
    stride: int | None = None,
    fill: bool = False,
    contrast: int | None = None,
) -> tuple[InputFormat, Bytes]:
    """The format of training data given in Python, and that data as uint8 (N, I).

    `uint8` is 0…255, and values in 0…1 are read as such. Any others are clipped to 0…1 if
    `out_of_range` says so, and otherwise get a fitted scaling, as in `Readings.encode`. A DataFrame
    keeps its column names, and may have yes/no and categorical columns.
    """
    layout, values = _read_units(X, Window.of(window, stride), fill, find_codes=True)
    layout = replace(layout, contrast=contrast)
    if value_range := _range_by_type(X, layout, values, out_of_range):
        found = _with_fill(
            replace(layout, raw=False, value_range=value_range, by_type=True), values
        )
        if layout.columns:
            return found, found.to_bytes(X, values.shape[1] * found.rows, out_of_range)
        rows = found.normalised(found.encode(values, out_of_range))
        return found, found.window.cut(rows) if found.window else rows
    if layout.has_words:
        with warnings.catch_warnings(action="ignore"):
            layout, values = _read_units(X, layout.window, fill, find_codes=False)
    data = Readings(Dataset(values, input_format=layout)).encode(reserve_ends=reserve_ends)
    return data.input_format, data.samples


def _range_by_type(
    X: Any, layout: InputFormat, values: NDArray[Any], out_of_range: OutOfRange
) -> ValueRange | None:
    numbers = values[:, number_units(layout.columns or ())] if layout.has_words else values
    if values.dtype == np.uint8 and not layout.has_words:
        return None if values.size and has_flags_among_counts(values) else BYTE_RANGE
    typed_as_bytes = layout.has_words and 0 < numbers.shape[1] <= sum(X.dtypes == np.uint8)
    if typed_as_bytes and usual_range(Spread.of(numbers)) == BYTE_RANGE:
        return BYTE_RANGE
    if out_of_range != "error" or not numbers.size:
        return UNIT_RANGE
    low, high = np.fmin.reduce(numbers, axis=None), np.fmax.reduce(numbers, axis=None)
    return UNIT_RANGE if low >= -SLACK and high <= 1 + SLACK else None
