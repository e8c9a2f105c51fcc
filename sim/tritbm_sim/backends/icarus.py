"""Icarus Verilog, with cocotbext-axi as a client that shares no code with this project."""

import json
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from importlib.util import find_spec
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from tritbm.errors import MissingToolError, parameter
from tritbm_sim.backends.base import MARKER, Backend, Listener
from tritbm_sim.backends.tools import require, run_tool, stream_tool
from tritbm_sim.mismatch import Check, Mismatch, MismatchError
from tritbm_sim.scoreboard import Receipt, Scoreboard
from tritbm_sim.script import Script
from tritbm_sim.stimulus.episode import Beats
from tritbm_sim.wires import decode_frame

VVP_FILE = "core.vvp"


def compile_for_vvp(sources: Mapping[str, bytes], top: str, folder: Path) -> None:
    """Leaves `VVP_FILE` in `folder`."""
    for name, contents in sources.items():
        (folder / name).write_bytes(contents)
    (folder / "options.f").write_text("+timescale+1ns/1ps\n")
    # Users' benches will pass -g2012, as cocotb does, and it is the stricter about `x`.
    options = ["-g2012", "-f", "options.f", "-s", top, "-o", VVP_FILE]
    run_tool(["iverilog", *options, *(f"./{name}" for name in sources)], folder)


class IcarusBackend(Backend):
    """`cocotb_bench.py` drives the core inside the simulator, and prints each cycle's frame.

    The verdict is reached here, from those frames, so it never rests on an exit status.
    """

    name = "icarus"
    stress_cycles = 2_000

    @classmethod
    def require(cls) -> None:
        require("iverilog", "vvp")
        if not (
            find_spec("cocotb_tools") and find_spec("cocotbext") and find_spec("cocotbext.axi")
        ):
            raise MissingToolError(
                "Icarus is driven through cocotb, which is not installed. "
                "Install it with `pip install 'cocotb>=2.1' cocotbext-axi`."
            )

    def compile(self) -> None:
        compile_for_vvp(self.subject.sources(), self.subject.top, self.folder)

    def play(self, scripts: Sequence[Script], listener: Listener) -> None:
        job = {
            "marker": MARKER,
            "wires": [wire.name for wire in self.wires],
            "episodes": [_stimulus(script) for script in scripts],
        }
        (self.folder / "job.json").write_text(json.dumps(job))
        command, environment = self._cocotb_command()
        with stream_tool(command, self.folder, MARKER, environment) as messages:
            for script in scripts:
                self._follow_episode(messages, script, listener)

    def _follow_episode(self, messages: Iterator[str], script: Script, listener: Listener) -> None:
        scoreboard = Scoreboard(self.design, self.probes, script)
        receipts: list[Receipt] = []
        while (message := next(messages)).startswith("frame "):
            if receipt := scoreboard.check(
                decode_frame(self.wires, message.removeprefix("frame "))
            ):
                receipts.append(receipt)
                listener.receive(receipt)
        received = [bytes.fromhex(packet) for packet in message.split()[1:]]
        if script.episode.cut is None:
            _compare_with_client(scoreboard, receipts, received)
        listener.end_episode(scoreboard.cycle)

    def _cocotb_command(self) -> tuple[list[str], dict[str, str]]:
        """Starts the simulator as cocotb's runner would, which cannot be watched or stopped."""
        from cocotb_tools import config
        from find_libpython import find_libpython

        libpython = find_libpython()
        if libpython is None:
            raise MissingToolError(
                "cocotb needs Python's shared library, and this Python has none. Install it with "
                f"`sudo apt install libpython3-dev`, or choose another {parameter('simulator')}."
            )
        # A user's own cocotb settings, such as a test filter, are for their own benches.
        environment = {k: v for k, v in os.environ.items() if not k.startswith("COCOTB_")} | {
            "GPI_USERS": f"{libpython};{config.pygpi_entry_point()}",
            "PYGPI_PYTHON_BIN": sys.executable,
            "PYTHONPATH": os.pathsep.join(sys.path),
            "COCOTB_TOPLEVEL": self.subject.top,
            "COCOTB_TEST_MODULES": "tritbm_sim.backends.cocotb_bench",
            "COCOTB_LOG_LEVEL": "WARNING",
            "COCOTB_REWRITE_ASSERTION_FILES": "",
        }
        return ["vvp", "-n", "-m", config.lib_entry("vpi", "icarus"), VVP_FILE], environment


def _stimulus(script: Script) -> dict[str, Any]:
    episode = script.episode
    return {
        "packets": _packets(script.sent),
        "images": _packets(script.weights),
        "gap": episode.image_gap,
        "pauses": episode.pauses.T.astype(int).tolist(),
        "wary": episode.wary,
        "cut": episode.cut,
        "tail": script.latency,
        "change_at": episode.change_at,
    }


def _packets(beats: Beats) -> list[tuple[str, str]]:
    """Each packet's data and keep, as hexadecimal bytes."""
    ends = np.flatnonzero(beats.last) + 1
    pieces = zip(np.split(beats.data, ends)[:-1], np.split(beats.keep, ends)[:-1], strict=True)
    return [(data.tobytes().hex(), keep.tobytes().hex()) for data, keep in pieces]


def _compare_with_client(
    scoreboard: Scoreboard, receipts: Sequence[Receipt], received: Sequence[bytes]
) -> None:
    for sample, (receipt, packet) in enumerate(zip_longest(receipts, received)):
        for expected, actual in zip_longest(receipt.data if receipt else b"", packet or b""):
            if expected != actual:
                found = Mismatch(
                    Check.CLIENT, scoreboard.cycle - 1, "m_axis", expected, actual, sample
                )
                raise MismatchError(found, scoreboard.frames)
