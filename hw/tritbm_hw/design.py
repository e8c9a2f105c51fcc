"""What every kind of core says about itself. Export, build and verify ask for nothing else."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
from amaranth import Module, Signal
from amaranth.lib import wiring
from numpy.typing import NDArray

from tritbm.errors import InputError, call, parameter
from tritbm.fixed.plan import Head, NetworkPlan
from tritbm.layers.graph import require_dense
from tritbm.network import TernaryNetwork
from tritbm.samples import Bytes, Integers
from tritbm_hw.chips.family import Family
from tritbm_hw.chips.netlist import Floorplan
from tritbm_hw.chips.resources import Resources
from tritbm_hw.heads import HeadDesign, design_head
from tritbm_hw.probes import Probes, Trace, UnitsProbes
from tritbm_hw.reloading import describe_shape, reloadable_plan

# Samples that fit between two stages: one is written while the other is read.
SLOTS = 2
# An image of loaded codes ends in this much of a hash of its model's integers.
STAMP_BYTES = 4


def with_logits(plan: NetworkPlan) -> NetworkPlan:
    """The plan of a classifier that gives its logits instead of its class."""
    if plan.head != "class":
        raise InputError(
            "only a classifier has logits, and this model is none. "
            f"Leave out {parameter('logits')}."
        )
    return replace(plan, head="int32")


def core_plan(
    network: TernaryNetwork, logits: bool = False, reloadable: bool = False
) -> NetworkPlan:
    """What a core for `network` computes with."""
    plan = with_logits(network.plan) if logits else network.plan
    return reloadable_plan(plan, network.sha256) if reloadable else plan


def check_dense(plan: NetworkPlan, kind: str) -> None:
    """Refuses, by name, a layer that a core with hardware for each dense layer cannot take."""
    advice = f"Use {parameter('shared')}, or train a model with {call('fit', dense=True)}."
    require_dense(plan.layers, f"the {kind} core", advice)


class Checkpoint(NamedTuple):
    """What W probe `wires` show in the E cycles of a sample in which all `strobes` are high.

    Attributes
    ----------
    title : what they are, such as "layer 0's sums".
    shown : (N, E, W), for each of N samples.
    matters : (E, W), which is false where a wire is idle.
    """

    title: str
    strobes: Sequence[Signal]
    wires: Sequence[Signal]
    shown: Integers
    matters: NDArray[np.bool_]

    @classmethod
    def in_order(
        cls, title: str, strobes: Sequence[Signal], wires: Sequence[Signal], values: NDArray[Any]
    ) -> Self:
        """The wires show each sample's `values` (N, size) from first to last."""
        (count, size), width = values.shape, len(wires)
        shown = np.pad(values.astype(np.int64), ((0, 0), (0, -size % width)))
        matters = np.arange(shown.shape[1]).reshape(-1, width) < size
        return cls(title, strobes, wires, shown.reshape(count, -1, width), matters)


@dataclass(frozen=True)
class LayerCycles:
    """What a layer takes of a core whose layers take turns.

    `busy` is the share of the array's ternary products that are the layer's own. A depthwise layer
    counts as if its multipliers took one for each trit.
    """

    name: str
    cycles: int
    busy: float


class Circuit(Protocol):
    """The gateware behind a core's ports. It can be wired up only once."""

    probes: Sequence[Probes]

    def wire_up(self, ports: wiring.Component) -> Module:
        """The core's top module, which drives `ports` and `probes`."""


