"""A model as rules: exact for one-bit units, else Tran and d'Avila Garcez's confidence logic."""

from tritbm.logic.counting import CountRule, InputRule, TallyRule
from tritbm.logic.exact import ExactRules
from tritbm.logic.names import spell
from tritbm.logic.patterns import Pattern, PatternRules
from tritbm.logic.rule import Agreement, Explanation, Rule, TargetRule, Vote
from tritbm.logic.ruleset import RuleSet, confidence_rules, extract_rules

__all__ = [
    "Agreement",
    "CountRule",
    "ExactRules",
    "Explanation",
    "InputRule",
    "Pattern",
    "PatternRules",
    "Rule",
    "RuleSet",
    "TallyRule",
    "TargetRule",
    "Vote",
    "confidence_rules",
    "extract_rules",
    "spell",
]
