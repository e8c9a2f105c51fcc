import csv
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from support.models import random_network
from tritbm.encoding import Column, InputFormat, Scaling, Window
from tritbm.layers import FloatLayer, OutputScale, TernaryLayer
from tritbm.network import FloatNetwork, TernaryNetwork
from tritbm_hw import Accelerator

FORMAT = InputFormat(scaling=Scaling.between([0, 0], [10, 10]), columns=(Column("a"), Column("b")))
LARGER = FloatNetwork(
    [FloatLayer(np.eye(2), np.zeros(2), "identity")], classes=["=1+1", "-2"], input_format=FORMAT
)


@pytest.fixture(autouse=True)
def log(cli):
    lines = ["time,a,b", "2024-01-01,8,2", ",,", "2024-01-02,2,8", "2024-01-03,99,0"]
    Path("log.csv").write_text("\n".join(lines))


def cells(path):
    return list(csv.reader(Path(path).read_text().splitlines()))


def test_each_answer_can_be_tied_to_its_row_and_time(cli):
    LARGER.save("m.tritbm")
    plain = cli("predict", "m.tritbm", "log.csv")
    assert plain.out.split() == ["=1+1", "-2", "=1+1"]
    assert "--rows" in plain.err
    assert (
        cli("predict", "m.tritbm", "log.csv", "--rows").out.splitlines()[1] == "4  2024-01-02  -2"
    )
    result = cli("predict", "m.tritbm", "log.csv", "-o", "out.csv", "--json").json
    assert (result["rows"], result["times"][1], result["clipped"]) == ([2, 4, 5], "2024-01-02", 1)
    assert cells("out.csv")[:3] == [
        ["row", "time", "class"],
        ["2", "2024-01-01", "'=1+1"],
        ["4", "2024-01-02", "-2"],
    ]


def test_a_windows_answer_always_carries_its_row(cli):
    layer = FloatLayer(np.eye(4)[:, [0, 2]], np.zeros(2), "identity")
    known = replace(FORMAT, window=Window(2))
    FloatNetwork([layer], classes=["falls", "rises"], input_format=known).save("m.tritbm")
    printed = cli("predict", "m.tritbm", "log.csv").out
    assert printed == "4  2024-01-02  falls\n5  2024-01-03  rises\n"


def test_an_anomaly_is_named_by_its_row(cli):
    detector = random_network(2, 3, 2, head="score")
    replace(detector, input_format=FORMAT.reserving_ends(), threshold=2 * 255**2).save("m.tritbm")
    finished = cli("score", "m.tritbm", "log.csv", "-o", "s.csv")
    assert finished.out.splitlines()[3].split()[:2] == ["5", "2024-01-03"]
    assert "clipped 1 value far outside" in finished.err
    assert [row[::3] for row in cells("s.csv")] == [
        ["row", "flagged"],
        *map(list, ["20", "40", "51"]),
    ]
    result = cli("score", "m.tritbm", "log.csv", "-o", "s.npy", "--json").json
    assert (result["flagged"], result["flagged_rows"], np.load("s.npy").shape) == ([2], [5], (3,))


def test_a_regressor_gives_numbers_in_its_targets_unit_and_is_measured(cli):
    layer = TernaryLayer(np.array([[1], [0]]), np.ones(1), np.zeros(1), "identity")
    scale = OutputScale(np.array([1000.0]), np.array([-5.0]))
    TernaryNetwork([layer], input_format=FORMAT, targets=["wear"], output_scale=scale).save(
        "m.tritbm"
    )
    np.save("y.npy", [795.0, 195, 965])
    result = cli(
        "predict", "m.tritbm", "log.csv", "--labels", "y.npy", "-o", "p.npy", "--json"
    ).json
    assert np.allclose(np.load("p.npy"), [795, 195, 995], atol=0.3)
    assert result["mae"] == pytest.approx(10, abs=0.3)

    result = cli("features", "m.tritbm", "log.csv", "-o", "f.npy", "--json").json
    meant = np.load("f.npy") * result["scales"] + result["offsets"]
    assert np.allclose(meant.ravel(), np.load("p.npy"))


def test_features_say_what_their_levels_stand_for(cli):
    layer = TernaryLayer(np.eye(2, dtype=int), np.ones(2), np.zeros(2), "relu", levels=4)
    TernaryNetwork([layer], input_format=FORMAT).save("m.tritbm")
    assert (
        "uint8, where 3 stands for 1" in cli("features", "m.tritbm", "log.csv", "-o", "f.csv").out
    )
    assert [row[2:] for row in cells("f.csv")[1:]] == [["2", "1"], ["1", "2"], ["3", "0"]]


@pytest.mark.parametrize("command", ["estimate --data", "features -o f.npy"])
def test_other_commands_say_what_they_clipped(cli, command):
    replace(random_network(2, 3), input_format=FORMAT).save("m.tritbm")
    name, *flags = command.split()
    assert "log.csv: clipped 1 value" in cli(name, "m.tritbm", *flags, "log.csv").err


def test_a_file_in_a_folder_of_weights_is_not_overwritten(cli):
    Path("model").mkdir()
    np.save("model/W.npy", np.ones((2, 3)))
    np.save("model/b.npy", np.zeros(3))
    np.save("x.npy", [[0.5, 0.25]])
    assert "also an input" in cli("features", "model", "x.npy", "-o", "model/W.npy").refusal()
    assert np.load("model/W.npy").shape == (2, 3)


def test_a_boards_scores_follow_their_rows_and_times(cli, monkeypatch):
    silent = TernaryLayer(np.zeros((2, 2), int), [1, 1], [0, 0], "relu")
    TernaryNetwork([silent], [silent], threshold=9, input_format=FORMAT).save("m.tritbm")
    board = SimpleNamespace(
        design=Accelerator("m.tritbm").design,
        run=lambda samples, on_result: np.arange(len(samples)),
        link=SimpleNamespace(retries=0, framing_errors=0),
    )
    monkeypatch.setattr("tritbm_cli.commands.run._connect", lambda *_: nullcontext(board))
    lines = cli("run", "m.tritbm", "log.csv", "--port", "sim", "--rows").out.splitlines()
    assert lines[1] == "4  2024-01-02  1"


def test_an_onnx_file_is_known_in_any_case_and_takes_no_modules_name(cli):
    LARGER.save("m.tritbm")
    cli("export", "m.tritbm", "-o", "M.ONNX")
    assert Path("M.ONNX").is_file()
    assert "--name" in cli("export", "m.tritbm", "-o", "n.onnx", "--name", "top").refusal()
