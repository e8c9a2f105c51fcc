"""The file from which an interrupted run resumes."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from tritbm.errors import InputError, parameter
from tritbm.io.atomic import PathName, check_writable, write_bytes
from tritbm.learn.units import Float32
from tritbm.version import __version__

_STAGES = "tritbm checkpoint"

History = dict[str, list[float]]


@dataclass
class Stage:
    """How far one stage of a run has come. `state` is its learner's live arrays."""

    state: Sequence[Float32]
    epochs_done: int
    curves: History


def fingerprint(description: str, arrays: Iterable[NDArray[Any]]) -> str:
    """Stands for all that decides a stage's result: settings, data and starting weights."""
    digest = hashlib.sha256(f"{__version__} {description}".encode())
    for array in arrays:
        digest.update(f"{array.dtype} {array.shape}".encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


class Checkpoint:
    """Keeps each stage of a run under its fingerprint, so that no other stage can resume it."""

    def __init__(self, path: PathName) -> None:
        self.path = Path(path)
        self._stages: dict[str, Stage] = {}
        self._saved: dict[str, Stage] = {}
        check_writable(self.path)
        if self.path.exists():
            self._saved = self._read()

    def resume(self, key: str, stage: Stage) -> None:
        """Keep `stage` from now on. If it was saved before, first bring it to where it was."""
        self._stages[key] = stage
        if saved := self._saved.pop(key, None):
            for live, values in zip(stage.state, saved.state, strict=True):
                live[...] = values
            stage.epochs_done, stage.curves = saved.epochs_done, saved.curves

    def drop_unclaimed(self) -> bool:
        """Forget the saved stages that have not been resumed, and say whether there were any."""
        found, self._saved = bool(self._saved), {}
        return found

    def save(self) -> None:
        stages = self._stages.items()
        arrays = {f"{key}/{i}": a for key, stage in stages for i, a in enumerate(stage.state)}
        index = {key: [len(stage.state), stage.epochs_done, stage.curves] for key, stage in stages}
        write_bytes(self.path, save(arrays, {_STAGES: json.dumps(index)}))

    def delete(self) -> None:
        self.path.unlink(missing_ok=True)

    def _read(self) -> dict[str, Stage]:
        try:
            with safe_open(self.path, "numpy") as file:
                return {
                    key: Stage([file.get_tensor(f"{key}/{i}") for i in range(count)], done, curves)
                    for key, (count, done, curves) in json.loads(file.metadata()[_STAGES]).items()
                }
        except (SafetensorError, KeyError, TypeError, ValueError):
            raise InputError(
                f"{self.path} is not a whole training checkpoint, and would be overwritten. "
                f"Delete it, or name another file with {parameter('checkpoint')}."
            ) from None
