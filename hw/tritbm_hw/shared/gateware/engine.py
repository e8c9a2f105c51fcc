"""Runs a program on each packet."""

from collections.abc import Sequence

from amaranth import Array, Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from tritbm.layers import WORD
from tritbm_hw.shared.floorplan import codes_name
from tritbm_hw.shared.gateware.lanes import Inputs, Lanes
from tritbm_hw.shared.gateware.scale import PRODUCT_CYCLES, ScaleUnit
from tritbm_hw.shared.gateware.sequencer import STEP, Sequencer
from tritbm_hw.shared.gateware.store import Store
from tritbm_hw.shared.gateware.tables import Tables
from tritbm_hw.shared.gateware.writer import ENDS, Addresses, Drain
from tritbm_hw.shared.sizes import Sizes
from tritbm_hw.streams.interfaces import flow
from tritbm_hw.streams.pipeline import delayed, delayed_strobe, register, replica


class Strobes:
    """A record of strobes as it was any number of cycles ago. A reset clears them all."""

    def __init__(self, m: Module, now: Value, layout: data.Layout, name: str) -> None:
        self._m, self._stages, self._layout, self._name = m, [now], layout, name

    def __getitem__(self, cycles: int) -> data.View:
        while len(self._stages) <= cycles:
            stage = Signal(self._layout.size, name=f"{self._name}_{len(self._stages)}")
            self._m.d.sync += stage.eq(self._stages[-1])
            self._stages.append(stage)
        return data.View(self._layout, self._stages[cycles])


def _choose(words: Sequence[Value], index: Value) -> Value:
    return Array(words)[index[: (len(words) - 1).bit_length()]]


