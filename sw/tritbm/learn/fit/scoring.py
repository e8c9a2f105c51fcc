"""What to expect of a model on new data, judging by samples that it never learnt from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

from tritbm.labels import class_indices
from tritbm.learn.examples import Examples, Part
from tritbm.samples import Floats

_UPPER_QUANTILE = 0.975
# Folds learn from each other's samples, and the model is none of theirs. So the spread of their
# errors shows only about half of the variance, by the coverage in bench/intervals.py.
_VARIANCE_OF_FOLDS = 2


@dataclass(frozen=True)
class HeldOutScore:
    """An accuracy as a share, or R².

    Attributes
    ----------
    value, low, high : the score, and its 95% interval. One sample gives R² no finite interval.
    guess, guess_score : the commonest class or the mean, and the score of always answering that.
    worst_group, worst_score : if groups, or stretches of drifting data, were held out.
    """

    value: float
    low: float
    high: float
    guess: Any
    guess_score: float
    worst_group: str | None = None
    worst_score: float | None = None

    def describe(self, is_accuracy: bool) -> str:
        if np.isnan(self.value):
            return "The held-out values of a target are all the same, so R² says nothing."
        show = "{:.1%}".format if is_accuracy else "{:.4f}".format
        lines = [
            f"On new data, expect {'an accuracy' if is_accuracy else 'an R²'} of "
            f"{show(self.low)} to {show(self.high)} (95% interval)."
        ]
        if self.worst_group is not None:
            lines.append(f"The worst group, {self.worst_group}, scores {show(self.worst_score)}.")
        guess = f"commonest answer, {self.guess}," if is_accuracy else "mean"
        lines.append(f"Always giving the {guess} scores {show(self.guess_score)}.")
        return "\n".join(lines)


def held_out_score(
    data: Examples, source: Examples, held: Part, answers: NDArray[Any], folds: int
) -> HeldOutScore:
    """The score of the `answers` for `held`, a part of `source`, from so many models of `data`."""
    assert held.targets is not None and data.training.targets is not None
    splitter, rows = source.splitter, source.training.find(held)
    blocks = splitter.blocks(len(held) / len(source.training) / max(folds, 1))[rows]
    _, firsts, blocks = np.unique(blocks, return_index=True, return_inverse=True)
    widening = _VARIANCE_OF_FOLDS if folds > 1 else 1
    if data.classes:
        losses = 1.0 * (class_indices(answers, data.classes) != held.targets)
        commonest = np.bincount(data.training.targets).argmax()
        guess, guess_score = data.classes[commonest], np.mean(held.targets == commonest)
        low, high = accuracy_interval(losses, blocks, splitter.distinct(rows), widening)
    else:
        guess, variances = data.training.targets.mean(axis=0), held.targets.var(axis=0)
        variances = np.where(variances > 0, variances, np.nan)
        errors = np.square(answers.reshape(len(held), -1) - held.targets) / variances
        spreads = np.square(held.targets - held.targets.mean(axis=0)) / variances
        losses, guess_score = (
            errors.mean(axis=1),
            1 - np.mean((held.targets - guess) ** 2 / variances),
        )
        low, high = r2_interval(errors, spreads, blocks, widening)
    worst: Sequence[Any] = ()
    if splitter.by_group or splitter.drifts:
        scores = 1 - np.bincount(blocks, losses) / np.bincount(blocks)
        name = f"stretch {scores.argmin() + 1} of {len(scores)}"
        if splitter.by_group and held.groups is not None:
            name = source.group_names[held.groups[firsts[scores.argmin()]]]
        worst = name, float(scores.min())
    return HeldOutScore(float(1 - losses.mean()), low, high, guess, float(guess_score), *worst)


def accuracy_interval(
    wrong: Floats, groups: NDArray[np.intp], distinct: int, widening: float = 1
) -> tuple[float, float]:
    """Wilson's interval, on as many independent samples as the `groups` are worth."""
    right, z = 1 - wrong.mean(), ndtri(_UPPER_QUANTILE)
    error, t = _standard_error(wrong - wrong.mean(), groups)
    count = min(distinct, right * (1 - right) / error**2) if error > 0 else distinct
    # With one group t is infinite, and the interval runs from 0 to 1.
    count *= (z / t) ** 2 / widening
    reach = z * np.sqrt(count * right * (1 - right) + z**2 / 4)
    low, high = np.clip((count * right + z**2 / 2 + [-reach, reach]) / (count + z**2), 0, 1)
    return float(min(low, right)), float(max(high, right))


def r2_interval(
    errors: Floats, spreads: Floats, groups: NDArray[np.intp], widening: float = 1
) -> tuple[float, float]:
    """For log(1 − R²), from the squared `errors` and `spreads` (N, T) in units of the variance."""
    influences = (errors - errors.mean(axis=0) * spreads).mean(axis=1)
    error, t = _standard_error(influences, groups)
    unexplained = max(errors.mean(), np.finfo(float).tiny)
    reach = t * np.sqrt(widening) * error / unexplained if t < np.inf else t
    return float(1 - unexplained * np.exp(reach)), float(1 - unexplained * np.exp(-reach))


def _standard_error(deviations: Floats, groups: NDArray[np.intp]) -> tuple[float, float]:
    """Of a mean over samples that are alike within `groups`, with Student's factor for 95%."""
    sums = np.bincount(groups, deviations)
    if len(sums) < 2:
        return 0.0, np.inf
    error = np.sqrt(len(sums) / (len(sums) - 1) * (sums @ sums)) / len(groups)
    return float(error), float(stdtrit(len(sums) - 1, _UPPER_QUANTILE))
