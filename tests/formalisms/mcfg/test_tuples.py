import json
from collections import Counter
from itertools import combinations, islice, permutations

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from pytest import approx

import wrig
from formalisms.mcfg.grammar import child_variables
from formalisms.mcfg.nesting import interleaving
from tests.oracles import (
    assert_fits,
    derivations,
    listed,
    normalised,
    string_probabilities,
    tuple_probabilities,
)
from tests.strategies import mcfgs, wcfgs
from wrig import MCFG, Child, Terminal, TupleRule


def patterns(size):
    """Yield each way to give some variables their owners."""
    if not size:
        yield ()
    for rest in patterns(size - 1) if size else ():
        yield from ((*rest, owner) for owner in range(max(rest, default=-1) + 2))


def interleaves(owners):
    return any(a == c != b == d for a, b, c, d in combinations(owners, 4))


def test_the_stack_test_agrees_with_the_definition():
    passing = []
    for size in range(1, 8):
        for owners in patterns(size):
            found = interleaving(owners)
            assert (found is not None) == interleaves(owners)
            assert found is None or (list(found) == sorted(found) and interleaves([owners[k] for k in found]))
        passing.append(sum(interleaving(owners) is None for owners in patterns(size)))
    assert passing == [1, 2, 5, 14, 42, 132, 429]


@given(mcfgs())
def test_samples_and_lists_agree_with_the_definition(grammar):
    expected = tuple_probabilities(grammar)
    assert listed(grammar) == approx(expected, rel=1e-9)
    assert listed(wrig.loads(wrig.reduce(grammar).dumps())) == approx(expected, rel=1e-9)
    assert_fits(wrig.generate(grammar, 3000, seed=1), expected)
    corpus = wrig.generate(grammar, 10, seed=1)
    assert [grammar.strings_of(derivation.steps)[0] for derivation in corpus.derivations()] == list(corpus)


@given(mcfgs(dimensions=(1, 2)), st.sampled_from(["binary", "cftg", "tag"]))
def test_well_nested_grammars_convert_and_others_name_their_rule(grammar, form):
    if wrig.nestedness(grammar).well_nested:
        result = wrig.loads(wrig.convert(grammar, form).dumps())
        assert listed(result) == approx(tuple_probabilities(grammar), rel=1e-9)
    else:
        with pytest.raises(wrig.GrammarError, match="is ill-nested"):
            wrig.convert(grammar, form)


NESTED = [owners for size in range(1, 8) for owners in patterns(size) if not interleaves(owners)]


@given(st.sampled_from(NESTED), st.data())
def test_binarising_never_raises_the_dimension(owners, data):
    children = [Child(f"C{k}", child_variables(k, owners.count(k))) for k in range(max(owners) + 1)]
    unused, components = [iter(child.variables) for child in children], [[]]
    for owner in owners:
        for extra in data.draw(st.lists(st.sampled_from([None, Terminal("t")]), max_size=1)):
            components[-1].append(extra) if extra else components.append([])
        components[-1].append(next(unused[owner]))
    whole = child_variables(0, len(components))
    start = TupleRule("S", [[part for v in whole for part in (v, Terminal("|"))]], [Child("A", whole)])
    leaves = [TupleRule(c.name, [[Terminal(v.name)] for v in c.variables]) for c in children]
    grammar = MCFG([start, TupleRule("A", components, children), *leaves])
    result = wrig.convert(grammar, "binary")
    before, after = wrig.nestedness(grammar), wrig.nestedness(result)
    assert (after.dimension, after.rank <= 2, listed(result)) == (before.dimension, True, listed(grammar))
    assert after.written_exponent <= 2 * after.dimension + 2


@given(wcfgs())
def test_enumeration_with_left_recursion_and_empty_rules(grammar):
    expected = string_probabilities(grammar, 5)
    assume(expected is not None)
    found = listed(grammar, 5)
    assert found == approx(expected, rel=1e-9, abs=0)
    assert list(map(len, found)) == sorted(map(len, found))


def test_a_cycle_that_permutes_components():
    grammar = wrig.loads('grammar g : mcfg\nS(x y) <- A(x, y)\nA(y, x) <- A(x, y)\nA("a", "b") <-')
    assert listed(grammar) == approx({("a", "b"): 2 / 3, ("b", "a"): 1 / 3})
    assert wrig.nestedness(grammar).permuting


def test_enumeration_is_lazy_and_nothing_underflows():
    *_, entry = islice(wrig.enumerate(wrig.loads('S -> S "a" @ 1e-9 | ""')), 101)
    assert (len(entry.value), entry.log_probability) == (100, approx(-2072.32658379))


