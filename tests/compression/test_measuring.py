"""What the reported agreement is measured on, and against."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import tritbm
from support.models import random_network, random_samples
from support.onnx_graphs import node, qonnx_outputs, save_graph
from tritbm.compression import CompressionWarning
from tritbm.encoding import ClippingWarning, InputFormat
from tritbm.layers import FloatLayer

SUM = tritbm.FloatNetwork(
    [FloatLayer([[1.0], [1.0]], [0.0], "identity")],
    input_format=InputFormat(raw=True),
    targets=["y"],
)


def test_whole_groups_are_held_out():
    rng = np.random.default_rng(0)
    # No other rows add up to as many as any one person has.
    people = rng.permutation(np.repeat(list("abcd"), [97, 101, 103, 107]))
    fidelity = tritbm.compress(SUM, rng.normal(size=(408, 2)), groups=people).fidelity
    assert fidelity.samples in (97, 101, 103, 107)
    assert fidelity.samples + fidelity.calibration_samples == 408


def test_copies_of_a_held_out_sample_are_not_fitted_to():
    X = np.tile(np.random.default_rng(0).normal(size=(101, 2)), (3, 1))
    assert tritbm.compress(SUM, X).fidelity.samples % 3 == 0


def test_validation_data_judges_in_place_of_a_held_out_quarter():
    rng = np.random.default_rng(0)
    X, other = rng.normal(size=(200, 2)), rng.normal(size=(70, 2))
    fidelity = tritbm.compress(SUM, X, validation_data=other, labels=other.sum(axis=1)).fidelity
    assert (fidelity.samples, fidelity.calibration_samples) == (70, 200)
    assert fidelity.r2 > 0.999
    with pytest.raises(tritbm.InputError, match="even 6 trits"):
        tritbm.compress(SUM, X, validation_data=other + 20)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"calibration": np.eye(40, 2), "groups": [1, 2]}, "2 groups for 40"),
        ({"groups": [1, 2]}, "`groups` goes with `calibration`"),
        ({"validation_data": np.eye(2)}, "`validation_data` goes with `calibration`"),
    ],
)
def test_groups_and_validation_data_must_suit_the_calibration_data(given, message):
    with pytest.raises(tritbm.InputError, match=message):
        tritbm.compress(SUM, **given)


@pytest.mark.filterwarnings("ignore:.*read as a classifier")
def test_a_partly_quantised_file_is_measured_against_its_own_arithmetic(cli):
    rng = np.random.default_rng(0)
    nodes = [
        node("Quant", "W step zero bits", "Wq", signed=1, narrow=1),
        node("MatMul", "x Wq", "z"),
        node("Quant", "z step zero bits", "h", signed=1, narrow=1),
        node("Quant", "V step zero bits", "Vq", signed=1, narrow=1),
        node("MatMul", "h Vq", "s"),
        node("Add", "s c", "y"),
    ]
    arrays = {"W": rng.normal(size=(6, 8)), "V": rng.normal(size=(8, 3)), "c": rng.random(3) / 9}
    path = save_graph(Path("m.onnx"), nodes, (1, 6), step=0.5, zero=0.0, bits=3.0, **arrays)
    # The evaluation data is wider, so the range that the input is given clips some of it.
    typical, X = np.float32(rng.normal(size=(2, 100, 6)) * [[[1]], [[4]]])
    np.save("typical.npy", typical)
    np.save("x.npy", X)
    flags = "--calibrate", "typical.npy", "--evaluate", "x.npy", "-o", "m.tritbm", "--json"
    reported = cli("compress", path, *flags).json["fidelity"]["agreement"]
    network = tritbm.compress(path, typical, evaluation=X)
    ours = network.on_bytes().predict(network.input_format.encode(X))
    truth = np.mean(ours == qonnx_outputs(path, X).argmax(axis=1))
    assert reported == network.fidelity.agreement == truth < 0.95


def test_data_that_leaves_the_calibrated_range_is_pointed_out():
    X = np.sort(np.random.default_rng(0).uniform(0, 100, (2000, 2)), axis=0)
    network = tritbm.compress(SUM, X[:200])
    assert network.fidelity.explained > 0.999
    with pytest.warns(ClippingWarning, match="of 2,000 rows"):
        network.predict(X)


def test_a_model_that_is_left_as_it_is_claims_no_agreement():
    network = random_network(9, 5, 3, head="class")
    assert tritbm.compress(network, random_samples(50, 9)).fidelity is None


def test_a_classifier_is_pruned_only_on_data_and_a_ruin_is_pointed_out():
    hidden, top = FloatLayer(np.eye(4), np.zeros(4), "relu"), FloatLayer(np.eye(4), np.zeros(4))
    model = tritbm.FloatNetwork([hidden, replace(top, activation="identity")], classes=range(4))
    samples = random_samples(200, 4)
    network = tritbm.compress(model, samples)
    with pytest.raises(tritbm.InputError, match=r"pruning can ruin.*`calibration`"):
        tritbm.compress(network, prune=0.5)
    with pytest.warns(CompressionWarning, match="pruning has cost this model its answers"):
        pruned = tritbm.compress(network, samples, prune=0.5)
    assert pruned.fidelity.agreement == np.mean(pruned.predict(samples) == network.predict(samples))
