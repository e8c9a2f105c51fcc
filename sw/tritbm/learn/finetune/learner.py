"""A whole classifier, regressor or autoencoder as layers that learn, and back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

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
        self._settle_norms: Callable[[], object] = lambda: None
        typical = as_floats(training.spaced(_SAMPLES_FOR_MEANS).samples)
        takes, decay = (schedule.precisions[0] or Precision()).takes, schedule.weight_decay
        noise = InputNoise(typical.std(axis=0), schedule.noise, takes)
        layers: list[TrainableLayer] = [noise]
        values, before = noise.rounded(typical), Step(0, 0.0, 0.0, stream(schedule.seed, "", 0))
        chain = list(zip(start.layers + start.decoder, schedule.precisions, strict=True))
        if not is_dense_chain(start.layers + start.decoder):
            graph, values = _graph(chain, values, schedule)
            chain = chain[len(graph.layers) :]
            samples, changes = training.for_patches(_SAMPLES_TO_FOLD).samples, schedule.distortion
            changed = changes.apply(samples, before.rng) if changes else as_floats(samples)
            self._settle_norms = partial(graph.forward, noise.rounded(changed), before)
            layers += [graph, Dropout(schedule.dropout)] if schedule.dropout and chain else [graph]
        for frozen, precision in chain:
            below = layers[-1]
            # A linear bottleneck and fixed steps have no unit to spare.
            if isinstance(below, Dense) and not (below.kind.linear or below.keeps_weights):
                layers += [Dropout(schedule.dropout)] if schedule.dropout else []
            centres = values.mean(axis=0) if schedule.centred else None
            layer = (
                StraightThrough(frozen, centres, decay, precision, schedule.pull)
                if precision
                else FloatWeights(frozen, centres, decay)
            )
            layers.append(layer)
            values = layer.forward(values, before)
            layer.is_last = frozen is chain[-1][0]
        loss: Loss = CrossEntropy(schedule.smoothing)
        if start.decoder:
            loss = ReconstructionError(typical, schedule.trim)
        elif not start.classes:
            assert start.output_scale is not None
            loss = TargetError(start.output_scale)
        super().__init__(layers, loss, schedule, training)

    def update(self, layer: TrainableLayer, step: Step) -> None:
        is_last = layer is self.layers[-1]
        layer.update(step._replace(rate=step.rate * self._boost) if is_last else step)

    def network(self) -> Network:
        # Running averages would lag behind the codes, and the layers' errors would add up.
        self._settle_norms()
        parts = (a.layers if isinstance(a, Graph) else [a] for a in self.layers)
        frozen = [layer.frozen() for part in parts for layer in part if isinstance(layer, Dense)]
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


def _graph(
    chain: Sequence[tuple[Layer, Precision | None]], typical: Float32, schedule: FinetuneSchedule
) -> tuple[Graph, Float32]:
    """All but a dense last layer, and what they make of some of the `typical` inputs.

    Batch norm starts from what the frozen layers make of those.
    """
    layers, values = [], [Part(typical).for_patches(_SAMPLES_FOR_NORMS).samples]
    for (start, precision), sources in zip(chain, sources_of([a for a, _ in chain]), strict=True):
        is_last, inputs = start is chain[-1][0], [values[source] for source in sources]
        if is_last and start.geometry.is_dense:
            break
        assert precision
        layers.append(PatchLayer(start, schedule.weight_decay, precision, schedule.pull, is_last))
        layers[-1].start_from(inputs)
        values.append(layers[-1].forward_from(inputs))
    return Graph(layers), values[-1]
