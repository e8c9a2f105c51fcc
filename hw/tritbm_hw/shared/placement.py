"""Where each value lies in a shared core's banks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import ceil, gcd, prod

import numpy as np
from numpy.typing import NDArray

from tritbm.errors import InputError, parameter
from tritbm.layers.geometry import Shape
from tritbm.layers.memory import lay_out
from tritbm.samples import Integers
from tritbm_hw.shared.array import Array
from tritbm_hw.shared.stages import Stage, Stages

# About what it costs to wait for an operation's end, and to page in all of it but its codes.
_FLUSH_CYCLES, _PAGING_CYCLES = 20, 35
# More pixels than this in a cell save no more reads, and take more codes.
_MOST_FOLDED_WORDS = 4


@dataclass(frozen=True)
class Place:
    """Each bank holds a strip of `rows` rows, in *planes* of one word for each *cell*.

    A cell is one pixel. In the input it is `fold` neighbours, so that thin pixels fill the words.
    It is written `piece` bytes at a time, from the top of a word down.
    """

    shape: Shape
    taps: int
    piece: int
    rows: int
    fold: int = 1
    base: int = 0

    @property
    def columns(self) -> int:
        return self.shape[1] // self.fold

    @property
    def plane(self) -> int:
        return self.rows * self.columns

    @property
    def pieces(self) -> int:
        """In a cell."""
        return ceil(self.fold * self.shape[2] / self.piece)

    @property
    def pieces_a_word(self) -> int:
        return self.taps // self.piece

    @property
    def words(self) -> int:
        return self.plane * ceil(self.pieces / self.pieces_a_word)

    def locate(self, across: Integers, channel: Integers) -> tuple[Integers, Integers, Integers]:
        """The column of cells, the plane and the byte of the word."""
        column, pixel = np.divmod(across, self.fold)
        piece, byte = np.divmod(pixel * self.shape[2] + channel, self.piece)
        plane = piece // self.pieces_a_word
        end = np.minimum((plane + 1) * self.pieces_a_word, self.pieces)
        return column, plane, self.taps - (end - piece) * self.piece + byte

    def phases(self, stage: Stage) -> int:
        """After how many positions `stage` meets the cells in the same way again."""
        return min(self.fold // gcd(self.fold, stage.stride[1]), stage.area[1])

    def always_outside(self, stage: Stage, phase: int, across: Integers) -> NDArray[np.bool_]:
        """Marks the terms that lie past an edge at every position of this `phase`."""
        last = stage.area[1] - self.phases(stage) + phase
        too_far = phase * stage.stride[1] + across >= self.shape[1]
        return np.asarray(too_far | (last * stage.stride[1] + across < 0))


def place_values(stages: Stages, array: Array) -> tuple[list[Place], int]:
    """Every value's place, and the words in a bank. The last value goes to the results instead."""
    first, *rest = strip_rows(stages, array.positions)
    pairs = zip(stages.stages, rest, strict=True)
    places = [replace(input_place(stages, array), rows=first)]
    places += [Place(stage.shape, array.taps, array.taps, rows) for stage, rows in pairs]
    bases, size = lay_out(stages.stages, [*(place.words for place in places[:-1]), 0])
    return [replace(place, base=base) for place, base in zip(places, bases, strict=True)], size


def strip_rows(stages: Stages, positions: int) -> list[int]:
    """The rows of each value in a bank, so that the slices have least to do."""

    def work(rows: list[int]) -> float:
        pairs = zip(stages.stages, rows[1:], strict=True)
        return sum(min(count, a.area[0]) * a.area[1] * a.codes.size for a, count in pairs)

    whole = [shape[0] for shape in stages.shapes]
    least = ceil(whole[0] / positions)
    tried = (
        _follow(stages, rows, positions) for rows in range(least, min(2 * least, whole[0]) + 1)
    )
    return min([whole, *filter(None, tried)], key=work)


def _follow(stages: Stages, first: int, positions: int) -> list[int] | None:
    """All banks are read at one address, so the slices must start whole strips apart."""
    rows = [first]
    for stage in stages.stages:
        read, height = {rows[source] for source in stage.sources}, stage.shape[0]
        if len(read) > 1:
            return None
        step = min(read) // gcd(min(read), stage.stride[0])
        alone = stage is stages.stages[-1] or stage.area != stage.shape[:2]
        rows.append(height if alone else min(height, step * ceil(height / positions / step)))
    return rows


