"""What an export may put around its core: a bus, an active-low reset, and Vivado's attributes."""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple, Self

from amaranth import ClockDomain, Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from tritbm.errors import InputError, parameter
from tritbm.network import TernaryNetwork
from tritbm_hw.buses.driver import driver_files
from tritbm_hw.buses.peripheral import Peripheral, bus_ports, check_bus, core_tag
from tritbm_hw.buses.register_map import ADDRESS_BITS, Register, StatusBit
from tritbm_hw.core import ExportedCore, core_ports
from tritbm_hw.design import Design
from tritbm_hw.export.vivado import add_attributes
from tritbm_hw.streaming.design import WINDOWS_INSTANCE, StreamingDesign
from tritbm_hw.verilog import modules_verilog

_DMA_BYTES = [1 << power for power in range(8)]


class TopPort(NamedTuple):
    name: str
    is_input: bool
    width: int


@dataclass(frozen=True)
class Wrapper:
    """The keywords of `Accelerator.export` that shape the top module. With none, it is the core."""

    bus: str | None = None
    active_low_reset: bool = False
    vivado: bool = False

    def __post_init__(self) -> None:
        if self.bus is not None:
            check_bus(self.bus)
        if self.vivado and self.bus == "wishbone":
            raise InputError(
                f"{parameter('vivado')} marks AXI ports, and Wishbone has none. "
                f"Use {parameter('bus', 'axi-lite')}, or {parameter('active_low_reset')} alone."
            )

    def __bool__(self) -> bool:
        return any(asdict(self).values())

    @property
    def reset(self) -> str:
        """The reset's port. AXI's own is active low, so Vivado gets that too."""
        return "rst_n" if self.active_low_reset or self.vivado else "rst"

    def core_module(self, name: str) -> str:
        """The module with the stream ports, in an export whose top module is `name`."""
        return f"{name}_streams" if self else name

    def core_path(self, design: Design) -> str:
        """The instance with the probes, in a testbench whose top module's instance is `dut`."""
        path = "dut.inner.core" if self.bus else "dut.inner" if self else "dut"
        return f"{path}.{WINDOWS_INSTANCE}" if isinstance(design, StreamingDesign) else path

    def stream_problem(self, design: Design) -> str | None:
        """Why Vivado's DMA could not take the streams that are marked for it, if it could not."""
        widths = {"s_axis": design.in_bytes, "m_axis": design.out_bytes}
        odd = [f"{port} has {8 * n:,} bits" for port, n in widths.items() if n not in _DMA_BYTES]
        if not (self.vivado and odd) or self.bus:
            return None
        narrower = f"Give {parameter('in_bytes')} and {parameter('out_bytes')} a power of two"
        if design.one_beat:
            narrower = f"Leave out {parameter(design.kind)} for narrower streams"
        return (
            f"{' and '.join(odd)}, but AMD's AXI DMA takes only a power of two up to "
            f"{8 * _DMA_BYTES[-1]:,}. {narrower}, add {parameter('bus', 'axi-lite')}, or drive "
            "the streams from your own logic."
        )

    def driver_files(self, name: str) -> list[str]:
        return driver_files(name) if self.bus else []

    def ports(self, design: Design) -> list[TopPort]:
        """Those of the top module, in order."""
        signature = bus_ports(self.bus) if self.bus else core_ports(design)
        ports = [TopPort("clk", True, 1), TopPort(self.reset, True, 1)]
        for path, member, signal in signature.flatten(signature.create()):
            ports.append(TopPort("_".join(path), member.flow == In, len(signal)))
        return ports

    def verilog(self, network: TernaryNetwork, design: Design, name: str) -> str:
        """The modules that come before the core in the file."""
        if not self:
            return ""
        module = self.core_module(name)
        if self.bus:
            inner: wiring.Component = Peripheral(
                design, self.bus, core_tag(network, design), module
            )
        else:
            inner = ExportedCore(design, module)
        text = modules_verilog(_Top(inner, self.reset), name)
        ports = [port.name for port in self.ports(design)]
        if name in ports:
            raise InputError(f"{name!r} cannot name a module that has such a port. Choose another.")
        return add_attributes(text, name, ports, self.reset) if self.vivado else text

    def describe(self, network: TernaryNetwork, design: Design, name: str) -> dict[str, Any]:
        """Its part of the manifest."""
        bus = {
            "kind": self.bus,
            "address_bits": ADDRESS_BITS,
            "tag": core_tag(network, design),
            "registers": {register.name: register.value for register in Register},
            "status": {bit.name: bit.value for bit in StatusBit},
            "interrupt": "irq",
            "driver": self.driver_files(name),
        }
        return {"reset": self.reset, "vivado": self.vivado, "bus": bus if self.bus else None}

    @classmethod
    def of_manifest(cls, manifest: dict[str, Any]) -> Self:
        bus = manifest["bus"]
        return cls(bus and bus["kind"], manifest["reset"] == "rst_n", manifest["vivado"])


BARE = Wrapper()


class _Top(wiring.Component):
    """Has the ports of `inner`, the clock, and the reset named `reset`."""

    def __init__(self, inner: wiring.Component, reset: str) -> None:
        self._inner, self._reset = inner, reset
        super().__init__({"clk": In(1), reset: In(1), **inner.signature.members})
        for name in inner.signature.members:
            setattr(self, name, getattr(inner, name))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.domains.sync = domain = ClockDomain()
        m.submodules.inner = self._inner
        resetting = self.rst if self._reset == "rst" else ~self.rst_n
        m.d.comb += [domain.clk.eq(self.clk), domain.rst.eq(resetting)]
        return m
