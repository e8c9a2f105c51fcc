"""Keras writes the files and gives each expected value, but for Keras 2's layout."""

import json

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
