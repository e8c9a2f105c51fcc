"""`tritbm fit`."""

from argparse import ArgumentParser, Namespace
from typing import get_args

from tritbm.fixed.wired_size import LUT_COSTS
from tritbm.learn.fit.fitting import fit_readings
from tritbm.learn.fit.settings import FitSettings
from tritbm.learn.purpose import Purpose
from tritbm.learn.rbm.settings import STACKABLE
from tritbm_cli.arguments import non_negative_int, percentage, positive_int, several
from tritbm_cli.loading import add_data_options, load_readings
from tritbm_cli.outcome import Outcome
from tritbm_cli.training import add_run_options, resumable_run, validation_of
from tritbm_cli.tuning import add_class_weight, add_distortion_options, add_width_options


def add_arguments(parser: ArgumentParser) -> None:
    group = add_run_options(parser, "until it stops improving", "about 10%%; 20%% for a detector")
    add = group.add_argument
    add("--pretrain-epochs", type=non_negative_int, metavar="N", help="as RBMs; 0 for none")
    add_distortion_options(group)

    group = parser.add_argument_group("the purpose")
    add = group.add_argument
    add("--task", choices=get_args(Purpose), help="default: as the labels say; with none, detect")
    add_class_weight(group)
    add(
        "--false-alarm",
        type=percentage,
        metavar="SHARE",
        help="the share of normal data that a detector may flag (default: 1%%)",
    )

    group = parser.add_argument_group("the network (the defaults follow the data)")
    add = group.add_argument
    add(
        "--hidden",
        type=several(positive_int),
        metavar="N[,N…]",
        help="the units of each hidden layer",
    )
    add("--activation", choices=STACKABLE, help="their kind (default: relu)")
    add(
        "--steps",
        type=non_negative_int,
        metavar="N",
        help="steps along each input, as an extra first layer; 0 for none",
    )
    add("--dense", action="store_true", help="try no convolutions on a signal or a picture")
    add_width_options(group)

    group = parser.add_argument_group("the hardware that it is for")
    group.add_argument("--wired", action="store_true", help="the wired core; by default on a ULX3S")
    group.add_argument(
        "--lut-inputs",
        type=int,
        choices=LUT_COSTS,
        help="train for LUTs of this many inputs: 6 suits Xilinx's and Intel's chips; implies "
        "--wired (default: 4, as on every --board)",
    )
    add = group.add_mutually_exclusive_group().add_argument
    add("--board", metavar="BOARD", help="a name or a .toml file: the model will fit it")
    add("--luts", type=positive_int, metavar="N", help="the most for the core; implies --wired")
    add_data_options(parser, labels=True, training=True, weights=True, groups=True)


def run(args: Namespace) -> Outcome:
    if args.board:
        # Amaranth is slow to load, and nothing else here needs it.
        from tritbm_hw import fits_on, wired_room

        if args.wired or args.lut_inputs:
            args.luts = wired_room(args.board, args.lut_inputs)
        else:
            args.fits = fits_on(args.board)
    settings = FitSettings.read_from(args)
    with resumable_run(args) as training:
        readings = load_readings(args, args.data)
        purpose = args.task, args.class_weight, args.false_alarm
        result = fit_readings(readings, settings, training, validation_of(args), *purpose)
        result.save(args.output)
    return Outcome({"output": args.output} | result.to_json(), f"{result}\nWrote {args.output}.")
