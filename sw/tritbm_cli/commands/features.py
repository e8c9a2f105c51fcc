"""`tritbm features`."""

from argparse import ArgumentParser, Namespace

import numpy as np

from tritbm.network import TernaryNetwork
from tritbm_cli.loading import add_data_argument, add_data_options, stream_data
from tritbm_cli.models import add_model_argument, load_model
from tritbm_cli.outcome import Outcome, note
from tritbm_cli.results import add_output_option, check_output, features_outcome


def add_arguments(parser: ArgumentParser) -> None:
    add_model_argument(parser)
    add_data_argument(parser)
    add_output_option(parser, "the features", required=True)
    parser.add_argument(
        "--float",
        action="store_true",
        help="write float32, rather than the hardware's own integers",
    )
    add_data_options(parser)


def run(args: Namespace) -> Outcome:
    check_output(args)
    network = load_model(args)
    ready, parts = network.on_bytes(), stream_data(args, args.data, network)
    if isinstance(ready, TernaryNetwork) and not args.float:
        return features_outcome(args, network, parts, ready.transform_fixed, fixed=True)
    outcome = features_outcome(
        args, network, parts, lambda rows: ready.transform(rows).astype(np.float32), fixed=False
    )
    if not args.float:
        note("This is a float model. `tritbm compress` makes one that gives hardware's bytes.")
    return outcome
