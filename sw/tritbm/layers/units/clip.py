"""A straight line between two bounds: ReLU6, a hard tanh, or the range of a quantised value."""

from tritbm.errors import InputError
from tritbm.layers.units.kind import UnitKind
from tritbm.samples import Floats


class Clip(UnitKind):
    """It is compressed as a ReLU, with its bounds folded into the weights on either side."""

    integer_form = None

    def __init__(self, low: float, high: float) -> None:
        if not low < high:
            raise InputError(f"a unit cannot be clipped to {low:g}…{high:g}.")
        self.bounds = self.live_range = float(low), float(high)
        self.name = "relu6" if self.bounds == (0, 6) else "clip({!r}, {!r})".format(*self.bounds)

    def apply(self, preactivations: Floats, out: Floats | None = None) -> Floats:
        return preactivations.clip(*self.bounds, out=out)

    def pass_back(self, errors: Floats, outputs: Floats) -> Floats:
        errors *= (outputs > self.bounds[0]) & (outputs < self.bounds[1])
        return errors

    def invert(self, outputs: Floats) -> Floats:
        return outputs
