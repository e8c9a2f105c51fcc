"""An autoencoder of normal data with a threshold, as a scikit-learn outlier detector."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import OutlierMixin

from tritbm.docstrings import borrows_parameters
from tritbm.estimators.finetuned import Finetuned
from tritbm.estimators.rbm import RBM
from tritbm.learn.examples import Examples
from tritbm.learn.finetune.detector import (
    fit_detector,
    shortfall,
    warn_of_shortfall,
    with_alarm,
)
from tritbm.learn.finetune.settings import FinetuneSettings
from tritbm.learn.fit.settings import FitSettings
from tritbm.learn.run import Run
from tritbm.learn.validation import DETECTOR_SHARE
from tritbm.network import Network


@borrows_parameters()
@dataclass(eq=False, repr=False, kw_only=True)
class AnomalyDetector(OutlierMixin, Finetuned):
    """Learns to reconstruct normal data, and flags the samples that it reconstructs badly.

    `X` is an array, a sparse matrix or a DataFrame, and needs no scaler. If it gets a scaling, a
    reading far outside its training range is always flagged. A setting of None is chosen from the
    data.

    Parameters
    ----------
    rbm : an `RBM` or a `DBN`, whose settings pre-train the network and which is left as it is. Or
        a network that is trained already, such as `tritbm.load(path)`. None gives an RBM of 128
        units for bytes and pixels, and for other data the network that `tritbm.fit` chooses.
    false_alarm : the share of normal samples that may be flagged.
    ternary : train through the codes, so that the scores are the hardware's own.
    validation_fraction : the share of `X` that sets the threshold, and is never trained on.

    Attributes
    ----------
    threshold_ : `network_.anomaly_scores` above this integer are flagged.
    offset_ : its negative, as scikit-learn takes lower scores to be more unusual.
    network_ : the frozen network, with its encoding and its training curves.

    Examples
    --------
    >>> normal = np.random.default_rng(0).normal([20, 1000], [2, 10], (500, 2))
    >>> detector = AnomalyDetector(epochs=10, verbose=False).fit(normal)
    >>> detector.predict([[20, 1000], [-273, 1000]]).tolist()
    [1, -1]
    """

    false_alarm: float = 0.05
    ternary: bool = True
    validation_fraction: float = DETECTOR_SHARE

    _reserves_ends: ClassVar[bool] = True

    @property
    def threshold_(self) -> int:
        return self._network.threshold or 0

    @property
    def offset_(self) -> float:
        return -float(self.threshold_)

    def score_samples(self, X: Any) -> NDArray[np.float64]:
        """Minus each sample's squared error in bytes, (N,). Lower is more unusual."""
        network, samples = self._on_bytes(X)
        return self._by_row(X, -network.anomaly_scores(samples).astype(np.float64))

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """Negative for the samples that are flagged, (N,)."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> NDArray[np.int64]:
        """−1 for an outlier and +1 for a normal sample, (N,)."""
        network, samples = self._on_bytes(X)
        return self._by_row(X, network.predict(samples))

    def _default_rbm(self, seed: int) -> RBM:
        return RBM(128, random_state=seed)

    def _train(self, data: Examples, run: Run) -> Network:
        # What can give no detector is refused before pre-training, not after.
        shortfall(data, self.false_alarm)
        return super()._train(data, run)

    def _search(self, data: Examples, settings: FitSettings, run: Run) -> Network:
        warn_of_shortfall(data, self.false_alarm)
        return with_alarm(super()._search(data, settings, run), data, self.false_alarm)

    def _finetune(
        self, start: Network, data: Examples, settings: FinetuneSettings, run: Run
    ) -> Network:
        return fit_detector(start, data, settings, self.false_alarm, run)
