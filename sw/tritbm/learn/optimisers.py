"""The two ways in which a parameter follows its gradient."""

import math
from functools import lru_cache

import numpy as np

from tritbm.learn.kernels import MEAN_DECAY, SQUARE_DECAY, adam_step, momentum_step
from tritbm.learn.units import Float32


class Momentum:
    """Moves a contiguous array `values` in place, along the directions that it is given."""

    def __init__(self, values: Float32, rate: float, momentum: float, decay: float = 0.0) -> None:
        self._values = values.reshape(-1)
        self._velocity = np.zeros_like(self._values)
        self._rate = rate
        self._momentum = np.float32(momentum)
        self._decay = np.float32(rate * decay)

    @property
    def state(self) -> list[Float32]:
        """The live arrays that a checkpoint must keep."""
        return [self._values, self._velocity]

    def step(self, direction: Float32, batch_size: int) -> None:
        """Follow a `direction` that is a sum over `batch_size` samples."""
        rate = np.float32(self._rate / batch_size)
        momentum_step(
            self._values, self._velocity, direction.ravel(), rate, self._momentum, self._decay
        )


class Adam:
    """Moves a contiguous array `values` in place, against its `gradient`, with decoupled decay.

    It learns at `speed` times the rate that is due.
    """

    gradient: Float32

    def __init__(self, values: Float32, speed: float = 1.0, decay: float = 0.0) -> None:
        self.values, self._speed, self._decay = values, speed, decay / speed
        flat = values.reshape(-1)
        self.state = [flat, np.zeros_like(flat), np.zeros_like(flat)]

    def step(self, rate: float, steps_taken: int) -> None:
        """Take the step that follows `steps_taken` earlier ones."""
        rate *= self._speed
        corrected = rate * _correction(steps_taken + 1)
        adam_step(*self.state, self.gradient.ravel(), corrected, rate * self._decay)


@lru_cache(maxsize=1)
def _correction(steps: int) -> float:
    """For running means that began at zero. Every parameter asks for the same one in turn."""
    return math.sqrt(1 - float(SQUARE_DECAY) ** steps) / (1 - float(MEAN_DECAY) ** steps)
