"""The steps from Verilog to a bitstream, each in a scratch folder with fixed file names."""

import json
import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tritbm.errors import InputError, ToolFailedError, call, parameter
from tritbm_hw.boards.board import Board
from tritbm_hw.boards.board_file import key_of
from tritbm_hw.chips.congestion import PATIENCE_SECONDS, CongestedError
from tritbm_hw.chips.equivalence import check_edit, check_mapping
from tritbm_hw.chips.fabric import UNMAPPED
from tritbm_hw.chips.netlist import Json, editing_top, read_top
from tritbm_hw.chips.paths import CriticalPath, audit, critical_paths
from tritbm_hw.chips.resources import Resources
from tritbm_hw.chips.sdf import Delays
from tritbm_hw.chips.steps import Step
from tritbm_hw.chips.tools import YOSYS, Watch

NETLIST = "netlist.json"
CONFIGURATION = "configuration.txt"
DELAYS = "routed.sdf"
SYNTHESIS_LOG = "yosys.log"
ROUTING_LOG = "nextpnr.log"
_SCRIPT = "synthesis.ys"
PACKED = "packed.json"
_ROUTING_REPORT = "routing.json"


@dataclass(frozen=True)
class Routing:
    """What place and route gave. Fmax is from nextpnr's delays, with any missing ones added."""

    fmax_mhz: float
    critical_path: CriticalPath
    resources: Resources


def check_pins(board: Board, folder: Path, progress: bool = False) -> None:
    """Refuses a pin that the package lacks. Only nextpnr knows, so it places the bare ports."""
    directions = dict.fromkeys(board.inputs, "input") | dict.fromkeys(board.outputs, "output")
    ports = {
        port: {"direction": direction, "bits": [bit]}
        for bit, (port, direction) in enumerate(directions.items(), start=2)
    }
    top = {"attributes": {"top": 1}, "ports": ports, "netnames": ports}
    top["cells"] = board.family.port_buffers(ports)
    (folder / NETLIST).write_text(json.dumps({"modules": {"pins": top}}))
    try:
        with Step("Pins", progress) as step:
            _run_router(board, board.chip.clock_mhz, folder, ["--no-route"], step.watch)
    except ToolFailedError as error:
        raise _blame(board, error) from None


def _blame(board: Board, error: ToolFailedError) -> Exception:
    """The router's error, as one in the board's file if it names something there."""
    told = str(error).partition("ERROR: ")[2]
    for port, pin in (board.inputs | board.outputs).items():
        if re.search(rf"\b{port}\b|[Pp]in\D{{,8}}\b{pin.site}\b", told):
            return InputError(
                f"{board.file}: `{key_of(port)}` is {pin.site}, which the {board.chip.name} in "
                f"{board.part.package} cannot use. nextpnr says: {told}"
            )
    if told and board.extra_constraints:
        return InputError(f"{board.file}: nextpnr refuses the `constraints` file: {told}")
    return error


def synthesise(
    board: Board,
    sources: Mapping[str, bytes],
    top: str,
    folder: Path,
    progress: bool = False,
    first: Sequence[str] = (),
) -> None:
    """Maps the Verilog `sources` to the chip's cells, and leaves `NETLIST` in `folder`.

    The commands `first` come before the family's own.
    """
    for name, text in sources.items():
        (folder / name).write_bytes(text)
    script = [
        f"hierarchy -top {top}",
        *first,
        *board.family.synthesis(board.part),
        # Nothing is optimised after this, so what was kept whole stays as it is.
        "setattr -mod -unset keep_hierarchy",
        "flatten",
        f"write_json {NETLIST}",
    ]
    (folder / _SCRIPT).write_text("\n".join([*script, ""]))
    with Step("Synthesis", progress) as step:
        YOSYS.run(["-l", SYNTHESIS_LOG, "-s", _SCRIPT, *sources], folder, step.watch)
    with editing_top(folder / NETLIST) as module:
        if (edited := board.family.for_router(module)) is not module:
            check_edit(module, edited, board.family.models)
            module |= edited


def check_own_mapping(board: Board, instance: str, folder: Path) -> None:
    """Refuses a `NETLIST` in which the cells that `instance` chose differ from its Verilog."""
    (verilog,) = json.loads((folder / UNMAPPED).read_bytes())["modules"].values()
    check_mapping(verilog, read_top(folder / NETLIST), f"{instance}.", board.family.models)


