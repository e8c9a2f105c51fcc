import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit

import tritbm
from support.models import random_network, random_rbms, random_samples
from tritbm_cli.main import COMMANDS

SAMPLES = random_samples(300, 12)
RBM = random_rbms(12, 10)
CLASSIFIER = replace(random_network(12, 16, 3, head="class"), classes=["a", "b", "c"])


@pytest.fixture(autouse=True)
def _files(cli):
    np.save("x.npy", SAMPLES)
    RBM.save("rbm.tritbm")
    tritbm.compress(RBM).save("model.tritbm")
    CLASSIFIER.save("classifier.tritbm")


def test_outside_weights_become_features_within_one_byte(cli):
    layer = RBM.layers[0]
    np.savez("theirs.npz", W=layer.weights, b=layer.biases)
    assert cli("compress", "theirs.npz", "-o", "small.tritbm", "--prune", "40%").status == 0
    result = cli("features", "small.tritbm", "x.npy", "-o", "f.npy", "--json").json
    assert (result["samples"], result["features"], result["dtype"]) == (300, 6, "uint8")

    small = tritbm.load("small.tritbm").layers[0]
    exact = expit(small.scales * (SAMPLES / 255 @ small.codes) + layer.biases[small.kept])
    assert np.abs(np.load("f.npy") - np.rint(255 * exact)).max() <= 1
    cli("features", "small.tritbm", "x.npy", "-o", "f.npy", "--float", "--limit", 7)
    assert np.allclose(np.load("f.npy"), exact[:7], atol=1e-6)


def test_info_reports_pruning_memory_and_calibration(cli):
    cli("compress", "rbm.tritbm", "-o", "m.tritbm", "--prune", "40%", "--calibrate", "x.npy")
    info = cli("info", "m.tritbm", "--json").json
    assert (info["layers"][0]["units"], info["layers"][0]["pruned_units"]) == (6, 4)
    assert info["memory"]["float32"]["ternary_bits"] == 2 * 12 * 6 + 32 * 6
    assert info["fidelity"]["calibration_samples"] == 300
    text = cli("info", "m.tritbm").out
    assert "336 bits against 3,840: 91.250% saved" in text
    assert "on 300 samples" in text


def test_compress_reports_the_accuracy_lost(cli):
    first, second = random_rbms(12, 16, 3).layers
    network = tritbm.FloatNetwork(
        [first, replace(second, activation="identity")], classes=[0, 1, 2]
    )
    network.save("float.tritbm")
    np.save("y.npy", network.predict(SAMPLES))
    flags = ["--evaluate", "x.npy", "--labels", "y.npy", "--json"]
    fidelity = cli("compress", "float.tritbm", "-o", "m.tritbm", *flags).json["fidelity"]
    agreement = np.mean(tritbm.load("m.tritbm").predict(SAMPLES) == np.load("y.npy"))
    assert (fidelity["float_accuracy"], fidelity["accuracy"]) == (1, agreement)
    assert fidelity["calibration_samples"] == 0


def test_predict_prints_or_writes_class_names_and_measures_accuracy(cli):
    expected = np.array(["a", "b", "c"])[CLASSIFIER.transform_fixed(SAMPLES).argmax(axis=1)]
    assert cli("predict", "classifier.tritbm", "x.npy").out.split() == expected.tolist()
    np.save("y.npy", np.concatenate([expected[:240], ["z"] * 60]))
    flags = ["--labels", "y.npy", "-o", "classes.npy", "--json"]
    assert cli("predict", "classifier.tritbm", "x.npy", *flags).json["accuracy"] == 0.8
    assert np.load("classes.npy").tolist() == expected.tolist()


def test_a_class_name_cannot_drive_the_terminal(cli):
    replace(CLASSIFIER, classes=["\x1b[2J", "\x1b]0;\n", "\x1b[H"]).save("odd.tritbm")
    printed = cli("predict", "odd.tritbm", "x.npy").out
    assert "\x1b" not in printed
    assert len(printed.splitlines()) == 300


