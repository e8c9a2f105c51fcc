"""Networks that are no dense chain, on every path, against the plain NumPy arithmetic."""

from dataclasses import replace

import numpy as np
import pytest

from support.graphs import GraphBuilder, random_graph
from support.models import random_samples
from tritbm.fixed import kernel
from tritbm.fixed.kernel import available_paths, run_layers
from tritbm.fixed.plan import plan_layer
from tritbm.fixed.reference import network_outputs
from tritbm.fixed.simd import gathering, graph
from tritbm.fixed.simd.tiles import TILES
from tritbm.layers import Convolution, MaxPool, SumPool, TernaryLayer
from tritbm.network import TernaryNetwork


@pytest.fixture(params=available_paths(), scope="module")
def path(request):
    return request.param


def assert_exact(network, path, count=19):
    samples = random_samples(count, network.inputs, density=0.9)
    found = run_layers(network.plan.layers, network.plan.first_levels(samples), path)
    np.testing.assert_array_equal(found, network_outputs(network.plan, samples), strict=True)


@pytest.mark.parametrize("most_channels", [6, 70])
@pytest.mark.parametrize("trits", [1, 3, 4, 6])
def test_random_graphs_are_exact(path, trits, most_channels):
    for seed in range(12):
        head, levels = ("bytes", "int32")[seed % 2], (256, 256, 5)[seed % 3]
        sizes = {"most_channels": most_channels, "trits": trits, "levels": levels}
        assert_exact(random_graph(100 * trits + seed, head, **sizes), path)


@pytest.mark.parametrize("code", [1, 13, 21, 22, 42, 43, 64, 65, 127, 128, 364])
@pytest.mark.parametrize("groups", [1, 40])
def test_no_sum_wraps_or_saturates_at_the_extremes(path, code, groups):
    geometry = Convolution((3, 4, 40), 3, groups=groups)
    codes = np.tile([code, -code], (geometry.patch_size, 20))
    plan = plan_layer(
        TernaryLayer(codes, np.zeros(40), np.zeros(40), "identity", geometry=geometry)
    )
    plan = replace(plan, multipliers=np.ones(40, np.int64), offsets=np.zeros(40, np.int64), shift=0)
    sums = run_layers([plan], np.full((2, plan.inputs), 255, np.uint8), path)
    assert (sums.reshape(4, 40) == 255 * geometry.patch_size * codes[0]).all()


def test_many_samples_of_a_large_picture_are_exact_on_two_threads(path, monkeypatch):
    monkeypatch.setattr(kernel, "thread_count", lambda: 2)
    builder = GraphBuilder((61, 67, 3), trits=3)
    builder.convolve(24, 3)
    builder.add(MaxPool(builder.shapes[-1], 2, 2))
    builder.convolve(48, 3, 2, groups=24)
    builder.add(SumPool(builder.shapes[-1], builder.shapes[-1][:2]))
    builder.dense(5)
    assert_exact(builder.network(), path, 41)


def test_the_tiles_of_512_bit_paths_are_exact_on_any_cpu(monkeypatch):
    def larger(make):
        def tile(*arguments):
            usual = make(*arguments)
            changed = replace(usual, rows=8, width=2 * usual.width)
            monkeypatch.setitem(TILES, changed.name, changed)
            return changed

        return tile

    for name in ("product_tile", "channel_tile"):
        monkeypatch.setattr(gathering, name, larger(getattr(gathering, name)))
    monkeypatch.setattr(graph, "_layer_kernel", graph.cache(graph._layer_kernel.__wrapped__))
    for seed in range(8):
        assert_exact(random_graph(seed, "bytes", most_channels=70), available_paths()[0])


@pytest.mark.parametrize("code", [127, 128, -128, -129, 364])
def test_a_lone_large_code_is_not_cut_to_a_byte(path, code):
    codes, geometry = [[code], [0], [0]], Convolution((1, 9, 1), (1, 3))
    layer = TernaryLayer(codes, [1 / 364], [0.0], "identity", geometry=geometry)
    assert_exact(TernaryNetwork([layer]), path)


@pytest.mark.parametrize("extra_bits", [4, 8, 12])
def test_long_multipliers_are_exact(path, extra_bits):
    for seed in range(6):
        layers = random_graph(seed, "bytes", most_channels=30, trits=5).layers
        assert_exact(TernaryNetwork([replace(a, extra_bits=extra_bits) for a in layers]), path)
