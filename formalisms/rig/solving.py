"""From a grammar to its solved backbone, in as much detail as is asked for."""

import numpy as np
from attrs import evolve

from formalisms.core.symbols import Index, Signature
from formalisms.rig.backbone import VOICED, Backbone
from formalisms.rig.grammar import WRIG
from formalisms.rig.grounding import MAX_GROUND_RULES, ground
from formalisms.rig.inspection import Detail
from formalisms.rig.speech import Speech
from formalisms.rig.weighing import Weighed, weigh


def solve(grammar: WRIG, detail: Detail = Detail.STRUCTURE, limit: int = MAX_GROUND_RULES) -> Weighed:
    """Ground and weigh a grammar. A frozen one's words are grounded only if they affect its structure."""
    backbone = ground(grammar, detail, limit)
    if grammar.frozen is not None and detail is Detail.STRUCTURE:
        if backbone.may_strand or backbone.elastic or (backbone.dynamic and grammar.weights == "absolute"):
            return solve(grammar, Detail.SETTLED, limit)
        weighed = weigh(backbone)
        return solve(grammar, Detail.SETTLED, limit) if weighed.fickle else weighed
    return weigh(
        _spoken(backbone) if detail >= Detail.WORDS and not backbone.inspection.stateful else backbone
    )


def _spoken(backbone: Backbone) -> Backbone:
    """Return the backbone with the token of each voiced rule."""
    grammar, table = backbone.grammar, backbone.table
    speech, spoken = Speech(grammar, backbone.sorts), dict[int, str]()
    batches: dict[Signature, dict[int, list[int]]] = {}
    for rule in np.flatnonzero(backbone.origin == VOICED).tolist():
        state = backbone.ground(table.lhs[rule])
        assert state is not None
        codes = [grammar.code(index) if isinstance(index, Index) else 0 for index in state.indices]
        batches.setdefault((state.name, len(codes)), {})[rule] = codes
    for signature, rules in batches.items():
        spoken.update(
            zip(rules, speech.speak(signature, np.array(list(rules.values()), np.int64)), strict=True)
        )
    emits = table.emits.copy()
    emits[list(spoken)] = list(map(bool, spoken.values()))
    return evolve(backbone, table=evolve(table, emits=emits), spoken=spoken)
