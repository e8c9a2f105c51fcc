"""What every layer makes of some samples, by the NumPy reference: all that a check may expect."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tritbm.fixed.plan import NetworkPlan
from tritbm.fixed.reference import layer_sums
from tritbm.layers.graph import sources_of
from tritbm.samples import Bytes, Integers, row_chunks


class LayerValues(NamedTuple):
    """Each layer's `sums` (N, size). `values` are the first layer's levels, then all outputs."""

    sums: list[Integers]
    values: list[NDArray[Any]]

    @property
    def outputs(self) -> list[NDArray[Any]]:
        return self.values[1:]


def layer_values(plan: NetworkPlan, samples: Bytes) -> LayerValues:
    found = LayerValues([], [plan.first_levels(samples)])
    for layer, sources in zip(plan.layers, sources_of(plan.layers), strict=True):
        sums = np.empty((len(samples), layer.output_size), np.int64)
        outputs = np.empty(sums.shape, layer.gives.dtype)
        for part in row_chunks(len(samples), layer.room):
            sums[part] = own = layer_sums(layer, *(found.values[n][part] for n in sources))
            outputs[part] = layer.outputs(own.reshape(-1, layer.units)).reshape(own.shape)
        found.sums.append(sums)
        found.values.append(outputs)
    return found
