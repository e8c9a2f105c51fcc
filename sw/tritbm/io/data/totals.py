"""Refuses a row of totals or averages at the foot of a table."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from tritbm.encoding.cells import Cells
from tritbm.errors import InputError

_TOTAL = re.compile(r"(grand |sub-? ?)?totals?:?|sum(me)?:?|gesamt", re.I)
_STATISTIC = re.compile(rf"{_TOTAL.pattern}|(average|avg|mean|median|min|max|std|count)\.?:?", re.I)
_COLUMNS = _ROWS = 8


def without_summary(blocks: Iterable[Cells]) -> Iterator[Cells]:
    """Passes a whole table on, and then looks at its last rows."""
    sums, count = np.zeros(1), 0
    for cells in blocks:
        yield cells
        if not count:
            last_columns = range(cells.width)[-_COLUMNS:]
            numeric = [at for at in last_columns if cells.kind(at) == "number"]
        columns = [_terms(cells, at) for at in numeric]
        sums, count = np.add(sums, [column.sum() for column in columns]), count + len(cells)
    if count:
        values = np.reshape(columns, (-1, len(cells))).T
        _refuse_summary(cells, values, sums - values[-1], count)


def _terms(cells: Cells, at: int) -> np.ndarray:
    """A column's numbers, with 0 for any that is missing, and none so large as to overflow."""
    try:
        values = cells.parsed(at).clip(-1e100, 1e100)
    except InputError:
        return np.zeros(len(cells))
    values[np.isnan(values)] = 0
    return values


def _refuse_summary(cells: Cells, values: np.ndarray, sums: np.ndarray, count: int) -> None:
    """`cells` end a table of `count` rows. All but the last row's `values` add up to `sums`."""
    leading = next((at for at in range(cells.width) if not cells.is_empty(at)), 0)
    leaders, last = cells.texts(leading, slice(-_ROWS, None)), values[-1]
    # In a short table, `average` may be a category that happens to occur once.
    is_mean = np.allclose(sums / max(1, count - 1), last, rtol=0.02)
    is_plain = cells.kind(leading) != "word" or is_mean or len(cells) > 2 * _ROWS
    names_a_summary = (_STATISTIC if is_plain else _TOTAL).fullmatch
    for row, word in enumerate(leaders, start=-len(leaders)):
        if names_a_summary(word) and np.count_nonzero(cells.texts(leading) == word) == 1:
            raise cells.error(row, leading, f"holds {word!r}, so it is no sample. Delete it.")
    # A sum of one term is a mere repeat, and in a short table small numbers add up by chance.
    telling = (last != 0) & (values[:-1] != last).all(axis=0)
    totals = np.count_nonzero(telling & np.isclose(sums, last, rtol=1e-3, atol=0))
    beyond_chance = not leaders[-1] or count * totals**2 > 16
    if totals and 2 * totals >= np.count_nonzero(last) and beyond_chance:
        raise cells.error(-1, leading, "begins a row of the columns' totals. Delete that row.")
