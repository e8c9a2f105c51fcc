"""Inputs that single out a picture's or a sequence's borders, where a wrong padding hides."""

from collections.abc import Iterator

import numpy as np

from tritbm.layers import BYTE
from tritbm.layers.geometry import Shape
from tritbm.samples import Bytes


def border_patterns(shape: Shape, rng: np.random.Generator) -> Iterator[tuple[str, Bytes]]:
    """Each is a flat sample, with its name."""
    down, across, channel = np.indices(shape)
    sides = {
        "top": down == 0,
        "bottom": down == shape[0] - 1,
        "left": across == 0,
        "right": across == shape[1] - 1,
    }
    frame = np.logical_or.reduce([side for side in sides.values() if not side.all()] or [down < 0])
    lit = {f"only the {name} edge": side for name, side in sides.items()}
    lit |= {"only the border": frame, "all but the border": ~frame}
    lit["a chequerboard"] = (down + across + channel) % 2 == 0
    for name, marked in lit.items():
        # Unequal levels tell an input from its neighbour.
        yield name, (marked * rng.integers(128, BYTE.count, shape)).astype(np.uint8).ravel()


def noise(count: int, inputs: int, rng: np.random.Generator) -> Bytes:
    """Samples of every brightness and contrast."""
    middles, spreads = rng.uniform(0, BYTE.top, (count, 1)), 2 ** rng.uniform(2, 10, (count, 1))
    return rng.normal(middles, spreads, (count, inputs)).clip(0, BYTE.top).astype(np.uint8)
