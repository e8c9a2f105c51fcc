"""What `predict`, `score`, `features` and `run` print and write, whatever computed the results."""

from argparse import ArgumentParser, Namespace
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritbm.encoding import Dataset
from tritbm.io.results import check_results_path, is_table, places_of, write_results
from tritbm.layers import Levels
from tritbm.metrics import Tally
from tritbm.network import Network, TernaryNetwork
from tritbm.samples import row_chunks
from tritbm.text import table
from tritbm_cli.outcome import Outcome, note

Compute = Callable[[NDArray[Any]], NDArray[Any]]
"""From samples (N, I) to their results."""

_SHOWN = 10


def add_output_option(parser: ArgumentParser, results: str, required: bool = False) -> None:
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=required,
        metavar="OUT",
        help=f"write {results} to a .npy file, or with their rows and times to a .csv file",
    )


def add_rows_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--rows", action="store_true", help="print each result after its row and time"
    )


def check_output(args: Namespace) -> None:
    if args.output:
        check_results_path(args.output)


class _Results:
    """Computes and writes results part by part. It keeps them only if they are to be printed."""

    def __init__(self, args: Namespace, parts: Iterable[Dataset], compute: Compute) -> None:
        self.args, self.parts, self.compute = args, parts, compute
        self.kept: list[Dataset] = []
        self.facts: dict[str, Any] = {"samples": 0, "output": args.output, "clipped": 0}

    def __iter__(self) -> Iterator[Dataset]:
        """Each part, with its results in place of its samples."""
        for part in self.parts:
            done = replace(part, samples=self.compute(part.samples))
            self.facts["samples"] += len(done.samples)
            self.facts["clipped"] += done.clipped
            if self.args.json or not self.args.output:
                results = done.samples[:0] if self.args.output else done.samples
                self.kept.append(replace(done, samples=results, labels=None))
            yield done

    def finish(self, parts: Iterable[Dataset], names: Sequence[str]) -> Dataset | None:
        """Writes the `parts` that came of it, if asked to. Gives all that was kept."""
        if self.args.output:
            write_results(self.args.output, ((part, part.samples) for part in parts), names)
        else:
            deque(parts, 0)
        if not self.kept:
            return None
        seen = self.kept[0].followed_by(*self.kept[1:])
        self.facts |= {f"{name}s": at for name, at in places_of(seen).items()}
        return seen


def predictions_outcome(
    args: Namespace, network: Network, parts: Iterable[Dataset], compute: Compute
) -> Outcome:
    """`compute` gives what `network.predict` does."""
    results, tally, lines = _Results(args, parts, compute), Tally(network), []

    def measured() -> Iterator[Dataset]:
        for part in results:
            if part.labels is not None:
                tally.add(part.samples, part.labels)
            yield part
        if metrics := tally.metrics():
            results.facts |= metrics.to_json()
            lines.append(str(metrics))

    names = network.targets or [network.input_format.label_column or "class"]
    seen = results.finish(measured(), names)
    if args.output:
        noun = "predictions" if network.targets else "classes"
        lines.append(f"Wrote {args.output}: {results.facts['samples']:,} {noun}.")
    elif seen:
        results.facts["predictions"] = predicted = seen.samples
        if args.rows or not lines:
            shown = np.char.mod("%.9g", predicted) if network.targets else predicted
            lines.insert(0, _listing(args, seen, shown))
    return Outcome(results.facts, "\n".join(lines))


