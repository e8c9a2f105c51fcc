"""The rows of one recording after another, each with its label, weight, group and place."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tritbm import limits
from tritbm.encoding import Dataset, InputFormat, Window
from tritbm.encoding.cells import Cells
from tritbm.encoding.columns import unit_values
from tritbm.encoding.readings import as_weights, one_each
from tritbm.encoding.spelling import listed, quoted
from tritbm.encoding.times import TimeOrder
from tritbm.errors import InputError, parameter
from tritbm.io.data import labels as label_readers
from tritbm.io.data.options import DataOptions
from tritbm.io.data.recordings import Recordings
from tritbm.io.data.roles import Roles, find_roles, position_of
from tritbm.io.data.sources import ArraySource, Source
from tritbm.labels import names_a_class
from tritbm.notices import Notify
from tritbm.unlabelled import ONLY_BLANKS, as_labels

_FEWEST_PEOPLE = 3


class Block(NamedTuple):
    """Some rows of the recording with this `number`. `facts` has all but their samples."""

    number: int
    cells: Cells
    inputs: Any
    facts: Dataset

    def values(self, known: InputFormat) -> NDArray[Any]:
        """The units' own values, with NaN for a missing cell if the format fills those."""
        columns, is_array = known.columns or (), self.cells.noun != "row"
        # An array may instead hold the units themselves.
        only_flags = is_array and all(column.kind == "flag" for column in columns)
        if known.has_words and len(columns) == len(self.inputs) and not only_flags:
            return unit_values(columns, self.cells, self.inputs, known.fills)
        return self.cells.numbers(self.inputs, known.fills)