def test_a_threshold_flags_the_chosen_share_of_normal_data_and_is_saved(cli):
    random_network(12, 5, 12, head="score").save("detector.tritbm")
    np.save("normal.npy", random_samples(999, 12, seed=1))
    flags = ["--normal", "normal.npy", "--false-alarm", "10%", "--save", "detector.tritbm"]
    threshold = cli("score", "detector.tritbm", "x.npy", *flags, "--json").json["threshold"]
    result = cli("score", "detector.tritbm", "normal.npy", "-o", "s.npy", "--json").json
    assert result["threshold"] == threshold == np.sort(np.load("s.npy"))[899]
    assert len(result["flagged"]) == 99


def test_a_float_rbm_scores_by_its_round_trip(cli):
    layer = RBM.layers[0]
    hidden = expit(SAMPLES / 255 @ layer.weights + layer.biases)
    back = np.rint(255 * expit(hidden @ layer.weights.T + layer.visible_biases))
    scores = cli("score", "rbm.tritbm", "x.npy", "--json").json["scores"]
    assert scores == ((back - SAMPLES) ** 2).sum(axis=1).tolist()


def test_pruning_a_detector_drops_its_threshold_and_says_so(cli):
    random_network(12, 6, 12, head="score").save("detector.tritbm")
    assert "threshold" in cli("compress", "detector.tritbm", "-o", "m.tritbm", "--prune", "50%").err
    assert tritbm.load("m.tritbm").threshold is None


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("features model.tritbm wide.npy", "13 values"),
        ("features model.tritbm nan.npy", "NaN"),
        ("features model.tritbm cut.npy", "cut.npy"),
        ("features model.tritbm missing.npy", "missing.npy"),
        ("features model.tritbm rbm.tritbm", "rbm.tritbm is a model, not data"),
        ("features missing.tritbm x.npy", "missing.tritbm"),
        ("features cut.tritbm x.npy", "cut.tritbm is corrupt"),
        ("predict model.tritbm x.npy", "no classes"),
        ("predict classifier.tritbm x.npy --labels short.npy", "labels"),
        ("score model.tritbm x.npy", "no decoder"),
        ("score rbm.tritbm x.npy --false-alarm 1%", "--normal"),
        ("score rbm.tritbm x.npy --normal x.npy --false-alarm 0.1%", "999 normal samples"),
        ("compress rbm.tritbm --prune 40", "% sign"),
        ("compress rbm.tritbm --prune 100%", "under 100"),
        ("compress rbm.tritbm --calibrate wide.npy", "13 values"),
        ("compress rbm.tritbm --labels short.npy", "--evaluate"),
        ("features model.tritbm x.npy --bogus", "--bogus"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_the_old_output(cli, command, cause):
    np.save("wide.npy", random_samples(5, 13))
    np.save("nan.npy", np.full((5, 12), np.nan))
    np.save("short.npy", ["a"] * 299)
    Path("cut.npy").write_bytes(Path("x.npy").read_bytes()[:-9])
    Path("cut.tritbm").write_bytes(Path("model.tritbm").read_bytes()[:-9])
    Path("out").touch()
    before = set(Path().iterdir())
    assert cause in cli(*command.split(), "-o", "out").refusal()
    assert Path("out").read_bytes() == b""
    assert set(Path().iterdir()) == before


def test_an_output_never_replaces_its_own_data(cli):
    assert "also an input" in cli("features", "model.tritbm", "x.npy", "-o", "./x.npy").refusal()
    assert np.array_equal(np.load("x.npy"), SAMPLES)


def test_an_error_under_json_is_still_one_object(cli):
    assert cli("info", "missing.tritbm", "--json").out.startswith('{"error": "missing.tritbm')


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_and_takes_json(cli, capsys, command):
    with pytest.raises(SystemExit, match="0"):
        cli(command, "--help")
    assert "--json" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("command", "unwanted"),
    [
        ("--help", {"numpy"}),
        ("features model.tritbm x.npy -o f.npy", {"sklearn", "amaranth", "matplotlib", "h5py"}),
    ],
)
def test_quick_commands_leave_heavy_libraries_alone(command, unwanted):
    python = [sys.executable, "-X", "importtime", "-m", "tritbm_cli"]
    finished = subprocess.run(
        [*python, *command.split()], capture_output=True, text=True, check=True
    )
    imported = {line.rpartition("|")[2].strip() for line in finished.stderr.splitlines()}
    assert "tritbm_cli.main" in imported
    assert not imported & unwanted
