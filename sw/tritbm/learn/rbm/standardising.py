"""Gives Gaussian visible units standardised inputs, and hides that in the finished layer."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tritbm.layers import BYTE, FloatLayer
from tritbm.learn.units import Float32, as_floats
from tritbm.samples import Bytes, Floats, row_chunks

# An input that hardly ever moves, such as a corner pixel, would be enormous whenever it did.
_LEAST_SHARE_OF_TYPICAL = 0.2


@dataclass(frozen=True, eq=False)
class Standardiser:
    """Each input's mean and standard deviation, (I,), on the scale of 0 to 1."""

    means: Float32
    deviations: Float32

    @classmethod
    def of(cls, samples: Bytes) -> Self:
        means = samples.mean(axis=0) / BYTE.top
        parts = (BYTE.values(samples[rows]) for rows in row_chunks(*samples.shape))
        variances = sum(np.square(part - means).sum(axis=0) for part in parts) / len(samples)
        least = max(_LEAST_SHARE_OF_TYPICAL * np.sqrt(np.mean(variances)), 1 / BYTE.top)
        deviations = np.maximum(np.sqrt(variances), least)
        return cls(means.astype(np.float32), deviations.astype(np.float32))

    @classmethod
    def kept_by(cls, layer: FloatLayer) -> Self | None:
        """One that unfolds `layer`, if its visible units are Gaussian. Any means will do that."""
        if layer.visible_variances is None or layer.visible_biases is None:
            return None
        deviations = np.sqrt(layer.visible_variances)
        return cls(layer.visible_biases.astype(np.float32), deviations.astype(np.float32))

    @property
    def reach(self) -> Float32:
        """The whole range from 0 to 1, in each input's deviations."""
        return np.reciprocal(self.deviations)

    def apply(self, samples: Bytes) -> Float32:
        values = as_floats(samples)
        values -= self.means
        values /= self.deviations
        return values

    def fold(self, layer: FloatLayer) -> FloatLayer:
        """An RBM of standardised inputs as one of the inputs themselves."""
        return on_stretched_inputs(layer, self.means, self.deviations)

    def unfold(self, layer: FloatLayer) -> FloatLayer:
        return on_stretched_inputs(layer, -self.means / self.deviations, 1 / self.deviations)


def on_stretched_inputs(layer: FloatLayer, offsets: Floats, gains: Floats) -> FloatLayer:
    """An RBM with linear visible units `v`, as the same RBM of `offsets + gains * v`."""
    weights = layer.weights / gains[:, None].astype(layer.weights.dtype)
    variances = 1 if layer.visible_variances is None else layer.visible_variances
    assert layer.visible_biases is not None
    return replace(
        layer,
        weights=weights,
        biases=layer.biases - offsets.astype(np.float64) @ weights,
        visible_biases=offsets + gains * layer.visible_biases,
        visible_variances=variances * np.square(gains, dtype=np.float64),
    )
