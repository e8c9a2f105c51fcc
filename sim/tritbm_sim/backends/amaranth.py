"""Amaranth's own simulator: nothing to install. It runs the design, and not its Verilog."""

from collections.abc import Mapping, Sequence
from itertools import dropwhile, zip_longest

from amaranth import ClockDomain, Module, Signal
from amaranth.sim import Simulator, SimulatorContext

from tritbm.errors import ToolFailedError, parameter
from tritbm_hw.core import Core
from tritbm_hw.export import Export, core_verilog
from tritbm_hw.verilog import code_lines
from tritbm_sim.backends.base import Backend, Listener
from tritbm_sim.backends.driver import Driver
from tritbm_sim.scoreboard import Scoreboard
from tritbm_sim.script import Script
from tritbm_sim.wires import inputs_of, probe_signals


class AmaranthBackend(Backend):
    """An export can only pass here if it is, line for line, the Verilog of the design that runs."""

    name = "amaranth"
    stress_cycles = 2_000

    @classmethod
    def require(cls) -> None:
        """Amaranth comes with tritbm."""

    def compile(self) -> None:
        if self.subject.export:
            _check_unchanged(self.subject.export)

    def play(self, scripts: Sequence[Script], listener: Listener) -> None:
        # A core can be elaborated only once, so each power-up makes its own.
        core, domain, top = Core(self.design), ClockDomain("sync"), Module()
        top.domains.sync, top.submodules.core = domain, core
        signals = {"_".join(path): signal for path, _, signal in core.signature.flatten(core)}
        signals |= {signal.name: signal for signal in probe_signals(core.circuit.probes)}

        async def bench(context: SimulatorContext) -> None:
            for script in scripts:
                context.set(domain.rst, 1)
                await context.tick()
                context.set(domain.rst, 0)
                await self._play_episode(context, signals, script, listener)

        simulator = Simulator(top)
        simulator.add_clock(1e-8)
        simulator.add_testbench(bench)
        simulator.run()

    async def _play_episode(
        self,
        context: SimulatorContext,
        signals: Mapping[str, Signal],
        script: Script,
        listener: Listener,
    ) -> None:
        driver, scoreboard = Driver(script), Scoreboard(self.design, self.probes, script)
        names = [wire.name for wire in self.wires]
        edge = context.tick().sample(*(signals[name] for name in names))
        driven = [wire.name for wire in inputs_of(self.design)]
        while not scoreboard.finished:
            levels = driver.levels(scoreboard.cycle)
            for name in driven:
                context.set(signals[name], levels[name])
            _clock, _reset, *values = await edge
            frame = dict(zip(names, values, strict=True))
            driver.observe(scoreboard.cycle, frame)
            if receipt := scoreboard.check(frame):
                listener.receive(receipt)
        listener.end_episode(scoreboard.cycle)


def _check_unchanged(export: Export) -> None:
    fresh = [*code_lines(core_verilog(export.design, export.top, export.wrapper)).values()]
    text = "".join(path.read_text(errors="replace") for path in export.files)
    found = [*code_lines(text).items()]
    # The core follows any wrapper, which `read_export` has checked.
    if export.wrapper:
        found = [*dropwhile(lambda numbered: numbered[1] != fresh[0], found)]
    for ours, numbered in zip_longest(fresh, found):
        number, theirs = numbered or (text.count("\n"), None)
        if ours != theirs:
            raise ToolFailedError(
                f"{export.files[0]} differs at line {number:,} from what this model exports, and "
                "Amaranth's simulator cannot run Verilog. Export again, or find out whether it "
                f"matters with {parameter('simulator', 'verilator')} or "
                f"{parameter('simulator', 'icarus')}."
            )
