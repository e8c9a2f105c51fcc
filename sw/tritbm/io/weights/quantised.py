"""Turns an outline with quantisers into the ternary network that gives the same answers.

Between two quantisers, a unit's level is a rising or a falling function of one whole sum. Bisection
on the file's own float32 arithmetic finds the sum at which it reaches each level.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from tritbm.encoding import InputFormat
from tritbm.errors import InputError
from tritbm.io.weights.outline import Outline
from tritbm.io.weights.rearranging import is_linear, keeps_levels, last_quantiser, rearranged
from tritbm.io.weights.stages import Stage
from tritbm.io.weights.steps import Affine, Linear, Quantiser, Step, common_width, joined, run_steps
from tritbm.layers import WORD, OutputScale, TernaryLayer
from tritbm.layers.bisection import first_reaching
from tritbm.layers.geometry import Geometry, MaxPool
from tritbm.layers.trits import sum_range, whole_codes
from tritbm.network import TernaryNetwork
from tritbm.samples import Floats, Integers

_FARTHEST_INPUT = 1e30


class InexactError(Exception):
    """Whole numbers cannot follow the outline as it is. The argument says why."""


@dataclass(frozen=True)
class _Edge:
    """The network's value `number`, whose level `k` stands for `(k + first) · spacing + offsets`.

    Each array repeats along the value.
    """

    number: int
    count: int
    first: Floats
    spacing: Floats
    offsets: Floats

    @classmethod
    def after(cls, number: int, quantiser: Quantiser) -> Self:
        ones = np.ones(quantiser.width)
        first, spacing = ones * quantiser.first, ones * quantiser.spacing
        return cls(number, quantiser.count, first, spacing, 0 * ones)

    @classmethod
    def entering(cls, geometry: Geometry, edges: Sequence[Self]) -> Self:
        """All the sources of a layer as one, with an entry for each input channel."""
        views = zip(edges, geometry.input_shapes, strict=True)
        arrays = np.hstack([edge.repeated(shape[2]) for edge, shape in views])
        return cls(edges[0].number, edges[0].count, *arrays)

    def repeated(self, width: int) -> list[Floats]:
        _require_channels(width, len(self.first))
        return [np.resize(array, width) for array in (self.first, self.spacing, self.offsets)]

    def then(self, steps: Sequence[Step]) -> Self:
        line = joined(step for step in steps if isinstance(step, Affine))
        width = math.lcm(line.width, len(self.first))
        (first, spacing, offsets), (gains, shifts) = self.repeated(width), line.repeated(width)
        return replace(self, first=first, spacing=spacing * gains, offsets=offsets * gains + shifts)

    def zero_levels(self, name: str) -> Floats:
        with np.errstate(all="ignore"):
            levels = -self.offsets / self.spacing - self.first
        if not np.allclose(levels, np.rint(levels).clip(0, self.count - 1), rtol=0, atol=1e-4):
            raise InputError(
                f"{name} pads with zeros, but 0 is not one of its input's levels. Leave out the "
                "padding, or quantise that input so that it can be 0."
            )
        return np.asarray(np.rint(levels))

    def reversed_at(self, falling: Any) -> Self:
        """The same values, with the levels of the `falling` inputs counted from the top."""
        first = np.where(falling, 1 - self.count - self.first, self.first)
        return replace(self, first=first, spacing=np.where(falling, -1, 1) * self.spacing)


@dataclass(frozen=True)
class _Sums:
    """A layer's results, as `(patch of levels @ codes + shifts) · scales + offsets`.

    `place` is what its `TernaryLayer` must know of the inputs, whose greatest level is `top`.
    """

    codes: Integers
    shifts: Floats
    scales: Floats
    offsets: Floats
    top: int
    place: dict[str, Any]

    @classmethod
    def of(cls, edges: Sequence[_Edge], linear: Linear, name: str, may_round: bool) -> Self:
        geometry, weights = linear.geometry, linear.weights.astype(np.float64)
        edge, channels = _Edge.entering(geometry, edges), geometry.weight_channels(linear.shape[2])
        if isinstance(geometry, MaxPool) and (edge.spacing < 0).any():
            raise InputError(f"{name} pools values that a scale has reversed. Quantise after that.")
        codes, scales, is_exact = whole_codes(edge.spacing[channels] * weights)
        if not (is_exact or may_round):
            raise InexactError("a unit's weights are not small whole multiples of one scale")
        shifts = geometry.terms * (edge.first[channels] * codes).sum(axis=0)
        offsets = geometry.terms * (edge.offsets[channels] * weights).sum(axis=0)
        place = {
            "geometry": geometry,
            "sources": tuple(source.number for source in edges),
            "input_levels": edge.count,
            "padding_levels": edge.zero_levels(name) if geometry.reads_padding else None,
        }
        return cls(codes, shifts, scales, offsets, edge.count - 1, place)

    def negated_at(self, units: Any) -> Self:
        signs = np.where(units, -1, 1)
        codes, shifts, scales = self.codes * signs, self.shifts * signs, self.scales * signs
        return replace(self, codes=codes, shifts=shifts, scales=scales)

    @property
    def ends(self) -> Integers:
        """The least and the greatest sum, (2, J)."""
        return np.stack(sum_range(self.codes, self.top * self.place["geometry"].terms))

    def values(self, sums: Integers) -> Floats:
        return np.asarray((sums + self.shifts) * self.scales + self.offsets, np.float32)

    def line(self, steps: Sequence[Step]) -> Affine:
        """From a sum to the result of the affine `steps`."""
        own = Affine(self.scales, self.shifts * self.scales + self.offsets)
        return joined([own, *(step for step in steps if isinstance(step, Affine))])


def ternary_network(outline: Outline, may_round: bool = False) -> TernaryNetwork:
    """For a settled outline. `may_round` lets weights that are no whole multiples be rounded."""
    stages = rearranged(outline)
    layers: list[TernaryLayer] = []
    with np.errstate(over="ignore", invalid="ignore"):
        counts = _level_counts(stages)
        input_format, edge = _encoding(outline, counts[0])
        edges = [edge]
        for stage, count in zip(stages[1:], counts[1:], strict=True):
            sources, number = [edges[source] for source in stage.sources], len(layers) + 1
            if stage.linear is None and is_linear(stage):
                edges.append(sources[0].then(stage.steps))
                continue
            linear = stage.linear or Linear.passing(stage.shape, outline.is_dense)
            sums = _Sums.of(sources, linear, f"layer {number}", may_round)
            if stage is stages[-1] and is_linear(stage):
                layer, output_scale = _linear_layer(sums, stage.steps, outline.answer == "classes")
            elif keeps_levels(stage):
                layer = _selecting_layer(sums)
                edge = replace(_Edge.entering(linear.geometry, sources), number=number)
                edges.append(edge.then(stage.steps))
            else:
                layer, edge = _stepped_layer(sums, stage.steps, number, count)
                edges.append(edge)
                first, spacing, offsets = edge.repeated(layer.output_size)
                output_scale = OutputScale(spacing * (count - 1), first * spacing + offsets)
            layers.append(replace(layer, sources=()) if layer.sources == (number - 1,) else layer)
    input_format = replace(input_format, whole_numbers=outline.whole_numbers)
    return TernaryNetwork(
        tuple(layers), input_format=input_format, output_scale=output_scale, **outline.meaning
    )


def _level_counts(stages: Sequence[Stage]) -> list[int]:
    """A layer's sources must have one count, so some get levels that they never reach."""
    places = [last_quantiser(stage.steps) for stage in stages]
    counts = [2 if at is None else a.steps[at].count for a, at in zip(stages, places, strict=True)]  # type: ignore[union-attr]
    ties = [(*a.sources, *[number] * keeps_levels(a)) for number, a in enumerate(stages)]
    while uneven := [tie for tie in ties if len({counts[number] for number in tie}) > 1]:
        for tie in uneven:
            for number in tie:
                counts[number] = max(counts[other] for other in tie)
    return counts


