"""The image that a core takes on `w_axis`: a run of sections, each of them rows of bytes."""

import hashlib
import zlib
from collections.abc import Sequence
from math import ceil

import numpy as np

from tritbm.fixed.plan import ARITHMETIC_VERSION, NetworkPlan
from tritbm.samples import Bytes
from tritbm_hw.design import STAMP_BYTES
from tritbm_hw.folded.forms import form_of
from tritbm_hw.folded.layer import LayerDesign
from tritbm_hw.heads import ScoreHead, design_head
from tritbm_hw.reloading import describe_shape

SHAPE_BYTES = 8
# A reloadable image's first sections state its shape and its model.
HEADER_SECTIONS = 2


def image_sections(plan: NetworkPlan, layers: Sequence[LayerDesign]) -> list[Bytes]:
    return (_model_sections if plan.reloadable else _code_sections)(plan, layers)


def join(sections: Sequence[Bytes]) -> bytes:
    return b"".join(rows.tobytes() for rows in sections)


def _code_sections(plan: NetworkPlan, layers: Sequence[LayerDesign]) -> list[Bytes]:
    """The words of every loaded memory, by layer and then by tap, and last the plan's stamp."""
    memories = (a.code_words(tap) for a in layers if a.loaded for tap in range(a.taps))
    return [*memories, column(_stamp(plan))]


def _model_sections(plan: NetworkPlan, layers: Sequence[LayerDesign]) -> list[Bytes]:
    """The header, each layer's codes and then its constants, any alarm level, and their CRC-32."""
    assert plan.model_sha256 is not None
    sections = [column(_shape_hash(plan, layers)), column(bytes.fromhex(plan.model_sha256))]
    for layer in layers:
        form = form_of(layer)
        sections += map(layer.code_words, range(layer.taps))
        for memory, rows in zip(form.memories(), form.contents(), strict=True):
            sections.append(_rows(rows + [0] * (memory.depth - len(rows)), memory.width))
    if isinstance(head := design_head(plan), ScoreHead):
        sections.append(_rows([min(head.alarm_level, 2**head.score_bits - 1)], head.score_bits))
    return [*sections, column(zlib.crc32(join(sections)).to_bytes(4, "little"))]


def _shape_hash(plan: NetworkPlan, layers: Sequence[LayerDesign]) -> bytes:
    """It covers the part of the folding that orders the rows, too."""
    order = [(layer.lanes, layer.taps, layer.scale_units) for layer in layers]
    text = f"{ARITHMETIC_VERSION} {describe_shape(plan)} {order}"
    return hashlib.sha256(text.encode()).digest()[:SHAPE_BYTES]


def _rows(numbers: Sequence[int], bits: int) -> Bytes:
    """Two's complement, low byte first."""
    rows = b"".join((number % 2**bits).to_bytes(ceil(bits / 8), "little") for number in numbers)
    return np.frombuffer(rows, np.uint8).reshape(len(numbers), -1)


def column(content: bytes) -> Bytes:
    return np.frombuffer(content, np.uint8)[:, None]


def _stamp(plan: NetworkPlan) -> bytes:
    """Tells apart models with equal loaded codes, whose other integers lie in the Verilog."""
    digest = hashlib.sha256(f"{plan.threshold} {plan.far_out_score}".encode())
    for layer in plan.layers:
        digest.update(f"{layer.activation} {layer.takes} {layer.gives}".encode())
        for integers in layer.integers():
            digest.update(np.ascontiguousarray(integers, "<i8").data)
    return digest.digest()[:STAMP_BYTES]
