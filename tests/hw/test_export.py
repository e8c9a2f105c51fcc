"""The exported files: what they hold, what compiles them, and what they never replace."""

import json
import os
import re
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path

import onnx
import pytest

import tritbm_hw
from support.core_bench import fold
from support.models import random_network, random_rbms
from tritbm.errors import InputError, speaking
from tritbm.io.atomic import locked_folder
from tritbm.layers import TernaryLayer
from tritbm.layers.geometry import Convolution
from tritbm.network import TernaryNetwork
from tritbm_cli.dialect import Flags
from tritbm_hw import Accelerator
from tritbm_hw.chips.tools import YOSYS
from tritbm_hw.export import export, read_export
from tritbm_hw.packets import expected_packets
from tritbm_hw.verilog import verilog

NETWORK = random_network(6, 5, 3, head="class")
DESIGN = fold(NETWORK, (3, 2), (3,), in_bytes=2)
TESTBENCH = Path(__file__).with_name("two_cores.v")


@pytest.fixture
def model(tmp_path):
    NETWORK.save(tmp_path / "model.tritbm")
    return tmp_path / "model.tritbm"


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    return export(NETWORK, DESIGN, tmp_path_factory.mktemp("rtl"), "first")


def folder_contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_another_process_with_no_tools_on_its_path_writes_the_same_bytes(model, exported):
    with speaking(Flags()):
        flags = ["--name", "first", *DESIGN.describe().split()]
    command = [sys.executable, "-m", "tritbm_cli", "export", model, "-o", "again", *flags]
    environment = {**os.environ, "PATH": "", "PYTHONHASHSEED": "7"}
    subprocess.run(command, cwd=model.parent, env=environment, check=True, capture_output=True)
    assert folder_contents(model.parent / "again") == folder_contents(exported.folder)


def test_the_verilog_names_no_path_of_this_machine(exported):
    text = exported.files[0].read_text()
    assert str(Path(tritbm_hw.__file__).parent) not in text
    assert ".py" not in text


def test_the_manifest_describes_the_ports_and_lists_wires_that_exist(exported):
    manifest = json.loads((exported.folder / "manifest.json").read_text())
    sizes = [manifest[key] for key in ("inputs", "outputs", "in_bytes", "out_bytes")]
    assert (manifest["top"], manifest["files"], sizes) == ("first", ["first.v"], [6, 1, 2, 1])
    assert (manifest["model_sha256"], manifest["classes"]) == (NETWORK.sha256, [0, 1, 2])

    top = re.search(r"^module first\(.*?^endmodule", exported.files[0].read_text(), re.S | re.M)[0]
    wires = set(re.findall(r"wire (?:signed )?(?:\[\d+:0\] )?(\w+) =", top))
    for layer in manifest["layers"]:
        for probe in layer["probes"].values():
            assert wires >= set(probe if isinstance(probe, list) else [probe])


@pytest.mark.parametrize("standard", ["-g2005", "-g2012"])
def test_two_cores_run_in_one_design_with_no_x_on_a_port(exported, tmp_path, standard):
    network = random_network(6, 2, 6, head="score")
    second = export(network, fold(network, (2, 1, 1, True), (4,), in_bytes=2), tmp_path, "second")
    (tmp_path / "weights.hex").write_text(second.weights.read_bytes().hex("\n") + "\n")
    size = f"-DWEIGHT_BYTES={second.manifest['weights']['bytes']}"
    sources = [TESTBENCH, *exported.files, *second.files]
    subprocess.run(["iverilog", standard, size, "-o", "bench", *sources], cwd=tmp_path, check=True)
    shown = subprocess.run(["vvp", "bench"], cwd=tmp_path, capture_output=True, text=True).stdout

    assert "undefined" not in shown
    sample = NETWORK.to_bytes([[1.0, 0.0] * 3])
    for core in (exported, second):
        beats = [int(byte) for byte in re.findall(rf"{core.top} +(\d+)", shown)]
        assert beats[: core.design.outputs] == expected_packets(core.design, sample)[0].tolist()


def test_yosys_spends_no_block_ram_on_rows_past_the_end_of_a_rom(tmp_path):
    (tmp_path / "core.v").write_text(verilog(fold(random_network(700, 8), (8,))))
    synthesis = "synth_ice40 -top tritbm_core__layer0__rom -run :map_ffram"
    YOSYS.run(["-q", "-p", f"{synthesis}; tee -o cells.json stat -json", "core.v"], tmp_path)
    cells = json.loads((tmp_path / "cells.json").read_text())["design"]["num_cells_by_type"]
    # A block holds 256 rows of 16 bits.
    assert cells["SB_RAM40_4K"] == 3


