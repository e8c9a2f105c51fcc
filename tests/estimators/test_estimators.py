import pickle
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.neural_network import BernoulliRBM
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.estimator_checks import check_estimator

import tritbm
from support.digits import digits
from tritbm import DBN, RBM, AnomalyDetector, Autoencoder, DBNClassifier, DBNRegressor, InputError

IMAGES, LABELS = digits()
QUIET = {"verbose": False}
BRIEF = {"epochs": 2, "out_of_range": "clip", **QUIET}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [
        RBM(4, **BRIEF),
        RBM(4, rule="pcd", **BRIEF),
        RBM(4, rule="reba", hidden_activation="identity", **BRIEF),
        DBN((4, 3), wake_sleep_epochs=1, **BRIEF),
        DBNClassifier(RBM(4, epochs=1), **BRIEF),
        DBNClassifier(RBM(4, epochs=1), ternary=True, **BRIEF),
        DBNRegressor(RBM(4, epochs=1), ternary=True, **BRIEF),
        Autoencoder(DBN((4, 2), epochs=1), ternary=True, **BRIEF),
        AnomalyDetector(
            RBM(4, epochs=1), false_alarm=0.2, **BRIEF | {"epochs": 10, "learning_rate": 0.2}
        ),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_scikit_learn_accepts_the_estimator(estimator):
    # A sample that is there twice is drawn twice as often, which is not quite twice its weight.
    unequal = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    check_estimator(estimator, expected_failed_checks=dict.fromkeys(unequal, "random batches"))


def test_an_rbm_has_the_attributes_of_a_bernoulli_rbm():
    rbm = RBM(n_components=20, rule="cd", k=1, random_state=0, epochs=3, **QUIET).fit(IMAGES)
    peer = BernoulliRBM(20)
    peer.components_, peer.intercept_hidden_ = rbm.components_, rbm.intercept_hidden_
    np.testing.assert_allclose(rbm.transform(IMAGES), peer.transform(IMAGES / 255), atol=1e-9)
    assert rbm.intercept_visible_.shape == (64,)


def test_the_default_features_serve_a_linear_model_even_when_ternary():
    pipeline = make_pipeline(tritbm.Ternary(RBM(100, **QUIET)), LogisticRegression(max_iter=500))
    pipeline.fit(IMAGES[::2], LABELS[::2])
    assert pipeline.score(IMAGES[1::2], LABELS[1::2]) > 0.93


def test_bytes_floats_and_images_give_one_model():
    weights = [
        RBM(4, epochs=1, **QUIET).fit(form).components_
        for form in (IMAGES, IMAGES / 255, IMAGES.reshape(-1, 8, 8), np.asfortranarray(IMAGES))
    ]
    assert all(np.array_equal(weights[0], other) for other in weights)


def test_zeros_and_ones_mean_off_and_on_in_any_type():
    bits = (IMAGES > 127).astype(np.uint8)
    forms = bits, bits.astype(bool), bits * 255
    features = [RBM(4, epochs=1, **QUIET).fit_transform(form) for form in forms]
    assert all(np.array_equal(features[0], other) for other in features)


def test_a_missing_value_is_refused():
    with pytest.raises(InputError, match="NaN"):
        RBM().fit(np.where(IMAGES, 1, np.nan))


@pytest.mark.parametrize(
    "estimator", [DBNClassifier(RBM(epochs=10**9)), RBM(epochs=10**9, joint=True)]
)
def test_labels_of_the_wrong_length_are_refused_before_training(estimator):
    with pytest.raises(InputError, match=r"labels.*10.*1,797"):
        estimator.fit(IMAGES, LABELS[:10])


def test_a_data_frames_names_and_categories_reach_the_model_file(tmp_path):
    frame = pd.DataFrame({"a ∧ b": [True, False, True], "colour": ["red", "blue", "red"]})
    rbm = RBM(epochs=5, **QUIET).fit(frame)
    rbm.save(tmp_path / "table.tritbm")
    network = tritbm.load(tmp_path / "table.tritbm")
    assert network.input_format.names == ("a ∧ b", "colour=blue", "colour=red")
    np.testing.assert_array_equal(network.transform(frame), rbm.transform(frame))


def test_a_ternary_classifier_predicts_what_its_file_does_and_survives_pickling(tmp_path):
    names = np.array(["zero", "one", "two", "three", "four"])[LABELS % 5]
    classifier = DBNClassifier(RBM(32, epochs=5), ternary=True, epochs=20, **QUIET)
    classifier.fit(IMAGES, names).save(tmp_path / "model.tritbm")
    predicted = pickle.loads(pickle.dumps(classifier)).predict(IMAGES)
    assert np.array_equal(tritbm.load(tmp_path / "model.tritbm").predict(IMAGES), predicted)
    assert np.mean(predicted == names) > 0.7


def test_fine_tuning_can_start_from_a_trained_network():
    rbm = RBM(8, epochs=2, **QUIET).fit(IMAGES)
    autoencoder = clone(Autoencoder(rbm.network_, epochs=0, **QUIET)).fit(IMAGES)
    decoded = autoencoder.inverse_transform(autoencoder.transform(IMAGES))
    np.testing.assert_allclose(decoded, rbm.network_.reconstruct(IMAGES), atol=1e-6)


def test_progress_shows_the_epoch_and_the_time_left_unless_silenced(capsys):
    RBM(4, epochs=2).fit(IMAGES)
    shown = capsys.readouterr()
    assert re.search(r"\d\d:\d\d left, epoch 2/2, training error", shown.err)
    assert shown.out == ""
    RBM(4, epochs=2, verbose=False).fit(IMAGES)
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("ternary", [False, True])
def test_a_raw_frame_needs_no_scaler_and_neither_does_the_saved_model(ternary, tmp_path):
    X, y = load_wine(return_X_y=True, as_frame=True)
    DBNClassifier(ternary=ternary, epochs=15, **QUIET).fit(X[::2], y[::2]).save(tmp_path / "m")
    assert np.mean(tritbm.load(tmp_path / "m").predict(X[1::2].iloc[:, ::-1]) == y[1::2]) > 0.9


def test_a_regressor_of_windows_learns_several_targets_from_each_windows_last_row():
    signal = np.random.default_rng(0).normal(size=600)
    targets = np.column_stack([signal - np.roll(signal, 2), 1e4 * signal])
    regressor = DBNRegressor(window=3, stride=2, trits=2, epochs=30, **QUIET).fit(signal, targets)
    by_window = regressor.network_.predict(signal)
    assert by_window.shape == (299, 2)
    assert np.array_equal(regressor.predict(signal), by_window[[0, 0, *np.arange(598) // 2]])
    assert regressor.score(signal, targets) > 0.9


BRIEF_SEARCH = {"epochs": 10, "batch_size": 32, **QUIET}


@pytest.mark.parametrize("scoring", ["accuracy", "roc_auc"])
def test_scikit_learns_scorers_take_a_model_of_windows(scoring):
    level = np.arange(900) // 50 % 2
    signal = 5 * level + np.random.default_rng(0).normal(size=900)
    classifier = DBNClassifier(RBM(8, epochs=1), window=4, stride=2, **BRIEF_SEARCH)
    assert cross_val_score(classifier, signal, level, scoring=scoring, cv=2).min() > 0.9


def test_a_list_of_recordings_gets_an_answer_for_each_row():
    levels = [np.arange(rows) // 30 % 2 for rows in (200, 130, 90)]
    X = [pd.DataFrame({"volts": 5 * a + np.sin(np.arange(len(a)))}) for a in levels]
    classifier = DBNClassifier(RBM(8, epochs=1), window=3, **BRIEF_SEARCH).fit(X, levels)
    assert np.mean(classifier.predict(X) == np.concatenate(levels)) > 0.9
    assert classifier.score(X, levels) > 0.9


def test_readings_that_vary_little_within_0_to_1_are_encoded_as_by_fit():
    X = np.random.default_rng(0).normal(0.02, 0.001, (600, 3))
    y = X[:, 0] > X[:, 1]
    classifier = DBNClassifier(RBM(16, epochs=0), **BRIEF_SEARCH).fit(X[:400], y[:400])
    fitted = tritbm.fit(X[:400], y[:400], hidden=4, epochs=0, validation_fraction=0, **QUIET)
    assert classifier.network_.input_format == fitted.network.input_format
    assert classifier.score(X[400:], y[400:]) > 0.9


@pytest.mark.filterwarnings("ignore:.*clipped")
def test_a_scaler_may_come_first_under_cross_validation():
    X, y = load_wine(return_X_y=True)
    pipeline = make_pipeline(MinMaxScaler(), DBNClassifier(RBM(16, epochs=0), **BRIEF_SEARCH))
    assert cross_val_score(pipeline, X, y, cv=3, error_score="raise").mean() > 0.85


def test_an_estimator_holds_out_whole_groups():
    people = np.arange(300) % 5
    X = people[:, None] + np.random.default_rng(0).normal(0, 0.01, (300, 2))
    regressor = DBNRegressor(RBM(16, epochs=0), validation_fraction=0.2, **BRIEF_SEARCH)
    y = np.array([0.0, 3, 1, 2, 50])[people]
    # The last person's answer cannot be known from the others'.
    assert regressor.fit(X, y, groups=people).predict(X).max() < 10
    assert regressor.fit(X, y).predict(X).max() > 20
