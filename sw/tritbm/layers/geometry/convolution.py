"""A convolution, of which a dense layer is the trivial case."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tritbm.errors import InputError
from tritbm.layers.geometry.window import Window
from tritbm.samples import Floats, Integers


@dataclass(frozen=True)
class Convolution(Window):
    """A patch runs through the kernel's rows, then its columns, then the group's channels.

    The weights are therefore Keras's kernel, (height, width, channels / groups, J), as a matrix.

    Examples
    --------
    >>> along_time = Convolution((1, 4, 1), kernel=(1, 3), padding=(0, 0, 1, 0))
    >>> along_time.patches([np.array([[1, 2, 3, 4]])], fill=[9])[0, :, 0].tolist()
    [[9, 1, 2], [1, 2, 3], [2, 3, 4]]
    """

    groups: int = 1
    key = "convolution"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._settle("groups", None)
        if self.channels % self.groups:
            raise InputError(f"{self.channels} channels do not make {self.groups} equal groups.")

    @classmethod
    def dense(cls, inputs: int) -> Self:
        return cls((1, 1, inputs))

    @property
    def is_dense(self) -> bool:
        return self.padded == (1, 1) and self.groups == 1

    @property
    def is_depthwise(self) -> bool:
        return 1 < self.groups == self.channels

    @property
    def name(self) -> str:
        if self.is_dense:
            return "dense layer"
        return "depthwise convolution" if self.is_depthwise else "convolution"

    @property
    def group_count(self) -> int:
        return self.groups

    @property
    def patch_size(self) -> int:
        return self.taps * self.channels // self.groups

    @property
    def patch_channels(self) -> Integers:
        return np.tile(np.arange(self.channels).reshape(self.groups, -1), self.taps)

    def check_weights(self, rows: int, units: int) -> None:
        if rows != self.patch_size or units % self.groups:
            raise InputError(
                f"this {self.name} needs {self.patch_size:,} rows of weights and a multiple of "
                f"{self.groups} units, not ({rows}, {units})."
            )

    def patches(self, values: Sequence[NDArray[Any]], fill: Any = None) -> NDArray[Any]:
        windows = self.windows(values[0], fill)
        grouped = windows.reshape(*windows.shape[:-1], self.groups, self.channels // self.groups)
        shape = len(windows), self.positions, self.groups, self.patch_size
        return np.moveaxis(grouped, 5, 3).reshape(shape)

    def sums(self, values: Sequence[NDArray[Any]], weights: Floats, fill: Any = None) -> Floats:
        if self.is_dense:
            return np.asarray(values[0] @ weights)[:, None]
        if self.is_depthwise and weights.shape[1] == self.groups:
            # Copying the patches would take longer than multiplying them.
            kernels = weights.reshape(*self.kernel, self.groups)
            sums = np.einsum("nyxijc,ijc->nyxc", self.windows(values[0], fill), kernels)
            return np.asarray(sums.reshape(len(sums), self.positions, self.groups))
        return super().sums(values, weights, fill)

    def narrowed(self, kept: Integers) -> Self:
        groups = len(kept) if self.is_depthwise else self.groups
        return replace(self, shape=(*self.shape[:2], len(kept)), groups=groups)
