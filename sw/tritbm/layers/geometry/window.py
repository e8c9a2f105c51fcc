"""A window that slides over a value, as a convolution's and a pool's do."""

from dataclasses import dataclass, replace
from math import prod
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from tritbm import limits
from tritbm.errors import InputError
from tritbm.layers.geometry.kind import Geometry, Shape
from tritbm.samples import Integers


def same_padding(sides: Integers, spans: Integers, strides: Integers) -> tuple[Integers, Integers]:
    """Each axis's padding before and after, to leave a position for every stride of its inputs."""
    missing = ((sides - 1) // strides * strides + spans - sides).clip(0)
    return missing // 2, missing - missing // 2


@dataclass(frozen=True)
class Window(Geometry):
    """Pairs are down and across, and `padding` is top, bottom, left and right.

    A single number serves for all of a pair, or all four sides.
    """

    shape: Shape
    kernel: tuple[int, int] = (1, 1)
    stride: tuple[int, int] = (1, 1)
    dilation: tuple[int, int] = (1, 1)
    padding: tuple[int, int, int, int] = (0, 0, 0, 0)

    def __post_init__(self) -> None:
        self._settle("shape", 3)
        for name in ("kernel", "stride", "dilation"):
            self._settle(name, 2)
        self._settle("padding", 4, least=0)
        limits.check_graph(values=prod(self.padded) * self.channels)
        if min(self.output_area) < 1:
            span, padded = ("{}×{}".format(*area) for area in (self.span, self.padded))
            raise InputError(f"a window of {span} does not fit an input of {padded}, once padded.")

    @classmethod
    def same(cls, shape: Shape, kernel: Any, stride: Any = 1, **more: Any) -> Self:
        """With the padding that Keras calls "same"."""
        unpadded = cls(shape, 1, stride, **more)  # type: ignore[arg-type]
        taps = np.broadcast_to(kernel, 2)
        spans = (taps - 1) * unpadded.dilation + 1
        sides, strides = np.array([unpadded.shape[:2], unpadded.stride])
        (top, left), (bottom, right) = same_padding(sides, spans, strides)
        return replace(unpadded, kernel=tuple(taps), padding=(top, bottom, left, right))

    @property
    def input_shapes(self) -> tuple[Shape, ...]:
        return (self.shape,)

    @property
    def taps(self) -> int:
        return prod(self.kernel)

    @property
    def span(self) -> tuple[int, int]:
        """The height and width from a window's first tap to its last."""
        down, across = ((k - 1) * d + 1 for k, d in zip(self.kernel, self.dilation, strict=True))
        return down, across

    @property
    def padded(self) -> tuple[int, int]:
        return self.shape[0] + sum(self.padding[:2]), self.shape[1] + sum(self.padding[2:])

    @property
    def output_area(self) -> tuple[int, int]:
        sides = zip(self.padded, self.span, self.stride, strict=True)
        down, across = ((side - span) // stride + 1 for side, span, stride in sides)
        return down, across

    @property
    def reads_padding(self) -> bool:
        return any(self.padding)

    @property
    def starts(self) -> Integers:
        """Each window's first position (P,), counted row by row through the padded input."""
        return self._grid(self.output_area, self.stride)

    @property
    def tap_offsets(self) -> Integers:
        """How many positions further each tap (taps,) is."""
        return self._grid(self.kernel, self.dilation)

    def _grid(self, counts: tuple[int, int], apart: tuple[int, int]) -> Integers:
        down, across = (np.arange(n) * step for n, step in zip(counts, apart, strict=True))
        return np.add.outer(down * self.padded[1], across).ravel()

    def padded_maps(self, value: NDArray[Any], fill: Any) -> NDArray[Any]:
        """A value (N, size) as (N, height, width, channels), with its padding."""
        maps = value.reshape(len(value), *self.shape)
        if not any(self.padding):
            return maps
        padded = np.empty((len(value), *self.padded, self.channels), value.dtype)
        padded[...] = 0 if fill is None else fill
        self.inside(padded)[...] = maps
        return padded

    def inside(self, padded: NDArray[Any]) -> NDArray[Any]:
        """A view of `padded_maps` without the padding."""
        (height, width, _), (top, _, left, _) = self.shape, self.padding
        return padded[:, top : top + height, left : left + width]

    def describe(self) -> str:
        if self.is_dense:
            return self.name

        def spelt(pair: tuple[int, int]) -> str:
            return str(pair[1]) if self.padded[0] == 1 else "{}×{}".format(*pair)

        steps = {"stride": self.stride, "dilation": self.dilation}
        unusual = (f"{name} {spelt(pair)}" for name, pair in steps.items() if pair != (1, 1))
        return ", ".join([f"{self.name} {spelt(self.kernel)}", *unusual])

    def windows(self, value: NDArray[Any], fill: Any) -> NDArray[Any]:
        """A value (N, size) as (N, down, across, kernel's height, kernel's width, channels)."""
        (down, across), (rows_apart, columns_apart) = self.stride, self.dilation
        every = sliding_window_view(self.padded_maps(value, fill), self.span, axis=(1, 2))
        return np.moveaxis(every[:, ::down, ::across, :, ::rows_apart, ::columns_apart], 3, 5)
