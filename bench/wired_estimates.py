"""Compares `estimate --wired` with synthesis and simulation, over five different designs.

    python bench/wired_estimates.py [WORD]

Each core is synthesised as `build` does it, in a board's top level, and nextpnr's packer counts the
LUTs: the core's own, and all of them. The same Verilog is verified in Icarus, which gives its
latency. The status is 1 if a count is over 15% out, or a latency is not exact. With a word, only
the designs whose names hold it are run.
"""

import sys
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tritbm.layers import TernaryLayer
from tritbm.network import TernaryNetwork
from tritbm.text import table
from tritbm_cli.outcome import note
from tritbm_hw import Accelerator
from tritbm_hw.boards import flow
from tritbm_hw.boards.build import synthesise_board
from tritbm_hw.boards.top import CORE_INSTANCE
from tritbm_sim import verify

TOLERANCE = 0.15


def model(task, sizes, levels, density=1.0, trits=1, activation="relu"):
    """Seeded codes. `levels` are the inputs' and the hidden units'."""
    rng, layers, largest = np.random.default_rng(0), [], 3**trits // 2
    for number, (inputs, units) in enumerate(pairwise(sizes), start=2):
        codes = rng.integers(-largest, largest + 1, (inputs, units))
        codes *= rng.random(codes.shape) < density
        scales = rng.uniform(1, 2, units) / (largest * np.sqrt(inputs * density))
        kind, gives = activation, levels
        if number == len(sizes) and task != "features":
            kind, gives = (activation if task == "detect" else "identity"), 256
        biases = rng.uniform(0.2, 0.6, units)
        layers.append(TernaryLayer(codes, scales, biases, kind, levels=gives, input_levels=levels))
    if task == "detect":
        return TernaryNetwork(layers[:1], layers[1:], threshold=50_000)
    return TernaryNetwork(layers, classes=range(sizes[-1]) if task == "classify" else None)


DESIGNS = {
    "100-120-10 classifier, 1 bit": ("ulx3s", model("classify", [100, 120, 10], 2, density=0.15)),
    "6-3-6 detector, 8-bit sigmoid": (
        "ulx3s-12f",
        model("detect", [6, 3, 6], 256, activation="sigmoid"),
    ),
    "8-8-2 encoder, 8-bit ReLU, 3 trits": ("icebreaker", model("encode", [8, 8, 2], 256, trits=3)),
    "24-24-8 features, 3 levels": ("icebreaker", model("features", [24, 24, 8], 3, density=0.6)),
    "5-12-3 classifier, 4 bits, 2 trits": (
        "tangnano9k",
        model("classify", [5, 12, 3], 16, trits=2),
    ),
}


def compare(name, board_name, network):
    """One row of the table, and whether the estimate held."""
    note(f"Synthesising {name}")
    accelerator = Accelerator(network, board_name, wired=True)
    design, board, estimate = accelerator.design, accelerator.board, accelerator.estimate()
    samples = np.random.default_rng(0).integers(0, 256, (20, network.inputs), np.uint8)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        export = accelerator.export(folder / "rtl")
        found = verify(network, samples, export, "icarus", directed=False, stress_cycles=0)
        if not found.ok:
            sys.exit(found.describe())
        pll, core = board.pll(board.family.fabric.clock_mhz), export.files[0].read_bytes()
        synthesise_board(network, design, board, pll, core, folder)
        packed = flow.packed_cells(board, folder)
    core_luts = flow.count_luts_in(CORE_INSTANCE, board, packed)
    all_luts = board.family.packed_luts(list(packed.values()))
    counts = [(design.resources(board.family).luts, core_luts), (estimate.resources.luts, all_luts)]
    promised, simulated = estimate.worst_case.latency, found.measured.worst_latency
    cells = [f"{ours:,} / {real:,} ({ours / real - 1:+.0%})" for ours, real in counts]
    close = all(abs(ours / real - 1) <= TOLERANCE for ours, real in counts)
    row = [name, board.chip.name, *cells, f"{promised} / {simulated}"]
    return row, close and promised == simulated


def main():
    names = [name for name in DESIGNS if "".join(sys.argv[1:]) in name]
    rows, verdicts = zip(*(compare(name, *DESIGNS[name]) for name in names), strict=True)
    print(table([["Estimated / found", "Chip", "Core's LUTs", "With the link", "Latency"], *rows]))
    print(f"{sum(verdicts)} of {len(verdicts)} are within the tolerance.")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
