"""Small delay files, written as nextpnr writes them. Delays are in ps."""

from tritbm_hw.chips.sdf import Delays


def _edges(ps):
    return f"(1:2:{ps}) (0:1:{ps // 2})"


def cell(kind, name, arcs=(), setups=()):
    lines = [f'(CELL\n(CELLTYPE "{kind}")\n(INSTANCE {name})']
    lines += [f"(IOPATH {source} {output} {_edges(ps)})" for source, output, ps in arcs]
    lines += [f"(SETUPHOLD (posedge {pin}) (posedge CLK) (1:2:{ps}) (0:0:9))" for pin, ps in setups]
    return "\n".join(lines)


def register(name):
    return cell("DFF", name, [("CLK", "Q", 500)], [("D", 100)])


def delays(cells, wires):
    lines = [f"(INTERCONNECT {source} {sink} {_edges(ps)})" for source, sink, ps in wires]
    return Delays.parse("\n".join(["(TIMESCALE 1ps)", *lines, cell("PLL", "pll"), *cells]))


def clocked(*names):
    return [("pll/OUT", f"{name}/CLK", 300) for name in names]
