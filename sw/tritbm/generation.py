"""Draws samples from an RBM or a belief network, to show what it has learnt."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from PIL import Image

from tritbm import limits
from tritbm.errors import InputError, call, check_count
from tritbm.io.weights.fitted import as_network
from tritbm.layers import BYTE, FloatLayer, LabelUnits, Layer
from tritbm.layers.units import VISIBLE_KINDS
from tritbm.learn.machine import Gibbs, Machine
from tritbm.learn.rbm.standardising import Standardiser
from tritbm.network import Network
from tritbm.plots.tiles import image_size
from tritbm.progress import progress_bar
from tritbm.samples import Bytes, Floats

# A step holds a few float64 copies of its widest layer.
_BYTES_A_VALUE = 32
_GAP_SHADE = 128
_SHEET_PIXELS = 800


def sample(
    model: Any,
    count: int = 64,
    *,
    steps: int = 15,
    start: Any = None,
    random_state: int = 0,
    progress: bool = False,
) -> Bytes:
    """What a model generates, as the bytes (count, I) that it would take.

    The top RBM runs a Gibbs chain for each sample, and any layers below pass its last state down.
    A byte is an input's mean in that last step, so an image is grey rather than speckled.

    Parameters
    ----------
    model : an RBM or a stack of them with float weights: a network, or a fitted estimator.
    count : the number of samples.
    steps : the length of each chain. One that learnt by CD or REBA drifts from the data if long.
    start : data whose first samples the chains start from. By default two kinds of random start
        are tried, and the more varied set of samples is kept.
    random_state : one seed gives one set of samples.
    progress : whether to show progress on stderr.

    Examples
    --------
    >>> import tritbm
    >>> rbm = tritbm.RBM(4, verbose=False, epochs=100).fit([[0, 0, 1, 1], [1, 1, 0, 0]])
    >>> tritbm.sample(rbm, 3, steps=10).shape
    (3, 4)
    """
    check_count("count", count)
    check_count("steps", steps)
    check_count("random_state", random_state or 0, least=0)
    network = as_network(model)
    widest = max(network.inputs, *(layer.units for layer in network.layers))
    limits.check_loaded_size(_BYTES_A_VALUE * count * widest, f"drawing {count:,} samples")
    _check_generates(network)
    rng = np.random.default_rng(random_state)
    if start is None:
        starts = [_independent_inputs(network, count, rng), _random_causes(network, count, rng)]
    else:
        given = network.to_bytes(start)
        starts = [BYTE.values(given[np.arange(count) % len(given)])]
    with progress_bar(len(starts) * steps, "sampling", "step", progress) as bar:
        drawn = [_run_chains(network, inputs, steps, rng, bar.update) for inputs in starts]
    # Either start sends all the chains of some machines to one state, such as a blank image.
    return BYTE.nearest(max(drawn, key=lambda values: values.var(axis=0).sum()))


def sample_sheet(model: Any, samples: Bytes) -> Image.Image:
    """One grey picture of `samples`: a grid of images, or else one row of cells for each sample.

    Parameters
    ----------
    model : the model that generated them, which knows the size of an image.
    samples : bytes (N, I), as `sample` gives them.

    Examples
    --------
    >>> import tritbm
    >>> images = np.random.default_rng(0).integers(0, 256, (20, 8, 8), np.uint8)
    >>> rbm = tritbm.RBM(4, verbose=False, epochs=1).fit(images)
    >>> tritbm.sample_sheet(rbm, tritbm.sample(rbm, 4, steps=10)).save("sheet.png")
    """
    network = as_network(model)
    size = image_size(network)
    width, height = size or (network.inputs, 1)
    columns = math.ceil(math.sqrt(len(samples))) if size else 1
    rows = math.ceil(len(samples) / columns)
    zoom = max(1 if size else 4, _SHEET_PIXELS // max(columns * width, rows * height))
    tile, gap = (zoom * width, zoom * height), max(1, zoom // 4)
    across, down = (side + gap for side in tile)
    sheet = Image.new("L", (columns * across + gap, rows * down + gap), _GAP_SHADE)
    for index, values in enumerate(samples):
        image = Image.fromarray(values.reshape(height, width))
        corner = gap + index % columns * across, gap + index // columns * down
        sheet.paste(image.resize(tile, Image.Resampling.NEAREST), corner)
    return sheet


def _check_generates(network: Network) -> None:
    top = network.layers[-1]
    if not isinstance(top, FloatLayer) or top.visible_biases is None:
        raise InputError(
            "this model's top layer is no RBM, so it cannot generate: compressing and "
            f"back-propagation drop the visible biases. Use the model that {call('train')} gave."
        )


def _run_chains(
    network: Network, values: Floats, steps: int, rng: np.random.Generator, tick: Callable[[], Any]
) -> Floats:
    """From inputs (N, I) up to the top RBM, along its chain, and down to the inputs' means."""
    top: Any = network.layers[-1]
    standardiser = Standardiser.kept_by(top)
    machine = _machine(standardiser.unfold(top) if standardiser else top, network.label_units)
    gibbs = Gibbs(
        machine,
        rng,
        sample_visible=not machine.visible.passes_mean,
        persistent=machine.hidden.passes_mean,
        reach=standardiser.reach if standardiser else None,
    )
    values = _through(network.layers[:-1], values)
    if standardiser:
        values = (values - standardiser.means) / standardiser.deviations
    hidden = machine.up(np.pad(values, [(0, 0), (0, machine.label_count)]).astype(np.float32))
    for step in range(steps):
        # The way down is the last step.
        hidden = gibbs.run(hidden, 1)[1] if step else hidden
        tick()
    return _through(network.unrolled().decoder, gibbs.draw(hidden, machine.hidden))


def _through(layers: Sequence[Layer], values: Floats) -> Floats:
    for layer in layers:
        values = layer.forward(values)
    return values


def _machine(layer: FloatLayer, labels: LabelUnits | None) -> Machine:
    weights, visible_biases = layer.weights, layer.visible_biases
    assert visible_biases is not None
    if labels is not None:
        weights = np.vstack([weights, labels.weights])
        visible_biases = np.append(visible_biases, labels.biases)
    gaussian = layer.visible_variances is not None
    return Machine(
        weights.astype(np.float32),
        visible_biases.astype(np.float32),
        layer.biases.astype(np.float32),
        VISIBLE_KINDS["gaussian"] if gaussian else layer.reversed().kind,
        layer.kind,
        len(weights) - layer.inputs,
    )


def _independent_inputs(network: Network, count: int, rng: np.random.Generator) -> Floats:
    """Each input drawn by its bias alone. From uniform noise a chain would never reach the data."""
    bottom = network.unrolled().decoder[-1]
    sums = np.tile(bottom.biases, (count, 1))
    means = bottom.kind.apply(sums)
    return means if bottom.kind.passes_mean else bottom.kind.draw(sums, means, rng)


def _random_causes(network: Network, count: int, rng: np.random.Generator) -> Floats:
    """The inputs that come down from the top layer when up to half of its units are on."""
    top = network.layers[-1]
    is_on = rng.random((count, top.units)) < rng.uniform(0, 0.5, (count, 1))
    off, on = np.clip(top.kind.bounds, -1, 1)
    return _through(network.unrolled().decoder, off + (on - off) * is_on)
