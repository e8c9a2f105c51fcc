"""What `fit` holds out, and whether its report holds on new data."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import tritbm
from tritbm.learn.fit.scoring import accuracy_interval, r2_interval

BRIEF = {"hidden": [24], "epochs": 12, "pretrain_epochs": 0, "steps": 0, "verbose": False}
FLAGS = "-o", "m.tritbm", "--label-column", "state", "--hidden", 16, "--epochs", 5


def people(count, each=30):
    """Each person has readings of their own, and a state that has nothing to do with them."""
    rng, who = np.random.default_rng(0), np.arange(count * each) % count
    X = rng.normal(size=(count, 8))[who] + rng.normal(0, 0.05, (len(who), 8))
    return X, np.where(rng.permutation(count) % 2, "ok", "worn")[who], who


def plain(rows, seed=0):
    X = np.random.default_rng(seed).normal(size=(rows, 2))
    return pd.DataFrame(X, columns=["a", "b"]).assign(state=np.where(X[:, 0] > 0.5, "worn", "ok"))


def test_independent_samples_get_wilsons_interval():
    wrong = np.arange(2000) < 300
    expected = stats.binomtest(1700, 2000).proportion_ci(method="wilson")
    assert accuracy_interval(1.0 * wrong, np.arange(2000), 2000) == pytest.approx(
        expected, abs=1e-4
    )
    perfect = accuracy_interval(np.zeros(2000), np.arange(2000), distinct=200)
    assert perfect == pytest.approx((200 / (200 + 1.96**2), 1), abs=1e-4)


def test_groups_widen_it_to_students_interval_on_their_own_scores():
    scores = np.tile([0.4, 0.45, 0.5, 0.55, 0.6], 2)
    wrong = np.hstack([np.arange(1000) >= 1000 * score for score in scores])
    expected = stats.ttest_1samp(scores, 0).confidence_interval()
    found = accuracy_interval(1.0 * wrong, np.arange(10_000) // 1000, 10_000)
    assert found == pytest.approx(expected, abs=1e-3)
    assert accuracy_interval(1.0 * wrong, np.zeros(10_000, int), 10_000) == (0, 1)


def test_the_interval_of_r2_covers_the_true_value_in_most_draws():
    rng, groups, covered = np.random.default_rng(0), np.arange(600) // 20, []
    for _ in range(300):
        errors = (rng.normal(0, 0.4, 30)[groups] + rng.normal(0, 0.3, 600))[:, None]
        y = errors + rng.normal(0, 0.75**0.5, (600, 1))
        low, high = r2_interval(errors**2 / y.var(), (y - y.mean()) ** 2 / y.var(), groups)
        covered.append(low < 0.75 < high)
    assert 0.9 < np.mean(covered) < 0.98


@pytest.mark.parametrize(("count", "folds"), [(30, 3), (100, 0)])
def test_a_state_that_only_names_the_person_scores_as_chance(count, folds):
    X, y, who = people(count, each=900 // count)
    assert tritbm.fit(X, y, **BRIEF).held_out_score.low > 0.6
    result = tritbm.fit(X, y, groups=who, **BRIEF)
    score, held = result.held_out_score, result.held_out
    assert score.low < 0.5 < score.high
    assert result.folds == folds
    assert (len(held), result.training_samples) == ((900, 900) if folds else (180, 720))
    assert set(np.bincount(who[held])) <= {0, 900 // count}
    if not folds:
        right = pd.Series(result.predict(X[held]) == y[held]).groupby(who[held]).mean()
        assert score.worst_score == right[int(score.worst_group)] == right.min()


def test_labels_that_only_run_beside_a_drift_score_as_chance():
    X = np.random.default_rng(0).normal(size=(1200, 4)).cumsum(axis=0)
    score = tritbm.fit(X, np.arange(1200) // 100 % 2, **BRIEF).held_out_score
    assert score.value < 0.7
    assert score.low < 0.5


def test_copies_do_not_raise_the_score():
    rng = np.random.default_rng(0)
    rows = rng.permutation(1000) // 5
    X, y = rng.normal(size=(200, 30))[rows], rng.integers(0, 2, 200)[rows]
    result = tritbm.fit(X, y, **BRIEF)
    assert np.mean(result.predict(X) == y) > 0.85
    assert result.held_out_score.low < 0.5 < result.held_out_score.high


@pytest.mark.parametrize("copies", [1, 6])
def test_no_row_of_a_truth_table_is_lost(copies):
    X = np.tile(np.indices((2,) * 4).reshape(4, -1).T, (copies, 1))
    y = X.sum(axis=1) % 2
    settings = {"hidden": [32, 16], "pretrain_epochs": 0, "epochs": 400 // copies, "verbose": False}
    assert (tritbm.fit(X, y, **settings).predict(X) == y).all()


def test_a_class_that_only_a_held_out_group_has_is_still_learnt():
    X, y, who = people(5)
    y = np.where(X[:, 0] > X[:5, 0][who], "ok", "worn").astype(object)
    y[4::10], X[4::10, 1] = "burnt", 9
    result = tritbm.fit(X, y, groups=who, validation_fraction=0.2, **BRIEF)
    assert (result.training_samples, result.metrics.recall[0]) == (150, 0)
    assert (result.predict(X[4::10]) == "burnt").all()


def test_rows_of_weight_0_are_as_rows_that_were_deleted():
    X = np.random.default_rng(0).normal(size=(300, 2))
    y, weights = X[:, 0] - X[:, 1], 1.0 * (np.arange(300) % 4 > 0)
    X[weights == 0], y[weights == 0] = 1e4, 32767
    weighted = tritbm.fit(X, y, sample_weight=weights, **BRIEF)
    deleted = tritbm.fit(X[weights > 0], y[weights > 0], **BRIEF)
    assert weighted.held_out_score.value == deleted.held_out_score.value > 0.9
    assert np.array_equal(weighted.predict(X[1::4]), deleted.predict(X[1::4]))
    assert np.array_equal(weighted.held_out, np.flatnonzero(weights)[deleted.held_out])


def test_the_command_names_the_groups_and_gives_the_interval(cli):
    frame = plain(240).assign(site=[f"site {n % 6}" for n in range(240)])
    frame.to_csv("d.csv", index=False)
    report = cli("fit", "d.csv", *FLAGS, "--group-column", "site").out
    commonest = f"commonest answer, ok, scores {np.mean(frame.state == 'ok'):.1%}"
    for words in "6 of 6 groups", "3 folds", "95% interval", "worst group, site", commonest:
        assert words in report
    found = cli("fit", "d.csv", *FLAGS, "--group-column", "site", "--json").json
    score = found["held_out_score"]
    assert score["low"] < score["value"] == pytest.approx(found["accuracy"])
    assert score["value"] < score["high"]
    assert tritbm.load("m.tritbm").input_format.names == ("a", "b")


def test_validation_data_takes_the_place_of_a_held_out_share(cli):
    plain(200).to_csv("d.csv", index=False)
    plain(80, seed=1).iloc[:, ::-1].to_csv("v.csv", index=False)
    own = "--validation-data", "v.csv", "--json"
    found = cli("fit", "d.csv", *FLAGS, *own).json
    assert (found["training_samples"], found["validation_samples"]) == (200, 80)
    predicted = cli("predict", "m.tritbm", "v.csv", "--json").json
    assert found["held_out_score"]["value"] == pytest.approx(predicted["accuracy"])
    tuned = cli("finetune", "m.tritbm", "d.csv", "-o", "t.tritbm", "--epochs", 1, *own).json
    assert (tuned["training_samples"], tuned["validation_samples"]) == (200, 80)
    assert "Drop one" in cli("fit", "d.csv", *FLAGS, *own[:2], "--validation", "10%").refusal()
    plain(80).replace("worn", "burnt").to_csv("v.csv", index=False)
    assert "'burnt'" in cli("fit", "d.csv", *FLAGS, *own[:2]).refusal()


def test_validation_rows_with_no_label_are_counted_and_keep_the_others_in_place(capsys):
    own = plain(9, seed=1)
    own.loc[[0, 4, 5], "state"] = None
    settings = BRIEF | {"epochs": 1, "verbose": True}
    result = tritbm.fit(plain(60), label_column="state", validation_data=own, **settings)
    assert result.held_out.tolist() == [1, 2, 3, 6, 7, 8]
    assert "Validation samples with no label, which are in no figure: 3." in capsys.readouterr().err


def test_validation_data_with_other_targets_is_refused():
    X = np.random.default_rng(0).normal(size=(60, 3))
    with pytest.raises(tritbm.InputError, match=r"has 3 target.* training data has 2"):
        tritbm.fit(X, X[:, :2], validation_data=X, validation_labels=X, **BRIEF)


def test_a_detectors_threshold_is_set_on_machines_that_it_never_saw():
    X, _, who = people(10, each=60)
    result = tritbm.fit(X, groups=who, false_alarm=0.05, hidden=[24], epochs=10, verbose=False)
    assert set(who[result.held_out]) == {8, 9}
    assert np.mean(result.predict(X[who >= 8]) == -1) <= 0.05
