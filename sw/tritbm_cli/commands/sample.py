"""`tritbm sample`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from PIL.PngImagePlugin import PngInfo

from tritbm.errors import InputError
from tritbm.generation import sample, sample_sheet
from tritbm.io.atomic import atomic_path, check_writable
from tritbm.io.npy_writer import write_npy
from tritbm_cli.arguments import non_negative_int, positive_int
from tritbm_cli.loading import add_data_options, load_data
from tritbm_cli.models import add_model_argument, load_model
from tritbm_cli.outcome import Outcome


def add_arguments(parser: ArgumentParser) -> None:
    add_model_argument(parser)
    add = parser.add_argument
    add(
        "-o",
        "--output",
        type=Path,
        default=Path("samples.png"),
        metavar="FILE",
        help="a sheet in .png, or the samples' bytes in .npy (default: samples.png)",
    )
    add("--count", type=positive_int, default=64, metavar="N", help="samples (default: 64)")
    add("--steps", type=positive_int, default=15, metavar="N", help="of a chain (default: 15)")
    add("--start", type=Path, metavar="DATA", help="start the chains at these, not at random")
    add("--seed", type=non_negative_int, default=0, metavar="N", help="default: 0")
    add_data_options(parser)


def run(args: Namespace) -> Outcome:
    ending = args.output.suffix.lower()
    if ending not in (".png", ".npy"):
        raise InputError(f"{args.output} must end in .png for a sheet, or .npy for the bytes.")
    check_writable(args.output)
    network = load_model(args)
    samples = sample(
        network.on_bytes(),
        args.count,
        steps=args.steps,
        start=args.start and load_data(args, args.start, network).samples,
        random_state=args.seed,
        progress=True,
    )
    if ending == ".npy":
        write_npy(args.output, [samples])
    else:
        with atomic_path(args.output) as temporary:
            (notes := PngInfo()).add_text("Software", "tritbm")
            sample_sheet(network, samples).save(temporary, "PNG", pnginfo=notes)
    return Outcome(
        {"output": args.output, "samples": args.count, "steps": args.steps},
        f"Wrote {args.output}: {args.count:,} samples, each after {args.steps:,} Gibbs steps.",
    )