TREES = "grammar g : cftg\n"
SERIAL = (
    TREES
    + """S -> A("")
    A(x) -> "h"("a", A("h"("g"(x), "c"))) | B(x)
    B(x) -> "h"("b", B("h"("g"(x), "d"))) | "g"(x)"""
)
CROSSING = """grammar g : mcfg
    S(x1 y1 x2 y2) <- A(x1, x2) B(y1, y2)
    A("a" x1, "c" x2) <- A(x1, x2)
    A("", "") <-
    B("b" y1, "d" y2) <- B(y1, y2)
    B("", "") <-"""
BINARY = (
    TREES
    + """S -> A("b", "c")
    A(x, y) -> "h"("a", "h"(A("b", "h"("h"(x, y), "c")), "d")) | "h"("a", "h"("h"(x, y), "d"))"""
)
COPY = TREES + 'S -> A("")\nA(x) -> "h"("a", A("h"("g"(x), "a"))) | "h"("b", A("h"("g"(x), "b"))) | "g"(x)'


@pytest.mark.parametrize(
    ("text", "count", "inside", "outside"),
    [
        (wrig.example("abcd"), 4, "", "abdc"),
        (BINARY, 3, "aabbccdd", ""),
        (COPY, 127, "abab", "abba"),
        (wrig.example("copy"), 127, "abab", "abba"),
        (SERIAL, 28, "abcd", "abdc"),
        (CROSSING, 28, "abcd", "abdc"),
        (wrig.example("ill-nested"), 10, "abcdefgh", "abcdghef"),
    ],
)
def test_known_languages_up_to_length_12(text, count, inside, outside):
    found = listed(wrig.loads(text), 12)
    assert (len(found), tuple(inside) in found, tuple(outside) in found) == (count, True, False)


def test_mix_has_its_known_counts():
    """Each rule puts one a, b and c anywhere around two components, which reaches MIX at these lengths."""
    rules = [
        TupleRule("S", [child_variables(0, 2)], [Child("A", child_variables(0, 2))]),
        TupleRule("A", [[], []]),
    ]
    x, y = child_variables(0, 2)
    for parts in permutations([x, y, *map(Terminal, "abc")]):
        if parts.index(x) < parts.index(y):
            rules += [TupleRule("A", [parts[:k], parts[k:]], [Child("A", [x, y])], 0.001) for k in range(6)]
    assert Counter(map(len, listed(MCFG(rules), 9))) == {0: 1, 3: 6, 6: 90, 9: 1680}


def test_compare(run, tmp_path):
    for name, text in [("serial", SERIAL), ("crossing", CROSSING), ("abcd", wrig.example("abcd"))]:
        (tmp_path / name).write_text(text)
    serial, crossing, abcd = (tmp_path / name for name in ("serial", "crossing", "abcd"))
    assert run("compare", serial, crossing, "--max-length", 12).stdout == "equal up to length 12\n"
    assert run("compare", serial, abcd, "--max-length", 12).stdout.startswith(
        "they differ on: (the empty string)\n0.25"
    )
    assert wrig.compare(serial, abcd, 12, weights=False).witness == ("a", "c")
    assert run("enumerate", abcd, "--max-length", 4).stdout == "0.5\t\n0.25\ta b c d\n"
    assert run("enumerate", abcd, "--max-length", 4, "--trees").stdout == "0.5\t(foot )\n"


def test_an_ill_nested_rule_has_its_four_variables_underlined(run):
    shown = run("nestedness", "-", stdin=wrig.example("ill-nested")).stdout
    assert "5 | S(x1 y1 x2 y2) <- A(x1, x2) B(y1, y2)\n  |   ^^ ^^ ^^ ^^ help" in shown
    found = json.loads(run("nestedness", "-", "--json", stdin=wrig.example("swiss-german-tag")).stdout)
    assert (found["well_nested"], found["dimension"], found["ill_nested"]) == (True, 2, [])


@given(mcfgs())
def test_restricting_conditions_on_the_derivations_that_are_left(grammar):
    banned = {each.number for each in wrig.nestedness(grammar).ill_nested}
    banned |= {k for k, rule in enumerate(grammar.rules) if len(rule.components) > 2}
    weights = Counter()
    for tree, weight in derivations(grammar.skeleton):
        if not any(node.label.rule in banned for node in tree.subtrees()):
            weights[grammar.strings_of(tree)[0]] += weight
    if not weights:
        with pytest.raises(wrig.WrigError, match="every derivation"):
            wrig.reduce(grammar, well_nested=True, max_dimension=2)
        return
    tag = wrig.convert(wrig.reduce(grammar, well_nested=True, max_dimension=2), "tag")
    assert listed(tag) == approx({words: float(p) for words, p in normalised(weights).items()})
