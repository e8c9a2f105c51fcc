"""Cuts the stages into *operations*, each of which sweeps one set of codes over some positions.

At each position, a *tile*, the lanes go through a list of *taps* once for each trit. A tap is a
word of values and a row of codes.

A lane never subtracts. For a code of −1 it adds the input's complement, 255 − x, so that it holds
a *count*: the sum, and an *excess* that the offset takes off again.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from math import ceil
from typing import NamedTuple, Self

import numpy as np

from tritbm.layers import BYTE
from tritbm.layers.trits import split_planes, trits_for
from tritbm.samples import Bytes, Integers
from tritbm_hw.shared.array import Array
from tritbm_hw.shared.placement import Place
from tritbm_hw.shared.stages import Stage, Stages

# A tile with more than a small chip's caches hold is cut up, if it is its operation's only one.
CACHED_TAPS, CACHED_ROWS = 256, 512
# The multipliers take a code as a sign and this many bits.
MAGNITUDE_BITS = 7
# The sequencer needs this long to find that a position is its row's last.
LEAST_PERIOD = 5


class Sweep(NamedTuple):
    """The first slice's positions: its `rows`, and in each the `columns`."""

    rows: range
    columns: range

    @property
    def tiles(self) -> int:
        return len(self.rows) * len(self.columns)


_NO_SWEEP = Sweep(range(0), range(0))


@dataclass(frozen=True, eq=False)
class Operation:
    """All that the array needs for one sweep. Whatever is left out does not matter.

    Attributes
    ----------
    stage : its number. The operation that takes the packet has none.
    header, taps : the fields of those records.
    fill : (taps, bytes of a word), what stands for each tap's word past an edge.
    codes : (rows, bytes), packed.
    units, excess : of each lane that is drained. A lane that is idle has the unit −1.
    largest_count : of any lane.
    period : the cycles of a tile.
    drain : the cycles that its counts take to leave the lanes, or 0 if they stay there.
    """

    stage: int | None
    header: dict[str, int]
    sweep: Sweep = _NO_SWEEP
    taps: dict[str, Integers] = field(default_factory=dict)
    fill: Bytes | None = None
    codes: Bytes | None = None
    units: Integers = field(default_factory=lambda: np.zeros(0, np.int64))
    excess: Integers = field(default_factory=lambda: np.zeros(0, np.int64))
    largest_count: int = 0
    period: int = 0
    drain: int = 0

    def with_fields(self, **fields: int) -> Self:
        """A copy that has these in its header."""
        return replace(self, header=self.header | fields)

    @property
    def sweep_cycles(self) -> int:
        return self.sweep.tiles * self.period


class _Taps(NamedTuple):
    """Where each tap's word is, its `fill`, and its `codes` (taps, lanes, bytes of a word).

    `unread` is the part of each lane's sum that comes from padding which no tap reads.
    """

    address: Integers
    down: Integers
    column: Integers
    fill: Bytes
    codes: Integers
    unread: Integers


def wants_multipliers(stages: Stages, array: Array) -> bool:
    """A depthwise layer keeps only one product of each lane busy, so trits in turn are too slow."""
    return array.taps >= 4 and any(map(is_depthwise, stages.stages))


def is_depthwise(stage: Stage) -> bool:
    return stage.by_channel and stage.trits > 1 and len(stage.sources) == 1 < len(stage.codes)


def group_width(stage: Stage, array: Array, is_last: bool) -> int:
    """The units of an operation. Results leave by the first scale unit alone."""
    lanes = array.lanes // array.scale_units if is_last else array.lanes
    if not stage.by_channel:
        return lanes
    return array.taps if lanes >= array.taps else array.taps // array.scale_units


def operations(
    stages: Stages, places: Sequence[Place], array: Array, multipliers: bool
) -> list[Operation]:
    found = [_intake(places[0], array)]
    for number in range(len(stages.stages)):
        found += _Lowering(stages, number, places, array, multipliers).operations()
    return [a.with_fields(last=a is found[-1], releases=a is found[-1]) for a in found]


def _intake(place: Place, array: Array) -> Operation:
    header = {
        "takes_input": 1,
        "emits": 0,
        "target": place.base,
        "word_step": place.plane,
        "tile_step": 1,
        "last_piece": place.pieces - 1,
        "last_in_word": place.pieces_a_word - 1,
        "last_repeat": 0,
    }
    if array.positions > 1:
        header["strip_end"] = place.base + place.plane
    return Operation(None, header)


