"""Keras writes the files and gives each expected value, but for Keras 2's layout."""

import json
from zipfile import ZipFile

import h5py
import numpy as np
import pytest

import tritbm
from support.files import refusal
from support.frameworks import import_keras

pytestmark = pytest.mark.filterwarnings("ignore")

keras = import_keras()
layers = keras.layers
rng = np.random.default_rng(0)
X = rng.normal(0, 3, (30, 6)).astype(np.float32)


def sequential(*stack, shape=(6,)):
    keras.utils.set_random_seed(0)
    return keras.Sequential([keras.Input(shape), *stack])


def saved(model, path):
    (model.save_weights if path.name.endswith(".weights.h5") else model.save)(path)
    return path


@pytest.mark.parametrize("name", ["m.h5", "m.keras"])
def test_an_image_model_that_rescales_takes_its_bytes_as_keras_does(tmp_path, name):
    images, adapted = rng.integers(0, 256, (30, 3, 2), np.uint8), layers.Normalization()
    adapted.adapt(images / 255)
    inner = keras.Sequential(
        [layers.Dense(4), layers.BatchNormalization(), layers.Dense(4, "tanh")]
    )
    model = sequential(
        layers.Rescaling(1 / 255),
        adapted,
        layers.Flatten(),
        layers.Dense(4, name="z"),
        layers.ReLU(),
        inner,
        layers.Dense(2, name="a"),
        layers.Normalization(mean=[500, -3], variance=[9, 4], invert=True),
        shape=(3, 2),
    )
    model.compile("sgd", "mse")
    network = tritbm.load(saved(model, tmp_path / name))
    assert np.allclose(network.predict(images), model.predict(images, verbose=0), atol=1e-4)


def test_a_functional_model_must_have_one_output(tmp_path):
    first = keras.Input((6,))
    hidden = layers.Dense(6, "relu")(first)
    model = keras.Model(first, layers.Dense(1)(hidden))
    model.compile("sgd", keras.losses.BinaryCrossentropy(from_logits=True))
    network = tritbm.load(saved(model, tmp_path / "m.keras"))
    assert np.array_equal(network.predict(X), model.predict(X, verbose=0)[:, 0] > 0)
    forked = keras.Model(first, [layers.Dense(6, name="side")(first), hidden])
    assert "2 outputs" in refusal(tritbm.load, saved(forked, tmp_path / "m.h5"))


@pytest.mark.parametrize(
    ("layer", "cause"),
    [
        (layers.Dense(3, "gelu"), "has gelu units"),
        (layers.ReLU(threshold=1.0, name="late"), "ReLU layer 'late' has a threshold"),
        (layers.LayerNormalization(), "LayerNormalization layer"),
    ],
)
def test_another_layer_is_refused_by_name(tmp_path, layer, cause):
    path = saved(sequential(layers.Dense(4), layer), tmp_path / "m.h5")
    assert cause in refusal(tritbm.load, path)


def test_weights_alone_need_the_activation_and_no_other_layer(tmp_path):
    model = sequential(*(layers.Dense(6, "relu") for _ in range(11)), layers.Dense(3))
    path = saved(model, tmp_path / "m.weights.h5")
    assert "`activation=" in refusal(tritbm.load, path)
    network = tritbm.load(path, activation="relu")
    assert np.allclose(network.transform(X), model.predict(X, verbose=0), atol=1e-5)
    saved(sequential(layers.Rescaling(2.0), layers.Dense(3)), path)
    assert "a layer rescaling" in refusal(tritbm.load, path, activation="relu")


@pytest.mark.parametrize("whole", [True, False])
def test_keras_2s_files_keep_their_layers_order(tmp_path, whole):
    kernels = {name: rng.normal(size=(6, 6)) for name in ("top", "middle", "end")}
    links = zip(kernels, ["in", *kernels], strict=False)
    stack = [{"class_name": "InputLayer", "name": "in", "config": {"batch_input_shape": [None, 6]}}]
    stack += [
        {"class_name": "Dense", "name": name, "inbound_nodes": [[[previous, 0, 0, {}]]]}
        | {"config": {"name": name, "activation": "tanh"}}
        for name, previous in links
    ]
    config = {"class_name": "Model", "config": {"layers": stack, "output_layers": [["end", 0, 0]]}}
    with h5py.File(tmp_path / "m.h5", "w") as file:
        group = file.create_group("model_weights") if whole else file
        file.attrs.update({"model_config": json.dumps(config).encode()} if whole else {})
        group.attrs["layer_names"] = np.array(list(kernels), "S")
        for name, kernel in kernels.items():
            group[f"{name}/{name}/kernel:0"], group[f"{name}/{name}/bias:0"] = kernel, kernel[0]
    expected = X
    for kernel in kernels.values():
        expected = np.tanh(logits := expected @ kernel + kernel[0])
    network = tritbm.load(tmp_path / "m.h5", activation="tanh", last_layer="numbers")
    assert np.allclose(network.predict(X), expected if whole else logits)


