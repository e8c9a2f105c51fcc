"""A file of text, by lines or in large pieces, and split into rows of cells."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from statistics import mode

import chardet

from tritbm import limits
from tritbm.encoding.spelling import readings
from tritbm.errors import InputError, parameter
from tritbm.io.containers.stored import open_unpacked

Row = list[str]

# In a tie the earlier wins: a file with semicolons and decimal commas also splits evenly at commas.
DELIMITERS = "\t;|,"
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")


class TextFile:
    """Each `with text.opened():` reads it from the start, or from after `skip` lines."""

    def __init__(self, path: Path, skip: int = 0) -> None:
        self.path, self.skip = path, skip
        with open_unpacked(path) as file:
            # ASCII is alike in all the encodings, so only a part with other bytes tells them apart.
            parts = islice(iter(lambda: file.read(1 << 16) + file.readline(256), b""), 1 << 10)
            sample = next((part for part in parts if not part.isascii() or b"\0" in part), b"")
        self.encoding = chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"]

    @contextmanager
    def opened(self) -> Iterator[Iterator[str]]:
        """Gives the lines. `read` may take turns with them."""
        way_out = "If it is text, such as Japanese or Russian, save it as UTF-8"
        unknown = InputError(
            f"{self.path} is neither text in a known encoding nor data. {way_out}."
        )
        if self.encoding is None:
            raise unknown
        with io.TextIOWrapper(open_unpacked(self.path), self.encoding) as file:
            self._file, self._size = file, 0
            try:
                lines = iter(self.read, "")
                for _ in zip(range(self.skip), lines, strict=False):
                    pass
                yield lines
            except UnicodeError:
                raise unknown from None

    def read(self, size: int = 0) -> str:
        """The next `size` characters, and the rest of their line."""
        text, rest = self._file.read(size), self._file.readline(limits.MAX_LINE_CHARACTERS)
        if len(rest) == limits.MAX_LINE_CHARACTERS:
            raise InputError(f"{self.path} has a row of over {len(rest):,} characters, the limit.")
        if "\0" in (text := text + rest):
            raise InputError(f"{self.path} has NUL bytes among its text. Copy or save it again.")
        self._size += len(text)
        limits.check_unpacked_size(self._size, str(self.path))
        # Files that were joined have a byte-order mark at each start.
        return text and (text.replace("\ufeff", "") or "\n")


def find_delimiter(lines: list[str], source: str, mark: str | None) -> str:
    """The one that splits the most lines evenly."""
    text = "".join(line for line in lines if line.strip() and not line.startswith("# "))
    lines = re.sub(r'\B"[^"]*"', "quoted", text).splitlines() or [""]
    if all(line.count(";") == line.endswith(";") for line in lines) and lines[-1].count(",") != 1:
        lines = [line.removesuffix(";") for line in lines]

    def even_rows(delimiter: str | None) -> int:
        counts = [len(line.split(delimiter)) - 1 for line in lines]
        usual = mode(reversed(counts[len(counts) // 2 :]))
        return counts.count(usual) if usual else 0

    best = max(DELIMITERS, key=even_rows)
    words = lines[-1].split()
    numbers = [word for word in words if readings(word) and not word.endswith(",")]
    if not even_rows(best):
        is_even = len(words) > 2 and even_rows(None) > 0.8 * len(lines) - 1
        return " " if is_even or len(numbers) > 1 else ","
    if best == "," and len(numbers) == len(words) > 1:
        return " "
    one_number_a_line = best == "," and all(readings(line) for line in lines if "," in line)
    if one_number_a_line and mark is None and "," not in lines[0] and not readings(lines[0]):
        flags = f"{parameter('decimal', ',')} or {parameter('decimal', '.')}"
        raise InputError(f"in {source}, {words[0]} could be one number or two. Use {flags}.")
    return ";" if one_number_a_line and mark == "," else best


def regular(text: str, delimiter: str) -> str:
    """Whole lines, without what only pads or ends them."""
    if delimiter != ";" and text.endswith((";", ";\n")):
        text = text.replace(";\n", "\n").removesuffix(";")
    if delimiter == " ":  # Any run of blanks is one, and a comment's `#` is no cell.
        text = "".join(" ".join(line.split()) + "\n" for line in io.StringIO(text))
        return re.sub("(?m)^# ", "#\xa0", text)
    if '"' in text and '" ' in text:  # One character is found far sooner than two.
        return re.sub(rf'(?m)(?<=[^"])" +(?={re.escape(delimiter)}|$)', '"', text)
    return text


def split(lines: Iterable[str], delimiter: str, source: str, at: int) -> Iterator[Row]:
    """The rows from number `at` on, from 0. One takes several lines if a quoted cell does."""
    lines = (regular(line, delimiter) for line in lines)
    try:
        for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True):
            yield row
            at += 1
    except csv.Error as error:
        long_cell = f"a cell of over {csv.field_size_limit():,} characters"
        other = long_cell if "limit" in str(error) else "a stray one"
        raise InputError(f"{source}, row {at + 1:,} has an unclosed quote, or {other}.") from None
