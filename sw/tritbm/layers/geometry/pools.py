"""Pools: each channel's window becomes one number, which its unit then scales like any sum."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tritbm.errors import InputError
from tritbm.layers.geometry.window import Window
from tritbm.samples import Integers


@dataclass(frozen=True)
class Pool(Window):
    """Its weights are (1, channels). A global pool's kernel is its input's height and width."""

    @property
    def patch_channels(self) -> Integers:
        return np.arange(self.channels)[:, None]

    @property
    def reads(self) -> int:
        return self.taps

    def narrowed(self, kept: Integers) -> Self:
        return replace(self, shape=(*self.shape[:2], len(kept)))

    def _as_patches(self, pooled: NDArray[Any]) -> NDArray[Any]:
        return pooled.reshape(len(pooled), self.positions, self.channels, 1)


@dataclass(frozen=True)
class SumPool(Pool):
    """The sum of each window, with its padding. Weights of `1 / taps` make it the average."""

    key = "sum_pool"

    @property
    def name(self) -> str:
        return "average pool"

    @property
    def terms(self) -> int:
        return self.taps

    def patches(self, values: Sequence[NDArray[Any]], fill: Any = None) -> NDArray[Any]:
        return self._as_patches(self.windows(values[0], fill).sum(axis=(3, 4)))


@dataclass(frozen=True)
class MaxPool(Pool):
    """The greatest of each window. Its padding never wins, so among levels it can be 0."""

    key = "max_pool"

    def __post_init__(self) -> None:
        super().__post_init__()
        for axis, before in enumerate(self.padding[::2]):
            starts = np.arange(self.output_area[axis]) * self.stride[axis] - before
            skipped = -(starts.clip(max=0) // self.dilation[axis])
            first = starts + skipped * self.dilation[axis]
            if ((skipped >= self.kernel[axis]) | (first >= self.shape[axis])).any():
                raise InputError("a max pool has a window that holds nothing but padding.")

    @property
    def name(self) -> str:
        return "max pool"

    @property
    def reads_padding(self) -> bool:
        return False

    def patches(self, values: Sequence[NDArray[Any]], fill: Any = None) -> NDArray[Any]:
        (value,) = values
        least = -np.inf if value.dtype.kind == "f" else np.iinfo(value.dtype).min
        return self._as_patches(self.windows(value, least).max(axis=(3, 4)))
