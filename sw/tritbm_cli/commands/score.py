"""`tritbm score`."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from tritbm.errors import InputError
from tritbm.io.atomic import check_writable
from tritbm.network import Network
from tritbm.network.threshold import FALSE_ALARM
from tritbm_cli.arguments import changed, non_negative_int, percentage
from tritbm_cli.loading import add_data_argument, add_data_options, load_data, stream_data
from tritbm_cli.models import add_model_argument, load_model
from tritbm_cli.outcome import Outcome
from tritbm_cli.results import add_output_option, check_output, scores_outcome


def add_arguments(parser: ArgumentParser) -> None:
    add_model_argument(parser)
    add_data_argument(parser)
    add_output_option(parser, "the scores")
    threshold = parser.add_argument_group("setting a threshold")
    threshold.add_argument(
        "--normal",
        type=Path,
        metavar="DATA",
        help="normal samples that the model was not trained on (default: the model's threshold)",
    )
    threshold.add_argument(
        "--false-alarm",
        type=percentage,
        metavar="PERCENT",
        help="the share of normal samples that may be flagged (default: 1%%)",
    )
    threshold.add_argument(
        "--threshold", type=non_negative_int, metavar="SCORE", help="in place of those two"
    )
    threshold.add_argument(
        "--save", type=Path, metavar="MODEL", help="write the model with the new threshold"
    )
    add_data_options(parser)


def run(args: Namespace) -> Outcome:
    is_new = args.normal is not None or args.threshold is not None
    if (args.save and not is_new) or (args.false_alarm is not None and args.normal is None):
        raise InputError("a threshold is set on held-out normal samples. Add --normal DATA.")
    check_output(args)
    if args.save:
        check_writable(args.save)
    network = load_model(args).unrolled()
    detector = _with_new_threshold(args, network) if is_new else network
    parts = stream_data(args, args.data, network)
    outcome = scores_outcome(args, detector, parts, detector.on_bytes().anomaly_scores)
    if not args.save:
        return outcome
    detector.save(args.save)
    return replace(outcome, text=f"{outcome.text}\nWrote {args.save}, with that threshold.")


def _with_new_threshold(args: Namespace, network: Network) -> Network:
    if args.normal is None:
        return network.with_threshold(threshold=args.threshold)
    normal = load_data(changed(args, limit=None), args.normal, network)
    rate = FALSE_ALARM if args.false_alarm is None else args.false_alarm
    detector = network.on_bytes().with_threshold(normal.samples, rate, threshold=args.threshold)
    return replace(detector, input_format=normal.input_format)
