"""How well a candidate does on samples that it has not seen."""

import numpy as np

from tritbm.learn.backprop.losses import ReconstructionError
from tritbm.learn.examples import Part
from tritbm.learn.run import outputs_of
from tritbm.learn.units import Float32, as_floats, one_hot, softmax
from tritbm.network import Network
from tritbm.samples import Floats

_SOFTENINGS = np.geomspace(0.125, 2, 9, dtype=np.float32)


def held_out_loss(network: Network, part: Part | None, trim: float | None = None) -> float:
    """The summed squared error of the probabilities, the targets or the reconstruction."""
    network = network.on_bytes()
    assert part is not None
    if network.classes:
        return _class_loss(outputs_of(network, part.samples).astype(np.float32), part)
    if network.decoder:
        inputs = as_floats(part.samples)
        wanted = ReconstructionError(inputs, trim or 0).wanted(inputs)
        return _summed_squares(network.reconstruct(part.samples) - wanted, part)
    assert network.output_scale is not None and part.targets is not None
    errors = outputs_of(network, part.samples) - part.targets
    return _summed_squares(errors / network.output_scale.scales, part)


def _class_loss(logits: Float32, part: Part) -> float:
    """Accuracy is too coarse to choose by, and cross-entropy rests on a few bad misses.

    Longer training makes a network too sure of itself well before it makes its answers worse, so
    the probabilities are first softened as much as suits them.
    """
    assert part.targets is not None
    wanted = one_hot(part.targets, logits.shape[1])
    return min(_summed_squares(softmax(logits * gain) - wanted, part) for gain in _SOFTENINGS)


def _summed_squares(errors: Floats, part: Part) -> float:
    squares = np.square(errors).sum(axis=1)
    return float(squares.sum() if part.weights is None else squares @ part.weights)
