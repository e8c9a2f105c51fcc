"""Gaussian visible units, and rectified and tanh hidden ones."""

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import norm

import tritbm
from support.digits import digits
from tritbm import InputError
from tritbm.encoding import Dataset
from tritbm.layers import FloatLayer, unit_kind
from tritbm.learn.examples import Examples, Part
from tritbm.learn.rbm.pretraining import pretrain
from tritbm.learn.rbm.settings import RBMSettings
from tritbm.learn.rbm.standardising import Standardiser
from tritbm.learn.run import Run

pytestmark = pytest.mark.filterwarnings("error")


def readings():
    """Twenty channels of three causes, each with its own level and spread, and a dead sensor."""
    rng = np.random.default_rng(0)
    signal = rng.normal(size=(1000, 3)) @ rng.normal(size=(3, 20)) + rng.normal(size=(1000, 20)) / 5
    values = rng.uniform(80, 170, 20) + signal * rng.uniform(2, 12, 20)
    values[:, 0] = 77
    return np.clip(values, 0, 255).astype(np.uint8)


READINGS = Examples.of(Dataset(readings()), 0.2)
IMAGES = Examples.of(Dataset(digits()[0]), 0.2)


def unexplained(network, data):
    samples = data.validation.samples
    return network.reconstruction_error(samples) / np.var(samples / 255, axis=0).mean()


def test_a_rectified_unit_adds_noise_whose_variance_is_the_sigmoid_of_its_sum():
    sums = np.tile(np.float32([-1, 0, 0.5, 4]), (100_000, 1))
    states = unit_kind("relu").draw(sums, np.maximum(sums, 0), np.random.default_rng(0))
    z, deviation = sums[0], np.sqrt(expit(sums[0]))
    mean = z * norm.cdf(z / deviation) + deviation * norm.pdf(z / deviation)
    np.testing.assert_allclose(states.mean(axis=0), mean, atol=0.01)
    np.testing.assert_allclose((states == 0).mean(axis=0), norm.cdf(-z / deviation), atol=0.01)


def test_a_tanh_unit_is_plus_or_minus_one_with_its_output_as_mean():
    sums = np.tile(np.float32([-1, 0.3]), (50_000, 1))
    states = unit_kind("tanh").draw(sums, np.tanh(sums), np.random.default_rng(0))
    assert set(states.ravel()) == {-1, 1}
    np.testing.assert_allclose(states.mean(axis=0), np.tanh([-1, 0.3]), atol=0.02)


@pytest.mark.parametrize(
    ("name", "outputs", "dead"),
    [
        ("sigmoid", [[0.001, 0.995, 0.001], [0.002, 1, 0.5]], [True, True, False]),
        ("tanh", [[-0.999, 0.995, 0], [-1, 1, 0]], [True, True, False]),
        ("relu", [[0, 9, 0], [0, 9, 0.001]], [True, False, False]),
    ],
)
def test_a_unit_is_dead_if_it_never_leaves_a_bound(name, outputs, dead):
    assert unit_kind(name).dead(np.array(outputs)).tolist() == dead


def test_a_saved_gaussian_rbm_computes_what_it_did_on_standardised_inputs(tmp_path):
    rng = np.random.default_rng(0)
    samples = READINGS.training.samples[:, 1:]
    weights, hidden, visible = rng.normal(size=(19, 4)), rng.normal(size=4), rng.normal(size=19)
    layer = FloatLayer(weights, hidden, "relu", visible, "identity")
    samples = samples[:, samples.std(axis=0).argsort()[-8:].repeat(3)[:19]]
    tritbm.FloatNetwork((Standardiser.of(samples).fold(layer),)).save(tmp_path / "m.tritbm")
    network = tritbm.load(tmp_path / "m.tritbm")

    x = samples / 255
    features = np.maximum((x - x.mean(0)) / x.std(0) @ weights + hidden, 0)
    back = x.mean(0) + x.std(0) * (features @ weights.T + visible)
    np.testing.assert_allclose(network.transform(samples), features, atol=1e-4)
    np.testing.assert_allclose(network.reconstruct(samples), back, atol=1e-4)


