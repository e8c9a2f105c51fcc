"""What the software expects a shared core's probes to show."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritbm.fixed.plan import LayerPlan
from tritbm.fixed.reference import layer_sums
from tritbm.layers.graph import run_graph
from tritbm.samples import Bytes, Integers, row_chunks
from tritbm_hw.design import Design
from tritbm_hw.shared.design import SharedDesign


@dataclass(frozen=True)
class TraceScript:
    """One model's `Trace` on one group of probes, with the `values` (N, E, W) of its N samples.

    `units` (E,) are those of each strobe's layer, which turn an index into a position and a unit.
    """

    stage: str
    cycles: Integers
    layers: Integers
    units: Integers
    indices: Integers
    values: Integers


def trace_scripts(design: Design, samples: Bytes) -> list[TraceScript]:
    if not isinstance(design, SharedDesign):
        return []
    plans = design.plan.layers
    sums = [np.empty((len(samples), plan.output_size), np.int64) for plan in plans]
    outputs = [np.empty(own.shape, np.int32) for own in sums]

    def run(part: slice, plan: LayerPlan, *levels: Bytes) -> NDArray[Any]:
        number, found = plans.index(plan), layer_sums(plan, *levels)
        sums[number][part] = found
        outputs[number][part] = plan.outputs(found.reshape(-1, plan.units)).reshape(found.shape)
        return outputs[number][part]

    for part in row_chunks(len(samples), max(plan.room for plan in plans)):
        run_graph(plans, design.plan.first_levels(samples[part]), partial(run, part))
    units = np.array([plan.units for plan in plans])
    return [
        TraceScript(
            stage,
            trace.cycles,
            trace.layers,
            units[trace.layers],
            trace.indices,
            trace.shown(sums if stage == "count" else outputs),
        )
        for stage, trace in design.traces.items()
    ]
