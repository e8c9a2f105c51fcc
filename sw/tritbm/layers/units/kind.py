"""What every kind of unit must say about itself."""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tritbm.errors import InputError
from tritbm.samples import Floats

IntegerForm = Literal["table", "clipped", "plain"]

_SATURATED = 0.01


class Equivalent(NamedTuple):
    """`f(z) = output_gain · g(input_gain · z) + output_offset`, for `g` of the kind `name`."""

    name: str
    input_gain: float
    output_gain: float
    output_offset: float


class UnitKind(ABC):
    """A rising curve from a unit's pre-activation to its output.

    Attributes
    ----------
    name : as a model file and a user spell it.
    bounds : the least and the greatest output.
    integer_form : how a plan computes it. "table" looks up a curve within 0…1, "clipped" is a
        straight line clipped to 0…1, and "plain" is one with no bounds, which must come last.
        None for a kind that has no form of its own, which compression rewrites as another.
    live_range : the pre-activations outside which a byte of output no longer changes.
    equivalent : the kind that an RBM learns with, and that is compressed, in place of this one.
    binary : its output is the probability that it is on.
    linear : its output is its pre-activation.
    passes_mean : a chain that starts afresh from the data takes its output, and draws no state.
    standardised : as a visible unit, it learns from inputs of mean 0 and variance 1.
    """

    name: str
    bounds: tuple[float, float]
    integer_form: ClassVar[IntegerForm | None]
    live_range: tuple[float, float]
    equivalent: ClassVar[Equivalent | None] = None
    binary: ClassVar[bool] = False
    linear: ClassVar[bool] = False
    passes_mean: ClassVar[bool] = False
    standardised: ClassVar[bool] = False

    @abstractmethod
    def apply(self, preactivations: Floats, out: Floats | None = None) -> Floats:
        """The outputs, in the same type. `out` may be `preactivations` itself."""

    @abstractmethod
    def pass_back(self, errors: Floats, outputs: Floats) -> Floats:
        """Multiplies `errors` in place by the slope at `outputs`, and returns them."""

    @abstractmethod
    def invert(self, outputs: Floats) -> Floats:
        """The pre-activations that give `outputs`, which lie strictly within `bounds`."""

    def draw(self, preactivations: Floats, outputs: Floats, rng: np.random.Generator) -> Floats:
        """Random float32 states of an RBM's units, whose `outputs` are `apply(preactivations)`."""
        raise InputError(f"an RBM cannot have {self.name} units. Take sigmoid or relu ones.")

    def resting_biases(self, means: Floats) -> NDArray[np.float32]:
        """The biases at which units give `means`, so that no weight need learn the average."""
        low, high = self.bounds
        return self.invert(np.clip(means, low + 0.001, high - 0.001)).astype(np.float32)

    def dead(self, outputs: Floats) -> NDArray[np.bool_]:
        """Which units stay at one of their bounds for all of `outputs` (N, J)."""
        low, high = self.bounds
        margin = _SATURATED * (high - low) if self.bounded else np.finfo(np.float32).tiny
        always_off = outputs.max(axis=0) < low + margin
        return np.asarray(always_off | (outputs.min(axis=0) > high - margin))

    @property
    def bounded(self) -> bool:
        return bool(np.isfinite(self.bounds).all())

    @property
    def gives_levels(self) -> bool:
        """Whether, in a ternary layer, its output lies in 0…1 and so can feed another layer."""
        return self.integer_form is not None and not self.linear

    def __repr__(self) -> str:
        return f"<{self.name} units>"
