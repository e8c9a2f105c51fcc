"""Measures a streaming front end: its size on a board, and its speed beside plain C on PicoRV32.

    python bench/front_end.py MODEL RECORDING [--board icebreaker] [--answers 3]

The size is what nextpnr packs of the front end alone. The cycles are simulated, and are those of
`push` for a stride of raw rows and its answer, after the first. No physical board is involved.
"""

import json
import sys
from argparse import ArgumentParser
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tritbm.text import table
from tritbm_hw import Accelerator, export_c
from tritbm_hw.chips.tools import YOSYS
from tritbm_hw.packets import expected_packets
from tritbm_hw.streaming.front_end import FrontEnd
from tritbm_hw.streaming.recordings import read_recordings
from tritbm_hw.verilog import component_verilog
from tritbm_sim.soc import SimulatedSoc

FIRMWARE = """
#include "soc.h"
#ifdef PLAIN
#include "model.h"
static model_stream state;
#else
#include "model_driver.h"
static model_device state;
#endif

int main(void) {
    int16_t row[MODEL_COLUMNS];
    uint8_t packet[MODEL_PACKET_BYTES];
    uint32_t rows, cycles = 0;
#ifndef PLAIN
    if (model_open(&state, SOC_ACCELERATOR)) return 1;
#endif
    for (soc_receive(&rows, sizeof rows); rows > 0; rows--) {
        soc_receive(row, sizeof row);
        const uint32_t start = soc_cycles();
        const int answers = model_push(&state, row, packet);
        cycles += soc_cycles() - start;
        if (answers < 0) return 2;
        if (!answers) continue;
        soc_send(cycles);
        for (size_t i = 0; i < sizeof packet; i++) soc_send(packet[i]);
        cycles = 0;
    }
    return 0;
}
"""


def packed_size(accelerator, folder):
    design, board = accelerator.design, accelerator.board
    family, front_end = board.family, FrontEnd(design.stream, design.core)
    (folder / "front.v").write_text(component_verilog(front_end, "front"))
    script = ["hierarchy -top front", *family.synthesis(board.part), "write_json front.json", ""]
    (folder / "front.ys").write_text("\n".join(script))
    YOSYS.run(["-q", "-s", "front.ys", "front.v"], folder)
    packing = ["--json", "front.json", "--pack-only", "--write", "packed.json"]
    family.router.run([*family.part_arguments(board.part), *packing], folder)
    (module,) = json.loads((folder / "packed.json").read_text())["modules"].values()
    return family.used(Counter(cell["type"] for cell in module["cells"].values()))


def cycles_an_answer(accelerator, rows, folder):
    """For the accelerator, and then for plain C. Exits if either differs from Python."""
    design = accelerator.design
    core = accelerator.export(folder / "rtl", "model", bus="axi-lite")
    counts = design.stream.counts_per_unit or None
    plain = export_c(
        accelerator.network, folder / "model.c", streaming=True, counts_per_unit=counts
    )
    soc, expected = (
        SimulatedSoc(folder, core),
        expected_packets(design, design.stream.windows(rows)),
    )
    data = len(rows).to_bytes(4, "little") + rows.astype("<i2").tobytes()
    for files, flags in [(core.driver, []), ((plain.source, plain.header), ["-DPLAIN"])]:
        sources = {file.name: file.read_text("utf-8") for file in files} | {"main.c": FIRMWARE}
        sent = soc.run(sources, data, flags).reshape(len(expected), -1)
        if not np.array_equal(sent[:, 1:], expected):
            sys.exit("The answers differ from Python's.")
        yield sent[1:, 0].mean()


def main():
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model")
    parser.add_argument("recording")
    parser.add_argument("--board", default="icebreaker")
    parser.add_argument("--counts-per-unit", type=float)
    parser.add_argument("--answers", type=int, default=3, help="how many to time")
    args = parser.parse_args()

    counts = args.counts_per_unit
    accelerator = Accelerator(args.model, args.board, streaming=True, counts_per_unit=counts)
    design = accelerator.design
    rows = read_recordings(args.recording, accelerator.network, design.stream)[0]
    rows = rows[: design.stream.rows.rows_for(args.answers + 1)]
    with TemporaryDirectory() as size, TemporaryDirectory() as speed:
        packed = packed_size(accelerator, Path(size)).by_name()
        fast, slow = cycles_an_answer(accelerator, rows, Path(speed))
    guessed = design.front_end_resources(accelerator.board.family).by_name()
    sizes = [[name, f"{packed[name]:,}", f"{guessed[name]:,}"] for name in packed]
    print(
        accelerator, table([["Front end", "Packed", "Estimated"], *sizes]), sep="\n\n", end="\n\n"
    )
    cycles = [["Accelerator on axi-lite", f"{fast:,.0f}"], ["Plain C", f"{slow:,.0f}"]]
    print(table([["On PicoRV32", "Cycles an answer"], *cycles]))
    print(f"From raw readings, the accelerator is {slow / fast:.0f} times as fast.")


if __name__ == "__main__":
    main()
