"""The memories that hold a layer's codes."""

from amaranth import Module, Mux, Signal
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from tritbm_hw.chips.resources import LOADED_PREFIX
from tritbm_hw.folded.gateware.constants import constants_memory
from tritbm_hw.folded.gateware.loader import row_writes
from tritbm_hw.folded.gateware.scanner import steps
from tritbm_hw.folded.layer import LayerDesign
from tritbm_hw.streams.pipeline import delayed_strobe, register


class CodeMemory(wiring.Component):
    """Looks up one row of codes a cycle for each tap, as `layer.code_words` lays them out.

    Every tap has a memory of its own inputs' rows, so no code is stored twice. A memory that is
    loaded has a single port, as the iCE40's SPRAM does. Latency: 3 cycles.

    Members
    -------
    i : In(steps)
    rows : Out(`layer.row_bits`), an array with one for each tap.
    writes : In(row writes), an array with one for each tap, only if `layer.loaded`.
    """

    LATENCY = 3

    def __init__(self, layer: LayerDesign) -> None:
        self._layer = layer
        self.memories = [self._memory(tap) for tap in range(layer.taps)]
        members = {"i": In(steps(layer)), "rows": Out(layer.row_bits).array(layer.taps)}
        if layer.loaded:
            writes = row_writes(layer.words, layer.word_bits)
            members["writes"] = In(writes).array(layer.taps)
        super().__init__(members)

    def _memory(self, tap: int) -> memory.Memory:
        layer = self._layer
        width, depth = layer.word_bits, layer.words
        if layer.loaded:
            return memory.Memory(shape=width, depth=depth, init=[])
        return constants_memory(
            layer,
            width,
            depth,
            lambda: [int.from_bytes(r, "little") for r in layer.code_words(tap)],
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        loaded, part_bits = self._layer.loaded, exact_log2(self._layer.rows_a_word)
        # A loaded memory is undefined at first, and that must not seep into a simulation's sums.
        wanted = delayed_strobe(m, self.i.valid, self.LATENCY - 1, "wanted") if loaded else 1
        for tap, codes in enumerate(self.memories):
            m.submodules[f"{LOADED_PREFIX if loaded else 'codes'}_{tap}"] = codes
            read = codes.read_port()
            place = self.i.p.page + self.i.p.rows[tap]
            place = register(m, place, f"address_{tap}", part_bits + len(read.addr))
            address, found = place[part_bits:], read.data
            if part_bits:
                part = register(m, place[:part_bits], f"part_{tap}")
                found = found.word_select(part, self._layer.row_bits)
            if loaded:
                write, writes = codes.write_port(), self.writes[tap]
                m.d.comb += [
                    write.en.eq(writes.enable),
                    write.data.eq(writes.row),
                    write.addr.eq(read.addr),
                    read.addr.eq(Mux(write.en, writes.address, address)),
                    read.en.eq(~write.en),
                ]
            else:
                m.d.comb += read.addr.eq(address)

            # An ECP5 block RAM takes over half a cycle to answer, so a register follows it.
            row = Signal(len(found), name=f"row_{tap}", reset_less=True)
            m.d.sync += row.eq(Mux(wanted, found, row) if loaded else found)
            m.d.comb += self.rows[tap].eq(row)
        return m
