"""What `fit` gives back: the model, and how it did on samples that it never learnt from."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritbm.io.atomic import PathName
from tritbm.layers import TernaryLayer
from tritbm.learn.finetune.detector import describe_alarm
from tritbm.learn.fit.scoring import HeldOutScore
from tritbm.metrics import ClassMetrics, RegressionMetrics
from tritbm.network import TernaryNetwork
from tritbm.text import printable


def say_use(unlabelled: int, pretrained: bool) -> str:
    """What became of so many samples with no label."""
    use = "and for pre-training" if pretrained else "only: this model began with random weights"
    return f"Samples with no label: {unlabelled:,}. They were used for the encoding {use}."


_DESCRIPTIONS = {
    "stepped": ", whose first layer is steps",
    "patterns": ", which counts patterns",
    "convolutional": ", of trained convolutions",
    "limits": ", which watches the limits of levels and relations",
}


@dataclass(frozen=True, eq=False, repr=False)
class FitResult:
    """A model from `tritbm.fit`. It prints as the report of the command.

    Parameters
    ----------
    network : the model, ready for `predict` and for hardware.
    metrics : how a classifier or a regressor did on the held-out samples, if there were any.
    false_alarm : the share of normal samples that a detector is expected to flag.
    training_samples : how many samples it learnt from.
    held_out : the indices, from 0, of the samples that were held out, or of the validation data's.
    candidate : which kind of network did best: "plain", "cautious", "pre-trained" or "stepped";
        "patterns" or "convolutional"; "limits" or "denoising", for a detector; or "one-bit",
        for the wired core.
    epochs : its passes over the data in fine-tuning.
    unlabelled_samples : how many samples had no label. They are not among those above.
    pretraining_samples : how many samples, with labels or none, were at hand for the RBMs that
        it started from. It is 0 if it started from random weights.
    held_out_score : the score's `value`, and its 95% interval from `low` to `high`.
    split : what was held out, in words. It is empty for the user's own validation data.
    folds : how many other models gave the held-out answers, if this one learnt from everything.

    Examples
    --------
    >>> import numpy as np, tritbm
    >>> volts = np.linspace(-5, 5, 200)[:, None]
    >>> result = tritbm.fit(volts, 3 * volts[:, 0], epochs=30, hidden=[16], verbose=False)
    >>> result.network.task, result.held_out_score.low > 0.9
    ('regressor', True)
    """

    network: TernaryNetwork
    metrics: ClassMetrics | RegressionMetrics | None
    false_alarm: float | None
    training_samples: int
    held_out: NDArray[np.intp]
    candidate: str
    epochs: int
    unlabelled_samples: int = 0
    pretraining_samples: int = 0
    held_out_score: HeldOutScore | None = None
    split: str = ""
    folds: int = 0

    def predict(self, X: Any) -> NDArray[Any]:
        """The hardware's own answers for raw data: classes, numbers, or −1 for an anomaly."""
        return self.network.predict(X)

    def save(self, path: PathName) -> None:
        """Write the model file."""
        self.network.save(path)

    def to_json(self) -> dict[str, Any]:
        network = self.network
        facts: dict[str, Any] = {
            "shape": network.shape,
            "task": network.task,
            "trits": self._trits,
            "candidate": self.candidate,
            "epochs": self.epochs,
            "training_samples": self.training_samples,
            "validation_samples": len(self.held_out),
            "unlabelled_samples": self.unlabelled_samples,
            "pretraining_samples": self.pretraining_samples,
            "split": self.split,
            "folds": self.folds,
            "held_out_score": None,
        }
        if score := self.held_out_score:
            facts["held_out_score"] = {
                name: getattr(score, name) if math.isfinite(getattr(score, name)) else None
                for name in ("value", "low", "high")
            }
        if self.false_alarm is not None:
            facts |= {"threshold": network.threshold, "false_alarm": self.false_alarm}
        return (self.metrics.to_json() if self.metrics else {}) | facts

    @property
    def _trits(self) -> list[int]:
        return [layer.trits for layer in self.network.chain if isinstance(layer, TernaryLayer)]

    def __str__(self) -> str:
        network = self.network
        kind = network.task if self.false_alarm is None else "anomaly detector"
        first = _DESCRIPTIONS.get(self.candidate, "")
        passes = "" if self.candidate in ("patterns", "limits") else f", for {self.epochs:,} epochs"
        lines = [
            f"A ternary {kind}, {network.shape}{first}. "
            f"Trits a weight, by layer: {', '.join(map(str, self._trits))}.",
            f"It learnt from {self.training_samples:,} samples{passes}.",
        ]
        if self.unlabelled_samples:
            lines.append(say_use(self.unlabelled_samples, self.pretraining_samples > 0))
        lines += self.split.splitlines()
        unseen = f"{len(self.held_out):,} {'held-out' if self.split else 'validation'} samples"
        if self.false_alarm is not None:
            lines.append(f"Its threshold was set on {unseen}.")
            lines.append(describe_alarm(network, self.false_alarm))
        elif self.held_out_score:
            lines.append(f"On {unseen}:\n{self.metrics}")
            lines.append(self.held_out_score.describe(bool(network.classes)))
        else:
            lines.append("Nothing was held out, so there is no figure for new data.")
        return printable("\n".join(lines))

    __repr__ = __str__
