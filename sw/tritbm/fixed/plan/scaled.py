"""What the forms that scale a sum share: `value = (sum * multiplier + offset) >> shift`."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray

from tritbm.fixed.plan.layer import LayerPlan, level_errors, refuse_units, signed_bits
from tritbm.layers import TernaryLayer
from tritbm.samples import Floats, Integers

_MAX_MAGNITUDE = 2.0**61


@dataclass(frozen=True, eq=False)
class ScaledPlan(LayerPlan):
    """`multipliers` and `offsets` are int64 (J,)."""

    multipliers: Integers
    offsets: Integers
    shift: int
    MOST_VALUE_BITS: ClassVar[int] = 64
    # The value of a pre-activation of 0.
    value_at_zero: ClassVar[int] = 0

    @property
    @abstractmethod
    def steps_per_unit(self) -> int:
        """What a pre-activation of 1 adds to the value."""

    @abstractmethod
    def greatest_shift(self, reach: int) -> int:
        """No layer of this form gets a greater shift, if its units' sums span `reach` or less."""

    def integers(self) -> list[Any]:
        return [*super().integers(), self.multipliers, self.offsets, self.shift]

    @cached_property
    def multiplier_bits(self) -> int:
        """Unsigned."""
        if self.widths:
            return self.widths.multiplier
        return max(1, int(self.multipliers.max()).bit_length())

    @cached_property
    def offset_bits(self) -> int:
        """Signed."""
        if self.widths:
            return self.widths.offset
        return signed_bits(int(self.offsets.min()), int(self.offsets.max()))

    @cached_property
    def value_bits(self) -> int:
        """Signed, after the shift and before any saturation."""
        if self.widths:
            return self.widths.value
        low, high = self.values(self.sum_min), self.values(self.sum_max)
        return signed_bits(int(low.min()), int(high.max()))

    def values(self, sums: Integers) -> Integers:
        """Scales sums of shape (..., J)."""
        return (sums * self.multipliers + self.offsets) >> self.shift

    def sums_reaching(self, values: Integers) -> Integers:
        """The least sum (K, J) whose value is at least each of `values` (K,), in range or not."""
        missing = self.offsets - (values[:, None] << self.shift)
        return np.asarray(-(missing // self.multipliers.clip(1)))


@dataclass(frozen=True, eq=False)
class SaturatingPlan(ScaledPlan):
    """A form that clips each value to 0…`ceiling`, and promises a level within one of the ideal."""

    @property
    @abstractmethod
    def ceiling(self) -> int: ...

    @property
    @abstractmethod
    def rising_values(self) -> Integers:
        """The values (K,) at which the output goes up."""

    def broken_promises(self, layer: TernaryLayer) -> NDArray[np.bool_]:
        # Under one and a half from the unrounded value is at most one from the rounded one.
        return np.asarray(level_errors(self, layer, self.sums_reaching(self.rising_values)) >= 1.5)


class UnitScalings(NamedTuple):
    """Each unit's (J,) whole multiplier and offset, as floats, at its own shift."""

    multipliers: Floats
    offsets: Floats
    shifts: NDArray[np.int32]


class ScalingFields(TypedDict):
    multipliers: Integers
    offsets: Integers
    shift: int


def slopes_of(layer: TernaryLayer) -> Floats:
    """What one step of each unit's sum adds to its pre-activation."""
    sum_min, sum_max = layer.sum_range
    return np.where(sum_min < sum_max, layer.scales / layer.takes.top, 0.0)


def fit_live_range(
    layer: TernaryLayer, steps_per_unit: int, value_at_zero: float, least_shift: int
) -> UnitScalings:
    """Aims at `pre-activation · steps_per_unit + value_at_zero`, to half a step while live."""
    (sum_min, sum_max), (off, on) = layer.sum_range, layer.kind.live_range
    slopes, biases = slopes_of(layer), layer.biases
    always_off = slopes * sum_max + biases <= off
    always_on = slopes * sum_min + biases >= on
    slopes = np.where(always_off | always_on, 0.0, slopes)
    biases = np.select([always_off, always_on], [off - 1, on + 1], biases)

    def sum_at(preactivation: float) -> Floats:
        exact = np.where(slopes > 0, (preactivation - biases) / slopes, 0.0)
        return np.clip(exact, sum_min, sum_max)

    # The offset takes up the multiplier's rounding error in the middle of the live range. The
    # precision needed then depends on the reach of that range alone, however large the bias.
    pivot = sum_at((off + on) / 2)
    reach = np.maximum(sum_at(on) - pivot, pivot - sum_at(off))
    shifts = np.maximum(bit_lengths(reach + 1), least_shift) + layer.extra_bits
    multipliers = np.rint(np.ldexp(slopes * steps_per_unit, shifts))
    value_at_pivot = (slopes * pivot + biases) * steps_per_unit + value_at_zero
    offsets = np.rint(np.ldexp(value_at_pivot, shifts) - multipliers * pivot)
    return UnitScalings(multipliers, offsets, shifts)


def share_shift(layer: TernaryLayer, own: UnitScalings, value_bits: int = 64) -> ScalingFields:
    """Widens every unit to one shift, and refuses one whose value needs over `value_bits`.

    Each unit was rounded at its own precision, so pruning its neighbours never changes its bytes.
    Widening is exact, and spares the hardware a barrel shifter.
    """
    (sum_min, sum_max), shift = layer.sum_range, int(own.shifts.max())
    multipliers = np.ldexp(own.multipliers, shift - own.shifts)
    offsets = np.ldexp(own.offsets, shift - own.shifts)
    magnitudes = multipliers * np.maximum(-sum_min, sum_max) + np.abs(offsets)
    refuse_units(layer, ~(magnitudes < min(_MAX_MAGNITUDE, 2.0 ** (value_bits - 1 + shift) - 1)))
    return ScalingFields(
        multipliers=multipliers.astype(np.int64), offsets=offsets.astype(np.int64), shift=shift
    )


def bit_lengths(values: Floats) -> NDArray[np.int32]:
    # frexp is exact, where log2 may differ in its last place from one machine to another.
    return np.asarray(np.frexp(values)[1], np.int32)
