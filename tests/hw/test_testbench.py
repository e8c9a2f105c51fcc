"""An export's own testbench and FuseSoC file, run by the real tools with no Python of ours."""

import json
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from support.cores import BITS, CLASSIFIER, EVERY_CORE
from support.models import random_samples
from tritbm_hw import Accelerator


def run(command, folder):
    done = subprocess.run(command, cwd=folder, shell=True, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def simulate(core, simulator="iverilog", flags=""):
    """Runs the command that the testbench's first lines give."""
    command = re.search(rf"^// +\$ ({simulator} .*)", core.testbench[0].read_text(), re.M)[1]
    return run(command.replace(simulator, f"{simulator} {flags}"), core.folder)


def verdict(core, *arguments):
    status, said = simulate(core, *arguments)
    (line,) = re.findall(r"^(?:PASS|FAIL).*", said, re.M) or [said]
    assert (status == 0) == line.startswith("PASS"), said
    return line


def with_code_changed(network, layer, row, unit):
    layers = list(network.layers)
    codes = layers[layer].codes.copy()
    codes[row, unit] = 0 if codes[row, unit] else 1
    layers[layer] = replace(layers[layer], codes=codes)
    return replace(network, layers=layers)


@pytest.mark.parametrize("core", EVERY_CORE)
def test_every_core_and_bus_passes_on_icarus(core, tmp_path):
    assert verdict(EVERY_CORE[core](tmp_path)).startswith("PASS")


QUICK_ON_VERILATOR = "logits-wishbone"


@pytest.mark.parametrize(
    "core",
    [pytest.param(c, marks=[pytest.mark.thorough] * (c != QUICK_ON_VERILATOR)) for c in EVERY_CORE],
)
def test_it_passes_on_verilator_and_fails_there_with_no_vectors(core, tmp_path):
    core = EVERY_CORE[core](tmp_path)
    assert verdict(core, "verilator", "-CFLAGS -O0").startswith("PASS")
    core.testbench[1].unlink()
    status, said = run(f"obj_dir/V{core.top}_tb", tmp_path)
    assert status != 0 and "FAIL: sample 0: the file of packets" in said and "PASS" not in said


@pytest.mark.parametrize(
    ("network", "settings", "place", "cause"),
    [
        (CLASSIFIER, {"lanes": 2}, (0, 6, 4), "layer 0's sums are wrong"),
        (CLASSIFIER, {"lanes": 2}, (1, 2, 0), "layer 1's sums are wrong"),
        (BITS, {"taps": 4, "in_bytes": 4}, (0, 3, 3), "layer 0's sums are wrong"),
        (BITS, {"wired": True}, (0, 3, 3), "layer 0's outputs are wrong"),
        (CLASSIFIER, {"shared": True}, (0, 6, 4), " wrong"),
        (CLASSIFIER, {"load_weights": True}, (0, 0, 0), "the weights are missing or wrong"),
    ],
)
def test_it_fails_when_one_code_is_changed(network, settings, place, cause, tmp_path):
    core = Accelerator(network, **settings).export(tmp_path / "sound")
    other = Accelerator(with_code_changed(network, *place), **settings).export(tmp_path / "other")
    other.files[0].replace(core.files[0])
    assert verdict(core).endswith(cause)


def test_with_ports_only_it_needs_no_probe_and_still_checks_the_answers(tmp_path):
    core = EVERY_CORE["wired"](tmp_path)
    core.files[0].write_text(core.files[0].read_text().replace("layer0_output", "gone"))
    assert verdict(core, "iverilog", "-DPORTS_ONLY").startswith("PASS")
    lines = core.testbench[1].read_text().split("\n")
    lines[5] = lines[5][:-2] + "7f"
    core.testbench[1].write_text("\n".join(lines))
    assert verdict(core, "iverilog", "-DPORTS_ONLY") == "FAIL: sample 3: the answer is wrong"


def test_a_core_that_never_answers_fails_and_does_not_hang(tmp_path):
    core = EVERY_CORE["folded"](tmp_path)
    text = core.files[0].read_text()
    core.files[0].write_text(
        re.sub("assign m_axis_tvalid = .*", "assign m_axis_tvalid = 0;", text, count=1)
    )
    assert verdict(core) == "FAIL: sample 0: no answer came"


def test_the_vectors_begin_with_the_data_and_the_models_answers(cli):
    CLASSIFIER.save("model.tritbm")
    np.save("data.npy", samples := random_samples(127, 7))
    done = cli("export", "model.tritbm", "-o", "rtl", "--data", "data.npy")
    assert "64 of the 127 samples" in done.err
    manifest = json.loads(Path("rtl/manifest.json").read_text())
    assert manifest["files"] == ["tritbm_core.v"]
    rows = Path("rtl", manifest["testbench"][1]).read_text().split("\n")[2:66]
    expected = np.column_stack([samples[::2], CLASSIFIER.predict(samples[::2])])
    assert [list(bytes.fromhex(row)) for row in rows] == expected.tolist()


def test_fusesoc_lints_and_simulates_it_and_notices_a_fault(tmp_path):
    core = EVERY_CORE["loaded"](tmp_path / "rtl", name="on")
    fusesoc = f"{Path(sys.executable).with_name('fusesoc')} --cores-root rtl run --target"
    status, said = run(f"{fusesoc} lint on", tmp_path)
    assert status == 0 and "-Wall" in next(tmp_path.rglob("*.vc")).read_text(), said
    status, said = run(f"{fusesoc} sim on", tmp_path)
    assert status == 0 and "PASS" in said, said
    core.weights.write_bytes(core.weights.read_bytes()[::-1])
    status, said = run(f"{fusesoc} sim on", tmp_path)
    assert status != 0 and "FAIL" in said
