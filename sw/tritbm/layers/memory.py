"""Places a graph's values in one memory, where those that are never needed together overlap."""

from collections.abc import Sequence
from typing import NamedTuple

from tritbm.layers.graph import Node, last_readers


class Layout(NamedTuple):
    """Where each value starts, from the input to the output, and the `size` that holds them all."""

    offsets: tuple[int, ...]
    size: int


def lay_out(
    layers: Sequence[Node],
    sizes: Sequence[int],
    keep_input: bool = False,
    leads: Sequence[int] = (),
) -> Layout:
    """`sizes` are the values' own, in any unit, and 0 for one that is kept somewhere else.

    No layer's output overlaps what it reads, unless it is the last to read it, and starts its entry
    in `leads` or more before it. With `keep_input`, nothing overlaps the input.
    """
    last = last_readers(layers) | {len(layers): len(layers)}
    if keep_input:
        last[0] = len(layers)

    def placed(order: Sequence[int]) -> Layout:
        offsets: dict[int, int] = {}
        for value in order:
            at = 0
            for other in sorted(offsets, key=offsets.__getitem__):
                together = other - 1 <= last[value] and value - 1 <= last[other]
                if together and offsets[other] < at + sizes[value]:
                    follows = leads and last[other] == value - 1
                    shared = max(sizes[value] - leads[value - 1], 0) if follows else 0
                    at = max(at, offsets[other] + sizes[other] - shared)
            offsets[value] = at
        size = max(offsets[value] + sizes[value] for value in order)
        # They were placed from the top down, as each may start a little below the one before.
        return Layout(tuple(size - offsets[value] - sizes[value] for value in sorted(order)), size)

    # Either order can leave a gap that the other does not.
    in_turn = range(len(sizes))
    largest_first = sorted(in_turn, key=lambda value: -sizes[value])
    return min(placed(largest_first), placed(in_turn), key=lambda layout: layout.size)
