"""A first layer of steps at each input's quantiles.

A unit of one-trit codes over five inputs can point in only a few directions, and cannot tell near
values apart. Steps give the next layer many inputs, dense where the data is. Each is a unit with
one code, so the hardware needs nothing new and still takes one byte a reading.
"""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritbm.layers import BYTE, Levels, TernaryLayer
from tritbm.layers.units.sigmoid import Sigmoid
from tritbm.samples import Bytes, row_chunks

# How far the pre-activation rises from one quantile to the next: neighbours overlap a little.
_RISE = 3.0


def quantile_gaps(column: Bytes, most: int) -> NDArray[Any]:
    """Up to `most` pairs (K, 2) of neighbouring values, whose gaps split `column` (N,) evenly."""
    values, counts = np.unique(column, return_counts=True)
    if len(values) == 1:
        return np.empty((0, 2), int)
    # A value that most samples share would otherwise take all the steps for itself.
    shares = counts.clip(max=len(column) / (most + 1)).cumsum()
    wanted = shares[-1] * np.arange(1, most + 1) / (most + 1)
    below = np.unique(np.abs(shares[:-1, None] - wanted).argmin(axis=0))
    return np.column_stack([values[below], values[below + 1]]).astype(int)


def steps_layer(
    input_count: int, inputs: Any, middles: Any, slopes: Any, takes: Levels, gives: Levels
) -> TernaryLayer:
    """Each unit reads one of the `inputs` (J,), and is half on at its middle."""
    codes = np.equal.outer(np.arange(input_count), inputs).astype(np.int8)
    levels: dict[str, Any] = {"levels": gives.count, "input_levels": takes.count}
    return TernaryLayer(codes, slopes, -slopes * middles, Sigmoid.name, **levels)


def soft_steps(samples: Bytes, most: int, takes: Levels, gives: Levels) -> TernaryLayer:
    """Up to `most` steps for each input of `samples` (N, I), from one quantile to the next."""
    inputs: list[int] = []
    spans: list[tuple[float, float]] = []
    for index, column in enumerate(takes.from_bytes(samples).T):
        edges = np.unique([column.min(), *quantile_gaps(column, most - 1)[:, 0], column.max()])
        own = list(pairwise(takes.values(edges))) or [(0.0, 1.0)]
        inputs += [index] * len(own)
        spans += own
    lows, highs = np.transpose(spans)
    slopes = _RISE / (highs - lows)
    return steps_layer(samples.shape[1], inputs, (lows + highs) / 2, slopes, takes, gives)


def step_outputs(layer: TernaryLayer, samples: Bytes) -> Bytes:
    """What the layer gives for `samples` (N, I), as bytes that the next layer can learn from."""
    parts = (
        layer.takes.from_bytes(samples[rows]) for rows in row_chunks(len(samples), layer.units)
    )
    return np.vstack([BYTE.nearest(layer.forward(layer.takes.values(part))) for part in parts])
