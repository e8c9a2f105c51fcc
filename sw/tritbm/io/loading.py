"""Opens a model, whichever kind of file holds it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tritbm.docstrings import borrows_parameters
from tritbm.errors import InputError, parameter
from tritbm.io import model_file
from tritbm.io.atomic import PathName
from tritbm.io.weights.outline import LastLayer
from tritbm.io.weights.reading import read_weights, refuse_array_options, require_activation
from tritbm.layers import Activation
from tritbm.network import FloatNetwork, TernaryNetwork, read_model
from tritbm.notices import Notify, say_nothing


@borrows_parameters(read_weights)
def load(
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
    """Opens a `.tritbm` file, or a network that was trained elsewhere. No code in it is ever run.

    Parameters
    ----------
    path : a `.tritbm`, TFLite, ONNX, QONNX, Keras, PyTorch, safetensors, .mat or .npz file, or a
        folder of .npy files. The other parameters are for what such a file does not say.

    Examples
    --------
    >>> import numpy as np
    >>> np.savez("net.npz", W1=[[1.0, -1.0, 0.0]], b1=[0, 0, 0], W2=np.ones((3, 1)), b2=[0.5])
    >>> load("net.npz", activation="relu", last_layer="numbers").predict([[-20.0]]).tolist()
    [20.5]
    """
    if not model_file.is_model_file(path):
        return read_weights(
            path,
            weights=weights,
            biases=biases,
            transpose=transpose,
            activation=activation,
            last_layer=last_layer,
            calibration=calibration,
            report=report,
        )
    refuse_array_options(Path(path), weights, biases, transpose)
    if last_layer is not None:
        raise InputError(
            f"{path} is a tritbm model, whose layers are already settled. Leave out "
            f"{parameter('last_layer')}, or give it with the file that this one was made from."
        )
    network = read_model(path)
    hidden = network.layers if network.task == "features" else network.layers[:-1]
    require_activation(path, [layer.activation for layer in hidden], activation)
    return network
