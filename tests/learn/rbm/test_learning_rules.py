"""CD, PCD and REBA, against the formulas of their papers."""

import itertools

import numpy as np
import pytest
from scipy.linalg import subspace_angles
from scipy.special import expit, logsumexp, softmax
from scipy.stats import entropy

from tritbm.encoding import Dataset
from tritbm.layers.units import VISIBLE_KINDS, unit_kind
from tritbm.learn.examples import Examples
from tritbm.learn.machine import Gibbs, Machine, contrast, reba
from tritbm.learn.optimisers import Adam, Momentum
from tritbm.learn.rbm.pretraining import pretrain
from tritbm.learn.rbm.settings import RBMSettings
from tritbm.learn.units import draw_one_of

UNITS = {
    "sigmoid": expit,
    "identity": lambda sums: sums,
    "relu": lambda sums: np.where(sums > 0, sums, 0),
    "tanh": np.tanh,
}


def machine(visible="sigmoid", hidden="sigmoid", labels=0):
    """In float64, so that finite differences are exact to many places."""
    rng = np.random.default_rng(0)
    weights = rng.normal(size=(5 + labels, 3)) / 2
    biases = rng.normal(size=5 + labels), rng.normal(size=3)
    return Machine(weights, *biases, VISIBLE_KINDS[visible], unit_kind(hidden), labels)


def up(m, x):
    return UNITS[m.hidden.name](x @ m.weights + m.hidden_biases)


def down(m, y):
    sums = y @ m.weights.T + m.visible_biases
    labels = softmax(sums[:, 5:], axis=1) if m.label_count else sums[:, 5:]
    return np.hstack([UNITS[m.visible.name](sums[:, :5]), labels])


def mean_field_chain(m, data, k):
    x, y = [data], [up(m, data)]
    for _ in range(k):
        x.append(down(m, y[-1]))
        y.append(up(m, x[-1]))
    return x, y


@pytest.mark.parametrize("k", [1, 3])
@pytest.mark.parametrize("labels", [0, 3])
@pytest.mark.parametrize(("visible", "hidden"), list(itertools.product(VISIBLE_KINDS, UNITS)))
def test_reba_descends_each_term_through_its_own_last_layer(visible, hidden, labels, k):
    m = machine(visible, hidden, labels)
    data = np.random.default_rng(1).random((4, 5 + labels))
    x, y = mean_field_chain(m, data, k)

    def error():
        visible_terms = sum(np.sum((down(m, y[p]) - x[p]) ** 2) for p in range(k))
        hidden_terms = sum(np.sum((up(m, x[p + 1]) - y[p]) ** 2) for p in range(k))
        return (visible_terms + hidden_terms) / 2

    for values, direction in zip(m.parameters, reba(m, data, m.up(data).means, k), strict=True):
        for index in np.ndindex(values.shape):
            values[index] += 1e-6
            above = error()
            values[index] -= 2e-6
            below = error()
            values[index] += 1e-6
            assert direction[index] == pytest.approx(-(above - below) / 2e-6, rel=1e-5, abs=1e-6)


@pytest.mark.parametrize("k", [1, 2, 5])
def test_with_identity_units_reba_telescopes_to_cd(k):
    m = machine("identity", "identity")
    data = np.random.default_rng(1).random((4, 5))
    x, y = mean_field_chain(m, data, k)
    papers_cd = x[0].T @ y[0] - x[k].T @ y[k], (x[0] - x[k]).sum(0), (y[0] - y[k]).sum(0)
    last_visible, last_hidden = Gibbs(m, np.random.default_rng(0)).run(m.up(data), k)
    our_cd = contrast(data, y[0], last_visible, last_hidden.means)
    for expected, by_cd, by_reba in zip(papers_cd, our_cd, reba(m, data, y[0], k), strict=True):
        np.testing.assert_allclose(by_reba, expected, atol=1e-9)
        np.testing.assert_allclose(by_cd, expected, atol=1e-9)


