"""Training data before it has an encoding, and the one choice of an encoding."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritbm.encoding.applying import apply, say_clipped
from tritbm.encoding.columns import number_units, with_codes
from tritbm.encoding.dataset import Dataset
from tritbm.encoding.fitting import (
    fit_curves,
    has_flags_among_counts,
    looks_like_pixels,
    typical_values,
)
from tritbm.encoding.format import InputFormat
from tritbm.encoding.image_size import ImageSize
from tritbm.encoding.ranges import BYTE_RANGE, UNIT_RANGE, Spread, ValueRange, usual_range
from tritbm.encoding.windows import Window
from tritbm.notices import Notify, say_nothing


@dataclass(frozen=True)
class Readings:
    """Training data as `read_readings` found it, so that an encoding can be fitted to a part.

    Its `labels`, `weights`, `groups`, `places` and `last_rows` have an entry for each sample.

    Parameters
    ----------
    recording : a sample for each row, of one recording after another, not yet cut into windows.
        It holds the units' own values, with NaN for a missing cell.
    lengths : the rows of each recording.
    source : what messages call the data.
    grouped_by : what tells the groups apart, in words.
    value_range, scale : a range that was given, or a request for a scaling.
    resize_from : the size of images that are to be resized.
    """

    recording: Dataset
    lengths: Sequence[int]
    source: str = "the data"
    grouped_by: str | None = None
    value_range: ValueRange | None = None
    scale: bool = False
    resize_from: ImageSize | None = None

    @property
    def window(self) -> Window | None:
        return self.recording.input_format.window

    def __len__(self) -> int:
        return len(self.last_rows)

    @cached_property
    def last_rows(self) -> NDArray[Any]:
        """Each sample's last row, as an index into the recording."""
        window, starts = self.window or Window(1), np.cumsum([0, *self.lengths[:-1]])
        recordings = zip(starts, self.lengths, strict=True)
        return np.concatenate([start + window.ends(rows) for start, rows in recordings])

    @cached_property
    def _cut(self) -> Dataset:
        rows = replace(self.recording, samples=np.empty((len(self.recording.samples), 0)))
        return rows.take(self.last_rows).with_places()

    @property
    def labels(self) -> NDArray[Any] | None:
        return self._cut.labels

    @property
    def weights(self) -> NDArray[Any] | None:
        return self._cut.weights

    @property
    def groups(self) -> NDArray[Any] | None:
        return self._cut.groups

    @property
    def places(self) -> NDArray[Any]:
        return self._cut.places

    def encode(
        self,
        training: NDArray[Any] | None = None,
        *,
        keep: Sequence[ValueRange] = (),
        reserve_ends: bool = False,
        notify: Notify = say_nothing,
    ) -> Dataset:
        """All the samples, under an encoding that is fitted to those with the indices `training`.

        Bytes and pixels stay as they are, and so does data that lies in a range to `keep`. Anything
        else gets a scaling, which may `reserve_ends` for a detector's far-out readings.
        """
        keep = () if self.scale else keep
        # An RBM's rules can name a small whole number only if it has a unit of its own.
        layout, values = self._with_codes(categories=bool(keep and not self.value_range))
        own = self.value_range or (None if self.scale else _own_range(layout, values, keep))
        if own is None and keep:
            layout, values = self._with_codes(categories=False)
        seen = values
        if training is not None and (own is None or layout.fills):
            seen = values[(self.window or Window(1)).covered(self.last_rows[training], len(values))]
        if own:
            is_bytes = values.dtype == np.uint8
            by_type = not self.value_range and is_bytes == (own == BYTE_RANGE)
            found = replace(layout, raw=False, value_range=own, by_type=by_type)
        else:
            by_row = seen.reshape(-1, layout.shape[-1]) if layout.shape else seen
            bend, is_signal = not (layout.shape or ())[2:], bool(self.window or layout.shape)
            size = None if layout.shape else layout.image_size
            curves = fit_curves(
                by_row, layout.word_units, size, bend, is_signal, bulk_only=reserve_ends
            )
            found = replace(layout, raw=False, scaling=curves)
            found = found.reserving_ends() if reserve_ends else found
        # A scaling keeps typical values even if none is needed yet, for a later file's gaps.
        if layout.fills or not (own or layout.image_size or layout.shape):
            found = replace(found, typical=typical_values(seen, layout.columns))

        samples, clipped = apply(found, values, self.resize_from, source=self.source)
        if clipped[0]:
            notify(say_clipped(clipped, found, self.source))
        samples = self.window.at(samples, self.last_rows) if self.window else samples
        data = replace(self._cut, samples=np.ascontiguousarray(samples), input_format=found)
        return replace(data, total=len(self), clipped=clipped[0])

    def _with_codes(self, categories: bool) -> tuple[InputFormat, NDArray[Any]]:
        layout, values = self.recording.input_format, self.recording.samples
        if layout.columns:
            columns, values = with_codes(layout.columns, values, categories)
            if columns != layout.columns:
                layout = replace(layout, columns=columns)
        return layout, values


def _own_range(
    layout: InputFormat, values: NDArray[Any], keep: Sequence[ValueRange]
) -> ValueRange | None:
    """The range of data that needs no scaling."""
    numbers = values[:, number_units(layout.columns or ())] if layout.has_words else values
    if not numbers.size:
        return UNIT_RANGE if keep else None
    own, is_bytes = usual_range(spread := Spread.of(numbers)), values.dtype == np.uint8
    if own is None or (layout.has_words and own not in keep):
        return None
    is_picture = layout.image_size or (layout.shape or ())[2:]
    if own not in keep and not (keep and is_bytes):
        are_pixels = is_bytes or is_picture or looks_like_pixels(values)
        if not are_pixels or spread.high.max() < own.high / 4:
            return None
    may_hide_flags = own == BYTE_RANGE and not (layout.has_words or is_picture or layout.shape)
    return None if may_hide_flags and has_flags_among_counts(values) else own
