"""Writes a network as standard ONNX, for other runtimes."""

import json
from typing import Any

import numpy as np

from tritbm.io.any_model import network_of
from tritbm.io.onnx_export.graph import GraphBuilder
from tritbm.io.onnx_export.inputs import encoded_input
from tritbm.io.onnx_export.layers import layer_output, layer_sums, nearest, values_of
from tritbm.io.onnx_export.sums import Value
from tritbm.layers import BYTE, LabelUnits, Levels
from tritbm.layers.graph import is_dense_chain, sources_of
from tritbm.network import Network


def to_onnx(model: Any) -> bytes:
    """The content of an `.onnx` file. The same network always gives the same bytes.

    The graph takes `input`, float32 (N, I), which means what it means to `transform`. For a
    convolutional network, each sample has the shape that it was trained on. It gives:

    - `output`, float32 (N, J): what `transform` gives; for a regressor, the targets.
    - `class_index`, int64 (N,): with classes, the position of each sample's among them.
    - `reconstruction`, float32 (N, I): with a decoder, what `reconstruct` gives.
    - `score`, int64 (N,), and `is_anomaly`, bool (N,): for an anomaly detector.

    Parameters
    ----------
    model : a float or ternary network, or anything else that `compress` takes.

    Examples
    --------
    >>> import onnxruntime, tritbm
    >>> from tritbm.layers import TernaryLayer
    >>> network = tritbm.TernaryNetwork([TernaryLayer([[2], [-1]], [0.25], [0.0], "relu")])
    >>> session = onnxruntime.InferenceSession(to_onnx(network))
    >>> session.run(["output"], {"input": np.float32([[1, 1]])})[0].tolist()
    [[0.25]]
    """
    network, graph = network_of(model), GraphBuilder()
    known = network.input_format
    encoded = encoded_input(graph, known, network.inputs, is_flat=is_dense_chain(network.layers))
    results = _layers(graph, network, encoded)
    preactivations, output = (value.flat(graph) for value in results[len(network.layers) - 1])
    scaled = output
    if (scale := network.output_scale) is not None:
        product = graph.add("Mul", graph.cast(output, np.float64), scale.scales)
        scaled = graph.cast(graph.add("Add", product, scale.offsets), np.float32)
    graph.output("output", scaled, np.float32, network.outputs)

    if network.classes is not None:
        odds = output
        if network.label_units is not None:
            odds = _log_odds(graph, network.label_units, preactivations)
        graph.output("class_index", graph.add("ArgMax", odds, axis=1, keepdims=0), np.int64)
    if network.decoder:
        reconstruction = results[-1][1].flat(graph)
        graph.output("reconstruction", reconstruction, np.float32, network.inputs)
        if network.threshold is not None:
            score = _score(graph, reconstruction, encoded, network.far_out_score)
            graph.output("score", score, np.int64)
            graph.output("is_anomaly", graph.add("Greater", score, network.threshold), np.bool_)
    lists = {"input_names": known.names, "classes": network.classes, "targets": network.targets}
    metadata = {key: json.dumps(names) for key, names in lists.items() if names}
    return graph.serialise({"model_sha256": network.sha256} | metadata)


def _first_values(graph: GraphBuilder, input_bytes: str, takes: Levels) -> str:
    levels = input_bytes
    if takes != BYTE:
        levels = graph.add("Floor", graph.add("Mul", input_bytes, takes.count / BYTE.count))
    return values_of(graph, levels, takes)


def _layers(graph: GraphBuilder, network: Network, encoded: str) -> list[tuple[Value, Value]]:
    """The pre-activations and the output of each layer, and then of each of the decoder's."""
    layers, raw = network.chain, network.input_format.raw
    first = (
        graph.cast(encoded, np.float32) if raw else _first_values(graph, encoded, layers[0].takes)
    )
    values, found = [Value(first)], []
    for layer, numbers in zip(layers, sources_of(layers), strict=True):
        sources = [values[number] for number in numbers]
        sums = layer_sums(graph, layer, sources)
        if raw and numbers == (0,) and layer.geometry.is_dense:
            # A folded scaler can cancel most of float32's digits.
            exact = graph.add("Gemm", encoded, layer.weights.astype(np.float64), layer.biases)
            sums = Value(graph.cast(exact, np.float32))
        values.append(layer_output(graph, layer, sums, sources))
        found.append((sums, values[-1]))
    return found


def _log_odds(graph: GraphBuilder, labels: LabelUnits, preactivations: str) -> str:
    for_each_label = graph.add("Unsqueeze", preactivations, [1])
    terms = graph.add("Softplus", graph.add("Add", for_each_label, np.float32(labels.weights)))
    total = graph.add("ReduceSum", terms, [2], keepdims=0)
    return graph.add("Add", total, labels.biases.astype(np.float32))


def _score(graph: GraphBuilder, reconstruction: str, input_bytes: str, far_out_score: int) -> str:
    output_bytes = graph.cast(nearest(graph, reconstruction, BYTE), np.int64)
    input_bytes = graph.cast(input_bytes, np.int64)
    errors = graph.add("Sub", output_bytes, input_bytes)
    score = graph.add("ReduceSum", graph.add("Mul", errors, errors), [1], keepdims=0)
    if not far_out_score:
        return score
    is_end = graph.add("Or", *(graph.add("Equal", input_bytes, end) for end in (0, BYTE.top)))
    has_end = graph.add("ReduceMax", graph.cast(is_end, np.int32), axes=[1], keepdims=0)
    return graph.add("Add", score, graph.add("Mul", graph.cast(has_end, np.int64), far_out_score))
