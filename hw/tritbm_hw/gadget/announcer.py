"""From a class at each stride to each word once, as a line of text."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from amaranth import Array, Const, Module, Mux, Signal
from amaranth.lib import memory, stream, wiring
from amaranth.lib.wiring import In, Out

END_OF_LINE = b"\r\n"


@dataclass(frozen=True)
class Spotting:
    """A class is announced once it has won `run` strides in a row, unless it is `quiet`.

    A word that is half out of the window sounds like another, so nothing more is announced for
    the `rest` strides that follow.

    Examples
    --------
    >>> [*Spotting(3, frozenset({0}), run=2, rest=2).spot([0, 0, 1, 1, 2, 2, 1, 1, 1])]
    [(3, 1), (7, 1)]
    """

    classes: int
    quiet: frozenset[int]
    run: int
    rest: int

    def spot(self, answers: Iterable[int]) -> Iterator[tuple[int, int]]:
        """The number and the class of each answer that is announced."""
        last, wins, free_from = None, 0, 0
        for number, answer in enumerate(answers):
            last, wins = answer, wins + 1 if answer == last else 1
            if wins == self.run and answer not in self.quiet and number >= free_from:
                free_from = number + self.rest + 1
                yield number, answer


class Spotter(wiring.Component):
    """`spotting.spot` in gateware.

    Members
    -------
    i, o : In and Out(stream of classes)
    resting : Out(1), a level through the rest after each word.
    """

    def __init__(self, spotting: Spotting) -> None:
        self._spotting = spotting
        classes = stream.Signature(range(max(2, spotting.classes)))
        super().__init__({"i": In(classes), "o": Out(classes), "resting": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        rule, last = self._spotting, self.o.payload
        wins, rest = Signal(range(rule.run + 2)), Signal(range(rule.rest + 1))
        loud = sum(1 << each for each in range(rule.classes) if each not in rule.quiet)
        m.d.comb += self.resting.eq(rest != 0)
        with m.FSM():
            with m.State("LISTEN"):
                m.d.comb += self.i.ready.eq(1)
                with m.If(self.i.valid):
                    more = wins + (wins <= rule.run)
                    m.d.sync += wins.eq(Mux(self.i.payload == last, more, 1))
                    m.d.sync += last.eq(self.i.payload)
                    m.next = "JUDGE"
            with m.State("JUDGE"):
                m.next = "LISTEN"
                with m.If(self.resting):
                    m.d.sync += rest.eq(rest - 1)
                with m.Elif((wins == rule.run) & Const(loud).bit_select(last, 1)):
                    m.d.sync += rest.eq(rule.rest)
                    m.next = "ANNOUNCE"
            with m.State("ANNOUNCE"):
                m.d.comb += self.o.valid.eq(1)
                with m.If(self.o.ready):
                    m.next = "LISTEN"
        return m


def printable(text: object) -> str:
    """On one line, and with nothing that a terminal would obey."""
    return "".join(each if each.isprintable() else "?" for each in str(text))


class Printer(wiring.Component):
    """Spells out one of the `lines` for each number that it is given.

    Members
    -------
    i : In(stream of numbers)
    o : Out(stream of bytes), UTF-8 with `END_OF_LINE` after each line.
    """

    def __init__(self, lines: Sequence[object]) -> None:
        self._lines = [printable(line).encode() + END_OF_LINE for line in lines]
        super().__init__(
            {"i": In(stream.Signature(range(len(lines)))), "o": Out(stream.Signature(8))}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        text = b"".join(self._lines)
        starts = Array(accumulate(map(len, self._lines[:-1]), initial=0))
        m.submodules.text = rom = memory.Memory(shape=8, depth=len(text), init=text)
        port, at = rom.read_port(), Signal(range(len(text)))
        m.d.comb += [port.addr.eq(at), self.o.payload.eq(port.data)]
        with m.FSM():
            with m.State("IDLE"):
                m.d.comb += self.i.ready.eq(1)
                m.d.sync += at.eq(starts[self.i.payload])
                with m.If(self.i.valid):
                    m.next = "FETCH"
            with m.State("FETCH"):
                m.next = "GIVE"
            with m.State("GIVE"):
                m.d.comb += self.o.valid.eq(1)
                with m.If(self.o.ready & (port.data == END_OF_LINE[-1])):
                    m.next = "IDLE"
                with m.Elif(self.o.ready):
                    m.d.sync += at.eq(at + 1)
                    m.next = "FETCH"
        return m
