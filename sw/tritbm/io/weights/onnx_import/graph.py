"""Follows a graph node by node: constants are computed, and the input's path is traced."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritbm import limits
from tritbm.errors import InputError
from tritbm.io.weights.onnx_import.quantisers import QUANTISERS
from tritbm.io.weights.outline import Outline
from tritbm.io.weights.tensors import TRACED_BATCH, Tensor, naming, traced

# What exporters use to prepare weights and shapes. None of these loops or draws random numbers.
_FOLDED = re.compile(
    "Abs|Add|Cast|CastLike|Clip|Concat|Constant|ConstantOfShape|Div|Equal|Expand|"
    "Flatten|Gather|Identity|Max|Min|Mul|Neg|Pow|Reciprocal|ReduceL2|ReduceProd|Reshape|Shape|"
    "Slice|Sqrt|Squeeze|Sub|Transpose|Unsqueeze|Where"
)
_STANDARD_DOMAINS = ("", "ai.onnx", "ai.onnx.ml")


@dataclass(frozen=True)
class Node:
    """`inputs` are arrays, `Tensor` tensors or, where one is left out, None."""

    operator: str
    title: str
    inputs: list[Any]
    attributes: dict[str, Any]
    evaluate: Callable[[list[Any]], NDArray[Any]]

    def given(self, index: int, name: str = "", default: Any = None) -> Any:
        """An optional input, which older versions of the operator had as the attribute `name`."""
        value = self.inputs[index] if index < len(self.inputs) else None
        return self.attributes.get(name, default) if value is None else value


def _converted(node: Node) -> NDArray[Any]:
    """Weights to or from whole numbers. The reference evaluator lacks these before version 19."""
    weights, scales = node.inputs[:2]
    if node.attributes.get("block_size") or node.attributes.get("output_dtype"):
        raise InputError(f"its {node.title} has blocks or a type of its own. Quantise by channel.")
    along_axis = (-1, *[1] * (~node.attributes.get("axis", 1) % (weights.ndim or 1)))
    zero_points = node.given(2, default=np.uint8(0))
    scales, zeros = (a.reshape(along_axis if a.size > 1 else ()) for a in (scales, zero_points))
    if node.operator == "DequantizeLinear":
        return np.asarray(
            (weights.astype(np.int64) - zeros.astype(np.int64)) * scales, scales.dtype
        )
    ends = np.iinfo(zeros.dtype)
    return np.asarray((np.rint(weights / scales) + zeros).clip(ends.min, ends.max), zeros.dtype)


class Graph:
    def __init__(self, onnx: Any, path: Path) -> None:
        self.onnx, self.path = onnx, path
        self.model = onnx.load_model_from_string(path.read_bytes())
        graph = self.model.graph
        if not graph.node:
            raise InputError("it has no nodes. Copy or export it again.")
        self.values: dict[str, Any] = {t.name: self._array(t) for t in graph.initializer}
        inputs = [value for value in graph.input if value.name not in self.values]
        if len(inputs) != 1:
            names = ", ".join(value.name for value in inputs)
            raise InputError(f"it has {len(inputs)} inputs ({names}), but must have one.")
        self.input_name, tensor = inputs[0].name, inputs[0].type.tensor_type
        self.input_type = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        self.declared = [dimension.dim_value for dimension in tensor.shape.dim]

    @property
    def is_qonnx(self) -> bool:
        return any(node.op_type in QUANTISERS for node in self.model.graph.node)

    def outline(self, output: Tensor) -> Outline:
        return Outline.of(output, input_type=self.input_type, exact=self.is_qonnx)

    def trace(self, apply: Callable[[Node], tuple[Tensor, ...]]) -> dict[str, Tensor]:
        """Each of the graph's outputs. `apply` says what a node does to traced tensors."""
        waiting = [proto for proto in self.model.graph.node if not self._fold(proto)]
        constants = self.values

        def run(samples: Tensor) -> None:
            self.values = constants | {self.input_name: samples}
            for proto in waiting:
                if not self._fold(proto):
                    node = self._node(proto)
                    with naming(node.title):
                        self.values.update(zip(proto.output, apply(node), strict=False))

        traced(*self._input(waiting), run)
        outputs = {value.name: self.values.get(value.name) for value in self.model.graph.output}
        self._require_used(waiting, set(outputs))
        for name, value in outputs.items():
            if not isinstance(value, Tensor):
                raise InputError(f"its output {name} does not come from its input.")
        return outputs  # type: ignore[return-value]

    def _input(self, protos: list[Any]) -> tuple[tuple[int, ...], int]:
        """Its shape for a batch of one, and the batch."""
        shape = self.declared or [0, 0]
        batch = 1 if len(shape) == 1 else max(shape[0], 0) or TRACED_BATCH
        sample = shape[len(shape) > 1 :]
        if min(sample) <= 0:
            sample = [self._first_width(protos)]
        return (*[1][: len(shape) - 1], *sample), batch

    def _first_width(self, protos: list[Any]) -> int:
        for proto in takewhile(lambda proto: not re.search("Conv|Pool", proto.op_type), protos):
            if proto.op_type in ("Gemm", "MatMul") and proto.input[1] in self.values:
                transposed = any(a.name == "transB" and a.i for a in proto.attribute)
                return int(self.values[proto.input[1]].shape[transposed])
        raise InputError("its input has no fixed size. Export it with one.")

    def _require_used(self, protos: list[Any], needed: set[str]) -> None:
        for proto in reversed(protos):
            if needed.intersection(proto.output):
                needed.update(proto.input)
            elif isinstance(self.values.get(proto.output[0]), Tensor):
                title = self._node(proto).title
                raise InputError(f"its {title} leads to none of its outputs. Export it without.")

    def _fold(self, proto: Any) -> bool:
        """Computes a node whose result does not depend on the input's values, if this is one."""
        if not all(name in self.values for name in proto.input if name):
            return False
        node = self._node(proto)
        inputs = node.inputs
        if node.operator == "Shape" and isinstance(inputs[0], Tensor):
            inputs = [np.broadcast_to(0, inputs[0].batch_shape)]
        if node.operator == "CastLike" and isinstance(inputs[1], Tensor):
            inputs = [inputs[0], np.zeros(0, np.float32)]
        if any(isinstance(value, Tensor) for value in inputs):
            return False
        if node.operator in QUANTISERS:
            result = QUANTISERS[node.operator](*inputs[1:], **node.attributes)(inputs[0])
        elif node.operator in ("QuantizeLinear", "DequantizeLinear"):
            result = _converted(node)
        elif _FOLDED.fullmatch(node.operator):
            if node.operator in ("ConstantOfShape", "Expand"):
                limits.check_loaded_size(8 * math.prod(inputs[-1].tolist()), f"its {node.title}")
            result = node.evaluate(inputs)
        else:
            return False
        self.values[proto.output[0]] = result
        return True

    def _node(self, proto: Any) -> Node:
        known = proto.domain in _STANDARD_DOMAINS or proto.op_type in QUANTISERS
        operator = proto.op_type if known else f"{proto.domain}.{proto.op_type}"
        title = f"{operator} node {proto.name or proto.output[0]!r}"
        for name in proto.input:
            if name and name not in self.values:
                raise InputError(f"its {title} reads {name!r}, which no supported node gives.")

        attributes = {a.name: self.onnx.helper.get_attribute_value(a) for a in proto.attribute}
        inputs = [self.values[name] if name else None for name in proto.input]
        return Node(operator, title, inputs, attributes, partial(self._evaluate, proto, title))

    def _evaluate(self, proto: Any, title: str, inputs: list[Any]) -> NDArray[Any]:
        from onnx.reference import ReferenceEvaluator

        # Given a bare node, the evaluator would take the newest version of its operator.
        graph = self.onnx.helper.make_graph([proto], title, [], [])
        opsets = {entry.domain: entry.version for entry in self.model.opset_import}
        feeds = {name: value for name, value in zip(proto.input, inputs, strict=True) if name}
        try:
            (result,) = ReferenceEvaluator(graph, opsets).run([proto.output[0]], feeds)
        except (ValueError, TypeError, RuntimeError, IndexError) as error:
            cause = str(error).partition("\n")[0][:120]
            raise InputError(
                f"its {title} cannot be computed ({cause}). Export it again."
            ) from None
        return np.asarray(result)

    def _array(self, tensor: Any) -> NDArray[Any]:
        *rows, columns = tensor.dims or [1]
        limits.check_layer(math.prod(rows), columns, f"{self.path}:{tensor.name}")
        for entry in tensor.external_data:
            if entry.key == "location" and not (self.path.parent / entry.value).exists():
                raise InputError(f"its weights are in {entry.value}. Put that file beside it.")
        # Large weights may lie in a file beside the model; onnx keeps that inside this folder.
        return np.asarray(self.onnx.numpy_helper.to_array(tensor, str(self.path.parent)))
