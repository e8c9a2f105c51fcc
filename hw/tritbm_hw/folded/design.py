"""A plan under a folding."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tritbm.errors import InputError
from tritbm.fixed.plan import NetworkPlan
from tritbm.samples import Bytes, Integers
from tritbm_hw.chips.family import Family
from tritbm_hw.chips.resources import Resources
from tritbm_hw.design import SLOTS, Checkpoint, Design, check_dense
from tritbm_hw.folded import timing, weights
from tritbm_hw.folded.circuit import FoldedCircuit
from tritbm_hw.folded.layer import LayerDesign
from tritbm_hw.folded.probes import LanesProbes, layer_probes
from tritbm_hw.folded.resources import core_resources
from tritbm_hw.folding import Folding
from tritbm_hw.probes import Probes


@dataclass(frozen=True, eq=False, repr=False)
class FoldedDesign(Design):
    """A core that reads its codes from memory, with as much hardware as `folding` gives it."""

    folding: Folding
    kind = "folded"
    label = "Folding"

    def __post_init__(self) -> None:
        check_dense(self.plan, self.kind)
        if len(self.folding.layers) != len(self.plan.layers):
            raise InputError(
                f"the folding has {len(self.folding.layers)} layers, but the model has "
                f"{len(self.plan.layers)}. Give one value for each layer."
            )
        for number, layer in enumerate(self.layers):
            if problem := layer.problem():
                raise InputError(f"layer {number}: {problem}")
        if not self.head_design.takes_width(self.layers[-1].scale_units):
            raise InputError(
                "the argmax takes one logit a cycle. Give the last layer 1 scale unit."
            )

    @cached_property
    def layers(self) -> tuple[LayerDesign, ...]:
        beats = [self.in_bytes, *self.units_a_cycle[:-1]]
        return tuple(map(LayerDesign, self.plan.layers, self.folding.layers, beats))

    @property
    def in_bytes(self) -> int:
        return self.folding.in_bytes

    @property
    def out_bytes(self) -> int:
        return self.folding.out_bytes

    @property
    def loads_weights(self) -> bool:
        return self.reloadable or any(layer.loaded for layer in self.layers)

    def weight_image(self) -> bytes:
        if not self.loads_weights:
            return b""
        return weights.join(weights.image_sections(self.plan, self.layers))

    def settings(self) -> dict[str, Any]:
        return self.folding.settings() | ({"reloadable": True} if self.reloadable else {})

    def to_json(self) -> dict[str, Any]:
        return self.folding.to_json()

    def to_bytes(self) -> bytes:
        return self.folding.to_bytes()

    @classmethod
    def from_bytes(cls, plan: NetworkPlan, content: bytes) -> Self:
        return cls(plan, Folding.from_bytes(content))

    def describe_layer(self, number: int) -> dict[str, Any]:
        return {"passes": self.layers[number].passes}

    def circuit(self) -> FoldedCircuit:
        return FoldedCircuit(self, self.layers)

    def probes(self) -> Sequence[Probes]:
        return [probes for numbered in enumerate(self.layers) for probes in layer_probes(*numbered)]

    def checkpoints(
        self, sums: Sequence[Integers], outputs: Sequence[NDArray[Any]]
    ) -> Iterator[Checkpoint]:
        for number, layer in enumerate(self.layers):
            lanes = LanesProbes.create(number, layer)
            # A count exceeds its sum by the sizes of the negative codes.
            totals = sums[number] - layer.counts * np.minimum(layer.plan.codes, 0).sum(axis=0)
            strobes = [lanes.strobe, lanes.end]
            yield Checkpoint.in_order(f"layer {number}'s sums", strobes, lanes.sums, totals)
        yield from super().checkpoints(sums, outputs)

    @property
    def units_a_cycle(self) -> tuple[int, ...]:
        return tuple(layer.scale_units for layer in self.folding.layers)

    def resources(self, family: Family) -> Resources:
        return core_resources(self, self.layers, family)

    @property
    def samples_in_flight(self) -> int:
        """There is a buffer for each layer, and one for the output."""
        return SLOTS * (len(self.layers) + 1)

    def work(self, samples: Bytes) -> Integers:
        return timing.steps_by_layer(self.layers, self.plan.first_levels(samples))

    def typical_work(self, density: float) -> Sequence[int]:
        first, *later = self.layers
        return [timing.typical_steps(first, density), *(layer.rows for layer in later)]

    def play(self, work: Integers, beats: Integers) -> tuple[Integers, Integers]:
        return timing.play(self, self.layers, work, beats)
