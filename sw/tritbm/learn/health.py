"""Notices when training has gone wrong."""

import warnings
from collections.abc import Iterable, Sequence

import numpy as np

from tritbm.errors import InputError
from tritbm.layers import Layer
from tritbm.layers.graph import run_graph
from tritbm.learn.units import Float32, as_floats
from tritbm.samples import Bytes, Floats

# Useful weights and biases stay under a few hundred.
_LARGEST_PARAMETER = 1e6
_TOLERABLE_DEAD_SHARE = 0.25
_MOST_VALUES = 1 << 23


class DivergenceError(InputError):
    """The weights ran away, which a lower learning rate prevents."""


class TrainingWarning(UserWarning):
    """Training finished, but the model is probably not what was wanted."""


def check_bounded(parameters: Iterable[Float32], stage: str, epoch: int, rate: float) -> None:
    for values in parameters:
        largest = max(values.max(), -values.min())
        if not largest < _LARGEST_PARAMETER:
            found = f"grew to {largest:.1e}" if np.isfinite(largest) else "overflowed to NaN"
            raise DivergenceError(
                f"{stage} diverged in epoch {epoch}: its weights {found}, because the learning "
                f"rate of {rate:g} is too high for this data. Lower it tenfold or more."
            )


def dead_share(layers: Sequence[Layer], samples: Bytes) -> float:
    """The share of units that are off for all of `samples` (N, I), or fully on for all."""
    dead: list[bool] = []

    def run(layer: Layer, *sources: Floats) -> Floats:
        values = layer.forward(*sources)
        if not layer.kind.linear:
            dead.extend(layer.kind.dead(values.reshape(-1, layer.units)))
        return values

    first: Floats = as_floats(samples[: max(1, _MOST_VALUES // max(a.room for a in layers))])
    run_graph(layers, first, run)
    return float(np.mean(dead)) if dead else 0.0


def warn_of_dead_units(layers: Sequence[Layer], samples: Bytes, stage: str, rate: float) -> None:
    share = dead_share(layers, samples)
    if share > _TOLERABLE_DEAD_SHARE:
        warnings.warn(
            f"{share:.0%} of the units are dead after training ({stage}): they are always off or "
            f"always on. Lower the learning rate from {rate:g}, or use fewer units.",
            TrainingWarning,
            stacklevel=2,
        )
