"""Writes a .npy file piece by piece, so that it can be larger than memory."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from tritbm.errors import InputError
from tritbm.io.atomic import PathName, atomic_path, check_writable

# Twice the length that NumPy pads to. By that, `overwrite` tells results from a user's own arrays.
_HEADER_BYTES = 256


def _check_npy_output(path: PathName) -> None:
    if Path(path).suffix not in ("", ".npy"):
        raise InputError(f"{path} would hold a NumPy array. Give it the ending .npy.")
    check_writable(path)


def write_npy(path: PathName, parts: Iterable[NDArray[Any]]) -> tuple[int, ...]:
    """Joins `parts` of one type along their first axis, atomically, and returns the shape."""
    _check_npy_output(path)
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        rows = 0
        file.seek(_HEADER_BYTES)
        for part in map(np.ascontiguousarray, parts):
            file.write(part.tobytes())
            rows, last = rows + len(part), part
        if file.tell() == _HEADER_BYTES:
            raise InputError(f"there is nothing to write to {path}.")
        shape = (rows, *last.shape[1:])
        header = repr(npy.header_data_from_array_1_0(last) | {"shape": shape})
        file.seek(0)
        file.write(npy.magic(1, 0) + (_HEADER_BYTES - 10).to_bytes(2, "little"))
        file.write(f"{header:{_HEADER_BYTES - 11}}\n".encode())
    return shape