def banks_read(
    stages: Stages, places: Sequence[Place], positions: int
) -> tuple[tuple[tuple[int, ...], ...], tuple[int, ...]]:
    """Each slice's banks, and the first slice's relays: see `Sizes`."""
    reach, far = [{at} for at in range(positions)], set[int]()
    for stage, target in zip(stages.stages, places[1:], strict=True):
        source, rows = places[stage.sources[0]], np.arange(stage.area[0])
        read = rows[:, None] * stage.stride[0] + np.unique(stage.down)
        banks = read.clip(0, source.shape[0] - 1) // source.rows
        for at, own in enumerate(reach if target.rows < len(rows) else [far]):
            own.update(banks[rows // target.rows == at].ravel().tolist())
    relays = [0]
    while far := far - reach[relays[-1]]:
        relays.append(int(np.argmax([len(far & own) for own in reach])))
    return tuple(tuple(sorted(own)) for own in reach), tuple(relays)


def input_place(stages: Stages, array: Array) -> Place:
    places = list(input_places(stages, array, array.in_bytes))
    if not places:
        widths = [n for n in range(1, array.taps + 1) if any(input_places(stages, array, n))]
        raise InputError(
            f"a shared core stores each beat as it comes, so beats of {array.in_bytes} bytes do "
            f"not suit this input. Give {parameter('in_bytes')} one of {widths}."
        )
    return min(places, key=lambda place: input_cycles(stages, array, place))


def input_places(stages: Stages, array: Array, in_bytes: int) -> Iterator[Place]:
    taps, single_port = array.taps, array.single_port
    (height, width, channels), reader = stages.input_shape, stages.stages[0]
    may_fold = not reader.takes_max and len(reader.sources) == 1
    may_fold &= all(0 not in stage.sources for stage in stages.stages[1:])
    for fold in range(1, width + 1 if may_fold else 2):
        place, cell = Place(stages.input_shape, taps, in_bytes, height, fold), fold * channels
        whole_beats = cell % in_bytes == 0 or cell == prod(stages.input_shape)
        whole_words = taps % in_bytes == 0 or place.pieces <= place.pieces_a_word
        regular = width % fold == 0 and reader.area[1] % place.phases(reader) == 0
        # Cells of several beats take more codes, which only a single port has room for.
        small = fold == 1 or cell <= (_MOST_FOLDED_WORDS * taps if single_port else in_bytes)
        if whole_beats and whole_words and regular and small:
            yield place


def first_reads(stages: Stages, place: Place) -> float:
    """The mean number of words that hold the inputs of one of the first stage's units."""
    reader, counts = stages.stages[0], []
    for phase in range(place.phases(reader)):
        across = phase * reader.stride[1] + reader.across[:, 0]
        column, plane, _ = place.locate(across, reader.channel[:, 0])
        read = ~place.always_outside(reader, phase, reader.across[:, 0])
        words = (a[read].tolist() for a in (reader.down[:, 0], column, plane))
        counts.append(len(set(zip(*words, strict=True))))
    return float(np.mean(counts))


def input_cycles(stages: Stages, array: Array, place: Place) -> float:
    """Roughly, to take a packet and to run the first stage on it."""
    reader = stages.stages[0]
    steps = reader.trits * (first_reads(stages, place) + 1)
    tiles = ceil(reader.area[0] / array.positions) * reader.area[1]
    sweeps = tiles * max(steps, array.lanes / array.scale_units)
    operations = place.phases(reader) * ceil(reader.units / array.lanes)
    own = stage_cycles(array, operations, sweeps / place.phases(reader), steps)
    return prod(place.shape) / place.piece + own


def stage_cycles(array: Array, operations: int, sweep: float, rows: float) -> float:
    """Roughly, if each operation has a `sweep` of so many cycles, and so many `rows` of codes."""
    flush = _FLUSH_CYCLES + array.lanes / array.scale_units
    if array.single_port:
        return operations * (sweep + flush + rows * array.lanes / 4 + _PAGING_CYCLES)
    return operations * max(sweep + 1, _FLUSH_CYCLES) + flush
