"""Builds the folded MNIST examples for boards, and measures the core that each bitstream holds.

    python bench/fpga.py --data DIR [--only NAME] [-o DIR]

A rate is the clock that place and route met, over the cycles that Verilator counted at the ports
of the same exported Verilog for MNIST's 10,000 test digits. No physical board is involved.
"""

import json
import sys
from argparse import ArgumentParser
from pathlib import Path

import numpy as np

import tritbm
from tritbm.io.data.options import DataOptions
from tritbm.io.data.reading import read_data
from tritbm.labels import accuracy
from tritbm.text import table
from tritbm_cli.outcome import note
from tritbm_hw import Accelerator
from tritbm_hw.boards.build import REPORT_FILE
from tritbm_hw.boards.catalog import BOARDS
from tritbm_hw.capacity import board_resources
from tritbm_hw.export import read_export
from tritbm_hw.timing import idle_latencies, schedule, worst_case
from tritbm_sim.verification import verify

EXAMPLES = Path(__file__).parents[1] / "examples"
# Each build's model and board, and the least rates on the digits and on dense input.
BUILDS = {
    "ulx3s": ("mnist", "ulx3s", (500_000, 0)),
    "icebreaker": ("mnist", "icebreaker", (10_000, 0)),
    "narrow": ("mnist-narrow", "ulx3s", (720_000, 720_000)),
}
FINN_RATE = 356_633
DENSE_SAMPLES = 200


def simulate(network, export, samples):
    report = verify(
        network, samples, export, "verilator", directed=False, stress_cycles=0, notify=note
    )
    if not report.ok:
        sys.exit(report.describe())
    return report.measured


def measure(network, name, folder, digits):
    """One column of the table, and its rates on the digits and on dense input."""
    report, export = json.loads((folder / REPORT_FILE).read_text()), read_export(folder, network)
    design, mhz, capacity = export.design, report["clock_mhz"], BOARDS[name].chip.capacity
    test = simulate(network, export, digits.samples)
    least = network.plan.layers[0].takes.first_bytes[1]
    dense = np.random.default_rng(0).integers(least, 256, (DENSE_SAMPLES, network.inputs), np.uint8)
    dense_cycles = simulate(network, export, dense).cycles_per_sample
    alone = idle_latencies(design, digits.samples).mean()
    classes = np.asarray(network.classes)[test.outputs]
    agreeing = np.sum(classes == network.on_bytes().predict(digits.samples))
    estimate, bound = board_resources(design, BOARDS[name]), worst_case(design)
    rate, dense_rate = mhz * 1e6 / test.cycles_per_sample, mhz * 1e6 / dense_cycles
    return (rate, dense_rate), {
        "Chip": BOARDS[name].chip.name,
        "Fmax, MHz": f"{report['fmax_mhz']:.2f}",
        "Clock, MHz": f"{mhz:.2f}",
        "Cycles, simulated": f"{test.cycles:,}",
        "Cycles, estimated": f"{schedule(design, digits.samples).cycles:,}",
        "Images a second": f"{rate:,.0f}",
        "  over FINN's published rate": f"{rate / FINN_RATE:.2f}",
        "  on dense input, simulated": f"{dense_rate:,.0f}",
        "  worst case, timing model": f"{mhz * 1e6 / bound.cycles_per_sample:,.0f}",
        "Latency of the first digit, µs": f"{test.latency / mhz:.2f}",
        "  mean on an idle core, timing model": f"{alone / mhz:.2f}",
        "  longest at full rate": f"{test.worst_latency / mhz:.2f}",
        "  worst case on an idle core, timing model": f"{bound.latency / mhz:.2f}",
        "Classes equal to predict's": f"{agreeing:,} of {len(classes):,}",
        "Accuracy": f"{accuracy(classes, digits.labels, network.classes):.2%}",
        **{
            f"{title} (estimated)": (
                f"{report[key]:,} of {getattr(capacity, key):,} ({getattr(estimate, key):,})"
            )
            for key, title in zip(vars(capacity), capacity.by_name(), strict=True)
        },
    }


def main():
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds mnist/")
    parser.add_argument("--only", choices=BUILDS, action="append", help="default: all")
    parser.add_argument("--model", type=Path, help="in place of the example")
    parser.add_argument("-o", "--output", type=Path, default=Path("build/fpga"))
    parser.add_argument("--built", action="store_true", help="measure the builds that are there")
    args = parser.parse_args()

    images, labels = (next(args.data.glob(f"mnist/t10k-{n}*")) for n in ("images", "labels"))
    slow, columns = [], {}
    for name in args.only or BUILDS:
        model, board, required = BUILDS[name]
        network, folder = (
            tritbm.load(args.model or EXAMPLES / f"{model}.tritbm"),
            args.output / name,
        )
        digits = read_data(images, network, DataOptions(labels=labels))
        if not args.built:
            Accelerator(network, board).build(folder, progress=True)
        rates, columns[name] = measure(network, board, folder, digits)
        if np.less(rates, required).any():
            slow.append(name)
        print(f"{name}: {read_export(folder, network).design.describe()}")

    titles = next(iter(columns.values()))
    print(table([("", *columns), *((t, *(c[t] for c in columns.values())) for t in titles)]))
    if slow:
        sys.exit(f"Below the required rate: {', '.join(slow)}")


if __name__ == "__main__":
    main()
