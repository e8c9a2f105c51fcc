"""The qonnx package gives each expected value."""

import numpy as np
import pytest

import tritbm
from support.files import refusal
from support.onnx_graphs import node, qonnx_outputs, save_graph
from support.quantised import brevitas_cnn_file, brevitas_file, misses
from tritbm.fixed import reference
from tritbm.io.weights.onnx_import import quantisers
from tritbm_hw import Accelerator
from tritbm_sim import verify

pytestmark = pytest.mark.filterwarnings("ignore")

rng = np.random.default_rng(0)
# With eighths, many values fall exactly on a quantiser's edge, and float32 adds them exactly.
X = (rng.integers(-24, 25, (200, 6)) / 8).astype(np.float32)
ARRAYS = {
    "W": rng.normal(size=(6, 8)),
    "V": rng.normal(size=(8, 3)),
    "b": rng.normal(size=8),
    "per_unit": 2.0 ** rng.integers(-2, 0, (1, 8)),
    "gain": rng.choice([-0.5, 0.25, 1.0, 0.0], 8),
    "ones": np.ones(8),
    "zeros": np.zeros(8),
    "c": rng.normal(size=3),
} | {"zero": 0.0, "one": 1.0, "half": 0.5, "three": 3.0, "four": 4.0, "wide": 32.0}


def quant(inputs, output, signed=1, narrow=0, mode="ROUND"):
    return node("Quant", inputs, output, signed=signed, narrow=narrow, rounding_mode=mode)


def save(path, first, hidden, tail=None, **more):
    """`first` takes `x` to `i`, `hidden` takes `n` to `h`, and `tail` takes `z` to `y`."""
    nodes = [
        *first,
        quant("W per_unit one four", "Wq"),
        quant("b half zero wide", "bq"),
        node("MatMul", "i Wq", "p"),
        node("Add", "p bq", "q"),
        node("BatchNormalization", "q gain zeros bq ones", "n", epsilon=0.0),
        *hidden,
        quant("V half zero three", "Vq", narrow=1),
        node("MatMul", "h Vq", "z"),
        *(tail or [node("Add", "z c", "y")]),
    ]
    return save_graph(path / "m.onnx", nodes, (1, 6), **ARRAYS | more)


def fixed_outputs(network, samples):
    levels = network.plan.first_levels(network.to_bytes(samples))
    for plan in network.plan.layers:
        levels = reference.layer_outputs(plan, levels)
    return network.output_values(levels)


def assert_exact(path, samples=X):
    said = []
    network = tritbm.load(path, last_layer="numbers", report=said.append)
    assert len(said) == 1
    assert np.allclose(fixed_outputs(network, samples), qonnx_outputs(path, samples), 0, 2e-6)


@pytest.mark.parametrize("mode", ["ROUND", "CEIL", "FLOOR", "UP", "DOWN", "HALF_UP", "HALF_DOWN"])
def test_thresholds_follow_the_rounding_mode(tmp_path, mode):
    first = [quant("x half one three", "i", narrow=1, mode=mode)]
    assert_exact(save(tmp_path, first, [quant("n one zero three", "h", mode=mode)]))


SIGNED_INPUT = [quant("x half zero four", "i")]
UNITS = {
    "bipolar": ([node("BipolarQuant", "x half", "i")], [node("BipolarQuant", "n half", "h")]),
    "one signed bit": ([quant("x one zero one", "i")], [quant("n half zero one", "h")]),
    "falling input": (
        [node("Sub", "one x", "f"), quant("f half three three", "i", signed=0, narrow=1)],
        [node("Relu", "n", "r"), quant("r half zero four", "h", signed=0)],
    ),
    "a scale a unit": (
        SIGNED_INPUT,
        [node("LeakyRelu", "n", "r", alpha=0.25), quant("r per_unit zero four", "h")],
    ),
    "two quantisers, then a shift": (
        SIGNED_INPUT,
        [quant("n half zero wide", "w"), quant("w one zero three", "s"), node("Sub", "b s", "h")],
    ),
    "quantised outputs": (
        SIGNED_INPUT,
        [quant("n one zero three", "h")],
        [quant("z one zero four", "y")],
    ),
}


@pytest.mark.parametrize("name", UNITS)
def test_each_kind_of_quantiser_is_exact(tmp_path, name):
    assert_exact(save(tmp_path, *UNITS[name]))


def test_the_input_is_rounded_once_and_as_float32_does(tmp_path):
    first = [node("Mul", "x three", "m"), node("Add", "m one", "a"), quant("a odd zero four", "i")]
    path = save(tmp_path, first, [quant("n one zero four", "h")], odd=0.3)
    edges = np.float32(((np.arange(-8, 8) + 0.5) * 0.3 - 1) / 3)
    beside = (edges.view(np.int32)[:, None] + np.arange(-3, 4, dtype=np.int32)).view(np.float32)
    samples = np.repeat(beside.reshape(-1, 1), 6, axis=1)
    expected = np.rint((samples * np.float32(3) + np.float32(1)) / np.float32(0.3)).clip(-8, 7) + 8
    network = tritbm.load(path)
    assert np.array_equal(network.plan.first_levels(network.to_bytes(samples)), expected)