def test_no_tool_but_yosys_sees_a_rom_as_initial_assignments(exported):
    command = ["iverilog", "-E", "-o", "-", *exported.files]
    seen = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert "case (address_0)" in seen
    assert not re.search(r"initial \w+\[", seen)


@pytest.fixture(scope="module")
def large_rom():
    return verilog(fold(random_network(784, 500), (50,)))


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("synthesis", "cell", "least"),
    [("synth_xilinx -flatten", "RAMB", 22), ("synth_ecp5", "DP16KD", 43)],
)
def test_a_784_by_500_rom_becomes_block_ram(large_rom, tmp_path, synthesis, cell, least):
    (tmp_path / "core.v").write_text(large_rom)
    top = "tritbm_core__layer0__rom"
    script = f"{synthesis} -top {top} -run :map_ffram; tee -o cells.json stat -json"
    YOSYS.run(["-q", "-p", script, "core.v"], tmp_path)
    cells = json.loads((tmp_path / "cells.json").read_text())["design"]["num_cells_by_type"]
    # 784,000 bits fill at least this many of the family's largest blocks.
    assert sum(count for name, count in cells.items() if name.startswith(cell)) >= least
    assert not [name for name in cells if name.startswith("$mem")]


@pytest.mark.parametrize(
    "name", ["a b", "x;shell", "../up", "9lives", "", "é", "a\n", "clk", "module", "logic"]
)
def test_a_name_that_is_no_plain_identifier_is_refused(cli, model, name):
    assert repr(name) in cli("export", model, "-o", "rtl", "--name", name).refusal()
    assert not Path("rtl").exists()


@pytest.mark.parametrize(
    "file", ["manifest.json", "tritbm_core.v", "tritbm_core_weights.bin", "tritbm_core.core"]
)
def test_a_users_file_of_the_same_name_is_never_replaced(cli, model, file):
    Path("rtl").mkdir()
    Path("rtl", file).write_text("mine")
    assert file in cli("export", model, "-o", "rtl", "--load-weights").refusal()
    assert folder_contents("rtl") == {file: b"mine"}


def test_a_new_export_replaces_the_old_and_leaves_other_files(cli, model):
    cli("export", model, "-o", "rtl", "--load-weights", "--onnx")
    Path("rtl/notes.v").write_text("mine")
    result = cli(
        "export", model, "-o", "rtl", "--load-weights", "--logits", "--onnx", "--json"
    ).json
    assert Path("rtl/notes.v").read_text() == "mine"
    assert (result["outputs"], result["output"]["fraction_bits"]) == (12, 12)
    assert result["weights"]["crc32"] == zlib.crc32(
        Path("rtl", result["weights"]["file"]).read_bytes()
    )
    onnx.checker.check_model("rtl/tritbm_core.onnx")
    assert read_export("rtl", NETWORK).design.head == "int32"


def test_an_export_whose_manifest_is_damaged_can_be_written_again_as_the_refusal_says(tmp_path):
    accelerator = Accelerator(random_network(4, 3))
    accelerator.export(tmp_path)
    manifest = tmp_path / "manifest.json"
    manifest.write_text(manifest.read_text()[:200])
    with pytest.raises(InputError, match=r"Run .*export.* again"):
        read_export(tmp_path, accelerator.network)
    accelerator.export(tmp_path)
    assert read_export(tmp_path, accelerator.network).top == "tritbm_core"


def test_a_folder_never_holds_the_files_of_two_exports(cli, model):
    cli("export", model, "-o", "rtl", "--load-weights", "--onnx")
    assert "--name tritbm_core" in cli("export", model, "-o", "rtl", "--name", "other").refusal()
    before = set(folder_contents("rtl"))
    cli("export", model, "-o", "rtl")
    assert before - set(folder_contents("rtl")) == {"tritbm_core.onnx", "tritbm_core_weights.bin"}


def test_a_users_onnx_file_beside_an_export_is_never_replaced(cli, model):
    cli("export", model, "-o", "rtl")
    Path("rtl/tritbm_core.onnx").write_text("mine")
    assert "tritbm_core.onnx" in cli("export", model, "-o", "rtl", "--onnx").refusal()
    assert Path("rtl/tritbm_core.onnx").read_text() == "mine"


