import itertools
import tracemalloc

import numpy as np
import pytest

from support.digits import digits
from tritbm import InputError
from tritbm.encoding import Dataset
from tritbm.learn.examples import Examples
from tritbm.learn.health import DivergenceError, TrainingWarning
from tritbm.learn.rbm.pretraining import pretrain
from tritbm.learn.rbm.settings import RBMSettings

IMAGES, LABELS = digits()
DATA = Examples.of(Dataset(IMAGES), 0.2)
ERROR_OF_THE_MEAN = np.var(IMAGES / 255, axis=0).mean()

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("rule", ["cd", "pcd", "reba"])
def test_each_rule_reconstructs_unseen_digits_far_better_than_their_mean(rule):
    network = pretrain(DATA, RBMSettings(hidden=[64], rule=rule, epochs=60, batch_size=25))
    assert network.reconstruction_error(DATA.validation.samples) < ERROR_OF_THE_MEAN / 2


@pytest.mark.parametrize("rule", ["cd", "pcd", "reba"])
@pytest.mark.parametrize(
    ("visible", "hidden"), [("identity", "sigmoid"), ("sigmoid", "identity"), ("identity",) * 2]
)
def test_identity_units_on_either_side_are_stable_at_the_default_rate(rule, visible, hidden):
    settings = RBMSettings(
        hidden=[16], rule=rule, epochs=5, visible_activation=visible, hidden_activation=hidden
    )
    network = pretrain(DATA, settings)
    assert (network.layers[0].visible_activation, network.layers[0].activation) == (visible, hidden)
    assert network.reconstruction_error(IMAGES) < 1.1 * ERROR_OF_THE_MEAN


def test_one_seed_gives_one_model_and_another_seed_another():
    first, again, other = (
        pretrain(DATA, RBMSettings(hidden=[8, 4], epochs=2, seed=seed)).sha256 for seed in (1, 1, 2)
    )
    assert first == again != other


def test_a_stack_is_greedy_so_its_first_layer_is_the_lone_rbm():
    lone = pretrain(DATA, RBMSettings(hidden=[20], epochs=3, learning_rate=0.3))
    settings = RBMSettings(
        hidden=[20, 10, 2], epochs=3, learning_rate=[0.3, 0.2, 0.001], hidden_activation="identity"
    )
    stack = pretrain(DATA, settings)
    assert np.array_equal(stack.layers[0].weights, lone.layers[0].weights)
    assert stack.shape == "64-20-10-2"
    assert [layer.activation for layer in stack.layers] == ["sigmoid", "sigmoid", "identity"]


def test_curves_end_at_the_error_that_the_saved_model_reports():
    data = Examples.of(Dataset(IMAGES[:400]), 0.2)
    network = pretrain(data, RBMSettings(hidden=[16], epochs=4))
    for name, part in data.parts.items():
        curve = network.curves[f"layer 1: {name} error"]
        assert len(curve) == 4
        assert curve[-1] == network.reconstruction_error(part.samples)


def test_held_out_samples_are_never_trained_on():
    settings = RBMSettings(hidden=[8], epochs=2)
    alone = pretrain(Examples.of(Dataset(DATA.training.samples)), settings)
    assert np.array_equal(pretrain(DATA, settings).layers[0].weights, alone.layers[0].weights)


def test_the_split_is_a_partition_that_keeps_each_label_with_its_sample():
    data = Examples.of(Dataset(np.arange(200, dtype=np.uint8)[:, None], np.arange(200) % 5), 0.1)
    assert (len(data.training), len(data.validation)) == (180, 20)
    assert len({*data.training.samples.ravel(), *data.validation.samples.ravel()}) == 200
    for part in data.parts.values():
        assert np.array_equal(part.samples.ravel() % 5, part.targets)


@pytest.mark.parametrize("target", [0.05, 0.2])
def test_sparsity_brings_each_units_mean_activation_near_its_target(target):
    network = pretrain(DATA, RBMSettings(hidden=[32], epochs=30, sparsity=target))
    means = network.transform(IMAGES).mean(axis=0)
    assert np.median(means) == pytest.approx(target, rel=0.2)
    assert target / 2 < means.min() and means.max() < 2.5 * target


