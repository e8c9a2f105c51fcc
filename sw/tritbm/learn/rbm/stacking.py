"""How an RBM's features reach the RBM above, and how the finished layers join."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tritbm.layers import BYTE, Activation, FloatLayer, UnitKind
from tritbm.learn.examples import Examples, Part
from tritbm.learn.rbm.learner import RBMLearner
from tritbm.learn.rbm.standardising import on_stretched_inputs
from tritbm.learn.units import Float32
from tritbm.samples import row_chunks


def features(learner: RBMLearner, data: Examples) -> tuple[Examples, float | None]:
    """The hidden means as bytes: a quarter of the memory, and what hardware would pass on.

    Units with no upper bound also give the value that the top byte stands for.
    """
    machine = learner.machine
    units, widest = len(machine.hidden_biases), max(machine.weights.shape)

    def means(part: Part, rows: slice) -> Float32:
        return machine.up(learner.visible_states(Part(part.samples[rows]))).means

    def as_part(part: Part) -> Part:
        samples = np.empty((len(part), units), np.uint8)
        for rows in row_chunks(len(part), widest):
            values = means(part, rows)
            if peak is not None:
                values = np.minimum(values / peak, 1)
            samples[rows] = np.rint(BYTE.top * values)
        return Part(samples)

    peak = None
    if not machine.hidden.bounded:
        chunks = row_chunks(len(data.training), widest)
        # One range for all keeps a unit that is nearly dead from being magnified.
        peak = max(float(means(data.training, rows).max()) for rows in chunks) or 1.0
    validation = None if data.validation is None else as_part(data.validation)
    return Examples(as_part(data.training), validation), peak


def on_range(layer: FloatLayer, peak: float | None) -> FloatLayer:
    """An RBM that learnt from `features`, as one that takes the units below as they are."""
    if peak is None:
        return layer
    return on_stretched_inputs(layer, np.zeros(layer.inputs), np.full(layer.inputs, peak))


def as_kinds(layers: Sequence[FloatLayer], kinds: Sequence[UnitKind]) -> tuple[FloatLayer, ...]:
    """A stack that learnt with each kind's `equivalent`, as the same stack of `kinds`."""
    stack = list(layers)
    for depth, kind in enumerate(kinds):
        if twin := kind.equivalent:
            # One matrix can serve both directions only if the two gains agree.
            assert twin.input_gain == twin.output_gain
            change = kind.name, twin.output_gain, twin.output_offset
            stack[depth] = _with_hidden(stack[depth], *change)
            if depth + 1 < len(stack):
                stack[depth + 1] = _with_hidden(stack[depth + 1].reversed(), *change).reversed()
    return tuple(stack)


def as_learnt(layer: FloatLayer) -> FloatLayer:
    """Undoes `as_kinds` for a lone RBM."""
    if (twin := layer.kind.equivalent) is None:
        return layer
    gain = twin.output_gain
    return _with_hidden(layer, twin.name, 1 / gain, -twin.output_offset / gain)


def _with_hidden(layer: FloatLayer, name: Activation, gain: float, offset: float) -> FloatLayer:
    """The same RBM with hidden units of another kind, which give `gain * h + offset` for `h`."""
    assert layer.visible_biases is not None
    weights = layer.weights / gain
    variances = 1 if layer.visible_variances is None else layer.visible_variances
    return replace(
        layer,
        weights=weights,
        biases=layer.biases / gain,
        activation=name,
        visible_biases=layer.visible_biases - offset * variances * weights.sum(axis=1),
    )