def test_an_export_waits_for_another_in_its_folder_and_leaves_none_of_its_files(tmp_path):
    loading = fold(NETWORK, (3, 1, 1, True), (3,))
    with ThreadPoolExecutor(1) as pool:
        with locked_folder(tmp_path / "rtl"):
            waiting = pool.submit(export, NETWORK, DESIGN, tmp_path / "rtl")
            assert wait([waiting], timeout=1).not_done
            assert export(NETWORK, loading, tmp_path / "rtl").weights.exists()
        waiting.result()
    alone = export(NETWORK, DESIGN, tmp_path / "alone")
    assert folder_contents(tmp_path / "rtl") == folder_contents(alone.folder)


def test_the_verilog_opens_with_the_model_its_classes_and_an_instantiation_that_works(tmp_path):
    classes = ("ok", "two\nlines */ `define", "// synthesis translate_off")
    network = replace(NETWORK, classes=classes)
    core = export(network, DESIGN, tmp_path, "first")
    opening = core.files[0].read_text().partition("\n\n")[0].split("\n")
    assert all(line.startswith("//") and line.isascii() for line in opening)
    text = "\n".join(line[2:] for line in opening)
    assert network.sha256 in text and "A packet of 6 bytes, 2 a beat" in text
    assert tuple(map(json.loads, re.findall(r'\d: (".*?")', text))) == classes
    assert f"At most {core.manifest['timing']['worst_case']['latency']} cycles" in text

    ports = re.findall(r"\.(\w+)\(.*// (.*)", text)
    assert [name for name, _ in ports[:4]] == ["clk", "rst", "s_axis_tdata", "s_axis_tkeep"]
    declared = ", ".join(f"{kind} {name}" for name, kind in ports)
    instance = text[text.index("first u_first") :]
    (tmp_path / "mine.v").write_text(f"module mine({declared});\n{instance}\nendmodule\n")
    subprocess.run(
        ["verilator", "--lint-only", "-Wall", "mine.v", "first.v"], cwd=tmp_path, check=True
    )


@pytest.mark.parametrize("settings", [{"shared": False}, {"wired": True}])
def test_a_convolution_is_refused_by_name(settings):
    layer = TernaryLayer([[1], [-1]], [1.0], [0.0], geometry=Convolution((1, 5, 1), (1, 2)))
    kind = "wired" if "wired" in settings else "folded"
    with pytest.raises(InputError, match=f"{kind} core .* layer 1 is a convolution.*shared"):
        Accelerator(TernaryNetwork([layer]), **settings)


def test_an_output_named_onnx_is_that_file_alone_even_for_a_float_model(cli):
    random_rbms(4, 3).save("float.tritbm")
    assert cli("export", "float.tritbm", "--onnx", "-o", "model.onnx").status == 0
    onnx.checker.check_model("model.onnx")
    assert "--lanes" in cli("export", "float.tritbm", "-o", "model.onnx", "--lanes", 2).refusal()


def test_only_a_classifier_has_logits(cli):
    random_network(4, 3).save("features.tritbm")
    assert "classifier" in cli("export", "features.tritbm", "-o", "rtl", "--logits").refusal()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"model_sha256": "0" * 64}, "another model"),
        ({"arithmetic_version": 0}, "arithmetic"),
        ({"top": "x; y"}, "cannot name a module"),
        ({"files": ["../first.v"]}, "not in its folder"),
        ({"core": "woven"}, "no 'woven' kind of core"),
        ({"files": []}, "no Verilog"),
        ({"choices": "02"}, "cannot be used"),
        ({"choices": "01000100" + "00" * 9}, "`lanes` must be"),
    ],
)
def test_a_manifest_that_does_not_match_is_refused(exported, tmp_path, change, cause):
    (tmp_path / "first.v").touch()
    (tmp_path / "manifest.json").write_text(json.dumps(exported.manifest | change))
    with pytest.raises(InputError, match=cause):
        read_export(tmp_path, NETWORK)


def test_a_reloadable_shared_core_is_the_same_file_for_models_of_other_shapes(tmp_path):
    first, second = (
        Accelerator(network, "icebreaker", shared=True, reloadable=True).export(tmp_path / name)
        for name, network in [("first", NETWORK), ("second", random_network(9, 4))]
    )
    assert first.files[0].read_bytes() == second.files[0].read_bytes()
