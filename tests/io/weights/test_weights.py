import numpy as np
import pytest

from support.files import refusal
from tritbm.io.weights.reading import read_weights

rng = np.random.default_rng(0)
W, W2, SQUARE = rng.normal(size=(6, 4)), rng.normal(size=(4, 3)), rng.normal(size=(4, 4))
A, B, B2, B3 = rng.normal(size=6), rng.normal(size=4), rng.normal(size=3), rng.normal(size=4)


@pytest.fixture
def load(tmp_path):
    def load(arrays, **options):
        np.savez(tmp_path / "w.npz", **arrays)
        return read_weights(tmp_path / "w.npz", **options)

    return load


def assert_layers(network, *expected):
    for layer, (weights, biases) in zip(network.layers, expected, strict=True):
        assert np.array_equal(layer.weights, weights)
        assert np.array_equal(layer.biases, biases)


ONE_LAYER = [
    {"W": W, "b": B},
    {"W": W.T, "c": B[:, None]},
    {"W": W, "a": A, "b": B},
    {"w": W.T, "bias_v": A[None], "bias_h": B[None]},
    {"weights": W, "v_bias": A, "h_bias": B},
    {"weights": W, "visibleBias": A, "hiddenBias": B},
    {"W": W, "vbias": A, "hbias": B},
    {"W": W, "bv": A, "bh": B},
    {"W": W, "vb": A, "hb": B},
    {"W": W, "h_bias": B, "b": A},
    {"components_": W.T, "intercept_hidden_": B, "intercept_visible_": A, "h_samples_": W[:2]},
    {"vishid": W, "hidrecbiases": B[None], "visbiases": A[None], "epoch": 9},
    {"vishid": W, "vishidinc": -W, "hidbiases": B, "hidbiasinc": -B, "posprods": 2 * W},
    {"W": W, "dW": -W, "vW": -W, "W_momentum": -W, "b": B, "db": -B, "b_momentum": -B},
    {"W": W, "W_inc": -W, "delta_W": -W, "h_bias": B, "h_bias_velocity": -B, "errors": B},
    {"W": W, "b": B, "data": np.ones((9, 6)), "notes": np.array("hi"), "config": np.array({})},
    {"W": W, "b": B, "optimizer.state.0.exp_avg": -W, "optimizer.state.1.exp_avg": -B},
]


@pytest.mark.parametrize("arrays", ONE_LAYER, ids=" ".join)
def test_the_layer_is_found_by_shape_and_name(load, arrays):
    assert_layers(load(arrays), (W, B))


def test_what_was_taken_is_reported(load):
    said = []
    network = load({"w": W.T, "v_bias": A, "h_bias": B}, report=said.append)
    taken = "weights w (4×6, hidden × visible), hidden biases h_bias, visible biases v_bias"
    assert taken in said[0]
    assert np.array_equal(network.layers[0].visible_biases, A)


AMBIGUOUS = [
    ({"W": SQUARE, "b": B}, {"weights": "W"}, SQUARE),
    ({"W": SQUARE, "h_bias": B, "v_bias": B3}, {"transpose": True}, SQUARE.T),
    ({"W": SQUARE, "b": B3, "c": B}, {"biases": "c", "transpose": False}, SQUARE),
    ({"W": W.T, "b": A, "c": B}, {"biases": "c"}, W),
    ({"arr_0": W, "arr_1": B}, {"biases": "arr_1"}, W),
    ({"W": -W, "W_best": W, "b": B}, {"weights": "W_best"}, W),
    ({"W": -SQUARE, "W_best": SQUARE, "b": B}, {"weights": "W_best"}, SQUARE),
    ({"W1": -W, "W2": W, "b1": B3, "b2": B}, {"weights": "W2"}, W),
    ({"first": W, "second": -W, "b": B}, {"weights": "first"}, W),
    ({"W": W, "h_bias": B, "h_bias_old": B3}, {"biases": "h_bias"}, W),
]


@pytest.mark.parametrize(("arrays", "settled", "weights"), AMBIGUOUS)
def test_a_doubt_lists_the_arrays_and_the_options_that_settle_it(load, arrays, settled, weights):
    message = refusal(load, arrays)
    assert all(f"{name} (" in message for name in arrays)
    assert all(flag in message for flag in ("`weights", "`biases", "`transpose"))
    assert_layers(load(arrays, **settled), (weights, B))


def test_a_name_with_one_convention_settles_a_square_layer(load):
    assert_layers(load({"vishid": SQUARE, "hidbiases": B, "visbiases": B3}), (SQUARE, B))
    assert_layers(load({"components_": SQUARE, "intercept_hidden_": B}), (SQUARE.T, B))


STACKS = [
    {"W1": W, "b1": B, "W2": SQUARE, "b2": B3, "W10": W2, "b10": B2},
    {
        "0.weight": W.T,
        "0.bias": B,
        "2.weight": SQUARE.T,
        "2.bias": B3,
        "4.weight": W2.T,
        "4.bias": B2,
    },
    {"low.W": W, "low.b": B, "mid.W": SQUARE, "mid.b": B3, "end.W": W2, "end.b": B2},
    {"vishid": W, "hidrecbiases": B, "visbiases": A, "hidpen": SQUARE, "penrecbiases": B3}
    | {"hidgenbiases": -B, "hidtop": W2, "toprecbiases": B2, "topgenbiases": -B3},
]


