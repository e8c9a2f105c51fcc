"""The candidates for signals and pictures, whose units slide along them."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tritbm.encoding import InputFormat
from tritbm.layers import BYTE, Convolution, FloatLayer
from tritbm.layers.graph import forward
from tritbm.layers.units.relu import Relu
from tritbm.learn.backprop.dense import Precision
from tritbm.learn.convolution.designs import Design, started
from tritbm.learn.convolution.patterns import LONGEST_SIGNAL, SHORTEST_SIGNAL, learn_patterns
from tritbm.learn.defaults import or_default
from tritbm.learn.examples import Examples, Part
from tritbm.learn.finetune.finetuning import with_history
from tritbm.learn.finetune.learner import Finetuner, FinetuneSchedule
from tritbm.learn.finetune.settings import levels_of
from tritbm.learn.finetune.starts import with_outputs
from tritbm.learn.fit.contest import CLEARLY, Candidate
from tritbm.learn.fit.settings import FitSettings
from tritbm.learn.rbm.pretraining import pretrain
from tritbm.learn.rbm.settings import RBMSettings
from tritbm.learn.run import Run, stream
from tritbm.network import Network
from tritbm.samples import Bytes, Floats

_SHORTEST_SIDE = 12
_PATTERNS = 384
_BATCH_SIZE, _RATE, _DECAY, _WARM_UP, _SMOOTHING = 64, 0.01, 0.2, 200, 0.05
_FIRST_TRITS, _LAST_TRITS = 2, 3
_CODES = 64
_RBM_PATCHES, _RBM_EPOCHS = 100_000, 5
_TYPICAL_SAMPLES = 256
# The changes to sound and pictures go on teaching for longer than those to other signals.
_UPDATES = {"signal": 1500, "sound": 9000, "picture": 9000}
_MOST_EPOCHS = 200
# Products times samples seen: two or three minutes on one core.
_MOST_WORK = 1.2e12
_BRIEF_SHARE, _FEWEST_UPDATES = 1 / 8, 300


@dataclass(frozen=True)
class Sliding(Candidate):
    """Fewer kinds of core run it than a dense network, so it must win clearly."""

    handicap = 1 / CLEARLY
    design: Design
    asked: FitSettings

    def thinned(self, by: int) -> Self:
        return replace(self, design=replace(self.design, thinning=by))


class PatternCounts(Sliding):
    name = "patterns"

    def train(self, data: Examples, run: Run, briefly: bool = False) -> tuple[Network, int]:
        count, rng = _PATTERNS // self.design.thinning, stream(self.asked.seed, self.name, 0)
        network = learn_patterns(data, self.design.shape[1:], count, rng)
        return with_history(network, data, {}), 1


class Convolutions(Sliding):
    name, takes_long, takes_widths = "convolutional", True, True

    def train(self, data: Examples, run: Run, briefly: bool = False) -> tuple[Network, int]:
        batches = data.training.batch_count(_BATCH_SIZE)
        updates = min(
            _UPDATES[self.design.medium],
            _MOST_EPOCHS * batches,
            _MOST_WORK / self.design.products / _BATCH_SIZE,
        )
        if self.asked.epochs is not None:
            updates = self.asked.epochs * batches
        if briefly:
            updates = max(_BRIEF_SHARE * updates, min(updates, _FEWEST_UPDATES))
        if briefly and 0 < updates < batches:
            data = replace(data, training=data.training.spaced(int(updates * _BATCH_SIZE) + 2))
        epochs = math.ceil(updates / batches)
        learner = self._learner(data, epochs)
        curves = run.train(self.name, learner, data)
        return with_history(learner.network(), data, curves), epochs

    def outline(self, few: Examples) -> Network:
        return self._learner(few, 1).network()

    def _learner(self, data: Examples, epochs: int) -> Finetuner:
        asked, rng = self.asked, stream(self.asked.seed, self.name, 0)
        typical = data.training.for_patches(_TYPICAL_SAMPLES).samples
        kernels = None
        if data.has_few_labels and asked.pretrain_epochs != 0:
            kernels = self._patch_rbm(data.all_inputs)
        body = self.design.layers(typical, rng, kernels)
        start = with_outputs(body, data, rng) if data.labelled else _autoencoder(body, typical, rng)
        changes = self.design.changes(typical, not data.classes, asked.shift, asked.warp)
        count = len(start.chain)
        trits = [_FIRST_TRITS, *[1] * (count - 2), _LAST_TRITS]
        if asked.trits is not None:
            trits = np.resize(asked.trits, count).tolist()
        edges = [levels_of(asked.input_bits), *[levels_of(asked.bits)] * (count - 1), BYTE]
        schedule = FinetuneSchedule(
            precisions=tuple(map(Precision, trits, edges, edges[1:])),
            epochs=epochs,
            batch_size=or_default(asked.batch_size, _BATCH_SIZE),
            learning_rate=or_default(asked.learning_rate, _RATE),
            weight_decay=or_default(asked.weight_decay, _DECAY if data.labelled else 0.0),
            dropout=or_default(asked.dropout, 0.0),
            trim=or_default(asked.trim, 0.0),
            warm_up=_WARM_UP,
            smoothing=_SMOOTHING,
            distortion=changes if data.labelled else None,
            seed=asked.seed,
        )
        return Finetuner(start, schedule, data.training)

    def _patch_rbm(self, inputs: Part) -> Floats:
        """The weights of an RBM of the first layer's patches, for which no label is needed."""
        window, units = next(self.design.blocks())
        samples = inputs.spaced(max(1, _RBM_PATCHES // window.positions)).samples
        patches = Part(window.patches([samples]).reshape(-1, window.patch_size))
        lit = patches.take(np.flatnonzero(patches.samples.any(axis=1))) or patches
        settings = RBMSettings(hidden=[units], epochs=_RBM_EPOCHS, seed=self.asked.seed)
        return pretrain(Examples(lit), settings, Run(curves=False)).layers[0].weights


def _autoencoder(body: list[FloatLayer], typical: Bytes, rng: np.random.Generator) -> Network:
    """An average would lose where things are, so a dense layer makes the codes in its place."""
    body = [layer for layer in body if isinstance(layer.geometry, Convolution)]
    values = forward(body, BYTE.values(typical))
    weights = rng.uniform(-1, 1, (values.shape[1], _CODES))
    codes = started(FloatLayer(weights, np.zeros(_CODES), "identity"), values, 0.4, 1 / 6)
    weights = rng.uniform(-0.05, 0.05, (_CODES, typical.shape[1]))
    biases = BYTE.values(typical).mean(axis=0) - codes.forward(values).mean(axis=0) @ weights
    return Network((*body, codes), (FloatLayer(weights, biases, Relu.name),))


def sliding_candidates(data: Examples, asked: FitSettings) -> list[Candidate]:
    """The simplest first."""
    design = _design(data.input_format, data.inputs)
    if design is None or asked.dense:
        return []
    # Patterns rebuild nothing.
    counts = design.medium == "signal" and data.labelled and design.shape[1] <= LONGEST_SIGNAL
    return [kind(design, asked) for kind in [PatternCounts] * counts + [Convolutions]]


def _design(known: InputFormat, inputs: int) -> Design | None:
    shape = known.sample_shape(inputs)
    if shape and len(shape) == 2 and shape[0] >= SHORTEST_SIGNAL:
        return Design("sound" if known.sound else "signal", (1, *shape))
    if shape and len(shape) == 3 and min(shape[:2]) >= _SHORTEST_SIDE:
        return Design("picture", (shape[0], shape[1], shape[2]))
    return None
