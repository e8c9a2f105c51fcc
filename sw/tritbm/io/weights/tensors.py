"""The graph builder. Each format's table of operators calls a `Tensor`'s methods."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from math import inf, prod
from typing import Any, Literal, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from tritbm import limits
from tritbm.errors import InputError
from tritbm.io.weights.stages import Value
from tritbm.io.weights.steps import Affine, Linear, Step, UnitCurve, standardise
from tritbm.layers.geometry import Add, Concatenation, Convolution, Shape
from tritbm.layers.units import Clip, LeakyRelu, unit_kind
from tritbm.samples import Floats, Integers

Result = TypeVar("Result")

TRACED_BATCH = 3
"""Stands for a batch of any size. With 1, a mix-up of samples and values would not show."""


class UnsupportedError(InputError):
    """The argument continues a sentence that begins with the operator's name."""


class LayoutError(UnsupportedError):
    """An operator wants its values in another order than they have, as `shape`.

    `depth` is how many steps had been traced towards them.
    """

    def __init__(self, value: Value, shape: Shape) -> None:
        super().__init__("reads values that have been shuffled across positions or channels")
        self.shape, self.depth = shape, len(value.history())


@contextmanager
def naming(title: str, way_out: str = "Export the model without it") -> Iterator[None]:
    """Puts an operator's name to any refusal within the block."""
    try:
        yield
    except UnsupportedError as error:
        error.args = (f"its {title} {error}. {way_out}.",)
        raise
    except InputError as error:
        raise InputError(f"in its {title}, {error}") from None


def require_one_each(inputs: int, outputs: int) -> None:
    for count, noun in ((inputs, "inputs"), (outputs, "outputs")):
        if count != 1:
            raise InputError(f"it has {count} {noun}, but must have one. Export it with one.")


def as_floats(values: Any) -> Floats:
    array = np.asarray(values)
    return array if array.dtype == np.float64 else array.astype(np.float32)


