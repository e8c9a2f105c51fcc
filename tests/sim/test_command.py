"""`tritbm verify`: what it says, and that nothing but a real pass gives status 0."""

import json
import re
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest

from support.core_bench import fold
from support.models import random_network, random_samples
from support.seeded_faults import edit_top_module
from tritbm.errors import InputError
from tritbm_hw.export import export, read_export
from tritbm_sim.verification import verify

NETWORK = random_network(6, 3)
QUICK = ["--no-directed", "--stress-cycles", "0"]
VERIFY = ["verify", "model.tritbm", "data.npy"]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    NETWORK.save(folder / "model.tritbm")
    samples = random_samples(3, 6, density=1)
    samples[:, 4] = 0
    np.save(folder / "data.npy", samples)
    export(NETWORK, fold(NETWORK, (3,), in_bytes=2), folder / "rtl")
    return folder


@pytest.fixture
def core(cli, project):
    shutil.copytree(project, ".", dirs_exist_ok=True)
    return read_export("rtl", NETWORK)


@pytest.fixture
def only_programs(tmp_path, monkeypatch):
    def restrict(*programs):
        (tmp_path / "bin").mkdir()
        for program in programs:
            (tmp_path / "bin" / program).symlink_to(shutil.which(program))
        monkeypatch.setenv("PATH", str(tmp_path / "bin"))

    return restrict


def flip_a_code_of_input_4(core):
    text = core.files[0].read_text()
    row = re.search(r"ROW\(3'd4, 6'h(\w+)\)", text)
    core.files[0].write_text(text.replace(row[0], f"ROW(3'd4, 6'h{int(row[1], 16) ^ 1:02x})"))


@pytest.mark.parametrize("simulator", ["icarus", "verilator"])
def test_odd_paths_work_and_never_reach_a_shell(cli, core, simulator, tmp_path, monkeypatch):
    odd = tmp_path / "my é 'rtl' $(touch hacked); `touch hacked` \"x\""
    core.folder.rename(odd)
    monkeypatch.setattr(tempfile, "tempdir", str(odd))
    done = cli(*VERIFY, "--verilog", odd, "--simulator", simulator, *QUICK)
    assert done.status == 0, done.out + done.err
    assert f"PASSED: {odd / 'tritbm_core.v'} on {simulator.title()}" in done.out
    assert "3 of 3 samples" in done.out
    assert sorted(path.name for path in odd.iterdir()) == sorted(path.name for path in core.written)
    assert not list(tmp_path.rglob("hacked"))


def test_a_wrong_code_on_an_input_that_the_data_never_lights_gives_status_1(cli, core):
    flip_a_code_of_input_4(core)
    done = cli(*VERIFY, "--verilog", "rtl", "--json")
    report = json.loads(done.out)
    found = report["mismatch"]
    assert (done.status, report["ok"], report["simulator"]) == (1, False, "verilator")
    assert (found["episode"], found["unit"], found["inputs"]) == ("the directed inputs", 0, [4])
    assert Path(found["waveform"]).stat().st_size > 0


def test_amaranths_simulator_never_passes_changed_verilog(cli, core):
    flip_a_code_of_input_4(core)
    done = cli(*VERIFY, "--verilog", "rtl", "--simulator", "amaranth")
    assert done.status == 1
    assert "tritbm_core.v differs at line" in done.err


def test_with_no_simulator_installed_it_uses_amaranth_and_says_how_to_go_faster(
    cli, core, only_programs
):
    core.files[0].write_bytes(core.files[0].read_bytes().replace(b"\n", b"\r\n"))
    only_programs()
    done = cli(*VERIFY, "--verilog", "rtl", "--json", *QUICK)
    assert (done.json["simulator"], done.json["samples"]) == ("amaranth", 3)
    assert "apt install verilator" in done.err
    assert "100%" in done.err


def test_an_export_goes_to_icarus_when_verilator_is_missing(cli, core, only_programs):
    only_programs("iverilog", "vvp")
    assert cli(*VERIFY, "--verilog", "rtl", "--json", *QUICK).json["simulator"] == "icarus"


