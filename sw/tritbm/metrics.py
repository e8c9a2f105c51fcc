"""How good a model's answers are. Each result prints as a table."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tritbm.encoding.spelling import as_word
from tritbm.errors import InputError
from tritbm.labels import as_targets, class_indices, comparable, labelled_pairs
from tritbm.samples import Floats, Integers
from tritbm.text import one_line, table

if TYPE_CHECKING:
    from tritbm.network import Network


@dataclass(frozen=True, eq=False, repr=False)
class ClassMetrics:
    """A classifier's hits and misses. `measure` makes one.

    Parameters
    ----------
    classes : the model's classes.
    actual, predicted, hits : (C,) the samples of each class, those called so, and those of both.
    unlabelled : the samples that had no label, and are in no figure.

    Examples
    --------
    >>> class_metrics(["ok", "ok", "ok", "worn"], ["ok", "ok", "worn", "worn"], ["ok", "worn"])
    Accuracy: 75.00% (3 of 4). Balanced accuracy: 75.00%.
    class  samples  recall   precision
    ok     2        100.00%  66.67%
    worn   2        50.00%   100.00%
    """

    classes: tuple[Any, ...]
    actual: Integers
    predicted: Integers
    hits: Integers
    unlabelled: int = 0

    @property
    def accuracy(self) -> float:
        return float(self.hits.sum() / self.predicted.sum())

    @property
    def balanced_accuracy(self) -> float:
        """The mean recall of the classes that occur, so that a rare one counts as much as any."""
        return float(np.nanmean(self.recall))

    @property
    def recall(self) -> Floats:
        """(C,) the share of each class that was found. NaN for one that does not occur."""
        return _ratio(self.hits, self.actual)

    @property
    def precision(self) -> Floats:
        """(C,) the share of each answer that was right. NaN for one that was never given."""
        return _ratio(self.hits, self.predicted)

    @property
    def unknown_labels(self) -> int:
        """The samples whose label is none of the classes. They count as wrong."""
        return int(self.predicted.sum() - self.actual.sum())

    def to_json(self) -> dict[str, Any]:
        names = [str(name) for name in self.classes]
        return {
            "accuracy": self.accuracy,
            "correct": int(self.hits.sum()),
            "balanced_accuracy": self.balanced_accuracy,
            "recall": dict(zip(names, map(_or_none, self.recall), strict=True)),
            "precision": dict(zip(names, map(_or_none, self.precision), strict=True)),
            "unknown_labels": self.unknown_labels,
            "unlabelled_samples": self.unlabelled,
        }

    def __repr__(self) -> str:
        shares = (map(_percent, each) for each in (self.recall, self.precision))
        names = (one_line(str(name)) for name in self.classes)
        rows = zip(names, map("{:,}".format, self.actual), *shares, strict=True)
        lines = [
            f"Accuracy: {self.accuracy:.2%} ({self.hits.sum():,} of {self.predicted.sum():,}). "
            f"Balanced accuracy: {self.balanced_accuracy:.2%}.",
            table([("class", "samples", "recall", "precision"), *rows]),
        ]
        if unknown := self.unknown_labels:
            lines.append(f"Labels unknown to the model, which count as wrong: {unknown:,}.")
        return "\n".join(lines) + _left_out(self.unlabelled)


@dataclass(frozen=True, eq=False, repr=False)
class RegressionMetrics:
    """A regressor's errors. `measure` makes one. `r2`, `rmse` and `mae` are means over targets.

    Parameters
    ----------
    targets : the name of each number that the model gives.
    variances : (J,) of the true values.
    squared_errors, absolute_errors : (J,) the mean of each.
    unlabelled : the samples that had no label, and are in no figure.

    Examples
    --------
    >>> regression_metrics([1, 2, 5, 4], [1, 2, 3, 4], ["wear"])
    target  R²      RMSE  MAE
    wear    0.2000  1     0.5
    """

    targets: tuple[str, ...]
    variances: Floats
    squared_errors: Floats
    absolute_errors: Floats
    unlabelled: int = 0

    @property
    def r2(self) -> float:
        """The share of the variance that is explained: 1 is perfect, and the mean would score 0."""
        return float(self._columns["r2"].mean())

    @property
    def rmse(self) -> float:
        """The root of the mean squared error, in the target's own unit."""
        return float(self._columns["rmse"].mean())

    @property
    def mae(self) -> float:
        """The mean absolute error, in the target's own unit."""
        return float(self._columns["mae"].mean())

    @property
    def _columns(self) -> dict[str, Floats]:
        r2 = 1 - _ratio(self.squared_errors, self.variances)
        return {"r2": r2, "rmse": np.sqrt(self.squared_errors), "mae": self.absolute_errors}

    def to_json(self) -> dict[str, Any]:
        by_target = {
            target: {name: _or_none(values[at]) for name, values in self._columns.items()}
            for at, target in enumerate(self.targets)
        }
        means = {"r2": _or_none(self.r2), "rmse": self.rmse, "mae": self.mae}
        return means | {"targets": by_target, "unlabelled_samples": self.unlabelled}

    def __repr__(self) -> str:
        rows = (
            (one_line(name), "-" if np.isnan(r2) else f"{r2:.4f}", f"{rmse:.4g}", f"{mae:.4g}")
            for name, r2, rmse, mae in zip(self.targets, *self._columns.values(), strict=True)
        )
        return table([("target", "R²", "RMSE", "MAE"), *rows]) + _left_out(self.unlabelled)


