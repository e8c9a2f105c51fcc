"""The filter bank's inner loop."""

from typing import Any

import numpy as np

from tritbm.encoding.sound.formula import FLOOR_BITS, FRACTION_BITS, STEP_BITS
from tritbm.fixed.jit import compile_kernel


@compile_kernel
def run_bank(sound: Any, hop: int, coefficients: Any, outputs: Any, frames: Any) -> None:
    """Fills `frames`. `sound` begins with two earlier samples, and `outputs` has each y1 and y2."""
    # Fresh arrays cannot overlap, which lets the compiler run the bands side by side.
    a, b = coefficients[0].copy(), coefficients[1].copy()
    y1, y2 = outputs[0].copy(), outputs[1].copy()
    sums = np.empty(len(a), np.int32)
    for frame in range(len(frames)):
        sums[:] = 1 << FLOOR_BITS
        for at in range(frame * hop, (frame + 1) * hop):
            change = np.int64(sound[at + 2]) - np.int64(sound[at])
            for band in range(len(a)):
                echo = np.int64(a[band]) * y1[band] - np.int64(b[band]) * y2[band]
                y = np.int32(change + (echo >> FRACTION_BITS))
                y2[band], y1[band] = y1[band], y
                sums[band] += abs(y)
        for band in range(len(a)):
            top, doublings = sums[band] >> (FLOOR_BITS - STEP_BITS), 0
            while top >> (STEP_BITS + 1):
                top, doublings = top >> 1, doublings + 1
            frames[frame, band] = ((doublings - 1) << STEP_BITS) + top
    for band in range(len(a)):
        outputs[0, band], outputs[1, band] = y1[band], y2[band]
