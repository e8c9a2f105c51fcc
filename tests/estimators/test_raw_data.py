"""`RBM` and `DBN` on readings in their own units."""

import numpy as np
import pandas as pd
import pytest

import tritbm
from tritbm import DBN, RBM, InputError

QUICK = {"epochs": 30, "batch_size": 20, "activation": "relu", "verbose": False}


def readings():
    rng = np.random.default_rng(0)
    load = np.sin(np.arange(400) / 5) + rng.normal(size=400) / 10
    return pd.DataFrame({"celsius": 12 * load - 3, "pascal": 101_000 - 900 * load})


@pytest.mark.parametrize("estimator", [RBM(8, **QUICK), DBN((8, 4), **QUICK)])
@pytest.mark.parametrize("form", [pd.DataFrame, np.asarray])
def test_the_saved_model_takes_the_raw_readings_with_no_scaler(estimator, form, tmp_path):
    X = form(readings())
    features = estimator.fit_transform(X)
    estimator.save(tmp_path / "model.tritbm")
    np.testing.assert_array_equal(tritbm.load(tmp_path / "model.tritbm").transform(X), features)
    basis = np.column_stack([features, np.ones(400)])
    celsius = readings()["celsius"]
    assert np.std(basis @ np.linalg.lstsq(basis, celsius)[0] - celsius) < celsius.std() / 4


def test_missing_cells_are_refused_unless_filled():
    X = readings()
    X.loc[7, "pascal"] = np.nan
    with pytest.raises(InputError, match="fill"):
        RBM(4, **QUICK).fit(X)
    rbm = RBM(4, fill=True, **QUICK).fit(X)
    typical = X.fillna(X["pascal"].median())
    np.testing.assert_array_equal(rbm.transform(X), rbm.transform(typical))


def test_a_window_takes_the_label_of_its_last_row():
    level = np.random.default_rng(0).integers(0, 2, 600)
    rbm = RBM(16, joint=True, window=3, stride=2, epochs=100, verbose=False).fit(
        50.0 * level, level
    )
    assert rbm.transform(50.0 * level).shape == (299, 16)
    assert np.mean(rbm.network_.predict(50.0 * level) == level[2::2]) > 0.95


def test_a_masked_reading_is_missing():
    X = readings().to_numpy(copy=True)
    X[7, 0] = -999
    rbm = RBM(8, fill=True, **QUICK)
    masked = rbm.fit_transform(np.ma.masked_equal(X, -999))
    np.testing.assert_array_equal(masked, rbm.fit_transform(np.where(X == -999, np.nan, X)))
