"""How [TG] measures features: train an RBM, train an SVM on its features, and test that."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np

from tritbm.encoding import Dataset
from tritbm.learn.examples import Examples
from tritbm.learn.health import TrainingWarning
from tritbm.learn.rbm.pretraining import pretrain
from tritbm.learn.rbm.settings import RBMSettings
from tritbm.learn.run import Run
from tritbm.network import FloatNetwork, Network
from tritbm.samples import Bytes, Floats
from tritbm_papers.benchmarks import Benchmark
from tritbm_papers.datasets import Split
from tritbm_papers.judging import BestSvm, accuracy, choose_svm
from tritbm_papers.search import Climb, Point, climb
from tritbm_papers.study import Study
from tritbm_papers.svm import Svm

Chosen = TypeVar("Chosen")


@dataclass(frozen=True)
class BestSettings:
    """The settings that did best on validation data, and whether any is at an end of its grid."""

    rate: float
    gamma: float
    svm: Svm
    on_edge: bool


@dataclass(frozen=True)
class Protocol:
    """Trials on one benchmark. Accuracies are in percent, with one for each run."""

    study: Study
    benchmark: Benchmark

    def choose(self, units: int) -> list[BestSettings]:
        """Each run's settings. The rate is chosen on the smallest RBM, and the SVM on this one."""
        searches = [self._search_rates(seed) for seed in range(len(self.benchmark.tuning))]
        found = self._svms_for(units, [(seed, each.best[0]) for seed, each in enumerate(searches)])
        return self._for_each_run(
            [
                BestSettings(rates.best[0], best.gamma, best.svm, rates.on_edge or best.on_edge)
                for rates, best in zip(searches, found, strict=True)
            ]
        )

    def choose_contrast(self) -> list[int | None]:
        """Each run's width of normalisation, or None, by an SVM on its training images' pixels."""
        widths = self.benchmark.contrast_widths
        splits = [split.normalised(width) for split in self.benchmark.tuning for width in widths]
        scores = [best.accuracy for best in self._choose_svms([None] * len(splits), splits)]
        places = np.reshape(scores, (-1, len(widths))).argmax(axis=1)
        return self._for_each_run([widths[place] for place in places])

    def normalised(self, widths: Sequence[int | None]) -> Self:
        """The same trials, on images that are normalised at each run's width."""
        own = self.benchmark
        splits, tuning = (list(map(Split.normalised, a, widths)) for a in (own.splits, own.tuning))
        title = f"{own.title}, normalised"
        return replace(self, benchmark=replace(own, title=title, splits=splits, tuning=tuning))

    def rbms(self, units: int, choices: Sequence[BestSettings]) -> list[FloatNetwork]:
        """Each run's RBM."""
        runs = [(seed, choice.rate) for seed, choice in enumerate(choices)]
        return self._train(self.benchmark.splits, units, self.benchmark.run_epochs, runs)

    def accuracies(self, networks: Sequence[Network | None], svms: Sequence[Svm]) -> Floats:
        """Test accuracy on each run's network's features, or on the pixels for None."""
        calls = [
            (network, split.train, split.test, svm)
            for network, split, svm in zip(networks, self.benchmark.splits, svms, strict=True)
        ]
        return np.array(self.study.trials(f"{self.benchmark.title}: testing", accuracy, calls))

    def pixel_accuracies(self) -> Floats:
        """Test accuracy with no RBM, for an SVM that is chosen in the same way."""
        tuning = self.benchmark.tuning
        chosen = self._for_each_run(self._choose_svms([None] * len(tuning), tuning))
        return self.accuracies([None] * len(chosen), [best.svm for best in chosen])

    def _search_rates(self, seed: int) -> Climb:
        search = self.benchmark.search

        def score(points: list[Point]) -> list[float]:
            found = self._svms_for(search.units[0], [(seed, rate) for (rate,) in points])
            return [best.accuracy for best in found]

        return climb([search.rates], (search.first_rate,), score, search.reach)

    def _svms_for(self, units: int, runs: Sequence[tuple[int, float]]) -> list[BestSvm]:
        tuning = self.benchmark.tuning
        rbms = self._train(tuning, units, self.benchmark.search.epochs, runs)
        return self._choose_svms(rbms, [tuning[seed] for seed, _ in runs])

    def _train(
        self, splits: Sequence[Split], units: int, epochs: int, runs: Sequence[tuple[int, float]]
    ) -> list[FloatNetwork]:
        """An RBM for each seed and rate. A seed is also the number of its split."""
        calls = [
            (splits[seed].train.images, _settings(units, epochs, rate, seed)) for seed, rate in runs
        ]
        return self.study.trials(f"{self.benchmark.title}: {units:,}-unit RBMs", train, calls)

    def _choose_svms(
        self, rbms: Sequence[FloatNetwork | None], splits: Sequence[Split]
    ) -> list[BestSvm]:
        calls = [(rbm, on.train, on.validation) for rbm, on in zip(rbms, splits, strict=True)]
        return self.study.trials(f"{self.benchmark.title}: choosing", choose_svm, calls)

    def _for_each_run(self, chosen: list[Chosen]) -> list[Chosen]:
        return chosen * (len(self.benchmark.splits) // len(chosen))


def _settings(units: int, epochs: int, rate: float, seed: int) -> RBMSettings:
    """The authors' own settings, apart from the rate."""
    return RBMSettings(
        hidden=(units,),
        rule="cd",
        k=1,
        epochs=epochs,
        batch_size=100,
        learning_rate=rate,
        momentum=0.01,
        weight_decay=2e-5,
        init_scale=0.01,
        sample_visible=False,
        seed=seed,
    )


def train(images: Bytes, settings: RBMSettings) -> FloatNetwork:
    # The search tries rates that are too high on purpose, and validation then rejects them.
    with warnings.catch_warnings(action="ignore", category=TrainingWarning):
        return pretrain(Examples.of(Dataset(images)), settings, Run(curves=False))