def scores_outcome(
    args: Namespace, network: Network, parts: Iterable[Dataset], compute: Compute
) -> Outcome:
    """`compute` gives what `network.anomaly_scores` does."""
    results, threshold = _Results(args, parts, compute), network.threshold
    with_flags = threshold is not None and args.output and is_table(args.output)
    all_scores, highest = list[NDArray[Any]](), list[Dataset]()

    def noted() -> Iterator[Dataset]:
        count = 0
        for part in results:
            all_scores.append(scores := part.samples)
            own = replace(part, labels=None, places=np.arange(count, count := count + len(scores)))
            own = highest.pop().followed_by(own) if highest else own
            highest.append(own.take(np.argsort(-own.samples, kind="stable")[:_SHOWN]))
            yield replace(part, samples=np.c_[scores, scores > threshold]) if with_flags else part

    seen = results.finish(noted(), ["score", "flagged"] if with_flags else ["score"])
    scores, data = np.concatenate(all_scores), results.facts | {"threshold": threshold}
    lines = [
        f"{len(scores):,} scores from {scores.min():,} to {scores.max():,}, "
        f"median {np.median(scores):,.0f}.",
        _most_unusual(highest[0]),
    ]
    if threshold is None:
        lines.append("This model has no threshold. Set one with --normal DATA --false-alarm 1%.")
    else:
        data["flagged"] = flagged = np.flatnonzero(scores > threshold)
        if seen:
            data |= {f"flagged_{name}s": at[flagged] for name, at in places_of(seen).items()}
        share = len(flagged) / len(scores)
        lines.append(f"{len(flagged):,} ({share:.2%}) are above the threshold of {threshold:,}.")
    if args.output:
        lines.append(f"Wrote {args.output}.")
    else:
        data["scores"] = scores
    return Outcome(data, "\n".join(lines))


def features_outcome(
    args: Namespace, network: Network, parts: Iterable[Dataset], compute: Compute, fixed: bool
) -> Outcome:
    """`compute` gives what `network.transform_fixed` does if `fixed`, and else float32."""
    form: dict[str, Any] = {"features": network.outputs, "dtype": "float32"}
    meaning = ""
    if fixed and isinstance(network, TernaryNetwork):
        integers, meaning = _fixed_form(network)
        form |= integers
    pieces = (
        replace(part.take(rows), clipped=0 if rows.start else part.clipped)
        for part in parts
        for rows in row_chunks(len(part.samples), max(a.units for a in network.layers) // 4)
    )
    results = _Results(args, pieces, compute)
    seen = results.finish(
        results, network.targets or [f"feature {a}" for a in range(network.outputs)]
    )
    data = results.facts | form
    if seen and not args.output:
        return Outcome(data | {"outputs": seen.samples}, _listing(args, seen, seen.samples))
    shape = f"{data['samples']:,} × {network.outputs:,}"
    return Outcome(data, f"Wrote {args.output}: {shape} {form['dtype']}{meaning}.")


def _fixed_form(network: TernaryNetwork) -> tuple[dict[str, Any], str]:
    """Says what the hardware's integers stand for: `integer · scales + offsets`."""
    gives, scale = network.layers[-1].gives, network.output_scale
    one = gives.top if isinstance(gives, Levels) else 1 << gives.fraction_bits
    if scale is None:
        form = {"scales": 1 / one, "offsets": 0.0}
        return {"dtype": gives.dtype.name, **form}, f", where {one} stands for 1"
    return (
        {"dtype": gives.dtype.name, "scales": scale.scales / one, "offsets": scale.offsets},
        ", each with its unit's own scale and offset: --json gives them, and --float applies them",
    )


def _listing(args: Namespace, seen: Dataset, results: NDArray[Any]) -> str:
    """One result a line. A window's follows its last row and time, as do all with `--rows`."""
    outputs = (map(str, each) for each in results.reshape(len(results), -1).T.tolist())
    columns: list[Iterable[str]] = [map(" ".join, zip(*outputs, strict=True))]
    has_gaps = seen.rows is not None and (np.diff(seen.rows) != 1).any()
    by_file = seen.files is not None and (has_gaps or seen.input_format.shape)
    if args.rows or seen.input_format.window or by_file:
        columns = [*(at.astype(str).tolist() for at in places_of(seen).values()), *columns]
    elif has_gaps and not args.json:
        note("Some rows of the data hold no sample. To see each result's row, add --rows.")
    return "\n".join("  ".join(row).replace("\n", r"\n") for row in zip(*columns, strict=True))


def _most_unusual(highest: Dataset) -> str:
    places = places_of(highest)
    if list(places) == ["row"] and (highest.rows == highest.places + 1).all():
        return f"The most unusual samples, counting from 0: {', '.join(map(str, highest.places))}."
    rows = zip(*places.values(), map("{:,}".format, highest.samples), strict=True)
    return f"The most unusual:\n{table([[*places, 'score'], *rows])}"
