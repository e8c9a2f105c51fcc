"""Rows over the serial link, and from a CPU."""

import numpy as np
import pandas as pd
import pytest

from support.streams import recording, windowed
from support.wire import Cable
from tritbm.errors import ToolFailedError
from tritbm_hw import Accelerator
from tritbm_hw.boards import driver
from tritbm_hw.boards.driver import connect
from tritbm_hw.boards.protocol import END, Command
from tritbm_sim.board import simulated_board
from tritbm_sim.soc import SimulatedSoc

NETWORK = windowed(5, 2)
ACCELERATOR = Accelerator(NETWORK, streaming=True, lanes=2, in_bytes=4, load_weights=True)
ROWS = recording(NETWORK, 12)
EXPECTED = NETWORK.transform_fixed(ROWS)
PATIENT = 60

FIRMWARE = """
#include "soc.h"
#include "model_driver.h"
int main(void) {
    model_device device;
    int16_t row[MODEL_COLUMNS];
    uint32_t packet[MODEL_PACKET_BYTES / 4];
    for (int recording = 0; recording < 2; recording++) {
        if (model_open(&device, SOC_ACCELERATOR)) return 1;
        for (int at = 0; at < 12; at++) {
            soc_receive(row, sizeof row);
            const int answers = model_push(&device, row, (uint8_t *)packet);
            if (answers < 0) return 2;
            for (int i = 0; i < answers * MODEL_PACKET_BYTES / 4; i++) soc_send(packet[i]);
        }
    }
    return 0;
}
"""


@pytest.fixture(scope="module")
def board():
    with simulated_board(NETWORK, ACCELERATOR.design, "verilator") as port:
        yield port


def test_each_recording_starts_afresh_and_outlasts_the_rows_numbers(board):
    recordings = [ROWS, recording(NETWORK, 300, seed=1)]
    with connect(board, NETWORK, PATIENT) as connection:
        assert np.array_equal(connection.answers(recordings), NETWORK.transform_fixed(recordings))
        assert connection.link.retries == 0


def test_a_request_that_is_sent_twice_enters_the_window_once(board):
    with connect(board, NETWORK, PATIENT) as connection:
        ask = connection.link.ask
        connection.link.ask = lambda *request, **more: (
            ask(*request, **more) and ask(*request, **more)
        )
        assert np.array_equal(connection.run(ROWS), EXPECTED)


@pytest.mark.parametrize("way", ["to_board", "to_host"])
def test_damage_on_the_wire_changes_no_answer(board, way, monkeypatch):
    monkeypatch.setattr(driver, "ATTEMPTS", 500)
    faults = [lambda byte: [], lambda byte: [byte ^ 0x10], lambda byte: [END]]

    def now_and_then(place, byte):
        return bytes(faults[place % 3](byte) if place % 173 == 172 else [byte])

    rows = recording(NETWORK, 60)
    with Cable(board) as cable, connect(cable.port, NETWORK, 0.1) as connection:
        cable.damage(**{way: now_and_then})
        assert np.array_equal(connection.run(rows), NETWORK.transform_fixed(rows))
        assert connection.link.retries > 0


def test_a_reset_within_a_recording_is_an_error(board):
    with connect(board, NETWORK, PATIENT) as connection:
        with pytest.raises(ToolFailedError, match="reset at row 6"):
            connection.run(ROWS, lambda: connection.link.ask(Command.SAMPLE, bytes(1)))


@pytest.mark.thorough
def test_run_gives_what_predict_does(cli):
    network = windowed(3, 2, head="class", levels=2, input_levels=4)
    network.save("model.tritbm")
    pd.DataFrame(recording(network, 40) / 4, columns=list("abc")).to_csv("data.csv", index=False)
    flags = "--streaming", "--wired", "--counts-per-unit", "4,4,1", "--stride", 3
    found = cli("run", "model.tritbm", "data.csv", "--port", "sim", *flags)
    assert found.status == 0, found.err
    assert found.out == cli("predict", "model.tritbm", "data.csv", "--stride", 3).out
    assert len(set(found.out.split())) > 1


@pytest.mark.thorough
def test_the_driver_pushes_rows_on_picorv32(tmp_path):
    export = ACCELERATOR.export(tmp_path / "rtl", "model", bus="wishbone")
    sources = {path.name: path.read_text() for path in export.driver} | {"main.c": FIRMWARE}
    sent = SimulatedSoc(tmp_path, export).run(sources, 2 * ROWS.tobytes(), ["-Wall", "-Werror"])
    assert sent.view(np.int32).tolist() == 2 * EXPECTED.ravel().tolist()
