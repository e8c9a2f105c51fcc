"""Verilator, with the driver and the scoreboard in C++: see `cpp/`."""

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tritbm_hw.probes import Probes
from tritbm_sim.backends.base import MARKER, Backend, Listener
from tritbm_sim.backends.tools import require, stream_tool
from tritbm_sim.backends.verilate import compile_program
from tritbm_sim.mismatch import Check, Frame, Mismatch, MismatchError
from tritbm_sim.scoreboard import Receipt
from tritbm_sim.script import LayerScript, Script
from tritbm_sim.stimulus.episode import VERDICT_CYCLES, Beats
from tritbm_sim.wires import WAVEFORM_CYCLES, decode_frame, probe_signals

CPP = Path(__file__).with_name("cpp")


class VerilatorBackend(Backend):
    name = "verilator"
    stress_cycles = 400_000

    @classmethod
    def require(cls) -> None:
        require("verilator", "g++")

    def compile(self) -> None:
        self.program = compile_program(
            self.subject.sources(),
            self.subject.top,
            CPP / "model.cpp",
            self.folder,
            public=[signal.name for signal in probe_signals(self.probes)],
            libraries=[CPP / "bench.cpp"],
            jobs=os.cpu_count() or 1,
        )

    def play(self, scripts: Sequence[Script], listener: Listener) -> None:
        with (self.folder / "job.bin").open("wb") as file:
            for array in map(np.ascontiguousarray, self._job(scripts)):
                file.write(np.int64(array.nbytes).data)
                file.write(array.ravel().data)
        with stream_tool([self.program], self.folder, MARKER) as messages:
            for number in range(len(scripts)):
                if mismatch := _follow_episode(messages, listener):
                    raise MismatchError(mismatch, self._replay(number, mismatch.cycle))

    def _replay(self, episode: int, last: int) -> list[Frame]:
        """Runs again for the frames before a mismatch, so that a good run records nothing."""
        first = max(0, last + 1 - WAVEFORM_CYCLES)
        with stream_tool([self.program, str(episode), str(first)], self.folder, MARKER) as messages:
            lines = (m.removeprefix("frame ") for m in messages if m.startswith("frame "))
            return [decode_frame(self.wires, next(lines)) for _ in range(first, last + 1)]

    def _job(self, scripts: Sequence[Script]) -> Iterator[ArrayLike]:
        """The arrays that `cpp/job.h` reads, in its order."""
        design = self.design
        yield _words([self.subject.top])
        yield _words([wire.name for wire in self.wires])
        yield np.array([wire.width for wire in self.wires], np.int64)
        yield np.array([wire.signed for wire in self.wires], np.uint8)
        counts = [len(design.plan.layers), len(self.probes), len(scripts), VERDICT_CYCLES]
        yield np.array([*counts, design.outputs, design.head_design.unit_bytes], np.int64)
        for plan in design.plan.layers:
            yield np.array([plan.inputs, plan.units], np.int64)
            yield plan.codes.astype(np.int16)
        for probes in self.probes:
            yield from _probe_arrays(probes)
        for script in scripts:
            yield from _script_arrays(script)


def _follow_episode(messages: Iterator[str], listener: Listener) -> Mismatch | None:
    while True:
        match next(messages).split(maxsplit=1):
            case ["packet", fields]:
                first_in, last_out, data = fields.split()
                listener.receive(Receipt(int(first_in), int(last_out), bytes.fromhex(data)))
            case ["end", cycles]:
                listener.end_episode(int(cycles))
                return None
            case ["mismatch", text]:
                found: dict[str, Any] = json.loads(text)
                return Mismatch(Check[found.pop("check")], **found)


def _words(words: Sequence[str]) -> ArrayLike:
    return np.frombuffer(" ".join(words).encode(), np.uint8)


def _probe_arrays(probes: Probes) -> Iterator[ArrayLike]:
    groups = probes.names().values()
    yield _words([probes.stage])
    yield np.array([probes.layer, len(groups)], np.int64)
    for names in groups:
        yield _words([names] if isinstance(names, str) else names)


def _script_arrays(script: Script) -> Iterator[ArrayLike]:
    episode, due = script.episode, script.due
    cut = -1 if episode.cut is None else episode.cut
    numbers = [cut, episode.wary, len(episode.images), episode.image_gap, script.latency]
    yield np.array([*numbers, episode.change_at, len(script.layers), len(script.traces)], np.int64)
    yield episode.pauses
    yield script.wrong
    yield due.first_in if due else []
    yield due.first_out if due else []
    for beats in (script.sent, script.weights, script.answers):
        yield from _beat_arrays(beats)
    for layer in script.layers:
        yield from _layer_arrays(layer)
    for trace in script.traces:
        yield from (_words([trace.stage]), np.array([len(trace.values)], np.int64))
        yield from (trace.cycles, trace.layers, trace.units, trace.indices, trace.values)


def _beat_arrays(beats: Beats) -> Sequence[ArrayLike]:
    return beats.data, np.packbits(beats.keep, axis=1, bitorder="little"), beats.last


def _layer_arrays(layer: LayerScript) -> Sequence[ArrayLike]:
    earlier_codes = np.array([] if layer.earlier_codes is None else layer.earlier_codes, np.int16)
    return layer.inputs, layer.scaled, layer.outputs, earlier_codes
