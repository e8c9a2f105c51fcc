"""One piece of work, as users would write it with tritbm and with a peer."""

import io
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import redirect_stderr
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from cpu_parts.timing import scaled

_ENOUGH_SECONDS, _LEAST_TURN, _MOST_TURNS = 4, 0.02, 3
# Only for new processes: numba compiles nothing more in one whose setting has changed.
_ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("NUMBA", "OMP", "OPENBLAS")}
# Without cached bytecode, a command's time is mostly Python compiling its imports.
_KEEP_BYTECODE = {"PYTHONDONTWRITEBYTECODE": ""}


class Script(NamedTuple):
    """In a running Python only the `work` is timed. A new process does its `setup` too."""

    setup: str
    work: str

    def in_python(self) -> Callable[[], object]:
        exec(self.setup, names := {})
        return partial(exec, compile(self.work, "work", "exec"), names)

    def in_a_process(self) -> Callable[[], object]:
        return partial(_run, "-c", f"{self.setup}\n{self.work}")


@dataclass(frozen=True)
class Door:
    """With no `theirs`, `peer` says why. With no `command`, no command does just this work."""

    work: str
    ours: Script
    command: str | None
    peer: str
    theirs: Script | None = None

    def measure(self) -> tuple[str, ...]:
        theirs = [self.theirs] if self.theirs else []
        with redirect_stderr(io.StringIO()):
            called = _compare([script.in_python() for script in (self.ours, *theirs)])
        if not self.command:
            return self.work, self.peer, *called, "", "", ""
        command = partial(_run, "-m", "tritbm_cli", *self.command.split())
        started = _compare([command, *(script.in_a_process() for script in theirs)])
        return self.work, self.peer, *called, *started


def _run(*arguments: str) -> None:
    env = os.environ | _ONE_THREAD | _KEEP_BYTECODE
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, env=env)
    if done.returncode and "does not fit" not in done.stderr:
        raise SystemExit(f"{arguments} failed:\n{done.stdout}{done.stderr}")


def _cpu_seconds() -> float:
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _seconds(run: Callable[[], object]) -> float:
    start, calls = _cpu_seconds(), 0
    while (spent := _cpu_seconds() - start) < _LEAST_TURN or not calls:
        run()
        calls += 1
    return spent / calls


def _compare(runs: list[Callable[[], object]]) -> tuple[str, str, str]:
    """They take turns, so that a busy spell slows them alike."""
    turns: list[list[float]] = []
    while len(turns) < _MOST_TURNS and sum(map(sum, turns)) < _ENOUGH_SECONDS:
        turns.append([_seconds(run) for run in runs])
    ours, *theirs = map(min, zip(*turns, strict=True))
    if not theirs:
        return _show(ours), "", ""
    return _show(ours), _show(theirs[0]), f"{float(f'{theirs[0] / ours:.2g}'):g}×"


def _show(seconds: float) -> str:
    scale, unit = scaled(seconds)
    return f"{float(f'{seconds * scale:.2g}'):g} {unit}"
