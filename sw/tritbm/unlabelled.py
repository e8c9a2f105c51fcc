"""Finds the samples that have no label.

Among labels, NaN, None and empty text stand for none. Any other mark, such as scikit-learn's −1,
could be a class, so its user must name it.
"""

import re
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritbm.encoding.ranges import is_whole
from tritbm.encoding.spelling import as_word, kind_of, quoted, word_key
from tritbm.errors import InputError, parameter

Mark = str | float | None
"""The label that stands for none. `ONLY_BLANKS` says that no label does."""

ONLY_BLANKS = "blank"

_USUAL_MARK = re.compile(r"(?i)#?n/?a|<na>|nan|null|\?|unlabell?ed")


def has_label(labels: Any) -> NDArray[np.bool_]:
    """For each sample, (N,). Of several targets (N, T), any one will do."""
    values = np.atleast_1d(as_labels(labels))
    if values.dtype.kind == "f":
        blank = np.isnan(values)
    elif values.dtype.kind in "UO":
        blank = np.vectorize(_is_blank, [bool])(values)
    else:
        return np.ones(len(values), bool)
    return ~np.asarray(blank.all(axis=tuple(range(1, blank.ndim))))


def _is_blank(label: Any) -> bool:
    if isinstance(label, str):
        return not label.strip()
    # pandas's NA is neither equal nor unequal to itself.
    return label is None or str(label) in ("nan", "<NA>")


def as_labels(labels: Any, unlabelled: Mark = None) -> NDArray[Any]:
    """An array, with NaN or None for each label that is masked, or is the mark `unlabelled`."""
    values = np.asarray(labels)
    if values.dtype.kind == "U" and isinstance(labels, list | tuple) and "nan" in values:
        values = np.array(labels, object)  # NumPy has spelt out a NaN among words.
    hidden = np.ma.getmaskarray(labels) if np.ma.isMaskedArray(labels) else np.False_
    if unlabelled not in (None, ONLY_BLANKS):
        words, places = np.unique(values.astype(str), return_inverse=True)
        marked = np.array([is_mark(word, unlabelled) for word in words], bool)
        hidden = hidden | marked[places].reshape(values.shape)
    if not hidden.any():
        return values
    blank: Any = np.nan if values.dtype.kind in "uif" else None
    return np.where(hidden, blank, values)


def label_key(label: object) -> str:
    """Equal for labels that differ only in their spelling, as `-1.0` and `-1` do."""
    return word_key(as_word(str(label)))


def is_mark(word: str, unlabelled: Mark) -> bool:
    return unlabelled not in (None, ONLY_BLANKS) and label_key(word) == label_key(unlabelled)


def is_usual_mark(word: str) -> bool:
    """True of what programs and people write for no label, such as `NA` and `?`."""
    return _USUAL_MARK.fullmatch(word) is not None


def given_labels(labels: Any) -> NDArray[Any]:
    """Only those that are there, in the type that they would have had without the gaps."""
    values, present = as_labels(labels), has_label(labels)
    if present.all():
        return values
    if not present.any():
        raise InputError(f"none of the {len(values):,} samples has a label. Give some of them one.")
    values = values[present]
    if values.dtype.kind == "O":
        values = np.array(values.tolist())
    return values.astype(np.int64) if values.dtype.kind == "f" and are_exact(values) else values


def are_exact(values: NDArray[Any]) -> bool:
    """True of whole numbers so small that floats tell them all apart."""
    return bool((np.abs(values.astype(float)) < 2.0**53).all()) and is_whole(values)


def refuse_doubtful_marks(labels: Any, amounts: bool, classes: Sequence[Any] | None = None) -> None:
    """Refuses a label that may well stand for none, unless it is one of a model's own `classes`."""
    words, counts = np.unique(given_labels(labels).astype(str), return_counts=True)
    # Without the mark there must be something left to tell apart, so −1 and +1 are two classes.
    if len(words) < 3:
        return
    found = dict(zip(map(as_word, words), counts.tolist(), strict=True))
    doubtful = [word for word in found if is_usual_mark(word)]
    if set(map(kind_of, found)) == {"number", "missing"}:
        doubtful += [word for word in found if kind_of(word) == "missing"]
    if [word for word in found if re.match(r"-\.?\d", word)] == ["-1"]:
        amounts = amounts or any(re.fullmatch(r"\d*\.\d+", word) for word in found)
        doubtful += ["-1"] if not amounts or found["-1"] == counts.max() else []
    for mark in sorted(set(doubtful) - {as_word(str(name)) for name in classes or ()}):
        value = -1 if mark == "-1" else mark
        fact = f"{found[mark]:,} of the {counts.sum():,} labels are {quoted(mark)}"
        say_which = (
            f"If it means no label, use {parameter('unlabelled', value)}. "
            f"If it is a true label, use {parameter('unlabelled', ONLY_BLANKS)}."
        )
        if set(found) != {"-1", "0", "1"} or 2 * found[mark] > counts.sum():
            raise InputError(f"{fact}, which could mean two things. {say_which}")
        warnings.warn(f"{fact}, which is learnt as 0 and 1 are. {say_which}", stacklevel=2)
