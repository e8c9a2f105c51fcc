"""Fine-tuning through ReLU units, several trits and few levels, and from other people's models."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import tritbm
from support.digits import digits
from tritbm import AnomalyDetector, DBNClassifier, DBNRegressor
from tritbm.layers import FloatLayer, Levels
from tritbm.learn.backprop.dense import FloatWeights, Precision, StraightThrough
from tritbm.learn.backprop.layers import Step

IMAGES, LABELS = digits()
SIGNED = IMAGES * np.geomspace(1e-3, 1e3, 64) - 7
QUIET = {"verbose": False}

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(scope="module")
def pipeline():
    mlp = MLPClassifier((64,), learning_rate_init=0.01, max_iter=20, random_state=0)
    return make_pipeline(StandardScaler(), mlp).fit(SIGNED[::2], LABELS[::2])


@pytest.mark.parametrize("precision", [None, Precision(3), Precision(2, Levels(4), Levels(8))])
def test_a_centred_relu_layer_is_saved_as_the_one_that_training_computed_with(precision):
    rng = np.random.default_rng(0)
    start = FloatLayer(rng.normal(0, 0.3, (20, 6)), rng.normal(0.5, 0.1, 6), "relu")
    inputs = (rng.integers(0, 4, (50, 20)) / 3).astype(np.float32)
    centres = inputs.mean(axis=0)
    layer = FloatWeights(start, centres, 0)
    layer = StraightThrough(start, centres, 0, precision, pull=0.1) if precision else layer
    for taken in range(10):
        step = Step(taken, 1.0, 0.02, rng)
        layer.forward(inputs, step)
        layer.backward(rng.standard_normal((50, 6), np.float32))
        layer.update(step)
    saved = layer.frozen()
    assert not np.allclose(saved.weights, start.weights, atol=0.05)
    np.testing.assert_allclose(layer.forward(inputs, step), saved.forward(inputs), atol=1e-5)


def test_an_imported_relu_network_comes_down_to_one_trit_without_loss(pipeline):
    tuned = DBNClassifier(tritbm.as_network(pipeline), ternary=True, epochs=40, **QUIET)
    network = tuned.fit(SIGNED[::2], LABELS[::2]).network_
    assert [(a.trits, a.activation) for a in network.layers] == [(1, "relu"), (1, "identity")]
    accuracy = np.mean(network.predict(SIGNED[1::2]) == LABELS[1::2])
    assert accuracy > pipeline.score(SIGNED[1::2], LABELS[1::2]) - 0.005


def test_a_ternary_start_keeps_its_levels_and_says_how_to_keep_its_trits(pipeline, capsys):
    start = tritbm.as_network(pipeline)
    narrow = DBNClassifier(start, trits=(3, 2), bits=2, input_bits=5, epochs=10, **QUIET)
    first, top = narrow.fit(SIGNED, LABELS).network_.layers
    assert (first.trits, top.trits, first.input_levels, first.levels) == (3, 2, 32, 4)
    assert narrow.score(SIGNED, LABELS) > 0.95

    explicit = replace(narrow.network_, layers=(replace(first, thresholds=first.steps), top))
    same = DBNClassifier(explicit, trits=(3, 2), epochs=0).fit(SIGNED, LABELS)
    assert np.array_equal(same.network_.layers[0].codes, first.codes)
    assert np.mean(same.predict(SIGNED) == narrow.predict(SIGNED)) > 0.999
    again = DBNClassifier(explicit, ternary=True, epochs=10).fit(SIGNED, LABELS)
    assert [(a.trits, a.input_levels) for a in again.network_.layers] == [(1, 32), (1, 4)]
    assert again.score(SIGNED, LABELS) > 0.93
    assert "use `trits=(3, 2)`" in capsys.readouterr().err


@pytest.mark.parametrize("activation", ["relu", "tanh"])
def test_an_imported_regressor_starts_from_its_own_answers(activation):
    X, y = load_diabetes(return_X_y=True, scaled=False)
    mlp = MLPRegressor(
        hidden_layer_sizes=8, activation=activation, solver="lbfgs", max_iter=10, random_state=0
    )
    original = make_pipeline(StandardScaler(), mlp).fit(X, y)
    start = DBNRegressor(tritbm.as_network(original), epochs=0, **QUIET).fit(X, y)
    assert np.abs(start.predict(X) - original.predict(X)).mean() < 0.02 * y.std()


def test_steps_keep_their_codes_when_their_model_is_tuned_again():
    X, y = load_diabetes(return_X_y=True, scaled=False)
    start = tritbm.fit(X, y, task="regress", steps=4, hidden=8, epochs=2, **QUIET).network
    tuned = DBNRegressor(start, ternary=True, epochs=20, learning_rate=0.05, **QUIET).fit(X, y)
    assert np.array_equal(tuned.network_.layers[0].codes, start.layers[0].codes)
    assert tuned.score(X, y) > 0.4


@pytest.mark.parametrize(
    "units", [{}, {"activation": "relu"}, {"visible_activation": "gaussian"}], ids=str
)
def test_a_detector_from_any_rbm_of_scaled_readings_flags_a_far_out_one(units):
    rng = np.random.default_rng(0)
    normal = rng.normal(size=(600, 1)) * [1, 10, -5] + rng.normal(0, 0.1, (600, 3))
    rbm = tritbm.RBM(8, epochs=5, validation_fraction=0.2, **units, **QUIET).fit(normal).network_
    assert not rbm.input_format.reserves_ends
    detector = AnomalyDetector(rbm, epochs=40, **QUIET).fit(normal)
    ordinary, far_out, out_of_step = [0.5, 5, -2.5], [1e6, 1e7, -5e6], [1, -10, 5]
    assert detector.predict([ordinary, far_out, out_of_step]).tolist() == [1, -1, -1]


def test_finetune_keeps_the_range_and_the_columns_by_which_it_read_the_data(cli):
    rbm = tritbm.RBM(32, epochs=10, **QUIET).fit(IMAGES)
    np.savez("rbm.npz", W=rbm.components_.T, hbias=rbm.intercept_hidden_)
    frame = pd.DataFrame(np.rint(IMAGES / 255 * 16)).add_prefix("p").assign(digit=LABELS)
    frame.to_csv("x.csv", index=False)
    frame.iloc[:, ::-1].to_csv("reversed.csv", index=False)
    command = "finetune rbm.npz x.csv --range 0,16 -o m.tritbm --epochs 10 --json"
    trained = cli(*command.split()).json["training_accuracy"]
    assert cli("predict", "m.tritbm", "reversed.csv", "--json").json["accuracy"] == trained > 0.8


def test_finetune_makes_a_regressor_of_a_continuous_column_and_never_reads_it(cli):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 3)), columns=list("abc"))
    frame.assign(target=50 * frame.a + 3).to_csv("x.csv", index=False)
    cli(*["train", "x.csv", "-o", "rbm.tritbm", "--scale", "--hidden", "8", "--epochs", "2"])
    command = "finetune rbm.tritbm x.csv -o m.tritbm --ternary --validation 20% --json"
    assert cli(*command.split()).json["validation_r2"] > 0.9
    network = tritbm.load("m.tritbm")
    assert (network.targets, network.input_format.names) == (("target",), ("a", "b", "c"))
