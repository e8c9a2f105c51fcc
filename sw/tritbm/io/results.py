"""Writes a model's results: as an array, or as a table that ties each to its row and time."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritbm.encoding import Dataset
from tritbm.errors import InputError
from tritbm.io.atomic import PathName, atomic_path, check_writable
from tritbm.io.npy_writer import write_npy

_FORMULA = re.compile(r"[\t\r]|\s*[=@＝＠＋－]|\s*[+-](?!(\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?\Z)")


def is_table(path: PathName) -> bool:
    return Path(path).suffix.lower() == ".csv"


def check_results_path(path: PathName) -> None:
    if Path(path).suffix not in ("", ".npy") and not is_table(path):
        raise InputError(
            f"{path} would hold a NumPy array. Give it the ending .npy, or .csv for a table."
        )
    check_writable(path)


def write_results(
    path: PathName, parts: Iterable[tuple[Dataset, NDArray[Any]]], names: Sequence[str]
) -> int:
    """Writes results piece by piece, atomically, and returns their number.

    Parameters
    ----------
    path : a `.npy` file takes the results alone. A `.csv` file adds each one's file, row and time.
    parts : pairs of some data and its results, (N,) or (N, J).
    names : a table's heading for each column of the results.

    Examples
    --------
    >>> import numpy as np
    >>> data = Dataset(np.zeros((2, 1), np.uint8), rows=np.array([2, 4]))
    >>> write_results("states.csv", [(data, np.array(["idle", "=busy"]))], ["state"])
    2
    >>> Path("states.csv").read_text().split()
    ['row,state', '2,idle', "4,'=busy"]
    """
    check_results_path(path)
    if not is_table(path):
        return write_npy(path, (results for _, results in parts))[0]
    count = 0
    with atomic_path(path) as temporary, temporary.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        for data, results in parts:
            places = places_of(data)
            if not count:
                # Sound has no rows. By quotes, `overwrite` tells its results from a user's log.
                headings = writer if "row" in places else csv.writer(file, quoting=csv.QUOTE_ALL)
                file.writelines(f"{place}," for place in places)
                headings.writerow(map(_as_text, names))
            columns = [*places.values(), *results.reshape(len(results), -1).T]
            writer.writerows(zip(*map(_cells, columns), strict=True))
            count += len(results)
    return count


def places_of(data: Dataset) -> dict[str, NDArray[Any]]:
    """Each sample's `file`, `row` and `time`, where they are known."""
    places = {"file": data.files, "row": data.rows, "time": data.times}
    return {name: at for name, at in places.items() if at is not None}


def _cells(column: NDArray[Any]) -> Any:
    if column.dtype.kind in "buif":
        return column.astype(str).tolist() if column.dtype == np.float32 else column.tolist()
    cells = column.tolist()
    texts = {cell: _as_text(str(cell)) for cell in set(cells)}
    return map(texts.__getitem__, cells)


def _as_text(text: str) -> str:
    """A spreadsheet would run a cell that begins like a formula, unless an apostrophe leads it."""
    return f"'{text}" if _FORMULA.match(text) else text
