"""LiteRT gives each expected value. `test_random_graphs` covers the layers."""

from contextlib import suppress

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

import tritbm
from support.drawn_networks import Drawn
from support.files import refusal
from support.tflite_files import litert_outputs, tflite_content
from tritbm.io.weights.tflite_import import operators

pytestmark = pytest.mark.filterwarnings("ignore")

rng = np.random.default_rng(0)
X = rng.normal(1, 2, (40, 7, 6, 2)).astype(np.float32)
KERNEL, BIASES = np.float32(rng.normal(size=(3, 2, 2, 4))), np.float32(rng.normal(size=4))
PLAIN = (1, 1), (1, 1), False


@pytest.fixture
def saved(tmp_path):
    def saved(build, int8=False):
        (tmp_path / "m.tflite").write_bytes(tflite_content(build, X, int8))
        return tmp_path / "m.tflite"

    return saved


def classifier(file, x):
    x = file.activate(file.convolution(x, KERNEL, BIASES, (3, 3), (1, 1), True), "relu")
    weights = np.float32(np.random.default_rng(0).normal(size=(24, 4)))
    logits = file.dense(file.flatten(x), weights - weights.mean(axis=0), BIASES)
    return file.operator("SOFTMAX", [logits], options=schema.SoftmaxOptionsT(1.0))


def test_an_int8_file_needs_no_data_and_takes_its_own_inputs(cli, saved):
    path, levels = saved(classifier, int8=True), rng.integers(-90, 90, (300, 7, 6, 2), np.int8)
    np.save("x.npy", levels)
    assert cli("compress", path, "-o", "m.tritbm").status == 0
    assert cli("predict", "m.tritbm", "x.npy", "-o", "y.npy").status == 0
    expected = litert_outputs(path.read_bytes(), levels).argmax(axis=1)
    assert len(set(expected)) == 4
    assert np.mean(np.load("y.npy") == expected) > 0.98


def test_a_dilation_that_the_converter_spells_in_three_operators_is_one_layer(saved):
    def build(file, x):
        blocks, padding, crops = map(file.constant, ([2, 2], [[2, 3], [1, 1]], [[0, 1], [0, 0]]))
        x = file.operator("SPACE_TO_BATCH_ND", [x, blocks, padding], (1, 6, 4, 2))
        x = file.activate(file.convolution(x, KERNEL, BIASES, *PLAIN), "relu6")
        return file.operator("BATCH_TO_SPACE_ND", [x, blocks, crops], (1, 7, 6, 4))

    network = tritbm.load(path := saved(build))
    assert [layer.geometry.dilation for layer in network.layers] == [(2, 2)]
    assert np.allclose(network.predict(X), litert_outputs(path.read_bytes(), X), atol=1e-4)


def test_a_shape_that_the_graph_works_out_is_followed_and_not_the_one_that_it_declares(saved):
    def build(file, x):
        def sizes(name, inputs, shape, options):
            result = file.operator(name, inputs, options=options)
            file.tensors[result].shape, file.tensors[result].type = shape, schema.TensorType.INT32
            return result

        shape = sizes("SHAPE", [x], [4], schema.ShapeOptionsT(schema.TensorType.INT32))
        ends = [file.constant([n]) for n in (0, 1, 1)]
        batch = sizes(
            "STRIDED_SLICE", [shape, *ends], [], schema.StridedSliceOptionsT(shrinkAxisMask=1)
        )
        target = sizes("PACK", [batch, file.constant(84)], [2], schema.PackOptionsT(2))
        return file.dense(
            file.operator("RESHAPE", [x, target], (1, 1)), X.reshape(40, -1)[:4].T, BIASES
        )

    network = tritbm.load(path := saved(build))
    assert np.allclose(network.transform(X), litert_outputs(path.read_bytes(), X), atol=1e-3)


@pytest.mark.parametrize(
    ("name", "twice", "cause"),
    [
        ("HARD_SWISH", False, "HARD_SWISH operator (number 2) is not supported"),
        ("MUL", True, "MUL operator (number 2) multiplies or divides two values"),
        ("LOG_SOFTMAX", False, "does not run over two or more classes of one sample"),
    ],
)
def test_any_other_operator_is_refused_by_name(saved, name, twice, cause):
    def build(file, x):
        return file.operator(name, [file.convolution(x, KERNEL, BIASES, *PLAIN)] * (1 + twice))

    assert cause in refusal(tritbm.load, saved(build))


@pytest.mark.parametrize("int8", [False, True])
def test_a_misreading_is_caught_by_litert_behind_the_softmax(saved, monkeypatch, int8):
    monkeypatch.setattr(operators, "_biases", lambda node: node.inputs[2] + 3)
    assert "as LiteRT does" in refusal(tritbm.load, saved(classifier, int8))


def test_a_damaged_file_is_read_or_refused(tmp_path):
    sound, random = tflite_content(Drawn(3).build, Drawn(3).samples, True), np.random.default_rng(0)
    for _ in range(200):
        damaged = np.frombuffer(sound, np.uint8).copy()
        damaged[random.integers(8, len(sound), 3)] = random.integers(256, size=3)
        damaged.tofile(tmp_path / "m.tflite")
        with suppress(tritbm.InputError):
            assert tritbm.load(tmp_path / "m.tflite").outputs


@pytest.mark.parametrize("name", ["keywords", "resnet", "people", "wakeword", "anomalies"])
def test_mlperf_tinys_models_are_read_and_pass_literts_check(real_data, name):
    said = []
    network = tritbm.load(real_data / f"mlperf/{name}.tflite", report=said.append)
    assert network.task == ("regressor" if name == "anomalies" else "classifier")
    assert not any("not checked" in sentence for sentence in said)
    assert all(layer.output_range for layer in network.layers)
