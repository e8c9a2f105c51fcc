from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logsumexp

import tritbm
from support.models import random_layer, random_network, random_rbms, random_samples
from tritbm import InputError, TernaryNetwork
from tritbm.labels import accuracy
from tritbm.layers import FloatLayer, LabelUnits, TernaryLayer

SAMPLES = random_samples(30, 12)


def test_float_features_follow_the_formula():
    network = random_network(12, 5)
    layer = network.layers[0]
    expected = expit(layer.scales * (SAMPLES / 255 @ layer.codes) + layer.biases)
    assert np.allclose(network.transform(SAMPLES), expected, atol=1e-12)


def test_the_type_alone_gives_the_range():
    network = random_network(3, 4)
    expected = network.transform_fixed(np.array([[0, 255, 255]], np.uint8))
    for same in ([[False, True, True]], [[0, 1, 1]], [0.001, 0.999, 1.0], [[[0.0, 1, 1]]]):
        assert np.array_equal(network.transform_fixed(same), expected)
    assert network.to_bytes(np.array([0, 1, 1], np.uint8)).tolist() == [[0, 1, 1]]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ([[0, 255.0]], "from 0 to 255.*uint8"),
        ([[-0.5, 1]], "from -0.5 to 1.*clip"),
        ([[0, np.nan]], r"NaN at \[0, 1\]"),
        ([[0, 1, 0]], "3 values a sample, but the model takes 2"),
        ([["a", "b"]], "real numbers"),
    ],
)
def test_unscaled_or_misshapen_data_is_refused(values, cause):
    with pytest.raises(InputError, match=cause):
        random_network(2, 2).transform_fixed(values)


def test_no_samples_give_no_features():
    network = random_network(12, 5)
    assert network.transform(SAMPLES[:0]).shape == (0, 5)
    assert network.transform_fixed(SAMPLES[:0]).shape == (0, 5)


def test_layers_are_frozen_copies():
    codes = np.ones((2, 2), np.int8)
    layer = TernaryLayer(codes, [1, 1], [0, 0])
    codes[:] = 0
    assert layer.codes.all()
    with pytest.raises(ValueError, match="read-only"):
        layer.scales[0] = 2
    with pytest.raises(AttributeError, match="replace"):
        TernaryNetwork([layer]).layers = ()


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: TernaryLayer([[0.5]], [1], [0]), "whole numbers"),
        (lambda: TernaryLayer([[365]], [1], [0]), "6 trits"),
        (lambda: TernaryLayer([[1]], [-1], [0]), "negative"),
        (lambda: FloatLayer([[np.nan]], [0]), "NaN"),
        (lambda: FloatLayer(np.ones((3, 2)), np.ones(3)), r"shape \(2,\)"),
        (lambda: TernaryNetwork([random_layer(4, 3), random_layer(2, 2)]), "3 units"),
        (
            lambda: TernaryNetwork([random_layer(4, 3, 0, "identity"), random_layer(3, 2)]),
            "only the last",
        ),
        (lambda: TernaryNetwork([random_layer(4, 1), FloatLayer([[1]], [0])]), "a float layer"),
        (lambda: TernaryNetwork([random_layer(4, 3)], classes="abc"), "identity unit"),
    ],
)
def test_an_impossible_model_is_refused(build, cause):
    with pytest.raises(InputError, match=cause):
        build()


def test_reconstruction_error_is_the_mean_square_of_a_round_trip():
    rbm = random_rbms(12, 5)
    layer, visible = rbm.layers[0], SAMPLES / 255
    back = expit(
        expit(visible @ layer.weights + layer.biases) @ layer.weights.T + layer.visible_biases
    )
    assert rbm.reconstruction_error(SAMPLES) == pytest.approx(np.mean((back - visible) ** 2))


def test_an_anomaly_score_is_the_exact_squared_error_of_bytes():
    detector = random_network(12, 5, 12, head="score")
    back = TernaryNetwork(detector.layers + detector.decoder).transform_fixed(SAMPLES)
    scores = ((back.astype(int) - SAMPLES) ** 2).sum(axis=1)
    assert detector.anomaly_scores(SAMPLES).tolist() == scores.tolist()
    flags = replace(detector, threshold=np.sort(scores)[-3]).predict(SAMPLES)
    assert sorted(np.flatnonzero(flags == -1)) == sorted(np.argsort(scores)[-2:])


def test_a_joint_rbm_predicts_the_label_of_least_free_energy():
    rng = np.random.default_rng(0)
    labels = LabelUnits(2 * np.eye(3, 4) - 0.5, rng.normal(size=3) / 9)
    joint = replace(random_rbms(12, 4), classes=["a", "b", "c"], label_units=labels)
    hidden = (np.arange(16)[:, None] >> np.arange(4)) & 1
    drive = SAMPLES / 255 @ joint.layers[0].weights + joint.layers[0].biases
    weights = [logsumexp((drive + row) @ hidden.T, axis=1) for row in labels.weights]
    expected = np.array(["a", "b", "c"])[(np.transpose(weights) + labels.biases).argmax(axis=1)]
    assert len(set(expected)) > 1
    assert joint.predict(SAMPLES).tolist() == expected.tolist()


def test_an_identity_bottleneck_runs_as_its_encoder_and_is_never_pruned():
    first, second = random_rbms(12, 10, 2).layers
    autoencoder = tritbm.FloatNetwork([first, replace(second, activation="identity")]).unrolled()
    network = tritbm.compress(autoencoder, prune=0.5)
    assert network.shape == "12-5-2"
    assert [type(layer) for layer in network.decoder] == [FloatLayer, FloatLayer]
    codes = network.transform_fixed(SAMPLES)
    assert codes.dtype == np.int32
    assert np.abs(codes / 4096 - network.transform(SAMPLES)).max() < 0.05
    assert network.reconstruct(SAMPLES).shape == SAMPLES.shape


def test_labels_match_classes_however_a_file_spells_them():
    assert accuracy([7, 1, 1, 7], ["7", "1.0", "7", "9"], [1, 7]) == 0.5
    with pytest.raises(InputError, match="no label is one of"):
        accuracy([7], ["seven"], [1, 7])
