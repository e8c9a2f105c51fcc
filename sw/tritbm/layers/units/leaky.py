"""The leaky ReLU, and the curve within 0…1 that stands for it in a ternary layer."""

from math import floor, inf

import numpy as np

from tritbm.errors import InputError
from tritbm.layers.formats import BYTE
from tritbm.layers.units.kind import Equivalent, UnitKind
from tritbm.samples import Floats

# The sigmoid's steepest slope, at which one step of a plan's table is one level.
_STEEPNESS = 1 / 4
# A plan's table ends at a pre-activation of −8.
_TABLE_REACH = 8


class LeakyRelu(UnitKind):
    bounds = live_range = (-inf, inf)
    integer_form = None

    def __init__(self, slope: float) -> None:
        if not 0 < slope <= 1:
            raise InputError(f"a leaky ReLU's slope must be above 0 and at most 1, not {slope:g}.")
        self.slope = float(slope)
        self.name = f"leaky_relu({self.slope!r})"

    def apply(self, preactivations: Floats, out: Floats | None = None) -> Floats:
        return np.asarray(np.maximum(preactivations, self.slope * preactivations, out=out))

    def pass_back(self, errors: Floats, outputs: Floats) -> Floats:
        errors[outputs < 0] *= self.slope
        return errors

    def invert(self, outputs: Floats) -> Floats:
        return np.where(outputs < 0, outputs / self.slope, outputs)

    @property
    def highest_zero_level(self) -> int:
        """Above it, the table would end before the ramp has fallen to 0."""
        return min(floor(BYTE.top * _TABLE_REACH * _STEEPNESS * self.slope), BYTE.top - 1)

    def as_ramp(self, zero_level: int) -> Equivalent:
        """This unit, wherever its output lies within `(0…255 − zero_level) / 255`."""
        ramp = LeakyRamp(self.slope, zero_level)
        return Equivalent(ramp.name, 1 / _STEEPNESS, 1, -zero_level / BYTE.top)


class LeakyRamp(UnitKind):
    """`clip(zero_level / 255 + leaky_relu(z) / 4, 0, 1)`."""

    bounds = (0.0, 1.0)
    integer_form = "table"

    def __init__(self, slope: float, zero_level: float) -> None:
        self._leaky = leaky = LeakyRelu(slope)
        if zero_level not in range(leaky.highest_zero_level + 1):
            raise InputError(
                f"at a slope of {slope:g}, zero must be a level from 0 to "
                f"{leaky.highest_zero_level}, not {zero_level:g}."
            )
        self._zero = zero_level / BYTE.top
        self.name = f"leaky_ramp({leaky.slope!r}, {int(zero_level)})"
        self.live_range = tuple(self.invert(np.array(self.bounds)).tolist())

    def apply(self, preactivations: Floats, out: Floats | None = None) -> Floats:
        ramp = self._zero + _STEEPNESS * self._leaky.apply(preactivations)
        return np.asarray(np.clip(ramp, 0, 1, out=out))

    def pass_back(self, errors: Floats, outputs: Floats) -> Floats:
        errors *= _STEEPNESS * ((outputs > 0) & (outputs < 1))
        return self._leaky.pass_back(errors, outputs - self._zero)

    def invert(self, outputs: Floats) -> Floats:
        return self._leaky.invert((outputs - self._zero) / _STEEPNESS)