def route(
    board: Board,
    clock_mhz: float,
    folder: Path,
    seed: int = 1,
    progress: bool = False,
    has_floorplan: bool = False,
) -> Routing:
    """Places and routes `NETLIST`, whose PLL makes `clock_mhz`, and leaves `CONFIGURATION`.

    Missing that clock is no failure here: the caller judges `fmax_mhz`.
    """
    try:
        with Step("Place and route", progress) as step:
            options = ["--report", _ROUTING_REPORT, "--log", ROUTING_LOG, "--seed", str(seed)]
            options += ["--sdf", DELAYS, "--timing-allow-fail"]
            options += board.family.floorplan_arguments * has_floorplan
            _run_router(board, clock_mhz, folder, options, step.watch)
    except CongestedError as error:
        raise ToolFailedError(
            f"routing was stopped, as it had come no nearer for {PATIENCE_SECONDS // 60} minutes "
            f"({error}). The chip has too few wires for this design. Try another "
            f"{parameter('seed')}, or a lower {parameter('target_rate')}. For a wired core, "
            f"train fewer and nearer codes with {call('fit', wired=True, luts=...)}."
        ) from None
    except ToolFailedError as error:
        raise ToolFailedError(
            f"{str(error).rstrip('.')}. If the chip is too full, ask for a lower "
            f"{parameter('target_rate')}, or try another {parameter('seed')}."
        ) from None

    path = slowest_path(board, folder)
    report = json.loads((folder / _ROUTING_REPORT).read_bytes())
    return Routing(math.floor(path.fmax_mhz * 100) / 100, path, _used(board, report))


def slowest_path(board: Board, folder: Path) -> CriticalPath:
    """The core's, from `DELAYS`. Refuses if any path is untimed, or misses the crystal's clock."""
    family, delays = board.family, Delays.parse((folder / DELAYS).read_text("utf-8"))
    family.complete_delays(delays, top_cells(folder))
    audit(delays, family.untimed)
    paths = critical_paths(delays)
    # With a third clock, paths from one to another would be neither timed nor synchronised.
    if len(paths) not in (1, 2):
        raise ToolFailedError(f"nextpnr made {len(paths)} clocks, so timing cannot be checked.")
    core, *on_crystal = paths
    for path in on_crystal:
        if (mhz := path.fmax_mhz / family.optimism) < board.crystal_mhz:
            raise ToolFailedError(
                f"timing was missed: the logic on the {board.crystal_mhz:g} MHz crystal reaches "
                f"{mhz:.4g} MHz. Try another {parameter('seed')}."
            )
    return core


def count_resources(board: Board, folder: Path) -> Resources:
    """The size of `NETLIST`, packed into the chip's cells but not placed."""
    family = board.family
    options = ["--json", NETLIST, "--pack-only", "--report", _ROUTING_REPORT]
    family.router.run([*family.part_arguments(board.part), *options], folder)
    return _used(board, json.loads((folder / _ROUTING_REPORT).read_bytes()))


def packed_cells(board: Board, folder: Path) -> Json:
    """`NETLIST` as the chip's own cells, each named by its path in the hierarchy."""
    options = ["--pack-only", "--write", PACKED]
    board.family.router.run([*_design_arguments(board, folder), *options], folder)
    (module,) = json.loads((folder / PACKED).read_bytes())["modules"].values()
    cells: Json = module["cells"]
    return cells


def count_luts_in(instance: str, board: Board, packed: Json) -> int:
    """Those of the `packed` cells that lie in an `instance` which synthesis has kept whole."""
    # The cells that the packer adds have no place in the hierarchy, and count against it.
    own = (f"{instance}.", "$nextpnr")
    return board.family.packed_luts([packed[name] for name in packed if name.startswith(own)])


def fix_sites(folder: Path, sites: Mapping[str, str]) -> None:
    """Ties cells of `NETLIST`, named by their paths, to `sites`."""
    if not sites:
        return
    with editing_top(folder / NETLIST) as module:
        # The packer's own constants may have sites, but are not in the netlist.
        for name in sites.keys() & module["cells"].keys():
            module["cells"][name]["attributes"]["BEL"] = sites[name]


def top_cells(folder: Path) -> Json:
    """The cells of `NETLIST`, each named by its path in the hierarchy."""
    cells: Json = read_top(folder / NETLIST)["cells"]
    return cells


def pack(board: Board, configuration: str, folder: Path, progress: bool = False) -> bytes:
    """The bitstream for a text configuration."""
    (folder / CONFIGURATION).write_text(configuration)
    family, bitstream = board.family, f"bitstream{board.family.bitstream_suffix}"
    arguments = family.packing_arguments(board.part, CONFIGURATION, bitstream)
    with Step("Bitstream", progress) as step:
        family.packer.run(arguments, folder, step.watch)
    return (folder / bitstream).read_bytes()


def _run_router(
    board: Board, mhz: float, folder: Path, options: Sequence[str], watch: Watch
) -> None:
    routing = board.family.routing_arguments(CONFIGURATION, mhz)
    board.family.router.run([*_design_arguments(board, folder), *routing, *options], folder, watch)


def _design_arguments(board: Board, folder: Path) -> list[str]:
    """What gives the router the chip, the netlist and the pins, whose file is written here."""
    family, constraints = board.family, f"pins{board.family.constraints_suffix}"
    (folder / constraints).write_bytes(board.constraints())
    part, pins = family.part_arguments(board.part), family.pin_arguments(constraints)
    return [*part, "--json", NETLIST, *pins]


def _used(board: Board, report: Json) -> Resources:
    counts = Counter({cell: count["used"] for cell, count in report["utilization"].items()})
    return board.family.used(counts)
