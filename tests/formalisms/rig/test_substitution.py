"""The substitution semantics of Hopkins (2022)."""

from collections import Counter
from fractions import Fraction
from itertools import product

from attrs import evolve
from hypothesis import assume, given
from hypothesis import strategies as st

from tests.strategies import INDICES, distribution_rows, indexed_rules, indices
from wrig import (
    ANY,
    RIG,
    WRIG,
    Categorical,
    Draw,
    Key,
    Nonterminal,
    Rule,
    Terminal,
    Variable,
    compose,
    ground_rules,
    match,
    substitute,
    substitute_rule,
)

NAMES = "xyzw"
variables = st.sampled_from(NAMES).map(Variable)
substitutions = st.dictionaries(variables, indices)
totals = st.fixed_dictionaries({Variable(name): indices for name in NAMES})
nonterminals = st.builds(Nonterminal, st.sampled_from("AB"), st.lists(variables | indices, max_size=4))
grounds = st.builds(Nonterminal, st.sampled_from("AB"), st.lists(indices, max_size=4))
rules = st.integers(0, 2).flatmap(lambda arity: indexed_rules("A", arity, [("A", 1), ("B", 2), ("C", 0)]))
named_rules = rules.filter(lambda rule: ANY not in rule.lhs.indices)
y1, z1 = Variable("y1"), Variable("z1")


def test_the_papers_example():
    rule = Rule(Nonterminal("S", [y1]), [Nonterminal("NN", [z1]), Nonterminal("VP", [y1])])
    assert str(rule) == "S[y1] -> NN[z1] VP[y1]"
    assert str(substitute_rule({y1: 52, z1: 14}, rule)) == "S[52] -> NN[14] VP[52]"


@given(rules)
def test_the_empty_substitution_is_the_identity(rule):
    assert substitute_rule({}, rule) == rule


@given(substitutions, substitutions, rules)
def test_composition_is_one_after_the_other(first, second, rule):
    assert substitute_rule(compose(first, second), rule) == substitute_rule(
        second, substitute_rule(first, rule)
    )


@given(substitutions, substitutions, substitutions)
def test_composition_is_associative_with_an_identity(a, b, c):
    assert compose(compose(a, b), c) == compose(a, compose(b, c))
    assert compose(a, {}) == a == compose({}, a)


@given(substitutions, rules)
def test_substitution_is_idempotent(substitution, rule):
    once = substitute_rule(substitution, rule)
    assert substitute_rule(substitution, once) == once


@given(substitutions, substitutions, rules)
def test_disjoint_substitutions_commute(a, other, rule):
    b = {variable: index for variable, index in other.items() if variable not in a}
    assert substitute_rule(a, substitute_rule(b, rule)) == substitute_rule(b, substitute_rule(a, rule))


@given(substitutions, nonterminals)
def test_only_bound_variables_change(substitution, symbol):
    result = substitute(substitution, symbol)
    assert result.signature == symbol.signature
    for before, after in zip(symbol.indices, result.indices, strict=True):
        assert after == (substitution[before] if before in substitution else before)  # noqa: SIM401


@given(totals, st.sampled_from([*NAMES, "", "A[x]"]))
def test_terminals_stay(substitution, text):
    assert substitute(substitution, Terminal(text)) == Terminal(text)


@given(totals, named_rules)
def test_a_total_substitution_grounds(substitution, rule):
    ground = substitute_rule(substitution, rule)
    assert all(symbol.is_ground for symbol in (ground.lhs, *ground.nonterminals))
    assert not ground.draws


@given(totals, nonterminals)
def test_matching_inverts_substitution(substitution, pattern):
    found = match(pattern, substitute(substitution, pattern))
    assert found == {variable: substitution[variable] for variable in pattern.variables}


@given(nonterminals, st.data())
def test_a_pattern_matches_exactly_its_instances(pattern, data):
    size = len(pattern.indices)
    ground = data.draw(grounds | st.lists(indices, min_size=size, max_size=size).map(pattern.with_indices))
    choices = product(INDICES, repeat=len(pattern.variables))
    instances = {substitute(dict(zip(pattern.variables, values, strict=True)), pattern) for values in choices}
    assert (match(pattern, ground) is not None) == (ground in instances)


def _consistent_fillings(rule):
    """Fill every bracket in every way, and keep the fillings in which like variables agree."""
    symbols = [rule.lhs, *rule.nonterminals]
    terms = [term for symbol in symbols for term in symbol.indices]
    for values in product(INDICES, repeat=len(terms)):
        pairs = list(zip(terms, values, strict=True))
        if any(isinstance(term, int) and term != value for term, value in pairs):
            continue
        if any(a == b and isinstance(a, Variable) and v != w for (a, v), (b, w) in product(pairs, pairs)):
            continue
        rest = iter(values)
        yield tuple(symbol.with_indices([next(rest) for _ in symbol.indices]) for symbol in symbols)


@given(rules)
def test_ground_rules_equal_brute_force(rule):
    expected = set(_consistent_fillings(rule))
    assert {(ground.lhs, *ground.nonterminals) for ground in ground_rules(rule, INDICES)} == expected
    assert list(RIG([rule]).ground_rules(INDICES)) == list(ground_rules(rule, INDICES))


def test_the_weight_in_the_papers_toy_grammar():
    rule = Rule(Nonterminal("VP", [y1]), [Nonterminal("NN", [z1])], 0.5, {z1: Key("NN", [2, y1])})
    grammar = WRIG([rule], {Key("NN", [2, 27]): Categorical({9: 0.15, 56: 0.8, 57: 0.05})})
    assert grammar.weight(rule, {y1: 27, z1: 56}) == Fraction(2, 5)
    assert grammar.weight(rule, {y1: 27, z1: 1}) == 0


@given(named_rules, totals, st.data())
def test_a_weight_is_the_papers_product(rule, substitution, data):
    counts = st.fixed_dictionaries({index: st.integers(1, 5) for index in INDICES})
    table = {key: data.draw(counts) for key in [Key("D"), *(Key("K", [index]) for index in INDICES)]}
    grammar = WRIG([rule], {key: Categorical(own) for key, own in table.items()})
    expected = rule.weight
    for draw in rule.draws:
        own = table[Key(draw.key.name, [substitution.get(term, term) for term in draw.key.indices])]
        expected *= Fraction(own[substitution[draw.variable]], sum(own.values()))
    assert grammar.weight(rule, substitution) == expected


@given(named_rules, distribution_rows())
def test_the_ground_rules_of_each_left_side_share_the_rules_weight(rule, rows):
    assume(rule.weight and not rule.conditions)
    totals = Counter()
    for ground in WRIG([rule], rows).ground_rules(INDICES):
        totals[ground.lhs] += ground.weight
    assert totals == {symbols[0]: rule.weight for symbols in _consistent_fillings(rule)}


@given(rules, distribution_rows(), st.permutations(NAMES))
def test_renaming_variables_changes_nothing(rule, rows, names):
    renaming = {Variable(old): Variable(new) for old, new in zip(NAMES, names, strict=True)}

    def renamed(symbol):
        return symbol if isinstance(symbol, Terminal) else symbol.with_indices(map(new, symbol.indices))

    def new(term):
        return renaming.get(term, term)

    draws = [Draw(new(draw.variable), renamed(draw.key)) for draw in rule.draws]
    other = evolve(rule, lhs=renamed(rule.lhs), items=map(renamed, rule.items), draws=draws)
    assert Counter(WRIG([other], rows).ground_rules(INDICES)) == Counter(
        WRIG([rule], rows).ground_rules(INDICES)
    )
