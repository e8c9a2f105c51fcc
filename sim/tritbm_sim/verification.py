"""Verifies a core against the software, cycle by cycle."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tritbm.errors import InputError, check_count
from tritbm.io.atomic import PathName, check_writable
from tritbm.network import TernaryNetwork
from tritbm.notices import Notify
from tritbm.progress import progress_bar
from tritbm.samples import Bytes
from tritbm_hw.accelerator import Accelerator
from tritbm_hw.design import Design
from tritbm_hw.export import Export, read_export
from tritbm_hw.folding import as_int
from tritbm_hw.packets import decode_packets
from tritbm_hw.streaming.design import StreamingDesign
from tritbm_hw.streaming.recordings import read_recordings
from tritbm_sim.backends.base import Backend, Subject
from tritbm_sim.backends.choice import choose_backend, speed_hint
from tritbm_sim.mismatch import MismatchError
from tritbm_sim.result import Failure, Measured, Tally, Verification
from tritbm_sim.scoreboard import Receipt
from tritbm_sim.script import compute_scripts
from tritbm_sim.stimulus.cases import ClipCases, TableCases, ThresholdCases
from tritbm_sim.stimulus.coverage import Coverage
from tritbm_sim.stimulus.directed import directed_inputs
from tritbm_sim.stimulus.episode import Episode, Packet
from tritbm_sim.stimulus.stress import Stress
from tritbm_sim.streaming import verify_stream
from tritbm_sim.wires import write_waveform

YOUR_SAMPLES, DIRECTED = "your samples", "the directed inputs"
# Longer data is split at a reset, as a script holds some 16 bytes for each value of each sample.
EPISODE_SAMPLES, EPISODE_VALUES = 16_384, 1 << 24


def verify(
    network: Accelerator | TernaryNetwork,
    samples: Any,
    core: Design | Export | PathName | None = None,
    simulator: str | None = None,
    *,
    directed: bool = True,
    stress_cycles: int | None = None,
    seed: int = 0,
    waveform: PathName | None = None,
    notify: Notify | None = None,
) -> Verification:
    """Simulates a core, and compares it with the software on every clock.

    It sends your samples, then directed inputs, then stalls, resets and wrong packets. A mismatch
    is reported in the result, not raised. A simulator that dies or hangs raises `ToolFailedError`.

    Parameters
    ----------
    network : an `Accelerator`, or else a ternary network.
    samples : for an accelerator, data as `predict` takes it. For a network, the uint8 (N, I) that
        its `to_bytes` gives or, if the core streams, a list of recordings as int16 rows.
    core : an export or its folder, whose own files are then checked, or a design. By default, the
        accelerator's design, or the one that a network gets with no settings.
    simulator : "amaranth", "icarus" or "verilator". By default, the fastest that is installed.
    directed : also send inputs that are made to exercise every code, table entry and threshold.
    stress_cycles : about how long stalls, resets and wrong packets go on. The default suits the
        simulator.
    seed : of all that is random.
    waveform : where a mismatch leaves a VCD file.
    notify : takes messages for a waiting user. With it, a progress bar is shown too.

    Examples
    --------
    >>> from tritbm.layers import TernaryLayer
    >>> network = TernaryNetwork([TernaryLayer([[1], [-1]], [2.0], [0.0], "relu")])
    >>> quick = {"simulator": "amaranth", "directed": False, "stress_cycles": 0}
    >>> found = verify(Accelerator(network), [[0.5, 0.25], [1.0, 0.0]], **quick)
    >>> found.ok, found.measured.outputs.tolist()
    (True, [[128], [255]])
    """
    seed, stress_cycles = as_int(seed), as_int(stress_cycles)
    check_count("seed", seed, least=0)
    check_count("stress_cycles", stress_cycles or 0, least=0)
    is_raw = isinstance(network, Accelerator)
    if isinstance(network, Accelerator):
        core = core or network.design
        network = network.network
    whole, waveform = _subject(network, core), None if waveform is None else Path(waveform)
    subject, recordings = whole, []
    if isinstance(whole.design, StreamingDesign):
        subject, stream = Subject(whole.design.core, whole.export), whole.design.stream
        recordings = (
            read_recordings(samples, network, stream) if is_raw else stream.checked(samples)
        )
        samples = np.concatenate(list(map(stream.windows, recordings)))
    elif is_raw:
        samples = network.to_bytes(samples)
    _check_request(subject, samples, waveform)
    # Icarus is no faster than Amaranth's simulator, but it can run an export's own Verilog.
    among = ("verilator", "icarus", "amaranth") if subject.export else ("verilator", "amaranth")
    chosen = choose_backend(simulator, among)
    if notify:
        hint = speed_hint(chosen, directed)
        notify(" ".join(filter(None, [f"Compiling the core for {chosen.name}.", hint])))
    with tempfile.TemporaryDirectory(prefix="tritbm-") as scratch:
        backend = chosen(subject, Path(scratch))
        cycles = backend.stress_cycles if stress_cycles is None else stress_cycles
        episodes, coverage = plan_episodes(subject, samples, cycles, directed, seed)
        total = sum(len(episode.packets) for episode in episodes)
        with progress_bar(total, "verify", " packets", show=notify is not None) as bar:
            player = Player(backend, episodes, bar)
            failure = player.play(waveform)
    streamed = None
    if recordings and not failure:
        with progress_bar(None, "verify, from raw rows", " answers", notify is not None) as bar:
            how = chosen.name, directed, cycles, seed, bar.update
            streamed = verify_stream(whole, recordings, *how)
    measured = None if failure else _measure(network, subject.design, samples, player.receipts)
    tables, clips = coverage.share(TableCases), coverage.share(ClipCases)
    shares = coverage.codes, tables, clips, coverage.share(ThresholdCases)
    return Verification(
        whole, chosen.name, seed, player.tally, *shares, measured, failure, streamed
    )


def _subject(network: TernaryNetwork, core: Design | Export | PathName | None) -> Subject:
    if core is None:
        return Subject(Accelerator(network).design)
    if isinstance(core, Design):
        return Subject(core)
    export = core if isinstance(core, Export) else read_export(core, network)
    return Subject(export.design, export)


def plan_episodes(
    subject: Subject, samples: Bytes, stress_cycles: int, directed: bool = True, seed: int = 0
) -> tuple[list[Episode], Coverage]:
    """Everything that `verify` sends, and the codes and cases that it exercises."""
    rng, images = np.random.default_rng(seed), subject.images()
    coverage = Coverage(subject.design)
    coverage.add(samples)
    packets = [Packet(f"sample {number}", sample) for number, sample in enumerate(samples)]
    most = _episode_samples(subject.design)
    episodes = _unstalled(YOUR_SAMPLES, packets, images, most)
    if directed:
        made = directed_inputs(subject.design, coverage, rng)
        episodes += _unstalled(DIRECTED, made, images, most)
    episodes += Stress(subject.design, packets, images, stress_cycles, rng).episodes()
    return episodes, coverage


class Player:
    """Plays episodes on a back end, and keeps count. `receipts` are for the user's samples."""

    def __init__(self, backend: Backend, episodes: Sequence[Episode], bar: Any) -> None:
        self.backend, self.episodes, self.bar = backend, episodes, bar
        self.tally = Tally()
        self.receipts: list[list[Receipt]] = []
        self._done = 0
        self._received: list[Receipt] = []

    def play(self, waveform: Path | None) -> Failure | None:
        try:
            for batch in _batches(self.episodes, _episode_samples(self.backend.design)):
                self.backend.play(compute_scripts(self.backend.design, batch), self)
        except MismatchError as error:
            episode, mismatch = self.episodes[self._done], error.mismatch
            if waveform:
                write_waveform(waveform, self.backend.wires, error.frames, mismatch.cycle)
            labels = dict(enumerate(packet.label for packet in episode.packets))
            label = None if mismatch.sample is None else labels.get(mismatch.sample)
            return Failure(mismatch, episode.name, label, waveform)
        return None

    def receive(self, receipt: Receipt) -> None:
        self._received.append(receipt)
        self.bar.update()

    def end_episode(self, cycles: int) -> None:
        episode, count = self.episodes[self._done], len(self._received)
        if episode.name == YOUR_SAMPLES:
            self.tally.samples += count
            self.receipts.append(self._received)
        elif episode.name == DIRECTED:
            self.tally.directed += count
        else:
            inputs = self.backend.design.inputs
            self.tally.stress_packets += count
            self.tally.wrong_packets += sum(p.is_wrong(inputs) for p in episode.packets[:count])
        self.tally.resets += episode.cut is not None
        self.tally.bad_images += len(episode.images[bool(episode.change) : -1])
        self.tally.model_changes += bool(episode.change)
        self.tally.cycles += cycles
        self.bar.update(len(episode.packets) - count)
        self._done, self._received = self._done + 1, []


