"""What a front end asks of an encoding in integers. Each kind of input has a subclass."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
from amaranth import signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from numpy.typing import NDArray

from tritbm.samples import Bytes
from tritbm_hw.chips.family import Family
from tritbm_hw.chips.resources import Resources

Readings = NDArray[np.int16]

READING = signed(16)
READING_BYTES = 2
LOWEST, HIGHEST = -(1 << 15), (1 << 15) - 1

# The readings of whole rows in, and the bytes of whole frames out. Either side may stall.
ENCODER_PORTS = wiring.Signature(
    {"i": In(stream.Signature(READING)), "o": Out(stream.Signature(8))}
)


class Encoder(ABC):
    """Turns each `hop` rows of `columns` readings into a frame of `width` bytes.

    A window is made of frames. An encoder may have state, which only a reset clears.

    Attributes
    ----------
    c_template : in `tritbm_hw/c/templates/push/`. It defines the macros `state(encoder)`, for its
        fields of the caller's struct, which start as zeros, and `code(encoder, name)`, for
        `static int encode_row(NAME_stream *stream, const int16_t *row, uint8_t *frame)`. That
        returns 1 if it has filled `frame`.
    """

    c_template: ClassVar[str]

    @property
    @abstractmethod
    def columns(self) -> int: ...

    @property
    @abstractmethod
    def width(self) -> int: ...

    @property
    def hop(self) -> int:
        return 1

    @property
    @abstractmethod
    def cycles(self) -> int:
        """The most from taking a row's first reading until it could take the next row's."""

    @abstractmethod
    def encode(self, rows: Readings) -> Bytes:
        """A recording (T, columns) as (T // hop, width), by the model's own Python encoding."""

    @abstractmethod
    def directed_rows(self, rng: np.random.Generator) -> Readings:
        """A recording that exercises every constant and every extreme of the gateware."""

    @abstractmethod
    def gateware(self) -> wiring.Component:
        """A component with `ENCODER_PORTS`."""

    @abstractmethod
    def resources(self, family: Family) -> Resources: ...
