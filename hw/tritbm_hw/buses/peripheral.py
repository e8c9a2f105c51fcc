"""A core, its registers and a bus front, as one component."""

import zlib

from amaranth import Module, ResetInserter
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out, connect, flipped

from tritbm.errors import InputError, parameter
from tritbm.network import TernaryNetwork
from tritbm_hw.buses.axi_lite import AxiLiteFront
from tritbm_hw.buses.registers import Registers
from tritbm_hw.buses.wishbone import WishboneFront
from tritbm_hw.core import Core, ExportedCore
from tritbm_hw.design import Design
from tritbm_hw.streaming.design import StreamingDesign

BUSES: dict[str, type[AxiLiteFront | WishboneFront]] = {
    "axi-lite": AxiLiteFront,
    "wishbone": WishboneFront,
}


def check_bus(bus: str) -> None:
    if bus not in BUSES:
        choices = " or ".join(parameter("bus", name) for name in BUSES)
        raise InputError(f"there is no bus called {bus!r}. Use {choices}.")


def bus_ports(bus: str) -> wiring.Signature:
    """The ports of a core on `bus`, but for the clock and the reset."""
    return wiring.Signature({BUSES[bus].prefix: In(BUSES[bus].bus_signature), "irq": Out(1)})


def core_tag(network: TernaryNetwork, design: Design) -> int:
    """What a driver and its core must agree on. A reloadable core's image names the model."""
    model = "" if design.reloadable else network.sha256
    packets = f"{design.inputs} {design.outputs} {design.head} {design.loads_weights}"
    rows = design.stream.to_bytes() if isinstance(design, StreamingDesign) else b""
    return zlib.crc32(f"{model} {packets}".encode() + rows)


class Peripheral(wiring.Component):
    """A core of any kind behind 32-bit registers, in `sync`. `Accelerator.peripheral` makes one.

    Parameters
    ----------
    design : from `Accelerator.design`.
    bus : "axi-lite" or "wishbone".
    tag : what the register TAG holds. A driver refuses any but its own.
    module : the name of the core's Verilog, to instantiate in place of a `Core`.

    Members
    -------
    s_axi : In(AXI4-Lite), or else
    wb : In(Wishbone)
    irq : Out(1), a level: a bit is set in both STATUS and IRQ_ENABLE.

    Examples
    --------
    >>> from tritbm.layers import TernaryLayer
    >>> from tritbm_hw import Accelerator
    >>> from tritbm_hw.verilog import component_verilog
    >>> network = TernaryNetwork([TernaryLayer([[1], [-1]], scales=[2.0], biases=[0.0])])
    >>> peripheral = Accelerator(network).peripheral("wishbone")
    >>> "output wire wb_ack" in component_verilog(peripheral, "my_peripheral")
    True
    """

    def __init__(self, design: Design, bus: str, tag: int = 0, module: str | None = None) -> None:
        check_bus(bus)
        self._front, self._registers = BUSES[bus](), Registers(design, tag)
        reset = self._registers.core_reset
        if module is None:
            self._core = ResetInserter(reset)(Core(design))
        else:
            self._core = ExportedCore(design, module, reset)
        super().__init__(bus_ports(bus))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.front, m.submodules.registers = self._front, self._registers
        m.submodules.core = self._core
        connect(m, flipped(getattr(self, self._front.prefix)), self._front.bus)
        connect(m, self._front.access, self._registers.access)
        connect(m, self._registers.core, self._core)
        m.d.comb += self.irq.eq(self._registers.irq)
        return m