def _require_channels(channels: int, width: int) -> None:
    if channels % width:
        raise InputError(
            "it quantises values whose scale differs from place to place, as an average pool's "
            "does if it leaves its padding out. Give each channel one scale."
        )


def _around_quantiser(
    steps: Sequence[Step], name: str
) -> tuple[Sequence[Step], Quantiser, Sequence[Step]]:
    if (at := last_quantiser(steps)) is None:
        raise InexactError(f"{name} is not quantised to 8 bits or fewer")
    return steps[:at], steps[at], steps[at + 1 :]  # type: ignore[return-value]


def _encoding(outline: Outline, count: int) -> tuple[InputFormat, _Edge]:
    before, quantiser, rest = _around_quantiser(outline.stages[0].steps, "its input")

    def levels(keys: Integers) -> Floats:
        return quantiser.levels(run_steps(before, _float_at(keys).astype(np.float32)))

    # Where every input is treated alike, or each channel, one column of edges serves them all.
    needed = common_width([*before, quantiser])
    width = next(a for a in (1, outline.input_shape[2], outline.inputs) if a % needed == 0)
    farthest = np.array([[-1] * width, [1] * width]) * np.float64(_FARTHEST_INPUT).view(np.int64)
    lowest, highest = levels(farthest)
    falling = highest < lowest
    keys = first_reaching(
        lambda keys: np.where(falling, quantiser.count - 1 - levels(keys), levels(keys)),
        np.arange(1, count),
        *farthest,
    )
    edge = _Edge.after(0, quantiser).then([Affine(np.ones(width))]).reversed_at(falling)
    input_format = replace(InputFormat.stepped(_float_at(keys)), **outline.input_fields)
    return input_format, replace(edge.then(rest), count=count)


