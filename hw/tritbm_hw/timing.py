"""The cycle on which each beat crosses a core's ports, when nothing outside stalls."""

from dataclasses import dataclass

import numpy as np

from tritbm.samples import Bytes, Integers
from tritbm_hw.design import SLOTS, Design


@dataclass(frozen=True, eq=False)
class Schedule:
    """The cycles (N,) of each sample's first beat in, and its first and last beats out.

    Cycle 0 takes the first input beat. The beats of a packet cross in consecutive cycles.
    """

    first_in: Integers
    first_out: Integers
    last_out: Integers

    @property
    def cycles(self) -> int:
        """From the first beat in to the last beat out, both included."""
        return int(self.last_out[-1]) + 1

    @property
    def cycles_per_sample(self) -> float:
        """Over the whole run, with the filling of the pipeline."""
        return self.cycles / len(self.first_in)

    @property
    def latencies(self) -> Integers:
        """From each sample's first beat in to its last beat out, waits behind others included."""
        return self.last_out - self.first_in + 1


@dataclass(frozen=True)
class Pace:
    """Cycles between samples in an endless stream, and through an idle core for one sample."""

    cycles_per_sample: float
    latency: int


def spell_time(microseconds: float) -> str:
    if microseconds < 10:
        return f"{1000 * microseconds:,.0f} ns"
    return f"{microseconds / 1000:,.3f} ms"


def schedule(design: Design, samples: Bytes, lengths: Integers | None = None) -> Schedule:
    """Times samples that are offered back to back to a core whose output never waits.

    Parameters
    ----------
    design : the core.
    samples : uint8 (N, I), as `network.to_bytes` gives them.
    lengths : the bytes (N,) really sent for each, if some packets have the wrong length.
    """
    work = design.work(samples)
    if lengths is None:
        return _play(design, work, np.full(len(samples), design.in_beats))
    beats = np.maximum(1, -(-lengths // design.in_bytes))
    return _play(design, work * (lengths == design.inputs)[:, None], beats)


def idle_latencies(design: Design, samples: Bytes) -> Integers:
    """The latency (N,) of each sample if it finds the core idle."""
    distinct, which = np.unique(design.work(samples), axis=0, return_inverse=True)
    beats = np.array([design.in_beats])
    alone = np.array([_play(design, work[None], beats).cycles for work in distinct], np.int64)
    return alone[which.ravel()]


def worst_case(design: Design) -> Pace:
    """The pace when no input of any layer is zero."""
    return _steady_pace(design, 1.0)


def typical_period(design: Design, density: float) -> float:
    """Cycles a sample, if the input has this density and every later layer's is dense."""
    return _steady_pace(design, density).cycles_per_sample


def _steady_pace(design: Design, density: float) -> Pace:
    count = 16 * design.samples_in_flight
    work = np.tile(design.typical_work(density), (count, 1))
    played = _play(design, work, np.full(count, design.in_beats))
    # With two slots, long and short gaps may take turns.
    period = int(played.last_out[-1] - played.last_out[-1 - SLOTS]) / SLOTS
    return Pace(period, int(played.latencies[0]))


def _play(design: Design, work: Integers, beats: Integers) -> Schedule:
    first_in, last_out = design.play(work, beats)
    return Schedule(first_in, last_out - (design.out_beats - 1), last_out)
