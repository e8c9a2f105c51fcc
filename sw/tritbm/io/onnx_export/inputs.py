"""The nodes that do what a model's `InputFormat` does, in float64 as it does.

In float32 a value such as 0.3 would round to the other byte.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tritbm.encoding import Curves, ImageSize, InputFormat, Scaling, contrast
from tritbm.encoding.ranges import BYTE_RANGE, UNIT_RANGE
from tritbm.errors import InputError
from tritbm.io.float32 import require_float32
from tritbm.io.onnx_export.graph import GraphBuilder
from tritbm.layers import BYTE
from tritbm.samples import SLACK

_TOP = float(BYTE.top)
_LARGEST = float(np.finfo(np.float32).max)


def encoded_input(graph: GraphBuilder, known: InputFormat, inputs: int, is_flat: bool) -> str:
    """Float64 (N, I): whole numbers from 0 to 255 or, for a `raw` format, the values themselves."""
    require_float32(known)
    if known.sound:
        raise InputError(
            "the ONNX export has no filter bank, which a model of sound begins with. Export "
            "`network.on_bytes()` in Python, and feed it `network.to_bytes(sound) / 255`."
        )
    sides = own = known.shape or (inputs,)
    if known.channels_first:
        own = (sides[-1], *sides[:-1])
    values = graph.input("input", np.float32, *((inputs,) if is_flat else own))
    if known.channels_first:
        planes = graph.add("Reshape", values, [-1, sides[-1], inputs // sides[-1]])
        values = graph.add("Transpose", planes, perm=[0, 2, 1])
    values = graph.cast(graph.add("Reshape", values, [-1, inputs]), np.float64)
    values = _one_by_one(graph, known, values, inputs)
    if known.contrast and known.image_size:
        return _normalised(graph, values, known.image_size, known.contrast)
    return values


def _one_by_one(graph: GraphBuilder, known: InputFormat, values: str, inputs: int) -> str:
    if not (known.raw or known.scaling):
        return _by_range(graph, known, values, inputs)
    if known.fill is not None:
        values = _filled(graph, values, np.resize(known.fill, inputs))
    values = _refuse_outside(graph, values, -_LARGEST, _LARGEST, "input must be finite")
    if known.scaling is None:
        return values
    owners = np.arange(inputs if len(known.scaling) > 1 else 1) % len(known.scaling)
    return _SCALINGS[type(known.scaling)](graph, known.scaling, values, owners)


def _normalised(graph: GraphBuilder, pixels: str, size: ImageSize, width: int) -> str:
    """Exact, as float64 holds every sum of whole numbers."""

    def square_sums(values: str) -> str:
        for axis, length in ((1, size.height), (2, size.width)):
            first, last = contrast.spans(length, width)
            totals = graph.add("CumSum", values, np.int64(axis))
            before = graph.add("Gather", graph.add("Sub", totals, values), first, axis=axis)
            values = graph.add("Sub", graph.add("Gather", totals, last, axis=axis), before)
        return values

    counts = contrast.square_counts(size, width).astype(np.float64)
    images = graph.add("Reshape", pixels, [-1, size.height, size.width])
    sums, squares = square_sums(images), square_sums(graph.add("Mul", images, images))
    scatter = graph.add("Sub", graph.add("Mul", counts, squares), graph.add("Mul", sums, sums))
    root = graph.add("Floor", graph.add("Sqrt", scatter))
    spread = graph.add("Add", root, contrast.LEAST_DEVIATION * counts)
    excess = graph.add("Sub", graph.add("Mul", counts, images), sums)
    steps = graph.add("Div", graph.add("Mul", excess, float(contrast.GAIN)), spread)
    levels = graph.add("Add", graph.add("Floor", steps), float(contrast.GREY))
    return graph.add("Reshape", graph.add("Clip", levels, 0.0, _TOP), [-1, size.pixels])


def _filled(graph: GraphBuilder, values: str, fill: ArrayLike) -> str:
    return graph.add("Where", graph.add("IsNaN", graph.cast(values, np.float32)), fill, values)


def _by_range(graph: GraphBuilder, known: InputFormat, values: str, inputs: int) -> str:
    # Floats stand for 0…1 even where the model was trained on bytes.
    trained_on = known.value_range or UNIT_RANGE
    given = UNIT_RANGE if trained_on == BYTE_RANGE else trained_on
    units = np.arange(inputs if known.word_units else 1)
    is_word = known.word_mask(len(units))
    if known.fill is not None:
        shrink = np.where(is_word, 1, trained_on.gain / given.gain)
        values = _filled(graph, values, np.resize(known.fill, inputs) * shrink)
    low, high = np.where(is_word, 0, given.low), np.where(is_word, 1, given.high)
    slack = SLACK * max(given.high - given.low, abs(given.low), abs(given.high))
    rule = f"input must lie between {given.low:g} and {given.high:g}"
    values = _refuse_outside(graph, values, low - slack, high + slack, rule)
    return _by_lines(graph, Scaling.between(low, high), values, units)


def _by_lines(graph: GraphBuilder, scaling: Scaling, values: str, owners: Any) -> str:
    offset, gain = np.take(scaling.offset, owners), np.take(scaling.gain, owners)
    scaled = graph.add("Mul", graph.add("Sub", values, offset), gain)
    return graph.add("Round", graph.add("Clip", scaled, 0.0, _TOP))


def _by_curves(graph: GraphBuilder, curves: Curves, values: str, owners: Any) -> str:
    begun = graph.count_reached(values, curves.pieces[0], owners)
    # Each curve gets a flat piece at byte 0, for the values before its first.
    tables = np.pad(np.nan_to_num(curves.pieces), ((0, 0), (0, 0), (1, 0)))
    piece = graph.add("Add", begun, (owners * tables.shape[2]).astype(np.int64))
    start, base, gain = (graph.add("Gather", table.ravel(), piece) for table in tables)
    rise = graph.add("Round", graph.add("Mul", graph.add("Sub", values, start), gain))
    return graph.add("Min", graph.add("Add", base, rise), _TOP)


_SCALINGS: dict[type, Callable[[GraphBuilder, Any, str, Any], str]] = {
    Scaling: _by_lines,
    Curves: _by_curves,
}


def _refuse_outside(
    graph: GraphBuilder, values: str, low: ArrayLike, high: ArrayLike, rule: str
) -> str:
    """Fails the run on NaN or unscaled data, which would give plausible but wrong answers.

    ONNX has no assertion, but an index out of bounds is an error, which runtimes report with the
    name of its node.
    """
    above, below = graph.add("GreaterOrEqual", values, low), graph.add("LessOrEqual", values, high)
    outside = graph.cast(graph.add("Not", graph.add("And", above, below)), np.int32)
    zero = graph.add("Gather", [0.0], graph.add("ReduceMax", outside, axes=[1]), name=rule)
    return graph.add("Add", values, zero)
