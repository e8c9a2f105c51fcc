"""What each PyTorch function does to a traced tensor. Each takes PyTorch's own arguments."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tritbm.io.weights import windows
from tritbm.io.weights.tensors import Tensor, UnsupportedError, arithmetic, concatenated

RESHAPES = {"view", "view_as", "reshape", "flatten", "unflatten", "squeeze", "unsqueeze"}
RESHAPES |= {"contiguous", "clone", "detach", "to", "float", "double", "type_as"}
"""These keep the values and their order, so their result's shape says all."""


def _spatial(tensor: Tensor, sizes: Any) -> list[Any]:
    return list(np.broadcast_to(sizes, max(len(tensor.shape) - 2, 1)))


def _sliding(
    tensor: Tensor, stride: Any, padding: Any, dilation: Any = 1, ceil_mode: bool = False
) -> windows.Sliding:
    pairs = padding if isinstance(padding, str) else [(a, a) for a in _spatial(tensor, padding)]
    return windows.Sliding(True, stride, dilation, pairs, ceil_mode)


def _convolution(
    input: Tensor,
    weight: Any,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Tensor:
    kernel = np.moveaxis(_constant(weight), (0, 1), (-1, -2))
    sliding = _sliding(input, stride, padding, dilation)
    return windows.convolved(input, kernel, _constant(bias), sliding, groups)


def _constant(weights: Any) -> Any:
    if isinstance(weights, Tensor):
        raise UnsupportedError("takes the samples in place of its weights")
    return weights


def _max_pool(
    input: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Tensor:
    sliding = _sliding(input, stride or kernel_size, padding, dilation, ceil_mode)
    return windows.max_pooled(input, _spatial(input, kernel_size), sliding)


def _average_pool(
    input: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Tensor:
    if divisor_override:
        raise UnsupportedError("has a divisor of its own")
    sliding = _sliding(input, stride or kernel_size, padding, 1, ceil_mode)
    return windows.averaged(input, _spatial(input, kernel_size), sliding, count_include_pad)


def _adaptive_pool(
    pool: Callable[..., Tensor], input: Tensor, output_size: Any, return_indices: bool = False
) -> Tensor:
    sides = np.array(input.shape[2:])
    wanted = [a or side for a, side in zip(_spatial(input, output_size), sides, strict=True)]
    if (sides % wanted).any():
        raise UnsupportedError("has windows of unequal sizes")
    return pool(input, sides // wanted, windows.Sliding(True, sides // wanted))


def _reduce(pool: Callable[..., Tensor], input: Tensor, dim: Any, keepdim: bool = False) -> Tensor:
    return windows.reduced(input, pool, dim, keepdim)


def _pad(input: Tensor, pad: Any, mode: str = "constant", value: float | None = None) -> Tensor:
    if any(pad) and (mode != "constant" or value):
        raise UnsupportedError("pads with something other than zeros")
    pairs = np.reshape(pad, (-1, 2))[::-1].tolist()
    return windows.padded(input, [(0, 0)] * (len(input.shape) - len(pairs)) + pairs)


def _batch_norm(
    input: Tensor,
    running_mean: Any,
    running_var: Any,
    weight: Any = None,
    bias: Any = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    if training:
        raise UnsupportedError("has no running statistics")
    learned = 1.0 if weight is None else weight, 0.0 if bias is None else bias
    arrays = running_mean, np.sqrt(running_var + eps), *learned
    return input.standardised(*(input.along(1, array) for array in arrays))


def _dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    if training and p:
        raise UnsupportedError("drops values in evaluation too")
    return input


def _linear(input: Tensor, weight: Any, bias: Any = None) -> Tensor:
    return input.dense(_constant(weight).T, _constant(bias))


def _permute(input: Tensor, *axes: Any, dims: Any = None) -> Tensor:
    return input.transposed(np.ravel(dims or axes).tolist())


def _transpose(input: Tensor, dim0: int, dim1: int) -> Tensor:
    axes = list(range(len(input.shape)))
    axes[dim0], axes[dim1] = axes[dim1], axes[dim0]
    return input.transposed(axes)


def _softmax(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: Any = None
) -> Tensor:
    return input.softmax(1 if dim is None else dim)


def _clip(input: Tensor, min: Any = None, max: Any = None) -> Tensor:
    return input.clipped(_constant(min), _constant(max))


def _hardtanh(
    input: Tensor, min_val: float = -1, max_val: float = 1, inplace: bool = False
) -> Tensor:
    return input.clipped(min_val, max_val)


def _leaky_relu(input: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    return input.leaky(negative_slope)


def _arithmetic(operation: str, input: Any, other: Any) -> Tensor:
    return arithmetic(operation, input, other)


FUNCTIONS: dict[str, Callable[..., Tensor]] = {
    **{name: partial(_arithmetic, name) for name in ("add", "sub", "mul", "div")},
    **dict.fromkeys(
        ("adaptive_avg_pool1d", "adaptive_avg_pool2d"), partial(_adaptive_pool, windows.averaged)
    ),
    **dict.fromkeys(
        ("adaptive_max_pool1d", "adaptive_max_pool2d"), partial(_adaptive_pool, windows.max_pooled)
    ),
    **dict.fromkeys(("avg_pool1d", "avg_pool2d"), _average_pool),
    **dict.fromkeys(("cat", "concat"), lambda tensors, dim=0: concatenated(tensors, dim)),
    **dict.fromkeys(("clamp", "clip"), _clip),
    **dict.fromkeys(("conv1d", "conv2d"), _convolution),
    **dict.fromkeys(("dropout", "dropout1d", "dropout2d", "alpha_dropout"), _dropout),
    **dict.fromkeys(("max_pool1d", "max_pool2d"), _max_pool),
    **dict.fromkeys(("softmax", "log_softmax"), _softmax),
    "amax": partial(_reduce, windows.max_pooled),
    "argmax": lambda input, dim, keepdim=False: input.argmax(dim, keepdim),
    "batch_norm": _batch_norm,
    "hardsigmoid": lambda input, inplace=False: input.scaled(1 / np.float64(6), 0.5).clipped(0, 1),
    "hardtanh": _hardtanh,
    "leaky_relu": _leaky_relu,
    "linear": _linear,
    "matmul": lambda input, other: _linear(input, _constant(other).T),
    "mean": partial(_reduce, windows.averaged),
    "neg": lambda input: input.scaled(-1.0),
    "pad": _pad,
    "permute": _permute,
    "prelu": lambda input, weight: input.leaky(weight),
    "relu": lambda input, inplace=False: input.activated("relu"),
    "relu6": lambda input, inplace=False: input.clipped(0, 6),
    "rsub": lambda input, other: arithmetic("sub", other, input),
    "sigmoid": lambda input: input.activated("sigmoid"),
    "tanh": lambda input: input.activated("tanh"),
    "transpose": _transpose,
}
