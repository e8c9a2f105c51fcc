"""What a unit computes during training, in float32."""

import numpy as np
from numpy.typing import NDArray

from tritbm.layers import BYTE

Float32 = NDArray[np.float32]

# Probabilities below exp(-30) change no result, but their products are slow denormal numbers.
_LOWEST_LOGIT = -30.0


def as_floats(samples: NDArray[np.uint8]) -> Float32:
    """Bytes as the values from 0 to 1 that they stand for."""
    return np.multiply(samples, np.float32(1 / BYTE.top), dtype=np.float32)


def softmax(logits: Float32) -> Float32:
    """Each row of `logits` (N, C) as probabilities."""
    odds: Float32 = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), _LOWEST_LOGIT))
    odds /= odds.sum(axis=1, keepdims=True)
    return odds


def one_hot(indices: NDArray[np.intp], count: int) -> Float32:
    """Rows (N, count) with a 1 at each index."""
    return np.asarray(indices[:, None] == np.arange(count), np.float32)


def draw_one_of(probabilities: Float32, rng: np.random.Generator) -> Float32:
    """One unit of each row (N, C) on, chosen by its probability."""
    count = probabilities.shape[1]
    passed = probabilities.cumsum(axis=1) < rng.random((len(probabilities), 1))
    return one_hot(np.minimum(passed.sum(axis=1), count - 1), count)
