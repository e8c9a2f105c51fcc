"""`tritbm export`: Verilog and its manifest, plain C, or ONNX."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from tritbm.errors import InputError, parameter
from tritbm.io.atomic import write_bytes
from tritbm.io.onnx_export import to_onnx
from tritbm.network import TernaryNetwork
from tritbm_cli.folding import accelerator_from, add_folding_options, folding_flags_given
from tritbm_cli.loading import add_data_options, load_data
from tritbm_cli.models import add_model_argument, load_model, load_ternary
from tritbm_cli.outcome import Outcome, note
from tritbm_cli.streaming import load_recordings
from tritbm_hw import export_c
from tritbm_hw.buses import BUSES
from tritbm_hw.design import Design
from tritbm_hw.export import export
from tritbm_hw.export.vectors import MOST_FROM_DATA
from tritbm_hw.export.wrapper import Wrapper
from tritbm_hw.streaming.design import StreamingDesign
from tritbm_hw.verilog import DEFAULT_NAME

_ALSO_FOR_C = ("--logits", "--streaming", "--counts-per-unit")


def add_arguments(parser: ArgumentParser) -> None:
    add_model_argument(parser)
    add = parser.add_argument
    add(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="DIR",
        help="the folder to write; NAME.c writes the model as plain C instead",
    )
    add("--name", default=DEFAULT_NAME, metavar="MODULE", help=f"default: {DEFAULT_NAME}")
    add(
        "--onnx",
        action="store_true",
        help="also write the model as standard ONNX; with -o FILE.onnx, write that file alone",
    )
    add(
        "--data",
        type=Path,
        help=f"samples for the testbench, which takes up to {MOST_FROM_DATA}, evenly spread",
    )
    add = parser.add_argument_group("ports", "By default the module has streams.").add_argument
    add("--bus", choices=BUSES, help="give it registers and an interrupt, and write a C driver")
    add("--active-low-reset", action="store_true", help="give it rst_n in place of rst")
    add(
        "--vivado",
        action="store_true",
        help="mark its AXI ports for Vivado's block designs; implies --active-low-reset",
    )
    add_folding_options(parser)
    add_data_options(parser)


def run(args: Namespace) -> Outcome:
    ending = args.output.suffix.lower()
    if ending == ".onnx":
        return _onnx_alone(args)
    if ending in (".c", ".h", ".cpp"):
        return _plain_c(args)
    network, wrapper = load_ternary(args), Wrapper(**_ports_given(args))
    design = accelerator_from(args, network).design
    samples = None if args.data is None else _testbench_data(args, network, design)
    extras = {f"{args.name}.onnx": to_onnx(network)} if args.onnx else {}
    done = export(network, design, args.output, args.name, extras, wrapper, samples)
    return Outcome(done.to_json(), str(done))


def _testbench_data(args: Namespace, network: TernaryNetwork, design: Design) -> NDArray[Any]:
    if isinstance(design, StreamingDesign):
        note(f"The testbench takes up to {MOST_FROM_DATA} windows of the longest recording.")
        return max(load_recordings(args, network, design.stream), key=len)
    samples = load_data(args, args.data, network).samples
    if len(samples) > MOST_FROM_DATA:
        note(
            f"The testbench takes {MOST_FROM_DATA} of the {len(samples):,} samples, evenly spread."
        )
    return samples


def _onnx_alone(args: Namespace) -> Outcome:
    """This needs no core, so a float model will do too."""
    if flags := _core_flags_given(args):
        raise InputError(f"{flags[0]} shapes a core, but {args.output} is ONNX. Give -o a folder.")
    write_bytes(args.output, to_onnx(load_model(args)))
    return Outcome({"written": [str(args.output)]}, f"Wrote {args.output}.")


def _plain_c(args: Namespace) -> Outcome:
    flags = [flag for flag in _core_flags_given(args) if flag not in _ALSO_FOR_C]
    flags += ["--onnx"] * args.onnx
    if flags:
        raise InputError(
            f"{flags[0]} is for a core, but {args.output} is plain C. Leave it out, or give -o a "
            "folder."
        )
    streaming = {name: getattr(args, name) for name in ("streaming", "counts_per_unit", "stride")}
    done = export_c(load_ternary(args), args.output, args.logits, **streaming)
    return Outcome(done.to_json(), str(done))


def _ports_given(args: Namespace) -> dict[str, Any]:
    names = ("bus", "active_low_reset", "vivado")
    return {name: value for name in names if (value := getattr(args, name))}


def _core_flags_given(args: Namespace) -> list[str]:
    return [
        *folding_flags_given(args),
        *map(parameter, _ports_given(args)),
        *["--data"] * bool(args.data),
        *["--name"] * (args.name != DEFAULT_NAME),
    ]
