"""Chooses and trains a network for a wired core of a given number of LUTs."""

import math
from bisect import bisect
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from tritbm import limits
from tritbm.errors import InputError, parameter
from tritbm.fixed.wired_size import LUT_COSTS, ROUTABLE_LUTS, unit_luts, wired_luts
from tritbm.layers import BYTE
from tritbm.layers.trits import largest_code
from tritbm.learn.backprop.distortion import Distortion
from tritbm.learn.defaults import Length, or_default
from tritbm.learn.examples import Examples
from tritbm.learn.finetune.finetuning import with_history
from tritbm.learn.fit.candidates import candidates, usual_batch_size
from tritbm.learn.fit.room import as_built
from tritbm.learn.fit.settings import FitSettings
from tritbm.learn.fit.trial import Trial
from tritbm.learn.run import Run
from tritbm.learn.wired.bending import Bending
from tritbm.learn.wired.layout import BIT, InputBits
from tritbm.learn.wired.learner import WiredLearner, WiredSchedule
from tritbm.network import Network
from tritbm.samples import Bytes


class _Recipe(NamedTuple):
    """How to train for LUTs of one width.

    Attributes
    ----------
    luts, fan_in : the usual room, and the usual wires of a unit.
    surplus : how many times too many units a classifier starts with.
    trits : of a code of a unit that is one LUT, where any code costs the same.
    """

    luts: int
    fan_in: int
    surplus: float
    trits: int


# With six inputs a unit is one LUT, and its votes cost more than it does.
_RECIPES = {4: _Recipe(ROUTABLE_LUTS, 9, 1, 1), 6: _Recipe(10_000, 6, 1.5, 2)}
# Sharing makes a unit at most this many times as cheap as it would be alone.
_SHARING = 1.2
_LENGTH = Length(steps=8000, least_epochs=30, most_epochs=400)
_RATE, _DECAY = 0.05, 0.02
# So few wires cannot fit a set in which every image is distorted, so this share is left as it is.
_UNDISTORTED = 0.4
_FEWEST_UNITS, _SAMPLES_A_UNIT, _UNITS_AN_OUTPUT = 4, 4, 64
_TYPICAL_SAMPLES, _WATCHED_SAMPLES = 5000, 1000
# Pixels are read as single bits if those keep this share of their variance, as in scanned text.
_KEPT_BY_TOP_BITS = 0.85
_MOST_STEPS, _MOST_STEP_UNITS, _LUTS_FOR_EACH_STEP = 31, 2400, 16
_WIDE_BITS, _LEAST_WIDE_FAN_IN = 4, 8


def suits_single_bits(data: Examples, asked: FitSettings) -> bool:
    """A detector must rebuild whole readings, and a user may have asked for wider units."""
    is_plain = not (asked.activation or asked.pretrain_epochs) and np.max(asked.trits or 1) == 1
    return bool(data.labelled and is_plain and or_default(asked.bits, 1) == 1)


