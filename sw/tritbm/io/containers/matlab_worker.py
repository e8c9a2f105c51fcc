"""A program that writes the arrays of one MATLAB or HDF5 file to standard output, as an .npz."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

import numpy as np
from numpy.typing import NDArray

from tritbm import limits
from tritbm.errors import InputError
from tritbm.io.containers.matlab import REFUSED
from tritbm.io.containers.stored import MOST_DEFLATION, decoding

Named = Iterator[tuple[str, NDArray[Any]]]

_MOST_CELLS = 256
_DEEPEST = 16
_KERAS_ATTRIBUTES = ("model_config", "training_config", "layer_names")
_ITEM_BYTES = {"logical": 1, "int8": 1, "uint8": 1, "int16": 2, "uint16": 2, "single": 4, "char": 4}


def is_hdf5(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(520)
    # MATLAB 7.3 puts 512 bytes of its own in front.
    return b"\x89HDF" in (start[:4], start[512:516])


def convert(path: Path, output: IO[bytes]) -> None:
    with ZipFile(output, "w") as archive:
        for name, values in _guarded(path):
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, values, allow_pickle=False)


def _guarded(path: Path) -> Named:
    """Blames the file for a failure to read, but not for a failure to write."""
    arrays = _from_hdf5(path) if is_hdf5(path) else _from_classic(path)
    while True:
        with decoding(path):
            named = next(arrays, None)
        if named is None:
            return
        if named[0].isprintable():
            yield named


def _from_classic(path: Path) -> Named:
    from scipy.io import loadmat, whosmat

    with path.open("rb") as file:
        declared = sum(
            int(np.prod(shape, dtype=float)) * _ITEM_BYTES.get(kind, 8)
            for _, shape, kind in whosmat(file)
        )
        limits.check_loaded_size(declared, str(path))
        # Without mat_dtype, doubles that happen to be whole come back as MATLAB packed them.
        variables = loadmat(file, mat_dtype=True)
    for name in [name for name in variables if not name.startswith("__")]:
        yield from _flatten(name, variables.pop(name))


def _flatten(name: str, value: Any) -> Named:
    if hasattr(value, "toarray"):
        value = value.tocsc()
        value.check_format(full_check=True)
        limits.check_loaded_size(8 * value.shape[0] * value.shape[1], name)
        value = value.toarray()
    if not isinstance(value, np.ndarray) or name.count(".") > _DEEPEST:
        return
    if not value.dtype.hasobject:
        yield name, np.char.rstrip(value) if value.dtype.kind == "U" else value
        return
    items = value.ravel(order="F")
    if value.dtype.names is None and all(_is_string(item) for item in items):
        yield name, np.array([item.item() if item.size else "" for item in items], str)
        return
    for number, item in enumerate(items[:_MOST_CELLS], start=1):
        if value.dtype.names is None:
            yield from _flatten(f"{name}.{number}", item)
        for field in value.dtype.names or ():
            stem = name if len(items) == 1 else f"{name}.{number}"
            yield from _flatten(f"{stem}.{field}", item[field])


def _is_string(item: Any) -> bool:
    return isinstance(item, np.ndarray) and item.dtype.kind == "U" and item.size <= 1


def _from_hdf5(path: Path) -> Named:
    import h5py

    with h5py.File(path, "r", locking=False) as file:
        nodes = list(_walk("", file))
        limits.check_loaded_size(sum(_dense_bytes(node) for _, node in nodes), str(path))
        for name, node in nodes:
            yield name, np.array("") if node is None else _read_node(node)
        for name in filter(file.attrs.__contains__, _KERAS_ATTRIBUTES):
            values = np.asarray(file.attrs[name], object).flat
            texts = [text.decode() if isinstance(text, bytes) else str(text) for text in values]
            yield f"@{name}", np.array(texts, str)


def _walk(name: str, node: Any) -> Iterator[tuple[str, Any]]:
    import h5py

    if name.count(".") > _DEEPEST or node.attrs.get("MATLAB_empty"):
        return
    if isinstance(node, h5py.Group):
        if "MATLAB_sparse" in node.attrs:
            yield name, node
            return
        if name.endswith(".vars"):
            # Keras 3 gives each layer such a group. It is all that shows a layer with no arrays.
            yield f"{name}@", None
        for key in node:
            # Links and external storage could pull in files that the user never named.
            if not key.startswith("#") and isinstance(node.get(key, getlink=True), h5py.HardLink):
                yield from _walk(f"{name}.{key}".lstrip("."), node[key])
    elif not isinstance(node, h5py.Dataset) or node.external or node.is_virtual or not node.size:
        return
    elif h5py.check_ref_dtype(node.dtype) and not _is_cell_of_text(node):
        for number, reference in enumerate(np.ravel(node[()])[:_MOST_CELLS], start=1):
            yield from _walk(f"{name}.{number}", node.file[reference])
    elif h5py.check_vlen_dtype(node.dtype) in (None, str, bytes) and node.dtype.kind in "buifSO":
        yield name, node


def _is_text(node: Any) -> bool:
    return bool(node.attrs.get("MATLAB_class") == b"char")


def _is_cell_of_text(node: Any) -> bool:
    return all(_is_text(node.file[reference]) for reference in np.ravel(node[()]))


def _sparse_shape(node: Any) -> tuple[int, int]:
    return int(node.attrs["MATLAB_sparse"]), len(node["jc"]) - 1


def _dense_bytes(node: Any) -> int:
    if node is None:
        return 0
    if "MATLAB_sparse" in node.attrs:
        rows, columns = _sparse_shape(node)
        return 8 * rows * columns
    return int(node.nbytes)


def _read_node(node: Any) -> NDArray[Any]:
    import h5py

    if "MATLAB_sparse" in node.attrs:
        dense = np.zeros(_sparse_shape(node))
        if "data" in node:
            columns = np.repeat(np.arange(dense.shape[1]), np.diff(node["jc"][()].astype(int)))
            dense[node["ir"][()].astype(int), columns] = node["data"][()]
        return dense
    if h5py.check_ref_dtype(node.dtype):
        return np.concatenate([_read_node(node.file[item]) for item in np.ravel(node[()])])
    if h5py.check_string_dtype(node.dtype):
        return np.array(node.asstr("utf-8")[()], str)
    if node.attrs.get("MATLAB_empty"):  # It holds its own shape, and no letters.
        return np.array([""])
    values = np.asarray(node[()])
    if "MATLAB_class" not in node.attrs:
        return values
    # MATLAB is column-major, so HDF5 sees its axes reversed.
    if _is_text(node):
        return np.array(["".join(map(chr, row)).rstrip() for row in np.atleast_2d(values.T)])
    return values.T != 0 if node.attrs["MATLAB_class"] == b"logical" else values.T


def confine(path: Path) -> None:
    """Caps this process's memory and CPU time at what a sound file of this size could need."""
    size = path.stat().st_size
    import_module("h5py" if is_hdf5(path) else "scipy.io")
    # Windows has no such limits, and other systems may refuse them; the caller's timeout remains.
    with suppress(ImportError, OSError, ValueError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        seconds = 5 + int(resource.getrusage(resource.RUSAGE_SELF).ru_utime) + size // 250_000
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
        in_use = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
        needed = (1 << 30) + min(2 * MOST_DEFLATION * size, 2 * limits.MAX_LOADED_BYTES)
        resource.setrlimit(resource.RLIMIT_DATA, (in_use + needed, in_use + needed))


def main(path: Path) -> int:
    confine(path)
    try:
        convert(path, sys.stdout.buffer)
    except InputError as error:
        sys.stderr.buffer.write(f"\n{error}\n".encode(errors="replace"))
        return REFUSED
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
