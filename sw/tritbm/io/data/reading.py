"""The one way in for data, whole or in pieces.

recordings ─▶ roles ─▶ rows ─▶ an encoding, chosen or known ─▶ bytes ─▶ windows
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from tritbm.encoding import Dataset, Readings
from tritbm.encoding.ranges import BYTE_RANGE, UNIT_RANGE
from tritbm.io.data.for_model import as_samples
from tritbm.io.data.for_training import as_readings
from tritbm.io.data.options import DataOptions
from tritbm.io.data.rows import Rows, joined
from tritbm.io.data.sources import block_rows
from tritbm.network import Network
from tritbm.notices import Notify, say_nothing


def read_data(
    path: Any,
    network: Network | Dataset | None = None,
    options: DataOptions | None = None,
    report: Notify = say_nothing,
    *,
    labels: Any = None,
    weights: Any = None,
    groups: Any = None,
) -> Dataset:
    """Reads a file, a folder, a DataFrame, an array, or a list of recordings, into a `Dataset`.

    Parameters
    ----------
    path : the data. `FILE:NAME` picks one array or sheet of several.
    network : read the data as this model does, or as this other data was read. If None, it is
        training data, and gets a format.
    options : whatever the data cannot say for itself.
    report : is given a sentence for each choice that was made, and for any clipping. Try `print`.
    labels, weights, groups : one for each row. For a list, also one for each recording, or a list
        of each recording's own.

    Examples
    --------
    >>> import numpy as np, tritbm
    >>> np.save("volts.npy", [[-5.0, 0.1], [5.0, 0.3], [-3.0, 0.3]])
    >>> tritbm.read_data("volts.npy").samples.tolist()
    [[0, 0], [255, 255], [51, 255]]
    """
    options = options or DataOptions()
    rows = Rows(path, network, options, report, labels=labels, weights=weights, groups=groups)
    if network is None:
        return encoder_for_rbm(rows)(None)
    rows.check_size(network.inputs)
    data = rows.with_labels(joined(as_samples(rows, network.inputs), rows.name))
    return replace(rows.with_groups(data)[0].with_places(), total=len(data.samples))


def encoder_for_rbm(rows: Rows) -> Callable[[Any], Dataset]:
    """Reads them. The result encodes them by the samples at some indices, or by all if None.

    Values in 0…1 or 0…255 stay as they are. Only an encoding by all is reported.
    """
    readings = as_readings(rows)

    def encode(training: Any) -> Dataset:
        report = rows.report if training is None else say_nothing
        data = readings.encode(training, keep=[UNIT_RANGE, BYTE_RANGE], notify=report)
        report(f"{rows.name}: {data.input_format.summary()}.")
        by_type = data.input_format.by_type and rows.source.in_memory
        return replace(data, input_format=replace(data.input_format, by_type=by_type))

    return encode


def stream_data(
    path: Any,
    network: Network | None = None,
    options: DataOptions | None = None,
    report: Notify = say_nothing,
) -> Iterator[Dataset]:
    """As `read_data`, a few megabytes at a time. Shapes and files of labels are checked at once.

    Parameters
    ----------
    path, network, options, report : as for `read_data`. With no network, all the data is read
        first, to choose its format.

    Examples
    --------
    >>> import numpy as np, tritbm
    >>> np.save("long.npy", np.full((40_000, 4), 200, np.uint8))
    >>> [len(part.samples) for part in tritbm.stream_data("long.npy")]
    [32768, 7232]
    """
    if network is None:
        data = read_data(path, None, options, report)
        starts = range(0, len(data.samples), step := block_rows(data.inputs))
        parts = (data.take(slice(at, at + step)) for at in starts)
        return chain([next(parts)], (replace(part, clipped=0) for part in parts))
    rows = Rows(path, network, options or DataOptions(), report)
    return map(rows.with_labels, as_samples(rows, network.inputs))


def read_readings(
    data: Any,
    options: DataOptions | None = None,
    report: Notify = say_nothing,
    *,
    labels: Any = None,
    weights: Any = None,
    groups: Any = None,
) -> Readings:
    """Reads training data as it is, so that an encoding can be fitted to a part of it.

    Parameters
    ----------
    data, options, report, labels, weights, groups : as for `read_data`.

    Examples
    --------
    >>> import numpy as np
    >>> readings = read_readings([[10.0], [30.0], [20.0], [90.0]])
    >>> data = readings.encode(training=np.array([0, 1, 2]))
    >>> data.samples.ravel().tolist(), data.clipped
    ([0, 255, 128, 255], 1)
    """
    options = replace(options or DataOptions(), wants_labels=True)
    rows = Rows(data, None, options, report, labels=labels, weights=weights, groups=groups)
    return as_readings(rows)
