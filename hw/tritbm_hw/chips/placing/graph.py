"""A design's cells and connections, and how long its paths take."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tritbm.samples import Floats, Integers

Mask = NDArray[np.bool_]

# A connection that leaves its slot, each tile that it crosses, and a step along a carry chain.
_CONNECTION_NS, _TILE_NS, _CARRY_NS = 0.5, 0.1, 0.04
_TABLE_NS, _REGISTER_NS = 0.25, 0.5
# A tree to many pins is this much longer than half their box's edge, for each root of their number.
_WINDING = 0.45


@dataclass(frozen=True, eq=False)
class Graph:
    """Cells (C,) and the connections (E,) between them.

    Attributes
    ----------
    groups : each cell's group, from 0. A group takes one slot, as a table and its register do.
    is_clocked : marks the cells at which paths start and end.
    drivers, readers : the cells at the ends of each connection.
    fan_outs : how many connections share each one's net.
    is_carry : marks the connections along carry chains.
    """

    groups: Integers
    is_clocked: Mask
    drivers: Integers
    readers: Integers
    fan_outs: Integers
    is_carry: Mask

    @property
    def group_count(self) -> int:
        return int(self.groups.max()) + 1

    def traffic(self, points: Integers, size: tuple[int, int]) -> Floats:
        """The wire in each tile of a chip of `size`, if the groups lie at `points` (G, 2).

        Each net's tree is taken to be spread evenly over the box around its cells.
        """
        order = np.argsort(self.drivers, kind="stable")
        nets, starts = np.unique(self.drivers[order], return_index=True)
        sources, ends = points[self.groups[nets]], points[self.groups[self.readers[order]]]
        low = np.minimum(sources, np.minimum.reduceat(ends, starts))
        high = np.maximum(sources, np.maximum.reduceat(ends, starts)) + 1
        windings = (_WINDING * np.sqrt(self.fan_outs[order][starts] + 1)).clip(min=1)
        shares = windings * (high - low - 1).sum(axis=1) / (high - low).prod(axis=1)
        corners = np.zeros(np.add(size, 1))
        for x, y, sign in ((low, low, 1), (high, low, -1), (low, high, -1), (high, high, 1)):
            np.add.at(corners, (x[:, 0], y[:, 1]), sign * shares)
        return np.asarray(corners.cumsum(axis=0).cumsum(axis=1)[:-1, :-1])

    def paths_ns(self, tiles: Floats) -> Floats:
        """The slowest path through each connection, given the `tiles` (E,) that each crosses."""
        leaves_slot = self.groups[self.drivers] != self.groups[self.readers]
        steps = np.where(self.is_clocked[self.drivers], _REGISTER_NS, _TABLE_NS)
        steps += leaves_slot * (_CONNECTION_NS + _TILE_NS * tiles)
        steps[self.is_carry] = _CARRY_NS
        before = self._longest(self.drivers, self.readers, steps)
        after = self._longest(self.readers, self.drivers, steps)
        return np.asarray(before[self.drivers] + steps + after[self.readers])

    def _longest(self, starts: Integers, ends: Integers, steps: Floats) -> Floats:
        """The longest way to each cell (C,) from a clocked one, for which it is 0."""
        is_inner = ~self.is_clocked[ends]
        starts, ends, steps = starts[is_inner], ends[is_inner], steps[is_inner]
        lengths = np.zeros(len(self.groups))
        while (is_longer := (ways := lengths[starts] + steps) > lengths[ends]).any():
            np.maximum.at(lengths, ends[is_longer], ways[is_longer])
        return lengths
