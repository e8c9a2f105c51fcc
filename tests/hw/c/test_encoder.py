"""The C encoding equals `to_bytes` on the same floats, under the sanitizers."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from support.c_programs import Program
from support.models import random_network
from tritbm.encoding import ImageSize, InputFormat
from tritbm.encoding.columns import Column
from tritbm.encoding.curves import Curve, Curves
from tritbm.encoding.extent import Extent
from tritbm.encoding.ranges import BYTE_RANGE, Scaling, ValueRange
from tritbm.encoding.windows import Window

COLUMNS = (Column("heat"), Column("on", "flag"), Column("tint", "category", ("red", "blue")))
BENT = Curve.through([-3, -0.5, 0, 1.25, 200], [0, 40, 41, 169, 255], Extent(-90, -3, 200, 290))
FLAG = Curve.straight(0, 1)
TABLE = InputFormat(scaling=Curves((BENT, FLAG, FLAG, FLAG)), columns=COLUMNS)
LINES = Scaling((0, -3.3, 1e-9, 100), (1, 0.7, 2e9, -0.5))
# Far from 0, where integers lose the most; and beyond the offsets and gains that they can hold.
DISTANT = Scaling((-1234.567, 70_001.3, 1e7, 0), (101.3, 3.7, 0.3, 1e-36))
_RNG = np.random.default_rng(0)
# Offsets and gains of every size, as their products round in every way.
_GAINS = _RNG.normal(size=64) * np.exp(_RNG.normal(0, 9, 64))
ASSORTED = Scaling(_RNG.normal(size=64) * np.exp(_RNG.uniform(-40, 12, 64)) / _GAINS, _GAINS)

FORMATS = {
    "assorted": InputFormat(scaling=ASSORTED),
    "tiny": InputFormat(scaling=Scaling((0, 5e-324, -1e-44, 3e-39), (1e45, 5e44, 3e44, -1e40))),
    "planes": InputFormat(scaling=LINES.take([0, 1, 3]), shape=(2, 2, 3), channels_first=True),
    "unit": InputFormat(),
    "by_type": InputFormat(BYTE_RANGE, by_type=True),
    "ranged": InputFormat(ValueRange(-10, 117.5)),
    "lines": InputFormat(scaling=LINES),
    "distant": InputFormat(scaling=DISTANT),
    "straight": InputFormat(scaling=Curves((Curve.straight(-7, 0.3),) * 4)),
    "curves": TABLE,
    "reserved": TABLE.reserving_ends(),
    "edges": InputFormat.stepped([[-np.inf, 0, 1, 2], [0.1, 0, 3, 2.5], [7, 1, np.inf, 99]]),
    "shared_edges": InputFormat.stepped([[-0.5], [0.5]]),
    "windows": replace(TABLE, window=Window(3, 2), typical=(0.3, 1, 0, 1), fills=True),
    "contrast": InputFormat(image_size=ImageSize(5, 4), contrast=3),
    "wide_contrast": InputFormat(scaling=LINES, image_size=ImageSize(1, 4), contrast=10**12 + 1),
    "counts": InputFormat(BYTE_RANGE),
    "words": InputFormat(BYTE_RANGE, columns=COLUMNS),
}


def inputs_of(known):
    if known.image_size or known.shape:
        return int(np.prod(known.image_size or known.shape))
    return max(4, len(known.scaling or ())) * known.rows


NETWORKS = {
    name: replace(random_network(inputs_of(known), 1), input_format=known)
    for name, known in FORMATS.items()
}


def jobs(name, export):
    size = export.inputs
    encode = f"((uint8_t *)out)[{size}] = (uint8_t){name}_encode(in, out)"
    yield f'"{name}", {4 * size}, {size + 1}, {encode}'
    yield f'"clipped {name}", {4 * size}, 1, *(uint8_t *)out = (uint8_t){name}_clipped(in)'


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return Program(tmp_path_factory.mktemp("c"), NETWORKS, jobs)


def readings(inputs):
    """Every place where a byte could round either way, and the floats on both sides of it."""
    rng = np.random.default_rng(0)
    quarters, halves = np.arange(-400, 1200) / 4, np.arange(512) / 510
    values = np.float32([*quarters, *halves, *rng.normal(size=500), 0.1, 0.3, 1e-45, 1e38, -1e38])
    values = np.concatenate([values, np.nextafter(values, np.inf), np.nextafter(values, -np.inf)])
    return np.stack([rng.permutation(values) for _ in range(inputs)], axis=1)


def test_every_encoding_gives_the_bytes_of_python(program, subtests):
    def encoded(name, rows):
        result = program(name, np.float32(rows))
        return result[:, :-1].tolist(), result[:, -1].tolist()

    for name in sorted(FORMATS.keys() - {"counts", "words"}):
        with subtests.test(name):
            network, rows = NETWORKS[name], readings(NETWORKS[name].inputs)
            if network.input_format.fills:
                rows[::7, ::3] = np.nan
            found, refusals = encoded(name, rows)
            shape = network.input_format.shape
            given = rows.reshape(-1, shape[-1], *shape[:-1]) if shape else rows
            assert found == network.to_bytes(given, "clip").tolist()
            assert any(refusals) == (network.input_format.scaling is None)

    for name, line in (("distant", DISTANT), ("assorted", ASSORTED)):
        with subtests.test(f"the floats around each half of the {name} lines"):
            halves = np.float32((np.arange(-1, 257)[:, None] + 0.5) / line.gain + line.offset)
            rows = np.vstack([halves.view("i4") + step for step in range(-9, 10)]).view("f4")
            assert encoded(name, rows)[0] == NETWORKS[name].to_bytes(rows, "clip").tolist()

    with subtests.test("readings outside the training range are counted"):
        rows = np.float32([[-7, 0.3, 0, 0], [-7.1, 0.31, 1e9, -1], [np.nan, np.inf, 0, 0]])
        assert program("clipped straight", rows).ravel().tolist() == [0, 3, 1]
        rows = np.float32([[200, 1, 0, 1], [201, 1, 0, 1], [-3.01, 2, 0, 1]])
        assert program("clipped curves", rows).ravel().tolist() == [0, 1, 2]
        assert not program("clipped edges", np.float32([[-1e9, 1e9, 0, 0]])).any()

    with subtests.test("a model of bytes takes counts, or fractions"):
        for rows in ([[0, 1, 1, 0], [3, 255, 0, 77]], [[0.5, 1, 0, 0.1]]):
            found, refusals = encoded("counts", rows)
            assert found == NETWORKS["counts"].to_bytes(np.float32(rows)).tolist()
            assert not any(refusals)

    with subtests.test("a yes is fully on beside counts"):
        frame = pd.DataFrame({"heat": [1, 200], "on": ["yes", "no"], "tint": ["blue", "red"]})
        found, _ = encoded("words", [[1, 1, 0, 1], [200, 0, 1, 0]])
        assert found == NETWORKS["words"].to_bytes(frame).tolist()

    with subtests.test("what Python refuses is counted"):
        assert encoded("unit", [[np.nan, np.inf, 1.5, 0.2]]) == ([[0, 255, 255, 51]], [3])
        assert encoded("straight", [[np.nan, np.inf, -np.inf, -5]]) == ([[0, 255, 0, 70]], [3])
        assert encoded("reserved", [[-np.inf, np.nan, 0, 1]]) == ([[0, 0, 1, 254]], [2])
        assert encoded("windows", [[np.inf] + [np.nan] * 11])[1] == [1]

    program.check_other_compilers()
