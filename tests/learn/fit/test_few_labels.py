import numpy as np
import pandas as pd
import pytest

import tritbm
from tritbm import InputError
from tritbm.learn.fit import starts

BRIEF = {"hidden": [8], "epochs": 20, "verbose": False}


@pytest.fixture
def pretrained(monkeypatch):
    """The samples that each stack of RBMs was given."""
    seen, pretrain = [], starts.pretrain

    def watch(data, *others):
        seen.append(data.training.samples)
        return pretrain(data, *others)

    monkeypatch.setattr(starts, "pretrain", watch)
    return seen


def readings(rows=300, every=5):
    X = np.random.default_rng(0).normal(20, 3, (rows, 2))
    truth = np.where(X[:, 0] > X[:, 1], "worn", "fine")
    return X, truth, np.where(np.arange(rows) % every, None, truth)


def test_all_rows_but_the_held_out_ones_are_pretrained_on_once_for_all_folds(pretrained):
    X, truth, some = readings()
    X[1, 0] = 35
    result = tritbm.fit(X, some, pretrain_epochs=2, **BRIEF)
    assert (result.held_out % 5 == 0).all()
    assert (result.training_samples, len(result.held_out), result.unlabelled_samples) == (
        48,
        12,
        240,
    )
    assert [len(samples) for samples in pretrained] == [288]
    assert result.network.input_format.clipped(X[[1]]) == 0
    assert "no label: 240. They were used for the encoding and for pre-training" in str(result)
    assert np.mean(result.predict(X) == truth) > 0.8


def test_a_model_that_was_not_pretrained_says_so_and_a_rare_class_is_still_learnt():
    X, _, some = readings()
    some[3] = "burnt"
    result = tritbm.fit(X, some, class_weight="balanced", luts=2000, **BRIEF)
    assert result.network.classes == ("burnt", "fine", "worn")
    assert 3 not in result.held_out
    assert "no label: 239. They were used for the encoding only" in str(result)


def test_few_labels_can_be_fitted_to_a_board():
    X, _, some = readings()

    def fits(network):
        return max(layer.units for layer in network.layers) <= 8

    result = tritbm.fit(X, some, fits=fits, epochs=1, pretrain_epochs=1, verbose=False)
    assert fits(result.network)


def test_no_window_that_is_pretrained_on_shares_a_row_with_a_held_out_one(pretrained):
    ramp = np.arange(250, dtype=np.uint8)
    wear = np.where(ramp % 10, np.nan, ramp / 7)
    result = tritbm.fit(ramp, wear, window=6, pretrain_epochs=1, validation_fraction=0.2, **BRIEF)
    last_rows = result.held_out + 5
    assert last_rows.tolist() == [200, 210, 220, 230, 240]
    # The labelled windows are ten rows apart, so none of them is lost to an overlap.
    assert result.training_samples == 19
    assert set(pretrained[0].ravel()) == set(range(195)) | set(range(241, 250))


def test_a_frames_own_column_is_no_input_even_if_a_copy_of_it_was_blanked():
    X, truth, some = readings()
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "state": truth})
    result = tritbm.fit(frame, pd.Series(some, name="state"), pretrain_epochs=0, **BRIEF)
    assert (result.network.input_format.names, result.unlabelled_samples) == (("a", "b"), 240)


def test_estimators_take_minus_one_only_when_told_and_score_the_labelled_rows(capsys):
    X, truth, some = readings()
    y = np.where(np.equal(some, None), -1, truth == "worn")
    classifier = tritbm.DBNClassifier(tritbm.RBM(8, activation="relu", epochs=2), epochs=30)
    with pytest.raises(InputError, match="240 of the 300 labels are '-1'"):
        classifier.fit(X, y)
    classifier.set_params(unlabelled=-1).fit(X, y)
    assert "no label: 240" in capsys.readouterr().err
    assert repr(classifier.classes_.tolist()) == "[0, 1]"
    assert classifier.score(X, y) == np.mean(classifier.predict(X[::5]) == y[::5]) > 0.8

    wear = np.where(y < 0, np.nan, X[:, 0] - X[:, 1])
    regressor = tritbm.DBNRegressor(classifier.rbm, validation_fraction=0.2).fit(X, wear)
    assert regressor.score(X, wear) == regressor.score(X[::5], wear[::5]) > 0.8
    with pytest.raises(InputError, match="a label for each sample, but 240"):
        tritbm.RBM(4, joint=True).fit(X, some)


def test_the_commands_count_the_rows_that_have_no_label(cli):
    X, _, some = readings()
    pd.DataFrame(X, columns=["a", "b"]).assign(state=some).to_csv("d.csv", index=False, na_rep="NA")
    fit = "fit", "d.csv", "--label-column", "state", "-o", "m.tritbm", "--hidden", 8, "--epochs", 5
    assert "--unlabelled NA" in cli(*fit).refusal()
    marked = "--unlabelled", "NA", "--json"
    assert cli(*fit, "--pretrain-epochs", 1, *marked).json["unlabelled_samples"] == 240
    tuned = cli("finetune", "m.tritbm", "d.csv", "-o", "t.tritbm", "--epochs", 1, *marked).json
    assert (tuned["training_samples"], tuned["unlabelled_samples"]) == (60, 240)
    answers = cli("predict", "m.tritbm", "d.csv", "--json").json
    assert (len(answers["predictions"]), answers["unlabelled_samples"]) == (300, 240)
