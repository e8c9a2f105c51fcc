"""`tritbm compress`."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from tritbm.compression.networks import compress_samples
from tritbm.encoding import Dataset
from tritbm.errors import InputError
from tritbm.io.any_model import source_of
from tritbm.io.atomic import check_writable
from tritbm.network import Network
from tritbm.summaries import summary
from tritbm_cli.arguments import changed, percentage
from tritbm_cli.loading import add_data_options, load_data
from tritbm_cli.models import add_model_argument, load_model
from tritbm_cli.outcome import Outcome, note


def add_arguments(parser: ArgumentParser) -> None:
    add_model_argument(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL")
    parser.add_argument(
        "--calibrate",
        type=Path,
        metavar="DATA",
        help="typical inputs, with no need of labels: they set the ranges, and the codes are "
        "fitted to them",
    )
    parser.add_argument(
        "--validation-data",
        type=Path,
        metavar="DATA",
        help="choose the trits on this data (default: a held-out quarter of the calibration data)",
    )
    parser.add_argument(
        "--trits",
        type=int,
        metavar="N",
        help="1 to 6 for every weight (default: one for an RBM, else each layer's fewest that "
        "keep the model's answers)",
    )
    parser.add_argument(
        "--prune",
        type=percentage,
        default=0.0,
        metavar="PERCENT",
        help="drop this share of the hidden units or channels, lowest scores first, such as 40%%",
    )
    parser.add_argument(
        "--evaluate",
        type=Path,
        metavar="DATA",
        help="measure the output error, and with labels the accuracy lost, on this data "
        "(default: the data that was held out)",
    )
    add_data_options(parser, labels=True, groups=True)


def run(args: Namespace) -> Outcome:
    check_writable(args.output)
    if args.labels and not _measured(args):
        raise InputError("--labels needs the data that they belong to. Add --evaluate DATA.")
    network = load_model(args)
    source = source_of(network)
    args.find_labels = bool(network.classes or network.targets or args.labels)
    calibration = validation = evaluation = None
    if args.calibrate:
        calibration = _load(args, args.calibrate, source)
        if network.input_format.raw:
            source = network = replace(network, input_format=calibration.input_format)
    if args.validation_data:
        validation = _load(args, args.validation_data, source)
    if args.evaluate:
        evaluation = _load(args, args.evaluate, source)
    measured = evaluation or validation or calibration

    ternary = compress_samples(
        network,
        calibration.samples if calibration else None,
        args.prune,
        trits=args.trits,
        groups=calibration.groups if calibration else None,
        places=calibration.places if calibration else None,
        validation=validation.samples if validation else None,
        evaluation=evaluation.samples if evaluation else None,
        labels=measured.labels if measured and args.find_labels else None,
        source=source,
        notify=note,
    )
    ternary.save(args.output)
    found = summary(ternary)
    return Outcome({"output": args.output, **found.to_json()}, f"Wrote {args.output}: {found}")


def _load(args: Namespace, path: Path, network: Network) -> Dataset:
    """The labels belong to the data that is measured, and the limit and groups to calibration's."""
    if path is not _measured(args):
        args = changed(args, labels=None, find_labels=False)
    if args.calibrate and path is not args.calibrate:
        args = changed(args, limit=None, groups=None)
    return load_data(args, path, network)


def _measured(args: Namespace) -> Path | None:
    return args.evaluate or args.validation_data or args.calibrate  # type: ignore[no-any-return]
