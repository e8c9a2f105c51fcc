"""A network as its source gives it, and what its last layer is taken to mean."""

import warnings
from dataclasses import dataclass, replace
from itertools import takewhile
from math import prod
from typing import Any, Literal, Self, get_args

import numpy as np

from tritbm import limits
from tritbm.encoding import InputFormat
from tritbm.encoding.byte_rule import WholeNumbers
from tritbm.errors import InputError, parameter
from tritbm.io.weights.stages import Stage, Value, run_stages, stages_of
from tritbm.io.weights.steps import Affine, Linear, Quantiser, Step, UnitCurve, joined
from tritbm.io.weights.tensors import Tensor
from tritbm.layers.geometry import Shape, Window
from tritbm.network import ClassName
from tritbm.notices import Notify
from tritbm.samples import Floats, row_chunks

LastLayer = Literal["sigmoid", "identity", "classes", "numbers"]
LAST_LAYERS: tuple[LastLayer, ...] = get_args(LastLayer)
Answer = Literal["classes", "numbers", "features"]

SIGMOID = UnitCurve("sigmoid")

_LARGEST_PIXEL = 4
"""Well past any mean plus deviation of values in 0…1."""

_MOST_REORDERED = 2048


class AssumptionWarning(UserWarning):
    """A network does not say what its outputs mean, so the usual meaning was taken."""


def warn(sentence: str) -> None:
    warnings.warn(sentence, AssumptionWarning, stacklevel=2)


def check_last_layer(last_layer: LastLayer | None) -> None:
    if last_layer not in (None, *LAST_LAYERS):
        raise InputError(f"{parameter('last_layer')} must be one of {', '.join(LAST_LAYERS)}.")


