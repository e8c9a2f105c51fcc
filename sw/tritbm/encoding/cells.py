"""Rows of a table, alike whether they come from a file, an array or a DataFrame."""

from collections.abc import Collection, Sequence, Set
from contextlib import suppress
from copy import copy
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tritbm.encoding.spelling import as_text, as_word, kind_of, quoted, readings, tidy, usual_kind
from tritbm.errors import InputError, parameter
from tritbm.samples import row_chunks

ALL = slice(None)
_ROWS_AT_A_TIME = 256


class Cells:
    """Numbers (N, I) of `source`, from its row `start` on. `rows` counts them as users do.

    Where cells are text, their numbers have the decimal `mark`: "?" if that is in doubt.
    """

    names: Sequence[str] | None = None
    categorical: Set[int] = frozenset()
    mark: str | None = None
    noun = "sample"

    def __init__(self, values: Any, source: str, start: int = 0) -> None:
        self.values, self.source, self.rows = values, source, np.arange(len(values)) + start + 1
        self.width: int = values.shape[1]

    def __len__(self) -> int:
        return len(self.rows)

    def head(self, count: int) -> Self:
        some = copy(self)
        some.values, some.rows = (
            getattr(self.values, "iloc", self.values)[:count],
            self.rows[:count],
        )
        return some

    def name(self, column: int) -> str:
        return (self.names[column] if self.names else "") or f"column {column + 1}"

    def plain(self, column: int) -> NDArray[Any] | None:
        """The column (N,), if its cells are all plain numbers or NaN."""
        return np.asarray(self.values[:, column])

    def distinct(self, column: int, rows: slice = ALL) -> tuple[NDArray[Any], list[str]]:
        """Each cell's index (N,) among the column's different texts, and those texts."""
        values, codes = np.unique(self.values[rows, column], return_inverse=True)
        return codes, ["" if np.isnan(value) else str(value) for value in values]

    def kind(self, column: int) -> str:
        """What most of a column's cells are: "number", "time" or "word"."""
        if self.plain(column) is not None:
            return "number"
        parts = (self.texts(column, rows) for rows in row_chunks(len(self), 1, _ROWS_AT_A_TIME))
        return usual_kind(chain.from_iterable(parts)).replace("flag", "word")

    def moments(self, column: int) -> NDArray[Any] | None:
        """The column (N,) as datetime64 or timedelta64, if it has a type of that kind."""
        return None

    def is_empty(self, column: int) -> bool:
        return all(self.distinct(column, rows)[1] == [""] for rows in (slice(1), ALL))

    def texts(self, column: int, rows: slice = ALL) -> NDArray[Any]:
        codes, texts = self.distinct(column, rows)
        return np.asarray(np.array(texts, object)[codes])

    def words(self, column: int, missing: bool = False) -> NDArray[Any]:
        """The cells as categories or labels. An empty one is an error, unless `missing`."""
        codes, texts = self.distinct(column)
        if "" in texts and not missing:
            raise self.missing(int(np.argmax(codes == texts.index(""))), column)
        return np.asarray(np.array(list(map(as_word, texts)), object)[codes])

    def numbers(self, columns: Sequence[int], missing: bool = False) -> NDArray[Any]:
        """Finite numbers (N, len(columns)). With `missing`, a missing cell is NaN, not an error."""
        values = self._numbers(columns) if columns else np.empty((len(self), 0))
        if values.dtype.kind == "f" and not np.isfinite(values).all():
            for row, index in np.argwhere(np.isinf(values) if missing else ~np.isfinite(values)):
                raise self.missing(row, columns[index])
        return values

    def _numbers(self, columns: Sequence[int]) -> NDArray[Any]:
        return np.asarray(self.values if columns == range(self.width) else self.values[:, columns])

    def parsed(self, column: int, gaps: Collection[str] = ()) -> NDArray[Any]:
        """The column's numbers (N,), with NaN for a missing cell and for each text in `gaps`."""
        if (plain := self.plain(column)) is not None:
            return plain
        codes, texts = self.distinct(column)
        values = [np.nan if text in gaps else _number(text, self.mark) for text in texts]
        if None in values:
            text = texts[index := values.index(None)]
            flags = f"{parameter('categorical')} or {parameter('ignore_columns')}"
            cause = f"not a plain number. Mend it, or name the column in {flags}"
            if readings(text):
                flags = f"{parameter('decimal', '.')} or {parameter('decimal', ',')}"
                cause = f"whose mark could be for decimals or for thousands. Use {flags}"
            row = int(np.argmax(codes == index))
            raise self.error(row, column, f"holds {quoted(text)}, {cause}.")
        return np.asarray(np.array(values, float)[codes])

    def error(self, row: int, column: int, cause: str) -> InputError:
        name = f" ({quoted(self.names[column])})" if self.names else ""
        place = f"{self.source}, {self.noun} {self.rows[row]:,}, column {column + 1:,}{name}"
        return InputError(f"{place} {cause}")

    def missing(self, row: int, column: int) -> InputError:
        if kind_of(text := self.texts(column)[row]) != "missing":
            return self.error(row, column, "is infinite. Mend it, or drop that sample.")
        found = f"missing ({quoted(text)})" if text else "empty" if self.noun == "row" else "NaN"
        return self.error(row, column, f"is {found}. Mend it, or use {parameter('fill', True)}.")