@dataclass(frozen=True, eq=False)
class Tensor:
    """A framework's view of a value that depends on the input.

    Attributes
    ----------
    shape : the framework's own, for a batch of one. Its first axis grows with the `batch`.
    order : where each number, in the framework's order, lies in `value`. None if they agree.
    holds : "scores" keep only the order of the numbers in `value`, and "labels" only the winner.
        A reader marks as "parts" what it is yet to put together.
    classes : what each winner is called, if the file says.
    """

    value: Value
    shape: tuple[int, ...]
    batch: int
    order: Integers | None = None
    holds: Literal["values", "scores", "labels", "parts"] = "values"
    classes: NDArray[Any] | None = None

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return (*(self.batch * side for side in self.shape[:1]), *self.shape[1:])

    @property
    def places(self) -> Integers:
        """`order`, in the framework's shape."""
        return (np.arange(self.size) if self.order is None else self.order).reshape(self.shape)

    def axis(self, axis: int) -> int:
        """Counted from 0. It must lie within one sample."""
        rank = len(self.shape)
        if not -rank <= axis < rank or (axis % rank == 0 and self.batch > 1):
            raise UnsupportedError("mixes the samples of a batch")
        return int(axis % rank)

    def reshaped(self, batch_shape: Sequence[int]) -> Self:
        """One side may be −1, as in NumPy."""
        first, *rest = np.broadcast_to(False, self.batch_shape).reshape(batch_shape).shape or (1,)
        if first % self.batch:
            raise UnsupportedError("mixes the samples of a batch")
        return replace(self, shape=(first // self.batch, *rest))

    def transposed(self, axes: Sequence[int]) -> Self:
        if axes[0] % len(self.shape):
            self.axis(0)
        return self._at(self.places.transpose(axes))

    def moved(self, source: int, destination: int) -> Self:
        return self._at(np.moveaxis(self.places, source, destination))

    def _at(self, places: Integers) -> Self:
        order = places.ravel()
        is_plain = bool((order[1:] > order[:-1]).all())
        return replace(self, shape=places.shape, order=None if is_plain else order)

    def then(self, *steps: Step) -> Self:
        self._require_values()
        return replace(self, value=self.value.then(*steps))

    def through(self, linear: Linear, shape: Sequence[int], *sources: Value) -> "Tensor":
        """What a layer gives, in that `shape`, with its channels last."""
        self._require_values()
        geometry, size = linear.geometry, prod(linear.shape)
        geometry.check_weights(*linear.weights.shape)
        patches = geometry.positions * geometry.group_count * geometry.patch_size
        limits.check_graph(1, max(size, patches), size * geometry.reads)
        return Tensor(Value(linear.shape, linear, sources), tuple(shape), self.batch)

    def _require_values(self) -> None:
        if self.holds != "values":
            raise UnsupportedError("comes after a softmax or an argmax")

    def settings(self, *constants: Any) -> list[Floats]:
        """Constants as they meet one sample's value, cut to the width at which they all repeat."""
        arrays = [as_floats(constant) for constant in constants]
        if all(array.size == 1 for array in arrays):
            return [array.reshape(1) for array in arrays]
        rows = [self._spread(array) for array in arrays]
        small = np.flatnonzero(self.size % np.arange(1, int(self.size**0.5) + 1) == 0) + 1
        for width in [*small, *self.size // small[::-1]]:
            if all(np.array_equal(row[width:], row[:-width], equal_nan=True) for row in rows):
                break
        return [row[:width].copy() for row in rows]

    def _spread(self, array: Floats) -> Floats:
        array = array.reshape(array.shape[-len(self.shape) :]) if len(array.shape) else array
        if array.ndim == len(self.shape) and len(array) == self.batch * self.shape[0]:
            samples = array.reshape(self.batch, -1, *array.shape[1:])
            array = samples[0] if (samples == samples[0]).all() else array
        row = np.empty(self.size, array.dtype)
        try:
            row[self.places] = array
        except ValueError:
            raise UnsupportedError("has a constant that does not fit each sample alike") from None
        return row

    def along(self, axis: int, constant: Any) -> Floats:
        """One number for each index of `axis`, shaped to meet the tensor."""
        return as_floats(constant).reshape(-1, *[1] * (len(self.shape) - 1 - self.axis(axis)))

    def scaled(self, scales: Any = 1.0, offsets: Any = 0.0) -> Self:
        scales, offsets = self.settings(scales, offsets)
        return self.then(Affine(scales, offsets))

    def standardised(self, mean: Any, deviation: Any, gain: Any = 1.0, bias: Any = 0.0) -> Self:
        return self.then(standardise(*self.settings(mean, deviation, gain, bias)))

    def activated(self, activation: str) -> Self:
        return self.then(UnitCurve(activation))

    def clipped(self, low: Any = None, high: Any = None) -> Self:
        """A bound of None is no bound, and nor is float32's greatest number."""
        ends = self.settings(-inf if low is None else low, inf if high is None else high)
        if len(ends[0]) > 1:
            raise UnsupportedError("has bounds that differ from unit to unit")
        low, high = (float(a[0]) * (inf if abs(a[0]) >= 3e38 else 1) for a in ends)
        below, step = self, self.value.step
        if isinstance(step, UnitCurve) and step.activation.startswith(("relu", "clip")):
            # Exporters spell one clip as a maximum and a minimum.
            below = replace(self, value=self.value.sources[0])
            low, high = np.clip(unit_kind(step.activation).bounds, low, high).tolist()
        plain = {(0, inf): "relu", (-inf, inf): None}
        activation = plain.get((low, high), Clip(low, high).name)
        return below.activated(activation) if activation else below

    def leaky(self, slopes: Any) -> Self:
        slope, *others = np.unique(slopes)
        if others:
            raise UnsupportedError("has slopes that differ from unit to unit")
        # The shortest decimal that rounds to it, so that a float32 0.1 is shown as that.
        return self.activated(LeakyRelu(float(str(slope))).name if slope else "relu")

    def dense(self, weights: Any, biases: Any = None) -> "Tensor":
        """`weights` (I, J) act on the last axis."""
        matrix = as_floats(weights)
        if matrix.ndim != 2 or len(matrix) != self.shape[-1]:
            raise UnsupportedError(f"has weights that do not fit its {self.shape[-1]:,} inputs")
        limits.check_layer(*matrix.shape)
        shape = (*self.shape[:-1], matrix.shape[1])
        if len(matrix) == self.size:
            rows = matrix if self.order is None else matrix[np.argsort(self.order)]
            result = self.through(Linear.dense(rows), shape, self.value)
        else:
            geometry = Convolution(self.in_order(len(matrix)))
            result = self.through(Linear(matrix, geometry), shape, self.value)
        return result if biases is None else result.scaled(offsets=biases)

    def in_order(self, channels: int) -> Shape:
        """Its value's shape with that many channels, which the last axis must run through."""
        shape = self.value.shape
        shape = shape if shape[2] == channels else (1, self.size // channels, channels)
        if self.order is not None:
            raise LayoutError(self.value, shape)
        return shape

    def softmax(self, axis: int = -1) -> Self:
        self._require_values()
        return replace(self, holds="scores").over_classes(axis)

    def argmax(self, axis: int, keeps_axis: bool = False) -> Self:
        axis, shape = self.over_classes(axis).axis(axis), self.shape
        shape = (*shape[:axis], *[1] * keeps_axis, *shape[axis + 1 :]) or (1,)
        return replace(self, shape=shape, holds="labels", classes=np.arange(self.size))

    def over_classes(self, axis: int) -> Self:
        with suppress(UnsupportedError):
            if 1 < self.shape[self.axis(axis)] == self.size:
                return self
        raise UnsupportedError("does not run over two or more classes of one sample")


def arithmetic(operation: str, left: Any, right: Any) -> Tensor:
    """A tensor and a constant may "add", "sub", "mul" or "div". Two tensors, the first two."""
    tensor, other = (left, right) if isinstance(left, Tensor) else (right, left)
    if isinstance(other, Tensor):
        if operation not in ("add", "sub"):
            raise UnsupportedError("multiplies or divides two values that both come from the input")
        return added([left, right if operation == "add" else right.scaled(-1.0)])
    (row,) = tensor.settings(other)
    tensor = replace(tensor, shape=(*[1] * (np.ndim(other) - len(tensor.shape)), *tensor.shape))
    match operation, tensor.value is getattr(left, "value", None):
        case "add", _:
            step = Affine(offsets=row)
        case "sub", is_first:
            step = Affine(offsets=-row) if is_first else Affine(-1.0, row)
        case "mul", _:
            step = Affine(row)
        case "div", True:
            step = Affine(1 / row.astype(np.float64), 0.0, lambda values: values / row)
        case _:
            raise UnsupportedError("divides by the samples")
    return tensor.then(step)


def bounded(operands: Sequence[Any], is_maximum: bool) -> Tensor:
    """The maximum, or the minimum, of a tensor and a constant."""
    tensors = [each for each in operands if isinstance(each, Tensor)]
    bounds = [each for each in operands if not isinstance(each, Tensor)]
    if len(tensors) != 1 or len(bounds) != 1:
        raise UnsupportedError("does not compare the samples with one constant")
    return tensors[0].clipped(**{"low" if is_maximum else "high": bounds[0]})


def added(tensors: Sequence[Tensor]) -> Tensor:
    first, values = tensors[0], [tensor.then().value for tensor in tensors]
    # The input's value has no height or width of its own.
    shape = min((value.shape for value in values), key=lambda shape: shape[2])
    for tensor in tensors:
        if tensor.shape != first.shape:
            raise UnsupportedError("adds values of different shapes")
        if not np.array_equal(tensor.places, first.places):
            raise LayoutError(tensor.value, shape)
    result = first.through(Linear.unweighted(Add(shape, len(values))), first.shape, *values)
    return replace(result, order=first.order)


def concatenated(tensors: Sequence[Any], axis: int) -> Tensor:
    if not all(isinstance(tensor, Tensor) for tensor in tensors):
        raise UnsupportedError("joins a constant to the samples")
    first: Tensor = tensors[0]
    if len(tensors) == 1:
        return first
    values, parts = [a.then().value for a in tensors], [a.moved(a.axis(axis), -1) for a in tensors]
    if len({part.shape[:-1] for part in parts}) > 1:
        raise UnsupportedError("joins values of different shapes")
    if all(part.order is None for part in parts):
        widths = tuple(part.shape[-1] for part in parts)
        linear = Linear.unweighted(Concatenation(parts[0].in_order(widths[0])[:2], widths))
        return first.through(linear, (*parts[0].shape[:-1], sum(widths)), *values).moved(-1, axis)
    # Along any axis but the channels', whole values go end to end, and only the order differs.
    sizes = tuple(tensor.size for tensor in tensors)
    starts = np.cumsum([0, *sizes[:-1]])
    places = np.concatenate([a.places + at for a, at in zip(tensors, starts, strict=True)], axis)
    linear = Linear.unweighted(Concatenation((1, 1), sizes))
    return first.through(linear, places.shape, *values)._at(places)


def traced(shape: Sequence[int], batch: int, run: Callable[[Tensor], Result]) -> Result:
    """What `run` makes of an input, whose `shape` is that of a batch of one.

    Only the layers show where the input has its channels, so a second trace may put them first.
    """
    shape, size = tuple(map(int, shape)), prod(map(int, shape))
    if min(shape) < 1:
        raise InputError("its input has no fixed size. Export it with one.")
    limits.check_layer(size, 1, "its input")
    try:
        return run(Tensor(Value((1, 1, size)), shape, batch))
    except LayoutError as error:
        errors, layouts = [error], [error.shape]
    if len(shape) in (3, 4):
        layouts.append((shape[-2] if len(shape) == 4 else 1, shape[-1], shape[1]))
    for layout in dict.fromkeys(layout for layout in layouts if prod(layout) == size):
        order = np.arange(size).reshape(-1, layout[2]).T.reshape(shape)
        try:
            return run(Tensor(Value(layout, channels_first=True), shape, batch)._at(order))
        except LayoutError as error:
            errors.append(error)
    raise max(errors, key=lambda error: error.depth)
