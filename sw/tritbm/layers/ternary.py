"""A layer of J units, with ternary codes and one scale a unit."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tritbm.errors import InputError
from tritbm.layers.arrays import freeze, matrix, vector
from tritbm.layers.bisection import first_reaching
from tritbm.layers.formats import BYTE, WORD, Levels, ValueFormat
from tritbm.layers.graph import CodedNode
from tritbm.layers.trits import Codes, as_codes, sum_range
from tritbm.layers.units import Activation, UnitKind, unit_kind
from tritbm.samples import Bytes, Floats, Integers

MOST_STEPPED_LEVELS = 16
"""Up to here, comparing a sum with each threshold costs less than scaling it."""

MOST_EXTRA_BITS = 12


@dataclass(frozen=True, eq=False)
class TernaryLayer(CodedNode):
    """`activation(scales * (x @ codes) + biases)`, for `x` in 0…1. ReLU is clipped at 1.

    Parameters
    ----------
    codes : whole numbers (I, J). One trit holds −1, 0 and +1, and six reach ±364.
    scales, biases : (J,). No scale is negative, as the codes carry the sign.
    activation : the kind of unit: "sigmoid", "relu" or "identity".
    kept : (J,), each unit's index among the `original_units` that the layer had before pruning.
    original_units : by default, J.
    levels : how many values from 0 to 1 a unit gives, 2 to 256. Identity units have no levels.
    input_levels : the same for its inputs. A first layer reads them from its bytes.
    thresholds : whole numbers (levels − 1, J), rising down each column, for units whose steps must
        fall exactly where another tool put them. A unit's level is then the number of its
        thresholds that `levels_in @ codes` reaches; its scale and bias only describe it.
    geometry, sources : for a layer that is not dense. `x` is then each patch, and I its size.
    padding_levels : the level that stands for a real zero in each input channel. By default, 0.
    extra_bits : how many more bits its plan's multipliers get than a level's precision needs, so
        that nearly every sum rounds to the very level that it did in an 8-bit file.

    Examples
    --------
    >>> layer = TernaryLayer([[1], [-1]], scales=[2.0], biases=[0.0], activation="relu")
    >>> layer.forward(np.array([[0.5, 0.25], [1.0, 0.0], [0.0, 1.0]])).ravel().tolist()
    [0.5, 1.0, 0.0]
    """

    codes: Codes
    scales: Floats
    biases: Floats
    activation: Activation = "sigmoid"
    kept: Integers = field(default_factory=lambda: np.empty(0, np.int64))
    original_units: int = 0
    levels: int = BYTE.count
    input_levels: int = BYTE.count
    thresholds: Integers | None = None
    padding_levels: Bytes | None = field(default=None, kw_only=True)
    extra_bits: int = field(default=0, kw_only=True)

    def __post_init__(self) -> None:
        codes = matrix(self.codes, "codes")
        if (codes != np.rint(codes)).any():
            raise InputError("the codes must be whole numbers, such as -1, 0 and +1.")
        freeze(self, "codes", as_codes(codes))
        freeze(self, "scales", vector(self.scales, "scales", self.units))
        freeze(self, "biases", vector(self.biases, "biases", self.units))
        if (self.scales < 0).any():
            raise InputError("the scales must not be negative; the codes carry the sign.")
        if self.extra_bits not in range(MOST_EXTRA_BITS + 1):
            raise InputError(f"a layer takes 0 to {MOST_EXTRA_BITS} extra bits.")
        self._place(*self.codes.shape)
        self._check_formats()
        self._check_padding()
        self._check_kept()

    def _check_formats(self) -> None:
        if self.kind.integer_form is None:
            raise InputError(f"a ternary layer cannot have {self.activation} units. Compress them.")
        object.__setattr__(self, "input_levels", self.takes.count)
        object.__setattr__(self, "levels", Levels(self.levels).count)
        is_narrowed = self.levels != BYTE.count or self.thresholds is not None
        if is_narrowed and not self.kind.gives_levels:
            raise InputError(f"{self.activation} units have no levels or thresholds.")
        if self.thresholds is not None:
            given, shape = np.asarray(self.thresholds), (self.levels - 1, self.units)
            if given.dtype.kind != "i" or given.shape != shape or (given[1:] < given[:-1]).any():
                raise InputError(f"the thresholds must be rising integers of shape {shape}.")
            freeze(self, "thresholds", given.astype(np.int64))

    def _check_padding(self) -> None:
        if not self.geometry.reads_padding:
            object.__setattr__(self, "padding_levels", None)
            return
        channels = self.geometry.channels
        given = np.zeros(channels) if self.padding_levels is None else self.padding_levels
        levels = vector(given, "padding levels", channels)
        if not np.isin(levels, np.arange(self.input_levels)).all():
            raise InputError(f"the padding levels must be whole numbers in 0…{self.takes.top}.")
        freeze(self, "padding_levels", levels.astype(np.uint8))

    def _check_kept(self) -> None:
        kept = np.asarray(self.kept, np.int64) if len(self.kept) else np.arange(self.units)
        original = int(self.original_units) or self.units
        in_order = kept.shape == (self.units,) and (np.diff(kept) > 0).all()
        if not (in_order and kept[0] >= 0 and kept[-1] < original):
            raise InputError(f"kept must hold {self.units} rising indices below {original}.")
        freeze(self, "kept", kept)
        object.__setattr__(self, "original_units", original)

    @property
    def kind(self) -> UnitKind:
        return unit_kind(self.activation)

    @property
    def takes(self) -> Levels:
        return Levels(self.input_levels)

    @property
    def gives(self) -> ValueFormat:
        return Levels(self.levels) if self.kind.gives_levels else WORD

    @property
    def is_narrow(self) -> bool:
        """Whether it takes or gives fewer levels than a byte, or has steps of its own."""
        return self.thresholds is not None or min(self.levels, self.input_levels) < BYTE.count

    @cached_property
    def weights(self) -> Floats:
        """The float64 (I, J) weights that the codes and scales stand for."""
        weights: Floats = self.codes * self.scales
        weights.flags.writeable = False
        return weights

    @cached_property
    def sum_range(self) -> tuple[Integers, Integers]:
        """Each unit's least and greatest sum (J,), which bound every partial sum too."""
        return sum_range(self.codes, self.takes.top * self.geometry.terms)

    def preactivations(self, sums: NDArray[Any]) -> Floats:
        """The float64 pre-activations for sums (..., J) of input levels."""
        return np.asarray(self.scales * (sums / self.takes.top) + self.biases)

    @cached_property
    def steps(self) -> Integers | None:
        """The least sum (levels − 1, J) that gives each level from 1 up, if units work that way.

        They do if they have `thresholds` or few levels. Each lies within `sum_range`, or is one
        past its end for a level that no input reaches.
        """
        low, high = self.sum_range
        if self.thresholds is not None:
            return np.asarray(self.thresholds.clip(low, high + 1))
        if self.levels > MOST_STEPPED_LEVELS:
            return None
        halfway = self.kind.invert((np.arange(1, self.levels) - 0.5) / (self.levels - 1))
        # Bisection agrees with `preactivations` to the last bit, where solving for the sum may not.
        with np.errstate(over="ignore"):
            return first_reaching(self.preactivations, halfway, low, high)

    @property
    def padding_values(self) -> Floats | None:
        return None if self.padding_levels is None else self.takes.values(self.padding_levels)

    def forward(self, *values: Floats) -> Floats:
        """Each source's (N, size) in 0…1 to float64 (N, positions · J).

        Units of under 256 levels give only those levels.
        """
        gives, flat = self.gives, (len(values[0]), self.output_size)
        if self.steps is not None:
            levels = [self.takes.nearest(value) for value in values]
            sums = self.geometry.sums(levels, self.codes.astype(np.float64), self.padding_levels)
            return gives.values(count_steps(self.steps, sums)).reshape(flat)
        sums = self.geometry.sums(values, self.weights, self.padding_values)
        outputs = self.kind.apply(sums + self.biases).reshape(flat)
        if not isinstance(gives, Levels):
            return outputs
        return outputs.clip(0, 1) if gives == BYTE else gives.values(gives.nearest(outputs))

    def take(self, inputs: Integers, units: Integers) -> Self:
        """The layer with only these input channels and units, each given by rising indices."""
        rows = np.isin(self.geometry.weight_channels(self.units)[:, units[0]], inputs)
        return replace(
            self,
            codes=self.codes[np.ix_(rows, units)],
            geometry=self.geometry.narrowed(inputs),
            padding_levels=None if self.padding_levels is None else self.padding_levels[inputs],
            scales=self.scales[units],
            biases=self.biases[units],
            kept=self.kept[units],
            thresholds=None if self.thresholds is None else self.thresholds[:, units],
        )


def count_steps(steps: Integers, sums: NDArray[Any]) -> NDArray[np.uint8]:
    """How many of each unit's `steps` (K, J) its `sums` (..., J) reach."""
    levels = np.zeros(np.broadcast_shapes(sums.shape, steps.shape[1:]), np.uint8)
    for row in steps:
        levels += sums >= row
    return levels
