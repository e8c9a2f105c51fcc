"""What each kind of model minimises."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from tritbm.layers import OutputScale
from tritbm.learn.examples import Part
from tritbm.learn.units import Float32, one_hot, softmax


class Loss(Protocol):
    def gradient(self, outputs: Float32, inputs: Float32, batch: Part) -> Float32:
        """Of each sample's loss, with respect to the network's `outputs` (N, J)."""


@dataclass(frozen=True)
class CrossEntropy:
    """Of the softmax of the outputs. The share `smoothing` of each label goes to all classes."""

    smoothing: float = 0.0

    def gradient(self, outputs: Float32, inputs: Float32, batch: Part) -> Float32:
        assert batch.targets is not None
        wanted = (1 - self.smoothing) * one_hot(batch.targets, outputs.shape[1])
        return np.asarray(softmax(outputs) - wanted - self.smoothing / outputs.shape[1])


@dataclass(frozen=True)
class TargetError:
    """Half the squared distance to a regressor's targets, in the unit that `scale` starts from."""

    scale: OutputScale

    def wanted(self, batch: Part) -> Float32:
        assert batch.targets is not None
        return np.asarray((batch.targets - self.scale.offsets) / self.scale.scales, np.float32)

    def gradient(self, outputs: Float32, inputs: Float32, batch: Part) -> Float32:
        return outputs - self.wanted(batch)


class ReconstructionError:
    """Half the squared distance to the inputs.

    With `trim`, it is to the inputs clipped to the range that leaves that share of the `typical`
    ones (N, I) out at each end. A rare level is then never rebuilt, however smooth the reading is.
    """

    def __init__(self, typical: Float32, trim: float) -> None:
        self._ends = np.quantile(typical, [trim, 1 - trim], axis=0) if trim else None

    def wanted(self, inputs: Float32) -> Float32:
        return inputs if self._ends is None else inputs.clip(*self._ends.astype(np.float32))

    def gradient(self, outputs: Float32, inputs: Float32, batch: Part) -> Float32:
        return outputs - self.wanted(inputs)


def standard_scale(training: Part) -> OutputScale:
    """Targets are learnt in standard deviations from their mean."""
    targets = training.targets
    assert targets is not None
    # A constant target has no spread, and its scale then only has to make the output negligible.
    least = np.maximum(1e-9 * np.abs(targets).max(axis=0), 1e-30)
    return OutputScale(np.maximum(targets.std(axis=0), least), targets.mean(axis=0))
