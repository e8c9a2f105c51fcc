"""`tritbm predict`."""

from argparse import ArgumentParser, Namespace

from tritbm.errors import InputError
from tritbm_cli.loading import add_data_argument, add_data_options, stream_data
from tritbm_cli.models import add_model_argument, load_model
from tritbm_cli.outcome import Outcome
from tritbm_cli.results import add_output_option, add_rows_option, check_output, predictions_outcome


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "It prints one answer a line or, given labels, how good the answers are."
    add_model_argument(parser)
    add_data_argument(parser)
    add_output_option(parser, "the answers")
    add_rows_option(parser)
    add_data_options(parser, labels=True)


def run(args: Namespace) -> Outcome:
    check_output(args)
    network = load_model(args)
    if network.classes is None and network.targets is None:
        raise InputError(
            f"{args.model} has no classes. Make a classifier of it with "
            "`tritbm finetune MODEL DATA --labels FILE`, or use `tritbm features` or `score`."
        )
    parts = stream_data(args, args.data, network)
    return predictions_outcome(args, network, parts, network.on_bytes().predict)
