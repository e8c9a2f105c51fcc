"""Checks that the rows of a recording follow one another in time."""

import re
import warnings
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritbm.encoding.cells import Cells

_STEPS_IN_A_GAP = 4
_MOST_STEPS_BACK = 0.1
_NUMBER = re.compile(r"\d{1,20}")
_DURATION = re.compile(r"\d+( days?|:)")
# Loggers that name files by the time write it with other signs than colons, or none.
_ODD_CLOCK = re.compile(r"(?<=\d)[_ ](\d\d)[-.:]?(\d\d)[-.:]?(\d\d)(?!\d)(?:[.,:](\d+))?")


class TimeOrder:
    """Refuses unsorted times, and counts the breaks that windows will span.

    With no `column` of times, only a blank row shows a break.
    """

    def __init__(self, column: int | None) -> None:
        self.column, self.last, self.usual = column, np.nan, np.nan
        self.breaks = self.first_break = 0
        self._last_digits: tuple[int, ...] = ()

    def check(self, cells: Cells) -> None:
        """Takes the recording's next rows."""
        column = self.column
        times = cells.rows.astype(float) if column is None else _seconds(cells, column)
        steps, self.last = np.diff(times, prepend=self.last), times[-1]
        if column is not None and np.isnan(times).mean() > 0.5:
            steps = self._steps_in_digits(cells.texts(column))
        back, on = steps < 0, steps > 0
        if column is not None and back.sum() > max(1, _MOST_STEPS_BACK * (back | on).sum()):
            cause = "goes back in time, as many rows do. Sort the rows, with the oldest first."
            raise cells.error(int(back.argmax()), column, cause)
        if np.isnan(self.usual) and on.any():
            self.usual = np.median(steps[on])
        broken = back | (steps > self.usual * (1 if column is None else _STEPS_IN_A_GAP))
        if broken.any() and not self.breaks:
            self.first_break = cells.rows[broken.argmax()]
        self.breaks += broken.sum()

    def _steps_in_digits(self, texts: Iterable[str]) -> NDArray[Any]:
        """−1, 0 or 1. In any language, a time's numbers rise from nearly each row to the next."""
        steps = []
        for text in texts:
            before, now = self._last_digits, tuple(map(int, _NUMBER.findall(text)))
            steps.append((now > before) - (now < before) if now and before else 0)
            self._last_digits = now or before
        return np.array(steps)

    def __str__(self) -> str:
        others = f", and in {self.breaks - 1:,} more places" if self.breaks > 1 else ""
        return (
            f"the recording breaks before row {self.first_break:,}{others}. "
            "A window there has rows from both sides."
        )


def _seconds(cells: Cells, column: int) -> NDArray[Any]:
    """A column of times as numbers (N,), which are seconds if it holds dates. NaN if unclear."""
    if (moments := cells.moments(column)) is not None:
        return np.asarray((moments - np.zeros(1, moments.dtype)) / np.timedelta64(1, "s"))
    if cells.kind(column) == "number":
        return cells.parsed(column).astype(float)
    import pandas as pd

    def readings() -> Iterator[list[Any]]:
        """Each is slower than the last."""
        as_dates = partial(pd.to_datetime, errors="coerce", utc=True)
        yield [as_dates(texts, format="ISO8601")]
        if _DURATION.match(max(texts)):
            yield [pd.to_timedelta(texts, errors="coerce")]
        respelt = [_ODD_CLOCK.sub(r" \1:\2:\3.\g<4>0", text) for text in texts]
        yield [as_dates(respelt, dayfirst=first) for first in (False, True)]

    texts = cells.texts(column)
    with warnings.catch_warnings(action="ignore"):
        for found in readings():
            if found[0].notna().mean() >= 0.5:
                break
    # Whether the day or the month comes first, the right reading is the smoother one.
    times = (np.where(each.isna(), np.nan, each.as_unit("us").asi8 / 1e6) for each in found)
    return min(times, key=lambda t: (np.isnan(t).sum(), np.nansum(np.abs(np.diff(t)))))
