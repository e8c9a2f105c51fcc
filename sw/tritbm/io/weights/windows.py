"""The builder's operators that slide over a tensor: convolutions, pools and padding.

`first` says that the framework has its channels on axis 1, and not last.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tritbm import limits
from tritbm.io.weights.stages import Value
from tritbm.io.weights.steps import Linear, Step, run_steps
from tritbm.io.weights.tensors import LayoutError, Tensor, UnsupportedError, as_floats
from tritbm.layers.geometry import Convolution, MaxPool, Shape, SumPool, Window
from tritbm.layers.geometry.window import same_padding

Pairs = Sequence[Sequence[int]]


@dataclass(frozen=True)
class Sliding:
    """How a window moves, with one number for each of a tensor's spatial axes, or one for all.

    Attributes
    ----------
    padding : each axis's padding before and after; or "valid" for none, "same" for enough to keep
        the size, with any odd one after, "same_lower" with it before, or "causal" for all before.
    rounds_up : whether a last window may hang over the end, as with `ceil_mode`.
    """

    first: bool = False
    stride: Any = 1
    dilation: Any = 1
    padding: str | Pairs = "valid"
    rounds_up: bool = False

    def over(self, shape: Shape, kernel: Sequence[int]) -> tuple[Window, tuple[int, int]]:
        """The window, and how much of its padding at the bottom and the right is overhang."""
        rank = len(kernel)
        sizes, strides, dilations = (
            np.array([1, *np.broadcast_to(given, rank)][-2:])
            for given in (kernel, self.stride, self.dilation)
        )
        if min(*sizes, *strides, *dilations) < 1:
            raise UnsupportedError("has a kernel, a stride or a dilation under 1")
        sides, spans = np.array(shape[:2]), (sizes - 1) * dilations + 1
        same, none = same_padding(sides, spans, strides), 0 * sides
        named = {
            "valid": (none, none),
            "same": same,
            "same_lower": same[::-1],
            "causal": (spans - 1, none),
        }
        if isinstance(self.padding, str):
            before, after = named[self.padding]
        else:
            before, after = np.array([(0, 0), *self.padding][-2:]).T
        overhang = self.rounds_up * ((spans - sides - before - after) % strides)
        # A window must begin before the padding at the end does.
        overhang = np.where(after + overhang >= spans, 0, overhang)
        padding = np.stack([before, after + overhang], axis=1).ravel()
        whole = SumPool(shape, tuple(sizes), tuple(strides), tuple(dilations), tuple(padding))
        limits.check_graph(1, whole.padded[0] * whole.padded[1] * shape[2], 0)
        return whole, (int(overhang[0]), int(overhang[1]))


def convolved(
    tensor: Tensor, kernel: Any, biases: Any, sliding: Sliding, groups: int | None = None
) -> Tensor:
    """`kernel` is (*size, channels / groups, J). By default, its shape gives the `groups`."""
    kernel = as_floats(kernel)
    window, _ = _window(tensor, kernel.shape[:-2], sliding)
    source, window = _without_padding_layer(tensor.value, window)
    geometry = Convolution(**vars(window), groups=groups or window.channels // kernel.shape[-2])
    matrix = kernel.reshape(-1, kernel.shape[-1])
    limits.check_layer(*matrix.shape)
    # A kernel that covers the whole value is a dense layer, which more cores can run.
    is_dense = geometry.groups == 1 and window.kernel == window.padded == window.shape[:2]
    result = _slid(tensor, Linear.dense(matrix) if is_dense else Linear(matrix, geometry), source)
    result = result if biases is None else result.scaled(offsets=np.ravel(biases))
    return result.moved(-1, 1) if sliding.first else result


def max_pooled(tensor: Tensor, kernel: Sequence[int], sliding: Sliding) -> Tensor:
    window, _ = _window(tensor, kernel, sliding)
    result = _slid(tensor, Linear.unweighted(MaxPool(**vars(window))), tensor.value)
    return result.moved(-1, 1) if sliding.first else result


def averaged(
    tensor: Tensor, kernel: Sequence[int], sliding: Sliding, counts_padding: bool = False
) -> Tensor:
    window, overhang = _window(tensor, kernel, sliding)
    source, widened = _without_padding_layer(tensor.value, window)
    result = _slid(tensor, Linear.unweighted(SumPool(**vars(widened))), source)
    counted = replace(window, shape=(*window.shape[:2], 1))
    if counts_padding:
        height, width = np.subtract(window.padded, overhang)
        counted = replace(
            counted, shape=(height, width, 1), padding=(0, overhang[0], 0, overhang[1])
        )
    if counted.reads_padding:
        # At the border, the sum is divided by fewer than the window's taps.
        ones = np.ones((1, *counted.input_sizes))
        counts = counted.windows(ones, 0).sum(axis=(3, 4)).reshape(*result.shape[:-1], 1)
        result = result.scaled(window.taps / counts.clip(1))
    return result.moved(-1, 1) if sliding.first else result


def reduced(tensor: Tensor, pool: Callable[..., Tensor], axes: Any, keeps_axes: bool) -> Tensor:
    """A global pool, where `pool` is `averaged` or `max_pooled`."""
    axes = {tensor.axis(axis) for axis in np.ravel(axes)}

    def over(first: bool, spatial: range) -> Tensor:
        kernel = [tensor.shape[axis] if axis in axes else 1 for axis in spatial]
        return pool(tensor, kernel, Sliding(first))

    result = _in_either_layout(tensor, axes, over)
    kept = [side for axis, side in enumerate(result.shape) if keeps_axes or axis not in axes]
    return replace(result, shape=tuple(kept))


def padded(tensor: Tensor, pairs: Pairs) -> Tensor:
    """With zeros before and after each axis."""
    axes = {tensor.axis(axis) for axis, pair in enumerate(pairs) if any(pair)}

    def around(first: bool, spatial: range) -> Tensor:
        sliding = Sliding(first, padding=[pairs[axis] for axis in spatial])
        return averaged(tensor, [1] * len(spatial), sliding, counts_padding=True)

    return _in_either_layout(tensor, axes, around) if axes else tensor


def _in_either_layout(tensor: Tensor, axes: set[int], run: Callable[..., Tensor]) -> Tensor:
    """For an operator that names its `axes`, and so does not say where the channels are."""
    last, first = range(1, len(tensor.shape) - 1), range(2, len(tensor.shape))
    if axes <= set(first) & set(last):
        with suppress(LayoutError):
            return run(False, last)
    if axes <= set(first):
        return run(True, first)
    if axes <= set(last):
        return run(False, last)
    raise UnsupportedError("acts across the channels, and not on each alone")


def _window(
    tensor: Tensor, kernel: Sequence[int], sliding: Sliding
) -> tuple[Window, tuple[int, int]]:
    if len(kernel) not in (1, 2) or len(tensor.shape) != len(kernel) + 2 or tensor.shape[0] != 1:
        raise UnsupportedError("does not slide over one or two dimensions of each sample")
    last = tensor.moved(1, -1) if sliding.first else tensor
    height, width, channels = (1, *last.shape[1:])[-3:]
    if last.order is not None:
        raise LayoutError(tensor.value, (height, width, channels))
    return sliding.over((height, width, channels), kernel)


def _slid(tensor: Tensor, linear: Linear, source: Value) -> Tensor:
    return tensor.through(linear, (1, *linear.shape[4 - len(tensor.shape) :]), source)


def _without_padding_layer(value: Value, window: Window) -> tuple[Value, Window]:
    """Takes the zeros that a layer before it has added into the window's own padding."""
    below, steps = value, list[Step]()
    while below.step is not None and not isinstance(below.step, Linear):
        steps.insert(0, below.step)
        (below,) = below.sources
    pad = below.step.geometry if below.step else None
    if not (isinstance(pad, SumPool) and pad.taps == 1 and below.shape == window.shape):
        return value, window
    is_alike = pad.stride == (1, 1) and all(step.width == 1 for step in steps)
    if not is_alike or run_steps(steps, np.zeros((1, 1))).any():
        return value, window
    padding = tuple(np.add(window.padding, pad.padding))
    return below.sources[0].then(*steps), replace(window, shape=pad.shape, padding=padding)
