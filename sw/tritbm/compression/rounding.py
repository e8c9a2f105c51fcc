"""Rounds a layer's weights to codes of any number of trits, so that its outputs move least.

With `H` the covariance of the inputs, each unit's codes `s` and scale `c` minimise
`(w − c·s)ᵀ H (w − c·s)`, which is the variance of the error in its sum.
"""

from functools import cached_property
from typing import Any

import numpy as np

from tritbm.compression.moments import Moments
from tritbm.layers import BYTE, FloatLayer, TernaryLayer
from tritbm.layers.trits import MAX_TRITS, largest_code, trits_for, whole_codes
from tritbm.samples import Floats

# Rows are taken in panels, so that most of the work is one matrix product.
_PANEL = 48
# Of the scale that just holds a unit's largest weight. Smaller ones clip it, and refine the rest.
_SHRINKINGS = 2.0 ** -np.linspace(0, 5, 16)
# Passing errors on spreads the weights, so the best scale lies above plain rounding's.
_STRETCHES = (1.0, 1.5)
# A unit of few weights can be lucky with its scale, so it tries many. With fewest, it tries all.
_FEW_WEIGHTS = 4
_FEWEST_SCALES, _MOST_SCALES, _TRIED_WEIGHTS = 3, 48, 1024
_MOST_SWEEPS, _LEAST_GAIN = 16, 0.002
_SAFE_WEIGHT_ERROR = 0.005


class Rounder:
    """A float layer, refitted to the inputs that it will get, and its ternary forms."""

    def __init__(self, layer: FloatLayer, moments: Moments) -> None:
        self.layer, self._moments = moments.refit(layer), moments
        self._rounded: dict[int, TernaryLayer] = {}

    def rounded(self, trits: int) -> TernaryLayer:
        """The layer with codes of at most `trits`. Its biases take up the mean error."""
        if trits not in self._rounded:
            layer = self.layer
            codes, scales = self._best_codes(largest_code(trits))
            biases = layer.biases + self._moments.mean_sums(layer.weights - codes * scales)
            self._rounded[trits] = with_codes(layer, codes, scales, biases)
        return self._rounded[trits]

    def safe_trits(self) -> int:
        """Those that the weights already have, or else the fewest that move none by over 0.5%."""
        if self._exact_codes is not None:
            return trits_for(self._exact_codes)
        weights = self.layer.weights
        allowed = _SAFE_WEIGHT_ERROR * np.linalg.norm(weights, axis=0)
        for trits in range(1, MAX_TRITS):
            if (np.linalg.norm(self.rounded(trits).weights - weights, axis=0) <= allowed).all():
                return trits
        return MAX_TRITS

    @cached_property
    def _exact_codes(self) -> Floats | None:
        codes, _, is_exact = whole_codes(self.layer.weights)
        return codes.astype(np.float64) if is_exact else None

    def _best_codes(self, largest: int) -> tuple[Floats, Floats]:
        moments, exact = self._moments, self._exact_codes
        peaks = np.abs(self.layer.weights).max(axis=0).astype(np.float64)
        if exact is not None and np.abs(exact).max() <= largest:
            return exact, peaks / np.abs(exact).max(axis=0).clip(1)
        # In these units a code of 1 is the step that clips nothing.
        weights = moments.to_blocks(self.layer.weights / np.where(peaks > 0, peaks, 1) * largest)
        codes, steps = _descend(weights, _first_codes(weights, moments, largest), moments, largest)
        return moments.from_blocks(codes), steps.ravel() * peaks / largest


def with_codes(layer: FloatLayer, codes: Any, scales: Floats, biases: Floats) -> TernaryLayer:
    """A ternary layer in the place of a bounded `layer`."""
    padding = layer.padding_values
    return TernaryLayer(
        codes,
        scales,
        biases,
        layer.activation,
        geometry=layer.geometry,
        sources=layer.sources,
        padding_levels=None if padding is None else BYTE.nearest(padding),
    )


def _by_unit(blocks: Floats) -> Floats:
    return np.asarray(blocks.sum(axis=(1, 2), keepdims=True))


