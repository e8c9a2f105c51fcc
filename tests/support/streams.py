"""Small models of recordings, and recordings for them."""

from dataclasses import replace

import numpy as np

from support.models import random_network
from tritbm.encoding import Column, Curve, Curves, InputFormat, Scaling, Window

# A line with a tie at every other reading, a bent curve, and one that runs past both ends.
CURVES = Curves(
    (
        Curve.straight(-10, 500),
        Curve.through([-3000, -20, 15, 9000], [0, 60, 200, 255]),
        Curve.straight(-40_000, 50_000),
    )
)
LINES = Scaling((-700.0, 900.0), (0.17, -0.2))


def windowed(length, stride, scaling=CURVES, hidden=4, head="int32", **widths):
    columns = tuple(Column(name) for name in "abc"[: len(scaling)])
    known = InputFormat(scaling=scaling, columns=columns, window=Window(length, stride))
    network = random_network(length * len(columns), hidden, 3, head=head, **widths)
    return replace(network, input_format=known)


def recording(network, rows, seed=0):
    """Whole numbers, within the range that each column's encoding covers."""
    ends = np.sort(np.clip(network.input_format.scaling.ends, -32768, 32767), axis=0)
    low, high = np.ceil(ends[0]).astype(int), np.floor(ends[1]).astype(int)
    return np.random.default_rng(seed).integers(low, high, (rows, len(low))).astype(np.int16)
