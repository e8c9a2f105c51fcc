"""CPU time of `predict` on raw readings, beside what a user would otherwise write.

    python bench/predict.py [--rows N]

A CSV goes through the command, and through pandas and `network.predict`, each in a new process. An
array goes through `network.predict`, and through scikit-learn's scaler and MLP of the same layers.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import tritbm
from tritbm.layers import FloatLayer
from tritbm.text import table

HIDDEN = (128, 64)
BY_HAND = """
import sys, numpy as np, pandas as pd, tritbm
network, frame, output = tritbm.load(sys.argv[1]), pd.read_csv(sys.argv[2]), sys.argv[3]
answers = network.predict(frame)
if "label" in frame:
    print((answers == frame["label"]).mean())
np.save(output, answers) if output.endswith("npy") else pd.Series(answers).to_csv(output)
"""


def model_for(data, rng):
    """Its weights are random, which does not change its speed."""
    known = tritbm.read_data(data, options=tritbm.DataOptions(scale=True))
    sides = [known.inputs, *HIDDEN, 2]
    layers = [
        FloatLayer(rng.normal(size=shape) / shape[0] ** 0.5, np.zeros(shape[1]), activation)
        for *shape, activation in zip(sides, sides[1:], ["relu", "relu", "identity"], strict=False)
    ]
    network = tritbm.FloatNetwork(layers, classes=["ok", "worn"], input_format=known.input_format)
    return tritbm.compress(network, data, trits=2)


def least(work, clock, times):
    def once():
        start = clock()
        work()
        return clock() - start

    return min(once() for _ in range(times))


def process_seconds(*arguments):
    def run():
        subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)

    return least(run, lambda: sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), 2)


def on_tables(rows, folder, rng):
    frame = pd.DataFrame(rng.normal(size=(rows, 8)).round(4), columns=[*"abcdefgh"])
    model_for(frame[:2000], rng).save(model := folder / "model.tritbm")
    labelled = frame.assign(label=rng.choice(["ok", "worn"], rows))
    for name, data, ending in [("", frame, "npy"), (" and a label", labelled, "csv")]:
        plain = csv.WriteOptions(quoting_style="none")
        csv.write_csv(pa.Table.from_pandas(data), path := folder / "data.csv", plain)
        command = ["predict", model, path, "-o", folder / f"ours.{ending}"]
        ours = process_seconds("-m", "tritbm_cli", *command)
        theirs = process_seconds("-c", BY_HAND, model, path, folder / f"theirs.{ending}")
        yield f"{rows:,} rows of 8 readings{name}, to .{ending}", "pandas", ours, theirs


def on_arrays(rng):
    even = rng.normal(size=(20_000, 300))
    skewed = np.where(np.arange(300) % 10, even, np.exp(4 * even))
    kinds = {"float64": even, "float32": np.float32(even), "float64, a tenth skewed": skewed}
    for name, X in kinds.items():
        with warnings.catch_warnings(action="ignore"):
            network, peer = model_for(X[:1000], rng), MLPClassifier(HIDDEN, max_iter=1)
            peer = make_pipeline(StandardScaler(), peer).fit(X[:1000], X[:1000, 1] > 0)
            for other, work in [("scaler and MLP", peer), ("MLP alone", peer[-1])]:
                times = (
                    least(partial(a.predict, X), time.process_time, 5) for a in (network, work)
                )
                yield f"20,000 × 300 of {name}", other, *times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000, metavar="N")
    rng, lines = np.random.default_rng(0), [["data", "peer", "tritbm, ms", "peer, ms"]]
    with tempfile.TemporaryDirectory() as folder:
        found = [*on_arrays(rng), *on_tables(parser.parse_args().rows, Path(folder), rng)]
    print(table(lines + [[*row[:2], *(f"{1000 * a:,.0f}" for a in row[2:])] for row in found]))


if __name__ == "__main__":
    main()
