"""Chooses among kinds of network, by their loss on samples that none of them has seen."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

from tritbm.learn.examples import Examples
from tritbm.learn.fit.judging import held_out_loss
from tritbm.learn.run import Run
from tritbm.network import Network
from tritbm.splitting import FOLDS

ENOUGH_TO_JUDGE = 2000
# To beat a simpler kind, a network must leave no more than this share of its loss.
CLEARLY = 0.95


@dataclass(frozen=True)
class Winner:
    """The best network, its candidate's name, its epochs of fine-tuning, and how it started.

    `folds` has what the same training gave on each of the folds that were asked for.
    """

    network: Network
    candidate: str
    epochs: int
    pretrained: bool = False
    folds: Sequence[Network] = ()


class Entrant(ABC):
    """A kind of network.

    Attributes
    ----------
    handicap : its loss counts so many times, so that a simpler kind wins a near tie.
    learns_by_heart : whether full training may let it know its few people, and no others.
    """

    name: ClassVar[str]
    handicap: ClassVar[float] = 1.0
    learns_by_heart: ClassVar[bool] = False

    @abstractmethod
    def try_on(self, splits: Sequence[Examples]) -> Sequence[Network]:
        """A network for each split, from brief training."""

    @abstractmethod
    def finish(
        self, data: Examples, folds: Sequence[Examples], run: Run, tried: Sequence[Network]
    ) -> Winner:
        """Trained in full, on `data` and on each fold. `tried` is from `try_on`, if that ran."""


class Candidate(Entrant):
    """An entrant that is one network, trained whole.

    Attributes
    ----------
    takes_long : whether `briefly` changes what `train` gives.
    takes_widths : whether it can have the trits and bits that a user asks for.
    """

    takes_long: ClassVar[bool] = False
    takes_widths: ClassVar[bool] = False

    @abstractmethod
    def train(self, data: Examples, run: Run, briefly: bool = False) -> tuple[Network, int]:
        """The network, and its passes over the data."""

    @abstractmethod
    def thinned(self, by: int) -> Self:
        """With so many times fewer units."""

    def outline(self, few: Examples) -> Network:
        """A network of the same size, at once."""
        return self.train(few, Run())[0]

    def try_on(self, splits: Sequence[Examples]) -> Sequence[Network]:
        return [self.train(split, Run(curves=False), briefly=True)[0] for split in splits]

    def finish(
        self, data: Examples, folds: Sequence[Examples], run: Run, tried: Sequence[Network]
    ) -> Winner:
        if self.takes_long or not (tried and folds):
            tried = [self.train(fold, run_on_folds(data, run))[0] for fold in folds]
        network, epochs = self.train(data, run)
        return Winner(network, self.name, epochs, folds=tried)


def contest(
    entrants: Sequence[Entrant], data: Examples, folds: Sequence[Examples], run: Run
) -> Winner:
    """Each is trained briefly, and the leader in full.

    Any `folds` of `data` then judge again one that learns by heart, and another may take the lead.
    """
    judges = folds or ([data] if can_judge(data) else inner_folds(data)[:1])
    if len(entrants) == 1 or not judges:
        return entrants[0].finish(data, folds, run, ())

    def loss(entrant: Entrant, networks: Sequence[Network]) -> float:
        return entrant.handicap * sum(map(held_out_loss, networks, judges))

    run.tell(f"Trying each kind of network briefly: {', '.join(a.name for a in entrants)}.")
    tried = [entrant.try_on(judges) for entrant in entrants]
    losses, winners = list(map(loss, entrants, tried)), dict[int, Winner]()
    while (leader := losses.index(min(losses))) not in winners:
        winners[leader] = entrants[leader].finish(data, folds, run, tried[leader])
        if folds and entrants[leader].learns_by_heart:
            losses[leader] = loss(entrants[leader], winners[leader].folds)
    return winners[leader]


def can_judge(data: Examples) -> bool:
    """Few held-out samples would choose badly, and then flatter their choice in the report."""
    return len(data.validation or ()) >= ENOUGH_TO_JUDGE


def inner_folds(data: Examples) -> list[Examples]:
    """Splits of the training part alone, until enough samples are held out. None if it is tiny."""
    count = len(data.training)
    # A few groups differ too much for some of them to judge alone.
    share = 1 / FOLDS if data.splitter.is_scarce else min(1 / FOLDS, ENOUGH_TO_JUDGE / count)
    wanted = FOLDS if data.splitter.is_scarce else round(ENOUGH_TO_JUDGE / (share * count))
    return list(map(data.divided, data.splitter.folds(share, min(FOLDS, wanted))))


def run_on_folds(data: Examples, run: Run) -> Run:
    """On a small table, many short runs would bury the progress of the one that counts."""
    return Run(run.progress and len(data.training) > FOLDS * ENOUGH_TO_JUDGE, curves=False)
