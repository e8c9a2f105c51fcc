"""Counts the pieces that leave the lanes or enter the core, and finds where their words go."""

from amaranth import Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from tritbm_hw.shared.records import Fields
from tritbm_hw.shared.sizes import Sizes

# A step may be one of a piece's later `repeats`. It may end the piece, its word and its tile.
ENDS = data.StructLayout({"repeats": 1, "piece": 1, "word": 1, "tile": 1})


class Drain(wiring.Component):
    """Steps through a tile's pieces and their repeats, or through an input cell's beats.

    Members
    -------
    go : In(1), a strobe that starts an operation.
    finishes : In(1), a strobe: a tile's pieces follow, one in each cycle from the next.
    beat : In(1), a strobe: a piece of the input.
    index : Out, of the step's constants.
    ends : Out(`ENDS`), a cycle after the step.
    """

    def __init__(self, sizes: Sizes, header: Fields) -> None:
        self._header, self._repeats = header, sizes.header.varies("last_repeat")
        strobes = dict.fromkeys(("go", "finishes", "beat"), In(1))
        super().__init__({**strobes, "index": Out(len(header["last_piece"])), "ends": Out(ENDS)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        header = self._header
        draining = Signal()
        repeat = Signal(len(header["last_repeat"]), reset_less=True)
        in_word = Signal(len(header["last_in_word"]), reset_less=True)
        step, tile_ends = draining | self.beat, self.index == header["last_piece"]
        piece_ends = repeat == header["last_repeat"] if self._repeats else Const(1)
        word_ends = tile_ends | (in_word == header["last_in_word"])
        m.d.sync += [
            draining.eq(self.finishes | (draining & ~tile_ends)),
            self.ends.repeats.eq(repeat != 0),
            self.ends.piece.eq(step & piece_ends),
            self.ends.word.eq(step & piece_ends & word_ends),
            self.ends.tile.eq(step & tile_ends),
        ]
        with m.If(self.go):
            m.d.sync += [self.index.eq(0), repeat.eq(0), in_word.eq(0)]
        with m.Elif(step):
            m.d.sync += [
                self.index.eq(Mux(tile_ends, 0, self.index + 1)),
                repeat.eq(Mux(piece_ends, 0, repeat + 1)),
            ]
            with m.If(piece_ends):
                m.d.sync += in_word.eq(Mux(word_ends, 0, in_word + 1))
        return m


class Addresses(wiring.Component):
    """The address of the next word, and the banks that take it. The input fills them in turn.

    Members
    -------
    go : In(1), a strobe that starts an operation.
    ends : In(`ENDS`)
    address, banks : Out
    """

    def __init__(self, sizes: Sizes, header: Fields, bits: int) -> None:
        self._header = header
        ports = {"address": Out(bits), "banks": Out(sizes.array.positions)}
        super().__init__({"go": In(1), "ends": In(ENDS), **ports})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        header = self._header
        tile, address = (
            Signal.like(self.address, name=name, reset_less=True) for name in ("tile", "word")
        )
        restarts: Value = self.go
        m.d.comb += [self.address.eq(address), self.banks.eq(1)]
        if len(self.banks) > 1:
            banks = Signal.like(self.banks, reset_less=True)
            strip_ends = self.ends.tile & header["takes_input"] & (tile == header["strip_end"])
            restarts |= strip_ends
            with m.If(self.go):
                m.d.sync += banks.eq(Mux(header["takes_input"], 1, -1))
            with m.Elif(strip_ends):
                m.d.sync += banks.eq(banks << 1)
            m.d.comb += self.banks.eq(banks)
        with m.If(restarts):
            m.d.sync += [tile.eq(header["target"]), address.eq(header["target"])]
        with m.Elif(self.ends.tile):
            following = tile + header["tile_step"]
            m.d.sync += [tile.eq(following), address.eq(following)]
        with m.Elif(self.ends.word):
            m.d.sync += address.eq(address + header["word_step"])
        return m
