"""What every reader makes of a network: the steps that a sample takes.

A value is flat, with its channels last. A step that treats each number alone has `width` settings,
which repeat along the value: one for all, one for each channel, or one for each number.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from tritbm.layers import Activation, unit_kind
from tritbm.layers.geometry import Convolution, Geometry, Shape, SumPool
from tritbm.samples import Floats

Arithmetic = Callable[[Floats], Floats]


@dataclass(frozen=True, eq=False)
class Linear:
    """Each patch of a layer times `weights` (K, J). Its biases are a step of their own."""

    weights: Floats
    geometry: Geometry

    @classmethod
    def dense(cls, weights: ArrayLike) -> Self:
        matrix = np.asarray(weights)
        return cls(matrix, Convolution.dense(len(matrix)))

    @classmethod
    def unweighted(cls, geometry: Geometry) -> Self:
        """An average, a maximum, an add or a concatenation."""
        return cls(geometry.plain_weights(), geometry)

    @classmethod
    def passing(cls, shape: Shape, dense: bool) -> Self:
        """Changes nothing, but has units. More cores can run a `dense` one."""
        if dense:
            return cls.dense(np.eye(math.prod(shape), dtype=np.float32))
        return cls.unweighted(SumPool(shape))

    @property
    def shape(self) -> Shape:
        return (*self.geometry.output_area, self.weights.shape[1])

    def __call__(self, *values: Floats) -> Floats:
        sums = self.geometry.sums(values, self.weights.astype(values[0].dtype, copy=False))
        return sums.reshape(len(sums), -1)


@dataclass(frozen=True, eq=False)
class Affine:
    """`values · scales + offsets`.

    `arithmetic` is the same map as the file spells it, where that rounds differently. A scaler or a
    batch norm keeps the `deviation` that it saw in training.
    """

    scales: Any = 1.0
    offsets: Any = 0.0
    arithmetic: Arithmetic | None = None
    deviation: Any = None

    @property
    def width(self) -> int:
        return int(max(np.size(self.scales), np.size(self.offsets)))

    @property
    def changes_nothing(self) -> bool:
        return np.allclose(self.scales, 1, rtol=1e-14, atol=0) and not np.any(self.offsets)

    def repeated(self, width: int) -> tuple[Floats, Floats]:
        return np.resize(self.scales, width), np.resize(self.offsets, width)

    def __call__(self, values: Floats) -> Floats:
        if self.arithmetic is not None:
            return self.arithmetic(values)
        scales, offsets = (np.asarray(a, values.dtype) for a in (self.scales, self.offsets))
        return values * scales + offsets


@dataclass(frozen=True)
class UnitCurve:
    """One of the kinds of unit."""

    activation: Activation
    width = 1

    def __call__(self, values: Floats) -> Floats:
        return unit_kind(self.activation).apply(values)


@dataclass(frozen=True, eq=False)
class Quantiser:
    """Rounds to one of `count` even levels. Level `k` stands for `(k + first) · spacing`."""

    count: int
    first: Any
    spacing: Any
    arithmetic: Arithmetic

    @classmethod
    def nearest(cls, count: int, first: int, spacing: float) -> Self:
        def quantise(values: Floats) -> Floats:
            return np.asarray(np.rint(values / spacing).clip(first, first + count - 1) * spacing)

        return cls(count, first, spacing, quantise)

    @classmethod
    def of_type(cls, dtype: Any, scale: float, zero_point: int) -> Self:
        """As TFLite and ONNX round: the number `q` stands for `scale · (q − zero_point)`."""
        ends = np.iinfo(dtype)
        return cls.nearest(1 << ends.bits, ends.min - int(zero_point), float(scale))

    @property
    def width(self) -> int:
        return int(np.size(self.first * self.spacing))

    def __call__(self, values: Floats) -> Floats:
        return self.arithmetic(values)

    def levels(self, values: Floats) -> Floats:
        rounded = self(values.reshape(-1, self.width)).astype(np.float64)
        return np.asarray(np.rint(rounded / self.spacing - self.first)).reshape(values.shape)


Step = Affine | UnitCurve | Quantiser


def dense_steps(weights: ArrayLike, biases: ArrayLike | None) -> list[Linear | Step]:
    matrix = Linear.dense(weights)
    return [matrix] if biases is None else [matrix, Affine(offsets=np.asarray(biases))]


def standardise(mean: Any, deviation: Any, gain: Any = 1.0, bias: Any = 0.0) -> Affine:
    """`(values − mean) / deviation · gain + bias`, as a scaler or a batch norm does."""
    scales = gain / np.asarray(deviation, np.float64)
    return Affine(scales, bias - mean * scales, deviation=deviation)


def common_width(steps: Iterable[Step]) -> int:
    return math.lcm(*(step.width for step in steps))


def joined(maps: Iterable[Affine]) -> Affine:
    """One map, in float64, for several in a row."""
    result = Affine(np.ones(1), np.zeros(1))
    for step in maps:
        width = common_width([result, step])
        (scales, offsets), (gains, shifts) = result.repeated(width), step.repeated(width)
        result = Affine(scales * gains, offsets * gains + shifts)
    return result


def run_steps(steps: Iterable[Step], values: Floats) -> Floats:
    for step in steps:
        values = step(values.reshape(-1, step.width)).reshape(values.shape)
    return values
