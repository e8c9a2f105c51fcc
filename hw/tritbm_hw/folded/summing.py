"""The two ways in which a folded layer makes its sums: their parts, delay and cost."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import ceil

from amaranth.lib import wiring

from tritbm_hw.chips.family import Family
from tritbm_hw.chips.resources import Memory, Resources
from tritbm_hw.folded.counting import CountingDesign
from tritbm_hw.folded.gateware.counts import (
    GATE_ADDER_BITS,
    CountingLanes,
    CountMemory,
    CountsToSums,
)
from tritbm_hw.folded.gateware.lanes import CLUSTER, AddingLanes, Lanes
from tritbm_hw.folded.gateware.rom import CodeMemory
from tritbm_hw.folded.layer import LayerDesign


@dataclass(frozen=True, eq=False)
class Summing(ABC):
    """All of a `layer` between its scanner and its form."""

    layer: LayerDesign

    @abstractmethod
    def memory(self) -> wiring.Component:
        """Takes the scanner's steps, and gives the lanes their rows."""

    @abstractmethod
    def lanes(self) -> Lanes: ...

    def parts(self) -> dict[str, wiring.Component]:
        """Any gateware that makes sums of what the lanes give, by name."""
        return {}

    @property
    @abstractmethod
    def latency(self) -> int:
        """From a pass's end to its first sum. The timing model does not take it from the parts."""

    @abstractmethod
    def memories(self) -> list[Memory]:
        """Those that feed the lanes."""

    @abstractmethod
    def logic(self, family: Family) -> Resources:
        """The size of all but those."""


class Adding(Summing):
    """Each lane adds, subtracts or skips each tap's input, as its code says."""

    def memory(self) -> CodeMemory:
        return CodeMemory(self.layer)

    def lanes(self) -> Lanes:
        return AddingLanes(self.layer)

    @property
    def latency(self) -> int:
        return 5 + (self.layer.taps * self.layer.trits - 1).bit_length()

    def memories(self) -> list[Memory]:
        layer = self.layer
        width, depth = layer.word_bits, layer.words
        if layer.loaded:
            return [Memory(width, depth, "loaded")] * layer.taps
        return [Memory(width, depth, "buffer" if layer.reloadable else "rom")] * layer.taps

    def logic(self, family: Family) -> Resources:
        layer = self.layer
        widths = [bits for bits in layer.multiple_bits for _ in range(layer.taps)]
        tree, terms = 0, [bits + 1 for bits in widths]
        while len(terms) > 1:
            totals = [max(pair) + 1 for pair in zip(terms[::2], terms[1::2], strict=False)]
            tree += sum(map(family.adder, totals))
            terms = totals + terms[2 * len(totals) :]
        lane = sum(widths) + tree + family.adder(layer.sum_bits) + layer.sum_bits
        multiples = widths[layer.taps :]
        registers = layer.lanes * (4 * len(widths) - 1) + sum(multiples)
        registers += ceil(layer.lanes / CLUSTER) * (sum(widths) + 1)
        return family.logic(layer.lanes * lane + sum(map(family.adder, multiples)), registers)


class Counting(Summing):
    """Tables hold the count of each few one-bit inputs, and each lane only adds those."""

    @cached_property
    def design(self) -> CountingDesign:
        return CountingDesign(self.layer)

    def memory(self) -> CountMemory:
        return CountMemory(self.design)

    def lanes(self) -> Lanes:
        return CountingLanes(self.design)

    def parts(self) -> dict[str, wiring.Component]:
        return {"sums": CountsToSums(self.design)}

    @property
    def latency(self) -> int:
        return 8 + (len(self.design.tables) - 1).bit_length()

    def memories(self) -> list[Memory]:
        pieces = product(self.design.tables, self.design.banks)
        return [Memory(len(lanes) * t.count_bits, t.depth, "rom") for t, lanes in pieces]

    def logic(self, family: Family) -> Resources:
        layer, total_bits = self.layer, self.design.total_bits
        tree, terms = 0, [table.most for table in self.design.tables]
        while len(terms) > 1:
            for bits in (most.bit_length() for most in terms[:-1:2]):
                tree += 2 * bits - 1 if bits <= GATE_ADDER_BITS else family.adder(bits)
            terms = [sum(terms[at : at + 2]) for at in range(0, len(terms), 2)]
        looked_up = sum(table.count_bits for table in self.design.tables)
        lane = family.logic(tree + family.adder(total_bits - 1) + total_bits, looked_up)
        least_sums = family.memory(Memory(layer.sum_bits - 1, layer.groups, "rom"))
        to_sums = family.logic(family.adder(layer.sum_bits - 1), 2 * total_bits + layer.sum_bits)
        return lane * layer.lanes + (least_sums + to_sums) * layer.scale_units


def summing_of(layer: LayerDesign) -> Summing:
    return (Counting if layer.counts else Adding)(layer)
