"""How the C finds the sums of each kind of layer. Each kernel has a template in `kernels/`."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from tritbm.fixed.plan import LayerPlan
from tritbm.layers.geometry import Add, Concatenation, Convolution, Geometry, MaxPool, SumPool
from tritbm.layers.geometry.window import Window
from tritbm.samples import Bytes, Integers
from tritbm_hw.c.layouts import GROUP, Layout, padded, smallest_layout

Kind = TypeVar("Kind", bound=Geometry)

# More units at a time would take more memory. Fewer would gather the same patches more often.
_MOST_UNITS, _LEAST_ROOM = 64, 5200
# A vector of 128 bits holds this many codes, and this many of any width fill whole bytes.
_LANES = 8


@dataclass(frozen=True, eq=False)
class Kernel(Generic[Kind]):
    """One layer's loops. `room` is the memory, in bytes, that lies idle while it runs.

    Attributes
    ----------
    code_bytes, shared_bytes : the most code that each such layer takes, and that they share.
    """

    plan: LayerPlan
    geometry: Kind
    room: int = 0
    template: ClassVar[str]
    code_bytes: ClassVar[int] = 300
    shared_bytes: ClassVar[int] = 0

    def sums(self, most_columns: int) -> int:
        """The int32 sums that it holds at a time. A dense layer makes do with `most_columns`."""
        return 0

    @property
    def scratch(self) -> int:
        """The bytes that it works in."""
        return 0

    @property
    def lead(self) -> int:
        """How far before a source its output must start, to overwrite only what it is done with."""
        return self.plan.output_size

    def _lead_over(self, window: Window) -> int:
        """The `lead`, if each position's outputs are all written before the next one's."""
        starts = zip(window.output_area, window.stride, window.padding[::2], strict=True)
        rows, columns = ((np.arange(side) * step - before).clip(0) for side, step, before in starts)
        first_read = (rows[:, None] * window.shape[1] + columns).ravel() * window.channels
        still_needed = np.minimum.accumulate(first_read[::-1])[::-1]
        return int((np.arange(1, window.positions + 1) * self.plan.units - still_needed).max())


class Dense(Kernel[Convolution]):
    template = "dense"
    code_bytes = 350
    shared_bytes = 600

    @cached_property
    def layout(self) -> Layout:
        return smallest_layout(self.plan)

    def sums(self, most_columns: int) -> int:
        return min(padded(self.plan.units) * self.layout.planes, most_columns)


class _Unpacking(Kernel[Convolution], ABC):
    """Keeps codes in their fewest bits, and unpacks a `batch` of units' for all the positions."""

    @property
    @abstractmethod
    def batch(self) -> int: ...

    @property
    @abstractmethod
    def in_order(self) -> Integers:
        """The codes, as the loops take them."""

    @cached_property
    def bits(self) -> int:
        return max(int(self.plan.codes.max()), -1 - int(self.plan.codes.min()), 1).bit_length() + 1

    @property
    def is_narrow(self) -> bool:
        """Whether 16 bits hold a sum of eight products."""
        return self.bits <= 5

    @property
    def packed(self) -> Bytes:
        """From the low bits up, each with half of its range added."""
        fields = self.in_order.reshape(-1, 1).astype(np.int64) + (1 << self.bits - 1)
        return np.packbits(fields >> np.arange(self.bits) & 1, bitorder="little")

    @property
    def lead(self) -> int:
        return self._lead_over(self.geometry) if self.batch >= self.plan.units else super().lead


class Full(_Unpacking):
    """Multiplies two positions' patches by four units' codes at a time."""

    template = "full"
    code_bytes = 900

    @property
    def group_units(self) -> int:
        return self.plan.units // self.geometry.groups

    @property
    def depth(self) -> int:
        """The numbers in a patch, with the zeros that make whole vectors of it."""
        return padded(self.geometry.patch_size, _LANES)

    @property
    def routine(self) -> str:
        """The function that multiplies, which like layers share."""
        return f"multiply{self.depth}{'_narrow' * self.is_narrow}"

    @cached_property
    def batch(self) -> int:
        patches = max(self.room, _LEAST_ROOM) // (2 * self.depth)
        most = min(max(patches - 2, GROUP), _MOST_UNITS) // GROUP * GROUP
        return padded(-(-self.group_units // -(-self.group_units // most)))

    @property
    def in_order(self) -> Integers:
        size, units = self.geometry.patch_size, self.group_units
        spare = (0, 0), (0, padded(units) - units), (0, self.depth - size)
        return np.pad(self.plan.codes.T.astype(np.int64).reshape(-1, units, size), spare)

    def sums(self, most_columns: int) -> int:
        return 2 * self.batch

    @property
    def scratch(self) -> int:
        return 2 * self.depth * (self.batch + 2)

    @property
    def lead(self) -> int:
        return super().lead if self.geometry.groups == 1 else self.plan.output_size


class Depthwise(_Unpacking):
    """Runs along the channels, with three taps at a time."""

    template = "depthwise"
    code_bytes = 700

    @cached_property
    def batch(self) -> int:
        units = self.plan.units
        return next(n for n in range(min(units, _MOST_UNITS), units + 1) if units % n == 0)

    @property
    def routine(self) -> str:
        return f"add_taps{self.batch}{'_narrow' * self.is_narrow}"

    @property
    def taps(self) -> int:
        return padded(self.geometry.taps, 3)

    @property
    def batch_codes(self) -> int:
        return padded(self.taps * self.batch, _LANES)

    @property
    def in_order(self) -> Integers:
        by_tap = self.plan.codes.astype(np.int64).reshape(self.geometry.taps, -1, self.batch)
        by_batch = by_tap.swapaxes(0, 1).reshape(by_tap.shape[1], -1)
        return np.pad(by_batch, ((0, 0), (0, self.batch_codes - by_batch.shape[1])))

    def sums(self, most_columns: int) -> int:
        return self.batch

    @property
    def scratch(self) -> int:
        return 2 * self.batch_codes + self.batch


class Pooled(Kernel[Window]):
    template = "pool"

    @property
    def lead(self) -> int:
        return self._lead_over(self.geometry)


class Added(Kernel[Add]):
    template = "add"
    lead = 0


class Joined(Kernel[Concatenation]):
    template = "concatenation"


def _convolving(plan: LayerPlan, geometry: Convolution) -> Kernel[Convolution]:
    if geometry.is_dense:
        return Dense(plan, geometry)
    is_depthwise = geometry.is_depthwise and plan.units == geometry.groups
    return (Depthwise if is_depthwise else Full)(plan, geometry)


_KERNELS: dict[type[Geometry], Callable[[LayerPlan, Any], Kernel[Any]]] = {
    Convolution: _convolving,
    SumPool: Pooled,
    MaxPool: Pooled,
    Add: Added,
    Concatenation: Joined,
}


def kernel_for(plan: LayerPlan) -> Kernel[Any]:
    return _KERNELS[type(plan.geometry)](plan, plan.geometry)
