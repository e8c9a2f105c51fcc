"""The registers around a core, the same behind every bus."""

from amaranth import Cat, Const, Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out, connect, flipped
from amaranth.utils import exact_log2

from tritbm_hw.buses.register_map import (
    ADDRESS_BITS,
    MAGIC,
    PATIENCE_CYCLES,
    WORD_BYTES,
    Register,
    StatusBit,
)
from tritbm_hw.buses.words import ImageWriter, ResultReader, SampleWriter
from tritbm_hw.core import core_ports
from tritbm_hw.design import Design

INDEX_BITS = ADDRESS_BITS - exact_log2(WORD_BYTES)

# An access to the word `index`, as a bus front sees it. The front holds it until `done`.
ACCESS = wiring.Signature(
    {
        "valid": Out(1),
        "index": Out(INDEX_BITS),
        "write": Out(1),
        "strobes": Out(WORD_BYTES),
        "write_data": Out(8 * WORD_BYTES),
        "done": In(1),
        "read_data": In(8 * WORD_BYTES),
    }
)


class Registers(wiring.Component):
    """Ends every access within `PATIENCE_CYCLES`. One that it cannot serve sets FAULT.

    FAULT stays until a reset and shuts INPUT, as a lost word would shift every later sample.

    Members
    -------
    access : In(ACCESS)
    core : a core's ports, from the other side.
    core_reset : Out(1), a strobe.
    irq : Out(1), a level.
    """

    def __init__(self, design: Design, tag: int) -> None:
        self._design, self._tag = design, tag
        self._writer = SampleWriter(design.inputs, design.in_bytes)
        self._reader = ResultReader(design.outputs, design.out_bytes)
        self._image = ImageWriter() if design.loads_weights else None
        self._fault = Signal(name="fault")
        self._enabled = Signal(len(StatusBit), name="enabled")
        self._status = Signal(len(StatusBit), name="status")
        core = In(core_ports(design))
        super().__init__({"access": In(ACCESS), "core": core, "core_reset": Out(1), "irq": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        access = self.access
        served = Signal()
        self._join_core(m)
        bits = self._status_bits()
        m.d.comb += self._status.eq(Cat(bits.get(bit, Const(0, 1)) for bit in StatusBit))
        m.d.sync += [self.irq.eq((self._status & self._enabled).any()), self.core_reset.eq(0)]

        with m.If(access.valid & ~access.write):
            self._read(m, served)
        with m.Elif(access.valid & access.strobes.all()):
            self._write(m, served)
        with m.Else():
            # A bridge from a wider bus may add a write of no bytes.
            m.d.comb += served.eq(~access.strobes.any())

        waited = Signal(range(PATIENCE_CYCLES))
        m.d.comb += access.done.eq(access.valid & (served | (waited == PATIENCE_CYCLES - 1)))
        m.d.sync += waited.eq(Mux(access.valid & ~access.done, waited + 1, 0))
        with m.If(access.done & ~served):
            m.d.sync += self._fault.eq(1)
        with m.If(self.core_reset):
            m.d.sync += self._fault.eq(0)
        return m

    def _join_core(self, m: Module) -> None:
        reset = ResetInserter(self.core_reset)
        m.submodules.writer, m.submodules.reader = reset(self._writer), reset(self._reader)
        connect(m, self._writer.o, flipped(self.core.s_axis))
        connect(m, flipped(self.core.m_axis), self._reader.i)
        m.d.comb += self._writer.i.payload.eq(self.access.write_data)
        if self._image is not None:
            m.submodules.image = reset(self._image)
            connect(m, self._image.o, flipped(self.core.w_axis))
            m.d.comb += self._image.i.payload.eq(self.access.write_data)

    def _status_bits(self) -> dict[StatusBit, Value]:
        bits = {StatusBit.RESULT: self._reader.o.valid, StatusBit.FAULT: self._fault}
        bits[StatusBit.LOADED] = Const(1, 1)
        if self._image is not None:
            bits[StatusBit.LOADED] = self.core.weights_ok & ~self._image.busy
            bits[StatusBit.BAD_IMAGE] = self.core.weights_error & ~self._image.busy
            bits[StatusBit.IMAGE_ROOM] = self._image.i.ready
            bits[StatusBit.MID_IMAGE] = self._image.unfinished
        # A core that takes a packet's first beat takes the rest without a pause.
        room = self._writer.idle & self.core.s_axis.tready
        return bits | {StatusBit.READY: room & bits[StatusBit.LOADED] & ~self._fault}

    def _read(self, m: Module, served: Signal) -> None:
        results = self._reader.o
        values = {
            Register.ID: MAGIC,
            Register.TAG: self._tag,
            Register.INPUT_BYTES: self._design.inputs,
            Register.OUTPUT_BYTES: self._design.outputs,
            Register.STATUS: self._status,
            Register.IRQ_ENABLE: self._enabled,
            Register.OUTPUT: Mux(results.valid, results.payload, 0),
        }
        for register, value in values.items():
            with m.If(self._names(register)):
                m.d.comb += self.access.read_data.eq(value)
        m.d.comb += [
            results.ready.eq(self._names(Register.OUTPUT)),
            served.eq(~results.ready | results.valid),
        ]

    def _write(self, m: Module, served: Signal) -> None:
        with m.If(self._names(Register.IRQ_ENABLE)):
            m.d.sync += self._enabled.eq(self.access.write_data)
            m.d.comb += served.eq(1)
        with m.If(self._names(Register.RESET)):
            # It lasts two cycles, so that the next access finds the reset over.
            m.d.sync += self.core_reset.eq(~self.core_reset)
            m.d.comb += served.eq(self.core_reset)
        with m.If(self._names(Register.INPUT) & ~self._fault):
            m.d.comb += [self._writer.i.valid.eq(1), served.eq(self._writer.i.ready)]
        if self._image is not None:
            with m.If(self._names(Register.IMAGE)):
                m.d.comb += [self._image.i.valid.eq(1), served.eq(self._image.i.ready)]

    def _names(self, register: Register) -> Value:
        return self.access.index == register // WORD_BYTES
