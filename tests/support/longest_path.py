"""A second opinion on a Gowin build's clock, which shares no code with `build`.

It searches `routed.sdf` pin by pin, and takes any delay that is missing from Apicula's database.
"""

import re
import sys
from collections import Counter, defaultdict
from functools import cache
from importlib import resources
from pathlib import Path

from apycula import chipdb

_DIES = {"GW1NR-9C": ("GW1N-9C", "C6/I5"), "GW2AR-18C": ("GW2A-18C", "C8/I7")}


def _slowest_ps(text):
    return max(
        float(n) for triple in re.findall(r"\(([-\d.:]+)\)", text) for n in triple.split(":")
    )


def longest_path_mhz(sdf, chip):
    """The clock that the slowest path to any register of the core allows, with no skew."""
    die, grade = _DIES[chip]
    timing = chipdb.load_chipdb(str(resources.files("apycula") / f"{die}.msgpack.xz")).timing[grade]
    before, kinds, setups, wired = defaultdict(list), {}, {}, []
    for line in Path(sdf).read_text().replace("\\", "").splitlines():
        word, *rest = line.split()
        if word == "(CELLTYPE":
            kind = rest[0].strip('")')
        elif word == "(INSTANCE":
            cell = rest[0][:-1]
            kinds[cell] = kind
        elif word == "(INTERCONNECT":
            wired.append((rest[0], rest[1], _slowest_ps(line)))
        elif word == "(IOPATH":
            source = None if rest[0].startswith("CLK") else f"{cell}/{rest[0]}"
            before[f"{cell}/{rest[1]}"].append((source, _slowest_ps(line)))
        elif word == "(SETUPHOLD":
            setups[f"{cell}/{rest[1][:-1]}"] = _slowest_ps(rest[4])

    for source, sink, ps in wired:
        before[sink].append((source, ps))
        cell, pin = sink.rsplit("/", 1)
        if kinds[cell].startswith("LUT"):
            if ram := re.fullmatch(r"(.*)_LUT\d", cell):
                before[f"{ram[1]}/RAD[{pin[1]}]"].append((source, ps))
            through = 1000 * max(timing["lut"][f"{'abcd'[int(pin[1])]}_f"])
            if sink not in dict(before[f"{cell}/F"]):
                before[f"{cell}/F"].append((sink, through))
        elif kinds[cell] == "SP" and pin in ("CEB", "RESETB"):
            setups.setdefault(sink, 1000 * max(timing["bram"][f"clkb_{pin.lower()}_set"]))
        elif kinds[cell].startswith("RAM16") and pin.startswith("DI"):
            setups.setdefault(sink, 1000 * max(timing["sram"]["clk_di_set"]))

    @cache
    def arrival_ps(pin):
        if pin is None:
            return 0
        return max((arrival_ps(source) + ps for source, ps in before[pin]), default=-float("inf"))

    # The few registers on another clock run from the crystal.
    clocks = {sink[:-4]: source for source, sink, _ in wired if sink.endswith("/CLK")}
    ((core, _),) = Counter(clocks.values()).most_common(1)
    ends = [pin for pin in setups if clocks.get(pin.rsplit("/", 1)[0], core) == core]
    return 1e6 / max(arrival_ps(pin) + setups[pin] for pin in ends)


if __name__ == "__main__":
    print(f"{longest_path_mhz(*sys.argv[1:]):.2f} MHz")
