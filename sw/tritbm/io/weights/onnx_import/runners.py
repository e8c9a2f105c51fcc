"""Checks what was traced against the file's own runner, if that is installed."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritbm.io.weights import checking
from tritbm.io.weights.onnx_import.graph import Graph
from tritbm.io.weights.tensors import Tensor
from tritbm.notices import Notify

Runner = Callable[[NDArray[Any]], list[Any]]

_MOST_INPUTS = 1 << 24


def check_against_runner(graph: Graph, outputs: dict[str, Tensor], report: Notify) -> None:
    package, name = ("qonnx", "qonnx") if graph.is_qonnx else ("onnxruntime", "ONNX Runtime")
    if find_spec(package) is None:
        return
    start: Tensor = graph.values[graph.input_name]
    if start.batch * start.size > _MOST_INPUTS:
        report(f"the import is not checked, as its batch of {start.batch:,} is too large to run.")
        return
    outlines = [graph.outline(output) for output in outputs.values()]
    batches = -(-checking.SAMPLES // start.batch)
    given, samples = checking.file_inputs(outlines[0], batches * start.batch)

    def run_batches() -> list[list[Any]]:
        run = (_qonnx if graph.is_qonnx else _onnx_runtime)(graph, list(outputs))
        return [run(batch.reshape(start.batch_shape)) for batch in np.split(given, batches)]

    if (results := checking.run_runner(run_batches, name, report)) is None:
        return
    for output, outline, *theirs in zip(outputs.values(), outlines, *results, strict=True):
        if np.isfinite(ours := outline.run(samples[: checking.SAMPLES])).all():
            rows = _rows(output, theirs, len(samples))[: checking.SAMPLES]
            is_coarse = outline.is_quantised or outline.input_type == np.float16
            tolerance = checking.COARSE_TOLERANCE if is_coarse else checking.TOLERANCE
            wrong = checking.wrong_answers(output, outline, ours, rows, tolerance)
            checking.require_agreement(outline, wrong, name)


def _rows(output: Tensor, batches: list[Any], samples: int) -> NDArray[Any]:
    if isinstance(batches[0], list) and output.classes is not None:
        batches = [[[row[name] for name in output.classes] for row in rows] for rows in batches]
    return np.concatenate([np.ravel(batch) for batch in batches]).reshape(samples, -1)


def _onnx_runtime(graph: Graph, names: list[str]) -> Runner:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    # Its fused 8-bit kernels overflow on some processors, which is no fault of the file's.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(graph.path, options, ["CPUExecutionProvider"])
    return lambda batch: session.run(names, {graph.input_name: batch})


def _qonnx(graph: Graph, names: list[str]) -> Runner:
    from qonnx.core.modelwrapper import ModelWrapper
    from qonnx.core.onnx_exec import execute_onnx

    model = ModelWrapper(str(graph.path))
    # It wants every tensor's shape, which the trace has and its own inference often lacks.
    for name, value in graph.values.items():
        if model.get_initializer(name) is None:
            dtype = np.dtype(np.float32) if isinstance(value, Tensor) else value.dtype
            if isinstance(value, Tensor) and value.holds == "labels":
                dtype = np.dtype(np.int64)
            element = graph.onnx.helper.np_dtype_to_tensor_dtype(dtype)
            model.set_tensor_shape(name, list(getattr(value, "batch_shape", value.shape)), element)

    def run(batch: NDArray[Any]) -> list[Any]:
        results = execute_onnx(model, {graph.input_name: batch})
        return [results[name] for name in names]

    return run
