"""Lowers each kind of layer to copies and offsets, which one kernel then follows.

A layer's sources are first *staged*: copied side by side, with their padding written out, and as
wide as the tile reads them. Each input of a patch then lies at a fixed offset from its position.
"""

from collections.abc import Callable
from math import prod
from typing import Any, NamedTuple

import numpy as np

from tritbm.fixed.plan import LayerPlan
from tritbm.fixed.simd.instructions import InstructionSet
from tritbm.fixed.simd.tiles import (
    ChannelMaxima,
    ChannelSums,
    Tile,
    channel_tile,
    longest_span,
    product_tile,
)
from tritbm.layers.geometry import Add, Concatenation, Convolution, MaxPool, SumPool, Window
from tritbm.layers.trits import Codes
from tritbm.samples import Bytes, Integers

PADDING = -1
"""In place of a source's index, for a copy from the `fill`."""


class Staging(NamedTuple):
    """For one sample, in inputs.

    Attributes
    ----------
    copies : rows (source, offset in it, length), whose results follow each other.
    fill : the padding, for as many positions as the longest copy of it takes.
    starts : each position's first input.
    taps : the offsets from there of the first channel's inputs.
    """

    copies: Integers
    fill: Bytes
    starts: Integers
    taps: Integers


class Gathering(NamedTuple):
    """A layer's units go in *blocks* of the tile's width.

    Attributes
    ----------
    block_starts : what each block adds to a position's start.
    offsets : what each step adds to that, (steps, tile.offsets).
    codes : (blocks, steps, tile.width, tile.offsets · tile.run).
    span : the most steps between two emptyings of the accumulators.
    """

    staging: Staging
    tile: Tile
    block_starts: Integers
    offsets: Integers
    codes: Codes
    span: int


def _window_staging(plan: LayerPlan, window: Window) -> Staging:
    (height, width, channels), (top, bottom, left, right) = window.shape, window.padding
    row, line = window.padded[1] * channels, width * channels
    copies = [(0, 0, height * line)]
    if any(window.padding):
        between = (PADDING, 0, (right + left) * channels)
        copies = [each for y in range(height) for each in (between, (0, y * line, line))]
        copies[0] = (PADDING, 0, top * row + left * channels)
        copies.append((PADDING, 0, right * channels + bottom * row))
    levels = np.zeros(channels, np.uint8) if plan.padding_levels is None else plan.padding_levels
    longest = max((length for source, _, length in copies if source == PADDING), default=0)
    return Staging(
        np.array([copy for copy in copies if copy[2]]),
        np.resize(levels, longest),
        window.starts * channels,
        window.tap_offsets * channels,
    )


def in_runs(offsets: Integers, length: int) -> tuple[Integers, Integers]:
    """The starts of the fewest runs that cover `offsets`, and each offset's place in them."""
    starts: list[int] = []
    for offset in np.unique(offsets).tolist():
        if not starts or offset >= starts[-1] + length:
            starts.append(offset)
    runs = np.searchsorted(starts, offsets, "right") - 1
    return np.array(starts), runs * length + offsets - np.take(starts, runs)


def _in_blocks(codes: Codes, width: int, together: int) -> Codes:
    """(K, J) to (blocks, steps, width, together), padded with zeros."""
    padded = np.pad(codes, ((0, -len(codes) % together), (0, -codes.shape[1] % width)))
    return padded.reshape(len(padded) // together, together, -1, width).transpose(2, 0, 3, 1)


def _by_channel(
    staging: Staging, codes: Codes, isa: InstructionSet, kind: type[Tile] = ChannelSums
) -> Gathering:
    tile, units = channel_tile(kind, isa), codes.shape[1]
    offsets = np.pad(staging.taps, (0, -len(staging.taps) % tile.offsets)).reshape(-1, tile.offsets)
    for_each_tap = np.broadcast_to(codes, (len(staging.taps), units))
    blocks = _in_blocks(for_each_tap, tile.width, tile.offsets)
    return Gathering(staging, tile, np.arange(0, units, tile.width), offsets, blocks, len(offsets))


def _by_products(staging: Staging, plan: LayerPlan, isa: InstructionSet) -> Gathering:
    """A block reads the channels of all its units' groups. A unit has zeros for the others'."""
    tile, channels = product_tile(isa, plan.units), plan.geometry.weight_channels(plan.units)
    block_starts = channels[0, :: tile.width]
    own_starts = np.repeat(block_starts, tile.width)[: plan.units]
    wanted = np.repeat(staging.taps, len(channels) // len(staging.taps))[:, None]
    wanted = wanted + (channels - own_starts)

    firsts, rows = in_runs(wanted, tile.run)
    codes = np.zeros((len(firsts) * tile.run, plan.units), plan.codes.dtype)
    codes[rows, np.arange(plan.units)] = plan.codes
    blocks = _in_blocks(codes, tile.width, tile.run)
    span = longest_span(tile, blocks)
    return Gathering(staging, tile, block_starts, firsts[:, None], blocks, span)


def _convolution(plan: LayerPlan, geometry: Convolution, isa: InstructionSet) -> Gathering:
    staging = _window_staging(plan, geometry)
    if geometry.is_depthwise and plan.units == geometry.groups:
        return _by_channel(staging, plan.codes, isa)
    tried = (_by_products(staging, plan, each) for each in isa.with_plain_codes())
    return next(gathering for gathering in tried if gathering.span)


def _sum_pool(plan: LayerPlan, geometry: SumPool, isa: InstructionSet) -> Gathering:
    return _by_channel(_window_staging(plan, geometry), plan.codes, isa)


def _max_pool(plan: LayerPlan, geometry: MaxPool, isa: InstructionSet) -> Gathering:
    return _by_channel(_window_staging(plan, geometry), plan.codes, isa, ChannelMaxima)


def _joined(plan: LayerPlan, copies: Any, taps: Integers, isa: InstructionSet) -> Gathering:
    starts = np.arange(plan.geometry.positions) * plan.units
    staging = Staging(np.array(copies), np.zeros(0, np.uint8), starts, taps)
    return _by_channel(staging, plan.codes, isa)


def _add(plan: LayerPlan, geometry: Add, isa: InstructionSet) -> Gathering:
    size, sources = prod(geometry.shape), np.arange(geometry.count)
    return _joined(plan, [(source, 0, size) for source in sources], sources * size, isa)


def _concatenation(plan: LayerPlan, geometry: Concatenation, isa: InstructionSet) -> Gathering:
    copies = [
        (source, position * width, width)
        for position in range(geometry.positions)
        for source, width in enumerate(geometry.widths)
    ]
    return _joined(plan, copies, np.zeros(1, np.int64), isa)


_KINDS: dict[type, Callable[[LayerPlan, Any, InstructionSet], Gathering]] = {
    Convolution: _convolution,
    SumPool: _sum_pool,
    MaxPool: _max_pool,
    Add: _add,
    Concatenation: _concatenation,
}


def gather(plan: LayerPlan, isa: InstructionSet) -> Gathering:
    return _KINDS[type(plan.geometry)](plan, plan.geometry, isa)
