"""What each TFLite operator does to a traced tensor. Any other is refused by name."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tritbm.io.weights import windows
from tritbm.io.weights.tensors import Tensor, UnsupportedError, arithmetic, concatenated
from tritbm.io.weights.tflite_import.graph import Node

Operator = Callable[[Node, Tensor], Tensor]

_CLIPS = {"RELU": (0, None), "RELU_N1_TO_1": (-1, 1), "RELU6": (0, 6), "RELU_0_TO_1": (0, 1)}
# By the schema's ActivationFunctionType.
_FUSED = {0: (None, None), 1: _CLIPS["RELU"], 2: _CLIPS["RELU_N1_TO_1"], 3: _CLIPS["RELU6"]}
_IN_ANY_ORDER = {"ADD", "SUB", "MUL", "DIV", "CONCATENATION", "MAXIMUM", "MINIMUM"}


def apply_node(node: Node) -> Tensor:
    tensor, *others = (each for each in node.inputs if isinstance(each, Tensor))
    if node.operator not in _OPERATORS:
        raise UnsupportedError("is not supported")
    if (others or node.inputs[0] is not tensor) and node.operator not in _IN_ANY_ORDER:
        raise UnsupportedError("takes the samples in place of its weights")
    result = _OPERATORS[node.operator](node, tensor)
    fused = getattr(node.options, "FusedActivationFunction", int)()
    if fused not in _FUSED:
        raise UnsupportedError("has a fused activation that is no ReLU")
    return result.clipped(*_FUSED[fused]) if fused else result


def _biases(node: Node) -> Any:
    return node.inputs[2] if len(node.inputs) > 2 else None


def _sliding(node: Node) -> windows.Sliding:
    options, dilation = node.options, (1, 1)
    if hasattr(options, "DilationHFactor"):
        dilation = options.DilationHFactor(), options.DilationWFactor()
    stride, padding = (options.StrideH(), options.StrideW()), ("same", "valid")[options.Padding()]
    return windows.Sliding(stride=stride, dilation=dilation, padding=padding)


def _convolution(node: Node, tensor: Tensor) -> Tensor:
    kernel = np.moveaxis(node.inputs[1], 0, -1)
    return windows.convolved(tensor, kernel, _biases(node), _sliding(node))


def _depthwise(node: Node, tensor: Tensor) -> Tensor:
    kernel = np.moveaxis(node.inputs[1], 0, 2)
    return windows.convolved(tensor, kernel, _biases(node), _sliding(node))


def _fully_connected(node: Node, tensor: Tensor) -> Tensor:
    if node.options and node.options.WeightsFormat():
        raise UnsupportedError("has shuffled weights")
    weights = np.transpose(node.inputs[1])
    rows = tensor.reshaped((tensor.batch * tensor.size // len(weights), len(weights)))
    return rows.dense(weights, _biases(node)).reshaped(node.shape)


def _pool(node: Node, tensor: Tensor) -> Tensor:
    pool = windows.max_pooled if "MAX" in node.operator else windows.averaged
    return pool(tensor, (node.options.FilterHeight(), node.options.FilterWidth()), _sliding(node))


def _global_pool(node: Node, tensor: Tensor) -> Tensor:
    pool = windows.max_pooled if "MAX" in node.operator else windows.averaged
    return windows.reduced(tensor, pool, node.inputs[1], keeps_axes=True).reshaped(node.shape)


def _pad(node: Node, tensor: Tensor) -> Tensor:
    if np.any(node.inputs[2:]):
        raise UnsupportedError("pads with something other than zeros")
    return windows.padded(tensor, np.asarray(node.inputs[1]).tolist())


def _bound(node: Node, tensor: Tensor) -> Tensor:
    bounds = [each for each in node.inputs if not isinstance(each, Tensor)]
    if not bounds:
        raise UnsupportedError("does not compare the samples with a constant")
    return tensor.clipped(**{"low" if node.operator == "MAXIMUM" else "high": bounds[0]})


def _softmax(node: Node, tensor: Tensor) -> Tensor:
    if hasattr(node.options, "Beta") and not node.options.Beta() > 0:
        raise UnsupportedError("does not keep the order of its inputs")
    return tensor.softmax()


_OPERATORS: dict[str, Operator] = {
    **dict.fromkeys(
        ("ADD", "SUB", "MUL", "DIV"),
        lambda node, _: arithmetic(node.operator.lower(), *node.inputs),
    ),
    **dict.fromkeys(_CLIPS, lambda node, x: x.clipped(*_CLIPS[node.operator])),
    **dict.fromkeys(("AVERAGE_POOL_2D", "MAX_POOL_2D"), _pool),
    **dict.fromkeys(("MEAN", "REDUCE_MAX"), _global_pool),
    **dict.fromkeys(("MAXIMUM", "MINIMUM"), _bound),
    **dict.fromkeys(("PAD", "PADV2"), _pad),
    **dict.fromkeys(("RESHAPE", "SQUEEZE", "EXPAND_DIMS"), lambda node, x: x.reshaped(node.shape)),
    **dict.fromkeys(("SOFTMAX", "LOG_SOFTMAX"), _softmax),
    # Tensors hold real values, and the graph rounds each result as its own type says.
    **dict.fromkeys(("QUANTIZE", "DEQUANTIZE"), lambda _, x: x),
    "ARG_MAX": lambda node, x: x.argmax(np.asarray(node.inputs[1]).item()),
    "CONCATENATION": lambda node, _: concatenated(node.inputs, node.options.Axis()),
    "CONV_2D": _convolution,
    "DEPTHWISE_CONV_2D": _depthwise,
    "FULLY_CONNECTED": _fully_connected,
    "LEAKY_RELU": lambda node, x: x.leaky(np.float32(node.options.Alpha())),
    "LOGISTIC": lambda _, x: x.activated("sigmoid"),
    "NEG": lambda _, x: x.scaled(-1.0),
    "PRELU": lambda node, x: x.leaky(node.inputs[1]),
    "TANH": lambda _, x: x.activated("tanh"),
    "TRANSPOSE": lambda node, x: x.transposed(np.asarray(node.inputs[1]).tolist()),
}
