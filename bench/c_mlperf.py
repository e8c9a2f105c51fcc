"""MLPerf Tiny's five models as plain C, beside TFLite Micro on the same int8 files.

    pip install tflite-micro
    python bench/c_mlperf.py DATA [--models DIR] [--only NAME ...] [--cpus Cortex-M4 ...]

DATA holds mlperf/. Each model is compressed with no data and, if there are samples, to three trits.
--models takes those that mlperf_answers.py saved instead. Every packet is checked against Python's.

Times are for one sample, the best of several, on one thread of this machine. Ours is GCC's -O2,
and the peer is its own wheel, with its portable kernels. Flash is all that `NAME_run` links for a
Cortex-M4 at -O2. RAM is the stack that it takes there, and the sample. Instructions are emulated.
"""

import ctypes
import sys
import time
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from mlperf_answers import NAMES, read
from tflite_micro import runtime

import tritbm
from tritbm_hw import export_c

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.c_programs import compile_c
from support.microcontrollers import COMPILERS, run_on

MODELS = [Path(name).stem for name in NAMES if name.endswith(".tflite")]
ONLY_WHAT_IS_USED = ["-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections"]
SAMPLES = 10
FIRMWARE = """#include "m.h"
static const uint8_t sample[] = {%s};
uint32_t entry(void) {
    uint8_t packet[M_PACKET_BYTES];
    uint32_t total = 0;
    m_run(sample, packet);
    for (size_t at = 0; at < sizeof packet; at++) total += packet[at];
    return total;
}"""


def best_microseconds(run, samples):
    def timed(sample):
        started = time.process_time()
        run(sample)
        return time.process_time() - started

    return 1e6 * np.mean([min(timed(sample) for _ in range(3)) for sample in samples])


def peer(path, X):
    micro = runtime.Interpreter.from_file(str(path))
    shape = micro.get_input_details(0)["shape"]

    def run(sample):
        micro.set_input(sample.reshape(shape), 0)
        micro.invoke()

    return best_microseconds(run, X[:2])


def ours(network, X, folder, cpus):
    folder.mkdir()
    done, samples = (
        export_c(network, folder / "m.c", logits=bool(network.classes)),
        network.to_bytes(X),
    )
    expected = network.transform_fixed(X).view(np.uint8)
    compile_c("gcc", "-O2", "-shared", "-fPIC", done.source, "-o", folder / "m.so")
    library, packet = ctypes.CDLL(folder / "m.so"), ctypes.create_string_buffer(done.packet_bytes)
    for sample, answer in zip(samples, expected, strict=True):
        library.m_run(sample.tobytes(), packet)
        assert packet.raw == answer.tobytes()
    micros = best_microseconds(lambda s: library.m_run(s, packet), map(np.ndarray.tobytes, samples))
    firmware = FIRMWARE % ",".join(map(str, samples[0]))
    arguments = firmware, done.source, "-O2", *ONLY_WHAT_IS_USED
    runs = {
        cpu: run_on(cpu, folder, *arguments, counts=cpu in cpus) for cpu in {"Cortex-M4", *cpus}
    }
    assert {run.result for run in runs.values()} == {expected[0].sum()}
    sizes = runs["Cortex-M4"].flash - done.inputs, runs["Cortex-M4"].stack + done.inputs
    return *sizes, micros, [runs[cpu].instructions for cpu in cpus]


def networks(path, samples, saved):
    """By their trits, where None leaves the file's own weights."""
    for trits in (None,) if samples.calibration is None else (None, 3):
        file = saved and saved / f"{path.stem}{f'-{trits}' if trits else ''}.tritbm"
        if file and file.exists():
            yield trits, tritbm.load(file)
        else:
            data = samples.calibration if trits else None
            yield trits, tritbm.compress(tritbm.load(path), data, trits=trits)


def main():
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--models", type=Path, metavar="DIR")
    parser.add_argument("--only", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--cpus", nargs="*", choices=COMPILERS, default=["Cortex-M4"])
    args = parser.parse_args()
    headings = ["Model", "Trits", ".tflite, kB", "Flash, kB", "RAM, kB", "µs", "TFLite Micro, µs"]
    headings += [f"{cpu}, M instructions" for cpu in args.cpus]
    print("|", " | ".join(headings), "|\n" + "| --- " * len(headings) + "|")
    for name in args.only:
        path = args.data / "mlperf" / f"{name}.tflite"
        samples = read(path, np.random.default_rng(0))
        theirs = peer(path, X := samples.test[:SAMPLES])
        with TemporaryDirectory() as scratch:
            for trits, network in networks(path, samples, args.models):
                flash, ram, micros, counts = ours(network, X, Path(scratch, str(trits)), args.cpus)
                sizes = (f"{size / 1000:.1f}" for size in (path.stat().st_size, flash, ram))
                speeds = f"{micros:,.0f}", f"{theirs:,.0f}", *(f"{n / 1e6:.1f}" for n in counts)
                cells = f"`{name}`", str(trits or "As it is"), *sizes, *speeds
                print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
