"""`tritbm.fit`: reads, splits and encodes the data, finds a network, and measures it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from tritbm.encoding import Dataset, Readings
from tritbm.io.atomic import PathName
from tritbm.io.data.options import DataOptions
from tritbm.io.data.reading import read_readings
from tritbm.layers import Activation
from tritbm.learn.defaults import or_default
from tritbm.learn.examples import ClassWeight, Examples, counted
from tritbm.learn.finetune.detector import refuse_shortfall, with_alarm
from tritbm.learn.fit.result import FitResult
from tritbm.learn.fit.scoring import held_out_score
from tritbm.learn.fit.search import search
from tritbm.learn.fit.settings import FitSettings
from tritbm.learn.purpose import Purpose, choose_purpose
from tritbm.learn.run import Run
from tritbm.learn.validation import Validation, describe_splits
from tritbm.metrics import measure
from tritbm.network import TernaryNetwork
from tritbm.network.threshold import FALSE_ALARM
from tritbm.splitting import Indices
from tritbm.unlabelled import Mark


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
    groups: Any = None,
    false_alarm: float | None = None,
    validation_fraction: float | None = None,
    validation_data: Any = None,
    validation_labels: Any = None,
    hidden: int | Sequence[int] | None = None,
    activation: Activation | None = None,
    steps: int | None = None,
    trits: int | Sequence[int] | None = None,
    bits: int | None = None,
    input_bits: int | None = None,
    fan_in: int | None = None,
    dense: bool = False,
    fits: Callable[[TernaryNetwork], bool] | None = None,
    wired: bool = False,
    luts: int | None = None,
    lut_inputs: int | None = None,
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
    data : a file, a folder, a DataFrame or an array, or a list of recordings.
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
    sample_weight : how much each row counts. One of weight 0 is left out.
    groups : each row's person or machine, which is held out as a whole.
    false_alarm : the share of normal samples that a detector may flag; 0.01 if the data allows.
    validation_fraction : the share to hold out; about 0.1, or 0.2 for a detector. With few groups,
        the default is to hold out each in turn, and then learn from all.
    validation_data, validation_labels : other data to report on, in place of a held-out share.
    hidden : the units of each hidden layer.
    activation : their kind: "relu" (the default), "sigmoid" or "tanh".
    steps : the steps along each input in an extra first layer, or 0 for none. By default it is
        tried on a narrow table, unless a setting above or below gives the network's shape.
    trits : the trits of a weight, for all hidden and output layers or for each.
    bits, input_bits : the width of a hidden value and of an input, from 1 to 8.
    fan_in : the most non-zero codes of a hidden unit.
    dense : try no convolutions on a signal or a picture. `hidden` and `wired` imply it.
    fits : says whether a network is small enough. `tritbm_hw.fits_on(board)` gives it for a board.
    wired : make a model for the wired core, as large as suits the data and fits the ULX3S.
    luts : the most LUTs for that core, which implies `wired`. `tritbm_hw.wired_room(board)` gives
        them for any board.
    lut_inputs : 6 trains for the LUTs of Xilinx's and Intel's chips, which `luts` then counts. It
        implies `wired`. The default is 4.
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
        dense=dense,
        fits=fits,
        wired=wired,
        luts=luts,
        lut_inputs=lut_inputs,
        shift=shift,
        warp=warp,
        epochs=epochs,
        pretrain_epochs=pretrain_epochs,
        seed=seed,
    )
    named: dict[str, Any] = {
        "label_column": label_column,
        "unlabelled": unlabelled,
        "window": window,
        "stride": stride,
        "fill": fill or None,
        "contrast": contrast,
    }
    chosen = {name: value for name, value in named.items() if value is not None}
    options = replace(options or DataOptions(), **chosen)
    with Run(verbose, checkpoint) as run:
        options = replace(options, wants_labels=labels is None and options.find_labels)
        beside = {"labels": labels, "weights": sample_weight, "groups": groups}
        readings = read_readings(data, options, run.tell, **beside)
        validation = Validation(validation_fraction, validation_data, validation_labels, options)
        return fit_readings(readings, settings, run, validation, task, class_weight, false_alarm)


def fit_readings(
    readings: Readings,
    settings: FitSettings,
    run: Run,
    validation: Validation,
    task: Purpose | None = None,
    class_weight: ClassWeight = None,
    false_alarm: float | None = None,
) -> FitResult:
    """`fit`, for data that has been read."""
    weighed = np.arange(len(readings))[counted(readings.weights)]
    if len(weighed) < len(readings):
        run.tell(f"Left out {len(readings) - len(weighed):,} samples of weight 0.")
    labels = None if readings.labels is None else readings.labels[weighed]
    mark = validation.options.unlabelled
    task = choose_purpose(labels, task, false_alarm, run.tell, unlabelled=mark)
    detects = task == "detect"
    clipping: list[str] = []

    def encode(seen: Indices) -> Dataset:
        clipping.clear()
        dataset = readings.encode(seen, reserve_ends=detects, notify=clipping.append)
        return replace(dataset, labels=None) if detects else dataset

    whole = Examples.of(dataset := encode(weighed), regress=task == "regress")
    splits, learns_from_all = validation.splits(whole)
    data = source = whole
    if splits and not learns_from_all:
        data = whole.divided(splits[0]).encoded_apart(dataset, encode)
    elif own := validation.read(dataset, whole, run.tell):
        data, source = replace(whole, validation=own.training), own
    for notice in clipping:
        run.tell(notice)
    data = data.weighted(class_weight)
    if detects:
        false_alarm = or_default(
            false_alarm, max(FALSE_ALARM, 1 / max(len(data.validation or ()), 2))
        )
        refuse_shortfall(data, false_alarm)

    folds = list(map(data.divided, splits)) if learns_from_all else []
    winner = search(data, settings, run, folds)
    network = winner.network.with_density(data.all_inputs.samples)
    unseen = [each.validation for each in folds or [data] if each.validation]
    held = np.hstack([np.arange(0), *map(source.training.find, unseen)])
    metrics = score = None
    if false_alarm is not None:
        network = with_alarm(network, data, false_alarm)
    elif unseen:
        pairs = zip(winner.folds or [network], unseen, strict=True)
        answers = np.concatenate([model.on_bytes().predict(part.samples) for model, part in pairs])
        judged = source.training.take(held)
        metrics = measure(network.on_bytes(), answers, data.labels(judged))
        score = held_out_score(data, source, judged, answers, len(unseen))
    every_place = readings.places if source is whole else source.places
    held = np.searchsorted(every_place, np.asarray(source.training.places)[held])
    assert isinstance(network, TernaryNetwork)
    return FitResult(
        network,
        metrics,
        false_alarm,
        len(data.training),
        np.sort(held),
        winner.candidate,
        winner.epochs,
        len(whole.without_labels or ()),
        len(data.all_inputs) if winner.pretrained else 0,
        score,
        describe_splits(whole, splits, learns_from_all, readings.grouped_by),
        len(folds),
    )
