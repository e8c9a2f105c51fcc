"""What data tells of a layer's inputs: how they move together, and how far they have drifted."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from tritbm.layers import FloatLayer
from tritbm.samples import Floats

# A covariance has at most this many entries. Past 5,792 inputs, it covers blocks of neighbours.
_MOST_ENTRIES = 1 << 25
_DAMPING = 0.01
# Of the usual variance. An input that never moved in the data may yet, so its weights count.
_STILL_VARIANCE = 0.1


class Moments:
    """Of the I inputs that each of G groups of U units reads.

    A matrix of weights (I, G·U) is handled as blocks (G, B, K, U), of K inputs each. Within a block
    the stillest input comes first.

    Parameters
    ----------
    means : (G, I).
    covariance : (G, B, K, K).
    drift : the errors that earlier layers cause in the units' sums, as their means (G·U,) and
        their covariance (G, B, K, U) with the inputs.
    """

    def __init__(
        self, means: Floats, covariance: Floats, drift: tuple[Floats, Floats] | None = None
    ) -> None:
        self._means, self._drift, self.inputs = means, drift, means.shape[1]
        self._order = np.argsort(covariance.diagonal(0, 2, 3), kind="stable")[..., None]
        by_rows = np.take_along_axis(covariance, self._order, 2)
        self.covariance = np.take_along_axis(by_rows, self._order.mT, 3)
        self.variances = self.covariance.diagonal(0, 2, 3)

    @classmethod
    def assumed(cls, means: Floats) -> Self:
        """With no data: the inputs (G, I) all vary alike, and each on its own."""
        return cls(means, np.ones((*means.shape, 1, 1)))

    @classmethod
    def measured(cls, parts: Iterable[tuple[Floats, Floats]]) -> Self:
        """From parts of the data, each with inputs (G, n, I) and the drift (G, n, U) they bring."""
        count, origin, sums = 0, None, [np.zeros(1)] * 4
        for given, drift in parts:
            # Far from their mean, float32 inputs would lose their variance to rounding.
            origin = given.mean(axis=1, keepdims=True) if origin is None else origin
            inputs, count = given - origin, count + given.shape[1]
            blocks = _split(inputs.mT, -(-(inputs.shape[2] ** 2) * len(inputs) // _MOST_ENTRIES))
            ones = np.ones(inputs.shape[1], inputs.dtype)
            found = ones @ inputs, ones @ drift, blocks @ blocks.mT, blocks @ drift[:, None]
            sums = [total + part for total, part in zip(sums, found, strict=True)]
        assert origin is not None
        means, mean_drift, covariance, with_drift = (total / count for total in sums)
        centre = _split(means[..., None], covariance.shape[1])
        covariance -= centre * centre.mT
        # Damping keeps codes near the weights along inputs that the data never moves. With few
        # samples the covariance is mostly noise, so it counts for less.
        size, diagonal = covariance.shape[2], np.einsum("gbkk->gbk", covariance)
        usual = diagonal.mean(axis=(1, 2), keepdims=True).clip(1e-9)
        diagonal += usual * _STILL_VARIANCE * (diagonal < 1e-9 * usual)
        diagonal += usual * (_DAMPING + size / count / 10)
        with_drift -= centre * mean_drift[:, None, None]
        return cls(means + origin[:, 0], covariance, (mean_drift.ravel(), with_drift))

    @cached_property
    def coupling(self) -> Floats:
        """The upper triangular `R` whose `RᵀR` is the covariance, with each row scaled to 1."""
        factor = np.linalg.cholesky(self.covariance).mT
        return np.asarray(factor / factor.diagonal(0, 2, 3)[..., None])

    def to_blocks(self, weights: Floats) -> Floats:
        groups, count = self.covariance.shape[:2]
        blocks = _split(weights.reshape(self.inputs, groups, -1).swapaxes(0, 1), count)
        return np.take_along_axis(blocks, self._order, 2)

    def from_blocks(self, blocks: Floats) -> Floats:
        blocks = np.take_along_axis(blocks, np.argsort(self._order, 2), 2)
        rows = blocks.reshape(len(blocks), -1, blocks.shape[3])[:, : self.inputs]
        return rows.swapaxes(0, 1).reshape(self.inputs, -1)

    def mean_sums(self, weights: Floats) -> Floats:
        """Each unit's mean sum (G·U,), with these weights."""
        by_group = weights.reshape(self.inputs, len(self._means), -1)
        return np.asarray(np.einsum("gi,igu->gu", self._means, by_group).ravel())

    def refit(self, layer: FloatLayer) -> FloatLayer:
        """`layer`, after least squares has undone what it can of the drift."""
        if self._drift is None or not any(map(np.any, self._drift)):
            return layer
        mean_drift, with_drift = self._drift
        solved = np.linalg.solve(self.covariance, np.take_along_axis(with_drift, self._order, 2))
        # Each block would undo all that it can by itself, so they share the work.
        change = self.from_blocks(solved) / solved.shape[1]
        biases = layer.biases + mean_drift - self.mean_sums(change)
        return replace(layer, weights=layer.weights + change, biases=biases)


def _split(rows: Floats, count: int) -> Floats:
    """(G, I, n) as `count` blocks (G, B, K, n), of which the last is filled up with zeros."""
    if spare := -rows.shape[1] % count:
        rows = np.pad(rows, [(0, 0), (0, spare), (0, 0)])
    return rows.reshape(len(rows), count, -1, rows.shape[2])
