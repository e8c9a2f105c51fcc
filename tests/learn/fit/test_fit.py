from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.metrics import r2_score, recall_score, roc_auc_score

import tritbm
from tritbm import InputError
from tritbm.layers import BYTE
from tritbm.learn.examples import Part
from tritbm.learn.fit import rounds as racing
from tritbm.learn.steps import soft_steps, step_outputs
from tritbm_hw import Accelerator

BRIEF = {"hidden": [16], "epochs": 15, "pretrain_epochs": 0, "verbose": False}


def machine(rows, seed=0):
    """Readings in very different units. Wear follows two of them, and the state follows wear."""
    rng = np.random.default_rng(seed)
    a, b, c = rng.normal(size=(3, rows))
    readings = {"temperature": 20 + 3 * a, "pressure": 1e5 + 200 * b, "leak": 1e-3 * np.exp(c)}
    return pd.DataFrame(readings), 5e4 + 1e3 * (a - b), np.where(a > b, "worn", "fine")


def test_the_defaults_serve_a_tiny_table_with_a_small_network_that_fits_the_icebreaker():
    X, y = load_iris(return_X_y=True)
    result = tritbm.fit(X[::2], y[::2], verbose=False)
    assert np.mean(result.predict(X[1::2]) == y[1::2]) > 0.89
    assert max(layer.units for layer in result.network.layers) <= 64
    assert Accelerator(result.network, "icebreaker").estimate().resources.luts < 5280


def test_steps_are_chosen_where_a_column_has_fine_detail():
    X = np.random.default_rng(0).normal(size=(1200, 2))
    y = np.sin(9 * X[:, 0]) > 0
    result = tritbm.fit(X[:800], y[:800], epochs=12, verbose=False)
    assert result.candidate == "stepped"
    assert (np.count_nonzero(result.network.layers[0].codes, axis=0) == 1).all()
    assert np.mean(result.predict(X[800:]) == y[800:]) > 0.8


def test_each_step_is_half_on_midway_between_two_quantiles():
    samples = np.uint8([[0, 0], [20, 0], [100, 255], [200, 255]])
    layer = soft_steps(samples, 2, BYTE, BYTE)
    assert layer.codes.tolist() == [[1, 1, 0], [0, 0, 1]]
    np.testing.assert_allclose(-255 * layer.biases / layer.scales, [10, 110, 127.5])
    assert step_outputs(layer, np.uint8([[110, 0]])).tolist() == [[255, 128, 47]]


def test_a_candidate_stops_at_its_first_worse_round_and_the_best_round_is_kept(monkeypatch):
    losses = {"early": [3, 4, 0], "late": [5, 2, 2.5], "slow": [6, 5, 0]}
    trained = []

    class Scripted:
        def __init__(self, name, *_):
            self.name = name

        def train(self, epochs):
            trained.append(self.name)

        def validation_loss(self):
            return losses[self.name][trained.count(self.name) - 1]

        def network(self):
            return self.name, trained.count(self.name)

    monkeypatch.setattr(racing, "Trial", Scripted)
    assert racing._race([None], losses, [1, 3, 9], None, None) == ("late", 2, [("late", 2)])
    assert [trained.count(name) for name in losses] == [2, 3, 2]


@pytest.mark.parametrize(
    ("samples", "groups", "rounds"), [(500, None, 1), (50_000, [], 1), (50_000, None, 2)]
)
def test_on_a_long_log_training_goes_on_until_every_fold_is_clearly_worse(
    monkeypatch, samples, groups, rounds
):
    def scripted(name, split, *_):
        return SimpleNamespace(train=int, validation_loss=iter(split.losses).__next__, network=int)

    monkeypatch.setattr(racing, "Trial", scripted)
    folds = [
        SimpleNamespace(training=Part(range(samples), groups=groups), losses=a)
        for a in ([1, 2, 2], [1, 1.1, 2])
    ]
    assert racing._race(folds, {"plain": None}, [1, 3, 9], None, None)[1] == rounds


def test_the_report_is_of_rows_that_neither_the_encoding_nor_the_network_has_seen():
    X, _, _ = machine(300)
    labels = np.random.default_rng(1).integers(0, 2, 300)
    first = tritbm.fit(X, labels, **BRIEF)
    held = first.held_out
    assert first.metrics.accuracy == np.mean(first.predict(X.iloc[held]) == labels[held])
    X.iloc[held] *= 3
    second = tritbm.fit(X, labels, **BRIEF)
    assert second.network.input_format == first.network.input_format
    assert np.array_equal(second.network.layers[0].weights, first.network.layers[0].weights)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_a_regressor_answers_in_the_targets_own_unit(unit):
    (X, wear, _), (new, new_wear, _) = machine(400), machine(200, seed=1)
    result = tritbm.fit(X, unit * wear, **BRIEF)
    assert r2_score(unit * new_wear, result.predict(new)) > 0.93


def test_balanced_weights_find_a_rare_class():
    rng = np.random.default_rng(0)
    y = rng.random(4000) < 0.03
    X = rng.normal(size=(4000, 2)) + y[:, None]
    plain, balanced = (
        recall_score(y[2000:], tritbm.fit(X[:2000], y[:2000], **BRIEF, **more).predict(X[2000:]))
        for more in ({}, {"class_weight": "balanced"})
    )
    assert plain < 0.2
    assert balanced > 0.6


