"""The types from the lower layers that users meet: errors, results, and the parts of a grammar."""

from formalisms.core.errors import GrammarError, OptionError, WrigError
from formalisms.core.symbols import ANY, Key, Nonterminal, Terminal, Variable
from formalisms.core.trees import Derivation, Step, Tree
from formalisms.rig.distributions import Categorical, Once, PitmanYor, Row, Uniform, Zipf
from formalisms.rig.grammar import RIG, WRIG
from formalisms.rig.rules import Condition, Draw, Flip, Rule
from formalisms.rig.substitution import compose, ground_rules, match, substitute, substitute_rule
from formalisms.rig.voicebox import Stem, Syllables, Voice, Words
from formalisms.wcfg.grammar import WCFG
from grammar_lang.diagnostics import Diagnostic, SourceError

__all__ = [
    "ANY",
    "RIG",
    "WCFG",
    "WRIG",
    "Categorical",
    "Condition",
    "Derivation",
    "Diagnostic",
    "Draw",
    "Flip",
    "GrammarError",
    "Key",
    "Nonterminal",
    "Once",
    "OptionError",
    "PitmanYor",
    "Row",
    "Rule",
    "SourceError",
    "Stem",
    "Step",
    "Syllables",
    "Terminal",
    "Tree",
    "Uniform",
    "Variable",
    "Voice",
    "Words",
    "WrigError",
    "Zipf",
    "compose",
    "ground_rules",
    "match",
    "substitute",
    "substitute_rule",
]
