"""The restricted Boltzmann machine, as a scikit-learn transformer."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if

from tritbm.docstrings import borrows_parameters
from tritbm.errors import InputError
from tritbm.estimators.pretrainer import Pretrainer
from tritbm.layers import BYTE, FloatLayer
from tritbm.learn.defaults import WIDEST_TABLE
from tritbm.learn.examples import Examples
from tritbm.learn.rbm.likelihood import log_conditionals
from tritbm.learn.rbm.online import OnlineRBM
from tritbm.learn.rbm.pretraining import pretrain
from tritbm.learn.rbm.settings import RBMSettings
from tritbm.learn.run import Run
from tritbm.network import FloatNetwork, Network
from tritbm.samples import Floats, as_rows


def _is_binary(rbm: "RBM") -> bool:
    hidden = rbm.hidden_activation or rbm.activation
    settings = RBMSettings(hidden_activation=hidden, visible_activation=rbm.visible_activation)
    if not (settings.hidden_kinds[0].binary and settings.sides(0, dense=False)[0].binary):
        raise AttributeError("this method needs sigmoid units on both sides.")
    return True


@borrows_parameters()
@dataclass(eq=False, repr=False)
class RBM(Pretrainer):
    """A restricted Boltzmann machine, whose hidden units are the features.

    `X` is (N, I), (N, H, W), a sparse matrix or a DataFrame. `uint8` stands for 0…255, `bool` for
    off and on, and numbers within 0…1 for themselves. Any others get a fitted scaling, which the
    model keeps, so no scaler is needed. A setting of None is chosen from the data.

    Parameters
    ----------
    n_components : the number of hidden units. None gives 500, or fewer for a small yes/no table.
    activation : the hidden units: "sigmoid", "relu" or "tanh".
    hidden_activation : the same, and overrides it. It may also be "identity".
    joint : `fit(X, y)` adds the labels to the visible units, as one softmax group.
    learning_rate : the length of a step along a batch's mean update.

    Attributes
    ----------
    components_ : ndarray of shape (J, I)
        The weights. They and the biases may be changed, and `network_` follows.
    intercept_hidden_ : ndarray of shape (J,)
    intercept_visible_ : ndarray of shape (I,)
    network_ : FloatNetwork
        All three, frozen, with the encoding of the inputs and the training curves.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if `X` was a DataFrame with named columns.

    Examples
    --------
    >>> readings = np.random.default_rng(0).normal(20, 5, size=(200, 3))
    >>> rbm = RBM(8, activation="relu", epochs=5, verbose=False).fit(readings)
    >>> rbm.components_.shape, rbm.transform(readings).shape
    ((8, 3), (200, 8))
    """

    n_components: int | None = None
    _: KW_ONLY
    joint: bool = False

    @property
    def network_(self) -> Network:
        weights = np.transpose(self.components_)
        biases: Any = self.intercept_hidden_, getattr(self, "intercept_visible_", None)
        if not hasattr(self, "_frozen"):
            self._frozen: Network = FloatNetwork((FloatLayer(weights, biases[0]),))
        layer: Any = self._frozen.layers[0]
        kept = layer.weights, layer.biases, layer.visible_biases
        if not all(np.array_equal(*pair) for pair in zip((weights, *biases), kept, strict=True)):
            layer = replace(layer, weights=weights, biases=biases[0], visible_biases=biases[1])
            self._frozen = replace(self._frozen, layers=(layer,))
            self._online: OnlineRBM | None = None
        return self._frozen

    @network_.setter
    def network_(self, network: Network) -> None:
        layer: Any = network.layers[0]
        self._frozen, self._online = network, None
        self.components_: Floats = layer.weights.copy().T
        self.intercept_hidden_: Floats = layer.biases.copy()
        self.intercept_visible_: Floats = layer.visible_biases.copy()

    @available_if(lambda rbm: not rbm.joint)  # type: ignore[untyped-decorator]
    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Learn a little more: one update for each `batch_size` samples of `X`.

        The first call settles the encoding of the inputs, so its samples should be typical.
        """
        if fitted := self.__sklearn_is_fitted__():
            network = self.network_
            samples, input_format = self._on_bytes(X)[1], network.input_format
        else:
            data = self._read(self._checked(X, reset=True))[0]
            samples, input_format = data.samples, data.input_format
        settings = replace(self._settings(self._units), seed=0)
        online = getattr(self, "_online", None)
        if online is None or online.settings != settings:
            rng = np.random.default_rng(self._generator.randint(2**31 - 1))
            online = OnlineRBM(samples, settings, self._layer if fitted else None, rng)
        self.network_ = FloatNetwork((online.learn(samples),), input_format=input_format)
        self._online = online
        return self

    @available_if(_is_binary)  # type: ignore[untyped-decorator]
    def gibbs(self, v: Any) -> NDArray[np.bool_]:
        """One step of Gibbs sampling: visible states drawn from hidden ones drawn from `v`.

        `v` is data (N, I), one sample (I,), or what an earlier step gave.
        """
        layer, draw = self._layer, self._generator.uniform
        if not (issparse(v) or np.ndim(v) > 1):
            return np.asarray(self.gibbs(np.asarray(v)[None])[0])
        is_state = isinstance(v, np.ndarray) and v.dtype == bool
        values = as_rows(v, layer.inputs) if is_state else self._values(v)
        hidden = draw(size=(len(values), layer.units)) < layer.forward(values)
        return np.asarray(draw(size=values.shape) < layer.reversed().forward(hidden))

    @available_if(_is_binary)  # type: ignore[untyped-decorator]
    def score_samples(self, X: Any) -> Floats:
        """Each sample's log pseudo-likelihood, (N,): Σ log P(one input | all the others).

        The sum is exact for up to 32 inputs. For more, it is estimated from one input a sample,
        which `random_state` picks as it does in scikit-learn.
        """
        layer, values = self._layer, self._values(X)
        if layer.inputs > WIDEST_TABLE:
            return self._estimate_likelihood(values)
        each = (np.full(len(values), index) for index in range(layer.inputs))
        return np.asarray(sum(log_conditionals(layer, values, inputs) for inputs in each))

    def _estimate_likelihood(self, values: Floats) -> Floats:
        count, width = values.shape
        inputs = check_random_state(self.random_state).randint(0, width, count)
        return np.asarray(width * log_conditionals(self._layer, values, inputs))

    def _values(self, X: Any) -> Floats:
        """`X` as the visible units see it, (N, I), but unrounded where that is the only change."""
        values = BYTE.values(self._on_bytes(X)[1])
        try:
            exact = as_rows(X, values.shape[1])
        except InputError:
            return values
        if exact.shape != values.shape:
            return values
        return np.where(np.abs(exact - values) <= 0.501 / BYTE.top, exact, values)

    @property
    def _layer(self) -> Any:
        return self._network.layers[0]

    @property
    def _generator(self) -> np.random.RandomState:
        if not hasattr(self, "random_state_"):
            self.random_state_: np.random.RandomState = check_random_state(self.random_state)
        return self.random_state_

    @property
    def _units(self) -> int | None:
        if np.ndim(self.n_components):  # type: ignore[arg-type]
            raise InputError("an RBM has one hidden layer. For a stack, use tritbm.DBN.")
        return self.n_components

    def _labels(self, y: Any) -> Any:
        if self.joint and y is None:
            raise InputError("a joint RBM requires y to be passed, but the target y is None.")
        return y if self.joint else None

    def _train(self, data: Examples, run: Run) -> FloatNetwork:
        return pretrain(data, self._settings(self._units), run)

    def __getstate__(self) -> dict[str, Any]:
        # A learner's arrays are views of each other, which a copy would part.
        return {name: v for name, v in super().__getstate__().items() if name != "_online"}
