"""The recordings of motion and of heartbeats, divided so that the test's people are new."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

WINDOW, STRIDE = 128, 64
# De Chazal's division of the patients. The four with pacemakers are left out.
TRAINING_RECORDS = [101, 106, 108, 109, 112, 114, 115, 116, 118, 119, 122, 124]
TRAINING_RECORDS += [201, 203, 205, 207, 208, 209, 215, 220, 223, 230]
PACED_RECORDS = [102, 104, 107, 217]


def whole_windows(folder: Path) -> tuple[Any, Any]:
    """The windows (N, T, C) that lie within one activity, and their activities."""
    windows, labels = [], []
    for table in map(pd.read_csv, sorted(folder.iterdir())):
        names = sliding_window_view(table.pop("activity").fillna("").to_numpy(str), WINDOW)
        values = sliding_window_view(table.drop(columns="person").to_numpy(), WINDOW, axis=0)
        names, values = names[::STRIDE], values[::STRIDE].swapaxes(1, 2)
        whole = (names == names[:, :1]).all(axis=1) & (names[:, 0] != "")
        windows.append(values[whole])
        labels.append(names[whole, 0])
    return np.concatenate(windows), np.concatenate(labels)


def heartbeats_by_patient(path: Path) -> tuple[Any, Any, Any, Any, Any]:
    """The training beats, their classes and their patients; and the test's beats and classes."""
    with np.load(path) as file:
        X, y, records = (
            np.concatenate([file[f"{key}_train"], file[f"{key}_test"]])
            for key in ("x", "y", "record")
        )
    seen = np.isin(records, TRAINING_RECORDS)
    new = ~seen & ~np.isin(records, PACED_RECORDS)
    return X[seen], y[seen], records[seen], X[new], y[new]
