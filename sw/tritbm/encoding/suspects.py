"""Finds the columns that say when, which or who a sample is. A model must not learn from them.

A column is set aside only when its name and its values agree. One of the two brings a question.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritbm.encoding.cells import Cells
from tritbm.encoding.columns import Column
from tritbm.encoding.ranges import is_whole
from tritbm.errors import InputError

# Each is sought in a name's words, which are in lower case with blanks between them.
_CLOCK = re.compile(
    r"\b((up|run|unix|date)?time(stamp|r|s)?|date|elapsed|epoch|sec(ond)?s?|millis|micros|clock)\b"
    r"|^(ticks?|(t|ts)( ?([mµun]?s))?|[mµun]s)$"
)
_KEY = re.compile(r"\b(id|key|serial|uuid)$|^(index|idx|rownames|(row|image|sample)id)$")
_COUNTER = re.compile(
    r"^$|\b(n[or]?|num(ber)?|row|record|sample|seq(uence)?|counter|frame|index|idx|id|serial)\b"
)
_PERSON = re.compile(r"(user|subject|person|patient|participant|speaker|volunteer) ?(id|no|name)?")
_WRITTEN_BY_PANDAS = re.compile(r"|Unnamed: \d+|__index_level_\d+__")
_TEMPERATURE = re.compile(r"T\b|(?i:temp)")
_KEY_CELL = re.compile(r"[#a-z][a-z_ -]*\d[\d_-]*|[\da-f]{8}(-?[\da-f]{4}){4}[\da-f]{8}", re.I)
# Seconds since 1970, down to nanoseconds, and dates such as 20240131.
_DATES_AS_NUMBERS = [(low, 2 * low) for low in (1e9, 1e12, 1e15, 1e18)] + [(19e6, 21e6)]

_BEYOND_CHANCE, _BEYOND_DOUBT, _LONG_RUN = 16, 30, 10
_LEAST_SERIAL_NUMBER = 1000


def _in_words(name: str) -> str:
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub(r"\s*[(\[].*", "", name) or name)
    return " ".join(re.split(r"[\W_]+", parted.lower())).strip()


def is_index_name(name: str) -> bool:
    return bool(_WRITTEN_BY_PANDAS.fullmatch(name) or _KEY.search(_in_words(name)))


def is_person(cells: Cells, at: int) -> bool:
    """By its name, unless the column holds amounts, as the `user` of a CPU's load does."""
    if not (cells.names and _PERSON.fullmatch(_in_words(cells.names[at]))):
        return False
    return (plain := cells.plain(at)) is None or is_whole(np.nan_to_num(plain))


def role_of(cells: Cells, at: int) -> str | None:
    """Gives "time", "index" or "person", if the column's name and its first rows agree."""
    name, kind = cells.names[at] if cells.names else "?", ""
    with suppress(InputError):
        kind = cells.kind(at)
    if kind == "time" or _WRITTEN_BY_PANDAS.fullmatch(name):
        return "time" if kind == "time" else "index"
    words, enough = _in_words(name), len(cells) >= _BEYOND_CHANCE
    if kind == "word":
        values, texts = cells.distinct(at)
        if enough and len(texts) == len(cells) and all(map(_KEY_CELL.fullmatch, texts)):
            return "index"
    else:
        values = np.empty(0)
        with suppress(InputError):
            values = cells.parsed(at)[~np.isnan(cells.parsed(at))]
    if not len(values):
        return None
    if kind == "number" and _is_clock(values, name, enough):
        return "time"
    if not is_whole(values):
        return None
    is_key = _KEY.search(words)
    if is_key or is_person(cells, at):
        never_repeats = len(np.unique(values)) == len(values) and (enough or is_key)
        if never_repeats or _LONG_RUN * _runs(values) <= len(values):
            return "person" if is_person(cells, at) else "index"
    if not enough or kind == "word":
        return None
    if cells.names:
        return "index" if _COUNTER.search(words) and _counts(values) else None
    # From any other start, small numbers that count may as well be a setting that was stepped.
    starts = values[0] in (0, 1) or values[0] >= _LEAST_SERIAL_NUMBER
    return "index" if at == 0 and starts and (np.diff(values) == 1).all() else None


def find_time(cells: Cells, positions: Iterable[int]) -> int | None:
    """The first column of times. A date that hardly changes gives way to the clock beside it."""
    times = [at for at in positions if role_of(cells, at) == "time"]
    moving = (at for at in times if times[1:] and len(cells.distinct(at)[1]) > 2)
    return next(moving, times[0] if times else None)


def doubt(values: NDArray[Any], column: Column, recordings: int, by_runs: bool) -> str | None:
    """Why all a column's numbers or codes (N,) may be no input. Runs count only if `by_runs`."""
    runs = _runs(values)
    if len(values) < _BEYOND_DOUBT or runs < 3:
        return None
    if _LONG_RUN * runs <= len(values):
        in_runs = by_runs and is_whole(values) and len(np.unique(values)) == runs
        return "has each of its values in one long run, as a person or a batch does" * in_runs
    if column.kind != "number" or (_TEMPERATURE.match(column.name) and values[0] != 0):
        return None
    if np.count_nonzero(values[1:] < values[:-1]) < min(recordings, runs / _LONG_RUN):
        return "only rises, as a clock or a counter does"
    return "numbers the rows, as a key does" if is_whole(values) and _counts(values) else None


def _is_clock(values: NDArray[Any], name: str, enough: bool) -> bool:
    steps = np.diff(values)
    # A clock may stand still, start again with each run, or have been saved with the newest first.
    fewer, more = sorted([np.count_nonzero(steps < 0), np.count_nonzero(steps > 0)])
    one_way = more > 1 and fewer <= more // 10
    dated = [low < values.min() and values.max() < high for low, high in _DATES_AS_NUMBERS]
    if _CLOCK.search(_in_words(name)) and not _TEMPERATURE.match(name):
        return bool(one_way or any(dated))
    return bool(enough and one_way and any(dated[:-1]))


def _runs(values: NDArray[Any]) -> int:
    return 1 + int(np.count_nonzero(values[1:] != values[:-1]))


def _counts(values: NDArray[Any]) -> bool:
    """Whether whole numbers never repeat, and are either in order or too close for chance."""
    steps = np.diff(values.astype(float))
    if (steps > 0).all() or (steps < 0).all():
        return True
    is_dense = len(values) - 1 <= float(values.max()) - float(values.min()) < 2 * len(values)
    return is_dense and len(np.unique(values)) == len(values)