@pytest.mark.parametrize("rule", ["cd", "pcd", "reba"])
@pytest.mark.parametrize(
    ("data", "visible", "hidden"),
    [
        (READINGS, "gaussian", "sigmoid"),
        (READINGS, "gaussian", "relu"),
        (IMAGES, "sigmoid", "relu"),
    ],
)
def test_each_pair_of_kinds_learns_at_its_default_rate(rule, data, visible, hidden):
    settings = RBMSettings(
        hidden=[32],
        rule=rule,
        epochs=25,
        batch_size=25,
        activation=hidden,
        visible_activation=visible,
    )
    assert unexplained(pretrain(data, settings), data) < (0.7 if rule == "pcd" else 0.3)


@pytest.mark.parametrize("top", ["relu", "sigmoid", "tanh", "identity"])
def test_a_rectified_stack_reconstructs_through_all_its_layers(top):
    settings = RBMSettings(
        hidden=[32, 24, 16], epochs=20, batch_size=25, activation="relu", hidden_activation=top
    )
    network = pretrain(READINGS, settings)
    assert [layer.activation for layer in network.layers] == ["relu", "relu", top]
    assert unexplained(network, READINGS) < 0.4


@pytest.mark.parametrize(("data", "visible"), [(READINGS, "identity"), (IMAGES, "sigmoid")])
def test_rectified_units_get_gaussian_visibles_only_for_dense_data(data, visible):
    network = pretrain(data, RBMSettings(hidden=[4], epochs=0, activation="relu"))
    assert network.layers[0].visible_activation == visible


@pytest.mark.parametrize("visible", ["sigmoid", "gaussian"])
def test_a_tanh_stack_is_the_sigmoid_stack_with_units_of_plus_or_minus_one(visible):
    sigmoid, tanh = (
        pretrain(
            IMAGES,
            RBMSettings(hidden=[12, 6], epochs=3, activation=name, visible_activation=visible),
        )
        for name in ("sigmoid", "tanh")
    )
    samples = IMAGES.validation.samples
    assert [layer.activation for layer in tanh.layers] == ["tanh", "tanh"]
    np.testing.assert_allclose(
        tanh.transform(samples), 2 * sigmoid.transform(samples) - 1, atol=1e-5
    )
    np.testing.assert_allclose(tanh.reconstruct(samples), sigmoid.reconstruct(samples), atol=1e-5)


def test_rare_spikes_do_not_make_a_rectified_machine_diverge():
    samples = np.random.default_rng(0).integers(20, 23, (3000, 200), np.uint8)
    samples[[7, 1501, 2222]] = 255
    settings = RBMSettings(hidden=[64], epochs=3, batch_size=20, activation="relu")
    assert pretrain(Examples.of(Dataset(samples)), settings).reconstruction_error(samples) < 0.01


def test_a_gaussian_stack_resumes_to_the_same_file(tmp_path, monkeypatch):
    settings = RBMSettings(hidden=[8, 4], rule="pcd", epochs=3, activation="relu")
    unbroken, batches, begun = pretrain(READINGS, settings), Part.batches, []

    def interrupted(*arguments):
        begun.append(True)
        if len(begun) == 5:
            raise KeyboardInterrupt
        return batches(*arguments)

    monkeypatch.setattr(Part, "batches", interrupted)
    with pytest.raises(KeyboardInterrupt):
        pretrain(READINGS, settings, Run(checkpoint=tmp_path / "state", save_interval=0))
    resumed = pretrain(READINGS, settings, Run(checkpoint=tmp_path / "state"))
    assert (resumed.sha256, len(begun)) == (unbroken.sha256, 7)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (tritbm.RBM(activation="gelu"), "'sigmoid' or 'relu' or 'tanh', not 'gelu'"),
        (tritbm.DBN(activation="identity"), "`activation` must be"),
        (tritbm.RBM(hidden_activation="gaussian"), "`hidden_activation` must be"),
        (tritbm.RBM(visible_activation="relu"), "`visible_activation` must be"),
        (tritbm.RBM(activation="relu", sparsity=0.1), "needs sigmoid or tanh"),
        (tritbm.RBM(activation="relu", joint=True), "not relu ones"),
        (tritbm.DBN(activation="relu", wake_sleep_epochs=1), "wake-sleep needs sigmoid"),
        (tritbm.DBN(visible_activation="gaussian", wake_sleep_epochs=1), "no Gaussian"),
    ],
)
def test_an_unknown_or_unsuitable_kind_is_refused_before_training(estimator, message):
    with pytest.raises(InputError, match=message):
        estimator.set_params(epochs=10**9).fit(*digits())
