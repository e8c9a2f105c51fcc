"""What the estimators that pre-train and then back-propagate share."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from tritbm.encoding import Curves, ValueRange, Window
from tritbm.errors import InputError, parameter
from tritbm.estimators.base import NetworkEstimator
from tritbm.estimators.pretrainer import Pretrainer
from tritbm.estimators.rbm import RBM
from tritbm.io.data.options import DataOptions
from tritbm.io.data.reading import read_data
from tritbm.labels import check_label_count, comparable
from tritbm.learn.backprop.distortion import Distortion
from tritbm.learn.defaults import or_default
from tritbm.learn.examples import Examples
from tritbm.learn.finetune.finetuning import finetune
from tritbm.learn.finetune.settings import FinetuneSettings
from tritbm.learn.fit.result import say_use
from tritbm.learn.fit.search import search
from tritbm.learn.fit.settings import FitSettings
from tritbm.learn.run import Run
from tritbm.network import Network
from tritbm.unlabelled import Mark, as_labels, given_labels, refuse_doubtful_marks


@dataclass(eq=False, repr=False)
class Finetuned(NetworkEstimator):
    """Pre-trains a network and fine-tunes it.

    Parameters
    ----------
    ternary : train through the codes, so that `network_` is a `TernaryNetwork`.
    trits : the trits of a weight, for all layers or for each. It implies `ternary`.
    bits, input_bits : the width of a hidden value and of an input, 1 to 8. They imply it too.
    fan_in : the most non-zero codes of a hidden unit, reached by gradual pruning. So does this.
    pull : how firmly the codes are held in place by the end of training through them.
    epochs : the passes over the data in fine-tuning.
    batch_size : the samples in each update.
    learning_rate : Adam's first rate, which falls to 0 along half a cosine.
    output_boost : the last layer learns so many times as fast as the others.
    weight_decay : the pull of each weight towards 0, as in AdamW.
    dropout : the share of hidden units that each update leaves out.
    noise : is added to each input in training, as a share of its standard deviation.
    shift, warp : move images by up to this many pixels, and bend them by up to this fraction.
    """

    rbm: Pretrainer | Network | None = None
    _: KW_ONLY
    ternary: bool = False
    trits: int | Sequence[int] | None = None
    bits: int | None = None
    input_bits: int | None = None
    fan_in: int | None = None
    pull: float | None = None
    output_boost: float | None = None
    dropout: float | None = None
    noise: float | None = None
    shift: int = 0
    warp: float = 0.0

    _kept_ranges: ClassVar[Sequence[ValueRange]] = ()

    def _options(self) -> DataOptions:
        contrast = or_default(self.contrast, getattr(self.rbm, "contrast", None))
        return replace(super()._options(), contrast=contrast)

    def _examples(self, X: Any, regress: bool = False, **by_row: Any) -> Examples:
        start = self.rbm
        if not isinstance(start, Network):
            return super()._examples(X, regress, **by_row)
        own = start.input_format
        if Window.of(self.window, self.stride) not in (None, own.window):
            raise InputError(
                f"a trained network has its own windows. Leave out {parameter('window')}."
            )
        if self.contrast not in (None, own.contrast):
            raise InputError(
                f"a trained network reads images in its own way. Leave out {parameter('contrast')}."
            )
        own = own.reserving_ends() if self._reserves_ends else own
        reader: Network = start
        reader = replace(reader, input_format=own, threshold=None)
        if self.out_of_range == "clip" and own.by_type and getattr(X, "dtype", None) != np.uint8:
            X = X.clip(0, 1) if isinstance(X, np.ndarray) else X
        data = read_data(X, reader, DataOptions(find_labels=False, all_inputs=True), **by_row)
        return Examples.of(data, self.validation_fraction, regress)

    def _by_row(self, X: Any, answers: NDArray[Any]) -> NDArray[Any]:
        """Scorers need an answer for each row of a recording, so each takes the latest window's."""
        window = self._network.input_format.window
        lengths = list(map(len, X if self._are_recordings(X) else [X])) if window else []
        if window is None or len(answers) != sum(map(window.count, lengths)):
            return answers
        has_news = np.hstack([np.isin(np.arange(n), [0, *window.ends(n)[1:]]) for n in lengths])
        return np.asarray(answers[has_news.cumsum() - 1])

    def _train(self, data: Examples, run: Run) -> Network:
        settings = FinetuneSettings.read_from(self, seed=self._seed())
        # Shifts that the data cannot take are refused before pre-training, not after.
        Distortion.of(data, settings.shift, settings.warp)
        if self.rbm is None and self._chooses_network(data):
            return self._search(data, FitSettings.read_from(self, seed=settings.seed), run)
        network = self._finetune(self._pretrained(data, run, settings.seed), data, settings, run)
        if (rest := data.without_labels) and isinstance(self.rbm, Network):
            run.tell(f"Samples with no label: {len(rest):,}. They took no part in fine-tuning.")
        elif rest:
            run.tell(say_use(len(rest), pretrained=True))
        return network

    def _chooses_network(self, data: Examples) -> bool:
        """A sigmoid RBM suits bytes and pixels, but not readings, or few labels."""
        is_scaled = isinstance(data.input_format.scaling, Curves)
        return is_scaled or bool(data.input_format.window or data.without_labels)

    def _search(self, data: Examples, settings: FitSettings, run: Run) -> Network:
        winner = search(data, settings, run)
        if data.without_labels:
            run.tell(say_use(len(data.without_labels), winner.pretrained))
        return winner.network

    def _finetune(
        self, start: Network, data: Examples, settings: FinetuneSettings, run: Run
    ) -> Network:
        return finetune(start, data, settings, run)

    def _default_rbm(self, seed: int) -> RBM:
        return RBM(random_state=seed)

    def _pretrained(self, data: Examples, run: Run, seed: int) -> Network:
        rbm = self._default_rbm(seed) if self.rbm is None else self.rbm
        if isinstance(rbm, Network):
            return rbm
        if not isinstance(rbm, Pretrainer):
            raise InputError(f"rbm must be a tritbm.RBM, a tritbm.DBN or a network, not {rbm!r}.")
        joint = getattr(rbm, "joint", False) and data.classes
        return rbm._train(data if joint else data.unlabelled(), run)


