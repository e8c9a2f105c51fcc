"""The fixed-point arithmetic in plain NumPy: the oracle for the kernels and for the hardware."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritbm.fixed.plan import LayerPlan, NetworkPlan
from tritbm.layers import BYTE
from tritbm.layers.graph import run_graph
from tritbm.samples import Bytes, Integers, row_chunks


def layer_sums(plan: LayerPlan, *levels: Bytes) -> Integers:
    """Each source's levels (N, size) to the exact sums (N, positions · J)."""
    # Whole numbers this small are exact in float64, for which NumPy has a fast product.
    values = [source.astype(np.float64) for source in levels]
    sums = plan.geometry.sums(values, plan.codes.astype(np.float64), plan.padding_levels)
    return sums.astype(np.int64).reshape(len(sums), plan.output_size)


def layer_outputs(plan: LayerPlan, *levels: Bytes) -> NDArray[Any]:
    """Each source's levels (N, size) to uint8 levels or int32 (N, positions · J)."""
    sums = layer_sums(plan, *levels)
    return plan.outputs(sums.reshape(-1, plan.units)).reshape(sums.shape)


def anomaly_scores(outputs: Bytes, samples: Bytes, far_out_score: int) -> Integers:
    """`Σ (output − input)²` (N,), and `far_out_score` more where a sample has a byte 0 or 255."""
    scores = np.empty(len(samples), np.int64)
    for part in row_chunks(*samples.shape):
        rows = samples[part]
        scores[part] = np.square(outputs[part].astype(np.int32) - rows).sum(axis=1)
        if far_out_score:
            scores[part] += far_out_score * ((rows == 0) | (rows == BYTE.top)).any(axis=1)
    return scores


def network_outputs(plan: NetworkPlan, samples: Bytes) -> NDArray[Any]:
    """Bytes (N, I) to what the head gives: outputs (N, J), class indices (N,) or scores (N,)."""
    levels, room = plan.first_levels(samples), max(layer.room for layer in plan.layers)
    parts = row_chunks(len(levels), room)
    values = np.concatenate([run_graph(plan.layers, levels[a], layer_outputs) for a in parts])
    if plan.head == "class":
        return np.asarray(values.argmax(axis=1))
    return anomaly_scores(values, samples, plan.far_out_score) if plan.head == "score" else values
