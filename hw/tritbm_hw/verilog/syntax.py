"""Verilog's words: identifiers, literals and attributes."""

import json
import re
import textwrap
from collections.abc import Iterable, Mapping
from typing import Any

from amaranth import Const

LINE_WIDTH = 100

# Those of IEEE 1800-2017, and a few more that Icarus or Verilator reserves.
_KEYWORDS = """
accept_on alias always always_comb always_ff always_latch and assert assign assume automatic before
begin bind bins binsof bit bool break buf bufif0 bufif1 byte case casex casez cell chandle checker
class clocking cmos config const constraint context continue cover covergroup coverpoint cross
deassign default defparam design disable dist do edge else end endcase endchecker endclass
endclocking endconfig endfunction endgenerate endgroup endinterface endmodule endpackage
endprimitive endprogram endproperty endsequence endspecify endtable endtask enum event eventually
expect export extends extern final first_match for force foreach forever fork forkjoin function
generate genvar global highz0 highz1 if iff ifnone ignore_bins illegal_bins implements implies
import incdir include initial inout input inside instance int integer interconnect interface
intersect join join_any join_none large let liblist library local localparam logic longint
macromodule mailbox matches medium modport module nand negedge nettype new nexttime nmos nor
noshowcancelled not notif0 notif1 null or output package packed parameter pmos posedge primitive
priority process program property protected pull0 pull1 pulldown pullup pulsestyle_ondetect
pulsestyle_onevent pure rand randc randcase randsequence rcmos real realtime ref reg reject_on
release repeat restrict return rnmos rpmos rtran rtranif0 rtranif1 s_always s_eventually s_nexttime
s_until s_until_with scalared semaphore sequence shortint shortreal showcancelled signed small soft
solve specify specparam static string strong strong0 strong1 struct super supply0 supply1
sync_accept_on sync_reject_on table tagged task this throughout time timeprecision timeunit tran
tranif0 tranif1 tri tri0 tri1 triand trior trireg type typedef union unique unique0 unsigned until
until_with untyped use uwire var vectored virtual void wait wait_order wand weak weak0 weak1 while
wildcard wire with within wone wor wreal xnor xor
"""
KEYWORDS = frozenset(_KEYWORDS.split())
_NOT_IN_NAMES = re.compile(r"[^A-Za-z0-9]+")
_PLAIN = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def identifier(text: str) -> str:
    """`text` as letters, digits and single underscores."""
    name = _NOT_IN_NAMES.sub("_", text).strip("_")
    return name if name[:1].isalpha() else f"n{name}"


def escaped(name: str) -> str:
    """A name that must stay as it is, such as a port's."""
    return name if _PLAIN.fullmatch(name) and name not in KEYWORDS else f"\\{name} "


def literal(number: int, width: int) -> str:
    if width == 1:
        return f"1'b{number}"
    return f"{width}'d{number}" if number < 1 << 12 else f"{width}'h{number:x}"


def vector(width: int, first: int = 0) -> str:
    """The range in a declaration, with a space after it, or nothing for a single bit."""
    return f"[{first + width - 1}:{first}] " if width > 1 else ""


def parameter_value(value: Any) -> str:
    if isinstance(value, Const):
        return literal(value.value % 2 ** len(value), len(value))
    if isinstance(value, int):
        return str(int(value)) if value < 2**31 else literal(value, value.bit_length())
    return json.dumps(value)


def attributes(values: Mapping[str, Any]) -> str:
    """What goes before a declaration."""
    return "".join(f"(* {escaped(key)} = {parameter_value(v)} *) " for key, v in values.items())


def indented(lines: Iterable[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def wrapped(line: str) -> str:
    """A statement, on as many lines as it needs."""
    if len(line) <= LINE_WIDTH:
        return line
    indent = " " * (len(line) - len(line.lstrip()) + 4)
    return textwrap.fill(
        line, LINE_WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )
