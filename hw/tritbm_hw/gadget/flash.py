"""Reads a core's weights from the SPI flash that also holds the bitstream."""

from math import ceil

from amaranth import Cat, Const, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from tritbm.errors import InputError
from tritbm_hw.streams.interfaces import axi_stream

WEIGHTS_OFFSET = 128 << 10
"""The first 64 kB block after an iCE40UP5K's bitstream."""

_WAKE, _READ = 0xAB, 0x03
# An iCE40 puts its flash to sleep once it is configured. A W25Q wakes in 3 µs; others are slower.
_WAKING_SECONDS = 50e-6
_CYCLES_PER_BYTE = 16


def flash_image(bitstream: bytes, weights: bytes) -> bytes:
    """What the flash holds from its first byte on."""
    if len(bitstream) > WEIGHTS_OFFSET:
        raise InputError(
            f"this chip's bitstream is over {WEIGHTS_OFFSET:,} bytes, where the weights would "
            "begin. Take the flash's pins out of the board's file."
        )
    return bitstream.ljust(WEIGHTS_OFFSET, b"\xff") + weights


def loading_cycles(clock_hz: int, length: int) -> int:
    """No fewer than `FlashLoader` takes."""
    return 4 * ceil(_WAKING_SECONDS * clock_hz) + (_CYCLES_PER_BYTE + 2) * (length + 8)


class FlashLoader(wiring.Component):
    """After a reset, wakes the flash and gives `length` bytes from `offset` as one packet.

    The core that takes them checks their CRC, and raises `weights_ok` or `weights_error`.

    Parameters
    ----------
    clock_hz : the frequency of `sync`, up to 50 MHz. The flash's clock is half of it.

    Members
    -------
    cs, clk, mosi : Out(1), and miso : In(1)
        The pins, in SPI mode 0. `cs` is active low. Hold the flash's WP and HOLD high.
    w_axis : Out(AXI4-Stream of one byte)
    """

    def __init__(self, clock_hz: int, length: int, offset: int = WEIGHTS_OFFSET) -> None:
        if not (length > 0 and 0 <= offset <= (1 << 24) - length):
            raise ValueError("the bytes must lie within the flash's first 16 MB.")
        self._pause_bits = ceil(_WAKING_SECONDS * clock_hz).bit_length()
        self._length, self._offset = length, offset
        pins = {"cs": Out(1, init=1), "clk": Out(1), "mosi": Out(1), "miso": In(1)}
        super().__init__(pins | {"w_axis": Out(axi_stream(1, keep=False))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        port = self.w_axis
        # Counts the halves of the flash's clock, or the cycles of a pause.
        count = Signal(range(max(_CYCLES_PER_BYTE * self._length, 64, 1 << self._pause_bits) + 1))

        def pause(then: str) -> None:
            m.d.sync += [self.cs.eq(1), self.clk.eq(0), count.eq(count + 1)]
            with m.If(count[self._pause_bits]):
                m.d.sync += count.eq(0)
                m.next = then

        def send(bits: str, then: str) -> None:
            level = Const(int(bits[::-1], 2), len(bits)).bit_select(count[1:6], 1)
            m.d.sync += [self.cs.eq(0), self.clk.eq(count[0]), self.mosi.eq(level)]
            m.d.sync += count.eq(count + 1)
            with m.If(count[:6] == 2 * len(bits) - 1):
                m.d.sync += count.eq(0)
                m.next = then

        with m.FSM():
            with m.State("START"):
                pause("WAKE")
            with m.State("WAKE"):
                send(f"{_WAKE:08b}", "END_WAKE")
            with m.State("END_WAKE"):
                m.d.sync += self.clk.eq(0)
                m.next = "WAIT"
            with m.State("WAIT"):
                pause("ADDRESS")
            with m.State("ADDRESS"):
                send(f"{_READ:08b}{self._offset:024b}", "READ")
            with m.State("READ"):
                m.d.sync += [self.clk.eq(count[0]), count.eq(count + 1)]
                # The flash answers a falling edge, so its bit is surest just before the next.
                with m.If(self.clk):
                    m.d.sync += port.tdata.eq(Cat(self.miso, port.tdata))
                with m.If(count[:4] == _CYCLES_PER_BYTE - 1):
                    m.next = "END_BYTE"
            with m.State("END_BYTE"):
                m.d.sync += [self.clk.eq(0), port.tdata.eq(Cat(self.miso, port.tdata))]
                m.d.sync += port.tlast.eq(count[4:] == self._length)
                m.next = "GIVE"
            with m.State("GIVE"):
                m.d.comb += port.tvalid.eq(1)
                m.d.sync += self.cs.eq(port.tlast)
                with m.If(port.tready & ~port.tlast):
                    m.next = "READ"
                with m.Elif(port.tready):
                    m.next = "DONE"
            with m.State("DONE"):
                pass
        return m
