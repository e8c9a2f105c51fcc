"""The nodes that do what each layer's `forward` does."""

from collections.abc import Sequence

import numpy as np

from tritbm.io.onnx_export.graph import GraphBuilder
from tritbm.io.onnx_export.sums import Value, Weights, preactivations
from tritbm.layers import BYTE, FloatLayer, Layer, Levels, TernaryLayer, UnitKind
from tritbm.layers.trits import split_planes
from tritbm.layers.units.clip import Clip
from tritbm.layers.units.leaky import LeakyRamp, LeakyRelu

_OPERATORS = {"sigmoid": "Sigmoid", "relu": "Relu", "tanh": "Tanh", "identity": "Identity"}
_EXACT_IN_FLOAT32 = 2**24


def values_of(graph: GraphBuilder, levels: str, edge: Levels) -> str:
    return graph.add("Div", graph.cast(levels, np.float32), np.float32(edge.top))


def nearest(graph: GraphBuilder, values: str, edge: Levels) -> str:
    return graph.add("Round", graph.add("Mul", _clipped(graph, values), np.float32(edge.top)))


def layer_sums(graph: GraphBuilder, layer: Layer, sources: Sequence[Value]) -> Value:
    """The layer's pre-activations."""
    if isinstance(layer, TernaryLayer):
        weights = Weights(layer.codes, layer.scales, layer.biases, layer.padding_values)
    else:
        weights = Weights(layer.weights, None, layer.biases, layer.padding_values)
    return preactivations(graph, layer.geometry, weights, sources)


def layer_output(graph: GraphBuilder, layer: Layer, sums: Value, sources: Sequence[Value]) -> Value:
    if isinstance(layer, FloatLayer):
        values = _activated(graph, layer.kind, sums.tensor)
        if layer.output_range is not None:
            low, span = np.float32(layer.output_range[0]), np.float32(np.ptp(layer.output_range))
            levels = nearest(graph, graph.add("Div", graph.add("Sub", values, low), span), BYTE)
            values = graph.add("Add", graph.add("Mul", values_of(graph, levels, BYTE), span), low)
    elif layer.steps is not None:
        owners = sums.by_channel(np.arange(layer.units))
        reached = graph.count_reached(_exact_sums(graph, layer, sources), layer.steps.T, owners)
        values = values_of(graph, reached, Levels(layer.levels))
    else:
        values = _activated(graph, layer.kind, sums.tensor)
        if isinstance(gives := layer.gives, Levels):
            if gives != BYTE:
                values = values_of(graph, nearest(graph, values, gives), gives)
            elif layer.kind.bounds[1] > 1:
                values = _clipped(graph, values)
    return Value(values, sums.shape)


def _clipped(graph: GraphBuilder, values: str, low: float = 0, high: float = 1) -> str:
    return graph.add("Clip", values, np.float32(low), np.float32(high))


def _activated(graph: GraphBuilder, kind: UnitKind, sums: str) -> str:
    match kind:
        case Clip():
            return _clipped(graph, sums, *kind.bounds)
        case LeakyRelu():
            return graph.add("LeakyRelu", sums, alpha=kind.slope)
        case LeakyRamp():
            # It runs straight from 0 to its value at zero, and from there to 1.
            (low, high), zero = kind.live_range, kind.apply(np.zeros(1))[0]
            gain = (1 - zero) / high
            bent = graph.add("LeakyRelu", sums, alpha=float(zero and zero / -low / gain))
            return graph.add("HardSigmoid", bent, alpha=float(gain), beta=float(zero))
    return graph.add(_OPERATORS[kind.name], sums)


def _exact_sums(graph: GraphBuilder, layer: TernaryLayer, sources: Sequence[Value]) -> str:
    """In float64. Runtimes convolve in float32 alone, so large sums are found trit by trit."""
    levels = [Value(nearest(graph, each.tensor, layer.takes), each.shape) for each in sources]
    if layer.geometry.is_dense:
        flat = graph.cast(levels[0].flat(graph), np.float64)
        return graph.add("MatMul", flat, graph.cast(layer.codes, np.float64))
    is_small = (layer.sum_range[1] - layer.sum_range[0]).max() < _EXACT_IN_FLOAT32
    planes, terms = layer.codes[None] if is_small else split_planes(layer.codes, layer.trits), []
    for trit, codes in enumerate(planes):
        weights = Weights(codes, np.ones(layer.units), np.zeros(layer.units), layer.padding_levels)
        sums = graph.add("Round", preactivations(graph, layer.geometry, weights, levels).tensor)
        terms.append(graph.add("Mul", graph.cast(sums, np.float64), 3.0**trit))
    return graph.add("Sum", *terms)