def _float_at(keys: Integers) -> Floats:
    """Counts the float64 numbers in order, from 0 either way."""
    return np.asarray(np.copysign(np.abs(keys).view(np.float64), keys))


def _stepped_layer(
    sums: _Sums, steps: Sequence[Step], number: int, count: int
) -> tuple[TernaryLayer, _Edge]:
    before, quantiser, rest = _around_quantiser(steps, f"layer {number}")
    _require_channels(len(sums.scales), common_width([*before, quantiser]))

    def levels(of: _Sums) -> Callable[[Integers], Floats]:
        return lambda totals: quantiser.levels(run_steps(before, of.values(totals)))

    lowest, highest = levels(sums)(sums.ends)
    sums, top = sums.negated_at(highest < lowest), count - 1
    # The thresholds alone decide. This line through them ranks units for pruning, and starts
    # any further training.
    line = joined([sums.line(before), Affine(1 / quantiser.spacing, -quantiser.first)])
    layer = TernaryLayer(
        sums.codes,
        np.abs(line.scales) * sums.top / top,
        line.offsets / top,
        "relu",
        levels=count,
        thresholds=first_reaching(levels(sums), np.arange(1, count), *sums.ends),
        **sums.place,
    )
    return layer, replace(_Edge.after(number, quantiser).then(rest), count=count)


def _selecting_layer(sums: _Sums) -> TernaryLayer:
    """A max pool or a concatenation that gives the very levels that it takes."""
    ones = np.ones(len(sums.scales))
    return TernaryLayer(
        ones[None].astype(np.int8), ones, 0 * ones, "relu", levels=sums.top + 1, **sums.place
    )


def _linear_layer(
    sums: _Sums, steps: Sequence[Step], classifies: bool
) -> tuple[TernaryLayer, OutputScale]:
    _require_channels(len(sums.scales), common_width(steps))
    sums = sums.negated_at(sums.line(steps).scales < 0)
    line, codes, ends = sums.line(steps), sums.codes, sums.ends
    slopes, biases = np.where(codes.any(axis=0), line.scales, 0.0), line.offsets
    if classifies and len(slopes) == sums.place["geometry"].positions == 1:
        codes, ends = (np.pad(a, ((0, 0), (1, 0))) for a in (codes, ends))
        slopes, biases = np.pad(slopes, (1, 0)), np.pad(biases, (1, 0))
    # Fixed point is only within 2⁻⁸, unless its numbers are round. Where they are not, the outputs
    # fill the word, so that this error is below float32's and cannot flip a near tie.
    unit, offset = slopes.max() or 1.0, biases[0]
    slopes, biases = slopes / unit, (biases - offset) / unit
    halves = 2 * np.array([slopes, biases])
    if np.allclose(halves, np.rint(halves), rtol=0, atol=1e-6):
        (slopes, biases), most_gain = np.rint(halves) / 2, 0
    else:
        most_gain = WORD.bits
    reach = max(float(np.abs(ends * slopes + biases).max()), 1.0)
    gain = 2.0 ** min(most_gain, WORD.bits - WORD.fraction_bits - 2 - int(np.frexp(reach)[1]))
    layer = TernaryLayer(codes, slopes * gain * sums.top, biases * gain, "identity", **sums.place)
    return layer, OutputScale(*np.outer([unit / gain, offset], np.ones(layer.output_size)))
