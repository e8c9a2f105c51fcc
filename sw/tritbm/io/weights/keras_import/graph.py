"""Follows a Keras model's configuration from its input to its output."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from tritbm.errors import InputError
from tritbm.io.weights.keras_import.layers import Config, Layer, apply_layer
from tritbm.io.weights.keras_import.variables import Arrays, Place, Variables
from tritbm.io.weights.outline import SIGMOID, Answer, Outline
from tritbm.io.weights.tensors import (
    TRACED_BATCH,
    Tensor,
    UnsupportedError,
    naming,
    require_one_each,
    traced,
)
from tritbm.notices import Notify

_MODELS = ("Sequential", "Functional", "Model")
_REGRESSION_LOSS = re.compile(r"mean_?(squared|absolute)|^(mse|mae|mape|msle)$|huber|log_?cosh")
# Others of `keras.ops` share a layer's name, but not its settings.
_OPS_LIKE_LAYERS = ("Add", "Subtract", "Multiply", "TrueDivide", "Concatenate")
_WAY_OUT = "Save the model without it. A QKeras model must be converted to QONNX"


def outline_model(
    model: Config, training: Config, arrays: Arrays, layout: type[Variables], report: Notify
) -> Outline:
    if model["class_name"] not in _MODELS:
        raise InputError(
            f"its model is a {model['class_name']}, whose layers are joined by its own code. "
            "Build it as a Sequential or a functional model, or export it to ONNX."
        )

    def run(samples: Tensor) -> tuple[Tensor, _Walk]:
        walk = _Walk(layout(arrays))
        return walk.model(model, [samples], ()), walk

    output, walk = traced((1, *_input_shape(model)), TRACED_BATCH, run)
    if walk.variables.unused:
        raise InputError(
            f"its array {next(iter(walk.variables.unused))} belongs to no plain layer."
        )
    for sentence in walk.notes:
        report(sentence)
    outline = Outline.of(output)
    return replace(outline, answer=outline.answer or _answer(outline, training))


class _Walk:
    def __init__(self, variables: Variables) -> None:
        self.variables = variables
        self.notes: list[str] = []

    def model(self, model: Config, inputs: list[Tensor], places: tuple[Place, ...]) -> Tensor:
        if model["class_name"] == "Sequential":
            (tensor,) = inputs
            for layer in _layers(model):
                tensor = self.layer(layer, [tensor], places)
            return tensor
        layers = {layer["name"]: layer for layer in _layers(model)}
        starts = [name for name, layer in layers.items() if layer["class_name"] == "InputLayer"]
        ends = [word for word in _words(model["config"]["output_layers"]) if word in layers]
        require_one_each(len(starts), len(ends))
        tensors = {starts[0]: inputs[0]}
        for name, layer in layers.items():
            if name not in tensors:
                with naming(_title(layer), _WAY_OUT):
                    operands = _operands(layer["inbound_nodes"], tensors)
                tensors[name] = self.layer(layer, operands, places)
        return tensors[ends[0]]

    def layer(self, layer: Config, inputs: list[Any], places: tuple[Place, ...]) -> Tensor:
        kind, config = layer["class_name"], layer["config"]
        places = (*places, Place(kind, config.get("name", "")))
        if kind in _MODELS:
            return self.model(layer, inputs, places)
        if (layer.get("module") or "").startswith("keras.src.ops") and kind not in _OPS_LIKE_LAYERS:
            kind = f"ops.{kind}"
        take = partial(self.variables.take, places)
        with naming(_title(layer), _WAY_OUT):
            return apply_layer(Layer(kind, config, inputs, take, self.notes.append))


def _title(layer: Config) -> str:
    return f"{layer['class_name']} layer {layer['config'].get('name')!r}"


def _layers(model: Config) -> list[Config]:
    # Before Keras 2.2.3, a Sequential's configuration was just the list.
    config = model["config"]
    return list(config if isinstance(config, list) else config["layers"])


def _input_shape(model: Config) -> list[int]:
    first = _layers(model)[0]
    config, built = first["config"], model.get("build_config") or {}
    shape = config.get("batch_shape") or config.get("batch_input_shape") or built.get("input_shape")
    if not shape and isinstance(model["config"], dict):
        shape = model["config"].get("build_input_shape")
    if not shape and first["class_name"] in _MODELS:
        return _input_shape(first)
    if not shape or None in shape[1:]:
        raise InputError("its input has no fixed size. Begin the model with keras.Input(shape).")
    return list(shape[1:]) or [1]


def _operands(calls: list[Any], tensors: dict[str, Tensor]) -> list[Any]:
    """The tensors and numbers that a layer is called with."""
    if len(calls) != 1:
        raise UnsupportedError("is used more than once")
    if '"training": true' in json.dumps(calls):
        raise UnsupportedError("is always called in training mode")
    return list(_arguments(calls[0]["args"] if isinstance(calls[0], dict) else calls[0], tensors))


def _arguments(tree: Any, tensors: dict[str, Tensor]) -> Iterator[Any]:
    if isinstance(tree, dict) and tree.get("class_name") == "__keras_tensor__":
        tree = tree["config"]["keras_history"]
    if isinstance(tree, list) and tree and isinstance(tree[0], str):
        yield tensors[tree[0]]
    elif isinstance(tree, list):
        for branch in tree:
            yield from _arguments(branch, tensors)
    elif isinstance(tree, int | float):
        yield tree
    else:
        raise UnsupportedError("is called with something other than tensors and numbers")


def _words(tree: Any) -> Iterator[str]:
    if isinstance(tree, str):
        yield tree
    elif isinstance(tree, list | dict):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            yield from _words(branch)


def _answer(outline: Outline, training: Config) -> Answer | None:
    """What the loss that it was trained with shows of its outputs."""
    words = [word.lower() for word in _words(training.get("loss"))]
    if any(map(_REGRESSION_LOSS.search, words)):
        return "numbers"
    if any("categorical" in word for word in words):
        return "classes"
    if any(word.startswith("binary") or word == "bce" for word in words):
        if outline.outputs > 1:
            return "numbers"
        if outline.top == SIGMOID or '"from_logits": true' in json.dumps(training["loss"]):
            return "classes"
    return None
