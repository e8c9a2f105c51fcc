"""CSV and its like. Arrow splits each block of plain rows, and Python the blocks with odd ones."""

import io
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import csv

from tritbm import limits
from tritbm.encoding.cells import ALL, Cells
from tritbm.encoding.spelling import decimal_mark, kind_of
from tritbm.io.data.header import HEAD_ROWS, Layout
from tritbm.io.data.options import DataOptions
from tritbm.io.data.sources import Table, block_rows
from tritbm.io.data.text_files import DELIMITERS, Row, TextFile, find_delimiter, regular, split

_HEAD_CHARACTERS = 1 << 18
# Their blocks are so short that a call for each column takes as long as its cells do.
_MANY_COLUMNS = 128
_TRIAL_CELLS = 64


class TextCells(Cells):
    """An Arrow table of text, so that `007` is kept as it was written."""

    noun = "row"

    def __init__(self, table: pa.Table, rows: Any, layout: Layout, mark: str | None):
        super().__init__(table, layout.source)
        self.rows, self.names, self.mark = np.add(rows, 1), layout.names, mark
        self._plain: dict[int, NDArray[Any] | None] = {}

    def column(self, column: int) -> pa.Array:
        return self.values.column(column).chunk(0)

    def head(self, count: int) -> Self:
        some = super().head(count)
        some._plain = {at: a[:count] for at, a in self._plain.items() if a is not None}
        return some

    def plain(self, column: int) -> NDArray[Any] | None:
        if column not in self._plain:
            self._plain[column] = _as_numbers(self.column(column), self.mark)
        return self._plain[column]

    def distinct(self, column: int, rows: slice = ALL) -> tuple[NDArray[Any], list[str]]:
        coded = self.column(column)[rows].dictionary_encode()
        trimmed = pc.utf8_trim_whitespace(coded.dictionary).dictionary_encode()
        return _view(trimmed.indices).take(_view(coded.indices)), trimmed.dictionary.to_pylist()

    def texts(self, column: int, rows: slice = ALL) -> NDArray[Any]:
        # Times seldom repeat, so `distinct` would only add to the work.
        return np.array(pc.utf8_trim_whitespace(self.column(column)[rows]).to_pylist(), object)

    def _numbers(self, columns: Sequence[int]) -> NDArray[Any]:
        if len(columns) > _MANY_COLUMNS:
            cells = pa.concat_arrays(list(map(self.column, columns)))
            if (found := _as_numbers(cells, self.mark)) is not None:
                return found.reshape(len(columns), -1).T
        return np.array([self.parsed(at) for at in columns]).T


# `to_numpy` and `pa.array` would import pandas, which takes longer than reading most files.
def _view(array: pa.Array) -> NDArray[Any]:
    return np.from_dlpack(array)


def _strings(texts: Iterable[str]) -> pa.Array:
    cells = list(map(str.encode, texts))
    offsets = np.cumsum([0, *map(len, cells)], dtype=np.int32)
    return pa.StringArray.from_buffers(len(cells), *map(pa.py_buffer, (offsets, b"".join(cells))))


def _as_numbers(cells: pa.Array, mark: str | None) -> NDArray[Any] | None:
    if mark in (",", "?"):
        valid, offsets, characters = cells.buffers()
        if b"." in (text := characters.to_pybytes()):
            return None
        characters = pa.py_buffer(text.replace(b",", b".") if mark == "," else text)
        cells = pa.Array.from_buffers(cells.type, len(cells), [valid, offsets, characters])
    for respells in (False, True):
        with suppress(pa.ArrowInvalid):
            # A cast that fails goes on to the end, and slowly, so a few cells go first.
            for part in (cells[:_TRIAL_CELLS], cells):
                numbers = (_respelt(part) if respells else part).cast(pa.float64())
            return _view(numbers)
    return None


def _respelt(cells: pa.Array) -> pa.Array:
    """Arrow casts no padded cell, and neither pandas's missing one nor R's."""
    cells = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.is_in(cells, _strings(["", "NA"])), _strings(["nan"])[0], cells)


def samples_among(
    rows: Iterable[tuple[int, Row]], layout: Layout, mark: str | None
) -> Iterator[Cells]:
    """One block, of those numbered rows that are samples, or none."""
    if samples := {at: row[: layout.width] for at, row in rows if layout.is_sample(row, at)}:
        columns = list(map(_strings, zip(*samples.values(), strict=True)))
        table = pa.Table.from_arrays(columns, [""] * layout.width)
        yield TextCells(table, list(samples), layout, mark)


