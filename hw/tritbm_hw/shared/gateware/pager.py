"""Brings each operation's header and numbers from the program."""

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

from tritbm_hw.shared.sizes import COLUMN_BITS, HEADER_COLUMN, Sizes
from tritbm_hw.streams.pipeline import delayed, delayed_strobe


class Pager(wiring.Component):
    """Follows a program's commands, a word in each cycle, up to the end of the next header.

    Members
    -------
    start : In(1), a strobe.
    rewind : In(1), a strobe: the next start is at the program's `first` address.
    fetching, address : Out, the request to the memory.
    word : In, its answer, `sizes.fetch_cycles` later.
    ends : In(1), a strobe: the operation before is over.
    go : Out(1), a strobe: `header` is the next operation's. It holds until that one ends.
    """

    def __init__(self, sizes: Sizes, first: int, words: int) -> None:
        self._sizes, self._first = sizes, first
        bits, longest = 8 * sizes.array.page_bytes, max(sizes.header_words, *sizes.depths.values())
        self._arriving = self._header = Signal(
            sizes.header_words * bits, name="arriving", reset_less=True
        )
        if sizes.array.halves > 1:
            self._header = Signal.like(self._arriving, name="header")
        self.half = Signal(range(sizes.array.halves), reset_less=True)
        self.header = sizes.header.unpack(self._header)
        self.writing = Signal(max(columns.stop for columns in sizes.columns.values()))
        self.row = Signal(range(longest), reset_less=True)
        self.left = Signal(signed(len(self.row) + 1), reset_less=True)
        super().__init__(
            {
                "start": In(1),
                "rewind": In(1),
                "fetching": Out(1),
                "address": Out(range(first + words + 1), init=first),
                "word": In(bits),
                "ends": In(1),
                "go": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        command = Signal()
        final = self.left[-1]
        in_header = self.writing[HEADER_COLUMN]
        stop = in_header & final
        first_word = delayed_strobe(m, self.start, self._sizes.fetch_cycles, "started")
        m.d.sync += [
            command.eq(first_word | (final & self.writing.any() & ~in_header)),
            self.fetching.eq(self.start | (self.fetching & ~stop)),
            self.left.eq(Mux(command, self.word[COLUMN_BITS + 1 :], self.left - 1)),
            self.row.eq(Mux(command, 0, self.row + 1)),
            self.half.eq(Mux(command, self.word[COLUMN_BITS], self.half)),
        ]
        self._hand_over(m, stop)
        column = self.word[: (len(self.writing) - 1).bit_length()]
        with m.If(command):
            m.d.sync += self.writing.eq(Cat(column == at for at in range(len(self.writing))))
        with m.Elif(final):
            m.d.sync += self.writing.eq(0)
        with m.If(in_header):
            m.d.sync += self._arriving.eq(Cat(self._arriving[len(self.word) :], self.word))
        with m.If(self.rewind):
            m.d.sync += self.address.eq(self._first)
        with m.Elif(self.fetching):
            # The words that were on their way at the stop are fetched again.
            m.d.sync += self.address.eq(self.address + Mux(stop, 1 - self._sizes.fetch_cycles, 1))
        return m

    def _hand_over(self, m: Module, stop: Value) -> None:
        if self._header is self._arriving:
            m.d.sync += self.go.eq(stop)
            return
        idle = Signal()
        paged = Signal()
        switches = paged & (self.ends | idle)
        m.d.sync += [
            paged.eq(stop | (paged & ~switches)),
            idle.eq(self.rewind | ((idle | self.ends) & ~switches)),
            self.go.eq(switches),
        ]
        with m.If(switches):
            m.d.sync += self._header.eq(self._arriving)

    def cache(self, m: Module, name: str, address: Value, cycles: int) -> Value:
        """Adds a copy of a cache to `m`, and gives its row at `address`, `cycles` later."""
        sizes, parts = self._sizes, []
        depth, half = max(2, sizes.depths.get(name, 0) * sizes.array.halves), len(self.half)
        for at, column in enumerate(sizes.columns[name]):
            bits = min(len(self.word), sizes.widths[name] - at * len(self.word))
            # Nothing that is read while the pager writes is used.
            m.submodules[f"{name}_{at}"] = rows = memory.Memory(
                shape=bits, depth=depth, init=[], attrs={"no_rw_check": 1}
            )
            write, read = rows.write_port(), rows.read_port()
            m.d.comb += [
                write.en.eq(self.writing[column]),
                write.addr.eq(Cat(self.half, self.row)),
                write.data.eq(self.word),
                read.addr.eq(Cat(self.header[f"{name}_half"][:half], address)),
            ]
            parts.append(read.data)
        return delayed(m, Cat(parts), cycles - 1, f"{name}_row") if parts else Const(0, 1)
