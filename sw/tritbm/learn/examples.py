"""The data of one run: samples, what they should give, and the part that is held out."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from tritbm.encoding import Dataset, InputFormat
from tritbm.errors import InputError, parameter
from tritbm.labels import as_targets, class_indices
from tritbm.learn.units import Float32
from tritbm.splitting import Indices, Split, Splitter, apart
from tritbm.unlabelled import as_labels, given_labels, has_label

ClassWeight = Literal["balanced"] | Mapping[Any, float] | None

_FEWEST_PROBES, _MOST_PROBES = 400, 1000
_FEWEST_PATCHED, _PATCHED_VALUES = 16, 1 << 21


@dataclass(frozen=True, eq=False)
class Part:
    """Some samples, and what goes with each.

    Attributes
    ----------
    samples : bytes (N, I), or floats for an imported network that has no encoding yet.
    targets : each sample's class index (N,), or a regressor's numbers (N, T), if there are labels.
    weights : how much each sample counts (N,), if they differ.
    places, groups : each sample's place in the data, and the number of its group (N,), if known.
    """

    samples: NDArray[Any]
    targets: NDArray[Any] | None = None
    weights: Float32 | None = None
    places: Indices | None = None
    groups: Indices | None = None

    def __len__(self) -> int:
        return len(self.samples)

    def take(self, rows: Indices) -> "Part":
        arrays: Any = (None if a is None else a[rows] for a in vars(self).values())
        return Part(*arrays)

    def find(self, part: "Part") -> Indices:
        """The indices of the samples that `part` took from these."""
        assert self.places is not None and part.places is not None
        return np.searchsorted(self.places, part.places)

    def batches(self, size: int, rng: np.random.Generator) -> Iterator["Part"]:
        """Every sample once, shuffled. Sizes are evened out, so no step rests on a few samples."""
        for rows in np.array_split(rng.permutation(len(self)), self.batch_count(size)):
            yield self.take(rows)

    def batch_count(self, size: int) -> int:
        return -(-len(self) // size)

    def probe(self) -> "Part":
        """Evenly spaced samples, few enough that measuring them adds little to an epoch."""
        return self.spaced(min(max(len(self) // 50, _FEWEST_PROBES), _MOST_PROBES))

    def for_patches(self, most: int) -> "Part":
        """`spaced`, but fewer of large samples, whose patches would fill the memory."""
        return self.spaced(
            min(most, max(_FEWEST_PATCHED, _PATCHED_VALUES // self.samples.shape[1]))
        )

    def spaced(self, most: int) -> "Part":
        count = min(len(self), most)
        return self.take(np.arange(count) * len(self) // count)


@dataclass(frozen=True, eq=False)
class Examples:
    """What a network learns from, and what it is checked on. Make one with `of`.

    A classifier's has `classes`, and a regressor's has the names of its `targets`. If only some
    samples have labels, those make the two parts, and the rest are `without_labels`. The share
    `held_out` of the data is never trained on.
    """

    training: Part
    validation: Part | None = None
    classes: tuple[Any, ...] | None = None
    input_format: InputFormat = field(default_factory=InputFormat)
    targets: tuple[str, ...] | None = None
    without_labels: Part | None = None
    group_names: Sequence[str] = ()
    held_out: float = 0.0

    @classmethod
    def of(cls, data: Dataset, validation: float = 0.0, regress: bool = False) -> Self:
        """Check `data`, leave out what has no weight, and hold out the fraction `validation`.

        Its labels are classes (N,) or, with `regress`, numbers (N,) or (N, T). Some may be missing.
        """
        _check_samples(data.samples)
        (whole, rest, labels), input_format = _parts(data, regress), data.input_format
        classes = names = None
        if labels is not None and regress:
            whole = replace(whole, targets=as_targets(labels).reshape(len(whole), -1))
            names = _target_names(labels[0].size, input_format)
        elif labels is not None:
            classes, targets = _index_classes(labels)
            whole = replace(whole, targets=targets)
        examples = cls(whole, None, classes, input_format, names, rest, _group_names(data))
        return examples.divided(examples.splitter.split(validation)) if validation else examples

    def alike(self, data: Dataset) -> Self:
        """Other `data`, which is encoded as these are, with the same classes or targets."""
        if self.labelled and data.labels is None:
            raise InputError(
                f"{parameter('validation_data')} has no labels. Give it a label column, as the "
                f"training data has, or give {parameter('validation_labels')}."
            )
        part, rest, labels = _parts(data if self.labelled else replace(data, labels=None), True)
        if labels is not None and self.classes:
            part = replace(part, targets=(targets := class_indices(labels, self.classes)))
            if targets.min() < 0:
                raise InputError(
                    f"{parameter('validation_data')} has the label '{labels[targets.argmin()]}', "
                    "but the training data has none such. Add some to that, or drop these."
                )
        elif labels is not None:
            if labels[0].size != self.outputs:
                raise InputError(
                    f"{parameter('validation_data')} has {labels[0].size:,} target(s) a sample, "
                    f"but the training data has {self.outputs:,}. Give it the same ones."
                )
            part = replace(part, targets=as_targets(labels).reshape(len(part), -1))
        names = _group_names(data)
        return type(self)(part, None, self.classes, self.input_format, self.targets, rest, names)

    @cached_property
    def splitter(self) -> Splitter:
        """Of the training part."""
        part, window = self.training, self.input_format.window
        classes, targets = (part.targets, None) if self.classes else (None, part.targets)
        overlap = window.overlap if window else 0
        return Splitter(part.samples, classes, part.groups, part.places, overlap, targets)

    def divided(self, split: Split) -> Self:
        """Two new parts, taken from the present training part."""
        (seen, unseen), rest = map(self.training.take, split), self.without_labels
        if rest:
            assert rest.places is not None and unseen.places is not None
            is_free = apart(rest.places, unseen.places, self.splitter.overlap)
            if self.splitter.by_group:
                is_free &= ~np.isin(np.asarray(rest.groups), np.asarray(unseen.groups))
            rest = rest.take(np.flatnonzero(is_free))
        share = len(unseen) / (len(self.training) + len(self.without_labels or ()))
        return replace(self, training=seen, validation=unseen, without_labels=rest, held_out=share)

    def with_samples(
        self, convert: Callable[[NDArray[Any]], Any], input_format: InputFormat
    ) -> Self:
        """The same examples, with `convert(samples)` in place of each part's samples."""
        return self._with_parts(lambda part: convert(part.samples), input_format)

    def encoded_apart(self, data: Dataset, encode: Callable[[Indices], Dataset]) -> Self:
        """Under an encoding in which the held-out samples have no say.

        These are from `data`. `encode` gives that again, fitted to the samples at some indices.
        """
        if self.validation is None:
            return self
        every_place = _places(data)
        again = encode(np.searchsorted(every_place, self.places))
        return self._with_parts(
            lambda part: again.samples[np.searchsorted(every_place, np.asarray(part.places))],
            again.input_format,
        )

    def _with_parts(self, samples_of: Callable[[Part], Any], input_format: InputFormat) -> Self:
        parts = self.parts | ({"without_labels": rest} if (rest := self.without_labels) else {})
        parts = {name: replace(a, samples=samples_of(a)) for name, a in parts.items()}
        return replace(self, **parts, input_format=input_format)  # type: ignore[arg-type]

    def weighted(self, class_weight: ClassWeight) -> Self:
        """With each sample's weight multiplied by its class's. "balanced" evens the classes out."""
        if class_weight is None:
            return self
        if not self.classes:
            raise InputError(f"{parameter('class_weight')} is for classifiers. Leave it out.")
        factors = _class_factors(class_weight, self.classes, self.training)

        def weigh(part: Part) -> Part:
            own = 1 if part.weights is None else part.weights
            return replace(part, weights=(own * factors[part.targets]).astype(np.float32))

        return replace(self, **{name: weigh(a) for name, a in self.parts.items()})  # type: ignore[arg-type]

    @property
    def inputs(self) -> int:
        return int(self.training.samples.shape[1])

    @property
    def outputs(self) -> int:
        """The number of classes or targets."""
        return len(self.classes or self.targets or ())

    @property
    def places(self) -> Indices:
        """The rising places of the samples that may be learnt from, with labels or without."""
        parts = filter(None, (self.training, self.without_labels))
        return np.sort(np.hstack([np.asarray(part.places) for part in parts]))

    @property
    def has_few_labels(self) -> bool:
        """Whether most of the samples that it learns from have no label."""
        return len(self.without_labels or ()) > len(self.training)

    @property
    def labelled(self) -> bool:
        return self.training.targets is not None

    @property
    def parts(self) -> dict[str, Part]:
        """The training part, and the validation part if there is one, by name."""
        held_out = {} if self.validation is None else {"validation": self.validation}
        return {"training": self.training, **held_out}

    def labels(self, part: Part) -> NDArray[Any]:
        """What a perfect model's `predict` would give for a labelled `part`."""
        assert part.targets is not None
        if self.classes:
            return np.asarray(np.asarray(self.classes)[part.targets])
        return part.targets[:, 0] if part.targets.shape[1] == 1 else part.targets

    @cached_property
    def all_inputs(self) -> Part:
        """The samples that may be learnt from, whether or not they have labels."""
        samples, rest = self.training.samples, self.without_labels
        return Part(np.vstack([samples, rest.samples]) if rest else samples)

    def unlabelled(self) -> "Examples":
        validation = None if self.validation is None else Part(self.validation.samples)
        return Examples(
            self.all_inputs, validation, None, self.input_format, held_out=self.held_out
        )


