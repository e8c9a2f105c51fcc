"""The samples that an export's testbench plays, and what each layer makes of them."""

from math import ceil
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tritbm.fixed.plan import LayerPlan
from tritbm.samples import Bytes, Integers
from tritbm_hw.design import Design
from tritbm_hw.layer_values import layer_values
from tritbm_hw.streaming.design import StreamingDesign
from tritbm_hw.streaming.encoder import Readings
from tritbm_hw.timing import worst_case

MOST_FROM_DATA = 64
# Random samples fill this many cycles.
_RANDOM_CYCLES = 256
# More are added while they light new inputs, up to this many cycles or samples.
_MOST_CYCLES, _MOST_ADDED = 100_000, 32
# Each of those is the best of so many.
_CANDIDATES = 16


class Vectors(NamedTuple):
    """`samples` (N, I), of which the first `from_data` are the user's, and every layer's work.

    A streaming core is sent the `recording` whose windows they are.
    """

    samples: Bytes
    from_data: int
    sums: list[Integers]
    values: list[NDArray[Any]]
    recording: Readings | None = None

    @property
    def lit_share(self) -> float:
        """Of all the layers' inputs. A code shows in a sum only if its input is not zero."""
        return float(_lit(self.values).any(axis=0).mean())


def choose_vectors(design: Design, data: NDArray[Any] | None) -> Vectors:
    """Some of `data`, evenly spread, random samples, and more to light what those leave dark."""
    plan, rng = design.plan, np.random.default_rng(0)
    if isinstance(design, StreamingDesign):
        return _recorded(design, data, rng)
    taken = np.empty((0, design.inputs), np.uint8)
    if data is not None:
        places = np.linspace(0, len(data) - 1, min(len(data), MOST_FROM_DATA))
        taken = data[places.round().astype(int)]
    period = worst_case(design).cycles_per_sample
    no_zeros = rng.integers(128, 256, (1, design.inputs), np.uint8)
    random = _random_samples(ceil(_RANDOM_CYCLES / period), design.inputs, rng)
    samples = np.concatenate([taken, no_zeros, random])

    dark = ~np.asarray(_lit(layer_values(plan, samples).values).any(axis=0))
    for _ in range(min(int(_MOST_CYCLES / period), _MOST_ADDED)):
        candidates = _candidates(plan.layers[0], dark[design.inputs :], rng)
        lit = _lit(layer_values(plan, candidates).values) & dark
        if not lit.any():
            break
        best = lit.sum(axis=1).argmax()
        samples, dark = np.vstack([samples, candidates[best]]), dark & ~lit[best]
    return Vectors(samples, len(taken), *layer_values(plan, samples))


def _recorded(design: StreamingDesign, data: Readings | None, rng: np.random.Generator) -> Vectors:
    """The start of the recording `data`, and then the encoder's directed rows."""
    stream, window = design.stream, design.stream.rows
    directed = stream.directed_recording(rng)
    taken = directed[:0] if data is None else data[: window.rows_for(MOST_FROM_DATA)]
    added = int(_MOST_CYCLES / worst_case(design).cycles_per_sample)
    added = max(2, min(added, window.count(len(directed))))
    rows = window.rows_for(window.count(len(taken)) + added)
    recording = np.vstack([taken, np.resize(directed, (rows - len(taken), directed.shape[1]))])
    samples = stream.windows(recording)
    return Vectors(
        samples, window.count(len(taken)), *layer_values(design.plan, samples), recording
    )


def _random_samples(count: int, inputs: int, rng: np.random.Generator) -> Bytes:
    """They have any density, and half are of 0 and 255 alone."""
    samples = rng.integers(1, 256, (count, inputs), np.uint8)
    samples[1::2] = 255
    samples[rng.random((count, inputs), np.float32) >= rng.random((count, 1))] = 0
    return samples


def _candidates(first: LayerPlan, dark: NDArray[np.bool_], rng: np.random.Generator) -> Bytes:
    """Chance seldom lights a trained unit, so half of them follow the codes of some dark ones."""
    candidates = _random_samples(_CANDIDATES, first.inputs, rng)
    units = np.flatnonzero(dark[: first.units])
    if first.geometry.is_dense and len(units):
        for power in range(_CANDIDATES // 2):
            votes = first.codes[:, rng.choice(units, 2**power)].sum(axis=1)
            candidates[power] = 255 * (votes > 0)
    return candidates


def _lit(values: list[NDArray[Any]]) -> NDArray[np.bool_]:
    return np.hstack([value != 0 for value in values[:-1]])