@dataclass(frozen=True, eq=False, repr=False)
class Design(ABC):
    """A network's `plan`, and all the choices that make a core of it.

    Each kind of core has a subclass. Get one from `Accelerator.design` or `choose_design`.

    Attributes
    ----------
    label : what a report calls its settings.
    one_beat : whether each packet is a single beat, however wide. The layers then compute a wrong
        packet's last beat like any sample, where otherwise they get a blank one.
    takes_turns : whether the layers run one after another on the same hardware, from a program.
        Its cycles then depend on no sample, and a wrong packet reaches no layer.
    flags : the names of any output ports of one bit that it has beside its streams.
    """

    plan: NetworkPlan
    kind: ClassVar[str]
    label: ClassVar[str] = "Core"
    one_beat: ClassVar[bool] = False
    takes_turns: ClassVar[bool] = False
    flags: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def plan_for(cls, network: TernaryNetwork, logits: bool, reloadable: bool) -> NetworkPlan:
        """What a core of this kind for `network` computes with."""
        return core_plan(network, logits, reloadable)

    @classmethod
    def shape_of(cls, plan: NetworkPlan) -> str:
        """All that another model must share with `plan` to run on its reloadable core."""
        return describe_shape(plan)

    @property
    def head(self) -> Head:
        return self.plan.head

    @cached_property
    def head_design(self) -> HeadDesign:
        return design_head(self.plan)

    @property
    def inputs(self) -> int:
        """Bytes in an input packet."""
        return self.plan.inputs

    @property
    def outputs(self) -> int:
        """Bytes in an output packet."""
        return self.head_design.packet_bytes

    @property
    @abstractmethod
    def in_bytes(self) -> int:
        """Bytes in an input beat."""

    @property
    @abstractmethod
    def out_bytes(self) -> int:
        """Bytes in an output beat."""

    @property
    def in_beats(self) -> int:
        return ceil(self.inputs / self.in_bytes)

    @property
    def out_beats(self) -> int:
        return ceil(self.outputs / self.out_bytes)

    @property
    def bits_read(self) -> int:
        """A mask of the bits that matter in an input byte."""
        return 0xFF

    @property
    def loads_weights(self) -> bool:
        return False

    @property
    def reloadable(self) -> bool:
        """Whether `w_axis` takes any model of this shape, at any time."""
        return self.plan.reloadable

    @property
    def takes_any_model(self) -> bool:
        """Whether even its packets and its cycles come with each model's program."""
        return self.reloadable and self.takes_turns

    def weight_image(self) -> bytes:
        """What `w_axis` takes after each reset. Empty unless the core `loads_weights`."""
        return b""

    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """The keywords of `Accelerator` that give this very design."""

    def describe(self) -> str:
        """Those settings, as the user would write them."""
        return " ".join(parameter(*setting).strip("`") for setting in self.settings().items())

    def __repr__(self) -> str:
        return f"<{self.kind} design: {self.describe()}>"

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """The choices, as manifests and reports show them to people."""

    @abstractmethod
    def to_bytes(self) -> bytes:
        """The choices, as a board or a manifest gives them back."""

    @classmethod
    @abstractmethod
    def from_bytes(cls, plan: NetworkPlan, content: bytes) -> Self: ...

    def describe_layer(self, number: int) -> dict[str, Any]:
        """What this kind of core adds to a layer's entry in the manifest."""
        return {}

    @abstractmethod
    def circuit(self) -> Circuit: ...

    @abstractmethod
    def probes(self) -> Sequence[Probes]:
        """Wires like those of `circuit()`, in the order in which data passes them."""

    @property
    def traces(self) -> Mapping[str, Trace]:
        """By stage, what the probes show in each cycle. Empty unless the layers take turns."""
        return {}

    def checkpoints(
        self, sums: Sequence[Integers], outputs: Sequence[NDArray[Any]]
    ) -> Iterator[Checkpoint]:
        """What an exported testbench checks, given each layer's sums and outputs (N, size)."""
        for probes in self.probes():
            if isinstance(probes, UnitsProbes) and probes.stage == "output":
                title, values = f"layer {probes.layer}'s outputs", outputs[probes.layer]
                yield Checkpoint.in_order(title, [probes.strobe], probes.values, values)

    @property
    @abstractmethod
    def units_a_cycle(self) -> tuple[int, ...]:
        """For each layer, the `n` circuits that make outputs of sums. Unit `j` uses `j % n`."""

    @abstractmethod
    def resources(self, family: Family) -> Resources:
        """An estimate for the core alone, without a board's link."""

    def own_mapping(self, family: Family) -> list[str]:
        """Yosys's commands that keep the core's LUTs as they are, if it has chosen them itself."""
        return []

    def floorplan(self) -> Floorplan:
        """Empty if the placer can be left to itself."""
        return {}

    @property
    @abstractmethod
    def samples_in_flight(self) -> int:
        """The most samples that the core can hold."""

    @property
    def fixed_pace(self) -> bool:
        """Whether every sample takes the same cycles."""
        return self.one_beat or self.takes_turns

    @property
    def layer_cycles(self) -> Sequence[LayerCycles]:
        """Empty unless the layers take turns."""
        return ()

    @abstractmethod
    def work(self, samples: Bytes) -> Integers:
        """What the timing depends on in samples (N, I), as counts (N, K). Wrong packets have 0."""

    @abstractmethod
    def typical_work(self, density: float) -> Sequence[int]:
        """The counts (K,) if this share of the first layer's inputs are lit, and all others."""

    @abstractmethod
    def play(self, work: Integers, beats: Integers) -> tuple[Integers, Integers]:
        """The cycles (N,) of each first beat in and last beat out, for packets of `beats` (N,)."""
