import math
from unittest.mock import patch

import pytest
from attrs import evolve
from hypothesis import given
from hypothesis import strategies as st

import wrig
from formalisms.core.errors import GrammarError
from formalisms.rig.decay import depth_limit
from formalisms.rig.families import Grounds
from formalisms.rig.grounding import ground
from formalisms.rig.inspection import Detail
from tests.strategies import finite_wrigs, wcfgs


def size(backbone):
    """Return the least limit that the grounding is within."""
    return len(backbone.origin) - sum(1 + len(rule.items) for rule in backbone.grammar.rules)


def rules_by_state(backbone, name):
    table, names = backbone.table, list(map(name, backbone.states))
    return {
        names[state]: [
            (
                [names[child] for child in table.children[slice(*table.edge_start[r : r + 2])]],
                round(table.log_weight[r], 9),
            )
            for r in range(*table.rule_start[state : state + 2])
        ]
        for state in range(table.size)
    }


@given(wcfgs(), st.data())
def test_a_decay_equals_a_nonterminal_for_each_depth(grammar, data):
    decays = st.sampled_from([1, 1, 1e-3, 1e-6])
    grammar = evolve(grammar, rules=[evolve(rule, decay=data.draw(decays)) for rule in grammar.rules])
    backbone, deepest = ground(grammar), depth_limit(grammar.rules)

    def at(symbol, depth):
        if isinstance(symbol, wrig.Terminal):
            return symbol
        return wrig.Nonterminal(
            f"{symbol.name}{min(depth, deepest) * (symbol.signature in backbone.inspection.deep)}"
        )

    rules = [
        wrig.Rule(at(rule.lhs, d), [at(item, d + 1) for item in rule.items], rule.weight * rule.decay**d)
        for rule in grammar.rules
        for d in range(deepest + 1 if rule.lhs.signature in backbone.inspection.deep else 1)
    ]
    written = ground(evolve(grammar, rules=rules, start=at(grammar.start, 0)))
    found = rules_by_state(backbone, lambda s: s if isinstance(s, wrig.Terminal) else f"{s.name}{s.depth}")
    assert list(found.items()) == list(rules_by_state(written, lambda s: getattr(s, "name", s)).items())
    assert backbone.table.proper.tolist() == written.table.proper.tolist()


@given(finite_wrigs())
def test_a_grounding_within_the_limit_is_never_refused(grammar):
    backbone = ground(grammar, Detail.EVERYTHING)
    assert len(ground(grammar, Detail.EVERYTHING, size(backbone)).origin) == len(backbone.origin)


def test_values_without_weight_do_not_count_against_the_limit():
    weights = ", ".join(f"{k}: {int(k < 2)}" for k in range(100))
    text = f'dist D = categorical({weights})\nS -> A[x, y] where x ~ D, y ~ D\nA[x, x] -> "a"'
    assert len(ground(wrig.loads(text).model, limit=50).origin) == 1 + 2 + 4 + 2


def test_the_depths_of_a_decay_are_counted_and_not_ground():
    text = 'dist D = uniform(1..200)\nS -> A[x] where x ~ D\nA[x] -> "a" | "b" A[y] decay 0.5 where y ~ D'
    text += '\nA[1] -> "c"'
    grammar = wrig.loads(text).model
    needed = size(backbone := ground(grammar))
    assert math.isclose(needed, 53 * 600, rel_tol=0.05)
    assert len(ground(grammar, limit=needed).origin) == len(backbone.origin)
    with patch.object(Grounds, "expand", autospec=True, side_effect=Grounds.expand) as spy:
        with pytest.raises(GrammarError, match="a `decay` repeats rules at each of up to 54 depths"):
            ground(grammar, limit=needed - 10)
        assert spy.call_count < 1000


LARGE = """
dist D = zipf(1..31000, 1)
S -> A[x] A[z] C where x ~ D, z ~ D
A[1] -> "one"
A[x] -> "a" S decay 0.0001 | W
C -> B
B -> V "b"
W -> V V
V -> "v" | "w"
"""


def test_a_large_grounding_with_a_decay_keeps_its_sentences():
    sentences = wrig.generate(wrig.loads(LARGE), 4, seed=1)
    assert list(map(" ".join, sentences)) == ["v v v w w b", "v v v w v b", "one w w w b", "w v v v v b"]
