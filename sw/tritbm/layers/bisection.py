"""Finds where rising functions of whole numbers reach their goals."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritbm.samples import Integers


def first_reaching(
    rising: Callable[[Integers], NDArray[Any]], goals: NDArray[Any], low: Integers, high: Integers
) -> Integers:
    """The least numbers (K, J) in `low`…`high` (J,) at which `rising` reaches each of K `goals`.

    It is `high + 1` for a goal that is never reached.
    """
    low, high = (np.tile(end, (len(goals), 1)) for end in (low, high + 1))
    while (unsettled := low < high).any():
        # Their sum could overflow.
        middle = (low >> 1) + (high >> 1) + (low & high & 1)
        reached = rising(middle) >= goals[:, None]
        low, high = np.where(unsettled & ~reached, middle + 1, low), np.where(reached, middle, high)
    return low
