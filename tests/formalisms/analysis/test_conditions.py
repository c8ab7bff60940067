import pytest
from attrs import evolve
from hypothesis import assume, given
from hypothesis import strategies as st

import wrig
from tests.oracles import derivation_weights, string_weights
from wrig import WCFG, Nonterminal, Rule, Terminal


def verdicts(text):
    found = wrig.info(wrig.loads(text), conditions=True).conditions
    return found, [
        a.verdict for a in (found.anchored, found.strictly_upward_monotonic, found.locally_unambiguous)
    ]


def test_all_three_hold_with_witnesses():
    found, answers = verdicts(
        'S -> A B | "s"\nA -> "a" | "c"\nB -> "b" | "c" | A D\nD -> B E | "d"\nE -> "e"'
    )
    assert found.anchored.witnesses == {"S": "s", "A": "a", "B": "b", "D": "d", "E": "e"}
    assert answers == ["holds"] * 3
    assert found.strictly_upward_monotonic.witnesses['A -> "b"'] == "[b] b"
    assert found.locally_unambiguous.witnesses["B -> A D"] == "a [a d]"


def test_failures_have_reasons():
    found, answers = verdicts('S -> A B | C B | "s"\nA -> "a" | "x"\nC -> "c" | "x"\nB -> "b"')
    assert answers == ["holds", "fails", "fails"]
    assert "would add no sentence" in found.strictly_upward_monotonic.reason
    assert '"x"' in found.locally_unambiguous.reason
    assert "own: S" in verdicts('S -> A A\nA -> "a"')[0].anchored.reason


def test_an_infinite_search_ends_as_unknown():
    found, answers = verdicts(
        'S -> A T | C T | "s"\nT -> B T | "t"\nA -> "a" | "x"\nC -> "c" | "x"\nB -> "b"'
    )
    assert answers == ["holds", "unknown", "unknown"]
    assert found.locally_unambiguous.length == 8


def test_other_forms_are_refused():
    with pytest.raises(wrig.WrigError, match="convert --to cnf"):
        verdicts('S -> "a" "b"')


S, A, B, C = NAMES = tuple(map(Nonterminal, "SABC"))
ANCHORS = [Rule(name, [Terminal(name.name.lower())]) for name in NAMES]
LOWER = [Rule(a, [b, c]) for k, a in enumerate(NAMES) for b in NAMES[k + 1 :] for c in NAMES[k + 1 :]]
SHARED = [Rule(name, [Terminal("x")]) for name in NAMES]


@given(st.lists(st.sampled_from(LOWER + SHARED), min_size=2, max_size=4, unique=True))
def test_monotonicity_of_finite_anchored_grammars_by_its_definition(rules):
    grammar = wrig.reduce(WCFG([*ANCHORS, *rules])).model
    assume(len(derivation_weights(grammar)) < 30)
    names = list(dict.fromkeys(rule.lhs for rule in grammar.rules))
    sides = [(b, c) for b in names[1:] for c in names[1:]] + [
        r.items for r in grammar.rules if not r.nonterminals
    ]
    absent = {(a, items) for a in names for items in sides} - {(r.lhs, r.items) for r in grammar.rules}
    language = set(string_weights(grammar, 9))
    longest = max(map(len, language)) + 1
    assume(longest < 6)
    larger = (evolve(grammar, rules=[*grammar.rules, Rule(*rule, 1e-3)]) for rule in absent)
    expected = all(set(string_weights(other, longest)) - language for other in larger)
    found = wrig.info(grammar, conditions=True).conditions.strictly_upward_monotonic
    assert found.verdict == ("holds" if expected else "fails")


def parses(grammar, symbol, start=0):
    """Yield each derivation's words, and its rules with their spans and splits."""
    for rule in (rule for rule in grammar.rules if rule.lhs == symbol):
        if not rule.nonterminals:
            yield (rule.items[0].text,), {(rule, start, start, start + 1)}
            continue
        for left, before in parses(grammar, rule.items[0], start):
            for right, after in parses(grammar, rule.items[1], middle := start + len(left)):
                yield left + right, {(rule, start, middle, middle + len(right)), *before, *after}


@given(st.lists(st.sampled_from(LOWER + SHARED), min_size=3, max_size=7, unique=True))
def test_local_unambiguity_of_finite_anchored_grammars_by_its_definition(rules):
    grammar, shared = wrig.reduce(WCFG([*ANCHORS, *rules])).model, {}
    assume(derivation_weights(grammar))
    for words, uses in parses(grammar, grammar.start):
        shared[words] = shared.get(words, uses) & uses
    forced = {use[0] for uses in shared.values() for use in uses}
    found = wrig.info(grammar, conditions=True).conditions.locally_unambiguous
    assert found.verdict == ("holds" if forced == set(grammar.rules) else "fails")
