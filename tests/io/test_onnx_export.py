import json
import sys
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx.reference import ReferenceEvaluator

from support.graphs import GraphBuilder, as_float, random_graph
from support.models import random_network, random_rbms, random_samples
from tritbm.encoding import Column, ImageSize, InputFormat, Scaling, ValueRange, Window
from tritbm.encoding.fitting import fit_curves
from tritbm.encoding.ranges import BYTE_RANGE
from tritbm.errors import MissingToolError
from tritbm.io.onnx_export import to_onnx
from tritbm.layers import Convolution, FloatLayer, LabelUnits, OutputScale, TernaryLayer
from tritbm.network import FloatNetwork, TernaryNetwork

X = (random_samples(200, 20) / 255).astype(np.float32)

NETWORKS = {
    "features": random_network(20, 9),
    "square": random_network(20, 20),
    "encoder": random_network(20, 9, 2, head="int32"),
    "classifier": random_network(20, 9, 4, head="class"),
    "anomaly": random_network(20, 9, 20, head="score"),
    "float stack": random_rbms(20, 9, 5),
    "float autoencoder": random_rbms(20, 9, 5).unrolled(),
    "ReLU of six trits": random_network(20, 9, 4, activation="relu", trits=6),
    "three levels": random_network(20, 9, 4, head="class", levels=3, input_levels=3, trits=2),
    "five bits": random_network(20, 9, activation="relu", levels=32, input_levels=2),
    "regressor": replace(
        random_network(20, 9, 2, head="int32", activation="relu"),
        targets=["a", "b"],
        output_scale=OutputScale([1e-3, 3], [0, -5]),
    ),
    "float tanh and ReLU": FloatNetwork(
        [
            replace(layer, activation=kind)
            for layer, kind in zip(random_rbms(20, 9, 5).layers, ["tanh", "relu"], strict=True)
        ]
    ),
}
CURVES = fit_curves(np.random.default_rng(0).lognormal(size=(300, 20)))


def run(network, values):
    session = onnxruntime.InferenceSession(to_onnx(network))
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, {"input": values}), strict=True))


@pytest.mark.parametrize("network", NETWORKS.values(), ids=NETWORKS)
class TestEveryTask:
    def test_onnx_runtime_agrees_with_transform(self, network):
        np.testing.assert_allclose(run(network, X)["output"], network.transform(X), atol=1e-5)

    def test_the_file_is_valid_and_has_standard_operators_alone(self, network):
        model = onnx.load_from_string(to_onnx(network))
        onnx.checker.check_model(model, full_check=True)
        assert {node.domain for node in model.graph.node} == {""}
        output, *_ = ReferenceEvaluator(model).run(None, {"input": X})
        np.testing.assert_allclose(output, network.transform(X), atol=1e-5)

    def test_no_samples_give_no_rows(self, network):
        assert {len(output) for output in run(network, X[:0]).values()} == {0}


def test_a_worked_unit_scales_its_sum_but_not_its_bias():
    network = TernaryNetwork([TernaryLayer(np.array([[1]]), np.array([2.0]), np.array([-3.0]))])
    assert run(network, np.float32([[1]]))["output"] == pytest.approx(0.268941, abs=1e-6)


@pytest.mark.parametrize(
    ("input_format", "low", "high"),
    [
        (InputFormat(), 0, 1),
        (InputFormat(BYTE_RANGE), 0, 1),
        (InputFormat(ValueRange(-3, 11)), -3, 11),
        (InputFormat(image_size=ImageSize(5, 4), contrast=3), 0, 1),
        (InputFormat(scaling=Scaling.between(-np.arange(20.0), 3 + np.arange(20.0))), -30, 30),
        (InputFormat(scaling=CURVES), -3, 27),
        (InputFormat(scaling=CURVES.take([0, 1]), window=Window(10)).reserving_ends(), -30, 90),
        (InputFormat.stepped([[-np.inf], [-1.0], [0.0], [0.0], [2.5], [np.inf]]), -3, 3),
    ],
)
def test_the_models_scaling_gives_the_same_bytes_even_at_ties(input_format, low, high):
    network = replace(NETWORKS["features"], input_format=input_format)
    values = np.random.default_rng(0).choice(np.linspace(low, high, 61, dtype=np.float32), X.shape)
    np.testing.assert_allclose(run(network, values)["output"], network.transform(values), atol=1e-5)


