"""Replaces a running core's model, between two samples."""

from collections.abc import Sequence

from amaranth import Array, Const, Module, Signal, Value

from tritbm_hw.folded.gateware.loader import WeightLoader


class Reloader(WeightLoader):
    """Takes a new image at any time. Its first section must be the bytes `shape`.

    `ok` falls in the cycle after `w_axis` offers a byte, so no more samples enter. The byte is
    taken once the `most_inside` or fewer that have entered are computed, so none meets two models.

    Attributes
    ----------
    entered, computed : strobes for the core to drive, one of each for every sample.
    """

    def __init__(
        self, sections: Sequence[tuple[int, ...]], crc: int, shape: bytes, most_inside: int
    ) -> None:
        super().__init__(sections, crc)
        self._shape = shape
        self.entered = Signal()
        self.computed = Signal()
        self.inside = Signal(range(most_inside + 1))
        self.other_shape = Signal()

    def elaborate(self, platform: object) -> Module:
        m = super().elaborate(platform)
        m.d.sync += self.inside.eq(self.inside + self.entered - self.computed)
        with m.If(self.ok & self.w_axis.tvalid):
            m.d.sync += self.ok.eq(0)

        stated = self.writes[0]
        wanted = Array(Const(byte, 8) for byte in self._shape)[stated.address]
        with m.If(self.checking):
            m.d.sync += self.other_shape.eq(0)
        with m.Elif(stated.enable & (stated.row != wanted)):
            m.d.sync += self.other_shape.eq(1)
        return m

    def _may_write(self) -> Value:
        return super()._may_write() & (self.inside == 0)

    def _is_wrong(self) -> Value:
        return super()._is_wrong() | self.other_shape