def _best_scales(weights: Floats, codes: Floats, covariance: Floats) -> tuple[Floats, Floats]:
    """Each unit's best scale for these codes, and how much of its sum's variance they explain."""
    spread = covariance @ codes
    overlap, energy = _by_unit(weights * spread).clip(0), _by_unit(codes * spread)
    scales = overlap / np.where(energy > 0, energy, 1)
    return scales, scales * overlap


def _first_codes(weights: Floats, moments: Moments, largest: int) -> Floats:
    """Tries several scales for each unit, side by side, and keeps the codes of the best."""

    def plain_error(step: float) -> Floats:
        rounded = step * np.rint(weights / step).clip(-largest, largest)
        return _by_unit(moments.variances[..., None] * np.square(weights - rounded))

    if moments.inputs <= _FEW_WEIGHTS:
        steps = [largest / top for top in range(1, largest + 1)]
    else:
        plain = _SHRINKINGS[np.argmin([plain_error(step) for step in _SHRINKINGS], axis=0)]
        count = np.clip(_TRIED_WEIGHTS // moments.inputs, _FEWEST_SCALES, _MOST_SCALES)
        steps = [plain * stretch for stretch in np.geomspace(*_STRETCHES, count)]
    aims, count = np.concatenate([weights / step for step in steps], -1), len(steps)
    codes = _nearest_plane(aims, moments.coupling, largest)
    _, explained = _best_scales(np.tile(weights, count), codes, moments.covariance)
    codes, explained = (a.reshape(*a.shape[:-1], count, -1) for a in (codes, explained))
    return np.take_along_axis(codes, explained.argmax(axis=-2, keepdims=True), -2).squeeze(-2)


def _nearest_plane(weights: Floats, coupling: Floats, largest: int) -> Floats:
    """Rounds the liveliest input's weights first. Each later one makes up for those before.

    This is Babai's algorithm: with `R` triangular, row `i` of `R·(weights − codes)` depends only on
    rows from `i` on, so each code in turn can bring its own row nearest to 0.
    """
    errors = np.zeros_like(weights)
    for end in range(weights.shape[2], 0, -_PANEL):
        start = max(0, end - _PANEL)
        aims = weights[:, :, start:end] + coupling[:, :, start:end, end:] @ errors[:, :, end:]
        for row in reversed(range(start, end)):
            owed = coupling[:, :, row, None, row + 1 : end] @ errors[:, :, row + 1 : end]
            code = np.rint(aims[:, :, row - start] + owed[:, :, 0]).clip(-largest, largest)
            errors[:, :, row] = weights[:, :, row] - code
    return np.asarray(np.rint(weights - errors))


def _descend(
    weights: Floats, codes: Floats, moments: Moments, largest: int
) -> tuple[Floats, Floats]:
    """Coordinate descent, by turns over the codes and the scales, until it gains little."""
    covariance = moments.covariance
    total = _by_unit(weights * (covariance @ weights)).clip(1e-300)
    scales, explained = _best_scales(weights, codes, covariance)
    for _ in range(_MOST_SWEEPS):
        before = np.sum(1 - explained / total)
        _sweep(weights / np.where(scales > 0, scales, np.inf), codes, moments, largest)
        scales, explained = _best_scales(weights, codes, covariance)
        if np.sum(1 - explained / total) >= (1 - _LEAST_GAIN) * before:
            break
    return codes, scales


def _sweep(aims: Floats, codes: Floats, moments: Moments, largest: int) -> None:
    """Sets each input's codes in turn, in place, to the best given all the others."""
    errors = aims - codes
    for start in range(0, codes.shape[2], _PANEL):
        panel = slice(start, start + _PANEL)
        pulls = moments.covariance[:, :, panel] / moments.variances[:, :, panel, None]
        best = codes[:, :, panel] + pulls @ errors
        moves = np.zeros_like(best)
        for row in range(best.shape[2]):
            spent = pulls[:, :, row, None, start : start + row] @ moves[:, :, :row]
            code = np.rint(best[:, :, row] - spent[:, :, 0]).clip(-largest, largest)
            moves[:, :, row] = code - codes[:, :, start + row]
        codes[:, :, panel] += moves
        errors[:, :, panel] -= moves
