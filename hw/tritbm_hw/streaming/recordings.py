"""Data as a sensor would give it: recordings of 16-bit readings."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from operator import attrgetter
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritbm import limits
from tritbm.encoding.applying import channels_last
from tritbm.encoding.ranges import BYTE_RANGE, TOP_BYTE, UNIT_RANGE
from tritbm.encoding.sound.waveforms import read_sound, recordings_in
from tritbm.errors import InputError, parameter
from tritbm.io.data.options import DataOptions
from tritbm.io.data.rows import Rows
from tritbm.network import TernaryNetwork
from tritbm.notices import Notify, say_nothing
from tritbm_hw.streaming.encoder import HIGHEST, LOWEST, Readings
from tritbm_hw.streaming.stream import Stream


def read_recordings(
    data: Any,
    network: TernaryNetwork,
    stream: Stream,
    options: DataOptions | None = None,
    notify: Notify = warnings.warn,
) -> list[Readings]:
    """Each recording in `data`, as the int16 rows (T, columns) that a streaming core takes.

    Parameters
    ----------
    data : in the model's own units, as `read_data` takes it. A window that is cut already is a
        recording by itself.
    network, stream : the model, and how it streams.
    options : whatever the data cannot say for itself.
    notify : is told of values that are rounded or clipped. By default, that is a warning.
    """
    options = options or DataOptions(find_labels=False)
    if options.range or options.size:
        raise InputError(
            f"a streaming core reads data as it is. Leave out {parameter('range')} and "
            f"{parameter('size')}, and scale it with {parameter('counts_per_unit')}."
        )
    options = replace(options, stride=None if stream.own_stride else stream.window.stride)
    rows = Rows(data, network, options, say_nothing)
    found = _sounds(data, rows, stream) if rows.known.sound else _tables(rows, stream, notify)
    recordings, size = [], 0
    for recording in found:
        limits.check_loaded_size(size := size + recording.nbytes, rows.name)
        recordings.append(recording)
    return recordings


def _sounds(data: Any, rows: Rows, stream: Stream) -> Iterator[Readings]:
    assert rows.known.sound
    given, left = recordings_in(data), rows.options.limit
    # A path may be a folder's, which the sources have listed.
    are_paths = all(isinstance(each, str | PathLike) for each in given)
    for each in [source.name for source in rows.sources] if are_paths else given:
        pieces = read_sound(each, rows.known.sound.rate, rows.name)
        sound = np.concatenate(list(pieces))[: left and stream.rows.rows_for(left), None]
        yield sound
        if left and not (left := left - stream.rows.count(len(sound))):
            return


def _tables(rows: Rows, stream: Stream, notify: Notify) -> Iterator[Readings]:
    known, columns, changed = rows.known, stream.encoder.columns, np.zeros(2, int)
    for _, blocks in groupby(rows.blocks(), attrgetter("number")):
        parts = []
        for block in blocks:
            values = known.filled(channels_last(known, block.values(known)))
            values = _in_units(values, rows)
            if values.shape[1] not in (columns, stream.window_bytes):
                raise InputError(
                    f"{rows.name} has {values.shape[1]:,} values a row, but the model takes "
                    f"{columns:,}. Use data like that which it was trained on."
                )
            parts.append(_counted(values.reshape(-1, columns), stream, changed, rows.name))
        whole, is_cut = np.concatenate(parts), known.window and not rows.window
        yield from whole.reshape(-1, known.rows, columns) if is_cut else [whole]
    ways = "rounded to whole counts", "clipped to 16 bits"
    for count, how in zip(changed.tolist(), ways, strict=True):
        if count:
            notify(f"{rows.name}: values {how}, as a sensor would give them: {count:,}.")


def _in_units(values: NDArray[Any], rows: Rows) -> NDArray[Any]:
    """To some models, an array's type says whether it holds bytes or fractions."""
    known, dtype = rows.known, rows.dtype
    own = None if known.scaling else known.value_range or UNIT_RANGE
    if known.are_levels(dtype):
        raise InputError(
            f"{rows.name} holds the model's quantised inputs, which no sensor gives. "
            "Give the values that they stand for, as floats."
        )
    if dtype == np.uint8 and (own == UNIT_RANGE or known.whole_numbers == "unsettled"):
        return values if own and values.max(initial=0) <= 1 else values / TOP_BYTE
    if dtype is not None and dtype.kind == "f" and own == BYTE_RANGE and known.by_type:
        return np.asarray(values * TOP_BYTE)
    return values


def _counted(values: NDArray[Any], stream: Stream, changed: NDArray[Any], name: str) -> Readings:
    """Adds to `changed` how many were rounded, and how many clipped."""
    exact = values * stream.counts
    if not np.isfinite(exact).all():
        raise InputError(f"{name} has values that are missing or infinite. Mend or remove them.")
    whole = np.rint(exact)
    # A float32 is this far from the decimal that it stands for.
    rounded = np.count_nonzero(~np.isclose(exact, whole, rtol=2e-7, atol=0))
    if rounded and not stream.counts_per_unit:
        raise InputError(
            f"{name} has fractions, but a sensor gives whole numbers. Say which reading stands "
            f"for 1, as in {parameter('counts_per_unit', 1000)}."
        )
    changed += [rounded, np.count_nonzero((whole < LOWEST) | (whole > HIGHEST))]
    return np.asarray(whole.clip(LOWEST, HIGHEST), np.int16)
