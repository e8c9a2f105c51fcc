"""What a verification found, as numbers and as words."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from tritbm_sim.backends.base import Subject
from tritbm_sim.mismatch import Mismatch
from tritbm_sim.stimulus.coverage import Share
from tritbm_sim.streaming import Streamed

_SIMULATORS = {"amaranth": "Amaranth's simulator", "icarus": "Icarus", "verilator": "Verilator"}
_COVERAGE = {
    "codes": "codes",
    "table_entries": "sigmoid entries",
    "relu_levels": "ReLU levels and clips",
    "threshold_sides": "sides of thresholds",
}


@dataclass(frozen=True)
class Failure:
    """The first mismatch, with the names of its episode and its sample."""

    mismatch: Mismatch
    episode: str
    sample: str | None
    waveform: Path | None

    def describe(self) -> str:
        text = f"Mismatch during {self.episode}, at {self.mismatch.describe(self.sample)}"
        return text + (f"\nWaveform of the last cycles: {self.waveform}" if self.waveform else "")

    def to_json(self) -> dict[str, Any]:
        return asdict(self.mismatch) | {
            "check": self.mismatch.check.name.lower(),
            "episode": self.episode,
            "sample_name": self.sample,
            "waveform": self.waveform and str(self.waveform),
        }


@dataclass(frozen=True)
class Measured:
    """What the core's ports showed for the user's samples, with no stalls.

    Attributes
    ----------
    outputs : the core's own results, decoded: (N, J) features or logits, (N,) classes or scores.
    agreeing : samples whose result equals that of `transform_fixed`, `predict` or `anomaly_scores`.
    cycles : from the first beat in to the last beat out.
    latency : the same for the first sample alone, which finds the core idle.
    worst_latency : the same for the slowest sample, with its wait behind others.
    """

    outputs: NDArray[Any] = field(repr=False)
    agreeing: int
    cycles: int
    latency: int
    worst_latency: int

    @property
    def cycles_per_sample(self) -> float:
        return self.cycles / len(self.outputs)


@dataclass
class Tally:
    """What has been compared and found equal."""

    samples: int = 0
    directed: int = 0
    stress_packets: int = 0
    wrong_packets: int = 0
    resets: int = 0
    bad_images: int = 0
    model_changes: int = 0
    cycles: int = 0


@dataclass(frozen=True, repr=False)
class Verification:
    """What `verify` found. It prints as a summary.

    Attributes
    ----------
    ok : whether every comparison held.
    failure : the first mismatch, or None.
    measured : the core's own `outputs`, `cycles_per_sample` and `latency`, if nothing failed.
    tally : how many samples, packets, resets and cycles were compared.
    codes, table_entries, relu_levels, threshold_sides : how many of each were exercised.
    streamed : what a streaming core made of raw rows, once the core behind its front end passed.
    """

    subject: Subject
    simulator: str
    seed: int
    tally: Tally
    codes: Share
    table_entries: Share
    relu_levels: Share
    threshold_sides: Share
    measured: Measured | None
    failure: Failure | None
    streamed: Streamed | None = None

    @property
    def ok(self) -> bool:
        if self._stream_failure:
            return False
        return self.measured is not None and self.measured.agreeing == self.tally.samples

    @property
    def _stream_failure(self) -> str | None:
        return self.streamed.failure if self.streamed else None

    def describe(self) -> str:
        heading = f"{self._what_ran()} on {_SIMULATORS[self.simulator]}"
        if failure := self.failure.describe() if self.failure else self._stream_failure:
            return f"FAILED: {heading}, seed {self.seed}.\n{failure}"
        lines = [f"{'PASSED' if self.ok else 'FAILED'}: {heading}."]
        return "\n".join(lines + [f"  {name:<10}{text}" for name, text in self._rows()])

    def __repr__(self) -> str:
        return self.describe()

    def to_json(self) -> dict[str, Any]:
        export, measured = self.subject.export, self.measured
        return {
            "ok": self.ok,
            "simulator": self.simulator,
            "verilog": export and str(export.folder),
            "folding": self.subject.design.to_json(),
            "seed": self.seed,
            **asdict(self.tally),
            **{key: asdict(getattr(self, key)) for key in _COVERAGE},
            "agreeing": measured and measured.agreeing,
            "cycles_per_sample": measured and measured.cycles_per_sample,
            "latency": measured and measured.latency,
            "worst_latency": measured and measured.worst_latency,
            "mismatch": self.failure and self.failure.to_json(),
            "streaming": self.streamed and asdict(self.streamed),
        }

    def _what_ran(self) -> str:
        export = self.subject.export
        files = ", ".join(map(str, export.files)) if export else "a fresh export"
        if export and export.wrapper:
            files = f"the module {export.core_module} in {files}"
        if self.simulator != "amaranth":
            return files
        return f"the design that {files} is an unchanged export of," if export else "the design"

    def _rows(self) -> list[tuple[str, str]]:
        tally, measured, design = self.tally, self.measured, self.subject.design
        if measured is None:
            return []
        images = f", {tally.bad_images} bad weight images" if tally.bad_images else ""
        images += f", {tally.model_changes} changes of model" if tally.model_changes else ""
        inner = "" if design.one_beat else "accumulators, scaled sums and "
        inner = "finished sums and " if design.takes_turns else inner
        pace = f"{measured.cycles_per_sample:,.1f} cycles a sample"
        if design.one_beat:
            # The scoreboard has held each sample to its cycle. A mean would add in the latency.
            pace = "a sample on every clock"
        pace = f"behind the front end, {pace}" if self.streamed else pace
        shares = {name: getattr(self, key) for key, name in _COVERAGE.items()}
        return [
            (design.label, design.describe()),
            ("Compared", f"{tally.cycles:,} cycles: every layer's {inner}outputs,"),
            ("", "the stream protocol, each beat, and without stalls its cycle"),
            ("Inputs", f"{tally.samples:,} samples and {tally.directed:,} directed inputs"),
            (
                "Stress",
                f"{tally.stress_packets:,} packets ({tally.wrong_packets:,} wrong on purpose), "
                f"random stalls, {tally.resets:,} resets{images}; seed {self.seed}",
            ),
            (
                "Covered",
                ", ".join(f"{share} {name}" for name, share in shares.items() if share.total),
            ),
            (
                "Results",
                f"{design.head_design.results} equal the software's for "
                f"{Share(measured.agreeing, tally.samples)} samples",
            ),
            *([("Streaming", str(self.streamed))] if self.streamed else []),
            (
                "Timing",
                f"{pace}; latency {measured.latency:,} "
                f"cycles for the first, {measured.worst_latency:,} at most",
            ),
        ]
