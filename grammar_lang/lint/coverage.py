"""Ground nonterminals and keys that can be reached, and that nothing matches."""

from collections.abc import Iterator
from itertools import islice, product

import numpy as np

from formalisms.core.errors import Fault
from formalisms.core.symbols import Index, Key, Variable
from formalisms.rig.backbone import Backbone, Ground
from formalisms.rig.grammar import WRIG, uncovered_key
from formalisms.rig.patterns import PatternIndex
from formalisms.rig.substitution import match, substitute
from formalisms.rig.weighing import callers, dead_end, lowest_stuck
from grammar_lang.lint.setting import Setting

_MOST_CASES = 10_000


def is_unmatched(backbone: Backbone, state: Ground) -> bool:
    rules, symbol = backbone.grammar.rules, state.symbol
    patterns = (rules[number].lhs.indices for number in backbone.inspection.rules[symbol.signature])
    return not PatternIndex(enumerate(patterns)).matches(state.indices)


def uncovered_nonterminals(setting: Setting) -> Iterator[Fault]:
    backbone, grammar = setting.backbone, setting.backbone.grammar
    defined = grammar.defined
    gaps: dict[object, dict[str, int]] = {}
    for number in lowest_stuck(backbone.table, setting.log_inside).tolist():
        state = backbone.ground(number)
        if state and state.symbol.signature in defined and is_unmatched(backbone, state):
            gaps.setdefault(state.symbol.signature, {}).setdefault(str(state.symbol), number)
    for found in gaps.values():
        example, others = next(iter(found)), f", nor {len(found) - 1:,} more like it" * (len(found) > 1)
        message = f"no rule or voice matches `{example}`{others}, so derivations that reach it are lost"
        places = callers(backbone, np.array(list(found.values())))
        yield Fault("uncovered-nonterminal", message, f"add a rule or a voice for `{example}`", places)


def dynamic_dead_ends(setting: Setting) -> Iterator[Fault]:
    backbone = setting.backbone
    for state, example in backbone.strands.items() if backbone.inspection.stateful else ():
        yield dead_end(example, callers(backbone, np.array([state])))


def _gap(grammar: WRIG, key: Key) -> Key | None:
    """Return the first key, from a ground one down through its bases, that no row matches."""
    while rows := grammar.table.candidates(key):
        row = grammar.distributions[rows[0]]
        if not isinstance(base := row.root, Key):
            return None
        key = substitute(match(row.key, key) or {}, base)
    return key


def uncovered_keys(setting: Setting) -> Iterator[Fault]:
    """Try each reachable draw with every constant that some row names, and with two other values."""
    backbone, grammar = setting.backbone, setting.backbone.grammar
    constants = {term for row in grammar.distributions for term in row.key.indices if isinstance(term, Index)}
    drawing = [number for number, rule in enumerate(grammar.rules) if rule.draws]
    tried, found = set[tuple[int, Key]](), dict[tuple[int, int], Key]()
    for row in np.flatnonzero(np.isin(backbone.origin, drawing)).tolist():
        number, state = int(backbone.origin[row]), backbone.ground(backbone.table.lhs[row])
        assert state is not None
        rule = grammar.rules[number]
        domains = dict(
            zip(rule.lhs.indices, backbone.sorts.positions.get(rule.lhs.signature, ()), strict=True)
        )
        pairs = zip(rule.lhs.indices, state.indices, strict=True)
        known = {
            term: value for term, value in pairs if isinstance(term, Variable) and isinstance(value, Index)
        }
        for k, draw in enumerate(rule.draws):
            if (number, key := substitute(known, draw.key)) not in tried:
                tried.add((number, key))
                cases = product(
                    *(domains[variable].values.representatives(constants, 2) for variable in key.variables)
                )
                for case in islice(cases, _MOST_CASES):
                    if gap := _gap(grammar, substitute(dict(zip(key.variables, case, strict=True)), key)):
                        found.setdefault((number, k), gap)
    return (uncovered_key(gap, ("rules", number, "draws", k, "key")) for (number, k), gap in found.items())
