"""The first difference between a core and the software."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum

# Each wire's value just before a rising edge. None stands for `x` or `z`.
Frame = Mapping[str, int | None]


class Check(Enum):
    """What the scoreboard checks, and what a failure means. The C++ twin uses the same names."""

    UNKNOWN = "a signal is unknown after reset"
    HANG = "the core hangs: nothing has moved for twice its worst latency"
    INPUT_TIMING = "an input beat is not taken on the timing model's cycle"
    EARLY_BEAT = "an output beat comes before the timing model's cycle"
    LATE_BEAT = "an output beat is late: the timing model puts it on this cycle"
    DROPPED_BEAT = "an output beat is withdrawn before it is taken"
    STRAY_BEAT = "an output beat answers no input packet"
    DATA = "an output byte differs from the software's"
    FRAMING = "an output beat is marked wrongly"
    CLIENT = "cocotbext-axi received another packet than the scoreboard saw"
    SUM = "an accumulator differs from the software's partial sum"
    COUNT = "a finished sum differs from the software's"
    PASS = "the lanes are in the wrong pass"
    SURPLUS_INPUT = "the lanes take an input that is zero, or was taken already"
    MISSED_INPUT = "a pass ends without a non-zero input"
    SCALED = "sum × scale + bias differs from the software's"
    OUTPUT = "a unit's output differs from the software's"
    STRAY_STROBE = "a layer works on a sample that has not arrived"
    STROBE_TIMING = "a sum or a value does not come on the timing model's cycle"
    MISSED_STROBE = "a sample is answered before a layer's probes have shown all of it"
    VERDICT = "the verdict on the weight image is wrong"
    UNLOADED = "a sample is taken before the weights have passed their check"
    OVERWRITE = "weights are taken while the model before is in use"


@dataclass(frozen=True)
class Mismatch:
    """`signal` was `actual` on `cycle`, counted from the episode's reset, and not `expected`.

    `sample` counts the episode's packets from 0, as do `layer` and `unit` theirs. `inputs` are
    the layer's inputs at fault, or those that a wrong accumulator has just taken.
    """

    check: Check
    cycle: int
    signal: str
    expected: int | None
    actual: int | None
    sample: int | None = None
    layer: int | None = None
    unit: int | None = None
    inputs: Sequence[int] = ()
    position: int | None = None

    def describe(self, label: str | None) -> str:
        """Two lines: where and what, then both values. `label` names the sample."""
        place = [f"cycle {self.cycle}", *([label] if label else [])]
        for name, number in [
            ("layer", self.layer),
            ("position", self.position),
            ("unit", self.unit),
        ]:
            if number is not None:
                place.append(f"{name} {number}")
        if self.inputs:
            place.append(f"input {' or '.join(map(str, self.inputs))}")
        actual = "x" if self.actual is None else self.actual
        expected = "0s and 1s" if self.expected is None else self.expected
        return (
            f"{', '.join(place)}: {self.check.value}.\n"
            f"{self.signal} is {actual}, expected {expected}."
        )


class MismatchError(Exception):
    """Ends a simulation. `frames` are the last cycles, up to the mismatch."""

    def __init__(self, mismatch: Mismatch, frames: Sequence[Frame] = ()) -> None:
        super().__init__(mismatch)
        self.mismatch = mismatch
        self.frames = frames
