"""Where the engine finds each operation's header and rows."""

from amaranth import Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from tritbm_hw.folded.gateware.loader import row_writes
from tritbm_hw.shared.records import Fields
from tritbm_hw.shared.sizes import ROW_FIELDS, Sizes


class Tables(wiring.Component):
    """Parameters
    ----------
    header : its fields' registers.
    loaded : the rows and the bytes of the memory that a loader can fill.

    Members
    -------
    start : In(1), a strobe: the operation is over, and the next is wanted.
    rewind : In(1), with `start`: the next is the program's first.
    go : Out(1), a strobe: `header` is that operation's. It holds until the next `start`.
    load : In(row writes)
    """

    def __init__(self, sizes: Sizes, header: Fields, loaded: tuple[int, ...]) -> None:
        self._sizes, self.header = sizes, header
        load = In(row_writes(loaded[0], 8 * loaded[1]))
        super().__init__({"start": In(1), "rewind": In(1), "go": Out(1), "load": load})

    def read(self, m: Module, name: str, address: Value, cycles: int) -> Value:
        """Adds a copy of a table to `m`, and gives its row at `address`, `cycles` later."""
        return self._read(m, name, address, cycles) if self._sizes.widths[name] else Const(0, 1)

    def read_codes(self, m: Module, address: Value) -> Value:
        """The same for the codes, which take `sizes.code_cycles`."""
        return self.read(m, "codes", address, self._sizes.code_cycles)

    def _read(self, m: Module, name: str, address: Value, cycles: int) -> Value:
        raise NotImplementedError

    def cursor(
        self, m: Module, name: str, keeps: Value, restarts: Value, advances: Value
    ) -> Signal:
        """A row number that walks through an operation's rows of a table, again and again.

        It `restarts` from the first row that it last `keeps`, as the header moves on before it.
        """
        rows = range(max(2, self._sizes.depths.get(name, 0)))
        row = Signal(rows, name=f"{name}_index", reset_less=True)
        first = self.header[ROW_FIELDS[name]]
        if self._sizes.header.varies(ROW_FIELDS[name]):
            kept = Signal.like(row, name=f"{name}_first")
            first = Mux(keeps, first, kept)
            m.d.sync += kept.eq(first)
        m.d.sync += row.eq(Mux(restarts, first, row + advances))
        return row
