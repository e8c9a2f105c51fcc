"""One candidate network, learning round by round from one split of the data."""

from dataclasses import replace

import numpy as np

from tritbm.layers import FloatLayer
from tritbm.learn.backprop.losses import ReconstructionError
from tritbm.learn.checkpoint import History
from tritbm.learn.examples import Examples, Part
from tritbm.learn.finetune.finetuning import finetune
from tritbm.learn.fit.settings import FitSettings
from tritbm.learn.fit.starts import Starts, after_steps, new_start
from tritbm.learn.run import Run
from tritbm.learn.units import Float32, as_floats, one_hot, softmax
from tritbm.network import FloatNetwork, Network
from tritbm.samples import Floats

_SOFTENINGS = np.geomspace(0.125, 2, 9, dtype=np.float32)


class Trial:
    """Starts the layers that `settings` describe. Each `train` then fine-tunes them further."""

    def __init__(
        self,
        name: str,
        data: Examples,
        settings: FitSettings,
        run: Run,
        starts: Starts | None = None,
    ) -> None:
        self._name, self._run, self._input_format = name, run, data.input_format
        start = (starts.of if starts else new_start)(data, settings, run)
        data = replace(data, without_labels=None)
        if start.steps:
            data, settings = (
                after_steps(start.steps, data),
                replace(settings, input_bits=settings.bits),
            )
        self._data, self._settings, self._steps = data, settings, start.steps
        self._body: Network = start.body
        self._curves: History = {name: list(a) for name, a in self._body.curves.items()}
        self._rounds = 0

    def train(self, epochs: int) -> None:
        """One more round, whose rate starts afresh and falls to zero."""
        self._rounds += 1
        stage, settings = f"{self._name}, round {self._rounds}", self._settings
        start = replace(self._body, curves={})
        self._body = finetune(start, self._data, replace(settings, epochs=epochs), self._run, stage)
        for name, values in self._body.curves.items():
            self._curves.setdefault(name.replace(stage, settings.stage), []).extend(values)

    def validation_loss(self) -> float:
        """The summed squared error of the probabilities, the targets or the reconstruction."""
        network, part = self._body.on_bytes(), self._data.validation
        assert part is not None
        if network.classes:
            return _class_loss(network.transform(part.samples).astype(np.float32), part)
        if network.decoder:
            inputs = as_floats(part.samples)
            wanted = ReconstructionError(inputs, self._settings.trim or 0).wanted(inputs)
            return _summed_squares(network.reconstruct(part.samples) - wanted, part)
        assert network.output_scale is not None and part.targets is not None
        errors = network.transform(part.samples) - part.targets
        return _summed_squares(errors / network.output_scale.scales, part)

    def network(self) -> Network:
        """The whole model as it stands."""
        layers, steps = self._body.layers, self._steps
        if steps and isinstance(self._body, FloatNetwork):
            layers = (FloatLayer(steps.weights, steps.biases, steps.activation), *layers)
        elif steps:
            layers = (steps, *layers)
        return replace(
            self._body, layers=layers, input_format=self._input_format, curves=self._curves
        )


def _class_loss(logits: Float32, part: Part) -> float:
    """Accuracy is too coarse to choose by, and cross-entropy rests on a few bad misses.

    Longer training makes a network too sure of itself well before it makes its answers worse, so
    the probabilities are first softened as much as suits them.
    """
    assert part.targets is not None
    wanted = one_hot(part.targets, logits.shape[1])
    return min(_summed_squares(softmax(logits * gain) - wanted, part) for gain in _SOFTENINGS)


def _summed_squares(errors: Floats, part: Part) -> float:
    squares = np.square(errors).sum(axis=1)
    return float(squares.sum() if part.weights is None else squares @ part.weights)
