"""Rewrites a float network so that every value between its layers lies in 0…1."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tritbm.compression.channels import readers_of, reading
from tritbm.compression.extents import RangeRule
from tritbm.compression.inputs import input_zeros, with_encoding
from tritbm.compression.rescaling import Rescaler, has_open_range
from tritbm.compression.running import activated, preactivations
from tritbm.compression.sampling import some_rows
from tritbm.compression.simplifying import with_linear_layers_joined, with_room_for_padding
from tritbm.errors import InputError, parameter
from tritbm.layers import BYTE, FloatLayer, OutputScale
from tritbm.layers.graph import run_graph
from tritbm.network import FloatNetwork, Network
from tritbm.samples import Floats

DEFAULT_TAIL = 0.001


class Bounded(NamedTuple):
    """What `bound_values` gives, and where each value's channels lie when their sums are zero."""

    network: FloatNetwork
    resting: list[Floats]


class _Value(NamedTuple):
    """A value's data, if there is any, and what turns it into the one that it stands for."""

    data: Floats | None
    scale: OutputScale | None = None


def bound_values(
    network: FloatNetwork,
    samples: NDArray[Any] | None = None,
    tail: float = DEFAULT_TAIL,
    spare: bool = True,
) -> FloatNetwork:
    """An equal float network whose inputs and hidden values lie in 0…1, ready to be rounded.

    Each channel's range and a raw network's new encoding fold into the weights, and outputs that
    fixed point would serve badly get an `output_scale`. A layer that needs none of this stays as it
    is. The result is equal as long as its ReLU units are taken to be clipped at 1.

    Parameters
    ----------
    network : any float network.
    samples : what `network.to_samples` gives, (N, I). Needed only if `needs_ranges(network)`.
    tail : the share of the samples, at each end of a range, that may be outliers.
    spare : whether ranges leave room for later data. Values of few levels do better without.

    Examples
    --------
    >>> layers = [FloatLayer([[8.0]], [0.0], "relu"), FloatLayer([[1.0]], [0.0], "identity")]
    >>> bounded = bound_values(FloatNetwork(layers), np.uint8([[0], [255]]), spare=False)
    >>> [layer.weights.item() for layer in bounded.layers]
    [1.0, 8.0]
    """
    return bound(network, samples, RangeRule(tail, spare)).network


def bound(network: FloatNetwork, samples: NDArray[Any] | None, rule: RangeRule) -> Bounded:
    if samples is None and needs_ranges(network):
        whose = "inputs" if network.input_format.raw else "ReLU units and other hidden values"
        raise InputError(
            f"the range of this model's {whose} must be measured on data. Give some hundreds of "
            f"typical samples with {parameter('calibration')}; they need no labels."
        )
    if network.input_format.raw and network.decoder:
        raise InputError(
            "a model that takes raw numbers cannot be compressed with its decoder. Compress the "
            "file that it came from, and then set the threshold on the result."
        )
    network, values = with_linear_layers_joined(network), None
    if samples is not None:
        samples = some_rows(samples, network)
        if network.input_format.raw:
            network = with_encoding(network, samples, rule)
            samples = network.input_format.encode(samples)
        values = BYTE.values(samples)
    return _with_bounded_layers(with_room_for_padding(network), values, rule)


def needs_ranges(network: Network) -> bool:
    """Whether it has values whose range only data can tell."""
    if not isinstance(network, FloatNetwork):
        return False
    network = with_linear_layers_joined(network)
    *hidden, top = network.layers
    ranged = [*hidden, *network.decoder[:-1], *([] if top.kind.linear else [top])]
    return network.input_format.raw or any(map(has_open_range, ranged))


def _with_bounded_layers(network: FloatNetwork, values: Floats | None, rule: RangeRule) -> Bounded:
    chain, top = network.chain, len(network.layers)
    readers, scales = readers_of(chain), []
    done: list[FloatLayer] = []

    def rewrite(layer: FloatLayer, *sources: _Value) -> _Value:
        layer, number = reading(layer, [source.scale for source in sources]), len(done) + 1
        data = [source.data for source in sources if source.data is not None]
        sums = preactivations(layer, *data) if data else None
        rescaler, change = Rescaler(layer, sums, readers[number], rule), None
        if number == top and layer.kind.linear and not network.decoder:
            change = rescaler.for_outputs(are_logits=network.classes is not None)
        elif number in (top, len(chain)) and network.decoder:
            # A reconstruction already stands for inputs in 0…1, and linear codes need no levels.
            change = None if number > top or layer.kind.linear else rescaler.for_levels()
        else:
            change = rescaler.for_levels()
        if change is not None:
            layer = change.applied_to(layer)
            sums = None if sums is None else change.applied_to_sums(sums)
        done.append(replace(layer, output_range=None) if layer.output_range else layer)
        scales.append(change and change.outputs)
        return _Value(None if sums is None else activated(layer, sums), scales[-1])

    run_graph(chain, _Value(values), rewrite)
    result = replace(
        network,
        layers=tuple(done[:top]),
        decoder=tuple(done[top:]),
        output_scale=_composed(scales[top - 1], network.output_scale, network.outputs),
    )
    zeros = [
        -scale.offsets / scale.scales if scale else layer.kind.apply(np.zeros(1))
        for layer, scale in zip(done, scales, strict=True)
    ]
    return Bounded(result, [zero.clip(0, 1) for zero in (input_zeros(network), *zeros)])


def _composed(first: OutputScale | None, then: OutputScale | None, size: int) -> OutputScale | None:
    if first is None:
        return then
    scales, offsets = np.resize(first.scales, size), np.resize(first.offsets, size)
    if then is None:
        return OutputScale(scales, offsets)
    return OutputScale(scales * then.scales, then.apply(offsets))
