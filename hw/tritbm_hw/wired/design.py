"""A plan as wires, cut into stages."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import or_
from typing import Any, Self

import numpy as np

from tritbm.errors import InputError, check_count, parameter
from tritbm.fixed.plan import NetworkPlan
from tritbm.fixed.wired_size import USUAL_LUT_INPUTS, check_lut_inputs
from tritbm.network import TernaryNetwork
from tritbm.samples import Bytes, Integers
from tritbm_hw.chips.family import Family
from tritbm_hw.chips.resources import Memory, Resources
from tritbm_hw.design import Design, check_dense
from tritbm_hw.probes import Probes
from tritbm_hw.streams.pipeline import DATAPATH
from tritbm_hw.wired.circuit import WiredCircuit, output_probes
from tritbm_hw.wired.logic.netlist import HIGH
from tritbm_hw.wired.logic.network import Logic, logic_of
from tritbm_hw.wired.queue import QUEUE_CYCLES
from tritbm_hw.wired.stages import Stages, cut_into_stages
from tritbm_hw.wired.targets import target_for

MOST_LOGIC_DEPTH = 255


@dataclass(frozen=True, eq=False, repr=False)
class WiredDesign(Design):
    """A core that takes a sample on every clock, with `logic_depth` LUTs between registers.

    Each LUT has up to `lut_inputs` inputs.
    """

    logic_depth: int
    lut_inputs: int = USUAL_LUT_INPUTS
    kind = "wired"
    one_beat = True

    def __post_init__(self) -> None:
        check_dense(self.plan, self.kind)
        check_count("logic_depth", self.logic_depth, MOST_LOGIC_DEPTH)
        check_lut_inputs(self.lut_inputs)

    @classmethod
    def plan_for(cls, network: TernaryNetwork, logits: bool, reloadable: bool) -> NetworkPlan:
        if reloadable:
            raise InputError(
                "a wired core's codes are wires, so it cannot load another model. "
                f"Leave out {parameter('wired')} or {parameter('reloadable')}."
            )
        return super().plan_for(network, logits, reloadable)

    @cached_property
    def logic(self) -> Logic:
        return logic_of(self.plan, self.lut_inputs)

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
        return {"wired": True} | self.to_json()

    def to_json(self) -> dict[str, Any]:
        unusual = {"lut_inputs": self.lut_inputs} if self.lut_inputs != USUAL_LUT_INPUTS else {}
        return {"logic_depth": self.logic_depth} | unusual

    def to_bytes(self) -> bytes:
        return bytes(self.to_json().values())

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
        """Counted from the gates themselves, which `build` keeps as they are."""
        target, logic, stages = target_for(self.lut_inputs, family), self.logic, self.stages
        luts = round(sum(map(target.luts, logic.needed)))
        words = Memory(sum(bit > HIGH for bit in logic.results), self.samples_in_flight, "buffer")
        return target.logic(luts, stages.bare_registers) + target.queue(words, stages.last)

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
