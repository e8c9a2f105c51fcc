"""`export --bus`, `--active-low-reset` and `--vivado`."""

import json
import re
import subprocess

import numpy as np
import pytest

from support.models import random_network, random_samples
from tritbm.errors import InputError
from tritbm_hw import Accelerator

QUICK = ("--no-directed", "--stress-cycles", 0, "--simulator")


@pytest.fixture
def model(tmp_path):
    random_network(5, 3, head="class").save(tmp_path / "model.tritbm")
    np.save(tmp_path / "x.npy", random_samples(2, 5))
    return "model.tritbm"


def test_verify_takes_a_bus_export_and_notices_a_changed_wrapper(cli, model, tmp_path):
    written = cli("export", model, "-o", "rtl", "--bus", "wishbone", "--name", "ecg", "--json").json
    assert written["bus"]["driver"] == ["ecg_driver.c", "ecg_driver.h"]
    strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wconversion", "-Werror"]
    subprocess.run(["gcc", *strict, "-fsyntax-only", "rtl/ecg_driver.c"], check=True)
    verify = ("verify", model, "x.npy", "--verilog", "rtl", *QUICK)
    for simulator in ("amaranth", "icarus"):
        done = cli(*verify, simulator)
        assert done.status == 0 and "ecg_streams" in done.out

    verilog = tmp_path / "rtl" / "ecg.v"
    verilog.write_text(verilog.read_text().replace(" & ", " | ", 1))
    assert "wrapper" in cli(*verify, "icarus").refusal()

    assert cli("export", model, "-o", "rtl", "--name", "ecg").status == 0
    assert not list(verilog.parent.glob("ecg_driver.*"))
    (verilog.parent / "ecg_driver.c").write_text("int mine;")
    again = cli("export", model, "-o", "rtl", "--bus", "wishbone", "--name", "ecg")
    assert "ecg_driver.c" in again.refusal()


def test_vivado_finds_every_port_marked(cli, model, tmp_path):
    assert cli("export", model, "-o", "rtl", "--vivado").status == 0
    assert json.loads((tmp_path / "rtl" / "manifest.json").read_text())["reset"] == "rst_n"
    text = (tmp_path / "rtl" / "tritbm_core.v").read_text()
    top = text[text.index("module tritbm_core(") :].partition("endmodule")[0]
    found = re.findall(r"((?:  \(\* .*\n)*)  (?:in|out)put +wire (?:\[\S+ )?(\w+)", top)
    marks = {port: attributes for attributes, port in found}
    assert len(marks) == 13 and all("X_INTERFACE_INFO" in mark for mark in marks.values())
    assert '"xilinx.com:interface:axis:1.0 m_axis TUSER"' in marks["m_axis_tuser"]
    assert "ASSOCIATED_BUSIF m_axis:s_axis, ASSOCIATED_RESET rst_n" in marks["clk"]
    assert "POLARITY ACTIVE_LOW" in marks["rst_n"]


def test_a_stream_that_no_dma_takes_is_said_with_ways_out_that_work(cli):
    random_network(130, 2, levels=2, input_levels=2).save("wide.tritbm")
    export = ("export", "wide.tritbm", "-o", "rtl", "--vivado")
    said = cli(*export, "--wired").err
    assert "s_axis has 1,040 bits" in said and "Leave out --wired" in said
    assert "s_axis has 24 bits" in cli(*export, "--in-bytes", 3).err
    for way_out in [(), ("--wired", "--bus", "axi-lite")]:
        assert "DMA" not in cli(*export, *way_out).err


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["-o", "rtl", "--bus", "wishbone", "--vivado"], "--bus axi-lite"),
        (["-o", "rtl", "--bus", "wishbone", "--name", "irq"], "port"),
        (["-o", "model.c", "--bus", "wishbone"], "--bus"),
        (["-o", "model.onnx", "--active-low-reset"], "--active-low-reset"),
    ],
)
def test_flags_that_cannot_be_met_are_refused(cli, model, tmp_path, flags, cause):
    assert cause in cli("export", model, *flags).refusal()
    assert not (tmp_path / flags[1]).exists()


def test_an_unknown_bus_is_refused_with_the_known_ones(tmp_path):
    with pytest.raises(InputError, match=r"'apb'.*axi-lite.*wishbone"):
        Accelerator(random_network(2, 1)).export(tmp_path, bus="apb")
