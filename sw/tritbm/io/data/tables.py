"""Opens a table of any format, or a DataFrame."""

import io
import re
from collections.abc import Callable, Collection, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile, is_zipfile

from tritbm.encoding.cells import Cells, FrameCells, with_time_column
from tritbm.encoding.spelling import as_text, listed
from tritbm.errors import InputError, parameter
from tritbm.io.containers.formats import Format
from tritbm.io.containers.stored import decoding
from tritbm.io.data.delimited import open_text, samples_among
from tritbm.io.data.header import HEAD_ROWS, Layout
from tritbm.io.data.options import DataOptions
from tritbm.io.data.sources import Table, block_rows
from tritbm.io.data.text_files import TextFile
from tritbm.notices import Notify

_CELL_WITH_A_VALUE = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>/]*>')
_MOST_EMPTY_CELLS = 1 << 21


def open_table(
    path: Path, kind: Format, options: DataOptions, known: Collection[str], report: Notify
) -> Table:
    """A row with the `known` names is the header, however it looks."""
    with decoding(path):
        if kind in (Format.PARQUET, Format.JSON_LINES):
            frames = partial(_parquet if kind is Format.PARQUET else _json_lines, path)
            return frame_table(frames, str(path), options.decimal)
        opener = _open_sheet if kind is Format.WORKBOOK else open_text
        table, layout = opener(path, options, known)
    if layout.skipped:
        report(f"{path}: skipped {', and '.join(layout.skipped)}.")
    return table


def frame_table(frames: Callable[[], Iterator[Any]], name: str, mark: str | None) -> Table:
    def blocks() -> Iterator[Cells]:
        start = 0
        for frame in frames():
            cells = FrameCells(with_time_column(frame), name, start)
            cells.mark, start = mark, start + len(cells)
            yield cells

    names = next((cells.names or [] for cells in blocks()), [])
    return Table(name, blocks, names, len(names))


def _open_sheet(path: Path, options: DataOptions, known: Collection[str]) -> tuple[Table, Layout]:
    import pandas as pd

    _refuse_stray_cells(path)
    with path.open("rb") as file, pd.ExcelFile(file, "calamine") as workbook:
        sheets = workbook.parse(None, header=None, dtype=object, na_filter=False)
    filled = [name for name, cells in sheets.items() if cells.size]
    name, names = options.sheet, filled or list(sheets)
    if name not in names and (name or len(names) > 1):
        way_out = f"Name the one with the samples, as in {parameter('sheet', names[0])}"
        raise InputError(f"{path} has the sheets {listed(names)}. {way_out}.")
    rows = sheets[name or names[0]].map(as_text, mark=options.decimal).to_numpy().tolist()
    layout = Layout(rows[options.skip_rows :][:HEAD_ROWS], str(path), options, known)
    blocks = list(samples_among(enumerate(rows), layout, options.decimal))
    return Table(str(path), partial(iter, blocks), layout.names, layout.width), layout


def _refuse_stray_cells(path: Path) -> None:
    """A sheet is read as a full rectangle, so one far cell would take gigabytes."""
    if not is_zipfile(path):
        return
    with ZipFile(path) as archive:
        for name in filter(re.compile(r"xl/worksheets/.*\.xml$").match, archive.namelist()):
            cells = _CELL_WITH_A_VALUE.findall(archive.read(name)) or [(b"A", b"1")]
            letters = max((column for column, _ in cells), key=lambda text: (len(text), text))
            width = sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))
            if width * int(cells[-1][1]) > _MOST_EMPTY_CELLS + 20 * len(cells):
                raise InputError(
                    f"{path} has a sheet of only {len(cells):,} cells that reaches to column "
                    f"{letters.decode()} and row {int(cells[-1][1]):,}. Delete its stray cells."
                )


def _parquet(path: Path) -> Iterator[Any]:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        # Arrow restores a category only if it holds text.
        saved = (file.schema_arrow.pandas_metadata or {}).get("columns", [])
        categories = {column["name"] for column in saved if column["pandas_type"] == "categorical"}
        for batch in file.iter_batches(block_rows(file.metadata.num_columns)):
            frame = batch.to_pandas()
            yield frame.astype(dict.fromkeys(categories & set(frame.columns), "category"))


def _json_lines(path: Path) -> Iterator[Any]:
    import pandas as pd

    as_is, names = {"dtype": False, "convert_dates": False, "convert_axes": False}, None
    with TextFile(path).opened() as lines:
        while block := "".join(islice(filter(str.strip, lines), 1024)):
            frame = pd.read_json(io.StringIO(block), lines=True, precise_float=True, **as_is)
            names = frame.columns if names is None else names
            if len(late := frame.columns.difference(names)):
                raise InputError(f"{path} has {listed(late)} only far down. Add it to line 1.")
            yield frame.reindex(columns=names)
