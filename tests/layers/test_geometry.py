"""Every kind of layer gives what PyTorch gives, at the borders too."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn import functional

import tritbm
from support.graphs import as_float, random_graph, random_window
from support.models import random_samples
from tritbm.errors import InputError
from tritbm.fixed import reference
from tritbm.layers import (
    Add,
    Concatenation,
    Convolution,
    FloatLayer,
    MaxPool,
    SumPool,
    TernaryLayer,
    unit_kind,
)
from tritbm.layers.graph import peak_values, require_dense, run_graph, sources_of
from tritbm.network import FloatNetwork, TernaryNetwork

SEEDS = range(25)


def padded_maps(window, flat, fill):
    """Channels first, as PyTorch has them."""
    maps = torch.tensor(flat).reshape(-1, *window.shape).permute(0, 3, 1, 2)
    top, bottom, left, right = window.padding
    inside = functional.pad(torch.ones_like(maps), (left, right, top, bottom)) > 0
    outside = torch.tensor(fill)[:, None, None]
    return torch.where(inside, functional.pad(maps, (left, right, top, bottom)), outside)


def flat(maps):
    return maps.permute(0, 2, 3, 1).flatten(1).numpy()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_convolution_equals_pytorchs(seed):
    rng = np.random.default_rng(seed)
    groups, width, units = rng.integers(1, 4, 3).tolist()
    window = random_window(rng, Convolution, (5, 6, groups * width), groups=groups)
    kernel = rng.normal(size=(*window.kernel, width, groups * units))
    biases, fill = rng.normal(size=groups * units), rng.normal(size=window.channels)
    weights = kernel.reshape(window.patch_size, -1)
    layer = FloatLayer(weights, biases, "identity", geometry=window, padding_values=fill)
    x = rng.normal(size=(3, layer.inputs))

    theirs = torch.tensor(kernel).permute(3, 2, 0, 1), torch.tensor(biases)
    maps = padded_maps(window, x, fill)
    expected = functional.conv2d(maps, *theirs, window.stride, 0, window.dilation, groups)
    np.testing.assert_allclose(layer.forward(x), flat(expected), atol=1e-12)


@pytest.mark.parametrize("seed", SEEDS)
def test_pools_equal_pytorchs(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(3, 5 * 6 * 2)) - 3
    window = random_window(rng, MaxPool, (5, 6, 2))
    maps = padded_maps(window, x, np.full(2, -np.inf))
    expected = functional.max_pool2d(maps, window.kernel, window.stride, 0, window.dilation)
    assert np.array_equal(FloatLayer.unweighted(window).forward(x), flat(expected))

    window = SumPool(window.shape, window.kernel, window.stride, 1, window.padding)
    maps = padded_maps(window, x, np.zeros(2))
    expected = functional.avg_pool2d(maps, window.kernel, window.stride)
    np.testing.assert_allclose(FloatLayer.unweighted(window).forward(x), flat(expected))


def test_joins_keep_channels_last():
    first, second = np.array([[1.0, 2, 3, 4]]), np.array([[10.0, 20]])
    side_by_side = FloatLayer.unweighted(Concatenation((1, 2), (2, 1)), (0, 1))
    assert side_by_side.forward(first, second).tolist() == [[1, 2, 10, 3, 4, 20]]
    add = FloatLayer([[1, 1], [2, 3]], [0, 0], "identity", geometry=Add((1, 2, 2)), sources=(0, 1))
    assert add.forward(first, 10 * first).tolist() == [[21, 62, 63, 124]]


@pytest.mark.parametrize("seed", SEEDS)
def test_every_layers_plan_keeps_its_promise(seed):
    network = random_graph(seed, "bytes", trits=1 + seed % 4)
    samples = random_samples(20, network.inputs, seed, density=0.8)
    levels = [samples]

    def run(plan, *sources):
        levels.append(reference.layer_outputs(plan, *sources))
        return levels[-1]

    run_graph(network.plan.layers, samples, run)
    for layer, sources, found in zip(
        network.layers, sources_of(network.layers), levels[1:], strict=True
    ):
        ideal = 255 * as_float(layer).forward(*(levels[at] / 255 for at in sources)).clip(0, 1)
        assert np.abs(found - np.rint(ideal)).max() <= 1
    assert np.array_equal(network.transform_fixed(samples), levels[-1])


def test_a_plain_max_pool_passes_levels_on_unchanged():
    layer = TernaryLayer([[1]], [1.0], [0.0], "relu", geometry=MaxPool((1, 256, 1), (1, 2)))
    levels = np.arange(256, dtype=np.uint8)[None]
    assert np.array_equal(TernaryNetwork([layer]).transform_fixed(levels), levels[:, 1:])


@pytest.mark.parametrize("seed", SEEDS)
def test_a_change_of_input_units_folds_into_any_layer(seed):
    rng = np.random.default_rng(seed)
    for layer in map(as_float, random_graph(seed).layers):
        channels, shapes = layer.geometry.channels, layer.geometry.input_shapes
        scales, offsets = rng.uniform(0.5, 2, channels), rng.normal(size=channels)
        cuts = np.cumsum([shape[2] for shape in shapes])[:-1]
        ours = [rng.normal(size=(2, *shape)) for shape in shapes]
        parts = zip(ours, np.split(scales, cuts), np.split(offsets, cuts), strict=True)
        theirs = [(u * scale + offset).reshape(2, -1) for u, scale, offset in parts]
        folded = layer.reading(scales, offsets).forward(*(u.reshape(2, -1) for u in ours))
        np.testing.assert_allclose(folded, layer.forward(*theirs), atol=1e-9)


@pytest.mark.parametrize("seed", range(8))
def test_a_graph_comes_back_from_its_file(seed, tmp_path):
    ternary = random_graph(seed, blocks=5, trits=3)
    floats = FloatNetwork([replace(as_float(a), output_range=(-2, 9)) for a in ternary.layers])
    samples = random_samples(5, ternary.inputs)
    for network in (ternary, floats):
        network.save(tmp_path / "graph.tritbm")
        opened = tritbm.load(tmp_path / "graph.tritbm")
        assert np.array_equal(opened.transform(samples), network.transform(samples))
        assert replace(opened).sha256 == network.sha256


@pytest.mark.parametrize("slope", [0.01, 0.1, 0.3, 1])
def test_a_leaky_relu_equals_its_ramp_within_the_range(slope):
    leaky = unit_kind(f"leaky_relu({slope})")
    zero = leaky.highest_zero_level
    name, input_gain, output_gain, offset = leaky.as_ramp(zero)
    z = np.linspace(-zero / 255 / slope, 1 - zero / 255, 50)
    expected = functional.leaky_relu(torch.tensor(z), slope).numpy()
    np.testing.assert_allclose(leaky.apply(z), expected)
    found = output_gain * unit_kind(name).apply(input_gain * z) + offset
    np.testing.assert_allclose(found, expected, atol=1e-12)
    table = TernaryNetwork([TernaryLayer([[1]], [40.0], [-20.0], name)]).plan.layers[0].table
    assert (table[0], table[-1]) == (0, 255)


def test_the_peak_memory_counts_a_value_that_waits_for_an_add():
    def layer(rows, units, **place):
        return FloatLayer(np.ones((rows, units)), np.zeros(units), **place)

    add = layer(2, 10, geometry=Add((1, 1, 10)), sources=(0, 3))
    assert peak_values([layer(10, 7), layer(7, 30), layer(30, 10), add]) == 10 + 30 + 10


def test_what_cannot_be_a_network_is_refused_by_name():
    dense = FloatLayer(np.ones((4, 4)), np.zeros(4))
    pool = FloatLayer.unweighted(SumPool((2, 2, 1), 2))
    for make, cause in [
        (lambda: Convolution((2, 2, 1), 3), "3×3 does not fit an input of 2×2"),
        (lambda: Convolution((2, 2, 3), groups=2), "3 channels do not make 2"),
        (lambda: Convolution((2, 2, 3), stride=0), "stride must be"),
        (lambda: MaxPool((2, 2, 1), 2, padding=2), "nothing but padding"),
        (lambda: replace(dense, geometry=Convolution((3, 3, 1), 3)), "needs 9 rows"),
        (lambda: FloatLayer.unweighted(Add((1, 1, 4))), "reads 2 values"),
        (lambda: FloatNetwork([dense, replace(dense, sources=(0,))]), "reads what layer 1 gives"),
        (lambda: FloatNetwork([replace(dense, sources=(1,))]), "not before it"),
        (lambda: FloatNetwork([pool, dense]), "layer 1 has 1 values, but layer 2 takes 4"),
        (lambda: FloatNetwork([FloatLayer.unweighted(MaxPool((9000, 9000, 1)))]), "the limit"),
        (lambda: require_dense([dense, pool], "a rule"), "layer 2 is an average pool"),
        (lambda: unit_kind("leaky_relu(2)"), "slope"),
        (lambda: unit_kind("clip(1)"), "units must be one of"),
    ]:
        with pytest.raises(InputError, match=cause):
            make()
