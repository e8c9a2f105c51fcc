"""Layers that harden as they learn: from many real weights and ramps, to a few codes and steps."""

import numpy as np

from tritbm.layers import TernaryLayer
from tritbm.layers.units.identity import Identity
from tritbm.learn.backprop.layers import Step, TrainableLayer
from tritbm.learn.optimisers import Adam
from tritbm.learn.pruning import REWIRING_STEPS, allowed_wires, strongest
from tritbm.learn.units import Float32
from tritbm.learn.wired import kernels
from tritbm.learn.wired.kernels import Sources
from tritbm.samples import Floats

# Shares of a run. Weights turn into codes, ramps steepen into steps, thresholds stop following each
# batch, and at last the hidden units are fixed, so that the outputs learn from the real circuit.
_HARDENING, _STEEPENING, _STEADYING = (0.25, 0.6), (0.0, 0.75), (0.4, 0.7)
_UNITS_FIXED_AT, _OUTPUTS_FIXED_AT = 0.85, 0.97

_FIRST_LATENT, _FIRST_BIAS, _FIRST_RAMP = 0.3, -0.3, 1.4
_SLOW_FOLLOWING, _BIAS_SPEED = 0.02, 0.25
_FINEST_SCALE = 2.0**-12


def _through(phase: tuple[float, float], progress: float) -> float:
    start, end = phase
    return min(max((progress - start) / (end - start), 0.0), 1.0)


def _following(step: Step) -> np.float32:
    """How much of the gap to a batch's statistics the kept ones close."""
    return np.float32(_SLOW_FOLLOWING ** _through(_STEADYING, step.progress))


class Wired(TrainableLayer):
    """A latent weight for each wire (J, K) that could be, and the `weights` of those that are.

    The gradient of the weights passes straight through to the latent ones.
    """

    def __init__(
        self, shape: tuple[int, ...], fan_in: int, decay: float, rng: np.random.Generator
    ) -> None:
        self._fan_in = min(fan_in, shape[1])
        latent = (_FIRST_LATENT * rng.standard_normal(shape)).astype(np.float32)
        self.latent, self.weights = Adam(latent, decay=decay), np.zeros(shape, np.float32)
        self._rewire(0.0)

    def update(self, step: Step) -> None:
        for parameter in self.parameters:
            if parameter is not self.latent or step.progress < _OUTPUTS_FIXED_AT:
                parameter.step(step.rate, step.taken)
        if step.taken % REWIRING_STEPS == 0 and step.progress < _OUTPUTS_FIXED_AT:
            self._rewire(step.progress)

    def _rewire(self, progress: float) -> None:
        count = allowed_wires(self.weights.shape[1], self._fan_in, progress)
        kept = self._strongest(count)
        self.weights[:] = np.sign(kept)
        if softness := 1 - _through(_HARDENING, progress):
            kept *= count / np.abs(kept).sum(axis=1, keepdims=True)
            self.weights += softness * (kept - self.weights)

    def _strongest(self, count: int) -> Float32:
        return self.latent.values * strongest(self.latent.values, self.weights != 0, count)

    def _codes(self) -> Floats:
        """Within the fan-in, however early it is."""
        fits = np.count_nonzero(self.weights, axis=1).max() <= self._fan_in
        return np.sign(self.weights if fits else self._strongest(self._fan_in))


