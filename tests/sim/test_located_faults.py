"""Every back end passes a sound core, and catches and locates a faulty one."""

from dataclasses import replace

import numpy as np
import pytest
from amaranth import Signal
from vcd.reader import TokenKind, tokenize

from support.core_bench import fold
from support.models import random_network, random_samples
from support.seeded_faults import edit_top_module, export_as, with_layer_changed
from tritbm_hw.core import Core
from tritbm_hw.export import export
from tritbm_hw.timing import schedule
from tritbm_sim.mismatch import Check
from tritbm_sim.verification import verify

NETWORK = random_network(7, 5, 3, head="class")
DESIGN = fold(NETWORK, (2, 2, 2), (3,), in_bytes=4)
SAMPLES = random_samples(4, 7, density=1)
SAMPLES[:2, 5] = 0
# cocotbext-axi offers its first beat a cycle after the reset.
FIRST_BEAT = {"amaranth": 0, "icarus": 1, "verilator": 0}
VALID = "output_queue__m_axis_tvalid"

every_simulator = pytest.mark.parametrize("simulator", FIRST_BEAT)


@pytest.fixture
def failure_of(simulator, tmp_path, monkeypatch):
    """Verifies a core that was built from `faulty`, but is taken for DESIGN."""

    def run(faulty):
        if simulator == "amaranth":
            monkeypatch.setattr("tritbm_sim.backends.amaranth.Core", lambda _: Core(faulty))
            return quick_verify(DESIGN, simulator, tmp_path).failure
        core = export_as(NETWORK, DESIGN, faulty, tmp_path)
        return quick_verify(core, simulator, tmp_path).failure

    return run


def quick_verify(core, simulator, folder):
    options = {"directed": False, "stress_cycles": 0, "waveform": folder / "fault.vcd"}
    return verify(NETWORK, SAMPLES, core, simulator, **options)


def final_values(path):
    names, values = {}, {}
    with path.open("rb") as file:
        for token in tokenize(file):
            if token.kind is TokenKind.VAR:
                names[token.var.id_code] = token.var.reference
            elif token.kind in (TokenKind.CHANGE_VECTOR, TokenKind.CHANGE_SCALAR):
                values[names[token.data.id_code]] = token.data.value
    return values


@every_simulator
def test_a_sound_core_that_loads_its_weights_passes_and_is_timed(simulator, tmp_path):
    design = fold(NETWORK, (2, 2, 2, True), (3,), in_bytes=4)
    report = quick_verify(export(NETWORK, design, tmp_path), simulator, tmp_path)
    due = schedule(design, SAMPLES)
    assert report.ok, report.describe()
    assert report.measured.outputs.tolist() == NETWORK.predict(SAMPLES).tolist()
    assert report.measured.cycles == due.cycles
    assert report.measured.latency == due.latencies[0]
    assert (report.tally.samples, report.tally.resets, report.tally.bad_images) == (4, 2, 6)
    assert report.tally.wrong_packets >= 3
    assert not (tmp_path / "fault.vcd").exists()


@pytest.mark.parametrize("simulator", ["icarus", "verilator"])
def test_a_crc_with_one_bit_that_restarts_a_cycle_late_is_caught(simulator, tmp_path):
    core = export(NETWORK, fold(NETWORK, (2, 2, 2, True), (3,), in_bytes=4), tmp_path)
    verilog = core.files[0].read_text()
    assert "start ? 32'hffffffff" in verilog
    stale = verilog.replace("start ? 32'hffffffff", "start ? (crc_reg | 32'hfffffffe)")
    core.files[0].write_text(stale)
    failure = quick_verify(core, simulator, tmp_path).failure
    assert (failure.episode, failure.mismatch.check) == (
        "weight images back to back",
        Check.VERDICT,
    )


@every_simulator
def test_a_flipped_code_is_located_and_shown_in_the_waveform(failure_of):
    codes = DESIGN.plan.layers[0].codes.copy()
    unit = int(np.flatnonzero(codes[5])[-1])
    codes[5, unit] *= -1
    failure = failure_of(with_layer_changed(DESIGN, 0, codes=codes))

    found = failure.mismatch
    assert (found.check, found.sample, found.layer, found.unit) == (Check.SUM, 2, 0, unit)
    assert 5 in found.inputs
    assert found.actual - found.expected == 2 * int(codes[5, unit]) * int(SAMPLES[2, 5])
    assert f"cycle {found.cycle}, sample 2, layer 0, unit {unit}" in failure.describe()
    assert f"is {found.actual}, expected {found.expected}" in failure.describe()
    shown = final_values(failure.waveform)
    assert shown["cycle"] == found.cycle
    assert shown[found.signal] == found.actual % 2 ** DESIGN.layers[0].sum_bits


