"""A whole classifier, regressor or autoencoder as layers that learn, and back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tritbm.layers import Layer, TernaryLayer
from tritbm.layers.graph import is_dense_chain, sources_of
from tritbm.learn.backprop.dense import Dense, FloatWeights, Precision, StraightThrough
from tritbm.learn.backprop.layers import Dropout, InputNoise, Step, TrainableLayer
from tritbm.learn.backprop.losses import CrossEntropy, Loss, ReconstructionError, TargetError
from tritbm.learn.backprop.trainer import Trainer, TrainingSchedule
from tritbm.learn.convolution.layers import Graph, PatchLayer
from tritbm.learn.examples import Part
from tritbm.learn.run import stream
from tritbm.learn.units import Float32, as_floats
from tritbm.network import FloatNetwork, Network, TernaryNetwork

_SAMPLES_FOR_MEANS, _SAMPLES_FOR_NORMS = 2000, 256
_SAMPLES_TO_FOLD = 1024
Chain = Sequence[tuple[Layer, Precision | None]]


@dataclass(frozen=True, kw_only=True)
class FinetuneSchedule(TrainingSchedule):
    """`FinetuneSettings` with every choice made. A layer with no precision stays float."""

    precisions: tuple[Precision | None, ...]
    centred: bool = True
    pull: float = 0.0
    dropout: float = 0.0
    noise: float = 0.0
    trim: float = 0.0
    smoothing: float = 0.0
    output_boost: float = 1.0


class Finetuner(Trainer):
    """Moves all layers of `start` together."""

    def __init__(self, start: Network, schedule: FinetuneSchedule, training: Part) -> None:
        self._start, self._boost = start, schedule.output_boost
        typical = as_floats(training.spaced(_SAMPLES_FOR_MEANS).samples)
        takes = (schedule.precisions[0] or Precision()).takes
        noise = InputNoise(typical.std(axis=0), schedule.noise, takes)
        chain = list(zip(start.chain, schedule.precisions, strict=True))
        layers: list[TrainableLayer] = [noise]
        for layer in _learners(chain, noise, noise.rounded(typical), training, schedule):
            if schedule.dropout and layers[-1].has_units_to_spare:
                layers.append(Dropout(schedule.dropout))
            layers.append(layer)
        super().__init__(layers, _loss(start, typical, schedule), schedule, training)

    def update(self, layer: TrainableLayer, step: Step) -> None:
        is_last = layer is self.layers[-1]
        layer.update(step._replace(rate=step.rate * self._boost) if is_last else step)

    def network(self) -> Network:
        frozen: list[Layer] = [a for g in self.layers if isinstance(g, Graph) for a in g.frozen()]
        frozen += [layer.frozen() for layer in self.layers if isinstance(layer, Dense)]
        start, depth = self._start, len(self._start.layers)
        kind: type[Network] = (
            TernaryNetwork if isinstance(frozen[0], TernaryLayer) else FloatNetwork
        )
        return kind(
            tuple(frozen[:depth]),
            tuple(frozen[depth:]),
            start.classes,
            targets=start.targets,
            output_scale=start.output_scale,
        )


def _loss(start: Network, typical: Float32, schedule: FinetuneSchedule) -> Loss:
    if start.decoder:
        return ReconstructionError(typical, schedule.trim)
    if start.classes:
        return CrossEntropy(schedule.smoothing)
    assert start.output_scale is not None
    return TargetError(start.output_scale)


def _learners(
    chain: Chain, noise: InputNoise, values: Float32, training: Part, schedule: FinetuneSchedule
) -> Iterator[TrainableLayer]:
    """A graph of the layers that need one, and then the rest. Each starts from typical `values`."""
    before, depth = Step(0, 0.0, 0.0, stream(schedule.seed, "", 0)), _graph_depth(chain)
    if depth:
        layers, values = _patch_layers(chain, depth, values, schedule)
        samples, changes = training.for_patches(_SAMPLES_TO_FOLD).samples, schedule.distortion
        changed = changes.apply(samples, before.rng) if changes else as_floats(samples)
        yield Graph(layers, noise.rounded(changed))
    for frozen, precision in chain[depth:]:
        centres = values.mean(axis=0) if schedule.centred else None
        layer = (
            StraightThrough(frozen, centres, schedule.weight_decay, precision, schedule.pull)
            if precision
            else FloatWeights(frozen, centres, schedule.weight_decay)
        )
        values = layer.forward(values, before)
        layer.is_last = frozen is chain[-1][0]
        yield layer


def _graph_depth(chain: Chain) -> int:
    """No layer of a dense chain, and of any other network all but a dense last one."""
    layers = [layer for layer, _ in chain]
    return 0 if is_dense_chain(layers) else len(layers) - layers[-1].geometry.is_dense


def _patch_layers(
    chain: Chain, depth: int, typical: Float32, schedule: FinetuneSchedule
) -> tuple[list[PatchLayer], Float32]:
    """The first so many, and what they make of some `typical` inputs, which start batch norm."""
    layers, values = [], [Part(typical).for_patches(_SAMPLES_FOR_NORMS).samples]
    every_source = sources_of([layer for layer, _ in chain])
    for (start, precision), sources in zip(chain[:depth], every_source, strict=False):
        is_last, inputs = start is chain[-1][0], [values[source] for source in sources]
        assert precision
        layers.append(PatchLayer(start, schedule.weight_decay, precision, schedule.pull, is_last))
        layers[-1].start_from(inputs)
        values.append(layers[-1].forward_from(inputs))
    return layers, values[-1]
