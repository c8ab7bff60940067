"""Which parser suits a grammar of strings."""

from contextlib import suppress
from functools import cache

from attrs import evolve

from formalisms.core.errors import Fault, GrammarError
from formalisms.parsing.batches import TooLargeError
from formalisms.parsing.context_free import ContextFree, ground_engine
from formalisms.parsing.engine import Engine
from formalisms.parsing.indexed import Indexed
from formalisms.parsing.indexed_prefixes import IndexedPrefixes
from formalisms.parsing.string_form import Spell
from formalisms.rig.grammar import WRIG
from formalisms.rig.grounding import MAX_GROUND_RULES
from formalisms.rig.inspection import Detail
from formalisms.rig.solving import solve
from formalisms.rig.weighing import Weighed
from formalisms.weighted.partition import mean_matrix

SMALL_GROUNDING = 200_000
_LINGERING = 0.999
"""The spectral radius from which the network would go round a recursion tens of thousands of times."""


def _fully_ground(weighed: Weighed, detail: Detail, spell: Spell, limit: int) -> ContextFree | Fault:
    """Return the parser of all the ground rules, or the fault of their being too many."""
    grammar = _applied(weighed)
    is_ready = weighed.backbone.is_complete and grammar is weighed.backbone.grammar
    try:
        return ground_engine(weighed if is_ready else solve(grammar, detail, limit), spell)
    except GrammarError as error:
        if error.faults[0].code != "too-large":
            raise
        return error.faults[0]


def engine_for(weighed: Weighed, detail: Detail, spell: Spell) -> Engine:
    """Ground a small grammar whole, unless a frozen process's back-off would then count as a derivation."""
    backbone = weighed.backbone
    if not backbone.grammar.frozen and isinstance(
        found := _fully_ground(weighed, detail, spell, SMALL_GROUNDING), Engine
    ):
        return found
    return Indexed(weighed, _applied(weighed), detail, spell)


def prefix_engine(engine: Indexed, spell: Spell) -> Engine:
    """Prefer the network. Grounding serves if few of too many combinations are reached, or if recursion lingers."""
    weighed, table = engine.weighed, engine.weighed.backbone.table
    ground = cache(lambda: _fully_ground(weighed, Detail.WORDS, spell, MAX_GROUND_RULES))
    means = mean_matrix(table, table.log_probabilities(weighed.solved.log_inside))
    if means.radius_is_below(_LINGERING) or not isinstance(ground(), Engine):
        with suppress(TooLargeError):
            return IndexedPrefixes(engine)
    if isinstance(found := ground(), Fault):
        hint = (
            "a prefix's probability is a sum over all the words still to come, and here over their combinations; "
            "score whole sentences, or let no nonterminal carry two large classes at once"
        )
        raise GrammarError(evolve(found, hint=hint))
    return found


def _applied(weighed: Weighed) -> WRIG:
    grammar = weighed.backbone.grammar
    is_flipped = any(flip.switch in grammar.on for rule in grammar.rules for flip in rule.flips)
    return grammar.applied() if is_flipped else grammar