@every_simulator
def test_a_scale_that_is_one_bit_off_is_located_behind_the_argmax(failure_of):
    plan = DESIGN.plan.layers[1]
    found = failure_of(with_layer_changed(DESIGN, 1, multipliers=plan.multipliers ^ [0, 1, 0]))
    found = found.mismatch

    hidden = replace(NETWORK, layers=NETWORK.layers[:1], classes=None).transform_fixed(SAMPLES)
    total = int(hidden[0].astype(int) @ plan.codes[:, 1])
    assert (found.check, found.sample, found.layer, found.unit) == (Check.SCALED, 0, 1, 1)
    assert found.expected == total * plan.multipliers[1] + plan.offsets[1]
    assert abs(found.actual - found.expected) == abs(total)


@pytest.mark.parametrize("simulator", ["icarus", "verilator"])
def test_a_late_beat_is_located(simulator, tmp_path):
    # The third answer waits for one cycle, which the protocol allows and the timing does not.
    core = edit_top_module(
        export(NETWORK, DESIGN, tmp_path),
        (f"= {VALID};", f"= {VALID} && offered != 2;"),
        (".m_axis_tready(m_axis_tready)", ".m_axis_tready(m_axis_tready && offered != 2)"),
        ("\n);", "\n);\n  reg [7:0] offered = 0;"),
        add=f"always @(posedge clk) offered <= offered + {VALID};",
    )
    found = quick_verify(core, simulator, tmp_path).failure.mismatch
    due = FIRST_BEAT[simulator] + schedule(DESIGN, SAMPLES).first_out[2]
    assert (found.check, found.sample, found.cycle) == (Check.LATE_BEAT, 2, due)


def test_a_beat_later_than_the_timing_model_is_located_on_amaranth(tmp_path, monkeypatch):
    due = schedule(DESIGN, SAMPLES)
    sooner = replace(due, first_out=due.first_out - [0, 0, 1, 0])
    monkeypatch.setattr("tritbm_sim.script.schedule", lambda *_: sooner)
    found = quick_verify(DESIGN, "amaranth", tmp_path).failure.mismatch
    assert (found.check, found.sample, found.cycle) == (Check.LATE_BEAT, 2, due.first_out[2] - 1)


def test_an_x_on_a_port_fails_even_while_nothing_is_valid(tmp_path):
    unknown = ("m_axis_tlast = 1'b1", f"m_axis_tlast = {VALID} ? 1'b1 : 1'bx")
    core = edit_top_module(export(NETWORK, DESIGN, tmp_path), unknown)
    failure = quick_verify(core, "icarus", tmp_path).failure
    assert (failure.mismatch.check, failure.mismatch.cycle) == (Check.UNKNOWN, 0)
    assert "m_axis_tlast is x" in failure.describe()


@every_simulator
def test_a_threshold_that_is_off_by_one_is_located(simulator, tmp_path, monkeypatch):
    network = random_network(4, 2, activation="relu", trits=2, levels=3, input_levels=3)
    design, steps = fold(network, (2, 2), in_bytes=4), network.plan.layers[0].thresholds
    faulty = with_layer_changed(design, 0, thresholds=np.add(steps, [[0, 1], [0, 0]]))
    monkeypatch.setattr("tritbm_sim.backends.amaranth.Core", lambda _: Core(faulty))
    core = design if simulator == "amaranth" else export_as(network, design, faulty, tmp_path)
    found = verify(network, np.zeros((1, 4), np.uint8), core, simulator).failure.mismatch
    assert (found.check, found.unit, found.expected, found.actual) == (Check.OUTPUT, 1, 1, 0)


def test_a_slot_that_seems_full_after_reset_is_found_when_the_core_runs_empty(monkeypatch):
    def faulty(design):
        core = Core(design)
        core.circuit.originals.buffer.full = Signal(design.samples_in_flight, init=0b100000)
        return core

    monkeypatch.setattr("tritbm_sim.backends.amaranth.Core", faulty)
    network = random_network(2, 1, 2, head="score", activation="relu")
    found = verify(network, SAMPLES[:, :2], None, "amaranth", directed=False, stress_cycles=0)
    assert found.failure.episode == "one sample at a time"