@pytest.mark.parametrize("arrays", STACKS, ids=" ".join)
def test_a_whole_stack_is_read_from_the_bottom_up(load, arrays):
    assert_layers(load(arrays, activation="sigmoid"), (W, B), (SQUARE, B3), (W2, B2))


def test_sorted_names_are_read_only_where_numbers_and_sizes_leave_one_order(load):
    arrays = {"end.W": W2, "end.b": B2, "fc1.W": W, "fc1.b": B, "fc2.W": SQUARE, "fc2.b": B3}
    assert_layers(load(arrays, activation="sigmoid"), (W, B), (SQUARE, B3), (W2, B2))
    arrays |= {"mid.W": SQUARE, "mid.b": B, "other.W": SQUARE, "other.b": B}
    assert "nothing gives the order of" in refusal(load, arrays, activation="sigmoid")


def test_part_of_a_stack_can_be_named(load):
    assert_layers(load(STACKS[0], weights="W1,W10", activation="sigmoid"), (W, B), (W2, B2))
    assert "do not join" in refusal(load, STACKS[0], weights="W10,W1")


def test_the_top_layer_can_be_declared_a_classifier(load):
    network = load(STACKS[0], activation="sigmoid", last_layer="classes")
    assert network.classes == (0, 1, 2)
    assert [layer.activation for layer in network.layers] == ["sigmoid", "sigmoid", "identity"]


@pytest.mark.parametrize(
    ("arrays", "options", "cause"),
    [
        ({"W": W}, {}, "biases='none'"),
        ({"W": W, "v_bias": A}, {}, "no array is named as the hidden biases"),
        ({"W": W, "b": B2}, {}, "b is not one bias for each"),
        ({"W": W, "b": B2, "a": A}, {}, "b is not one bias for each"),
        ({"W": W, "b": B2, "c": A}, {}, "b and c could each be"),
        ({"W2": SQUARE, "b2": B, "W1": W, "b1": B}, {}, "not saved in the order of their numbers"),
        ({"b": B}, {}, "no array looks like weights"),
        ({"W": W, "b": B}, {"weights": "V"}, "no array 'V'"),
        ({"W": W, "b": B}, {"biases": "b", "transpose": True}, "each of the 6 units"),
        ({"W": W * np.nan, "b": B}, {}, "w.npz:W: the weights contain NaN"),
    ],
)
def test_unusable_weights_are_refused(load, arrays, options, cause):
    assert cause in refusal(load, arrays, **options)


def test_biases_can_be_declared_absent(load):
    assert_layers(load({"W": W}, biases="none", transpose=False), (W, np.zeros(4)))


def test_the_command_line_takes_weights_wherever_a_float_model_goes(cli):
    np.savez("w.npz", W=SQUARE, b=B)
    np.save("x.npy", np.eye(4))
    command = ("features", "w.npz", "x.npy", "--float", "-o", "f.npy")
    assert "--transpose" in cli(*command).refusal()
    assert "took weights W (4×4, hidden × visible)" in cli(*command, "--transpose").err
    assert np.allclose(np.load("f.npy"), 1 / (1 + np.exp(-(SQUARE.T + B))))


def test_a_stack_that_is_no_rbm_needs_its_activation_and_takes_raw_numbers(load):
    arrays, samples = {"W1": W, "b1": B, "W2": W2, "b2": B2}, 50 * rng.normal(size=(5, 6))
    assert "`activation=" in refusal(load, arrays, last_layer="identity")
    network = load(arrays, activation="tanh", last_layer="numbers")
    assert np.allclose(network.predict(samples), np.tanh(samples @ W + B) @ W2 + B2)
    assert not load(arrays | {"a1": A, "a2": B3}).input_format.raw


@pytest.mark.parametrize("extra", [{"sigma": A}, {"sigma": 2.0}, {"mask": W}, {"data_mean": A}])
def test_an_array_that_alters_a_layer_is_never_left_out(load, extra):
    for options in ({}, {"weights": "W", "biases": "b"}):
        assert f": {next(iter(extra))} (" in refusal(load, {"W": W, "b": B} | extra, **options)


def test_an_unknown_array_is_left_out_only_when_the_weights_are_named(load):
    arrays, said = {"W": W, "b": B, "T": 2.0}, []
    assert "T (scalar) is no part of" in refusal(load, arrays)
    assert_layers(load(arrays, weights="W", report=said.append), (W, B))
    assert said[-1].endswith("left out T.")


@pytest.mark.parametrize("place", ["first-row", "last-row", "first-column", "last-column"])
def test_biases_can_lie_within_their_matrices(load, place):
    def packed(weights, biases):
        matrix = np.vstack([biases, weights] if "first" in place else [weights, biases])
        return matrix if "row" in place else matrix.T

    arrays = {"Theta1": packed(W, B), "Theta2": packed(W2, B2)}
    assert place in refusal(load, arrays)
    assert_layers(load(arrays, biases=place, activation="sigmoid"), (W, B), (W2, B2))


def test_a_momentum_is_not_taken_for_the_visible_biases(load):
    arrays = {"W": W.T, "b": A, "c": B, "vW": -W.T, "vb": -A, "vc": -B, "alpha": 1, "momentum": 0}
    (layer,) = load({f"rbm.{name}": a for name, a in arrays.items()}, biases="rbm.c").layers
    assert np.array_equal(layer.visible_biases, A)
