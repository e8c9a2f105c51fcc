from dataclasses import replace

import numpy as np
import pytest

from support.core_bench import fold
from support.formal.solver import Proof
from tritbm import TernaryNetwork
from tritbm.layers import TernaryLayer
from tritbm_hw.core import Core
from tritbm_hw.streams.queue import Splitter


def layer(*rows, activation="sigmoid"):
    """A layer from the codes of each input. Each unit has its own scale and bias."""
    codes = np.array([["-0+".index(code) - 1 for code in row] for row in rows])
    units = np.arange(codes.shape[1])
    return TernaryLayer(codes, 7.3 - 1.9 * units, 0.7 * units - 1.1, activation)


PARALLEL = fold(TernaryNetwork([layer("+-", "-0", "0+")]), (2,), in_bytes=1, out_bytes=1)
DETECTOR = TernaryNetwork(
    [layer("+", "-", activation="relu")], [layer("+-", activation="relu")], threshold=20_000
)
STEPPED = TernaryLayer(
    [[13, -4], [-7, 2], [1, 9]],
    [1, 1],
    [0, 0],
    levels=5,
    input_levels=3,
    thresholds=np.array([[-9, -8], [0, 3], [1, 3], [20, 99]]),
)
CORES = {
    "one lane a unit": PARALLEL,
    "two taps, two scale units, two passes, partial wide beats": fold(
        TernaryNetwork([layer("+0-", "-+0", "000", "0-0", "00+")]),
        (2, 2, 2),
        in_bytes=4,
        out_bytes=2,
    ),
    "one lane, loaded weights, identity outputs": fold(
        TernaryNetwork([layer("+-", "-0", activation="identity")]),
        (1, 1, 1, True),
        in_bytes=2,
        out_bytes=3,
    ),
    "a classifier of two layers": fold(
        TernaryNetwork(
            [layer("+0", "0-"), layer("+-0", "0+-", activation="identity")], classes=range(3)
        ),
        (2, 1, 2),
        (2, 2),
        in_bytes=1,
        out_bytes=1,
    ),
    "one-bit inputs, counted in two tables and two passes": fold(
        TernaryNetwork([replace(layer("+-", "-0", "-+", "0-", "+-"), levels=2, input_levels=2)]),
        (1, 4),
        in_bytes=4,
    ),
    "an anomaly detector of ReLU units, which flags far-out inputs": fold(
        replace(DETECTOR.plan, far_out_score=2**17), (1,), (2,), in_bytes=1, out_bytes=4
    ),
    "three trits, three levels in and five out, by thresholds": fold(
        TernaryNetwork([STEPPED]), (1, 2), in_bytes=2, out_bytes=1
    ),
}


QUICKEST = list(CORES)[-1:]


@pytest.mark.parametrize(
    "design",
    [
        pytest.param(design, id=name, marks=() if name in QUICKEST else pytest.mark.thorough)
        for name, design in CORES.items()
    ],
)
def test_the_core_meets_its_specification_for_all_inputs_stalls_and_resets(design, tmp_path):
    proof = Proof(Core(design), design.plan, tmp_path)
    assert proof.base() is None
    assert proof.step() is None
    assert proof.answers_within(70)


def test_the_proof_fails_for_a_core_with_one_wrong_offset_bit(tmp_path):
    (right,) = PARALLEL.plan.layers
    wrong = replace(PARALLEL.plan, layers=(replace(right, offsets=right.offsets ^ [0, 1]),))
    assert Proof(Core(replace(PARALLEL, plan=wrong)), PARALLEL.plan, tmp_path).step()


def test_the_proof_fails_for_a_core_that_withdraws_a_stalled_beat(tmp_path, monkeypatch):
    patient = Splitter.elaborate

    def impatient(self, platform):
        m = patient(self, platform)
        with m.If(self.m_axis.tvalid & ~self.m_axis.tready):
            m.d.sync += self.m_axis.tvalid.eq(0)
        return m

    monkeypatch.setattr(Splitter, "elaborate", impatient)
    assert Proof(Core(PARALLEL), PARALLEL.plan, tmp_path).step().startswith("specification.py")
