"""A script: an episode's beats, and every value that the software expects in answer."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tritbm.fixed.plan import LayerPlan, ScaledPlan
from tritbm.fixed.reference import layer_sums
from tritbm.layers.trits import Codes
from tritbm.samples import Bytes, Integers, row_chunks
from tritbm_hw.design import Design
from tritbm_hw.packets import expected_packets
from tritbm_hw.timing import Schedule, schedule, worst_case
from tritbm_sim.stimulus.episode import Beats, Episode
from tritbm_sim.stimulus.traces import TraceScript, trace_scripts

# What a byte holds when `tkeep` is low, and what follows a good weight image. Both must be ignored.
JUNK = 0xA5


@dataclass(frozen=True)
class LayerScript:
    """A layer's `inputs` (N, I), its `scaled` sums before the shift and its `outputs` (N, J).

    A layer with no scale has no columns of `scaled`. The first `change_at` samples meet the
    `earlier_codes`.
    """

    plan: LayerPlan
    inputs: Bytes
    scaled: Integers
    outputs: NDArray[np.int32]
    earlier_codes: Codes | None = None
    change_at: int = 0

    def codes_for(self, sample: int) -> Codes:
        is_earlier = self.earlier_codes is not None and sample < self.change_at
        return np.asarray(self.earlier_codes if is_earlier else self.plan.codes)

    def after(self, earlier: "LayerScript") -> "LayerScript":
        """This script, for a model that replaces another."""
        inputs, scaled, outputs = (
            np.concatenate([getattr(earlier, name), getattr(self, name)])
            for name in ("inputs", "scaled", "outputs")
        )
        codes, count = earlier.plan.codes, len(earlier.inputs)
        return LayerScript(self.plan, inputs, scaled, outputs, codes, count)

    @classmethod
    def compute(cls, plan: LayerPlan, inputs: Bytes) -> "LayerScript":
        scaled = np.empty((len(inputs), plan.units * isinstance(plan, ScaledPlan)), np.int64)
        outputs = np.empty((len(inputs), plan.units), np.int32)
        for part in row_chunks(len(inputs), max(plan.inputs, plan.units)):
            sums = layer_sums(plan, inputs[part])
            outputs[part] = plan.outputs(sums)
            if isinstance(plan, ScaledPlan):
                scaled[part] = sums * plan.multipliers + plan.offsets
        return cls(plan, inputs, scaled, outputs)


@dataclass(frozen=True)
class Script:
    """All that a bench and a scoreboard need, so that neither knows the arithmetic or the timing.

    Attributes
    ----------
    sent, weights, answers : the beats on `s_axis`, `w_axis` and `m_axis`.
    layers, traces : what the probes must show. A core whose layers take turns has only `traces`.
    wrong : marks the packets (N,) whose answer has `tuser` high.
    due : the timing model's cycles, or None if the episode has stalls.
    latency : no sample takes longer through an idle core. The bench listens this long for stray
        beats at the end, and calls twice as long without a transfer a hang.
    """

    episode: Episode
    sent: Beats
    weights: Beats
    answers: Beats
    wrong: NDArray[np.bool_]
    layers: tuple[LayerScript, ...]
    traces: tuple[TraceScript, ...]
    due: Schedule | None
    latency: int

    @classmethod
    def compute(cls, design: Design, episode: Episode, latency: int) -> "Script":
        lengths = np.array([len(packet.data) for packet in episode.packets])
        wrong = np.array([packet.is_wrong(design.inputs) for packet in episode.packets])
        sent, blank = _sent_beats(episode, design.in_bytes), wrong & (not design.one_beat)
        # A wrong packet reaches every layer as a blank sample, or else as its last beat.
        samples = np.zeros((len(wrong), design.inputs), np.uint8)
        if design.one_beat:
            samples = sent.data[sent.last.astype(bool)]
        for number in np.flatnonzero(~wrong).tolist():
            samples[number] = episode.packets[number].data
        at = episode.change_at
        layers, answers = _expected(design, samples[at:], blank[at:])
        traces = trace_scripts(design, samples[at:])
        if episode.change:
            traces = trace_scripts(episode.change.earlier, samples[:at]) + traces
            earlier, first_answers = _expected(episode.change.earlier, samples[:at], blank[:at])
            layers = list(map(LayerScript.after, layers, earlier))
            answers = np.concatenate([first_answers, answers])
        answers = answers * ~wrong[:, None]
        images = list(episode.images)
        if images and not design.reloadable:
            images.append(bytes([JUNK, JUNK]))
        return cls(
            episode,
            sent=sent,
            weights=Beats.pack([np.frombuffer(image, np.uint8) for image in images], 1),
            answers=Beats.pack(list(answers), design.out_bytes),
            wrong=wrong,
            layers=tuple(layers),
            traces=tuple(traces),
            due=schedule(design, samples, lengths) if episode.timed else None,
            latency=latency,
        )


def compute_scripts(design: Design, episodes: Sequence[Episode]) -> list[Script]:
    latency = worst_case(design).latency
    return [Script.compute(design, episode, latency) for episode in episodes]


def _expected(
    design: Design, samples: Bytes, blank: NDArray[np.bool_]
) -> tuple[list[LayerScript], Bytes]:
    """Every layer's values, and the answers."""
    if design.takes_turns:
        return [], expected_packets(design, samples)
    layers = [LayerScript.compute(design.plan.layers[0], design.plan.first_levels(samples))]
    for layer in design.plan.layers[1:]:
        inputs = layers[-1].outputs.astype(np.uint8) * ~blank[:, None]
        layers.append(LayerScript.compute(layer, inputs))
    return layers, expected_packets(design, samples)


def _sent_beats(episode: Episode, width: int) -> Beats:
    beats = Beats.pack([packet.data for packet in episode.packets], width, JUNK)
    starts = np.concatenate([[0], np.flatnonzero(beats.last)[:-1] + 1])
    for packet, start in zip(episode.packets, starts, strict=True):
        if packet.hole is not None:
            beats.keep.flat[start * width + packet.hole] = 0
    return beats