def open_text(path: Path, options: DataOptions, known: Collection[str]) -> tuple[Table, Layout]:
    """Its layout and its decimal mark are found from its first lines."""
    text, first_lines, size = TextFile(path, options.skip_rows or 0), list[str](), 0
    with text.opened() as lines:
        for line in islice(lines, HEAD_ROWS):
            # Splitting a line takes many times its memory, so its cells are counted first.
            cells = min(filter(None, map(line.count, DELIMITERS)), default=0)
            limits.check_sample_width(cells - 16, str(path))  # Some may be labels or times.
            first_lines.append(line)
            if (size := size + len(line)) > _HEAD_CHARACTERS and len(first_lines) > 8:
                break
        delimiter = options.delimiter or find_delimiter(first_lines, str(path), options.decimal)
        rows = split(chain(first_lines, lines), delimiter, str(path), text.skip)
        head = list(islice(rows, len(first_lines)))
    layout = Layout(head, str(path), options, known)
    samples = [row for row in head[layout.start - text.skip :] if len(row) >= layout.width]
    mark = options.decimal or decimal_mark(chain(*samples), delimiter)
    read = partial(_blocks, text, delimiter, layout, mark, size // len(first_lines))
    return Table(str(path), read, layout.names, layout.width), layout


def _blocks(
    text: TextFile, delimiter: str, layout: Layout, mark: str, line: int
) -> Iterator[Cells]:
    """`line` is the usual length of one."""
    with (text := copy(text)).opened() as lines:
        rows = split(lines, delimiter, layout.source, text.skip)
        at = text.skip + sum(1 for _ in islice(rows, layout.start - text.skip))
        while piece := text.read(line * block_rows(layout.width)):
            if found := _plain_rows(regular(piece, delimiter), delimiter, layout):
                table, is_filled = found
                cells = TextCells(table, at + np.flatnonzero(is_filled), layout, mark)
                if _has_only_samples(cells, layout):
                    at += len(is_filled)
                    yield cells
                    continue
            own, odd = io.StringIO(piece), []
            rows = split(chain(own, lines), delimiter, layout.source, at)
            while own.tell() < len(piece):
                odd.append(next(rows))
            yield from samples_among(enumerate(odd, at), layout, mark)
            at += len(odd)


def _plain_rows(piece: str, delimiter: str, layout: Layout) -> tuple[pa.Table, Any] | None:
    """The cells, and which lines have any. None unless each line is one row, or is blank."""
    if "#" in piece and "\n#" in f"\n{piece}":
        return None
    if '"' in piece:
        edges = f"\n{piece}\n".replace("\n", delimiter)
        if not edges.count(f'{delimiter}"') == edges.count(f'"{delimiter}') == piece.count('"') / 2:
            return None
    data, names = piece.encode(), list(map(str, range(layout.length)))
    try:
        table = csv.read_csv(
            pa.py_buffer(data),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            csv.ParseOptions(delimiter=delimiter),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    is_end = np.frombuffer(data, np.uint8) == ord("\n")
    is_filled = np.ones(1 + np.count_nonzero(is_end[:-1]), bool)
    if len(table) < len(is_filled):
        is_filled = ~is_end[np.append(0, np.flatnonzero(is_end[:-1]) + 1)]
    if not 0 < len(table) == np.count_nonzero(is_filled):
        return None
    if any(pc.max(pc.binary_length(spare)).as_py() for spare in table.columns[layout.width :]):
        return None
    return table.select(range(layout.width)).combine_chunks(), is_filled


def _has_only_samples(cells: TextCells, layout: Layout) -> bool:
    """Whether each row has a cell that is neither empty nor a heading."""
    in_doubt = np.ones(len(cells), bool)
    # Numbers must be parsed anyway, so they tell at no cost.
    for at in sorted(range(cells.width), key=lambda at: layout.kinds[at] != "number"):
        in_doubt &= _may_be_no_value(cells, at, [row[at] for row in layout.repeated if row[at:]])
        if not in_doubt.any():
            return True
    return False


def _may_be_no_value(cells: TextCells, at: int, headings: list[str]) -> NDArray[Any]:
    if all(kind_of(text) == "word" for text in headings) and (plain := cells.plain(at)) is not None:
        return np.asarray(np.isnan(plain))
    blank = r"[\s\pZ]"
    pattern = "|".join(f"{blank}+".join(map(re.escape, text.split())) for text in ["", *headings])
    found = pc.match_substring_regex(cells.column(at), f"^{blank}*({pattern}){blank}*$")
    return _view(found.cast(pa.uint8())).view(bool)
