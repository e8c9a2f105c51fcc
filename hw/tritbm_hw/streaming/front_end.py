"""The front end, as an Amaranth component."""

from math import ceil

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out, connect, flipped

from tritbm_hw.chips.family import Family
from tritbm_hw.chips.resources import Resources
from tritbm_hw.design import Design
from tritbm_hw.streaming.rows import HANDOVER_CYCLES, RowBuffer
from tritbm_hw.streaming.stream import Stream
from tritbm_hw.streaming.windows import EXTRA_CYCLES, Ring, Shifter
from tritbm_hw.streams.interfaces import axi_stream

FLAGS = ("overrun", "bad_row")


class FrontEnd(wiring.Component):
    """Takes rows of raw readings, and gives `core` a window at each stride, in `sync`.

    A row is a packet with a little-endian int16 for each column. A reset starts a new recording.

    Parameters
    ----------
    stream : from `Stream.of`.
    core : the design of a core that does not stream.
    in_bytes : the width of `s_axis`. By default it is the core's, or a whole row for a wired one.

    Members
    -------
    s_axis : In(AXI4-Stream of `in_bytes`)
    windows : Out(AXI4-Stream), for the core's `s_axis`.
    overrun : Out(1), a level until reset: a beat was offered while `tready` was low. It is lost
        unless its source waits.
    bad_row : Out(1), a level until reset: a packet of another length was dropped.

    Examples
    --------
    >>> from tritbm.layers import TernaryLayer
    >>> from tritbm.network import TernaryNetwork
    >>> from tritbm_hw import Accelerator
    >>> network = TernaryNetwork([TernaryLayer([[1], [-1]], scales=[2.0], biases=[0.0])])
    >>> front_end = FrontEnd(Stream.of(network, 1000), Accelerator(network).design, in_bytes=4)
    >>> len(front_end.s_axis.tdata)
    32
    """

    def __init__(self, stream: Stream, core: Design, in_bytes: int | None = None) -> None:
        self._stream, self._core = stream, core
        self._in_bytes = in_bytes or row_beat_bytes(stream, core)
        ports = {
            "s_axis": In(axi_stream(self._in_bytes)),
            "windows": Out(axi_stream(core.in_bytes)),
        }
        super().__init__(ports | dict.fromkeys(FLAGS, Out(1)))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.rows = rows = RowBuffer(self._stream.row_bytes, self._in_bytes)
        m.submodules.encoder = encoder = self._stream.encoder.gateware()
        m.submodules.window = window = _keeper(self._core)(self._stream, self._core.in_bytes)
        connect(m, flipped(self.s_axis), rows.s_axis)
        connect(m, rows.o, encoder.i)
        connect(m, encoder.o, window.i)
        connect(m, window.o, flipped(self.windows))
        m.d.comb += [getattr(self, flag).eq(getattr(rows, flag)) for flag in FLAGS]
        return m


def row_beat_bytes(stream: Stream, core: Design) -> int:
    return stream.row_bytes if core.one_beat else core.in_bytes


def row_cycles(stream: Stream, core: Design) -> int:
    """The most that a row takes from its first beat until it is encoded, if the window has room."""
    beats = ceil(stream.row_bytes / row_beat_bytes(stream, core))
    encoding = max(stream.encoder.cycles, HANDOVER_CYCLES * stream.encoder.columns)
    return beats + HANDOVER_CYCLES + encoding


def window_cycles(stream: Stream, core: Design) -> int:
    """The most that a window takes to enter a core that is waiting for it."""
    return 1 if core.one_beat else stream.window_bytes + EXTRA_CYCLES


def front_end_resources(stream: Stream, core: Design, family: Family) -> Resources:
    rows = RowBuffer.resources(stream.row_bytes, row_beat_bytes(stream, core), family)
    window = _keeper(core).resources(stream, core.in_bytes, family)
    return rows + stream.encoder.resources(family) + window


def _keeper(core: Design) -> type[Ring | Shifter]:
    return Shifter if core.one_beat else Ring
