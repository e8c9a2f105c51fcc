"""Dense layers that learn, with float weights or through ternary codes."""

from abc import abstractmethod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tritbm.compression import ternarise
from tritbm.layers import BYTE, FloatLayer, Layer, Levels, TernaryLayer
from tritbm.layers.trits import largest_code
from tritbm.learn.backprop.layers import Step, TrainableLayer
from tritbm.learn.kernels import round_to_codes
from tritbm.learn.optimisers import Adam
from tritbm.learn.products import product
from tritbm.learn.pruning import REWIRING_STEPS, allowed_wires, strongest
from tritbm.learn.units import Float32
from tritbm.samples import Floats

# A latent weight counts in codes, and a typical code stands for a weight of about a third.
_LATENT_SPEED = 3.0
_LEAST_SCALE = 1e-3
_FADING = 0.3
# A unit's pre-activations spread over about a quarter of its live range, if that is short.
_SPREADS_IN_A_RANGE = 4


class Precision(NamedTuple):
    """The trits of a ternary layer's weights, the levels on each side, and any limit on wires."""

    trits: int = 1
    takes: Levels = BYTE
    gives: Levels = BYTE
    fan_in: int | None = None


class Dense(TrainableLayer):
    """What float and ternary layers share: their units and their biases.

    Given its inputs' means as `centres` (I,), it learns from what is left of the inputs without
    them, and at rates that follow the size of its own weights. Otherwise the weights of inputs
    that vary little would mostly repeat the bias's work. The frozen layer hides all that.
    """

    learns_until = 1.0
    is_last = keeps_weights = False

    def __init__(self, start: Layer, centres: Float32 | None) -> None:
        self.kind, self._centres = start.kind, centres
        self.has_units_to_spare = not start.kind.linear
        self._clips = start.kind.integer_form == "clipped"
        offsets = 0 if centres is None else centres @ start.weights
        low, high = self.kind.live_range
        speed = min(1.0, (high - low) / _SPREADS_IN_A_RANGE)
        self.biases = Adam(np.array(start.biases + offsets, np.float32), speed)

    def forward(self, inputs: Float32, step: Step) -> Float32:
        self._inputs = inputs if self._centres is None else inputs - self._centres
        self._outputs = sums = self._weighted(self._inputs)
        sums += self.biases.values
        self.kind.apply(sums, out=sums)
        return sums

    def backward(self, gradient: Float32) -> None:
        # A last unit that is clipped has no slope, but must still find its way back.
        if not (self.is_last and self._clips):
            self._through_units(gradient)
        self._gradient, self.biases.gradient = gradient, gradient.sum(axis=0)

    def _through_units(self, gradient: Float32) -> None:
        self.kind.pass_back(gradient, self._outputs)

    @abstractmethod
    def _weighted(self, inputs: Float32) -> Float32: ...

    @abstractmethod
    def frozen(self) -> Layer: ...

    def _plain_biases(self, weights: Floats) -> Floats:
        if self._centres is None:
            return self.biases.values
        return self.biases.values - self._centres.astype(np.float64) @ weights


class FloatWeights(Dense):
    """A layer of float weights (I, J)."""

    def __init__(self, start: Layer, centres: Float32 | None, weight_decay: float) -> None:
        super().__init__(start, centres)
        size = max(float(np.sqrt(np.mean(np.square(start.weights)))), _LEAST_SCALE)
        speed = 1.0 if centres is None else _LATENT_SPEED * size
        self.weights = Adam(np.array(start.weights, np.float32, order="C"), speed, weight_decay)
        self.parameters = self.weights, self.biases

    def _weighted(self, inputs: Float32) -> Float32:
        return product(inputs, self.weights.values)

    def backward(self, gradient: Float32) -> None:
        super().backward(gradient)
        self.weights.gradient = product(self._inputs.T, gradient)

    def input_gradient(self) -> Float32:
        return self._gradient @ self.weights.values.T

    def frozen(self) -> FloatLayer:
        weights = self.weights.values
        return FloatLayer(weights, self._plain_biases(weights), self.kind.name)


