"""The size of a sample that is an image."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tritbm.samples import Bytes

_MOST_CHANNELS = 16


class ImageSize(NamedTuple):
    width: int
    height: int

    @property
    def pixels(self) -> int:
        return self.width * self.height

    @property
    def is_recording(self) -> bool:
        """Whether it is tall and narrow, as an array (T, channels) is."""
        return self.width <= min(_MOST_CHANNELS, self.height / 2)

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"

    def resize(self, images: NDArray[Any]) -> Bytes:
        """uint8 (N, H, W) or (N, H, W, 3) to rows. A new pixel is the mean of those it covers."""
        from PIL import Image

        result = np.empty((len(images), self.height, self.width, *images.shape[3:]), np.uint8)
        for index, image in enumerate(images):
            result[index] = np.asarray(Image.fromarray(image).resize(self, Image.Resampling.BOX))
        return result.reshape(len(images), math.prod(result.shape[1:]))
