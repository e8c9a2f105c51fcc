import numpy as np
import pandas as pd
import pytest

import tritbm


@pytest.fixture(autouse=True)
def recording(cli):
    rng = np.random.default_rng(0)
    load = np.sin(np.arange(307) / 5) + rng.normal(size=307) / 10
    frame = pd.DataFrame({"celsius": 12 * load - 3, "pascal": 101_000 - 900 * load}).round(2)
    frame.loc[40, "pascal"] = np.nan
    frame.to_csv("pump.csv", index=False)
    return frame


def test_windows_are_held_out_by_time_as_in_python(cli, recording):
    flags = "--scale --fill --window 8 --validation 20% --activation relu --hidden 16 --epochs 5"
    facts = cli("train", "pump.csv", "-o", "m.tritbm", *flags.split(), "--json").json
    # Of 300 windows, the 7 before the last 60 share rows with them.
    assert (facts["training_samples"], facts["validation_samples"]) == (233, 60)
    network = tritbm.load("m.tritbm")
    assert network.reconstruction_error(recording[-67:]) == pytest.approx(facts["validation_error"])
    rbm = tritbm.RBM(16, activation="relu", window=8, fill=True, validation_fraction=0.2, epochs=5)
    np.testing.assert_array_equal(rbm.fit_transform(recording), network.transform(recording))


def test_held_out_rows_have_no_say_in_the_scaling(cli, recording):
    hotter = recording.assign(celsius=recording.celsius + 500 * (recording.index >= 280))
    flags, formats = "--fill --window 8 --validation 20% --epochs 1", []
    for frame in (recording, hotter):
        frame.to_csv("pump.csv", index=False)
        cli("train", "pump.csv", "-o", "m.tritbm", *flags.split())
        detector = tritbm.AnomalyDetector(fill=True, window=8, epochs=1, verbose=False)
        networks = tritbm.load("m.tritbm"), detector.fit(frame).network_
        formats.append([network.to_bytes(recording[:200]) for network in networks])
    np.testing.assert_array_equal(*formats)


@pytest.mark.parametrize("activation", ["sigmoid", "relu", "tanh"])
def test_a_gaussian_stack_of_each_kind_compresses(cli, recording, activation):
    flags = f"--scale --fill --visible-activation gaussian --activation {activation} --hidden 8,4"
    assert cli("train", "pump.csv", "-o", "m.tritbm", *flags.split(), "--epochs", 50).status == 0
    assert cli("compress", "m.tritbm", "-o", "t.tritbm", "--calibrate", "pump.csv").status == 0
    floats, codes = (tritbm.load(name).transform(recording) for name in ("m.tritbm", "t.tritbm"))
    assert np.abs(codes - floats).mean() < np.ptp(floats) / 10


def test_a_refusal_speaks_of_flags(cli):
    flags = "--activation relu --sparsity 0.1"
    assert "--sparsity needs" in cli("train", "pump.csv", "-o", "m", *flags.split()).refusal()
