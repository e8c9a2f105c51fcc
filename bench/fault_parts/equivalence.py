"""Decides whether a fault shows at a core's ports, for any inputs at all and for all time."""

import math
import re
import shutil
import time
from enum import Enum
from pathlib import Path

from fault_parts.miter import PORTS, miter
from tritbm.errors import MissingToolError
from tritbm_hw.chips.tools import YOSYS
from tritbm_hw.design import Design
from tritbm_sim.backends.tools import run_tool

OBSERVER = Path(__file__).with_name("observer.v")
ABC = "berkeley-abc"
_RISEN = re.compile(r"Output (\d+) of miter .* was asserted")
_SEARCH_CYCLES, _SEARCH_SECONDS = 80, 10
_SCALE_MODULE = re.compile(r"^module \w+__scale\(.*?^endmodule", re.MULTILINE | re.DOTALL)
_SUMS = re.compile(r"input .*\b(i_payload\w*)")
_TOTAL = re.compile(r"\b(total_\d+) <= .*;")


class Verdict(Enum):
    EQUIVALENT = "proved equivalent"
    DIFFERENT = "changes behaviour"
    UNDECIDED = "undecided"


class Prover:
    """Takes the Verilog of a `Switchboard`. State with no initial value starts at 0."""

    def __init__(self, design: Design, verilog: str, folder: Path, seconds: int) -> None:
        if shutil.which(ABC) is None:
            raise MissingToolError(f"{ABC} is not on PATH. Install it: `sudo apt install {ABC}`.")
        self.folder, self.seconds = folder, seconds
        self.whole = _gates(design, verilog, folder)
        self.cut = _gates(design, _SCALE_MODULE.sub(_without_multipliers, verilog), folder)

    def decide(self, fault: int, module: str) -> Verdict:
        """Sequential equivalence of the sound core and the core with that one switch on."""
        if "scale" not in module.split("."):
            verdict = self._compare(self.cut, fault)
            # With the multipliers cut out, a difference may be one that no real product can cause.
            if verdict is not Verdict.DIFFERENT:
                return verdict
        return self._compare(self.whole, fault)

    def _compare(self, gates: str, fault: int) -> Verdict:
        """Lets the cores differ in one more register each time that a run shows them to."""
        apart: set[str] = set()
        deadline = time.monotonic() + self.seconds
        while (left := math.ceil(deadline - time.monotonic())) > 0:
            netlist, watched = miter(gates, fault, apart)
            (self.folder / "miter.blif").write_text(netlist)
            # A bounded search finds a difference sooner. Reachability proves that there is none.
            said = self._abc(f"bmc3 -F {_SEARCH_CYCLES} -T {min(left, _SEARCH_SECONDS)}")
            if not _RISEN.search(said):
                said = self._abc(f"scorr; dc2; pdr -t -T {left}")
            if "Property proved" in said:
                return Verdict.EQUIVALENT
            if risen := _RISEN.search(said):
                if watched[int(risen[1])] == PORTS:
                    return Verdict.DIFFERENT
                apart.add(watched[int(risen[1])])
        return Verdict.UNDECIDED

    def _abc(self, script: str) -> str:
        return run_tool(
            [ABC, "-c", f"read_blif miter.blif; strash; scleanup; {script}"], self.folder
        )


def _without_multipliers(scale: re.Match[str]) -> str:
    """The sums that go in are compared, and both cores get the same arbitrary totals back.

    A solver cannot see that two multipliers agree when they differ in what they hold while idle.
    """
    wires = [f"wire [$bits({total}) - 1:0] free_{total};" for total in _TOTAL.findall(scale[0])]
    sums = ", ".join(_SUMS.findall(scale[0]))
    wires.append(f"wire [$bits({{{sums}}}):0] watched = i_valid ? {{{sums}, 1'b1}} : 1'b0;")
    body = _TOTAL.sub(r"\1 <= free_\1;", scale[0])
    return body.removesuffix("endmodule") + "\n".join([*wires, "endmodule"])


def _gates(design: Design, verilog: str, folder: Path) -> str:
    (folder / "core.v").write_text(verilog)
    shutil.copy(OBSERVER, folder)
    script = [
        f"read_verilog -sv core.v {OBSERVER.name}",
        f"chparam -set IN_BYTES {design.in_bytes} -set OUT_BYTES {design.out_bytes} observer",
        "hierarchy -top observer; proc; setattr -mod -unset keep_hierarchy; flatten",
        "expose -input w:*.fault_* w:*_on %d w:*_off %d w:*.free_total_* %u",
        "expose w:*.watched",
        "memory_collect; memory_map; setundef -zero -undriven -init; opt_expr; opt_clean",
        "techmap; opt_expr; dffunmap; setundef -zero -undriven -init; opt_clean -purge",
        "write_blif -noalias gates.blif",
    ]
    YOSYS.run(["-q", "-p", "; ".join(script)], folder)
    return (folder / "gates.blif").read_text()