def test_an_input_that_never_varied_adds_nothing_however_it_is_rounded(tmp_path):
    samples, said = np.c_[X[:, :2].astype(float), np.full(30, 101.3)], []
    scaler = layers.Normalization(mean=[0, 0, 101.3], variance=[9, 9, 0])
    model = sequential(scaler, layers.Dense(4, "relu"), layers.Dense(1), shape=(3,))
    network = tritbm.load(saved(model, tmp_path / "m.keras"), report=said.append)
    assert np.allclose(network.transform(samples), model.predict(samples, verbose=0), atol=1e-5)
    assert "never varied" in said[0]


def test_a_softmax_is_never_dropped_from_numbers(tmp_path):
    path = saved(sequential(layers.Dense(3, "softmax")), tmp_path / "m.h5")
    assert "ends in a softmax" in refusal(tritbm.load, path, last_layer="numbers")
    assert tritbm.load(path, last_layer="identity").task == "features"


def test_keras_2_13s_archives_have_their_own_root_and_skip_numbers(tmp_path):
    model = sequential(*(layers.Dense(6, "tanh") for _ in range(7)))
    with ZipFile(saved(model, tmp_path / "new.keras")) as new:
        config = new.read("config.json")
    with h5py.File(tmp_path / "w.h5", "w") as file:
        for number, layer in enumerate(model.layers):
            group = "_layer_checkpoint_dependencies/dense" + f"_{2 * number}" * (number > 0)
            file[f"{group}/vars/0"], file[f"{group}/vars/1"] = layer.get_weights()
    with ZipFile(tmp_path / "old.keras", "w") as old:
        old.writestr("config.json", config)
        old.write(tmp_path / "w.h5", "model.weights.h5")
    network = tritbm.load(tmp_path / "old.keras")
    assert np.allclose(network.predict(X), model.predict(X, verbose=0), atol=1e-5)


@pytest.mark.parametrize("name", ["m.h5", "m.keras"])
def test_causal_separable_and_permuted_layers_read_a_sequence_held_channels_first(tmp_path, name):
    samples = rng.normal(size=(9, 3, 12)).astype(np.float32)
    model = sequential(
        layers.Permute((2, 1)),
        layers.Conv1D(4, 3, padding="causal", dilation_rate=2, activation="leaky_relu"),
        layers.SeparableConv1D(5, 2, strides=2, padding="same", depth_multiplier=2),
        layers.Dense(2, "relu6"),
        layers.Reshape((-1,)),
        shape=(3, 12),
    )
    network = tritbm.load(saved(model, tmp_path / name))
    assert np.allclose(network.predict(samples), model.predict(samples, verbose=0), atol=1e-5)


def test_arithmetic_between_layers_is_followed_and_augmentation_is_not(tmp_path):
    first, samples = keras.Input((3, 2, 1)), X.reshape(-1, 3, 2, 1)
    flipped = layers.RandomFlip()(first / 4 - 1)
    model = keras.Model(first, 2 * layers.Conv2D(1, 2, padding="same")(flipped) - flipped)
    ours = tritbm.load(saved(model, tmp_path / "m.keras"), last_layer="numbers").predict(samples)
    assert np.allclose(ours, model.predict(samples, verbose=0).reshape(-1, 6), atol=1e-5)


def test_a_layer_that_is_used_twice_is_refused(tmp_path):
    first, shared = keras.Input((6,)), layers.Dense(6, name="shared")
    path = saved(keras.Model(first, shared(shared(first))), tmp_path / "m.keras")
    assert "'shared' is used more than once" in refusal(tritbm.load, path)


def test_mlperfs_float_resnet_shows_that_it_takes_bytes_as_they_are(real_data):
    pictures = np.load(real_data / "mlperf/cifar10.npz")
    classes = tritbm.load(real_data / "mlperf/resnet.h5").predict(pictures["x_test"][:200])
    assert np.mean(classes == pictures["y_test"][:200]) > 0.82
