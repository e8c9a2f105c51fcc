"""The loop over epochs that all training shares: progress, curves, checkpoints, divergence."""

import sys
import time
from collections.abc import Sequence
from typing import Protocol, Self

import numpy as np

from tritbm.io.atomic import PathName
from tritbm.layers.graph import is_dense_chain
from tritbm.learn.checkpoint import Checkpoint, History, Stage, fingerprint
from tritbm.learn.examples import Examples, Part
from tritbm.learn.health import check_bounded, warn_of_dead_units
from tritbm.learn.products import blas_threads_for
from tritbm.learn.units import Float32
from tritbm.network import Network, TernaryNetwork
from tritbm.progress import progress_bar
from tritbm.samples import Bytes, Floats


class Schedule(Protocol):
    """A learner's settings, with no choice left open. Its `repr` shows every one of them."""

    @property
    def epochs(self) -> int: ...
    @property
    def batch_size(self) -> int: ...
    @property
    def learning_rate(self) -> float: ...
    @property
    def seed(self) -> int: ...


class Learner(Protocol):
    """Weights, and a way to improve them from one batch."""

    @property
    def schedule(self) -> Schedule: ...

    @property
    def parameters(self) -> Sequence[Float32]:
        """The live weights and biases."""

    @property
    def state(self) -> Sequence[Float32]:
        """Every live array that one step hands on to the next."""

    def step(self, batch: Part, rng: np.random.Generator, steps_taken: int) -> None: ...

    def network(self) -> Network:
        """A frozen copy of the weights as they stand, which takes bytes."""


def stream(seed: int, stage: str, epoch: int) -> np.random.Generator:
    """The random numbers for one epoch, or for the initial weights if `epoch` is 0.

    Each epoch starts its own stream, so a resumed run draws what an unbroken one would have.
    """
    return np.random.default_rng([seed, epoch, *stage.encode()])


class Run:
    """Trains one stage after another.

    With a `checkpoint` path, the state is saved after an epoch, at most every `save_interval`
    seconds, and a later run with the same data and settings goes on from there. As a context
    manager, it deletes the file once its block has succeeded. Without `curves`, nothing is measured
    between epochs, which on a tiny table takes longer than the epochs do.
    """

    def __init__(
        self,
        progress: bool = False,
        checkpoint: PathName | None = None,
        save_interval: float = 1.0,
        curves: bool = True,
    ) -> None:
        self._measures = curves
        self.progress = progress
        self._checkpoint = None if checkpoint is None else Checkpoint(checkpoint)
        self._save_interval = save_interval
        self._last_save = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if self._checkpoint and failure is None:
            self._checkpoint.delete()

    def train(self, name: str, learner: Learner, data: Examples) -> History:
        """Take `learner` through its epochs, and return what was measured after each."""
        schedule = learner.schedule
        stage = Stage(learner.state, epochs_done=0, curves={})
        self._resume(name, stage, schedule, data)
        probes = data.parts | {"training": data.training.probe()}
        batches = data.training.batch_count(schedule.batch_size)
        steps_left = (schedule.epochs - stage.epochs_done) * batches
        weights = sum(array.size for array in learner.parameters)

        with (
            progress_bar(steps_left, name, "batch", self.progress and steps_left > 0) as bar,
            blas_threads_for(weights * schedule.batch_size),
        ):
            for epoch in range(stage.epochs_done + 1, schedule.epochs + 1):
                rng = stream(schedule.seed, name, epoch)
                shuffled = data.training.batches(schedule.batch_size, rng)
                # An overflow is reported once, below, with its cause.
                with np.errstate(over="ignore", invalid="ignore"):
                    for steps_taken, batch in enumerate(shuffled, start=(epoch - 1) * batches):
                        learner.step(batch, rng, steps_taken)
                        bar.update()
                check_bounded(learner.parameters, name, epoch, schedule.learning_rate)
                figures = _measure(learner.network(), probes) if self._measures else {}
                for label, value in figures.items():
                    stage.curves.setdefault(f"{name}: {label}", []).append(value)
                stage.epochs_done = epoch
                bar.set_postfix_str(_status(epoch, schedule.epochs, figures), refresh=False)
                self._save_if_due()

        samples = probes["training"].samples
        warn_of_dead_units(learner.network().layers, samples, name, schedule.learning_rate)
        return stage.curves

    def _resume(self, name: str, stage: Stage, schedule: Schedule, data: Examples) -> None:
        if self._checkpoint is None:
            return
        parts = data.parts.values()
        examples = [a for part in parts for a in vars(part).values() if a is not None]
        key = fingerprint(f"{name} {schedule!r}", [*examples, *stage.state])
        self._checkpoint.resume(key, stage)
        path = self._checkpoint.path
        if stage.epochs_done:
            self.tell(f"Resuming {name} after epoch {stage.epochs_done}, from {path}.")
        elif schedule.epochs and self._checkpoint.drop_unclaimed():
            self.tell(f"Starting {name} afresh: {path} is from other data or settings.")

    def _save_if_due(self) -> None:
        if self._checkpoint and time.monotonic() - self._last_save >= self._save_interval:
            self._checkpoint.save()
            self._last_save = time.monotonic()

    def tell(self, text: str) -> None:
        """Say something beside the progress, if that is shown."""
        if self.progress:
            print(text, file=sys.stderr)


def _measure(network: Network, parts: dict[str, Part]) -> dict[str, float]:
    if network.task == "classifier":
        return {f"{name} accuracy": _accuracy(network, part) for name, part in parts.items()}
    if network.task == "regressor":
        return {f"{name} R²": _explained(network, part) for name, part in parts.items()}
    return {
        f"{name} error": network.reconstruction_error(part.samples) for name, part in parts.items()
    }


def outputs_of(network: Network, samples: Bytes) -> Floats:
    """`transform`, but in integers for a graph, whose patches take NumPy a hundred times longer."""
    if isinstance(network, TernaryNetwork) and not is_dense_chain(network.layers):
        return network.output_values(network.transform_fixed(samples))
    return network.transform(samples)


def _accuracy(network: Network, part: Part) -> float:
    return float(np.mean(outputs_of(network, part.samples).argmax(axis=1) == part.targets))


def _explained(network: Network, part: Part) -> float:
    assert part.targets is not None
    errors = np.square(outputs_of(network, part.samples) - part.targets).mean(axis=0)
    variances = part.targets.var(axis=0)
    return float(np.mean(1 - errors / np.where(variances > 0, variances, 1)))


def _status(epoch: int, epochs: int, figures: dict[str, float]) -> str:
    """Shows the validation figure where there is one, as a line has no room for both."""
    shown = [f"{label} {value:.4f}" for label, value in figures.items()][-1:]
    return ", ".join([f"epoch {epoch}/{epochs}", *shown])