def counted(weights: NDArray[Any] | None) -> Indices | slice:
    """The samples that have a say in anything. With none, `Examples.of` gives the error."""
    return np.flatnonzero(weights) if weights is not None and weights.any() else slice(None)


def _parts(data: Dataset, regress: bool) -> tuple[Part, Part | None, NDArray[Any] | None]:
    """The samples that have weight, with labels and without, and the labels of the former."""
    count, labels = len(data.samples), None if data.labels is None else as_labels(data.labels)
    groups = None if data.groups is None else np.unique(data.groups.astype(str), False, True)[1]
    whole = Part(data.samples, None, _weights(data.weights), _places(data), groups)
    counts = np.ones(count, bool) if whole.weights is None else whole.weights > 0
    rest = None
    if labels is not None:
        if labels.ndim > 2 or not (regress or labels.size == count):
            raise InputError(
                f"the labels have shape {labels.shape}. Give one label for each sample."
            )
        rest = whole.take(np.flatnonzero(counts & ~has_label(labels)))
        labels, counts = given_labels(labels[counts]), counts & has_label(labels)
    return whole if counts.all() else whole.take(np.flatnonzero(counts)), rest or None, labels


def _places(data: Dataset) -> Indices:
    return np.arange(len(data.samples)) if data.places is None else data.places


