"""The section that reads a model as logic."""

import unicodedata
from collections.abc import Sequence
from functools import partial

from markupsafe import Markup

from tritbm import plots
from tritbm.logic import PatternRules, Rule, RuleSet, spell
from tritbm.logic.rule import AGREEMENT_HEADS
from tritbm.plots.tiles import image_size
from tritbm.text import printable
from tritbm_report.markup import Section, blocks, picture
from tritbm_report.portrait import Portrait

_RULES_SHOWN = 10
_RULE_WIDTH = 90
_MOST_DRAWN_CLASSES = 40


def rules(subject: Portrait) -> Section:
    found = subject.rules
    if isinstance(found, str):
        return Section("rules", "Rules", [blocks.paragraph(f"None are shown, as {found}")])
    if isinstance(found, PatternRules):
        return Section("rules", "Patterns", [blocks.listing(printable(found.text(_RULES_SHOWN)))])
    if found.targets:
        names = ", ".join(_isolated(spell(target.name)) for target in found.targets)
        lists = _listing(f"For {names}", found.rules)
    else:
        layers = enumerate(found.layer_rules, start=1)
        lists = [part for number, layer in layers for part in _listing(f"Layer {number}", layer)]
    lists += _agreement(found, subject)
    if (drawn := _class_pictures(found)) is not None:
        lists = [blocks.side_by_side(drawn, blocks.stacked(*lists))]
    hint = blocks.code("tritbm rules")
    text = blocks.paragraph(
        "The most confident rules. ", hint, " lists them all, and applies them."
    )
    return Section("rules", "Rules", [text, *lists])


def _class_pictures(found: RuleSet) -> Markup | None:
    model, labels = found.visible.network, found.visible.labels
    size = image_size(model)
    # A fine-tuned classifier's units are strokes and blots, which picture no class.
    if not (size and labels and model.label_units) or len(labels.units) > _MOST_DRAWN_CLASSES:
        return None
    height = 0.2 + 0.72 * len(labels.units) * min(2, size.height / size.width)
    caption = "The six units that speak most strongly for each class"
    return picture(caption, partial(plots.plot_rules, model), height)


def _listing(title: str, found: Sequence[Rule]) -> list[Markup]:
    shown = found[:_RULES_SHOWN]
    rows = ((f"{r.confidence:.3f}", blocks.code(r.text(_RULE_WIDTH, _isolated))) for r in shown)
    heading = blocks.heading(f"{title}: {len(shown):,} of {len(found):,} rules")
    return [heading, blocks.table(["Confidence", "Rule"], rows, "rules")]


def _agreement(found: RuleSet, subject: Portrait) -> list[Markup]:
    if subject.samples is None or not found.targets:
        return []
    agreement = found.agreement(found.facts(subject.samples_for(subject.model), subject.labels))
    # A column for each target, as a row of six figures is too wide for a phone.
    heads, *rows = zip(AGREEMENT_HEADS, *(one.cells() for one in agreement.values()), strict=True)
    return [blocks.heading("Agreement on the data"), blocks.table(heads, rows)]


def _isolated(text: str) -> str:
    """Stops a name in a right-to-left script from changing places with its neighbours."""
    is_right_to_left = any(unicodedata.bidirectional(c) in ("R", "AL", "AN") for c in text)
    return (
        f"\N{LEFT-TO-RIGHT ISOLATE}{text}\N{POP DIRECTIONAL ISOLATE}" if is_right_to_left else text
    )
