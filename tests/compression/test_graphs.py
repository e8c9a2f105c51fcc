"""Convolutions, pools and joins, judged against the float network's own plain arithmetic."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import r2_score

import tritbm
from support.graphs import random_graph
from tritbm.compression import bound_values, memory
from tritbm.encoding import InputFormat
from tritbm.layers import Add, Concatenation, Convolution, FloatLayer, MaxPool, SumPool

pytestmark = pytest.mark.filterwarnings(
    "ignore::tritbm.encoding.ClippingWarning", "ignore:pruning has cost"
)

UNITS = ["relu", "identity", "relu6", "leaky_relu(0.1)", "tanh", "sigmoid", "clip(-1.0, 1.0)"]
# Seed 5 draws a network whose outputs never change.
SEEDS = [0, 1, 2, 3, 4, 6, 7, 8, 9]


def layer_of(rng, geometry, units, activation="relu", **fields):
    weights = rng.normal(size=(geometry.patch_size, units)) / np.sqrt(geometry.patch_size)
    return FloatLayer(weights, rng.normal(size=units) / 4, activation, geometry=geometry, **fields)


def float_graph(seed):
    """A raw network of every kind of layer and unit, and signed samples for it."""
    rng, layers = np.random.default_rng(seed), []
    for shaped in random_graph(seed, "int32", blocks=4).layers:
        geometry, sources = shaped.geometry, shaped.sources
        if isinstance(geometry, Convolution):
            activation = str(rng.choice(UNITS))
            layers.append(layer_of(rng, geometry, shaped.units, activation, sources=sources))
        else:
            layers.append(FloatLayer.unweighted(geometry, sources))
    layers[-1] = replace(layers[-1], activation="identity")
    network = tritbm.FloatNetwork(layers, input_format=InputFormat(raw=True))
    return network, rng.normal(1, 2, (300, network.inputs))


def plain_r2(network, compressed, X):
    outputs = compressed.output_values(compressed.transform_fixed(X))
    return r2_score(network.transform(X), outputs, multioutput="variance_weighted")


@pytest.mark.parametrize("seed", SEEDS)
def test_any_graph_keeps_its_outputs(seed):
    network, X = float_graph(seed)
    assert plain_r2(network, tritbm.compress(network, X[:200], trits=5), X[200:]) > 0.99


@pytest.mark.parametrize("seed", SEEDS)
def test_any_graph_can_be_pruned_as_floats_or_as_codes(seed):
    network, X = float_graph(seed)
    whole = tritbm.compress(network, X, trits=5)
    for model in (network, whole):
        pruned = tritbm.compress(model, X, prune=0.5, trits=5)
        assert memory(pruned).ternary_bits <= memory(whole).ternary_bits
        assert memory(pruned).float_bits == memory(whole).float_bits
        # Even the mean of each output would score 0, and a wrong channel less.
        assert plain_r2(network, pruned, X) > (-0.05 if model is network else -3)


@pytest.mark.parametrize("activation", UNITS)
@pytest.mark.parametrize("padding", [None, [-3.0, 9.0]])
def test_padding_keeps_its_value_whatever_the_range(activation, padding):
    rng, shape = np.random.default_rng(0), (1, 2, 2)
    first = layer_of(rng, Convolution(shape, (1, 3), padding=(0, 0, 1, 1)), 2, activation)
    mostly_padding = Convolution(shape, (3, 3), padding=1)
    top = layer_of(rng, mostly_padding, 2, "identity", padding_values=padding)
    network = tritbm.FloatNetwork([first, top], input_format=InputFormat(raw=True))
    X = rng.normal(2, 1, (200, 4))
    errors = tritbm.compress(network, X, trits=6).transform(X) - network.transform(X)
    assert np.abs(errors).max() < 0.1


def test_channels_that_a_reshape_mixes_share_a_range():
    rng = np.random.default_rng(0)
    wide = layer_of(rng, Convolution.dense(3), 12)
    wide = replace(wide, weights=wide.weights * rng.uniform(0.1, 10, 12))
    top = layer_of(rng, Convolution((1, 4, 3), (1, 2), padding=(0, 0, 1, 0)), 2, "identity")
    network, samples = tritbm.FloatNetwork([wide, top]), rng.integers(0, 256, (99, 3), np.uint8)
    assert np.allclose(
        bound_values(network, samples).transform(samples), network.transform(samples)
    )


def residual_block(rng, width=6):
    shape = 4, 4, width
    return [
        layer_of(rng, Convolution((4, 4, 2), 3, padding=1), width),
        layer_of(rng, Convolution(shape, 3, padding=1, groups=width), width),
        layer_of(rng, Convolution(shape), width, "identity"),
        replace(FloatLayer.unweighted(Add(shape), (1, 3)), activation="relu"),
        FloatLayer.unweighted(MaxPool(shape, 2, 2)),
        layer_of(rng, Convolution.dense(4 * width), 3, "identity"),
    ]


def test_a_channel_is_pruned_on_both_sides_of_an_add_and_after_a_flatten():
    rng = np.random.default_rng(0)
    layers, is_used = residual_block(rng), np.isin(np.arange(6), [0, 2, 5])
    for index in (2, 5):
        rows = np.resize(is_used, len(layers[index].weights))[:, None]
        layers[index] = replace(layers[index], weights=layers[index].weights * rows)
    network, samples = tritbm.FloatNetwork(layers), rng.integers(0, 256, (200, 32), np.uint8)
    whole = tritbm.compress(network, samples, trits=5)
    for model in (network, whole):
        pruned = tritbm.compress(model, samples, prune=0.5, trits=5)
        assert [layer.kept.tolist() for layer in pruned.layers[:5]] == [[0, 2, 5]] * 5
        assert plain_r2(network, pruned, samples) > 0.995


def test_pools_and_joins_take_only_the_trits_that_they_need():
    rng = np.random.default_rng(0)
    network, samples = (
        tritbm.FloatNetwork(residual_block(rng)),
        np.uint8(rng.random((99, 32)) * 255),
    )
    assert [a.trits for a in tritbm.compress(network, samples, trits=2).layers] == [
        2,
        2,
        2,
        3,
        1,
        2,
    ]


def eight_bit_file(rng):
    """As a reader gives one: weights on a grid for each unit, and a range for each value."""
    shape = 4, 4, 3

    def quantised(geometry, units, activation, low, high):
        codes = rng.integers(-126, 127, (geometry.patch_size, units))
        codes[0] = 127
        weights = np.float32(codes * rng.uniform(0.001, 0.003, units))
        fields = {"geometry": geometry, "output_range": (low, high)}
        return FloatLayer(weights, -weights.sum(axis=0) / 4, activation, **fields)

    def joined(geometry, sources, low, high):
        return replace(FloatLayer.unweighted(geometry, sources), output_range=(low, high))

    layers = [
        quantised(Convolution(shape, 3, padding=1), 3, "relu", 0, 0.75),
        quantised(Convolution(shape, 3, padding=1), 3, "identity", -1.0, 1.55),
        joined(Concatenation(shape[:2], (3, 3)), (1, 2), -1.0, 1.55),
        joined(SumPool((4, 4, 6), 2, 2, padding=(0, 1, 0, 1)), (), -1.0, 1.55),
        quantised(Convolution.dense(24), 5, "identity", -0.3, 0.21),
    ]
    return tritbm.FloatNetwork(layers, targets=list("abcde"))


def test_an_eight_bit_file_needs_no_data_and_keeps_its_weights_and_ranges():
    rng = np.random.default_rng(0)
    network, samples = eight_bit_file(rng), rng.integers(0, 256, (200, 48), np.uint8)
    ours = tritbm.compress(network)
    for index in (0, 1, 4):
        weights = network.layers[index].weights
        assert np.array_equal(ours.layers[index].codes, np.rint(127 * weights / weights[0]))
    theirs = network.predict(samples)
    assert np.isin(theirs.round(6), [-0.3, 0.21]).any()
    # The pool's averages often fall halfway between two levels, which may then round either way.
    assert np.abs(ours.predict(samples) - theirs).mean() < 1.5 * 0.002


def test_an_eight_bit_file_takes_fewer_trits_with_data():
    rng = np.random.default_rng(0)
    network, samples = eight_bit_file(rng), rng.integers(0, 256, (600, 48), np.uint8)
    ours = tritbm.compress(network, samples[:400])
    assert memory(ours).ternary_bits < 0.9 * memory(tritbm.compress(network)).ternary_bits
    assert plain_r2(network, ours, samples[400:]) > 0.985
