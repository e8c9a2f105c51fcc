"""Runs a chain of layer plans on the CPU, bit for bit as the hardware does.

A *path* is one version of the kernel. All give the same bytes, and the fastest is the default.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from tritbm.errors import InputError
from tritbm.fixed.jit import target_features
from tritbm.fixed.plan import LayerPlan
from tritbm.fixed.reference import layer_outputs
from tritbm.fixed.simd.instructions import INSTRUCTION_SETS
from tritbm.fixed.simd.layer import PackedLayer
from tritbm.fixed.simd.sums import BLOCK
from tritbm.fixed.threads import share, thread_count
from tritbm.layers.graph import is_dense_chain, run_graph
from tritbm.samples import Bytes, row_chunks

# In products of an input and a code. Less work is not worth waking a thread for, and more would
# leave a thread idle at the end, and hold more of the hidden layers' output in memory.
_LEAST_PART = 1 << 26
_GREATEST_PART = 1 << 29

_packed: WeakKeyDictionary[LayerPlan, dict[str, PackedLayer]] = WeakKeyDictionary()


@cache
def available_paths() -> tuple[str, ...]:
    """The paths that numba's target CPU can run, fastest first."""
    features = target_features()
    return tuple(name for name, isa in INSTRUCTION_SETS.items() if isa.features <= features)


def run_layers(plans: Sequence[LayerPlan], samples: Bytes, path: str | None = None) -> NDArray[Any]:
    """The last layer's output (N, J) for input levels `samples` (N, I), as its plan `gives` it."""
    if not is_dense_chain(plans):
        parts = row_chunks(len(samples), max(plan.room for plan in plans))
        return np.concatenate([run_graph(plans, samples[a], layer_outputs) for a in parts])
    path = path or available_paths()[0]
    layers, work = [], 0
    for plan in plans:
        layers.append(layer := _layer(plan, path))
        work += len(samples) * layer.work
    if work < 2 * _LEAST_PART:
        for layer in layers:
            samples = layer.run(samples)
        return samples
    return _run_in_parts(layers, samples, work)


def _run_in_parts(layers: Sequence[PackedLayer], samples: Bytes, work: int) -> NDArray[Any]:
    *hidden, last = layers
    out = np.empty((len(samples), last.units), last.dtype)

    def run_part(part: slice) -> None:
        values = samples[part]
        for layer in hidden:
            values = layer.run(values)
        last.run(values, out[part])

    # Whole blocks in each part, and as many parts for each thread.
    threads = min(thread_count(), work // _LEAST_PART)
    parts = math.ceil(work / (_GREATEST_PART * threads)) * threads
    size = math.ceil(len(samples) / (parts * BLOCK)) * BLOCK
    share(run_part, (slice(at, at + size) for at in range(0, len(samples), size)), threads)
    return out


def _layer(plan: LayerPlan, path: str) -> PackedLayer:
    """The plan in the path's own layout, which is kept for as long as the plan lives."""
    try:
        return _packed[plan][path]
    except KeyError:
        pass
    if path not in available_paths():
        raise InputError(f"this CPU has no path {path!r}. Take {' or '.join(available_paths())}.")
    layer = PackedLayer(plan, INSTRUCTION_SETS[path])
    return _packed.setdefault(plan, {}).setdefault(path, layer)
