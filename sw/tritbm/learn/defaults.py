"""Chooses, from the data, the settings that a user has left open."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from tritbm.layers import BYTE
from tritbm.learn.examples import Part
from tritbm.samples import row_chunks

Value = TypeVar("Value")

BATCH_SIZE = 100

WIDEST_TABLE = 32


@dataclass(frozen=True)
class Length:
    """Enough epochs for `steps` updates, since small data needs more passes, within limits."""

    steps: int
    least_epochs: int
    most_epochs: int

    def epochs(self, training: Part, batch_size: int) -> int:
        enough = -(-self.steps // training.batch_count(batch_size))
        return min(max(enough, self.least_epochs), self.most_epochs)


def or_default(value: Value | None, default: Value) -> Value:
    return default if value is None else value


def is_yes_no(training: Part) -> bool:
    samples = training.samples
    parts = (samples[rows] for rows in row_chunks(*samples.shape))
    return all(np.all((part == 0) | (part == BYTE.top)) for part in parts)


def is_truth_table(training: Part) -> bool:
    """Whether it has yes/no inputs, and rows enough for most of their patterns."""
    return 2 ** training.samples.shape[1] <= 2 * len(training) and is_yes_no(training)