@dataclass(frozen=True)
class Outline:
    """A network's stages, and what its source says of the first and the last values.

    Attributes
    ----------
    answer : "classes" if the greatest value wins, or a lone one is above 0. None if it is not said.
    classes : their names, if they are not 0, 1, 2 and so on.
    input_type : the NumPy type that its input is declared to have.
    channels_first : whether its users hold a sample as (C, H, W).
    ends_in_softmax : whether the stages stop short of a softmax or an argmax.
    exact : whether its quantisers must be followed to the last level, as QONNX's are.
    """

    stages: tuple[Stage, ...]
    answer: Answer | None = None
    classes: tuple[ClassName, ...] | None = None
    input_type: Any = np.float32
    channels_first: bool = False
    ends_in_softmax: bool = False
    exact: bool = False

    def __post_init__(self) -> None:
        if not self.layers:
            raise InputError("it has no layer with weights, and no pool.")
        products = sum(prod(layer.shape) * layer.geometry.reads for layer in self.layers)
        limits.check_graph(len(self.layers), 0, products)

    @classmethod
    def of(cls, output: Tensor, **fields: Any) -> Self:
        """The outline of all that leads to a traced tensor."""
        is_head, size = output.holds != "values", prod(output.value.shape)
        value = output.value
        if output.order is not None:
            if size > _MOST_REORDERED:
                raise InputError(
                    f"its {size:,} outputs do not have their channels last. Transpose them."
                )
            reordering = Linear.dense(np.eye(size, dtype=np.float32)[:, output.order])
            value = Value(reordering.shape, reordering, (value,))
        known: dict[str, Any] = {
            "answer": "classes" if is_head else None,
            "classes": None if output.classes is None else tuple(output.classes.tolist()),
            "channels_first": value.history()[0].channels_first,
            "ends_in_softmax": is_head,
        }
        outline = cls(stages_of(value), **known | fields)
        outline._require_varying_inputs()
        return outline

    def _require_varying_inputs(self) -> None:
        scaler = self._first_scaler
        with np.errstate(all="ignore"):
            rounding = np.spacing(np.float32(scaler.offsets / scaler.scales)) * scaler.scales
        if self.input_type != np.float64 and (lost := np.abs(rounding) > 1 / 4).any():
            raise InputError(
                f"its scaler blows up float32's rounding of input {lost.argmax() + 1}, which was "
                "all but constant in training. Train it again without that input."
            )

    @property
    def _first_scaler(self) -> Affine:
        return joined(takewhile(lambda step: isinstance(step, Affine), self.stages[0].steps))  # type: ignore[arg-type]

    def run(self, samples: Floats) -> Floats:
        """The file's own arithmetic, on samples (N, I) in the file's own layout."""
        if self.channels_first:
            samples = samples.reshape(len(samples), self.input_shape[2], -1).swapaxes(1, 2)
        rows = samples.reshape(len(samples), -1)
        parts = row_chunks(len(rows), self.room)
        with np.errstate(all="ignore"):
            return np.vstack([run_stages(self.stages, rows[part])[-1] for part in parts])

    @property
    def room(self) -> int:
        """The numbers that it holds while it runs one sample."""
        return sum(stage.size for stage in self.stages)

    @property
    def layers(self) -> list[Linear]:
        return [stage.linear for stage in self.stages if stage.linear]

    @property
    def is_dense(self) -> bool:
        return all(layer.geometry.is_dense for layer in self.layers)

    @property
    def is_quantised(self) -> bool:
        return any(isinstance(step, Quantiser) for stage in self.stages for step in stage.steps)

    @property
    def inputs(self) -> int:
        return self.stages[0].size

    @property
    def outputs(self) -> int:
        return self.stages[-1].size

    @property
    def input_shape(self) -> Shape:
        """As the first window over it sees it, or else flat."""
        if self.channels_first:
            return self.stages[0].shape
        views = {0}
        for number, stage in enumerate(self.stages):
            geometry = stage.linear and stage.linear.geometry
            if views.isdisjoint(stage.sources):
                continue
            if geometry is None:
                views.add(number)
            elif isinstance(geometry, Window) and not geometry.is_dense:
                return geometry.shape
        return self.stages[0].shape

    @property
    def input_fields(self) -> dict[str, Any]:
        """How a sample lies, for an `InputFormat`."""
        height, width, _ = shape = self.input_shape
        if height == width == 1:
            return {}
        return {"shape": shape[height == 1 :], "channels_first": self.channels_first}

    @property
    def raw_format(self) -> InputFormat:
        return InputFormat(raw=True, whole_numbers=self.whole_numbers, **self.input_fields)

    @property
    def whole_numbers(self) -> WholeNumbers:
        """Bytes stand for 0…1, unless a first scaler shows that the inputs are larger than that."""
        if np.dtype(self.input_type).kind in "iu":
            return "as is"
        scaler = self._first_scaler
        with np.errstate(all="ignore"):
            # The inputs that it turns into 0 and 1: its centre, and one deviation further.
            usual = np.abs([-scaler.offsets / scaler.scales, (1 - scaler.offsets) / scaler.scales])
        is_large = (np.isfinite(usual) & (usual > _LARGEST_PIXEL)).any()
        return "as is" if is_large or self._normalises_large_sums(scaler) else "unsettled"

    def _normalises_large_sums(self, scaler: Affine) -> bool:
        """Whether a first convolution's batch norm saw a spread that 0…1 could never give."""
        first = self.stages[1]
        maps = takewhile(lambda step: isinstance(step, Affine), first.steps)
        deviation = next((a.deviation for a in maps if a.deviation is not None), None)  # type: ignore[union-attr]
        if deviation is None or first.linear is None or first.linear.geometry.is_dense:
            return False
        widest = np.abs(first.linear.weights).sum(axis=0) * np.abs(scaler.scales).max() / 2
        return bool(np.median(np.resize(deviation, len(widest)) - _LARGEST_PIXEL * widest) > 1)

    @property
    def meaning(self) -> dict[str, Any]:
        """A network's `classes` or `targets`."""
        if self.answer == "classes":
            return {"classes": self.classes or tuple(range(max(self.outputs, 2)))}
        if self.answer == "numbers":
            names = tuple(f"output {number}" for number in range(1, self.outputs + 1))
            return {"targets": names if self.outputs > 1 else ("output",)}
        return {}

    def settled(self, last_layer: LastLayer | None, assume: Notify) -> Self:
        """With an `answer`: the user's, else the source's, else the usual one, told to `assume`."""
        if last_layer == "numbers" and self.ends_in_softmax:
            raise InputError(
                "it ends in a softmax or in class labels, of which tritbm gives only the winner. "
                f"Leave out {parameter('last_layer')}, or give "
                f"{parameter('last_layer', 'identity')} for the logits."
            )
        if last_layer == "sigmoid":
            return replace(self, stages=self._with_top(SIGMOID), answer="features")
        if last_layer == "identity":
            return replace(self, stages=self._with_top(), answer="features")
        answer = last_layer or self.answer or self._usual_answer(assume)
        # These never stop rising, so they keep the order. ReLU makes ties.
        if answer == "classes" and self.top in (SIGMOID, UnitCurve("tanh")):
            return replace(self, stages=self._with_top(), answer=answer)
        return replace(self, answer=answer)

    @property
    def _below_rounding(self) -> tuple[Step, ...]:
        """The last stage's steps, short of those that only round an 8-bit file's output."""
        steps = self.stages[-1].steps
        after = list(takewhile(lambda step: not isinstance(step, UnitCurve), reversed(steps)))
        line = joined(step for step in reversed(after) if isinstance(step, Affine))
        is_rounding = line.changes_nothing and not self.exact
        return steps[: len(steps) - len(after)] if is_rounding else steps

    @property
    def top(self) -> UnitCurve | None:
        """The activation that it ends in."""
        last = (None, *self._below_rounding)[-1]
        return last if isinstance(last, UnitCurve) else None

    def _with_top(self, *curves: UnitCurve) -> tuple[Stage, ...]:
        *lower, last = self.stages
        steps = last.steps if self.top is None else self._below_rounding[:-1]
        return (*lower, replace(last, steps=(*steps, *curves)))

    def _usual_answer(self, assume: Notify) -> Answer:
        classes, numbers = (parameter("last_layer", name) for name in ("classes", "numbers"))
        curves = {a for stage in self.stages for a in stage.steps if isinstance(a, UnitCurve)}
        if self.top == SIGMOID and self.outputs == 1:
            assume(
                "its one sigmoid output is read as the chance of class 1, against class 0. "
                f"To get the number itself, give {numbers}."
            )
            return "classes"
        if self.top == SIGMOID and curves == {SIGMOID}:
            return "features"
        if any(isinstance(step, UnitCurve) for step in self.stages[-1].steps):
            return "numbers"
        if self.outputs == self.inputs > min(stage.size for stage in self.stages):
            assume(
                "it narrows, and then gives as many linear outputs as it has inputs, so it is read "
                f"as an autoencoder. If they are a classifier's logits, give {classes}."
            )
            return "numbers"
        if self.outputs == 1:
            assume(
                "its one linear output is read as a regressor's number. "
                f"If it is the logit of two classes, give {classes}."
            )
            return "numbers"
        assume(
            f"its {self.outputs:,} linear outputs are read as a classifier's logits. "
            f"If they are a regressor's numbers, give {numbers}."
        )
        return "classes"
