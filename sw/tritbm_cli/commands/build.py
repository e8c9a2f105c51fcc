"""`tritbm build`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from tritbm_cli.arguments import positive_int
from tritbm_cli.folding import accelerator_from, add_folding_options
from tritbm_cli.gadget import add_gadget_options, gadget_from
from tritbm_cli.models import add_model_argument, load_ternary
from tritbm_cli.outcome import Outcome, note


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = (
        "The board runs as fast as place and route allows. With --clock it runs at that speed, "
        "or the build fails."
    )
    add_model_argument(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    parser.add_argument(
        "--seed", type=positive_int, default=1, metavar="N", help="the placer's seed (default: 1)"
    )
    parser.add_argument(
        "--keep",
        action="store_true",
        help="leave the tools' files, with routed.sdf, in DIR/work, even if the build fails",
    )
    add_gadget_options(parser)
    add_folding_options(parser, board_required=True)


def run(args: Namespace) -> Outcome:
    network = load_ternary(args)
    accelerator = gadget_from(args, network) or accelerator_from(args, network)
    note(f"Building {network.shape} for {args.board}, with {accelerator.design.describe()}.")
    built = accelerator.build(args.output, args.seed, progress=True, keep=args.keep)
    extra = {"output": args.output, "program_command": built.program_command}
    return Outcome(built.report() | extra, str(built))
