"""Puts the page together from the sections that apply."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import tritbm
from tritbm.compression import memory
from tritbm.io.any_model import network_of
from tritbm.io.atomic import PathName, write_bytes
from tritbm.layers import Convolution
from tritbm.metrics import ClassMetrics, measure
from tritbm.network import TernaryNetwork
from tritbm.plots.compression import in_bytes
from tritbm.summaries import TASK_NAMES, costs
from tritbm.text import printable
from tritbm_report import hardware, results, rules, weights
from tritbm_report.markup import TEMPLATES
from tritbm_report.portrait import Portrait, reader

_MOST_LISTED = 5
# Each gives None if it does not apply.
_SECTIONS = (
    results.confusion,
    results.predictions,
    results.anomaly_scores,
    results.reconstructions,
    results.codes,
    results.training,
    weights.filters,
    weights.scores,
    weights.memory_use,
    weights.feature_error,
    rules.rules,
    hardware.hardware,
)


def report(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    original: Any = None,
    prune: float = 0.0,
    targets: str | Sequence[str] = (),
    title: str = "Model report",
) -> "Page":
    """The page that `tritbm report` writes: results, weights, memory, rules and hardware.

    Parameters
    ----------
    model : a network, or anything else that `tritbm.compress` takes.
    X : raw data (N, I) to run it on.
    y : that data's classes or targets (N,).
    original : the float model that a ternary one came from, to show beside it.
    prune : show the model with this fraction of its hidden units dropped.
    targets : the visible units whose rules to show; by default, a joint RBM's labels.
    title : the page's heading.

    Examples
    --------
    >>> from tritbm.layers import TernaryLayer
    >>> page = report(TernaryNetwork([TernaryLayer([[1], [-1]], [2.0], [0.0])]))
    >>> page.sections
    ('filters', 'scores', 'memory', 'rules', 'hardware')
    >>> page.save("report.html")
    """
    if X is None and y is not None:
        raise tritbm.InputError("labels need the data that they belong to.")
    network, before = network_of(model), None if original is None else network_of(original)
    samples = None if X is None else reader(network, before).to_samples(X)
    y = network.input_format.by_sample(y, 0 if samples is None else len(samples))
    return Page.of(Portrait.of(network, before, samples, y, prune, targets), title)


@dataclass(frozen=True, repr=False)
class Page:
    """What `report` gives.

    Attributes
    ----------
    html : the whole page.
    sections : the name of each, which is also its anchor.
    """

    html: str
    sections: tuple[str, ...]

    @classmethod
    def of(cls, subject: Portrait, title: str, data_name: str | None = None) -> Self:
        sections = [section for build in _SECTIONS if (section := build(subject))]
        html = TEMPLATES.get_template("page.html").render(
            title=printable(title),
            introduction=printable(_introduction(subject, data_name)),
            headlines=_headlines(subject),
            sections=sections,
            version=tritbm.__version__,
            sha256=subject.model.sha256,
        )
        return cls(html, tuple(section.name for section in sections))

    def save(self, path: PathName) -> None:
        write_bytes(path, self.html.encode())

    def __repr__(self) -> str:
        return f"<Page: {', '.join(self.sections).replace('-', ' ')}>"


def _introduction(subject: Portrait, data_name: str | None) -> str:
    model, ternary = subject.model, subject.ternary
    is_ternary = isinstance(model, TernaryNetwork)
    kind = "joint RBM" if model.label_units else TASK_NAMES[model.task]
    sentences = [f"A {'ternary' if is_ternary else 'float'} {kind}."]
    if ternary is None:
        sentences.append(f"It has no ternary form, as {subject.obstacle}")
    elif not is_ternary:
        how = "calibrated on this page's data" if ternary.fidelity else "with no calibration"
        sentences.append(f"Its ternary form here is the default compression, {how}.")
    if ternary and any(layer.units < layer.original_units for layer in ternary.layers):
        sentences.append(f"The ternary figures are those after pruning to {ternary.shape}.")
    if subject.samples is not None:
        source = f" of {data_name}" if data_name else ""
        sentences.append(f"The data is {len(subject.samples):,} samples{source}.")
    return " ".join(sentences)


def _headlines(subject: Portrait) -> dict[str, str]:
    model = subject.model
    figures = {}
    if subject.answers is not None:
        found = measure(model.on_bytes(), subject.answers, subject.labels)
        if isinstance(found, ClassMetrics):
            figures["Accuracy"] = f"{found.accuracy:.2%}"
        else:
            figures["R²"] = f"{found.r2:.3f}"
    figures["Shape"] = model.shape
    if subject.ternary:
        used = memory(subject.ternary)
        trits = [a.trits for a in subject.ternary.layers if isinstance(a.geometry, Convolution)]
        shown = trits if len(trits) <= _MOST_LISTED else sorted(set(trits))
        figures["Trits a weight"] = ", ".join(map(str, shown or [1]))
        cost = costs(subject.ternary)
        figures["Products a sample"] = f"{cost['products']:,}"
        figures["Peak memory"] = in_bytes(8 * cost["peak_memory_bytes"])
        figures["Ternary weights"] = in_bytes(used.ternary_bits)
        figures["Saved against float32"] = f"{used.saved:.1%}"
    if subject.fidelity and subject.fidelity.agreement is not None:
        figures["Agrees with float"] = f"{subject.fidelity.agreement:.2%}"
    elif subject.fidelity:
        figures["Output RMSE"] = f"{subject.fidelity.rmse:.3g}"
    return figures
