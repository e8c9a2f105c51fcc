"""The `.tritbm` file: safetensors, with the network's description as JSON in its metadata."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from tritbm import limits
from tritbm.encoding import InputFormat
from tritbm.errors import InputError
from tritbm.fidelity import Fidelity
from tritbm.fixed.plan import ARITHMETIC_VERSION
from tritbm.io.atomic import PathName
from tritbm.layers import BYTE, FloatLayer, LabelUnits, Layer, OutputScale, TernaryLayer
from tritbm.layers.geometry import geometry_from_json
from tritbm.layers.trits import Codes, join_planes, largest_code, split_planes

FORMAT_VERSION = 3

# safetensors writes its metadata in a random order, so only a single key gives repeatable bytes.
_KEY = "tritbm"
_PLACES = np.array([0, 2, 4, 6], np.uint8)
_OPTIONAL = ("density", "held_out", "targets")
_ARRAY_GROUPS: dict[str, tuple[str, Callable[..., Any]]] = {
    "label_units": ("labels", LabelUnits),
    "output_scale": ("outputs", OutputScale),
}

Tensors = dict[str, NDArray[Any]]
Fields = dict[str, Any]
Built = TypeVar("Built")


def pack_codes(codes: NDArray[np.int8]) -> NDArray[np.uint8]:
    """Packs codes row by row, four to a byte from the low bits up, in two's complement."""
    fields = np.pad(codes.ravel().view(np.uint8) & 3, (0, -codes.size % 4)).reshape(-1, 4)
    return np.asarray(np.bitwise_or.reduce(fields << _PLACES, axis=1))


