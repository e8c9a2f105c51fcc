"""Reads people's data, whole or in pieces, as the samples that a model takes."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritbm import limits
from tritbm.encoding import Dataset, InputFormat, Readings, Window
from tritbm.encoding.cells import Cells
from tritbm.encoding.dataset import say_clipped
from tritbm.encoding.ranges import BYTE_RANGE, Spread
from tritbm.encoding.readings import one_each
from tritbm.errors import InputError, parameter
from tritbm.io.atomic import PathName
from tritbm.io.data.conversion import Conversion, range_by_kind
from tritbm.io.data.for_model import model_conversion, with_window
from tritbm.io.data.for_training import find_layout, fit_conversion
from tritbm.io.data.labels import read_labels
from tritbm.io.data.opening import find_labels, find_weights, has_label_column, open_source
from tritbm.io.data.options import DataOptions
from tritbm.io.data.recordings import cut_stream, in_time_order
from tritbm.io.data.selection import select_columns
from tritbm.network import Network
from tritbm.notices import Notify, say_nothing
from tritbm.unlabelled import as_labels


def read_data(
    path: Any,
    network: Any = None,
    options: DataOptions | None = None,
    report: Notify = say_nothing,
    **beside: Any,
) -> Dataset:
    """Reads a file, a folder of images or a DataFrame into a `Dataset`.

    Parameters
    ----------
    path : the data. `FILE:NAME` picks one array or sheet of several.
    network : read the data as this model does. If None, it is training data, and gets a format.
    options : whatever the data cannot say for itself.
    report : is given a sentence for each choice that was made, and for any clipping. Try `print`.

    Examples
    --------
    >>> import numpy as np, tritbm
    >>> np.save("volts.npy", [[-5.0, 0.1], [5.0, 0.3], [-3.0, 0.3]])
    >>> tritbm.read_data("volts.npy", options=tritbm.DataOptions(scale=True)).samples.tolist()
    [[0, 0], [255, 255], [51, 255]]
    """
    if _is_array(path) and network:
        data = Dataset(
            network.input_format.to_samples(path, network.inputs), None, network.input_format
        )
    else:
        reader = _Reader(path, network, options or DataOptions(), report)
        reader.check_size()
        data = _gather(reader.samples(reader.conversion()), reader.source.name)
    cut = {
        k: data.input_format.by_sample(np.asarray(v), len(data.samples))
        for k, v in beside.items()
        if v is not None
    }
    return replace(data, places=np.arange(len(data.samples)), **cut)


def stream_data(
    path: PathName,
    network: Network | None = None,
    options: DataOptions | None = None,
    report: Notify = say_nothing,
) -> Iterator[Dataset]:
    """As `read_data`, a few megabytes at a time. Shapes and labels are checked at once.

    Parameters
    ----------
    path, network, options, report : as for `read_data`.

    Examples
    --------
    >>> import numpy as np, tritbm
    >>> np.save("long.npy", np.full((10_000, 4), 200, np.uint8))
    >>> [len(part.samples) for part in tritbm.stream_data("long.npy")]
    [8192, 1808]
    """
    reader = _Reader(path, network, options or DataOptions(), report)
    return reader.samples(reader.conversion())


def _is_array(data: Any) -> bool:
    return not (isinstance(data, str | PathLike) or (hasattr(data, "iloc") and data.ndim == 2))


def read_readings(
    data: Any,
    options: DataOptions | None = None,
    report: Notify = say_nothing,
    *,
    labels: Any = None,
    weights: Any = None,
    groups: Any = None,
) -> Readings:
    """Reads training data as it is, so that an encoding can be fitted to a part of it."""
    options = options or DataOptions()
    if isinstance(labels, str) and labels in getattr(data, "columns", ()):
        options, labels = replace(options, label_column=labels), None
    elif isinstance(labels, str | PathLike):
        options, labels = replace(options, labels=labels), None
    if _is_array(data):
        data = np.reshape(data, (-1, 1)) if np.ndim(data) == 1 else data
        cutting = options.window, options.stride, options.fill, options.contrast
        readings = Readings.of(data, None, None, *cutting)
    else:
        if options.group_column:
            groups = read_labels(data, None, options.group_column)
            options = replace(
                options, ignore_columns=[*options.ignore_columns, options.group_column]
            )
        readings = _read_readings(data, options, report)
    labels = None if labels is None else as_labels(labels, options.unlabelled)
    beside = {"labels": labels, "weights": weights, "groups": groups}
    rows = len(readings.recording.samples)
    given: dict[str, Any] = {
        k: one_each(np.asarray(v), k, rows) for k, v in beside.items() if v is not None
    }
    grouped_by = None if groups is None else "group"
    return replace(readings, recording=replace(readings.recording, **given), grouped_by=grouped_by)


def _read_readings(
    path: PathName, options: DataOptions | None = None, report: Notify = say_nothing
) -> Readings:
    """Reads training data as it is, so that an encoding can be fitted to a part of it.

    Parameters
    ----------
    path, options, report : as for `read_data`.

    Examples
    --------
    >>> import numpy as np
    >>> np.save("volts.npy", [[-5.0], [5.0], [7.0]])
    >>> read_readings("volts.npy").encode(training=np.array([0, 1])).clipped
    1
    """
    reader = _Reader(path, None, options or DataOptions(), report)
    reader.check_size()
    source, options = reader.source, reader.options
    if options.range or options.size or range_by_kind(source):
        convert = reader.conversion()
        return Readings(_gather(reader.rows(convert.format, convert), source.name), source.name)
    plain = find_layout(source, reader.selection, replace(options, scale=True), report)
    parts, size = [], 0
    for part in reader.rows(plain.format, lambda cells: (_narrowed(plain.values(cells)), 0)):
        parts.append(part)
        limits.check_loaded_size(size := size + part.samples.nbytes, _unlimited(source.name))
    return Readings(parts[0].followed_by(*parts[1:]), source.name)


def _narrowed(values: NDArray[Any]) -> NDArray[Any]:
    """A table of pixels would take eight bytes for each. As uint8 they would be taken for bytes."""
    small = values.itemsize > 2 and BYTE_RANGE.holds(Spread.of(values))
    return values.astype(np.int16) if small and not np.isnan(values).any() else values


def _unlimited(name: str) -> str:
    return f"{name}, without {parameter('limit')},"


def _gather(parts: Iterable[Dataset], name: str) -> Dataset:
    data, rest = bytearray(), []
    for part in parts:
        limits.check_loaded_size(len(data), _unlimited(name))
        # A bytearray grows in place, where joining the parts would hold the data twice.
        data += part.samples.tobytes()
        rest.append(replace(part, samples=np.empty(0)))
    samples = np.frombuffer(data, part.samples.dtype).reshape(-1, part.samples.shape[1])
    return replace(rest[0].followed_by(*rest[1:]), samples=samples, total=len(samples))


class _Reader:
    """An open source, with its columns chosen. Its `options.limit` counts rows, not windows."""

    def __init__(
        self, path: PathName, network: Network | None, options: DataOptions, report: Notify
    ) -> None:
        self.report, self.inputs = report, network.inputs if network else None
        if network is not None:
            self.kept = with_window(network.input_format, network.inputs, options)
        elif options.as_is:
            raise InputError(
                f"{parameter('as_is', True)} is for a network that was trained elsewhere. "
                f"To train on any numbers, use {parameter('scale', True)}."
            )
        else:
            self.kept = InputFormat(window=Window.of(options.window, options.stride))
        width = self.inputs and self.inputs // self.kept.rows
        # With a window, a plain vector is a recording of one channel, and not one sample.
        self.source = source = open_source(
            path, self.kept, width or (1 if self.kept.window else None), options, report
        )
        elsewhere = options.labels is not None and not has_label_column(source, options)
        in_data = replace(options, label_column=None) if elsewhere else options
        kept = self.kept if network else None
        self.selection = select_columns(source, in_data, kept, report, width)
        already_cut = len(self.selection.inputs) == self.inputs != width
        self.window = None if already_cut else self.kept.window
        if self.window and options.limit:
            options = replace(options, limit=self.window.rows_for(options.limit))
        self.options = options

    @property
    def total(self) -> int | None:
        """The number of samples, if that is known without reading them."""
        rows = self.source.total and min(self.source.total, self.options.limit or self.source.total)
        return self.window.count(rows) if self.window and rows else rows

    def check_size(self) -> None:
        width = math.prod(self.options.size or [self.inputs or self.source.width * self.kept.rows])
        limits.check_loaded_size(width * (self.total or 0), _unlimited(self.source.name))

    def conversion(self) -> Conversion:
        reading = (self.source, self.selection, self.options)
        if self.inputs is None:
            return fit_conversion(*reading, self.report)
        return model_conversion(*reading, self.kept, self.inputs, self.report)

    def samples(self, convert: Conversion) -> Iterator[Dataset]:
        rows = self.rows(convert.format, convert)
        return cut_stream(rows, self.window, self.source.name, self.report) if self.window else rows

    def rows(
        self, known: InputFormat, convert: Callable[[Cells], tuple[NDArray[Any], int]]
    ) -> Iterator[Dataset]:
        """A sample for each row. Labels and weights are read at once, and the rest on demand."""
        source, time, total = self.source, self.selection.time, self.total
        labels = find_labels(source, self.selection.label, self.options, self.report)
        weights = find_weights(source, self.selection.weight, self.options)
        blocks = source.blocks(self.options.limit)
        if self.window:
            blocks = in_time_order(blocks, time, self.report)

        def parts() -> Iterator[Dataset]:
            start = all_clipped = 0
            for cells in blocks:
                samples, clipped = convert(cells)
                own = slice(start, start := start + len(cells))
                all_clipped += clipped
                yield Dataset(
                    np.ascontiguousarray(samples),
                    None if labels is None else labels[own],
                    known,
                    total,
                    None if weights is None else weights[own],
                    cells.rows,
                    None if time is None else np.array(cells.texts(time)),
                    clipped,
                )
            if all_clipped:
                self.report(say_clipped(all_clipped, known, source.name))

        return parts()
