"""Builds an ONNX graph from NumPy-like steps."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from tritbm.errors import MissingToolError
from tritbm.version import __version__

# From 2022, so that runtimes which lag behind can load the file.
OPSET = 17
_IR_VERSION = 8


class GraphBuilder:
    """Collects nodes. An operand is the name of a tensor, or an array to keep as a constant."""

    def __init__(self) -> None:
        try:
            import onnx
        except ImportError:
            raise MissingToolError(
                "writing ONNX needs the onnx package. Install it with `pip install onnx`."
            ) from None
        self._onnx = onnx
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._inputs: list[Any] = []
        self._outputs: list[Any] = []

    def add(self, operator: str, *operands: ArrayLike, **attributes: Any) -> str:
        result = f"{operator.lower()}_{len(self._nodes)}"
        inputs = [self._name(operand) for operand in operands]
        self._nodes.append(self._onnx.helper.make_node(operator, inputs, [result], **attributes))
        return result

    def cast(self, operand: ArrayLike, dtype: DTypeLike) -> str:
        return self.add("Cast", operand, to=self._type(dtype))

    def count_reached(self, values: str, edges: NDArray[Any], owners: NDArray[Any]) -> str:
        """How many of its rising edges each of the float64 `values` reaches, as int64.

        `edges` is (C, K), and `owners`, broadcast against the values, gives each one's row of it.
        Bisection needs no array of K comparisons for each value.
        """
        width = 1 << edges.shape[1].bit_length()
        table = np.full((len(edges), width), np.inf)
        table[:, 1 : 1 + edges.shape[1]] = edges
        flat, first = self._name(table.ravel()), self._name(width * owners.astype(np.int64))
        place = first
        while width := width // 2:
            further = self.add("Add", place, np.int64(width))
            is_reached = self.add("GreaterOrEqual", values, self.add("Gather", flat, further))
            place = self.add("Where", is_reached, further, place)
        return self.add("Sub", place, first)

    def input(self, name: str, dtype: DTypeLike, *shape: int) -> str:
        self._inputs.append(self._port(name, dtype, *shape))
        return name

    def output(self, name: str, tensor: str, dtype: DTypeLike, *shape: int) -> None:
        self._nodes.append(self._onnx.helper.make_node("Identity", [tensor], [name]))
        self._outputs.append(self._port(name, dtype, *shape))

    def serialise(self, metadata: dict[str, str]) -> bytes:
        helper = self._onnx.helper
        nodes, constants = self._needed()
        model = helper.make_model(
            helper.make_graph(nodes, "tritbm", self._inputs, self._outputs, constants),
            ir_version=_IR_VERSION,
            opset_imports=[helper.make_opsetid("", OPSET)],
            producer_name="tritbm",
            producer_version=__version__,
        )
        helper.set_model_props(model, metadata)
        return bytes(model.SerializeToString())

    def _needed(self) -> tuple[list[Any], list[Any]]:
        """The nodes and constants that some output depends on."""
        wanted = {port.name for port in self._outputs}
        for node in reversed(self._nodes):
            if node.output[0] in wanted:
                wanted.update(node.input)
        nodes = [node for node in self._nodes if node.output[0] in wanted]
        return nodes, [constant for constant in self._constants if constant.name in wanted]

    def _name(self, operand: ArrayLike) -> str:
        if isinstance(operand, str):
            return operand
        name = f"constant_{len(self._constants)}"
        self._constants.append(self._onnx.numpy_helper.from_array(np.asarray(operand), name))
        return name

    def _port(self, name: str, dtype: DTypeLike, *shape: int) -> Any:
        return self._onnx.helper.make_tensor_value_info(name, self._type(dtype), ["N", *shape])

    def _type(self, dtype: DTypeLike) -> int:
        return int(self._onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))
