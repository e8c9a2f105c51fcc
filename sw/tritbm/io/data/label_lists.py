"""A file with one label a line, in which a blank line is a sample that has none.

Elsewhere a table's blank lines are passed over, which here would move each later label up.
"""

import csv
from itertools import islice
from pathlib import Path

from tritbm.encoding.spelling import decimal_mark, kind_of, readings
from tritbm.errors import InputError
from tritbm.io.containers.formats import Format, identify
from tritbm.io.containers.stored import decoding
from tritbm.io.data.roles import is_label_name
from tritbm.io.data.sources import Table
from tritbm.io.data.tables import frame_table
from tritbm.io.data.text_files import DELIMITERS, TextFile

_MOST_SPARE_LINES = 1000


def with_blank_lines(path: Path, count: int) -> Table | None:
    """The file's one column, if its blank lines are needed to make up `count` samples."""
    if identify(path) is not Format.TEXT:
        return None
    with decoding(path), TextFile(path).opened() as text:
        lines = [line.strip() for line in islice(text, count + _MOST_SPARE_LINES)]
        found = {line: _only_cell(line) for line in set(lines)}
    cells = [cell for line in lines if (cell := found[line]) is not None]
    filled = list(filter(None, cells))
    if len(cells) < len(lines) or len(filled) == len(cells):
        return None
    start = int(_has_header(lines, filled, count))
    if len(filled) - start >= count or (len(lines) < count and all(cells[: len(filled)])):
        return None
    # Editors leave an empty line at the end. Rows that are missing there could be missing anywhere.
    if len(lines) - start < count or any(lines[start + count :]):
        raise InputError(
            f"{path} has {len(lines) - start:,} lines of labels, counting the blank ones, but "
            f"there are {count:,} samples. Give each sample one line, even if it has no label."
        )
    import pandas as pd

    frame = pd.DataFrame({"label": cells[start:][:count]})
    return frame_table(lambda: iter([frame]), str(path), decimal_mark(filled, ";"))


def _only_cell(line: str) -> str | None:
    """None if the line has several."""
    if readings(line):
        return line
    rows = (next(csv.reader([line], delimiter=each)) or [""] for each in DELIMITERS)
    if line.startswith('"'):
        return cells[0].strip() if len(cells := max(rows, key=len)) == 1 else None
    return None if any(len(row) > 1 for row in rows) else line


def _has_header(lines: list[str], filled: list[str], count: int) -> bool:
    if lines[0] in ("", '""'):
        return False
    first, *others = filled
    kinds = set(map(kind_of, others)) - {"missing"}
    if is_label_name(first) or (kind_of(first) == "word" and kinds <= {"number", "flag"}):
        return True
    if len(lines) <= count:
        return False
    if kind_of(first) == "word":
        # With a label on every line, a name that occurs only in the first is a class.
        complete = len(filled) == count and (all(lines[:count]) or len(lines) > count + 1)
        return first not in others and not complete
    return first == "0" and lines[count] != ""  # pandas heads a nameless column with 0.
