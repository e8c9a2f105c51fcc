"""Compares an imported network with what its own framework answers."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritbm.errors import InputError
from tritbm.io.weights.outline import Outline
from tritbm.io.weights.steps import Quantiser
from tritbm.io.weights.tensors import Tensor
from tritbm.notices import Notify
from tritbm.samples import Floats

SAMPLES = 8

TOLERANCE = 1e-3
"""Of the largest output: far above float32's rounding, and far below any misreading."""

COARSE_TOLERANCE = 0.05
"""Half precision, and sums that a quantiser rounds the other way, are off by up to this much."""

_STRAY_LEVELS = 4


def run_runner(run: Callable[[], Any], name: str, report: Notify) -> Any:
    """What `run` gives, or None if the runner fails on a file that we could read."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return run()
    except Exception as error:  # Each runner has exceptions of its own, with no common class.
        cause = (str(error).splitlines() or [type(error).__name__])[0][:120]
        report(f"the import is not checked, as {name} cannot run the file ({cause}).")
        return None


def file_inputs(outline: Outline, count: int) -> tuple[NDArray[Any], Floats]:
    """Samples for a check, in the input's own type, and the numbers that they stand for."""
    samples, dtype = probes(count, outline.inputs), np.dtype(outline.input_type)
    first = next(iter(outline.stages[0].steps), None)
    if dtype.kind in "iu" and isinstance(first, Quantiser):
        levels = np.random.default_rng(0).integers(0, first.count, samples.shape)
        values = np.float32((levels + first.first) * first.spacing)
        return (levels + np.iinfo(dtype).min).astype(dtype), np.asarray(values)
    given = (100 * np.abs(samples).clip(0, 1) if dtype.kind in "iu" else samples).astype(dtype)
    return given, given.astype(np.float32)


def probes(count: int, inputs: int) -> Floats:
    """Samples (count, inputs) for a check: every other one lies in 0…1, and the rest are signed."""
    random = np.random.default_rng(0)
    samples = random.standard_normal((count, inputs), np.float32)
    samples[::2] = random.random(samples[::2].shape, np.float32)
    return samples


def wrong_numbers(
    outline: Outline, ours: Floats, theirs: Any, tolerance: float
) -> NDArray[np.bool_]:
    """Marks each sample (N,) whose outputs (N, J) differ."""
    theirs = np.asarray(theirs, np.float64)
    if theirs.size != ours.size:
        return np.ones(len(ours), bool)
    errors = np.abs(ours - theirs.reshape(ours.shape)).max(axis=1)
    allowed = tolerance * max(np.abs(ours).max(), 1e-3)
    for step in () if outline.exact else outline.stages[-1].steps:
        # A runner in whole numbers rounds each layer in its own way, which adds up to a few levels.
        allowed += _STRAY_LEVELS * step.spacing if isinstance(step, Quantiser) else 0
    return np.asarray(~(errors <= allowed))


def wrong_answers(
    output: Tensor, outline: Outline, ours: Floats, theirs: Any, tolerance: float
) -> NDArray[np.bool_]:
    """Marks each sample (N,) whose numbers differ, or whose class lacks about our top logit."""
    if output.holds == "values":
        return wrong_numbers(outline, ours, theirs, tolerance)
    rows = np.reshape(theirs, (len(ours), -1))
    chosen = rows == (output.classes if output.holds == "labels" else rows.max(1, keepdims=True))
    # One logit is that of the second class, against 0 for the first.
    logits = np.pad(ours, ((0, 0), (1, 0))) if ours.shape[1] == 1 else ours
    best = np.where(chosen, logits, -np.inf).max(axis=1)
    return np.asarray(logits.max(axis=1) - best > tolerance * np.abs(logits).max())


def require_agreement(outline: Outline, wrong: NDArray[np.bool_], runner: str) -> None:
    # A runner's own rounding can put a sum across a quantiser's edge, and later layers can magnify
    # that. A misreading shows on nearly every sample.
    if wrong.mean() > outline.is_quantised / 2:
        raise InputError(
            f"as tritbm reads it, it does not answer as {runner} does, on {wrong.sum()} of "
            f"{len(wrong)} random samples. Export it in another format."
        )
