"""What a model is checked on: a share of its data, folds of it, or data of the user's own."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tritbm.encoding import Dataset
from tritbm.encoding.spelling import listed
from tritbm.errors import InputError, parameter
from tritbm.io.data.options import DataOptions
from tritbm.io.data.reading import read_data
from tritbm.learn.defaults import is_truth_table
from tritbm.learn.examples import Examples
from tritbm.notices import Notify
from tritbm.splitting import Split

DETECTOR_SHARE = 0.2
_USUAL_SHARE, _LARGEST_SHARE = 0.1, 0.2
_FEWEST_GROUPS, _MOST_SAMPLES = 20, 5000


@dataclass(frozen=True)
class Validation:
    """A `share` to hold out, or other `data` and its `labels`, which are read with `options`."""

    share: float | None = None
    data: Any = None
    labels: Any = None
    options: DataOptions = field(default_factory=DataOptions)

    def __post_init__(self) -> None:
        own, share = parameter("validation_data"), parameter("validation_fraction")
        if self.data is not None and self.share:
            raise InputError(f"{own} takes the place of {share}. Drop one of them.")
        if self.data is None and self.labels is not None:
            raise InputError(f"{parameter('validation_labels')} are those of {own}. Give that too.")

    def read(self, training: Dataset, like: Examples, notify: Notify) -> Examples | None:
        """The user's own data, if there is any, encoded as `training` is."""
        if self.data is None:
            return None
        # Files that go with the training data's rows say nothing of these.
        own = replace(self.options, labels=None, weights_file=None, groups=None, limit=None)
        own = replace(own, weight_column=None, find_labels=like.labelled)
        examples = like.alike(read_data(self.data, training, own, notify, labels=self.labels))
        if rest := examples.without_labels:
            notify(f"Validation samples with no label, which are in no figure: {len(rest):,}.")
        return examples

    def examples(self, data: Dataset, notify: Notify, regress: bool = False) -> Examples:
        """`data`, with nothing held out unless that was asked for."""
        examples = Examples.of(data, self.share or 0, regress)
        own = self.read(data, examples, notify)
        return replace(examples, validation=own.training) if own else examples

    def splits(self, data: Examples) -> tuple[list[Split], bool]:
        """How `fit` divides `data`, and whether its model must then learn from all of it."""
        if self.data is not None or self.share == 0:
            return [], False
        splitter, count = data.splitter, len(data.training)
        if not data.labelled:
            share = self.share or min(DETECTOR_SHARE, 2 * _MOST_SAMPLES / count)
            return [splitter.split(share)], False
        needs_all = is_truth_table(data.training)
        if self.share is None and (splitter.is_scarce or needs_all):
            return splitter.folds(), True
        # Enough for a figure that means something, and no more, since the rest is for learning.
        wanted = max(
            _FEWEST_GROUPS / splitter.group_count, min(_USUAL_SHARE, _MOST_SAMPLES / count)
        )
        split = splitter.split(self.share or min(wanted, _LARGEST_SHARE))
        if (classes := splitter.classes) is not None:
            needs_all |= not np.isin(classes, classes[split.training]).all()
        return [split], needs_all


def describe_splits(
    data: Examples, splits: Sequence[Split], learns_from_all: bool, grouped_by: str | None
) -> str:
    """What was held out, in words."""
    if not splits:
        return ""
    splitter, held = data.splitter, np.hstack([split.held_out for split in splits])
    if splitter.by_group:
        names = [data.group_names[n] for n in np.unique(np.asarray(splitter.groups)[held])]
        what = f"{len(names):,} of {splitter.group_count:,} groups"
        what += "" if grouped_by == "group" else f", by {grouped_by}"
        what += f" ({listed(names)})" if len(splits) == 1 else ""
    else:
        what = f"unbroken stretches of {'each class' if data.classes else 'the data'}"
    turns = f", in turn over {len(splits)} folds" if len(splits) > 1 else ""
    sentences = [f"Held out: {what}{turns}."]
    if learns_from_all:
        sentences.append("The data is too scarce to spare them, so the model then learnt from all.")
    elif lost := len(data.training) - sum(map(len, splits[0])):
        sentences.append(f"Left out for overlapping or copying them: {lost:,} samples.")
    if not splitter.by_group:
        cause = "No groups were named" if splitter.groups is None else "The groups are too few"
        sentences.append(f"{cause}, so this says nothing of a new person or machine.")
    return "\n".join(sentences)
