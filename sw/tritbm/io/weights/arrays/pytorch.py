"""What PyTorch keeps in a state dict besides plain weights: masks, norms and positions."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tritbm.errors import InputError
from tritbm.io.containers.stored import StoredArray
from tritbm.io.weights.steps import Affine, standardise
from tritbm.notices import Notify
from tritbm.samples import Floats

EPSILON = 1e-5
"""Batch norm's default. A state dict does not hold it."""

_NORM_PARTS = ("running_mean", "running_var", "weight", "bias", "num_batches_tracked")
_EXPORT = "Export the model to ONNX, or give the module itself to tritbm in Python"

Placed = dict[str, list[Affine]]


def _masked(original: Floats, mask: Floats) -> Floats:
    return original * mask


def _weight_normed(length: Floats, direction: Floats) -> Floats:
    axes = tuple(at for at in range(direction.ndim) if not length.ndim or length.shape[at] == 1)
    return np.asarray(direction * length / np.sqrt((direction**2).sum(axes, keepdims=True)))


def _spectral_normed(original: Floats, left: Floats, right: Floats) -> Floats:
    return np.asarray(original / (left @ original.reshape(len(left), -1) @ right))


_STORED_AS: list[tuple[tuple[str, ...], Callable[..., Floats]]] = [
    (("{}_orig", "{}_mask"), _masked),
    (("{}_g", "{}_v"), _weight_normed),
    (("{}_orig", "{}_u", "{}_v"), _spectral_normed),
    (("parametrizations.{}.original0", "parametrizations.{}.original1"), _weight_normed),
    (tuple(f"parametrizations.{{}}.{a}" for a in ("original", "0._u", "0._v")), _spectral_normed),
]


def with_plain_weights(arrays: dict[str, StoredArray]) -> dict[str, StoredArray]:
    """With each weight or bias that is stored in parts put together, in the first part's place."""
    result, parts = {}, set()
    for key, array in arrays.items():
        for patterns, combine in _STORED_AS:
            if found := re.fullmatch(rf"(.*\.|){patterns[0].format('(weight|bias)')}", key):
                keys = [found[1] + pattern.format(found[2]) for pattern in patterns]
                if all(part in arrays for part in keys):
                    values = _combined(combine, [arrays[part] for part in keys])
                    result[found[1] + found[2]] = StoredArray.holding(array.name, values)
                    parts.update(keys)
        result[key] = array
    for key in result.keys() - parts:
        if "parametrizations." in key:
            raise InputError(
                f"{key} belongs to a parametrisation that it does not name. {_EXPORT}."
            )
    return {key: array for key, array in result.items() if key not in parts}


def _combined(combine: Callable[..., Floats], parts: Sequence[StoredArray]) -> Floats:
    values = [part.read() for part in parts]
    try:
        return combine(*values)
    except (ValueError, IndexError):
        raise InputError(f"{parts[0].name} does not fit the arrays that go with it.") from None


class Modules:
    """The modules that a state dict's keys show. In a `Sequential`, each is named by position."""

    def __init__(self, arrays: dict[str, StoredArray]) -> None:
        self.arrays = arrays
        self.norms = [
            _module(key)
            for key in arrays
            if key.endswith(".running_mean") and f"{_module(key)}.running_var" in arrays
        ]
        in_norms = {f"{norm}.{part}" for norm in self.norms for part in _NORM_PARTS}
        self.without_norms = {key: array for key, array in arrays.items() if key not in in_norms}
        self.modules = {_module(key) for key in arrays if key.endswith(".weight")} | {*self.norms}

    def has_room_after(self, key: str) -> bool:
        """False where a `Sequential` goes on to its next layer with no place for an activation."""
        parent, position = _position(_module(key))
        taken = {at for owner, at in map(_position, self.modules) if owner == parent} - {None}
        # Positions with no gap at all are a list of layers, whose activations are in `forward`.
        if position is None or not taken or len(taken) == np.ptp(np.array(list(taken))) + 1:
            return True
        while f"{parent}{position + 1}" in self.norms:
            position += 1
        return position + 1 not in taken

    def place_norms(self, keys: Sequence[str], report: Notify) -> tuple[Placed, Placed]:
        """For each of the layers' matrices, the batch norms just before it, and just after it."""
        before: Placed = defaultdict(list)
        after: Placed = defaultdict(list)
        chosen = {_module(key): key for key in keys}
        for norm in self.norms:
            module, follows = self._neighbour(norm)
            if (key := chosen.get(module)) is None:
                report(f"left out the batch norm {norm}, with {module}.")
                continue
            (after if follows else before)[key].append(self._affine(norm))
            side = "after" if follows else "before"
            report(f"folded in the batch norm {norm}, just {side} {key}, with eps={EPSILON}.")
        return before, after

    def _neighbour(self, norm: str) -> tuple[str, bool]:
        """The dense module next to `norm` in a `Sequential`, and whether the norm follows it."""
        parent, position = _position(norm)
        if position is not None:
            for distance in (-1, 1):
                if (module := f"{parent}{position + distance}") in self.modules - {*self.norms}:
                    return module, distance < 0
        raise InputError(f"it does not show where the batch norm {norm} stands. {_EXPORT}.")

    def _part(self, norm: str, part: str, default: Any = None) -> Any:
        array = self.arrays.get(f"{norm}.{part}")
        return default if array is None else array.read().astype(np.float64).ravel()

    def _affine(self, norm: str) -> Affine:
        mean, variance, gain, bias = map(self._part, [norm] * 4, _NORM_PARTS, (0, 1, 1, 0))
        if len({np.size(part) for part in (mean, variance, gain, bias)} - {1}) > 1:
            raise InputError(f"the arrays of the batch norm {norm} differ in length.")
        return standardise(mean, np.sqrt(variance + EPSILON), gain, bias)


def _module(key: str) -> str:
    return key.rpartition(".")[0]


def _position(module: str) -> tuple[str, int | None]:
    """`net.2` is at position 2 in `net.`."""
    parent, dot, name = module.rpartition(".")
    return parent + dot, int(name) if name.isascii() and name.isdigit() and len(name) < 5 else None
