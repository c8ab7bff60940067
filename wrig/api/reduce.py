"""Reducing a grammar to a proper PCFG."""

from typing import Unpack

from formalisms.core.errors import Fault, GrammarError
from formalisms.rig.distributions import PitmanYor
from formalisms.rig.inspection import Detail
from formalisms.rig.solving import solve
from formalisms.wcfg import reduction
from wrig.api.collector import paused_collector
from wrig.api.grammar import Grammar, GrammarLike, Settings, load


def reduced(grammar: Grammar, backbone: bool = False) -> reduction.Reduction:
    model = grammar.model.applied()
    with grammar.explained(), paused_collector():
        weighed = solve(model, Detail.STRUCTURE if backbone else Detail.WORDS)
        if weighed.backbone.inspection.stateful and not backbone:
            row = next(
                k for k, row in enumerate(model.distributions) if isinstance(row.distribution, PitmanYor)
            )
            message = "a Pitman-Yor process changes as it is drawn from, so no PCFG equals this grammar"
            hint = "`freeze` it first, or take the PCFG of its structure with `reduce --backbone`"
            raise GrammarError(Fault("live-state", message, hint, (("distributions", row, "distribution"),)))
        return reduction.reduce(weighed)


def reduce(grammar: GrammarLike, *, backbone: bool = False, **settings: Unpack[Settings]) -> Grammar:
    """Return the proper PCFG that gives every string the same probability, in the word order that is on.

    With `backbone`, return the PCFG of the structure alone: each voiced preterminal yields its own name.
    """
    return Grammar(reduced(load(grammar, **settings), backbone).grammar)
