"""Labels: a class or a number for each sample."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritbm import limits
from tritbm.encoding.cells import Cells
from tritbm.encoding.ranges import is_whole
from tritbm.encoding.spelling import as_word, kind_of, readings, usual_spellings
from tritbm.errors import InputError
from tritbm.io.atomic import PathName
from tritbm.io.containers.formats import (
    TABLE_FORMATS,
    identify,
    inventory,
    named_array,
    open_arrays,
    split_selector,
)
from tritbm.io.containers.stored import StoredArray, decoding, shape_text
from tritbm.io.data.options import DataOptions
from tritbm.io.data.roles import is_label_name, label_position, position_of
from tritbm.io.data.sources import Source, names_labels
from tritbm.notices import say_nothing
from tritbm.unlabelled import (
    ONLY_BLANKS,
    Mark,
    are_exact,
    as_labels,
    is_mark,
    is_usual_mark,
)

Labels = NDArray[Any]

_WHOLE = re.compile(r"-?[0-9]{1,18}")
_MOST_MIXED_CLASSES = 20
_MOST_TARGETS = 64


def read_labels(
    path: PathName, count: int | None = None, column: str | None = None, unlabelled: Mark = None
) -> Labels:
    """Labels (N,) from a file: int64, text, or float64 if there are fractions or gaps.

    A sample with no label has NaN, or empty text.

    Parameters
    ----------
    path : str or Path
        A table or a file of arrays. `FILE:NAME` picks one column or array of several.
    count : int, optional
        The number of samples, which helps to tell which array or row holds the labels, and whether
        a blank line stands for a sample.
    column : str, optional
        A table's column: its name, `first`, `last` or its number from 1.
    unlabelled : str or number, optional
        A label that means none, such as -1.

    Examples
    --------
    >>> _ = Path("labels.csv").write_text("id,species\\n1,cat\\n2,dog\\n")
    >>> read_labels("labels.csv").tolist()
    ['cat', 'dog']
    """
    file, key = split_selector(path)
    kind = identify(file)
    if kind in TABLE_FORMATS:
        return _from_table(file, key or column, count, unlabelled)
    arrays = open_arrays(file, kind)
    if key is not None:
        return from_array(named_array(arrays, key, file), unlabelled)
    found = next(iter(arrays.values())) if len(arrays) == 1 else label_array(arrays, count, "")
    if found is None:
        raise InputError(f"{file} holds {inventory(arrays)}. Name the labels, as in {file}:NAME.")
    return from_array(found, unlabelled)


def label_array(
    arrays: Mapping[str, StoredArray], count: int | None, data: str
) -> StoredArray | None:
    """The one array that is named as labels and can go with the `count` samples called `data`."""
    fitting = [k for k, a in arrays.items() if names_labels(k) and count in (None, *a.shape)]
    if len(fitting) > 1:
        part = re.search("train|test|val", data.rpartition(":")[2].lower())
        fitting = [key for key in fitting if part and part[0] in key.lower()]
    return arrays[fitting[0]] if len(fitting) == 1 else None


def from_array(array: StoredArray, unlabelled: Mark = None) -> Labels:
    """Takes a vector, a row, a column, one-hot rows, or a regressor's several targets (N, J)."""
    if len(array.long_axes) > 2 or array.dtype.kind not in "buifUSO" or not array.size:
        raise _not_labels(array)
    limits.check_sample_count(max(array.shape, default=1), array.name)
    values = np.array(array.read()).reshape(array.long_axes or 1)
    if values.ndim == 2:
        if array.is_numeric and _is_one_hot(values):
            return np.asarray(values.argmax(axis=1))
        fractions = values.dtype.kind == "f" and not is_whole(np.nan_to_num(values))
        if not fractions or values.shape[1] > _MOST_TARGETS:
            raise _not_labels(array)
    if not array.is_numeric:
        with decoding(array.name):
            texts = [t.decode() if isinstance(t, bytes) else t for t in values.tolist()]
        return from_words([as_word(text) for text in texts], array.name, unlabelled)
    if np.isinf(values).any():
        raise InputError(f"{array.name} holds infinity. Mend it, or use NaN for no label.")
    return _narrowed(as_labels(values, unlabelled))


def _narrowed(values: NDArray[Any]) -> Labels:
    is_exact = np.can_cast(values.dtype, np.int64) or are_exact(values)
    if values.dtype.kind == "u" and not is_exact:
        return values.astype(str)
    return values.astype(np.int64 if is_exact else np.float64)


def _is_one_hot(rows: NDArray[Any]) -> bool:
    return bool(np.isin(rows, (0, 1)).all() and (np.count_nonzero(rows, axis=1) == 1).all())


