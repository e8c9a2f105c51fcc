"""Whether RBM pre-training on all the data pays, when only a few samples have labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from tritbm.encoding import Dataset
from tritbm.errors import InputError, parameter
from tritbm.io.data.labels import read_labels
from tritbm.io.data.options import DataOptions
from tritbm.io.data.reading import read_readings
from tritbm.layers import Activation
from tritbm.learn.examples import Examples, Part
from tritbm.learn.finetune.finetuning import finetune
from tritbm.learn.fit.candidates import for_few_labels
from tritbm.learn.fit.settings import FitSettings
from tritbm.learn.fit.starts import pretrain_for_few_labels, random_layers
from tritbm.learn.run import Run
from tritbm.metrics import measure
from tritbm.network import FloatNetwork
from tritbm_papers.datasets import Samples, Split, find_mnist
from tritbm_papers.findings import Cell, Findings, ResultTable
from tritbm_papers.spread import Mean
from tritbm_papers.study import Study

ARMS = {False: "Random start", True: "Pre-trained"}
_MOST_VALIDATION = 400
_EVEN_RATE = 0.01


class Recipe(NamedTuple):
    """What is tuned. A `gentle` run mostly moves the last layer, and any other moves all alike."""

    activation: Activation
    gentle: bool
    noise: float
    updates: int


class Case(NamedTuple):
    """One classifier to train, with so many `labels` a class."""

    labels: int
    pretrained: bool
    recipe: Recipe
    seed: int


@dataclass(frozen=True)
class Plan:
    """The labels a class, the seeds, and the recipes from which each arm takes its own best."""

    counts: tuple[int, ...] = (10, 30, 100)
    runs: int = 5
    noises: tuple[float, ...] = (0.1, 0.5)
    updates: tuple[int, ...] = (300, 900)
    pretrain_epochs: int | None = None

    @property
    def recipes(self) -> list[Recipe]:
        activations: tuple[Activation, ...] = "sigmoid", "relu"
        grid = product(activations, (False, True), self.noises, self.updates)
        return [Recipe(*each) for each in grid]


_QUICK = Plan(counts=(3, 10), runs=2, noises=(0.5,), updates=(100,), pretrain_epochs=40)


@dataclass(frozen=True)
class Point:
    """One data set and number of labels. Each arm has its recipe, and a test score a seed."""

    data: str
    count: int
    recipes: Sequence[Recipe]
    scores: Sequence[Sequence[float]]

    @property
    def gain(self) -> Mean:
        return Mean.of(np.subtract(self.scores[True], self.scores[False]))


def run(study: Study) -> Findings:
    plan = _QUICK if study.quick else Plan()
    plan = replace(plan, runs=study.runs or plan.runs)
    splits, notes = _data_sets(study)
    points = [
        point
        for name, split in splits.items()
        for point in _compare(study, plan, name, with_validation(split, max(plan.counts)))
    ]
    notes += [
        f"Each figure is the mean of {plan.runs} seed(s). In a seed both arms get the same labels, "
        "so the interval is that of the paired differences.",
        f"Each arm takes the best of the same {len(plan.recipes)} recipes, by the first seed's "
        "score on validation samples. Those are cut from the training set, and nothing learns from "
        "them.",
    ]
    tables = [_score_table(points), _recipe_table(points)]
    title = "Pre-training when labels are few"
    return Findings(title, tables, {"few-labels": _figure(points)}, notes=notes)


def _data_sets(study: Study) -> tuple[dict[str, Split], list[str]]:
    if study.quick or study.data is None:
        return {"Digits": study.mnist()}, []
    splits, notes = {}, []
    if find_mnist(study.data):
        splits["MNIST"] = study.mnist()
    else:
        notes.append(f"MNIST was left out, as {study.data} has no mnist/.")
    if (path := study.data / "heartbeats.npz").is_file():
        splits["Heartbeats"] = _read_heartbeats(str(path))
    else:
        notes.append(f"Heartbeats were left out, as {study.data} has no {path.name}.")
    if not splits:
        raise InputError(
            f"{study.data} has neither mnist/ nor {path.name}. Add one, or try the bundled digits "
            f"with {parameter('quick', True)}."
        )
    return splits, notes


def _read_heartbeats(path: str) -> Split:
    """The arrays x_train, y_train, x_test and y_test, under the training set's encoding."""
    names, options = ("train", "test"), DataOptions(find_labels=False)
    train, test = (read_readings(f"{path}:x_{name}", options).recording.samples for name in names)
    labels = np.concatenate([read_labels(f"{path}:y_{name}") for name in names])
    readings = read_readings(np.vstack([train, test]), labels=labels)
    beats = Samples(readings.encode(np.arange(len(train))).samples, labels, (1, train.shape[1]))
    return Split(beats[: len(train)], beats[len(train) :])


