"""A new convolutional network for a kind and shape of sample, and the changes that it learns on."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from tritbm.layers import BYTE, Convolution, FloatLayer, Geometry, SumPool
from tritbm.layers.geometry import Shape
from tritbm.learn.backprop.distortion import Distortion
from tritbm.learn.convolution.augmentation import SignalChanges
from tritbm.samples import Bytes, Floats

Medium = Literal["signal", "sound", "picture"]

# A signal is halved down to this many steps, which are then averaged.
_LAST_STEPS = 16
# A picture is halved down to this many positions, which a dense layer reads.
_LAST_POSITIONS = 64
_MOST_CHANNELS = 64
# Of pre-activations, within a ReLU's range of 0…1. An average is seldom off.
_UNIT_START, _AVERAGE_START = (0.0, 1 / 4), (0.4, 1 / 6)


class Block(NamedTuple):
    geometry: Geometry
    units: int


@dataclass(frozen=True)
class Design:
    """`thinning` divides every layer's channels, for a network that must fit a small board."""

    medium: Medium
    shape: Shape
    thinning: int = 1

    def blocks(self) -> Iterator[Block]:
        shape = self.shape
        for channels, taps, stride in self._convolutions():
            kernel, steps = ((size if shape[0] > 1 else 1, size) for size in (taps, stride))
            geometry, units = Convolution.same(shape, kernel, steps), channels // self.thinning
            yield Block(geometry, units)
            shape = (*geometry.output_area, units)
        if self.medium != "picture":
            yield Block(SumPool(shape, shape[:2]), shape[2])

    def _convolutions(self) -> list[tuple[int, int, int]]:
        """Each one's channels, taps a side, and stride."""
        height, width, _ = self.shape
        if self.medium == "picture":
            halvings = max(2, math.ceil(math.log(height * width / _LAST_POSITIONS, 4)))
            later = [(min(16 << n, _MOST_CHANNELS), 3, 2) for n in range(1, halvings - 1)]
            return [(16, 5, 2), *later, (32, 3, 1), (_MOST_CHANNELS, 3, 2)]
        halvings = max(2, math.ceil(math.log2(width / _LAST_STEPS)))
        later = [(32, 5, 2)] * (halvings - 2)
        if self.medium == "sound":
            return [(32, 3, 1), *later, (48, 5, 2), (48, 5, 1), (64, 5, 2), (_MOST_CHANNELS, 3, 1)]
        return [(16, 5, 2), *later, (48, 5, 2), (_MOST_CHANNELS, 5, 2)]

    @property
    def products(self) -> int:
        return sum(a.geometry.positions * a.geometry.reads * a.units for a in self.blocks())

    def layers(
        self, typical: Bytes, rng: np.random.Generator, first: Floats | None
    ) -> list[FloatLayer]:
        """Weights are random but for the `first`, and use the units' range on `typical` samples."""
        layers: list[FloatLayer] = []
        values = BYTE.values(typical)
        # A sample goes on as it usually is at its ends.
        fill = np.median(values.reshape(-1, *self.shape)[:, :, [0, -1]], axis=(0, 1, 2))
        for geometry, units in self.blocks():
            is_pool, size = isinstance(geometry, SumPool), (geometry.patch_size, units)
            weights: Floats = np.ones(size) if is_pool else rng.uniform(-1, 1, size)
            weights = weights if layers or first is None else first
            layer = FloatLayer(weights, np.zeros(units), "identity", geometry=geometry)
            layer = replace(layer, padding_values=None if layers else fill)
            layers.append(started(layer, values, *(_AVERAGE_START if is_pool else _UNIT_START)))
            values = layers[-1].forward(values).clip(0, 1)
        return layers

    def changes(
        self, typical: Bytes, keeps_levels: bool, shift: int, warp: float
    ) -> Distortion | SignalChanges:
        """With `keeps_levels`, as for a target that may be an amplitude, samples only move.

        Any `shift` and `warp` are a picture's.
        """
        height, width, channels = self.shape
        if self.medium == "picture":
            return Distortion(height, width, shift or max(1, min(height, width) // 24), warp)
        rows = typical.reshape(-1, channels)
        moved = SignalChanges(width, tuple(rows.mean(axis=0).tolist()), shift=0.08)
        if keeps_levels:
            return moved
        if self.medium == "sound":
            # A spectrum's bytes are 8 to a doubling, so 16 of them are 12 dB.
            return replace(moved, shift=0.2, stretch=0.15, loudness=16, tilt=12, pitch=1.2)
        offsets = tuple((1.5 * rows.std(axis=0)).tolist())
        return replace(moved, stretch=0.2, gain=0.6, offsets=offsets)


def started(layer: FloatLayer, values: Floats, mean: float, spread: float) -> FloatLayer:
    """A linear `layer` as ReLU units, whose pre-activations have this mean and spread."""
    sums = layer.forward(values).reshape(-1, layer.units)
    gains = spread / sums.std(axis=0).clip(1e-3)
    biases = mean - sums.mean(axis=0) * gains
    return replace(layer, weights=layer.weights * gains, biases=biases, activation="relu")
