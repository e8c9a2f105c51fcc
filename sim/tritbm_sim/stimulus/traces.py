"""What the software expects of probes that serve every layer in turn."""

from dataclasses import dataclass

import numpy as np

from tritbm.samples import Bytes, Integers
from tritbm_hw.design import Design
from tritbm_hw.layer_values import layer_values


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
    if not design.traces:
        return []
    found = layer_values(design.plan, samples)
    units = np.array([plan.units for plan in design.plan.layers])
    return [
        TraceScript(
            stage,
            trace.cycles,
            trace.layers,
            units[trace.layers],
            trace.indices,
            trace.shown(found.sums if stage == "count" else found.outputs),
        )
        for stage, trace in design.traces.items()
    ]
