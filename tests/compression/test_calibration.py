import numpy as np
import pytest
from scipy.special import expit
from sklearn.datasets import load_digits

import tritbm
from support.models import random_rbms
from tritbm.layers import FloatLayer

DIGITS = np.rint(load_digits().data * 255 / 16).astype(np.uint8)
FITTED, HELD_OUT = DIGITS[:1000], DIGITS[1000:]


def rmse(first, second):
    return np.sqrt(np.mean((first - second) ** 2))


def test_calibration_halves_the_feature_error_of_a_real_rbm(real_data):
    rbm = tritbm.read_weights(real_data / "rbm/mnistvh_CD25.mat")
    training = tritbm.read_data(real_data / "mnist/train-images-idx3-ubyte.gz").samples[:5000]
    test = tritbm.read_data(real_data / "mnist/t10k-images-idx3-ubyte.gz").samples
    exact = expit(test / 255 @ rbm.layers[0].weights + rbm.layers[0].biases)
    plain = rmse(tritbm.compress(rbm).transform(test), exact)
    assert rmse(tritbm.compress(rbm, training).transform(test), exact) < plain / 2


@pytest.mark.parametrize("sizes", [(64, 30), (64, 40, 30, 20)])
@pytest.mark.parametrize("prune", [0, 0.3])
def test_calibration_helps_on_held_out_data(sizes, prune):
    rbms = random_rbms(*sizes)
    errors = []
    for data in (None, FITTED):
        network = tritbm.compress(rbms, data, prune)
        exact = rbms.transform(HELD_OUT)[:, network.layers[-1].kept]
        errors.append(rmse(network.transform(HELD_OUT), exact))
    assert errors[1] < 0.75 * errors[0]


def test_each_layer_is_calibrated_on_the_compressed_layers_own_output():
    rbms = random_rbms(64, 30, 20)
    first, second = tritbm.compress(rbms, FITTED, prune=0.5).layers
    hidden = tritbm.TernaryNetwork([first]).transform_fixed(FITTED) / 255
    ours = hidden @ (second.codes * second.scales) + second.biases
    top = rbms.layers[1]
    exact = rbms.layers[0].forward(FITTED / 255) @ top.weights + top.biases
    assert np.allclose(ours.mean(axis=0), exact.mean(axis=0)[second.kept], atol=0.5 / 255)


def test_weights_that_are_already_ternary_come_back():
    codes = np.random.default_rng(0).integers(-1, 2, (64, 5))
    rbm = tritbm.FloatNetwork([FloatLayer(codes * [1, 2, 3, 4, 5.0], np.arange(5))])
    layer = tritbm.compress(rbm, FITTED).layers[0]
    assert np.array_equal(layer.codes, codes)
    assert np.allclose([layer.scales, layer.biases], [[1, 2, 3, 4, 5], range(5)])


def test_constant_data_and_dead_units_calibrate():
    rbm = tritbm.FloatNetwork([FloatLayer(np.array([[3.0, 0], [1, 0]]), np.zeros(2))])
    network = tritbm.compress(rbm, np.ones((1, 2)))
    assert np.allclose(network.transform([[1.0, 1.0]]), expit([4, 0]))


def test_fidelity_is_the_error_on_the_evaluation_data():
    rbm = random_rbms(64, 30)
    network = tritbm.compress(rbm, FITTED, evaluation=HELD_OUT)
    expected = rmse(network.transform(HELD_OUT), rbm.transform(HELD_OUT))
    assert network.fidelity.rmse == pytest.approx(expected)
    assert (network.fidelity.samples, network.fidelity.calibration_samples) == (797, 1000)


def test_a_layer_too_wide_for_one_covariance_is_rounded_in_blocks(monkeypatch):
    rbms = random_rbms(64, 41, 20)
    exact = rbms.transform(HELD_OUT)
    plain = rmse(tritbm.compress(rbms).transform(HELD_OUT), exact)
    monkeypatch.setattr("tritbm.compression.moments._MOST_ENTRIES", 900)
    assert rmse(tritbm.compress(rbms, FITTED).transform(HELD_OUT), exact) < 0.8 * plain
