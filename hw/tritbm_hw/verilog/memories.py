"""Memories, in the forms from which FPGA tools infer block RAM."""

from collections.abc import Iterator
from itertools import groupby

from tritbm_hw.chips.resources import LOADED_PREFIX
from tritbm_hw.verilog.expressions import Expressions
from tritbm_hw.verilog.netlist import Bits, Cell, Memory
from tritbm_hw.verilog.syntax import attributes, literal, vector

# Yosys reads an `initial` block in quadratic time, and Quartus stops a loop at 5,000 turns.
_WORDS_A_LOOP = 256

# Diamond ignores `initial` assignments and Quartus crawls over them, so a ROM is a `case`. But
# Yosys would round that up to a power of two of rows, and so spend more block RAMs.
_ROM = """\
// The ROM {name}, of {depth:,} rows. It is a case statement, but for Yosys, which makes a smaller
// memory of an array.
`ifdef YOSYS
{declaration}
always @({event}) {enabled}{data} {becomes} {name}[{address}];
`define TRITBM_ROW(row_, word_) initial {name}[row_] = word_;
`else
`define TRITBM_ROW(row_, word_) row_: {data} {becomes} word_;
always @({event}) {enabled}case ({address})
`endif
{rows}
`ifndef YOSYS
  default: {data} {becomes} {width}'bx;
endcase
`endif
`undef TRITBM_ROW"""


def memory_lines(memory: Cell, reads: list[Cell], logic: Expressions) -> Iterator[str]:
    """A memory, with all its ports. A ROM has a copy for each."""
    if not memory.detail.edges:
        for read in reads:
            yield from _rom(memory.detail, read, logic).split("\n")
        return
    name = logic.scope.unique(memory.detail.name)
    yield _declaration(memory.detail, name)
    # Initial contents would keep a loaded memory out of an iCE40's SPRAM.
    if not name.startswith(LOADED_PREFIX):
        yield from _initial_contents(memory.detail, name, logic)
    ports = [memory.inputs[at : at + 4] for at in range(0, len(memory.inputs), 4)]
    for edge, port in zip(memory.detail.edges, ports, strict=True):
        clock, _, address, _ = port
        for enable, part, data in _lanes(port):
            target = f"{name}[{logic.value(address)}]{part}"
            write = f"{_enabled(enable, logic)}{target} <= {logic.value(data)};"
            yield f"always @({edge}edge {logic.value(clock)}) {write}"
    for read in reads:
        yield from _ram_read(name, read, [ports[n] for n in read.detail.transparent_for], logic)


def is_procedural(read: Cell) -> bool:
    """Whether a read port's data is a `reg`."""
    return bool(read.detail.edge or not read.detail.memory.detail.edges)


def _declaration(memory: Memory, name: str) -> str:
    shape = f"reg {vector(memory.width)}{name} [0:{len(memory.rows) - 1}];"
    return attributes(memory.attributes) + shape


def _enabled(enable: Bits, logic: Expressions) -> str:
    return "" if enable == (1,) else f"if ({logic.value(enable)}) "


def _rom(memory: Memory, read: Cell, logic: Expressions) -> str:
    (clock, enable, address), width = read.inputs, memory.width
    name = logic.scope.unique(memory.name)
    rows = (
        f"  `TRITBM_ROW({len(address)}'d{row}, {width}'h{word % (1 << width):0{-(-width // 4)}x})"
        for row, word in enumerate(memory.rows)
    )
    return _ROM.format(
        name=name,
        depth=len(memory.rows),
        width=width,
        declaration=_declaration(memory, name),
        event=f"{read.detail.edge}edge {logic.value(clock)}" if clock else "*",
        becomes="<=" if clock else "=",
        enabled=_enabled(enable, logic),
        data=logic.scope.wires[read.number].name,
        address=logic.value(address),
        rows="\n".join(rows),
    )


def _initial_contents(memory: Memory, name: str, logic: Expressions) -> Iterator[str]:
    """Zeros keep x out of a simulation. No core counts on them."""
    depth = len(memory.rows)
    if any(memory.rows):
        for row, word in enumerate(memory.rows):
            yield f"initial {name}[{row}] = {literal(word % (1 << memory.width), memory.width)};"
        return
    row_name, zero = logic.scope.unique(f"{name}_row"), literal(0, memory.width)
    for start in range(0, depth, _WORDS_A_LOOP):
        bounds = f"{row_name} = {start}; {row_name} < {min(depth, start + _WORDS_A_LOOP)}"
        yield f"initial begin : {logic.scope.unique(f'{name}_clear_from_{start}')}"
        yield f"  integer {row_name};"
        yield f"  for ({bounds}; {row_name} = {row_name} + 1) {name}[{row_name}] = {zero};"
        yield "end"


def _lanes(write_port: list[Bits]) -> Iterator[tuple[Bits, str, Bits]]:
    """Each enable of a write port, with its part of a word and its data."""
    _, enables, _, data = write_port
    low = 0
    for enable, bits in groupby(enables):
        high = low + len(list(bits))
        yield (enable,), f"[{high - 1}:{low}]" if high - low < len(data) else "", data[low:high]
        low = high


def _ram_read(name: str, read: Cell, seen: list[list[Bits]], logic: Expressions) -> Iterator[str]:
    clock, enable, address = read.inputs
    data, word = logic.scope.wires[read.number].name, f"{name}[{logic.value(address)}]"
    if not clock:
        yield f"assign {data} = {word};"
        return
    head = f"always @({read.detail.edge}edge {logic.value(clock)}) {_enabled(enable, logic)}"
    if not seen:
        yield f"{head}{data} <= {word};"
        return
    yield from (f"{head}begin", f"  {data} <= {word};")
    for port in seen:
        is_same_row = f"({logic.value(address)}) == ({logic.value(port[2])})"
        for written, part, bits in _lanes(port):
            bypass = f"{data}{part} <= {logic.value(bits)};"
            yield f"  if (({logic.value(written)}) && {is_same_row}) {bypass}"
    yield "end"