def test_a_sum_that_just_reaches_a_threshold_takes_the_step():
    thresholds = np.array([[364 * 255 * 200 - 1], [364 * 255 * 200]])
    codes = np.vstack([np.full((200, 1), 364), [[-1]]])
    layer = TernaryLayer(codes, [1.0], [0.0], "relu", levels=3, thresholds=thresholds)
    values = np.ones((3, 201), np.float32)
    values[:, -1] = np.arange(3) / 255
    assert run(TernaryNetwork([layer]), values)["output"].ravel().tolist() == [1, 0.5, 0]


def test_a_raw_network_takes_numbers_as_they_are():
    network = replace(NETWORKS["float tanh and ReLU"], input_format=InputFormat(raw=True))
    first, second = network.layers
    hidden = np.tanh((9 * X - 4) @ first.weights + first.biases)
    expected = np.maximum(hidden @ second.weights + second.biases, 0)
    np.testing.assert_allclose(run(network, 9 * X - 4)["output"], expected, atol=1e-5)


@pytest.mark.parametrize(
    ("encoding", "typical"),
    [({"scaling": CURVES}, 0.4), ({"raw": True}, 0.4), ({"value_range": BYTE_RANGE}, 102)],
)
def test_a_missing_value_is_filled_if_the_model_fills(encoding, typical):
    known = InputFormat(**encoding, typical=(typical,) * 20, fills=True)
    network = replace(NETWORKS["float stack"], input_format=known)
    found = run(network, np.where(X > 0, X, np.nan))["output"]
    np.testing.assert_allclose(found, network.transform(np.where(X > 0, X, 0.4)), atol=1e-5)


def test_a_far_out_reading_is_flagged():
    known = InputFormat(scaling=Scaling.between(np.zeros(20), np.ones(20))).reserving_ends()
    network = replace(NETWORKS["anomaly"], input_format=known, threshold=20 * 255**2)
    values = X[:3].copy()
    values[1, 4], values[2, 9] = 1e6, -50
    found = run(network, values)
    assert found["is_anomaly"].tolist() == [False, True, True]
    np.testing.assert_allclose(found["score"], network.anomaly_scores(values), rtol=0.01)


@pytest.mark.parametrize("value", [255, -0.1, np.nan])
def test_unscaled_data_fails_the_run_and_names_the_range(value):
    values = X.copy()
    values[7, 3] = value
    with pytest.raises(Exception, match="input must lie between 0 and 1"):
        run(NETWORKS["classifier"], values)


def test_nan_fails_the_run_of_a_model_with_a_scaling():
    scaling = Scaling.between(np.zeros(20), np.ones(20))
    network = replace(NETWORKS["features"], input_format=InputFormat(scaling=scaling))
    with pytest.raises(Exception, match="input must be finite"):
        run(network, X * np.nan)


def test_a_classifier_gives_its_class_and_keeps_the_names():
    columns = tuple(Column(f"größe {number}") for number in range(20))
    network = replace(
        NETWORKS["classifier"],
        classes=("a", "b", '"c"', "d"),
        input_format=InputFormat(columns=columns),
    )
    metadata = onnxruntime.InferenceSession(to_onnx(network)).get_modelmeta().custom_metadata_map
    names = np.array(json.loads(metadata["classes"]))[run(network, X)["class_index"]]
    assert (names == network.predict(X)).all()
    assert len(set(names)) > 1
    assert json.loads(metadata["input_names"])[1] == "größe 1"
    assert metadata["model_sha256"] == network.sha256