def _check_request(subject: Subject, samples: Bytes, waveform: Path | None) -> None:
    if len(samples) == 0:
        raise InputError("there are no samples, and a check of nothing cannot pass. Give some.")
    if getattr(samples, "dtype", None) != np.uint8 or samples.shape[1:] != (subject.design.inputs,):
        raise InputError(
            f"with a network, the samples must be uint8 of shape (N, {subject.design.inputs}). "
            "Convert them with `network.to_bytes(X)`, or verify an `Accelerator` of it."
        )
    if waveform:
        check_writable(waveform)


def _episode_samples(design: Design) -> int:
    values = sum(layer.output_size for layer in design.plan.layers)
    return min(EPISODE_SAMPLES, max(1, EPISODE_VALUES // values))


def _unstalled(
    name: str, packets: Sequence[Packet], images: Sequence[bytes], most: int
) -> list[Episode]:
    return [Episode(name, packets[at : at + most], images) for at in range(0, len(packets), most)]


def _batches(episodes: Sequence[Episode], most: int) -> Iterator[list[Episode]]:
    """Groups that fit in memory. Each starts from power-up, so none may follow a cut episode."""
    batch: list[Episode] = []
    for episode in episodes:
        if batch and len(batch[-1].packets) >= most and batch[-1].cut is None:
            yield batch
            batch = []
        batch.append(episode)
    yield batch


def _measure(
    network: TernaryNetwork, design: Design, samples: Bytes, receipts: Sequence[Sequence[Receipt]]
) -> Measured:
    every = [receipt for episode in receipts for receipt in episode]
    packets = np.frombuffer(b"".join(receipt.data for receipt in every), np.uint8)
    outputs = decode_packets(design, packets.reshape(len(samples), design.outputs))
    latencies = [receipt.last_out - receipt.first_in + 1 for receipt in every]
    return Measured(
        outputs,
        agreeing=int(design.head_design.agrees(network.on_bytes(), samples, outputs).sum()),
        cycles=sum(episode[-1].last_out - episode[0].first_in + 1 for episode in receipts),
        latency=latencies[0],
        worst_latency=max(latencies),
    )
