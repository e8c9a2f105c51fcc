"""What the trainer asks of a layer, and the layers that only disturb what passes through."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tritbm.layers import BYTE, Levels
from tritbm.learn.optimisers import Adam
from tritbm.learn.units import Float32

# Random bytes are far quicker to draw than normal numbers, and serve as well.
_RANDOM_BYTE_DEVIATION = 256 / math.sqrt(12)


class Step(NamedTuple):
    """Where a run stands: the steps taken, their share of it, and the rate that is due."""

    taken: int
    progress: float
    rate: float
    rng: np.random.Generator


class TrainableLayer(ABC):
    """A forward and a backward pass over one batch, in float32.

    Attributes
    ----------
    parameters : what follows a gradient.
    buffers : the other live arrays that one step hands on to the next.
    learns_until : the share of a run after which it stays as it is.
    has_units_to_spare : whether dropout may follow it.
    """

    parameters: Sequence[Adam] = ()
    buffers: Sequence[Float32] = ()
    learns_until = 0.0
    has_units_to_spare = False

    @abstractmethod
    def forward(self, inputs: Float32, step: Step) -> Float32:
        """Inputs (N, I) to outputs (N, J). It keeps what `backward` needs."""

    def backward(self, gradient: Float32) -> None:
        """Set each parameter's gradient from that of the outputs (N, J), which it may overwrite."""
        self._gradient = gradient

    def input_gradient(self) -> Float32:
        """(N, I), after `backward`. The lowest layer that learns is spared this work."""
        return self._gradient

    def update(self, step: Step) -> None:
        for parameter in self.parameters:
            parameter.step(step.rate, step.taken)


class InputNoise(TrainableLayer):
    """Adds `noise` times each input's deviation (I,), and rounds to what a network `takes`."""

    def __init__(self, deviations: Float32, noise: float, takes: Levels) -> None:
        self._sizes, self._takes = deviations * (noise / _RANDOM_BYTE_DEVIATION), takes

    def forward(self, inputs: Float32, step: Step) -> Float32:
        if self._sizes.any():
            draws = np.frombuffer(step.rng.bytes(inputs.size), np.int8).reshape(inputs.shape)
            noisy: Float32 = draws * self._sizes
            inputs = np.add(noisy, inputs, out=noisy)
        return self.rounded(inputs)

    def rounded(self, values: Float32) -> Float32:
        if self._takes == BYTE:
            return values
        return self._takes.values(self._takes.from_bytes(BYTE.nearest(values))).astype(np.float32)


class Dropout(TrainableLayer):
    """Leaves out a `share` of its inputs, and scales the others so that each keeps its mean."""

    def __init__(self, share: float) -> None:
        self._kept = np.float32(1 - share)

    def forward(self, inputs: Float32, step: Step) -> Float32:
        self.mask = (step.rng.random(inputs.shape, np.float32) < self._kept) / self._kept
        return np.asarray(inputs * self.mask)

    def input_gradient(self) -> Float32:
        return np.asarray(np.multiply(self._gradient, self.mask, out=self._gradient))