def with_validation(split: Split, labels_a_class: int) -> Split:
    """Cuts as many validation samples from each class, but no more than a third of a small one."""
    held = np.zeros(len(split.train), bool)
    for rows in _shuffled_classes(split.train, np.random.default_rng(0)):
        size = min(_MOST_VALIDATION, len(rows) // 3)
        if not size or len(rows) - size <= labels_a_class:
            raise InputError(
                f"the class {split.train.labels[rows[0]]} has {len(rows):,} training samples, too "
                f"few for {labels_a_class} labels and a validation set. Use the whole data set."
            )
        held[rows[:size]] = True
    return Split(split.train[~held], split.test, split.train[held])


def draw_labels(samples: Samples, count: int, seed: int) -> Examples:
    """`count` samples of each class keep their labels. A larger count adds to a smaller one's."""
    classes = _shuffled_classes(samples, np.random.default_rng([seed, 1]))
    hidden = np.ones(len(samples), bool)
    hidden[np.concatenate([rows[:count] for rows in classes])] = False
    return Examples.of(Dataset(samples.images, np.ma.masked_array(samples.labels, hidden)))


def _shuffled_classes(samples: Samples, rng: np.random.Generator) -> list[NDArray[np.intp]]:
    return [rng.permutation(np.flatnonzero(samples.labels == a)) for a in np.unique(samples.labels)]


def _compare(study: Study, plan: Plan, name: str, split: Split) -> list[Point]:
    assert split.validation is not None
    arms, recipes = list(product(plan.counts, ARMS)), plan.recipes
    tuning = [Case(*arm, recipe, seed=0) for arm in arms for recipe in recipes]
    tried = _scores(study, plan, f"{name}, tuning", tuning, split.train, split.validation)
    best = dict(zip(arms, np.reshape(tried, (len(arms), -1)).argmax(axis=1), strict=True))

    testing = [Case(*arm, recipes[best[arm]], seed) for arm in arms for seed in range(plan.runs)]
    tested = _scores(study, plan, name, testing, split.train, split.test)
    by_count = np.reshape(tested, (len(plan.counts), len(ARMS), -1)).tolist()
    return [
        Point(name, count, [recipes[best[count, arm]] for arm in ARMS], scores)
        for count, scores in zip(plan.counts, by_count, strict=True)
    ]


def _scores(
    study: Study, plan: Plan, title: str, cases: Sequence[Case], train: Samples, unseen: Samples
) -> list[float]:
    """A seed's RBMs serve for every number of labels, and every recipe with their kind of unit."""

    @cache
    def prepared(count: int, activation: Activation, seed: int) -> tuple[Examples, FitSettings]:
        data = draw_labels(train, count, seed)
        asked = FitSettings(activation=activation, pretrain_epochs=plan.pretrain_epochs, seed=seed)
        return replace(data, without_labels=None), for_few_labels(data, asked)

    kinds = list(dict.fromkeys((a.recipe.activation, a.seed) for a in cases if a.pretrained))
    calls = [(train, prepared(plan.counts[0], *kind)[1]) for kind in kinds]
    rbms = dict(zip(kinds, study.trials(f"{title}: RBMs", _pretrained, calls), strict=True))

    def arguments(case: Case) -> tuple[object, ...]:
        kind = case.recipe.activation, case.seed
        start = rbms[kind] if case.pretrained else None
        return *prepared(case.labels, *kind), case.recipe, start, unseen

    return study.trials(f"{title}: classifiers", _score, list(map(arguments, cases)))


def _pretrained(samples: Samples, settings: FitSettings) -> FloatNetwork:
    return pretrain_for_few_labels(Examples(Part(samples.images)), settings, Run(curves=False))


def _score(
    data: Examples, settings: FitSettings, recipe: Recipe, rbms: FloatNetwork | None, on: Samples
) -> float:
    """The balanced accuracy, in percent, of the hardware's own answers."""
    assert settings.batch_size
    epochs = -(-recipe.updates // data.training.batch_count(settings.batch_size))
    settings = replace(settings, epochs=epochs, noise=recipe.noise)
    if not recipe.gentle:
        settings = replace(settings, learning_rate=_EVEN_RATE, output_boost=1.0)
    network = finetune(rbms or random_layers(data, settings), data, settings, Run(curves=False))
    metrics = measure(network, network.predict(on.images), on.labels)
    return 100 * float(metrics.to_json()["balanced_accuracy"])


def _score_table(points: Sequence[Point]) -> ResultTable:
    rows: list[list[Cell]] = [
        [a.data, a.count, *(Mean.of(arm).value for arm in a.scores), a.gain.value, *a.gain.interval]
        for a in points
    ]
    columns = "Data", "Labels a class", *ARMS.values(), "Gain", "95% from", "95% to"
    title = "Balanced test accuracy of a ternary classifier, %"
    return ResultTable("accuracy", title, columns, rows, decimals=1)


def _recipe_table(points: Sequence[Point]) -> ResultTable:
    rows = [
        (point.data, point.count, arm, units, "gentle" if gentle else "even", noise, updates)
        for point in points
        for arm, (units, gentle, noise, updates) in zip(ARMS.values(), point.recipes, strict=True)
    ]
    columns = "Data", "Labels a class", "Arm", "Units", "Rates", "Noise", "Updates"
    return ResultTable("recipes", "The recipes that did best on validation", columns, rows, 1)


def _figure(points: Sequence[Point]) -> Figure:
    names = list(dict.fromkeys(point.data for point in points))
    figure = Figure(figsize=(4.2 * len(names), 3.4), layout="constrained")
    (panels,) = figure.subplots(1, len(names), sharey=True, squeeze=False)
    for axes, name in zip(panels, names, strict=True):
        own = [point for point in points if point.data == name]
        counts = np.array([point.count for point in own])
        for arm, colour, aside in ((True, "C1", 1.04), (False, "C0", 1 / 1.04)):
            runs = np.array([point.scores[arm] for point in own])
            axes.plot(counts * aside, runs, ".", color=colour, alpha=0.4)
            axes.plot(counts * aside, runs.mean(axis=1), "o-", color=colour, label=ARMS[arm])
        axes.set(title=name, xscale="log", xlabel="Labels a class")
        axes.set_xticks(counts, list(map(str, counts)))
        axes.minorticks_off()
        axes.grid(axis="y", alpha=0.3)
    panels[0].set_ylabel("Balanced test accuracy, %")
    panels[0].legend(loc="lower right", frameon=False, title="Means, and each seed")
    return figure
