"""Which parser suits a grammar of strings."""

from contextlib import suppress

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

SMALL_GROUNDING = 200_000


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
    """Indices with too many combinations may yet have few that can be reached, which grounding finds."""
    with suppress(TooLargeError):
        return IndexedPrefixes(engine)
    if isinstance(found := _fully_ground(engine.weighed, Detail.WORDS, spell, MAX_GROUND_RULES), Fault):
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
