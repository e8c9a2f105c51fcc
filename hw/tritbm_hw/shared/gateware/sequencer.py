"""Issues an operation's taps at each of its positions, and finds their words."""

from amaranth import Array, Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from tritbm_hw.shared.gateware.tables import Tables
from tritbm_hw.shared.records import Fields
from tritbm_hw.shared.sizes import Sizes
from tritbm_hw.streams.pipeline import delayed, delayed_strobe, register

# What the lanes do in a cycle. A pass ends in one of the last two, or in neither if it goes on in
# the next operation. `ends` marks the end of a tile in any case. The last tile of an operation that
# overlaps the next one `hands_over` to it.
STEP = data.StructLayout(dict.fromkeys(("adds", "triples", "finishes", "ends", "hands_over"), 1))


class Sequencer(wiring.Component):
    """A tile takes exactly the header's period, however the stalls fall in it.

    Members
    -------
    go : In(1), a strobe. The first tile starts in the next cycle.
    stall : In(1): no tap may be issued in this cycle.
    step : Out(`STEP`), as it is issued.
    address : Out, of a tap's word, `sizes.to_request` cycles later.
    banks : Out, for each slice which of its banks has that word, a cycle before `sizes.to_padding`.
    relay : Out, which of `sizes.relays` has the first slice's word, at `sizes.to_padding`.
    inside : Out, a bit for each slice: that word is not padding, at `sizes.to_padding`.
    done : Out(1), a strobe in the cycle of the last write, unless the operation hands over.
    """

    def __init__(self, sizes: Sizes, tables: Tables) -> None:
        self._sizes, self._tables, self._header = sizes, tables, tables.header
        array, header = sizes.array, tables.header
        self.tap = Signal(len(header["last_tap"]))
        self.column = Signal(len(header["last_column"]), reset_less=True)
        self.row = Signal(len(header["last_row"]), reset_less=True)
        super().__init__(
            {
                "go": In(1),
                "stall": In(1),
                "step": Out(STEP),
                "address": Out(range(max(2, sizes.value_words))),
                "banks": Out(data.ArrayLayout(array.bank_bits or 1, array.positions)),
                "relay": Out(range(max(2, len(sizes.relays)))),
                "inside": Out(array.positions),
                "done": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        sizes, header = self._sizes, self._header
        row_ends = register(m, self.column == header["last_column"], "row_ends")
        last_row = register(m, self.row == header["last_row"], "last_row")
        self._issue(m, row_ends & last_row)
        step, tables = self.step, self._tables
        row = self.tap
        if sizes.header.varies("taps_row"):
            row = tables.cursor(m, "taps", self.go, self.go | step.triples | step.ends, step.adds)
        tap = sizes.tap.unpack(tables.read(m, "taps", row, sizes.table_cycles))
        self._address(m, tap, self._position(m, row_ends))
        self._find_padding(m, tap)
        return m

    def _issue(self, m: Module, last_tile: Value) -> None:
        header, step = self._header, self.step
        bits = max(len(header["period"]), len(header["tail"])) + 1
        timer = Signal(signed(bits), reset_less=True)
        passes = Signal(len(header["last_pass"]), reset_less=True)
        running, waiting, reading, between = (
            Signal(name=name) for name in ("running", "waiting", "reading", "between")
        )
        m.d.comb += [
            step.adds.eq(reading & ~self.stall),
            step.ends.eq(running & timer[-1]),
            step.finishes.eq(step.ends & header["finishes"]),
            step.hands_over.eq(step.ends & last_tile & header["overlaps"]),
            step.triples.eq(between | (step.ends & header["triples"])),
        ]
        m.d.sync += [timer.eq(timer - 1), between.eq(0), self.done.eq(waiting & timer[-1])]
        with m.If(step.adds & (self.tap == header["last_tap"])):
            m.d.sync += [self.tap.eq(0), reading.eq(0), between.eq(passes != header["last_pass"])]
        with m.Elif(step.adds):
            m.d.sync += self.tap.eq(self.tap + 1)
        with m.If(between):
            m.d.sync += [passes.eq(passes + 1), reading.eq(1)]
        with m.If(self.go | (step.ends & ~last_tile)):
            m.d.sync += [running.eq(1), reading.eq(1), passes.eq(0), timer.eq(header["period"])]
        with m.Elif(step.ends):
            m.d.sync += [running.eq(0), waiting.eq(~header["overlaps"]), timer.eq(header["tail"])]
        with m.If(waiting & timer[-1]):
            m.d.sync += waiting.eq(0)

    def _position(self, m: Module, row_ends: Value) -> Value:
        """Moves on between the last tap of one tile and the first of the next, as they arrive."""
        header = self._header
        position = Signal(len(self.address), name="position", reset_less=True)
        moves = delayed_strobe(
            m, self.step.ends & ~self.step.hands_over, self._sizes.table_cycles, "moves"
        )
        with m.If(self.go):
            m.d.sync += [position.eq(header["source"]), self.column.eq(0), self.row.eq(0)]
        with m.Elif(moves):
            m.d.sync += [
                position.eq(position + Mux(row_ends, header["row_step"], header["stride_across"])),
                self.column.eq(Mux(row_ends, 0, self.column + header["stride_across"])),
            ]
            with m.If(row_ends):
                m.d.sync += self.row.eq(self.row + header["stride_down"])
        return position

    def _address(self, m: Module, tap: Fields, position: Value) -> None:
        sizes, header = self._sizes, self._header
        address = register(m, position + tap["offset"], "tap_address", len(position))
        if sizes.array.positions > 1:
            crosses = register(m, self.row >= tap["rows_left"], "crosses")
            in_strip = address - Mux(crosses, header["plane"], 0)
            address = register(m, in_strip, "strip_address", len(position))
            strip = register(m, tap["strip"], "strip") + crosses
            wait = sizes.to_padding - sizes.table_cycles - 3
            strip = delayed(m, strip[: sizes.array.bank_bits], wait, "strip")
            for at, bank in enumerate(self.banks):
                own, reach = (strip + header[f"strip_{at}"])[: len(bank)], sizes.reach[at]
                places = (reach.index(n) if n in reach else 0 for n in range(2 ** len(bank)))
                m.d.comb += bank.eq(register(m, Array(places)[own], f"bank_{at}"))
            if len(sizes.relays) > 1:
                relays = Array(map(sizes.relay_for, range(2**sizes.array.bank_bits)))
                m.d.comb += self.relay.eq(delayed(m, relays[strip], 2, "relay"))
        m.d.comb += self.address.eq(address)

    def _find_padding(self, m: Module, tap: Fields) -> None:
        sizes, header = self._sizes, self._header

        def within(value: Value, limit: Value) -> Value:
            return (value >= 0) & (value < limit)

        column = register(m, self.column + tap["across"], "input_column")
        row = register(m, self.row + tap["down"], "input_row")
        rows, cycles = [row], 2
        in_columns = within(column, header["width"])
        if sizes.array.positions > 1:
            slices = range(sizes.array.positions)
            rows = [register(m, row + header[f"row_{at}"], f"input_row_{at}") for at in slices]
            in_columns, cycles = register(m, in_columns, "in_columns"), 3
        in_rows = register(m, Cat(within(own, header["height"]) for own in rows), "in_rows")
        in_both = in_rows & register(m, in_columns, "in_width").replicate(len(rows))
        inside = Mux(header["pads"], in_both, 2 ** len(rows) - 1)
        wait = sizes.to_padding - sizes.table_cycles - cycles
        m.d.comb += self.inside.eq(delayed(m, inside, wait, "inside"))
