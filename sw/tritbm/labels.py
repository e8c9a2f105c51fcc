"""Tells classes from amounts, and matches labels with classes however a file spells them."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from tritbm.encoding.spelling import quoted
from tritbm.errors import InputError, parameter
from tritbm.unlabelled import as_labels, given_labels, has_label, is_mark, is_usual_mark, label_key

_FEW_CLASSES = 12
_MANY_CLASSES = 100


def choose_task(labels: Any) -> Literal["classify", "regress"]:
    """Whether labels (N,) are classes or amounts. It refuses those that could be either."""
    task = _task(np.ravel(labels))
    if task is None:
        values = np.unique(labels)
        raise InputError(
            f"the labels are {len(values):,} whole numbers from {values[0]:g} to {values[-1]:g}, "
            "which could be classes or amounts. "
            f"Say which, with {parameter('task', 'classify')} or {parameter('task', 'regress')}."
        )
    return task


def _task(labels: NDArray[Any]) -> Literal["classify", "regress"] | None:
    if labels.dtype.kind not in "uif":
        return "classify"
    values, counts = np.unique(labels.astype(float), return_counts=True)
    if (values != np.rint(values)).any():
        return "regress"
    if len(values) <= 2:
        return "classify"
    numbered = values[0] in (-1, 0, 1) and values[-1] < 1.2 * len(values) + 1
    recurring = 2 * len(values) <= len(labels)
    if len(values) <= _FEW_CLASSES and (numbered or recurring):
        return "classify"
    # Classes are of like size, or of sizes in no order. Amounts thin out away from one peak.
    evenness = 4 if len(values) <= _MANY_CLASSES else 2
    if numbered and recurring and counts.max() <= evenness * counts.min():
        return "classify"
    climb = np.abs(np.diff(counts, prepend=0, append=0)).sum()
    one_peak = climb < 2 * counts.max() + 1.5 * np.sqrt(counts).sum() and counts.argmax() > 0
    thin_tail = 5 * counts[-1] < counts.max()
    scattered = len(values) > _MANY_CLASSES or 5 * len(values) > len(labels)
    return "regress" if (one_peak and thin_tail) or (scattered and not numbered) else None


def as_targets(labels: Any) -> NDArray[np.float64]:
    """Labels as the finite numbers that a regressor learns."""
    values = np.asarray(labels)
    if values.dtype.kind not in "buif":
        for label in (label for label in values.flat if _number(label) is None):
            raise InputError(
                f"a regressor learns numbers, but the labels include {quoted(str(label))}. "
                f"Mend it, or use {parameter('task', 'classify')}."
            )
    targets = values.astype(np.float64)
    if not np.isfinite(targets).all():
        raise InputError("the labels include NaN or infinity. Give each sample a number.")
    return targets


def require_classes(labels: Any) -> None:
    """Refuses a measured quantity, of which nearly every value would become a class."""
    values = np.unique(labels)
    if values.dtype.kind == "f" and len(values) > _FEW_CLASSES and (values % 1).any():
        raise InputError(
            f"the labels are {len(values):,} different numbers with fractions, so they are no "
            f"classes. Learn them as amounts, with {parameter('task', 'regress')}."
        )


def class_indices(labels: Any, classes: Sequence[Any]) -> NDArray[np.int64]:
    """Each label's position (N,) in `classes`; −1 where it has none.

    Labels match as categories do, so `One` is `one`, and 7.0 is "7".
    """
    if not has_label(labels).all():
        raise InputError("some samples have no label, but here each needs one. Leave those out.")
    distinct, positions = np.unique(np.ravel(labels), return_inverse=True)
    found = [-1] * len(distinct)
    for key in (_number, label_key, str):
        known = {key(name): index for index, name in enumerate(classes) if key(name) is not None}
        found = [known.get(key(a), at) for a, at in zip(distinct.tolist(), found, strict=True)]
    if max(found, default=0) < 0:
        raise InputError(
            f"no label is one of the model's classes: the labels include {distinct[:3].tolist()}, "
            f"and the classes {list(classes[:3])}. Use the labels that it was trained on."
        )
    return np.array(found, np.int64)[positions]


def names_a_class(words: Iterable[str], classes: Sequence[Any]) -> bool:
    keys = set(map(label_key, classes)) | set(map(_number, classes)) - {None}
    return any(label_key(word) in keys or _number(word) in keys for word in words)


def check_label_count(labels: int, samples: int) -> None:
    if labels != samples:
        raise InputError(f"there are {labels:,} labels for {samples:,} samples.")


def comparable(labels: Any, classes: Sequence[Any] | None = None) -> NDArray[np.bool_]:
    """Which samples (N,) have a label to compare an answer with.

    A mark such as −1 or `NA` is none, unless it is one of a classifier's `classes`.
    """
    present = has_label(labels)
    if classes is None or not present.any():
        return present
    words, places = np.unique(given_labels(labels).ravel().astype(str), return_inverse=True)
    own = set(map(label_key, classes))
    marks = [
        (is_usual_mark(word) or is_mark(word, -1)) and label_key(word) not in own for word in words
    ]
    present[present] = ~np.array(marks)[places]
    return present


def labelled_pairs(
    predicted: Any, labels: Any, classes: Sequence[Any] | None = None
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The answers and the labels of the samples that are `comparable`."""
    labels = as_labels(labels) if classes is None else as_labels(labels).ravel()
    check_label_count(len(labels), len(predicted))
    rows = comparable(labels, classes)
    if not rows.any():
        raise InputError("no sample has a label, so there is nothing to compare the answers with.")
    return np.asarray(predicted)[rows], labels[rows]


def accuracy(predicted: Any, labels: Any, classes: Sequence[Any]) -> float:
    """The share of `predicted` (N,) that equals `labels` (N,), where there is a label."""
    predicted, labels = labelled_pairs(predicted, labels, classes)
    return float(np.mean(class_indices(predicted, classes) == class_indices(labels, classes)))


def _number(value: Any) -> float | None:
    try:
        return float(value)
    except (TypeError, ValueError):
        return None
