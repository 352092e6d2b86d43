"""The `flows` rules of the policy file, and the globs and groups with which any key names things."""

from agentleak_guards.rules.flow import ANY_ORIGIN, Flow, Place, Standing
from agentleak_guards.rules.globs import Matcher, as_glob, expand, matcher
from agentleak_guards.rules.rule import Rule, compile_rule
from agentleak_guards.rules.settings import KEYS, RuleSettings
from agentleak_guards.rules.writing import allowing_rule, in_braces, in_yaml

__all__ = [
    "ANY_ORIGIN",
    "KEYS",
    "Flow",
    "Matcher",
    "Place",
    "Rule",
    "RuleSettings",
    "Standing",
    "allowing_rule",
    "as_glob",
    "compile_rule",
    "expand",
    "in_braces",
    "in_yaml",
    "matcher",
]
