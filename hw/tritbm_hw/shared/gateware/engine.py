"""Runs a program on each packet."""

from amaranth import Array, Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from tritbm.layers import WORD
from tritbm_hw.shared.gateware.lanes import Inputs, Lanes
from tritbm_hw.shared.gateware.pager import Pager
from tritbm_hw.shared.gateware.scale import PRODUCT_CYCLES, ScaleUnit
from tritbm_hw.shared.gateware.sequencer import STEP, Sequencer
from tritbm_hw.shared.gateware.store import Store
from tritbm_hw.shared.gateware.writer import ENDS, Addresses, Drain
from tritbm_hw.shared.sizes import Sizes
from tritbm_hw.streams.interfaces import flow
from tritbm_hw.streams.pipeline import delayed, register, replica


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


class Engine(wiring.Component):
    """pager → sequencer → store → each slice's inputs, lanes and scale units → store.

    The operations of a sample follow one another, and each ends before the next is paged in.

    Members
    -------
    start : In(1), a strobe that starts the program.
    listening : Out(1), a level: it waits for a packet.
    claim : In(1), a strobe: one has begun.
    i : In(flow of bytes)
    emits, result_address, result : Out, a write of one of the last layer's outputs.
    done : Out(1), a strobe, no earlier than the last of those.
    failed : Out(1), a level from then on: the packet was wrong, and nothing was computed.

    Attributes
    ----------
    counted, counts, stored, words : for the probes. The strobes, and what each shows.
    """

    def __init__(self, sizes: Sizes, store: Store, pager: Pager, results: int) -> None:
        self._sizes, self._store, self._pager, self._header = sizes, store, pager, pager.header
        array, header = sizes.array, pager.header
        slices = range(array.positions)
        self.sequencer, self.drain = Sequencer(sizes, pager), Drain(sizes, header)
        bits = max(len(store.write_address), (results - 1).bit_length())
        self.addresses = Addresses(sizes, header, bits)
        self.lanes = [Lanes(sizes, header) for _ in slices]
        self.scales = [[ScaleUnit(sizes, pager) for _ in range(array.scale_units)] for _ in slices]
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
        m.submodules.store, m.submodules.pager = self._store, self._pager
        m.submodules.sequencer, m.submodules.drain = self.sequencer, self.drain
        m.submodules.addresses = self.addresses
        self._control(m)
        steps = Strobes(m, self.sequencer.step.as_value(), STEP, "step")
        # The drain counts ahead of the lanes, by the time that its constants take to come.
        ahead = self._sizes.cache_cycles
        m.d.comb += self.drain.finishes.eq(steps[self._sizes.to_accumulator - ahead].finishes)
        computed = Mux(self._header["takes_input"], 0, self.drain.ends.as_value())
        ends = Strobes(m, computed, ENDS, "ends")
        self._sum(m, steps, ends[ahead - 1].piece)
        self._scale(m, ends[ahead - 2 + self._sizes.scale_cycles].repeats)
        self._write(m, ends, ahead - 1 + self._sizes.scale_cycles)
        return m

    def _control(self, m: Module) -> None:
        pager, store, header, beat = self._pager, self._store, self._header, self.i.p
        arrived = Signal()
        m.d.sync += arrived.eq(self.i.valid & beat.last)
        with m.If(self.i.valid & beat.last):
            m.d.sync += self.failed.eq(beat.error)
        with m.If(pager.go & header["takes_input"]):
            m.d.sync += self.listening.eq(1)
        with m.If(self.claim):
            m.d.sync += self.listening.eq(0)
        ends = self.sequencer.done
        computes = arrived & ~self.failed
        pages = goes_on = computes | (ends & ~header["last"])
        if self._sizes.array.halves > 1:
            # The first layer waits for its packet, so that every sample takes the same cycles.
            pages = computes | (self.sequencer.go & ~header["last"])
        m.d.comb += [
            self.done.eq((arrived & self.failed) | (ends & header["last"])),
            pager.start.eq(self.start | pages),
            pager.ends.eq(goes_on),
            pager.rewind.eq(self.start),
            store.fetching.eq(pager.fetching),
            store.fetch_address.eq(pager.address),
            pager.word.eq(store.fetched),
            self.sequencer.go.eq(pager.go & ~header["takes_input"]),
            store.read_address.eq(self.sequencer.address),
            self.drain.go.eq(pager.go),
            self.addresses.go.eq(pager.go),
            # The last beat of a packet that is too long would land past the input's place.
            self.drain.beat.eq(self.i.valid & ~(beat.last & beat.error)),
        ]

    def _follow(
        self, m: Module, cache: str, step: data.View, restarts: Value, cycles: int
    ) -> Value:
        """The row of a cache for each tap, `cycles` after its `step`."""
        row = Signal(range(max(2, self._sizes.depths[cache])), name=f"{cache}_index")
        m.d.sync += row.eq(Mux(restarts, 0, row + step.adds))
        return self._pager.cache(m, cache, row, cycles)

    def _sum(self, m: Module, steps: Strobes, drains: Value) -> None:
        sizes, sequencer, cycles = self._sizes, self.sequencer, self._sizes.cache_cycles
        several = sizes.array.positions > 1
        step = steps[sizes.to_padding - cycles]
        fill = self._follow(m, "fill", step, step.ends | step.triples, cycles)
        step = steps[sizes.to_lanes - cycles - several]
        codes = self._follow(m, "codes", step, step.ends, cycles)
        padded, step = steps[sizes.to_padding + 1], steps[sizes.to_accumulator - 1]
        m.d.comb += self.counted.eq(drains)
        for at, lanes in enumerate(self.lanes):
            m.submodules[f"inputs_{at}"] = inputs = Inputs(sizes, self._header)
            m.submodules[f"lanes_{at}"] = lanes
            word = self._store.read[0]
            if several:
                word = register(m, Array(self._store.read)[sequencer.banks[at]], f"chosen_{at}")
            m.d.comb += [
                inputs.word.eq(word),
                inputs.fill.eq(fill),
                inputs.inside.eq(sequencer.inside[at]),
                inputs.adds.eq(padded.adds),
                inputs.clears.eq(padded.finishes | padded.triples | self.listening),
                lanes.inputs.eq(inputs.o),
                lanes.codes.eq(replica(m, codes, f"codes_{at}") if several else codes),
                lanes.control.changes.eq(step.adds | step.triples),
                lanes.control.triples.eq(step.triples),
                # Accumulators have no reset, so they are cleared before each sample.
                lanes.control.clears.eq(step.finishes | self.listening),
                lanes.drains.eq(drains if sizes.header.varies("last_repeat") else 1),
            ]

    def _scale(self, m: Module, goes_on: Value) -> None:
        sizes, index, cycles = self._sizes, self.drain.index, self._sizes.cache_cycles
        multipliers = sizes.multiplier.unpack(self._pager.cache(m, "multipliers", index, cycles))
        several = sizes.array.positions > 1
        later = delayed(m, index, cycles + PRODUCT_CYCLES - 2 - several, "offset_index")
        row = self._pager.cache(m, "offsets", later, 2)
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
        for word, written, units in zip(self.words, store.written, self.scales, strict=True):
            with m.If(taken.piece):
                m.d.sync += word.eq(Cat(word[len(beat) :], beat))
            with m.Elif(late.piece):
                m.d.sync += word.eq(Cat(word[8 * len(units) :], *(unit.level for unit in units)))
            m.d.comb += written.eq(word)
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
