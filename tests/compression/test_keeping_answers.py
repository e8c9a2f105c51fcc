"""The default for a model that gives answers, judged against scikit-learn's own."""

import warnings
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.special import expit
from sklearn.datasets import load_digits
from sklearn.metrics import r2_score
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import tritbm
from support.models import random_network, random_rbms, random_samples
from tritbm.compression import CompressionWarning, compress_layer, memory
from tritbm.compression.moments import Moments
from tritbm.compression.rounding import Rounder
from tritbm.encoding import InputFormat
from tritbm.layers import FloatLayer, TernaryLayer

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning",
    "ignore::tritbm.encoding.ClippingWarning",
    "error::tritbm.compression.CompressionWarning",
)

PIXELS, DIGITS = load_digits(return_X_y=True)
SIGNED = PIXELS - 7.5


@cache
def classifier(activation="relu"):
    mlp = MLPClassifier((40, 20), activation, learning_rate_init=0.01, max_iter=25, random_state=0)
    return make_pipeline(StandardScaler(), mlp).fit(SIGNED[:1000], DIGITS[:1000])


def raw_regressor(*layers):
    return tritbm.FloatNetwork(layers, input_format=InputFormat(raw=True), targets=["y"])


def trits_of(network):
    return [layer.trits for layer in network.layers]


@pytest.mark.parametrize("activation", ["relu", "tanh", "logistic"])
@pytest.mark.parametrize("count", [100, 1000])
def test_a_classifier_keeps_its_answers_on_new_data(activation, count):
    model = classifier(activation)
    network = tritbm.compress(model, SIGNED[:count])
    assert np.mean(network.predict(SIGNED[1000:]) == model.predict(SIGNED[1000:])) > 0.98
    assert network.layers[0].trits in (2, 3, 4, 5)
    assert network.fidelity.samples == pytest.approx(count / 4, abs=5)
    assert network.fidelity.samples + network.fidelity.calibration_samples == count


def test_fidelity_reports_the_agreement_and_the_share_clipped(tmp_path):
    model, new = classifier(), SIGNED[1000:].copy()
    new[:, 20] = 1e6
    tritbm.compress(model, SIGNED[:1000], evaluation=new).save(tmp_path / "model.tritbm")
    network = tritbm.load(tmp_path / "model.tritbm")
    assert network.fidelity.agreement == np.mean(network.predict(new) == model.predict(new))
    assert network.fidelity.clipped_inputs == pytest.approx(1 / 64, abs=0.001)
    assert 0 <= network.fidelity.clipped_units < 0.01


@pytest.mark.parametrize(("size", "centre"), [(1, 0), (1e-7, 0), (1e9, 0), (1, 1e7)])
def test_a_regressor_keeps_targets_of_any_size_from_columns_of_any_size(size, centre):
    rng = np.random.default_rng(0)
    plain = rng.normal(size=(1500, 4))
    X = plain * [1e-5, 1, 1e6, 3] + [0, -40, 0, 1e5]
    mlp = MLPRegressor(hidden_layer_sizes=16, learning_rate_init=0.02, max_iter=20, random_state=0)
    model = make_pipeline(StandardScaler(), mlp).fit(X, np.abs(plain) @ [1, 2, -1, 1])
    mlp.coefs_[-1] *= size
    mlp.intercepts_[-1] = mlp.intercepts_[-1] * size + centre
    network = tritbm.compress(model, X[:800], evaluation=X[800:], labels=model.predict(X[800:]))
    kept = r2_score(model.predict(X[800:]), network.predict(X[800:]))
    assert kept > 0.998
    assert [network.fidelity.r2, network.fidelity.float_r2] == pytest.approx([kept, 1])


def test_one_glitch_in_the_calibration_data_costs_nothing():
    calibration = SIGNED[:1000].copy()
    calibration[[3, 500, 700], [20, 27, 36]] = 32767
    network = tritbm.compress(classifier(), calibration)
    assert np.mean(network.predict(SIGNED[1000:]) == classifier().predict(SIGNED[1000:])) > 0.985


