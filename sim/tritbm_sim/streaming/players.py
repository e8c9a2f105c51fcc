"""Plays episodes in a simulator, which tells of each window's and answer's beats as lines of text.

It judges nothing, but gives up on a step that waits too long.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from amaranth import ClockDomain, Module
from amaranth.sim import Simulator, SimulatorContext

from tritbm_hw.core import Core
from tritbm_hw.streaming.design import WINDOWS_INSTANCE, StreamingCircuit, StreamingDesign
from tritbm_hw.timing import worst_case
from tritbm_sim.backends.base import MARKER, Subject
from tritbm_sim.backends.icarus import VVP_FILE, compile_for_vvp
from tritbm_sim.backends.tools import stream_tool
from tritbm_sim.backends.verilate import compile_program
from tritbm_sim.streaming.episodes import Action, RowEpisode, Step, longest_stall

_HERE = Path(__file__).parent
_NOISE_TAPS = 0xB400


@contextmanager
def play(
    subject: Subject, episodes: Sequence[RowEpisode], simulator: str, folder: Path
) -> Iterator[Iterator[str]]:
    design = subject.design
    assert isinstance(design, StreamingDesign)
    steps = [step for episode in episodes for step in episode.steps] + [(Action.FINISH, 0)]
    patience = 4 * (longest_stall(design) + worst_case(design).latency)
    patience += 4 * (design.samples_in_flight + 2) * design.outputs
    if simulator == "amaranth":
        yield iter(_play_in_python(design, steps, patience))
        return
    macros: dict[str, Any] = {action.name: action.value for action in Action} | {
        "TOP": subject.top,
        "CORE": WINDOWS_INSTANCE,
        "IN_BYTES": design.in_bytes,
        "OUT_BYTES": design.out_bytes,
        "PATIENCE": patience,
        "NOISE_TAPS": _NOISE_TAPS,
        "MARKER": f'"{MARKER}"',
    }
    macros |= {"LOADS_WEIGHTS": 1} if design.loads_weights else {}
    defined = "".join(f"`define {name} {value}\n" for name, value in macros.items())
    sources = subject.sources() | {
        "0-player.v": (defined + (_HERE / "player.v").read_text()).encode()
    }
    (folder / "steps.hex").write_text("".join(f"{a.value:x} {b:x}\n" for a, b in steps))
    command: list[str | Path] = ["vvp", "-n", VVP_FILE]
    if simulator == "verilator":
        command = [compile_program(sources, "tritbm__player", _HERE / "clock.cpp", folder)]
    else:
        compile_for_vvp(sources, "tritbm__clock", folder)
    with stream_tool(command, folder, MARKER) as events:
        yield events


def _play_in_python(design: StreamingDesign, steps: Sequence[Step], patience: int) -> list[str]:
    """As `player.v` does."""
    core, domain, top = Core(design), ClockDomain("sync"), Module()
    top.domains.sync, top.submodules.core = domain, core
    assert isinstance(core.circuit, StreamingCircuit)
    shown = {"window": core.circuit.front_end.windows, "answer": core.m_axis}
    events: list[str] = []

    def offer(context: SimulatorContext, action: Action, value: int) -> None:
        rows = core.s_axis
        context.set(domain.rst, action == Action.RESET)
        context.set(rows.tvalid, action in (Action.BEAT, Action.PULSE))
        for signal in (rows.tdata, rows.tkeep, rows.tlast):
            context.set(signal, value % 2 ** len(signal))
            value >>= len(signal)

    def tell(context: SimulatorContext) -> int:
        """Gives the number of answers that end in this cycle."""
        ended = 0
        for name, port in shown.items():
            if context.get(port.tvalid) and context.get(port.tready):
                fields = [port.tdata, port.tkeep, port.tlast]
                fields += [port.tuser] if name == "answer" else []
                digits = (f"{context.get(a):0{-(-len(a) // 4)}x}" for a in fields)
                events.append(" ".join([name, *digits]))
                ended += name == "answer" and context.get(port.tlast)
        return ended

    async def bench(context: SimulatorContext) -> None:
        cycle, answers, noise, stalled_until = 0, 0, 1, None
        for action, value in steps[:-1]:
            offer(context, action, value)
            if design.loads_weights:
                context.set(core.w_axis.tvalid, action == Action.WEIGHT)
                context.set(core.w_axis.tdata, value & 0xFF)
                context.set(core.w_axis.tlast, value >> 8 & 1)
            if action == Action.RESET:
                answers, stalled_until = 0, None
            elif action == Action.STALL:
                stalled_until = cycle + value
            for waited in range(1, max(patience, value * (action == Action.IDLE)) + 1):
                noise = noise >> 1 ^ _NOISE_TAPS * (noise & 1)
                ready = stalled_until is None or (cycle >= stalled_until and noise & 3 != 0)
                context.set(core.m_axis.tready, ready)
                answers += 0 if action == Action.RESET else tell(context)
                if action == Action.REPORT:
                    flags = context.get(core.overrun), context.get(core.bad_row)
                    events.append("report {} {} {}".format(cycle, *flags))
                is_done = _is_done(context, core, action, waited >= value, answers >= value)
                await context.tick()
                cycle += 1
                if is_done:
                    break
            else:
                events.append("hung")
                return

    simulator = Simulator(top)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
    return events


def _is_done(
    context: SimulatorContext, core: Core, action: Action, has_idled: bool, has_answers: bool
) -> bool:
    if action in (Action.BEAT, Action.WEIGHT):
        return bool(context.get((core.s_axis if action == Action.BEAT else core.w_axis).tready))
    return {Action.IDLE: has_idled, Action.AWAIT: has_answers}.get(action, True)
