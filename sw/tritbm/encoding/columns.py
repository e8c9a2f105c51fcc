"""A table's columns as visible units: one for a number or a yes/no, and one for each category."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import accumulate, pairwise, starmap
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from tritbm import limits
from tritbm.encoding.cells import Cells
from tritbm.encoding.ranges import Spread
from tritbm.encoding.spelling import as_word, kind_of, listed, quoted, usual_spellings, word_key
from tritbm.errors import InputError, parameter

Kind = Literal["number", "flag", "category"]

_SPELLED_OUT = {"yes": 1, "no": 0, "true": 1, "false": 0, "on": 1, "off": 0, "1": 1, "0": 0}
FLAGS = _SPELLED_OUT | {"y": 1, "n": 0, "t": 1, "f": 0}
# Letters count only with their own partners: a column of `f` and `n` has two values, not one.
_FLAG_VOCABULARIES = (set(_SPELLED_OUT), {"y", "n", "yes", "no"}, {"t", "f", "true", "false"})
_NO_ANSWER = {"na", "n/a", "#n/a", "nan", "null"}

_WITH_A_UNIT = re.compile(r"[-+−]?\d[\d.,]* ?([^\d.,]+)")

_MOST_CODES = 12
_ROWS_THAT_SHOW_AN_IDENTIFIER = 20


@dataclass(frozen=True)
class Column:
    """One column of a table that a model reads.

    Parameters
    ----------
    name : str
        Its heading, by which later tables are matched.
    kind : {"number", "flag", "category"}
        A flag is a yes or no. A number and a flag take one input each.
    categories : tuple of str
        The values of a "category" column, which takes one input for each.

    Examples
    --------
    >>> Column("colour", "category", ("blue", "red")).units
    ('colour=blue', 'colour=red')
    """

    name: str
    kind: Kind = "number"
    categories: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "categories", tuple(self.categories))
        texts = all(isinstance(text, str) for text in (self.name, *self.categories))
        has_categories = bool(self.categories) == (self.kind == "category")
        if not (texts and has_categories and self.kind in get_args(Kind)):
            raise InputError(f"column {self.name!r} must be a number, a flag or named categories.")

    @property
    def units(self) -> tuple[str, ...]:
        """The names of its visible units, such as `smoker`, or `colour=red` and `colour=blue`."""
        return tuple(f"{self.name}={value}" for value in self.categories) or (self.name,)


def flag_key(word: str) -> str:
    return word_key(word).casefold()


def reads_as_flag(words: Iterable[str]) -> bool:
    folded = {flag_key(word) for word in words}
    return any(folded <= vocabulary for vocabulary in _FLAG_VOCABULARIES)


def unit_slices(columns: Sequence[Column]) -> list[slice]:
    """Where each column's units lie in a row."""
    return list(starmap(slice, pairwise(accumulate((len(c.units) for c in columns), initial=0))))


def number_units(columns: Sequence[Column]) -> list[int]:
    kinds = (column.kind for column in columns for _ in column.units)
    return [unit for unit, kind in enumerate(kinds) if kind == "number"]


def require_distinct(names: Iterable[str], source: str) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"{source} has more than one column called {listed(repeated)}. Rename one."
        )


def find_columns(wanted: Sequence[str], names: Sequence[str], source: str) -> list[int]:
    """The position of each wanted name. Case matters only where it tells two columns apart."""
    folded: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        folded.setdefault(name.casefold(), []).append(position)
    spelled_exactly = set(wanted)
    positions = []
    for name in wanted:
        alike = folded.get(name.casefold(), [])
        found = [at for at in alike if names[at] == name]
        found = found or [at for at in alike if names[at] not in spelled_exactly]
        if not found:
            nearest = listed(get_close_matches(name, names, n=3, cutoff=0.5) or names)
            raise InputError(f"{source} has no column {quoted(name)}. Its nearest are {nearest}.")
        require_distinct([name] * len(found), source)
        positions.append(found[0])
    return positions


