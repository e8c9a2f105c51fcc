"""The few networks that are worth trying, given only the size and the shape of the data."""

import math
from dataclasses import replace

import numpy as np

from tritbm.errors import InputError, parameter
from tritbm.layers.units.relu import Relu
from tritbm.layers.units.sigmoid import Sigmoid
from tritbm.learn.defaults import BATCH_SIZE, Length, is_yes_no, or_default
from tritbm.learn.examples import Examples
from tritbm.learn.finetune.defaults import usual_decay, usual_noise
from tritbm.learn.fit.settings import FitSettings
from tritbm.learn.rbm.defaults import is_dense

_FEWEST_UNITS, _MOST_UNITS = 32, 256
# The iCEBreaker's large memories hold the first layer, and its block RAM the others.
_MOST_FIRST_CODES, _MOST_SECOND_UNITS = 360_000, 64
_MOST_STEPS, _FEWEST_STEPS, _MOST_STEP_UNITS = 16, 4, 256
_NARROW_TABLE = 64
_FEW_SAMPLES = 5000
_PRETRAINING_UPDATES = 200
_DETECTOR_TRIM, _DETECTOR_NOISE = 0.02, 0.3
_LONG_PRETRAINING = Length(steps=7000, least_epochs=1, most_epochs=300)
# A few labels would soon overwrite what the RBMs have learnt, so mostly the new last layer moves.
_GENTLE_RATE, _OUTPUT_BOOST = 0.003, 16.0


def candidates(data: Examples, asked: FitSettings) -> dict[str, FitSettings]:
    """Each one by its name, with no choice open but its length. What was asked for always holds."""
    plain = _plain(data, asked)
    if not data.labelled:
        if asked.steps:
            raise InputError(f"a detector has no layer of steps. Leave out {parameter('steps')}.")
        plain = replace(plain, trim=or_default(asked.trim, _DETECTOR_TRIM))
        # Noise teaches it to pull a sample back to the normal ones, where it would only copy it.
        noisy = {"denoising": replace(plain, noise=_DETECTOR_NOISE)} if asked.noise is None else {}
        return noisy | {"plain": plain}
    found = {"plain": plain}
    decay, noise = usual_decay(data), usual_noise(data)
    if len(data.training) < _FEW_SAMPLES:
        found["cautious"] = replace(
            plain,
            weight_decay=or_default(asked.weight_decay, 5 * decay),
            noise=or_default(asked.noise, max(noise, min(0.5, 100 / len(data.training)))),
        )
        passes = -(-_PRETRAINING_UPDATES // data.training.batch_count(plain.batch_size or 1))
        found["pre-trained"] = replace(
            plain, pretrain_epochs=or_default(asked.pretrain_epochs, passes)
        )
    if data.without_labels and asked.pretrain_epochs != 0:
        found["pre-trained"] = for_few_labels(data, asked)
    steps = min(_MOST_STEPS, _MOST_STEP_UNITS // data.inputs)
    stepped = replace(
        plain,
        steps=or_default(asked.steps, steps),
        trits=asked.trits,
        weight_decay=or_default(asked.weight_decay, decay / 10),
        dropout=or_default(asked.dropout, 0.05),
        noise=or_default(asked.noise, 0.0),
    )
    if asked.steps:
        return {"stepped": stepped}
    shape_is_open = not (asked.hidden or asked.activation or asked.input_bits or asked.trits)
    suits = steps >= _FEWEST_STEPS and not (asked.shift or asked.warp or is_yes_no(data.training))
    if asked.steps is None and shape_is_open and suits:
        found["stepped"] = stepped
    return {name: each for name, each in found.items() if name == "plain" or each != plain}


def for_few_labels(data: Examples, asked: FitSettings) -> FitSettings:
    """A network that learns most of what it knows as RBMs, from samples with no labels."""
    plain, inputs = _plain(data, asked), data.all_inputs
    hidden = asked.hidden or _layers(data, len(inputs))
    # A wired core has been sized for the plain network's units.
    kind = Relu if is_dense(inputs) or asked.for_wires else Sigmoid
    return replace(
        plain,
        hidden=hidden,
        activation=asked.activation or kind.name,
        trits=or_default(asked.trits, plain.trits and (*_trits(data, len(hidden))[:-1], 2)),
        pretrain_epochs=or_default(
            asked.pretrain_epochs, _LONG_PRETRAINING.epochs(inputs, BATCH_SIZE)
        ),
        learning_rate=or_default(asked.learning_rate, _GENTLE_RATE),
        output_boost=or_default(asked.output_boost, 1.0 if asked.learning_rate else _OUTPUT_BOOST),
    )


def _plain(data: Examples, asked: FitSettings) -> FitSettings:
    hidden = asked.hidden or (_hidden(data) if data.labelled else _detector_hidden(data))
    batch_size = or_default(asked.batch_size, usual_batch_size(len(data.training)))
    return replace(
        asked,
        hidden=hidden,
        activation=asked.activation or Relu.name,
        steps=0,
        trits=or_default(asked.trits, _trits(data, len(hidden)) if asked.through_codes else None),
        batch_size=batch_size,
        pretrain_epochs=or_default(asked.pretrain_epochs, 0),
    )


def _power_of_two(size: float, least: int, most: int) -> int:
    return int(np.clip(2 ** round(math.log2(size)), least, most))


def usual_batch_size(samples: int) -> int:
    return _power_of_two(1.6 * math.sqrt(samples), 32, 256)


def _hidden(data: Examples) -> tuple[int, int]:
    first, second = _layers(data, len(data.training))
    return first, min(second, _MOST_SECOND_UNITS)


def _layers(data: Examples, samples: int) -> tuple[int, int]:
    """Two layers, which grow with the cube root of the number of values to learn from."""
    wanted = max(5 * np.cbrt(samples * data.inputs), 4 * data.outputs)
    first = _power_of_two(wanted, _FEWEST_UNITS, _MOST_UNITS)
    fitting = max(8, _MOST_FIRST_CODES // data.inputs // 8 * 8)
    return min(first, fitting), first // 2


def _detector_hidden(data: Examples) -> tuple[int, int]:
    """One layer would learn to copy any input. Two rebuild well only where they have seen data."""
    first = _power_of_two(12 * math.sqrt(data.inputs), 2 * _FEWEST_UNITS, _MOST_UNITS // 2)
    return first, first // 2


def _trits(data: Examples, hidden_layers: int) -> tuple[int, ...]:
    """Over few inputs, one trit gives a unit too few directions, and more cost little memory."""
    outer = 1 if data.inputs > _NARROW_TABLE else 2 if data.inputs > _NARROW_TABLE // 4 else 3
    if not data.labelled:
        return (outer, *[1] * (2 * hidden_layers - 2), outer)
    last = 1 if data.classes and outer == 1 else 2
    return (outer, *[1] * (hidden_layers - 1), last)
