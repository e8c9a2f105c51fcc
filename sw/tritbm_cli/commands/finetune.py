"""`tritbm finetune`."""

from argparse import ArgumentParser, Namespace
from dataclasses import fields, replace
from typing import get_args

from tritbm.errors import InputError, parameter
from tritbm.learn.examples import Examples, counted
from tritbm.learn.finetune.detector import describe_alarm, fit_detector, refuse_shortfall
from tritbm.learn.finetune.finetuning import finetune
from tritbm.learn.finetune.settings import FinetuneSettings, WakeSleepSettings
from tritbm.learn.finetune.wakesleep import wake_sleep
from tritbm.learn.purpose import Purpose, choose_purpose
from tritbm.learn.run import Run
from tritbm.learn.validation import DETECTOR_SHARE
from tritbm.network import Network, TernaryNetwork
from tritbm.network.threshold import FALSE_ALARM
from tritbm.summaries import TASK_NAMES
from tritbm_cli.arguments import (
    non_negative_float,
    percentage,
    positive_float,
    positive_int,
)
from tritbm_cli.loading import add_data_options, load_data
from tritbm_cli.models import add_model_argument, load_model
from tritbm_cli.outcome import Outcome, note
from tritbm_cli.training import add_run_options, resumable_run, summarise, validation_of
from tritbm_cli.tuning import add_class_weight, add_distortion_options, add_width_options

_BACKPROP_ONLY = (
    *(each.name for each in fields(FinetuneSettings) if not hasattr(WakeSleepSettings, each.name)),
    *("task", "false_alarm", "class_weight", "weight_column", "weights_file"),
)


def add_arguments(parser: ArgumentParser) -> None:
    add_model_argument(parser)
    add = add_run_options(parser, "more for less data", "none").add_argument
    add("--batch-size", type=positive_int, metavar="N", help="default: 100")

    group = parser.add_argument_group("the result (with no labels, an autoencoder)")
    add = group.add_argument
    add("--task", choices=get_args(Purpose), help="default: as the model and the labels say")
    add_class_weight(group)
    add(
        "--false-alarm",
        type=percentage,
        metavar="SHARE",
        help="make an anomaly detector that flags this share of normal data, such as 1%%",
    )
    add("--ternary", action="store_true", help="train through the codes; the next four imply it")
    add_width_options(group)

    group = parser.add_argument_group("learning (the defaults follow the data)")
    add = group.add_argument
    add(
        "--method", choices=["backprop", "wake-sleep"], default="backprop", help="default: backprop"
    )
    add(
        "--learning-rate",
        type=positive_float,
        metavar="X",
        help="Adam's first rate, which then falls to 0 (default: 0.01)",
    )
    add(
        "--output-boost",
        type=positive_float,
        metavar="X",
        help="how many times as fast the last layer learns (default: 1)",
    )
    add(
        "--weight-decay",
        type=non_negative_float,
        metavar="X",
        help="the pull of each weight towards 0, as in AdamW",
    )
    add("--pull", type=non_negative_float, metavar="X", help="how firmly --ternary settles codes")
    add(
        "--dropout",
        type=non_negative_float,
        metavar="X",
        help="the share of hidden units left out of each update",
    )
    add(
        "--noise",
        type=non_negative_float,
        metavar="X",
        help="noise on each input, in its standard deviations",
    )
    add(
        "--trim",
        type=percentage,
        metavar="SHARE",
        help="the share of extreme values, at each end, that a decoder learns not to rebuild",
    )
    add_distortion_options(group)
    add("-k", "--k", type=positive_int, metavar="N", help="wake-sleep's Gibbs steps (default: 1)")
    add_data_options(parser, labels=True, weights=True, groups=True)


def run(args: Namespace) -> Outcome:
    _check_flags(args)
    with resumable_run(args) as training:
        start = load_model(args)
        data = _load(args, start)
        network = _train(start, data, args, training)
        network.save(args.output)

    if data.input_format.raw:
        data = data.with_samples(network.input_format.encode, network.input_format)
    kind = "ternary" if isinstance(network, TernaryNetwork) else "float"
    summary = summarise(network, data, args.output, f"a {kind} {TASK_NAMES[network.task]}")
    if rest := data.without_labels:
        text = f"{summary.text}\n{_say_use(len(rest), start)}"
        return Outcome(summary.data | {"unlabelled_samples": len(rest)}, text)
    if network.threshold is None:
        return summary
    return Outcome(
        summary.data | {"threshold": network.threshold, "false_alarm": args.false_alarm},
        f"{summary.text}\n{describe_alarm(network, args.false_alarm)}",
    )


def _say_use(unlabelled: int, start: Network) -> str:
    encodes = "were used for the encoding, but " if start.input_format.raw else ""
    return (
        f"Samples with no label: {unlabelled:,}. They {encodes}took no part in fine-tuning. "
        "`tritbm train` and `tritbm fit` pre-train on such samples."
    )


def _check_flags(args: Namespace) -> None:
    for name in _BACKPROP_ONLY if args.method == "wake-sleep" else ["k"]:
        if getattr(args, name):
            raise InputError(
                f"{parameter(name)} does not apply to --method {args.method}. Drop one of them."
            )
    if args.task == "detect" and args.false_alarm is None:
        args.false_alarm = FALSE_ALARM
    if args.labels and _is_unsupervised(args):
        raise InputError("--labels makes a classifier, but the other flags ask for none. Drop it.")


def _is_unsupervised(args: Namespace) -> bool:
    return args.false_alarm is not None or args.method == "wake-sleep" or not args.find_labels


def _load(args: Namespace, network: Network) -> Examples:
    args.find_labels, detects = not _is_unsupervised(args), args.false_alarm is not None
    if detects:
        reserving = network.input_format.reserving_ends()
        network = replace(network, input_format=reserving, threshold=None)
    dataset = load_data(args, args.data, network)
    dataset = dataset if args.find_labels else replace(dataset, labels=None)
    labels = None if dataset.labels is None else dataset.labels[counted(dataset.weights)]
    task = choose_purpose(labels, args.task, args.false_alarm, note, network, args.unlabelled)
    if detects and args.validation is None and args.validation_data is None:
        args.validation = network.held_out or DETECTOR_SHARE
    data = validation_of(args).examples(dataset, note, regress=task == "regress")
    if detects:
        refuse_shortfall(data, args.false_alarm)
    return data.weighted(args.class_weight)


def _train(start: Network, data: Examples, args: Namespace, training: Run) -> Network:
    if args.method == "wake-sleep":
        return wake_sleep(start, data, WakeSleepSettings.read_from(args), training)
    settings = FinetuneSettings.read_from(args)
    if args.false_alarm is None:
        return finetune(start, data, settings, training)
    return fit_detector(start, data, settings, args.false_alarm, training)
