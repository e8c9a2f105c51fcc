"""A network's steps as a graph. Stage 0 is the input, and each later one reads earlier ones."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from math import prod
from typing import Self

from tritbm.errors import InputError
from tritbm.io.weights.steps import Linear, Step, run_steps
from tritbm.layers.geometry import Shape
from tritbm.samples import Floats


@dataclass(frozen=True, eq=False)
class Value:
    """What one step gives, while a network is traced. The input has no step.

    `channels_first` marks an input that its users hold as (C, H, W).
    """

    shape: Shape
    step: Linear | Step | None = None
    sources: tuple["Value", ...] = field(default=(), repr=False)
    channels_first: bool = False
    serial: int = field(default_factory=count().__next__)

    def then(self, *steps: Step) -> "Value":
        value = self
        for step in steps:
            value = Value(value.shape, step, (value,))
        return value

    def history(self) -> list["Value"]:
        """All that it is made from, and itself, in the order of their making."""
        found, waiting = set(), [self]
        while waiting:
            if (value := waiting.pop()) not in found:
                found.add(value)
                waiting += value.sources
        return sorted(found, key=lambda value: value.serial)


@dataclass(frozen=True)
class Stage:
    """A layer, and the `steps` that all its readers share. A branch of steps has no `linear`."""

    shape: Shape
    linear: Linear | None = None
    sources: tuple[int, ...] = ()
    steps: tuple[Step, ...] = ()

    @property
    def size(self) -> int:
        return prod(self.shape)

    def then(self, *steps: Step) -> Self:
        return replace(self, steps=(*self.steps, *steps))

    def run(self, values: Sequence[Floats]) -> Floats:
        """`values` has the network's input, or else what each earlier stage gave."""
        sources = [values[source] for source in self.sources or (0,)]
        return run_steps(self.steps, self.linear(*sources) if self.linear else sources[0])


def stages_of(output: Value) -> tuple[Stage, ...]:
    first, *values = output.history()
    readers = Counter(source for value in values for source in value.sources)
    stages, numbers = [Stage(first.shape)], {first: 0}
    for value in values:
        step, sources = value.step, tuple(numbers[source] for source in value.sources)
        numbers[value] = len(stages)
        assert step is not None
        if isinstance(step, Linear):
            stages.append(Stage(value.shape, step, sources))
        elif readers[value.sources[0]] > 1:
            stages.append(Stage(value.shape, None, sources, (step,)))
        else:
            numbers[value] = sources[0]
            stages[sources[0]] = stages[sources[0]].then(step)
    return tuple(stages)


def chain(steps: Iterable[Linear | Step]) -> tuple[Stage, ...]:
    """The stages of dense layers and other steps, each of which reads the one before."""
    steps = list(steps)
    inputs = next((len(step.weights) for step in steps if isinstance(step, Linear)), 1)
    value = Value((1, 1, inputs))
    for step in steps:
        given, is_layer = value.shape[2], isinstance(step, Linear)
        taken = len(step.weights) if isinstance(step, Linear) else step.width
        if taken != given and (is_layer or taken != 1):
            raise InputError(
                f"a step that takes {taken:,} values follows one that gives {given:,}."
            )
        value = Value(step.shape if isinstance(step, Linear) else value.shape, step, (value,))
    return stages_of(value)


def run_stages(stages: Sequence[Stage], samples: Floats) -> list[Floats]:
    """What each stage gives by the file's own arithmetic, in the type of `samples` (N, I)."""
    values = [stages[0].run([samples])]
    for stage in stages[1:]:
        values.append(stage.run(values))
    return values
