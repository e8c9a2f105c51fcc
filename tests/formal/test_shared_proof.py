"""A bounded proof: one packet, of any bytes, from any state at power-up, with no stalls."""

import pytest

from support.formal.solver import Proof
from tritbm import TernaryNetwork
from tritbm.layers import Convolution, TernaryLayer
from tritbm_hw.core import Core
from tritbm_hw.shared.array import Array
from tritbm_hw.shared.design import SharedDesign

# Two trits slide over two inputs, with padding before them. Each of two slices takes a position.
SLIDING = Convolution((1, 2, 1), (1, 2), padding=(0, 0, 1, 0))
LAST = TernaryLayer([[1], [-1]], [0.5], [0.5], "relu", input_levels=4)


def first(codes, **place):
    units = len(codes[0])
    return TernaryLayer(codes, [0.2] * units, [0.3] * units, "relu", levels=4, **place)


UNROLLED = TernaryNetwork([first([[4, -2], [0, 4]]), LAST]).plan


def prove(padding, folder):
    layer = first([[-2], [4]], geometry=SLIDING, padding_levels=[padding])
    design = SharedDesign(TernaryNetwork([layer, LAST]).plan, Array(2, 1, 1))
    cycles = max(design.program.restart_cycles, design.program.spans[-1, 1]) + 20
    return Proof(Core(design), UNROLLED, folder).one_packet(2, int(cycles))


@pytest.mark.thorough
def test_a_shared_core_computes_the_unrolled_convolution_for_all_inputs(tmp_path):
    assert prove(0, tmp_path) is None


@pytest.mark.thorough
def test_the_proof_fails_for_a_core_whose_padding_is_one_level_off(tmp_path):
    assert prove(1, tmp_path).startswith("specification.py")
