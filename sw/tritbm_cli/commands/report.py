"""`tritbm report`."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from tritbm.errors import InputError
from tritbm.io.atomic import check_writable
from tritbm_cli.arguments import changed, percentage
from tritbm_cli.loading import add_data_options, load_data
from tritbm_cli.models import IMPORT_FLAGS, add_model_argument, load_model
from tritbm_cli.outcome import Outcome


def add_arguments(parser: ArgumentParser) -> None:
    add_model_argument(parser)
    add = parser.add_argument
    add("data", type=Path, nargs="?", metavar="DATA", help="samples to run the model on")
    add("-o", "--output", type=Path, required=True, metavar="PAGE.html")
    add(
        "--original",
        type=Path,
        metavar="MODEL",
        help="the float model that a ternary one came from, to show beside it",
    )
    add(
        "--prune",
        type=percentage,
        default=0.0,
        metavar="PERCENT",
        help="show the model with this share of its hidden units dropped, such as 40%%",
    )
    add(
        "--target",
        action="append",
        default=[],
        metavar="NAME",
        help="show this visible unit's rules (default: a joint RBM's labels); may be repeated",
    )
    add_data_options(parser, labels=True)


def run(args: Namespace) -> Outcome:
    # matplotlib takes a second to import, which --help need not wait for.
    from tritbm_report import Page
    from tritbm_report.portrait import Portrait, reader

    check_writable(args.output)
    if args.labels and not args.data:
        raise InputError("--labels needs the DATA that they belong to.")
    # The flags for other people's weights describe the float model, whichever of the two that is.
    original = args.original and load_model(changed(args, model=args.original))
    own_flags = dict.fromkeys(IMPORT_FLAGS) if original else {}
    model = load_model(changed(args, **own_flags))
    samples = labels = None
    if args.data:
        data = load_data(args, args.data, reader(model, original))
        samples, labels = data.samples, data.labels
        if model.input_format.raw:
            model = replace(model, input_format=data.input_format)

    subject = Portrait.of(model, original, samples, labels, args.prune, args.target)
    page = Page.of(subject, args.model.name, args.data and args.data.name)
    page.save(args.output)
    text = f"Wrote {args.output}: {', '.join(page.sections).replace('-', ' ')}."
    return Outcome({"output": args.output, "sections": page.sections}, text)
