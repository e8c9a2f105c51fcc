"""The checkers of one episode, run in the order in which data flows."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from tritbm_hw.design import Design
from tritbm_hw.folded.probes import LanesProbes
from tritbm_hw.probes import Probes, UnitsProbes
from tritbm_hw.shared.traces import TraceProbes
from tritbm_sim.mismatch import Check, Frame, MismatchError
from tritbm_sim.scoreboard.lanes import LanesChecker
from tritbm_sim.scoreboard.moment import Moment, Place
from tritbm_sim.scoreboard.ports import PortsChecker, Receipt
from tritbm_sim.scoreboard.probes import ProbeChecker, UnitsChecker
from tritbm_sim.scoreboard.traces import TraceChecker
from tritbm_sim.script import Script
from tritbm_sim.wires import WAVEFORM_CYCLES

_CHECKERS: dict[type[Probes], Callable[[Any, Script], ProbeChecker]] = {
    UnitsProbes: lambda probes, script: UnitsChecker(probes, script.layers[probes.layer]),
    LanesProbes: lambda probes, script: LanesChecker(probes, script.layers[probes.layer]),
    TraceProbes: TraceChecker,
}


class Scoreboard:
    """Takes one frame a cycle, from the cycle after a reset. It watches, and drives nothing."""

    def __init__(self, design: Design, probes: Sequence[Probes], script: Script) -> None:
        self.cut, self.changes = script.episode.cut, script.episode.change is not None
        self.ports = PortsChecker(design, script)
        self.probes = [_CHECKERS[type(p)](p, script) for p in probes]
        self.frames: deque[Frame] = deque(maxlen=WAVEFORM_CYCLES)
        self.cycle = 0

    @property
    def finished(self) -> bool:
        return self.ports.settled or self.cycle == self.cut

    def check(self, frame: Frame) -> Receipt | None:
        """Raises `MismatchError`, or returns the packet that ends in this cycle, if one does."""
        self.frames.append(frame)
        try:
            receipt = self._check(Moment(self.cycle, frame))
        except MismatchError as error:
            error.frames = self.frames
            raise
        self.cycle += 1
        return receipt

    def _check(self, now: Moment) -> Receipt | None:
        arrived = self.ports.check_inputs(now)
        for checker in self.probes:
            checker.check(now, arrived)
        if self.changes and self.probes[-1].sample < arrived:
            now.expect(Check.OVERWRITE, "w_axis_tready", 0, Place(self.probes[-1].sample))
        receipt = self.ports.check_output(now)
        if receipt:
            self._check_all_was_seen(now)
        return receipt

    def _check_all_was_seen(self, now: Moment) -> None:
        """Without this, probes that never fire would pass."""
        for checker in self.probes:
            if checker.sample < self.ports.output.at.packet:
                place = Place(checker.sample, checker.layer)
                raise now.error(Check.MISSED_STROBE, checker.strobe, 1, 0, place)
