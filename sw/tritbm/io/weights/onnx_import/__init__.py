"""Reads an ONNX or QONNX graph."""

from dataclasses import replace
from pathlib import Path

from tritbm import limits
from tritbm.errors import InputError
from tritbm.io.containers.stored import decoding, import_extra
from tritbm.io.weights.onnx_import.graph import Graph
from tritbm.io.weights.onnx_import.operators import apply_node
from tritbm.io.weights.onnx_import.runners import check_against_runner
from tritbm.io.weights.outline import SIGMOID, Outline
from tritbm.io.weights.tensors import Tensor
from tritbm.notices import Notify


def outline_onnx(path: Path, report: Notify) -> Outline:
    onnx = import_extra("onnx", path)
    limits.check_loaded_size(path.stat().st_size, str(path))
    with decoding(path):
        graph = Graph(onnx, path)
        outputs = graph.trace(apply_node)
        outline = _outline(graph, outputs)
        check_against_runner(graph, outputs, report)
    return outline


def _outline(graph: Graph, outputs: dict[str, Tensor]) -> Outline:
    """Several outputs must be views of one answer, as a label and its probabilities are."""
    heads = [tensor for tensor in outputs.values() if tensor.holds != "values"]
    values = {
        value.sources[0] if heads and value.step == SIGMOID else value
        for value in (tensor.value for tensor in outputs.values())
    }
    named = [tensor for tensor in heads if tensor.classes is not None]
    names = {tuple(tensor.classes) for tensor in heads if tensor.classes is not None}
    if len(values) > 1 or len(names) > 1:
        raise InputError(
            f"its outputs {', '.join(outputs)} are different results. Export it with one of them."
        )
    outline = graph.outline([*named, *heads, *outputs.values()][0])
    # skl2onnx gives every classifier a label, so what has none is a regressor.
    is_regressor = graph.model.producer_name == "skl2onnx" and not heads
    return replace(outline, answer="numbers") if is_regressor else outline