class _Lowering:
    def __init__(
        self, stages: Stages, number: int, places: Sequence[Place], array: Array, multipliers: bool
    ) -> None:
        self.number, self.stage, self.array = number, stages.stages[number], array
        self.sources = [places[source] for source in self.stage.sources]
        self.source, self.target = self.sources[0], places[number + 1]
        self.multipliers, self.emits = multipliers, number + 1 == len(stages.stages)
        self.phases = self.source.phases(self.stage)

    def operations(self) -> Iterator[Operation]:
        stage, width = self.stage, group_width(self.stage, self.array, self.emits)
        rows = most = min(self.target.rows, stage.area[0])
        if self.array.positions > 1:
            # An address can follow a tap into the next strip, but no further.
            most = ceil(self.source.rows / stage.stride[0])
        for first in range(0, stage.units, width):
            units = np.arange(first, min(first + width, stage.units))
            for phase in range(self.phases):
                taps = self._taps(units, phase)
                for top in range(0, rows, most):
                    columns = range(phase, stage.area[1], self.phases)
                    sweep = Sweep(range(top, min(top + most, rows)), columns)
                    yield from self._cut(self._operation(units, taps, sweep))

    def _lanes(self, units: Integers) -> Integers:
        return np.arange(len(units)) * (self.array.scale_units if self.emits else 1)

    def _taps(self, units: Integers, phase: int) -> _Taps:
        """The words that hold the units' inputs. One whose codes are all 0 is not read."""
        stage = self.stage
        wanted = (stage.codes[:, units] != 0) | stage.takes_max
        unread = np.zeros(self.array.lanes, np.int64)
        if stage.fill is not None and not stage.takes_max:
            outside = self.source.always_outside(stage, phase, stage.across[:, units])
            constant = outside * stage.codes[:, units] * stage.fill[:, units]
            # A lane must read something, so a sweep of nothing but padding stays as it is.
            if (wanted & ~outside).any():
                wanted, unread[self._lanes(units)] = wanted & ~outside, constant.sum(axis=0)
        wanted[0, 0] |= not wanted.any()
        row, lane = np.nonzero(wanted)
        terms = row, units[lane]
        origin, down, channel = stage.origin[terms], stage.down[terms], stage.channel[terms]
        across = phase * stage.stride[1] + stage.across[terms]
        column, address, byte = np.zeros((3, len(row)), np.int64)
        for number, place in enumerate(self.sources):
            own = origin == number
            column[own], plane, byte[own] = place.locate(across[own], channel[own])
            address[own] = place.base + plane * place.plane

        keys = tuple(a - a.min() for a in (origin, down, column, address))
        key = np.ravel_multi_index(keys, [int(a.max()) + 1 for a in keys])
        _, first, tap = np.unique(key, return_index=True, return_inverse=True)
        codes = np.zeros((len(first), self.array.lanes, self.array.taps), np.int64)
        codes[tap, self._lanes(units)[lane], byte] = stage.codes[terms]
        fill = np.zeros((len(first), self.array.taps), np.uint8)
        if stage.fill is not None:
            fill[tap, byte] = stage.fill[terms]
        return _Taps(address[first], down[first], column[first], fill, codes, unread)

    def _operation(self, units: Integers, taps: _Taps, sweep: Sweep) -> Operation:
        array, stage = self.array, self.stage
        grain = array.scale_units if self.emits else array.taps
        drained = np.full(ceil((self._lanes(units)[-1] + 1) / grain) * grain, -1)
        drained[self._lanes(units)] = units
        drain = len(drained) // array.scale_units * len(stage.scaling.multipliers)

        multiplies = self.multipliers and _suits_multipliers(taps.codes)
        codes, weights = _multiplier_rows(taps.codes) if multiplies else _ternary_rows(taps.codes)
        largest, excess = BYTE.top * weights
        fields, header = self._reading(taps, sweep)
        header |= self._writing(int(units[0]), sweep) | {
            "multiplies": multiplies,
            "last_tap": len(taps.codes) - 1,
            "last_pass": len(codes) // len(taps.codes) - 1,
            "last_piece": drain - 1,
            "finishes": 1,
            "triples": 0,
        }
        fill = None if stage.fill is None else taps.fill
        counts = drained, (excess - taps.unread)[: len(drained)], int(largest.max())
        return Operation(self.number, header, sweep, fields, fill, codes, *counts, drain=drain)

    def _reading(self, taps: _Taps, sweep: Sweep) -> tuple[dict[str, Integers], dict[str, int]]:
        """The fields of the taps and of the header by which the sequencer finds each word."""
        array, stage, source = self.array, self.stage, self.source
        down, across = stage.stride[0], self.phases * stage.stride[1] // source.fold
        down, across = down * (len(sweep.rows) > 1), across * (len(sweep.columns) > 1)
        header = {
            "stride_down": down,
            "stride_across": across,
            "last_row": (len(sweep.rows) - 1) * down,
            "last_column": (len(sweep.columns) - 1) * across,
            "pads": stage.fill is not None,
            "takes_max": stage.takes_max,
        }
        header["row_step"] = down * source.columns - header["last_column"]
        fields: dict[str, Integers] = {}
        row = sweep.rows[0] * stage.stride[0] + taps.down
        slices_apart = self.target.rows * stage.stride[0] * (self.target.rows < stage.area[0])
        if array.positions > 1:
            strip, row = np.divmod(row, source.rows)
            fields |= {"strip": strip % 2**array.bank_bits, "rows_left": source.rows - row}
            header["plane"] = source.plane
            for at in range(array.positions):
                header[f"strip_{at}"] = at * slices_apart // source.rows % 2**array.bank_bits
        address = taps.address + row * source.columns + taps.column
        # Counted from the first, a depthwise layer's taps are the same for all its operations.
        header["source"], fields["offset"] = int(address[0]), address - address[0]
        if stage.fill is not None:
            fields |= {"down": taps.down, "across": taps.column}
            header |= {"height": source.shape[0], "width": source.columns}
            for at in range(array.positions):
                header[f"row_{at}"] = at * slices_apart + sweep.rows[0] * stage.stride[0]
        return fields, header

    def _writing(self, first_unit: int, sweep: Sweep) -> dict[str, int]:
        stage, array, scaling = self.stage, self.array, self.stage.scaling
        position = sweep.rows[0] * stage.area[1] + sweep.columns[0]
        plane = self.target.plane if stage.area == stage.shape[:2] else 1
        header = {
            "takes_input": 0,
            "emits": self.emits,
            "target": self.target.base + first_unit // array.taps * plane + position,
            "word_step": plane,
            "tile_step": self.phases,
            "last_in_word": array.taps // array.scale_units - 1,
            "last_repeat": len(scaling.multipliers) - 1,
        }
        if self.emits:
            header |= {"target": position * stage.units + first_unit, "last_in_word": 0}
            header |= {"word_step": 1, "tile_step": self.phases * stage.units}
            header["clips"] = scaling.ceiling is not None
        if scaling.ceiling is not None:
            header |= {"ceiling": scaling.ceiling, "looks_up": scaling.table is not None}
        return header

    def _cut(self, whole: Operation) -> Iterator[Operation]:
        """`whole` itself, unless it is too much for the caches. Then, each pass in parts."""
        assert whole.codes is not None
        taps, rows = whole.header["last_tap"] + 1, len(whole.codes)
        fits = taps <= CACHED_TAPS and rows <= CACHED_ROWS
        if fits or whole.sweep.tiles > 1 or not self.array.single_port:
            yield self._paced(whole)
            return
        for start in range(0, rows, taps):
            for first in range(0, taps, CACHED_TAPS):
                part = slice(first, end := min(first + CACHED_TAPS, taps))
                finishes = start + end == rows
                header = {"last_tap": end - first - 1, "last_pass": 0, "finishes": finishes}
                header["triples"] = end == taps and not finishes
                yield self._paced(
                    replace(
                        whole,
                        header=whole.header | header,
                        taps={name: values[part] for name, values in whole.taps.items()},
                        fill=None if whole.fill is None else whole.fill[part],
                        codes=whole.codes[start:][part],
                        drain=whole.drain * finishes,
                    )
                )

    def _paced(self, operation: Operation) -> Operation:
        """A pass ends in a cycle that triples or finishes. With one port, writes take turns too."""
        header = operation.header
        steps = (header["last_pass"] + 1) * (header["last_tap"] + 2)
        if self.array.single_port and not self.emits:
            steps += len(operation.units) // self.array.taps
        return replace(operation, period=max(steps, operation.drain, LEAST_PERIOD))


