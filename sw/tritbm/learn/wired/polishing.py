"""Improves a classifier's finished circuit, one wire at a time, by the loss itself.

Gradients see a step only through a stand-in slope. With all else fixed, the loss of moving one wire
of a unit, and its threshold by one, can be counted exactly for every such move at once.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from tritbm.layers import TernaryLayer
from tritbm.learn.units import Float32, softmax
from tritbm.learn.wired.kernels import Sources
from tritbm.samples import Floats, Integers

# Samples whose class is missed with less probability say little, so a few stand in for the many.
_SURE_ERROR = 0.05
# A move must lower the summed loss by this many nats, which few that only fit noise do.
_LEAST_GAIN = 2.0
# Label smoothing leaves the outputs too flat. Of these gains, the likeliest is taken, and softened.
_GAINS, _SOFTENING = 2 ** np.arange(0, 1.6, 0.25), 0.8
_BIAS_STEPS, _DAMPING = 4, 0.7
_BLOCK = 4096


@dataclass(frozen=True, eq=False)
class Evidence:
    """The `bits` (B, N) that the units read, and each sample's class and weight (N,)."""

    bits: NDArray[np.bool_]
    labels: Integers
    weights: Float32


def polished(
    units: TernaryLayer,
    outputs: TernaryLayer,
    sources: Sources,
    evidence: Evidence,
    rng: np.random.Generator,
) -> tuple[TernaryLayer, TernaryLayer]:
    """Each of the one-bit `units` after its best move among its `sources`, and the `outputs`."""
    codes, thresholds = units.codes.copy(), 0.5 - units.biases
    votes, scale = outputs.codes.astype(np.float32), float(outputs.scales[0])
    blocks = np.array_split(evidence.bits, -(-len(evidence.labels) // _BLOCK), axis=1)
    counts = np.vstack([fired(block, units).T @ votes for block in blocks])
    gain, offsets = _calibrated(counts, outputs.biases / scale, scale, evidence)
    chances = softmax(gain * (counts + offsets))
    shares = ((1 - chances[np.arange(len(chances)), evidence.labels]) / _SURE_ERROR).clip(max=1)
    kept = np.flatnonzero(rng.random(len(shares)) < shares)
    bits, labels = evidence.bits.take(kept, axis=1), evidence.labels[kept]
    chances, weights = chances.T.take(kept, axis=1), evidence.weights[kept] / shares[kept]

    for unit in np.flatnonzero(votes.any(axis=1) & codes.any(axis=0)):
        rows, logits = bits[sources[unit]].astype(np.float32), gain * votes[unit]
        wires, threshold = codes[sources[unit], unit].astype(np.float32), int(thresholds[unit])
        was_on, odds = wires @ rows >= threshold, np.exp(logits)
        # How much more loss each sample has with the unit on than with it off.
        costs = np.log(np.where(was_on, 1 / ((1 / odds) @ chances), odds @ chances))
        wires, threshold = best_move(rows, wires, threshold, weights * (costs - logits[labels]))
        codes[sources[unit], unit], thresholds[unit] = wires, threshold
        change = (wires @ rows >= threshold).astype(np.float32) - was_on
        changed = np.flatnonzero(change)
        moved = chances[:, changed] * np.exp(np.outer(logits, change[changed]))
        chances[:, changed] = moved / moved.sum(axis=0)
    return (
        replace(units, codes=codes, biases=0.5 - thresholds),
        replace(outputs, biases=scale * offsets.astype(np.float64)),
    )


def best_move(rows: Float32, wires: Float32, threshold: int, costs: Float32) -> tuple[Float32, int]:
    """The wires (K,) and threshold, one move away, that fire on the least of the `costs` (N,).

    `rows` (K, N) are the bits that the unit may read.
    """
    sums, wired = wires @ rows, np.flatnonzero(wires)
    rests = sums - wires[wired, None] * rows[wired]
    levels = np.arange(threshold - 2, threshold + 2, dtype=np.float32)
    # By the wire taken away, and by the level of what is left: the costs of the samples there.
    at_level = (rests[:, None] == levels[:, None]) * costs
    reached = at_level.sum(axis=2)[:, ::-1].cumsum(axis=1)[:, ::-1]
    reached += ((rests > levels[-1]) @ costs)[:, None]
    # A new +1 lifts some samples from just under a threshold, and a −1 drops some from just at it.
    swayed = np.tensordot(at_level, rows, (2, 1))
    totals = reached[:, 1:, None] + np.stack([swayed[:, :-1], -swayed[:, 1:]])
    is_taken = (wires != 0) & (np.arange(len(wires)) != wired[:, None])
    totals = np.where(is_taken[:, None], np.inf, totals)
    if totals.min() > (sums >= threshold) @ costs - _LEAST_GAIN:
        return wires, threshold
    is_negative, old, level, new = np.unravel_index(totals.argmin(), totals.shape)
    moved = wires.copy()
    moved[wired[old]] = 0
    moved[new] = -1 if is_negative else 1
    return moved, int(levels[level + 1])


def fired(bits: NDArray[np.bool_], units: TernaryLayer) -> NDArray[np.bool_]:
    """The outputs (J, N) of one-bit units for their input bits (I, N)."""
    return np.asarray(csr_array(units.codes.T.astype(np.int16)) @ bits > -units.biases[:, None])


def _calibrated(
    counts: Float32, offsets: Floats, scale: float, evidence: Evidence
) -> tuple[np.float32, Float32]:
    """The gain, and the whole offsets (C,), that turn `counts` (N, C) into likely logits."""
    samples, weights, fitted = np.arange(len(counts)), evidence.weights, offsets.astype(np.float32)

    def loss(gain: np.float32) -> float:
        return float(-weights @ np.log(softmax(gain * (counts + fitted))[samples, evidence.labels]))

    gain = min((scale * _GAINS).astype(np.float32), key=loss) * np.float32(_SOFTENING)
    wanted = np.bincount(evidence.labels, weights, len(fitted))
    for _ in range(_BIAS_STEPS):
        chances = softmax(gain * (counts + fitted))
        curvatures = weights @ (chances * (1 - chances)) + 1
        fitted -= _DAMPING * (weights @ chances - wanted) / curvatures / gain
    return gain, np.rint(fitted - fitted[0])
