"""A pre-trained network with a softmax output, as a scikit-learn classifier."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from tritbm.docstrings import borrows_parameters
from tritbm.errors import InputError
from tritbm.estimators.finetuned import Supervised
from tritbm.learn.examples import ClassWeight
from tritbm.network import TernaryNetwork
from tritbm.unlabelled import given_labels


@borrows_parameters()
@dataclass(eq=False, repr=False, kw_only=True)
class DBNClassifier(ClassifierMixin, Supervised):
    """Pre-trains RBMs, adds one unit for each class, and fine-tunes the whole.

    `X` is an array, a sparse matrix or a DataFrame, and needs no scaler. With `ternary=True`,
    `predict` gives the hardware's own classes. A setting of None is chosen from the data.

    Parameters
    ----------
    rbm : an `RBM` or a `DBN`, whose settings pre-train the network and which is left as it is. Or
        a network that is trained already, such as `tritbm.load(path)`. None gives an RBM of 500
        units for bytes and pixels, and the network that `tritbm.fit` chooses for other data,
        or if only some samples have labels.
    class_weight : "balanced" makes a rare class count as much as a common one. Or a mapping from
        classes to weights.

    Attributes
    ----------
    classes_ : the sorted classes.
    network_ : the frozen network, with its encoding and its training curves.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> classifier = DBNClassifier(ternary=True, epochs=10, verbose=False).fit(X[::2], y[::2])
    >>> classifier.score(X[1::2], y[1::2]) > 0.9
    True
    """

    class_weight: ClassWeight = None

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:  # type: ignore[override]
        """Train on `X` and its labels `y` (N,), each of which counts as `sample_weight` says.

        Each of the `groups` (N,), such as a person, is held out as a whole.
        """
        if y is None:
            raise InputError("a classifier requires y to be passed, but the target y is None.")
        labels = column_or_1d(self._labels_of(X, y), warn=True)
        present = given_labels(labels)
        check_classification_targets(present)
        self._fit(X, labels=labels, weights=sample_weight, groups=groups)
        self.classes_ = np.array(self.network_.classes, present.dtype)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's class, (N,). In a recording, that of the latest window."""
        winners = self._logits(X).argmax(axis=1)
        return np.asarray(self.classes_[winners])

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The probability of each of `classes_`, (N, C)."""
        return np.asarray(softmax(self._logits(X), axis=1))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on `X`, over the rows that have a label in `y`."""
        return self._scored(accuracy_score, X, y, sample_weight)

    def _logits(self, X: Any) -> NDArray[Any]:
        network, samples = self._on_bytes(X)
        if isinstance(network, TernaryNetwork):
            return self._by_row(X, network.output_values(network.transform_fixed(samples)))
        return self._by_row(X, network.transform(samples))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # A length of training that was set for other data may be too short for scikit-learn's.
        tags.classifier_tags.poor_score = self.epochs is not None
        return tags
