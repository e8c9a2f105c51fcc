"""A plan as wires, cut into stages."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import or_
from typing import Any, Self

import numpy as np

from tritbm.fixed.plan import NetworkPlan
from tritbm.samples import Bytes, Integers
from tritbm_hw.chips.family import Family
from tritbm_hw.chips.resources import Memory, Resources
from tritbm_hw.design import Design, check_dense
from tritbm_hw.folding import check_count
from tritbm_hw.probes import Probes
from tritbm_hw.streams.pipeline import DATAPATH
from tritbm_hw.wired.circuit import WiredCircuit, output_probes
from tritbm_hw.wired.logic.netlist import HIGH, Adder
from tritbm_hw.wired.logic.network import Logic, logic_of
from tritbm_hw.wired.queue import QUEUE_CYCLES
from tritbm_hw.wired.stages import Stages, cut_into_stages

MOST_LOGIC_DEPTH = 255


@dataclass(frozen=True, eq=False, repr=False)
class WiredDesign(Design):
    """A core that takes a sample on every clock, with `logic_depth` LUTs between registers."""

    logic_depth: int
    kind = "wired"
    one_beat = True

    def __post_init__(self) -> None:
        check_dense(self.plan, self.kind)
        check_count("logic_depth", self.logic_depth, MOST_LOGIC_DEPTH)

    @cached_property
    def logic(self) -> Logic:
        return logic_of(self.plan)

    @cached_property
    def stages(self) -> Stages:
        return cut_into_stages(self.logic, self.logic_depth)

    @property
    def in_bytes(self) -> int:
        return self.inputs

    @property
    def out_bytes(self) -> int:
        return self.outputs

    @cached_property
    def bits_read(self) -> int:
        read = {wire for gate in self.logic.gates for wire in gate.inputs}
        places = (place for place, bit in enumerate(self.logic.data) if bit >> 1 in read)
        return reduce(or_, (1 << place % 8 for place in places), 0)

    def settings(self) -> dict[str, Any]:
        return {"wired": True, "logic_depth": self.logic_depth}

    def to_json(self) -> dict[str, Any]:
        return {"logic_depth": self.logic_depth}

    def to_bytes(self) -> bytes:
        return bytes([self.logic_depth])

    @classmethod
    def from_bytes(cls, plan: NetworkPlan, content: bytes) -> Self:
        return cls(plan, *content)

    def circuit(self) -> WiredCircuit:
        return WiredCircuit(self, self.logic, self.stages)

    def probes(self) -> Sequence[Probes]:
        return output_probes(self.plan)

    @property
    def units_a_cycle(self) -> tuple[int, ...]:
        return tuple(layer.units for layer in self.plan.layers)

    def resources(self, family: Family) -> Resources:
        """Counted from the gates themselves, which synthesis keeps as they are."""
        chain_luts, stages, depth = family.fabric.chain_luts, self.stages, self.samples_in_flight
        luts = sum(
            chain_luts(len(gate.outputs), gate.subtracts) if isinstance(gate, Adder) else 1
            for gate in self.logic.needed
        )
        queue = Memory(sum(bit > HIGH for bit in self.logic.results), depth, "buffer")
        control = family.logic(15 + 7 * depth.bit_length(), stages.last)
        return family.logic(luts, stages.bare_registers) + family.memory(queue) + control

    def own_mapping(self, family: Family) -> list[str]:
        return family.fabric.mapping(f"c:*{DATAPATH}*")

    @property
    def samples_in_flight(self) -> int:
        """Enough that a sink which never waits never lets the credits run out."""
        return 1 << self._delay.bit_length()

    def work(self, samples: Bytes) -> Integers:
        return np.zeros((len(samples), 1), np.int64)

    def typical_work(self, density: float) -> Sequence[int]:
        return [0]

    def play(self, work: Integers, beats: Integers) -> tuple[Integers, Integers]:
        last_in = np.cumsum(beats) - 1
        return last_in - (beats - 1), last_in + self._delay

    @property
    def _delay(self) -> int:
        return self.stages.last + QUEUE_CYCLES