@dataclass(eq=False, repr=False, kw_only=True)
class Supervised(Finetuned):
    """An estimator that learns from labels, each of which may have a weight, or be missing.

    Parameters
    ----------
    unlabelled : a label that means none, such as scikit-learn's -1. NaN, None and empty text always
        do, and "blank" says that nothing else does. Such samples are used for pre-training.
    """

    unlabelled: Mark = None

    def _fit(self, X: Any, regress: bool = False, **by_row: Any) -> Self:
        """The labels are from `_labels_of`."""
        if self.unlabelled is None:
            refuse_doubtful_marks(by_row["labels"], regress, getattr(self.rbm, "classes", None))
        return super()._fit(X, regress, **by_row)

    def _labels_of(self, X: Any, y: Any) -> NDArray[Any]:
        by_recording = self._are_recordings(X) and isinstance(y, list) and np.ndim(y[0])
        return as_labels(np.concatenate(y) if by_recording else y, self.unlabelled)

    def _scored(self, metric: Callable[..., Any], X: Any, y: Any, sample_weight: Any) -> float:
        """One of scikit-learn's metrics, over the samples that have a label."""
        network, samples = self._on_bytes(X)
        predicted = network.predict(samples)
        labels, weights = self._labels_of(X, y), sample_weight
        if self._network.input_format.window:
            cut = read_data(X, self._network, self._options(), labels=labels, weights=weights)
            labels, weights = np.asarray(cut.labels), cut.weights
        check_label_count(len(labels), len(predicted))
        rows = comparable(labels, network.classes)
        if not rows.all():
            labels = given_labels(np.ma.masked_array(labels, ~rows) if labels.ndim == 1 else labels)
            weights = None if weights is None else np.asarray(weights)[rows]
        return float(metric(labels, predicted[rows], sample_weight=weights))
