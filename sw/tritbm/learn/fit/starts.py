"""The hidden layers that a candidate starts from: random ones, or RBMs."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tritbm import limits
from tritbm.encoding import InputFormat
from tritbm.layers import BYTE, FloatLayer, TernaryLayer, unit_kind
from tritbm.learn.examples import Examples
from tritbm.learn.finetune.settings import levels_of
from tritbm.learn.finetune.starts import LEAST_SPREAD
from tritbm.learn.fit.settings import FitSettings
from tritbm.learn.rbm.defaults import dimming
from tritbm.learn.rbm.pretraining import pretrain
from tritbm.learn.rbm.settings import RBMSettings, learns_as
from tritbm.learn.run import Run, stream
from tritbm.learn.steps import soft_steps, step_outputs
from tritbm.network import FloatNetwork

_MOST_PRETRAINING_SAMPLES = 25_000
_PERSISTENT_RATE = 0.1
_BOTTLENECK, _BOTTLENECK_LIFT = 7, 2.0


class Start(NamedTuple):
    """A fixed layer of steps, if there is one, and the layers above it that will learn."""

    steps: TernaryLayer | None
    body: FloatNetwork


class Starts:
    """Makes each candidate's start, for any split of `data`.

    If some samples have no labels, each start is made once, and all the splits share it.
    No label goes into it, so it cannot give away a fold's answers.
    """

    def __init__(self, data: Examples, run: Run) -> None:
        self._data, self._run = data, run
        self._shared: dict[object, Start] = {}

    def of(self, split: Examples, settings: FitSettings, run: Run) -> Start:
        if self._data.without_labels is None:
            return new_start(split, settings, run)
        key = settings.steps, settings.hidden, settings.activation, settings.pretrain_epochs
        if key not in self._shared:
            self._shared[key] = new_start(self._data, settings, self._run)
        return self._shared[key]


def new_start(data: Examples, settings: FitSettings, run: Run) -> Start:
    steps = None
    if settings.steps:
        edges = levels_of(settings.input_bits), levels_of(settings.bits)
        steps = soft_steps(data.all_inputs.samples, settings.steps, *edges)
        data = after_steps(steps, data)
    if not settings.pretrain_epochs:
        return Start(steps, random_layers(data, settings))
    if data.without_labels:
        body = pretrain_for_few_labels(data.unlabelled(), settings, run)
    else:
        some = replace(data, training=data.training.spaced(_MOST_PRETRAINING_SAMPLES))
        body = pretrain(some.unlabelled(), _rbms(settings, batch_size=settings.batch_size), run)
    return Start(steps, replace(body, held_out=data.held_out))


def after_steps(steps: TernaryLayer, data: Examples) -> Examples:
    """`data` as the layer above the `steps` gets it."""
    return data.with_samples(lambda rows: step_outputs(steps, rows), InputFormat())


def pretrain_for_few_labels(data: Examples, settings: FitSettings, run: Run) -> FloatNetwork:
    """RBMs on all of the unlabelled `data`.

    Persistent chains make a sigmoid stack model whole samples, so that its top units come to follow
    the classes. Rectified units do worse with them.
    """
    assert settings.hidden and settings.activation
    if not learns_as(unit_kind(settings.activation)).binary:
        return pretrain(data, _rbms(settings), run)
    rates = [_PERSISTENT_RATE] * len(settings.hidden)
    rates[0] *= dimming(data.training)
    return pretrain(data, _rbms(settings, rule="pcd", learning_rate=rates), run)


def _rbms(settings: FitSettings, **others: Any) -> RBMSettings:
    assert settings.activation
    return RBMSettings(
        hidden=settings.hidden,
        activation=settings.activation,
        epochs=settings.pretrain_epochs,
        seed=settings.seed,
        **others,
    )


def random_layers(data: Examples, settings: FitSettings) -> FloatNetwork:
    """Each unit's sum has a deviation of about 1 over the data, and mostly a mean of 0."""
    assert settings.hidden and settings.activation
    rng, layers = stream(settings.seed, "random layers", 0), []
    kind = unit_kind(settings.activation)
    values = BYTE.values(data.training.probe().samples)
    for units in settings.hidden:
        limits.check_layer(values.shape[1], units)
        weights = rng.standard_normal((values.shape[1], units))
        weights /= max(np.sqrt(values.var(axis=0).sum()), LEAST_SPREAD)
        # In a bottleneck, no other unit could stand in for one that is off for half of the data.
        lift = _BOTTLENECK_LIFT if units <= _BOTTLENECK and not kind.bounded else 0
        lifts = lift * (values @ weights).std(axis=0) if np.ptp(values, axis=0).any() else 1
        layers.append(FloatLayer(weights, lifts - values.mean(axis=0) @ weights, kind.name))
        values = layers[-1].forward(values)
    return FloatNetwork(tuple(layers))
