"""Finds weights that another tool has already rounded, so that they can keep their codes."""

import numpy as np

from tritbm.samples import Floats

# Of a step. float32 holds a weight of several hundred steps a few times as closely.
_SLACK = 2e-4


def exact_codes(weights: Floats, largest: int) -> Floats | None:
    """The least whole numbers within ±`largest` that each column is a multiple of, if all are."""
    peaks = np.abs(weights).max(axis=0).astype(np.float64)
    peaks[peaks == 0] = 1
    # Every code that each unit's largest weight might have. A few rows rule out nearly all.
    units, tops = np.divmod(np.arange(len(peaks) * largest), largest)
    tops += 1
    for row in weights:
        codes = (row / peaks)[units] * tops
        fits = np.abs(codes - np.rint(codes)) <= _SLACK
        units, tops = units[fits], tops[fits]
        if len(units) < len(peaks):
            return None
    found, firsts = np.unique(units, return_index=True)
    return np.asarray(np.rint(weights / peaks * tops[firsts])) if len(found) == len(peaks) else None
