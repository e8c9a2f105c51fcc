"""`tritbm run` against `features`, `predict` and `score`."""

import dataclasses

import numpy as np
import pytest
import serial

from support.models import random_network, random_samples
from support.wire import dead_port
from tritbm.encoding import InputFormat, Scaling
from tritbm.fixed.reference import network_outputs
from tritbm.io.npy_writer import write_npy
from tritbm.layers import OutputScale
from tritbm_hw.boards import driver
from tritbm_hw.boards.catalog import ICEBREAKER
from tritbm_sim import board
from tritbm_sim.backends.amaranth import AmaranthBackend

SAMPLES = random_samples(3, 4, density=0.8)
RUN = ("run", "model.tritbm", "data.npy", "--port")


@pytest.fixture(autouse=True)
def files(cli, monkeypatch):
    # For a core this small, Amaranth has finished before Verilator has compiled.
    monkeypatch.setattr(board, "choose_backend", lambda *_: AmaranthBackend)
    random_network(4, 3).save("model.tritbm")
    np.save("data.npy", SAMPLES)


@pytest.mark.parametrize(
    ("sizes", "head", "command"),
    [((4, 3), "bytes", "features"), ((4, 2), "int32", "features"), ((4, 2, 4), "score", "score")],
)
def test_the_output_file_equals_the_softwares(cli, tmp_path, sizes, head, command):
    network = random_network(*sizes, head=head)
    network.save("model.tritbm")
    told = cli(*RUN, "sim", "-o", "board.npy", "--json").json
    software = cli(command, "model.tritbm", "data.npy", "-o", "cpu.npy", "--json").json
    assert (tmp_path / "board.npy").read_bytes() == (tmp_path / "cpu.npy").read_bytes()
    assert (told["samples"], told["retries"], told["simulated"]) == (3, 0, True)
    assert told.get("flagged") == software.get("flagged")


@pytest.mark.parametrize("flags", [(), ("--logits",)])
def test_a_classifier_gives_its_class_names_and_its_accuracy(cli, flags):
    network = dataclasses.replace(random_network(4, 3, head="class"), classes=("a", "b", "c"))
    network.save("model.tritbm")
    expected = np.array(network.classes)[network_outputs(network.plan, SAMPLES)]
    np.save("labels.npy", [*expected[:2], "a" if expected[2] != "a" else "b"])
    told = cli(*RUN, "sim", "--labels", "labels.npy", "--json", *flags).json
    assert told["correct"] == 2
    if flags:
        assert told["logits"] == network.transform_fixed(SAMPLES).tolist()
    else:
        assert told["predictions"] == expected.tolist()


@pytest.mark.parametrize("targets", [("wear",), ("wear", "life")])
def test_a_regressor_gives_what_predict_does_in_the_targets_own_unit(cli, targets):
    count = len(targets)
    network = dataclasses.replace(
        random_network(4, count, head="int32", activation="relu", trits=2),
        targets=targets,
        output_scale=OutputScale([250.0] * count, [1e4] * count),
    )
    network.save("model.tritbm")
    expected = network.transform_fixed(SAMPLES) / 4096 * 250 + 1e4
    np.save("labels.npy", np.squeeze(expected + 0.5))
    labels = ("--labels", "labels.npy") if count == 1 else ()
    told = cli(*RUN, "sim", *labels, "--json").json
    assert told["predictions"] == pytest.approx(np.squeeze(expected))
    software = cli("predict", "model.tritbm", "data.npy", *labels, "--json").json
    assert {key: told[key] for key in software} == software


def test_clipped_values_are_counted(cli):
    known = InputFormat(scaling=Scaling.between([0] * 4, [10] * 4))
    dataclasses.replace(random_network(4, 3), input_format=known).save("model.tritbm")
    np.save("data.npy", [[5.0, 15.0, 2.5, -10.0]])
    finished = cli(*RUN, "sim", "--json")
    assert finished.json["clipped"] == 2
    assert "clipped" in finished.err.lower()


@pytest.mark.parametrize(
    ("sizes", "head", "method"),
    [((4, 3), "class", "predict"), ((4, 2, 4), "score", "anomaly_scores")],
)
def test_python_gets_the_same_answers_from_raw_data(sizes, head, method):
    network = random_network(*sizes, head=head)
    with board.simulated_board(network) as port, driver.connect(port, network) as connection:
        answers = connection.answers(SAMPLES / 255)
    assert np.array_equal(answers, getattr(network, method)(SAMPLES))


def test_with_no_output_file_each_score_is_printed(cli):
    network = random_network(4, 2, 4, head="score")
    network.save("model.tritbm")
    assert list(map(int, cli(*RUN, "sim").out.split())) == network.anomaly_scores(SAMPLES).tolist()


@pytest.fixture
def rates_opened(monkeypatch):
    rates, real = [], serial.Serial

    def opened(device, baud, **settings):
        rates.append(baud)
        return real(device, baud, **settings)

    monkeypatch.setattr(serial, "Serial", opened)
    return rates


def test_a_simulated_port_opens_at_a_rate_that_macos_knows(cli, rates_opened):
    assert cli(*RUN, "sim").status == 0
    # Its termios.h names no rate above this, and pyserial sets others in a way that a pty refuses.
    assert rates_opened[0] in [rate for rate in serial.SerialBase.BAUDRATES if rate <= 230_400]


def test_a_real_port_opens_at_the_rate_in_the_boards_file(cli, tmp_path, rates_opened):
    (tmp_path / "mine.toml").write_text(f"baud = 57600\n{ICEBREAKER.file.read_text()}")
    for flags in [(), ("--board", "mine.toml")]:
        assert "cannot open" in cli(*RUN, "no-such-port", *flags).refusal()
    assert rates_opened == [1_000_000, 57_600]


def test_a_port_that_does_not_exist_is_refused_with_the_way_out(cli):
    assert "--port sim" in cli(*RUN, "no-such-port").refusal()


def test_a_file_given_as_the_port_is_refused_and_left_alone(cli, tmp_path):
    before = (tmp_path / "data.npy").read_bytes()
    assert "serial port" in cli(*RUN, "data.npy").refusal()
    assert (tmp_path / "data.npy").read_bytes() == before


def test_a_silent_board_gives_status_1_and_spares_the_old_output(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(driver, "PATIENCE_SECONDS", 0.01)
    write_npy(tmp_path / "out.npy", [np.arange(3)])
    with dead_port() as port:
        finished = cli(*RUN, port, "-o", "out.npy")
    assert (finished.status, np.load(tmp_path / "out.npy").tolist()) == (1, [0, 1, 2])
    assert "no reply" in finished.err


def test_folding_flags_are_refused_for_a_real_board(cli):
    assert "Leave out --lanes" in cli(*RUN, "no-such-port", "--lanes", 2).refusal()


def test_data_of_the_wrong_width_is_refused_before_anything_is_simulated(cli):
    np.save("data.npy", random_samples(3, 5))
    finished = cli(*RUN, "sim")
    assert "5" in finished.refusal()
    assert "Simulating" not in finished.err
