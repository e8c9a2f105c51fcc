import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import BernoulliRBM, MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import tritbm
from support.models import random_network
from tritbm.encoding import InputFormat
from tritbm.io.weights.fitted import as_network
from tritbm.layers import Add, Convolution, FloatLayer

RAW, LABELS = load_digits(return_X_y=True)
UNIT = RAW / 16


def small_rbm(**settings):
    return tritbm.RBM(20, epochs=3, verbose=False, **settings)


def test_ternary_is_a_scikit_learn_estimator():
    estimator = tritbm.Ternary(small_rbm(), prune=0.2, out_of_range="clip")
    results = check_estimator(estimator, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_a_bernoulli_rbm_is_read_in_its_own_orientation():
    peer = BernoulliRBM(64, n_iter=2, random_state=0).fit(UNIT)
    samples = np.rint(255 * UNIT) / 255
    assert np.allclose(as_network(peer).transform(samples), peer.transform(samples))


def test_ternary_equals_fitting_and_then_compressing():
    ours = tritbm.Ternary(small_rbm(), prune=0.4, calibrate=True).fit(UNIT)
    by_hand = tritbm.compress(small_rbm().fit(UNIT), UNIT, prune=0.4)
    assert ours.transform(UNIT).shape == (1797, 12)
    assert np.array_equal(ours.transform_fixed(UNIT), by_hand.transform_fixed(UNIT))


def test_ternary_scales_bytes_for_a_bernoulli_rbm_and_keeps_a_frozen_one():
    samples = np.rint(255 * UNIT).astype(np.uint8)
    peer = BernoulliRBM(8, n_iter=2, random_state=0).fit(samples / 255)
    expected = tritbm.compress(peer).transform(samples)
    assert np.array_equal(tritbm.Ternary(peer).fit_transform(samples), expected)
    frozen = tritbm.Ternary(FrozenEstimator(peer)).fit(samples[:5])
    assert np.array_equal(frozen.transform(samples), expected)


def test_a_frozen_network_survives_cloning_and_pickling_in_a_pipeline():
    network = random_network(64, 40)
    network.transform_fixed(UNIT)
    pipeline = clone(make_pipeline(network, LogisticRegression(max_iter=500))).fit(UNIT, LABELS)
    copy = pickle.loads(pickle.dumps(pipeline))
    assert copy.score(UNIT, LABELS) > 0.8
    assert np.array_equal(copy[0].transform_fixed(UNIT), network.transform_fixed(UNIT))


@pytest.mark.parametrize("labels", [LABELS, np.where(LABELS < 5, "low", "high")])
def test_a_pipeline_compresses_whole_and_reports_the_accuracy_lost(labels, tmp_path):
    raw = RAW * 3 - 10
    pipeline = make_pipeline(
        MinMaxScaler(),
        BernoulliRBM(80, learning_rate=0.1, n_iter=8, random_state=0),
        tritbm.RBM(60, epochs=30, verbose=False),
        LogisticRegression(C=100, max_iter=2000),
    ).fit(raw, labels)
    assert np.mean(as_network(pipeline).predict(raw) == pipeline.predict(raw)) > 0.995

    tritbm.compress(pipeline, calibration=raw, trits=1, evaluation=raw, labels=labels).save(
        tmp_path / "model.tritbm"
    )
    network = tritbm.load(tmp_path / "model.tritbm")
    lost = pipeline.score(raw, labels) - np.mean(network.predict(raw) == labels)
    assert network.fidelity.accuracy_lost == pytest.approx(lost, abs=0.005)
    # These features are so alike that the loss swings by ten points with the BLAS's rounding.
    plain = tritbm.compress(pipeline, trits=1, evaluation=raw, labels=labels)
    assert lost < plain.fidelity.accuracy_lost / 2


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (BernoulliRBM(), "not fitted"),
        (tritbm.RBM(), "not fitted"),
        (make_pipeline(StandardScaler(), BernoulliRBM(2, n_iter=1)).fit(RAW), "StandardScaler"),
        (np.zeros((3, 3)), "ndarray"),
    ],
)
def test_what_cannot_be_compressed_is_named(model, cause):
    with pytest.raises(tritbm.InputError, match=cause):
        tritbm.compress(model)


