"""Chooses, from the data, the settings of an RBM that a user has left open."""

from dataclasses import dataclass

import numpy as np

from tritbm.errors import InputError, parameter
from tritbm.layers import BYTE, UnitKind
from tritbm.learn.defaults import BATCH_SIZE, WIDEST_TABLE, Length, is_yes_no, or_default
from tritbm.learn.examples import Examples, Part
from tritbm.learn.rbm.settings import LearningRule, RBMSettings
from tritbm.learn.rbm.standardising import Standardiser
from tritbm.learn.units import Float32, as_floats
from tritbm.samples import Floats

_BRIGHTEST = 200
_DENSE_SHARE = 0.6
_WIDEST_NAMED_TABLE = 256
# REBA's update carries the sigmoid's slope, which is small. A persistent chain must keep up.
_RATE_FACTORS: dict[LearningRule, float] = {"cd": 1.0, "pcd": 0.5, "reba": 2.0}
_RECTIFIED_FACTORS: dict[LearningRule, float] = {"cd": 2.0, "pcd": 1.0, "reba": 8.0}
_GAUSSIAN_FACTORS: dict[LearningRule, float] = {"cd": 1.0, "pcd": 0.2, "reba": 1.0}


@dataclass(frozen=True, kw_only=True)
class _Recipe:
    """Defaults that suit one kind of data. Without `units`, they follow the number of inputs."""

    length: Length
    learning_rate: float
    init_scale: float
    units: int | None = None
    k: int = 1
    batch_size: int = BATCH_SIZE
    momentum: float = 0.0
    weight_decay: float = 0.0
    sample_visible: bool = True


_GENERAL = _Recipe(
    length=Length(3000, 20, 300),
    learning_rate=0.1,
    init_scale=0.01,
    units=500,
    momentum=0.5,
    weight_decay=2e-5,
    sample_visible=False,
)
# Logic such as XOR shows in no pair of columns, so small weights would feel no gradient.
_SMALL_TABLE = _Recipe(length=Length(5000, 20, 5000), learning_rate=1.0, init_scale=0.5)


def closeness(training: Part) -> float:
    """1 for a truth table, whose rows differ in two units or fewer. Less as rows differ in more."""
    means = training.samples.mean(axis=0) / BYTE.top
    differing = float(np.sum(2 * means * (1 - means)))
    return 2 / max(differing, 2)


def _conjunctive(training: Part) -> _Recipe:
    """A wide table takes smaller steps, and more decay to clear the columns that do not matter."""
    near = closeness(training)
    return _Recipe(
        length=Length(3000, 1, 3000),
        learning_rate=1.5 * near**0.5,
        init_scale=0.1 * near,
        units=max(32, training.samples.shape[1]),
        batch_size=16,
        k=3,
        weight_decay=1e-3 / near,
    )


@dataclass(frozen=True)
class LayerSchedule:
    """How one RBM of a stack is trained: `RBMSettings` with every choice made."""

    units: int
    rule: LearningRule
    k: int
    epochs: int
    batch_size: int
    learning_rate: float
    momentum: float
    weight_decay: float
    init_scale: float
    sample_visible: bool
    conjunctive: bool
    sparsity: float | None
    sparsity_cost: float
    visible: UnitKind
    hidden: UnitKind
    seed: int


def dimming(training: Part) -> float:
    """A step moves a unit's sum by the rate times the sample's squared length.

    On large, bright images the usual rate would drive every unit into saturation at once.
    """
    squared_length = float(np.square(as_floats(training.probe().samples)).sum(axis=1).mean())
    return _BRIGHTEST / max(squared_length, _BRIGHTEST)


def is_dense(training: Part) -> bool:
    """Whether most values are neither off nor fully on, as readings are and ink is not."""
    samples = training.probe().samples
    return bool(np.mean((samples > 0) & (samples < BYTE.top)) > _DENSE_SHARE)


def _unbounded_rate(
    visible: UnitKind, hidden: UnitKind, rule: LearningRule, training: Part, units: int
) -> float:
    """The rate where one side has no bound, so that too long a step runs away.

    The longest safe step falls with the number of hidden units and, unless they saturate, with the
    inputs' largest variance in any direction.
    """
    if not visible.standardised and (visible.linear or hidden.linear):
        return min(0.01, 0.25 / max(training.samples.shape[1], units))
    rate = min(0.03, 2.5 / units)
    if visible.binary:
        return rate * _RECTIFIED_FACTORS[rule]
    if not hidden.bounded:
        samples = training.probe().samples
        rate = min(rate, 0.4 / _largest_variance(Standardiser.of(samples).apply(samples)))
    return rate * _GAUSSIAN_FACTORS[rule]


def _largest_variance(centred: Float32) -> float:
    """The variance of `centred` (N, I) along its first principal axis, by power iteration."""
    axis: Floats = np.random.default_rng(0).standard_normal((centred.shape[1],), np.float32)
    for _ in range(10):
        axis = centred.T @ (centred @ axis) / len(centred)
        variance = max(float(np.linalg.norm(axis)), 1.0)
        axis /= variance
    return variance


def layer_schedule(settings: RBMSettings, depth: int, data: Examples) -> LayerSchedule:
    """The schedule of layer number `depth`, from 0, whose input is `data`."""
    training = data.training
    inputs = training.samples.shape[1]
    visible, hidden = settings.sides(depth, dense=is_dense(training))
    binary = visible.binary and hidden.binary
    table = depth == 0 and binary and is_yes_no(training)
    if settings.conjunctive and depth == 0 and not table:
        raise InputError(
            f"{parameter('conjunctive')} needs yes/no data and sigmoid units. Turn it off."
        )

    small_table = table and inputs <= WIDEST_TABLE
    # Without named yes/no or categorical columns, wide data is more likely images than a table.
    for_rules = small_table or (data.input_format.has_words and inputs <= _WIDEST_NAMED_TABLE)
    conjunctive = table and or_default(settings.conjunctive, for_rules and settings.rule == "cd")
    recipe = _conjunctive(training) if conjunctive else _SMALL_TABLE if small_table else _GENERAL
    units = settings.hidden[depth] if settings.hidden else recipe.units or max(32, 4 * inputs)
    batch_size = or_default(settings.batch_size, recipe.batch_size)
    if binary:
        rate = recipe.learning_rate * _RATE_FACTORS[settings.rule] * dimming(training)
    else:
        rate = _unbounded_rate(visible, hidden, settings.rule, training, units)
    # Rectified units die of the noise in bits that are drawn for grey inputs.
    noise_kills = visible.binary and not (hidden.binary or hidden.linear)
    draws = {"cd": recipe.sample_visible, "pcd": not noise_kills, "reba": False}[settings.rule]

    return LayerSchedule(
        units=units,
        rule=settings.rule,
        k=or_default(settings.k, recipe.k),
        epochs=or_default(settings.epochs, recipe.length.epochs(training, batch_size)),
        batch_size=batch_size,
        learning_rate=or_default(settings.rates[depth], rate),
        momentum=or_default(settings.momentum, recipe.momentum),
        weight_decay=or_default(settings.weight_decay, recipe.weight_decay),
        init_scale=or_default(settings.init_scale, recipe.init_scale),
        sample_visible=or_default(settings.sample_visible, draws),
        conjunctive=conjunctive,
        sparsity=settings.sparsity if hidden.binary else None,
        sparsity_cost=settings.sparsity_cost,
        visible=visible,
        hidden=hidden,
        seed=settings.seed,
    )
