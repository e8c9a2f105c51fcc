"""The placer's timing model, and how near it comes to a layout that is known to be the best."""

import numpy as np
import pytest

from tritbm_hw.chips.placing import annealing
from tritbm_hw.chips.placing.annealing import anneal
from tritbm_hw.chips.placing.graph import Graph


def graph_of(connections, is_clocked, groups=None, carries=()):
    drivers, readers = np.array(connections).T
    groups = np.arange(len(is_clocked)) if groups is None else np.array(groups)
    is_carry = np.isin(np.arange(len(drivers)), carries)
    fan_outs = np.bincount(drivers)[drivers]
    return Graph(groups, np.array(is_clocked, bool), drivers, readers, fan_outs, is_carry)


def test_a_connection_is_as_slow_as_the_slowest_path_through_it():
    # Register 0 feeds tables 1 and 2. A carry goes from 1 to 2, whose own register 3 feeds 0.
    connections = [(0, 1), (0, 2), (1, 2), (2, 3), (3, 0)]
    graph = graph_of(connections, [1, 0, 0, 1], groups=[0, 1, 2, 2], carries=[2])
    through_both, through_one = 0.5 + 0.5 + 1.0 + 0.04 + 0.25, 0.5 + 0.5 + 0.2 + 0.25
    expected = [through_both, through_one, through_both, through_both, 0.5 + 0.5 + 0.2]
    assert graph.paths_ns(np.array([10.0, 2, 8, 0, 2])) == pytest.approx(expected)


def test_a_nets_wire_is_spread_over_the_box_around_its_cells():
    # The net from cell 0 has 3 tiles of wire in a box of 6 tiles. That from cell 1 has 1 in 2.
    graph = graph_of([(0, 1), (1, 3), (0, 2)], [1] * 4)
    points = np.array([[0, 0], [2, 1], [1, 1], [3, 1]])
    expected = [[0.5, 0.5, 0], [0.5, 0.5, 0], [0.5, 1, 0], [0, 0.5, 0]]
    assert graph.traffic(points, (4, 3)) == pytest.approx(np.array(expected))


def test_a_tangle_with_too_much_wire_for_its_tiles_is_spread_out(monkeypatch):
    pairs = np.random.default_rng(0).integers(300, size=(1200, 2))
    graph = graph_of(pairs[pairs[:, 0] != pairs[:, 1]], [1] * 300)

    def most_wire(limit):
        monkeypatch.setattr(annealing, "_MOST_TRAFFIC", limit)
        places = anneal(graph, np.arange(24), np.arange(24), slots=6, seed=1)
        return graph.traffic(places[:, :2], (24, 24)).max()

    assert most_wire(3) < 0.7 * most_wire(np.inf)


def test_a_mesh_is_untangled_and_no_slot_is_given_twice():
    cells = np.arange(400).reshape(20, 20)
    connections = [
        pair
        for grid in (cells, cells.T)
        for pair in zip(grid[:-1].ravel(), grid[1:].ravel(), strict=True)
    ]
    graph = graph_of(connections, [True] * 400)
    columns, rows = np.arange(30, 42), np.arange(5, 17)
    places = anneal(graph, columns, rows, slots=4, seed=1)

    assert len(np.unique(places, axis=0)) == 400
    assert np.isin(places[:, 0], columns).all()
    assert np.isin(places[:, 1], rows).all()
    assert set(places[:, 2]) == {0, 1, 2, 3}
    # In blocks of 2×2, the mesh has 360 connections that cross one tile. At random it has 6,000.
    assert np.abs(places[graph.drivers, :2] - places[graph.readers, :2]).sum() < 2 * 360
    assert np.array_equal(places, anneal(graph, columns, rows, slots=4, seed=1))