def _unpack_codes(packed: NDArray[np.uint8], trits: int, inputs: int, units: int) -> Codes:
    largest_code(trits)
    count = trits * inputs * units
    if packed.dtype != np.uint8 or packed.shape != (-(-count // 4),):
        raise InputError(f"its codes do not fill a {inputs}×{units} layer.")
    fields = ((packed[:, None] >> _PLACES) & 3).ravel()[:count]
    if (fields == 2).any():
        raise InputError("the codes must each be -1, 0 or +1.")
    return join_planes(np.array([0, 1, 0, -1], np.int8).take(fields).reshape(trits, inputs, units))


def encode(network: Mapping[str, Any]) -> bytes:
    """The bytes of a model file, from a network's fields. The same fields give the same bytes."""
    tensors: Tensors = {}
    description: Fields = {
        "format_version": FORMAT_VERSION,
        "arithmetic_version": ARITHMETIC_VERSION,
        "classes": network["classes"],
        "threshold": network["threshold"],
        "input_format": network["input_format"].to_json(),
        "curves": list(network["curves"].items()),
    }
    for part in ("layers", "decoder"):
        description[part] = [
            _encode_layer(layer, f"{part}.{index}", tensors)
            for index, layer in enumerate(network[part])
        ]
    for name, (prefix, _) in _ARRAY_GROUPS.items():
        if network[name] is not None:
            tensors |= {f"{prefix}.{key}": array for key, array in vars(network[name]).items()}
    description |= {name: network[name] for name in _OPTIONAL if network[name] is not None}
    if network.get("fidelity") is not None:
        description["fidelity"] = asdict(network["fidelity"])
    description["checksum"] = _checksum(description, tensors)
    return safetensors.numpy.save(tensors, {_KEY: json.dumps(description, sort_keys=True)})


def is_model_file(path: PathName) -> bool:
    """Tells a model file, even a damaged one, from other people's weights."""
    path = Path(path)
    if path.suffix == ".tritbm":
        return True
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(64)[8:].startswith(b'{"__metadata__":{"%s":' % _KEY.encode())


def read(path: PathName, build: Callable[[Fields, bytes], Built]) -> Built:
    """Gives a file's network fields and its bytes to `build`. If that objects, the file is bad."""
    # safetensors' own error for a missing file or a folder does not say which it is.
    Path(path).open("rb").close()
    limits.check_loaded_size(Path(path).stat().st_size, str(path))
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            description = _read_description(file.metadata(), path)
        for fields in description["layers"] + description["decoder"]:
            limits.check_layer(fields["inputs"], fields["units"], "a layer")
        content = Path(path).read_bytes()
        tensors = safetensors.numpy.load(content)
        if description.pop("checksum") != _checksum(description, tensors):
            raise ValueError("its checksum does not match")
        return build(_decode(description, tensors), content)
    except _UnknownFormatError:
        raise
    except (
        safetensors.SafetensorError,
        ArithmeticError,
        AttributeError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(
            f"{path} is corrupt, truncated or not a tritbm model ({cause}). Copy or make it again."
        ) from None


class _UnknownFormatError(InputError):
    """The file is sound, but not one that this release reads."""


def _read_description(metadata: dict[str, str] | None, path: PathName) -> Fields:
    if not metadata or _KEY not in metadata:
        raise _UnknownFormatError(
            f"{path} is safetensors, but not a tritbm model. "
            "To import its weights, give it the ending .safetensors."
        )
    description: Fields = json.loads(metadata[_KEY])
    for name, known in (("format", FORMAT_VERSION), ("arithmetic", ARITHMETIC_VERSION)):
        found = description[f"{name}_version"]
        if found > known:
            raise _UnknownFormatError(
                f"{path} has the newer {name} version {found}, but this tritbm reads up to "
                f"version {known}. Upgrade tritbm."
            )
    return description


def _checksum(description: Fields, tensors: Tensors) -> str:
    digest = hashlib.sha256(json.dumps(description, sort_keys=True).encode())
    for name, array in sorted(tensors.items()):
        digest.update(json.dumps([name, array.dtype.name, array.shape]).encode())
        digest.update(array.tobytes())
    return digest.hexdigest()


def _encode_layer(layer: Layer, prefix: str, tensors: Tensors) -> Fields:
    tensors[f"{prefix}.biases"] = layer.biases
    rows = layer.geometry.patch_size
    fields: Fields = {"inputs": rows, "units": layer.units, "activation": layer.activation}
    if not layer.geometry.is_dense:
        fields["geometry"] = layer.geometry.to_json()
    if layer.sources:
        fields["sources"] = layer.sources
    padding = layer.padding_levels if isinstance(layer, TernaryLayer) else layer.padding_values
    if padding is not None:
        tensors[f"{prefix}.padding"] = padding
    if isinstance(layer, TernaryLayer):
        tensors[f"{prefix}.codes"] = pack_codes(split_planes(layer.codes, layer.trits))
        tensors[f"{prefix}.scales"] = layer.scales
        tensors[f"{prefix}.kept"] = layer.kept.astype(np.int32)
        if layer.thresholds is not None:
            tensors[f"{prefix}.thresholds"] = layer.thresholds
        if layer.extra_bits:
            fields["extra_bits"] = layer.extra_bits
        counts = ("original_units", "trits", "levels", "input_levels")
        return fields | {"kind": "ternary"} | {name: getattr(layer, name) for name in counts}
    tensors[f"{prefix}.weights"] = layer.weights
    if layer.visible_biases is not None:
        tensors[f"{prefix}.visible_biases"] = layer.visible_biases
    if layer.visible_variances is not None:
        tensors[f"{prefix}.visible_variances"] = layer.visible_variances
    if layer.output_range is not None:
        fields["output_range"] = layer.output_range
    return fields | {"kind": "float", "visible_activation": layer.visible_activation}


def _decode_layer(fields: Fields, prefix: str, tensors: Tensors) -> Any:
    place: Fields = {"sources": tuple(fields.get("sources", ()))}
    if "geometry" in fields:
        place["geometry"] = geometry_from_json(fields["geometry"])
    if fields["kind"] == "ternary":
        # Format 1 has no widths: it knew only one trit, and only bytes.
        shape = fields.get("trits", 1), fields["inputs"], fields["units"]
        return TernaryLayer(
            _unpack_codes(tensors[f"{prefix}.codes"], *shape),
            tensors[f"{prefix}.scales"],
            tensors[f"{prefix}.biases"],
            fields["activation"],
            tensors[f"{prefix}.kept"],
            fields["original_units"],
            fields.get("levels", BYTE.count),
            fields.get("input_levels", BYTE.count),
            tensors.get(f"{prefix}.thresholds"),
            padding_levels=tensors.get(f"{prefix}.padding"),
            extra_bits=fields.get("extra_bits", 0),
            **place,
        )
    return FloatLayer(
        tensors[f"{prefix}.weights"],
        tensors[f"{prefix}.biases"],
        fields["activation"],
        tensors.get(f"{prefix}.visible_biases"),
        fields["visible_activation"],
        tensors.get(f"{prefix}.visible_variances"),
        output_range=fields.get("output_range"),
        padding_values=tensors.get(f"{prefix}.padding"),
        **place,
    )


def _decode(description: Fields, tensors: Tensors) -> Fields:
    layers, decoder = (
        tuple(
            _decode_layer(fields, f"{part}.{index}", tensors)
            for index, fields in enumerate(description[part])
        )
        for part in ("layers", "decoder")
    )
    if len({type(layer) for layer in layers}) != 1:
        raise ValueError("its layers must be all float or all ternary")
    network = {
        "layers": layers,
        "decoder": decoder,
        "classes": description["classes"],
        "threshold": description["threshold"],
        "input_format": InputFormat.from_json(description["input_format"]),
        "curves": dict(description["curves"]),
    } | {name: description.get(name) for name in _OPTIONAL}
    for name, (prefix, group) in _ARRAY_GROUPS.items():
        own = (key for key in tensors if key.startswith(f"{prefix}."))
        if arrays := {key.removeprefix(f"{prefix}."): tensors[key] for key in own}:
            network[name] = group(**arrays)
    if "fidelity" in description:
        network["fidelity"] = Fidelity(**description["fidelity"])
    return network
