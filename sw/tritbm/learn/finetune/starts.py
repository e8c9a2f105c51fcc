"""Turns any trained network into one that fine-tuning can start from."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from tritbm import limits
from tritbm.compression import bound_values
from tritbm.compression.bounding import needs_ranges
from tritbm.encoding import Curves
from tritbm.errors import InputError, parameter
from tritbm.layers import BYTE, FloatLayer, Layer, Levels, OutputScale
from tritbm.layers.graph import forward, is_dense_chain, require_dense
from tritbm.layers.units.identity import Identity
from tritbm.layers.units.relu import Relu
from tritbm.layers.units.sigmoid import Sigmoid
from tritbm.learn.backprop.losses import standard_scale
from tritbm.learn.examples import Examples
from tritbm.network import FloatNetwork, Network
from tritbm.samples import Floats

LEAST_SPREAD = 0.01
"""Values that vary less are not magnified further, as constant ones would be without end."""

_SAMPLES_FOR_FITS, _SAMPLES_FOR_PATCHES = 4000, 128
_FIRST_OUTPUT_SPREAD = 0.3
_RIDGE = 0.1
_NO_SPREAD = 1e-6
_OF_RBMS = Sigmoid.name, Identity.name


def check_fits(network: Network, data: Examples) -> None:
    if not (data.labelled or network.decoder):
        require_dense(network.layers, "making a decoder", f"Give {parameter('labels')}.")
    if network.inputs != data.inputs:
        raise InputError(
            f"the data has {data.inputs:,} values a sample, but the model takes "
            f"{network.inputs:,}. Give data like that which it was trained on."
        )
    if network.has_answers and not data.labelled:
        raise InputError(
            f"this model is a {network.task}, so fine-tuning it needs labels "
            f"({parameter('labels')})."
        )


def encoded(
    network: Network, data: Examples, takes: Levels = BYTE, reserve_ends: bool = False
) -> tuple[Network, Examples]:
    """The network and its data as they are, or with an encoding if it takes raw numbers."""
    if not (isinstance(network, FloatNetwork) and data.input_format.raw):
        return network, data
    network = _bounded(replace(network, input_format=data.input_format), data, takes)
    chosen = network.input_format.reserving_ends() if reserve_ends else network.input_format
    return replace(network, input_format=chosen), data.with_samples(chosen.encode, chosen)


def completed(
    network: Network, data: Examples, levels: Levels, rng: np.random.Generator, coded: bool
) -> Network:
    """`network` with hidden values in 0…1, and with the last layers that the data calls for."""
    same = network.classes == data.classes and len(network.targets or ()) == len(data.targets or ())
    if data.labelled and not (network.has_answers and same):
        # A decoder, or a last layer that answers another question, is left behind.
        # So are linear features, which fixed point cannot pass on, and a new linear layer repeats.
        is_spent = network.has_answers or (coded and network.layers[-1].kind.linear)
        body = network.layers[:-1] if is_spent else network.layers
        if not body:
            return with_outputs([], data, rng)
        network = type(network)(body)
    elif not data.labelled and can_be_unrolled(network, data):
        network = network.unrolled()
    chain = network.chain
    if isinstance(network, FloatNetwork) and (
        needs_ranges(network) or any(map(_has_no_integer_form, chain))
    ):
        network = _bounded(network, data, levels)
    if network.decoder:
        return Network(network.layers, network.decoder, output_scale=network.output_scale)
    if network.has_answers:
        return _in_standard_units(network, data)
    layers = list(network.layers)
    if is_dense_chain(layers):
        layers = _with_dull_units_steepened(layers, data)
    if data.labelled:
        return with_outputs(layers, data, rng)
    return Network(tuple(layers), _fitted_decoder(layers, data), output_scale=network.output_scale)


def _has_no_integer_form(layer: Layer) -> bool:
    return layer.kind.integer_form is None or bool(getattr(layer, "output_range", None))


def can_be_unrolled(network: Network, data: Examples) -> bool:
    """Sigmoids fall short of the ends of a scaled range, where readings are as likely as any."""
    return not isinstance(data.input_format.scaling, Curves) and all(
        isinstance(a, FloatLayer) and a.visible_biases is not None and a.kind.name in _OF_RBMS
        for a in network.layers
    )


def _bounded(network: FloatNetwork, data: Examples, levels: Levels) -> FloatNetwork:
    samples = data.all_inputs.spaced(_SAMPLES_FOR_FITS).samples
    if levels.count > 16:
        return bound_values(network, samples)
    # Few levels are wasted on a range that rare values set. This is near the least squared error.
    return bound_values(network, samples, tail=0.4 / levels.count**2, spare=False)


def _with_dull_units_steepened(body: Sequence[Layer], data: Examples) -> list[Layer]:
    """A sigmoid RBM learns little from readings that vary little, and gives new layers nothing."""
    layers: list[Layer] = []
    (values,) = _values([], data)
    for layer in body:
        if isinstance(layer, FloatLayer) and layer.kind.binary:
            sums = values @ layer.weights + layer.biases
            means, spreads = sums.mean(axis=0), sums.std(axis=0)
            dull = (spreads > _NO_SPREAD) & (spreads < 1)
            weights = layer.weights / np.where(dull, spreads, 1)
            biases = np.where(dull, means.clip(-1, 1), means) - values.mean(axis=0) @ weights
            layer = FloatLayer(weights, biases, layer.activation)
        layers.append(layer)
        values = layer.forward(values)
    return layers


def _in_standard_units(network: Network, data: Examples) -> Network:
    """With the same answers, and a last layer that gives logits or standardised targets."""
    *lower, top = network.layers
    scale = None if data.classes else standard_scale(data.training)
    if not top.kind.linear:
        scale = network.output_scale or _unit_scale(top.units)
    elif network.output_scale or scale:
        top = _rescaled(top, network.output_scale, scale)
    return Network((*lower, top), (), data.classes, targets=network.targets, output_scale=scale)


def _unit_scale(units: int) -> OutputScale:
    return OutputScale(np.ones(units), np.zeros(units))


def _rescaled(layer: Layer, old: OutputScale | None, new: OutputScale | None) -> Layer:
    """A linear layer that gives through `new` what it gave through `old`."""
    old, new = old or _unit_scale(layer.units), new or _unit_scale(layer.units)
    gains = old.scales / new.scales
    biases = (old.apply(layer.biases) - new.offsets) / new.scales
    if isinstance(layer, FloatLayer):
        return replace(layer, weights=layer.weights * gains, biases=biases)
    codes = layer.codes * np.sign(gains).astype(int)
    return replace(layer, codes=codes, scales=layer.scales * np.abs(gains), biases=biases)


def with_outputs(lower: Sequence[Layer], data: Examples, rng: np.random.Generator) -> Network:
    """With a new unit for each class or target."""
    inputs = lower[-1].output_size if lower else data.inputs
    limits.check_layer(inputs, data.outputs, "the layer of classes")
    weights = rng.standard_normal((inputs, data.outputs)) / math.sqrt(inputs)
    if is_dense_chain(lower):
        features = BYTE.values(data.training.spaced(_SAMPLES_FOR_FITS).samples)
    else:
        features = BYTE.values(data.training.for_patches(_SAMPLES_FOR_PATCHES).samples)
    if lower:
        features = forward(lower, features)
    weights *= _FIRST_OUTPUT_SPREAD / max(np.sqrt(features.var(axis=0).mean()), LEAST_SPREAD)
    top = FloatLayer(weights, -features.mean(axis=0) @ weights, Identity.name)
    scale = None if data.classes else standard_scale(data.training)
    return Network((*lower, top), (), data.classes, targets=data.targets, output_scale=scale)


def _values(layers: list[Layer], data: Examples) -> list[Floats]:
    """Typical inputs, and what each layer makes of them."""
    values: list[Floats] = [BYTE.values(data.training.spaced(_SAMPLES_FOR_FITS).samples)]
    for layer in layers:
        values.append(layer.forward(values[-1]))
    return values


def _fitted_decoder(layers: list[Layer], data: Examples) -> tuple[Layer, ...]:
    """Undoes each layer by ridge regression. Once ranges are folded in, no transpose would."""
    values = _values(layers, data)
    decoder: list[Layer] = []
    for wanted, features in pairwise(values):
        spread = features - features.mean(axis=0)
        products = spread.T @ spread
        ridge = _RIDGE * max(products.diagonal().mean(), len(features) * LEAST_SPREAD**2)
        products[np.diag_indices_from(products)] += ridge
        weights = np.linalg.solve(products, spread.T @ wanted)
        biases = wanted.mean(axis=0) - features.mean(axis=0) @ weights
        decoder.insert(0, FloatLayer(weights, biases, Relu.name))
    return tuple(decoder)
