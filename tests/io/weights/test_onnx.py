"""ONNX Runtime gives each expected value."""

import numpy as np
import onnx
import pytest
import torch
from skl2onnx import to_onnx
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import nn

import tritbm
from support.files import refusal
from support.onnx_graphs import node, runtime_outputs, save_graph
from tritbm.io.weights.onnx_import import operators
from tritbm.io.weights.outline import AssumptionWarning

rng = np.random.default_rng(0)
X = rng.normal(0, 3, (40, 6)).astype(np.float32)
ARRAYS = {"W": rng.normal(size=(6, 4)), "b": rng.normal(size=4), "V": rng.normal(size=(4, 3))}
LOGITS = [
    node("MatMul", "x W", "p"),
    node("Add", "b p", "q"),
    node("Relu", "q", "h"),
    node("MatMul", "h V", "z"),
]


@pytest.fixture
def graph(tmp_path):
    return lambda nodes, **more: save_graph(tmp_path / "m.onnx", nodes, **ARRAYS | more)


NUMBERS = {
    "scaled Gemm": [*LOGITS[:3], node("Gemm", "h V c", "y", alpha=2.0, beta=0.5)],
    "two matrices in a row": [LOGITS[0], node("MatMul", "p V", "y")],
    "a scale after a curve": [
        *LOGITS,
        node("Tanh", "z", "t"),
        node("Div", "t c", "u"),
        node("Sub", "c u", "y"),
    ],
    "computed constants": [
        node("Constant", "", "k", value_floats=[1.0, 4.0, 9.0]),
        node("Sqrt", "k", "root"),
        *LOGITS,
        node("Mul", "root z", "y"),
    ],
    "batch norm after the curve": [
        *LOGITS[:3],
        node("BatchNormalization", "h b b b v", "n", epsilon=0.5),
        node("MatMul", "n V", "y"),
    ],
}


@pytest.mark.parametrize("name", NUMBERS)
def test_a_chain_gives_the_runtimes_numbers(graph, name):
    path = graph(NUMBERS[name], c=[2.0, -3.0, 0.5], v=[1.0, 2.0, 3.0, 4.0], shape=None)
    network = tritbm.load(path, last_layer="numbers")
    assert np.allclose(network.predict(X), runtime_outputs(path, X), atol=1e-4)
    assert all(layer.activation != "identity" for layer in network.layers[:-1])


@pytest.mark.parametrize("top", ["Identity", "Softmax", "Sigmoid", "Relu"])
def test_argmax_and_gather_give_the_runtimes_labels(graph, top):
    tail = [node(top, "z", "s"), node("ArgMax", "s", "i", axis=1, keepdims=0)]
    path = graph([*LOGITS, *tail, node("Gather", "names i", "y")], names=[30, 7, 9])
    assert np.array_equal(tritbm.load(path).predict(X / 9), runtime_outputs(path, X / 9))


REFUSED = {
    "Mul node 'y' comes after a Softmax": [node("Softmax", "z", "s"), node("Mul", "s c", "y")],
    "Softmax node 'y' does not run over": [node("Softmax", "z", "y", axis=0)],
    "ArgMax node 'y' does not run over": [node("ArgMax", "z", "y")],
    "Mul node 'y' multiplies or divides two": [node("Mul", "z z", "y")],
    "Elu node 'y' is not supported": [node("Elu", "z", "y")],
    "LeakyRelu node 'y', a leaky ReLU's slope": [node("LeakyRelu", "z", "y", alpha=-1.0)],
    "Cast node 'y' rounds": [node("Cast", "z", "y", to=onnx.TensorProto.INT32)],
    "Div node 'y' divides by": [node("Div", "c z", "y")],
    "MatMul node 'z' leads to none": [node("Identity", "h", "y")],
}


