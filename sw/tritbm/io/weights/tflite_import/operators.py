"""What each TFLite operator does to a traced tensor. Any other is refused by name."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from tritbm.io.weights import windows
from tritbm.io.weights.tensors import Tensor, UnsupportedError, arithmetic, bounded, concatenated
from tritbm.io.weights.tflite_import.graph import Node

Operator = Callable[[Node, Any], Any]

_CLIPS = {"RELU": (0, None), "RELU_N1_TO_1": (-1, 1), "RELU6": (0, 6), "RELU_0_TO_1": (0, 1)}
# By the schema's ActivationFunctionType.
_FUSED = {0: (None, None), 1: _CLIPS["RELU"], 2: _CLIPS["RELU_N1_TO_1"], 3: _CLIPS["RELU6"]}
_CONVOLUTIONS = "CONV_2D", "DEPTHWISE_CONV_2D"
_RESHAPES = "RESHAPE", "SQUEEZE", "EXPAND_DIMS"
_IN_ANY_ORDER = {"ADD", "SUB", "MUL", "DIV", "CONCATENATION", "MAXIMUM", "MINIMUM"}


@dataclass(frozen=True, eq=False)
class _Split(Tensor):
    """The converter spells a dilation as SPACE_TO_BATCH_ND, a convolution and BATCH_TO_SPACE_ND.

    This is the tensor before the first, with the `nodes` met since.
    """

    holds: Literal["parts"] = "parts"
    nodes: tuple[Node, ...] = ()


def apply_node(node: Node) -> Any:
    tensors = [each for each in node.inputs if isinstance(each, Tensor)]
    table = _OPERATORS if tensors else _ON_CONSTANTS
    if tensors and isinstance(tensors[0], _Split):
        table = _WITHIN_DILATION
    if node.operator not in table:
        raise UnsupportedError("is not supported")
    if not tensors:
        return np.asarray(table[node.operator](node, node.inputs[0]))
    if (tensors[1:] or node.inputs[0] is not tensors[0]) and node.operator not in _IN_ANY_ORDER:
        raise UnsupportedError("takes the samples in place of its weights")
    result = table[node.operator](node, tensors[0])
    return result if isinstance(result, _Split) else _activated(node, result)


def _activated(node: Node, result: Any) -> Any:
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


def _convolution(node: Node, tensor: Tensor, sliding: windows.Sliding | None = None) -> Tensor:
    kernel = np.moveaxis(node.inputs[1], 0, -1 if node.operator == "CONV_2D" else 2)
    return windows.convolved(tensor, kernel, _biases(node), sliding or _sliding(node))


def _dilated(node: Node, split: _Split) -> Tensor:
    start, convolution, *others = (*split.nodes, node)
    _, blocks, padding = start.inputs
    is_plain = len(others) == 1 and _sliding(convolution) == windows.Sliding(False, (1, 1), (1, 1))
    if not (is_plain and np.array_equal(blocks, node.inputs[1])):
        raise UnsupportedError("does not end a dilated convolution")
    # A sequence's convolution has a height of 1.
    extra = 2 - len(blocks)
    sliding = windows.Sliding(
        dilation=[1] * extra + blocks.tolist(),
        padding=[(0, 0)] * extra + (padding - node.inputs[2]).tolist(),
    )
    maps = Tensor(split.value, (1, *[1] * extra, *split.shape[1:]), split.batch, split.order)
    result = _activated(convolution, _convolution(convolution, maps, sliding))
    return replace(result, shape=(1, *result.shape[1 + extra :]))  # type: ignore[no-any-return]


def _fully_connected(node: Node, tensor: Tensor) -> Tensor:
    if node.options and node.options.WeightsFormat():
        raise UnsupportedError("has shuffled weights")
    weights = node.inputs[1].T
    if not (node.options and node.options.KeepNumDims()):
        tensor = tensor.reshaped((-1, len(weights)))
    return tensor.dense(weights, _biases(node))


def _reshape(node: Node, tensor: Tensor) -> Tensor:
    """The shapes that the file declares do not hold where its batch may vary."""
    stand_in = np.broadcast_to(False, tensor.batch_shape)
    if node.operator == "EXPAND_DIMS":
        return tensor.reshaped(np.expand_dims(stand_in, node.inputs[1].item()).shape)
    if node.operator == "SQUEEZE":
        axes = node.options.SqueezeDimsLength() and tuple(node.options.SqueezeDimsAsNumpy())
        return tensor.reshaped(stand_in.squeeze(axes or None).shape)
    return tensor.reshaped(node.inputs[1] if node.inputs[1:] else node.options.NewShapeAsNumpy())


def _slice(node: Node, sizes: Any) -> Any:
    """Of a list of sizes, which is all that is ever sliced here."""
    (start,), (stop,), (step,) = node.inputs[1:]
    if node.options.ShrinkAxisMask():
        return sizes[start]
    is_open = node.options.BeginMask(), node.options.EndMask()
    return sizes[None if is_open[0] else start : None if is_open[1] else stop : step]


def _pool(node: Node, tensor: Tensor) -> Tensor:
    pool = windows.max_pooled if "MAX" in node.operator else windows.averaged
    return pool(tensor, (node.options.FilterHeight(), node.options.FilterWidth()), _sliding(node))


def _global_pool(node: Node, tensor: Tensor) -> Tensor:
    pool = windows.max_pooled if "MAX" in node.operator else windows.averaged
    return windows.reduced(tensor, pool, node.inputs[1], node.options.KeepDims())


def _pad(node: Node, tensor: Tensor) -> Tensor:
    if np.any(node.inputs[2:]):
        raise UnsupportedError("pads with something other than zeros")
    return windows.padded(tensor, node.inputs[1].tolist())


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
    **dict.fromkeys(_CONVOLUTIONS, _convolution),
    **dict.fromkeys(("MEAN", "REDUCE_MAX"), _global_pool),
    **dict.fromkeys(
        ("MAXIMUM", "MINIMUM"), lambda node, _: bounded(node.inputs, node.operator == "MAXIMUM")
    ),
    **dict.fromkeys(("PAD", "PADV2"), _pad),
    **dict.fromkeys(_RESHAPES, _reshape),
    **dict.fromkeys(("SOFTMAX", "LOG_SOFTMAX"), _softmax),
    # Tensors hold real values, and the graph rounds each result as its own type says.
    **dict.fromkeys(("QUANTIZE", "DEQUANTIZE"), lambda _, x: x),
    "ARG_MAX": lambda node, x: x.argmax(node.inputs[1].item()),
    "CONCATENATION": lambda node, _: concatenated(node.inputs, node.options.Axis()),
    "FULLY_CONNECTED": _fully_connected,
    "LEAKY_RELU": lambda node, x: x.leaky(np.float32(node.options.Alpha())),
    "LOGISTIC": lambda _, x: x.activated("sigmoid"),
    "NEG": lambda _, x: x.scaled(-1.0),
    "PRELU": lambda node, x: x.leaky(node.inputs[1]),
    "SHAPE": lambda _, x: np.array(x.batch_shape),
    "SPACE_TO_BATCH_ND": lambda node, x: _Split(x.value, x.shape, x.batch, x.order, nodes=(node,)),
    "TANH": lambda _, x: x.activated("tanh"),
    "TRANSPOSE": lambda node, x: x.transposed(node.inputs[1].tolist()),
}
_WITHIN_DILATION: dict[str, Operator] = {
    **dict.fromkeys(_CONVOLUTIONS, lambda node, x: replace(x, nodes=(*x.nodes, node))),
    **dict.fromkeys(_RESHAPES, lambda _, x: x),
    "BATCH_TO_SPACE_ND": _dilated,
}
# These widen weights, and work out a RESHAPE's target for a batch of any size.
_ON_CONSTANTS: dict[str, Operator] = {
    "CONCATENATION": lambda node, _: np.concatenate(node.inputs, node.options.Axis()),
    "DEQUANTIZE": lambda _, weights: weights,
    "GATHER": lambda node, sizes: sizes.take(node.inputs[1], node.options.Axis()),
    "PACK": lambda node, _: np.stack(node.inputs, node.options.Axis()),
    "REDUCE_PROD": lambda node, sizes: sizes.prod(
        tuple(node.inputs[1].ravel()), keepdims=node.options.KeepDims()
    ),
    "STRIDED_SLICE": _slice,
}
