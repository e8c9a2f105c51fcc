"""Decides what each column of a source is for."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

import numpy as np

from tritbm.encoding import InputFormat
from tritbm.encoding.cells import Cells
from tritbm.encoding.columns import find_columns
from tritbm.encoding.spelling import listed, quoted, tidy
from tritbm.encoding.suspects import find_time, is_index_name, is_person, role_of
from tritbm.errors import InputError, parameter
from tritbm.io.containers.formats import split_selector
from tritbm.io.data.options import DataOptions
from tritbm.io.data.sources import Source

_LABEL_NAME = re.compile(r"(class[ _]?)?(labels?|targets?)|class(es|[ _]?(id|name))?|digit", re.I)
_WIDEST_TRUTH_TABLE = 32
_MOST_LISTED = 64


@dataclass(frozen=True)
class Roles:
    """Positions among a source's columns, from 0.

    `of` has that of its "label", "time", "weight", "group" and "person", where it has one.
    """

    source: Source
    inputs: Sequence[int]
    of: Mapping[str, int] = field(default_factory=dict)
    categorical: frozenset[int] = frozenset()

    @property
    def left_out(self) -> list[int]:
        return sorted(set(range(self.source.width)) - set(self.inputs))

    def on(self, other: Source) -> "Roles":
        """The same roles in another recording, whose columns may be in another order."""
        own, wanted = self.source, [*self.inputs, *self.of.values()]
        if own.names and other.names and own.names != other.names:
            found = find_columns([own.names[at] for at in wanted], other.names, other.name)
            others = dict(zip(self.of, found[len(self.inputs) :], strict=True))
            return Roles(other, found[: len(self.inputs)], others)
        if other.width != own.width:
            raise InputError(
                f"{other.name} has {other.width:,} columns, but {own.name} has {own.width:,}. "
                "Give recordings of one kind."
            )
        return Roles(other, self.inputs, self.of)

    def in_words(self, with_inputs: bool) -> list[str]:
        columns = {"inputs": self.inputs if with_inputs else ()}
        columns |= {role: [at] for role, at in self.of.items()}
        columns["left out"] = [at for at in self.left_out if at not in self.of.values()]
        names = {role: [self.source.first.name(at) for at in own] for role, own in columns.items()}
        return [f"{role}: {listed(own, _MOST_LISTED)}" for role, own in names.items() if own]

    def question(self, at: int, doubt: str, options: DataOptions) -> InputError:
        names = self.source.names or [str(place + 1) for place in range(self.source.width)]
        every = [names[place] for place in self.inputs] if len(self.inputs) <= 12 else ...
        group = f", or hold its groups out with {parameter('group_column', names[at])}"
        return InputError(
            f"column {quoted(names[at])} of {self.source.name} {doubt}, so a model could learn "
            f"the file from it. Leave it out with {parameter('ignore_columns', [names[at]])}"
            f"{group * options.wants_labels}. If it is a reading, use {parameter('inputs', every)}."
        )


def is_label_name(name: str) -> bool:
    return _LABEL_NAME.fullmatch(name) is not None


def position_of(column: str, source: Source) -> int:
    """A column by its name, by `first` or `last`, or by its number from 1 (from the end if < 0)."""
    column = tidy(str(column))
    if column not in (source.names or ()):
        number = {"first": "1", "0": "1", "last": "-1"}.get(column, column)
        if re.fullmatch(r"-?[0-9]{1,9}", number) and 0 < abs(int(number)) <= source.width:
            return int(number) - 1 if int(number) > 0 else source.width + int(number)
    if source.names is None:
        raise InputError(
            f"{source.name} has no header, so it has no column {quoted(column)}. "
            f"Give `first`, `last` or a number from 1 to {source.width:,}."
        )
    return find_columns([column], source.names, source.name)[0]


def _positions_of(arguments: Sequence[str], source: Source) -> list[int]:
    """Each argument is one column, or several with commas between them."""
    names = source.names or ()
    columns = [
        column for text in arguments for column in ([text] if text in names else text.split(","))
    ]
    if "0" in columns and "0" not in names and sum(map(str.isdigit, columns)) > 1:
        raise InputError(f"columns count from 1, so {','.join(columns)} is unclear. Add 1 to each.")
    return list(dict.fromkeys(position_of(column, source) for column in columns))


def label_position(table: Source) -> int:
    """The column of a table of labels that holds them."""
    names = list(enumerate(table.names or ()))
    found = [at for at, name in names if is_label_name(name)]
    found = found or [at for at, name in names if not is_index_name(name)]
    if len(found) != 1:
        columns = f"the columns {listed(table.names)}" if table.names else f"{table.width} columns"
        raise InputError(f"{table.name} has {columns}. Name the labels, as in {table.name}:COLUMN.")
    return found[0]


def find_roles(
    source: Source, options: DataOptions, known: InputFormat, width: int | None
) -> Roles:
    """`width` is the number of columns that a model takes, and None when training."""
    of = _named_roles(source, options, known)
    taken = {*of.values(), *_positions_of(options.ignore_columns, source)}
    categorical = set(_positions_of(options.categorical, source))
    inputs = _settled_inputs(source, options, known, width)
    if not (taken or inputs or source.is_table):
        return Roles(source, range(source.width), {}, frozenset(categorical))
    if source.image_size:
        way_out = f"Give their labels with {parameter('labels')}"
        raise InputError(f"{source.name} holds images, which have no columns. {way_out}.")
    cells, free = source.first, [at for at in range(source.width) if at not in taken]
    if clash := [cells.name(at) for at in inputs if at in taken]:
        flags = f"{parameter('label_column')} and {parameter('ignore_columns')}"
        way_out = f"Train the model with the same {flags}"
        way_out = way_out if known.columns else f"Take it out of {parameter('inputs')}"
        raise InputError(
            f"{listed(clash)} is one of the model's inputs, so it cannot be the label or be left "
            f"out. {way_out}."
        )
    if not inputs:
        # Columns with no names that are just enough for the model are its inputs.
        is_settled = not source.is_table or (len(free) == width and not source.names)
        unsettled = [at for at in free if at not in categorical]
        spare = set() if is_settled else _spare(cells, unsettled, of, options, width)
        inputs = [at for at in free if at not in spare]
    if not inputs:
        raise InputError(f"{source.name} has no column left to be an input. Ignore fewer.")

    others = sorted(set(free) - set(inputs))
    if source.names:
        labels = [at for at in others if source.names[at] == known.label_column]
        labels = labels or [at for at in others if is_label_name(source.names[at])]
    else:
        labels = [at for at in others if at == known.label_place]
    if len(labels) == 1:
        others.remove(labels[0])
        of.setdefault("label", labels[0])
    if "time" not in of and (time := find_time(cells, others)) is not None:
        of["time"] = time
    if "group" not in of and (people := [at for at in others if is_person(cells, at)]):
        of["person"] = people[0]
    return Roles(source, inputs, of, frozenset(categorical | set(cells.categorical)))


def _named_roles(source: Source, options: DataOptions, known: InputFormat) -> dict[str, int]:
    """Also finds the column that a file of labels or groups gives or copies, which would leak."""
    names, of = [name.casefold() for name in source.names or ()], {}
    files = {"label": options.labels, "group": options.groups, "weight": options.weights_file}
    for role in ("label", "time", "weight", "group"):
        if (column := getattr(options, f"{role}_column")) is not None:
            of[role] = position_of(column, source)
        elif (file := files.get(role)) and source.is_table:
            path, key = split_selector(file)
            if Path(source.name).exists() and path.exists() and path.samefile(source.name):
                of[role] = position_of(key, source) if key else label_position(source)
            elif key and key.casefold() in names and not key.isdigit():
                of[role] = position_of(key, source)
    own = [column.name for column in known.columns or () if is_label_name(column.name)]
    if options.labels and source.names and own and not known.label_column:
        of.setdefault("label", position_of(own[0], source))
    return of


def _settled_inputs(
    source: Source, options: DataOptions, known: InputFormat, width: int | None
) -> list[int]:
    """Those that the model or its user names, if either does."""
    names, wanted = source.names or (), [column.name for column in known.columns or ()]
    given = _positions_of(options.inputs, source)
    # A header of 0, 1, 2… has no names to match, unless the model's names are such numbers.
    own = {name for name in names if not is_index_name(name) and not is_label_name(name)}
    by_name = wanted and (not all(map(str.isdigit, own)) or own & set(wanted))
    if by_name and (not given or set(wanted) <= set(names)):
        return find_columns(wanted, names, source.name)
    if given:
        return given if width and names else sorted(given)
    if known.left_out and width and not names and source.width == width + len(known.left_out):
        is_told = options.label_column or options.ignore_columns
        return [at for at in range(source.width) if at not in known.left_out and not is_told]
    return []


def _spare(
    cells: Cells, free: list[int], of: Mapping[str, int], options: DataOptions, width: int | None
) -> set[int]:
    """The columns of a table that are no inputs, by their names and their values."""
    names = cells.names or ["?"] * cells.width
    edges = (takewhile(cells.is_empty, way) for way in (free, free[::-1]))
    empty = {at for edge in edges for at in edge} if cells.width > 1 else set()
    free = [at for at in free if at not in empty or is_label_name(names[at])]
    for at in (at for at in free[1:] if not names[at]):
        way_out = f"Give it one, or leave it out with {parameter('ignore_columns')}"
        raise InputError(f"column {at + 1:,} of {cells.source} has no name. {way_out}.")
    labels = {at for at in free if is_label_name(names[at]) and not options.all_inputs}
    if "label" in of and len(free) - len(labels) != width:
        labels = {at for at in labels if _is_a_copy(cells, at, of["label"])}
    # The numbers of an array's columns are no names, even in a DataFrame.
    suspects = {at for at in set(free) - labels if not names[at].isdigit() and role_of(cells, at)}
    inputs = [at for at in free if at not in labels and at not in suspects]
    if not inputs:
        suspects = {at for at in suspects if cells.kind(at) != "number"}
    # In a table of yes/no and categorical columns, `class` is what an RBM's rules will be about.
    learns_alone = not (width or "label" in of or options.wants_labels or options.labels)
    if labels and inputs and learns_alone and _are_facts(cells, inputs):
        labels = set()
    return empty | suspects | labels


def _is_a_copy(cells: Cells, at: int, label: int) -> bool:
    (own, texts), (labels, classes) = cells.distinct(at), cells.distinct(label)
    pairs = len(np.unique(own.astype(np.int64) * len(classes) + labels))
    return pairs == len(texts) == len(classes) <= len(cells) / 2


def _are_facts(cells: Cells, columns: list[int]) -> bool:
    numeric = [at for at in columns if cells.kind(at) == "number"]
    if 2 * len(numeric) <= len(columns):
        return True
    if len(numeric) > _WIDEST_TRUTH_TABLE:
        return False
    return bool(np.isin(np.nan_to_num(cells.numbers(numeric, missing=True)), (0, 1)).all())
