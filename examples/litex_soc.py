"""Puts an exported core in a LiteX SoC, beside a PicoRV32, and writes the SoC's Verilog.

    pip install litex pythondata-cpu-picorv32
    tritbm export examples/mnist.tritbm -o rtl --bus wishbone
    python examples/litex_soc.py rtl soc

Firmware then calls `tritbm_core_open(&device, (void *)TRITBM_CORE_BASE)`, with LiteX's `mem.h`.
"""

import json
import sys
from pathlib import Path

from litex.build.generic_platform import Pins
from litex.build.io import CRG
from litex.build.lattice import LatticePlatform
from litex.soc.integration.export import get_mem_header
from litex.soc.integration.soc import SoCRegion
from litex.soc.integration.soc_core import SoCCore
from litex.soc.interconnect import wishbone
from migen import ClockSignal, Instance, ResetSignal, Signal


def add_core(soc: SoCCore, folder: Path) -> None:
    """All that your own SoC needs, for a `folder` from `tritbm export --bus wishbone`."""
    manifest = json.loads((folder / "manifest.json").read_text())
    name, bus, irq = manifest["top"], wishbone.Interface(data_width=32), Signal()
    inputs = {f"i_wb_{pin}": getattr(bus, pin) for pin in ("cyc", "stb", "we", "sel", "dat_w")}
    inputs |= {"i_clk": ClockSignal(), "i_rst": ResetSignal(), "i_wb_adr": bus.adr[:4]}
    soc.specials += Instance(name, **inputs, o_wb_dat_r=bus.dat_r, o_wb_ack=bus.ack, o_irq=irq)
    soc.bus.add_slave(name, bus, SoCRegion(size=64, cached=False))
    soc.irq.add(name)
    soc.comb += soc.cpu.interrupt[soc.irq.locs[name]].eq(irq)
    soc.platform.add_source(str(folder / manifest["files"][0]))


def small_soc(**settings: object) -> SoCCore:
    """A CPU with a ROM and a RAM, on the chip and the crystal of a ULX3S."""
    platform = LatticePlatform("LFE5U-85F-6BG381C", [("clk25", 0, Pins("G2"))], toolchain="trellis")
    soc = SoCCore(platform, 25e6, cpu_type="picorv32", with_uart=False, **settings)
    soc.crg = CRG(platform.request("clk25"))
    return soc


def write(soc: SoCCore, folder: Path) -> None:
    """LiteX's `Builder` does this too, and compiles a BIOS."""
    soc.build(build_dir=str(folder), build_name="soc", run=False)
    (folder / "mem.h").write_text(get_mem_header(soc.mem_regions))


if __name__ == "__main__":
    export, output = (Path(name).resolve() for name in sys.argv[1:])
    soc = small_soc(integrated_rom_size=0x8000)
    add_core(soc, export)
    write(soc, output)
