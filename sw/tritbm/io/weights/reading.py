"""Reads a network that someone trained elsewhere."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tritbm.errors import InputError, call, parameter
from tritbm.io.atomic import PathName
from tritbm.io.containers.formats import Format, identify, open_arrays
from tritbm.io.weights.arrays import Hints, read_arrays
from tritbm.io.weights.folding import float_network
from tritbm.io.weights.outline import LastLayer, Outline, check_last_layer, warn
from tritbm.io.weights.partly_quantised import calibrated_network
from tritbm.io.weights.quantised import InexactError, ternary_network
from tritbm.io.weights.steps import UnitCurve
from tritbm.layers import Activation
from tritbm.network import FloatNetwork, TernaryNetwork
from tritbm.notices import Notify, say_nothing

HIDDEN_ACTIVATIONS = ("sigmoid", "relu", "tanh")


def read_weights(
    path: PathName,
    *,
    weights: str | Sequence[str] = (),
    biases: str | Sequence[str] = (),
    transpose: bool | None = None,
    activation: Activation | None = None,
    last_layer: LastLayer | None = None,
    calibration: Any = None,
    report: Notify = say_nothing,
) -> FloatNetwork | TernaryNetwork:
    """Reads TFLite, ONNX, QONNX, Keras, PyTorch, safetensors, .mat, .npz or a folder of .npy.

    Every array and node is used, or named in a refusal. QONNX gives a ternary network, and the
    others a float one. `load` does the same, and opens tritbm's own files too.

    Parameters
    ----------
    path : the file or folder.
    weights, biases : the names of each layer's matrix and hidden biases, from the bottom up.
        `biases` may also be "none", or their place in each matrix: "first-row", "last-row",
        "first-column" or "last-column".
    transpose : whether the matrices are stored hidden × visible.
    activation : "sigmoid", "relu" or "tanh": the hidden units, if the file does not record them.
    last_layer : "classes" if the outputs are a classifier's logits, "numbers" if a regressor's,
        and "sigmoid" or "identity" for features.
    calibration : raw data (N, I), for a QONNX file that leaves some values unquantised. It may
        also be a function that gives what `read_data` does for a network.
    report : is told what was taken. Without it, an assumption about the outputs is a warning.

    Examples
    --------
    >>> import numpy as np
    >>> np.savez("rbm.npz", W=np.ones((6, 4)), h_bias=np.zeros(4))
    >>> read_weights("rbm.npz", report=print)
    rbm.npz: took weights W (6×4, visible × hidden), hidden biases h_bias.
    <FloatNetwork 6-4, features>
    """
    path = Path(path)
    check_last_layer(last_layer)
    if activation not in (None, *HIDDEN_ACTIVATIONS):
        raise InputError(
            f"{parameter('activation')} must be one of {', '.join(HIDDEN_ACTIVATIONS)}."
        )
    hints = Hints(_names(weights), _names(biases), transpose, activation, last_layer)

    def about_file(notify: Notify) -> Notify:
        return lambda sentence: notify(f"{path}: {sentence}")

    tell = about_file(report)
    try:
        found = _read(path, hints, tell)
        if isinstance(found, Outline):
            outline = found.settled(last_layer, about_file(warn) if report is say_nothing else tell)
            found = _network(outline, calibration, tell)
            units = ", ".join(dict.fromkeys(layer.activation for layer in found.layers))
            kind = "quantised" if outline.is_quantised else units
            tell(f"took the layers {found.shape} ({kind}), for {outline.answer}.")
    except InputError as error:
        # Layers and steps check their own values and shapes, but do not know the file.
        raise InputError(str(error) if str(path) in str(error) else f"{path}: {error}") from None
    return found


def _names(given: str | Sequence[str]) -> list[str]:
    return given.split(",") if isinstance(given, str) else list(given)


def _read(path: Path, hints: Hints, report: Notify) -> Outline | FloatNetwork | TernaryNetwork:
    # Every command imports this module, and most open only tritbm's own files.
    from tritbm.io.weights.keras_import import files as keras_files
    from tritbm.io.weights.onnx_import import outline_onnx
    from tritbm.io.weights.tflite_import import outline_tflite

    if keras_files.is_keras_archive(path):
        return _recorded(keras_files.outline_archive(path, report), hints)
    if (kind := identify(path)) is Format.ONNX:
        return _recorded(outline_onnx(path, report), hints)
    if kind is Format.TFLITE:
        return _recorded(outline_tflite(path, report), hints)
    arrays = open_arrays(path, kind)
    if outline := keras_files.outline_hdf5(arrays, path, report):
        return _recorded(outline, hints)
    # Many writers sort their arrays by name, which says nothing of the layers' order.
    is_sorted = list(arrays) == sorted(arrays)
    in_order = kind is Format.TORCH or (kind is Format.NPZ and not is_sorted)
    if bare := keras_files.bare_weights(arrays):
        arrays, in_order = bare, "@layer_names" in arrays
    return read_arrays(arrays, path, in_order, hints, report)


def _recorded(outline: Outline, hints: Hints) -> Outline:
    """Refuses options that contradict a file that describes itself."""
    refuse_array_options("it", hints.weights, hints.biases, hints.transpose)
    steps = (step for stage in outline.stages[:-1] for step in stage.steps)
    hidden = [step.activation for step in steps if isinstance(step, UnitCurve)]
    require_activation("it", hidden, hints.activation)
    return outline


def refuse_array_options(name: object, weights: Any, biases: Any, transpose: bool | None) -> None:
    if weights or biases or transpose is not None:
        options = ", ".join(map(parameter, ("weights", "biases", "transpose")))
        raise InputError(f"{name} says itself which array is which. Leave out {options}.")


def require_activation(
    name: object, recorded: Sequence[Activation], activation: Activation | None
) -> None:
    if others := [other for other in recorded if activation not in (None, other)]:
        raise InputError(
            f"{name} records {others[0]} units, not {activation}. "
            f"Leave out {parameter('activation')}."
        )


def _network(outline: Outline, calibration: Any, report: Notify) -> FloatNetwork | TernaryNetwork:
    if not (outline.exact and outline.is_quantised):
        return float_network(outline)
    try:
        return ternary_network(outline)
    except InexactError as cause:
        if calibration is None:
            raise InputError(
                f"{cause}, so it needs sample data for ranges. Open it with "
                f"{call('load', calibration=...)}."
            ) from None
        report(f"{cause}, so the import is close, but not exact.")
    return calibrated_network(outline, calibration, report)
