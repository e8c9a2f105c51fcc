"""Synthesis keeps a wired core's own gates, and they still compute the model."""

import os
import re
import shutil

import pytest

from support.models import random_network, random_samples
from support.netlists import check_netlist
from tritbm_hw import Accelerator
from tritbm_hw.boards import flow
from tritbm_hw.boards.catalog import BOARDS
from tritbm_hw.boards.top import CORE_INSTANCE

# It has tables, and adders that add and subtract, of odd and even widths.
NETWORK = random_network(18, 2, activation="relu", input_levels=16)


class SynthesisedError(Exception):
    """Ends a build before its routing."""


# Each takes 20 seconds. The ECP5's carry chains are our own, and the others' are Yosys's.
BOARDS_TRIED = os.environ.get("TRITBM_WIRED_BOARDS", "ulx3s-12f").split(",")


@pytest.mark.parametrize("name", BOARDS_TRIED)
def test_the_synthesised_board_gives_the_softwares_bytes(name, cli, tmp_path, monkeypatch):
    board, pack, counted = BOARDS[name], flow.packed_cells, []

    def count_and_stop(board, folder):
        counted.append(flow.count_luts_in(CORE_INSTANCE, board, pack(board, folder)))
        shutil.copytree(folder, tmp_path / "scratch")
        raise SynthesisedError

    monkeypatch.setattr(flow, "packed_cells", count_and_stop)
    NETWORK.save("model.tritbm")
    with pytest.raises(SynthesisedError):
        cli("build", "model.tritbm", "--wired", "--board", name, "-o", "out")
    check_netlist(board, tmp_path / "scratch", NETWORK, random_samples(20, 18, density=0.9))
    design = Accelerator(NETWORK, board, wired=True).design
    assert len(design.logic.needed) < counted[0] < 1.15 * design.resources(board.family).luts


def test_nextpnr_routes_a_core_of_single_bits_in_the_sites_that_it_is_given(tmp_path):
    network = random_network(24, 16, 3, levels=2, input_levels=2)
    built = Accelerator(network, "ulx3s-12f", wired=True).build(tmp_path)
    log = (tmp_path / flow.ROUTING_LOG).read_text()
    fixed = int(re.search(r"Placed (\d+) cells based on constraints", log)[1])
    assert fixed > built.core_luts
    assert built.clock_mhz > 120
