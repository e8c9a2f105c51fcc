"""How much hardware a shared core has. It sets speed and size, and never a result."""

import struct
from dataclasses import asdict, astuple, dataclass
from typing import Any, Self

from tritbm.errors import InputError, check_count, parameter
from tritbm_hw.folding import MAX_BEAT_BYTES

MAX_POSITIONS, MAX_LANES, MAX_TAPS = 16, 128, 32
# A command to the pager must fit one word.
_LEAST_PAGE_BYTES = 4
_LARGE_PRODUCTS, _RAM_DEPTHS = 256, (2048, 1024, 512)

_FIELDS = struct.Struct("<6B?I")


@dataclass(frozen=True)
class Array:
    """`positions` × `lanes` × `taps` ternary products a cycle.

    Attributes
    ----------
    positions : *slices*, which work in step on different rows. Each has a bank of the values.
    lanes : units that a slice sums at once.
    taps : inputs that a lane takes in a cycle, and so the bytes in a word of values.
    scale_units : sums that a slice makes into outputs in a cycle.
    loaded : whether the codes arrive on `w_axis` after reset, instead of lying in a ROM.
    memory_words : for a reloadable core, the size of its one memory. Otherwise 0.
    """

    positions: int
    lanes: int
    taps: int
    scale_units: int = 1
    in_bytes: int = 1
    out_bytes: int = 1
    loaded: bool = False
    memory_words: int = 0

    def __post_init__(self) -> None:
        check_count("positions", self.positions, MAX_POSITIONS)
        check_count("taps", self.taps, MAX_TAPS)
        check_count("lanes", self.lanes, MAX_LANES)
        check_count("scale_units", self.scale_units, self.taps)
        check_count("in_bytes", self.in_bytes, self.taps)
        check_count("out_bytes", self.out_bytes, MAX_BEAT_BYTES)
        for name in ("taps", "scale_units"):
            if (count := getattr(self, name)).bit_count() > 1:
                raise InputError(
                    f"a shared core's {parameter(name)} must be a power of two, but is {count}."
                )
        check_count("memory_words", self.memory_words, 1 << 20, least=0)
        narrow = self.scale_units == self.in_bytes == self.out_bytes == 1
        if self.memory_words and not (self.single_port and narrow):
            raise InputError(
                "a reloadable shared core has one position, one scale unit, streams of one byte, "
                f"and {_LEAST_PAGE_BYTES} taps or more. Give only {parameter('lanes')} and "
                f"{parameter('taps')}."
            )
        if self.lanes % self.taps:
            raise InputError(
                f"a shared core's {parameter('lanes')} must be a multiple of its "
                f"{parameter('taps')}, but {self.lanes} is no multiple of {self.taps}."
            )

    @property
    def products(self) -> int:
        return self.positions * self.lanes * self.taps

    @property
    def single_port(self) -> bool:
        """Whether the program and the values share one port of one memory, as SPRAM needs."""
        return self.loaded and self.positions == 1 and self.taps >= _LEAST_PAGE_BYTES

    @property
    def is_large(self) -> bool:
        """Whether it spreads so far over a chip that its codes need cycles to travel."""
        return self.products >= _LARGE_PRODUCTS and not self.single_port

    def code_parts(self, rows: int) -> list[range]:
        """The memories of a large array's codes. Each is as deep as one shape of block RAM.

        A RAM takes over half a cycle to answer, which leaves no time to choose among several.
        The last is filled up, as a short one would become LUTs that are very slow to route.
        """
        if not self.is_large:
            return [range(rows)]
        parts, first = [], 0
        while first < rows:
            depth = next(n for n in _RAM_DEPTHS if first + n - _RAM_DEPTHS[-1] < rows)
            parts.append(range(first, first := first + depth))
        return parts

    @property
    def bank_bits(self) -> int:
        return (self.positions - 1).bit_length()

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def to_bytes(self) -> bytes:
        return _FIELDS.pack(*astuple(self))

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        return cls(*_FIELDS.unpack(content))

    def settings(self) -> dict[str, Any]:
        """The keywords of `Accelerator` that give this array. A memory's size is its board's."""
        settings = self.to_json()
        loaded, reloadable = settings.pop("loaded"), settings.pop("memory_words")
        return settings | ({"reloadable" if reloadable else "load_weights": True} if loaded else {})
