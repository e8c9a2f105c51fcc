"""What float and ternary networks share, and the float network."""

import copy
import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import FrozenInstanceError, dataclass, field, fields, replace
from functools import cached_property
from math import ceil
from os import PathLike
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from tritbm.docstrings import borrows_parameters
from tritbm.encoding import InputFormat
from tritbm.errors import InputError, call, parameter
from tritbm.fixed import reference
from tritbm.fixed.plan import far_out_score
from tritbm.io import model_file
from tritbm.io.atomic import write_bytes
from tritbm.layers import BYTE, FloatLayer, LabelUnits, Layer, OutputScale
from tritbm.layers.geometry import spell_shape
from tritbm.layers.graph import check_graph, forward, is_dense_chain, require_dense
from tritbm.network.imported_decoder import split_at_codes
from tritbm.network.threshold import FALSE_ALARM, samples_needed, threshold_for
from tritbm.samples import Bytes, Floats, Integers, OutOfRange, as_bytes, row_chunks

Task = Literal["features", "classifier", "regressor", "autoencoder", "anomaly"]
ClassName = str | int | float | bool


@dataclass(eq=False, repr=False)
class Network:
    """What float and ternary networks share. Methods take raw data `X` of N samples.

    Parameters
    ----------
    classes : the name of each logit, or of each label unit.
    label_units : a joint RBM's labels. They are off while it computes features.
    threshold : an anomaly detector flags the scores above it.
    input_format : how raw data becomes bytes.
    curves : what training measured, epoch by epoch.
    held_out : the share of its data that no stage of training saw, if that is known.
    targets : the name of each number that a regressor gives.
    output_scale : turns the last layer's output into the targets' own unit, or into the range that
        it had before compression.
    density : the share of its inputs that were not zero in training or calibration, if that is
        known. A core's rate is planned for it.
    """

    layers: tuple[Layer, ...]
    decoder: tuple[Layer, ...] = ()
    classes: tuple[ClassName, ...] | None = None
    label_units: LabelUnits | None = None
    threshold: int | None = None
    input_format: InputFormat = field(default_factory=InputFormat)
    curves: Mapping[str, Sequence[float]] = field(default_factory=dict)
    held_out: float | None = None
    targets: tuple[str, ...] | None = field(default=None, kw_only=True)
    output_scale: OutputScale | None = field(default=None, kw_only=True)
    density: float | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        object.__setattr__(self, "layers", tuple(self.layers))
        object.__setattr__(self, "decoder", tuple(self.decoder))
        curves = {name: tuple(map(float, values)) for name, values in self.curves.items()}
        object.__setattr__(self, "curves", curves)
        if self.classes is not None:
            names = (c.item() if isinstance(c, np.generic) else c for c in self.classes)
            object.__setattr__(self, "classes", tuple(names))
        if self.threshold is not None:
            object.__setattr__(self, "threshold", int(self.threshold))
        if self.targets is not None:
            object.__setattr__(self, "targets", tuple(map(str, self.targets)))
        if self.density is not None and not 0 < self.density <= 1:
            raise InputError(f"the density must be above 0 and at most 1, not {self.density!r}.")
        self._check_chain()
        self._check_classes()
        self._check_outputs()
        self.input_format.check_width(self.inputs)

    def __setattr__(self, name: str, value: Any) -> None:
        # `frozen=True` would also refuse the private notes that a Pipeline leaves on its steps.
        if name in vars(self) and not name.startswith("_"):
            raise FrozenInstanceError(f"cannot change {name!r}; use dataclasses.replace")
        object.__setattr__(self, name, value)

    def _check_chain(self) -> None:
        if not self.layers:
            raise InputError("a network needs at least one layer.")
        check_graph(self.chain)
        if self.label_units is not None:
            require_dense(self.layers, "a joint RBM")
        if self.decoder and self.decoder[-1].output_size != self.inputs:
            raise InputError(f"the decoder must end in {self.inputs:,} units, one for each input.")
        if self.threshold is not None and (not self.decoder or self.threshold < 0):
            raise InputError("an anomaly detector needs a decoder, and a threshold of 0 or more.")
        if self.threshold is not None and 0 < self.far_out_score <= self.threshold:
            raise InputError(
                f"the threshold must be under {self.far_out_score:,}, or readings far outside the "
                "training range would pass as normal."
            )

    def _check_classes(self) -> None:
        named = 0 if self.classes is None else len(self.classes)
        if self.label_units is not None:
            if self.label_units.weights.shape != (named, self.outputs):
                raise InputError("the label units must join each class to each last-layer unit.")
        elif self.classes is not None and (
            named != self.outputs or not self.layers[-1].kind.linear or self.decoder
        ):
            raise InputError("a classifier must end in one identity unit for each class.")

    def _check_outputs(self) -> None:
        if self.targets is not None and (
            len(self.targets) != self.outputs or self.classes is not None or self.decoder
        ):
            raise InputError("a regressor must end in one unit for each target, with no classes.")
        if (scale := self.output_scale) is None:
            return
        if len(scale.scales) != self.outputs:
            raise InputError(f"the output scale must have {self.outputs:,} entries, one a unit.")
        keeps_order = scale.scales[0] > 0 and not np.ptp([scale.scales, scale.offsets], 1).any()
        if self.task == "classifier" and not keeps_order:
            raise InputError("a classifier's output scale must be positive, and one for all.")

    @property
    def chain(self) -> tuple[Layer, ...]:
        """The layers, and then those of any decoder."""
        return self.layers + self.decoder

    @property
    def inputs(self) -> int:
        return self.layers[0].inputs

    @property
    def outputs(self) -> int:
        return self.layers[-1].output_size

    @property
    def shape(self) -> str:
        """Such as `784-500-10`, or `32×32×3 → 15 layers → 10` if it is no dense chain."""
        if not is_dense_chain(self.layers):
            first, last = self.layers[0].geometry.input_shapes[0], self.layers[-1].output_shape
            between = f"{len(self.layers)} layers" if len(self.layers) > 1 else "1 layer"
            return f"{spell_shape(first)} → {between} → {spell_shape(last)}"
        return "-".join(str(size) for size in [self.inputs, *(a.units for a in self.layers)])

    @property
    def task(self) -> Task:
        if self.decoder:
            return "autoencoder" if self.threshold is None else "anomaly"
        if self.targets is not None:
            return "regressor"
        return "classifier" if self.classes and self.label_units is None else "features"

    @property
    def has_answers(self) -> bool:
        """Whether its last layer gives the scores of classes, or a regressor's numbers."""
        return self.task in ("classifier", "regressor")

    @property
    def far_out_score(self) -> int:
        """What a reading far outside the training range adds to an anomaly score, if anything."""
        return far_out_score(self.inputs) if self.input_format.reserves_ends else 0

    @cached_property
    def file_content(self) -> bytes:
        """What `save` writes. For a network that was opened from a file, that very file."""
        return model_file.encode({each.name: getattr(self, each.name) for each in fields(self)})

    @cached_property
    def sha256(self) -> str:
        """The SHA-256 of the file that `save` writes."""
        return hashlib.sha256(self.file_content).hexdigest()

    def save(self, path: str | PathLike[str]) -> None:
        write_bytes(path, self.file_content)

    def to_bytes(self, X: Any, out_of_range: OutOfRange = "error") -> Bytes:
        """The uint8 (N, I) that the first layer, and the hardware, take for `X`."""
        return self.input_format.to_bytes(X, self.inputs, out_of_range)

    def to_samples(self, X: Any) -> NDArray[Any]:
        """`to_bytes(X)`, or the floats themselves for a float network that takes them raw."""
        return self.input_format.to_samples(X, self.inputs)

    def input_values(self, samples: NDArray[Any]) -> Floats:
        """The float64 (N, I) that the first layer sees for what `to_samples` gave."""
        if samples.dtype != np.uint8:
            return samples.astype(np.float64)
        takes = self.layers[0].takes
        return takes.values(takes.from_bytes(samples))

    def with_density(self, samples: NDArray[Any]) -> Self:
        """A copy whose `density` is that of the uint8 `samples` (N, I), rounded up to a percent."""
        if self.input_format.raw:
            return replace(self, density=None)
        takes, parts = self.layers[0].takes, row_chunks(len(samples), self.inputs)
        lit = sum(int(np.count_nonzero(takes.from_bytes(samples[part]))) for part in parts)
        return replace(self, density=max(1, ceil(100 * lit / samples.size)) / 100)

    def on_bytes(self) -> Self:
        """The same network for data that is already encoded: it applies no scaling of its own."""
        # A shallow copy keeps the cached plans, and with them the kernels' packed codes.
        twin = copy.copy(self)
        object.__setattr__(twin, "input_format", self.input_format.encoded())
        for name in ("file_content", "sha256"):
            vars(twin).pop(name, None)
        return twin

    def transform(self, X: Any) -> Floats:
        """The last layer's output in floating point, after any `output_scale`, (N, J)."""
        return self._by_chunks(X, self.layers, lambda outputs, _: self._rescale(outputs))

    def _rescale(self, outputs: Floats) -> Floats:
        return outputs if self.output_scale is None else self.output_scale.apply(outputs)

    def predict(self, X: Any) -> NDArray[Any]:
        """Each sample's class, (N,). An anomaly detector gives −1 for an outlier, else +1.

        A regressor gives numbers in the target's own unit: (N,), or (N, J) for several targets.
        """
        if self.threshold is not None:
            return np.where(self.anomaly_scores(X) > self.threshold, -1, 1)
        if self.targets is not None:
            numbers = self._regress(X)
            return numbers[:, 0] if self.outputs == 1 else numbers
        if self.classes is None:
            raise InputError(
                "this model has no classes. Make a classifier of it with "
                f"{call('finetune', labels=...)}."
            )
        return np.asarray(np.take(self.classes, self._class_scores(X).argmax(axis=1)))

    def _regress(self, X: Any) -> Floats:
        return self.transform(X)

    def _class_scores(self, X: Any) -> NDArray[Any]:
        if self.label_units is None:
            return self.transform(X)
        *lower, top = self.layers
        log_odds = self.label_units.log_odds
        linear = FloatLayer(top.weights, top.biases, "identity")
        return self._by_chunks(X, [*lower, linear], lambda inputs, _: log_odds(inputs))

    def unrolled(self) -> Self:
        """This network with a decoder: its own, its RBMs run backwards, or its own upper half."""
        if self.decoder:
            return self
        rbms = [
            a for a in self.layers if isinstance(a, FloatLayer) and a.visible_biases is not None
        ]
        if not rbms and self._may_reconstruct:
            return replace(
                self, **split_at_codes(self.layers, self.input_format, self.output_scale)
            )
        if len(rbms) < len(self.layers) or self.task != "features":
            raise InputError(
                "this model has no decoder, so it cannot reconstruct its input. Make an "
                f"autoencoder from the float RBM with {call('finetune', ternary=True)}."
            )
        decoder = tuple(rbm.reversed() for rbm in reversed(rbms))
        return replace(self, decoder=decoder, classes=None, label_units=None)

    @property
    def _may_reconstruct(self) -> bool:
        """Whether it gives a number for each input, and nothing names them as something else."""
        is_unnamed = self.classes is None and (self.targets or ("output 1",))[0] == "output 1"
        is_alike = self.outputs == self.inputs and not self.input_format.channels_first
        return is_unnamed and is_alike and len(self.layers) > 1

    def with_threshold(
        self, normal: Any = None, false_alarm: float = FALSE_ALARM, *, threshold: int | None = None
    ) -> Self:
        """A copy that is an anomaly detector, with a new threshold.

        Parameters
        ----------
        normal : normal samples that the model was not trained on.
        false_alarm : the share of such samples that may be flagged.
        threshold : in place of both, the score above which a sample is flagged.

        Examples
        --------
        >>> rbm = FloatNetwork([FloatLayer([[0.0]], [0.0], visible_biases=[0.0])])
        >>> normal = np.uint8([[128], [129], [125], [130]])
        >>> rbm.anomaly_scores(normal).tolist(), rbm.with_threshold(normal, 0.4).threshold
        ([0, 1, 9, 4], 4)
        >>> rbm.with_threshold(threshold=0).predict(normal).tolist()
        [1, -1, -1, -1]
        """
        if (normal is None) == (threshold is None):
            raise InputError(
                f"set the threshold on {parameter('normal')} samples, or give it as "
                f"{parameter('threshold')}. Use one of the two."
            )
        network = self.unrolled()
        if threshold is None:
            scores = network.anomaly_scores(normal)
            if len(scores) < (needed := samples_needed(false_alarm)):
                raise InputError(
                    f"a false-alarm rate of {100 * false_alarm:g}% needs {needed:,} normal "
                    f"samples, but there are {len(scores):,}. Give more, or raise "
                    f"{parameter('false_alarm')}."
                )
            threshold = threshold_for(scores, false_alarm, self.far_out_score)
        return replace(network, threshold=threshold)

    def reconstruct(self, X: Any) -> Floats:
        """The input after a trip to the last layer and back, in floating point, (N, I)."""
        chain = self.unrolled().chain
        return self._by_chunks(X, chain, lambda outputs, _: outputs)

    def reconstruction_error(self, X: Any) -> float:
        """The mean of `(reconstruct(X) − X)²` over all samples and inputs, with X in 0…1."""
        chain = self.unrolled().chain

        def mean_errors(outputs: Floats, rows: NDArray[Any]) -> Floats:
            wanted = BYTE.values(rows) if rows.dtype == np.uint8 else rows
            return np.asarray(np.square(outputs - wanted).mean(axis=1))

        return float(self._by_chunks(X, chain, mean_errors).mean())

    def anomaly_scores(self, X: Any) -> Integers:
        """`Σ (reconstruction − input)²` over each sample's bytes, (N,). Higher is more unusual.

        A network that takes raw numbers has no bytes, and counts in 255ths of those numbers.
        """
        chain = self.unrolled().chain

        def raw_score(outputs: Floats, rows: NDArray[Any]) -> Integers:
            errors = np.square(BYTE.top * (outputs - self.input_values(rows))).sum(axis=1)
            return np.asarray(np.rint(errors.clip(max=2.0**62)), np.int64)

        if self.input_format.raw:
            return self._by_chunks(X, chain, raw_score)

        def score(outputs: Floats, rows: Bytes) -> Integers:
            return reference.anomaly_scores(as_bytes(outputs, "clip"), rows, self.far_out_score)

        return self.on_bytes()._by_chunks(self.to_bytes(X), chain, score)

    def _by_chunks(
        self,
        X: Any,
        layers: Sequence[Layer],
        finish: Callable[[Floats, NDArray[Any]], NDArray[Any]],
    ) -> NDArray[Any]:
        """Runs `layers` in floating point, and joins what `finish(outputs, samples)` gives.

        Only one part of the data is ever held as float64.
        """
        samples, result = self.to_samples(X), None
        for part in row_chunks(len(samples), max(layer.room for layer in layers)):
            values = forward(layers, self.input_values(samples[part]))
            finished = finish(values, samples[part])
            if result is None:
                result = np.empty((len(samples), *finished.shape[1:]), finished.dtype)
            result[part] = finished
        assert result is not None
        return result

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.shape}, {self.task}>"

    def fit(self, X: Any, y: Any = None) -> Self:
        """Does nothing: the network is frozen. With this it can be a step in a `Pipeline`."""
        return self

    def __sklearn_clone__(self) -> Self:
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags, TransformerTags

        return Tags(None, TargetTags(required=False), transformer_tags=TransformerTags())


@borrows_parameters()
@dataclass(eq=False, repr=False)
class FloatNetwork(Network):
    """A network with float weights, as it was trained or imported. It cannot be changed.

    Parameters
    ----------
    layers : `FloatLayer`s, from the input to the features, the codes or the logits.
    decoder : an autoencoder's layers, from the codes back to the input.

    Examples
    --------
    >>> layer = FloatLayer([[1.0, -1.0], [-1.0, 1.0]], [0.0, 0.0], "identity")
    >>> FloatNetwork([layer], classes=["left", "right"]).predict([[0.2, 0.9]]).tolist()
    ['right']
    """

    layers: tuple[FloatLayer, ...]
    decoder: tuple[FloatLayer, ...] = ()

    @property
    def chain(self) -> tuple[FloatLayer, ...]:
        return self.layers + self.decoder
