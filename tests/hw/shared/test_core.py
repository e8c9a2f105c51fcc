"""Shared cores, against the software, in simulation."""

import re
from dataclasses import replace

import numpy as np
import pytest

from support.graphs import GraphBuilder, random_graph
from support.models import random_network
from tritbm import TernaryNetwork
from tritbm.layers import Add, Convolution, MaxPool, TernaryLayer
from tritbm_hw import Accelerator
from tritbm_hw.timing import worst_case
from tritbm_sim import verify
from tritbm_sim.mismatch import Check

HEADS = ("class", "int32", "bytes")


def noise(network, count=2):
    return np.random.default_rng(0).integers(0, 256, (count, network.plan.inputs), dtype=np.uint8)


def check(network, simulator="verilator", directed=True, **settings):
    design = Accelerator(network, shared=True, **settings).design
    found = verify(network, noise(network), design, simulator, directed=directed, stress_cycles=0)
    assert found.ok, found.describe()
    assert found.measured.latency == worst_case(design).latency
    return found


def thorough(*cases):
    return [pytest.param(case, marks=pytest.mark.thorough) for case in cases]


@pytest.mark.parametrize("seed", [1, *thorough(*range(2, 42))])
def test_a_random_network_passes_on_a_random_array(seed):
    rng = np.random.default_rng(seed)
    widths = {"trits": int(rng.integers(1, 7)), "levels": int(rng.choice([256, 256, 16, 3, 2]))}
    network = random_graph(seed, HEADS[seed % 3], most_side=9, most_channels=9, **widths)
    taps = int(rng.choice([1, 2, 4, 4, 8]))
    check(
        network,
        positions=int(rng.choice([1, 2, 3, 4])),
        taps=taps,
        lanes=taps * int(rng.integers(1, 4)),
        scale_units=min(taps, int(rng.choice([1, 2, 4]))),
        out_bytes=int(rng.integers(1, 5)),
        load_weights=bool(rng.integers(2)),
    )


def test_a_detector_of_long_layers_passes_through_one_port():
    """Its first layer is more than the caches hold, so it is cut into operations."""
    network = random_network(1030, 3, 1030, head="score", activation="relu", trits=2)
    found = check(network, directed=False, positions=1, lanes=4, taps=4, load_weights=True)
    assert len([a for a in found.subject.design.program.operations if a.stage == 0]) == 4


@pytest.mark.parametrize("load_weights", [False, *thorough(True)])
def test_a_large_array_runs_a_layers_operations_back_to_back(load_weights):
    """Its 1,440 rows of codes lie in two memories, and results leave before the last is made."""
    network = random_network(600, 160, 160, head="bytes", activation="relu", trits=3)
    settings = {"positions": 1 + load_weights, "lanes": 16, "taps": 16, "out_bytes": 16}
    design = check(network, directed=False, load_weights=load_weights, **settings).subject.design
    # Ten operations each take 38 words three times, and the pipeline empties only once.
    assert 10 * 3 * 39 < design.layer_cycles[0].cycles < 10 * 3 * 39 + 60
    assert design.program.release_cycle < design.program.spans[-1, 1]


def test_idle_slices_read_the_far_banks_for_the_first():
    graph = GraphBuilder((7, 2, 2), trits=1)
    graph.add(Convolution((7, 2, 2), (3, 1), padding=(1, 1, 0, 0)), 2)
    graph.dense(3, "relu")
    design = check(graph.network(), directed=False, positions=7, lanes=2, taps=2).subject.design
    # Each slice reads its neighbours' banks, so two of them cover those from 2 to 6.
    assert design.program.sizes.relays == (0, 3, 5)
    assert design.program.sizes.reach[0] == (0, 1)


@pytest.mark.thorough
def test_a_sequence_that_is_viewed_in_other_shapes_passes():
    graph = GraphBuilder((1, 24, 3), trits=2)
    graph.convolve(6, (1, 5), (1, 2))
    graph.add(MaxPool((1, 18, 4), (1, 2), (1, 2)))
    skip = graph.dense(20, "relu")
    graph.add(Convolution((1, 4, 5), (1, 3), padding=(0, 0, 1, 1)), 5)
    graph.add(Add((1, 4, 5)), sources=(skip, skip + 1))
    check(graph.network(), positions=3, lanes=4, taps=4)


@pytest.mark.parametrize("simulator", thorough("amaranth", "icarus"))
def test_the_other_simulators_agree(simulator):
    graph = GraphBuilder((3, 2, 2), trits=2)
    graph.convolve(2, 2, groups=2)
    graph.dense(2)
    network = graph.network(range(2))
    check(network, simulator, False, positions=1, lanes=4, taps=4, load_weights=True)


def test_a_core_with_another_padding_fails_at_the_first_position(tmp_path):
    graph = GraphBuilder((3, 3, 1))
    graph.add(Convolution((3, 3, 1), (1, 2), padding=(0, 0, 1, 0)), 1)
    layer = replace(graph.layers[0], codes=np.ones((2, 1)), padding_levels=[7])
    right, wrong = (
        replace(graph.network(), layers=[replace(layer, padding_levels=[level])])
        for level in (7, 8)
    )
    settings = {"positions": 1, "lanes": 1, "taps": 1}
    export = Accelerator(wrong, **settings).export(tmp_path)
    export = replace(export, design=Accelerator(right, **settings).design)
    samples = np.full((1, 9), 100, np.uint8)

    mismatch = verify(right, samples, export, "icarus", directed=False).failure.mismatch

    assert (mismatch.check, mismatch.layer, mismatch.position) == (Check.COUNT, 0, 0)
    assert (mismatch.expected, mismatch.actual) == (107, 108)


@pytest.mark.parametrize("simulator", ["icarus", *thorough("verilator")])
@pytest.mark.parametrize(
    ("probe", "stuck", "failed"),
    [
        ("count_0", "0", Check.COUNT),
        ("stored_0", "0", Check.OUTPUT),
        ("count_strobe", "0", Check.STROBE_TIMING),
        ("stored_strobe", "1", Check.STRAY_STROBE),
    ],
)
def test_both_scoreboards_notice_a_stuck_probe(probe, stuck, failed, simulator, tmp_path):
    layer = TernaryLayer([[1]], [1.0], [0.0], "relu")
    network = TernaryNetwork([layer, layer])
    export = Accelerator(network, shared=True, positions=1, lanes=1, taps=1).export(tmp_path)
    sound = export.files[0].read_text()
    export.files[0].write_text(re.sub(rf"( {probe} =)[^;]*", rf"\1 {stuck}", sound, count=1))

    found = verify(network, np.full((1, 1), 9, np.uint8), export, simulator, directed=False)

    assert (found.failure.mismatch.check, found.failure.mismatch.signal) == (failed, probe)
