"""Gradual pruning to a fan-in: which of a unit's weights have a wire, as training goes on."""

import numpy as np
from numpy.typing import NDArray

from tritbm.learn.units import Float32

PRUNED_BY = 0.5
"""The share of a run after which no unit has more than its fan-in."""

REWIRING_STEPS = 4
"""Choosing the wires takes longer than a step does, and they change slowly."""

# A weight must beat one that has a wire by this factor, or the two would swap at every step.
_TENURE = np.float32(1.1)


def allowed_wires(first: int, fan_in: int, progress: float) -> int:
    """Falls from `first` to `fan_in`, fast while the weights that go are small, and then slowly."""
    left = max(0.0, 1 - progress / PRUNED_BY)
    return min(first, round(fan_in + (first - fan_in) * left**3))


def strongest(latent: Float32, wired: NDArray[np.bool_], count: int) -> NDArray[np.bool_]:
    """The `count` largest of each row of `latent` weights, given those that are `wired` now.

    A latent weight goes on learning when it has lost its wire, so it can win one back.
    """
    sizes = np.abs(latent) * (1 + (_TENURE - 1) * wired)
    chosen = np.zeros(latent.shape, np.bool_)
    np.put_along_axis(chosen, np.argpartition(sizes, -count, axis=1)[:, -count:], True, axis=1)
    return chosen