class BitUnits(Wired):
    """One-bit units on one-bit inputs. Each learns its threshold in deviations of its own sum."""

    learns_until = _UNITS_FIXED_AT

    def __init__(
        self, inputs: int, sources: Sources, fan_in: int, decay: float, rng: np.random.Generator
    ) -> None:
        super().__init__(sources.shape, fan_in, decay, rng)
        self._input_count, self.sources, units = inputs, sources, len(sources)
        self.biases = Adam(np.full(units, _FIRST_BIAS, np.float32), _BIAS_SPEED)
        self._means, self._spreads = np.zeros(units, np.float32), np.ones(units, np.float32)
        self.parameters = self.latent, self.biases
        self.buffers = self.weights, self._means, self._spreads

    def forward(self, inputs: Float32, step: Step) -> Float32:
        self._inputs = np.ascontiguousarray(inputs.T)
        self._sums = np.empty((len(self.sources), len(inputs)), np.float32)
        kernels.add_up(self._inputs, self.sources, self.weights, self._sums)
        following = _following(step) * np.float32(step.progress < _UNITS_FIXED_AT)
        slope = np.float32(1 / max(_FIRST_RAMP * (1 - _through(_STEEPENING, step.progress)), 1e-9))
        outputs, biases = np.empty_like(self._sums), self.biases.values
        kernels.fire(self._sums, self._means, self._spreads, biases, following, slope, outputs)
        return outputs.T

    def backward(self, gradient: Float32) -> None:
        self._gradient = gradient = np.ascontiguousarray(gradient.T)
        biases = self.biases
        biases.gradient = np.empty_like(biases.values)
        kernels.through_firing(self._sums, self._spreads, biases.values, gradient, biases.gradient)
        self.latent.gradient = np.empty_like(self.weights)
        kernels.weight_gradient(self._inputs, self.sources, gradient, self.latent.gradient)

    def input_gradient(self) -> Float32:
        gradient = np.zeros_like(self._inputs)
        kernels.add_back(self._gradient, self.sources, self.weights, gradient)
        return gradient.T

    def frozen(self) -> TernaryLayer:
        units = len(self.sources)
        codes = np.zeros((self._input_count, units), np.int8)
        codes[self.sources, np.arange(units)[:, None]] = self._codes()
        thresholds = np.ceil(self._means - self.biases.values * self._spreads)
        return TernaryLayer(codes, np.ones(units), 0.5 - thresholds, levels=2, input_levels=2)


class VotingOutputs(Wired):
    """Linear outputs that count one-bit units for and against, and share one scale."""

    learns_until = 1.0

    def __init__(
        self, inputs: int, outputs: int, fan_in: int, decay: float, rng: np.random.Generator
    ) -> None:
        super().__init__((outputs, inputs), fan_in, decay, rng)
        self._means = np.zeros(inputs, np.float32)
        self.biases = Adam(np.zeros(outputs, np.float32), _BIAS_SPEED)
        self.log_scale = Adam(np.full(1, -0.5 * np.log(fan_in), np.float32), _BIAS_SPEED)
        self.parameters = self.latent, self.biases, self.log_scale
        self.buffers = self.weights, self._means

    def forward(self, inputs: Float32, step: Step) -> Float32:
        """Centring keeps a new wire from moving a bias."""
        self._inputs = inputs
        self._means += _following(step) * (inputs.mean(axis=0) - self._means)
        counts = self.weights @ inputs.T - (self.weights @ self._means)[:, None]
        self._scaled: Float32 = counts * np.exp(self.log_scale.values)
        return self._scaled.T + self.biases.values

    def backward(self, gradient: Float32) -> None:
        self._gradient = gradient = np.ascontiguousarray(gradient.T)
        self.biases.gradient = gradient.sum(axis=1)
        self.log_scale.gradient = np.sum(gradient * self._scaled).reshape(1)
        gradient -= gradient.mean(axis=1, keepdims=True)
        gradient *= np.exp(self.log_scale.values)
        self.latent.gradient = gradient @ self._inputs

    def input_gradient(self) -> Float32:
        return (self.weights.T @ self._gradient).T

    def frozen(self, ranks_only: bool) -> TernaryLayer:
        """To rank classes, a power of two and whole counts serve, and need no multiplier."""
        codes, scale = self._codes(), float(np.exp(self.log_scale.values[0]))
        offsets = self.biases.values / scale - codes @ self._means
        if ranks_only:
            scale = max(2.0 ** round(np.log2(scale)), _FINEST_SCALE)
            offsets = np.rint(offsets - offsets[0])
        scales = np.full(len(codes), scale)
        return TernaryLayer(
            codes.T.astype(np.int8), scales, scale * offsets, Identity.name, input_levels=2
        )
