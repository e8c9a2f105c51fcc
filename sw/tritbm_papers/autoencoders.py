"""[GK]'s autoencoder: the budget that both rules get, and the trials that spend it."""

import math
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache

from tritbm.encoding import Dataset
from tritbm.learn.backprop.layers import Step, TrainableLayer
from tritbm.learn.examples import Examples
from tritbm.learn.finetune.defaults import schedule_for
from tritbm.learn.finetune.learner import Finetuner
from tritbm.learn.finetune.settings import FinetuneSettings
from tritbm.learn.health import DivergenceError, TrainingWarning
from tritbm.learn.rbm.pretraining import pretrain
from tritbm.learn.rbm.settings import RBMSettings
from tritbm.learn.run import Run
from tritbm.network import FloatNetwork, Network
from tritbm.samples import Bytes, as_bytes
from tritbm_papers.search import Point, climb, log_grid

RULES = CD, REBA = "CD", "REBA"
OPTIMISERS = DESCENT, ADAM = "plain gradient descent", "Adam"
RATES = log_grid(0.0001, 100, (1, 2, 5))
CODE_UNITS = 2
FIRST_BOTTLENECK_RATE = 0.005


@dataclass(frozen=True)
class Budget:
    """What both rules get, in epochs, and the layers below the bottleneck.

    The paper gives no numbers of epochs. `first_rates` are where the searches start, for each rule
    and each optimiser.
    """

    hidden: tuple[int, ...]
    first_layer: int
    pretraining: int
    finetuning: int
    ternary_finetuning: int
    batch_size: int
    first_rates: Mapping[str, float]

    def rbm(self, rule: str, rate: float, seed: int) -> RBMSettings:
        """The first layer alone."""
        first = self.hidden[:1]
        return replace(self.stack(rule, rate, seed), hidden=first, epochs=self.first_layer)

    def stack(self, rule: str, rate: float, seed: int) -> RBMSettings:
        """The layers below the bottleneck."""
        return RBMSettings(
            hidden=self.hidden,
            rule="cd" if rule == CD else "reba",
            epochs=self.pretraining,
            batch_size=self.batch_size,
            learning_rate=(rate,),
            momentum=0.0,
            weight_decay=0.0,
            init_scale=0.01,
            hidden_activation="sigmoid",
            seed=seed,
        )

    def tuning(self, rate: float, seed: int, ternary: bool = False) -> FinetuneSettings:
        return FinetuneSettings(
            ternary=ternary,
            epochs=self.ternary_finetuning if ternary else self.finetuning,
            batch_size=self.batch_size,
            learning_rate=rate,
            seed=seed,
        )

    def describe(self) -> str:
        return (
            f"The first layer alone gets {self.first_layer} epochs. The autoencoder gets "
            f"{self.pretraining} for each layer and {self.finetuning} of fine-tuning, and its "
            f"ternary encoder {self.ternary_finetuning} more. A batch is {self.batch_size} images."
        )


class PlainDescent(Finetuner):
    """Steps along the gradient itself, with no momentum. The rate falls as it does for Adam."""

    def update(self, layer: TrainableLayer, step: Step) -> None:
        for parameter in layer.parameters:
            parameter.values -= step.rate * parameter.gradient


@contextmanager
def _any_rate() -> Iterator[None]:
    """The search tries rates that are too high on purpose, and validation then rejects them."""
    with (
        suppress(DivergenceError),
        warnings.catch_warnings(action="ignore", category=TrainingWarning),
    ):
        yield


def train_stack(images: Bytes, settings: RBMSettings, curves: bool = True) -> FloatNetwork | None:
    """None if it diverges."""
    with _any_rate():
        return pretrain(Examples.of(Dataset(images)), settings, Run(curves=curves))
    return None


def train_encoder(images: Bytes, validation: Bytes, settings: RBMSettings) -> Network | None:
    """A stack, and a bottleneck at the rate that best rebuilds its features of `validation`.

    The paper gives the bottleneck one rate under both rules, but REBA's steps are the shorter.
    """
    if (stack := train_stack(images, settings, curves=False)) is None:
        return None
    seen, held_out = (as_bytes(stack.transform(part)) for part in (images, validation))
    linear = replace(settings, hidden=(CODE_UNITS,), hidden_activation="identity")

    @cache
    def bottleneck(rate: Point) -> FloatNetwork | None:
        return train_stack(seen, replace(linear, learning_rate=rate), curves=False)

    def score(rates: list[Point]) -> list[float]:
        return [-error(bottleneck(rate), held_out) for rate in rates]

    top = bottleneck(climb([RATES], (FIRST_BOTTLENECK_RATE,), score).best)
    return top and FloatNetwork(stack.layers + top.layers)


def tune(
    start: Network | None, images: Bytes, optimiser: str, settings: FinetuneSettings
) -> Network | None:
    """As in the paper, the RBMs are unrolled, and no input is centred. None if either diverges."""
    if start is None:
        return None
    data, start = Examples.of(Dataset(images)), start.unrolled()
    schedule = replace(schedule_for(start, data, settings), centred=False)
    with _any_rate():
        learner = (Finetuner if optimiser == ADAM else PlainDescent)(start, schedule, data.training)
        Run(curves=False).train(settings.stage, learner, data)
        return learner.network()
    return None


def error(network: Network | None, images: Bytes) -> float:
    """In what we take to be the paper's unit: the mean squared error per pixel × 100."""
    return math.inf if network is None else 100 * network.reconstruction_error(images)
