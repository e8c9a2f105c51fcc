"""The LiteX example: its CPU runs the driver, through LiteX's own bus, on Icarus."""

import runpy
import subprocess
import sys
from itertools import groupby
from pathlib import Path

import numpy as np
from litex.build.generic_platform import Pins
from litex.soc.cores.gpio import GPIOOut
from pythondata_cpu_picorv32 import data_location

from support.cores import CLASSIFIER
from support.models import random_samples
from tritbm_hw import Accelerator

EXAMPLE = Path(__file__).parents[2] / "examples" / "litex_soc.py"
SAMPLES = random_samples(3, 7, density=0.8)

FIRMWARE = """
#include "mem.h"
#include "tritbm_core_driver.h"
__asm__(".section .start, \\"ax\\"\\n li sp, 0x01001000\\n j main\\n .text");
static const uint8_t samples[] = {%s};
int main(void) {
    volatile int32_t *shown = (int32_t *)%d;
    tritbm_core_device device;
    int32_t logits[3];
    if (tritbm_core_open(&device, (void *)TRITBM_CORE_BASE)) for (;;);
    tritbm_core_interrupt_on(&device, TRITBM_CORE_STATUS_RESULT);
    for (int at = 0; at < 21; at += 7)
        if (!tritbm_core_infer(&device, samples + at, (uint8_t *)logits))
            for (int unit = 0; unit < 3; unit++) *shown = logits[unit];
    for (;;);
}
"""
BENCH = """
module bench;
  reg clk = 0;
  wire [31:0] shown;
  wire irq;
  integer count = 0;
  soc soc(.clk25(clk), .shown(shown), .irq(irq));
  always #1 clk = ~clk;
  always @(posedge irq) $display("irq");
  always @(shown) if (shown) begin
    $display("%0d", $signed(shown));
    count = count + 1;
    if (count == 9) $finish;
  end
  initial #40000 $finish;
endmodule
"""


def soc_with_pins(example, folder, rom):
    """The example's SoC, with pins for a register and for the CPU's interrupts."""
    soc = example["small_soc"](
        integrated_rom_size=0x1000, integrated_rom_init=rom, with_timer=False
    )
    example["add_core"](soc, folder / "rtl")
    soc.platform.add_extension([("shown", 0, Pins("A1 " * 32)), ("irq", 0, Pins("A2"))])
    soc.shown = GPIOOut(soc.platform.request("shown"))
    soc.comb += soc.platform.request("irq").eq(soc.cpu.interrupt != 0)
    example["write"](soc, folder)
    return soc


def test_firmware_on_the_soc_gets_the_models_logits_and_an_interrupt_for_each(tmp_path):
    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        return done.stdout

    core = Accelerator(CLASSIFIER, logits=True).export(tmp_path / "rtl", bus="wishbone")
    run(sys.executable, EXAMPLE, "rtl", "plain")
    assert "TRITBM_CORE_BASE" in (tmp_path / "plain" / "mem.h").read_text()

    example = runpy.run_path(EXAMPLE)
    shown = soc_with_pins(example, tmp_path, []).csr_regions["shown"].origin
    (tmp_path / "main.c").write_text(FIRMWARE % (", ".join(map(str, SAMPLES.ravel())), shown))
    (tmp_path / "rom.ld").write_text(
        "SECTIONS { .text 0 : { KEEP(*(.start)) *(.text* .*rodata*) } }"
    )
    flags = "-march=rv32im -mabi=ilp32 -Os -ffreestanding -nostdlib -ffunction-sections -Irtl"
    link = "-Wl,--gc-sections,-e0 -T rom.ld -o rom.elf"
    run("riscv64-unknown-elf-gcc", *flags.split(), *link.split(), "main.c", core.driver[0], "-lgcc")
    run("riscv64-unknown-elf-objcopy", "-O", "binary", "rom.elf", "rom.bin")
    soc_with_pins(example, tmp_path, np.fromfile(tmp_path / "rom.bin", "<u4").tolist())

    (tmp_path / "bench.v").write_text(BENCH)
    run("iverilog", "-s", "bench", "bench.v", "soc.v", f"{data_location}/picorv32.v", *core.files)
    # The interrupt may fall between the words of one answer.
    said = [line for line, _ in groupby(run("vvp", "-n", "a.out").splitlines()) if " " not in line]
    assert said == [str(x) for row in CLASSIFIER.transform_fixed(SAMPLES) for x in ["irq", *row]]
