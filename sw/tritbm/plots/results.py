"""How training went, and what a model makes of data."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm, to_rgba
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from tritbm.errors import InputError
from tritbm.io.any_model import network_of
from tritbm.labels import as_targets, check_label_count, labelled_pairs
from tritbm.metrics import confusion_counts, regression_metrics
from tritbm.network import Network
from tritbm.plots.style import BLUE, ORANGE, add_legend, axes, label, name_ticks
from tritbm.unlabelled import as_labels, has_label

_MOST_COUNTED_CLASSES = 12
_MOST_NAMED_CLASSES = 40
_MOST_POINTS = 5000


def stages(network: Network) -> list[str]:
    """The stages of training that left curves, such as `layer 1` and `fine-tuning`."""
    return list(dict.fromkeys(name.partition(": ")[0] for name in network.curves))


def plot_curves(model: Any, ax: Axes | None = None, *, stage: str | None = None) -> Axes:
    """What one `stage` of training measured in each epoch. By default, the last stage."""
    network = network_of(model)
    known = stages(network)
    if not known or stage not in (None, *known):
        raise InputError(f"the model has training curves for {', '.join(known) or 'no stage'}.")
    stage, ax = stage or known[-1], axes(ax)
    lines, texts = [], []
    for name, values in network.curves.items():
        if name.partition(": ")[0] == stage:
            texts.append(name.partition(": ")[2] or name)
            colour = ORANGE if "validation" in name else BLUE
            style = "o-" if len(values) < 20 else "-"
            lines += ax.plot(range(1, len(values) + 1), values, style, ms=3, color=colour)
    add_legend(ax, lines, texts)
    ax.set_xlabel("epoch")
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    if all(text.endswith("accuracy") for text in texts):
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    return ax


def plot_confusion(model: Any, X: Any, y: Any, ax: Axes | None = None) -> Axes:
    """How often each label of `y` (N,) gets each class. Labels that are no class share a row."""
    network = network_of(model)
    if network.classes is None:
        raise InputError("a confusion matrix needs a model with classes.")
    classes, size = network.classes, len(network.classes)
    answers = network.predict(X)
    counts = confusion_counts(answers, network.input_format.by_sample(y, len(answers)), classes)

    # The square root keeps the few mistakes visible beside the diagonal.
    ax, shade = axes(ax), PowerNorm(0.5, 0, counts.max())
    ax.imshow(counts, cmap="Blues", norm=shade, interpolation="none")
    if size <= _MOST_COUNTED_CLASSES:
        for row, column in np.argwhere(counts):
            count = counts[row, column]
            colour = "white" if shade(count) > 0.6 else "black"
            ax.text(column, row, str(count), ha="center", va="center", size="x-small", color=colour)
    if size <= _MOST_NAMED_CLASSES:
        is_long = max(len(label(name)) for name in classes) * size > 36
        name_ticks(ax.xaxis, range(size), classes, rotation=90 if is_long else 0)
        name_ticks(ax.yaxis, range(len(counts)), [*classes, "(other)"][: len(counts)])
    ax.set(xlabel="predicted", ylabel="label", frame_on=False)
    total = counts.sum()
    ax.set_title(f"{counts.trace() / total:.2%} of {total:,} right", fontsize="medium")
    return ax


def plot_predictions(model: Any, X: Any, y: Any, ax: Axes | None = None) -> Axes:
    """A regressor's answers for up to 5,000 samples, against the true values `y` (N,).

    Of several targets, (N, J), it shows the first, and their mean R².
    """
    network = network_of(model)
    if network.targets is None:
        raise InputError("predictions are drawn for a regressor. For classes, see plot_confusion.")
    answers = network.predict(X)
    y = network.input_format.by_sample(y, len(answers))
    predicted, actual = map(as_targets, labelled_pairs(answers, y))
    r2 = regression_metrics(predicted, actual, network.targets).r2
    actual, predicted = (each.reshape(len(each), -1)[:, 0] for each in (actual, predicted))
    step, ax = max(1, -(-len(actual) // _MOST_POINTS)), axes(ax)
    ax.scatter(actual[::step], predicted[::step], s=6, color=BLUE, linewidths=0, rasterized=True)
    ax.axline((actual[0], actual[0]), slope=1, color=ORANGE)
    ax.set(xlabel="label", ylabel="predicted")
    ax.set_title(f"R² {r2:.4f} on {len(actual):,} samples", fontsize="medium")
    return ax


def plot_codes(model: Any, X: Any, y: Any = None, ax: Axes | None = None) -> Axes:
    """Where a model with two outputs puts up to 5,000 samples, coloured by their labels `y`."""
    network = network_of(model)
    if network.outputs != 2:
        raise InputError(f"2-D codes need a model with 2 outputs, not {network.outputs:,}.")
    samples = network.to_samples(X)
    step = max(1, -(-len(samples) // _MOST_POINTS))
    codes, ax = network.on_bytes().transform(samples[::step]), axes(ax)
    y = network.input_format.by_sample(y, len(samples))
    labels = np.zeros(len(samples)) if y is None else as_labels(y).ravel()
    check_label_count(len(labels), len(samples))
    known = has_label(labels[::step])
    names, groups = np.unique(labels[::step][known], return_inverse=True)
    palette = colormaps["tab10" if len(names) <= 10 else "tab20"]
    size = float(np.clip(20_000 / len(codes), 4, 20))
    colours = np.tile(to_rgba("lightgrey"), (len(codes), 1))
    colours[known] = palette(groups % palette.N)
    ax.scatter(codes[:, 0], codes[:, 1], s=size, c=colours, linewidths=0, rasterized=True)
    if 1 < len(names) <= palette.N:
        dots = [ax.scatter([], [], s=20, color=palette(index)) for index in range(len(names))]
        texts = [label(name) for name in names]
        add_legend(ax, dots, texts, loc="center left", bbox_to_anchor=(1, 0.5), handletextpad=0)
    ax.set(xlabel="code 1", ylabel="code 2")
    return ax


def plot_anomaly_scores(model: Any, X: Any, ax: Axes | None = None) -> Axes:
    """A histogram of the samples' anomaly scores, with a detector's threshold."""
    network, ax = network_of(model), axes(ax)
    scores = network.anomaly_scores(X)
    # A far-out reading's bit would squeeze every other score into one bar.
    ax.hist(scores % network.far_out_score if network.far_out_score else scores, 50, color=BLUE)
    if network.threshold is not None:
        flagged = np.mean(scores > network.threshold)
        ax.axvline(network.threshold, color=ORANGE)
        ax.set_title(f"{flagged:.2%} of {len(scores):,} above the threshold", fontsize="medium")
    ax.set(xlabel="anomaly score", ylabel="samples")
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    return ax
