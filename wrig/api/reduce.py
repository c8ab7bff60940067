"""Reducing a grammar to a proper PCFG."""

import logging
import math
from typing import Unpack

from formalisms.cftg.grammar import CFTG
from formalisms.cftg.tag import TAG, to_tag
from formalisms.cftg.tuples import to_mcfg
from formalisms.core.errors import GrammarError, OptionError, WrigError
from formalisms.mcfg.grammar import MCFG
from formalisms.mcfg.nesting import restricted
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


def _restricted(grammar: Grammar, well_nested: bool, max_dimension: int | None) -> Grammar:
    if max_dimension is not None and max_dimension < 1:
        raise OptionError("a dimension is at least 1")
    if grammar.reading is None or (grammar.tree_grammar and max_dimension is None):
        return grammar
    with grammar.explained(), paused_collector():
        whole = grammar.reading if isinstance(grammar.reading, MCFG) else to_mcfg(grammar.trees())
        part = restricted(whole, well_nested, max_dimension)
    if not (dropped := sum(not rule.weight for rule in part.rules)):
        return grammar
    try:
        share = math.exp((found := Grammar(part)).weighed.solved.log_inside[0])
    except GrammarError:
        raise WrigError("every derivation uses a rule that is ill-nested or too wide") from None
    left_out = f"left out {dropped:,} of {len(part.rules):,} rules"
    logging.getLogger("wrig").info(f"{left_out}; the derivations without them had probability {share:.6g}")
    return found


def reduce(
    grammar: GrammarLike,
    *,
    backbone: bool = False,
    derivations: bool = False,
    well_nested: bool = False,
    max_dimension: int | None = None,
    **settings: Unpack[Settings],
) -> Grammar:
    """Return the proper PCFG that gives every string the same probability, in the word order that is on.

    A tree or tuple grammar keeps its kind, and gets proper weights. With `backbone`, return the PCFG of the
    structure alone, in which each voiced preterminal yields its own name. With `derivations`, return the PCFG
    of the derivation trees, whose strings name the rules in preorder. `well_nested` and `max_dimension` condition
    on the derivations that use only such rules; if that leaves any out, the result is an MCFG.
    """
    loaded = _restricted(load(grammar, **settings), well_nested, max_dimension)
    if loaded.reading is None:
        pcfg = reduced(loaded, backbone).grammar
        return Grammar(derivation_grammar(pcfg, range(len(pcfg.rules))) if derivations else pcfg)
    with loaded.explained(), paused_collector():
        chances = loaded.reading.rule_probabilities()
        proper = loaded.reading.reweighted(chances, "relative")
    if derivations:
        return Grammar(derivation_grammar(proper.skeleton, chances))
    return Grammar(to_tag(proper) if isinstance(loaded.model, TAG) and isinstance(proper, CFTG) else proper)
