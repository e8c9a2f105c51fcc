"""What the estimators that pre-train and then back-propagate share."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np

from tritbm.encoding import Curves, InputFormat, Window, fit_inputs
from tritbm.encoding.readings import one_each
from tritbm.errors import InputError, parameter
from tritbm.estimators.base import NetworkEstimator
from tritbm.estimators.pretrainer import Pretrainer
from tritbm.estimators.rbm import RBM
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
from tritbm.samples import Bytes
from tritbm.unlabelled import Mark, as_labels, given_labels, refuse_doubtful_marks


@dataclass(eq=False, repr=False)
class Finetuned(NetworkEstimator):
    """Pre-trains a network and fine-tunes it. Each public subclass documents these parameters."""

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

    _reserves_ends: ClassVar[bool] = False

    def _fit_inputs(self, X: Any) -> tuple[InputFormat, Bytes]:
        if not isinstance(self.rbm, Network):
            cutting = {"window": self.window, "stride": self.stride, "fill": self.fill}
            cutting["contrast"] = or_default(self.contrast, getattr(self.rbm, "contrast", None))
            return fit_inputs(X, self.out_of_range, reserve_ends=self._reserves_ends, **cutting)  # type: ignore[arg-type]
        own = self.rbm.input_format.named_by(X, self.rbm.inputs)
        if Window.of(self.window, self.stride) not in (None, own.window):
            raise InputError(
                f"a trained network has its own windows. Leave out {parameter('window')}."
            )
        if self.contrast not in (None, own.contrast):
            raise InputError(
                f"a trained network reads images in its own way. Leave out {parameter('contrast')}."
            )
        own = own.reserving_ends() if self._reserves_ends else own
        return own, own.to_samples(X, self.rbm.inputs, self.out_of_range)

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
        """A sigmoid RBM suits images and other data in 0…1, but not readings, or few labels."""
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
    """An estimator that learns from labels, each of which may have a weight, or be missing."""

    unlabelled: Mark = None

    def _fit(self, X: Any, y: Any, sample_weight: Any, regress: bool) -> Self:
        """`y` has had the mark for `unlabelled` samples taken out."""
        if self.unlabelled is None:
            refuse_doubtful_marks(y, regress, getattr(self.rbm, "classes", None))
        X = self._checked(X, reset=True)
        input_format, samples = self._fit_inputs(X)
        labels, weights = (_by_sample(a, X, input_format) for a in (y, sample_weight))
        data = Examples.split(
            samples,
            labels,
            input_format,
            self.validation_fraction,
            weights=weights,
            regress=regress,
        )
        with Run(bool(self.verbose), self.checkpoint) as run:
            self.network_ = self._train(data.weighted(getattr(self, "class_weight", None)), run)
        return self

    def _scored(self, metric: Callable[..., Any], X: Any, y: Any, sample_weight: Any) -> float:
        """One of scikit-learn's metrics, over the samples that have a label."""
        network, predicted = self._network, self.predict(X)
        labels, weights = (
            _by_sample(by_row, X, network.input_format)
            for by_row in (as_labels(y, self.unlabelled), sample_weight)
        )
        check_label_count(len(labels), len(predicted))
        rows = comparable(labels, network.classes)
        if not rows.all():
            labels = given_labels(np.ma.masked_array(labels, ~rows) if labels.ndim == 1 else labels)
            weights = None if weights is None else np.asarray(weights)[rows]
        return float(metric(labels, predicted[rows], sample_weight=weights))


def _by_sample(by_row: Any, X: Any, input_format: InputFormat) -> Any:
    """A window takes the label and the weight of its last row."""
    if by_row is None or input_format.window is None:
        return by_row
    return one_each(np.asarray(by_row), "labels", len(X))[input_format.window.ends(len(X))]