def _number(text: str, mark: str | None) -> float | None:
    if mark in (None, "."):
        with suppress(ValueError):
            return float(text)
    found, mark = readings(text), mark or ("?" if "," in text else ".")
    if mark in found:
        return found[mark]
    if len(values := set(found.values())) == 1:
        return values.pop()
    return np.nan if kind_of(text) == "missing" else None


def is_frame(values: Any) -> bool:
    return hasattr(values, "iloc") and hasattr(values, "columns")


def as_frame(values: Any, one_sample: bool = False) -> Any:
    """Another library's table as pandas has it. With `one_sample`, so is a Series of names."""
    if hasattr(values, "to_pandas"):
        values = values.to_pandas()
    if one_sample and hasattr(values, "to_frame") and values.index.inferred_type == "string":
        return values.to_frame().T
    return values


def with_time_column(frame: Any) -> Any:
    """An index of dates becomes the first column; any other is left behind."""
    return frame.reset_index(allow_duplicates=True) if frame.index.dtype.kind in "Mm" else frame


class FrameCells(Cells):
    """A pandas DataFrame."""

    noun = "row"

    def __init__(self, frame: Any, source: str = "the DataFrame", start: int = 0) -> None:
        super().__init__(frame, source, start)
        self.names = [tidy(str(name)) for name in frame.columns.tolist()]
        self.types = frame.dtypes.tolist()
        self.categorical = {at for at, kind in enumerate(self.types) if kind.name == "category"}

    def plain(self, column: int) -> NDArray[Any] | None:
        if self.types[column].kind not in "uif":
            return None
        return np.asarray(self.values.iloc[:, column].to_numpy(float, na_value=np.nan))

    def moments(self, column: int) -> NDArray[Any] | None:
        if (kind := self.types[column].kind) not in "Mm":
            return None
        return np.asarray(self.values.iloc[:, column].to_numpy(f"{kind}8[us]"))

    def distinct(self, column: int, rows: slice = ALL) -> tuple[NDArray[Any], list[str]]:
        try:
            codes, cells = self.values.iloc[:, column].iloc[rows].factorize()
        except (TypeError, NotImplementedError):
            cause = "holds several values. Give each a column of its own."
            raise self.error(0, column, cause) from None
        texts = [as_text(cell, self.mark) for cell in cells.tolist()]
        return np.where(codes < 0, len(texts), codes), texts + [""] * bool((codes < 0).any())

    def _numbers(self, columns: Sequence[int]) -> NDArray[Any]:
        types = {self.types[at] for at in columns}
        if all(isinstance(kind, np.dtype) and kind.kind in "buif" for kind in types):
            values = self.values.iloc[:, list(columns)].to_numpy()
            return np.asarray(values, float if values.dtype == object else None)
        return np.array([self.parsed(at) for at in columns], float).T