@pytest.mark.parametrize("row", range(6))
def test_a_glitch_does_not_blur_a_regressors_other_answers(row):
    X = np.random.default_rng(0).normal(size=(400, 2))
    calibration = X.copy()
    calibration[row, 0] = 32767
    model = raw_regressor(FloatLayer([[1], [2]], [0], "identity"))
    with warnings.catch_warnings(action="ignore", category=CompressionWarning):
        network = tritbm.compress(model, calibration)
    assert r2_score(X @ [1, 2], network.predict(X)) > 0.998


def test_a_column_that_was_constant_in_calibration_still_counts():
    X = np.random.default_rng(0).normal(size=(200, 3)) * [1, 1, 0] + [0, 0, 5000]
    model = raw_regressor(FloatLayer([[1.0], [1.0], [0.001]], [0.0], "identity"))
    answers = tritbm.compress(model, X).predict([[0.0, 0, 4000], [0, 0, 6000]])
    assert answers == pytest.approx([4, 6], abs=0.05)


def test_answers_that_bytes_cannot_hold_are_refused_unless_the_trits_are_given():
    rng = np.random.default_rng(0)
    wide = rng.normal(size=400) * 1000
    X = np.column_stack([wide, wide + rng.normal(size=400)])
    difference = raw_regressor(FloatLayer([[1.0], [-1.0]], [0.0], "identity"))
    with pytest.raises(tritbm.InputError, match=r"even 6 trits.*`trits=6`"):
        tritbm.compress(difference, X)
    assert tritbm.compress(difference, X, trits=6).fidelity.explained < 0.5


def test_calibration_data_of_one_class_is_pointed_out():
    with pytest.warns(CompressionWarning, match="only 1 of its 10 classes"):
        tritbm.compress(classifier(), SIGNED[:1000][DIGITS[:1000] == 0])


@pytest.mark.parametrize(("data", "message"), [(None, "`calibration`"), (SIGNED[:9], "least 32")])
def test_ranges_need_enough_data(data, message):
    with pytest.raises(tritbm.InputError, match=message):
        tritbm.compress(classifier(), data)


def sigmoid_regressor():
    rng = np.random.default_rng(0)
    hidden = FloatLayer(rng.normal(size=(12, 30)), rng.normal(size=30))
    top = FloatLayer(rng.normal(size=(30, 1)) * 1e-4, [0.0], "identity")
    return tritbm.FloatNetwork([hidden, top], targets=["y"])


def test_with_no_data_a_sigmoid_model_takes_enough_trits():
    model, samples, notices = sigmoid_regressor(), random_samples(300, 12), []
    hidden, top = model.layers
    exact = expit(samples / 255 @ hidden.weights + hidden.biases) @ top.weights
    assert r2_score(exact, tritbm.compress(model, notify=notices.append).predict(samples)) > 0.999
    assert "enough trits to be safe" in notices[0]


def test_with_no_data_a_raw_sigmoid_model_takes_inputs_in_0_to_1_and_no_others():
    model = replace(sigmoid_regressor(), input_format=InputFormat(raw=True))
    network, X = tritbm.compress(model), np.random.default_rng(0).random((200, 12))
    assert r2_score(model.predict(X), network.predict(X)) > 0.999
    for other in (X - 0.5, (X * 9).astype(int)):
        with pytest.raises(tritbm.InputError, match="0…1"):
            network.predict(other)
    hidden, top = model.layers
    with pytest.raises(tritbm.InputError, match="`calibration`"):
        tritbm.compress(replace(model, layers=[replace(hidden, weights=hidden.weights * 1e3), top]))


@pytest.mark.parametrize("raw", [False, True])
def test_one_trit_is_the_papers_method_for_a_sigmoid_model(raw):
    model = replace(sigmoid_regressor(), input_format=InputFormat(raw=raw))
    network = tritbm.compress(model, trits=1)
    for ours, layer in zip(network.layers, model.layers, strict=True):
        papers = compress_layer(layer.weights, layer.biases)
        assert np.array_equal(ours.weights, papers.weights)
        assert np.array_equal(ours.biases, layer.biases)


@pytest.mark.parametrize("trits", [1, 2, 6])
def test_given_trits_hold_for_every_layer_and_count_in_the_memory(trits):
    network = tritbm.compress(classifier(), SIGNED[:300], trits=trits)
    assert trits_of(network) == [trits] * 3
    assert memory(network).ternary_bits == 2 * trits * (64 * 40 + 40 * 20 + 20 * 10) + 32 * 70


