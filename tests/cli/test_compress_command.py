import numpy as np
import pytest

import tritbm
from tritbm.encoding import InputFormat
from tritbm.layers import FloatLayer


@pytest.fixture
def gauge(cli):
    """A raw regressor that gives `|a| + b / 1000`, and a table for it."""
    hidden = FloatLayer([[1, -1, 0], [0, 0, 0.001]], np.zeros(3), "relu")
    top = FloatLayer(np.ones((3, 1)), [0], "identity")
    network = tritbm.FloatNetwork([hidden, top], input_format=InputFormat(raw=True), targets=["y"])
    network.save("float.tritbm")
    a, b = np.random.default_rng(0).uniform([-2, 0], [2, 900], (200, 2)).T
    table = np.column_stack([a, b, np.abs(a) + b / 1000])
    np.savetxt("data.csv", table, "%.5f", ",", header="a,b,y", comments="")
    return lambda *flags: cli("compress", "float.tritbm", "-o", "m.tritbm", *flags)


def test_a_calibrated_model_keeps_the_columns_and_reports_what_it_lost(gauge):
    found = gauge("--calibrate", "data.csv", "--label-column", "y", "--json").json
    assert found["input_format"]["order"] == ["a", "b"]
    assert found["fidelity"]["samples"] == 50
    assert found["fidelity"]["r2"] > 0.999
    assert tritbm.load("m.tritbm").predict([[-1.5, 500.0]]) == pytest.approx([2], abs=0.03)


def test_refusals_name_the_flag(gauge):
    assert "--calibrate" in gauge().refusal()
    assert "--trits must be" in gauge("--trits", 7).refusal()


def test_bytes_are_refused_where_the_calibration_data_shows_them_to_be_counts(cli):
    counts = np.random.default_rng(0).integers(20, 200, (200, 2))
    np.savez("net.npz", W1=[[1, -1, 0], [-1, 1, 0]], b1=[0, 0, 0], W2=np.eye(3, 2), b2=[0, 0])
    np.save("floats.npy", counts.astype(float))
    np.save("counts.npy", counts.astype(np.uint8))
    cli(
        "compress", "net.npz", "--activation", "relu", "--calibrate", "floats.npy", "-o", "m.tritbm"
    )

    assert "--as-is" in cli("predict", "m.tritbm", "counts.npy").refusal()
    found = cli("predict", "m.tritbm", "counts.npy", "--as-is", "--json").json["predictions"]
    assert np.mean(found == counts.argmax(axis=1)) > 0.97
    with pytest.raises(tritbm.InputError, match=r"astype\(float\)"):
        tritbm.load("m.tritbm").predict(counts.astype(np.uint8))


def test_groups_and_validation_data_say_what_is_held_out(gauge):
    np.save("people.npy", np.repeat([1, 2, 3, 4], [47, 49, 51, 53]))
    flags = "--calibrate", "data.csv", "--label-column", "y", "--json"
    assert gauge(*flags, "--groups", "people.npy").json["fidelity"]["samples"] in (47, 49, 51, 53)
    found = gauge(*flags, "--limit", 150, "--validation-data", "data.csv").json["fidelity"]
    assert (found["samples"], found["calibration_samples"]) == (200, 150)
    assert found["r2"] > 0.999
