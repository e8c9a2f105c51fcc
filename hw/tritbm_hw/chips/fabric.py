"""A family's tables and carry chains, for a core that has done its own mapping."""

from collections.abc import Callable
from dataclasses import dataclass

# The core as Yosys has read it, in which this attribute marks the cells that the core maps itself.
UNMAPPED, OWN_CELL = "unmapped.json", "own_cell"

# Verilog writes a table as a constant shifted by its inputs. Yosys would make multiplexers of that.
_TABLE = r"""(* techmap_celltype = "$shr $shiftx" *)
module _table (A, B, Y);
  parameter A_SIGNED = 0, B_SIGNED = 0, A_WIDTH = 1, B_WIDTH = 1, Y_WIDTH = 1;
  parameter [15:0] _TECHMAP_CONSTVAL_A_ = 0;
  input [A_WIDTH-1:0] A;
  input [B_WIDTH-1:0] B;
  output [Y_WIDTH-1:0] Y;
  localparam [15:0] TABLE = _TECHMAP_CONSTVAL_A_;
  wire [3:0] i = B;
  wire o;
  assign Y = o;
  %s
endmodule"""

# Yosys would also merge adders that follow one another, into trees that are twice as large.
_ADDER = r"""(* techmap_celltype = "$add $sub" *)
module _adder (A, B, Y);
  parameter A_SIGNED = 0, B_SIGNED = 0, A_WIDTH = 1, B_WIDTH = 1, Y_WIDTH = 1;
  parameter _TECHMAP_CELLTYPE_ = "";
  input [A_WIDTH-1:0] A;
  input [B_WIDTH-1:0] B;
  output [Y_WIDTH-1:0] Y;
  localparam [0:0] SUBTRACTS = _TECHMAP_CELLTYPE_ == "$sub";
  wire [Y_WIDTH-1:0] a = {{Y_WIDTH{A_SIGNED && A[A_WIDTH-1]}}, A};
  wire [Y_WIDTH-1:0] b = {{Y_WIDTH{B_SIGNED && B[B_WIDTH-1]}}, B};
  %s
endmodule"""

_ANY_CHAIN = r"""wire [Y_WIDTH-1:0] x, co;
  \$alu #(.A_SIGNED(0), .B_SIGNED(0),
    .A_WIDTH(Y_WIDTH), .B_WIDTH(Y_WIDTH), .Y_WIDTH(Y_WIDTH))
    _TECHMAP_REPLACE_ (.A(a), .B(b), .CI(SUBTRACTS), .BI(SUBTRACTS), .X(x), .Y(Y), .CO(co));"""


@dataclass(frozen=True)
class Speed:
    """What a wired core's stages are cut for.

    Attributes
    ----------
    clock_mhz : the clock that it is made for, unless one is asked for.
    register_ns, table_ns : the delay of a stage's registers, and of each table with its wire.
    """

    clock_mhz: float
    register_ns: float
    table_ns: float

    def tables_in_a_cycle(self, clock_mhz: float) -> int:
        return max(1, int((1000 / clock_mhz - self.register_ns) / self.table_ns))


@dataclass(frozen=True)
class Fabric(Speed):
    """What a wired core needs to know of a family.

    Attributes
    ----------
    chain_luts : the size of an adder, from its bits and whether it subtracts.
    table : Verilog for the cell that drives `o` with bit number `i` of `TABLE`.
    chain : Verilog for the cells that drive `Y` with `a + b`, or `a - b` if `SUBTRACTS`.
    """

    chain_luts: Callable[[int, bool], int]
    table: str
    chain: str = _ANY_CHAIN

    def mapping(self, cells: str) -> list[str]:
        """Yosys's commands that make the selection `cells` into the family's own, one for one.

        They leave `UNMAPPED`, to check the result against.
        """
        rules = f"{_TABLE % self.table}\n{_ADDER % self.chain}"
        return [
            "proc",
            "flatten",
            "opt_clean",
            f"wreduce {cells}",
            f"setattr -set {OWN_CELL} 1 {cells}",
            f"json -o {UNMAPPED} {cells} %m",
            f"write_file fabric.v <<END\n{rules}\nEND",
            f"techmap -max_iter 1 -map fabric.v {cells}",
        ]
