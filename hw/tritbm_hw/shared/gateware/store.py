"""The memories of a shared core: the banks of values, and the program."""

from amaranth import Array, Module, Mux, Signal, Value
from amaranth.lib import data, memory, wiring
from amaranth.lib.wiring import In, Out

from tritbm.samples import Bytes
from tritbm_hw.chips.resources import LOADED_PREFIX
from tritbm_hw.folded.gateware.loader import row_writes
from tritbm_hw.shared.sizes import MEMORY_CYCLES, Sizes
from tritbm_hw.streams.pipeline import delayed, register, replica


class Store(wiring.Component):
    """A read takes `MEMORY_CYCLES`. The data of a write comes a cycle after its address.

    With a single port, a write comes before a fetch, and a fetch before a read.

    Parameters
    ----------
    first, words : where the program starts, and its length.
    contents : its words, if it lies in a ROM.

    Members
    -------
    fetching, fetch_address : In, the pager's request. `fetched` is its answer.
    read_address : In. `read` has the word of each bank.
    writing, write_address : In, with a bit for each bank. `written` has the word for each.
    load : In(row writes), of a program that is loaded.
    """

    def __init__(self, sizes: Sizes, first: int, words: int, contents: Bytes | None) -> None:
        self._sizes, self._first, self._words, self._contents = sizes, first, words, contents
        array, values = sizes.array, range(max(2, sizes.value_words))
        by_bank = data.ArrayLayout(8 * array.taps, array.positions)
        super().__init__(
            {
                "fetching": In(1),
                "fetch_address": In(range(first + words + 1)),
                "fetched": Out(8 * array.page_bytes),
                "read_address": In(values),
                "read": Out(by_bank),
                "writing": In(array.positions),
                "write_address": In(values),
                "written": In(by_bank),
                "load": In(row_writes(words, 8 * array.page_bytes)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        if self._sizes.array.single_port:
            self._one_memory(m)
        else:
            self._program(m)
            self._banks(m)
        return m

    def _one_memory(self, m: Module) -> None:
        depth = max(self._sizes.value_words, self._first + self._words)
        wanted = Mux(self.fetching, self.fetch_address, self.read_address)
        wanted = Mux(self.writing, self.write_address, wanted)
        address = register(m, wanted, "address", range(depth))
        writing = Signal()
        m.d.sync += writing.eq(self.writing)
        loaded = self.load.enable
        word = _single_port(
            m,
            0,
            depth,
            Mux(loaded, self._first + self.load.address, address),
            writing | loaded,
            Mux(loaded, self.load.row, self.written[0]),
        )
        m.d.comb += [self.fetched.eq(word), self.read.eq(word)]

    def _program(self, m: Module) -> None:
        parts, load = self._sizes.array.program_parts(self._words), self.load
        bits, words = (len(parts[0]) - 1).bit_length(), []
        for at, part in enumerate(parts):
            address = replica(m, self.fetch_address[:bits], f"program_address_{at}")
            if self._contents is None:
                writing = load.enable & (load.address[bits:] == at)
                address = Mux(load.enable, load.address[:bits], address)
                words.append(_single_port(m, at, len(part), address, writing, load.row))
            else:
                words.append(_rom(m, at, self._contents[part.start : part.stop], address))
        word = words[0]
        if self._sizes.fetch_cycles > MEMORY_CYCLES:
            number = delayed(m, self.fetch_address.shift_right(bits), MEMORY_CYCLES, "part")
            word = register(m, Array(words)[number] if len(words) > 1 else word, "fetched_word")
        m.d.comb += self.fetched.eq(word)

    def _banks(self, m: Module) -> None:
        for at, written in enumerate(self.written):
            # A word is never needed in the cycle in which it is written.
            m.submodules[f"bank_{at}"] = bank = memory.Memory(
                shape=len(written),
                depth=max(2, self._sizes.value_words),
                init=[],
                attrs={"no_rw_check": 1},
            )
            read, write = bank.read_port(), bank.write_port()
            m.d.sync += write.en.eq(self.writing[at])
            m.d.comb += [
                read.addr.eq(replica(m, self.read_address, f"read_address_{at}")),
                self.read[at].eq(register(m, read.data, f"word_{at}")),
                write.addr.eq(replica(m, self.write_address, f"write_address_{at}")),
                write.data.eq(written),
            ]


def _single_port(
    m: Module, at: int, depth: int, address: Value, writing: Value, word: Value
) -> Value:
    words = memory.Memory(shape=len(word), depth=max(2, depth), init=[])
    m.submodules[f"{LOADED_PREFIX}_{at}"] = words
    read, write = words.read_port(), words.write_port()
    m.d.comb += [
        read.addr.eq(address),
        read.en.eq(~write.en),
        write.addr.eq(read.addr),
        write.en.eq(writing),
        write.data.eq(word),
    ]
    return register(m, read.data, f"loaded_word_{at}")


def _rom(m: Module, at: int, contents: Bytes, address: Value) -> Value:
    rows = [int.from_bytes(row, "little") for row in contents]
    words = memory.Memory(shape=8 * contents.shape[1], depth=max(2, len(rows)), init=rows)
    m.submodules[f"program_{at}"] = words
    read = words.read_port()
    m.d.comb += read.addr.eq(address)
    return register(m, read.data, f"program_word_{at}")
