"""What users meet from the lower layers: errors, results, and the parts of a grammar."""

from formalisms.cftg.grammar import CFTG, TreeRule
from formalisms.cftg.tag import TAG, Constraint, Elementary, Node
from formalisms.cftg.terms import HOLE, as_term, as_tree, fill, split, substituted, term, term_text
from formalisms.core.errors import GrammarError, OptionError, WrigError
from formalisms.core.symbols import ANY, Key, Nonterminal, Terminal, Variable
from formalisms.core.trees import Derivation, Step, Tree
from formalisms.learn.signals import Signal
from formalisms.mcfg.grammar import MCFG, Child, TupleRule
from formalisms.rig.distributions import Categorical, Once, PitmanYor, Row, Uniform, Zipf
from formalisms.rig.grammar import RIG, WRIG
from formalisms.rig.rules import Condition, Draw, Flip, Rule
from formalisms.rig.substitution import compose, ground_rules, match, substitute, substitute_rule
from formalisms.rig.voicebox import Spelling, Stem, Syllables, Voice, Words
from formalisms.wcfg.grammar import WCFG
from grammar_lang.diagnostics import Diagnostic, SourceError
from grammar_lang.lint.explanations import Explanation, explain