@pytest.mark.parametrize("trits", [0, 7, 2.5])
def test_other_trits_are_refused(trits):
    with pytest.raises(tritbm.InputError, match="from 1 to 6"):
        tritbm.compress(random_rbms(4, 3), trits=trits)


def test_passing_errors_on_beats_plain_rounding_for_inputs_that_move_together():
    rng = np.random.default_rng(0)
    inputs = rng.random((2000, 6)) @ rng.random((6, 100)) / 6
    layer = FloatLayer(rng.normal(size=(100, 8)), np.zeros(8), "identity")
    step = np.abs(layer.weights).max(axis=0) / 4
    plain = inputs @ (np.rint(layer.weights / step) * step - layer.weights)
    moments = Moments.measured([(inputs[None], np.zeros((1, 2000, 8)))])
    ours = Rounder(layer, moments).rounded(2).forward(inputs) - inputs @ layer.weights
    assert ours.std() < plain.std(axis=0).mean() / 4
    assert np.allclose(ours.mean(axis=0), 0)


def test_a_detector_keeps_its_threshold_while_it_keeps_its_scores():
    samples, notices = random_samples(400, 12), []
    autoencoder = random_rbms(12, 6).unrolled()
    threshold = int(np.quantile(autoencoder.anomaly_scores(samples), 0.9))
    detector = replace(autoencoder, threshold=threshold)
    network = tritbm.compress(detector, samples)
    assert r2_score(detector.anomaly_scores(samples), network.anomaly_scores(samples)) > 0.997
    assert network.threshold == threshold
    assert tritbm.compress(detector, samples, trits=1, notify=notices.append).threshold is None
    assert "threshold" in notices[0]


def test_an_autoencoder_of_relu_units_keeps_its_codes_and_its_reconstruction():
    samples = random_samples(300, 12)
    rbm = random_rbms(12, 5).unrolled()
    model = replace(rbm, layers=[replace(rbm.layers[0], activation="relu")])
    network = tritbm.compress(model, samples, trits=5)
    assert r2_score(model.transform(samples), network.transform(samples)) > 0.999
    assert network.reconstruct(samples) == pytest.approx(model.reconstruct(samples), abs=0.03)
    assert "output scale" in str(tritbm.summary(network))


def test_a_ternary_model_passes_through():
    network = random_network(9, 5, 3, head="class", activation="relu", trits=3, levels=4)
    assert tritbm.compress(network) is network
    assert tritbm.compress(network, random_samples(50, 9)).layers == network.layers
    with pytest.raises(tritbm.InputError, match="already ternary, with up to 3 trits"):
        tritbm.compress(network, trits=2)


def test_relu_units_are_pruned_by_what_they_add_and_not_by_their_weights():
    # The first unit has the largest weights and adds least; the last is dead.
    hidden = FloatLayer([[100.0, 1, 0, -50], [100, 0, 1, -50]], np.zeros(4), "relu")
    top = FloatLayer([[1e-4], [1], [1], [9]], [0.0], "identity")
    X = np.random.default_rng(0).random((300, 2))
    network = tritbm.compress(tritbm.FloatNetwork([hidden, top], targets=["y"]), X, prune=0.5)
    assert network.layers[0].kept.tolist() == [1, 2]
    assert r2_score(1.01 * X.sum(axis=1), network.predict(X)) > 0.998


def test_a_pruned_unit_of_thresholds_leaves_its_mean_in_the_next_thresholds():
    steps = {"levels": 2, "activation": "relu"}
    first = TernaryLayer([[1, 1]], [1, 1], [0, 0], thresholds=np.array([[0, 128]]), **steps)
    top = TernaryLayer([[4], [1]], [1], [0], thresholds=np.array([[5]]), input_levels=2, **steps)
    samples = np.uint8([[0], [127], [128], [255]])
    network = tritbm.compress(tritbm.TernaryNetwork([first, top]), samples, prune=0.5)
    assert network.layers[0].kept.tolist() == [1]
    assert network.transform_fixed(samples).ravel().tolist() == [0, 0, 1, 1]
