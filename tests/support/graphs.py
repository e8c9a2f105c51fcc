"""Random ternary networks with every kind of layer, whose values neither die nor saturate."""

from dataclasses import replace

import numpy as np

from tritbm.errors import InputError
from tritbm.layers import (
    Add,
    Concatenation,
    Convolution,
    FloatLayer,
    MaxPool,
    SumPool,
    TernaryLayer,
)
from tritbm.network import TernaryNetwork

ACTIVATIONS = ("relu", "relu", "relu", "sigmoid", "leaky_ramp(0.25, 60)")


class GraphBuilder:
    """Adds layers of random codes. `add` gives the new value's number."""

    def __init__(self, shape, seed=0, trits=1, levels=256):
        self.rng, self.trits, self.levels = np.random.default_rng(seed), trits, levels
        self.shapes, self.layers = [shape], []
        self._values = [self.rng.integers(0, levels, (8, np.prod(shape))) / (levels - 1)]

    def add(self, geometry, units=None, activation="relu", sources=()):
        rng, largest = self.rng, 3**self.trits // 2
        shape = geometry.patch_size, units or geometry.group_count
        least = -largest if isinstance(geometry, Convolution) else 1
        codes = rng.integers(least, largest + 1, shape)
        padding = rng.integers(0, self.levels, geometry.channels)
        inputs = [self._values[source] for source in sources or [-1]]
        sums = geometry.sums(inputs, codes.astype(float), padding / (self.levels - 1))
        spread, middle = (0.3, 0.3) if activation == "relu" else (2, 0)
        scales = spread / sums.std(axis=(0, 1)).clip(0.1)
        layer = TernaryLayer(
            codes,
            scales,
            middle - scales * sums.mean(axis=(0, 1)),
            activation,
            levels=256 if activation == "identity" else self.levels,
            input_levels=self.levels,
            geometry=geometry,
            sources=tuple(sources),
            padding_levels=padding,
        )
        self.layers.append(layer)
        self.shapes.append(layer.output_shape)
        self._values.append(layer.forward(*inputs))
        return len(self.layers)

    def convolve(self, units, kernel=1, stride=1, groups=1, activation="relu", source=None):
        """With the padding that Keras calls "same"."""
        shape = self.shapes[-1 if source is None else source]
        geometry = Convolution.same(shape, kernel, stride, groups=groups)
        return self.add(geometry, units, activation, () if source is None else (source,))

    def dense(self, units, activation="identity"):
        return self.add(Convolution.dense(int(np.prod(self.shapes[-1]))), units, activation)

    def network(self, classes=None):
        return TernaryNetwork(self.layers, classes=classes)


def random_window(rng, kind, shape, **more):
    while True:
        kernel, stride, dilation = rng.integers(1, 4, 2), *rng.choice([1, 1, 2], (2, 2))
        padding = rng.choice([0, 0, 1, 2], 4)
        try:
            return kind(shape, *map(tuple, (kernel, stride, dilation, padding)), **more)
        except InputError:
            continue


def random_graph(seed, head="class", blocks=3, most_side=7, most_channels=6, **widths):
    """`head` is "class", "int32" or "bytes", and `widths` are `trits` and `levels`."""
    rng = np.random.default_rng([seed, 1])
    shape = (*rng.integers(1, most_side + 1, 2).tolist(), int(rng.integers(1, most_channels + 1)))
    graph = GraphBuilder(shape, seed, **widths)
    for _ in range(blocks):
        here, shape = len(graph.layers), graph.shapes[-1]
        channels, units = shape[2], int(rng.integers(1, most_channels + 1))
        activation = str(rng.choice(ACTIVATIONS))
        match rng.choice(["plain", "grouped", "depthwise", "max", "sum", "add", "join"]):
            case "plain":
                graph.add(random_window(rng, Convolution, shape), units, activation)
            case "grouped":
                groups = int(rng.choice([g for g in range(1, channels + 1) if channels % g == 0]))
                geometry = random_window(rng, Convolution, shape, groups=groups)
                graph.add(geometry, groups * int(rng.integers(1, 4)), activation)
            case "depthwise":
                graph.add(random_window(rng, Convolution, shape, groups=channels), None, activation)
            case "max":
                graph.add(random_window(rng, MaxPool, shape), None, activation)
            case "sum":
                graph.add(random_window(rng, SumPool, shape), None, activation)
            case "add":
                branch = graph.convolve(channels, 3, activation=activation)
                graph.add(Add(shape), sources=(here, branch))
            case "join":
                branch = graph.convolve(units, 2, activation=activation)
                graph.add(Concatenation(shape[:2], (units, channels)), sources=(branch, here))
    if head != "bytes":
        graph.dense(4)
    return graph.network(range(4) if head == "class" else None)


def as_float(layer):
    """A ternary layer's weights, with no clipping or rounding of its values."""
    plain = FloatLayer(layer.weights[:1], layer.biases, layer.activation)
    place = {"geometry": layer.geometry, "sources": layer.sources}
    return replace(plain, weights=layer.weights, padding_values=layer.padding_values, **place)