@pytest.mark.parametrize(
    ("simulator", "present", "advice"),
    [
        ("icarus", [], "apt install iverilog"),
        ("verilator", [], "apt install verilator"),
        ("verilator", ["verilator"], "apt install g++"),
    ],
)
def test_a_missing_simulator_is_named_with_its_package(
    cli, core, only_programs, simulator, present, advice
):
    only_programs(*present)
    assert advice in cli(*VERIFY, "--simulator", simulator).refusal()


@pytest.mark.parametrize("simulator", ["icarus", "verilator"])
def test_a_simulator_that_stops_early_gives_status_1(cli, core, simulator):
    edit_top_module(core, add="always @(posedge clk) if (m_axis_tvalid) $finish;")
    done = cli(*VERIFY, "--verilog", "rtl", "--simulator", simulator, *QUICK)
    assert (done.status, done.out) == (1, "")
    assert "stopped before it finished" in done.err


@pytest.mark.parametrize("script", ["exit 0", "kill -SEGV $$"])
def test_a_simulator_that_dies_at_once_gives_status_1(cli, core, only_programs, script):
    only_programs("iverilog")
    Path("bin/vvp").write_text(f"#!/bin/sh\n{script}\n")
    Path("bin/vvp").chmod(0o755)
    done = cli(*VERIFY, "--verilog", "rtl", "--simulator", "icarus", *QUICK)
    assert done.status == 1
    assert "vvp stopped before it finished" in done.err


def test_a_simulator_whose_time_stands_still_is_stopped(cli, core, monkeypatch):
    edit_top_module(core, add="reg spin = 0; initial while (1) spin = !spin;")
    monkeypatch.setattr("tritbm_sim.backends.tools.SILENCE_SECONDS", 1)
    done = cli(*VERIFY, "--verilog", "rtl", "--simulator", "icarus", *QUICK)
    assert done.status == 1
    assert "vvp hung" in done.err


@pytest.mark.parametrize("simulator", ["icarus", "verilator"])
def test_verilog_that_does_not_compile_gives_the_compilers_error(cli, core, simulator):
    edit_top_module(core, add="this is no Verilog;")
    done = cli(*VERIFY, "--verilog", "rtl", "--simulator", simulator)
    assert done.status == 1
    assert re.search(r"tritbm_core\.v:\d+.*syntax error", done.err.splitlines()[-1])


def test_no_samples_are_refused(cli, core):
    np.save("data.npy", np.zeros((0, 6), np.uint8))
    assert "data.npy" in cli(*VERIFY).refusal()
    with pytest.raises(InputError, match="no samples"):
        verify(NETWORK, np.zeros((0, 6), np.uint8), core)


def test_an_export_of_another_model_is_refused(cli, core):
    random_network(6, 3, seed=1).save("model.tritbm")
    assert "another model" in cli(*VERIFY, "--verilog", "rtl").refusal()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--verilog", "rtl", "--lanes", "2"], "Leave out --lanes"),
        (["--verilog", "rtl", "--wired"], "Leave out --wired"),
        (["--lanes", "0"], "--lanes"),
        (["--waveform", "rtl"], "is a folder"),
        (["--waveform", "data.npy"], "data.npy"),
    ],
)
def test_bad_flags_are_refused_before_any_simulation(cli, core, flags, cause):
    done = cli(*VERIFY, *flags)
    assert cause in done.refusal()
    assert "Compiling" not in done.err


def test_a_damaged_weight_file_fails(cli, core):
    loaded = export(NETWORK, fold(NETWORK, (3, 1, 1, True)), "loaded")
    loaded.weights.write_bytes(loaded.weights.read_bytes()[:-1])
    done = cli(*VERIFY, "--verilog", "loaded", "--simulator", "amaranth", *QUICK)
    assert done.status == 1
    assert "the verdict on the weight image" in done.out


def test_long_data_is_split_without_losing_a_sample(core, monkeypatch):
    monkeypatch.setattr("tritbm_sim.verification.EPISODE_SAMPLES", 3)
    samples = random_samples(7, 6)
    report = verify(NETWORK, samples, core.design, "amaranth", directed=False, stress_cycles=0)
    assert report.ok
    assert np.array_equal(report.measured.outputs, NETWORK.transform_fixed(samples))
