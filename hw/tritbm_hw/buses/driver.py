"""The C driver of a peripheral: the plain C export, with registers in place of its sums."""

import numpy as np

from tritbm.network import TernaryNetwork
from tritbm_hw.buses.peripheral import core_tag
from tritbm_hw.buses.register_map import LAST_BYTE, MAGIC, Register, StatusBit
from tritbm_hw.c.module import model_pieces, module_files
from tritbm_hw.c.self_test import HASH_FACTOR, HASH_START, hashed
from tritbm_hw.c.text import render_piece
from tritbm_hw.design import Design
from tritbm_hw.streaming.design import StreamingDesign
from tritbm_hw.timing import worst_case
from tritbm_hw.verilog import HEADER


def driver_files(name: str) -> list[str]:
    return [f"{name}_driver.c", f"{name}_driver.h"]


def driver_sources(network: TernaryNetwork, design: Design, name: str) -> dict[str, bytes]:
    """The driver of the module `name`, by file name."""
    image = design.weight_image()
    registers = render_piece(
        "driver",
        name,
        code_bytes=0,
        registers=Register,
        status=StatusBit,
        magic=MAGIC,
        last_byte=LAST_BYTE,
        tag=core_tag(network, design),
        # A poll takes at least a cycle. The rest is for the registers' own delays.
        polls=2 * worst_case(design).latency + 1000,
        image=np.frombuffer(image, np.uint8),
        reloadable=design.reloadable,
        stream=design.stream if isinstance(design, StreamingDesign) else None,
        hash={"start": HASH_START, "factor": HASH_FACTOR, "own": hashed(image)},
    )
    shared, stem = model_pieces(network, design.plan, name), f"{name}_driver"
    return module_files(network, name, stem, HEADER.strip(), shared, [registers], links_as=stem)
