"""Simulated annealing: cells swap places at random, and ever fewer of the bad swaps are kept."""

from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from tritbm.fixed.jit import compile_kernel
from tritbm.samples import Floats, Integers
from tritbm_hw.chips.placing.graph import Graph

Indices = NDArray[np.int32]
Singles = NDArray[np.float32]

_ROUNDS, _SWEEPS = 320, 30
# Temperatures are in tiles of wire. The first is this share of the design's width.
_HOTTEST, _COLDEST = 0.6, 0.3
# A move's reach is steered so that this share of the moves is taken.
_BEST_SHARE = 0.3
# Against a wire of its own, a connection on one of the slowest paths weighs this much more.
_TIME_WEIGHT, _CHAIN_WEIGHT = 16.0, 2.0
# That weight follows a power of the path's delay, but slowly, or paths would take turns to be slow.
_STEEPNESS, _MOST_URGENCY, _FOLLOWING = 20, 10.0, 0.025
# The router makes slow detours around tiles with more wire than this. Their pins pay a rent.
_MOST_TRAFFIC, _RENT_STEP, _RENT_KEPT = 82, 0.3, 0.98
# Above this temperature the layout has no shape yet, and every tile is crowded.
_HOTTEST_FOR_RENT = 10

# A draw of 16 bits never takes a move that costs this many temperatures.
_HOPELESS = 11

_kernel = partial(compile_kernel, fastmath=True)


def anneal(graph: Graph, columns: Integers, rows: Integers, slots: int, seed: int) -> Integers:
    """Each group's column, row and slot (G, 3), in the tiles where `columns` and `rows` cross."""
    count, shape = graph.group_count, (len(columns), len(rows), slots)
    rng = np.random.default_rng(seed)
    tenants = np.full(shape, -1, np.int32)
    places = np.column_stack(np.unravel_index(rng.permutation(tenants.size)[:count], shape))
    places = places.astype(np.int32)
    tenants[tuple(places.T)] = np.arange(count)
    axes = columns.astype(np.float32), rows.astype(np.float32)
    points = np.column_stack([axes[0][places[:, 0]], axes[1][places[:, 1]]])

    first, second = graph.groups[graph.drivers], graph.groups[graph.readers]
    ends, others = np.r_[first, second], np.r_[second, first]
    by_end = np.flatnonzero(ends != others)
    by_end = by_end[np.argsort(ends[by_end], kind="stable")]
    starts = np.searchsorted(ends[by_end], np.arange(count + 1)).astype(np.int32)
    neighbours = others[by_end].astype(np.int32)

    # The readers of a net share a tree, whose length grows as the root of their number.
    for_length = graph.fan_outs**-0.5 + _CHAIN_WEIGHT * graph.is_carry
    pins = np.bincount(second[first != second], minlength=count).astype(np.float32) + 1
    rents = np.zeros(shape[:2], np.float32)
    for_time, reach = np.zeros(len(first)), float(max(shape))
    for temperature in np.geomspace(_HOTTEST * max(shape), _COLDEST, _ROUNDS):
        paths = graph.paths_ns(np.abs(points[first] - points[second]).sum(axis=1))
        urgency = (paths / np.quantile(paths, 0.999)) ** _STEEPNESS
        for_time += _FOLLOWING * (_TIME_WEIGHT * urgency.clip(max=_MOST_URGENCY) - for_time)
        weights = np.tile(for_length + for_time, 2)[by_end].astype(np.float32)
        if temperature < _HOTTEST_FOR_RENT:
            excess = _traffic(graph, points, columns, rows) / _MOST_TRAFFIC - 1
            rents[:] = (_RENT_KEPT * rents + _RENT_STEP * excess).clip(min=0)
        wires, state = (starts, neighbours, weights), (places, points, tenants)
        noise = rng.integers(1 << 62)
        share = _sweep(wires, (pins, rents), state, axes, round(reach), temperature, noise)
        reach = min(max(reach * (1 - _BEST_SHARE + share) ** 2, 2), max(shape))
    return np.column_stack([columns[places[:, 0]], rows[places[:, 1]], places[:, 2]])


def _traffic(graph: Graph, points: Singles, columns: Integers, rows: Integers) -> Floats:
    """The wire near each of those tiles, as a net may stray a tile or two at little cost."""
    exact = graph.traffic(points.astype(int), (columns[-1] + 1, rows[-1] + 1))
    return np.asarray(gaussian_filter(exact, sigma=2)[np.ix_(columns, rows)])


@_kernel
def _sweep(
    wires: tuple[Indices, Indices, Singles],
    crowding: tuple[Singles, Singles],
    state: tuple[Indices, Singles, Indices],
    axes: tuple[Singles, Singles],
    reach: int,
    temperature: float,
    seed: int,
) -> float:
    """Offers each group slots nearby, and gives the share of the offers that were taken.

    `wires` lists each group's neighbours and their weights. `crowding` has each group's pins, and
    each tile's rent for one. `state` has each group's indices in the grid, its coordinates on the
    chip, and each slot's group or −1.
    """
    (starts, neighbours, weights), (pins, rents) = wires, crowding
    (places, points, tenants), (xs, ys) = state, axes
    noise, taken = np.uint64(seed), 0

    def rise(group: int, partner: int, column: int, row: int) -> np.float32:
        """The cost of `group` grows by this much if it swaps with `partner`, which lies there."""
        dearer = rents[column, row] - rents[places[group, 0], places[group, 1]]
        total, x, y = np.float32(pins[group] * dearer), xs[column], ys[row]
        old_x, old_y = points[group, 0], points[group, 1]
        for wire in range(np.uint32(starts[group]), np.uint32(starts[group + 1])):
            other = np.uint32(neighbours[wire])
            far_x, far_y = points[other, 0], points[other, 1]
            change = abs(far_x - x) + abs(far_y - y) - abs(far_x - old_x) - abs(far_y - old_y)
            total += weights[wire] * change * np.float32(other != partner)
        return total

    def settle(group: int, column: int, row: int, slot: int) -> None:
        tenants[column, row, slot] = group
        if group >= 0:
            places[group, 0], places[group, 1], places[group, 2] = column, row, slot
            points[group, 0], points[group, 1] = xs[column], ys[row]

    for _ in range(_SWEEPS):
        for group in range(len(places)):
            # One step of Knuth's MMIX generator gives all four draws: 3 of 12 bits, and 1 of 16.
            noise = noise * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            draws = np.int64(noise >> np.uint64(12))
            column, row, slot = places[group, 0], places[group, 1], places[group, 2]
            to_column = column + ((draws & 0xFFF) * (2 * reach + 1) >> 12) - reach
            to_row = row + ((draws >> 12 & 0xFFF) * (2 * reach + 1) >> 12) - reach
            if not (0 <= to_column < len(xs) and 0 <= to_row < len(ys)):
                continue
            to_slot = (draws >> 24 & 0xFFF) * tenants.shape[2] >> 12
            partner = tenants[to_column, to_row, to_slot]
            cost = rise(group, partner, to_column, to_row)
            if partner >= 0:
                cost += rise(partner, group, column, row)
            cost /= np.float32(temperature)
            if cost <= 0 or (cost < _HOPELESS and draws >> 36 < 0x10000 * np.exp(-cost)):
                settle(partner, column, row, slot)
                settle(group, to_column, to_row, to_slot)
                taken += 1
    return taken / (_SWEEPS * len(places))
