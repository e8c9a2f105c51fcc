"""Patterns: sparse ternary kernels with thresholds, slid along a signal and counted.

Many are drawn at random, and a ridge regression says which to keep. The idea is MiniRocket's
(Dempster, Schmidt and Webb, 2021).
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import solve

from tritbm.compression import compress
from tritbm.layers import Concatenation, Convolution, FloatLayer, SumPool, TernaryLayer
from tritbm.learn.backprop.losses import TargetError, standard_scale
from tritbm.learn.examples import Examples, Part
from tritbm.learn.units import Float32, as_floats, one_hot
from tritbm.network import FloatNetwork, TernaryNetwork
from tritbm.samples import Bytes, Floats, Integers

TAPS = 9
# Past the longest, counting thousands of patterns at every step would take minutes.
SHORTEST_SIGNAL, LONGEST_SIGNAL = 2 * TAPS, 4096
_DRAWN_FOR_EACH_KEPT = 4
_MOST_DILATIONS, _MOST_CHANNELS = 6, 3
# The other kernels sum to 0, and so see only a signal's shape.
_SHARE_THAT_SEES_LEVELS = 0.1
# Of each feature's variance. Features that are alike then share their weight.
_RIDGE = 0.05
# In windows of one kernel at one position.
_MOST_WORK_TO_CHOOSE = 2e9
_HEAD_TRITS = 3
# The regression gives about 0 or 1 for each class, where a logit would differ by about this much.
_LOGIT_GAIN = 8


@dataclass(frozen=True)
class Patterns:
    """For signals of `steps` by C channels: J `codes` (J, 9, C), by rising `dilations` (J,)."""

    steps: int
    codes: Integers
    dilations: Integers
    thresholds: Integers

    @classmethod
    def drawn(cls, signals: Bytes, count: int, rng: np.random.Generator) -> Self:
        """A threshold is a random quantile of its kernel's sums on one of `signals` (N, T, C)."""
        _, steps, channels = signals.shape
        widest = max(1, 3 * steps // 4 // (TAPS - 1))
        choices = np.rint(np.geomspace(1, widest, _MOST_DILATIONS)).astype(np.int64)
        dilations = np.sort(rng.choice(choices, count))
        codes = rng.permuted(np.tile([1, 0, -1], (count, channels, 3)), axis=2)
        sees_levels = rng.random((count, 1, 1)) < _SHARE_THAT_SEES_LEVELS
        codes += sees_levels & (codes == 0) & ((codes == 0).cumsum(axis=2) == 1)
        used = rng.integers(1, min(channels, _MOST_CHANNELS), (count, 1), endpoint=True)
        codes *= rng.permuted(np.arange(channels) < used, axis=1)[..., None]
        codes = codes.swapaxes(1, 2)

        thresholds = []
        for kernel, dilation, signal in zip(
            codes, dilations, signals[rng.integers(len(signals), size=count)], strict=True
        ):
            taps = np.arange(steps - (TAPS - 1) * dilation)[:, None] + np.arange(TAPS) * dilation
            thresholds.append(rng.choice(np.tensordot(signal[taps], kernel, 2)))
        return cls(steps, codes, dilations, np.array(thresholds) + 1)

    def take(self, kept: Integers) -> Self:
        parts = {name: value[kept] for name, value in vars(self).items() if name != "steps"}
        return replace(self, **parts)

    def layers(self, lows: Floats | float = 0.0, highs: Floats | float = 1.0) -> list[TernaryLayer]:
        """They give the share of a signal in which each is on, from its `lows` to its `highs`."""
        layers: list[TernaryLayer] = []
        lows, spans = np.broadcast_arrays(lows, np.subtract(highs, lows), self.dilations)[:2]
        for dilation in np.unique(self.dilations).tolist():
            own = self.dilations == dilation
            shape, ones = (1, self.steps, self.codes.shape[2]), np.ones(own.sum(), np.int8)
            kernels = TernaryLayer(
                self.codes[own].reshape(len(ones), -1).T,
                1.0 * ones,
                0.5 - (self.thresholds[own] - 0.5) / 255,
                "relu",
                levels=2,
                thresholds=self.thresholds[own][None],
                geometry=Convolution(shape, (1, TAPS), dilation=(1, dilation)),
                sources=(0,),
            )
            pool = SumPool(kernels.output_shape, kernels.geometry.output_area)
            scales, biases = 1 / (pool.taps * spans[own]), -lows[own] / spans[own]
            counts = TernaryLayer(ones[None], scales, biases, "relu", input_levels=2, geometry=pool)
            layers += [kernels, counts]
        if len(layers) > 2:
            ones = np.ones(len(self.dilations), np.int8)
            joined = Concatenation((1, 1), tuple(layer.units for layer in layers[1::2]))
            sources = tuple(range(2, len(layers) + 1, 2))
            layers.append(
                TernaryLayer(
                    ones[None], 1.0 * ones, 0.0 * ones, "relu", geometry=joined, sources=sources
                )
            )
        return layers


def learn_patterns(
    data: Examples, shape: tuple[int, int], count: int, rng: np.random.Generator
) -> TernaryNetwork:
    """A classifier or a regressor of `count` patterns, for signals of `shape` (T, C)."""
    drawn = _DRAWN_FOR_EACH_KEPT * count
    some = data.training.spaced(max(4 * count, int(_MOST_WORK_TO_CHOOSE / drawn / shape[0])))
    patterns = Patterns.drawn(some.samples.reshape(-1, *shape), drawn, rng)
    features = as_floats(_run(patterns.layers(), some.samples))
    ridge, kept = _Ridge(features, _wanted(data, some), some.weights), np.arange(drawn)
    while len(kept) > count:
        sizes = np.linalg.norm(ridge.standard_weights(kept), axis=1)
        kept = np.sort(kept[np.argsort(-sizes, kind="stable")[: max(count, 3 * len(kept) // 4)]])

    lows, highs = features[:, kept].min(axis=0), features[:, kept].max(axis=0)
    layers = patterns.take(kept).layers(lows, np.maximum(highs, lows + 1 / 255))
    head = _head(data, _run(layers, data.training.samples))
    return replace(head, layers=(*layers, *head.layers), fidelity=None)


def _run(layers: list[TernaryLayer], samples: Bytes) -> Bytes:
    return TernaryNetwork(tuple(layers)).transform_fixed(samples)


def _wanted(data: Examples, part: Part) -> Float32:
    assert part.targets is not None
    if data.classes:
        return one_hot(part.targets, len(data.classes))
    return TargetError(standard_scale(data.training)).wanted(part)


def _head(data: Examples, features: Bytes) -> TernaryNetwork:
    ridge = _Ridge(as_floats(features), _wanted(data, data.training), data.training.weights)
    weights = ridge.standard_weights(np.arange(features.shape[1])) / ridge.spreads[:, None]
    biases, gain = ridge.mean_wanted - ridge.means @ weights, _LOGIT_GAIN if data.classes else 1
    layer = FloatLayer(gain * weights, gain * biases, "identity")
    scale = None if data.classes else standard_scale(data.training)
    floats = FloatNetwork((layer,), classes=data.classes, targets=data.targets, output_scale=scale)
    return compress(floats, features, trits=_HEAD_TRITS)


class _Ridge:
    """A ridge regression of `wanted` (N, T) on any choice of the standardised `features` (N, J)."""

    def __init__(self, features: Float32, wanted: Float32, weights: Float32 | None) -> None:
        shares = np.ones(len(features), np.float32) if weights is None else weights
        shares = shares / shares.sum()
        self.means, self.mean_wanted = shares @ features, shares @ wanted
        roots = np.sqrt(shares)[:, None]
        centred = (features - self.means) * roots
        self.spreads = np.linalg.norm(centred, axis=0).clip(1 / 255)
        centred /= self.spreads
        self._gram, self._moments = centred.T @ centred, centred.T @ (wanted * roots)
        self._gram[np.diag_indices_from(self._gram)] += _RIDGE

    def standard_weights(self, kept: Integers) -> Floats:
        gram = self._gram[np.ix_(kept, kept)]
        return np.asarray(solve(gram, self._moments[kept], assume_a="pos", overwrite_a=True))
