"""Builds the wired examples for the ULX3S, measures them, and plots them beside published designs.

    python bench/wired.py --data DIR [-o DIR] [--model FILE] [--plot FILE]

A model is built into its own folder under `-o`, unless its build is already there. The accuracy and
the cycles are those of that build's Verilog, on Verilator, for MNIST's 10,000 test digits. The
clock is one that place and route met. No physical board is involved.
"""

import json
import os
import subprocess
import sys
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from wired_parts.plot import Point, plot_rates

import tritbm
from tritbm.io.data.options import DataOptions
from tritbm.io.data.reading import read_data
from tritbm.labels import accuracy
from tritbm.text import table
from tritbm_cli.outcome import note
from tritbm_hw import Accelerator
from tritbm_hw.boards.build import REPORT_FILE
from tritbm_hw.boards.catalog import ULX3S
from tritbm_hw.export import read_export
from tritbm_sim import verify

EXAMPLES = Path(__file__).parents[1] / "examples"
MODELS = [EXAMPLES / "mnist-wired-small.tritbm", EXAMPLES / "mnist-wired.tritbm"]


def build_report(network, folder):
    path = folder / REPORT_FILE
    if not path.exists() or json.loads(path.read_text())["model_sha256"] != network.sha256:
        Accelerator(network, ULX3S, wired=True).build(folder, progress=True)
    return json.loads(path.read_text())


def export_seconds(model):
    """The CPU time of the whole command, from the start of Python."""
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "tritbm_cli", "export", model, "--wired", "-o", folder]
        before = os.times()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        after = os.times()
    return (
        after.children_user + after.children_system - before.children_user - before.children_system
    )


def measure(model, data, output):
    """A model's point in the plot, and its column of the table."""
    network, folder = tritbm.load(model), output / model.stem
    images, labels = (next(data.glob(f"mnist/t10k-{n}*")) for n in ("images", "labels"))
    digits = read_data(images, network, DataOptions(labels=labels))
    report, export = build_report(network, folder), read_export(folder, network)
    found = verify(network, digits.samples, export, "verilator", stress_cycles=20_000, notify=note)
    if not found.ok:
        sys.exit(found.describe())
    note(found.describe())
    run, mhz = found.measured, report["clock_mhz"]
    correct = accuracy(np.asarray(network.classes)[run.outputs], digits.labels, network.classes)
    period = run.cycles_per_sample
    return Point(model.stem, 100 * correct, millions=mhz / period), {
        "Network": network.shape,
        "Non-zero codes": f"{sum(np.count_nonzero(a.codes) for a in network.layers):,}",
        "Accuracy": f"{correct:.2%}",
        "Cycles an image, with filling": f"{period:g}",
        "Images a second, millions": f"{mhz / period:.1f}",
        "Fmax, MHz": f"{report['fmax_mhz']:.1f}",
        "Latency": f"{run.worst_latency} cycles, {1000 * run.worst_latency / mhz:.0f} ns",
        "The core's own LUT4s": f"{report['core_luts']:,}",
        "  estimated": f"{export.design.resources(ULX3S.family).luts:,}",
        "  with the link": f"{report['luts']:,}",
        "Block RAMs and DSPs": f"{report['brams']} and {report['dsps']}",
        "Sides of thresholds verified": str(found.threshold_sides),
        "Export, CPU seconds": f"{export_seconds(model):.0f}",
    }


def main():
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds mnist/")
    parser.add_argument("--model", type=Path, action="append", help="default: both examples")
    parser.add_argument("-o", "--output", type=Path, default=Path("build/wired"))
    parser.add_argument("--plot", type=Path, help="default: wired.png in the output folder")
    args = parser.parse_args()

    measured = [measure(model, args.data, args.output) for model in args.model or MODELS]
    points, columns = zip(*measured, strict=True)
    rows = [(title, *(column[title] for column in columns)) for title in columns[0]]
    print(table([("", *(point.name for point in points)), *rows]))
    plot_rates(points, args.plot or args.output / "wired.png")


if __name__ == "__main__":
    main()
