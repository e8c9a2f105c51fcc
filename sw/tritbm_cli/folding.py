"""The folding flags, which `estimate`, `export`, `verify` and `build` share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import Any

from tritbm.errors import InputError, parameter
from tritbm.fixed.wired_size import LUT_COSTS
from tritbm.network import TernaryNetwork
from tritbm_cli.arguments import non_negative_int, positive_float, positive_int, several
from tritbm_hw import Accelerator
from tritbm_hw.boards.catalog import BOARDS

# Each is a keyword of `Accelerator`.
_SETTINGS = (
    "wired",
    "shared",
    "positions",
    "logic_depth",
    "lut_inputs",
    "lanes",
    "taps",
    "scale_units",
    "dsps",
    "in_bytes",
    "out_bytes",
    "load_weights",
    "reloadable",
    "board",
    "target_rate",
    "density",
    "clock",
    "logits",
    "streaming",
    "counts_per_unit",
)


def add_folding_options(parser: ArgumentParser, board_required: bool = False) -> None:
    add = parser.add_argument_group(
        "folding", "These set the core's speed and size. Whatever is left out is chosen."
    ).add_argument
    add(
        "--board",
        metavar="BOARD",
        required=board_required,
        help=f"choose a folding that fits this board: {', '.join(BOARDS)}, or a .toml file",
    )
    add(
        "--wired",
        action="store_true",
        help="make every code a wire, for a sample on every clock (default: a folded core)",
    )
    add(
        "--shared",
        action="store_true",
        help="run the layers in turn on one array (default: for a model that is no dense chain, "
        "or that fits the board in no other way)",
    )
    add(
        "--positions",
        type=positive_int,
        metavar="N",
        help="with --shared, the places in a picture that are worked on at once",
    )
    add(
        "--target-rate",
        type=_rate,
        metavar="N",
        help="choose the smallest folding that gives N samples a second",
    )
    add(
        "--density",
        type=_density,
        metavar="P%",
        help="the share of inputs that are not zero, for choosing the folding "
        "(default: that of the model's training data; 100%% holds for any data)",
    )
    add("--clock", type=positive_float, metavar="MHZ", help="the core's clock")
    add(
        "--logic-depth",
        type=positive_int,
        metavar="N",
        help="with --wired, the most LUTs between two registers (default: what suits the clock)",
    )
    add(
        "--lut-inputs",
        type=int,
        choices=LUT_COSTS,
        help="with --wired, shape the core for LUTs of this many inputs: 6 suits Xilinx's and "
        "Intel's chips (default: 4, as on every --board)",
    )
    for flag, meaning in [
        ("--lanes", "units summed at once in every layer"),
        ("--taps", "inputs taken in a cycle by the first layer"),
        ("--scale-units", "outputs made in a cycle by the first layer"),
    ]:
        add(
            flag,
            type=several(positive_int),
            metavar="N[,N…]",
            help=f"{meaning}, or a value for each layer",
        )
    add(
        "--dsps",
        type=several(non_negative_int),
        metavar="N[,N…]",
        help="the most DSP blocks in a scale unit of every layer, or a value for each layer",
    )
    add("--in-bytes", type=positive_int, metavar="N", help="bytes in a beat of s_axis")
    add("--out-bytes", type=positive_int, metavar="N", help="bytes in a beat of m_axis")
    add(
        "--load-weights",
        type=several(non_negative_int),
        nargs="?",
        const=(0,),
        metavar="LAYERS",
        help="load these layers' codes over w_axis after reset (default: layer 0, "
        "or every layer of a shared core)",
    )
    add(
        "--reloadable",
        action="store_true",
        help="hold the whole model in memory, so that any other of its shape can replace it",
    )
    add("--logits", action="store_true", help="give a classifier's logits, not its class")
    add(
        "--streaming",
        action="store_true",
        help="take one row of raw 16-bit readings at a time, encode it, and keep the window",
    )
    add(
        "--counts-per-unit",
        type=several(positive_float),
        metavar="N[,N…]",
        help="with --streaming, the reading that stands for 1 in the model's data, or one for "
        "each column",
    )
    if board_required:
        # The other commands have it among the flags that read data.
        add(
            "--stride",
            type=positive_int,
            metavar="N",
            help="with --streaming, rows between answers",
        )


def accelerator_from(args: Namespace, network: TernaryNetwork) -> Accelerator:
    reads_data = "window" in args
    if args.streaming and reads_data and args.window and not network.input_format.window:
        raise InputError(
            f"the model keeps no window, so {parameter('streaming')} would take each sample as "
            f"one row. Leave out {parameter('window')}."
        )
    stride = args.stride if args.streaming or not reads_data else None
    return Accelerator(network, stride=stride, **settings_given(args))


def folding_flags_given(args: Namespace) -> list[str]:
    return list(map(parameter, settings_given(args)))


def settings_given(args: Namespace) -> dict[str, Any]:
    return {name: value for name in _SETTINGS if (value := getattr(args, name))}


def _rate(text: str) -> float:
    """Takes `500000`, `5e5`, `500k` or `0.5M`."""
    factor = {"k": 1e3, "K": 1e3, "M": 1e6}.get(text[-1:])
    return positive_float(text[:-1]) * factor if factor else positive_float(text)


def _density(text: str) -> float:
    if not text.endswith("%") or positive_float(text[:-1]) > 100:
        raise ArgumentTypeError(f"needs a percentage up to 100, with its % sign, not {text!r}")
    return float(text[:-1]) / 100
