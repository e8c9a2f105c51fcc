"""Builds C for microcontrollers with their real compilers, and runs it in emulators.

`firmware` is C that defines `uint32_t entry(void)`. Each run measures its flash and its stack.
"""

import re
import subprocess
from collections import Counter
from dataclasses import dataclass

import unicorn
from elftools.elf.elffile import ELFFile
from unicorn import arm_const, riscv_const

from support.c_programs import compile_c

_ARM = ["arm-none-eabi-gcc", "-mthumb", "-ffreestanding"]
COMPILERS = {
    "Cortex-M0": [*_ARM, "-mcpu=cortex-m0"],
    "Cortex-M4": [*_ARM, "-mcpu=cortex-m4"],
    "RV32IM": ["riscv64-unknown-elf-gcc", "-march=rv32im", "-mabi=ilp32", "-ffreestanding"],
}
_FLASH, _MEMORY, _PAINT = 0x10000, 4 << 20, 0xA5

_AVR_MAIN = """
#include <avr/io.h>
#include <avr/sleep.h>

extern uint8_t __heap_start;
uint32_t entry(void);

static void put(char character)
{
    while (!(UCSR0A & 1 << UDRE0)) {}
    UDR0 = character;
}

static void print(uint32_t number)
{
    put('#');
    for (uint8_t digit = 0; digit < 8; digit++, number <<= 4)
        put('0' + (number >> 28) + (number >> 28 > 9) * 7);
    put('\\n');
}

int main(void)
{
    volatile uint8_t *const top = (uint8_t *)SP, *at;
    UCSR0B = 1 << TXEN0;
    for (at = &__heap_start; at < top; at++) *at = 0xA5;
    const uint32_t result = entry();
    for (at = &__heap_start; *at == 0xA5;) at++;
    print(result);
    print(top - at);
    /* With interrupts off, this ends the simulation. */
    sleep_enable();
    sleep_cpu();
}
"""


@dataclass
class Run:
    """`variables` is the RAM that the linker gave out. All sizes are in bytes."""

    result: int
    flash: int
    variables: int
    stack: int
    instructions: int = 0


def _sizes(program):
    text, data, zeroed = map(int, compile_c("size", program).splitlines()[1].split()[:3])
    return text + data, data + zeroed


def run_on(cpu, folder, firmware, *arguments, counts=False):
    """`arguments` are more sources and flags. Counting instructions takes a second a million."""
    source, program = folder / "firmware.c", folder / "firmware.elf"
    source.write_text(firmware)
    link = ["-nostdlib", f"-Wl,--no-relax,--entry=entry,-Ttext={_FLASH:x}", "-o", program, "-lgcc"]
    compile_c(*COMPILERS[cpu], source, *arguments, *link)

    is_arm = cpu.startswith("Cortex")
    if is_arm:
        machine = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB | unicorn.UC_MODE_MCLASS)
        stack, back, result = (
            arm_const.UC_ARM_REG_SP,
            arm_const.UC_ARM_REG_LR,
            arm_const.UC_ARM_REG_R0,
        )
    else:
        machine = unicorn.Uc(unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32)
        stack, back, result = (
            getattr(riscv_const, f"UC_RISCV_REG_{r}") for r in ("SP", "RA", "A0")
        )
    machine.mem_map(0, _MEMORY)
    machine.mem_write(_MEMORY // 2, bytes([_PAINT]) * (_MEMORY // 2))
    with program.open("rb") as file:
        elf = ELFFile(file)
        for segment in elf.iter_segments("PT_LOAD"):
            machine.mem_write(segment["p_vaddr"], segment.data())
    machine.reg_write(stack, _MEMORY)
    machine.reg_write(back, 0x100 + is_arm)
    blocks = Counter()

    def note(_, address, size, __):
        blocks[address, size] += 1

    if counts:
        machine.hook_add(unicorn.UC_HOOK_BLOCK, note)
    machine.emu_start(elf["e_entry"], 0x100, timeout=120_000_000)
    used = len(machine.mem_read(_MEMORY // 2, _MEMORY // 2).lstrip(bytes([_PAINT])))
    executed = sum(
        times * (_thumb_instructions(machine.mem_read(*block)) if is_arm else block[1] // 4)
        for block, times in blocks.items()
    )
    return Run(machine.reg_read(result), *_sizes(program), used, executed)


def _thumb_instructions(code):
    """One whose second byte is 0xE8 or more has four bytes, and any other two."""
    count = at = 0
    while at < len(code):
        count, at = count + 1, at + (4 if code[at + 1] >= 0xE8 else 2)
    return count


def run_on_avr(folder, firmware, *arguments):
    """On an ATmega328P, in simavr."""
    source, main, program = (folder / name for name in ("firmware.c", "main.c", "firmware.elf"))
    source.write_text(firmware)
    main.write_text(_AVR_MAIN)
    compiler = ["avr-gcc", "-mmcu=atmega328p", "-Os"]
    compile_c(*compiler, "-c", main, "-o", folder / "main.o")
    compile_c(*compiler, source, folder / "main.o", *arguments, "-o", program)
    simulator = ["simavr", "-m", "atmega328p", "-f", "16000000", program]
    done = subprocess.run(simulator, capture_output=True, text=True, check=True, timeout=120)
    result, stack = (int(word, 16) for word in re.findall(r"#(\w{8})", done.stdout + done.stderr))
    return Run(result, *_sizes(program), stack)
