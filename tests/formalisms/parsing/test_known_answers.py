"""Published answers, other parsers' answers, and values worked out by hand."""

import math
from itertools import product

import nltk
import numpy as np
import pytest
from pytest import approx

import wrig
from formalisms.parsing import tuples
from formalisms.parsing.batches import Batch
from formalisms.parsing.spans import RECORD
from formalisms.parsing.tuple_rules import must_exceed
from tests import published


def parser(text):
    return wrig.parser(wrig.loads(text))


def test_commandtalk_counts(data):
    grammar, sentences, counts = published.commandtalk(data)
    assert len(counts) == 162
    assert wrig.parse(grammar, sentences, count=True) == counts


def test_disco_dop_best_scores(data):
    sentences, scores = published.disco_dop_answers(data)
    parses = wrig.parse(published.disco_dop_grammar(data, "da_ddt-dev"), sentences)
    assert [parse.log_probability if parse else -math.inf for parse in parses] == approx(scores, abs=1e-7)
    copies = list(product("ab", repeat=6))
    counts = wrig.parse(published.disco_dop_grammar(data, "copy"), copies, count=True)
    assert counts == [int(words[:3] == words[3:]) for words in copies]


@pytest.mark.parametrize("name", ["basque1", "basque2", "spanish1", "spanish2"])
def test_nltk_parses(data, name):
    path = data / f"grammars/nltk/{name}.pcfg"
    theirs, ours = nltk.PCFG.fromstring(path.read_text("utf-8")), wrig.parser(path)
    for words in wrig.generate(path, 10, seed=1, max_length=7):
        expected = {
            tree.pformat(10**6).rsplit(" (p=")[0]: tree.prob()
            for tree in nltk.InsideChartParser(theirs).parse(words)
        }
        (parses,) = ours.best([words], 10**6)
        assert {str(parse): math.exp(parse.log_probability) for parse in parses} == approx(expected)
        assert math.exp(ours.score([words])[0]) == approx(sum(expected.values()))
        best = next(nltk.ViterbiParser(theirs).parse(words))
        assert math.exp(next(ours.parse([words])).log_probability) == approx(best.prob())


def test_a_unary_cycle():
    loop = parser('S -> S @ 0.5 | "a" @ 0.5')
    assert (loop.score(["a"]), list(loop.count(["a", "a a"]))) == (approx([0]), [math.inf, 0])
    assert list(map(str, next(loop.best(["a"], 3)))) == ["(S a)", "(S (S a))", "(S (S (S a)))"]
    assert loop.posteriors("a") == approx({("S", 0, 1): 2})
    assert loop.entropy(["a"]) == approx([2 * math.log(2)])


def test_an_empty_rule():
    optional = parser('S -> A "x"\nA -> "" | "y"')
    assert np.exp(optional.score(["x", "y x", ""])) == approx([0.5, 0.5, 0])
    assert list(map(str, optional.parse(["x", "y x"]))) == ["(S (A ) x)", "(S (A y) x)"]


@pytest.mark.parametrize("n", [14, 31, 32, 150])
def test_counts_are_exact_catalan_numbers(n):
    catalan = math.comb(2 * n - 2, n - 1) // n
    assert list(parser('S -> S S @ 0.4 | "x" @ 0.6').count([["x"] * n, "x"])) == [catalan, 1]
    assert list(parser('S -> S S E | "x"\nE -> "" | "" | ""').count([["x"] * n])) == [catalan * 3 ** (n - 1)]


