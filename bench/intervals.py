"""Checks how often the score on new data lies inside the interval that `tritbm.fit` prints.

Each seed makes up a table of each kind, fits its first part, and scores the rest. A figure "needs"
the width of the narrowest interval about the printed score that would hold in 95% of the runs.

    python bench/intervals.py [--runs 40] [--defaults]

The networks are small and brief, unless `--defaults` is given. With `--data DIR` it instead runs
the default `fit` on `heartbeats.npz` by patient, and on the recordings in `motion/`.
"""

import time
import warnings
from argparse import ArgumentParser
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from people import STRIDE, WINDOW, heartbeats_by_patient, whole_windows
from scipy.signal import lfilter
from sklearn.metrics import accuracy_score, r2_score

import tritbm
from tritbm.encoding import ClippingWarning

ROWS, NEW_ROWS, COLUMNS = 1800, 9000, 4
BRIEF = {"hidden": [24], "epochs": 10, "pretrain_epochs": 0}

Table = tuple[Any, Any, Any]
"""Each row's offsets from its readings' usual level, its label's source row, and its group."""


def drifting(rng: np.random.Generator, memory: int, run: int) -> Table:
    """Offsets that forget in `memory` rows, and labels that last for `run` rows."""
    rows, kept = np.arange(ROWS + NEW_ROWS), 1 - 1 / memory
    kicks = rng.normal(size=(len(rows), COLUMNS))
    kicks[1:] *= np.sqrt(1 - kept**2)
    return lfilter([1], [1, -kept], kicks, axis=0), rows // run, None


def grouped(rng: np.random.Generator, count: int) -> Table:
    rows = np.arange(ROWS + NEW_ROWS)
    groups = rows // (ROWS // count)
    return rng.normal(0, 0.7, (groups.max() + 1, COLUMNS))[groups], rows, groups[:ROWS]


KINDS: dict[str, Callable[[np.random.Generator], Table]] = {
    "independent": partial(drifting, memory=1, run=1),
    "copied": partial(drifting, memory=1, run=1),
    "drifting fast": partial(drifting, memory=20, run=20),
    "drifting slowly": partial(drifting, memory=200, run=60),
    "6 groups": partial(grouped, count=6),
    "20 groups": partial(grouped, count=20),
    "100 groups": partial(grouped, count=100),
}


def one_run(kind: str, regress: bool, seed: int, settings: dict[str, Any]) -> list[float]:
    """The printed score and its interval, and the score on the new rows."""
    rng = np.random.default_rng([seed, regress])
    offsets, sources, groups = KINDS[kind](rng)
    y = (rng.normal(size=len(sources)) if regress else rng.integers(0, 2, len(sources)))[sources]
    X = offsets + rng.normal(0, 0.5, offsets.shape)
    X[:, 0] += 2 * y
    rows = rng.permutation(ROWS) // 3 if kind == "copied" else np.arange(ROWS)
    result = tritbm.fit(X[rows], y[rows], groups=groups, seed=seed, verbose=False, **settings)
    found = (r2_score if regress else accuracy_score)(y[ROWS:], result.predict(X[ROWS:]))
    score: Any = result.held_out_score
    return [score.value, score.low, score.high, found]


def study(runs: int, settings: dict[str, Any]) -> None:
    print(f"{'table':<16} {'score':<9} inside  printed  new     width  needs")
    inside = []
    for regress in False, True:
        for kind in KINDS:
            value, low, high, new = np.transpose(
                [one_run(kind, regress, seed, settings) for seed in range(runs)]
            )
            inside.append(np.mean((low <= new) & (new <= high)))
            print(
                f"{kind:<16} {'R²' if regress else 'accuracy':<9} {inside[-1]:<7.0%} "
                f"{value.mean():<8.3f} {new.mean():<7.3f} {np.median(high - low):<6.3f} "
                f"{2 * np.quantile(np.abs(new - value), 0.95):.3f}",
                flush=True,
            )
    print(f"Inside in {np.mean(inside):.1%} of all runs.")


def heartbeats(data: Path, seed: int) -> tuple[Any, float]:
    X, y, patients, new_X, new_y = heartbeats_by_patient(data / "heartbeats.npz")
    result = tritbm.fit(X, y, groups=patients, seed=seed, verbose=False)
    return result, accuracy_score(new_y, result.predict(new_X))


def motion(data: Path, seed: int) -> tuple[Any, float]:
    cutting = {"window": WINDOW, "stride": STRIDE, "label_column": "activity"}
    result = tritbm.fit(data / "motion" / "train", **cutting, seed=seed, verbose=False)
    new_X, new_y = whole_windows(data / "motion" / "test")
    return result, accuracy_score(new_y, result.predict(new_X))


def main() -> None:
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, help="default: 40, or 1 with --data")
    parser.add_argument("--defaults", action="store_true")
    parser.add_argument("--data", type=Path, help="holds heartbeats.npz and motion/")
    parser.add_argument("--only", choices=["motion", "heartbeats"])
    args = parser.parse_args()
    warnings.simplefilter("ignore", ClippingWarning)
    if args.data is None:
        study(args.runs or 40, {} if args.defaults else BRIEF)
        return
    for people in [a for a in (motion, heartbeats) if args.only in (None, a.__name__)]:
        for seed in range(args.runs or 1):
            started = time.process_time()
            result, found = people(args.data, seed)
            seconds = time.process_time() - started
            print(f"{result}\n{people.__name__}: {found:.1%} on new people, {seconds:.0f} CPU s\n")


if __name__ == "__main__":
    main()
