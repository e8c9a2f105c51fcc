"""Small random changes to training images, which teach a network to ignore them."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from tritbm.errors import InputError, parameter
from tritbm.learn.examples import Examples
from tritbm.learn.kernels import resample
from tritbm.learn.units import Float32, as_floats
from tritbm.samples import Bytes


@dataclass(frozen=True)
class Distortion:
    """Moves each image by up to `shift` whole pixels each way, and warps it about its centre.

    The warp is the identity matrix with up to `warp` added to, or taken from, each entry. The first
    share of each batch is `spared`.
    """

    height: int
    width: int
    shift: int
    warp: float
    spared: float = 0.0

    @classmethod
    def of(cls, data: Examples, shift: int, warp: float) -> Self | None:
        """None if neither is asked for. Images of unknown size are taken to be square."""
        if not (shift or warp):
            return None
        size, side = data.input_format.image_size, math.isqrt(data.inputs)
        height, width = (side, side) if size is None else (size.height, size.width)
        channels, shape = 1, data.input_format.shape
        if shape and len(shape) == 3:
            height, width, channels = shape
        if height * width * channels != data.inputs:
            raise InputError(
                f"shifts and warps need images, but these {data.inputs:,} inputs have no known "
                f"height and width. Train on an array of shape (N, H, W), or with "
                f"{parameter('size')}."
            )
        if shift >= min(height, width):
            raise InputError(
                f"a shift of {shift} moves a {width}x{height} image out of its frame. Try 1 or 2."
            )
        return cls(height, width, shift, warp)

    def apply(self, samples: Bytes, rng: np.random.Generator) -> Float32:
        """Bytes (N, I) to distorted values (N, I) from 0 to 1."""
        plain = int(self.spared * len(samples))
        count = len(samples) - plain
        linear = np.eye(2) + rng.uniform(-self.warp, self.warp, (count, 2, 2))
        centre = np.array([self.height - 1, self.width - 1]) / 2
        moves = rng.integers(-self.shift, self.shift, (count, 2), endpoint=True)
        maps = np.dstack([linear, centre + moves - linear @ centre]).astype(np.float32)
        values = np.empty(samples.shape, np.float32)
        values[:plain] = as_floats(samples[:plain])
        shape = count, self.height, self.width, samples.shape[1] // (self.height * self.width)
        images, warped = samples[plain:].reshape(shape), values[plain:].reshape(shape)
        for channel in range(shape[3]):
            plane = np.empty(shape[:3], np.float32)
            resample(np.ascontiguousarray(images[..., channel]), maps, plane)
            warped[..., channel] = plane
        return values
