"""Every gradient of a graph's training, against PyTorch's differentiation of the same loss."""

import numpy as np
import pytest
import torch
from torch.nn import functional

from support.graphs import random_graph
from support.models import random_samples
from tritbm.layers import Add, Concatenation, Convolution, MaxPool, SumPool
from tritbm.layers.graph import sources_of
from tritbm.learn.backprop.dense import Precision
from tritbm.learn.backprop.layers import Step
from tritbm.learn.examples import Part
from tritbm.learn.finetune.learner import Finetuner, FinetuneSchedule

STEP = Step(0, 0.0, 0.01, np.random.default_rng(0))


def maps_of(value, shape):
    return value.reshape(-1, *shape).permute(0, 3, 1, 2)


def padded(layer, value, fill):
    top, bottom, left, right = layer.geometry.padding
    maps, sides = maps_of(value, layer.geometry.shape), (left, right, top, bottom)
    inside = functional.pad(torch.ones_like(maps), sides) > 0
    return torch.where(inside, functional.pad(maps, sides), torch.tensor(fill).reshape(-1, 1, 1))


def torch_sums(layer, codes, values):
    """(N, J, height, width)."""
    geometry = layer.geometry
    fill = 0.0 if layer.padding_values is None else layer.padding_values
    maps = [maps_of(*pair) for pair in zip(values, geometry.input_shapes, strict=True)]
    rows = codes[..., None, None]
    match geometry:
        case Add():
            return sum(each * row for each, row in zip(maps, rows, strict=True))
        case Concatenation():
            return torch.cat(maps, 1) * rows
        case MaxPool():
            window = geometry.kernel, geometry.stride, 0, geometry.dilation
            return functional.max_pool2d(padded(layer, values[0], -np.inf), *window) * rows
        case SumPool():
            codes, groups = codes.expand(geometry.taps, -1), layer.units
        case Convolution():
            groups = geometry.groups
    kernel = codes.reshape(*geometry.kernel, -1, layer.units).permute(3, 2, 0, 1).contiguous()
    window = geometry.stride, 0, geometry.dilation, groups
    return functional.conv2d(padded(layer, values[0], fill).contiguous(), kernel, None, *window)


def torch_unit(name, z):
    if name.startswith("leaky"):
        return (60 / 255 + functional.leaky_relu(z, 0.25) / 4).clamp(0, 1)
    return {"relu": lambda z: z.clamp(0, 1), "sigmoid": torch.sigmoid}[name](z)


def trainer_for(start, batch, **settings):
    precisions = (Precision(3),) * len(start.layers)
    schedule = FinetuneSchedule(
        precisions=precisions, batch_size=len(batch), learning_rate=0.01, centred=False, **settings
    )
    return Finetuner(start, schedule, batch)


@pytest.mark.parametrize("seed", range(6, 20))
def test_gradients_through_codes_and_batch_norm_equal_pytorchs(seed):
    start = random_graph(seed, most_channels=(5, 20)[seed % 2], trits=3)
    batch = Part(random_samples(24, start.inputs, seed, 1.0), np.arange(24) % 4)
    trainer = trainer_for(start, batch, epochs=1)
    trainer.backpropagate(batch, STEP)
    *_, graph, last = trainer.layers

    values, twins = [torch.tensor(batch.samples / 255)], {}
    for ours, layer, sources in zip(
        [*graph.layers, last], start.layers, sources_of(start.layers), strict=True
    ):
        arrays = ours.codes, ours.log_scales.values, ours.biases.values
        codes, log_scales, biases = (
            torch.tensor(np.float64(a), requires_grad=True) for a in arrays
        )
        twins |= {ours.latent: codes, ours.log_scales: log_scales, ours.biases: biases}
        sums = torch_sums(layer, codes, [values[source] for source in sources])
        if ours is last:
            values.append(sums.flatten(1) * log_scales.exp() + biases)
        else:
            z = functional.batch_norm(sums, None, None, log_scales.exp(), biases, True, eps=1e-5)
            values.append(torch_unit(layer.activation, z).permute(0, 2, 3, 1).flatten(1))
    functional.cross_entropy(values[-1], torch.tensor(batch.targets)).backward()

    for parameter in [*graph.parameters, *last.parameters]:
        expected = twins[parameter].grad.numpy()
        np.testing.assert_allclose(
            parameter.gradient, expected, atol=2e-4 * abs(expected).max() + 1e-6
        )
    assert abs(graph.layers[0].log_scales.gradient).max() > 1e-5


@pytest.mark.parametrize("seed", range(6))
def test_batch_norm_starts_from_the_network_and_folds_back_into_it(seed):
    start = random_graph(seed, trits=3)
    batch = Part(random_samples(64, start.inputs, seed, 1.0), np.arange(64) % 4)
    folded = trainer_for(start, batch, epochs=1).network()
    expected = start.transform(batch.samples)
    np.testing.assert_allclose(
        folded.transform(batch.samples), expected, atol=0.02 * np.ptp(expected) + 0.02
    )
