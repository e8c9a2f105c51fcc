"""What each Keras layer does to a traced tensor. Any other is refused by name."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np

from tritbm.io.weights import windows
from tritbm.io.weights.tensors import Tensor, UnsupportedError, added, arithmetic, concatenated
from tritbm.notices import Notify
from tritbm.samples import Floats

Config = dict[str, Any]

# These act only in training.
_NO_EFFECT = re.compile(
    r"InputLayer|Identity|(Spatial|Alpha|Gaussian)?Dropout(\dD)?|GaussianNoise|"
    r"ActivityRegularization|Random(Flip|Rotation|Zoom|Translation|Contrast|Brightness)"
)
_LEAST_DEVIATION = 1e-7


@dataclass(frozen=True)
class Layer:
    """`take` gives the arrays of these names, and `note` tells the user something."""

    kind: str
    config: Config
    inputs: list[Any]
    take: Callable[..., dict[str, Floats]]
    note: Notify

    @property
    def channels_first(self) -> bool:
        return self.config.get("data_format") == "channels_first"

    def with_bias(self, *names: str) -> list[Any]:
        arrays = self.take(*names, *["bias"] * self.config.get("use_bias", True))
        return [arrays.get(name) for name in (*names, "bias")]

    def sliding(self) -> windows.Sliding:
        setting = self.config.get
        stride, dilation = setting("strides") or setting("pool_size"), setting("dilation_rate", 1)
        return windows.Sliding(self.channels_first, stride, dilation, self.config["padding"])


def apply_layer(layer: Layer) -> Tensor:
    if _NO_EFFECT.fullmatch(layer.kind):
        return layer.inputs[0]  # type: ignore[no-any-return]
    if (apply := _LAYERS.get(re.sub("[12]D$", "", layer.kind))) is None:
        raise UnsupportedError("is not supported")
    return _activated(apply(layer, layer.inputs[0]), layer.config.get("activation") or "linear")


def _activated(tensor: Tensor, activation: Any) -> Tensor:
    if not isinstance(activation, dict):
        if activation not in _ACTIVATIONS:
            raise UnsupportedError(f"has {activation} units")
        return _ACTIVATIONS[activation](tensor)
    kind, config = activation.get("class_name"), activation.get("config")
    if kind not in ("ReLU", "LeakyReLU"):
        raise UnsupportedError(f"has {config if isinstance(config, str) else kind} units")
    return _LAYERS[kind](Layer(kind, activation["config"], [tensor], dict, print), tensor)


def _convolution(layer: Layer, tensor: Tensor) -> Tensor:
    kernel, biases = layer.with_bias("kernel")
    return windows.convolved(tensor, kernel, biases, layer.sliding(), layer.config.get("groups"))


def _by_channel(kernel: Floats) -> Floats:
    """A depthwise kernel, (*size, channels, multiplier), as one of as many groups as channels."""
    return kernel.reshape(*kernel.shape[:-2], 1, -1)


def _depthwise(layer: Layer, tensor: Tensor) -> Tensor:
    kernel, biases = layer.with_bias("depthwise_kernel")
    return windows.convolved(tensor, _by_channel(kernel), biases, layer.sliding())


def _separable(layer: Layer, tensor: Tensor) -> Tensor:
    depthwise, pointwise, biases = layer.with_bias("depthwise_kernel", "pointwise_kernel")
    tensor = windows.convolved(tensor, _by_channel(depthwise), None, layer.sliding())
    return windows.convolved(tensor, pointwise, biases, windows.Sliding(layer.channels_first))


def _pool(layer: Layer, tensor: Tensor) -> Tensor:
    pool = windows.max_pooled if "Max" in layer.kind else windows.averaged
    spatial = np.arange(len(tensor.shape) - 2) + 1 + layer.channels_first
    if layer.kind.startswith("Global"):
        return windows.reduced(tensor, pool, spatial, layer.config.get("keepdims", False))
    kernel = np.broadcast_to(layer.config["pool_size"], len(spatial)).tolist()
    return pool(tensor, kernel, layer.sliding())


def _zero_padding(layer: Layer, tensor: Tensor) -> Tensor:
    pairs = np.broadcast_to(layer.config["padding"], (len(tensor.shape) - 2, 2)).tolist()
    pairs.insert(0 if layer.channels_first else len(pairs), (0, 0))
    return windows.padded(tensor, [(0, 0), *pairs])


def _relu(layer: Layer, tensor: Tensor) -> Tensor:
    slope, most = layer.config.get("negative_slope") or 0, layer.config.get("max_value")
    if layer.config.get("threshold"):
        raise UnsupportedError("has a threshold")
    return tensor.leaky(slope).clipped(high=most)


def _leaky_relu(layer: Layer, tensor: Tensor) -> Tensor:
    slope = layer.config.get("negative_slope", layer.config.get("alpha", 0.3))
    return tensor.leaky(np.float32(slope))


def _on_axes(layer: Layer, tensor: Tensor, values: Any) -> Floats:
    """Statistics of the layer's `axis`, which may be several or none, shaped to meet the tensor."""
    given = layer.config.get("axis", -1)
    axes = {tensor.axis(axis) for axis in ([] if given is None else np.ravel(given))}
    shape = [side if axis in axes else 1 for axis, side in enumerate(tensor.shape)]
    return _numbers(values).reshape(shape if np.size(_numbers(values)) > 1 else ())


