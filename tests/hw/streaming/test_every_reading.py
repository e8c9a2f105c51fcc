"""All 65,536 readings of each column, in gateware and in C, against `to_bytes`."""

import subprocess
from dataclasses import replace

import numpy as np
import pytest

from support.c_programs import SANITIZERS, STRICT, compile_c
from support.models import random_network
from support.streams import CURVES, LINES, recording, windowed
from tritbm.encoding import InputFormat, Window
from tritbm.encoding.ranges import BYTE_RANGE
from tritbm.encoding.sound import FilterBank
from tritbm.layers import TernaryLayer
from tritbm.network import TernaryNetwork
from tritbm_hw import Accelerator, export_c
from tritbm_sim import verify
from tritbm_sim.backends.base import Subject
from tritbm_sim.streaming import verify_stream

pytestmark = pytest.mark.filterwarnings("ignore:the data. clipped")

EVERY = np.arange(-32768, 32768).astype(np.int16)[:, None]

MAIN = """
#include <stdio.h>
#include "model.c"
int main(void) {
    static model_stream stream;
    static model_memory memory;
    int16_t row[MODEL_COLUMNS] = {99};
    uint8_t packet[MODEL_PACKET_BYTES];
    for (int i = 0; i < 3; i++) model_push_in(&stream, row, packet, &memory);
    model_start(&stream);
    while (fread(row, sizeof row, 1, stdin))
        if (model_push(&stream, row, packet)) fwrite(packet, sizeof packet, 1, stdout);
}
"""


def copier(scaling):
    """Its answer is its encoded row."""
    ones = np.ones(len(scaling))
    layer = TernaryLayer(np.eye(len(scaling), dtype=int), ones, 0 * ones, "relu")
    return TernaryNetwork([layer], input_format=InputFormat(scaling=scaling))


def pushed(network, rows, folder, **settings):
    export_c(network, folder / "model.c", streaming=True, **settings)
    (folder / "main.c").write_text(MAIN)
    compile_c("gcc", *STRICT, *SANITIZERS, folder / "main.c", "-o", folder / "program")
    quiet = {"ASAN_OPTIONS": "detect_leaks=0"}
    done = subprocess.run(
        [folder / "program"], input=rows.tobytes(), capture_output=True, env=quiet
    )
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout


@pytest.mark.parametrize(("scaling", "counts"), [(CURVES, 1), (LINES, [30, 0.7])])
def test_c_encodes_every_reading(scaling, counts, tmp_path):
    network, rows = copier(scaling), EVERY.repeat(len(scaling), 1)
    expected = network.to_bytes(rows / counts)
    assert pushed(network, rows, tmp_path, counts_per_unit=counts) == expected.tobytes()


@pytest.mark.thorough
@pytest.mark.parametrize(("scaling", "counts"), [(CURVES, 1), (LINES, [30, 0.7])])
def test_the_verilog_encodes_every_reading(scaling, counts):
    network, rows = copier(scaling), EVERY.repeat(len(scaling), 1)
    design = Accelerator(network, streaming=True, counts_per_unit=counts, in_bytes=6).design
    assert np.array_equal(design.stream.windows(rows), network.to_bytes(rows / counts))
    found = verify_stream(Subject(design), [rows], "verilator", False, 0, 0)
    assert (found.failure, found.windows) == (None, 65_536)


@pytest.mark.parametrize(("length", "stride"), [(5, 2), (2, 7)])
def test_c_answers_each_window(length, stride, tmp_path):
    network = windowed(length, stride)
    rows = recording(network, 60)
    assert pushed(network, rows, tmp_path) == network.transform_fixed(rows).astype("<i4").tobytes()


def listener():
    bank = FilterBank.mel()
    known = InputFormat(sound=bank, window=Window(2), shape=(2, bank.bands), value_range=BYTE_RANGE)
    return replace(random_network(2 * bank.bands, 3, head="int32"), input_format=known)


def noise(samples):
    loudness = np.geomspace(3, 30_000, samples)
    return (np.random.default_rng(0).uniform(-1, 1, samples) * loudness).astype(np.int16)


def test_c_answers_each_window_of_sound(tmp_path):
    network, sound = listener(), noise(2000)
    assert (
        pushed(network, sound, tmp_path) == network.transform_fixed(sound).astype("<i4").tobytes()
    )


@pytest.mark.thorough
def test_a_core_for_sound_passes_verify():
    network, sound = listener(), noise(2000)
    found = verify(Accelerator(network, streaming=True, in_bytes=2), sound, stress_cycles=1)
    assert found.ok, found
    assert np.array_equal(found.measured.outputs, network.transform_fixed(sound))