def test_a_joint_rbm_gives_the_label_of_least_free_energy():
    labels = LabelUnits(np.random.default_rng(0).normal(size=(3, 9)), np.array([0.5, 1.0, 0.0]))
    network = replace(random_rbms(20, 9), label_units=labels, classes=(0, 1, 2))
    found = run(network, X)["class_index"]
    assert (found == network.predict(X)).all()
    assert len(set(found)) > 1


def test_an_autoencoder_gives_its_reconstruction():
    network = NETWORKS["float autoencoder"]
    np.testing.assert_allclose(run(network, X)["reconstruction"], network.reconstruct(X), atol=1e-5)


@pytest.mark.parametrize("name", ["anomaly", "float autoencoder"])
def test_an_anomaly_detector_gives_its_score_and_flag(name):
    scores = NETWORKS[name].anomaly_scores(X)
    threshold = int(np.median(scores))
    found = run(replace(NETWORKS[name], threshold=threshold), X)
    np.testing.assert_allclose(found["score"], scores, rtol=0.01)
    assert (found["is_anomaly"] == (found["score"] > threshold)).all()


def test_one_model_gives_one_file():
    assert to_onnx(random_network(20, 9)) == to_onnx(random_network(20, 9))


def test_a_missing_package_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(MissingToolError, match="pip install onnx"):
        to_onnx(NETWORKS["features"])


@pytest.mark.parametrize("seed", range(30))
def test_every_kind_of_layer_agrees_with_transform(seed):
    levels = 5 if seed % 3 == 2 else 256
    network = random_graph(seed, ("bytes", "class")[seed % 2], trits=seed % 4 + 1, levels=levels)
    if seed % 3 == 1:
        kinds = ["relu6", "leaky_relu(0.1)", "clip(-0.5, 0.25)", "identity", "tanh"]
        layers = enumerate(map(as_float, network.layers), seed)
        network = FloatNetwork([replace(each, activation=kinds[n % 5]) for n, each in layers])
    values = np.float32(random_samples(9, network.inputs, density=0.9) / 255)
    onnx.checker.check_model(onnx.load_from_string(to_onnx(network)), full_check=True)
    np.testing.assert_allclose(run(network, values)["output"], network.transform(values), atol=1e-4)


@pytest.mark.parametrize("channels_first", [False, True])
def test_a_convolution_takes_the_layout_that_it_was_trained_on(channels_first):
    known = InputFormat.quantised(0.5, -28, shape=(4, 5, 3), channels_first=channels_first)
    graph = GraphBuilder(known.shape)
    graph.convolve(2, 3)
    network = replace(graph.network(), input_format=known)
    shape = (6, 3, 4, 5) if channels_first else (6, 4, 5, 3)
    values = np.float32(np.random.default_rng(0).uniform(-50, 70, shape))
    np.testing.assert_allclose(run(network, values)["output"], network.transform(values), atol=1e-5)
    assert run(network, values[:0])["output"].shape == (0, 40)


def test_a_layer_of_an_8_bit_file_gives_only_its_levels():
    layer = FloatLayer(np.ones((1, 1)), np.zeros(1), "identity", output_range=(-2, 508))
    network = FloatNetwork([layer], input_format=InputFormat(raw=True))
    found = run(network, np.float32([[-9], [2.9], [3.1], [600]]))["output"]
    assert found.ravel() == pytest.approx([-2, 2, 4, 508], abs=1e-4)


def test_a_convolutions_sum_is_exact_past_what_float32_holds():
    most = 364 * 255 * 200
    layer = TernaryLayer(
        np.vstack([np.full((200, 1), 364), [[-1]]]),
        [1.0],
        [0.0],
        "relu",
        levels=3,
        thresholds=np.array([[most - 1], [most]]),
        geometry=Convolution((1, 2, 201)),
    )
    values = np.ones((2, 402), np.float32)
    values[:, [200, 401]] = np.arange(4).reshape(2, 2) / 255
    assert run(TernaryNetwork([layer]), values)["output"].tolist() == [[1, 0.5], [0, 0]]
