"""Which parser suits a grammar of strings."""

from formalisms.core.errors import GrammarError
from formalisms.parsing.context_free import ContextFree, ground_engine
from formalisms.parsing.engine import Engine
from formalisms.parsing.indexed import Indexed
from formalisms.parsing.string_form import Spell
from formalisms.rig.grammar import WRIG
from formalisms.rig.grounding import MAX_GROUND_RULES
from formalisms.rig.inspection import Detail
from formalisms.rig.solving import solve
from formalisms.rig.weighing import Weighed

SMALL_GROUNDING = 200_000


def fully_ground(
    weighed: Weighed, detail: Detail, spell: Spell, limit: int = MAX_GROUND_RULES
) -> ContextFree:
    """Return the parser of all the ground rules, given the grammar's solved structure."""
    grammar = _applied(weighed)
    is_ready = weighed.backbone.is_complete and grammar is weighed.backbone.grammar
    return ground_engine(weighed if is_ready else solve(grammar, detail, limit), spell)


def engine_for(weighed: Weighed, detail: Detail, spell: Spell) -> Engine:
    """Ground a small grammar whole. A frozen process's back-off would then count as a derivation of its own."""
    if not weighed.backbone.grammar.frozen:
        try:
            return fully_ground(weighed, detail, spell, SMALL_GROUNDING)
        except GrammarError as error:
            if error.faults[0].code != "too-large":
                raise
    return Indexed(
        _applied(weighed), weighed.backbone.sorts, float(weighed.solved.log_inside[0]), detail, spell
    )


def _applied(weighed: Weighed) -> WRIG:
    grammar = weighed.backbone.grammar
    is_flipped = any(flip.switch in grammar.on for rule in grammar.rules for flip in rule.flips)
    return grammar.applied() if is_flipped else grammar
