"""What the estimators that train a network share: reading data, seeding, and saving."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from tritbm.encoding import Dataset, ValueRange
from tritbm.encoding.applying import are_recordings
from tritbm.encoding.cells import is_frame
from tritbm.encoding.ranges import UNIT_RANGE
from tritbm.io.atomic import PathName
from tritbm.io.data.options import DataOptions
from tritbm.io.data.reading import read_readings
from tritbm.learn.examples import Examples, counted
from tritbm.learn.run import Run
from tritbm.network import Network
from tritbm.samples import Bytes, OutOfRange, as_array
from tritbm.splitting import Indices


class NetworkHolder(BaseEstimator):
    """An estimator whose fitted state is one frozen network, `network_`."""

    network_: Network
    out_of_range: OutOfRange

    def save(self, path: PathName) -> None:
        """Write the network as a model file, for `tritbm.load` and the command line."""
        self._network.save(path)

    @property
    def _network(self) -> Network:
        check_is_fitted(self, "network_")
        return self.network_

    @property
    def _range_rule(self) -> OutOfRange:
        return self.out_of_range

    def _on_bytes(self, X: Any) -> tuple[Network, Bytes]:
        """The fitted network as it takes bytes, and `X` as those bytes."""
        network = self._network
        samples = network.to_bytes(self._checked(X, reset=False), self._range_rule)
        return network.on_bytes(), samples

    def _checked(self, X: Any, reset: bool) -> Any:
        """`X` after scikit-learn's checks of shape and names. Its values are checked later."""
        flat = X
        if self._are_recordings(X):
            self._checked(X[0], reset)
            return X
        if not is_frame(X):
            # scikit-learn would drop the mask, and keep what it hides.
            X = as_array(X) if np.ma.is_masked(X) else X
            if getattr(self, "window", None) and np.ndim(X) == 1:
                X = np.reshape(np.asarray(X), (-1, 1))
            X = check_array(X, accept_sparse="csr", allow_nd=True, ensure_all_finite=False)
            flat = X if X.ndim == 2 else X.reshape(len(X), -1)
        validate_data(self, flat, reset=reset, skip_check_array=True)
        return X

    def _are_recordings(self, X: Any) -> bool:
        return bool(getattr(self, "window", None)) and are_recordings(X, None, windowed=True)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "network_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.three_d_array = True
        tags.input_tags.allow_nan = bool(getattr(self, "fill", False))
        return tags


@dataclass(eq=False, repr=False, kw_only=True)
class NetworkEstimator(NetworkHolder, ABC):
    """An estimator that trains its network.

    Parameters
    ----------
    window : `X` is a recording with a row for each moment, and a sample is this many rows.
    stride : the rows from one window's start to the next one's. None gives 1.
    fill : put a column's usual value in place of NaN, which is otherwise an error.
    contrast : even out the lighting of images (N, H, W), over squares of this odd width.
    validation_fraction : the share of samples held out, and measured in `network_.curves`.
    checkpoint : a file from which an interrupted `fit` resumes. It is deleted on success.
    verbose : whether to show progress on stderr.
    out_of_range : whether a model with no scaling should "clip" later data, or raise an "error".
    random_state : one seed gives one model.
    """

    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | tuple[float, ...] | None = None
    weight_decay: float | None = None
    window: int | None = None
    stride: int | None = None
    fill: bool = False
    contrast: int | None = None
    validation_fraction: float = 0.0
    checkpoint: PathName | None = None
    verbose: bool | int = True
    out_of_range: OutOfRange = "error"
    random_state: int | np.random.RandomState | None = 0

    # An RBM reads values in 0…1 as probabilities, so it keeps them as they are.
    _kept_ranges: ClassVar[Sequence[ValueRange]] = (UNIT_RANGE,)
    _reserves_ends: ClassVar[bool] = False

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Train on `X`. Each of the `groups` (N,), such as a person, is held out as a whole."""
        return self._fit(X, labels=self._labels(y), groups=groups)

    def _fit(self, X: Any, regress: bool = False, **by_row: Any) -> Self:
        data = self._examples(self._checked(X, reset=True), regress, **by_row)
        with Run(bool(self.verbose), self.checkpoint) as run:
            self.network_ = self._train(data.weighted(getattr(self, "class_weight", None)), run)
        return self

    @abstractmethod
    def _train(self, data: Examples, run: Run) -> Network: ...

    def _examples(self, X: Any, regress: bool = False, **by_row: Any) -> Examples:
        """`X` under a new encoding, with its labels, weights and groups."""
        dataset, encode = self._read(X, **by_row)
        return Examples.of(dataset, self.validation_fraction, regress).encoded_apart(
            dataset, encode
        )

    def _read(self, X: Any, **by_row: Any) -> tuple[Dataset, Callable[[Indices], Dataset]]:
        """All of `X`, and what encodes it again by the samples at some indices."""
        readings = read_readings(X, self._options(), **by_row)
        encode = partial(readings.encode, keep=self._kept_ranges, reserve_ends=self._reserves_ends)
        return encode(np.arange(len(readings))[counted(readings.weights)]), encode

    def _options(self) -> DataOptions:
        cutting = {name: getattr(self, name) for name in ("window", "stride", "fill", "contrast")}
        return DataOptions(find_labels=False, all_inputs=True, **cutting)

    def _labels(self, y: Any) -> Any:
        return None

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))


class NetworkTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, NetworkEstimator):
    """An estimator whose output is its network's last layer."""

    def transform(self, X: Any) -> NDArray[np.floating[Any]]:
        """The last layer's outputs, (N, J)."""
        network, samples = self._on_bytes(X)
        return network.transform(samples)

    def score(self, X: Any, y: Any = None) -> float:
        """Minus the reconstruction error, so that a parameter search can maximise it."""
        network, samples = self._on_bytes(X)
        return -network.reconstruction_error(samples)

    @property
    def _n_features_out(self) -> int:
        return self._network.outputs
