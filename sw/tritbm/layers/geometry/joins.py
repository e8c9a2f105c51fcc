"""The layers that read several values of the same height and width."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tritbm.layers.geometry.kind import Geometry, Shape
from tritbm.samples import Integers


@dataclass(frozen=True)
class Add(Geometry):
    """A residual add of `count` values of one `shape`. Its weights are (count, shape's channels).

    They are all 1 in a float network, and take up the ratios of the ranges in a ternary one.
    """

    shape: Shape
    count: int = 2
    key = "add"

    def __post_init__(self) -> None:
        self._settle("shape", 3)
        self._settle("count", None, least=2)

    @property
    def name(self) -> str:
        return "residual add"

    @property
    def input_shapes(self) -> tuple[Shape, ...]:
        return (self.shape,) * self.count

    @property
    def output_area(self) -> tuple[int, int]:
        return self.shape[:2]

    @property
    def group_count(self) -> int:
        return self.shape[2]

    @property
    def patch_size(self) -> int:
        return self.count

    @property
    def patch_channels(self) -> Integers:
        return np.arange(self.channels).reshape(self.count, -1).T

    def patches(self, values: Sequence[NDArray[Any]], fill: Any = None) -> NDArray[Any]:
        stacked = np.stack(values, axis=-1)
        return stacked.reshape(len(stacked), self.positions, self.group_count, self.count)

    def narrowed(self, kept: Integers) -> Self:
        return replace(self, shape=(*self.shape[:2], len(kept) // self.count))


@dataclass(frozen=True)
class Concatenation(Geometry):
    """Values of one `area` and `widths` channels, side by side. Its weights are (1, channels)."""

    area: tuple[int, int]
    widths: tuple[int, ...]
    key = "concatenation"

    def __post_init__(self) -> None:
        self._settle("area", 2)
        self._settle("widths", max(2, np.size(self.widths)))

    @property
    def name(self) -> str:
        return "concatenation"

    @property
    def input_shapes(self) -> tuple[Shape, ...]:
        return tuple((*self.area, width) for width in self.widths)

    @property
    def output_area(self) -> tuple[int, int]:
        return self.area

    @property
    def patch_channels(self) -> Integers:
        return np.arange(self.channels)[:, None]

    def patches(self, values: Sequence[NDArray[Any]], fill: Any = None) -> NDArray[Any]:
        pairs = zip(values, self.widths, strict=True)
        parts = [value.reshape(len(value), self.positions, width) for value, width in pairs]
        return np.concatenate(parts, axis=-1)[..., None]

    def narrowed(self, kept: Integers) -> Self:
        ends = np.searchsorted(kept, np.cumsum(self.widths))
        return replace(self, widths=tuple(np.diff(ends, prepend=0)))
