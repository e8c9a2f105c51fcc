"""Fine-tunes a stack without labels, by contrastive wake-sleep (Hinton, Osindero and Teh, 2006)."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from tritbm.errors import InputError
from tritbm.layers import FloatLayer, Layer, UnitKind
from tritbm.layers.units.sigmoid import Sigmoid, draw_bits
from tritbm.learn.defaults import BATCH_SIZE, or_default
from tritbm.learn.examples import Examples, Part
from tritbm.learn.finetune.finetuning import with_history
from tritbm.learn.finetune.settings import WakeSleepSettings
from tritbm.learn.finetune.starts import check_fits
from tritbm.learn.machine import Gibbs, Machine, contrast
from tritbm.learn.optimisers import Momentum
from tritbm.learn.run import Run
from tritbm.learn.units import Float32, as_floats
from tritbm.network import FloatNetwork, Network

_MOMENTUM = 0.5


@dataclass(frozen=True)
class WakeSleepSchedule:
    """`WakeSleepSettings` with every choice made."""

    epochs: int
    batch_size: int
    learning_rate: float
    k: int
    seed: int


def wake_sleep(
    network: Network, data: Examples, settings: WakeSleepSettings, run: Run | None = None
) -> FloatNetwork:
    """Untie a stack's weights: its `layers` learn to recognise, and its `decoder` to generate."""
    if data.classes or network.task == "classifier":
        raise InputError("wake-sleep takes no labels. Use back-propagation for a classifier.")
    check_fits(network, data)
    start = Network(network.layers, network.decoder or _mirrored(network, data))
    bottom = start.layers[0]
    check_kinds(
        [layer.kind for layer in start.layers + start.decoder[:-1]],
        gaussian=isinstance(bottom, FloatLayer) and bottom.visible_variances is not None,
    )
    schedule = WakeSleepSchedule(
        epochs=or_default(settings.epochs, 10),
        batch_size=or_default(settings.batch_size, BATCH_SIZE),
        learning_rate=or_default(settings.learning_rate, 0.05),
        k=settings.k,
        seed=settings.seed,
    )
    learner = WakeSleep(start, schedule)
    curves = (run or Run()).train("wake-sleep", learner, data)
    return with_history(learner.network(), data, curves, network)


def _mirrored(network: Network, data: Examples) -> tuple[Layer, ...]:
    decoder: list[Layer] = []
    values = as_floats(data.training.probe().samples)
    for layer in network.layers:
        features = layer.forward(values).astype(np.float32)
        if isinstance(layer, FloatLayer) and layer.visible_biases is not None:
            decoder.insert(0, layer.reversed())
        else:
            # A compressed or imported layer has lost its visible biases. These give the mean
            # input back from the mean features.
            resting = Sigmoid().resting_biases(values.mean(axis=0))
            offsets = layer.weights @ features.mean(axis=0)
            decoder.insert(0, FloatLayer(layer.weights.T, resting - offsets))
        values = features
    return tuple(decoder)


def check_kinds(hidden: Iterable[UnitKind], gaussian: bool) -> None:
    """Refuses a stack that wake-sleep cannot train."""
    if gaussian or not all(kind.binary for kind in hidden):
        raise InputError(
            "wake-sleep needs sigmoid hidden units, and no Gaussian visible ones. "
            "Use back-propagation instead."
        )


class Directed:
    """One direction of a layer below the top, which learns by the delta rule."""

    def __init__(self, start: Layer, rate: float) -> None:
        self.kind = start.kind
        self.weights = np.array(start.weights, np.float32, order="C")
        self.biases = np.array(start.biases, np.float32)
        self.optimisers = [Momentum(a, rate, _MOMENTUM) for a in (self.weights, self.biases)]

    def means(self, causes: Float32) -> Float32:
        return np.asarray(self.kind.apply(causes @ self.weights + self.biases))

    def learn(self, causes: Float32, effects: Float32) -> None:
        """Make `effects` (N, J) likelier, given `causes` (N, I)."""
        surprise = effects - self.means(causes)
        directions = causes.T @ surprise, surprise.sum(axis=0)
        for optimiser, direction in zip(self.optimisers, directions, strict=True):
            optimiser.step(direction, len(causes))

    def frozen(self) -> FloatLayer:
        return FloatLayer(self.weights, self.biases, self.kind.name)


class WakeSleep:
    """Awake, the generative weights learn from data. Asleep, the others learn from dreams.

    The top layer stays an RBM. It learns by CD-k, and the end of its chain starts the dream.
    """

    def __init__(self, start: Network, schedule: WakeSleepSchedule) -> None:
        self.schedule = schedule
        rate = schedule.learning_rate
        top, below_top = start.layers[-1], start.decoder[0]
        arrays = top.weights, below_top.biases, top.biases
        weights, visible_biases, hidden_biases = (
            np.array(a, np.float32, order="C") for a in arrays
        )
        self.top = Machine(weights, visible_biases, hidden_biases, below_top.kind, top.kind)
        # Both lists run from the bottom up.
        self.recognition = [Directed(layer, rate) for layer in start.layers[:-1]]
        self.generation = [Directed(layer, rate) for layer in reversed(start.decoder[1:])]

        self._top_optimisers = [Momentum(a, rate, _MOMENTUM) for a in self.top.parameters]
        directed = [o for layer in self.recognition + self.generation for o in layer.optimisers]
        self.state = [a for optimiser in self._top_optimisers + directed for a in optimiser.state]
        self.parameters = self.state

    def step(self, batch: Part, rng: np.random.Generator, steps_taken: int) -> None:
        awake = [as_floats(batch.samples)]
        for layer in self.recognition:
            awake.append(draw_bits(layer.means(awake[-1]), rng))

        hidden = self.top.up(awake[-1])
        gibbs = Gibbs(self.top, rng, sample_visible=bool(self.recognition))
        model_visible, model_hidden = gibbs.run(hidden, self.schedule.k)

        asleep = [model_visible]
        for layer in reversed(self.generation):
            means = layer.means(asleep[0])
            # The data is grey, not binary, so the dream's pixels are too.
            asleep.insert(0, means if layer is self.generation[0] else draw_bits(means, rng))

        for depth, (up, down) in enumerate(zip(self.recognition, self.generation, strict=True)):
            down.learn(causes=awake[depth + 1], effects=awake[depth])
            up.learn(causes=asleep[depth], effects=asleep[depth + 1])
        update = contrast(awake[-1], hidden.means, model_visible, model_hidden.means)
        for optimiser, direction in zip(self._top_optimisers, update, strict=True):
            optimiser.step(direction, len(batch))

    def network(self) -> FloatNetwork:
        top = self.top.to_layer()
        return FloatNetwork(
            (*(layer.frozen() for layer in self.recognition), top),
            (top.reversed(), *(layer.frozen() for layer in reversed(self.generation))),
        )