def test_logits_that_differ_by_a_hair_keep_their_order(tmp_path):
    same = np.repeat(ARRAYS["V"][:, :1], 3, axis=1)
    path = save(tmp_path, *UNITS["bipolar"], V=same, c=[0.0, 2e-5, 1e-5])
    assert set(qonnx_outputs(path, X).argmax(axis=1)) == set(tritbm.load(path).predict(X)) == {1}


def test_one_logit_makes_two_classes(tmp_path):
    path = save(tmp_path, *UNITS["bipolar"], V=ARRAYS["V"][:, :1], c=[0.25])
    logits = qonnx_outputs(path, X)[:, 0]
    assert (logits == 0).any()
    assert np.array_equal(tritbm.load(path, last_layer="classes").predict(X), logits > 0)


def test_a_misreading_is_caught_by_the_qonnx_package(tmp_path, monkeypatch):
    monkeypatch.setitem(quantisers._ROUNDINGS, "ROUND", np.floor)
    assert "as qonnx does" in refusal(tritbm.load, save(tmp_path, *UNITS["falling input"]))


@pytest.mark.parametrize("part", ["its input", "layer 1"])
def test_values_that_the_file_leaves_float_take_their_range_from_data(cli, tmp_path, part):
    first = [node("Identity", "x", "i")] if part == "its input" else SIGNED_INPUT
    hidden = [node("Relu", "n", "h")] if part == "layer 1" else UNITS["falling input"][1]
    path, samples = save(tmp_path, first, hidden), rng.normal(size=(400, 6)).astype(np.float32)
    np.save("x.npy", samples)
    message = cli("compress", path, "-o", "m.tritbm").refusal()
    assert f"{part} is not quantised" in message
    assert "--calibrate" in message
    assert "not exact" in cli("compress", path, "--calibrate", "x.npy", "-o", "m.tritbm").err
    expected = qonnx_outputs(path, samples).argmax(axis=1)
    assert np.mean(tritbm.load("m.tritbm").predict(samples) == expected) > 0.98


def test_quantised_weights_alone_make_a_float_network(tmp_path):
    path = save(tmp_path, [node("Identity", "x", "i")], [node("Relu", "n", "h")])
    assert np.allclose(tritbm.load(path).transform(X), qonnx_outputs(path, X), atol=1e-5)


@pytest.mark.parametrize(("bits", "trits"), [(3, 2), (4, 3)])
def test_a_brevitas_model_gives_its_classes_on_the_cpu_and_in_the_core(cli, tmp_path, bits, trits):
    samples = rng.normal(size=(300, 6)).astype(np.float32)
    path = brevitas_file(tmp_path / "m.onnx", [6, 12, 4], bits, samples, samples[:, :4].argmax(1))
    assert cli("compress", path, "-o", "m.tritbm").status == 0
    network, logits = tritbm.load("m.tritbm"), qonnx_outputs(path, samples)
    assert [layer.trits for layer in network.layers] == [trits, trits]
    assert len(set(network.predict(samples))) == 4
    assert not misses(network.predict(samples), logits).any()
    quick = {"simulator": "amaranth", "directed": False, "stress_cycles": 0}
    found = verify(Accelerator(network), samples[:6], **quick)
    assert found.ok
    assert not misses(found.measured.outputs.ravel(), logits[:6]).any()


def test_a_brevitas_cnn_gives_its_classes_exactly(cli, tmp_path):
    samples = rng.normal(size=(400, 2, 8, 8)).astype(np.float32)
    samples += rng.normal(size=(400, 2, 1, 1)).astype(np.float32)
    labels = (samples.mean(axis=(2, 3)) > 0) @ [1, 2]
    path = brevitas_cnn_file(tmp_path / "m.onnx", samples, labels, steps=25)
    assert "not checked" not in cli("compress", path, "-o", "m.tritbm").err
    network, logits = tritbm.load("m.tritbm"), qonnx_outputs(path, samples)
    assert len(set(network.predict(samples))) == 4
    assert not misses(network.predict(samples), logits).any()
    assert np.allclose(network.output_values(network.transform_fixed(samples)), logits, atol=1e-5)


def test_a_quantiser_is_not_narrow_unless_it_says_so(tmp_path):
    first = [node("Quant", "x half zero three", "i", signed=1, rounding_mode="ROUND")]
    network = tritbm.load(save(tmp_path, first, [quant("n one zero three", "h")]))
    assert network.layers[0].input_levels == 8


def test_a_partly_quantised_file_is_measured_against_its_own_arithmetic(tmp_path):
    path = save(tmp_path, [node("Identity", "x", "i")], UNITS["bipolar"][1])
    calibration, samples = rng.normal(size=(2, 400, 6)).astype(np.float32)
    network = tritbm.compress(path, calibration / 2, evaluation=samples)
    agreeing = np.mean(network.predict(samples) == qonnx_outputs(path, samples).argmax(axis=1))
    assert network.fidelity.agreement == pytest.approx(agreeing)
    assert agreeing < 1


@pytest.mark.parametrize(("name", "correct"), [("TFC_2W2A", 9660), ("TFC_1W1A", 9296)])
def test_finns_classifiers_have_their_published_accuracy(real_data, name, correct):
    network = tritbm.load(real_data / f"qonnx/{name}.onnx")
    digits = tritbm.read_data(real_data / "mnist/t10k-images-idx3-ubyte.gz", network).samples
    labels = tritbm.read_labels(real_data / "mnist/t10k-labels-idx1-ubyte.gz", 10_000)
    assert (reference.network_outputs(network.plan, digits) == labels).sum() == correct
