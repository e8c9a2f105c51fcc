"""The flags that name a model, and the calls that open it."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path

from tritbm.encoding import Dataset
from tritbm.errors import InputError
from tritbm.io.loading import load
from tritbm.io.weights.outline import LAST_LAYERS
from tritbm.io.weights.reading import HIDDEN_ACTIVATIONS
from tritbm.network import Network, TernaryNetwork
from tritbm_cli.arguments import changed
from tritbm_cli.loading import load_data
from tritbm_cli.outcome import note

IMPORT_FLAGS = ("weights", "biases", "transpose", "activation", "last_layer")


def add_model_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "model",
        type=Path,
        metavar="MODEL",
        help="a .tritbm file, or a network in TFLite, ONNX, QONNX, Keras, PyTorch, safetensors, "
        ".mat, .npz or a folder of .npy files",
    )
    add = parser.add_argument_group("other people's networks").add_argument
    add(
        "--activation",
        choices=HIDDEN_ACTIVATIONS,
        help="the hidden units, if the file does not record them",
    )
    add(
        "--last-layer",
        choices=LAST_LAYERS,
        help="what the outputs are: a classifier's logits (classes), a regressor's (numbers), or "
        "features (sigmoid, identity)",
    )
    add("--weights", metavar="NAMES", help="each layer's matrix, from the bottom, with commas")
    add(
        "--biases",
        metavar="NAMES",
        help="each layer's hidden biases; none; or first-row, last-row, first-column or "
        "last-column of its matrix",
    )
    add("--transpose", action=BooleanOptionalAction, help="matrices are hidden × visible")


def load_model(args: Namespace) -> Network:
    def read_calibration(network: Network) -> Dataset:
        return load_data(changed(args, labels=None, find_labels=False), args.calibrate, network)

    options = {name: v for name in IMPORT_FLAGS if (v := getattr(args, name)) is not None}
    calibration = read_calibration if getattr(args, "calibrate", None) else None
    return load(args.model, calibration=calibration, report=note, **options)


def load_ternary(args: Namespace) -> TernaryNetwork:
    network = load_model(args)
    if not isinstance(network, TernaryNetwork):
        raise InputError(
            f"{args.model} has float weights, but this command needs ternary ones. "
            f"Run `tritbm compress {args.model} -o model.tritbm` first."
        )
    return network
