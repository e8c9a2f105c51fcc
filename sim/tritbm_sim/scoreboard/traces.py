"""Checks what a shared core's probes show: every finished sum and every value, on its cycle."""

from tritbm_hw.probes import NOTHING
from tritbm_hw.shared.traces import TraceProbes
from tritbm_sim.mismatch import Check
from tritbm_sim.scoreboard.moment import Moment, Place
from tritbm_sim.scoreboard.probes import ProbeChecker
from tritbm_sim.script import Script


class TraceChecker(ProbeChecker):
    """A packet's last beat starts its trace. A wrong packet has none."""

    def __init__(self, probes: TraceProbes, script: Script) -> None:
        super().__init__(probes)
        self.kind = Check.COUNT if probes.stage == "count" else Check.OUTPUT
        self.names, self.wrong = [wire.name for wire in probes.values], script.wrong
        traces = [trace for trace in script.traces if trace.stage == probes.stage]
        self.samples = [(trace, values) for trace in traces for values in trace.values]
        self.origin: int | None = None
        self.event = 0

    def check(self, now: Moment, arrived: int) -> None:
        if self.origin is None:
            now.expect(Check.STRAY_STROBE, self.strobe, 0, Place(self.sample))
        else:
            self._follow(now, now.cycle - self.origin)
        if now.transfers("s_axis") and now["s_axis_tlast"] and self.origin is None:
            self.origin, self.event = now.cycle, 0
        if self.origin is not None:
            events = 0 if self.wrong[self.sample] else len(self.samples[self.sample][0].cycles)
            if self.event == events:
                self.origin, self.sample = None, self.sample + 1

    def _follow(self, now: Moment, cycle: int) -> None:
        (trace, values), event = self.samples[self.sample], self.event
        self.layer, due = int(trace.layers[event]), int(cycle == trace.cycles[event])
        now.expect(Check.STROBE_TIMING, self.strobe, due, Place(self.sample, self.layer))
        if not due:
            return
        shown = zip(self.names, trace.indices[event].tolist(), values[event].tolist(), strict=True)
        for name, index, value in shown:
            if index != NOTHING:
                position, unit = divmod(index, int(trace.units[event]))
                now.expect(
                    self.kind, name, value, Place(self.sample, self.layer, unit, (), position)
                )
        self.event += 1