def _group_names(data: Dataset) -> Sequence[str]:
    return () if data.groups is None else np.unique(data.groups.astype(str)).tolist()


def _check_samples(samples: NDArray[Any]) -> None:
    if samples.size == 0:
        raise InputError(f"there is nothing to train on: the data has shape {samples.shape}.")
    if samples.dtype == np.uint8 and samples.max() == 1:
        raise InputError(
            "the data's largest byte is 1, but uint8 runs from 0 to 255, so every input would be "
            "nearly off. If 1 means on, pass X.astype(bool) or X * 255."
        )


def _index_classes(values: NDArray[Any]) -> tuple[tuple[Any, ...], Indices]:
    """The sorted classes, and each label's index among them."""
    if values.dtype.kind == "f" and not (np.isfinite(values) & (values == np.rint(values))).all():
        raise InputError("the labels include infinity or fractions. Give whole numbers or names.")
    try:
        classes, targets = np.unique(values.ravel(), return_inverse=True)
    except TypeError:
        raise InputError(
            "the labels mix names and numbers. Give each class a name, or each a number."
        ) from None
    if len(classes) == 1:
        raise InputError(f"the labels name only 1 class, {classes[0]}. Give two or more.")
    return tuple(classes.tolist()), targets


def _target_names(count: int, input_format: InputFormat) -> tuple[str, ...]:
    if count == 1:
        return (input_format.label_column or "target",)
    return tuple(f"target {number}" for number in range(1, count + 1))


def _weights(weights: NDArray[Any] | None) -> Float32 | None:
    """Only their ratios matter, so they are brought to a mean of 1."""
    if weights is None:
        return None
    if not weights.any():
        raise InputError("the samples' weights are all zero, so there is nothing to train on.")
    return np.asarray(weights / weights[weights > 0].mean(), np.float32)


def _class_factors(class_weight: ClassWeight, classes: Sequence[Any], part: Part) -> NDArray[Any]:
    assert part.targets is not None
    totals = np.bincount(part.targets, part.weights, len(classes))
    if class_weight == "balanced":
        return np.asarray(totals.mean() / np.where(totals > 0, totals, totals.max()))
    if not isinstance(class_weight, Mapping):
        raise InputError(
            f"{parameter('class_weight')} must be 'balanced', or map classes to their weights, "
            f"not {class_weight!r}."
        )
    factors = np.ones(len(classes))
    for name, factor in class_weight.items():
        (index,) = class_indices([name], classes)
        factors[index] = factor
    if not (np.isfinite(factors).all() and factors.min() >= 0 and factors @ totals > 0):
        raise InputError("each class's weight must be a number of 0 or more, and some above 0.")
    return factors
