"""What a player sends to a streaming core, from one reset to the next."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from tritbm_hw.streaming import front_end
from tritbm_hw.streaming.design import StreamingDesign
from tritbm_hw.streaming.encoder import Readings
from tritbm_hw.timing import worst_case
from tritbm_sim.stimulus.episode import VERDICT_CYCLES

_PACED_WINDOWS = 6
_MOST_STRESS_ROUNDS = 20


class Action(IntEnum):
    """Each takes one cycle, unless it says otherwise. A beat is `tdata`, `tkeep`, then `tlast`."""

    FINISH = 0
    RESET = 1
    WEIGHT = 2
    """Offers a byte, with `tlast` above it, until it is taken."""
    BEAT = 3
    """Offers a beat until it is taken."""
    PULSE = 4
    """Offers a beat, and does not wait."""
    IDLE = 5
    """Lasts so many cycles."""
    STALL = 6
    """The sink takes nothing for so many cycles, and from then on stalls at random."""
    AWAIT = 7
    """Lasts until so many answers have come since the reset."""
    REPORT = 8
    """Shows the flags, and ends the episode."""


Step = tuple[Action, int]


@dataclass
class RowEpisode:
    """`rows` are the good ones among `steps`. If it `is_cut`, a reset interrupts its work."""

    name: str
    rows: Readings
    steps: list[Step] = field(default_factory=list)
    malformed: int = 0
    overruns: bool | None = None
    is_cut: bool = False


def longest_stall(design: StreamingDesign) -> int:
    """Enough for the core and the ring to fill up."""
    return (design.samples_in_flight + 2) * int(worst_case(design).cycles_per_sample + 1) + 100


def plan_episodes(
    design: StreamingDesign,
    recordings: Sequence[Readings],
    images: Sequence[bytes],
    directed: bool,
    stress_cycles: int,
    rng: np.random.Generator,
) -> list[RowEpisode]:
    writer = _Writer(design, images, rng)
    episodes = [
        writer.plain(f"your recording {number}", rows) for number, rows in enumerate(recordings)
    ]
    if directed:
        episodes.append(writer.plain("the directed rows", design.stream.directed_recording(rng)))
    if stress_cycles:
        episodes += [writer.paced(), writer.overrun()]
        rounds = min(stress_cycles // (3 * longest_stall(design)) + 1, _MOST_STRESS_ROUNDS)
        episodes += [writer.stressed(cut) for _ in range(rounds) for cut in (True, False)]
    return episodes


class _Writer:
    def __init__(
        self, design: StreamingDesign, images: Sequence[bytes], rng: np.random.Generator
    ) -> None:
        self._design, self._rng, self._window = design, rng, design.stream.rows
        self._pool, self._pace = design.stream.encoder.directed_rows(rng), design.cycles_per_row
        self._row_cycles = front_end.row_cycles(design.stream, design.core)
        self._stall = longest_stall(design)
        self._start: list[Step] = [(Action.RESET, 0)]
        for image in images:
            last = len(image) - 1
            self._start += [(Action.WEIGHT, b | (at == last) << 8) for at, b in enumerate(image)]
            self._start.append((Action.IDLE, VERDICT_CYCLES))

    def plain(self, name: str, rows: Readings) -> RowEpisode:
        steps = [step for row in rows for step in self._packet(row.astype("<i2").tobytes())]
        return self._whole(RowEpisode(name, rows, steps))

    def paced(self) -> RowEpisode:
        """A source that cannot wait, at the highest rate that `estimate` gives."""
        episode = RowEpisode("rows at the highest rate", self._rows(_PACED_WINDOWS), overruns=False)
        for row in episode.rows:
            beats = self._packet(row.astype("<i2").tobytes(), Action.PULSE)
            episode.steps += [*beats, (Action.IDLE, self._pace - len(beats))]
        return self._whole(episode)

    def overrun(self) -> RowEpisode:
        """A beat that follows a row at once is lost, and harms no other row."""
        episode = RowEpisode("an overrun", self._rows(1), overruns=True)
        for number, row in enumerate(episode.rows):
            beats = self._packet(row.astype("<i2").tobytes(), Action.PULSE)
            beats += beats[:1] * (number == 0)
            episode.steps += [*beats, (Action.IDLE, self._pace)]
        return self._whole(episode)

    def stressed(self, is_cut: bool) -> RowEpisode:
        rng, most = self._rng, self._design.samples_in_flight + 3
        rows = self._rows(min(most, 3) if is_cut else most)
        rows = rows[: rng.integers(len(rows) // 2, len(rows)) + 1] if is_cut else rows
        episode = RowEpisode("stalls, resets and malformed rows", rows, is_cut=is_cut)
        warm = self._window.length - 1
        for number, row in enumerate(rows):
            content, steps = row.astype("<i2").tobytes(), []
            if number in (0, warm):
                steps.append((Action.STALL, self._stall * (number == warm and not is_cut)))
            if number == warm // 2 or rng.random() < min(0.2, 20 / len(rows)):
                steps += self._malformed(content)
                episode.malformed += 1
            steps += self._packet(content)
            episode.steps += self._with_pauses(steps)
        if not is_cut:
            return self._whole(episode)
        # The reset comes within a row, or while one is encoded, played or answered.
        unfinished = self._packet(bytes(self._design.inputs))[: rng.integers(self._design.in_beats)]
        wait = int(self._stall ** rng.random() / 4) + 2
        episode.steps = [*self._start, *episode.steps, *unfinished, (Action.IDLE, wait)]
        episode.steps.append((Action.REPORT, 0))
        return episode

    def _whole(self, episode: RowEpisode) -> RowEpisode:
        """Waits for every answer, and then long enough for a stray window to show."""
        entering = front_end.window_cycles(self._design.stream, self._design.core)
        ending = [
            (Action.AWAIT, self._window.count(len(episode.rows))),
            (Action.IDLE, 2 * (self._row_cycles + entering)),
            (Action.REPORT, 0),
        ]
        episode.steps = [*self._start, *episode.steps, *ending]
        return episode

    def _rows(self, windows: int) -> Readings:
        return self._rng.choice(self._pool, self._window.rows_for(windows))

    def _packet(self, content: bytes, action: Action = Action.BEAT) -> list[Step]:
        width, steps = self._design.in_bytes, []
        for start in range(0, max(1, len(content)), width):
            part, is_last = content[start : start + width], start + width >= len(content)
            marks = (1 << len(part)) - 1 | is_last << width
            steps.append((action, int.from_bytes(part, "little") | marks << 8 * width))
        return steps

    def _malformed(self, row: bytes) -> list[Step]:
        """Too short, too long, or with a byte that is not kept."""
        rng, width = self._rng, self._design.in_bytes
        size = rng.choice(
            [0, 1, len(row) - 1, len(row), len(row) + 1, len(row) + width, 2 * len(row)]
        )
        steps = self._packet(rng.bytes(size))
        if size == len(row):
            beat, lane = divmod(int(rng.integers(len(row))), width)
            steps[beat] = Action.BEAT, steps[beat][1] & ~(1 << 8 * width + lane)
        return steps

    def _with_pauses(self, steps: Sequence[Step]) -> Iterator[Step]:
        for step, chance in zip(steps, self._rng.random(len(steps)).tolist(), strict=True):
            if chance < 0.2:
                yield Action.IDLE, 1 + int(20 * chance)
            yield step
