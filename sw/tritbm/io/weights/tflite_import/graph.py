"""Follows a TFLite graph operator by operator, in the real values that its numbers stand for."""

from collections.abc import Callable
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritbm import limits
from tritbm.errors import InputError
from tritbm.io.weights.steps import Quantiser
from tritbm.io.weights.tensors import Tensor, UnsupportedError, naming, require_one_each, traced

_TYPES = {"FLOAT16", "FLOAT32", "FLOAT64", "INT8", "UINT8", "INT16", "INT32", "INT64"}


@dataclass(frozen=True)
class Node:
    """`inputs` are arrays of real values, traced tensors or, where one is left out, None.

    `options` is the file's own table for the operator.
    """

    operator: str
    inputs: list[Any]
    options: Any


class Graph:
    """`input` and `logits`, the last values before any softmax, are numbers of tensors."""

    def __init__(self, tflite: Any, content: bytes) -> None:
        self.tflite, self.content = tflite, content
        self.model = tflite.Model.GetRootAs(content)
        self.graph = graph = self.model.Subgraphs(0)
        require_one_each(graph.InputsLength(), graph.OutputsLength())
        self.input = self.logits = int(graph.Inputs(0))
        shape = self.shape(self.input)
        self.batch = max(shape[0], 1) if len(shape) > 1 else 1
        self.has_8_bits = False

    def trace(self, apply: Callable[[Node], Any]) -> Tensor:
        """The graph's output. `apply` says what an operator gives."""

        def run(samples: Tensor) -> Any:
            with naming("input", "Convert it to int8 or to floats"):
                values: dict[int, Any] = {-1: None, self.input: self._rounded(self.input, samples)}
            for index in range(self.graph.OperatorsLength()):
                operator = self.graph.Operators(index)
                name, result = self._operator_name(operator), operator.Outputs(0)
                with naming(f"{name} operator (number {index})", "Convert the model without it"):
                    values[result] = self._result(name, operator, values, apply)
            return values.get(self.graph.Outputs(0))

        first, *rest = self.shape(self.input) or (1,)
        signature = self.graph.Tensors(self.input).ShapeSignatureAsNumpy()
        if np.any(np.ravel(signature)[1:] < 0):
            raise InputError("its input has no fixed size. Convert it with one.")
        if not isinstance(output := traced((first // self.batch, *rest), self.batch, run), Tensor):
            raise InputError("its output does not come from its input.")
        return output

    def _result(
        self, name: str, operator: Any, values: dict[int, Any], apply: Callable[[Node], Any]
    ) -> Any:
        numbers, result = map(operator.Inputs, range(operator.InputsLength())), operator.Outputs(0)
        inputs = [values[at] if at in values else self._constant(at) for at in numbers]
        tensor = apply(Node(name, inputs, self._options(operator)))
        if not isinstance(tensor, Tensor) or tensor.holds != "values":
            return tensor
        self.logits = result
        return self._rounded(result, tensor)

    def _rounded(self, number: int, tensor: Tensor) -> Tensor:
        dtype, (scales, zero_points) = self.dtype(number), self._levels(number)
        if dtype.kind == "f" or not scales.size:
            return tensor
        if dtype.itemsize != 1 or scales.size != 1 or not 0 < scales.item() < np.inf:
            raise UnsupportedError(f"gives {dtype} values, and not 8 bits with one scale")
        quantiser = Quantiser.of_type(dtype, scales.item(), zero_points.item())
        return tensor.then(quantiser)

    def _operator_name(self, operator: Any) -> str:
        code = self.model.OperatorCodes(operator.OpcodeIndex())
        number = max(code.BuiltinCode(), code.DeprecatedBuiltinCode())
        name = _name(self.tflite.BuiltinOperator, number)
        return f"custom {code.CustomCode().decode()!r}" if name == "CUSTOM" else name

    def _options(self, operator: Any) -> Any:
        if (table := operator.BuiltinOptions()) is None:
            return None
        kind = _name(self.tflite.BuiltinOptions, operator.BuiltinOptionsType())
        options = getattr(self.tflite, kind)() if hasattr(self.tflite, kind) else None
        if options is not None:
            options.Init(table.Bytes, table.Pos)
        return options

    def shape(self, number: int) -> tuple[int, ...]:
        tensor = self.graph.Tensors(number)
        return tuple(tensor.ShapeAsNumpy().tolist()) if tensor.ShapeLength() else ()

    def dtype(self, number: int) -> np.dtype[Any]:
        name = _name(self.tflite.TensorType, self.graph.Tensors(number).Type())
        if name not in _TYPES:
            raise UnsupportedError(f"has values of the type {name}")
        return np.dtype(name.lower())

    def _levels(self, number: int) -> tuple[NDArray[Any], NDArray[Any]]:
        """Its scales and zero points, shaped to meet it. Both are empty if it is not quantised."""
        settings = self.graph.Tensors(number).Quantization()
        if settings is None or not settings.ScaleLength():
            return np.empty(0), np.empty(0)
        later_axes = len(self.shape(number)) - 1 - settings.QuantizedDimension()
        along_axis = (-1, *[1] * later_axes)
        scales, zero_points = settings.ScaleAsNumpy(), settings.ZeroPointAsNumpy()
        return np.reshape(scales, along_axis), np.reshape(zero_points, along_axis)

    def real(self, number: int, values: NDArray[Any]) -> NDArray[Any]:
        scales, zero_points = self._levels(number)
        if values.dtype.kind == "f" or not scales.size:
            return values
        self.has_8_bits = True
        return np.asarray((values - zero_points) * scales, np.float32)

    def _constant(self, number: int) -> NDArray[Any]:
        tensor, shape = self.graph.Tensors(number), self.shape(number)
        buffer, dtype = self.model.Buffers(tensor.Buffer()), self.dtype(number)
        limits.check_layer(prod(shape[:1]), prod(shape[1:]), "an array")
        if tensor.Sparsity() or tensor.IsVariable():
            raise UnsupportedError("has sparse weights, or a state")
        # A large model keeps its arrays after the flatbuffer, and 1 stands for no such offset.
        if buffer.Offset() > 1:
            stored = self.content[buffer.Offset() : buffer.Offset() + buffer.Size()]
        else:
            stored = buffer.DataAsNumpy().tobytes() if buffer.DataLength() else b""
        return self.real(number, np.frombuffer(stored, dtype).reshape(shape))


def _name(enumeration: type, number: int) -> str:
    names = (name for name, value in vars(enumeration).items() if value == number)
    return next(names, f"unknown ({number})")
