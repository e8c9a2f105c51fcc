"""A design as cells, each of which is one Verilog operator, register, memory port or instance."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

# A net is 0 or 1, or else its cell's number and then this many bits for its place in that cell.
PLACE_BITS = 16
PLACE_MASK = (1 << PLACE_BITS) - 1
# The least significant first.
Bits: TypeAlias = tuple[int, ...]


@dataclass(eq=False, slots=True)
class Cell:
    """An operator on `inputs` that are as wide as Verilog wants them, or one of these:

    | `op`     | `inputs`                                   | `detail`                      |
    | mux      | select, if high, if low                    |                               |
    | lut      | index                                      | the table                     |
    | register | clock, asynchronous reset, data            | a `Register`                  |
    | memory   | each write port's clock, enables, address, data | a `Memory`               |
    | read     | clock or nothing, enable, address          | a `Read`                      |
    | instance | its inputs                                 | an `Instance`                 |
    | pin      | none: it is an output of an instance       | that instance's cell          |
    | input, output, probe | what the last two show         | a `Port`                      |

    Only its bits from `low` up to `high` are read, once dead logic has been removed.
    """

    number: int
    module: int
    op: str
    width: int
    inputs: list[Bits]
    detail: Any = None
    low: int = 0
    high: int = 0

    @property
    def bits(self) -> Bits:
        start = self.number << PLACE_BITS
        return tuple(range(start, start + self.width))


class Register(NamedTuple):
    name: str
    init: int
    edge: str
    attributes: Mapping[str, Any]


class Memory(NamedTuple):
    """`edges` has one for each write port, so a ROM has none."""

    name: str
    width: int
    rows: Sequence[int]
    attributes: Mapping[str, Any]
    edges: list[str]


class Read(NamedTuple):
    """`transparent_for` numbers the write ports whose data it sees at once."""

    memory: Cell
    edge: str = ""
    transparent_for: Sequence[int] = ()


class Instance(NamedTuple):
    type: str
    name: str
    parameters: Mapping[str, Any]
    attributes: Mapping[str, Any]
    inputs: Sequence[str]
    outputs: dict[str, Cell]


class Port(NamedTuple):
    """`group` is the interface that it belongs to."""

    name: str
    group: str = ""
    signed: bool = False


class Label(NamedTuple):
    """What a module calls some nets. `port` is its place among the module's own members."""

    name: str
    bits: Bits
    port: int | None
    of_child: bool


@dataclass(eq=False)
class Module:
    path: tuple[str, ...]
    parent: int | None
    summary: str
    labels: list[Label]


@dataclass
class Netlist:
    """Parents come before their children in `modules`. `aliases` holds nets that are others."""

    modules: list[Module] = field(default_factory=list)
    cells: dict[int, Cell] = field(default_factory=dict)
    aliases: dict[int, int] = field(default_factory=dict)

    def resolve(self, bits: Bits) -> Bits:
        while not self.aliases.keys().isdisjoint(bits):
            bits = tuple(self.aliases.get(net, net) for net in bits)
        return bits


class Run(NamedTuple):
    """Bits `low` up to `high` of a cell, `times` over. For cell 0, it is the constant `times`."""

    cell: int
    low: int
    high: int
    times: int = 1


def runs(bits: Bits) -> Iterator[Run]:
    """`bits` as the parts of a concatenation, from the least significant."""
    start, count = 0, len(bits)
    while start < count:
        net, end = bits[start], start + 1
        cell, low = net >> PLACE_BITS, net & PLACE_MASK
        if not cell:
            while end < count and bits[end] <= 1:
                end += 1
            yield Run(0, 0, end - start, number_of(bits[start:end]))
        elif end < count and bits[end] == net:
            while end < count and bits[end] == net:
                end += 1
            yield Run(cell, low, low + 1, end - start)
        else:
            while end < count and bits[end] == net + end - start:
                end += 1
            yield Run(cell, low, low + end - start)
        start = end


def is_constant(bits: Iterable[int]) -> bool:
    return all(net <= 1 for net in bits)


def constant(number: int, width: int) -> Bits:
    return tuple(number >> place & 1 for place in range(width))


def number_of(bits: Bits) -> int:
    return sum(net << place for place, net in enumerate(bits))
