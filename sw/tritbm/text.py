"""Plain text for a terminal, as results print in Python and on the command line alike."""

import re
from collections.abc import Iterable, Sequence


def printable(text: str) -> str:
    """Spells out control characters, so that a name from a file cannot drive the terminal."""
    shown = {ord(c): c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in set(text)}
    return text.translate(shown)


def one_line(text: str) -> str:
    """`printable`, with its line breaks spelt out too."""
    return printable(text).replace("\n", r"\n")


def some(texts: Iterable[str], most: int) -> str:
    """The first so many, with commas between them, and the number of the rest."""
    every = list(texts)
    return ", ".join(every[:most]) + (f" and {len(every) - most:,} more" if every[most:] else "")


def table(rows: Sequence[Sequence[object]]) -> str:
    """Lines up `rows` in columns."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def natural_order(name: str) -> list[tuple[int, str]]:
    """A sorting key under which `W2` comes before `W10`."""
    parts = re.split(r"([0-9]+)", name)
    return [(len(p.lstrip("0")), p.lstrip("0")) if i % 2 else (0, p) for i, p in enumerate(parts)]
