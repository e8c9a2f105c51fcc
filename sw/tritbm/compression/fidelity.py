"""Measures what compression cost."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritbm.compression.assembly import encode
from tritbm.compression.running import activated, preactivations
from tritbm.compression.sampling import some_rows
from tritbm.labels import accuracy
from tritbm.layers import Layer, TernaryLayer
from tritbm.layers.graph import run_graph
from tritbm.metrics import regression_metrics
from tritbm.network import Fidelity, Network, TernaryNetwork
from tritbm.samples import Bytes, Floats, row_chunks


def measure_fidelity(
    original: Network,
    compressed: TernaryNetwork,
    samples: NDArray[Any],
    labels: Any = None,
    calibration_samples: int = 0,
) -> Fidelity:
    """Compares the two on what `original.to_samples` gave, over the units that pruning left."""
    encoded = encode(original, compressed, samples)
    before, after = original.on_bytes(), compressed.on_bytes()
    found = Fidelity(
        len(samples),
        calibration_samples,
        0.0,
        clipped_inputs=_clipped_inputs(original, compressed, some_rows(samples, original)),
        clipped_units=_clipped_units(compressed, some_rows(encoded, compressed)),
    )
    if original.has_answers:
        # Running the original takes longest, so its outputs serve for its answers too.
        theirs, ours = _outputs(before, samples), _outputs(after, encoded)
        found = replace(found, rmse=float(np.sqrt(np.square(ours - theirs).mean())))
        if original.classes:
            theirs, ours = (np.take(original.classes, a.argmax(axis=1)) for a in (theirs, ours))
    else:
        errors = unit_errors(original, compressed, samples)
        found = replace(found, rmse=float(np.sqrt(errors.mean())))
        if not (original.classes or compressed.threshold is not None):
            return found
        theirs, ours = before.predict(samples), after.predict(encoded)
    if names := original.targets:
        found = replace(found, explained=_r2(ours, theirs, names))
        if labels is None:
            return found
        return replace(found, float_r2=_r2(theirs, labels, names), r2=_r2(ours, labels, names))
    found = replace(found, agreement=float(np.mean(theirs == ours)))
    if labels is None or original.classes is None:
        return found
    float_accuracy, kept = (accuracy(each, labels, original.classes) for each in (theirs, ours))
    return replace(found, float_accuracy=float_accuracy, accuracy=kept)


def _outputs(network: Network, samples: NDArray[Any]) -> Floats:
    if isinstance(network, TernaryNetwork):
        return network.output_values(network.transform_fixed(samples))
    return network.transform(samples)


def unit_errors(original: Network, compressed: TernaryNetwork, samples: NDArray[Any]) -> Floats:
    """The mean squared difference of each output that pruning left."""
    before, after = original.on_bytes(), compressed.on_bytes()
    top, columns = original.layers[-1], compressed.layers[-1].kept
    if isinstance(top, TernaryLayer):
        columns = np.searchsorted(top.kept, columns)
    positions = compressed.layers[-1].geometry.positions
    columns = np.arange(original.outputs).reshape(positions, -1)[:, columns].ravel()
    squares = np.zeros(len(columns))
    for part in row_chunks(len(samples), max(original.inputs, original.outputs)):
        ours = after.transform(encode(original, compressed, samples[part]))
        squares += np.square(ours - before.transform(samples[part])[:, columns]).sum(axis=0)
    return squares / len(samples)


def _r2(predicted: Floats, wanted: Any, names: Sequence[str]) -> float | None:
    """None if a target never varies."""
    r2 = regression_metrics(predicted, wanted, names).r2
    return r2 if np.isfinite(r2) else None


def _clipped_inputs(original: Network, compressed: Network, samples: NDArray[Any]) -> float | None:
    """Only of an encoding that compression chose."""
    if not original.input_format.raw or compressed.input_format.scaling is None:
        return None
    return compressed.input_format.clipped(samples) / samples.size


def _clipped_units(network: TernaryNetwork, samples: Bytes) -> float | None:
    chain, counts = network.layers + network.decoder[:-1], np.zeros(2)

    def run(layer: Layer, *sources: Floats) -> Floats:
        if layer.is_narrow:
            return layer.forward(*sources)
        sums = preactivations(layer, *sources)
        if isinstance(layer, TernaryLayer) and layer.kind.integer_form == "clipped":
            counts[:] += np.array([np.count_nonzero(sums > 1), sums.size])
        return activated(layer, sums)

    run_graph(chain, network.input_values(samples), run)
    return float(counts[0] / counts[1]) if counts[1] else None
