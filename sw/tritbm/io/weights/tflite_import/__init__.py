"""Reads a TFLite file, in floats or in 8 bits."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from tritbm import limits
from tritbm.io.containers.stored import decoding, import_extra
from tritbm.io.weights import checking
from tritbm.io.weights.outline import Outline
from tritbm.io.weights.tflite_import.graph import Graph
from tritbm.io.weights.tflite_import.operators import apply_node
from tritbm.notices import Notify


def outline_tflite(path: Path, report: Notify) -> Outline:
    tflite = import_extra("tflite", path)
    limits.check_loaded_size(path.stat().st_size, str(path))
    with decoding(path):
        graph = Graph(tflite, path.read_bytes())
        outline = Outline.of(graph.trace(apply_node), input_type=graph.dtype(graph.input))
        if find_spec("ai_edge_litert"):
            _check(graph, outline, report)
    return outline


def _check(graph: Graph, outline: Outline, report: Notify) -> None:
    """Compares the values before any softmax, which show more than the class does."""
    batches = -(-checking.SAMPLES // graph.batch)
    given, samples = checking.file_inputs(outline, batches * graph.batch)

    def run() -> list[Any]:
        from ai_edge_litert.interpreter import Interpreter, OpResolverType

        interpreter = Interpreter(
            model_content=graph.content,
            experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
            experimental_preserve_all_tensors=True,
            num_threads=1,
        )
        interpreter.allocate_tensors()
        results = []
        for batch in np.split(given, batches):
            interpreter.set_tensor(graph.input, batch.reshape(graph.shape(graph.input)))
            interpreter.invoke()
            results.append(graph.real(graph.logits, interpreter.get_tensor(graph.logits)))
        return results

    theirs, ours = checking.run_runner(run, "LiteRT", report), outline.run(samples)
    if theirs is not None and np.isfinite(ours).all():
        # With 8-bit weights alone, LiteRT still rounds each layer's inputs as it goes.
        tolerance = checking.COARSE_TOLERANCE if graph.has_8_bits else checking.TOLERANCE
        wrong = checking.wrong_numbers(outline, ours, theirs, tolerance)
        checking.require_agreement(outline, wrong, "LiteRT")