def test_with_identity_units_reba_learns_the_principal_subspace():
    rng = np.random.default_rng(0)
    axes = np.linalg.qr(rng.normal(size=(8, 8)))[0]
    spread = np.array([40, 30, 8, 6, 4, 3, 2, 1])
    samples = np.clip(128 + rng.normal(size=(1000, 8)) * spread @ axes, 0, 255).astype(np.uint8)
    settings = RBMSettings(
        hidden=[2],
        rule="reba",
        visible_activation="identity",
        hidden_activation="identity",
        learning_rate=0.1,
        epochs=300,
    )
    weights = pretrain(Examples.of(Dataset(samples)), settings).layers[0].weights
    principal = np.linalg.svd(samples - samples.mean(0), full_matrices=False)[2][:2].T
    assert np.degrees(subspace_angles(weights, principal)).max() < 3


def all_states(count):
    return np.array(list(itertools.product([0.0, 1.0], repeat=count)))


def log_probabilities(weights, visible_biases, hidden_biases):
    states = all_states(len(weights))
    fit = states @ visible_biases + np.logaddexp(0, states @ weights + hidden_biases).sum(axis=1)
    return fit - logsumexp(fit)


def test_a_long_sampled_chain_reaches_the_machines_own_distribution():
    m = machine()
    gibbs = Gibbs(m, np.random.default_rng(0), sample_visible=True)
    visible, _ = gibbs.run(m.up(np.zeros((40_000, 5))), 20)
    shares = np.bincount((visible @ 2 ** np.arange(4, -1, -1)).astype(int), minlength=32) / 40_000
    np.testing.assert_allclose(shares, np.exp(log_probabilities(*m.parameters)), atol=0.01)


def test_a_softmax_group_turns_exactly_one_unit_on_by_its_probability():
    states = draw_one_of(np.tile([0.1, 0.0, 0.6, 0.3], (20_000, 1)), np.random.default_rng(0))
    assert (states.sum(axis=1) == 1).all()
    np.testing.assert_allclose(states.mean(axis=0), [0.1, 0, 0.6, 0.3], atol=0.01)


@pytest.mark.parametrize(("rule", "k"), [("cd", 1), ("cd", 3), ("pcd", 1)])
def test_training_brings_the_machines_distribution_close_to_the_datas(rule, k):
    rng = np.random.default_rng(0)
    rows = all_states(6)[rng.choice([0b111000, 0b000111, 0b110011], 500)]
    bits = (rows == 1) ^ (rng.random(rows.shape) < 0.1)
    samples = bits * np.uint8(255)
    settings = RBMSettings(
        hidden=[6], rule=rule, k=k, conjunctive=False, learning_rate=0.2, epochs=200
    )
    layer = pretrain(Examples.of(Dataset(samples)), settings).layers[0]
    modelled = np.exp(log_probabilities(layer.weights, layer.visible_biases, layer.biases))
    observed = np.bincount(bits @ 2 ** np.arange(5, -1, -1), minlength=64) / len(bits)
    assert entropy(observed, modelled) < entropy(observed, np.full(64, 1 / 64)) / 5


def test_momentum_follows_a_hand_calculation():
    values = np.array([1.0], np.float32)
    optimiser = Momentum(values, rate=0.1, momentum=0.5, decay=0.2)
    optimiser.step(np.array([8.0], np.float32), batch_size=4)
    assert values[0] == pytest.approx(1 + 0.1 * (2 - 0.2))
    optimiser.step(np.array([0.0], np.float32), batch_size=4)
    assert values[0] == pytest.approx(1.18 + 0.5 * 0.18 - 0.1 * 0.2 * 1.18)


def test_adam_follows_its_published_formula():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(3, 7)).astype(np.float32)
    expected, mean, square = values.astype(float), 0, 0
    optimiser = Adam(values)
    for t, gradient in enumerate(rng.normal(size=(20, 3, 7)).astype(np.float32), start=1):
        optimiser.gradient = gradient
        optimiser.step(0.01, t - 1)
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        expected -= 0.01 * mean / (1 - 0.9**t) / (np.sqrt(square / (1 - 0.999**t)) + 1e-8)
    np.testing.assert_allclose(values, expected, atol=1e-5)
