"""A plan on an array."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tritbm.errors import InputError
from tritbm.fixed.plan import NetworkPlan
from tritbm.network import TernaryNetwork
from tritbm.samples import Bytes, Integers
from tritbm_hw.chips.family import Family
from tritbm_hw.chips.netlist import Floorplan
from tritbm_hw.chips.resources import Resources
from tritbm_hw.design import SLOTS, Checkpoint, Circuit, Design, LayerCycles, core_plan
from tritbm_hw.folded.weights import join
from tritbm_hw.probes import NOTHING, Probes, Trace
from tritbm_hw.shared import timing
from tritbm_hw.shared.array import Array
from tritbm_hw.shared.circuit import ReloadableCircuit, SharedCircuit, trace_probes
from tritbm_hw.shared.compiler import compile_program
from tritbm_hw.shared.floorplan import floorplan
from tritbm_hw.shared.image import image_sections
from tritbm_hw.shared.program import Program
from tritbm_hw.shared.reloading import ANY_SHAPE
from tritbm_hw.shared.resources import core_resources
from tritbm_hw.shared.traces import trace_of

_TITLES = {"count": "the finished sums", "stored": "the stored values", "result": "the results"}


@dataclass(frozen=True, eq=False, repr=False)
class SharedDesign(Design):
    """A core whose one `array` runs the layers in turn, from a program in memory."""

    array: Array
    program: Program = field(init=False)
    kind = "shared"
    label = "Array"
    takes_turns = True

    def __post_init__(self) -> None:
        if self.reloadable != (self.plan.model_sha256 is not None):
            raise InputError("a shared core has a memory of fixed size only if it is reloadable.")
        # Compiling is what refuses a model that the array cannot take.
        object.__setattr__(self, "program", compile_program(self.plan, self.array))

    @classmethod
    def plan_for(cls, network: TernaryNetwork, logits: bool, reloadable: bool) -> NetworkPlan:
        plan = core_plan(network, logits)
        return replace(plan, model_sha256=network.sha256) if reloadable else plan

    @classmethod
    def shape_of(cls, plan: NetworkPlan) -> str:
        return ANY_SHAPE

    @property
    def in_bytes(self) -> int:
        return self.array.in_bytes

    @property
    def out_bytes(self) -> int:
        return self.array.out_bytes

    @property
    def loads_weights(self) -> bool:
        return self.array.loaded

    @property
    def reloadable(self) -> bool:
        return self.array.memory_words > 0

    def weight_image(self) -> bytes:
        return join(image_sections(self.plan, self.program)) if self.loads_weights else b""

    def settings(self) -> dict[str, Any]:
        return {"shared": True, **self.array.settings()}

    def to_json(self) -> dict[str, Any]:
        return self.array.to_json()

    def to_bytes(self) -> bytes:
        return self.array.to_bytes()

    @classmethod
    def from_bytes(cls, plan: NetworkPlan, content: bytes) -> Self:
        return cls(plan, Array.from_bytes(content))

    def describe_layer(self, number: int) -> dict[str, Any]:
        return {"cycles": self.layer_cycles[number].cycles}

    @cached_property
    def layer_cycles(self) -> Sequence[LayerCycles]:
        return timing.layer_cycles(self, self.program)

    @cached_property
    def traces(self) -> dict[str, Trace]:
        return {probes.stage: trace_of(self.program, probes.stage) for probes in self.probes()}

    def circuit(self) -> Circuit:
        return (ReloadableCircuit if self.reloadable else SharedCircuit)(self, self.program)

    def probes(self) -> Sequence[Probes]:
        return trace_probes(self.program.sizes)

    def checkpoints(
        self, sums: Sequence[Integers], outputs: Sequence[NDArray[Any]]
    ) -> Iterator[Checkpoint]:
        for probes in trace_probes(self.program.sizes):
            trace = self.traces[probes.stage]
            if len(trace.cycles):
                shown = trace.shown(sums if probes.stage == "count" else outputs)
                title, matters = _TITLES[probes.stage], trace.indices != NOTHING
                yield Checkpoint(title, [probes.strobe], probes.values, shown, matters)

    @property
    def units_a_cycle(self) -> tuple[int, ...]:
        """All layers meet the same scale units, so no layer needs to try each."""
        return (1,) * len(self.plan.layers)

    def resources(self, family: Family) -> Resources:
        return core_resources(self, self.program, family)

    def floorplan(self) -> Floorplan:
        return floorplan(self.array)

    @property
    def samples_in_flight(self) -> int:
        """Each needs its slot in the output queue before it enters."""
        return 1 if self.reloadable else SLOTS

    def work(self, samples: Bytes) -> Integers:
        return np.ones((len(samples), 1), np.int64)

    def typical_work(self, density: float) -> Sequence[int]:
        return [1]

    def play(self, work: Integers, beats: Integers) -> tuple[Integers, Integers]:
        return timing.play(self, self.program, work[:, 0], beats)
