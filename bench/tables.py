"""CPU seconds to read tables, beside `pandas.read_csv`.

    python bench/tables.py [--megabytes N]

tritbm's times include checking each cell and turning it into a byte. pandas only parses.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import tritbm
from tritbm.layers import FloatLayer
from tritbm.text import table


def frames(megabytes: float) -> Iterator[tuple[str, pd.DataFrame, dict[str, str]]]:
    rng, rows = np.random.default_rng(0), int(megabytes * 1e6 / 60)
    readings = pd.DataFrame(rng.normal(size=(rows, 8)).round(4), columns=[*"abcdefgh"])
    readings["label"] = rng.choice(["ok", "worn"], rows)
    yield "8 readings and a label", readings, {}
    yield "the same, with decimal commas", readings, {"sep": ";", "decimal": ","}
    times = pd.date_range("2024-01-01", periods=rows, freq="s")
    log = readings.iloc[:, 4:].assign(time=times, mode=rng.choice(["run", "idle", "wash"], rows))
    yield "4 readings, a time, a category", log, {}
    pixels = rng.integers(0, 256, (rows // 32, 784)) * (rng.random((rows // 32, 784)) < 0.2)
    yield "784 pixels", pd.DataFrame(pixels).add_prefix("pixel "), {}


def seconds(work: Callable[..., Any], *arguments: Any, **options: Any) -> str:
    def once() -> float:
        start = time.process_time()
        work(*arguments, **options)
        return time.process_time() - start

    return f"{min(once(), once()):.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=50)
    lines = [["table", "MB", "pandas", "for a model", "for training"]]
    with tempfile.TemporaryDirectory() as folder:
        for name, frame, spelling in frames(parser.parse_args().megabytes):
            frame.to_csv(path := Path(folder, "table.csv"), index=False, **spelling)
            options = tritbm.DataOptions(scale="pixels" not in name, wants_labels=True)
            first = tritbm.read_data(path, None, options)
            layer = FloatLayer(np.zeros((first.samples.shape[1], 1)), np.zeros(1))
            model = tritbm.FloatNetwork([layer], input_format=first.input_format)
            times = [
                seconds(pd.read_csv, path, **spelling),
                seconds(tritbm.read_data, path, model),
                seconds(tritbm.read_data, path, None, options),
            ]
            lines.append([name, f"{path.stat().st_size / 1e6:.0f}", *times])
    print(table(lines))


if __name__ == "__main__":
    main()
