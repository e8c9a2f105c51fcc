"""Every gradient of the trainer, against PyTorch's automatic differentiation of the same loss."""

import numpy as np
import pytest
import torch

from tritbm.layers import FloatLayer, Levels, OutputScale
from tritbm.learn.backprop.dense import Dense, Precision, StraightThrough
from tritbm.learn.backprop.layers import Dropout, Step
from tritbm.learn.examples import Examples, Part
from tritbm.learn.finetune.learner import Finetuner, FinetuneSchedule
from tritbm.learn.wired.layout import InputBits
from tritbm.learn.wired.learner import WiredLearner, WiredSchedule
from tritbm.network import Network

ROWS, INPUTS = 32, 7
SCALE = OutputScale(np.array([2.0, 5.0, 1.0]), np.array([1.0, -3.0, 0.0]))
UNITS = {"sigmoid": torch.sigmoid, "relu": torch.relu, "tanh": torch.tanh, "identity": lambda a: a}


def tensor(values, learns=False):
    return torch.tensor(np.array(values, np.float64), requires_grad=learns)


def straight_through(value, gradient_of):
    return gradient_of + (value - gradient_of).detach()


def random_batch(task):
    rng = np.random.default_rng(0)
    targets = {"classify": np.arange(ROWS) % 3, "regress": rng.normal(size=(ROWS, 3))}.get(task)
    weights = rng.uniform(0.2, 3, ROWS).astype(np.float32)
    return Part(rng.integers(0, 256, (ROWS, INPUTS), np.uint8), targets, weights)


def mean_loss(outputs, batch, task, scale=SCALE, smoothing=0.0):
    if task == "classify":
        labels = torch.tensor(batch.targets)
        losses = torch.nn.functional.cross_entropy(
            outputs, labels, reduction="none", label_smoothing=smoothing
        )
    else:
        wanted = batch.samples / 255
        if task == "regress":
            wanted = (batch.targets - scale.offsets) / scale.scales
        losses = (outputs - tensor(wanted)).square().sum(dim=1) / 2
    return losses @ tensor(batch.weights / batch.weights.sum())


def assert_gradients(layers, twins, loss):
    loss.backward()
    parameters = [parameter for layer in layers for parameter in layer.parameters]
    assert set(parameters) == set(twins)
    for parameter in parameters:
        expected = twins[parameter].grad.numpy()
        assert np.abs(expected).max() > 1e-4
        np.testing.assert_allclose(parameter.gradient, expected, atol=2e-6, rtol=2e-4)


def start_for(task, hidden):
    rng = np.random.default_rng(1)
    sizes = [INPUTS, 9, 8, INPUTS if task == "rebuild" else 3]
    kinds = [hidden, hidden, hidden if task == "rebuild" else "identity"]
    layers = [
        FloatLayer(rng.normal(0, 0.6, sizes[n : n + 2]), rng.normal(0.3, 0.2, sizes[n + 1]), kind)
        for n, kind in enumerate(kinds)
    ]
    if task == "rebuild":
        return Network(tuple(layers[:2]), tuple(layers[2:]))
    if task == "classify":
        return Network(tuple(layers), (), tuple("abc"))
    return Network(tuple(layers), targets=tuple("abc"), output_scale=SCALE)


@pytest.mark.parametrize("task", ["classify", "regress", "rebuild"])
@pytest.mark.parametrize("centred", [False, True])
@pytest.mark.parametrize(
    ("hidden", "precision"),
    [
        *((kind, None) for kind in ("sigmoid", "relu", "tanh")),
        *((kind, Precision()) for kind in ("sigmoid", "relu")),
        *((kind, Precision(3, Levels(4), Levels(4), fan_in=4)) for kind in ("sigmoid", "relu")),
    ],
)
def test_dense_layers_float_or_through_their_codes(task, centred, hidden, precision):
    batch, rng = random_batch(task), np.random.default_rng(2)
    precisions = precision, precision, precision and Precision(precision.trits, precision.gives)
    schedule = FinetuneSchedule(
        precisions=precisions, epochs=8, batch_size=ROWS, learning_rate=0.02, centred=centred,
        dropout=0.25,
    )  # fmt: skip
    trainer = Finetuner(start_for(task, hidden), schedule, batch)
    for taken in range(5):
        trainer.step(batch, rng, taken)
    learning = trainer.backpropagate(batch, Step(5, 0.6, 0.02, rng))

    values, twins = tensor(batch.samples / 255), {}
    if precision and precision.takes == Levels(4):
        values = tensor((batch.samples >> 6) / 3)
    for layer in trainer.layers:
        if isinstance(layer, Dropout):
            values = values * tensor(layer.mask != 0) / 0.75
        if not isinstance(layer, Dense):
            continue
        twins |= {a: tensor(a.values, learns=True) for a in layer.parameters}
        is_coded, is_last = isinstance(layer, StraightThrough), layer is trainer.layers[-1]
        if is_coded:
            codes = straight_through(tensor(layer.codes), twins[layer.latent])
        weights = codes * twins[layer.log_scales].exp() if is_coded else twins[layer.weights]
        sums = (values - (tensor(layer._centres) if centred else 0)) @ weights + twins[layer.biases]
        values = UNITS[layer.kind.name](sums)
        if layer.kind.name == "relu":
            values = values.clamp(max=1) if is_coded else values
            values = straight_through(values, sums) if is_last else values
        if is_coded and precision.gives == Levels(4) and not is_last:
            values = straight_through((3 * values).round() / 3, values)
    assert_gradients(learning, twins, mean_loss(values, batch, task))


@pytest.mark.parametrize("task", ["classify", "regress"])
@pytest.mark.parametrize("taken", [1, 7])
def test_one_bit_units_and_voting_outputs(task, taken):
    batch, rng = random_batch(task), np.random.default_rng(2)
    data = Examples(batch, **{"classes" if task == "classify" else "targets": tuple("abc")})
    bits = InputBits.at_quantiles(batch.samples, 3)
    schedule = WiredSchedule(
        hidden=[12, 10], fan_in=4, output_fan_in=6, epochs=20, batch_size=ROWS, learning_rate=0.05
    )
    trainer = WiredLearner(data, bits, schedule)
    for earlier in range(taken):
        trainer.step(batch, rng, earlier)
    learning = trainer.backpropagate(batch, Step(taken, taken / 20, 0.05, rng))

    twins = {a: tensor(a.values, learns=True) for layer in learning for a in layer.parameters}
    values = tensor(batch.samples[:, bits.inputs] >= bits.first_bytes)
    *hidden, top = learning
    for layer in hidden:
        weights = straight_through(tensor(layer.weights), twins[layer.latent])
        sums = (values[:, layer.sources.astype(int)] * weights).sum(dim=2)
        past = torch.nn.functional.batch_norm(sums, None, None, training=True, eps=0.05)
        past = past + twins[layer.biases]
        ramp = (past / (1.4 * (1 - taken / 20 / 0.75)) + 0.5).clamp(0, 1)
        near = past.clamp(-1, 1)
        # The slope of this curve is the triangle that stands in for a step's.
        values = straight_through(ramp, near - near * near.abs() / 2)
    weights = straight_through(tensor(top.weights), twins[top.latent])
    counts = (values - values.mean(dim=0)) @ weights.T
    outputs = counts * twins[top.log_scale].exp() + twins[top.biases]
    scale = OutputScale(batch.targets.std(0), batch.targets.mean(0)) if data.targets else None
    assert_gradients(learning, twins, mean_loss(outputs, batch, task, scale, smoothing=0.05))
