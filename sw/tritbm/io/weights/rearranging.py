"""Rearranges a quantised network's stages, so that a quantiser follows each layer's sums."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

import numpy as np

from tritbm import limits
from tritbm.io.weights.outline import Outline
from tritbm.io.weights.stages import Stage
from tritbm.io.weights.steps import Affine, Linear, Quantiser, Step, common_width
from tritbm.layers import BYTE
from tritbm.layers.geometry import Concatenation, MaxPool, SumPool


def rearranged(outline: Outline) -> tuple[Stage, ...]:
    """Stages that give the same answers, of which a classifier's last is a linear layer."""
    stages = list(outline.stages)
    readers = Counter(source for stage in stages for source in stage.sources)
    for number, stage in enumerate(outline.stages):
        if stage.linear and readers[source := stage.sources[0]] == 1:
            for change in (_quantised_before_pooling, _averaged_by_weights):
                stages[source], stages[number] = change(stages[source], stages[number])
    return _ending_in_logits(stages) if outline.answer == "classes" else tuple(stages)


def _quantised_before_pooling(below: Stage, pool: Stage) -> tuple[Stage, Stage]:
    """The greatest level is that of the greatest sum, as long as no step between them falls."""
    at = last_quantiser(pool.steps)
    is_pool = pool.linear is not None and isinstance(pool.linear.geometry, MaxPool)
    if at is None or not is_pool or last_quantiser(below.steps) is not None:
        return below, pool
    moved = pool.steps[: at + 1]
    falls = any(isinstance(step, Affine) and np.min(step.scales) < 0 for step in moved)
    if falls or pool.shape[2] % common_width(moved):
        return below, pool
    return below.then(*moved), replace(pool, steps=pool.steps[at + 1 :])


def _averaged_by_weights(pool: Stage, top: Stage) -> tuple[Stage, Stage]:
    """A dense layer can weigh the inputs of an average that no quantiser follows."""
    geometry = pool.linear and pool.linear.geometry
    is_dense = top.linear is not None and top.linear.geometry.is_dense
    if not (isinstance(geometry, SumPool) and top.linear and is_dense) or pool.steps:
        return pool, top
    (inputs,), units = geometry.input_sizes, top.size
    limits.check_layer(inputs, units)
    # The padding gets a row of its own, which is then left out.
    weights = np.zeros((inputs + 1, units))
    rows = geometry.windows(np.arange(inputs)[None], inputs)
    shares = top.linear.weights.reshape(*geometry.output_area, 1, 1, -1, units)
    np.add.at(weights, rows[0], shares.astype(np.float64) / geometry.taps)
    return Stage(geometry.shape, None, pool.sources), replace(
        top, linear=Linear.dense(weights[:-1])
    )


def _ending_in_logits(stages: Sequence[Stage]) -> tuple[Stage, ...]:
    *lower, last = stages
    # One quantiser for all the logits only makes ties of them.
    top = last.steps[-1] if last.steps else None
    if isinstance(top, Quantiser) and last.size > top.width == 1:
        last = replace(last, steps=last.steps[:-1])
    if last.linear and is_linear(last) and (last.size > 1 or last.linear.geometry.is_dense):
        return (*lower, last)
    logits = Linear.passing(last.shape, dense=True)
    return (*lower, last, Stage(logits.shape, logits, (len(lower),)))


def is_linear(stage: Stage) -> bool:
    return all(isinstance(step, Affine) for step in stage.steps)


def keeps_levels(stage: Stage) -> bool:
    """Whether it only chooses among its sources' levels, and so needs no quantiser."""
    chooses = stage.linear is None or isinstance(stage.linear.geometry, MaxPool | Concatenation)
    return bool(stage.sources) and chooses and is_linear(stage)


def last_quantiser(steps: Sequence[Step]) -> int | None:
    """The position of a quantiser that a byte holds, and that only affine steps follow."""
    at = len(steps) - 1 - len(list(takewhile(lambda a: isinstance(a, Affine), reversed(steps))))
    step = steps[at] if at >= 0 else None
    return at if isinstance(step, Quantiser) and 2 <= step.count <= BYTE.count else None