class Engine(wiring.Component):
    """tables → sequencer → store → each slice's inputs, lanes and scale units → store.

    Members
    -------
    start : In(1), a strobe that starts the program.
    listening : Out(1), a level: it waits for a packet.
    claim : In(1), a strobe: one has begun.
    i : In(flow of bytes)
    emits, result_address, result : Out, a write of one of the last layer's outputs.
    done : Out(1), a strobe, from which those can be read in order, one a cycle.
    failed : Out(1), a level from then on: the packet was wrong, and nothing was computed.

    Attributes
    ----------
    counted, counts, stored, words : for the probes. The strobes, and what each shows.
    """

    def __init__(self, sizes: Sizes, store: Store, tables: Tables, results: int) -> None:
        self._sizes, self._store, self._tables, self._header = sizes, store, tables, tables.header
        array, header = sizes.array, tables.header
        slices = range(array.positions)
        self.sequencer, self.drain = Sequencer(sizes, tables), Drain(sizes, tables)
        bits = max(len(store.write_address), (results - 1).bit_length())
        self.addresses = Addresses(sizes, header, bits)
        self.lanes = [Lanes(sizes, header) for _ in slices]
        self.scales = [[ScaleUnit(sizes, tables) for _ in range(array.scale_units)] for _ in slices]
        self.words = [Signal(8 * array.taps, name=f"word_{at}", reset_less=True) for at in slices]
        self.counts = [count for lanes in self.lanes for count in lanes.counts]
        self.counted = Signal()
        self.stored = Signal()
        super().__init__(
            {
                "start": In(1),
                "listening": Out(1),
                "claim": In(1),
                "i": In(flow(8, array.in_bytes)),
                "emits": Out(1),
                "result_address": Out(range(max(2, results))),
                "result": Out(signed(WORD.bits)),
                "done": Out(1),
                "failed": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.store, m.submodules.tables = self._store, self._tables
        m.submodules.sequencer, m.submodules.drain = self.sequencer, self.drain
        m.submodules.addresses = self.addresses
        fresh = self._control(m)
        steps = Strobes(m, self.sequencer.step.as_value(), STEP, "step")
        # The drain counts ahead of the lanes, by the time that its constants take to come.
        ahead = self._sizes.table_cycles
        step = steps[self._sizes.to_accumulator - ahead]
        m.d.comb += [
            self.drain.finishes.eq(step.finishes),
            self.drain.hands_over.eq(step.hands_over),
        ]
        computed = Mux(self._header["takes_input"], 0, self.drain.ends.as_value())
        ends = Strobes(m, computed, ENDS, "ends")
        self._sum(m, steps, fresh, ends[ahead - 1].piece)
        self._scale(m, ends[ahead - 2 + self._sizes.scale_cycles].repeats)
        self._write(m, ends, ahead - 1 + self._sizes.scale_cycles)
        return m

    def _control(self, m: Module) -> Value:
        """Gives a strobe that starts each operation which finds the pipeline empty."""
        tables, header, beat = self._tables, self._header, self.i.p
        arrived = Signal()
        m.d.sync += arrived.eq(self.i.valid & beat.last)
        with m.If(self.i.valid & beat.last):
            m.d.sync += self.failed.eq(beat.error)
        with m.If(tables.go & header["takes_input"]):
            m.d.sync += self.listening.eq(1)
        with m.If(self.claim):
            m.d.sync += self.listening.eq(0)
        hands_over = self.sequencer.step.hands_over
        ends = self.sequencer.done | hands_over
        fresh = tables.go & ~delayed_strobe(m, hands_over, 1, "handed_over")
        m.d.comb += [
            self.done.eq((arrived & self.failed) | (ends & header["releases"])),
            tables.start.eq(self.start | (arrived & ~self.failed) | (ends & ~header["last"])),
            tables.rewind.eq(self.start),
            self.sequencer.go.eq(tables.go & ~header["takes_input"]),
            self._store.read_address.eq(self.sequencer.address),
            self.drain.go.eq(fresh),
            self.addresses.go.eq(fresh),
            # The last beat of a packet that is too long would land past the input's place.
            self.drain.beat.eq(self.i.valid & ~(beat.last & beat.error)),
        ]
        return fresh

    def _sum(self, m: Module, steps: Strobes, fresh: Value, drains: Value) -> None:
        sizes, sequencer, cycles = self._sizes, self.sequencer, self._sizes.table_cycles
        tables, several = self._tables, sizes.array.positions > 1
        step = steps[sizes.to_padding - cycles]
        restarts = fresh | step.ends | step.triples
        row = tables.cursor(m, "fill", fresh | step.hands_over, restarts, step.adds)
        fill = tables.read(m, "fill", row, cycles)
        step = steps[sizes.to_lanes - sizes.code_cycles - several]
        row = tables.cursor(m, "codes", fresh | step.hands_over, fresh | step.ends, step.adds)
        codes = tables.read_codes(m, row)
        padded, step = steps[sizes.to_padding + 1], steps[sizes.to_accumulator - 1]
        m.d.comb += self.counted.eq(drains)
        for at, (lanes, word) in enumerate(zip(self.lanes, self._read(m), strict=True)):
            m.submodules[f"inputs_{at}"] = inputs = Inputs(sizes, self._header)
            m.submodules[f"lanes_{at}"] = lanes
            m.d.comb += [
                inputs.word.eq(word),
                inputs.fill.eq(fill),
                inputs.inside.eq(sequencer.inside[at]),
                inputs.adds.eq(padded.adds),
                inputs.clears.eq(padded.finishes | padded.triples | self.listening),
                lanes.inputs.eq(inputs.o),
                lanes.codes.eq(replica(m, codes, codes_name(at)) if several else codes),
                lanes.control.changes.eq(step.adds | step.triples),
                lanes.control.triples.eq(step.triples),
                # Accumulators have no reset, so they are cleared before each sample.
                lanes.control.clears.eq(step.finishes | self.listening),
                lanes.drains.eq(drains if sizes.header.varies("last_repeat") else 1),
            ]

    def _read(self, m: Module) -> list[Value]:
        """Each slice's word, at `sizes.to_padding`."""
        sizes, sequencer = self._sizes, self.sequencer
        if sizes.array.positions == 1:
            return [self._store.read[0]]
        words: list[Value] = [
            register(m, _choose([self._store.read[n] for n in reach], bank), f"chosen_{at}")
            for at, (reach, bank) in enumerate(zip(sizes.reach, sequencer.banks, strict=True))
        ]
        return [_choose([words[at] for at in sizes.relays], sequencer.relay), *words[1:]]

    def _scale(self, m: Module, goes_on: Value) -> None:
        sizes, index, cycles = self._sizes, self.drain.row, self._sizes.table_cycles
        multipliers = sizes.multiplier.unpack(self._tables.read(m, "multipliers", index, cycles))
        several = sizes.array.positions > 1
        later = delayed(m, index, cycles + PRODUCT_CYCLES - 2 - several, "offset_index")
        row = self._tables.read(m, "offsets", later, 2)
        for at, (lanes, units) in enumerate(zip(self.lanes, self.scales, strict=True)):
            offsets = sizes.offset.unpack(replica(m, row, f"offsets_{at}") if several else row)
            for number, unit in enumerate(units):
                m.submodules[f"scale_{at}_{number}"] = unit
                m.d.comb += [
                    unit.count.eq(lanes.counts[number]),
                    unit.multiplier.eq(multipliers[str(number)]),
                    unit.offset.eq(offsets[str(number)]),
                    unit.goes_on.eq(goes_on),
                ]

    def _write(self, m: Module, ends: Strobes, cycles: int) -> None:
        header, store, addresses = self._header, self._store, self.addresses
        taken = ENDS(Mux(header["takes_input"], self.drain.ends.as_value(), 0))
        late, beat = ends[cycles], register(m, self.i.p.data.as_value(), "beat")
        early = Cat(self.drain.beat, self.drain.beat | ends[cycles - 1].piece)
        for at, (word, units) in enumerate(zip(self.words, self.scales, strict=True)):
            takes, shifts = replica(m, early, f"gathers_{at}")
            computed = Cat(word[8 * len(units) :], *(unit.level for unit in units))
            with m.If(shifts):
                m.d.sync += word.eq(Mux(takes, Cat(word[len(beat) :], beat), computed))
            m.d.comb += store.written[at].eq(word)
        stores = late.word & ~header["emits"]
        m.d.sync += self.stored.eq(stores)
        m.d.comb += [
            addresses.ends.eq(taken.as_value() | late.as_value()),
            store.writing.eq(Mux(taken.word | stores, addresses.banks, 0)),
            store.write_address.eq(addresses.address),
            self.emits.eq(late.word & header["emits"]),
            self.result_address.eq(addresses.address),
            self.result.eq(self.scales[0][0].result),
        ]
        if self._sizes.array.single_port:
            soon = ends[cycles - self._sizes.to_request]
            m.d.comb += self.sequencer.stall.eq(soon.word & ~header["emits"])
