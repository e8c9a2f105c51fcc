"""`tritbm.fit`: reads, splits and encodes the data, finds a network, and measures it."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from tritbm.encoding import Readings
from tritbm.encoding.cells import is_frame
from tritbm.encoding.readings import as_weights, one_each
from tritbm.errors import InputError, parameter
from tritbm.io.atomic import PathName
from tritbm.io.data.options import DataOptions
from tritbm.io.data.reading import read_readings
from tritbm.layers import Activation
from tritbm.learn.defaults import or_default
from tritbm.learn.examples import ClassWeight, Examples, index_classes
from tritbm.learn.finetune.detector import HELD_OUT, refuse_shortfall, with_alarm
from tritbm.learn.fit.result import FitResult
from tritbm.learn.fit.search import search
from tritbm.learn.fit.settings import FitSettings
from tritbm.learn.holding_out import apart, hold_out
from tritbm.learn.purpose import Purpose, choose_purpose
from tritbm.learn.run import Run
from tritbm.metrics import measure
from tritbm.network import TernaryNetwork
from tritbm.network.threshold import FALSE_ALARM
from tritbm.notices import Notify
from tritbm.unlabelled import Mark, as_labels, given_labels, has_label

_USUAL_SHARE, _LARGEST_SHARE = 0.1, 0.2
_FEWEST_HELD_OUT, _MOST_HELD_OUT = 20, 5000
_FOR_ARRAYS_TOO: dict[str, Any] = {
    name: getattr(DataOptions(), name)
    for name in ("window", "stride", "fill", "contrast", "unlabelled")
}


def fit(
    data: Any,
    labels: Any = None,
    *,
    task: Literal["classify", "regress", "detect"] | None = None,
    label_column: str | None = None,
    unlabelled: Mark = None,
    window: int | None = None,
    stride: int | None = None,
    fill: bool = False,
    contrast: int | None = None,
    options: DataOptions | None = None,
    class_weight: ClassWeight = None,
    sample_weight: Any = None,
    false_alarm: float | None = None,
    validation_fraction: float | None = None,
    hidden: int | Sequence[int] | None = None,
    activation: Activation | None = None,
    steps: int | None = None,
    trits: int | Sequence[int] | None = None,
    bits: int | None = None,
    input_bits: int | None = None,
    fan_in: int | None = None,
    wired: bool = False,
    luts: int | None = None,
    shift: int = 0,
    warp: float = 0.0,
    epochs: int | None = None,
    pretrain_epochs: int | None = None,
    seed: int = 0,
    checkpoint: PathName | None = None,
    verbose: bool = True,
) -> FitResult:
    """Makes a ternary classifier, regressor or anomaly detector from raw data.

    It fits an encoding, pre-trains, fine-tunes through the codes, and measures the result on
    samples that it held out. A setting of None is chosen from the data.

    Parameters
    ----------
    data : a file or a folder of images, a DataFrame, or an array with a row for each sample.
    labels : classes or numbers, one for each row, or a file of them. With none: a detector.
        A row whose label is NaN, None or blank is used for the encoding and for pre-training.
    task : "classify", "regress" or "detect", where the labels do not settle it.
    label_column : the column of a table or a DataFrame that holds the labels.
    unlabelled : a label that means none too, such as -1. "blank" says that there is no such mark.
    window, stride : cut a recording into samples of `window` rows, one every `stride` rows.
    fill : put a column's usual value in place of a missing cell, which is otherwise an error.
    contrast : even out images' lighting, over squares of this odd width.
    options : any other `DataOptions`, for a file or a DataFrame.
    class_weight : "balanced" makes a rare class count as much as a common one. Or a mapping from
        classes to weights.
    sample_weight : how much each row counts.
    false_alarm : the share of normal samples that a detector may flag; 0.01 if the data allows.
    validation_fraction : the share to hold out; about 0.1, or 0.2 for a detector.
    hidden : the units of each hidden layer.
    activation : their kind: "relu" (the default), "sigmoid" or "tanh".
    steps : the steps along each input in an extra first layer, or 0 for none. By default it is
        tried on a narrow table, unless a setting above or below gives the network's shape.
    trits : the trits of a weight, for all hidden and output layers or for each.
    bits, input_bits : the width of a hidden value and of an input, from 1 to 8.
    fan_in : the most non-zero codes of a hidden unit.
    wired : make a model for the wired core, as large as suits the data and fits the ULX3S.
    luts : the most LUTs for that core, which implies `wired`. `tritbm_hw.wired_room(board)` gives
        them for any board.
    shift, warp : move training images by up to so many pixels, and bend them by this fraction.
    epochs : fine-tune for this many passes, and do not stop by itself.
    pretrain_epochs : the passes of each hidden layer as an RBM, or 0 for a random start.
    seed : one seed gives one model.
    checkpoint : a file from which an interrupted run resumes. It is deleted on success.
    verbose : whether to show progress, and how the data was read, on stderr.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> result = fit(X, y, hidden=[16], epochs=40, verbose=False)
    >>> result.network.shape, result.predict(X[[0, -10]]).tolist()
    ('4-16-3', [0, 2])
    """
    settings = FitSettings(
        hidden=None if hidden is None else np.ravel(hidden).tolist(),
        activation=activation,
        steps=steps,
        trits=trits,
        bits=bits,
        input_bits=input_bits,
        fan_in=fan_in,
        wired=wired,
        luts=luts,
        shift=shift,
        warp=warp,
        epochs=epochs,
        pretrain_epochs=pretrain_epochs,
        seed=seed,
    )
    named: dict[str, Any] = {
        "label_column": label_column,
        "window": window,
        "stride": stride,
        "fill": fill or None,
    }
    named |= {"contrast": contrast, "unlabelled": unlabelled}
    chosen = {name: value for name, value in named.items() if value is not None}
    options = replace(options or DataOptions(), **chosen)
    with Run(verbose, checkpoint) as run:
        readings = _read(data, labels, sample_weight, options, run.tell)
        purpose = task, class_weight, false_alarm, validation_fraction
        return fit_readings(readings, settings, run, *purpose, options.unlabelled)


def fit_readings(
    readings: Readings,
    settings: FitSettings,
    run: Run,
    task: Purpose | None = None,
    class_weight: ClassWeight = None,
    false_alarm: float | None = None,
    validation_fraction: float | None = None,
    unlabelled: Mark = None,
) -> FitResult:
    """`fit`, for data that has been read, with any mark for `unlabelled` samples taken out."""
    task = choose_purpose(readings.labels, task, false_alarm, run.tell, unlabelled=unlabelled)
    labels = None if task == "detect" else readings.labels
    everything = np.arange(len(readings))
    places = everything if labels is None else everything[has_label(labels)]
    share = or_default(validation_fraction, _share(len(places), task))
    training, held_out = np.arange(len(places)), np.arange(0)
    if share:
        classes = None
        if task == "classify":
            _, classes = index_classes(given_labels(labels), len(places))
        training, held_out = hold_out(len(places), share, readings.window, classes, places=places)

    seen = apart(everything, places[held_out], readings.window)
    dataset = readings.encode(seen, reserve_ends=task == "detect", notify=run.tell)
    data = Examples.split(
        dataset.samples,
        labels,
        dataset.input_format,
        weights=dataset.weights,
        regress=task == "regress",
    )
    data = (data.divided(training, held_out) if share else data).weighted(class_weight)
    if task == "detect":
        false_alarm = or_default(false_alarm, max(FALSE_ALARM, 1 / max(len(held_out), 2)))
        refuse_shortfall(data, false_alarm)

    winner = search(data, settings, run)
    network, metrics = winner.network.with_density(data.all_inputs.samples), None
    if false_alarm is not None:
        network = with_alarm(network, data, false_alarm)
    elif unseen := data.validation:
        metrics = measure(network, network.on_bytes().predict(unseen.samples), data.labels(unseen))
    assert isinstance(network, TernaryNetwork)
    return FitResult(
        network,
        metrics,
        false_alarm,
        len(training),
        places[held_out],
        winner.candidate,
        winner.epochs,
        len(everything) - len(places),
        len(data.all_inputs) if winner.pretrained else 0,
    )


def _share(count: int, task: Purpose) -> float:
    """Enough for a figure that means something, and no more, since the rest is for learning."""
    if task == "detect":
        return min(HELD_OUT, 2 * _MOST_HELD_OUT / count)
    wanted = np.clip(_USUAL_SHARE * count, _FEWEST_HELD_OUT, _MOST_HELD_OUT)
    return min(_LARGEST_SHARE, float(wanted) / count)


def _read(data: Any, labels: Any, weights: Any, options: DataOptions, notify: Notify) -> Readings:
    if is_frame(data) and (column := _own_column(data, labels, options.unlabelled)):
        options = replace(options, label_column=column)
        whole = isinstance(labels, str) or has_label(as_labels(labels, options.unlabelled)).all()
        labels = None if whole else labels
    elif isinstance(labels, str | os.PathLike):
        options, labels = replace(options, labels=labels), None
    if isinstance(data, str | os.PathLike) or is_frame(data):
        wanted = labels is None and options.find_labels
        options = replace(options, find_labels=wanted, wants_labels=wanted)
        readings = read_readings(data, options, notify)
    elif replace(options, **_FOR_ARRAYS_TOO) == DataOptions():
        data = np.reshape(data, (-1, 1)) if np.ndim(data) == 1 else data
        readings = Readings.of(
            data, None, None, options.window, options.stride, options.fill, options.contrast
        )
    else:
        raise InputError(
            f"{parameter('label_column')}, {parameter('options')} and a file of labels describe a "
            "file or a DataFrame. With an array, pass the labels as an array too."
        )

    recording, rows = readings.recording, len(readings.recording.samples)
    if labels is not None:
        labels = one_each(as_labels(labels, options.unlabelled), "labels", rows)
        recording = replace(recording, labels=labels)
    if weights is not None:
        weights = as_weights(one_each(np.asarray(weights), "weights", rows), "sample_weight")
        recording = replace(recording, weights=weights)
    return replace(readings, recording=recording)


def _own_column(frame: Any, labels: Any, unlabelled: Mark) -> str | None:
    """The column that `labels` names or is. Among the inputs, it would give the answer away."""
    if labels is None or isinstance(labels, str | os.PathLike):
        return labels if isinstance(labels, str) and labels in frame.columns else None
    values = as_labels(labels, unlabelled)
    present = has_label(values)
    equal = [str(name) for name, column in frame.items() if _are_equal(column, values, present)]
    if (name := getattr(labels, "name", None)) is not None:
        return str(name) if str(name) in equal else None
    if equal:
        raise InputError(
            f"the labels equal the column {equal[0]!r}. If they are that column, use "
            f"{parameter('label_column', equal[0])}. If it is a true input, pass the labels as a "
            "Series of another name."
        )
    return None


def _are_equal(column: Any, labels: NDArray[Any], present: NDArray[np.bool_]) -> bool:
    """Wherever there is a label. Those of a column may have been blanked out in a copy."""
    if labels.shape != column.shape or not present.any():
        return False
    return np.array_equal(column.to_numpy(object, na_value=None)[present], labels[present])
