"""Drops a layer's zero inputs, once, before they are buffered."""

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from tritbm_hw.folded.layer import LayerDesign
from tritbm_hw.streams.interfaces import beat, flow, last_beat_mask
from tritbm_hw.streams.pipeline import register


def token_layout(layer: LayerDesign) -> data.StructLayout:
    """A beat's `values`, which of them are `lit` (to be taken), and the `row` of the first."""
    return data.StructLayout(
        {
            "values": data.ArrayLayout(layer.input_bits, layer.beat_width),
            "lit": layer.beat_width,
            "row": range(layer.rows),
        }
    )


class Sieve(wiring.Component):
    """Turns beats into tokens, and drops those with nothing lit.

    An input is lit if it is not zero, or if the layer counts. A sample's last beat always makes a
    token, so that a blank sample still has one.
    Takes one beat a cycle. Latency: 1 cycle.

    Members
    -------
    i : In(flow of `layer.beat_width` levels)
    o : Out(stream of tokens, always ready)
    """

    def __init__(self, layer: LayerDesign) -> None:
        self._layer = layer
        self.row = Signal(range(layer.rows))
        super().__init__(
            {
                "i": In(flow(layer.input_bits, layer.beat_width)),
                "o": Out(stream.Signature(beat(token_layout(layer)), always_ready=True)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layer, arriving, token = self._layer, self.i.p, self.o.p.data
        lit = Cat(Const(1) if layer.counts else value.any() for value in arriving.data)
        lit_at_last = Mux(arriving.error, 0, lit & last_beat_mask(layer.inputs, layer.beat_width))
        m.d.comb += [
            token.values.eq(register(m, arriving.data.as_value(), "values")),
            token.lit.eq(register(m, Mux(arriving.last, lit_at_last, lit), "lit")),
            token.row.eq(register(m, self.row, "token_row")),
            self.o.p.last.eq(register(m, arriving.last, "last")),
            self.o.p.error.eq(register(m, arriving.error, "error")),
        ]
        m.d.sync += self.o.valid.eq(self.i.valid & (arriving.last | lit.any()))
        with m.If(self.i.valid):
            m.d.sync += self.row.eq(Mux(arriving.last, 0, self.row + layer.rows_per_beat))
        return m
