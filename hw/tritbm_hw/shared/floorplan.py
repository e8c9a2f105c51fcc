"""Gives each slice of a large array a region of the chip.

Every code goes to all the slices, and every input to all of a slice's lanes. A placer that sees
only those wires mixes the slices up, and the result can hardly be routed.
"""

from math import ceil

import numpy as np

from tritbm_hw.chips.netlist import Floorplan
from tritbm_hw.shared.array import Array
from tritbm_hw.streams.pipeline import REPLICA_PREFIX

# Two taps of a lane meet in one adder, so their codes lie together.
_BITS_TOGETHER = 4


def codes_name(at: int) -> str:
    """That of a slice's own register for its codes."""
    return f"codes_{at}"


def floorplan(array: Array) -> Floorplan:
    """Slices stand side by side, with their lanes one below another. Their codes draw the rest.

    A code's readers then lie in a row, and share one wire. In a grid, each would get its own.
    """
    if array.positions == 1 or not array.is_large:
        return {}
    lane, bit = np.divmod(np.arange(2 * array.lanes * array.taps), 2 * array.taps)
    across = (bit // _BITS_TOGETHER + 0.5) / ceil(2 * array.taps / _BITS_TOGETHER)
    down = (lane + 0.5) / array.lanes
    return {
        f"{REPLICA_PREFIX}{codes_name(at)}.{codes_name(at)}": np.column_stack(
            [(at + across) / array.positions, down]
        )
        for at in range(array.positions)
    }
