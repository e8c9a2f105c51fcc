"""Chooses the range of each of a layer's channels, and the units that give it as 0…1."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tritbm.compression.channels import Reader, outgoing_weights, paddings_of, period_of
from tritbm.compression.extents import Extents, RangeRule, with_level_at
from tritbm.compression.simplifying import bounds_of
from tritbm.layers import BYTE, Activation, Convolution, FloatLayer, OutputScale
from tritbm.layers.units import LeakyRelu
from tritbm.layers.units.kind import Equivalent
from tritbm.samples import Floats

# Twelve fraction bits in an int32 serve outputs whose spread lies between these.
_LEAST_SPREAD, _GREATEST_SIZE = 0.5, 1024.0


class Rescaling(NamedTuple):
    """New units, and what turns their pre-activations and their outputs into the old ones'."""

    activation: Activation
    sums: OutputScale
    outputs: OutputScale

    def applied_to(self, layer: FloatLayer) -> FloatLayer:
        return replace(
            layer,
            weights=layer.weights / self.sums.scales,
            biases=(layer.biases - self.sums.offsets) / self.sums.scales,
            activation=self.activation,
            visible_biases=None,
            visible_variances=None,
        )

    def applied_to_sums(self, sums: Floats) -> Floats:
        """In place."""
        sums -= self.sums.offsets.astype(sums.dtype)
        sums /= self.sums.scales.astype(sums.dtype)
        return sums


def has_open_range(layer: FloatLayer) -> bool:
    """Whether only data can tell how far it reaches. A pool or a join keeps near its sources."""
    return isinstance(layer.geometry, Convolution) and not np.isfinite(bounds_of(layer)).all()


@dataclass(frozen=True)
class Rescaler:
    """A `layer` that reads values in 0…1, and its pre-activations `sums` (N, P, J) if known."""

    layer: FloatLayer
    sums: Floats | None
    readers: Sequence[Reader]
    rule: RangeRule

    def for_levels(self) -> Rescaling | None:
        """None if the layer gives 0…1 already."""
        kind = self.layer.kind
        if kind.integer_form == "table":
            return None
        if kind.equivalent:
            return self._as_equivalent(kind.equivalent, np.ones(1))
        return self._as_ramp(kind) if isinstance(kind, LeakyRelu) else self._as_relu()

    def for_outputs(self, are_logits: bool) -> Rescaling | None:
        """Brings linear outputs near 1. Logits move together, as only their differences count."""
        layer = self.layer
        if layer.output_range and not are_logits:
            # A converter leaves out any ReLU that the range implies.
            return self._as_relu()
        weights = layer.weights.astype(np.float64) * layer.geometry.terms
        if self.sums is None:
            middle = weights.sum(axis=0) / 2 + layer.biases
            spread = np.linalg.norm(weights, axis=0) / 8
        else:
            middle = np.median(self.sums, axis=(0, 1))
            spread = np.abs(self.sums - middle).mean(axis=(0, 1))
        # However still the data, no input may overflow the output.
        spread = np.maximum(spread, np.abs(weights).sum(axis=0) / _GREATEST_SIZE**1.5)
        if are_logits:
            spread, middle = (np.full(layer.units, one) for one in (spread.max(), middle.mean()))
        is_fine = (spread >= _LEAST_SPREAD) | (spread == 0)
        if (is_fine & (spread + np.abs(middle) < _GREATEST_SIZE)).all() and spread.any():
            return None
        scale = OutputScale(np.where(spread > 0, spread, 1), middle)
        return Rescaling(layer.activation, scale, scale)

    def _as_relu(self) -> Rescaling:
        """A unit that never comes near a bound moves away from it, so no levels are wasted."""
        least, greatest = bounds_of(self.layer)
        extents = self._reach.clipped(least, greatest).holding(self._paddings)
        # The unit must still clip where it did.
        span = np.minimum(self._spans(extents), greatest - least)
        low = with_level_at(self._paddings, np.minimum(extents.low, greatest - span), span)
        scale = self._by_unit(span, low)
        return Rescaling("relu", scale, scale)

    def _as_ramp(self, kind: LeakyRelu) -> Rescaling:
        """All the units share one table, and so the level of zero."""
        reach, zero = self._reach, np.zeros((1, self._period))
        ends = (kind.apply(end).clip(*bounds_of(self.layer)) for end in (reach.low, reach.high))
        extents = Extents(*ends).holding(np.vstack([zero, self._paddings]))
        below = np.median(-extents.low / np.where(extents.span > 0, extents.span, 1))
        level = min(max(1, round(BYTE.top * float(below))), kind.highest_zero_level)
        share = level / BYTE.top
        span = np.maximum(extents.high / (1 - share), -extents.low / share if level else 0)
        return self._as_equivalent(kind.as_ramp(level), self._spans(Extents(zero[0], span)))

    def _as_equivalent(self, twin: Equivalent, span: Floats) -> Rescaling:
        sums = self._by_unit(span / twin.input_gain, np.zeros(1))
        outputs = self._by_unit(span * twin.output_gain, span * twin.output_offset)
        return Rescaling(twin.name, sums, outputs)

    def _spans(self, extents: Extents) -> Floats:
        if self.sums is None or not self.rule.spare:
            return np.where(extents.span > 0, extents.span, 1)
        return extents.even_spans(outgoing_weights(self.readers, self._period))

    def _by_unit(self, scales: Floats, offsets: Floats) -> OutputScale:
        return OutputScale(*(np.resize(each, self.layer.units) for each in (scales, offsets)))

    @cached_property
    def _period(self) -> int:
        return period_of(self.layer.units, self.readers)

    @cached_property
    def _paddings(self) -> Floats:
        return paddings_of(self.readers, self._period)

    @property
    def _reach(self) -> Extents:
        """Of the pre-activations. With no data, a file's range or else all that they could be."""
        layer, period = self.layer, self._period
        if self.sums is not None:
            return self.rule.extents(self.sums.reshape(-1, period))
        if layer.output_range or isinstance(layer.geometry, Convolution):
            ends = np.array(bounds_of(layer))
            return Extents(*np.outer(layer.kind.invert(ends), np.ones(period)))
        weights = layer.weights * layer.geometry.terms
        low, high = (layer.biases + part(weights, 0).sum(0) for part in (np.minimum, np.maximum))
        return Extents(low.reshape(-1, period).min(axis=0), high.reshape(-1, period).max(axis=0))
