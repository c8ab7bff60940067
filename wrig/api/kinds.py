"""Seeing a grammar of one kind as a grammar of another."""

from formalisms.cftg.grammar import CFTG
from formalisms.cftg.tuples import to_cftg, to_mcfg
from formalisms.mcfg.grammar import MCFG, from_wcfg
from wrig.api.grammar import Grammar
from wrig.api.reduce import reduced


def as_mcfg(grammar: Grammar) -> MCFG:
    model = grammar.tree_grammar or grammar.model
    if isinstance(model, CFTG):
        return to_mcfg(model)
    return model if isinstance(model, MCFG) else from_wcfg(reduced(grammar).grammar)


def as_cftg(grammar: Grammar) -> CFTG:
    """Return a tree grammar's own rules, or else rules with the same strings."""
    return grammar.tree_grammar or to_cftg(as_mcfg(grammar))
