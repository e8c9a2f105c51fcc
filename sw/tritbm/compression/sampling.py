"""Chooses as many calibration samples as are worth measuring, and fit in memory."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritbm.errors import InputError
from tritbm.limits import MAX_LOADED_BYTES
from tritbm.network import Network
from tritbm.samples import Integers

_MOST_VALUES, _MOST_ROWS, _LEAST_ROWS = 1 << 24, 1 << 14, 1 << 10
# Every position of a picture is one more example for its layer, so large ones need fewer samples.
_LEAST_PICTURES = 1 << 7
# For each value of the widest layer: about six float32 copies of it are held at once.
_BYTES_HELD = 24


def chosen_rows(count: int, network: Network) -> Integers:
    """Rising indices of all of `count` samples or, of more than fit in memory, a fixed choice."""
    chain = network.chain
    widest = max(network.inputs, *(layer.output_size for layer in chain))
    least = max(_LEAST_ROWS // chain[0].geometry.positions, _LEAST_PICTURES)
    most = int(np.clip(_MOST_VALUES // widest, least, _MOST_ROWS))
    chosen, room = min(count, most), MAX_LOADED_BYTES // (_BYTES_HELD * widest)
    if chosen > room:
        raise InputError(
            f"a layer gives {widest:,} values a sample, so only {room:,} samples can be measured "
            f"in {MAX_LOADED_BYTES >> 30} GiB. Give no more than that, or use a smaller input."
        )
    return np.sort(np.random.default_rng(0).choice(count, chosen, replace=False))


def some_rows(samples: NDArray[Any], network: Network) -> NDArray[Any]:
    return samples[chosen_rows(len(samples), network)]