def unit_values(
    columns: Sequence[Column], cells: Cells, positions: Sequence[int], missing: bool = False
) -> NDArray[Any]:
    """The units (N, I) of `columns`, which lie at `positions`: numbers as they are, else 1 or 0.

    With `missing`, all the units of a missing cell are NaN. Without, such a cell is an error.
    """
    numeric = [at for at, column in zip(positions, columns, strict=True) if column.kind == "number"]
    if len(numeric) == len(columns):
        return cells.numbers(positions, missing)
    slices = unit_slices(columns)
    result = np.empty((len(cells), slices[-1].stop), order="F")
    result[:, number_units(columns)] = cells.numbers(numeric, missing)
    for column, position, own in zip(columns, positions, slices, strict=True):
        if column.kind != "number":
            found = _look_up(column, cells, position, missing)[:, None]
            units = found == np.arange(len(column.units)) if column.categories else found
            result[:, own] = np.where(found < 0, np.nan, units)
    return result


def _look_up(column: Column, cells: Cells, position: int, missing: bool) -> NDArray[np.int64]:
    """Each cell's category, or 1 for yes and 0 for no. −1 if it is missing."""
    exact = {category: index for index, category in enumerate(column.categories)}
    known = {word_key(category): index for category, index in exact.items()}
    codes, texts = cells.distinct(position)
    values = [
        exact.get(word, known.get(word_key(word), -1)) if known else FLAGS.get(flag_key(word), -1)
        for word in map(as_word, texts)
    ]
    for index in (index for index, value in enumerate(values) if value < 0):
        row, text = int(np.argmax(codes == index)), texts[index]
        if kind_of(text) != "missing":
            wanted = f"one of the model's categories: {listed(column.categories)}"
            cause = f"holds {quoted(text)}, but must be {wanted if known else 'yes or no'}."
            raise cells.error(row, position, cause)
        if not missing:
            raise cells.missing(row, position)
    return np.asarray(np.array(values, np.int64)[codes])


def column_of_words(name: str, words: Counter[str], declared: bool, source: str) -> Column:
    """A yes/no, or categories. `declared` says that its user has called the column categorical."""
    del words[""]
    leave_out = f"leave it out, with {parameter('ignore_columns')}"
    all_differ = len(words) == words.total() >= _ROWS_THAT_SHOW_AN_IDENTIFIER
    units = Counter(found[1] for found in map(_WITH_A_UNIT.fullmatch, words) if found)
    if not declared and max(units.values(), default=0) > max(_MOST_CODES, len(words) / 2):
        raise InputError(
            f"column {quoted(name)} of {source} has numbers with a unit in each cell, such as "
            f"{quoted(min(words))}. Move the unit to the header, name the column in "
            f"{parameter('categorical')}, or {leave_out}."
        )
    if len(words) > limits.MAX_CATEGORIES or (all_differ and not declared):
        raise InputError(
            f"column {quoted(name)} of {source} has {len(words):,} different values in "
            f"{words.total():,} rows, such as {quoted(min(words))}, so it holds neither numbers "
            f"nor categories. Mend it, or {leave_out}."
        )
    # Among other words, `NA` and `None` are categories: North America, or no garage.
    if reads_as_flag(word for word in words if declared or flag_key(word) not in _NO_ANSWER):
        return Column(name, "flag")
    by_value = all(word.isascii() and word.isdecimal() for word in words)
    spellings = set(usual_spellings(words).values())
    order = sorted(spellings, key=lambda word: (len(word) if by_value else 0, word))
    return Column(name, "category", tuple(order))


def with_codes(
    columns: tuple[Column, ...], values: NDArray[Any], categories: bool
) -> tuple[tuple[Column, ...], NDArray[Any]]:
    """A table of facts may give some as numbers: yes/no as 1 and 0, and perhaps `categories`."""
    spread = Spread.of(values)
    bits = spread.whole & (spread.low >= 0) & (spread.high <= 1)
    only_numbers = all(column.kind == "number" for column in columns)
    if only_numbers and not (spread.yes_no.mean() > 0.5 and spread.high.max() > 1):
        return columns, values
    codes = spread.whole & (spread.high < spread.low + _MOST_CODES) & categories
    found, parts = [], []
    for column, own in zip(columns, unit_slices(columns), strict=True):
        part, at = values[:, own], own.start
        if column.kind == "number" and (bits if categories else spread.yes_no)[at]:
            column = Column(column.name, "flag")
        elif column.kind == "number" and codes[at]:
            seen = np.unique(part[~np.isnan(part)])
            column = Column(column.name, "category", tuple(str(int(code)) for code in seen))
            part = np.where(np.isnan(part), np.nan, part == seen)
        found.append(column)
        parts.append(part)
    return tuple(found), np.hstack(parts)
