"""Real compilers' builds pass the self-test in emulators, within what the header states."""

import re
from dataclasses import replace

import numpy as np
import pytest

from support.c_programs import STRICT
from support.graphs import random_graph
from support.microcontrollers import COMPILERS, run_on, run_on_avr
from support.mlperf_shapes import resnet
from support.models import random_network
from tritbm.encoding import ImageSize, InputFormat
from tritbm.encoding.curves import Curve, Curves
from tritbm.layers import Convolution, OutputScale, TernaryLayer
from tritbm.network import TernaryNetwork
from tritbm_hw import export_c

CURVES = Curves((Curve.through([-3, 0.1, 200], [0, 41, 255]), Curve.straight(0.3, 7)) * 2)
TABLE = InputFormat(scaling=CURVES)
SELF_TEST = '#include "m.h"\nuint32_t entry(void) { return (uint32_t)m_self_test(); }\n'

NETWORKS = {
    "table": lambda: replace(random_network(4, 256, 32, 3, head="class"), input_format=TABLE),
    "graph": lambda: random_graph(2, "int32", blocks=5, most_side=4, trits=3),
}
MORE = {
    "tiny": lambda: random_network(3, 2, head="class"),
    "features": lambda: random_network(21, 18, 7, levels=3, input_levels=5),
    "detector": lambda: random_network(11, 4, 11, head="score", trits=5),
    "deep": lambda: random_network(*[9] * 14, head="class", trits=6),
    "contrast": lambda: replace(
        random_network(20, 2), input_format=InputFormat(image_size=ImageSize(5, 4), contrast=3)
    ),
    "regressor": lambda: replace(
        random_network(4, 9, 2, head="int32", trits=6),
        input_format=TABLE,
        targets=("wear", "life"),
        output_scale=OutputScale([1e-7, 3e5], [0.1, -7e6]),
    ),
    **{
        f"graph{seed}": lambda seed=seed: random_graph(seed, blocks=5, most_side=4, trits=seed)
        for seed in (1, 4, 6)
    },
}
CASES = [
    *(pytest.param(make, id=name) for name, make in NETWORKS.items()),
    *(pytest.param(make, id=name, marks=pytest.mark.thorough) for name, make in MORE.items()),
]


def check(run, export, for_avr=False, is_for_size=True):
    """What is stated is enough, and not much more than that."""
    header = export.header.read_text()
    flash, stack = (
        int(re.findall(rf"M_{what}_BYTES (\d+)", header)[for_avr]) for what in ("FLASH", "STACK")
    )
    assert run.result == 0
    assert stack - 900 < run.stack - export.inputs - export.packet_bytes <= stack
    assert not is_for_size or flash / 3 < run.flash <= flash


@pytest.mark.parametrize("cpu", COMPILERS)
@pytest.mark.parametrize(
    "make", [*CASES, pytest.param(lambda: resnet(3), id="resnet", marks=pytest.mark.thorough)]
)
def test_a_32_bit_build_keeps_within_its_header(tmp_path, make, cpu):
    export = export_c(make(), tmp_path / "m.c")
    for level in ("-Os", "-O2"):
        run = run_on(cpu, tmp_path, SELF_TEST, export.source, level, *STRICT)
        check(run, export, is_for_size=level == "-Os")
        assert run.variables == 0


@pytest.mark.parametrize("make", CASES)
def test_an_avr_runs_it_with_its_tables_in_flash(tmp_path, make):
    network = make()
    export = export_c(network, tmp_path / "m.c")
    run = run_on_avr(tmp_path, SELF_TEST, export.source, *STRICT)
    check(run, export, for_avr=True)
    # Each class has a pointer and a name of one character.
    assert run.variables <= 4 * len(network.classes or ())


def test_an_avr_gives_pythons_bytes_for_readings(tmp_path):
    """Its double has 32 bits, and its int 16."""
    network = replace(random_network(4, 9, 4), input_format=TABLE)
    raw = np.float32([[0.1, 3.65, -2.999, 6.99]])
    export = export_c(network, tmp_path / "m.c")
    firmware = f"""#include "m.h"
        uint32_t entry(void) {{
            const float raw[] = {{{", ".join(map(repr, raw[0].tolist()))}}};
            union {{ uint8_t packet[4]; uint32_t word; }} answer;
            uint8_t inputs[4];
            if (m_encode(raw, inputs)) return 0;
            m_run(inputs, answer.packet);
            return answer.word;
        }}"""
    found = run_on_avr(tmp_path, firmware, export.source).result
    assert found.to_bytes(4, "little") == network.transform_fixed(raw).tobytes()


@pytest.mark.parametrize("cpu", COMPILERS)
@pytest.mark.parametrize("least", [-16, pytest.param(-17, marks=pytest.mark.thorough)])
def test_products_that_share_a_multiplication_never_overflow(tmp_path, cpu, least):
    """From −17 on, eight codes times 255 no longer fit 16 bits."""
    codes = np.tile([[least, 15, least, 15], [least, 15, 15, least]], (8, 1))
    geometry = Convolution((1, 2, 16))
    layer = TernaryLayer(codes, [1 / 64] * 4, [0.0] * 4, "identity", geometry=geometry)
    export = export_c(TernaryNetwork([layer]), tmp_path / "m.c")
    expected = codes.sum(axis=0) * 4096 // 64
    firmware = f"""#include "m.h"
        uint32_t entry(void) {{
            static const uint8_t inputs[] = {{{"255," * 32}}};
            static const int32_t expected[] = {{{", ".join(map(str, expected))}}};
            int32_t found[8];
            uint32_t right = 0;
            m_run(inputs, (uint8_t *)found);
            for (int at = 0; at < 8; at++) right += found[at] - expected[at % 4] + 16u <= 32;
            return right;
        }}"""
    assert run_on(cpu, tmp_path, firmware, export.source, "-O2").result == 8
