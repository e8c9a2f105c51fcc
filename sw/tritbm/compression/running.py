"""Runs layers on calibration data, a cache's worth of patches at a time."""

from collections.abc import Iterator, Sequence

import numpy as np

from tritbm.layers import BYTE, FloatLayer, Layer
from tritbm.layers.graph import run_graph, sources_of
from tritbm.samples import Floats, row_chunks

_CACHED_VALUES = 1 << 19


def float_type(layer: Layer) -> type[np.floating]:
    """A dense layer may meet numbers with huge offsets. The others have most of the work."""
    return np.float64 if layer.geometry.is_dense else np.float32


def parts_for(layer: Layer, count: int, least_values: int = 0) -> Iterator[slice]:
    return row_chunks(count, layer.room, max(_CACHED_VALUES, layer.weights.size, least_values))


def preactivations(layer: Layer, *sources: Floats) -> Floats:
    """Each source's values (N, size) to (N, positions, J)."""
    kind, count = float_type(layer), len(sources[0])
    weights, biases = layer.weights.astype(kind, copy=False), layer.biases.astype(kind)
    result = np.empty((count, layer.geometry.positions, layer.units), kind)
    for part in parts_for(layer, count):
        values = [source[part].astype(kind, copy=False) for source in sources]
        np.add(layer.geometry.sums(values, weights, layer.padding_values), biases, out=result[part])
    return result


def activated(layer: Layer, sums: Floats, *, rounded: bool = False) -> Floats:
    """A bounded layer's values (N, size), in place of its pre-activations `sums`."""
    values = layer.kind.apply(sums, out=sums).reshape(len(sums), layer.output_size)
    if not layer.kind.gives_levels:
        return values
    values.clip(0, 1, out=values)
    return _on_levels(values, 0, 1) if rounded else values


def outputs_of(layer: Layer, sources: Sequence[Floats]) -> Floats:
    if layer.is_narrow:
        return layer.forward(*sources)
    return activated(layer, preactivations(layer, *sources))


def run_bounded(layers: Sequence[Layer], values: Floats, rounded: int = 0) -> Floats:
    """The last values. Those of the first `rounded` layers become bytes, as in a core."""
    in_bytes = set(layers[:rounded])

    def run(layer: Layer, *sources: Floats) -> Floats:
        sums = preactivations(layer, *sources)
        if layer is layers[-1] and layer not in in_bytes:
            return layer.kind.apply(sums).reshape(len(sums), layer.output_size)
        return activated(layer, sums, rounded=layer in in_bytes)

    return run_graph(layers, values, run).astype(np.float64)


def errors_from_each(layers: Sequence[Layer], others: Sequence[Layer], values: Floats) -> Floats:
    """The mean squared change in the last values, if just one layer gives way to its other."""
    sources = sources_of(layers)

    def finished(known: list[Floats], chain: Sequence[Layer]) -> list[Floats]:
        for layer in chain:
            known.append(outputs_of(layer, [known[source] for source in sources[len(known) - 1]]))
        return known

    exact = finished([values], layers)
    lasts = (finished(exact[: n + 1], [a, *layers[n + 1 :]])[-1] for n, a in enumerate(others))
    return np.array([np.square(last - exact[-1], dtype=np.float64).mean() for last in lasts])


def run_original(layers: Sequence[FloatLayer], values: Floats, *, rounded: bool) -> Floats:
    """The last values. An 8-bit file's are clipped to its ranges, and perhaps `rounded` too."""

    def run(layer: FloatLayer, *sources: Floats) -> Floats:
        sums = preactivations(layer, *sources)
        outputs = layer.kind.apply(sums, out=sums).reshape(len(sums), layer.output_size)
        if layer.output_range is None:
            return outputs
        outputs.clip(*layer.output_range, out=outputs)
        return _on_levels(outputs, *layer.output_range) if rounded else outputs

    return run_graph(layers, values, run).astype(np.float64)


def _on_levels(values: Floats, low: float, high: float) -> Floats:
    step = (high - low) / BYTE.top
    values -= low
    values /= step
    np.rint(values, out=values)
    values *= step
    values += low
    return values
