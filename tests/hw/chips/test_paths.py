"""The audit of a delay file, and its slowest paths, against sums by hand."""

import pytest

from support.delays import cell, clocked, delays, register
from tritbm.errors import ToolFailedError
from tritbm_hw.chips.paths import CriticalPath, audit, critical_paths
from tritbm_hw.chips.sdf import Delays

ARCS = [("A", "F", 1000), ("B", "F", 200)]


def through_a_lut(arcs=ARCS, second="b/Q"):
    cells = [*map(register, "abc"), cell("LUT", r"lut\$1", arcs), cell("GND", "zero")]
    wires = [("a/Q", r"lut\$1/A", 400), (second, r"lut\$1/B", 2000), (r"lut\$1/F", "c/D", 50)]
    return cells, [*wires, *clocked("a", "b"), ("pll/OUT", "c/CLK", 450)]


def test_the_slowest_path_adds_cells_wires_and_setup_less_the_clocks_skew():
    expected = CriticalPath(
        "b", "c", logic_ns=0.8, routing_ns=1.9
    )  # 0.5 + 0.2 + 0.1; 2 + 0.05 − 0.15
    assert critical_paths(delays(*through_a_lut())) == [expected]


def test_each_clock_is_timed_alone_and_the_busiest_comes_first():
    cells, wires = through_a_lut()
    slow = [("pad/O", "x/CLK", 0), ("x/Q", "x/D", 7000), ("x/Q", "a/D", 90_000)]
    found = critical_paths(delays([*cells, register("x"), cell("IO", "pad")], [*slow, *wires]))
    assert [path.fmax_mhz for path in found] == pytest.approx([1000 / 2.7, 1000 / 7.6])


def test_a_port_whose_clock_and_input_are_tied_to_one_constant_is_on_no_clock():
    cells, wires = through_a_lut()
    idle = [("zero/G", "rom/CLK", 100), ("zero/G", "rom/D", 400)]
    found = critical_paths(delays([*cells, register("rom")], [*idle, *wires]))
    assert [path.end for path in found] == ["c"]


def test_a_pin_with_no_delay_fails_unless_it_is_excused_or_constant():
    audit(delays(*through_a_lut()), [])
    with pytest.raises(ToolFailedError, match=r"1 pin\(s\) of LUT cells, such as lut\$1/B"):
        audit(delays(*through_a_lut(ARCS[:1])), ["LUT/A"])
    audit(delays(*through_a_lut(ARCS[:1])), ["LUT/B"])
    audit(delays(*through_a_lut(ARCS[:1], second="zero/G")), [])


@pytest.mark.parametrize(
    ("middle", "clocks", "pin"),
    [
        (cell("DFF", "b", setups=[("D", 100)]), "abc", "b/Q"),
        (cell("DFF", "b", [("CLK", "Q", 500)]), "abc", "b/D"),
        (register("b"), "ac", "b/D"),
    ],
)
def test_a_register_needs_a_clock_a_setup_time_and_a_delay_to_its_output(middle, clocks, pin):
    wires = [("a/Q", "b/D", 1), ("b/Q", "c/D", 1), *clocked(*clocks)]
    with pytest.raises(ToolFailedError, match=f"such as {pin}"):
        audit(delays([register("a"), middle, register("c")], wires), [])


@pytest.mark.parametrize(
    "text",
    [
        "(TIMESCALE 1ps) (PORT A (1:1:1) (1:1:1))",
        "(TIMESCALE 1ns) (INTERCONNECT a/Q b/D (1:1:1) (1:1:1))",
        "(TIMESCALE 1ps) (INTERCONNECT a/Q b/D (1:1:1) (1:1:1)) (INTERCONNECT a/Q c/D (1))",
    ],
)
def test_a_file_in_another_form_is_refused(text):
    with pytest.raises(ToolFailedError, match="in a new way"):
        Delays.parse(text)
