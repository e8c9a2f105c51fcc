"""Probes: named wires that show a scoreboard what a layer is doing. Synthesis removes them."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from amaranth import ShapeLike, Signal
from numpy.typing import NDArray

from tritbm.samples import Integers

NOTHING = -1


def probe(layer: int, name: str, shape: ShapeLike = 1) -> Signal:
    return Signal(shape, name=f"layer{layer}_{name}")


def probe_row(layer: int, name: str, shape: ShapeLike, count: int) -> tuple[Signal, ...]:
    # One wire each: Verilator takes quadratic time over a wide concatenation.
    return tuple(probe(layer, f"{name}_{index}", shape) for index in range(count))


@dataclass(frozen=True, eq=False)
class Probes(ABC):
    """Wires of the top module that show one `stage` of one `layer`, while `strobe` is high."""

    layer: int
    stage: str
    strobe: Signal

    @abstractmethod
    def by_key(self) -> Mapping[str, Signal | tuple[Signal, ...]]:
        """Every wire, under its key in the manifest, with the strobe first."""

    def signals(self) -> list[Signal]:
        groups = self.by_key().values()
        return [s for group in groups for s in (group if isinstance(group, tuple) else [group])]

    def names(self) -> dict[str, str | list[str]]:
        return {
            key: [wire.name for wire in group] if isinstance(group, tuple) else group.name
            for key, group in self.by_key().items()
        }


@dataclass(frozen=True, eq=False)
class UnitsProbes(Probes):
    """Each strobe shows the next few units' `values`, in unit order.

    The stage "scaled" is `sum * multiplier + offset`, and "output" is a level or a logit.
    """

    values: tuple[Signal, ...]

    @classmethod
    def create(
        cls, layer: int, stage: Literal["scaled", "output"], shape: ShapeLike, count: int
    ) -> Self:
        values = probe_row(layer, stage, shape, count)
        return cls(layer, stage, probe(layer, f"{stage}_strobe"), values)

    def by_key(self) -> Mapping[str, Signal | tuple[Signal, ...]]:
        key = "outputs" if self.stage == "output" else self.stage
        return {f"{self.stage}_strobe": self.strobe, key: self.values}


class Trace(NamedTuple):
    """The E strobes of one sample, on W wires that serve every layer in turn.

    Attributes
    ----------
    cycles : (E,), from the packet's last beat.
    layers : (E,)
    indices : (E, W), into the layer's flat sums or outputs, or `NOTHING` for an idle wire.
    excess : (E, W), what the wire shows beyond that.
    """

    cycles: Integers
    layers: Integers
    indices: Integers
    excess: Integers

    def shown(self, values: Sequence[NDArray[Any]]) -> Integers:
        """The wires (N, E, W), given each layer's sums or outputs (N, size)."""
        starts = np.cumsum([0, *(layer.shape[1] for layer in values)])
        flat = np.where(self.indices == NOTHING, 0, starts[self.layers, None] + self.indices)
        return np.asarray(np.hstack(values)[:, flat] + self.excess)
