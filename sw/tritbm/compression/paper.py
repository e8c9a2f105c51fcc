"""One trit a weight for a stack of RBMs: the paper's method, or calibrated rounding."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritbm.compression.assembly import assemble, cut_layers, encode, ternary_count, with_origins
from tritbm.compression.bounding import bound_values
from tritbm.compression.layerwise import Layerwise
from tritbm.compression.pruning import choose_units, has_papers_form
from tritbm.compression.sampling import some_rows
from tritbm.compression.ternarise import compress_layer
from tritbm.encoding.ranges import UNIT_RANGE
from tritbm.layers import BYTE, FloatLayer
from tritbm.network import FloatNetwork, Network, TernaryNetwork

_LARGEST_BYTE_STEP = 0.25


def is_rbm_stack(network: Network) -> bool:
    """Whether it only makes features as RBMs do, so that it has no answers to keep."""
    return network.task == "features" and all(
        isinstance(layer, FloatLayer)
        and layer.geometry.is_dense
        and layer.output_range is None
        and (
            layer.visible_biases is not None or (layer.kind.binary and not network.input_format.raw)
        )
        for layer in network.layers
    )


def suits_unit_inputs(network: FloatNetwork) -> bool:
    """Whether a raw network is of the paper's kind, with no sign of inputs other than 0…1."""
    known = network.input_format
    # Weights this large belong to inputs so small that rounding them to bytes would show.
    step = np.linalg.norm(network.layers[0].weights, axis=0).max() / BYTE.top
    is_plain = known.raw and known.whole_numbers == "unsettled"
    return is_plain and has_papers_form(network) and bool(step < _LARGEST_BYTE_STEP)


def on_unit_inputs(network: FloatNetwork) -> FloatNetwork:
    known = replace(network.input_format, raw=False, value_range=UNIT_RANGE, by_type=True)
    return replace(network, input_format=known)


def to_one_trit(
    original: FloatNetwork, samples: NDArray[Any] | None, prune: float
) -> TernaryNetwork:
    """With `samples`, each layer is calibrated on what the compressed layers before it give."""
    network = _ready(original, samples)
    kept = choose_units(network, None, prune)
    if samples is not None:
        values = BYTE.values(encode(original, network, some_rows(samples, network)))
        return Layerwise(network, values, kept).rounded((1,) * ternary_count(network))
    parts, count = cut_layers(network, kept), ternary_count(network)
    codes = [compress_layer(part.weights, part.biases, part.activation) for part in parts[:count]]
    return assemble(network, with_origins(network, [*codes, *parts[count:]], kept), kept)


def _ready(network: FloatNetwork, samples: NDArray[Any] | None) -> FloatNetwork:
    """The paper's own networks, of sigmoid units on inputs in 0…1, are rounded as they are."""
    if not has_papers_form(network):
        return bound_values(network, samples)
    if not network.input_format.raw:
        return network
    if samples is None or samples.dtype == np.uint8 or 0 <= samples.min() <= samples.max() <= 1:
        return replace(network, input_format=replace(network.input_format, raw=False))
    return bound_values(network, samples)
