"""Plots accuracy on MNIST against six-input LUTs, for several sizes, beside published designs.

    python bench/wired_curve.py --data DIR [-o DIR] [--luts 800,1400] [--plot FILE] [--validation]

Each size is trained once, with seed 0, unless its model is already in `-o`. The example's size is
the example itself. Yosys's `synth_xilinx` counts each core's cells; nothing is placed or routed.
With `--validation` the test digits are never scored: the last 10,000 training digits take their
place.
"""

import sys
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

from wired_parts.plot import Point, plot_sizes
from wired_parts.synthesis import STOCK_XILINX, count_cells, lut_sites

import tritbm
from tritbm.labels import accuracy
from tritbm.text import table
from tritbm_hw import Accelerator
from tritbm_papers.datasets import read_mnist

EXAMPLE = Path(__file__).parents[1] / "examples" / "mnist-wired-lut6.tritbm"
EXAMPLE_LUTS = 2_040
# For each value of `--luts`, the epochs. Some get fewer than the example, only to save time.
SIZES = {750: 40, 1_200: 40, EXAMPLE_LUTS: 60, 4_000: 30, 10_000: 60}
HELD_OUT = 10_000


def model(luts, digits, args):
    if luts == EXAMPLE_LUTS and not args.validation:
        return tritbm.load(EXAMPLE)
    path = args.output / f"{'validation' if args.validation else 'mnist'}-{luts}.tritbm"
    if not path.exists():
        recipe = {"lut_inputs": 6, "warp": 0.1, "validation_fraction": 0}
        X, y = digits.images.reshape(-1, *digits.shape), digits.labels
        tritbm.fit(X, y, luts=luts, epochs=SIZES.get(luts, 40), **recipe).save(path)
    return tritbm.load(path)


def measure(luts, network, digits, cache):
    """A model's point in the plot, and its row of the table."""
    accelerator = Accelerator(network, wired=True, lut_inputs=6)
    estimate = accelerator.estimate()
    percent = 100 * accuracy(network.predict(digits.images), digits.labels, network.classes)
    with TemporaryDirectory() as folder:
        export = accelerator.export(folder)
        cells = count_cells(export.files, export.top, STOCK_XILINX, cache)
    if blocks := [cell for cell in cells if cell.startswith(("DSP", "RAMB"))]:
        sys.exit(f"The core of {luts:,} LUTs has {blocks}, which would hide some of its size.")
    registers = sum(count for cell, count in cells.items() if cell.startswith("FD"))
    counts = lut_sites(cells), estimate.resources.luts, cells["CARRY4"], registers
    row = [f"{luts:,}", network.shape, f"{percent:.2f}%", *(f"{count:,}" for count in counts)]
    return Point(f"{counts[0]:,}", percent, counts[0]), [*row, f"{estimate.worst_case.latency}"]


def main():
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("--data", type=Path, required=True, help="the folder that holds mnist/")
    add("--luts", type=lambda text: list(map(int, text.split(","))), default=list(SIZES))
    add("-o", "--output", type=Path, default=Path("build/wired"))
    add("--plot", type=Path, help="default: wired-luts.png in the output folder")
    add("--validation", action="store_true", help="score held-out training digits, for tuning")
    args = parser.parse_args()
    args.output.mkdir(parents=True, exist_ok=True)

    digits = read_mnist(args.data / "mnist")
    training, scored = digits.train, digits.test
    if args.validation:
        training, scored = training[:-HELD_OUT], training[-HELD_OUT:]
    measured = (measure(n, model(n, training, args), scored, args.output) for n in args.luts)
    points, rows = zip(*measured, strict=True)
    titles = (
        "--luts",
        "Network",
        "Accuracy",
        "LUT6s",
        "Estimated",
        "CARRY4s",
        "Flip-flops",
        "Cycles",
    )
    print(table([titles, *rows]))
    plot_sizes(points, args.plot or args.output / "wired-luts.png")


if __name__ == "__main__":
    main()
