"""Which codes and cases a set of samples makes a core use."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tritbm.fixed.reference import layer_sums
from tritbm.layers.graph import sources_of
from tritbm.samples import Bytes, row_chunks
from tritbm_hw.design import Design
from tritbm_hw.layer_values import layer_values
from tritbm_sim.stimulus.cases import CASES, Cases
from tritbm_sim.stimulus.search import last_inputs


@dataclass(frozen=True)
class Share:
    """`used` of `total`."""

    used: int
    total: int

    def __str__(self) -> str:
        return f"{self.used:,} of {self.total:,}"


class Coverage:
    """Counts what the samples given to `add` exercise.

    A code is exercised when its input is not zero, because every sum is compared.
    """

    def __init__(self, design: Design) -> None:
        self._network_plan, self.plans = design.plan, design.plan.layers
        self.lit = [np.zeros(plan.geometry.patch_channels.shape, bool) for plan in self.plans]
        self.cases = [
            CASES[type(plan)](plan, copies)
            for plan, copies in zip(self.plans, design.units_a_cycle, strict=True)
        ]
        # The last flag stands for case −1, which is no case and so is never missing.
        self.met = [np.arange(cases.count + 1) == cases.count for cases in self.cases]

    def add(self, samples: Bytes) -> None:
        for part in row_chunks(len(samples), max(plan.room for plan in self.plans)):
            sums, values = layer_values(self._network_plan, samples[part])
            for depth, sources in enumerate(sources_of(self.plans)):
                plan, levels = self.plans[depth], [values[source] for source in sources]
                self.lit[depth] |= plan.geometry.patches(levels).any(axis=(0, 1))
                met = self.cases[depth].met_by(sums[depth].reshape(-1, plan.units))
                self.met[depth][met] = True

    @property
    def found(self) -> int:
        """The codes and the cases that have been exercised."""
        return sum(int(marks.sum()) for marks in self.lit + self.met)

    @property
    def codes(self) -> Share:
        pairs = zip(self.lit, self.plans, strict=True)
        used = sum(int(lit.sum()) * plan.units // len(lit) for lit, plan in pairs)
        return Share(used, sum(plan.codes.size for plan in self.plans))

    def share(self, kind: type[Cases]) -> Share:
        """The cases of one kind that have been met, over all layers."""
        own = [met[:-1] for met, c in zip(self.met, self.cases, strict=True) if type(c) is kind]
        return Share(sum(int(met.sum()) for met in own), sum(map(len, own)))

    def open_aims(self, depth: int) -> NDArray[np.bool_]:
        """Marks the aims (K, J) of a layer whose cases have not been met."""
        return np.asarray(~self.met[depth][self.cases[depth].numbers])

    def meets_new_cases(self, depth: int, samples: Bytes) -> NDArray[np.bool_]:
        """Marks each sample (N,) that meets a case which no sample before it has met."""
        met, useful = self.met[depth].copy(), np.zeros(len(samples), bool)
        sums = layer_sums(self.plans[depth], last_inputs(self.plans[: depth + 1], samples))
        for number, cases in enumerate(self.cases[depth].met_by(sums)):
            useful[number] = not met[cases].all()
            met[cases] = True
        return useful
