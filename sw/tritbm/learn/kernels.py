"""The element-wise work of a training step, each fused into one pass over memory."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from tritbm.fixed.jit import compile_kernel
from tritbm.learn.units import Float32

# NumPy's error model drops the test for a zero divisor, which would keep loops from vectorising.
_kernel = partial(compile_kernel, error_model="numpy")

# A running mean that is fed only zeros, as for a pixel that is seldom lit, decays into denormal
# numbers, which some CPUs take a hundred times longer over. It is flushed to zero well before.
_NEGLIGIBLE = np.float32(1e-30)
_ZERO = np.float32(0)
_HALF = np.float32(0.5)
_ONE = np.float32(1)

MEAN_DECAY = np.float32(0.9)
SQUARE_DECAY = np.float32(0.999)
_EPSILON = np.float32(1e-8)


@_kernel
def momentum_step(
    values: Float32,
    velocity: Float32,
    direction: Float32,
    rate: np.float32,
    momentum: np.float32,
    decay: np.float32,
) -> None:
    """`velocity = momentum * velocity + rate * direction - decay * values`, added to `values`.

    All three arrays are flat.
    """
    for i in range(len(values)):
        change = momentum * velocity[i] + rate * direction[i] - decay * values[i]
        change = _ZERO if abs(change) < _NEGLIGIBLE else change
        velocity[i] = change
        values[i] += change


@_kernel
def adam_step(
    values: Float32,
    means: Float32,
    squares: Float32,
    gradient: Float32,
    learning_rate: float,
    weight_decay: float,
) -> None:
    """One step of Adam on flat arrays. The rate includes the correction for the zero start."""
    rate, decay = np.float32(learning_rate), np.float32(weight_decay)
    for i in range(len(values)):
        mean = MEAN_DECAY * means[i] + (_ONE - MEAN_DECAY) * gradient[i]
        mean = _ZERO if abs(mean) < _NEGLIGIBLE else mean
        square = SQUARE_DECAY * squares[i] + (_ONE - SQUARE_DECAY) * gradient[i] * gradient[i]
        square = _ZERO if square < _NEGLIGIBLE else square
        means[i] = mean
        squares[i] = square
        values[i] -= rate * mean / (np.sqrt(square) + _EPSILON) + decay * values[i]


@_kernel
def round_to_codes(latent: Float32, codes: Float32, limit: int, pull: float) -> None:
    """Round flat `latent` weights into `codes` within ±`limit`, and close `pull` of each gap."""
    largest, kept = np.float32(limit), _ONE - np.float32(pull)
    reach = largest + _HALF
    for i in range(len(latent)):
        weight = min(max(latent[i], -reach), reach)
        code = min(max(np.rint(weight), -largest), largest)
        codes[i] = code
        gap = (weight - code) * kept
        latent[i] = code + (_ZERO if abs(gap) < _NEGLIGIBLE else gap)


@_kernel
def resample(images: NDArray[np.uint8], maps: Float32, out: Float32) -> None:
    """Read `images` (N, H, W) through affine `maps` (N, 2, 3) into `out`, as values from 0 to 1.

    A map takes a pixel's (row, column, 1) to the place that it is read from, bilinearly.
    Past the border the edge goes on, so that a light background gains no dark frame.
    """
    count, height, width = images.shape
    bottom, right = np.float32(height - 1), np.float32(width - 1)
    for n in range(count):
        image = images[n]
        row_y, column_y, start_y = maps[n, 0]
        row_x, column_x, start_x = maps[n, 1]
        for row in range(height):
            for column in range(width):
                y = row_y * np.float32(row) + column_y * np.float32(column) + start_y
                x = row_x * np.float32(row) + column_x * np.float32(column) + start_x
                y, x = min(max(y, _ZERO), bottom), min(max(x, _ZERO), right)
                y0, x0 = np.uint32(y), np.uint32(x)
                y1, x1 = np.uint32(np.ceil(y)), np.uint32(np.ceil(x))
                down, across = y - np.float32(y0), x - np.float32(x0)
                upper = image[y0, x0] * (_ONE - across) + image[y0, x1] * across
                lower = image[y1, x0] * (_ONE - across) + image[y1, x1] * across
                out[n, row, column] = (upper + (lower - upper) * down) * np.float32(1 / 255)
