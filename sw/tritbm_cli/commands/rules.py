"""`tritbm rules`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from tritbm.errors import InputError
from tritbm.logic import (
    ExactRules,
    Explanation,
    PatternRules,
    Rule,
    RuleSet,
    TargetRule,
    extract_rules,
    spell,
)
from tritbm.logic.counting import CountRule, InputRule, TallyRule
from tritbm.logic.rule import AGREEMENT_HEADS, SCREEN_WIDTH, joined
from tritbm.logic.ruleset import Facts
from tritbm.metrics import measure
from tritbm.text import table
from tritbm_cli.arguments import positive_int
from tritbm_cli.loading import add_data_options, load_data
from tritbm_cli.models import add_model_argument, load_model
from tritbm_cli.outcome import Outcome, note

_RULES_BESIDE_DATA = 20
_VOTES_SHOWN = 5


def add_arguments(parser: ArgumentParser) -> None:
    add_model_argument(parser)
    parser.add_argument(
        "--target",
        action="append",
        default=[],
        metavar="NAME",
        help="make rules for this visible unit, categorical column, or `label`; may be repeated",
    )
    parser.add_argument(
        "--data", type=Path, help="apply the rules: infer the targets, and measure agreement"
    )
    parser.add_argument(
        "--explain",
        type=positive_int,
        metavar="N",
        help="show which rules decided sample N of the data, counting from 1",
    )
    parser.add_argument(
        "--top", type=positive_int, metavar="N", help="print only the N most confident of each kind"
    )
    parser.add_argument("--full", action="store_true", help="do not shorten long rules")
    add_data_options(parser, labels=True)


def run(args: Namespace) -> Outcome:
    if not args.data and (args.explain or args.labels):
        raise InputError(f"--{'explain' if args.explain else 'labels'} needs --data.")
    rules = extract_rules(load_model(args), args.target)
    width = None if args.full else SCREEN_WIDTH
    if isinstance(rules, PatternRules):
        if args.data:
            raise InputError("patterns are only listed. To apply them, use `tritbm predict`.")
        return Outcome(rules.to_json(), rules.text(args.top))
    if isinstance(rules, ExactRules):
        return _exact(args, rules, width)
    if args.data and not args.target:
        raise InputError("--data needs something to infer. Name it with --target.")
    # A large model's rules take seconds to spell out, so only the wanted form is made.
    data = rules.to_json() if args.json else {}
    if not args.data:
        sections = _two_levels if args.target else _layers
        return Outcome(data, "" if args.json else "\n\n".join(sections(rules, args.top, width)))

    facts = _read_facts(args, rules)
    _check_sample(args, len(facts.samples))
    inferred, agreement = rules.infer(facts), rules.agreement(facts)
    data |= {"inferred": inferred, "agreement": {k: asdict(v) for k, v in agreement.items()}}
    parts = [_section("Rules", rules.rules, args.top or _RULES_BESIDE_DATA, width)]
    if args.explain:
        explained = rules.explain(facts, index=args.explain - 1)
        data["explanation"] = {name: _explanation_json(why) for name, why in explained.items()}
        most = args.top or _VOTES_SHOWN
        parts = [f"Sample {args.explain:,}: {why.text(most, width)}" for why in explained.values()]
    elif any(found.with_data is None for found in agreement.values()):
        parts.append(_answers(inferred))
    parts.append(table([AGREEMENT_HEADS, *(found.cells() for found in agreement.values())]))
    return Outcome(data, "\n\n".join(parts))


def _exact(args: Namespace, rules: ExactRules, width: int | None) -> Outcome:
    network, data = rules.network, rules.to_json() if args.json else {}
    top = args.top or (_RULES_BESIDE_DATA if args.data else None)
    layers = {f"Layer {number}": layer for number, layer in enumerate(rules.layers, start=1)}
    totals = "Votes: the most win, or the first of equals" if network.classes else "Outputs"
    sections: dict[str, Sequence[InputRule | CountRule | TallyRule]]
    sections = {"Input bits": rules.inputs, **layers, totals: rules.tallies}
    parts = [
        "\n".join([_title(title, found, top), *(rule.text(width) for rule in found[:top])])
        for title, found in sections.items()
        if found
    ]
    if (scale := network.output_scale) is not None:
        data["output_scale"] = {"scales": scale.scales, "offsets": scale.offsets}
        pairs = zip(scale.scales, scale.offsets, strict=True)
        parts.append("In the targets' units: " + ", ".join(f"× {a:.7g} {b:+.7g}" for a, b in pairs))
    if not args.data:
        return Outcome(data, "\n\n".join(parts))

    found = load_data(args, args.data, network)
    answers = data["inferred"] = rules.answers(found.samples)
    if args.explain:
        _check_sample(args, len(answers))
        truths = rules.truths(found.samples[args.explain - 1 : args.explain])
        on = [name for name, truth in truths.items() if truth.item()]
        tallies = {rule.name: np.ravel(rule.total(truths)).item() for rule in rules.tallies}
        data["explanation"] = {"on": on, "tallies": tallies}
        parts = [f"Sample {args.explain:,} turns on: {joined([*map(spell, on)], ', ', width, str)}"]
        parts.append(table([("output", "total"), *((spell(a), b) for a, b in tallies.items())]))
    if network.classes or network.targets:
        same = answers == network.on_bytes().predict(found.samples)
        data["with_model"] = share = float(same.mean())
        parts.append(f"The rules give the model's answer for {share:.2%} of the samples.")
        if found.labels is not None:
            metrics = measure(network, answers, found.labels)
            data |= metrics.to_json()
            parts.append(str(metrics))
    return Outcome(data, "\n\n".join(parts))


def _check_sample(args: Namespace, count: int) -> None:
    if args.explain and args.explain > count:
        raise InputError(f"--explain {args.explain} is past the {count:,} samples of {args.data}.")


def _read_facts(args: Namespace, rules: RuleSet) -> Facts:
    """The data, whose targets may be absent or blank, as they are what a user wants to know."""
    whole, partial = rules.visible.network, rules.conditions_only
    try:
        data = load_data(args, args.data, whole)
    except InputError as error:
        if partial is whole:
            raise
        try:
            data = load_data(args, args.data, partial)
        except InputError:
            # Named columns are read one by one, so that second error is the one to mend.
            if whole.input_format.columns:
                raise
            raise error from None
        note(f"The answers are not compared with the data, as {error}")
    return rules.facts(data.samples, data.labels)


def _layers(rules: RuleSet, top: int | None, width: int | None) -> list[str]:
    layers = rules.layer_rules
    titles = (
        [f"Layer {number}" for number in range(1, len(layers) + 1)] if layers[1:] else ["Rules"]
    )
    return [_section(title, found, top, width) for title, found in zip(titles, layers, strict=True)]


def _two_levels(rules: RuleSet, top: int | None, width: int | None) -> list[str]:
    return [
        _section(
            "Level 1: hidden units from the other visible units", rules.unit_rules, top, width
        ),
        _section("Level 2: targets and hidden units", rules.target_rules, None, width),
        _section("Merged", rules.rules, top, width),
    ]


def _section(
    title: str, rules: Sequence[Rule | TargetRule], top: int | None, width: int | None
) -> str:
    lines = (f"{rule.confidence:10.3f}  {rule.text(width)}" for rule in rules[:top])
    return "\n".join([_title(title, rules, top), "confidence  rule", *lines])


def _title(title: str, rules: Sequence[object], top: int | None) -> str:
    shown = f"{top:,} of " if top and top < len(rules) else ""
    return f"{title} ({shown}{len(rules):,})"


def _answers(inferred: dict[str, Any]) -> str:
    columns = [
        ["yes" if answer else "no" for answer in answers]
        if answers.dtype == bool
        else [spell(str(answer)) for answer in answers.tolist()]
        for answers in inferred.values()
    ]
    rows = ((number, *row) for number, row in enumerate(zip(*columns, strict=True), start=1))
    return table([("sample", *map(spell, inferred)), *rows])


def _explanation_json(why: Explanation) -> dict[str, Any]:
    sides = {
        side: [vote.rule.to_json() | {"share": vote.share, "unmet": vote.unmet} for vote in votes]
        for side, votes in (("votes", why.votes), ("objections", why.objections))
    }
    return {"answer": why.answer, "exact": why.exact, **sides}