def test_a_thousand_tokens_do_not_underflow():
    expected = math.log(math.comb(1998, 999) // 1000) + 999 * math.log(0.001) + 1000 * math.log(0.999)
    assert parser('S -> S S @ 0.001 | "x" @ 0.999').score([["x"] * 1000]) == approx([expected], rel=1e-12)


def test_an_item_far_below_its_neighbours_keeps_its_value():
    both = parser('S -> A "a" | B "b"\nA -> A "x" @ 9 | ""\nB -> B "x" @ 1e-400 | ""')
    sentence, expected = ["x"] * 900 + ["b"], math.log(0.5) - 900 * 400 * math.log(10)
    assert both.score([sentence]) == approx([expected], rel=1e-12)
    assert next(both.parse([sentence])).log_probability == approx(expected, rel=1e-12)
    assert next(both.surprisals([sentence])).sum() == approx(-expected, rel=1e-12)


def test_a_rare_word_after_a_nearly_always_empty_symbol():
    rare = parser('S -> "x" A\nA -> "" | "y" "z" @ 1e-13')
    assert next(rare.surprisals(["x y z"])) == approx([0, 13 * math.log(10), 0, 0], abs=1e-9)


def test_probabilities_are_conditioned_on_finishing():
    assert np.exp(parser('S -> S S @ 0.9 | "x" @ 0.1').score(["x"])) == approx([0.9])
    assert np.exp(parser('weights absolute\nS -> "a" @ 1e-13').score(["a"])) == approx([1])
    assert np.exp(-next(parser('S -> S S | "x"').surprisals(["x x"]))) == approx([1, 0.5, 0.25])


def test_deep_trees_need_no_stack():
    (parse,) = parser('S -> "x" S @ 999 | ""').parse([["x"] * 5000])
    assert str(parse) == str(parse.tree) == "(S x " * 5000 + "(S )" + ")" * 5000
    tree = "a"
    for _ in range(20_000):
        tree = wrig.Tree("g", (tree,))
    chain = wrig.loads('grammar chain : cftg\nS -> "g"(S) | "a"')
    assert chain.tree_log_probability(tree) == approx(20_001 * math.log(0.5))


def test_a_tree_with_endless_string_derivations():
    grammar = wrig.loads('grammar g : cftg\nS -> A("a")\nA(x) -> A(A(x)) @ 0.25 | "g"(x) @ 0.75')
    assert (wrig.parse(grammar, ["a"], count=True), wrig.score(grammar, ["a"])) == ([math.inf], approx([0]))
    trees = [wrig.Tree("g", ("a",))]
    while len(trees) < 7:
        trees.append(wrig.Tree("g", (trees[-1],)))
    assert wrig.parse(grammar, trees, count=True, trees=True) == [1, 1, 2, 5, 14, 42, 132]


def test_posteriors_of_constituents_with_gaps():
    found = wrig.parser(wrig.loads(wrig.example("ill-nested"))).posteriors(
        next(
            iter(wrig.generate(wrig.loads(wrig.example("ill-nested")), 1, seed=1, min_length=4, max_length=4))
        )
    )
    assert found[("S", 0, 4)] == approx(1)
    assert any(len(constituent) == 5 for constituent in found)


DENSE = """grammar g : cftg
S -> A("")
A(x) -> A(A(x)) @ 0.1 | "g"("x", "f"(x)) | "g"("f"(x), "x") | "g"(S, "f"(x)) @ 0.1"""


def test_a_tuple_grammar_has_counts_of_any_size():
    grammar = wrig.convert(wrig.loads('S -> S S | "x" @ 9 | "x" | C\nC -> C | "y"'), "mcfg")
    expected = [math.comb(2 * n - 2, n - 1) // n * 2**n for n in (1, 20, 60)]
    assert wrig.parse(grammar, ["x", "x " * 20, "x " * 60, "x y", "z"], count=True) == [
        *expected,
        math.inf,
        0,
    ]


def test_the_edges_that_a_tuple_chart_is_sure_to_have():
    charts = wrig.parser(wrig.loads(DENSE))._engine_of(None)(False)._charts
    words = np.zeros(14, dtype=np.int64)
    ((chart, _, _),) = charts.fill(Batch(words, np.array([0, 14]), words, np.zeros(1, np.bool_)), RECORD)
    edges, given = len(tuples.recorded(chart)[1]), (charts.rules, charts.shapes, tuples.latest_items(chart))
    assert must_exceed(edges // 4, *given)
    assert not must_exceed(edges, *given)


def test_a_large_tuple_chart_goes_on_after_a_pause_unless_it_must_pass_the_limit(monkeypatch):
    parser = wrig.parser(wrig.loads(DENSE.rpartition("|")[0]))
    # Each step gives a word with probability 2 / 2.1, or else branches, so the counts are Catalan's.
    expected = math.log(math.comb(82, 41) / 42) + 41 * math.log(0.1 / 2.1) + 42 * math.log(2 / 2.1)
    assert parser.score(["x", "x " * 42])[1] == approx(expected)
    monkeypatch.setattr("formalisms.parsing.discontinuous.MAX_EDGES", 10**7)
    with pytest.raises(wrig.WrigError, match=r"sentence 2: .* limit of 10,000,000 items or edges"):
        parser.score(["x", "x " * 50])
