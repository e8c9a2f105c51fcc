"""The rows of one recording after another, each with its label, weight, group and place."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tritbm import limits
from tritbm.encoding import Dataset, InputFormat, Window
from tritbm.encoding.cells import Cells
from tritbm.encoding.columns import unit_values
from tritbm.encoding.spelling import listed, quoted
from tritbm.encoding.times import TimeOrder
from tritbm.errors import InputError, parameter
from tritbm.io.data import beside
from tritbm.io.data.labels import from_words, label_cells
from tritbm.io.data.options import DataOptions
from tritbm.io.data.recordings import Recordings
from tritbm.io.data.roles import Roles, find_roles, position_of
from tritbm.io.data.sources import Source
from tritbm.notices import Notify

_FEWEST_PEOPLE = 3


class Block(NamedTuple):
    """Some rows of the recording with this `number`. `facts` has all but their samples."""

    number: int
    cells: Cells
    inputs: Sequence[int]
    facts: Dataset

    def values(self, known: InputFormat) -> NDArray[Any]:
        return _values(self.cells, self.inputs, known)


def _values(cells: Cells, inputs: Sequence[int], known: InputFormat) -> NDArray[Any]:
    """The units' own values, with NaN for a missing cell if the format fills those."""
    columns, is_array = known.columns or (), cells.noun != "row"
    # An array may instead hold the units themselves.
    only_flags = is_array and all(column.kind == "flag" for column in columns)
    if known.has_words and len(columns) == len(inputs) and not only_flags:
        return unit_values(columns, cells, inputs, known.fills)
    return cells.numbers(inputs, known.fills)


class Rows(Recordings):
    """Open data with its columns chosen: for a `model`, or for training if that is None.

    `given` is what came with it in Python.
    """

    def __init__(
        self, data: Any, model: Any, options: DataOptions, report: Notify, **given: Any
    ) -> None:
        inputs = model and model.inputs
        super().__init__(data, _with_window(model, options), inputs, options, report)
        self.source, self.lengths, known = self.sources[0], list[int](), self.known
        is_alike = all(str(source.dtype) == str(self.source.dtype) for source in self.sources)
        self.dtype = self.source.dtype if is_alike else None
        given = {name: values for name, values in given.items() if values is not None}
        options = beside.with_given_labels(self, given)
        # Beside a file of labels, a column that the data lacks is that file's.
        column = None
        if options.labels and not _has_column(self.source, options.label_column):
            options, column = replace(options, label_column=None), options.label_column
        # Data that is read as the training data was need not have its groups.
        if isinstance(model, Dataset) and not _has_column(self.source, options.group_column):
            pattern = options.group_pattern if self.paths else None
            options = replace(options, group_column=None, group_pattern=pattern)
        width = len(known.columns or ()) or (inputs and inputs // known.rows)
        self.options, self.roles = options, find_roles(self.source, options, known, width)
        already_cut = known.rows > 1 and len(self.roles.inputs) == inputs
        self.window = None if already_cut else known.window
        if self.source.is_table or self.roles.left_out:
            for line in self.roles.in_words(with_inputs=model is None):
                report(f"{self.name}: {line}.")
        given |= beside.from_options(self, column)
        self.labels_are_cells = options.find_labels and "labels" not in given
        if self.labels_are_cells and "label" not in self.roles.of:
            given |= beside.own_labels(self, model)
            self.labels_are_cells = False
        self.given = {name: beside.by_source(self, values, name) for name, values in given.items()}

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
                yield _values(cells, inputs, known)

    def blocks(self) -> Iterator[Block]:
        """Reads the data once, and notes the `lengths` of its recordings."""
        window, left = self.window or Window(1), self.options.limit
        for number, source in enumerate(self.sources):
            roles, start = self.roles.on(source), 0
            order = TimeOrder(roles.of.get("time"))
            for cells in source.blocks(left and window.rows_for(left)):
                if self.window and not source.is_sound:
                    order.check(cells)
                facts = self._facts(number, roles, cells, slice(start, start := start + len(cells)))
                yield Block(number, cells, roles.inputs, facts)
            if order.breaks:
                self.report(f"{source.name}: {order}")
            self.lengths.append(start)
            if left and not (left := left - window.count(start)):
                break
        window.require_rows(max(self.lengths), self.sources[np.argmax(self.lengths)].name)
        lengths = list(zip(self.sources, self.lengths, strict=False))
        if short := [Path(source.name).name for source, rows in lengths if rows < window.length]:
            self.report(f"No sample comes from {listed(short)}, being shorter than a window.")
        spare = sum(max(0, rows - window.length) % window.stride for _, rows in lengths)
        if spare and not self.source.is_sound:
            self.report(f"{self.name}: rows left over after the last whole window: {spare:,}.")

    def _facts(self, number: int, roles: Roles, cells: Cells, own: slice) -> Dataset:
        found = roles.source.places(cells)
        for name, by_source in self.given.items():
            values = by_source[number]
            found[name] = values.repeat(len(cells), 0) if len(values) == 1 else values[own]
        if self.sources[1:] or self.root.is_absolute():
            paths = self.paths[own] if roles.source.are_images else [roles.source.name]
            found["files"] = np.array([*map(str, paths)] * (len(cells) // len(paths)), object)
        for role, at in roles.of.items():
            if role == "time":
                found["times"] = cells.texts(at)
            elif role == "label" and self.labels_are_cells:
                found["labels"] = label_cells(cells, at, self.options.unlabelled)
            elif role == "weight" and "weights" not in found:
                column = f"column {quoted(cells.name(at))} of {cells.source}"
                found["weights"] = beside.as_weights(cells.numbers([at])[:, 0], column)
            elif role in ("group", "person") and "groups" not in found:
                found["groups"] = cells.words(at, missing=role == "person")
        return Dataset(np.empty((len(cells), 0), np.uint8), **found)

    def with_labels(self, data: Dataset) -> Dataset:
        """Only all of a column's cells together show what type its labels have."""
        if data.labels is None or not self.labels_are_cells:
            return data
        return replace(data, labels=from_words(data.labels, self.name, self.options.unlabelled))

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


def _with_window(model: Any, options: DataOptions) -> InputFormat:
    """A model keeps its window's length, but can take any stride. Other people's keep neither."""
    if model is None:
        return InputFormat(window=Window.of(options.window, options.stride))
    kept: InputFormat = model.input_format
    inputs, retrains = model.inputs, options.scale or options.categorical
    contrasts = options.contrast not in (None, kept.contrast)
    reshapes = options.shape not in (None, kept.shape) or (options.colour and not kept.shape)
    if contrasts or reshapes or (retrains and not isinstance(model, Dataset)):
        raise InputError(
            "a model reads data as it was trained to. Set its scaling, its categories, its shape, "
            f"its colour and {parameter('contrast')} when training."
        )
    if kept.window is None:
        window = Window.of(options.window, options.stride)
        is_fitted = kept.columns or kept.scaling or kept.image_size or kept.typical
        if window and (kept.shape[0] != window.length if kept.shape else is_fitted):
            raise InputError(f"the model takes no such windows. Leave out {parameter('window')}.")
        if window and inputs % window.length:
            raise InputError(
                f"the model takes {inputs:,} values, which do not make {window.length:,} rows. "
                f"Give the {parameter('window')} that it was trained with."
            )
        return replace(kept, window=window)
    if options.window not in (None, kept.window.length):
        raise InputError(
            f"the model takes windows of {kept.window.length:,} rows. "
            f"Leave out {parameter('window')}."
        )
    return replace(kept, window=Window(kept.window.length, options.stride or kept.window.stride))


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
