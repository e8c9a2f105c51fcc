"""The flags that describe data, and the calls that read it."""

import re
from argparse import Action, ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Callable, Iterator
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

from tritbm.encoding import Dataset, Readings
from tritbm.io.atomic import PathName
from tritbm.io.data import reading as data
from tritbm.io.data.options import DataOptions
from tritbm.io.data.rows import Rows
from tritbm.network import Network
from tritbm_cli.arguments import non_negative_int, positive_int
from tritbm_cli.outcome import note


def add_data_argument(parser: ArgumentParser) -> None:
    described = "a table, an array, an image or a sound; a folder of them; or several"
    parser.add_argument(
        "data", type=Path, nargs="+", action=_OneOrMore, metavar="DATA", help=described
    )


class _OneOrMore(Action):
    def __call__(self, parser: Any, args: Namespace, paths: Any, flag: Any = None) -> None:
        setattr(args, self.dest, paths[0] if len(paths) == 1 else paths)


def image_size(text: str) -> tuple[int, int]:
    sides = re.fullmatch(r"([1-9][0-9]{0,8})[xX×]([1-9][0-9]{0,8})", text)
    if not sides:
        raise ArgumentTypeError(f"needs WIDTHxHEIGHT, such as 40x30, not {text!r}")
    return int(sides[1]), int(sides[2])


def sample_shape(text: str) -> tuple[int, ...]:
    if not re.fullmatch(r"[1-9][0-9]{0,8}([,xX×][1-9][0-9]{0,8}){1,2}", text):
        raise ArgumentTypeError(f"needs T,C or H,W,C, such as 256,1 or 32,32,3, not {text!r}")
    return tuple(map(int, re.findall("[0-9]+", text)))


def value_range(text: str) -> tuple[float, float]:
    """`0,255`, and also `0-255`, `0:255`, `0..255` or just `255`."""
    number = r"-?[0-9]*\.?[0-9]+(?:e-?[0-9]+)?"
    ends = re.fullmatch(rf"(?:({number})(?:,|:|-|\.\.\.?|…))?({number})", text.replace(" ", ""))
    if not ends or float(ends[1] or 0) >= float(ends[2]):
        raise ArgumentTypeError(f"needs LOW,HIGH, such as 0,255, not {text!r}")
    return float(ends[1] or 0), float(ends[2])


def add_data_options(
    parser: ArgumentParser,
    labels: bool = False,
    training: bool = False,
    weights: bool = False,
    groups: bool = False,
) -> None:
    """`training` adds the flags that fit a new format, and the others those that supply them."""
    # argparse would take the `-1,1` of `--range -1,1` for a flag.
    parser._negative_number_matcher = re.compile(r"-\.?[0-9]")
    parser.set_defaults(find_labels=labels)
    add = parser.add_argument_group("reading data").add_argument
    add("--limit", type=positive_int, metavar="N", help="use only the first N samples")
    add("--range", type=value_range, metavar="LOW,HIGH", help="the values that mean off and on")
    if training:
        add("--scale", action="store_true", help="fit a scaling to each column")
    else:
        add("--as-is", action="store_true", help="give an imported network whole numbers unscaled")
    add("--window", type=positive_int, metavar="N", help="cut a recording into samples of N rows")
    add("--stride", type=positive_int, metavar="N", help="rows between windows (default: 1)")
    add("--fill", action="store_true", help="fill missing cells with their column's usual value")
    add("--size", type=image_size, metavar="WIDTHxHEIGHT", help="resize images, as in 40x30")
    if training:
        add("--shape", type=sample_shape, metavar="T,C|H,W,C", help="how a sample's values lie")
        add("--colour", action="store_true", help="image files keep their colour")
        add(
            "--contrast",
            type=positive_int,
            metavar="WIDTH",
            help="even out images' lighting, over squares of this odd width, such as 15",
        )
    add("--samples-last", action="store_true", help="an array is (I, N) or (H, W, N)")
    add("--header", action=BooleanOptionalAction, help="whether a table has one (default: look)")
    add("--skip-rows", type=non_negative_int, metavar="N", help="lines above a table's header")
    add("--delimiter", metavar="CHAR", help="between a table's cells, such as ; or `tab`")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--decimal", choices=[".", ","], metavar="MARK", help="a table's decimal mark: . or ,")
    add(
        "--label-column",
        metavar="COLUMN",
        help="the column of labels, which is no input: a name, first, last or a number from 1",
    )
    add("--time-column", metavar="COLUMN", help="the column of times, if it is not recognised")
    add_columns = partial(add, action="append", default=[], metavar="COLUMNS")
    add_columns("--inputs", help="the columns that are inputs, with commas between them")
    add_columns("--ignore-columns", help="columns to leave out")
    if training:
        add_columns("--categorical", help="columns to read as categories, even if numbers")
    if weights:
        add("--weight-column", metavar="COLUMN", help="how much each sample counts in training")
        add("--weights-file", type=Path, metavar="FILE", help="the same, in a file of its own")
    if groups:
        add("--group-column", metavar="COLUMN", help="the person or machine, held out as a whole")
        add("--group-pattern", metavar="REGEX", help=r"the same, in each path, as in 'user(\d+)'")
        add("--groups", type=Path, metavar="FILE", help="the same, in a file of its own")
    if labels:
        add(
            "--labels",
            type=Path,
            metavar="FILE",
            help="labels in IDX, .npy, .npz, .mat, CSV or text",
        )
        add(
            "--unlabelled",
            metavar="LABEL",
            help="a label that means none, such as -1 or NA; `blank` if only blank cells do",
        )
        add(
            "--no-labels",
            action="store_false",
            dest="find_labels",
            help="do not take labels from subfolders, a label column or the data's own file",
        )
        add(
            "--label-pattern",
            metavar="REGEX",
            help=r"takes labels from the names of files, as in 'subject(\d+)'",
        )


def data_options(args: Namespace) -> DataOptions:
    names = (option.name for option in fields(DataOptions))
    return DataOptions(**{name: getattr(args, name) for name in names if name in args})


def training_encoder(args: Namespace, path: PathName) -> Callable[[Any], Dataset]:
    return data.encoder_for_rbm(Rows(path, None, data_options(args), note))


def load_readings(args: Namespace, path: PathName) -> Readings:
    return data.read_readings(path, data_options(args), note)


def load_data(args: Namespace, path: PathName, network: Network) -> Dataset:
    return data.read_data(path, network, data_options(args), note)


def stream_data(args: Namespace, path: PathName, network: Network) -> Iterator[Dataset]:
    return data.stream_data(path, network, data_options(args), note)
