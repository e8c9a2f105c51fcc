"""Streaming cores of every kind, from raw rows to answers."""

import re
import subprocess

import numpy as np
import pytest

from support.cores import lint
from support.streams import LINES, recording, windowed
from tritbm_hw import Accelerator
from tritbm_sim import verify
from tritbm_sim.backends.base import Subject
from tritbm_sim.streaming import verify_stream

OVERLAPPING = windowed(5, 2)
CORES = {
    "folded": (OVERLAPPING, {"lanes": 2, "in_bytes": 4, "load_weights": True}),
    "apart": (windowed(2, 7, LINES), {"lanes": 1, "in_bytes": 3, "counts_per_unit": 1}),
    "slow": (windowed(9, 1, hidden=30), {"lanes": 1, "in_bytes": 1, "out_bytes": 5}),
    "every row": (windowed(1, 1), {"in_bytes": 8}),
    "shared": (OVERLAPPING, {"shared": True, "stride": 3}),
    "wired": (windowed(3, 2, head="class", levels=2, input_levels=4), {"wired": True}),
}


def every_core(*quick):
    return [pytest.param(c, marks=[pytest.mark.thorough] * (c not in quick)) for c in CORES]


def accelerator(core):
    network, settings = CORES[core]
    return Accelerator(network, streaming=True, **settings)


def bench_verdict(export):
    command = re.search(r"^// +\$ (iverilog .*)", export.testbench[0].read_text(), re.M)[1]
    done = subprocess.run(command, cwd=export.folder, shell=True, capture_output=True, text=True)
    return done.stdout + done.stderr


@pytest.mark.parametrize("core", every_core("folded"))
def test_every_kind_passes_with_directed_rows_and_stress(core, tmp_path):
    chosen = accelerator(core)
    export, rows = chosen.export(tmp_path), recording(chosen.network, 40)
    found = verify(chosen, [rows, rows[:20]], export, "verilator", stress_cycles=60_000)
    assert found.ok, found
    assert found.streamed.rows > 512
    assert min(found.streamed.malformed_rows, found.streamed.resets) > 0


@pytest.mark.parametrize("core", every_core("apart", "shared", "wired"))
def test_every_kind_is_clean_and_passes_its_own_testbench(core, tmp_path, monkeypatch):
    monkeypatch.setattr("tritbm_hw.export.vectors._MOST_CYCLES", 2000)
    chosen = accelerator(core)
    export = chosen.export(tmp_path, data=recording(chosen.network, 12))
    assert export.manifest["inputs"] == 2 * len(chosen.network.input_format.columns)
    assert lint(export.files[0]) == ""
    assert bench_verdict(export).startswith("PASS")


@pytest.mark.parametrize(
    ("core", "bus"),
    [("folded", "axi-lite"), pytest.param("wired", "wishbone", marks=pytest.mark.thorough)],
)
def test_the_testbench_sends_rows_over_a_bus(core, bus, tmp_path, monkeypatch):
    monkeypatch.setattr("tritbm_hw.export.vectors._MOST_CYCLES", 2000)
    assert bench_verdict(accelerator(core).export(tmp_path, bus=bus)).startswith("PASS")


@pytest.mark.filterwarnings("ignore:the data. clipped")
@pytest.mark.parametrize(
    ("core", "simulator"),
    [("wired", "amaranth"), pytest.param("apart", "icarus", marks=pytest.mark.thorough)],
)
def test_the_other_simulators_give_predicts_answers(core, simulator):
    chosen = accelerator(core)
    rows = recording(chosen.network, 16)
    found = verify(chosen, rows, simulator=simulator, directed=False, stress_cycles=1)
    assert found.ok, found
    network = chosen.network
    answers = network.predict if network.classes else network.transform_fixed
    assert np.array_equal(found.measured.outputs, answers(rows))
    assert found.streamed.windows > len(found.measured.outputs)


def one_entry_off(text):
    entry = f"{-4 % 65536:x}"
    assert entry in text
    return text.replace(entry, f"{-5 % 65536:x}", 1)


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        (one_entry_off, "the directed rows, from raw rows: window"),
        (lambda text: text.replace("bad_row <= 1'b1", "bad_row <= 1'b0"), "bad_row is 0"),
        (lambda text: text.replace("overrun <= 1'b1", "overrun <= 1'b0"), "overrun is 0"),
    ],
)
def test_a_fault_in_the_front_end_is_found(fault, said, tmp_path):
    chosen = accelerator("every row")
    export = chosen.export(tmp_path)
    export.files[0].write_text(fault(export.files[0].read_text()))
    subject, directed = Subject(export.design, export), "directed" in said
    assert said in verify_stream(subject, [], "icarus", directed, 1, 0).failure


@pytest.mark.thorough
def test_a_wired_core_builds_with_its_own_cells_checked(tmp_path):
    built = Accelerator(CORES["wired"][0], "icebreaker", wired=True, streaming=True).build(tmp_path)
    assert 0 < built.core_luts < built.routing.resources.luts
