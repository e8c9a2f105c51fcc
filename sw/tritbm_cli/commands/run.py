"""`tritbm run`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritbm.encoding import Dataset
from tritbm.errors import InputError, parameter
from tritbm.metrics import measure
from tritbm.network import TernaryNetwork
from tritbm.progress import progress_bar
from tritbm_cli import results
from tritbm_cli.folding import accelerator_from, add_folding_options, folding_flags_given
from tritbm_cli.gadget import add_gadget_options, gadget_from, played_outcome
from tritbm_cli.loading import add_data_options, stream_data
from tritbm_cli.models import add_model_argument, load_ternary
from tritbm_cli.outcome import Outcome, note
from tritbm_cli.streaming import run_recordings
from tritbm_hw.boards.catalog import find_board
from tritbm_hw.boards.driver import Connection, connect
from tritbm_hw.heads import ClassHead, LevelsHead, ScoreHead
from tritbm_hw.streaming.design import StreamingDesign
from tritbm_sim.board import simulated_board

SIMULATED_PORT = "sim"


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = (
        "The folding flags choose the design of a simulated board. A real board knows its own, "
        "and needs --board only if its file sets the baud rate."
    )
    add_model_argument(parser)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument(
        "--port",
        required=True,
        metavar="DEVICE",
        help=f"the board's serial port, such as /dev/ttyUSB0, or {SIMULATED_PORT} to simulate one",
    )
    results.add_output_option(parser, "the results")
    results.add_rows_option(parser)
    add_data_options(parser, labels=True)
    add_gadget_options(parser)
    add_folding_options(parser)


def run(args: Namespace) -> Outcome:
    results.check_output(args)
    network = load_ternary(args)
    if gadget := gadget_from(args, network):
        if args.port != SIMULATED_PORT:
            raise InputError(
                f"a real gadget hears its own microphone. Read {args.port} with any terminal, at "
                f"{gadget.settings.baud} baud, or use --port {SIMULATED_PORT}."
            )
        return played_outcome(args, gadget)
    if args.labels and not network.has_answers:
        raise InputError(f"{args.model} predicts nothing, so --labels cannot be used with it.")
    parts = stream_data(args, args.data, network)
    first = next(parts)  # Bad data is refused before a simulation has taken time to compile.
    with _connect(args, network) as board, progress_bar(first.total, "Running", " samples") as bar:
        compute: results.Compute = partial(board.run, on_result=bar.update)
        parts = chain([first], parts)
        if isinstance(board.design, StreamingDesign):
            parts, compute = run_recordings(args, network, board.design.stream, compute)
        outcome = _outcome(args, network, board, parts, compute)
    link = board.link
    if link.retries:
        note(f"Requests sent again, after a damaged or missing reply: {link.retries:,}.")
    if link.framing_errors:
        note(f"Replies that told of a byte with no stop bit: {link.framing_errors:,}.")
    facts = {"port": args.port, "simulated": args.port == SIMULATED_PORT}
    facts |= {"retries": link.retries, "framing_errors": link.framing_errors}
    return Outcome(facts | outcome.data, outcome.text)


@contextmanager
def _connect(args: Namespace, network: TernaryNetwork) -> Iterator[Connection]:
    flags = folding_flags_given(args)
    if args.port == SIMULATED_PORT:
        design = accelerator_from(args, network).design if flags else None
        with simulated_board(network, design, notify=note) as port, connect(port, network) as board:
            yield board
        return
    allowed = list(map(parameter, ("board", "wired", "shared", "reloadable", "streaming")))
    if needless := [flag for flag in flags if flag not in allowed]:
        raise InputError(f"a programmed board knows its own design. Leave out {needless[0]}.")
    with connect(args.port, network, baud=args.board and find_board(args.board).baud) as board:
        for kind in ("wired", "shared"):
            if getattr(args, kind) and board.design.kind != kind:
                raise InputError(
                    f"the board's core is {board.design.kind}. Leave out {parameter(kind)}."
                )
        if args.streaming and not isinstance(board.design, StreamingDesign):
            raise InputError(
                f"the board takes whole samples. Build it again with {parameter('streaming')}."
            )
        if args.reloadable and not board.design.reloadable:
            raise InputError(
                f"the board's model is built in. Build it again with {parameter('reloadable')}."
            )
        yield board


def _outcome(
    args: Namespace,
    network: TernaryNetwork,
    board: Connection,
    parts: Iterable[Dataset],
    compute: results.Compute,
) -> Outcome:
    """What `predict`, `score` or `features` gives for this model."""
    head = board.design.head_design
    if isinstance(head, ClassHead) or network.task == "regressor":
        return results.predictions_outcome(args, network, parts, lambda s: board.decode(compute(s)))
    if isinstance(head, ScoreHead):
        return _list_scores(args, results.scores_outcome(args, network, parts, compute))
    if network.task == "classifier":
        return _logits_outcome(args, network, board, list(parts), compute)
    outcome = results.features_outcome(args, network, parts, compute, fixed=True)
    return _name_outputs(outcome, "features" if isinstance(head, LevelsHead) else "codes")


def _list_scores(args: Namespace, outcome: Outcome) -> Outcome:
    if args.output:
        return outcome
    note(outcome.text)
    keys = [key for key in ("rows", "times") if args.rows and key in outcome.data]
    rows = zip(*(outcome.data[key] for key in [*keys, "scores"]), strict=True)
    return Outcome(outcome.data, "\n".join("  ".join(map(str, row)) for row in rows))


def _logits_outcome(
    args: Namespace,
    network: TernaryNetwork,
    board: Connection,
    parts: list[Dataset],
    compute: results.Compute,
) -> Outcome:
    logits: list[NDArray[Any]] = []

    def keep(samples: NDArray[Any]) -> NDArray[Any]:
        logits.append(compute(samples))
        return logits[-1]

    outcome = _name_outputs(results.features_outcome(args, network, parts, keep, True), "logits")
    labels = [part.labels for part in parts if part.labels is not None]
    if not labels:
        return outcome
    metrics = measure(network, board.decode(np.concatenate(logits)), np.concatenate(labels))
    text = f"{metrics}\n{outcome.text}" if args.output else str(metrics)
    return Outcome(outcome.data | metrics.to_json(), text)


def _name_outputs(outcome: Outcome, name: str) -> Outcome:
    data = dict(outcome.data)
    if "outputs" in data:
        data[name] = data.pop("outputs")
    return Outcome(data, outcome.text)