def train_single_bits(data: Examples, asked: FitSettings, run: Run) -> tuple[Network, int]:
    """The largest network of one-bit units that fits, and the epochs for which it learnt."""
    lut_inputs, recipe, room = asked.lut_width, _RECIPES[asked.lut_width], _room(asked)
    fan_in = or_default(asked.fan_in, recipe.fan_in)
    trits = recipe.trits if fan_in <= lut_inputs and asked.trits is None else 1
    bits = _input_bits(data, asked, room)
    batch_size = or_default(asked.batch_size, usual_batch_size(len(data.training)))
    epochs = or_default(asked.epochs, _LENGTH.epochs(data.training, batch_size))
    bending = None
    if distortion := Distortion.of(data, asked.shift, asked.warp):
        bending = Bending(replace(distortion, spared=_UNDISTORTED), shades=not bits.layers())

    def learner(hidden: Sequence[int]) -> WiredLearner:
        for inputs, units in zip([len(bits), *hidden], hidden, strict=False):
            limits.check_layer(inputs, units)
        schedule = WiredSchedule(
            hidden=tuple(hidden),
            fan_in=fan_in,
            lut_inputs=lut_inputs,
            largest_code=largest_code(trits),
            # The more classes there are, the fewer of them a unit has anything to say about.
            output_fan_in=math.ceil(hidden[-1] / math.sqrt(data.outputs)),
            epochs=epochs,
            batch_size=batch_size,
            learning_rate=or_default(asked.learning_rate, _RATE),
            weight_decay=or_default(asked.weight_decay, _DECAY),
            distortion=bending,
            seed=asked.seed,
        )
        return WiredLearner(data, bits, schedule)

    @cache
    def size(*hidden: int) -> int:
        return _luts(learner(hidden).network(), asked)

    useful = max(len(data.training) // _SAMPLES_A_UNIT, _UNITS_AN_OUTPUT * data.outputs)
    most = min(useful, limits.MAX_WIDTH, limits.MAX_WEIGHTS // len(bits))
    each = unit_luts(fan_in, lut_inputs=lut_inputs)
    each += math.sqrt(data.outputs) * LUT_COSTS[lut_inputs].vote
    hidden = asked.hidden or [_most_units(size, min(most, round(_SHARING * room / each)), room)]
    _check_room(size(*hidden), room)
    *earlier, units = hidden
    if recipe.surplus > 1 and data.classes and epochs:
        # Polishing chooses among more units than it keeps. If there can be no more, it keeps fewer.
        if asked.hidden or recipe.surplus * units > most:
            units = units if asked.hidden else most
            room = min(room, size(*earlier, math.ceil(units / recipe.surplus)))
        else:
            units = round(recipe.surplus * units)
    chosen = learner([*earlier, units])
    watched = data.validation and data.validation.spaced(_WATCHED_SAMPLES)
    curves = run.train("training for wires", chosen, replace(data, validation=watched))
    return with_history(chosen.polished(room, run.progress), data, curves), epochs


def narrowed(data: Examples, asked: FitSettings) -> FitSettings:
    """Settings for ordinary training whose result fits: first fewer wires, then fewer units."""
    room = _room(asked)
    wanted = replace(
        asked,
        bits=or_default(asked.bits, _WIDE_BITS),
        trits=asked.trits or 1,
        steps=asked.steps or 0,
    )
    settings = next(iter(candidates(data, wanted).values()))

    def size(hidden: Sequence[int], fan_in: int) -> int:
        untrained = replace(settings, hidden=hidden, fan_in=fan_in, pretrain_epochs=0)
        trial = Trial("sizing", data, untrained, Run(curves=False))
        trial.train(epochs=0)
        return _luts(trial.network(), asked)

    hidden, fan_in = list(settings.hidden or ()), or_default(asked.fan_in, _LEAST_WIDE_FAN_IN)
    while not asked.hidden and max(hidden) > _FEWEST_UNITS and size(hidden, fan_in) > room:
        hidden = [min(units, max(_FEWEST_UNITS, units * 3 // 4)) for units in hidden]
    if asked.fan_in is None:
        fan_ins = range(1, max(data.inputs, *hidden) + 1)
        fan_in = max(1, bisect(fan_ins, room, key=lambda n: size(hidden, n)))
    _check_room(size(hidden, fan_in), room)
    return replace(wanted, hidden=hidden, fan_in=fan_in)


def _input_bits(data: Examples, asked: FitSettings, room: int) -> InputBits:
    samples = data.training.spaced(_TYPICAL_SAMPLES).samples
    if or_default(asked.input_bits, 1) != 1:
        raise InputError(
            f"one-bit units read single bits. Give each input more of them with "
            f"{parameter('steps')}, or use wider units with {parameter('bits', 2)}."
        )
    if asked.steps and asked.input_bits:
        raise InputError(f"steps need more than one bit. Leave out {parameter('input_bits')}.")
    is_scan = data.input_format.image_size and _is_two_toned(samples)
    if asked.input_bits or asked.steps == 0 or (is_scan and not asked.steps):
        return InputBits.top_bits(data.inputs)
    affordable = min(_MOST_STEP_UNITS, room // _LUTS_FOR_EACH_STEP) // data.inputs
    bits = InputBits.at_quantiles(samples, asked.steps or min(max(affordable, 1), _MOST_STEPS))
    limits.check_layer(data.inputs, len(bits), "the layer of steps")
    return bits


def _is_two_toned(samples: Bytes) -> bool:
    """Whether top bits explain most of the variance of `samples` (N, I)."""
    values, bits = BYTE.values(samples), BIT.from_bytes(samples)
    spreads, bit_spreads = values.var(axis=0), bits.var(axis=0)
    shared = (values * bits).mean(axis=0) - values.mean(axis=0) * bits.mean(axis=0)
    explained = np.square(shared) / np.where(bit_spreads > 0, bit_spreads, 1)
    return bool(explained.sum() >= _KEPT_BY_TOP_BITS * spreads.sum())


def _room(asked: FitSettings) -> int:
    return or_default(asked.luts, _RECIPES[asked.lut_width].luts)


def _luts(network: Network, asked: FitSettings) -> int:
    return wired_luts(as_built(network).plan, lut_inputs=asked.lut_width)


def _most_units(size: Callable[[int], int], most: int, room: int) -> int:
    """Size is nearly in proportion to the units, so a few corrections find the most that fit."""
    units = max(most, _FEWEST_UNITS)
    while units > _FEWEST_UNITS and (luts := size(units)) > room:
        units = max(_FEWEST_UNITS, min(units * room // luts, units * 99 // 100))
    return units


def _check_room(luts: int, room: int) -> None:
    if luts > room:
        raise InputError(
            f"as wires, this network would take about {luts:,} LUTs, but there is room for "
            f"{room:,}. Raise {parameter('luts')}, or use fewer inputs, or lower "
            f"{parameter('hidden')} or {parameter('fan_in')}."
        )
