"""Verifies a streaming core as a whole, from raw rows to answers.

The core behind the front end has the scoreboard to itself first. Here a player sends `episodes`
through both, and every window and answer is compared with Python's.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tritbm.samples import Bytes
from tritbm_hw.packets import expected_packets
from tritbm_hw.streaming.design import StreamingDesign
from tritbm_hw.streaming.encoder import Readings
from tritbm_sim.backends.base import Subject
from tritbm_sim.stimulus.episode import Beats
from tritbm_sim.streaming.episodes import RowEpisode, plan_episodes
from tritbm_sim.streaming.players import play


@dataclass
class Streamed:
    """What was compared and found equal, up to the `failure` if there is one."""

    cycles_per_row: int
    rows: int = 0
    windows: int = 0
    malformed_rows: int = 0
    resets: int = 0
    cycles: int = 0
    failure: str | None = None

    def __str__(self) -> str:
        return (
            f"{self.rows:,} raw rows gave {self.windows:,} right windows and answers, through "
            f"{self.malformed_rows:,} malformed rows and {self.resets:,} resets"
        )


class _MismatchError(Exception):
    pass


def verify_stream(
    subject: Subject,
    recordings: Sequence[Readings],
    simulator: str,
    directed: bool,
    stress_cycles: int,
    seed: int,
    on_answer: Callable[[], object] = lambda: None,
) -> Streamed:
    """Plays `recordings`, then directed rows, then stalls, resets and malformed rows."""
    design = subject.design
    assert isinstance(design, StreamingDesign)
    rng, found = np.random.default_rng(seed), Streamed(design.cycles_per_row)
    episodes = plan_episodes(design, recordings, subject.images(), directed, stress_cycles, rng)
    with (
        TemporaryDirectory(prefix="tritbm-") as scratch,
        play(subject, episodes, simulator, Path(scratch)) as events,
    ):
        for episode in episodes:
            try:
                _follow(design, episode, events, found, on_answer)
            except _MismatchError as error:
                found.failure = f"Mismatch during {episode.name}, from raw rows: {error}."
                break
    return found


def _follow(
    design: StreamingDesign,
    episode: RowEpisode,
    events: Iterator[str],
    found: Streamed,
    on_answer: Callable[[], object],
) -> None:
    samples = design.stream.windows(episode.rows)
    answers = expected_packets(design, samples) if len(samples) else samples
    ports = {
        "window": _Port("window", samples, design.core.in_bytes),
        "answer": _Port("answer", answers, design.out_bytes),
    }
    while (event := next(events).split())[0] != "report":
        if event[0] == "hung":
            raise _MismatchError(f"the core hung after {ports['answer'].count:,} answers")
        if event[0] in ports and ports[event[0]].take(*event[1:]) and event[0] == "answer":
            on_answer()
    _, cycles, overrun, bad_row = event
    for port in () if episode.is_cut else ports.values():
        if port.count < len(samples):
            raise _MismatchError(f"{port.name} {port.count:,} never came")
    flags = {"overrun": (overrun, episode.overruns), "bad_row": (bad_row, episode.malformed > 0)}
    for flag, (level, expected) in flags.items():
        if expected is not None and level != str(int(expected)):
            raise _MismatchError(f"{flag} is {level}, but should be {int(expected)}")
    found.rows += len(episode.rows)
    found.windows += ports["answer"].count
    found.malformed_rows += episode.malformed
    found.resets += episode.is_cut
    found.cycles = int(cycles)


class _Port:
    """Compares the beats of a stream with its `packets`."""

    def __init__(self, name: str, packets: Bytes, width: int) -> None:
        self.name, self.count, self._packets, self._width = name, 0, packets, width
        self._expected: list[tuple[str, int, int]] = []

    def take(self, data: str, keep: str, last: str, user: str = "0") -> bool:
        """Takes a beat in hexadecimal, which may hold an `x`. Says whether it ends a packet."""
        title = f"{self.name} {self.count:,}"
        if self.count == len(self._packets):
            raise _MismatchError(f"{title} came, but the rows make only {self.count:,}")
        self._expected = self._expected or self._beats(self._packets[self.count])
        kept, wanted_keep, is_last = self._expected.pop()
        if (keep.lstrip("0"), last, user) != (f"{wanted_keep:x}", str(is_last), "0"):
            raise _MismatchError(f"{title} has the wrong tkeep, tlast or tuser")
        if not data.endswith(kept):
            beat = -(-self._packets.shape[1] // self._width) - len(self._expected) - 1
            raise _MismatchError(
                f"{title} has 0x{data[-len(kept) :]} in the beat that begins at byte "
                f"{beat * self._width:,}, but the software has 0x{kept}"
            )
        self.count += is_last
        return bool(is_last)

    def _beats(self, packet: Bytes) -> list[tuple[str, int, int]]:
        """From last to first."""
        beats, content = Beats.pack([packet], self._width), packet.tobytes()
        counts = zip(beats.keep.sum(axis=1).tolist(), beats.last.tolist(), strict=True)
        return [
            (content[at * self._width :][:count][::-1].hex(), (1 << count) - 1, last)
            for at, (count, last) in enumerate(counts)
        ][::-1]