def _not_labels(array: StoredArray) -> InputError:
    return InputError(
        f"{array.name} holds {shape_text(array.shape)} of {array.dtype}, which are not labels. "
        "Give one number, name or one-hot row for each sample."
    )


def from_words(words: Any, source: str, unlabelled: Mark = None) -> Labels:
    """From words, or what `label_cells` gave: numbers if they all are, so that files are alike."""
    if isinstance(words, np.ndarray) and words.dtype.kind != "O":
        return _narrowed(as_labels(words, unlabelled))
    places: dict[Any, int] = defaultdict(itertools.count().__next__)
    codes = np.fromiter(map(places.__getitem__, words), np.intp, len(words))
    counts = dict(zip(places, np.bincount(codes).tolist(), strict=True))
    amounts = {key for key in counts if not isinstance(key, str)}
    spelt = {a: as_word(str(a).replace("nan", "")) if a in amounts else a for a in counts}
    gaps = _gaps(set(spelt.values()), unlabelled)
    usual = usual_spellings(Counter({b: counts[a] for a, b in spelt.items() if b not in gaps}))
    values: dict[str, Any] = {word: int(word) for word in usual if _WHOLE.fullmatch(word)}
    numbers = np.array(list(set(values.values())))
    dtype: Any = np.float64 if gaps or amounts else np.int64
    if amounts and all("." in readings(word) for word in usual):
        values = {word: readings(word)["."] for word in usual}
    elif len(numbers) < len(usual) or (gaps and not are_exact(numbers)):
        values, dtype = usual | dict.fromkeys(gaps, ""), f"U{max(map(len, usual))}"
        limits.check_loaded_size(len(words) * np.dtype(dtype).itemsize, source)
    labels = np.array([values.get(word, np.nan) for word in spelt.values()], dtype)
    return labels.take(codes)


def _gaps(words: set[str], unlabelled: Mark) -> set[str]:
    """Those that stand for no label. Among other words, `NA` may be North America."""
    gaps = {word for word in words if not word or is_mark(word, unlabelled)}
    usual = set(filter(is_usual_mark, words))
    plain = all(kind_of(word) in ("number", "flag") for word in words - gaps - usual)
    return gaps | usual if plain and unlabelled != ONLY_BLANKS else gaps


def label_cells(cells: Cells, position: int, unlabelled: Mark) -> NDArray[Any]:
    """A block's labels: amounts as numbers, and any others as words."""
    if (plain := cells.plain(position)) is not None and not is_whole(np.nan_to_num(plain)):
        return cells.numbers([position], missing=True)[:, 0]
    words = cells.words(position, missing=True)
    gaps = _gaps(distinct := set(words.tolist()), unlabelled)
    kinds = Counter(map(kind_of, distinct := distinct - gaps))
    # A stray word among many numbers is a mistake; beside a few, it is a class such as `other`.
    numeric = kinds["number"] > _MOST_MIXED_CLASSES * kinds["word"] and any(map(readings, distinct))
    if not numeric or all(_WHOLE.fullmatch(a) or kind_of(a) == "missing" for a in distinct):
        return words
    # Floats would not tell serial numbers of twenty digits apart.
    are_digits = all(map(str.isdecimal, set(cells.distinct(position)[1]) - gaps))
    return words if are_digits else cells.parsed(position, gaps)


def _from_table(path: Path, column: str | None, count: int | None, unlabelled: Mark) -> Labels:
    from tritbm.io.data.label_lists import with_blank_lines
    from tritbm.io.data.tables import open_table

    def labels_in(table: Source, position: int) -> Labels:
        parts = [label_cells(cells, position, unlabelled) for cells in table.blocks()]
        return from_words(np.concatenate(parts), table.name, unlabelled)

    if count and (listing := with_blank_lines(path, count)):
        return labels_in(listing, 0)
    bare = open_table(path, identify(path), DataOptions(header=False, skip_rows=0), (), say_nothing)
    if column is None and bare.width == count and bare.count == 1:
        words = [bare.first.words(at, True)[0] for at in range(bare.width)]
        return from_words(words, str(path), unlabelled)
    table = open_table(path, identify(path), DataOptions(), (), say_nothing)
    if table.width > 1:
        return labels_in(table, position_of(column, table) if column else label_position(table))
    # One name that occurs only in the first row looks just like a header.
    is_a_label = table.names and not is_label_name(table.names[0]) and bare.count == count
    return labels_in(bare if is_a_label and table.first.kind(0) == "word" else table, 0)