@pytest.mark.parametrize("cause", REFUSED)
def test_any_other_node_is_refused_by_name(graph, cause):
    path = graph([*LOGITS, *REFUSED[cause]], c=[1.0, 5.0, 1.0])
    assert cause in refusal(tritbm.load, path, last_layer="numbers")


def test_outputs_from_different_depths_are_refused(graph):
    assert "z, h are different results" in refusal(tritbm.load, graph(LOGITS, outputs="z h"))


def test_a_matrix_that_sees_part_of_a_sample_acts_on_each_row(graph):
    path, samples = graph(LOGITS, outputs="z", shape=(None, 5, 6)), X.reshape(-1, 5, 6)
    ours = tritbm.load(path, last_layer="numbers").predict(samples)
    assert np.allclose(ours, runtime_outputs(path, samples).reshape(8, 15), atol=1e-4)


def test_a_misreading_is_caught_by_the_runtime(graph, monkeypatch):
    monkeypatch.setitem(operators._CURVES, "Relu", "tanh")
    assert "as ONNX Runtime does" in refusal(tritbm.load, graph(LOGITS, outputs="z"))


def test_nan_is_refused_by_the_files_name(graph):
    path = graph(LOGITS, outputs="z", W=ARRAYS["W"] * np.nan)
    assert "m.onnx: the weights contain NaN" in refusal(tritbm.load, path, last_layer="numbers")


@pytest.mark.parametrize(("units", "task"), [(3, "classifier"), (1, "regressor")])
def test_a_bare_last_layer_takes_its_usual_meaning_and_says_so(graph, units, task):
    path = graph(LOGITS, outputs="z", V=ARRAYS["V"][:, :units])
    with pytest.warns(AssumptionWarning, match="last_layer="):
        assert tritbm.load(path).task == task
    logits = runtime_outputs(path, X)
    classes = logits.argmax(axis=1) if units > 1 else logits[:, 0] > 0
    assert np.array_equal(tritbm.load(path, last_layer="classes").predict(X), classes)


def test_options_that_contradict_the_file_are_refused(graph):
    path = graph(LOGITS, outputs="z")
    assert "records relu units, not tanh" in refusal(tritbm.load, path, activation="tanh")
    assert "says itself which array" in refusal(tritbm.load, path, weights="W")
    assert tritbm.load(path, activation="relu", last_layer="identity").task == "features"


@pytest.mark.parametrize(
    ("model", "targets"),
    [
        (LogisticRegression(), np.where(X[:, 0] > 0, "up", "down")),
        (LogisticRegression(), X[:, :3].argmax(axis=1) * 4 + 3),
        (LinearRegression(), X[:, :2] * 1000),
    ],
)
def test_skl2onnxs_linear_models_give_their_own_answers(tmp_path, model, targets):
    pipeline = make_pipeline(StandardScaler(), model).fit(X, targets)
    onnx.save(to_onnx(pipeline, X[:1]), tmp_path / "m.onnx")
    ours, theirs = tritbm.load(tmp_path / "m.onnx").predict(X), pipeline.predict(X)
    assert ours == pytest.approx(theirs, abs=0.01)


def test_bytes_are_themselves_where_the_input_is_declared_as_bytes(graph):
    cast = node("Cast", "x", "f", to=onnx.TensorProto.FLOAT)
    model = onnx.load(path := graph([cast, node("MatMul", "f W", "y")]))
    model.graph.input[0].type.tensor_type.elem_type = onnx.TensorProto.UINT8
    onnx.save(model, path)
    pixels = rng.integers(0, 256, (5, 6), np.uint8)
    network = tritbm.load(path, last_layer="numbers")
    assert np.allclose(network.predict(pixels), runtime_outputs(path, pixels), atol=1e-3)


