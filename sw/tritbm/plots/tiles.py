"""Weights and samples as small images: white for positive, black for negative, grey for 0."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from tritbm.compression.pruning import unit_scores
from tritbm.compression.ternarise import ternarise
from tritbm.encoding import ImageSize
from tritbm.errors import InputError, call
from tritbm.io.any_model import network_of
from tritbm.layers import BYTE
from tritbm.layers.geometry import Geometry, Window
from tritbm.logic.levels import require_rules
from tritbm.logic.names import channel_names, hidden_names, input_names
from tritbm.logic.visible import Visible
from tritbm.network import Network
from tritbm.plots.style import axes, name_ticks
from tritbm.samples import Floats

_SMALLEST_UNDECLARED_IMAGE = 64
_MOST_NAMED_INPUTS, _MOST_NAMED_CHANNELS = 40, 8
_GREYS = colormaps["gray"].with_extremes(bad="none")


def image_size(network: Network) -> ImageSize | None:
    """The size that the model keeps or, for imported weights and the like, a square that fits."""
    if network.input_format.image_size:
        return network.input_format.image_size
    side = math.isqrt(network.inputs)
    is_square = side**2 == network.inputs >= _SMALLEST_UNDECLARED_IMAGE
    is_table = network.input_format.has_words or network.input_format.window
    return ImageSize(side, side) if is_square and not is_table else None


def filter_layer(network: Network) -> int:
    """The index of the first layer that does more than pool or rescale."""
    layers = enumerate(network.layers)
    return next((i for i, a in layers if a.geometry.patch_size > 1 or a.geometry.is_dense), 0)


def filter_size(network: Network) -> ImageSize | None:
    """How a unit of the `filter_layer` is drawn, if as an image."""
    index = filter_layer(network)
    if isinstance(window := network.layers[index].geometry, Window) and not window.is_dense:
        height, width = _kernels(window, np.zeros((window.patch_size, 1))).shape[1:3]
        return ImageSize(width=width, height=height)
    return image_size(network) if index == 0 else None


def slides_along_time(geometry: Geometry) -> bool:
    return isinstance(geometry, Window) and geometry.padded[0] == 1 and not geometry.is_dense


def _kernels(window: Window, weights: Floats) -> Floats:
    """Weights (K, J) as images: in colour for three channels, or else with the channels stacked."""
    kernels = weights.T.reshape(weights.shape[1], *window.kernel, -1)
    if kernels.shape[3] == 3 and not slides_along_time(window):
        return kernels
    return np.moveaxis(kernels, 3, 1).reshape(len(kernels), -1, window.kernel[1])


def typical_units(network: Network, count: int = 24) -> list[int]:
    """Positions in the `filter_layer`, evenly spread from the highest score to the lowest."""
    ranking = np.argsort(-unit_scores(network, filter_layer(network)), kind="stable")
    picks = np.linspace(0, len(ranking) - 1, min(count, len(ranking)))
    return [int(ranking[round(pick)]) for pick in picks]


def plot_filters(
    model: Any,
    ax: Axes | None = None,
    *,
    units: Sequence[int] | None = None,
    columns: int = 6,
) -> Axes:
    """The first layer's weights, each unit at its own full contrast.

    `units` are positions in that layer; by default, 24 from the highest score to the lowest. They
    are drawn as images, in `columns` columns, or else as a grid of inputs against units. A kernel
    that slides along time has a row for each channel.
    """
    network, ax = network_of(model), axes(ax)
    units = typical_units(network) if units is None else list(units)
    index = filter_layer(network)
    layer = network.layers[index]
    weights = layer.weights[:, units]
    weights = weights / np.maximum(np.abs(weights).max(axis=0), np.finfo(np.float32).tiny)
    if size := filter_size(network):
        tiles = weights.T
        if isinstance(layer.geometry, Window) and not layer.geometry.is_dense:
            tiles = _kernels(layer.geometry, weights)
        _, rows = _draw_tiles(ax, tiles, size, min(columns, len(units)))
        if slides_along_time(layer.geometry):
            _name_channels(ax, channel_names(network, size.height), rows)
        return ax
    names = hidden_names(network, index, input_names(network))
    ax.imshow(weights, _GREYS, vmin=-1, vmax=1, aspect="auto", interpolation="none")
    name_ticks(ax.xaxis, range(len(units)), [names[unit] for unit in units], rotation=90)
    if index == 0 and network.inputs <= _MOST_NAMED_INPUTS:
        name_ticks(ax.yaxis, range(network.inputs), input_names(network))
    else:
        ax.set_ylabel("input")
    ax.spines[:].set_visible(True)
    return ax


def _name_channels(ax: Axes, names: list[str], rows: list[float]) -> None:
    step = -(-len(names) // _MOST_NAMED_CHANNELS)
    places = np.add.outer(rows, np.arange(0, len(names), step) - (len(names) - 1) / 2)
    name_ticks(ax.yaxis, places.ravel().tolist(), names[::step] * len(rows))
    ax.tick_params(labelsize="x-small")
    ax.set(xlabel="time, within each filter", aspect="auto")


def plot_rules(model: Any, ax: Axes | None = None, *, count: int = 6, across: bool = False) -> Axes:
    """For each class, the codes of the `count` hidden units that speak most strongly for it.

    The model must take images, and be a joint RBM or a classifier with one hidden layer. Each class
    gets a row or, with `across`, a column.
    """
    network = network_of(model)
    require_rules(network)
    links, size = Visible(network).label_weights, image_size(network)
    if links is None or size is None or network.classes is None:
        raise InputError(
            "rules can be drawn only for images, with one hidden layer before the classes. "
            f"Train such a model with {call('train', joint=True, labels=...)}."
        )
    # A ternary classifier's links are all equally strong, so the units' own scores rank them.
    codes, scores = ternarise(network.layers[0].weights)
    chosen = np.array([np.lexsort((-scores, -row))[:count] for row in links])
    is_link = np.take_along_axis(links * (ternarise(links.T)[0].T > 0), chosen, axis=1) > 0
    tiles = np.where(is_link[..., None], codes.T[chosen], np.nan)
    if across:
        tiles = tiles.swapaxes(0, 1)
    ax = axes(ax)
    xs, ys = _draw_tiles(ax, tiles.reshape(-1, network.inputs), size, tiles.shape[1])
    name_ticks(ax.xaxis if across else ax.yaxis, xs if across else ys, network.classes)
    return ax


def plot_reconstructions(model: Any, X: Any, ax: Axes | None = None, *, count: int = 8) -> Axes:
    """The first `count` images of `X`, each above what the model makes of it."""
    network = network_of(model)
    size = image_size(network)
    if size is None:
        raise InputError("reconstructions can be drawn only for a model that takes images.")
    samples = network.to_bytes(X)[:count]
    images = np.vstack([BYTE.values(samples), network.on_bytes().reconstruct(samples)])
    ax = axes(ax)
    _, rows = _draw_tiles(ax, 2 * images - 1, size, len(samples))
    ax.set_yticks(rows, ["in", "out"])
    return ax


def _draw_tiles(
    ax: Axes, tiles: Floats, size: ImageSize, columns: int
) -> tuple[list[float], list[float]]:
    """Draws grey or colour `tiles` (T, ...) in −1…1. Returns the columns' and rows' centres."""
    pixels = tiles.reshape(len(tiles), size.height, size.width, -1)
    rows, gap = math.ceil(len(tiles) / columns), max(1, size.width // 14)
    width, height = size.width + gap, size.height + gap
    sheet = np.full((rows * height - gap, columns * width - gap, pixels.shape[3]), np.nan)
    for index, tile in enumerate(pixels):
        top, left = index // columns * height, index % columns * width
        sheet[top : top + size.height, left : left + size.width] = tile
    shown = sheet[..., 0]
    if pixels.shape[3] == 3:
        shown = np.dstack([np.nan_to_num((sheet + 1) / 2).clip(0, 1), ~np.isnan(shown)])
    ax.imshow(shown, _GREYS, vmin=-1, vmax=1, interpolation="none")
    ax.set(xticks=[], yticks=[], frame_on=False)
    ax.tick_params(length=0)
    return (
        [column * width + (size.width - 1) / 2 for column in range(columns)],
        [row * height + (size.height - 1) / 2 for row in range(rows)],
    )
