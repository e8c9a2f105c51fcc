"""The nodes that multiply each kind of layer's patches by its weights."""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tritbm.io.onnx_export.graph import GraphBuilder
from tritbm.layers.geometry import Add, Concatenation, Convolution, Geometry, MaxPool, SumPool
from tritbm.layers.geometry.kind import Shape
from tritbm.samples import Floats


class Value(NamedTuple):
    """A `tensor` that is flat, (N, I), or if it has a `shape`, in ONNX's order (N, C, H, W)."""

    tensor: str
    shape: Shape | None = None

    def by_channel(self, numbers: NDArray[Any]) -> NDArray[Any]:
        """One number for each channel (C,), ready to broadcast against the tensor."""
        return numbers.reshape(-1, 1, 1) if self.shape else numbers

    def flat(self, graph: GraphBuilder) -> str:
        if self.shape is None:
            return self.tensor
        channels_last = graph.add("Transpose", self.tensor, perm=[0, 2, 3, 1])
        return graph.add("Reshape", channels_last, [-1, prod(self.shape)])

    def viewed(self, graph: GraphBuilder, shape: Shape) -> str:
        if shape == self.shape:
            return self.tensor
        channels_last = graph.add("Reshape", self.flat(graph), [-1, *shape])
        return graph.add("Transpose", channels_last, perm=[0, 3, 1, 2])


class Weights(NamedTuple):
    """`codes` (K, J), each column's scale and bias (J,), and each channel's `padding`, if any.

    A float layer's `codes` are its weights, and it has no `scales`.
    """

    codes: NDArray[Any]
    scales: Floats | None
    biases: Floats
    padding: NDArray[Any] | None = None

    @property
    def real(self) -> Floats:
        return np.asarray(self.codes * (1.0 if self.scales is None else self.scales))

    def tensor(self, graph: GraphBuilder, arrange: Callable[[Any], Any] = np.asarray) -> Any:
        """In float32. `arrange` reshapes any array whose last axis is the units'."""
        if self.scales is None:
            return arrange(self.codes).astype(np.float32)
        # Not DequantizeLinear, which some runtimes take as leave to quantise the inputs too.
        codes = graph.cast(arrange(self.codes), np.float32)
        return graph.add("Mul", codes, arrange(self.scales[None]).astype(np.float32))


def preactivations(
    graph: GraphBuilder, geometry: Geometry, weights: Weights, sources: Sequence[Value]
) -> Value:
    """In float32, as the `sources` are."""
    if geometry.is_dense:
        biases = weights.biases.astype(np.float32)
        return Value(graph.add("Gemm", sources[0].flat(graph), weights.tensor(graph), biases))
    maps = [v.viewed(graph, shape) for v, shape in zip(sources, geometry.input_shapes, strict=True)]
    sums = _KINDS[type(geometry)](graph, geometry, weights, *maps)
    return Value(sums, (*geometry.output_area, len(weights.biases)))


def _window(window: Convolution | MaxPool) -> dict[str, Any]:
    return {"kernel_shape": window.kernel, "strides": window.stride, "dilations": window.dilation}


def _convolution(graph: GraphBuilder, window: Convolution, weights: Weights, maps: str) -> str:
    biases, units = weights.biases, len(weights.biases)
    if weights.padding is not None and weights.padding.any():
        # ONNX pads with 0, so the padding's own value moves from the inputs to the biases.
        maps = graph.add("Sub", maps, weights.padding.astype(np.float32).reshape(-1, 1, 1))
        biases = biases + (weights.real * weights.padding[window.weight_channels(units)]).sum(
            axis=0
        )

    def arrange(matrix: NDArray[Any]) -> NDArray[Any]:
        area = window.kernel if len(matrix) > 1 else (1, 1)
        return matrix.reshape(*area, -1, units).transpose(3, 2, 0, 1)

    kernel, pads = weights.tensor(graph, arrange), window.padding[::2] + window.padding[1::2]
    attributes = {"pads": pads, "group": window.groups, **_window(window)}
    return graph.add("Conv", maps, kernel, biases.astype(np.float32), **attributes)


def _sum_pool(graph: GraphBuilder, pool: SumPool, weights: Weights, maps: str) -> str:
    """At this opset, AveragePool has no dilation."""
    sizes = pool.shape, pool.kernel, pool.stride, pool.dilation, pool.padding
    every_tap = weights._replace(codes=weights.codes.repeat(pool.taps, axis=0))
    return _convolution(graph, Convolution(*sizes, pool.channels), every_tap, maps)


def _max_pool(graph: GraphBuilder, pool: MaxPool, weights: Weights, maps: str) -> str:
    top, bottom, left, right = pool.padding
    if any(pool.padding):
        # ONNX Runtime refuses a MaxPool whose own padding is as wide as its kernel.
        least = np.finfo(np.float32).min
        maps = graph.add("Pad", maps, [0, 0, top, left, 0, 0, bottom, right], least)
    return _add(graph, pool, weights, graph.add("MaxPool", maps, **_window(pool)))


def _add(graph: GraphBuilder, _: Geometry, weights: Weights, *maps: str) -> str:
    factors = weights.real.astype(np.float32)[..., None, None]
    terms = [graph.add("Mul", each, row) for each, row in zip(maps, factors, strict=True)]
    return graph.add("Sum", *terms, weights.biases.astype(np.float32).reshape(-1, 1, 1))


def _concatenation(graph: GraphBuilder, geometry: Geometry, weights: Weights, *maps: str) -> str:
    return _add(graph, geometry, weights, graph.add("Concat", *maps, axis=1))


_KINDS: dict[type[Geometry], Callable[..., str]] = {
    Convolution: _convolution,
    SumPool: _sum_pool,
    MaxPool: _max_pool,
    Add: _add,
    Concatenation: _concatenation,
}