@pytest.mark.filterwarnings("ignore")
def test_pytorchs_newer_exporter_keeps_its_weights_beside_the_graph(tmp_path):
    torch.manual_seed(0)
    layers = nn.Flatten(), nn.Linear(6, 90), nn.ReLU(), nn.Linear(90, 3), nn.LogSoftmax(1)
    module, images = nn.Sequential(*layers).eval(), torch.tensor(X).reshape(-1, 2, 3)
    torch.onnx.export(module, (images[:1],), tmp_path / "m.onnx", verbose=False)
    assert np.array_equal(tritbm.load(tmp_path / "m.onnx").predict(X), module(images).argmax(1))
    (tmp_path / "m.onnx.data").unlink()
    assert "weights are in m.onnx.data" in refusal(tritbm.load, tmp_path / "m.onnx")


@pytest.mark.parametrize("batch", [789_444, 1 << 30])
def test_a_fixed_batch_of_any_size_is_read(graph, batch):
    path = graph(
        [node("Reshape", "x rows", "f"), node("MatMul", "f W", "y")],
        shape=(batch, 2, 3),
        rows=[batch, 6],
    )
    assert np.allclose(
        tritbm.load(path, last_layer="numbers").predict(X), X @ ARRAYS["W"], atol=1e-4
    )


def test_a_scaler_that_blows_up_a_constant_input_is_refused(graph):
    scaler = [node("Sub", "x mean", "s"), node("Div", "s spread", "d"), node("MatMul", "d W", "y")]
    path = graph(scaler, mean=[0, 0, 101.3, 0, 0, 0], spread=[1, 1, 1e-7, 1, 1, 1])
    assert "input 3, which was all but constant" in refusal(tritbm.load, path)


@pytest.mark.parametrize("padding", ["SAME_UPPER", "SAME_LOWER"])
def test_pictures_held_channels_last_are_followed_through_their_transposes(graph, padding):
    nodes = [
        node("Sub", "x mean", "s"),
        node("Transpose", "s", "t", perm=[0, 3, 1, 2]),
        node("Conv", "t K", "c", auto_pad=padding, strides=[2, 1]),
        node("Transpose", "c", "y", perm=[0, 2, 3, 1]),
    ]
    arrays = {"mean": [1.0, -2.0], "K": rng.normal(size=(3, 2, 2, 4))}
    path, samples = graph(nodes, shape=(None, 5, 4, 2), **arrays), X.reshape(6, 5, 4, 2)
    ours = tritbm.load(path, last_layer="numbers").predict(samples)
    assert np.allclose(ours, runtime_outputs(path, samples).reshape(6, -1), atol=1e-4)


def test_a_shuffle_of_channels_before_a_convolution_is_refused(graph):
    nodes = [
        node("Conv", "x K", "c"),
        node("Transpose", "c", "t", perm=[0, 2, 1, 3]),
        node("Conv", "t K", "y"),
    ]
    path = graph(nodes, shape=(None, 3, 3, 3), K=rng.normal(size=(3, 3, 1, 1)))
    assert "Conv node 'y' reads values that have been shuffled" in refusal(tritbm.load, path)


@pytest.mark.parametrize(
    ("shape", "settings"),
    [((1, 1, 9000, 9000), {}), ((1, 1, 8, 8), {"pads": [1 << 20] * 4}), ((1, 1, 512, 512), {})],
)
def test_a_network_past_a_limit_is_refused_before_it_runs(graph, shape, settings):
    path = graph([node("Conv", "x K", "y", **settings)], shape=shape, K=np.ones((300, 1, 3, 3)))
    assert "over the limit" in refusal(tritbm.load, path)


def test_a_maximum_and_a_minimum_clip_whichever_operand_comes_first(tmp_path):
    nodes = [node("MatMul", "x w", "a"), node("Max", "low a", "b"), node("Min", "b high", "y")]
    path = save_graph(tmp_path / "clip.onnx", nodes, (None, 1), w=[[2.0]], low=-1.0, high=3.0)
    network = tritbm.load(path, last_layer="numbers")
    assert network.predict([[-4.0], [1.0], [4.0]]).tolist() == [-1, 2, 3]
