"""The tables of a program that is never copied."""

from functools import reduce
from operator import or_

import numpy as np
from amaranth import Module, Mux, Signal, Value
from amaranth.lib import memory

from tritbm.samples import Bytes
from tritbm_hw.shared.gateware.store import single_port
from tritbm_hw.shared.gateware.tables import Tables
from tritbm_hw.shared.records import Fields
from tritbm_hw.shared.resident import REWIND_CYCLES, ResidentProgram
from tritbm_hw.streams.pipeline import delayed, delayed_strobe, register, replica


class ResidentTables(Tables):
    """Each is a ROM, but for the codes of an array that is `loaded`."""

    def __init__(self, program: ResidentProgram) -> None:
        self._memories, self._held, header = program.memories, {}, Fields()
        for name, record in program.records.items():
            self._held[name] = Signal(record.bits, name=f"from_{name}", reset_less=True)
            header.update(record.unpack(self._held[name]))
        super().__init__(program.sizes, header, self._memories["codes"].shape)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        rewound = delayed_strobe(m, self.rewind, REWIND_CYCLES - 1, "rewound")
        switches = rewound | (self.start & ~self.rewind)
        m.d.sync += self.go.eq(switches)
        advances = {"headers": self.go, "runs": self.go & ~self.header["overlaps"]}
        for name, held in self._held.items():
            rows = self._memories[name]
            number = Signal(range(len(rows)), name=f"{name}_index", reset_less=True)
            m.d.sync += number.eq(Mux(self.rewind, 0, number + advances[name]))
            following = _rom(m, name, rows, len(held), number)
            with m.If(switches):
                m.d.sync += held.eq(following)
        return m

    def _read(self, m: Module, name: str, address: Value, cycles: int) -> Value:
        row = _rom(m, name, self._memories[name], self._sizes.widths[name], address)
        return delayed(m, row, cycles - 1, f"{name}_row")

    def read_codes(self, m: Module, address: Value) -> Value:
        rows, array = len(self._memories["codes"]), self._sizes.array
        cycles = self._sizes.code_cycles
        if not array.is_large:
            row = self._code_part(m, "codes", range(rows), address)
            return delayed(m, row, cycles - 1, "codes_row")
        words = []
        for at, part in enumerate(parts := array.code_parts(rows)):
            own = replica(m, address[: (len(part) - 1).bit_length()], f"codes_address_{at}")
            word = self._code_part(m, f"codes_{at}", part, own)
            if len(parts) > 1:
                is_read = (address >= part.start) & (address < part.stop)
                word = Mux(delayed(m, is_read, 2, f"reads_part_{at}"), word, 0)
            words.append(register(m, word, f"codes_word_{at}"))
        return delayed(m, reduce(or_, words), cycles - 3, "codes_row")

    def _code_part(self, m: Module, name: str, part: range, address: Value) -> Value:
        bits, load = self._sizes.widths["codes"], self.load
        if self._sizes.array.loaded:
            writing = load.enable & (load.address >= part.start) & (load.address < part.stop)
            address = Mux(load.enable, load.address, address)
            return single_port(m, name, len(part), address, writing, load.row[:bits])
        rows = self._memories["codes"][part.start : part.stop]
        return _rom(m, name, np.pad(rows, ((0, len(part) - len(rows)), (0, 0))), bits, address)


def _rom(m: Module, name: str, contents: Bytes, bits: int, address: Value) -> Value:
    rows = [int.from_bytes(row, "little") for row in contents]
    m.submodules[name] = rom = memory.Memory(shape=bits, depth=max(2, len(rows)), init=rows)
    read = rom.read_port()
    m.d.comb += read.addr.eq(address)
    return read.data
