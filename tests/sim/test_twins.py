"""Each check can fail, and the Python and C++ scoreboards give the same verdict when it does."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from support.core_bench import fold
from support.models import random_network, random_samples
from tritbm_hw.export import export
from tritbm_sim.backends.driver import Driver
from tritbm_sim.mismatch import Check, MismatchError
from tritbm_sim.scoreboard import Scoreboard
from tritbm_sim.script import compute_scripts
from tritbm_sim.verification import plan_episodes, verify

with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(Path(__file__).parents[2] / "bench")
    from fault_parts.mutants import Mutant, draw_mutants
    from fault_parts.switchboard import Switchboard

NETWORK = random_network(7, 5)
DESIGN = fold(NETWORK, (2, 2, 1, True), in_bytes=2, out_bytes=2)
SAMPLES = random_samples(4, 7, density=0.8)
DRAWN = 8

# A wire of the top module, what it gets instead of `{}`, and the check that must notice.
SABOTAGE = [
    ("m_axis_tvalid", "{} & m_axis_tready", Check.HANG),
    ("m_axis_tvalid", "{} | (layer0_end & layer0_pass == 2)", Check.EARLY_BEAT),
    ("m_axis_tvalid", "{} & ~m_axis_tlast", Check.LATE_BEAT),
    ("m_axis_tvalid", "{} & (m_axis_tready | s_axis_tvalid)", Check.DROPPED_BEAT),
    ("m_axis_tvalid", "{} | ~weights_ok", Check.STRAY_BEAT),
    ("m_axis_tdata", "{} ^ 16'h100", Check.DATA),
    ("m_axis_tkeep", "{} | 2'h2", Check.FRAMING),
    ("m_axis_tlast", "1'h0", Check.FRAMING),
    ("m_axis_tuser", "1'h0", Check.FRAMING),
    ("s_axis_tready", "{} & ~layer0_end", Check.INPUT_TIMING),
    ("s_axis_tready", "{} | weights_error", Check.UNLOADED),
    ("s_axis_tready", "1'h0", Check.HANG),
    ("w_axis_tready", "{} | weights_ok", Check.OVERWRITE),
    ("w_axis_tready", "1'h0", Check.HANG),
    ("weights_error", "1'h0", Check.VERDICT),
    ("layer0_strobe", "1'h0", Check.MISSED_STROBE),
    ("layer0_strobe", "1'h1", Check.STRAY_STROBE),
    ("layer0_pass", "2'h0", Check.PASS),
    ("layer0_taken", "{} | 2'h2", Check.SURPLUS_INPUT),
    ("layer0_end", "1'h1", Check.MISSED_INPUT),
    ("layer0_sum_1", "{} | 1'h1", Check.SUM),
    ("layer0_scaled_0", "{} | 1'h1", Check.SCALED),
    ("layer0_output_0", "{} | 1'h1", Check.OUTPUT),
]


def with_assignments(verilog):
    """Gives each probe an `assign` of its own."""
    return re.sub(r"(?m)^(  wire .*\b(layer0_\w+)) = ", r"\1;\n  assign \2 = ", verilog)


def sabotage(verilog, wire, change):
    found = re.search(rf"^  assign {wire} = ([^;]*);", verilog, re.MULTILINE)
    changed = change.format(f"({found[1]})")
    return Mutant("control", "sabotage", "", found.start(1), found[1], changed, wire)


class Campaign:
    def __init__(self, folder):
        self.core = export(NETWORK, DESIGN, folder / "rtl")
        self.sound = with_assignments(self.core.files[0].read_text())
        self.core.files[0].write_text(self.sound)
        self.mutants = [sabotage(self.sound, wire, change) for wire, change, _ in SABOTAGE]
        self.mutants += draw_mutants(self.sound, DRAWN, np.random.default_rng(0))
        self.switchboard = Switchboard(self.core, self.mutants, folder)
        episodes, _ = plan_episodes(self.switchboard.backend.subject, SAMPLES, 8000, directed=False)
        self.scripts = compute_scripts(DESIGN, episodes)

    def play(self, fault):
        """The C++ scoreboard's mismatch, having checked that Python's twins act the same."""
        caught = self.switchboard.play(self.scripts, fault)
        if caught is None:
            return None
        script = self.scripts[self.switchboard.passed]
        driver, python = Driver(script), Scoreboard(DESIGN, self.switchboard.backend.probes, script)
        with pytest.raises(MismatchError) as raised:
            for cycle, frame in enumerate(caught.frames):
                levels = driver.levels(cycle)
                assert all(frame.get(name, level) == level for name, level in levels.items())
                driver.observe(cycle, frame)
                python.check(frame)
        found = raised.value.mismatch
        assert replace(found, inputs=list(found.inputs)) == caught.mismatch
        return found


@pytest.fixture(scope="module")
def campaign(tmp_path_factory):
    return Campaign(tmp_path_factory.mktemp("campaign"))


def test_with_every_fault_off_the_core_passes(campaign):
    assert campaign.play(None) is None


def test_the_sabotage_covers_each_check_that_both_scoreboards_have_for_a_folded_core():
    of_the_shared_core = {Check.COUNT, Check.STROBE_TIMING}
    elsewhere = {Check.UNKNOWN, Check.CLIENT, *of_the_shared_core}
    assert {check for *_, check in SABOTAGE} == set(Check) - elsewhere


@pytest.mark.parametrize("fault", range(len(SABOTAGE)))
def test_each_sabotage_fails_its_own_check(campaign, fault):
    assert campaign.play(fault).check is SABOTAGE[fault][2]


def test_most_drawn_faults_are_caught_and_one_alone_is_caught_the_same_way(campaign):
    drawn = range(len(SABOTAGE), len(campaign.mutants))
    caught = {fault: found for fault in drawn if (found := campaign.play(fault))}
    assert {campaign.mutants[fault].area for fault in caught} == {"ROM", "datapath", "control"}
    assert len(caught) > len(drawn) / 2

    fault = next(iter(caught))
    campaign.core.files[0].write_text(campaign.mutants[fault].apply(campaign.sound))
    alone = verify(NETWORK, SAMPLES, campaign.core, directed=False, stress_cycles=8000)
    assert alone.failure.mismatch == replace(caught[fault], inputs=list(caught[fault].inputs))
