"""Cuts a recording, with one row for each moment, into samples."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from tritbm.errors import InputError, parameter


@dataclass(frozen=True)
class Window:
    """A sample is `length` rows, one after another with the oldest first.

    Parameters
    ----------
    length : the rows in a sample.
    stride : the rows from one sample's start to the next one's.

    Examples
    --------
    >>> Window(3, stride=2).cut(np.arange(6).reshape(6, 1))
    array([[0, 1, 2],
           [2, 3, 4]])
    >>> Window(3, stride=2).ends(6)
    array([2, 4])
    """

    length: int
    stride: int = 1

    def __post_init__(self) -> None:
        for field, name in [("length", "window"), ("stride", "stride")]:
            value = getattr(self, field)
            if not (isinstance(value, Integral) and int(value) > 0):
                raise InputError(
                    f"{parameter(name)} needs a whole number of 1 or more, not {value!r}."
                )
            object.__setattr__(self, field, int(value))

    @classmethod
    def of(cls, window: int | None, stride: int | None) -> "Window | None":
        """The window that a user asked for, if any."""
        if window is None and stride is not None:
            raise InputError(
                f"{parameter('stride')} is the step between windows. Add {parameter('window')}."
            )
        return None if window is None else cls(window, 1 if stride is None else stride)

    @property
    def overlap(self) -> int:
        """How many of the following samples share a row with any one."""
        return (self.length - 1) // self.stride

    def count(self, rows: int) -> int:
        return max(0, (rows - self.length) // self.stride + 1)

    def rows_for(self, samples: int) -> int:
        return self.length + (samples - 1) * self.stride

    def ends(self, rows: int) -> NDArray[np.intp]:
        """The index of each sample's last row, whose label and time it takes."""
        return np.arange(self.length - 1, rows, self.stride)

    def last_of(self, by_row: Any) -> NDArray[Any]:
        """From an entry for each row, that of each sample."""
        values: NDArray[Any] = np.asanyarray(by_row)
        return values[self.length - 1 :: self.stride]

    def covered(self, ends: NDArray[Any], rows: int) -> NDArray[np.bool_]:
        """Which of the rows lie in any of the samples with these last rows."""
        ended = np.bincount(ends + 1, minlength=rows + self.length).cumsum()
        return np.asarray(ended[self.length :] > ended[:rows])

    def require_rows(self, rows: int, name: str) -> None:
        if rows < self.length:
            raise InputError(
                f"{name} has {rows:,} rows, but a window takes {self.length:,}. "
                "Give a longer recording."
            )

    def cut(self, rows: NDArray[Any]) -> NDArray[Any]:
        """(T, C) to (N, length·C). Rows after the last whole window are in no sample."""
        self.require_rows(len(rows), "the recording")
        return self.at(rows, self.ends(len(rows)))

    def at(self, rows: NDArray[Any], ends: NDArray[Any]) -> NDArray[Any]:
        """The samples with these last rows."""
        every = sliding_window_view(rows.ravel(), self.length * rows.shape[1])[:: rows.shape[1]]
        return np.asarray(every[ends - self.length + 1])
