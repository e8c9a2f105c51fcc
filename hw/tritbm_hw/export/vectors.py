"""The samples that an export's testbench plays, and what each layer makes of them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tritbm.fixed.plan import LayerPlan, NetworkPlan
from tritbm.fixed.reference import layer_sums
from tritbm.layers.graph import run_graph
from tritbm.samples import Bytes, Integers
from tritbm_hw.design import Design
from tritbm_hw.timing import worst_case

MOST_FROM_DATA = 64
# The random samples fill the first many cycles, and up to the second while they light new inputs.
_FEWEST_CYCLES, _MOST_CYCLES = 256, 30_000
# They are chosen from a pool, which takes about this many products to compute.
_POOL_PRODUCTS, _LARGEST_POOL = 2 * 10**8, 512


class Vectors(NamedTuple):
    """`samples` (N, I), the first `from_data` of them the user's. `values` begins with their levels."""

    samples: Bytes
    from_data: int
    sums: list[Integers]
    values: list[NDArray[Any]]

    @property
    def lit_share(self) -> float:
        """Of all the layers' inputs. A code shows in a sum only if its input is not zero."""
        return float(_lit(self.values).any(axis=0).mean())


def choose_vectors(design: Design, data: Bytes | None) -> Vectors:
    """Some of `data`, evenly spread, and then random samples that light what those leave dark."""
    taken = np.empty((0, design.inputs), np.uint8)
    if data is not None:
        taken = data[
            np.linspace(0, len(data) - 1, min(len(data), MOST_FROM_DATA)).round().astype(int)
        ]
    period = worst_case(design).cycles_per_sample
    fewest, most = (max(2, int(cycles / period)) for cycles in (_FEWEST_CYCLES, _MOST_CYCLES))
    products = sum(layer.products for layer in design.plan.layers)
    pool_size = max(fewest, min(_POOL_PRODUCTS // products, _LARGEST_POOL))
    samples = np.concatenate([taken, _random_samples(pool_size, design.inputs)])
    sums, values = _run(design.plan, samples)

    lit, chosen = _lit(values), list(range(len(taken)))
    dark = ~lit[chosen].any(axis=0)
    for count in range(min(most, pool_size)):
        gains = lit[:, dark].sum(axis=1)
        gains[chosen] = -1
        if count >= fewest and gains.max() <= 0:
            break
        chosen.append(int(gains.argmax()))
        dark &= ~lit[chosen[-1]]
    return Vectors(
        samples[chosen], len(taken), [a[chosen] for a in sums], [a[chosen] for a in values]
    )


def _random_samples(count: int, inputs: int) -> Bytes:
    """The first has no level 0. The rest have any density, and half are of 0 and 255 alone."""
    rng = np.random.default_rng(0)
    samples = rng.integers(1, 256, (count, inputs), np.uint8)
    samples[1::2] = 255
    samples *= rng.random((count, inputs), np.float32) < rng.random((count, 1))
    samples[0] = rng.integers(128, 256, inputs)
    return samples


def _run(plan: NetworkPlan, samples: Bytes) -> tuple[list[Integers], list[NDArray[Any]]]:
    sums: list[Integers] = []
    values: list[NDArray[Any]] = [plan.first_levels(samples)]

    def run_layer(layer: LayerPlan, *sources: Bytes) -> NDArray[Any]:
        sums.append(layer_sums(layer, *sources))
        values.append(layer.outputs(sums[-1].reshape(-1, layer.units)).reshape(sums[-1].shape))
        return values[-1]

    run_graph(plan.layers, values[0], run_layer)
    return sums, values


def _lit(values: list[NDArray[Any]]) -> NDArray[np.bool_]:
    return np.hstack([value != 0 for value in values[:-1]])
