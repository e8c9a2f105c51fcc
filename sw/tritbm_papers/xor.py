"""Tran and d'Avila Garcez's XOR example: an RBM of 10 units, read as four rules."""

from itertools import product

import numpy as np
from matplotlib.figure import Figure

from tritbm.compression import compress
from tritbm.encoding import Column, Dataset, InputFormat
from tritbm.layers import BYTE
from tritbm.learn.examples import Examples
from tritbm.learn.rbm.pretraining import pretrain
from tritbm.learn.rbm.settings import RBMSettings
from tritbm.logic import RuleSet, confidence_rules
from tritbm.network import FloatNetwork
from tritbm.plots import plot_filters
from tritbm_papers.findings import Cell, Claim, Findings, ResultTable
from tritbm_papers.study import Study

NAMES = ("x", "y", "z")
ROWS = [(x, y, x != y) for x, y in product((False, True), repeat=2)]
PAPERS_RULES = ("¬z ← ¬x ∧ ¬y", "¬z ← x ∧ y", "z ← ¬x ∧ y", "z ← x ∧ ¬y")
RUNS = 10
TRAININGS = {"plain CD-1": False, "tritbm's default for tables": True}


def train(seed: int, conjunctive: bool) -> FloatNetwork:
    columns = InputFormat(columns=tuple(Column(name, "flag") for name in NAMES))
    data = Examples.of(Dataset(BYTE.nearest(np.array(ROWS)), input_format=columns))
    if conjunctive:
        return pretrain(data, RBMSettings(hidden=(10,), seed=seed))
    settings = RBMSettings(
        hidden=(10,),
        conjunctive=False,
        k=1,
        sample_visible=True,
        learning_rate=1.0,
        momentum=0.0,
        weight_decay=0.0,
        init_scale=0.5,
        epochs=5000,
        seed=seed,
    )
    return pretrain(data, settings)


def is_exact(network: FloatNetwork, target: str) -> bool:
    """Whether the rules for `target` are the truth table's four rows, and nothing else."""
    rules = confidence_rules(network, [target])
    found = [{**rule.conditions, rule.name: rule.value} for rule in rules]
    return len(found) == 4 and all(dict(zip(NAMES, row, strict=True)) in found for row in ROWS)


def run(study: Study) -> Findings:
    runs = study.runs or (1 if study.quick else RUNS)
    networks = {
        name: study.trials(name, train, [(seed, conjunctive) for seed in range(runs)])
        for name, conjunctive in TRAININGS.items()
    }
    exact = {
        name: {target: sum(is_exact(network, target) for network in found) for target in "zxy"}
        for name, found in networks.items()
    }
    counts = ResultTable(
        "seeds",
        "Seeds that give exactly the four right rules",
        ("training", "seeds", "target z", "target x", "target y"),
        [(name, runs, *found.values()) for name, found in exact.items()],
    )
    plain, first = exact["plain CD-1"], networks["plain CD-1"][0]
    claims = [
        Claim(
            "An RBM of 10 hidden units yields exactly the four rules of XOR.",
            plain["z"] >= 0.9 * runs,
            f"Plain CD-1 did for {plain['z']} of {runs} seeds.",
        ),
        Claim(
            "The same model answers with x or y as the target.",
            min(plain["x"], plain["y"]) >= 0.9 * runs,
            f"It did for {plain['x']} and {plain['y']} of {runs} seeds.",
        ),
    ]
    notes = [
        "Plain CD-1 has sampled visibles, a rate of 1, initial weights of 0.5·N(0, 1) and 5,000 "
        "full-batch steps. The rules and the picture are those of its seed 0.",
        "A merged rule's confidence is the sum, over its hidden units, of the two levels' product.",
    ]
    tables = [*_rule_tables(confidence_rules(first, ["z"])), counts]
    return Findings("XOR as logic rules", tables, {"xor-weights": _picture(first)}, claims, notes)


def _rule_tables(rules: RuleSet) -> list[ResultTable]:
    levels = [(1, rule.confidence, rule.text()) for rule in rules.unit_rules]
    levels += [(2, rule.confidence, rule.text(None)) for rule in rules.target_rules]
    ours = {rule.text(): rule for rule in rules}
    merged: list[tuple[Cell, ...]] = [
        (
            text if text in PAPERS_RULES else None,
            *((text, rule.confidence, ", ".join(rule.units)) if rule else (None, None, None)),
        )
        for text, rule in (dict.fromkeys(PAPERS_RULES) | ours).items()
    ]
    return [
        ResultTable("levels", "The two levels, for z", ("level", "confidence", "rule"), levels, 3),
        ResultTable("rules", "Merged", ("paper", "ours", "confidence", "hidden units"), merged, 3),
    ]


def _picture(network: FloatNetwork) -> Figure:
    figure = Figure((8, 2.2), layout="constrained")
    models = {"weights": network, "codes": compress(network)}
    for ax, (title, model) in zip(figure.subplots(1, 2), models.items(), strict=True):
        plot_filters(model, ax, units=range(network.outputs)).set_title(title)
    return figure
