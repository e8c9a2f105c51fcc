"""`tritbm train`."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from dataclasses import replace
from typing import get_args

from tritbm.errors import InputError
from tritbm.layers.units import UNIT_KINDS, VISIBLE_KINDS
from tritbm.learn.examples import Examples
from tritbm.learn.rbm.pretraining import pretrain
from tritbm.learn.rbm.settings import STACKABLE, LearningRule, RBMSettings
from tritbm_cli.arguments import (
    non_negative_float,
    percentage,
    positive_float,
    positive_int,
    several,
)
from tritbm_cli.loading import add_data_options, training_encoder
from tritbm_cli.outcome import Outcome, note
from tritbm_cli.training import add_run_options, resumable_run, summarise, validation_of


def add_arguments(parser: ArgumentParser) -> None:
    add = add_run_options(parser, "more for less data", "none").add_argument
    add("--batch-size", type=positive_int, metavar="N", help="default: 100")
    _add_model_options(parser)
    _add_learning_options(parser)
    add_data_options(parser, labels=True, training=True, groups=True)


def _add_model_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the model").add_argument
    add(
        "--hidden",
        type=several(positive_int),
        metavar="N[,N…]",
        help="the units of each layer (default: 500, or fewer for a small yes/no table)",
    )
    add("--activation", choices=STACKABLE, help="the hidden units (default: sigmoid)")
    add(
        "--visible-activation",
        choices=list(VISIBLE_KINDS),
        help="the bottom layer's inputs; gaussian suits sensor readings "
        "(default: gaussian for dense data under relu, and otherwise sigmoid)",
    )
    add(
        "--hidden-activation",
        choices=list(UNIT_KINDS),
        help="the top layer's units, where they differ; identity makes a bottleneck",
    )
    add("--joint", action="store_true", help="add the labels as a softmax group of visible units")
    add(
        "--sparsity",
        type=lambda text: percentage(text) if text.endswith("%") else positive_float(text),
        nargs="?",
        const=0.02,
        metavar="MEAN",
        help="pull each unit's mean activation towards this (0.02 if no value is given)",
    )
    add(
        "--sparsity-cost",
        type=non_negative_float,
        metavar="X",
        help="how hard --sparsity pulls (default: 3)",
    )


def _add_learning_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("learning (the defaults follow the data)").add_argument
    add("--rule", choices=get_args(LearningRule), help="the learning rule (default: cd)")
    add("-k", "--k", type=positive_int, metavar="N", help="steps of the chain (for images: 1)")
    add(
        "--learning-rate",
        type=several(positive_float),
        metavar="X[,X…]",
        help="one rate, or one a layer (for images: cd 0.1, pcd 0.05, reba 0.2)",
    )
    add(
        "--momentum",
        type=non_negative_float,
        metavar="X",
        help="the share of a step that carries over to the next (for images: 0.5)",
    )
    add(
        "--weight-decay",
        type=non_negative_float,
        metavar="X",
        help="the pull of each weight towards 0 (for images: 2e-5)",
    )
    add("--init-scale", type=positive_float, metavar="X", help="the first weights' deviation")
    add(
        "--sample-visible",
        action=BooleanOptionalAction,
        help="draw the visible states (default for pcd and for small yes/no tables)",
    )
    add(
        "--conjunctive",
        action=BooleanOptionalAction,
        help="keep each unit a sound rule (default for cd on small yes/no tables)",
    )


def run(args: Namespace) -> Outcome:
    settings = RBMSettings.read_from(args)
    with resumable_run(args) as training:
        data = _load(args)
        network = pretrain(data, settings, training)
        network.save(args.output)
    kind = "a joint RBM" if args.joint else "an RBM" if settings.depth == 1 else "a stack of RBMs"
    return summarise(network, data, args.output, kind)


def _load(args: Namespace) -> Examples:
    args.find_labels = args.joint
    dataset = (encode := training_encoder(args, args.data))(None)
    if args.joint and dataset.labels is None:
        raise InputError("--joint needs labels. Give --labels FILE or --label-column NAME.")
    if args.labels and not args.joint:
        note("An RBM learns without labels. To use them, add --joint or run `tritbm finetune`.")
    dataset = dataset if args.joint else replace(dataset, labels=None)
    data = validation_of(args).examples(dataset, note)
    return data.encoded_apart(dataset, encode) if args.validation else data
