"""Labels, weights and groups that lie beside the data: in other files, in paths, or in Python."""

from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritbm.encoding.cells import Cells
from tritbm.errors import InputError, parameter
from tritbm.io.data.labels import from_array, from_words, label_array, read_labels
from tritbm.io.data.options import DataOptions
from tritbm.io.data.recordings import Recordings
from tritbm.labels import names_a_class
from tritbm.unlabelled import ONLY_BLANKS, Mark, as_labels, has_label

Given = dict[str, Any]
"""Any of "labels", "weights" and "groups"."""


def with_given_labels(data: Recordings, given: Given) -> DataOptions:
    """Labels in Python may name a column or a file, or be one of a DataFrame's columns."""
    labels, options, source = given.get("labels"), data.options, data.sources[0]
    if isinstance(labels, str | PathLike):
        if given.pop("labels") in (source.names or ()):
            return replace(options, label_column=str(labels))
        return replace(options, labels=labels)
    if labels is None or options.all_inputs or not (source.in_memory and source.is_table):
        return options
    first = labels[0] if isinstance(labels, list | tuple) and data.sources[1:] else labels
    column = _copied_column(source.first, first, options.unlabelled)
    return replace(options, label_column=column or options.label_column)


def _copied_column(cells: Cells, labels: Any, unlabelled: Mark) -> str | None:
    """The column of a DataFrame that `labels` are. Among the inputs, it would give them away."""
    if np.ndim(labels) != 1 or len(labels) < len(cells):
        return None
    # Those of a column may have been blanked out in a copy.
    values, name = as_labels(labels, unlabelled)[: len(cells)], getattr(labels, "name", None)
    places = np.flatnonzero(has_label(values))

    def equals(column: Any, rows: NDArray[Any]) -> bool:
        return np.array_equal(column.iloc[rows].to_numpy(object, na_value=None), values[rows])

    for heading, column in cells.values.items() if len(places) else ():
        if name in (None, heading) and equals(column, places[:9]) and equals(column, places):
            if name is not None:
                return str(name)
            raise InputError(
                f"the labels equal the column {heading!r}. If they are that column, use "
                f"{parameter('label_column', heading)}. If it is a true input, pass the labels as "
                "a Series of another name."
            )
    return None


def from_options(data: Recordings, label_column: str | None) -> Given:
    """What the files and the patterns that a user has named say."""
    options, found = data.options, {}
    for name in ("labels", "weights", "groups"):
        if path := options.weights_file if name == "weights" else getattr(options, name):
            count = sum(source.count for source in data.sources)
            how = (label_column, options.unlabelled) if name == "labels" else (None, ONLY_BLANKS)
            found[name] = values = read_labels(path, count, *how)
            if len(values) != count and not 1 < len(data.sources) == len(values):
                raise InputError(
                    f"{path} has {len(values):,} {name}, but {data.name} has {count:,} samples. "
                    f"Give the {name} that belong to this data."
                )
    if options.group_pattern:
        found["groups"] = np.array(data.matches("group", options.group_pattern))
    if options.label_pattern:
        words = data.matches("label", options.label_pattern)
        found["labels"] = from_words(words, data.name, options.unlabelled)
    return found


def own_labels(data: Recordings, model: Any) -> Given:
    """Those that subfolders give, or other arrays in the data's own files."""
    mark, classes = data.options.unlabelled, getattr(model, "classes", None)
    folders = {name for names in data.folder_names() for name in names}
    # To a model that has its answers already, folders of other names are mere folders.
    are_labels = names_a_class(folders, classes) if classes else not getattr(model, "targets", None)
    if folders and are_labels:
        data.report(f"{data.name}: took the labels from the subfolders.")
        return {"labels": from_words(data.folder_labels(), data.name, mark)}
    if folders:
        data.report(f"{data.name}: no subfolder is one of the model's answers, so none is a label.")
    found = (label_array(each.siblings, each.total, each.name) for each in data.sources)
    if len(arrays := list(filter(None, found))) < len(data.sources):
        return {}
    data.report(f"Took the labels from {arrays[0].name}.")
    return {"labels": np.concatenate([from_array(array, mark) for array in arrays])}


def by_source(data: Recordings, values: Any, name: str) -> list[NDArray[Any]]:
    """For each source, an entry for each of its rows, or one for them all."""

    def checked(values: Any, count: int) -> NDArray[Any]:
        array = as_labels(values, data.options.unlabelled if name == "labels" else None)
        if array.shape[:1] != (count,):
            raise InputError(
                f"the {name} have shape {array.shape}, but the data has {count:,} rows. "
                "Give one for each row, in the same order."
            )
        return as_weights(array, "the weights") if name == "weights" else array

    if data.sources[1:] and hasattr(values, "__len__") and len(values) == len(data.sources):
        if np.ndim(next(iter(values))) == 0:
            return np.split(checked(values, len(values)), len(values))
        return [checked(own, each.count) for own, each in zip(values, data.sources, strict=True)]
    ends = np.cumsum([source.count for source in data.sources])
    return np.split(checked(values, ends[-1]), ends[:-1])


def as_weights(values: NDArray[Any], source: str) -> NDArray[np.float64]:
    usable = values.dtype.kind in "buif" and values.ndim == 1
    if not (usable and np.isfinite(values).all() and (values >= 0).all()):
        raise InputError(f"{source} must hold one number of 0 or more for each row, as its weight.")
    return values.astype(np.float64)
