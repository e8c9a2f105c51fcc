"""The encoding of sensors' columns, as the least reading that reaches each byte.

The tables are read off Python's own encoding of all 65,536 readings. So any line or curve is exact,
ties and all, and takes no multiplier.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import memory, wiring

from tritbm.encoding import InputFormat
from tritbm.errors import InputError
from tritbm.layers import BYTE
from tritbm.samples import Bytes, Floats, row_chunks
from tritbm_hw.chips.family import Family
from tritbm_hw.chips.resources import Memory, Resources
from tritbm_hw.streaming.encoder import ENCODER_PORTS, HIGHEST, LOWEST, READING, Encoder, Readings
from tritbm_hw.streams.pipeline import register, successor

# In a table's first entry: the bytes fall as the readings rise, so search for the complement.
FALLING = 1 << BYTE.bits
# An address, the memory's answer, and a comparison.
_STEP_CYCLES = 3


@dataclass(frozen=True, eq=False)
class TableEncoder(Encoder):
    """Gives a byte for each reading, by a binary search of its column's table.

    Parameters
    ----------
    known : the model's encoding.
    counts : for each column, the reading that stands for 1 in the model's data.
    """

    known: InputFormat
    counts: Floats
    c_template: ClassVar[str] = "tables.j2"

    @property
    def columns(self) -> int:
        return len(self.counts)

    @property
    def width(self) -> int:
        return self.columns

    @property
    def cycles(self) -> int:
        return self.columns * (_STEP_CYCLES * (BYTE.bits + 1) + 2)

    def encode(self, rows: Readings) -> Bytes:
        return self.encode_values(rows / self.counts)

    def encode_values(self, values: Floats) -> Bytes:
        """The bytes of rows in the model's own units."""
        words = list(self.known.word_units)
        values[:, words] = values[:, words].clip(0, 1)
        return self.known.encode(values, "clip", "the readings")

    @cached_property
    def tables(self) -> Readings:
        """(K, 256), of which column `c` takes number `c % K`.

        Entry `b` is the least reading that reaches the byte `b`, or the highest if none does.
        Entry 0 has the byte of that highest reading, and the bit `FALLING`.
        """
        readings = np.arange(LOWEST, HIGHEST + 1, dtype=np.int16)
        every = np.empty((self.columns, len(readings)), np.uint8)
        for part in row_chunks(len(readings), self.columns):
            every[:, part] = self.encode(readings[part, None].repeat(self.columns, 1)).T
        tables = np.array(list(map(_table, every)), np.int16)
        for period in range(1, self.columns):
            if self.columns % period == 0 and (tables[period:] == tables[:-period]).all():
                return tables[:period]
        return tables

    @property
    def any_falls(self) -> bool:
        return bool((self.tables[:, 0] & FALLING).any())

    def directed_rows(self, rng: np.random.Generator) -> Readings:
        """Both sides of every entry, in an order of each column's own."""
        tables = np.resize(self.tables, (self.columns, BYTE.count))
        entries = np.where(np.arange(BYTE.count), tables, LOWEST).astype(np.int16)
        # One below the lowest reading wraps round to the highest.
        sides = np.hstack([entries, entries - np.int16(1)])
        return rng.permuted(np.where(tables[:, :1] & FALLING, ~sides, sides), axis=1).T

    def gateware(self) -> wiring.Component:
        return TableSearch(self)

    def resources(self, family: Family) -> Resources:
        tables = family.memory(Memory(READING.width, self.tables.size, "rom"))
        logic = 70 + 2 * len(self.tables).bit_length() + READING.width * self.any_falls
        return tables + family.logic(logic, 2 * READING.width + BYTE.bits)


def _table(encoded: Bytes) -> list[int]:
    falls = bool(encoded[0] > encoded[-1])
    rising = encoded[::-1] if falls else encoded
    if (rising[1:] < rising[:-1]).any():
        raise InputError("a column's encoding both rises and falls, so no table can hold it.")
    least = LOWEST + np.searchsorted(rising, np.arange(1, BYTE.count, dtype=np.uint8))
    return [int(rising[-1]) | FALLING * falls, *least.clip(max=HIGHEST).tolist()]


class TableSearch(wiring.Component):
    """Finds each reading's byte a bit at a time, from the top. A reading takes 29 cycles.

    Members
    -------
    i : In(stream of readings), column by column.
    o : Out(stream of bytes)
    """

    def __init__(self, encoder: TableEncoder) -> None:
        self._encoder = encoder
        super().__init__(ENCODER_PORTS)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        tables = self._encoder.tables
        m.submodules.tables = rom = memory.Memory(
            shape=READING, depth=tables.size, init=tables.ravel().tolist()
        )
        read = rom.read_port()
        table = Signal(range(len(tables)))
        reading = Signal(READING, reset_less=True)
        trial = Signal(BYTE.bits, reset_less=True)
        top_byte = Signal(BYTE.bits, reset_less=True)
        # The bit on trial. The one above the byte stands for the table's first entry.
        bit = Signal(BYTE.bits + 1, reset_less=True)
        phase = Signal(_STEP_CYCLES)
        busy = Signal()
        entry = register(m, read.data, "entry")
        is_highest = register(m, reading == HIGHEST, "is_highest")

        m.d.comb += [
            read.addr.eq(Cat(trial, table)),
            self.i.ready.eq(~busy),
            self.o.payload.eq(Mux(is_highest, top_byte, trial)),
        ]
        m.d.sync += phase.eq(Cat(phase[-1] & ~bit[0], phase))
        with m.If(~busy):
            m.d.sync += [reading.eq(self.i.payload), trial.eq(0), bit.eq(1 << BYTE.bits)]
            m.d.sync += [busy.eq(self.i.valid), phase.eq(self.i.valid)]
        with m.Elif(phase[-1]):
            kept = Mux(reading >= entry, trial, trial & ~bit)
            m.d.sync += [trial.eq(kept | bit >> 1), bit.eq(bit >> 1), self.o.valid.eq(bit[0])]
            with m.If(bit[-1]):
                m.d.sync += top_byte.eq(entry)
                if self._encoder.any_falls:
                    m.d.sync += reading.eq(Mux(entry[BYTE.bits], ~reading, reading))
        with m.If(self.o.valid & self.o.ready):
            m.d.sync += [self.o.valid.eq(0), busy.eq(0)]
            if len(tables) > 1:
                m.d.sync += table.eq(successor(table, len(tables)))
        return m
