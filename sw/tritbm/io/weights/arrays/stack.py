"""Reads a layer, or a stack of them, off the names and the order of a file's arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from tritbm.errors import InputError, parameter
from tritbm.io.containers.formats import inventory, named_array
from tritbm.io.containers.stored import StoredArray, shape_text
from tritbm.io.weights.arrays.names import ArrayName, Side, is_training_state

NO_BIASES = "none"

INSIDE = {
    "last-row": (False, -1),
    "first-row": (False, 0),
    "first-column": (True, 0),
    "last-column": (True, -1),
}
"""For biases within their matrix: whether that is hidden × visible, and their place in it."""


@dataclass(frozen=True)
class LayerArrays:
    """The arrays of one layer. `transposed` means stored hidden × visible; None, not yet known."""

    weights: str
    shape: tuple[int, int]
    transposed: bool | None
    biases: str | None = None
    visible_biases: str | None = None
    bias_row: int | None = None

    @property
    def inputs(self) -> int:
        return self.shape[bool(self.transposed)] - (self.bias_row is not None)

    @property
    def units(self) -> int:
        return self.shape[not self.transposed]

    def __str__(self) -> str:
        order = "hidden × visible" if self.transposed else "visible × hidden"
        hidden = f"hidden biases {self.biases}" if self.biases else "no hidden biases"
        if self.bias_row is not None:
            hidden = "with its biases inside"
        visible = f", visible biases {self.visible_biases}" if self.visible_biases else ""
        return f"weights {self.weights} ({shape_text(self.shape)}, {order}), {hidden}{visible}"


class Stack:
    """`in_order` says that the arrays are in the order in which their author made them."""

    def __init__(self, arrays: dict[str, StoredArray], path: Path, in_order: bool) -> None:
        self.arrays, self.path, self.in_order = arrays, path, in_order
        self.names = {key: ArrayName.parse(key) for key in arrays}
        self.usable = [
            key
            for key, array in arrays.items()
            if array.is_numeric and array.size and not is_training_state(self.names[key], arrays)
        ]

    def are_rbms(self, layers: Sequence[LayerArrays]) -> bool:
        """One matrix is an RBM. So is a stack with visible biases, or with an RBM's names."""
        return all(layer.visible_biases for layer in layers[:-1]) or all(
            self.names[layer.weights].is_of_rbm
            or (layer.biases is not None and self.names[layer.biases].side == "hidden")
            for layer in layers
        )

    def layers(
        self, weights: Sequence[str], biases: Sequence[str], transpose: bool | None
    ) -> list[LayerArrays]:
        """From the bottom up. The arguments are what the user has already settled."""
        matrices = list(weights) or self._matrices()
        if len(biases) == 1 and biases[0] in (NO_BIASES, *INSIDE):
            biases = [*biases] * len(matrices)
        if biases and len(biases) != len(matrices):
            raise self._doubt(f"{len(biases)} biases are named for {', '.join(matrices)}")
        layers = [
            self._layer(matrix, biases[index] if biases else None, transpose)
            for index, matrix in enumerate(matrices)
        ]
        found = [layer.biases for layer in layers if layer.biases]
        if not biases and len(set(found)) < len(found):
            raise self._doubt(f"{', '.join(matrices)} could each be the weights")
        layers = self._orient_squares(layers, named=bool(weights))
        if not (weights or self.in_order):
            layers = self._unsorted(layers)
        if any(lower.units != upper.inputs for lower, upper in pairwise(layers)):
            sizes = ", ".join(f"{a.weights} is {a.inputs}→{a.units}" for a in layers)
            raise self._doubt(f"the layers do not join: {sizes}")
        return [self._with_visible_biases(layer) for layer in layers]

    def _doubt(self, cause: str) -> InputError:
        return InputError(
            f"{self.path}: {cause}. It holds {inventory(self.arrays)}. Export the model to ONNX, "
            f"or name each layer's arrays from the bottom up, with {parameter('weights')} and "
            f"{parameter('biases')}. Add {parameter('transpose', True)} if they are hidden × "
            f"visible. Give {parameter('biases', NO_BIASES)} if there are none, or their place "
            f"within each matrix: {', '.join(INSIDE)}."
        )

    def _matrices(self) -> list[str]:
        plain = [key for key in self.usable if not self.names[key].alters_a_layer]
        # A layer of one unit has a single column, and only its name tells it from a bias.
        named = [k for k in plain if self.names[k].is_weights and len(self.arrays[k].shape) == 2]
        matrices = named or [key for key in plain if len(self.arrays[key].long_axes) == 2]
        if not matrices:
            raise self._doubt("no array looks like weights")
        numbered = sorted(matrices, key=lambda key: self.names[key].rank)
        if self.in_order and self._families(matrices) != self._families(numbered):
            raise self._doubt(f"{', '.join(matrices)} are not saved in the order of their numbers")
        return matrices if self.in_order else numbered

    def _families(self, matrices: Sequence[str]) -> dict[str, list[str]]:
        families: dict[str, list[str]] = {}
        for key in matrices:
            families.setdefault(self.names[key].family, []).append(key)
        return families

    def _vectors(self, matrix: str, side: Side) -> list[str]:
        """The biases of `matrix` whose names give that side, or else give none."""
        if (partner := self.names[matrix].partner(side)) in self.arrays:
            return [str(partner)]
        beside = [
            name
            for name in map(self.names.__getitem__, self.usable)
            if name.is_bias and name.key != matrix and name.group == self.names[matrix].group
            if len(self.arrays[name.key].long_axes) <= 1
        ]
        marked = [name.key for name in beside if name.side == side]
        return marked or [name.key for name in beside if name.side is None]

    def _layer(self, matrix: str, biases: str | None, transpose: bool | None) -> LayerArrays:
        array, name = named_array(self.arrays, matrix, self.path), self.names[matrix]
        shape = array.shape if len(array.shape) == 2 else array.long_axes
        if len(shape) != 2 or not array.size:
            raise self._doubt(f"{matrix} is not a matrix")
        layer = LayerArrays(matrix, (shape[0], shape[1]), transpose)
        if biases in INSIDE and biases not in self.arrays:
            return replace(layer, transposed=INSIDE[biases][0], bias_row=INSIDE[biases][1])
        if transpose is None and name.rows:
            layer = replace(layer, transposed=name.rows == "hidden")
        if biases == NO_BIASES and biases not in self.arrays:
            return layer
        found = [biases] if biases else self._vectors(matrix, "hidden")
        if len(found) > 1:
            raise self._doubt(f"{' and '.join(found)} could each be the hidden biases of {matrix}")
        if not (found or name.is_of_module):
            raise self._doubt(f"no array is named as the hidden biases of {matrix}")
        return self._with_biases(layer, found[0]) if found else layer

    def _with_biases(self, layer: LayerArrays, key: str) -> LayerArrays:
        """The length of the hidden biases settles which way round a matrix is, unless square."""
        array = named_array(self.arrays, key, self.path)
        if layer.transposed is None and layer.shape[0] != layer.shape[1]:
            layer = replace(layer, transposed=array.size == layer.shape[0])
        if len(array.long_axes) > 1 or array.size != layer.units:
            raise self._doubt(
                f"{key} is not one bias for each of the {layer.units:,} units of {layer.weights}"
            )
        return replace(layer, biases=key)

    def _orient_squares(self, layers: list[LayerArrays], named: bool) -> list[LayerArrays]:
        """A square layer lies as the rest of its stack does, or as stored if the user named it."""
        known = {layer.transposed for layer in layers} - {None}
        if not known and all(self.names[layer.weights].is_of_module for layer in layers):
            known = {True}  # As PyTorch stores them. Keras's kernels are settled by their name.
        unknown = [layer.weights for layer in layers if layer.transposed is None]
        if unknown and len(known) != 1 and not named:
            raise self._doubt(f"{unknown[0]} could be visible × hidden or hidden × visible")
        usual = known == {True}
        return [replace(a, transposed=usual) if a.transposed is None else a for a in layers]

    def _unsorted(self, layers: list[LayerArrays]) -> list[LayerArrays]:
        """Numbers order a family. The first family must be the only one that no other can feed."""
        by_key = {layer.weights: layer for layer in layers}
        waiting = [[by_key[key] for key in keys] for keys in self._families([*by_key]).values()]
        ordered: list[LayerArrays] = []
        while waiting:
            first = [
                family
                for family in waiting
                if all(other is family or other[-1].units != family[0].inputs for other in waiting)
            ]
            if len(first) != 1:
                names = ", ".join(family[0].weights for family in waiting)
                raise self._doubt(f"its names are sorted, so nothing gives the order of {names}")
            ordered += first[0]
            waiting.remove(first[0])
        return ordered

    def _with_visible_biases(self, layer: LayerArrays) -> LayerArrays:
        found = [key for key in self._vectors(layer.weights, "visible") if key != layer.biases]
        fits = len(found) == 1 and self.arrays[found[0]].size == layer.inputs
        return replace(layer, visible_biases=found[0]) if fits else layer
