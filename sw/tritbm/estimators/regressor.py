"""A pre-trained network with linear outputs, as a scikit-learn regressor."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags, check_array

from tritbm.docstrings import borrows_parameters
from tritbm.errors import InputError
from tritbm.estimators.finetuned import Supervised
from tritbm.learn.examples import Examples
from tritbm.unlabelled import given_labels, has_label


@borrows_parameters()
class DBNRegressor(MultiOutputMixin, RegressorMixin, Supervised):
    """Pre-trains RBMs, adds one unit for each target, and fine-tunes the whole.

    `X` is an array, a sparse matrix or a DataFrame. Neither it nor `y` needs a scaler. With
    `ternary=True`, `predict` gives the hardware's own numbers, in the target's unit. A setting of
    None is chosen from the data.

    Parameters
    ----------
    rbm : an `RBM` or a `DBN`, whose settings pre-train the network and which is left as it is. Or
        a network that is trained already, such as `tritbm.load(path)`. None gives the network that
        `tritbm.fit` chooses.

    Attributes
    ----------
    network_ : the frozen network, with its encoding and its training curves.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(20, 5, (400, 2))
    >>> y = 1000 * (X[:, 0] - X[:, 1])
    >>> regressor = DBNRegressor(ternary=True, epochs=10, verbose=False).fit(X[:300], y[:300])
    >>> regressor.score(X[300:], y[300:]) > 0.9
    True
    """

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:  # type: ignore[override]
        """Train on `X` and its targets `y`, (N,) or (N, T), weighted by `sample_weight` (N,).

        Each of the `groups` (N,), such as a person, is held out as a whole.
        """
        if y is None:
            raise InputError("a regressor requires y to be passed, but the target y is None.")
        labels = self._labels_of(X, y)
        present = check_array(
            given_labels(labels), ensure_2d=False, dtype=np.float64, input_name="y"
        )
        targets = np.full(labels.shape, np.nan)
        targets[has_label(labels)] = present
        return self._fit(X, regress=True, labels=targets, weights=sample_weight, groups=groups)

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Each row's number (N,), or its numbers (N, T). In a recording, the latest window's."""
        network, samples = self._on_bytes(X)
        return self._by_row(X, network.predict(samples))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² on `X`, over the rows that have a target in `y`."""
        return self._scored(r2_score, X, y, sample_weight)

    def _chooses_network(self, data: Examples) -> bool:
        return True

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # A length of training that was set for other data may be too short for scikit-learn's.
        tags.regressor_tags.poor_score = self.epochs is not None
        return tags
