"""Times `fit --wired` and `estimate --wired` at one size, and at ten times that size.

    python bench/wired_scaling.py --data DIR [--lut-inputs 6] [--luts 3000]

`fit` learns from MNIST's first training digits. A dense network has seeded codes and 4-bit values.
Times are CPU seconds inside Python, once the kernels are compiled, so no start-up flatters a ratio.
"""

import time
from argparse import ArgumentParser
from pathlib import Path

from wired_estimates import model

import tritbm
from tritbm.text import table
from tritbm_hw import Accelerator
from tritbm_papers.datasets import read_mnist

DIGITS, EPOCHS = 15_000, 4


def timed(work):
    started = time.process_time()
    return work(), time.process_time() - started


def change(before, after):
    return f"{round(before, 2):,} → {round(after, 2):,} ({after / before:.1f}×)" if before else ""


def main():
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds mnist/")
    parser.add_argument("--lut-inputs", type=int, default=4)
    parser.add_argument("--luts", type=int, default=3000, help="the smaller size")
    args = parser.parse_args()
    training = read_mnist(args.data / "mnist").train
    images, labels = training.images.reshape(-1, *training.shape), training.labels
    shaped = {"wired": True, "lut_inputs": args.lut_inputs}

    def measure(digits, luts):
        X, y = images[:digits], labels[:digits]
        settings = shaped | {"luts": luts, "epochs": EPOCHS, "verbose": False}
        network, fit = timed(lambda: tritbm.fit(X, y, **settings).network)
        found, estimate = timed(lambda: Accelerator(network, **shaped).estimate())
        return digits, found.resources.luts, fit, estimate

    def dense(inputs, units):
        network = model("classify", [inputs, units, 4], levels=16)
        found, estimate = timed(lambda: Accelerator(network, **shaped).estimate())
        return None, found.resources.luts, None, estimate

    measure(500, 1000)
    sizes = [(DIGITS, args.luts), (DIGITS, 10 * args.luts), (DIGITS // 10, args.luts)]
    small, large, few = (measure(*size) for size in sizes)
    narrow = dense(100, 30)
    pairs = {
        "LUTs to train for": (small, large),
        "digits": (few, small),
        "units of a dense layer": (narrow, dense(100, 300)),
        "codes, with more inputs too": (narrow, dense(316, 95)),
    }
    rows = [[name, *map(change, *pair)] for name, pair in pairs.items()]
    print(table([["Ten times the", "Digits", "LUTs", "fit, s", "estimate, s"], *rows]))


if __name__ == "__main__":
    main()
