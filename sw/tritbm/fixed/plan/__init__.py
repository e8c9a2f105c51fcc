"""The plan: a model as the integers that both the CPU kernels and the hardware compute with.

Every unit starts from the exact sum of its inputs' levels times its codes. Its layer's *form* then
makes an output of that sum:

    value = (sum * multiplier + offset) >> shift

- `TablePlan` gives `table[clip(value, 0, 1023)]`, for sigmoid units.
- `ClippedPlan` gives `clip(value, 0, top level)`, for ReLU units.
- `PlainPlan` gives `value` itself, for identity units.
- `SteppedPlan` has no value. It counts the thresholds that the sum reaches, for few levels.

Whatever runs a plan looks its class up in a table of its own, so an unknown form fails at once.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from tritbm.fixed.plan.clipped import ClippedPlan
from tritbm.fixed.plan.layer import LayerPlan, Widths, refuse_units, signed_bits
from tritbm.fixed.plan.plain import FRACTION_BITS, PlainPlan
from tritbm.fixed.plan.scaled import SaturatingPlan, ScaledPlan
from tritbm.fixed.plan.stepped import SteppedPlan
from tritbm.fixed.plan.table import TablePlan
from tritbm.layers import BYTE, TernaryLayer
from tritbm.layers.units.kind import IntegerForm
from tritbm.samples import Bytes

__all__ = [
    "ARITHMETIC_VERSION",
    "FRACTION_BITS",
    "ClippedPlan",
    "Head",
    "LayerPlan",
    "NetworkPlan",
    "PlainPlan",
    "SaturatingPlan",
    "ScaledPlan",
    "SteppedPlan",
    "TablePlan",
    "Widths",
    "far_out_score",
    "plan_layer",
    "signed_bits",
]

ARITHMETIC_VERSION = 1

Head = Literal["bytes", "int32", "class", "score"]

_FORMS: dict[IntegerForm | None, type[LayerPlan]] = {
    "table": TablePlan,
    "clipped": ClippedPlan,
    "plain": PlainPlan,
}


@dataclass(frozen=True, eq=False)
class NetworkPlan:
    """A graph of layers, and what is made of the last one's output.

    - `bytes`, `int32`: the output itself, as levels or in fixed point.
    - `class`: its argmax; a tie goes to the lowest index.
    - `score`: `Σ (output − input)²` over bytes, flagged when it is above `threshold`. If any input
      byte is 0 or 255, the score also gets `far_out_score`: 0, or one bit above all the others.

    Only the plan of a reloadable core has a `model_sha256`, for its image to state.
    """

    layers: tuple[LayerPlan, ...]
    head: Head
    threshold: int | None = None
    far_out_score: int = 0
    model_sha256: str | None = None

    @property
    def reloadable(self) -> bool:
        """Whether its widths hold every model of its shape."""
        return self.layers[0].widths is not None

    @property
    def inputs(self) -> int:
        return self.layers[0].inputs

    def first_levels(self, samples: Bytes) -> Bytes:
        """What the first layer reads in a packet's bytes, (N, I)."""
        return self.layers[0].takes.from_bytes(samples)


def far_out_score(inputs: int) -> int:
    """The least power of two above every sum of squared errors over `inputs` bytes."""
    return 1 << (inputs * BYTE.top**2).bit_length()


def plan_layer(layer: TernaryLayer) -> LayerPlan:
    """Chooses a layer's integers, and checks that they keep the promise for every input."""
    form = _FORMS[layer.kind.integer_form] if layer.steps is None else SteppedPlan
    with np.errstate(all="ignore"):
        plan = form.of(layer)
    refuse_units(layer, plan.broken_promises(layer))
    return plan