def test_rows_of_no_weight_teach_nothing():
    X, _, state = machine(600)
    lying = np.arange(600) % 3 > 0
    labels = np.where(lying, np.where(state == "worn", "fine", "worn"), state)
    result = tritbm.fit(X, labels, sample_weight=~lying, **BRIEF)
    assert np.mean(result.predict(X) == state) > 0.9


def test_a_frames_own_column_given_as_labels_is_no_input():
    X, wear, _ = machine(100)
    frame = X.assign(wear=wear)
    network = tritbm.fit(frame, frame["wear"], **BRIEF).network
    assert (network.input_format.names, network.targets) == (tuple(X), ("wear",))
    with pytest.raises(InputError, match="use `label_column='wear'`"):
        tritbm.fit(frame, wear)


@pytest.mark.parametrize(
    "settings",
    [
        {"bits": 1, "trits": 2},
        {"bits": 3, "input_bits": 4, "steps": 6},
        {"activation": "tanh", "pretrain_epochs": 2},
        {"activation": "relu", "pretrain_epochs": 2, "hidden": [16, 8]},
    ],
    ids=str,
)
def test_the_network_has_the_form_that_was_asked_for_and_still_learns(settings):
    X, _, state = machine(500)
    network = tritbm.fit(X, state, **BRIEF | settings).network
    assert np.mean(network.predict(X) == state) > 0.9
    assert {layer.levels for layer in network.layers[:-1]} == {2 ** settings.get("bits", 8)}
    assert network.layers[0].input_levels == 2 ** settings.get("input_bits", 8)
    if "pretrain_epochs" in settings:
        assert len(network.curves["layer 1: training error"]) == settings["pretrain_epochs"]


def test_a_detector_flags_any_column_that_is_far_out_even_a_constant_one():
    X = machine(1000)[0].assign(valve=0.0)
    X.iloc[::100, 0] = 32767
    detector = tritbm.fit(X, **BRIEF).network
    new = machine(1000, seed=1)[0].assign(valve=0.0)
    assert np.mean(detector.predict(new) == -1) < 0.04
    for column in X:
        for reading in (-1e6, 1e6):
            assert (detector.predict(new[:20].assign(**{column: reading})) == -1).all()


def test_a_detector_of_one_reading_that_never_moved_flags_any_change():
    detector = tritbm.fit(np.full(100, 3.0), epochs=3, verbose=False)
    assert detector.predict([[3.0], [4.0]]).tolist() == [1, -1]


def test_a_detector_of_windows_notices_a_vibration_that_stops():
    rng = np.random.default_rng(0)
    signal = np.sin(np.arange(1500) / 2) + rng.normal(0, 0.05, 1500)
    detector = tritbm.fit(signal[:1200], window=16, epochs=30, verbose=False).network
    usual, weak = (detector.anomaly_scores(gain * signal[1200:]) for gain in (1, 0.3))
    assert roc_auc_score([0] * len(usual) + [1] * len(weak), [*usual, *weak]) > 0.9


def test_the_command_prints_and_saves_what_python_gives(cli):
    X, _, state = machine(200)
    X.assign(state=state).to_csv("readings.csv", index=False)
    command = "fit readings.csv --label-column state -o m.tritbm --hidden 16 --epochs 15"
    printed = cli(*command.split(), "--pretrain-epochs=0", "--seed=2").out
    result = tritbm.fit("readings.csv", label_column="state", seed=2, **BRIEF)
    assert printed == f"{result}\nWrote m.tritbm.\n"
    assert "recall" in printed
    assert Path("m.tritbm").read_bytes() == result.network.file_content
    assert cli("predict", "m.tritbm", "readings.csv", "--json").json["accuracy"] > 0.9


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"task": "regress"}, "needs labels"),
        ({"task": "cluster"}, "`task` must be"),
        ({"labels": np.linspace(0, 1, 50), "task": "classify"}, "no classes"),
        ({"labels": np.linspace(0, 1, 50), "class_weight": "balanced"}, "for classifiers"),
        ({"labels": [0, 1] * 25, "task": "classify", "false_alarm": 0.1}, "for a detector"),
        ({"labels": [0, 1] * 20}, "50 rows"),
        ({"labels": [0, 1] * 25, "trits": [1, 2]}, "one for each"),
        ({"false_alarm": 0.01}, "needs 99 held-out samples"),
        ({"steps": 4}, "a detector"),
        ({"labels": ["a", None] * 25}, "only 1 class"),
        ({"labels": [np.nan] * 50}, "none of the 50 samples has a label"),
        ({"bits": 9}, "1 to 8 bits"),
        ({"labels": [0, 1] * 25, "trits": np.array([1, 2])}, "one for each"),
        ({"wired": True, "fits": bool}, "`luts`"),
    ],
)
def test_what_cannot_be_fitted_is_refused_before_any_epoch(settings, message):
    with pytest.raises(InputError, match=message):
        tritbm.fit(machine(50)[0].to_numpy(), epochs=10**9, **settings)
