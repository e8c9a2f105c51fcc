"""Joins the parts of a wired core."""

from collections.abc import Sequence

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import connect, flipped

from tritbm.fixed.plan import NetworkPlan
from tritbm_hw.design import Design
from tritbm_hw.probes import Probes, UnitsProbes
from tritbm_hw.streams.interfaces import value_shape
from tritbm_hw.streams.pipeline import DATAPATH
from tritbm_hw.wired.datapath import Datapath
from tritbm_hw.wired.logic.network import Logic
from tritbm_hw.wired.queue import CreditQueue
from tritbm_hw.wired.stages import Stages


def output_probes(plan: NetworkPlan) -> list[UnitsProbes]:
    """Each strobe shows all the units of a layer."""
    return [
        UnitsProbes.create(number, "output", value_shape(layer.gives), layer.units)
        for number, layer in enumerate(plan.layers)
    ]


class WiredCircuit:
    """datapath → queue. Bit `s − 1` of `occupied` says that stage `s` holds a sample."""

    def __init__(self, design: Design, logic: Logic, stages: Stages) -> None:
        self._logic, self._stages = logic, stages
        self._probes = output_probes(design.plan)
        self.probes: Sequence[Probes] = self._probes
        self.queue = CreditQueue(design.outputs, design.samples_in_flight)
        self.occupied = Signal(stages.last)
        self.overlong = Signal()

    def wire_up(self, ports: wiring.Component) -> Module:
        m = Module()
        port, queue, logic, stages = ports.s_axis, self.queue, self._logic, self._stages
        datapath = Datapath(logic, stages, port.tdata, port.tkeep, self.overlong)
        m.submodules[DATAPATH], m.submodules.output_queue = datapath.module, queue
        m.submodules.intake = self._intake(port)
        connect(m, queue.m_axis, flipped(ports.m_axis))
        m.d.comb += [
            queue.result.eq(datapath.read(logic.results, stages.last)),
            queue.write.eq(self.occupied[-1]),
        ]

        for probes, words in zip(self._probes, logic.outputs, strict=True):
            stage = stages.latest(bit for word in words for bit in word.bits)
            m.d.comb += probes.strobe.eq(self.occupied[stage - 1])
            for probe, word in zip(probes.values, words, strict=True):
                m.d.comb += probe.eq(datapath.read(word.extended(len(probe)), stage))
        return m

    def _intake(self, port: wiring.PureInterface) -> Module:
        """Only a packet's last beat makes a result, and so only that one spends a credit."""
        m, slots = Module(), self.queue.slots
        taken = port.tvalid & port.tready
        m.d.comb += [port.tready.eq(slots.room), slots.claim.eq(taken & port.tlast)]
        m.d.sync += self.occupied.eq(self.occupied << 1 | slots.claim)
        with m.If(taken):
            m.d.sync += self.overlong.eq(~port.tlast)
        return m
