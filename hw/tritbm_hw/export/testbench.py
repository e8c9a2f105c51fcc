"""An export's self-checking testbench, its vectors, and the FuseSoC file that runs it."""

from collections.abc import Iterable, Mapping
from functools import cache
from math import floor
from typing import Any

import numpy as np
from jinja2 import Environment
from numpy.typing import NDArray

from tritbm_hw.buses.register_map import LAST_BYTE, WORD_BYTES, Register, StatusBit
from tritbm_hw.design import Checkpoint, Design
from tritbm_hw.export.vectors import choose_vectors
from tritbm_hw.export.wrapper import Wrapper
from tritbm_hw.templating import source_templates
from tritbm_hw.verilog import HEADER
from tritbm_hw.verilog.syntax import vector

# Odd, so that no change to a single value leaves a checksum as it was.
_CHECKSUM_FACTOR = 0x01000193
# Verilator reads a missing file as zeros, which might pass, so each file ends in this.
_END_MARK = 0xA5
FUSESOC_HEADER = f"CAPI=2:\n#{HEADER.removeprefix('//')}"


def testbench_files(name: str) -> list[str]:
    """The bench, its packets, and the checksums of the layers' work."""
    return [f"{name}_tb.v", f"{name}_tb_packets.hex", f"{name}_tb_probes.hex"]


def fusesoc_file(name: str) -> str:
    return f"{name}.core"


def testbench_sources(
    design: Design, manifest: Mapping[str, Any], wrapper: Wrapper, data: NDArray[Any] | None
) -> dict[str, bytes]:
    """The testbench and the FuseSoC file of the export that `manifest` describes, by name."""
    vectors = choose_vectors(design, data)
    checkpoints = list(design.checkpoints(vectors.sums, vectors.values[1:]))
    answers = design.head_design.encode(vectors.values[-1], vectors.samples)
    layout = "A line a sample: its input bytes, and then the bytes of its answer."
    packets = list(np.hstack([vectors.samples, answers]))
    if vectors.recording is not None:
        layout = "A line for each row of readings, and then one for each answer."
        packets = [*np.ascontiguousarray(vectors.recording, "<i2").view(np.uint8), *answers]
    probe_rows = [
        row for point in checkpoints for row in (point.matters.ravel(), _checksums(point))
    ]
    starts = np.cumsum([0, *map(len, probe_rows)]).tolist()
    bench = (
        _templates()
        .get_template("testbench.v.j2")
        .render(
            manifest,
            header=HEADER.strip(),
            ports=wrapper.ports(design),
            core_path=wrapper.core_path(design),
            samples=len(answers),
            from_data=vectors.from_data,
            lit_percent=floor(1000 * vectors.lit_share) / 10,
            checkpoints=list(zip(checkpoints, starts[::2], starts[1::2], strict=False)),
            probe_words=starts[-1],
            factor=_CHECKSUM_FACTOR,
            end_mark=_END_MARK,
            Register=Register,
            StatusBit=StatusBit,
            last_byte=LAST_BYTE,
            word_bytes=WORD_BYTES,
        )
    )
    texts = [
        bench,
        _hex(layout, packets),
        _hex("For each row of probes: which values count, and each sample's checksum.", probe_rows),
        _templates()
        .get_template("fusesoc.core.j2")
        .render(manifest, header=FUSESOC_HEADER.strip()),
    ]
    names = [*manifest["testbench"], manifest["fusesoc"]]
    return {name: text.encode() for name, text in zip(names, texts, strict=True)}


def _checksums(checkpoint: Checkpoint) -> NDArray[np.uint32]:
    """Each sample's (N,): `checksum * factor + value`, for each value that matters, in 32 bits."""
    masks = np.array([2 ** min(len(wire), 32) - 1 for wire in checkpoint.wires])
    values = (checkpoint.shown & masks)[:, checkpoint.matters].astype(np.uint32)
    factors = np.full(values.shape[1], _CHECKSUM_FACTOR, np.uint32)
    factors[:1] = 1
    return np.asarray(values @ np.cumprod(factors, dtype=np.uint32)[::-1])


def _hex(comment: str, rows: Iterable[NDArray[Any]]) -> str:
    lines = (row.astype(f">u{row.itemsize}").tobytes().hex(" ", row.itemsize) for row in rows)
    return "\n".join([f"{HEADER}// {comment}", *lines, f"{_END_MARK:x}\n"])


@cache
def _templates() -> Environment:
    environment = source_templates("tritbm_hw.export")
    environment.filters["vector"] = vector
    return environment