class Rows:
    """Open data with its columns chosen: for a `model` with the `known` format, or for training.

    `given` may have the "labels", "weights" and "groups" that came in Python.
    """

    def __init__(
        self,
        data: Any,
        model: Any,
        known: InputFormat,
        options: DataOptions,
        report: Notify,
        given: Any,
    ) -> None:
        inputs, self.known, self.report = model and model.inputs, known, report
        self.data = Recordings(data, known, inputs, options, report)
        self.sources, self.source, self.name = (
            self.data.sources,
            self.data.sources[0],
            self.data.name,
        )
        self.dtype = self.source.dtype
        if any(str(source.dtype) != str(self.dtype) for source in self.sources):
            self.dtype = None
        given = {name: values for name, values in given.items() if values is not None}
        self.options = options = self._with_labels(given, options)
        # Beside a file of labels, a column that the data lacks is that file's.
        elsewhere = options.labels and not _has_column(self.source, options.label_column)
        in_data = replace(options, label_column=None) if elsewhere else options
        width = len(known.columns or ()) or (inputs and inputs // known.rows)
        self.roles = find_roles(self.source, in_data, known, width)
        already_cut = known.rows > 1 and len(self.roles.inputs) == inputs
        self.window = None if already_cut else known.window
        if self.source.is_table or self.roles.left_out:
            for line in self.roles.in_words(with_inputs=model is None):
                report(f"{self.name}: {line}.")
        self._find_beside(given, model, options.label_column if elsewhere else None)
        self.given = {name: self._by_source(values, name) for name, values in given.items()}
        self.lengths: list[int] = []

    def _with_labels(self, given: dict[str, Any], options: DataOptions) -> DataOptions:
        """Labels in Python may name a column or a file, or be one of a DataFrame's columns."""
        labels = given.get("labels")
        if isinstance(labels, str | PathLike):
            is_column = given.pop("labels") in (self.source.names or ())
            return replace(options, **{"label_column" if is_column else "labels": labels})  # type: ignore[arg-type]
        if labels is None or not self.source.in_memory or not self.source.is_table:
            return options
        first = labels[0] if isinstance(labels, list | tuple) and self.sources[1:] else labels
        column = (
            None
            if options.all_inputs
            else label_readers.copied_column(self.source.first, first, options.unlabelled)
        )
        return replace(options, label_column=column or options.label_column)

    def _find_beside(self, given: dict[str, Any], model: Any, column: str | None) -> None:
        """Adds what other files, the files' paths or other arrays in them say."""
        options, mark = self.options, self.options.unlabelled
        files = {
            "labels": options.labels,
            "weights": options.weights_file,
            "groups": options.groups,
        }
        for name, path in files.items():
            if path is not None:
                count = sum(source.count for source in self.sources)
                how = (column, mark) if name == "labels" else (None, ONLY_BLANKS)
                given[name] = values = label_readers.read_labels(path, count, *how)
                if len(values) != count and not 1 < len(self.sources) == len(values):
                    raise InputError(
                        f"{path} has {len(values):,} {name}, but {self.name} has {count:,} "
                        f"samples. Give the {name} that belong to this data."
                    )
        if options.group_pattern:
            given["groups"] = np.array(self.data.matches("group", options.group_pattern))
        words, classes = None, getattr(model, "classes", None)
        if options.label_pattern:
            words = self.data.matches("label", options.label_pattern)
        elif "labels" in given or "label" in self.roles.of or not options.find_labels:
            return
        elif folders := {name for names in self.data.folder_names() for name in names}:
            # To a model that has its answers already, folders of other names are mere folders.
            if names_a_class(folders, classes) if classes else not getattr(model, "targets", None):
                words = self.data.folder_labels()
                self.report(f"{self.name}: took the labels from the subfolders.")
        elif isinstance(self.source, ArraySource):
            arrays = [label_readers.label_array(a.siblings, a.count, a.name) for a in self.sources]
            if all(arrays):
                self.report(f"Took the labels from {arrays[0] and arrays[0].name}.")
                given["labels"] = np.concatenate(
                    [label_readers.from_array(a, mark) for a in arrays if a]
                )
        if words:
            given["labels"] = label_readers.from_words(words, self.name, mark)

    def _by_source(self, values: Any, name: str) -> list[NDArray[Any]]:
        """For each source, an entry for each of its rows, or one for them all."""

        def as_array(values: Any) -> NDArray[Any]:
            if name == "labels":
                return as_labels(values, self.options.unlabelled)
            return (
                as_weights(np.asarray(values), "the weights")
                if name == "weights"
                else np.asarray(values)
            )

        if self.sources[1:] and np.iterable(values) and len(values) == len(self.sources):
            if np.ndim(next(iter(values))) == 0:
                return np.split(as_array(values), len(values))
            return [
                one_each(as_array(a), name, b.count)
                for a, b in zip(values, self.sources, strict=True)
            ]
        ends = np.cumsum([source.count for source in self.sources])
        return np.split(one_each(as_array(values), name, ends[-1]), ends[:-1])

    @property
    def total(self) -> int | None:
        """The number of samples, if that is known without reading them."""
        if None in (totals := [source.total for source in self.sources]):
            return None
        total = sum((self.window or Window(1)).count(rows or 0) for rows in totals)
        return min(total, self.options.limit or total)

    def check_size(self, width: int) -> None:
        """Refuses data of samples this wide that is known to be too large to load."""
        limits.check_loaded_size(width * (self.total or 0), _unlimited(self.name))

    def with_places_of_columns(self, known: InputFormat) -> InputFormat:
        """Notes where the label was and, among columns with no names, which were no inputs."""
        names, label = self.source.names, self.roles.of.get("label")
        if not names:
            return replace(known, left_out=tuple(self.roles.left_out), label_place=label)
        return known if label is None else replace(known, label_column=names[label] or None)

    def numbers(self, known: InputFormat) -> Iterator[NDArray[Any]]:
        """All the units' values. It looks past any limit, which must not change a result."""
        for source in self.sources:
            inputs = self.roles.on(source).inputs
            for cells in source.blocks():
                yield Block(0, cells, inputs, Dataset(np.empty(0))).values(known)

    def blocks(self) -> Iterator[Block]:
        """Reads the data once, and notes the `lengths` of its recordings."""
        window, left = self.window or Window(1), self.options.limit
        for number, source in enumerate(self.sources):
            roles, start = self.roles.on(source), 0
            order = TimeOrder(roles.of.get("time"))
            for cells in source.blocks(left and window.rows_for(left)):
                if self.window:
                    order.check(cells)
                facts = self._facts(number, roles, cells, slice(start, start := start + len(cells)))
                yield Block(number, cells, roles.inputs, facts)
            if order.breaks:
                self.report(f"{source.name}: {order}")
            self.lengths.append(start)
            if left and not (left := left - window.count(start)):
                break
        window.require_rows(max(self.lengths), self.sources[np.argmax(self.lengths)].name)
        lengths = zip(self.sources, self.lengths, strict=False)
        if short := [Path(source.name).name for source, rows in lengths if rows < window.length]:
            self.report(
                f"These are shorter than a window, so they give no sample: {listed(short)}."
            )
        if spare := sum(
            (n - window.length) % window.stride for n in self.lengths if window.count(n)
        ):
            self.report(f"{self.name}: rows left over after the last whole window: {spare:,}.")

    def _facts(self, number: int, roles: Roles, cells: Cells, own: slice) -> Dataset:
        found: dict[str, Any] = {"rows": cells.rows}
        for name, by_source in self.given.items():
            values = by_source[number]
            found[name] = values.repeat(len(cells), 0) if len(values) == 1 else values[own]
        if self.sources[1:] or self.data.root.is_absolute():
            paths = self.data.paths[own] if roles.source.are_images else [roles.source.name]
            found["files"] = np.array(list(map(str, paths)), object).repeat(
                len(cells) // len(paths)
            )
        for role, at in roles.of.items():
            if role == "time":
                found["times"] = cells.texts(at)
            elif role == "label" and self.labels_are_cells:
                found["labels"] = label_readers.label_cells(cells, at, self.options.unlabelled)
            elif role == "weight" and "weights" not in found:
                column = f"column {quoted(cells.name(at))} of {cells.source}"
                found["weights"] = as_weights(cells.numbers([at])[:, 0], column)
            elif role in ("group", "person") and "groups" not in found:
                found["groups"] = cells.words(at, missing=role == "person")
        return Dataset(np.empty((len(cells), 0), np.uint8), **found)

    @property
    def labels_are_cells(self) -> bool:
        return self.options.find_labels and "labels" not in self.given

    def with_labels(self, data: Dataset) -> Dataset:
        """Only all of a column's cells together show what type its labels have."""
        if data.labels is None or not self.labels_are_cells:
            return data
        return replace(
            data, labels=label_readers.from_words(data.labels, self.name, self.options.unlabelled)
        )

    def with_groups(self, data: Dataset) -> tuple[Dataset, str | None]:
        """Also says what tells them apart. Where no one has, it is a person, or the recording."""
        column = self.roles.of.get("group", self.roles.of.get("person"))
        if "groups" in self.given:
            return data, "group"
        people = () if data.groups is None else set(data.groups.tolist())
        if column is not None and ("group" in self.roles.of or len(people) >= _FEWEST_PEOPLE):
            return data, f"column {quoted(self.source.first.name(column))}"
        if self.sources[1:]:
            return replace(data, groups=data.files), "recording"
        return replace(data, groups=None), None


def joined(parts: Iterable[Dataset], name: str) -> Dataset:
    """All the parts as one, unless that is too large to load."""
    held, size = [], 0
    for part in parts:
        limits.check_loaded_size(size := size + part.samples.nbytes, _unlimited(name))
        held.append(part)
    return held[0].followed_by(*held[1:])


def _unlimited(name: str) -> str:
    return f"{name}, without {parameter('limit')},"


def _has_column(source: Source, column: str | None) -> bool:
    try:
        return column is not None and not source.image_size and position_of(column, source) >= 0
    except InputError:
        return False
