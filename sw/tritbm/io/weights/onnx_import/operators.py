"""What each ONNX operator does to a traced tensor. Any other is refused by name."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritbm.io.weights import windows
from tritbm.io.weights.onnx_import.graph import Node
from tritbm.io.weights.onnx_import.quantisers import QUANTISERS
from tritbm.io.weights.outline import SIGMOID
from tritbm.io.weights.steps import Affine, Quantiser, standardise
from tritbm.io.weights.tensors import (
    Tensor,
    UnsupportedError,
    arithmetic,
    as_floats,
    bounded,
    concatenated,
)

Operator = Callable[[Node, Tensor], Tensor | tuple[Tensor, ...]]

_FLOAT_TYPES = {1, 10, 11, 16}
_CURVES = {"Relu": "relu", "Sigmoid": "sigmoid", "Tanh": "tanh"}
_AUTO_PADDING = {b"SAME_UPPER": "same", b"SAME_LOWER": "same_lower", b"VALID": "valid"}
_IN_ANY_ORDER = {"Add", "Sub", "Mul", "Div", "Max", "Min", "Concat"}


def apply_node(node: Node) -> tuple[Tensor, ...]:
    tensors = [each for each in node.inputs if isinstance(each, Tensor)]
    if not tensors:
        raise UnsupportedError("computes weights in a way that is not followed")
    operator = _OPERATORS[tensors[0].holds].get(node.operator)
    if operator is None:
        if node.operator.startswith(("QLinear", "DynamicQuantize", "com.microsoft.Q")):
            raise UnsupportedError("is not supported, though static quantisation as QDQ pairs is")
        is_late = tensors[0].holds != "values" and node.operator in _OPERATORS["values"]
        raise UnsupportedError(
            "comes after a Softmax or an ArgMax" if is_late else "is not supported"
        )
    is_alone = len(tensors) == 1 and (node.inputs[0] is tensors[0] or operator is _look_up)
    if not (is_alone or node.operator in _IN_ANY_ORDER):
        raise UnsupportedError("takes the samples in place of its weights")
    result = operator(node, tensors[0])
    return result if isinstance(result, tuple) else (result,)


def _matmul(node: Node, tensor: Tensor) -> Tensor:
    weights = node.inputs[1]
    if weights.ndim == 1:
        return replace(tensor.dense(weights[:, None]), shape=tensor.shape[:-1] or (1,))
    return tensor.dense(weights)


def _gemm(node: Node, tensor: Tensor) -> Tensor:
    setting, weights, biases = node.attributes.get, node.inputs[1], node.given(2)
    if setting("transA"):
        raise UnsupportedError("does not take one sample a row")
    weights = as_floats(weights.T if setting("transB") else weights) * setting("alpha", 1.0)
    return tensor.dense(weights, None if biases is None else biases * setting("beta", 1.0))


def _linear_model(node: Node, tensor: Tensor) -> Tensor:
    weights = as_floats(node.attributes["coefficients"]).reshape(-1, tensor.size).T
    return tensor.dense(weights, node.attributes.get("intercepts"))


def _linear_regressor(node: Node, tensor: Tensor) -> Tensor:
    if node.attributes.get("post_transform", b"NONE") != b"NONE":
        raise UnsupportedError("transforms its results")
    return _linear_model(node, tensor)


def _linear_classifier(node: Node, tensor: Tensor) -> tuple[Tensor, Tensor]:
    scores = replace(_linear_model(node, tensor), holds="scores")
    labels = replace(scores, shape=(1,), holds="labels", classes=_class_labels(node))
    return labels, replace(scores, shape=(1, max(scores.size, 2)))


def _sliding(node: Node) -> windows.Sliding:
    setting = node.attributes.get
    pads = np.reshape(setting("pads", (0, 0)), (2, -1)).T.tolist()
    return windows.Sliding(
        first=True,
        stride=setting("strides", 1),
        dilation=setting("dilations", 1),
        padding=_AUTO_PADDING.get(setting("auto_pad", b""), pads),
        rounds_up=bool(setting("ceil_mode")),
    )


def _convolution(node: Node, tensor: Tensor) -> Tensor:
    kernel = np.moveaxis(node.inputs[1], (0, 1), (-1, -2))
    groups = node.attributes.get("group", 1)
    return windows.convolved(tensor, kernel, node.given(2), _sliding(node), groups)


def _max_pool(node: Node, tensor: Tensor) -> Tensor:
    return windows.max_pooled(tensor, node.attributes["kernel_shape"], _sliding(node))


def _average_pool(node: Node, tensor: Tensor) -> Tensor:
    counts_padding = bool(node.attributes.get("count_include_pad"))
    return windows.averaged(tensor, node.attributes["kernel_shape"], _sliding(node), counts_padding)


def _global_pool(node: Node, tensor: Tensor) -> Tensor:
    pool = windows.max_pooled if "Max" in node.operator else windows.averaged
    if node.operator.startswith("Global"):
        return pool(tensor, tensor.shape[2:], windows.Sliding(first=True))
    axes = node.given(1, "axes", range(len(tensor.shape)))
    return windows.reduced(tensor, pool, axes, bool(node.attributes.get("keepdims", 1)))


def _pad(node: Node, tensor: Tensor) -> Tensor:
    pairs = np.zeros((len(tensor.shape), 2), int)
    pairs[node.given(3, default=slice(None))] = np.reshape(node.given(1, "pads"), (2, -1)).T
    is_zeros = node.attributes.get("mode", b"constant") == b"constant"
    if pairs.any() and not (is_zeros and node.given(2, "value", 0) == 0):
        raise UnsupportedError("pads with something other than zeros")
    return windows.padded(tensor, pairs.tolist())


def _arithmetic(node: Node, tensor: Tensor) -> Tensor:
    return arithmetic(node.operator.lower(), *node.inputs)


def _scaler(node: Node, tensor: Tensor) -> Tensor:
    centred = arithmetic("sub", tensor, node.attributes.get("offset", 0))
    return centred.scaled(node.attributes.get("scale", 1))


def _batch_norm(node: Node, tensor: Tensor) -> Tensor:
    if node.attributes.get("training_mode"):
        raise UnsupportedError("was exported in training mode")
    gain, bias, mean, variance = tensor.settings(*(tensor.along(1, a) for a in node.inputs[1:]))
    deviation = np.sqrt(variance + node.attributes.get("epsilon", 1e-5))
    # Rounded as ONNX Runtime does, which decides a sum that lies on a quantiser's edge.
    scales = 1 / deviation * gain
    exact = standardise(mean, deviation, gain, bias)
    return tensor.then(replace(exact, arithmetic=lambda x: x * scales + (bias - mean * scales)))


def _hard_sigmoid(node: Node, tensor: Tensor) -> Tensor:
    line = Affine(node.attributes.get("alpha", 0.2), node.attributes.get("beta", 0.5))
    return tensor.then(line).clipped(0, 1)


def _qonnx_quantiser(node: Node, tensor: Tensor) -> Tensor:
    settings = tensor.settings(*node.inputs[1:])
    return tensor.then(QUANTISERS[node.operator](*settings, **node.attributes))


def _levels(node: Node) -> tuple[float, NDArray[Any]]:
    """The scale and the zero point of a QuantizeLinear or a DequantizeLinear."""
    signed = node.attributes.get("output_dtype") == 3
    scale, zero_point = node.inputs[1], node.given(2, default=(np.int8 if signed else np.uint8)(0))
    if scale.size != 1 or zero_point.dtype not in (np.int8, np.uint8) or not scale > 0:
        raise UnsupportedError("does not give a whole value one scale and 8 bits")
    return float(scale.item()), zero_point.reshape(())


def _quantise(node: Node, tensor: Tensor) -> Tensor:
    scale, zero_point = _levels(node)
    quantiser = Quantiser.of_type(zero_point.dtype, scale, int(zero_point))
    return tensor.then(quantiser, Affine(1 / scale), Affine(offsets=float(zero_point)))


def _dequantise(node: Node, tensor: Tensor) -> Tensor:
    scale, zero_point = _levels(node)
    if tensor.value.step is None:
        # The graph's input is whole numbers, and ours is the real values that they stand for.
        return tensor.then(Quantiser.of_type(zero_point.dtype, scale, int(zero_point)))
    return tensor.then(Affine(offsets=-float(zero_point)), Affine(scale))


def _unchanged(node: Node, tensor: Tensor) -> Tensor:
    return tensor


def _dropout(node: Node, tensor: Tensor) -> Tensor:
    if any(node.inputs[2:]):
        raise UnsupportedError("was exported in training mode")
    return tensor


def _cast(node: Node, tensor: Tensor) -> Tensor:
    if node.attributes["to"] not in _FLOAT_TYPES | ({2, 3} if _is_levels(tensor) else set()):
        raise UnsupportedError("rounds to whole numbers")
    return tensor


def _is_levels(tensor: Tensor) -> bool:
    """Whether it comes straight from a QuantizeLinear, after which PyTorch puts a Cast."""
    return any(isinstance(value.step, Quantiser) for value in tensor.value.history()[-3:-2])


def _reshape(node: Node, tensor: Tensor) -> Tensor:
    stand_in = np.broadcast_to(False, tensor.batch_shape)
    return tensor.reshaped(node.evaluate([stand_in, *node.inputs[1:]]).shape)


def _transpose(node: Node, tensor: Tensor) -> Tensor:
    return tensor.transposed(node.attributes.get("perm", range(len(tensor.shape))[::-1]))


def _concatenate(node: Node, tensor: Tensor) -> Tensor:
    chance = node.inputs[-1]
    if len(node.inputs) == 2 and isinstance(chance, Tensor) and chance.size == 1:
        # skl2onnx gives two classes as `[1 − p, p]`, where `p` is the sigmoid of one logit.
        step, logit = tensor.value.step, chance.value
        is_complement = isinstance(step, Affine) and step.scales == -1 and step.offsets == 1
        if is_complement and tensor.value.sources == (logit,) and logit.step == SIGMOID:
            pair = replace(chance, value=logit.sources[0], shape=(1, 2), holds="scores")
            return pair.over_classes(node.attributes["axis"])
    return concatenated(node.inputs, node.attributes["axis"])


def _argmax(node: Node, tensor: Tensor) -> Tensor:
    return tensor.argmax(node.attributes.get("axis", 0), bool(node.attributes.get("keepdims", 1)))


def _class_labels(node: Node) -> NDArray[Any]:
    (labels,) = (v for name, v in node.attributes.items() if name.startswith("classlabels") and v)
    return np.array([label.decode() if isinstance(label, bytes) else label for label in labels])


def _look_up(node: Node, tensor: Tensor) -> Tensor:
    names = node.inputs[0]
    if isinstance(names, Tensor) or names.ndim != 1:
        raise UnsupportedError("is no list of class names")
    return replace(tensor, classes=names[tensor.classes])


_AT_ANY_STAGE: dict[str, Operator] = {
    "Identity": _unchanged,
    **dict.fromkeys(("Flatten", "Reshape", "Squeeze", "Unsqueeze"), _reshape),
}
_OPERATORS: dict[str, dict[str, Operator]] = {
    "values": {
        **_AT_ANY_STAGE,
        **dict.fromkeys(("Add", "Sub", "Mul", "Div"), _arithmetic),
        **dict.fromkeys(_CURVES, lambda node, x: x.activated(_CURVES[node.operator])),
        **dict.fromkeys(QUANTISERS, _qonnx_quantiser),
        **dict.fromkeys(("GlobalAveragePool", "GlobalMaxPool"), _global_pool),
        **dict.fromkeys(("ReduceMean", "ReduceMax"), _global_pool),
        **dict.fromkeys(
            ("Max", "Min"), lambda node, _: bounded(node.inputs, node.operator == "Max")
        ),
        **dict.fromkeys(
            ("Softmax", "LogSoftmax"), lambda node, x: x.softmax(node.attributes.get("axis", -1))
        ),
        "ArgMax": _argmax,
        "AveragePool": _average_pool,
        "BatchNormalization": _batch_norm,
        "Cast": _cast,
        "Clip": lambda node, x: x.clipped(node.given(1, "min"), node.given(2, "max")),
        "Concat": _concatenate,
        "Conv": _convolution,
        "DequantizeLinear": _dequantise,
        "Dropout": _dropout,
        "Gemm": _gemm,
        "HardSigmoid": _hard_sigmoid,
        "LeakyRelu": lambda node, x: x.leaky(np.float32(node.attributes.get("alpha", 0.01))),
        "LinearClassifier": _linear_classifier,
        "LinearRegressor": _linear_regressor,
        "MatMul": _matmul,
        "MaxPool": _max_pool,
        "Neg": lambda _, x: x.scaled(-1.0),
        "PRelu": lambda node, x: x.leaky(node.inputs[1]),
        "Pad": _pad,
        "QuantizeLinear": _quantise,
        "Scaler": _scaler,
        "Transpose": _transpose,
    },
    "scores": {
        **_AT_ANY_STAGE,
        **dict.fromkeys(("Log", "Normalizer", "QuantizeLinear", "DequantizeLinear"), _unchanged),
        "ArgMax": _argmax,
        "Cast": _cast,
        "ZipMap": lambda node, x: replace(x, classes=_class_labels(node)),
    },
    "labels": {
        **_AT_ANY_STAGE,
        "ArrayFeatureExtractor": _look_up,
        "Cast": lambda node, x: replace(x, classes=node.evaluate([x.classes])),
        "Gather": _look_up,
    },
}
