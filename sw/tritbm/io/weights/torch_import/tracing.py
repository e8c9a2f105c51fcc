"""Runs a module, and repeats each call that it makes on the samples with a traced tensor."""

from collections.abc import Callable
from inspect import signature
from typing import Any

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

from tritbm.errors import InputError
from tritbm.io.weights.tensors import Tensor, UnsupportedError, naming
from tritbm.io.weights.torch_import.functions import FUNCTIONS, RESHAPES
from tritbm.samples import Floats

# These tell of a tensor's shape or type, and nothing of its values.
_QUESTIONS = {"size", "dim", "ndim", "shape", "numel", "len", "dtype", "device", "requires_grad"}
_QUESTIONS |= {"is_floating_point", "is_contiguous", "is_cuda", "is_nested", "is_quantized"}
_WAY_OUT = "Take it out of the module. A Brevitas model must be exported as QONNX"


def array_of(tensor: Any) -> Floats:
    tensor = tensor.detach().cpu()
    return np.array((tensor if tensor.element_size() == 8 else tensor.float()).numpy())


class Tracer(TorchFunctionMode):  # type: ignore[misc]
    """Unlike a symbolic trace, this follows hooks, pruning masks and any code that reads shapes."""

    def __init__(self, like: torch.Tensor) -> None:
        super().__init__()
        self.like = like
        # Holding each of PyTorch's tensors keeps another from taking its id.
        self.traces: dict[int, tuple[torch.Tensor, Tensor]] = {}

    def trace(self, module: torch.nn.Module, samples: Tensor) -> Tensor:
        zeros = self.like.new_zeros(samples.batch_shape)
        self.traces[id(zeros)] = zeros, samples
        with self:
            output = module(zeros)
        if id(output) not in self.traces:
            raise InputError(
                "its output is not one tensor that Python code makes from its input. Export it "
                "with torch.onnx.export."
            )
        return self.traces[id(output)][1]

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        # An attribute's getter is named by its descriptor, and `add_` and `__add__` are both `add`.
        name = (func.__self__ if func.__name__ == "__get__" else func).__name__.strip("_")  # type: ignore[attr-defined]
        if name in _QUESTIONS or not self._is_traced([args, list(kwargs.values())]):
            return func(*args, **kwargs)
        with naming(f"call of {name}", _WAY_OUT):
            if name not in FUNCTIONS and name not in RESHAPES:
                raise UnsupportedError("is not supported")
            ours, named = self._ours(args), {key: self._ours(a) for key, a in kwargs.items()}
            result = func(*args, **kwargs)
            if not isinstance(result, torch.Tensor):
                raise UnsupportedError("gives more than one tensor")
            if name in RESHAPES:
                tensor = [*ours, *named.values()][0].reshaped(result.shape)
            else:
                try:
                    signature(FUNCTIONS[name]).bind(*ours, **named)
                except TypeError:
                    raise UnsupportedError("has arguments that are not supported") from None
                tensor = FUNCTIONS[name](*ours, **named)
            if tensor.holds != "labels" and not result.is_floating_point():
                raise UnsupportedError("rounds to whole numbers")
        self.traces[id(result)] = result, tensor
        return result

    def _is_traced(self, argument: Any) -> bool:
        if isinstance(argument, list | tuple):
            return any(map(self._is_traced, argument))
        return id(argument) in self.traces

    def _ours(self, argument: Any) -> Any:
        if isinstance(argument, list | tuple):
            return [self._ours(each) for each in argument]
        if id(argument) in self.traces:
            return self.traces[id(argument)][1]
        return array_of(argument) if isinstance(argument, torch.Tensor) else argument
