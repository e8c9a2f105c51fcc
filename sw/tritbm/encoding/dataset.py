"""Samples that are ready for a model, and what goes with each."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritbm.encoding.format import InputFormat

_PER_SAMPLE = ("samples", "labels", "weights", "rows", "times", "files", "groups", "places")


@dataclass(frozen=True)
class Dataset:
    """Samples that are ready for `network.on_bytes()`, or for training.

    Parameters
    ----------
    samples : uint8 (N, I). For an imported float network, floats unless the data was bytes.
    labels : (N,) classes as whole numbers or text, or a regressor's targets, if there are any.
    input_format : how the file's values became these samples. A model that learns from them must
        keep it.
    total : the number of samples in the whole stream that this is part of, if that is known.
    weights : (N,) how much each sample counts in training, if that was given.
    rows : (N,) each sample's row in its file, counting from 1. A window has its last row's.
    times : (N,) each sample's time as the file spells it, if there is a column of times.
    clipped : how many values lay outside the range that the bytes cover.

    Examples
    --------
    >>> import tritbm
    >>> with open("pump.csv", "w") as file:
    ...     print("flow,label", "0.2,idle", "", "1.0,busy", sep="\\n", file=file)
    >>> data = tritbm.read_data("pump.csv")
    >>> data.samples.tolist(), data.labels.tolist(), data.rows.tolist()
    ([[51], [255]], ['idle', 'busy'], [2, 4])
    """

    samples: NDArray[Any]
    labels: NDArray[Any] | None = None
    input_format: InputFormat = field(default_factory=InputFormat)
    total: int | None = None
    weights: NDArray[Any] | None = None
    rows: NDArray[Any] | None = None
    times: NDArray[Any] | None = None
    clipped: int = 0
    files: NDArray[Any] | None = None
    groups: NDArray[Any] | None = None
    places: NDArray[Any] = None  # type: ignore[assignment]

    @property
    def inputs(self) -> int:
        return int(self.samples.shape[1])

    def take(self, indices: slice | NDArray[Any]) -> "Dataset":
        """Some of the samples, each with its label, weight, row and time."""
        return replace(self, **{name: own[indices] for name, own in self._arrays().items()})

    def followed_by(self, *others: "Dataset") -> "Dataset":
        parts = (self, *others)
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts]) for name in self._arrays()
        }
        return replace(self, **joined, clipped=sum(part.clipped for part in parts))

    def windowed(self, clipped: int) -> "Dataset":
        """The windows of a recording whose rows are the samples so far, if its format has any."""
        if (window := self.input_format.window) is None:
            return replace(self, clipped=clipped)
        last_rows = self.take(window.ends(len(self.samples)))
        return replace(last_rows, samples=window.cut(self.samples), clipped=clipped)

    def _arrays(self) -> dict[str, Any]:
        return {name: own for name in _PER_SAMPLE if (own := getattr(self, name)) is not None}


def say_clipped(count: int, input_format: InputFormat, source: str) -> str:
    values = "1 value" if count == 1 else f"{count:,} values"
    where = "far outside" if input_format.reserves_ends else "outside"
    return f"{source}: clipped {values} {where} the range that the model's inputs cover."
