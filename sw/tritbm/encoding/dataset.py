"""Samples that are ready for a model, and what goes with each."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritbm.encoding.format import InputFormat
from tritbm.samples import row_chunks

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
    files : (N,) each sample's file or recording, if the data is a folder or a list.
    groups : (N,) each sample's person, machine or recording, if that is known.
    places : (N,) rising numbers, which differ by no more than a window's overlap where two samples
        share a row. A stream's parts have none.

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
        if not others:
            return self
        parts = (self, *others)
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts]) for name in self._arrays()
        }
        return replace(self, **joined, clipped=sum(part.clipped for part in parts))

    def with_places(self) -> "Dataset":
        """For all the samples in order. No two recordings share a row."""
        places, window = np.arange(len(self.samples)), self.input_format.window
        if window and self.files is not None:
            places[1:] += window.overlap * np.cumsum(self.files[1:] != self.files[:-1])
        return replace(self, places=places)

    def _arrays(self) -> dict[str, Any]:
        return {name: own for name in _PER_SAMPLE if (own := getattr(self, name)) is not None}


def cut_stream(parts: Iterable[Dataset]) -> Iterator[Dataset]:
    """The windows of one recording's `parts`, whose samples are rows. Any may span several."""
    held: Dataset | None = None
    to_skip = clipped = 0
    for part in parts:
        window, clipped = part.input_format.window, clipped + part.clipped
        assert window is not None
        for piece in row_chunks(len(part.samples), part.inputs * (window.overlap + 1)):
            held = part.take(piece) if held is None else held.followed_by(part.take(piece))
            skipped = min(to_skip, len(held.samples))
            held, to_skip = held.take(slice(skipped, None)), to_skip - skipped
            if count := window.count(len(held.samples)):
                last_rows = held.take(window.ends(len(held.samples)))
                yield replace(last_rows, samples=window.cut(held.samples), clipped=clipped)
                to_skip, clipped = count * window.stride, 0
