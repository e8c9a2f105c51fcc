"""Reads a network from bare arrays, whose file does not say how they are joined."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tritbm import limits
from tritbm.errors import InputError, parameter
from tritbm.io.containers.stored import StoredArray, shape_text
from tritbm.io.weights.arrays.pytorch import Modules, with_plain_weights
from tritbm.io.weights.arrays.stack import LayerArrays, Stack
from tritbm.io.weights.outline import SIGMOID, LastLayer, Outline
from tritbm.io.weights.stages import chain
from tritbm.io.weights.steps import Linear, Step, UnitCurve, dense_steps
from tritbm.layers import Activation, FloatLayer
from tritbm.network import FloatNetwork
from tritbm.notices import Notify


@dataclass(frozen=True)
class Hints:
    """What the user has said of a file's arrays."""

    weights: Sequence[str]
    biases: Sequence[str]
    transpose: bool | None
    activation: Activation | None
    last_layer: LastLayer | None


def read_arrays(
    arrays: dict[str, StoredArray], path: Path, in_order: bool, hints: Hints, report: Notify
) -> FloatNetwork | Outline:
    """RBMs as a network, or else an outline. `in_order` if the file keeps its author's order."""
    modules = Modules(with_plain_weights(arrays))
    stack = Stack(modules.without_norms, path, in_order)
    choices = stack.layers(hints.weights, hints.biases, hints.transpose)
    left_out = _left_out(stack, choices, hints)
    for choice in choices:
        limits.check_layer(choice.inputs, choice.units, stack.arrays[choice.weights].name)
    layers = [_read_layer(choice, stack.arrays, hints.activation) for choice in choices]
    is_rbm = not modules.norms and stack.are_rbms(choices)
    if not is_rbm and len(choices) + len(modules.norms) > 1 and hints.activation is None:
        raise InputError(
            f"it does not record what its hidden units are. Say so with "
            f"{parameter('activation', 'relu')}, or sigmoid, or tanh."
        )
    for number, choice in enumerate(choices, start=1):
        report(f"took {choice}{f' as layer {number}' if choices[1:] else ''}.")
    if left_out:
        report(f"left out {', '.join(left_out)}.")
    if is_rbm and hints.last_layer is None:
        return FloatNetwork(tuple(layers))
    if is_rbm and hints.last_layer in ("sigmoid", "identity"):
        *lower, top = layers
        top = FloatLayer(top.weights, top.biases, hints.last_layer, top.visible_biases)
        return FloatNetwork((*lower, top))
    return _outline(layers, [choice.weights for choice in choices], modules, hints, report)


def _left_out(stack: Stack, choices: Sequence[LayerArrays], hints: Hints) -> list[str]:
    """The arrays that the user has passed over by naming others. Any other unused is refused."""
    used = {key for a in choices for key in (a.weights, a.biases, a.visible_biases)}
    unused = [key for key in stack.usable if key not in used]
    for key in unused:
        name, shape = stack.names[key], stack.arrays[key].shape
        if name.is_of_module and len(shape) > 2:
            way_out = (
                "It looks like a convolution, whose stride and padding are not saved. Use ONNX"
            )
        elif name.alters_a_layer or (name.is_weights and len(shape) < 2):
            way_out = "Fold it into the weights, or export the model to ONNX"
        elif not (hints.weights or (hints.biases and name.is_bias)):
            chosen = parameter("weights", [choice.weights for choice in choices])
            way_out = f"If it plays no part in the result, give {chosen}"
        else:
            continue
        raise InputError(
            f"{key} ({shape_text(shape)}) is no part of a dense layer or a batch norm, but may "
            f"change the result. {way_out}."
        )
    return unused


def _read_layer(
    choice: LayerArrays, arrays: dict[str, StoredArray], activation: Activation | None
) -> FloatLayer:
    def vector(key: str | None) -> np.ndarray | None:
        return None if key is None else arrays[key].read().ravel()

    matrix = arrays[choice.weights].read().reshape(choice.shape)
    matrix, biases = matrix.T if choice.transposed else matrix, vector(choice.biases)
    if choice.bias_row is not None:
        matrix, biases = np.delete(matrix, choice.bias_row, axis=0), matrix[choice.bias_row]
    try:
        return FloatLayer(
            matrix,
            np.zeros(choice.units) if biases is None else biases,
            activation or SIGMOID.activation,
            vector(choice.visible_biases),
        )
    except InputError as error:
        raise InputError(f"{arrays[choice.weights].name}: {error}") from None


def _outline(
    layers: Sequence[FloatLayer],
    keys: Sequence[str],
    modules: Modules,
    hints: Hints,
    report: Notify,
) -> Outline:
    before, after = modules.place_norms(keys, report)
    steps: list[Linear | Step] = []
    for key, layer in zip(keys, layers, strict=True):
        steps += [*before[key], *dense_steps(layer.weights, layer.biases), *after[key]]
        if key != keys[-1] and modules.has_room_after(key):
            steps.append(UnitCurve(layer.activation))
    if hints.last_layer is None and hints.activation == SIGMOID.activation:
        report(
            f"its last layer is read as sigmoid too. If it is not, see {parameter('last_layer')}."
        )
        return Outline(chain([*steps, SIGMOID]), "features")
    return Outline(chain(steps))