def measure(network: "Network", predicted: Any, labels: Any) -> ClassMetrics | RegressionMetrics:
    """Compares a classifier's or a regressor's answers with the true ones.

    Parameters
    ----------
    network : the model that gave the answers.
    predicted : what its `predict` gave.
    labels : each sample's true class or, for a regressor, its true number or numbers. Samples
        that have none are counted, and left out of the figures. For a model that takes windows,
        there may be one for each row.

    Examples
    --------
    >>> from tritbm.layers import FloatLayer
    >>> from tritbm.network import FloatNetwork
    >>> larger = FloatNetwork([FloatLayer(np.eye(2), np.zeros(2), "identity")], classes="ab")
    >>> measure(larger, larger.predict([[0.9, 0.1], [0.2, 0.4]]), ["a", "a"]).accuracy
    0.5
    """
    labels = network.input_format.by_sample(labels, len(predicted))
    if network.classes is not None:
        return class_metrics(predicted, labels, network.classes)
    if network.targets is not None:
        return regression_metrics(predicted, labels, network.targets)
    raise InputError("only a classifier or a regressor has answers to compare with labels.")


class Tally:
    """`measure`, for answers that come in parts. Its memory does not grow with them."""

    def __init__(self, network: "Network") -> None:
        self.classes, self.targets, self.unlabelled = network.classes, network.targets or (), 0
        self.pairs = Counter[tuple[Any, Any]]()
        self.parts: list[tuple[int, Any, RegressionMetrics]] = []

    def add(self, predicted: NDArray[Any], labels: Any) -> None:
        if self.classes is not None:
            if labels.dtype.kind != "U":  # No NaN equals another, so each would be counted apart.
                labels = np.ma.masked_where(labels != labels, labels)
            self.pairs.update(zip(predicted.tolist(), labels.ravel().tolist(), strict=True))
        elif count := int((rows := comparable(labels)).sum()):
            metrics = regression_metrics(predicted, labels, self.targets)
            self.parts.append(
                (count, as_targets(labels[rows]).reshape(count, -1).mean(axis=0), metrics)
            )
            self.unlabelled += metrics.unlabelled
        else:
            self.unlabelled += len(labels)

    def metrics(self) -> ClassMetrics | RegressionMetrics | None:
        """None if no sample had a label."""
        if self.pairs and self.classes:
            predicted, labels = zip(*self.pairs, strict=True)
            words = np.array(["" if label is None else as_word(str(label)) for label in labels])
            if comparable(words, self.classes).any():
                return class_metrics(predicted, words, self.classes, list(self.pairs.values()))
        if not self.parts:
            return None
        counts, means, parts = zip(*self.parts, strict=True)
        mean = partial(np.average, axis=0, weights=counts)
        variances = mean([a.variances for a in parts]) + mean(np.square(means - mean(means)))
        errors = mean([(a.squared_errors, a.absolute_errors) for a in parts])
        return RegressionMetrics(self.targets, variances, errors[0], errors[1], self.unlabelled)


def class_metrics(
    predicted: Any, labels: Any, classes: Sequence[Any], times: Any = 1
) -> ClassMetrics:
    """`predicted` and `labels` (N,) name some of the `classes`, however they spell them.

    Each pair counts so many `times`.
    """
    times = np.broadcast_to(times, len(predicted))
    pairs, labels = labelled_pairs(np.arange(len(predicted)), labels, classes)
    predicted, counts = np.asarray(predicted)[pairs], times[pairs]
    answers, truths = class_indices(predicted, classes), class_indices(labels, classes)
    actual, called, hits = (
        np.bincount(found[rows], counts[rows], len(classes)).astype(np.int64)
        for found, rows in [
            (truths, truths >= 0),
            (answers, answers >= 0),
            (answers, answers == truths),
        ]
    )
    return ClassMetrics(tuple(classes), actual, called, hits, int(times.sum() - counts.sum()))


def confusion_counts(predicted: Any, labels: Any, classes: Sequence[Any]) -> Integers:
    """How often each label gets each class, (C, C). Labels that are no class share one more row."""
    pairs = labelled_pairs(predicted, labels, classes)
    answers, truths = (class_indices(each, classes) for each in pairs)
    counts = np.zeros((len(classes) + int((truths < 0).any()), len(classes)), np.int64)
    np.add.at(counts, (truths, answers), 1)
    return counts


def regression_metrics(predicted: Any, targets: Any, names: Sequence[str]) -> RegressionMetrics:
    """`predicted` and `targets` are (N, J), or (N,) if there is only one name."""
    count = len(predicted)
    predicted, targets = labelled_pairs(predicted, targets)
    truths = as_targets(targets).reshape(len(predicted), -1)
    if truths.shape[1] != len(names):
        raise InputError(
            f"the model gives {len(names):,} numbers a sample, but the labels have "
            f"{truths.shape[1]:,}. Give an array with a column for each."
        )
    errors = np.reshape(predicted, truths.shape) - truths
    means = np.square(errors).mean(axis=0), np.abs(errors).mean(axis=0)
    return RegressionMetrics(tuple(names), truths.var(axis=0), *means, count - len(truths))


def _left_out(unlabelled: int) -> str:
    return f"\nSamples with no label, which are in no figure: {unlabelled:,}." if unlabelled else ""


def _ratio(above: NDArray[Any], below: NDArray[Any]) -> Floats:
    return np.asarray(above / np.where(below > 0, below, np.nan))


def _or_none(value: Any) -> float | None:
    return None if np.isnan(value) else float(value)


def _percent(share: float) -> str:
    return "-" if np.isnan(share) else f"{share:.2%}"
