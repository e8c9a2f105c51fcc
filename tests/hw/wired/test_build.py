"""Synthesis keeps a wired core's own gates, and they still compute the model."""

import json
import re
from copy import deepcopy

import pytest

from support.longest_path import longest_path_mhz
from support.models import random_network, random_samples
from support.netlists import check_netlist
from support.packed import write_as_netlist
from tritbm.errors import ToolFailedError
from tritbm_hw import Accelerator
from tritbm_hw.boards import flow
from tritbm_hw.boards.build import CORE_FILE, synthesise_board
from tritbm_hw.boards.catalog import BOARDS
from tritbm_hw.boards.top import CORE_INSTANCE
from tritbm_hw.chips import ecp5
from tritbm_hw.chips.equivalence import check_mapping
from tritbm_hw.chips.fabric import UNMAPPED
from tritbm_hw.export import export_files

# It has tables, and adders that add and subtract, of odd and even widths.
NETWORK = random_network(18, 2, activation="relu", input_levels=16)
# The iCEBreaker runs on its crystal, as its PLL has no model once it is packed.
CLOCKS = {"ulx3s-12f": 150, "icebreaker": 12, "tangnano9k": 60}


@pytest.fixture(scope="module", params=CLOCKS)
def synthesised(request, tmp_path_factory):
    board, folder = BOARDS[request.param], tmp_path_factory.mktemp("wired")
    design = Accelerator(NETWORK, board, wired=True).design
    core = export_files(NETWORK, design)[CORE_FILE]
    synthesise_board(NETWORK, design, board, board.clock(CLOCKS[board.name]), core, folder)
    return board, design, folder


def test_the_packed_board_gives_the_softwares_bytes(synthesised):
    board, design, folder = synthesised
    luts = flow.count_luts_in(CORE_INSTANCE, board, flow.packed_cells(board, folder))
    assert len(design.logic.needed) < luts < 1.15 * design.resources(board.family).luts
    write_as_netlist(folder / flow.PACKED, folder / "models.json")
    check_netlist(board, folder, NETWORK, random_samples(20, 18, density=0.9), "models.json")


def _invert_table(cell):
    for name, value in cell["parameters"].items():
        if "INIT" in name:
            cell["parameters"][name] = value.translate(str.maketrans("01", "10"))


def _ground_data(cell):
    (port,) = {"D", "DI"} & cell["connections"].keys()
    cell["connections"][port] = ["0"]


def _lose_carry(cell):
    (port,) = {"CI", "CIN"} & cell["connections"].keys()
    cell["connections"][port] = ["x"]


@pytest.mark.parametrize(
    ("kinds", "damage"),
    [("LUT4", _invert_table), ("FF$", _ground_data), ("CCU2C|CARRY|ALU", _lose_carry)],
)
def test_a_damaged_cell_of_the_datapath_is_found(synthesised, kinds, damage):
    board, _, folder = synthesised
    (verilog,) = json.loads((folder / UNMAPPED).read_text())["modules"].values()
    netlist = json.loads((folder / flow.NETLIST).read_text())["modules"]["tritbm_board"]
    wires = (wire for name, wire in netlist["netnames"].items() if ".datapath." in name)
    inner = {net for wire in wires for net in wire["bits"] if isinstance(net, int)}
    ports = {"s_axis_tdata", "s_axis_tkeep"}
    inner -= {n for p in ports for n in netlist["netnames"][f"{CORE_INSTANCE}.{p}"]["bits"]}

    def is_inner(cell):
        made = (
            nets
            for p, nets in cell["connections"].items()
            if p in ("Q", "Z", "O", "F", "S1", "SUM", "CO")
        )
        starts_chain = cell["connections"].get("CIN") == ["x"]
        return any(nets[0] in inner for nets in made) and not starts_chain

    cells = netlist["cells"]
    names = [n for n, c in cells.items() if re.search(kinds, c["type"]) and is_inner(c)]
    found = 0
    for name in (tried := names[:: len(names) // 8 + 1]):
        damaged = deepcopy(cells[name])
        damage(damaged)
        try:
            changed = {**netlist, "cells": cells | {name: damaged}}
            check_mapping(verilog, changed, f"{CORE_INSTANCE}.", board.family.models)
        except ToolFailedError as error:
            found += "the netlist differs from the Verilog at" in str(error)
    # Some damage changes nothing, such as to a carry that no input can set.
    assert found >= 0.7 * len(tried) > 1


def test_a_wrong_carry_chain_stops_the_build(cli, monkeypatch, tmp_path):
    fabric = ecp5.Ecp5.fabric
    monkeypatch.setitem(vars(fabric), "chain", fabric.chain.replace("16'h000b", "16'h000d"))
    monkeypatch.setattr(flow, "check_pins", lambda *_: None)
    NETWORK.save("model.tritbm")
    finished = cli("build", "model.tritbm", "--wired", "--board", "ulx3s-12f", "-o", "out")
    assert finished.status == 1
    assert "the netlist differs from the Verilog at" in finished.err
    assert not (tmp_path / "out").exists()


@pytest.mark.thorough
@pytest.mark.parametrize("name", ["tangnano9k", "tangnano20k"])
def test_a_search_of_a_gowin_builds_delays_allows_its_clock(name, tmp_path):
    built = Accelerator(NETWORK, name, wired=True).build(tmp_path, keep=True)
    allowed = longest_path_mhz(tmp_path / "work" / "routed.sdf", built.board.chip.name)
    assert built.clock_mhz < allowed / 1.2
    assert built.routing.fmax_mhz == pytest.approx(allowed, rel=0.01)


def test_nextpnr_routes_a_core_of_single_bits_in_the_sites_that_it_is_given(tmp_path):
    network = random_network(24, 16, 3, levels=2, input_levels=2)
    built = Accelerator(network, "ulx3s-12f", wired=True).build(tmp_path)
    log = (tmp_path / flow.ROUTING_LOG).read_text()
    fixed = int(re.search(r"Placed (\d+) cells based on constraints", log)[1])
    assert fixed > built.core_luts
    assert built.clock_mhz > 120