def test_a_joint_rbm_takes_pixels_alone_and_names_the_digit():
    data = Examples.of(Dataset(IMAGES, LABELS), 0.2)
    network = pretrain(data, RBMSettings(hidden=[64], epochs=60))
    assert (network.inputs, network.label_units.weights.shape) == (64, (10, 64))
    assert np.mean(network.predict(data.validation.samples) == data.validation.targets) > 0.85


@pytest.mark.parametrize("conjunctive", [None, False])
def test_the_four_rows_of_xor_become_the_likeliest_with_no_setting(conjunctive):
    states = np.array(list(itertools.product([0, 1], repeat=3)))
    true = states.sum(axis=1) % 2 == 0
    data = Examples.of(Dataset((255 * states[true]).astype(np.uint8)))
    layer = pretrain(data, RBMSettings(conjunctive=conjunctive)).layers[0]
    sums = states @ layer.weights + layer.biases
    fit = states @ layer.visible_biases + np.logaddexp(0, sums).sum(axis=1)
    assert fit[true].min() > fit[~true].max() + 2


def test_a_stack_never_holds_its_data_as_floats():
    samples = np.random.default_rng(0).integers(0, 256, (100_000, 128), np.uint8)
    settings = RBMSettings(hidden=[128, 4], epochs=1, batch_size=1000, learning_rate=0.01)
    pretrain(DATA, settings)
    tracemalloc.start()
    pretrain(Examples.of(Dataset(samples)), settings)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * samples.size


def test_the_default_rate_leaves_units_alive_on_large_bright_images():
    large = 255 - np.kron(IMAGES[:100].reshape(-1, 8, 8), np.ones((12, 12), np.uint8))
    network = pretrain(
        Examples.of(Dataset(large.reshape(100, -1))), RBMSettings(hidden=[16], epochs=30)
    )
    assert (np.ptp(network.transform(large), axis=0) > 0.5).mean() > 0.75


def test_a_diverging_run_stops_and_names_the_rate():
    settings = RBMSettings(
        hidden=[16], visible_activation="identity", hidden_activation="identity", learning_rate=5
    )
    with pytest.raises(
        DivergenceError, match=r"layer 1 diverged in epoch 1.* rate of 5 is too high"
    ):
        pretrain(DATA, settings)


def test_far_too_high_a_rate_is_reported_with_the_share_of_dead_units():
    with pytest.warns(TrainingWarning, match="dead") as caught:
        network = pretrain(
            Examples.of(Dataset(IMAGES[:400])), RBMSettings(epochs=3, learning_rate=100)
        )
    features = network.transform(IMAGES[:400])
    share = np.mean((features < 0.01).all(axis=0) | (features > 0.99).all(axis=0))
    assert share > 0.5
    assert str(caught[0].message).startswith(f"{share:.0%} of the units")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"hidden": [8, 0]}, "`hidden` must be a whole number of 1 or more"),
        ({"hidden": [2.5]}, "whole number"),
        ({"hidden": []}, "one layer size or more"),
        ({"hidden": [8, 10**9]}, "layer 2 is .* over the limit"),
        ({"rule": "CD"}, "'cd' or 'pcd' or 'reba'"),
        ({"k": 0}, "`k` must be"),
        ({"epochs": -1}, "`epochs` must be"),
        ({"learning_rate": float("nan")}, "learning_rate must be a number above 0"),
        ({"learning_rate": [0.1, 0.2]}, "2 learning rates for 1 layer"),
        ({"momentum": 1}, "under 1"),
        ({"sparsity": 5}, "under 1"),
        ({"sparsity": 0.1, "hidden_activation": "identity"}, "needs sigmoid"),
        ({"rule": "reba", "sample_visible": True}, "not sampled"),
        ({"conjunctive": True}, "needs yes/no data"),
    ],
)
def test_a_bad_setting_is_refused_by_name(settings, message):
    with pytest.raises(InputError, match=message):
        pretrain(DATA, RBMSettings(**settings))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"labels": np.eye(10)[LABELS]}, "one label for each sample"),
        ({"labels": LABELS * 0}, "only 1 class"),
        ({"labels": LABELS / 3}, "fractions"),
        ({"validation": 1}, "under 1"),
    ],
)
def test_bad_labels_and_splits_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        Examples.of(Dataset(IMAGES, arguments.get("labels")), arguments.get("validation", 0))
