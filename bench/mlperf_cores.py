"""MLPerf Tiny's models on each board: simulated cycles, at the clock that place and route met.

    python bench/mlperf_cores.py DATA [--only MODEL:BOARD ...] [--no-build]

DATA holds mlperf/. Each model is compressed on 200 samples, gets the shared core that
`build --board` gives it, and must pass `verify`. --no-build leaves out the last three columns.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from mlperf_answers import read

import tritbm
from tritbm.text import table
from tritbm_hw import Accelerator
from tritbm_sim import verify

RUNS = [
    *(f"{model}:icebreaker" for model in ("keywords", "resnet")),
    *(f"keywords:{board}" for board in ("tangnano9k", "tangnano20k")),
    *(f"{model}:ulx3s" for model in ("keywords", "resnet", "people", "anomalies")),
]
SAMPLES = 4
HEADINGS = ["Model", "Board", "Core", "Accuracy", "Cycles", "LUTs, estimated", "LUTs", "MHz", "ms"]


def measure(data: Path, model: str, board: str, builds: bool) -> list[str]:
    path = data / "mlperf" / f"{model}.tflite"
    samples = read(path, np.random.default_rng(0))
    trits = 4 if model == "anomalies" else 3
    floats = tritbm.load(path, last_layer="numbers" if samples.labels is None else "classes")
    network = tritbm.compress(floats, samples.calibration, trits=trits)
    accuracy = ""
    if samples.labels is not None:
        accuracy = f"{np.mean(network.predict(samples.test) == samples.labels):.1%}"
    accelerator = Accelerator(network, board, shared=True)
    found = verify(accelerator, samples.test[:SAMPLES])
    if not found.ok:
        sys.exit(found.describe())
    cycles, luts = found.measured.latency, accelerator.estimate().resources.luts
    row = [model, board, accelerator.design.describe(), accuracy, f"{cycles:,}", f"{luts:,}"]
    if not builds:
        return [*row, "", "", ""]
    with tempfile.TemporaryDirectory() as folder:
        built = accelerator.build(folder, progress=True)
    mhz = built.clock_mhz
    return [*row, f"{built.routing.resources.luts:,}", f"{mhz:.1f}", f"{cycles / mhz / 1000:.3f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=RUNS, default=RUNS, metavar="MODEL:BOARD")
    parser.add_argument("--no-build", action="store_true")
    args = parser.parse_args()
    rows = []
    for run in args.only:
        rows.append(measure(args.data, *run.split(":"), builds=not args.no_build))
        print(*rows[-1], sep=" | ", file=sys.stderr, flush=True)
    print(table([HEADINGS, *rows]))


if __name__ == "__main__":
    main()
