"""Puts many faults into one core, each behind a switch, so that it is compiled only once.

In a simulator, switch `k` is on if the file `fault_k` exists. For Yosys it is an undriven wire.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from fault_parts.mutants import Mutant
from tritbm_hw.export import Export
from tritbm_sim.backends.base import Subject
from tritbm_sim.backends.verilator import VerilatorBackend
from tritbm_sim.mismatch import MismatchError
from tritbm_sim.scoreboard import Receipt
from tritbm_sim.script import Script

_SWITCH = """
`ifdef YOSYS
  wire {0};
`else
  integer file_{0};
  initial file_{0} = $fopen("{0}", "r");
  wire {0} = file_{0} != 0;
`endif"""


def with_switches(verilog: str, mutants: Sequence[Mutant]) -> str:
    """Faults that share a place are put in one after another."""
    sites: dict[tuple[int, str], str] = {}
    additions: dict[int, str] = defaultdict(str)
    for number, mutant in enumerate(mutants):
        switch, site = f"fault_{number}", (mutant.start, mutant.sound)
        end_of_ports = verilog.rindex("\n);", 0, mutant.start) + len("\n);")
        additions[end_of_ports] += _SWITCH.format(switch)
        on, off = mutant.changed, sites.get(site, mutant.sound)
        if mutant.wire:
            # Each side gets a wire, or an unsigned fault would make the sound side unsigned too.
            line = verilog.rindex("\n", 0, verilog.rindex("assign", 0, mutant.start))
            for side, value in [("on", on), ("off", off)]:
                additions[line] += (
                    f"\n  wire [$bits({mutant.wire}) - 1:0] {switch}_{side} = {value};"
                )
            on, off = f"{switch}_on", f"{switch}_off"
        sites[site] = f"{switch} ? ({on}) : ({off})"
    edits = sites | {(start, ""): text for start, text in additions.items()}
    for (start, sound), text in sorted(edits.items(), reverse=True):
        verilog = verilog[:start] + text + verilog[start + len(sound) :]
    # Initial contents cannot depend on a switch, so Yosys too gets each ROM as a case statement.
    return re.sub(r"(?m)^(  `ifn?def) YOSYS", r"\1 NEVER", verilog)


class Switchboard:
    """`core` with all of `mutants` in it, compiled in `folder`. Its Verilog file is replaced."""

    def __init__(self, core: Export, mutants: Sequence[Mutant], folder: Path) -> None:
        self.verilog = with_switches(core.files[0].read_text(), mutants)
        core.files[0].write_text(self.verilog)
        self.backend = VerilatorBackend(Subject(core.design, core), folder)
        # The scripts that the last `play` got through.
        self.passed = 0

    def play(self, scripts: Sequence[Script], fault: int | None) -> MismatchError | None:
        """A fault that stopped the simulator would raise, and so never counts as caught."""
        switch = self.backend.folder / f"fault_{fault}"
        switch.touch()
        self.passed = 0
        try:
            self.backend.play(scripts, self)
        except MismatchError as caught:
            return caught
        finally:
            switch.unlink()
        return None

    def receive(self, receipt: Receipt) -> None:
        """Only the verdict matters."""

    def end_episode(self, cycles: int) -> None:
        self.passed += 1
