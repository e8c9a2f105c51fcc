"""An RBM with the parameters, defaults and methods of scikit-learn's `BernoulliRBM`."""

from typing import Any

import numpy as np
from sklearn.utils import Tags

from tritbm.encoding.cells import is_frame
from tritbm.estimators.rbm import RBM
from tritbm.samples import Floats, OutOfRange


class BernoulliRBM(RBM):
    """Takes the place of `sklearn.neural_network.BernoulliRBM`, and can be saved and compressed.

    It learns as that class does: by persistent contrastive divergence, with no momentum and no
    weight decay. 0 and 1 are off and on in an array of any type. Training data outside 0…1 gets a
    fitted scaling, as for `RBM`, which also has more rules and kinds of unit.

    Parameters
    ----------
    n_components : the number of hidden units.
    learning_rate : the length of a step along a batch's mean update.
    batch_size : the samples in each update, and the number of persistent chains.
    n_iter, epochs : the passes over the data, under either name.
    verbose : whether to show progress on stderr.
    random_state : a seed or a `RandomState`. None gives another model each time.
    out_of_range : whether later data outside the model's range is clipped, or an "error".

    Attributes
    ----------
    components_ : ndarray of shape (J, I)
    intercept_hidden_ : ndarray of shape (J,)
    intercept_visible_ : ndarray of shape (I,)
    network_ : FloatNetwork
        All three, frozen, with the encoding of the inputs.

    Examples
    --------
    >>> X = np.array([[0, 0, 1], [1, 1, 0]])
    >>> rbm = BernoulliRBM(n_components=2, random_state=0).fit(X)
    >>> rbm.transform(X).shape, rbm.gibbs(X).shape, rbm.score_samples(X).shape
    ((2, 2), (2, 3), (2,))
    """

    rule = "pcd"
    k = 1
    momentum = 0.0
    weight_decay = 0.0
    init_scale = 0.01
    _default_n_iter = 10

    def __init__(
        self,
        n_components: int = 256,
        *,
        learning_rate: float = 0.1,
        batch_size: int = 10,
        n_iter: int = _default_n_iter,
        epochs: int | None = None,
        verbose: int = 0,
        random_state: int | np.random.RandomState | None = None,
        out_of_range: OutOfRange = "clip",
    ) -> None:
        self.n_components = n_components
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.n_iter = n_iter
        self.epochs = epochs
        self.verbose = verbose
        self.random_state = random_state
        self.out_of_range = out_of_range

    def transform(self, X: Any) -> Floats:
        """The probability that each hidden unit is on, (N, J), in float32 if `X` is."""
        features: Floats = self._layer.forward(self._values(X))
        return features.astype(np.float32) if getattr(X, "dtype", None) == np.float32 else features

    def score_samples(self, X: Any) -> Floats:
        """Each sample's log pseudo-likelihood, (N,), estimated from one of its inputs."""
        return self._estimate_likelihood(self._values(X))

    def _checked(self, X: Any, reset: bool) -> Any:
        X = super()._checked(X, reset)
        types = set(X.dtypes) if is_frame(X) else {X.dtype}
        is_bits = types == {np.dtype(np.uint8)} and X.max(axis=None) <= 1
        return X.astype(np.float32) if is_bits else X

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
