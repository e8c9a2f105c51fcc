"""The sections on a model's training, and on what it makes of the data."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from markupsafe import Markup

from tritbm import plots
from tritbm.encoding import InputFormat
from tritbm.logic import spell
from tritbm.metrics import confusion_counts
from tritbm.plots.results import stages
from tritbm.plots.tiles import image_size
from tritbm_report.markup import Section, blocks, picture
from tritbm_report.portrait import Portrait

_WEAKEST_CLASSES = 3


def training(subject: Portrait) -> Section | None:
    pictures = [
        picture(_caption(stage), partial(plots.plot_curves, subject.model, stage=stage))
        for stage in stages(subject.model)
    ]
    return Section("training", "Training", [blocks.side_by_side(*pictures)]) if pictures else None


def _caption(stage: str) -> str:
    return stage.capitalize() if stage.isprintable() else spell(stage)


def confusion(subject: Portrait) -> Section | None:
    if subject.model.classes is None or subject.labels is None:
        return None
    parts = [blocks.paragraph(_failures(subject)), _both_forms(subject, plots.plot_confusion)]
    return Section("confusion", "Where it fails", parts)


def _failures(subject: Portrait) -> str:
    """The weakest classes, each with the answer that it most often gets in its place."""
    classes = subject.model.classes or ()
    counts = confusion_counts(subject.answers, subject.labels, classes)
    mistakes = counts.copy()
    np.fill_diagonal(mistakes, 0)
    sentences = [f"It is wrong for {mistakes.sum():,} of {counts.sum():,} samples."]
    shares = (mistakes.sum(axis=1) / counts.sum(axis=1).clip(1))[: len(classes)]
    for index in np.argsort(-shares, kind="stable")[:_WEAKEST_CLASSES]:
        if shares[index]:
            name, instead = (spell(str(classes[at])) for at in (index, mistakes[index].argmax()))
            sentences.append(f"It misses {shares[index]:.1%} of {name}, most often for {instead}.")
    return " ".join(sentences)


def predictions(subject: Portrait) -> Section | None:
    if subject.model.targets is None or subject.labels is None:
        return None
    return Section("predictions", "Predictions", [_both_forms(subject, plots.plot_predictions)])


def codes(subject: Portrait) -> Section | None:
    if subject.samples is None or subject.model.outputs != 2 or subject.model.has_answers:
        return None
    return Section("codes", "2-D codes", [_both_forms(subject, plots.plot_codes)])


def _both_forms(subject: Portrait, plot: Callable[..., object]) -> Markup:
    models = {"Float model": subject.original, "Ternary model": subject.ternary}
    pictures = (
        picture(
            name, partial(plot, model.on_bytes(), subject.samples_for(model), subject.labels), 4.4
        )
        for name, model in models.items()
        if model
    )
    return Markup(blocks.side_by_side(*pictures))


def reconstructions(subject: Portrait) -> Section | None:
    size = image_size(subject.model)
    if subject.samples is None or not subject.model.decoder:
        return None
    model = replace(subject.model, input_format=InputFormat(image_size=size))
    samples = subject.samples_for(model)
    error = model.reconstruction_error(samples)
    parts = [
        blocks.paragraph(f"The mean squared error is {error:.5f} an input, with inputs in 0…1.")
    ]
    if size:
        draw = partial(plots.plot_reconstructions, model, samples)
        parts.append(picture("The first samples", draw, 1.3))
    return Section("reconstructions", "Reconstructions", parts)


def anomaly_scores(subject: Portrait) -> Section | None:
    if subject.samples is None or subject.model.threshold is None:
        return None
    text = f"A sample is flagged if its score is above {subject.model.threshold:,}."
    draw = partial(plots.plot_anomaly_scores, subject.model.on_bytes(), subject.samples)
    parts = [blocks.paragraph(text), picture("Scores of the data", draw)]
    return Section("anomaly-scores", "Anomaly scores", parts)
