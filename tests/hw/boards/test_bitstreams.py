"""One small bitstream for each family, and its netlist simulated against the software."""

import contextlib
import io
import json
import re
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from support.longest_path import longest_path_mhz
from support.models import random_network, random_samples
from support.netlists import check_netlist
from tritbm.errors import ToolFailedError
from tritbm_cli.main import main
from tritbm_hw.boards import flow
from tritbm_hw.boards.catalog import BOARDS, Board
from tritbm_hw.chips import FAMILIES
from tritbm_hw.chips.paths import critical_paths
from tritbm_hw.chips.sdf import Delays
from tritbm_hw.export import read_export

# A shell or a Yosys script would run part of this name.
FOLDER = "out; touch owned $(touch owned) 'x"
NETWORK = random_network(158, 13)


@dataclass
class Case:
    flags: str
    hard_cells: list[str]
    logged: dict[str, str]


CASES = {
    "ulx3s-12f": Case(
        "--lanes 4 --taps 2 --in-bytes 4 --out-bytes 2",
        ["DP16KD", "MULT18X18D"],
        {"luts": "TRELLIS_COMB", "brams": "DP16KD", "dsps": "MULT18X18D"},
    ),
    "icebreaker": Case(
        "--lanes 4 --load-weights",
        ["SB_SPRAM256KA", "SB_MAC16"],
        {"luts": "ICESTORM_LC", "brams": "ICESTORM_RAM", "dsps": "ICESTORM_DSP"},
    ),
    "tangnano9k": Case(
        "--lanes 2 --in-bytes 1 --out-bytes 1",
        ["SPX9", "SDPX9B"],
        {"brams": "BSRAM"},
    ),
}


@dataclass
class Built:
    board: Board
    folder: Path
    scratch: Path
    printed: str
    progress: str

    @property
    def report(self):
        return json.loads((self.folder / "report.json").read_text())

    @property
    def netlist(self):
        return json.loads((self.scratch / flow.NETLIST).read_text())["modules"]["tritbm_board"]


def build(name, home):
    NETWORK.save(home / "a model; touch owned.tritbm")
    (home / FOLDER).mkdir()
    (home / FOLDER / "notes.txt").write_text("mine")
    board = BOARDS[name]
    # As a user's own board would come.
    shutil.copy(board.file, home / "mine.toml")
    # Yosys takes SPRAM by itself only above 16 KiB, which would be slow to load gate by gate.
    script = ['setattr -set ram_style "huge" */loaded_codes*', *board.family.synthesis(board.part)]

    command = ["build", "a model; touch owned.tritbm", "--board", "mine.toml", "-o", FOLDER]
    out, err = io.StringIO(), io.StringIO()
    with pytest.MonkeyPatch.context() as patch, contextlib.chdir(home):
        patch.setattr(type(board.family), "synthesis", lambda *_: script)
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            status = main([*command, "--keep", *CASES[name].flags.split()])
    assert status == 0, err.getvalue()
    return Built(board, home / FOLDER, home / FOLDER / "work", out.getvalue(), err.getvalue())


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    done = {}

    def get(name):
        if name not in done:
            done[name] = None  # A build that fails is not tried again for each test.
            done[name] = build(name, tmp_path_factory.mktemp("build"))
        assert done[name], "the build has failed"
        return done[name]

    return get


@pytest.fixture(params=CASES)
def built(request, builds):
    return builds(request.param)


def test_every_family_is_built():
    assert {BOARDS[name].family for name in CASES} == set(FAMILIES)


def test_the_report_gives_what_nextpnr_logged(built):
    report, log = built.report, (built.folder / "nextpnr.log").read_text()
    assert (report["board"], report["chip"]) == ("mine", built.board.chip.name)
    family = built.board.family
    reached = report["fmax_mhz"] / family.optimism
    assert 0.92 * min(reached, family.fastest_mhz) < report["clock_mhz"] < reached
    final = re.findall(r"Max frequency for clock +'(.+)': ([\d.]+) MHz", log)[-2:]
    on_crystal, on_core = (
        float(mhz) for _, mhz in sorted(final, key=lambda f: "crystal" not in f[0])
    )
    assert report["fmax_mhz"] <= on_core + 0.011
    # With no delay added, our search must find what nextpnr's own did.
    paths = critical_paths(Delays.parse((built.scratch / "routed.sdf").read_text()))
    assert [path.fmax_mhz for path in paths] == pytest.approx([on_core, on_crystal], rel=0.001)
    for key, cell in CASES[built.board.name].logged.items():
        assert report[key] == int(re.search(rf"{cell}: +(\d+)/", log)[1]) > 0
    assert f"{report['luts']:,} of {built.board.chip.capacity.luts:,}" in built.printed


