"""Folds an outline's scales and shifts into its layers, which leaves a float network."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import prod
from typing import Any

import numpy as np

from tritbm import limits
from tritbm.encoding import InputFormat, Scaling
from tritbm.io.weights.outline import SIGMOID, Outline
from tritbm.io.weights.stages import Stage
from tritbm.io.weights.steps import (
    Affine,
    Linear,
    Quantiser,
    Step,
    UnitCurve,
    common_width,
    joined,
    run_steps,
)
from tritbm.layers import BYTE, FloatLayer, OutputScale
from tritbm.layers.geometry import MaxPool, Shape
from tritbm.network import FloatNetwork

_RBM = SIGMOID, "features"


def float_network(outline: Outline) -> FloatNetwork:
    """The network for a settled outline. Its inputs are raw, unless it is an RBM or of 8 bits."""
    folder = _Folder(outline)
    last, layers = folder.fold(), folder.layers
    if outline.answer == "classes" and not (last.line.changes_nothing and layers[-1].kind.linear):
        last = folder.as_layer(last)
    if outline.answer == "classes" and outline.outputs == 1:
        # The first class's logit is 0, so the second wins where the one logit is above that.
        if not layers[-1].geometry.is_dense:
            levels = layers[-1].output_range
            layers.append(FloatLayer(np.ones((1, 1)), np.zeros(1), "identity", output_range=levels))
        weights, biases = np.pad(layers[-1].weights, ((0, 0), (1, 0))), layers[-1].biases
        layers[-1] = replace(layers[-1], weights=weights, biases=np.pad(biases, (1, 0)))
    scale = None if last.line.changes_nothing else OutputScale(*last.line.repeated(outline.outputs))
    input_format = folder.input_format
    is_plain = outline.is_dense and not (outline.stages[0].steps or outline.is_quantised)
    if is_plain and len(outline.layers) == 1 and (outline.top, outline.answer) == _RBM:
        input_format = InputFormat()
    return FloatNetwork(
        tuple(layers), input_format=input_format, output_scale=scale, **outline.meaning
    )


def _is_needless(step: Step, later: Sequence[Step]) -> bool:
    """Whether it is a quantiser whose clip the next one repeats, which would only cost a layer."""
    ends = [at for at, other in enumerate(later) if isinstance(other, Quantiser)]
    if not (isinstance(step, Quantiser) and ends):
        return False
    *between, following = later[: ends[0] + 1]
    assert isinstance(following, Quantiser)
    far = np.outer([-1e30, 1e30], np.ones(common_width(between)))
    with np.errstate(over="ignore"):
        clipped, free = (following.levels(run_steps(between, a)) for a in (step(far), far))
    return bool(np.abs(clipped - free).max() <= 1)


@dataclass(frozen=True)
class _Held:
    """A value of the file's, as a `line` of the network's value `number`.

    Its layer `is_open` to changes while nothing else reads that.
    """

    number: int
    line: Affine = field(default_factory=Affine)
    is_open: bool = False


class _Folder:
    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self.layers: list[FloatLayer] = []
        self.input_format = outline.raw_format

    def fold(self) -> _Held:
        readers = Counter(source for stage in self.outline.stages for source in stage.sources)
        results: list[_Held] = []
        for number, stage in enumerate(self.outline.stages):
            held = self._begin(stage, [results[source] for source in stage.sources])
            for at, step in enumerate(stage.steps):
                if not (held.number and _is_needless(step, stage.steps[at + 1 :])):
                    held = self._apply(step, held)
            results.append(replace(held, is_open=held.is_open and readers[number] == 1))
        return results[-1]

    def _begin(self, stage: Stage, sources: Sequence[_Held]) -> _Held:
        if stage.linear is None:
            return sources[0] if sources else _Held(0, is_open=True)
        views = stage.linear.geometry.input_shapes
        pairs = zip(sources, views, strict=True)
        sources = [
            a if self._folds(a, stage.linear, view) else self.as_layer(a) for a, view in pairs
        ]
        layer, first = self._layer(stage.linear, sources), sources[0]
        below = self._open_sums(first)
        is_latest = first.number == len(self.layers)
        if below and is_latest and below.geometry.is_dense and layer.geometry.is_dense:
            limits.check_layer(below.inputs, layer.units)
            self.layers[first.number - 1] = layer.joined_to(below)
            return _Held(first.number, is_open=True)
        return self._append(layer)

    def _folds(self, held: _Held, linear: Linear, view: Shape) -> bool:
        """Whether the line can become part of the weights of a layer that reads it."""
        if held.line.changes_nothing:
            return True
        if view[2] % held.line.width:
            return False
        scales, offsets = held.line.repeated(view[2])
        if isinstance(linear.geometry, MaxPool):
            return bool((scales > 0).all())
        if not linear.geometry.reads_padding:
            return True
        # Once compressed, the padding must be one of the levels that the source can give.
        low, high = self._bounds(held.number)
        return bool(
            scales.all() and ((low <= -offsets / scales) & (-offsets / scales <= high)).all()
        )

    def _bounds(self, number: int) -> tuple[float, float]:
        layer = self.layers[number - 1] if number else None
        return self._range(number) or (layer.kind.bounds if layer else (-np.inf, np.inf))

    def _range(self, number: int) -> tuple[float, float] | None:
        if number:
            return self.layers[number - 1].output_range
        return None if self.input_format.raw else (0.0, 1.0)

    def _layer(self, linear: Linear, sources: Sequence[_Held]) -> FloatLayer:
        numbers = tuple(held.number for held in sources)
        layer = FloatLayer(
            linear.weights,
            np.zeros(linear.shape[2]),
            "identity",
            geometry=linear.geometry,
            sources=() if numbers == (len(self.layers),) else numbers,
        )
        # Weights that nothing scales keep their type, and so every bit.
        if all(held.line.changes_nothing for held in sources):
            return layer
        views = zip(sources, linear.geometry.input_shapes, strict=True)
        return layer.reading(*np.hstack([held.line.repeated(view[2]) for held, view in views]))

    def _append(self, layer: FloatLayer) -> _Held:
        self.layers.append(layer)
        return _Held(len(self.layers), is_open=True)

    def as_layer(self, held: _Held) -> _Held:
        """Makes the line a layer of its own, which can take an activation."""
        below = self.layers[held.number - 1] if held.number else None
        shape = below.output_shape if below else self.outline.input_shape
        shape = (1, 1, prod(shape)) if shape[2] % held.line.width else shape
        if self.outline.is_dense:
            limits.check_layer(prod(shape), prod(shape))
        return self._append(self._layer(Linear.passing(shape, self.outline.is_dense), [held]))

    def _open_sums(self, held: _Held) -> FloatLayer | None:
        """The layer that gives `held`, if it is open and nothing has been done to its sums."""
        layer = self.layers[held.number - 1] if held.number and held.is_open else None
        return layer if layer and layer.kind.linear and not layer.output_range else None

    def _apply(self, step: Step, held: _Held) -> _Held:
        if isinstance(step, Quantiser):
            return self._quantise(step, held)
        if isinstance(step, UnitCurve):
            if not (self._open_sums(held) and held.line.changes_nothing):
                held = self.as_layer(held)
            self._change(held, activation=step.activation)
            return held
        line, layer = joined([held.line, step]), self._open_sums(held)
        if layer is None or layer.units % line.width:
            return replace(held, line=line)
        scales, offsets = line.repeated(layer.units)
        weights = layer.weights if (scales == 1).all() else layer.weights * scales
        self._change(held, weights=weights, biases=layer.biases * scales + offsets)
        return replace(held, line=Affine())

    def _change(self, held: _Held, **fields: Any) -> None:
        self.layers[held.number - 1] = replace(self.layers[held.number - 1], **fields)

    def _quantise(self, step: Quantiser, held: _Held) -> _Held:
        ends = step.first * step.spacing, (step.first + BYTE.top) * step.spacing
        had, line = self._range(held.number), held.line
        # Levels that lie within its range need not be rounded again.
        if had and line.width == 1:
            low, high = np.sort(line(np.array(had)))
            if ends[0] - step.spacing <= low and high <= ends[1] + step.spacing:
                return held
        if held.is_open and not had and not held.number and np.all(line.scales > 0):
            self.input_format = self._encoding(step, line)
            return _Held(0, Affine(ends[1] - ends[0], ends[0]))
        if had or not (held.is_open and held.number and line.changes_nothing):
            held = self.as_layer(held)
        self._change(held, output_range=ends)
        return held

    def _encoding(self, step: Quantiser, line: Affine) -> InputFormat:
        """The bytes are the file's own levels."""
        outline = self.outline
        if line.changes_nothing:
            dtype = np.uint8 if outline.input_type == np.uint8 else np.int8
            zero_point = np.iinfo(dtype).min - step.first
            return InputFormat.quantised(step.spacing, zero_point, dtype, **outline.input_fields)
        channels = outline.input_shape[2]
        scales, offsets = line.repeated(outline.inputs if channels % line.width else channels)
        lowest = (step.first * step.spacing - offsets) / scales
        scaling = Scaling(tuple(lowest), tuple(scales / step.spacing))
        return replace(self.input_format, raw=False, scaling=scaling)