def _batch_norm(layer: Layer, tensor: Tensor) -> Tensor:
    setting = layer.config.get
    learned = ["gamma"] * setting("scale", True) + ["beta"] * setting("center", True)
    arrays = {"gamma": 1.0, "beta": 0.0} | layer.take(*learned, "moving_mean", "moving_variance")
    gain, bias, mean, variance = (_on_axes(layer, tensor, array) for array in arrays.values())
    return tensor.standardised(mean, np.sqrt(variance + setting("epsilon", 1e-3)), gain, bias)


def _normalization(layer: Layer, tensor: Tensor) -> Tensor:
    config = layer.config
    given = config if config.get("mean") is not None else layer.take("mean", "variance", "count")
    mean, variance = (_on_axes(layer, tensor, given[name]) for name in ("mean", "variance"))
    deviation = np.maximum(np.sqrt(variance), _LEAST_DEVIATION)
    if config.get("invert"):
        return tensor.scaled(deviation, mean)
    # Keras gives 0 for such an input only because it rounds it to the mean's own float32. A weight
    # of ten million would blow up whatever any other rounding leaves.
    is_constant = np.sqrt(variance) <= np.spacing(np.abs(mean).astype(np.float32)) / 8
    if is_constant.any():
        layer.note(
            f"{is_constant.sum():,} of the inputs to {config.get('name')!r} never varied in "
            "training, and are taken to stay at that value."
        )
    return tensor.standardised(mean, deviation, np.where(is_constant, 0.0, 1.0))


def _rescaling(layer: Layer, tensor: Tensor) -> Tensor:
    return tensor.scaled(_numbers(layer.config["scale"]), _numbers(layer.config.get("offset", 0)))


def _numbers(value: Any) -> Floats:
    """Keras 3 wraps an array in a description of it."""
    if isinstance(value, dict):
        value = value["config"]["value"]
    return np.asarray(value, np.float64).ravel()


def _flatten(layer: Layer, tensor: Tensor) -> Tensor:
    return replace(tensor.moved(1, -1) if layer.channels_first else tensor, shape=(1, tensor.size))


def _add(layer: Layer, tensor: Tensor) -> Tensor:
    return added(layer.inputs) if len(layer.inputs) > 2 else arithmetic("add", *layer.inputs)


def _product(layer: Layer, tensor: Tensor) -> Tensor:
    operation = "mul" if layer.kind == "Multiply" else "div"
    return reduce(partial(arithmetic, operation), layer.inputs)  # type: ignore[no-any-return]


_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    **dict.fromkeys(("softmax", "log_softmax"), Tensor.softmax),
    "hard_tanh": lambda x: x.clipped(-1, 1),
    "leaky_relu": lambda x: x.leaky(0.2),
    "linear": lambda x: x,
    "relu": lambda x: x.activated("relu"),
    "relu6": lambda x: x.clipped(0, 6),
    "sigmoid": lambda x: x.activated("sigmoid"),
    "tanh": lambda x: x.activated("tanh"),
}
_LAYERS: dict[str, Callable[[Layer, Tensor], Tensor]] = {
    **dict.fromkeys(("AveragePooling", "GlobalAveragePooling"), _pool),
    **dict.fromkeys(("MaxPooling", "GlobalMaxPooling"), _pool),
    **dict.fromkeys(("Multiply", "TrueDivide"), _product),
    "Activation": lambda _, x: x,
    "Add": _add,
    "Average": lambda layer, _: added(layer.inputs).scaled(1 / np.float64(len(layer.inputs))),
    "BatchNormalization": _batch_norm,
    "Concatenate": lambda layer, _: concatenated(layer.inputs, layer.config.get("axis", -1)),
    "Conv": _convolution,
    "Dense": lambda layer, x: x.dense(*layer.with_bias("kernel")),
    "DepthwiseConv": _depthwise,
    "Flatten": _flatten,
    "LeakyReLU": _leaky_relu,
    "Normalization": _normalization,
    "Permute": lambda layer, x: x.transposed((0, *layer.config["dims"])),
    "ReLU": _relu,
    "Rescaling": _rescaling,
    "Reshape": lambda layer, x: x.reshaped((x.batch, *layer.config["target_shape"])),
    "SeparableConv": _separable,
    "Softmax": lambda layer, x: x.softmax(np.asarray(layer.config.get("axis", -1)).item()),
    "Subtract": lambda layer, _: arithmetic("sub", *layer.inputs),
    "ZeroPadding": _zero_padding,
}