def test_the_folder_holds_the_export_and_keeps_other_files(built):
    exported = read_export(built.folder, NETWORK)
    assert exported.files[0].read_bytes() == (built.scratch / "tritbm_core.v").read_bytes()
    assert exported.manifest["folding"] == built.report["folding"]
    assert (built.folder / "notes.txt").read_text() == "mine"


def test_progress_is_shown_and_the_programming_command_is_safe_to_paste(built):
    assert all(step in built.progress for step in ("Synthesis", "Place and route", "Bitstream"))
    *programmer, path = shlex.split(built.printed.splitlines()[-1])
    assert programmer[0] in ("openFPGALoader", "iceprog")
    assert path == f"{FOLDER}/{built.report['bitstream']}"
    assert not list(built.folder.parent.rglob("owned*"))


def test_the_bitstream_holds_the_pll_setting_for_the_reported_clock(built):
    routed = (built.scratch / flow.CONFIGURATION).read_text()
    pll, aim = map(built.board.pll, (built.report["clock_mhz"], built.board.chip.clock_mhz))
    assert pll.retune(routed) != aim.retune(routed)
    packed = flow.pack(built.board, pll.retune(routed), built.scratch)
    assert packed == (built.folder / built.report["bitstream"]).read_bytes()


def test_a_ulx3s_drives_both_places_of_wifi_gpio0_high(builds):
    built = builds("ulx3s-12f")
    placed = re.findall(r'COMP "(\w+)" SITE "(?:L2|F1)"', (built.folder / "mine.lpf").read_text())
    ports = [built.netlist["ports"][port] for port in placed]
    assert ports == [{"direction": "output", "bits": ["1"]}] * 2


def test_an_ice40_multiplier_has_a_cycle_to_itself_and_is_timed(builds):
    """nextpnr times no path through one, so its report is completed with the multiplier's delay."""
    built = builds("icebreaker")
    cells = built.netlist["cells"]
    multipliers = {f"{name}_DSP" for name, cell in cells.items() if cell["type"] == "SB_MAC16"}
    assert len(multipliers) == built.report["dsps"]
    delays = Delays.parse((built.scratch / "routed.sdf").read_text())
    ends = {port.cell for port, (source, _) in delays.wires.items() if source.cell in multipliers}
    assert ends
    assert all(".replica_product_" in end for end in ends)
    # IceStorm's delays for the operands' registers and for the multiplier.
    assert built.report["fmax_mhz"] < 1000 / (4.24 + 9.05)


def test_the_audit_finds_a_kind_of_cell_that_has_lost_its_delays(built, tmp_path):
    shutil.copy(built.scratch / flow.NETLIST, tmp_path)
    whole = (built.scratch / "routed.sdf").read_text()
    losses = {
        "ecp5": [
            r"IOPATH FCI FCO",
            r"IOPATH \w+ P\d+",
            r"IOPATH CLKA DOA\d+",
            r"SETUPHOLD \(\w+ LSR\)",
        ],
        "ice40": [r"IOPATH CIN COUT", r"IOPATH I2 \w+", r"SETUPHOLD \(\w+ ADDRESS_\d+\)"],
        "gowin": [r"IOPATH I2 F", r"IOPATH CLKB DO\d+", r"SETUPHOLD \(\w+ CE\)"],
    }
    for lost in losses[built.board.family.name]:
        (tmp_path / "routed.sdf").write_text(re.sub(rf".*\({lost} .*\n", "", whole))
        with pytest.raises(ToolFailedError, match="timing cannot be checked: nextpnr gives no"):
            flow.slowest_path(built.board, tmp_path)


def test_a_search_of_a_gowin_builds_delays_allows_its_clock(builds):
    built = builds("tangnano9k")
    allowed = longest_path_mhz(built.scratch / "routed.sdf", "GW1NR-9C")
    assert built.report["clock_mhz"] < allowed / 1.2
    assert built.report["fmax_mhz"] == pytest.approx(allowed, rel=0.01)


def test_a_gowin_design_has_no_cell_that_nextpnr_would_mistime_or_miswire(builds):
    cells = builds("tangnano9k").netlist["cells"].values()
    assert not [cell["type"] for cell in cells if cell["type"].startswith(("MULT", "DP"))]
    # nextpnr 0.11 gets a carry wrong if it comes into a chain from logic.
    outputs = {"ALU": "COUT", "GND": "G", "VCC": "V"}
    safe = [cell["connections"][outputs[cell["type"]]] for cell in cells if cell["type"] in outputs]
    carries = [cell["connections"]["CIN"] for cell in cells if cell["type"] == "ALU"]
    assert carries
    assert all(carry in safe for carry in carries)


def test_the_synthesised_board_gives_the_softwares_bytes(built):
    samples = random_samples(5, NETWORK.inputs)
    samples[0], samples[1] = 0, 255
    netlist = check_netlist(built.board, built.scratch, NETWORK, samples)
    assert all(f"  {cell} " in netlist for cell in CASES[built.board.name].hard_cells)