def _suits_multipliers(codes: Integers) -> bool:
    own = np.abs(np.diagonal(codes, axis1=1, axis2=2))
    return bool(own.sum() == np.abs(codes).sum() and own.max() < 2**MAGNITUDE_BITS)


def _multiplier_rows(codes: Integers) -> tuple[Bytes, Integers]:
    """A byte for each multiplier. Also each lane's weight (2, lanes): all of it, and below 0."""
    own = np.diagonal(codes, axis1=1, axis2=2)
    rows = np.abs(own) | (own < 0) << MAGNITUDE_BITS
    return rows.astype(np.uint8), np.stack([np.abs(codes), -codes.clip(max=0)]).sum(axis=(1, 3))


def _ternary_rows(codes: Integers) -> tuple[Bytes, Integers]:
    """The same with two bits for each product, `adds` and `subtracts`, from the top trit down."""
    planes = split_planes(codes, trits_for(codes))
    bits = np.stack([planes > 0, planes < 0], axis=-1)
    adds, subtracts = (3 ** np.arange(len(planes)) @ bits[..., n].sum(axis=(1, 3)) for n in (0, 1))
    rows = np.packbits(bits[::-1].reshape(len(planes) * len(codes), -1), 1, bitorder="little")
    return rows, np.stack([adds + subtracts, subtracts])
