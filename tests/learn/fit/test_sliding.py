"""`fit` and `finetune` on signals and pictures, whose classes no dense network can tell apart."""

import numpy as np
import pandas as pd
import pytest

import tritbm
import tritbm_report
from support.graphs import GraphBuilder, as_float
from tritbm.encoding import Column, InputFormat, Window
from tritbm.layers import Add, MaxPool, SumPool, TernaryLayer
from tritbm.layers.graph import is_dense_chain
from tritbm.learn.convolution.augmentation import SignalChanges
from tritbm.learn.convolution.patterns import Patterns
from tritbm.network import FloatNetwork, TernaryNetwork


def hums(count, seed):
    """Stretches of 96 rows, each of which hums at a pitch of its own on one of two axes."""
    rng = np.random.default_rng(seed)
    pitches = rng.uniform(0.3, 1.5, count)
    phases = np.outer(pitches, np.arange(96)) + rng.uniform(0, 7, (count, 1))
    axes = np.eye(2)[rng.integers(0, 2, count)]
    values = np.sin(phases)[..., None] * axes[:, None] + rng.normal(0, 0.5, (count, 96, 2))
    table = pd.DataFrame(values.reshape(-1, 2), columns=["left", "right"])
    return table, np.repeat(pitches, 96)


def strokes(count, seed):
    """A short stroke across or down, anywhere in a noisy picture."""
    rng = np.random.default_rng(seed)
    pictures, labels = rng.integers(0, 150, (count, 14, 14), np.uint8), rng.integers(0, 2, count)
    for picture, is_down, (y, x) in zip(
        pictures, labels, rng.integers(0, 10, (count, 2)), strict=True
    ):
        (picture.T if is_down else picture)[y + 2, x : x + 4] = 255
    return pictures, labels


def fit_hums(labels, **settings):
    table, pitches = hums(300, 0)
    return tritbm.fit(table, labels(pitches), window=96, stride=96, verbose=False, **settings)


def test_patterns_tell_a_pitch_at_any_phase_where_a_dense_network_cannot():
    table, pitches = hums(200, 1)
    sliding, dense = (fit_hums(lambda a: a > 0.9, epochs=10, dense=d) for d in (False, True))
    scores = [np.mean(a.predict(table) == (pitches[::96] > 0.9)) for a in (sliding, dense)]
    assert (sliding.candidate, is_dense_chain(dense.network.layers)) == ("patterns", True)
    assert scores[0] > 0.93 > 0.85 > scores[1]


def test_a_regressor_gets_patterns_too():
    table, pitches = hums(200, 1)
    result = fit_hums(lambda a: a, epochs=10)
    assert np.abs(result.predict(table) - pitches[::96]).mean() < 0.08


def test_a_pattern_counts_the_places_where_its_sum_reaches_its_threshold():
    rng = np.random.default_rng(0)
    signals = rng.integers(0, 256, (5, 40, 4), np.uint8)
    patterns = Patterns.drawn(signals, 30, rng)
    found = TernaryNetwork(patterns.layers()).transform_fixed(signals.reshape(5, -1))
    for unit, (codes, dilation) in enumerate(zip(patterns.codes, patterns.dilations, strict=True)):
        spans = range(40 - 8 * dilation)
        sums = [(signals[:, at::dilation][:, :9] * codes).sum(axis=(1, 2)) for at in spans]
        shares = np.mean(np.array(sums) >= patterns.thresholds[unit], axis=0)
        assert np.abs(found[:, unit] - 255 * shares).max() <= 1


def test_convolutions_find_a_stroke_anywhere_and_shrink_to_their_room():
    def is_small(network):
        return sum(layer.products for layer in network.layers) < 200_000

    result = tritbm.fit(*strokes(900, 0), epochs=24, fits=is_small, verbose=False)
    pictures, labels = strokes(300, 1)
    assert result.candidate == "convolutional"
    assert is_small(result.network)
    assert np.mean(result.predict(pictures) == labels) > 0.9


def test_a_model_that_no_board_holds_is_refused_before_training():
    with pytest.raises(tritbm.InputError, match="no network for 196 inputs fits"):
        tritbm.fit(*strokes(40, 0), fits=lambda _: False, verbose=False)


def test_a_signal_moves_and_keeps_its_last_value_past_the_end():
    ramp = np.arange(0, 200, 10, dtype=np.uint8)[None]
    moved = 255 * SignalChanges(20, (0.0,), shift=0.2).apply(ramp, np.random.default_rng(0))[0]
    shift = moved[10] - 100
    assert 1 < abs(shift) <= 40
    np.testing.assert_allclose(moved, (ramp[0] + shift).clip(0, 190), atol=1e-3)


def test_finetune_takes_a_residual_network_down_to_one_trit(cli):
    graph = GraphBuilder((14, 14, 1), trits=4)
    first = graph.convolve(16, 3)
    graph.add(Add((14, 14, 16)), sources=(first, graph.convolve(16, 3, groups=16)))
    graph.add(MaxPool((14, 14, 16), 2, 2))
    graph.convolve(16, 3)
    graph.add(SumPool((7, 7, 16), 7))
    graph.dense(3)
    FloatNetwork([as_float(layer) for layer in graph.layers], classes=[7, 8, 9]).save("cnn.tritbm")
    for name, array in zip(("x", "y"), strokes(600, 0), strict=True):
        np.save(name, array)

    command = "finetune", "cnn.tritbm", "x.npy", "--labels", "y.npy", "-o", "one.tritbm"
    assert "--ternary" in cli(*command).refusal()
    assert cli(*command, "--ternary", "--epochs", 15).status == 0
    network, (pictures, labels) = tritbm.load("one.tritbm"), strokes(300, 1)
    assert {layer.trits for layer in network.layers} == {1}
    assert np.mean(network.predict(pictures) == labels) > 0.9


def test_rules_and_the_report_show_each_pattern_over_named_channels(cli):
    codes = np.zeros((1, 9, 2), int)
    codes[0, :, 1] = [1, 1, 1, 0, 0, 0, -1, -1, -1]
    patterns = Patterns(40, codes, np.array([3]), np.array([17]))
    head = TernaryLayer([[0, 1]], [2.0, 2.0], [1.0, 0.0], "identity")
    known = InputFormat(columns=(Column("left"), Column("right")), window=Window(40))
    network = TernaryNetwork(
        [*patterns.layers(), head], classes=["still", "falls"], input_format=known
    )
    network.save("m.tritbm")

    lines = cli("rules", "m.tritbm").out.splitlines()
    assert lines[1:] == [
        "p0 raises falls: bytes 3 rows apart sum to 17 or more",
        "  right  + + + · · · − − −",
    ]
    assert lines[2] in tritbm_report.report(network).html
