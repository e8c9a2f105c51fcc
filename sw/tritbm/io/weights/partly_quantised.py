"""Completes a network that quantises only some of its values, with ranges taken from data."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tritbm.errors import InputError
from tritbm.io.weights.outline import Outline
from tritbm.io.weights.quantised import ternary_network
from tritbm.io.weights.rearranging import is_linear, keeps_levels, last_quantiser, rearranged
from tritbm.io.weights.stages import run_stages
from tritbm.io.weights.steps import Quantiser
from tritbm.layers import BYTE, FloatLayer
from tritbm.network import FloatNetwork, TernaryNetwork
from tritbm.notices import Notify
from tritbm.samples import Floats, row_chunks


@dataclass(frozen=True, eq=False)
class _WholeFile(FloatLayer):
    """One layer that stands for all of a file's own arithmetic. Its weights only give its sizes."""

    outline: Outline = field(kw_only=True)

    @property
    def room(self) -> int:
        return self.outline.room

    def forward(self, *values: Floats) -> Floats:
        outputs = run_stages(self.outline.stages, values[0].astype(np.float32))[-1]
        # One logit is that of the second class, against 0 for the first.
        return np.pad(outputs.astype(np.float64), ((0, 0), (self.units - outputs.shape[1], 0)))


def calibrated_network(outline: Outline, calibration: Any, report: Notify) -> TernaryNetwork:
    """Keeps the file's own quantisers, and rounds to bytes wherever it has none."""
    source, samples = _read(outline, calibration)
    stages = list(rearranged(outline))
    lows, highs = np.zeros((2, len(stages)))
    for part in row_chunks(len(samples), outline.room):
        values = run_stages(stages, samples[part])
        lows = np.minimum(lows, [value.min() for value in values])
        highs = np.maximum(highs, [value.max() for value in values])
    for number, stage in enumerate(stages):
        is_linear_end = number == len(stages) - 1 and is_linear(stage)
        if last_quantiser(stage.steps) is None and not (is_linear_end or keeps_levels(stage)):
            stages[number] = stage.then(_byte_quantiser(float(lows[number]), float(highs[number])))
    network = ternary_network(replace(outline, stages=tuple(stages)), may_round=True)
    encoding = replace(source.input_format, raw=False, scaling=network.input_format.scaling)
    network = replace(network, input_format=encoding)
    report(f"on the {len(samples):,} calibration samples, {_agreement(network, source, samples)}.")
    vars(network)["_source"] = source
    return network


def _read(outline: Outline, calibration: Any) -> tuple[FloatNetwork, Floats]:
    """The file as a raw network, and the data as any such network reads it."""
    units = len(outline.meaning.get("classes", ())) or outline.outputs
    layer = _WholeFile(
        np.zeros((outline.inputs, units), np.float32), np.zeros(units), "identity", outline=outline
    )
    input_format = outline.raw_format
    source = FloatNetwork((layer,), input_format=input_format, **outline.meaning)
    if callable(calibration):
        dataset = calibration(source)
        input_format, samples = dataset.input_format, dataset.samples
    else:
        samples = source.to_samples(calibration)
        input_format = input_format.named_by(calibration, outline.inputs)
    if not len(samples):
        raise InputError("the calibration data has no samples.")
    source = replace(source, input_format=input_format)
    return source, source.input_values(samples).astype(np.float32)


def _byte_quantiser(low: float, high: float) -> Quantiser:
    """One spacing for all the values, which keeps the next layer's codes as they are."""
    spacing = (high - low or 1.0) / BYTE.top
    return Quantiser.nearest(BYTE.count, round(low / spacing), spacing)


def _agreement(network: TernaryNetwork, source: FloatNetwork, samples: Floats) -> str:
    ours = network.on_bytes().transform_fixed(network.input_format.encode(samples))
    ours, theirs = network.output_values(ours), source.on_bytes().transform(samples)
    if network.classes is None:
        return f"its outputs are within {np.abs(ours - theirs).max():.3g} of the file's"
    return f"it gives the file's class for {np.mean(ours.argmax(1) == theirs.argmax(1)):.2%}"
