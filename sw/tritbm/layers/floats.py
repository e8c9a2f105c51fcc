"""Layers of J units, with float weights."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from tritbm.errors import InputError
from tritbm.layers.arrays import freeze, matrix, vector
from tritbm.layers.formats import BYTE, Levels
from tritbm.layers.geometry import Geometry
from tritbm.layers.graph import Node
from tritbm.layers.units import Activation, UnitKind, unit_kind
from tritbm.samples import Floats


@dataclass(frozen=True, eq=False)
class FloatLayer(Node):
    """`activation(x @ weights + biases)`.

    `weights` is (I, J), float32 or float64, and `biases` is (J,). A layer that is an RBM also has
    `visible_biases` (I,), with which it runs backwards. If its visible units are Gaussian, the way
    back multiplies each one's weights by its entry in `visible_variances` (I,).

    With a `geometry`, `x` is each patch of the layer's `sources`, and I is a patch's size. Padding
    holds `padding_values`, one for each input channel, or else 0.

    A layer from an 8-bit file has the `output_range`, low and high, that its 256 levels span there.
    It then gives the nearest of those levels.
    """

    weights: Floats
    biases: Floats
    activation: Activation = "sigmoid"
    visible_biases: Floats | None = None
    visible_activation: Activation = "sigmoid"
    visible_variances: Floats | None = None
    padding_values: Floats | None = field(default=None, kw_only=True)
    output_range: tuple[float, float] | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        freeze(self, "weights", matrix(self.weights, "weights"))
        freeze(self, "biases", vector(self.biases, "biases", self.units))
        self._place(*self.weights.shape)
        if self.padding_values is not None:
            padding = vector(self.padding_values, "padding values", self.geometry.channels)
            freeze(self, "padding_values", padding)
        if self.output_range is not None:
            low, high = vector(self.output_range, "output range", 2).tolist()
            if low >= high:
                raise InputError(f"the output range must rise, not run from {low:g} to {high:g}.")
            object.__setattr__(self, "output_range", (low, high))
        if self.visible_biases is not None:
            if not self.geometry.is_dense:
                raise InputError("only a dense layer can be an RBM, and have visible biases.")
            visible = vector(self.visible_biases, "visible biases", self.inputs)
            freeze(self, "visible_biases", visible)
        if self.visible_variances is not None:
            variances = vector(self.visible_variances, "visible variances", self.inputs)
            freeze(self, "visible_variances", variances)
        unit_kind(self.activation)
        unit_kind(self.visible_activation)

    @classmethod
    def unweighted(cls, geometry: Geometry, sources: tuple[int, ...] = ()) -> Self:
        """A pool, an add or a concatenation, with the weights that make it only that."""
        weights, biases = geometry.plain_weights(), np.zeros(geometry.group_count)
        return cls(weights, biases, "identity", geometry=geometry, sources=sources)

    @property
    def units(self) -> int:
        return int(self.weights.shape[1])

    @property
    def kind(self) -> UnitKind:
        return unit_kind(self.activation)

    @property
    def takes(self) -> Levels:
        """As a first layer, it reads all of each byte."""
        return BYTE

    @property
    def is_narrow(self) -> bool:
        return False

    def forward(self, *values: Floats) -> Floats:
        """Each source's (N, size) to float64 (N, positions · J)."""
        sums = self.geometry.sums(values, self.weights, self.padding_values)
        outputs = self.kind.apply(sums + self.biases).reshape(len(sums), self.output_size)
        if self.output_range is None:
            return outputs
        low, high = self.output_range
        return low + (high - low) * BYTE.values(BYTE.nearest((outputs - low) / (high - low)))

    def reading(self, scales: Floats, offsets: Floats) -> "FloatLayer":
        """The equal layer for inputs `u`, where ours are `u · scales + offsets` in each channel.

        Before a max pool, the scales must be positive.
        """
        geometry, padding = self.geometry, None
        channels = geometry.weight_channels(self.units)
        if geometry.reads_padding:
            before = 0 if self.padding_values is None else self.padding_values
            padding = (before - offsets) / scales
        return replace(
            self,
            weights=self.weights * scales[channels],
            biases=self.biases + geometry.terms * (self.weights * offsets[channels]).sum(axis=0),
            padding_values=padding,
            visible_biases=None,
            visible_variances=None,
        )

    def joined_to(self, below: "FloatLayer") -> "FloatLayer":
        """One dense layer for this one and the dense, linear one `below` it."""
        weights = self.weights.astype(np.float64)
        return replace(
            self,
            weights=below.weights @ weights,
            biases=below.biases @ weights + self.biases,
            sources=below.sources,
            visible_biases=None,
            visible_variances=None,
        )

    def reversed(self) -> "FloatLayer":
        """The same RBM, from its hidden units to its visible ones."""
        if self.visible_biases is None:
            raise InputError("this layer has no visible biases, so it cannot run backwards.")
        if self.visible_variances is not None:
            weights = self.weights.T * self.visible_variances
            return FloatLayer(weights, self.visible_biases, self.visible_activation)
        return FloatLayer(
            self.weights.T,
            self.visible_biases,
            self.visible_activation,
            self.biases,
            self.activation,
        )


@dataclass(frozen=True, eq=False)
class LabelUnits:
    """A joint RBM's softmax group of C visible units: `weights` (C, J) and `biases` (C,)."""

    weights: Floats
    biases: Floats

    def __post_init__(self) -> None:
        freeze(self, "weights", matrix(self.weights, "label weights"))
        freeze(self, "biases", vector(self.biases, "label biases", len(self.weights)))

    def log_odds(self, preactivations: Floats) -> Floats:
        """Minus the free energy (N, C) of each label, given the pixels' input (N, J) to units."""
        columns = [np.logaddexp(0, preactivations + row).sum(axis=1) for row in self.weights]
        result: Floats = np.stack(columns, axis=1) + self.biases
        return result