class StraightThrough(Dense):
    """A layer that computes with codes (I, J) and scales (J,) alone, in both directions.

    Each code is the rounding of a latent weight. Rounding has no useful derivative, so the gradient
    passes straight through to that weight, which gathers small steps until the code flips. It
    passes through the rounding of a unit to its levels too. The scales and biases follow their true
    gradients.

    A weight whose best value lies between two codes would flip to and fro for ever, and the run
    would end on a random choice of them. So a `pull` towards its own code grows on each latent
    weight as the run goes on, and the rest of the network has time to fit the codes that stay.

    With a fan-in, ever fewer of a unit's weights may have a code, and the largest get them.
    """

    def __init__(
        self,
        start: Layer,
        centres: Float32 | None,
        weight_decay: float,
        precision: Precision,
        pull: float,
    ) -> None:
        super().__init__(start, centres)
        self._start, self._precision, self._pull = start, precision, pull
        self._largest = largest_code(precision.trits)
        codes, scales = _first_codes(start, precision.trits)
        self.codes = np.array(codes, np.float32, order="C")
        self.scales = np.where(scales > 0, scales, _LEAST_SCALE).astype(np.float32)
        latent = np.array(start.weights / self.scales, np.float32, order="C")
        self.latent = Adam(latent, _LATENT_SPEED * (self._largest + 0.5) / 1.5, weight_decay)
        self.log_scales = Adam(np.log(self.scales))
        self.keeps_weights = _reads_single_inputs(start)
        self.has_units_to_spare &= not self.keeps_weights
        learnt = [] if self.keeps_weights else [self.latent]
        self.parameters = [*learnt, self.log_scales, self.biases]
        self.buffers = [self.codes, self.scales]
        if precision.fan_in:
            self._first_wires = int(np.count_nonzero(self.codes, axis=0).max())
            self._wires = np.ones_like(self.codes)
            self.buffers.append(self._wires)

    def forward(self, inputs: Float32, step: Step) -> Float32:
        outputs = super().forward(inputs, step)
        if self._clips:
            np.minimum(outputs, 1, out=outputs)
        return self._as_levels(outputs)

    def _as_levels(self, outputs: Float32) -> Float32:
        # A byte's steps are too fine for training to notice.
        if (levels := self._precision.gives) == BYTE:
            return outputs
        return np.asarray(np.rint(outputs * levels.top) / levels.top, np.float32)

    def _weighted(self, inputs: Float32) -> Float32:
        sums = product(inputs, self.codes)
        sums *= self.scales
        return sums

    def _through_units(self, gradient: Float32) -> None:
        if self._clips:
            gradient *= self._outputs < 1
        super()._through_units(gradient)

    def backward(self, gradient: Float32) -> None:
        super().backward(gradient)
        gradient *= self.scales
        self.latent.gradient = product(self._inputs.T, gradient)
        self.log_scales.gradient = np.einsum("ij,ij->j", self.latent.gradient, self.codes)

    def input_gradient(self) -> Float32:
        return self._gradient @ self.codes.T

    def update(self, step: Step) -> None:
        super().update(step)
        np.exp(self.log_scales.values, out=self.scales)
        if self.keeps_weights:
            return
        pull = min(1.0, self._pull * step.progress**2 * (_LATENT_SPEED * step.rate))
        round_to_codes(self.latent.values.ravel(), self.codes.ravel(), self._largest, pull)
        if self._precision.fan_in:
            self._prune(self._precision.fan_in, step)

    def _prune(self, fan_in: int, step: Step) -> None:
        if step.taken % REWIRING_STEPS == 0:
            count = allowed_wires(max(self._first_wires, fan_in), fan_in, step.progress)
            self._wires[:] = self._strongest(count)
        self.codes *= self._wires
        # Else every weight that is of any use would reach the limit, and they could not be ranked.
        self.latent.values -= (_FADING * step.rate) * self.latent.values * (1 - self._wires)

    def _strongest(self, count: int) -> NDArray[np.bool_]:
        return strongest(self.latent.values.T, self.codes.T != 0, min(count, len(self.codes))).T

    def frozen(self) -> TernaryLayer:
        start, (_, takes, gives, fan_in) = self._start, self._precision
        codes = self.codes
        if fan_in and np.count_nonzero(codes, axis=0).max() > fan_in:
            codes = codes * self._strongest(fan_in)
        pruning: dict[str, Any] = {}
        if isinstance(start, TernaryLayer):
            pruning = {"kept": start.kept, "original_units": start.original_units}
        return TernaryLayer(
            codes.astype(np.int16),
            self.scales,
            self._plain_biases(codes * self.scales),
            self.kind.name,
            levels=gives.count,
            input_levels=takes.count,
            **pruning,
        )


def _first_codes(start: Layer, trits: int) -> tuple[Floats, Floats]:
    """Codes (I, J) and scales (J,) near the weights of `start`."""
    if trits == 1:
        codes, scales = ternarise(start.weights)
        return codes.astype(np.float32), scales
    if isinstance(start, TernaryLayer) and start.trits == trits:
        return start.codes.astype(np.float32), start.scales
    largest, weights = largest_code(trits), start.weights
    # Few codes serve most weights better if the largest are clipped.
    typical = np.sqrt(np.mean(np.square(weights), axis=0))
    reach = np.minimum(np.abs(weights).max(axis=0), (trits + 0.5) * typical)
    scales = reach / largest
    return np.rint(weights / np.where(scales > 0, scales, 1)).clip(-largest, largest), scales


def _reads_single_inputs(layer: Layer) -> bool:
    """True of steps along each input: they are so steep that one flipped code would ruin them."""
    is_ternary = isinstance(layer, TernaryLayer)
    return is_ternary and layer.units > 1 and (np.count_nonzero(layer.weights, axis=0) == 1).all()
