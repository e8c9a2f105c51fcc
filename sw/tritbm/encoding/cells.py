"""Rows of a table, alike whether they come from a file, an array or a DataFrame."""

from collections.abc import Hashable, Sequence, Set
from contextlib import suppress
from copy import copy
from functools import cache
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tritbm.encoding.spelling import as_word, kind_of, quoted, readings, tidy, usual_kind
from tritbm.errors import InputError, parameter


class Cells:
    """Numbers (N, I) of `source`, from its row `start` on. `rows` counts them as users do."""

    names: Sequence[str] | None = None
    categorical: Set[int] = frozenset()
    noun = "sample"

    def __init__(self, values: Any, source: str, start: int = 0) -> None:
        self.values, self.source, self.rows = values, source, np.arange(len(values)) + start + 1

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, wanted: NDArray[np.bool_]) -> Self:
        """The `wanted` rows (N,), which keep their numbers."""
        some = copy(self)
        some.values, some.rows = self.values[wanted], self.rows[wanted]
        return some

    def name(self, column: int) -> str:
        return (self.names[column] if self.names else "") or f"column {column + 1}"

    def kind(self, column: int) -> str:
        """What most of a column's cells are: "number", "time" or "word"."""
        return "number"

    def _numbers(self, columns: Sequence[int]) -> Any:
        return self.values if len(columns) == self.values.shape[1] else self.values[:, columns]

    def numbers(self, columns: Sequence[int], missing: bool = False) -> NDArray[Any]:
        """Finite numbers (N, len(columns)). With `missing`, a missing cell is NaN, not an error."""
        values: NDArray[Any] = self._numbers(columns)
        if values.dtype.kind == "f" and not np.isfinite(values).all():
            for row, index in np.argwhere(np.isinf(values) if missing else ~np.isfinite(values)):
                raise self.missing(row, columns[index])
        return values

    def texts(self, column: int) -> list[str]:
        return ["" if np.isnan(value) else str(value) for value in self.values[:, column]]

    def words(self, column: int, missing: bool = False) -> list[str]:
        texts = self.texts(column)
        if "" in texts and not missing:
            raise self.missing(texts.index(""), column)
        return list(map(cache(as_word), texts))

    def error(self, row: int, column: int, cause: str) -> InputError:
        name = f" ({quoted(self.names[column])})" if self.names else ""
        place = f"{self.source}, {self.noun} {self.rows[row]:,}, column {column + 1:,}{name}"
        return InputError(f"{place} {cause}")

    def missing(self, row: int, column: int) -> InputError:
        if kind_of(text := self.texts(column)[row]) != "missing":
            return self.error(row, column, "is infinite. Mend it, or drop that sample.")
        found = f"missing ({quoted(text)})" if text else "empty" if self.noun == "row" else "NaN"
        return self.error(row, column, f"is {found}. Mend it, or use {parameter('fill', True)}.")


def is_frame(values: Any) -> bool:
    return hasattr(values, "iloc") and hasattr(values, "columns")


class FrameCells(Cells):
    """A pandas DataFrame. Its cells may be text, whose numbers have the decimal `mark`."""

    noun = "row"

    def __init__(self, frame: Any, mark: str | None = None, source: str = "the DataFrame") -> None:
        super().__init__(frame, source)
        self.names = [tidy(str(name)) for name in frame.columns.tolist()]
        self.mark, self.types = mark, frame.dtypes.tolist()
        self.categorical = {at for at, kind in enumerate(self.types) if kind.name == "category"}

    def _cells(self, column: int) -> NDArray[Any]:
        return np.asarray(self.values.iloc[:, column].astype(object).to_numpy(na_value=""))

    def texts(self, column: int) -> list[str]:
        return [str(cell).strip() for cell in self._cells(column)]

    def kind(self, column: int) -> str:
        if self.types[column].kind in "uif":
            return "number"
        cells = self._cells(column)
        if len(cells) and not isinstance(cells[0], Hashable):
            raise self.error(0, column, "holds several values. Give each a column of its own.")
        return usual_kind(str(cell).strip() for cell in cells).replace("flag", "word")

    def _numbers(self, columns: Sequence[int]) -> Any:
        types = {self.types[at] for at in columns}
        if all(isinstance(kind, np.dtype) and kind.kind in "buif" for kind in types):
            return self.values.iloc[:, list(columns)].to_numpy()
        return np.array([self._parsed(at) for at in columns], float).T

    def _parsed(self, column: int) -> Any:
        cells = self._cells(column)
        with suppress(TypeError, ValueError):
            if self.mark in (None, "."):
                return cells.astype(float)
        return [
            cell if isinstance(cell, Real) else self._number(str(cell).strip(), row, column)
            for row, cell in enumerate(cells)
        ]

    def _number(self, text: str, row: int, column: int) -> float:
        found, mark = readings(text), self.mark or ("?" if "," in text else ".")
        if mark in found:
            return found[mark]
        if len(values := set(found.values())) == 1:
            return values.pop()
        if kind_of(text) == "missing":
            return np.nan
        flags = f"{parameter('categorical')} or {parameter('ignore_columns')}"
        cause = f"not a plain number. Mend it, or name the column in {flags}"
        if found:
            flags = f"{parameter('decimal', '.')} or {parameter('decimal', ',')}"
            cause = f"whose mark could be for decimals or for thousands. Use {flags}"
        raise self.error(row, column, f"holds {quoted(text)}, {cause}.")
