"""Divides calibration data into what the codes are fitted to, and what judges them."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tritbm.compression.answers import Answers, answers_of
from tritbm.compression.sampling import chosen_rows, some_rows
from tritbm.errors import InputError
from tritbm.network import FloatNetwork
from tritbm.samples import Integers
from tritbm.splitting import Splitter

LEAST_SAMPLES = 32
"""Fewer can neither give a range nor judge a result."""

_HELD_OUT_SHARE = 0.25


class Trial(NamedTuple):
    """`samples`, a float model's `answers` to them, and the rows of each side.

    `origins` says where each sample lay in the calibration data, and is −1 for any other.
    """

    samples: NDArray[Any]
    answers: Answers
    fitted: Integers
    held_out: Integers
    origins: Integers


@dataclass(frozen=True)
class Calibration:
    """Samples as `network.to_samples` gives them, with what `Splitter` should know of them.

    With `validation` samples, none is held out.
    """

    samples: NDArray[Any]
    groups: NDArray[Any] | None = None
    places: Any = None
    validation: NDArray[Any] | None = None

    def trial(self, network: FloatNetwork) -> Trial | None:
        """None if the samples are too few. Of very many, it takes only some."""
        if len(self.samples) < LEAST_SAMPLES:
            return None
        rows = chosen_rows(len(self.samples), network)
        samples = self.samples[rows]
        if self.validation is not None:
            others = some_rows(self.validation, network)
            samples = np.concatenate([samples, others], dtype=_common_type(samples, others))
            fitted, held_out = np.split(np.arange(len(samples)), [len(rows)])
            origins = np.append(rows, np.full(len(others), -1))
            return Trial(samples, answers_of(network, samples), fitted, held_out, origins)
        answers, window = answers_of(network, samples), network.input_format.window
        splitter = Splitter(
            samples,
            answers.outputs.argmax(axis=1) if network.task == "classifier" else None,
            None if self.groups is None else self.groups[rows],
            rows if self.places is None else self.places[rows],
            window.overlap if window else 0,
        )
        return Trial(samples, answers, *splitter.split(_HELD_OUT_SHARE), rows)


def _common_type(samples: NDArray[Any], others: NDArray[Any]) -> np.dtype[Any]:
    if (samples.dtype == np.uint8) != (others.dtype == np.uint8):
        raise InputError(
            "of the calibration and the validation data, one is bytes and the other is not. "
            "Save both in the same way."
        )
    return np.result_type(samples, others)
