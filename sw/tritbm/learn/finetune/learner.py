"""A whole classifier, regressor or autoencoder as layers that learn, and back."""

from dataclasses import dataclass

from tritbm.layers import TernaryLayer
from tritbm.learn.backprop.dense import Dense, FloatWeights, Precision, StraightThrough
from tritbm.learn.backprop.layers import Dropout, InputNoise, Step, TrainableLayer
from tritbm.learn.backprop.losses import CrossEntropy, Loss, ReconstructionError, TargetError
from tritbm.learn.backprop.trainer import Trainer, TrainingSchedule
from tritbm.learn.examples import Part
from tritbm.learn.run import stream
from tritbm.learn.units import as_floats
from tritbm.network import FloatNetwork, Network, TernaryNetwork

_SAMPLES_FOR_MEANS = 2000


@dataclass(frozen=True, kw_only=True)
class FinetuneSchedule(TrainingSchedule):
    """`FinetuneSettings` with every choice made. A layer with no precision stays float."""

    precisions: tuple[Precision | None, ...]
    centred: bool = True
    pull: float = 0.0
    dropout: float = 0.0
    noise: float = 0.0
    trim: float = 0.0
    output_boost: float = 1.0


class Finetuner(Trainer):
    """Moves all layers of `start` together."""

    def __init__(self, start: Network, schedule: FinetuneSchedule, training: Part) -> None:
        self._start, self._boost = start, schedule.output_boost
        typical = as_floats(training.spaced(_SAMPLES_FOR_MEANS).samples)
        takes, decay = (schedule.precisions[0] or Precision()).takes, schedule.weight_decay
        noise = InputNoise(typical.std(axis=0), schedule.noise, takes)
        layers: list[TrainableLayer] = [noise]
        values, before = noise.rounded(typical), Step(0, 0.0, 0.0, stream(schedule.seed, "", 0))
        for frozen, precision in zip(
            start.layers + start.decoder, schedule.precisions, strict=True
        ):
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
        layer.is_last = True
        loss: Loss = CrossEntropy()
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
        frozen = [layer.frozen() for layer in self.layers if isinstance(layer, Dense)]
        start, depth = self._start, len(self._start.layers)
        kind = TernaryNetwork if isinstance(frozen[0], TernaryLayer) else FloatNetwork
        return kind(
            tuple(frozen[:depth]),
            tuple(frozen[depth:]),
            start.classes,
            targets=start.targets,
            output_scale=start.output_scale,
        )
