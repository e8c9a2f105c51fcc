from itertools import pairwise

import numpy as np
import pytest

import tritbm
from support.models import random_rbms, random_samples
from tritbm.compression import bound_values
from tritbm.compression.extents import RangeRule
from tritbm.encoding import InputFormat
from tritbm.layers import FloatLayer

FUNCTIONS = {
    "relu": lambda z: np.maximum(z, 0),
    "tanh": np.tanh,
    "sigmoid": lambda z: 1 / (1 + np.exp(-z)),
    "identity": lambda z: z,
}


def layers_of(activations, sizes):
    rng = np.random.default_rng(0)
    return [
        FloatLayer(rng.normal(size=shape), rng.normal(size=shape[1]), activation)
        for shape, activation in zip(pairwise(sizes), activations, strict=True)
    ]


def by_formula(layers, values):
    for layer in layers:
        values = FUNCTIONS[layer.activation](values @ layer.weights + layer.biases)
    return values


@pytest.mark.parametrize("top", FUNCTIONS)
@pytest.mark.parametrize("hidden", [("relu", "tanh"), ("identity", "relu"), ("tanh", "identity")])
def test_the_bounded_network_is_equal_and_its_hidden_values_lie_within_one(hidden, top):
    layers, samples = layers_of([*hidden, top], (6, 9, 7, 3)), random_samples(200, 6)
    bounded = bound_values(tritbm.FloatNetwork(layers), samples)
    assert np.allclose(bounded.transform(samples), by_formula(layers, samples / 255))
    for depth in range(1, len(bounded.layers) + (top != "identity")):
        values = by_formula(bounded.layers[:depth], samples / 255)
        assert values.min() >= 0 and values.max() <= 1


def test_a_raw_network_gets_an_encoding_for_columns_of_any_size():
    sizes, centres = np.array([1e-6, 1, 1e6, 1]), np.array([0, -5, 1e9, 2000])
    X = np.random.default_rng(1).normal(size=(300, 4))
    first, top = layers_of(["relu", "identity"], (4, 8, 1))
    weights = first.weights / sizes[:, None]
    raw = [FloatLayer(weights, first.biases - centres @ weights, "relu"), top]
    network = tritbm.FloatNetwork(raw, input_format=InputFormat(raw=True))
    bounded = bound_values(network, X * sizes + centres)
    exact = by_formula([first, top], X)
    assert np.abs(bounded.transform(X * sizes + centres) - exact).mean() < 0.03 * exact.std()


def test_sigmoid_layers_are_left_alone_and_need_no_data():
    rbms = random_rbms(5, 4, 3)
    assert bound_values(rbms).layers == rbms.layers


def test_relu_units_ask_for_data():
    with pytest.raises(tritbm.InputError, match=r"ReLU units.*`calibration`"):
        bound_values(tritbm.FloatNetwork(layers_of(["relu"], (3, 2))))


def test_a_rule_knows_which_other_tails_would_give_the_same_ranges():
    rule, even = RangeRule(0.0, spare=True, other_tails=[0.01, 0.02]), np.arange(100.0)[:, None]
    rule.extents(even)
    assert rule.equal_tails == {0.01, 0.02}
    # Only a tail of two samples in the hundred takes in both outliers.
    rule.extents(np.where(even < 98, even, 1e4))
    assert rule.equal_tails == {0.01}
