"""Reducing a grammar to a proper PCFG."""

from typing import Unpack

from formalisms.cftg.grammar import CFTG
from formalisms.cftg.tag import TAG, to_tag
from formalisms.rig.inspection import Detail
from formalisms.rig.solving import solve
from formalisms.wcfg import reduction
from formalisms.wcfg.skeletal import derivation_grammar
from wrig.api.collector import paused_collector
from wrig.api.grammar import Grammar, GrammarLike, Settings, load


def reduced(grammar: Grammar, backbone: bool = False) -> reduction.Reduction:
    if not backbone:
        hint = "`freeze` it first, or take the PCFG of its structure with `reduce --backbone`"
        grammar.require_fixed("no PCFG equals this grammar", hint)
    with grammar.explained(), paused_collector():
        return reduction.reduce(
            solve(grammar.weighted.applied(), Detail.STRUCTURE if backbone else Detail.WORDS)
        )


def reduce(
    grammar: GrammarLike, *, backbone: bool = False, derivations: bool = False, **settings: Unpack[Settings]
) -> Grammar:
    """Return the proper PCFG that gives every string the same probability, in the word order that is on.

    A tree or tuple grammar keeps its kind, and gets proper weights. With `backbone`, return the PCFG of the
    structure alone, in which each voiced preterminal yields its own name. With `derivations`, return the PCFG
    of the derivation trees, whose strings name the rules in preorder.
    """
    loaded = load(grammar, **settings)
    if loaded.reading is None:
        pcfg = reduced(loaded, backbone).grammar
        return Grammar(derivation_grammar(pcfg, range(len(pcfg.rules))) if derivations else pcfg)
    with loaded.explained(), paused_collector():
        chances = loaded.reading.rule_probabilities()
        proper = loaded.reading.reweighted(chances, "relative")
    if derivations:
        return Grammar(derivation_grammar(proper.skeleton, chances))
    return Grammar(to_tag(proper) if isinstance(loaded.model, TAG) and isinstance(proper, CFTG) else proper)
