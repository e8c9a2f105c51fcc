"""What `tritbm build` refuses, and what it leaves behind when a tool fails."""

import json
import os
import sys

import pytest

from support.models import random_network
from tritbm.errors import ToolFailedError
from tritbm_hw import Accelerator
from tritbm_hw.boards import build, flow
from tritbm_hw.boards.catalog import BOARDS, ICEBREAKER, ULX3S
from tritbm_hw.chips import tools
from tritbm_hw.chips.paths import CriticalPath
from tritbm_hw.chips.resources import Resources

BUILD = ("build", "model.tritbm", "--board", "icebreaker", "-o", "out")


def routing(fmax_mhz):
    return flow.Routing(fmax_mhz, CriticalPath("sum", "product", 1, 2), Resources(1, 1, 1))


@pytest.fixture(autouse=True)
def model(cli):
    random_network(4, 2).save("model.tritbm")


@pytest.fixture
def native(tmp_path, monkeypatch):
    """Puts a Python script on PATH under a tool's name."""
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")

    def install(name, code):
        (folder / name).write_text(f"#!{sys.executable}\n{code}\n")
        (folder / name).chmod(0o755)

    return install


@pytest.fixture
def no_tool_runs(monkeypatch):
    monkeypatch.setattr(tools, "start", lambda *_: pytest.fail("a tool was started"))


@pytest.fixture
def earlier_build(tmp_path):
    """Gives a function that tells whether the folder is still as it was."""
    folder = tmp_path / "out"
    folder.mkdir()
    report = {"board": "icebreaker", "bitstream": "icebreaker.bin", "model_sha256": "0"}
    files = {"report.json": json.dumps(report), "icebreaker.bin": "old"}
    for name, text in files.items():
        (folder / name).write_text(text)
    return lambda: {path.name: path.read_text() for path in folder.iterdir()} == files


def test_a_model_that_cannot_fit_is_refused_before_synthesis(cli, no_tool_runs):
    random_network(784, 1000).save("model.tritbm")
    message = cli(*BUILD).refusal()
    assert "RAM" in message
    assert "prune" in message


@pytest.mark.parametrize(
    "name", ["report.json", "manifest.json", "icebreaker.bin", "icebreaker.pcf", "yosys.log"]
)
def test_someone_elses_file_is_never_replaced(cli, tmp_path, no_tool_runs, name):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / name).write_text('{"mine": 1}')
    assert name in cli(*BUILD).refusal()
    assert (tmp_path / "out" / name).read_text() == '{"mine": 1}'


def test_an_output_that_is_a_file_is_refused_before_synthesis(cli, tmp_path, no_tool_runs):
    (tmp_path / "out").write_text("mine")
    assert "is a file" in cli(*BUILD).refusal()


def test_an_impossible_clock_is_refused_before_synthesis(cli, no_tool_runs):
    assert "cannot run at 3 MHz" in cli(*BUILD, "--clock", 3).refusal()


def test_a_missing_tool_is_named_with_the_way_to_install_it(cli, monkeypatch, no_tool_runs):
    monkeypatch.setattr(tools.shutil, "which", lambda program: None)
    monkeypatch.setattr(tools, "find_spec", lambda name: None if "nextpnr" in name else name)
    assert "nextpnr-ice40 is not installed. Add it with `pip install 'tritbm[fpga]'`" in (
        cli(*BUILD).refusal()
    )


@pytest.mark.parametrize(
    ("code", "told"),
    [
        ("print('ERROR: no room'); print('bye'); exit(3)", "(status 3): ERROR: no room"),
        ("import os; os.kill(os.getpid(), 9)", "(Killed): it printed nothing"),
    ],
)
def test_a_native_tool_that_fails_gives_status_1_and_spares_the_old_output(
    cli, native, earlier_build, code, told
):
    native("yosys", code)
    finished = cli(*BUILD)
    assert finished.status == 1
    assert f"yosys failed {told}" in finished.err
    assert earlier_build()


def test_missed_timing_gives_status_1_and_spares_the_old_output(cli, monkeypatch, earlier_build):
    monkeypatch.setattr(flow, "synthesise", lambda *_: None)
    monkeypatch.setattr(flow, "route", lambda *_: routing(35.9))
    finished = cli(*BUILD, "--clock", 36)
    assert finished.status == 1
    assert "reaches 35.9 MHz, not 36. Its slowest path runs from sum to product" in finished.err
    assert earlier_build()


def test_a_demanded_clock_is_kept_even_when_a_faster_one_is_met():
    assert build.settle_clock(ULX3S, routing(120), ULX3S.pll(50)).clock_mhz == 50


def test_a_fitted_clock_leaves_a_margin_below_fmax():
    assert 77.5 < build.settle_clock(ULX3S, routing(80), None).clock_mhz <= 78


def test_a_gowin_clock_allows_for_delays_that_read_a_fifth_too_fast():
    board = BOARDS["tangnano9k"]
    assert 57 <= build.settle_clock(board, routing(72), None).clock_mhz <= 58.5
    with pytest.raises(ToolFailedError, match="reaches 60 MHz, not 63"):
        build.settle_clock(board, routing(72), board.clock(63))


def test_an_ice40_never_outruns_its_multipliers():
    assert build.settle_clock(ICEBREAKER, routing(70), None).clock_mhz == 49.5
    with pytest.raises(ToolFailedError, match="reaches 50 MHz"):
        build.settle_clock(ICEBREAKER, routing(70), ICEBREAKER.pll(60))


def test_a_design_slower_than_any_pll_setting_misses_timing():
    with pytest.raises(ToolFailedError, match="timing was missed"):
        build.settle_clock(ICEBREAKER, routing(12), None)


def test_a_wrong_pin_in_a_board_file_is_refused_before_synthesis(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(flow, "synthesise", lambda *_: pytest.fail("synthesis was started"))
    (tmp_path / "mine.toml").write_text(ICEBREAKER.file.read_text().replace("rx = 6", "rx = 99"))
    assert "mine.toml: `pins.rx` is 99" in cli(*BUILD, "--board", "mine.toml").refusal()


def test_python_is_told_of_parameters_and_not_of_flags(monkeypatch):
    monkeypatch.setattr(flow, "synthesise", lambda *_: None)
    monkeypatch.setattr(flow, "route", lambda *_: routing(35.9))
    with pytest.raises(ToolFailedError, match=r"Leave out `clock` .* another `seed`"):
        Accelerator("model.tritbm", ICEBREAKER.file, clock=36).build("out")
