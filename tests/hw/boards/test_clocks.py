"""One rule says which clocks a core can have, for every command."""

import json

import pytest

from support.models import random_network
from tritbm_hw import Accelerator

COMMANDS = [("estimate",), ("export", "-o", "out"), ("build", "-o", "out")]


@pytest.fixture(autouse=True)
def model(cli):
    random_network(4, 2).save("model.tritbm")


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("mhz", [11.9, 51, 900])
def test_every_command_refuses_the_same_clocks_on_a_board(cli, command, mhz):
    told = cli(*command, "model.tritbm", "--board", "icebreaker", "--clock", mhz).refusal()
    assert f"cannot run at {mhz} MHz. Give --clock from 12 to 50" in told.replace("`", "")


@pytest.mark.parametrize("command", COMMANDS[:2])
def test_no_rate_is_promised_at_a_clock_that_no_chip_has(cli, command):
    assert "up to 400" in cli(*command, "model.tritbm", "--clock", 900).refusal()


@pytest.mark.parametrize(
    ("board", "asked", "given"),
    # The iCEBreaker's crystal, which is below its PLL's range; 12 MHz × 53 / 16; and no board.
    [("icebreaker", 12, 12), ("icebreaker", 15, 12), ("icebreaker", 40, 39.75), (None, 250, 250)],
)
def test_an_estimate_is_at_the_clock_that_the_board_would_make(board, asked, given):
    estimate = Accelerator("model.tritbm", board, clock=asked).estimate()
    assert estimate.to_json()["clock_mhz"] == given


@pytest.mark.thorough
def test_a_core_is_built_on_the_crystal_alone(cli, tmp_path):
    finished = cli("build", "model.tritbm", "--board", "icebreaker", "--clock", 12, "-o", "out")
    assert finished.status == 0
    assert json.loads((tmp_path / "out" / "report.json").read_text())["clock_mhz"] == 12
    assert "SB_PLL" not in (tmp_path / "out" / "tritbm_board.v").read_text()
