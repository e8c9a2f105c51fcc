"""One step of back-propagation through a chain of layers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from tritbm.learn.backprop.layers import Step, TrainableLayer
from tritbm.learn.backprop.losses import Loss
from tritbm.learn.examples import Part
from tritbm.learn.units import Float32, as_floats
from tritbm.network import Network
from tritbm.samples import Bytes


class Augmentation(Protocol):
    def apply(self, samples: Bytes, rng: np.random.Generator) -> Float32:
        """Bytes (N, I) to randomly changed values (N, I) from 0 to 1."""


@dataclass(frozen=True, kw_only=True)
class TrainingSchedule:
    """The rate rises for `warm_up` steps, or a tenth of a short run, and falls as half a cosine."""

    epochs: int
    batch_size: int
    learning_rate: float
    weight_decay: float = 0.0
    warm_up: int = 1
    distortion: Augmentation | None = None
    seed: int = 0


class Trainer(ABC):
    """Moves `layers` together, to lower their mean `loss` over the `training` samples."""

    def __init__(
        self,
        layers: Sequence[TrainableLayer],
        loss: Loss,
        schedule: TrainingSchedule,
        training: Part,
    ) -> None:
        self.layers, self._loss, self.schedule = layers, loss, schedule
        self._steps = schedule.epochs * training.batch_count(schedule.batch_size)
        self._mean_weight = 1 if training.weights is None else training.weights.mean() or 1
        buffers = [array for layer in layers for array in layer.buffers]
        parameters = [parameter for layer in layers for parameter in layer.parameters]
        self.parameters = buffers + [parameter.values for parameter in parameters]
        self.state = buffers + [array for parameter in parameters for array in parameter.state]

    def step(self, batch: Part, rng: np.random.Generator, steps_taken: int) -> None:
        progress = steps_taken / self._steps
        warmth = min(1, (steps_taken + 1) / min(self.schedule.warm_up, self._steps / 10))
        rate = self.schedule.learning_rate * warmth * (1 + math.cos(math.pi * progress)) / 2
        step = Step(steps_taken, progress, rate, rng)
        for layer in self.backpropagate(batch, step):
            self.update(layer, step)

    def backpropagate(self, batch: Part, step: Step) -> Sequence[TrainableLayer]:
        """The layers that still learn, with the gradients of their parameters set."""
        distortion, samples = self.schedule.distortion, batch.samples
        values = inputs = distortion.apply(samples, step.rng) if distortion else as_floats(samples)
        for layer in self.layers:
            values = layer.forward(values, step)

        gradient = self._loss.gradient(values, inputs, batch)
        gradient /= len(batch)
        if batch.weights is not None:
            gradient *= batch.weights[:, None] / self._mean_weight
        learning = [layer for layer in self.layers if step.progress < layer.learns_until]
        for layer in reversed(self.layers):
            layer.backward(gradient)
            if layer is learning[0]:
                break
            gradient = layer.input_gradient()
        return learning

    def update(self, layer: TrainableLayer, step: Step) -> None:
        layer.update(step)

    @abstractmethod
    def network(self) -> Network:
        """A frozen copy of the layers as they stand, which takes bytes."""