quiet = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
SMALL = {"hidden_layer_sizes": (8,), "max_iter": 3, "random_state": 0}


@quiet
def test_a_perceptron_keeps_its_column_names_and_reads_whole_numbers_as_they_are():
    frame = pd.DataFrame(RAW[:, 18:22].astype(int), columns=list("abcd"))
    model = MLPRegressor(**SMALL).fit(frame, LABELS)
    assert np.allclose(as_network(model).predict(frame[list("dcba")]), model.predict(frame))


@quiet
def test_bytes_are_taken_as_they_are():
    pixels = (RAW[:, 18:22] * 15).astype(np.uint8)
    model = MLPRegressor(**SMALL).fit(pixels, LABELS)
    assert np.allclose(as_network(model).predict(pixels), model.predict(pixels))


def test_whitening_leaves_out_components_that_never_varied():
    model = make_pipeline(PCA(whiten=True), LogisticRegression(max_iter=300)).fit(RAW, LABELS)
    assert np.mean(as_network(model).predict(RAW) == model.predict(RAW)) > 0.995


@quiet
def test_linear_steps_at_either_end_are_folded_in():
    inner = make_pipeline(PCA(5, whiten=True), MLPRegressor(**SMALL))
    model = TransformedTargetRegressor(inner, transformer=StandardScaler()).fit(RAW, 1e4 * LABELS)
    assert np.allclose(as_network(model).predict(RAW), model.predict(RAW))


@quiet
def test_a_first_scaler_that_clips_still_clips():
    scaler = MinMaxScaler((-1, 1), clip=True)
    model = make_pipeline(scaler, MLPRegressor(**SMALL)).fit(RAW, LABELS)
    assert np.allclose(as_network(model).predict(9 * RAW), model.predict(9 * RAW))


@quiet
def test_a_multi_label_classifier_gives_its_probabilities():
    model = MLPClassifier(**SMALL).fit(RAW, np.c_[LABELS < 5, LABELS % 2])
    assert np.allclose(as_network(model).predict(RAW), model.predict_proba(RAW))


def test_a_scaler_before_a_logistic_regression_neither_rounds_nor_clips():
    tailed = np.random.default_rng(0).lognormal(0, 3, (600, 3))
    model = make_pipeline(MinMaxScaler(), LogisticRegression(C=1e9, max_iter=999))
    model.fit(tailed[:300], tailed[:300, 0] > tailed[:300, 1])
    assert np.allclose(as_network(model).transform(tailed)[:, 1], model.decision_function(tailed))


def test_a_network_in_a_pipeline_keeps_its_graph_and_its_8_bit_ranges():
    rng, window = np.random.default_rng(0), Convolution((8, 8, 1), 3, padding=1)
    layers = [
        FloatLayer(rng.normal(size=(9, 1)), [0], "identity", geometry=window, output_range=(0, 1)),
        FloatLayer.unweighted(Add((8, 8, 1)), (0, 1)),
    ]
    first = tritbm.FloatNetwork([FloatLayer(np.eye(64), np.zeros(64), "identity")])
    pixels = np.rint(255 * UNIT[:200]) / 255
    model = make_pipeline(first, tritbm.FloatNetwork(layers), LogisticRegression(max_iter=300))
    model.fit(pixels, LABELS[:200])
    assert np.allclose(as_network(model).transform(pixels), model.decision_function(pixels))


@pytest.mark.parametrize(
    "second",
    [
        random_network(64, 5, input_levels=2),
        random_network(64, 5, levels=32),
        random_network(64, 5, 64, head="score"),
        replace(
            random_network(64, 5), input_format=InputFormat(shape=(8, 4, 2), channels_first=True)
        ),
    ],
)
def test_a_pipeline_that_one_network_cannot_follow_is_refused(second):
    with pytest.raises(tritbm.InputError, match="Pipeline"):
        as_network(make_pipeline(random_network(64, 64), second))
