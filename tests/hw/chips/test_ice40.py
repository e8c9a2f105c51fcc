"""The paths through an iCE40's multipliers, which nextpnr does not time."""

import pytest

from support.delays import cell, clocked, delays, register
from tritbm_hw.chips.ice40 import Ice40
from tritbm_hw.chips.paths import critical_paths

CLOCK_TO_OUTPUT, MULTIPLY = 4.24, 9.05


@pytest.mark.parametrize(("a_registered", "operands_ns"), [("1", CLOCK_TO_OUTPUT), ("0", 7.5)])
def test_a_path_adds_the_operands_the_multiplier_the_wire_and_the_setup(a_registered, operands_ns):
    registers = {"A_REG": a_registered, "B_REG": "1", "C_REG": "0", "D_REG": "0"}
    dsp = cell("ICESTORM_DSP", "times_DSP", [("CLK", "O_0", 100)], [("A_3", 100), ("B_0", 100)])
    wires = [
        ("sum/Q", "times_DSP/A_3", 7000),
        ("rom/Q", "times_DSP/B_0", 15_000),
        ("times_DSP/O_0", "product/D", 5000),
        *clocked("sum", "rom", "times_DSP", "product"),
    ]
    routed = delays([dsp, *map(register, ["sum", "rom", "product"])], wires)
    Ice40().complete_delays(routed, {"times": {"parameters": registers}})
    (path,) = critical_paths(routed)
    assert path.end == "product"
    assert path.fmax_mhz == pytest.approx(1000 / (operands_ns + MULTIPLY + 5 + 0.1))
