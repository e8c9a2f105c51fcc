"""The files that Keras saves: whole models, in an archive or in HDF5, and weights alone."""

import json
import re
import tempfile
from pathlib import Path
from zipfile import ZipFile, is_zipfile

from tritbm import limits
from tritbm.errors import InputError
from tritbm.io.containers.matlab import open_matlab
from tritbm.io.containers.stored import decoding
from tritbm.io.weights.keras_import.graph import outline_model
from tritbm.io.weights.keras_import.variables import Arrays, ByClass, ByName
from tritbm.io.weights.outline import Outline
from tritbm.notices import Notify

_ARCHIVED = ("config.json", "model.weights.h5")
_NO_WEIGHTS = re.compile(
    r"input|drop|noise|flatten|reshape|activation|^re_?lu|softmax|sequential|functional"
)


def is_keras_archive(path: Path) -> bool:
    if not (path.is_file() and is_zipfile(path)):
        return False
    with decoding(path), ZipFile(path) as archive:
        return set(_ARCHIVED) <= set(archive.namelist())


def outline_archive(path: Path, report: Notify) -> Outline:
    with tempfile.TemporaryDirectory() as folder:
        with decoding(path), ZipFile(path) as archive:
            size = sum(archive.getinfo(name).file_size for name in _ARCHIVED)
            limits.check_loaded_size(size, str(path))
            model = json.loads(archive.read(_ARCHIVED[0]))
            weights = Path(archive.extract(_ARCHIVED[1], folder))
        try:
            arrays = open_matlab(weights)
        except InputError as error:
            raise InputError(str(error).replace(str(weights), f"its {weights.name}")) from None
    # Keras 2 on Windows put backslashes in these names, and 2.13 and 2.14 had a name of their own.
    arrays = {
        key.replace("\\", ".").replace("_layer_checkpoint_dependencies", "layers"): array
        for key, array in arrays.items()
    }
    with decoding(path):
        return outline_model(model, model.get("compile_config") or {}, arrays, ByClass, report)


def outline_hdf5(arrays: Arrays, path: Path, report: Notify) -> Outline | None:
    """None for a file with no configuration."""
    if "@model_config" not in arrays:
        return None
    with decoding(path):
        model = json.loads(arrays["@model_config"].read().item())
        compiled = arrays.get("@training_config")
        training = json.loads(compiled.read().item()) if compiled else {}
        return outline_model(model, training, arrays, ByName, report)


def bare_weights(arrays: Arrays) -> Arrays | None:
    """What `save_weights` wrote, in the layers' order and by name. None for any other file."""
    if "@layer_names" in arrays:
        layers = [name.replace("/", ".") for name in arrays["@layer_names"].read().tolist()]
    else:
        layers = [key.removesuffix(".vars@") for key in arrays if key.endswith(".vars@")]
    result: Arrays = {}
    for layer in layers:
        own = {
            key: a for key, a in arrays.items() if key.startswith(f"{layer}.") and "@" not in key
        }
        name = layer.rpartition(".")[2]
        if layer.startswith(("optimizer", "metrics")) or (not own and _NO_WEIGHTS.search(name)):
            continue
        if not any(len(array.shape) == 2 for array in own.values()):
            raise InputError(
                f"it has a layer {name}, but weights alone do not say where that stands or what it "
                "does. Save the whole model, with model.save('model.keras')."
            )
        result |= own
    named = {r"\.vars\.0$": ".kernel", r"\.vars\.1$": ".bias"}
    for pattern, leaf in named.items():
        result = {re.sub(pattern, leaf, key): array for key, array in result.items()}
    claimed = tuple(f"{layer}." for layer in layers)
    others = {key: array for key, array in arrays.items() if not key.startswith(claimed)}
    return result | others if layers else None
