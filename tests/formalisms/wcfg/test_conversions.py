import math
from collections import Counter

import nltk
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from pytest import approx

import wrig
from tests.oracles import derivation_weights, normalised, string_probabilities
from tests.strategies import finite_wrigs, wcfgs
from wrig import Terminal


def reread(grammar, format=None):
    return wrig.loads(grammar.dumps(), source_format=format).model


def weights_of(model):
    found = Counter()
    for rule in model.rules:
        found[rule.lhs, rule.items] += float(rule.weight)
    return dict(found)


def assert_proper(model):
    totals = Counter()
    for (lhs, _), weight in weights_of(model).items():
        totals[lhs] += weight
    assert dict(totals) == approx(dict.fromkeys(totals, 1), abs=1e-11)
    assert wrig.info(model).partition == approx(1, abs=1e-9)


@pytest.mark.parametrize("form", ["reduce", "wrig", "nltk", "bottom-up", "cnf"])
@given(grammar=wcfgs())
def test_every_string_keeps_its_probability(grammar, form):
    expected = string_probabilities(grammar, 4)
    assume(expected is not None)
    result = wrig.reduce(grammar) if form == "reduce" else wrig.convert(grammar, form)
    model = reread(result, "nltk" if form == "nltk" else None)
    assert string_probabilities(model, 4) == approx(expected, rel=1e-9, abs=0)
    if form in ("reduce", "nltk", "cnf"):
        assert_proper(model)
    if form == "nltk":
        assert len(nltk.PCFG.fromstring(result.dumps()).productions()) == len(model.rules)
    if form == "bottom-up":
        assert [v.outside for v in wrig.info(model).nonterminals.values()] == approx(
            [1] * len({r.lhs for r in model.rules})
        )
    for rule in model.rules if form == "cnf" else ():
        assert (len(rule.items), len(rule.nonterminals)) in [(1, 0), (2, 2)]
        assert model.start not in rule.items
        assert Terminal("") not in rule.items or rule.lhs == model.start


def leaves_of(tree):
    return tuple(word for word in tree.replace(")", "").split() if word[0] != "(")


def language_of(model):
    found = Counter()
    for tree, p in normalised(derivation_weights(model)).items():
        found[leaves_of(tree)] += float(p)
    return dict(found)


@given(finite_wrigs(), st.sampled_from(["reduce", "wrig", "cnf"]))
def test_indexed_grammars_keep_their_strings(grammar, form):
    assume(any(derivation_weights(grammar).values()))
    model = reread(wrig.reduce(grammar) if form == "reduce" else wrig.convert(grammar, form))
    assert language_of(model) == approx(language_of(grammar), rel=1e-9, abs=0)
    assert form == "wrig" or isinstance(model, wrig.WCFG)


@given(wcfgs())
def test_reducing_twice_changes_nothing_and_bottom_up_goes_back(grammar):
    assume(string_probabilities(grammar, 0) is not None)
    once = wrig.reduce(grammar)
    assert wrig.reduce(reread(once)).dumps() == once.dumps()
    back = weights_of(wrig.reduce(wrig.convert(once, "bottom-up")).model)
    back.pop((wrig.Nonterminal("START"), (grammar.start,)), None)
    assert back == approx(weights_of(once.model), rel=1e-9)


def is_tree_of(model, tree):
    rules = {(r.lhs.name, tuple(i for i in r.items if i != Terminal(""))) for r in model.rules if r.weight}

    def items(node):
        return tuple(Terminal(c) if isinstance(c, str) else wrig.Nonterminal(c.label) for c in node.children)

    return tree.label == model.start.name and all(
        (node.label, items(node)) in rules for node in tree.subtrees()
    )


@given(wcfgs())
def test_cnf_trees_go_back_to_trees_of_the_original(grammar):
    assume(string_probabilities(grammar, 0) is not None)
    cnf = wrig.convert(grammar, "cnf")
    for tree in wrig.generate(cnf, 20, seed=1).trees():
        restored = cnf.restore(tree)
        assert restored.leaves() == tree.leaves()
        assert is_tree_of(grammar, restored)


def test_an_unambiguous_grammar_gets_its_own_trees_back():
    grammar = wrig.loads(wrig.example("toy") + 'S -> Gap Loud "now" "!"\nLoud -> S[27]\nGap -> "" | "oh"')
    cnf = wrig.convert(grammar, "cnf")
    restored = {cnf.restore(tree) for tree in wrig.generate(cnf, 30_000, seed=1).trees()}
    assert restored == set(wrig.generate(grammar, 30_000, seed=1).trees())
    with pytest.raises(wrig.WrigError, match="no rule"):
        cnf.restore(wrig.Tree("S", ("it",)))


def test_a_long_rule_in_cnf():
    cnf = wrig.convert(wrig.loads('S -> A A A\nA -> "a" | "b" @ 3'), "cnf")
    assert string_probabilities(cnf.model, 3)["a", "b", "b"] == approx(9 / 64)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('weights absolute\nS -> S S @ 0.125 | "a" @ 1.5', 'S -> S S @ 0.25\n   | "a" @ 0.75\n'),
        ('S -> S S S | "x" @ 2 | D\nD -> D', None),
        ('S -> S S S | "x" @ 2', 'S -> S S S @ 1/3\n   | "x" @ 2/3\n'),
        ('weights absolute\nS -> "a" @ 1e900 | "b"', 'S -> "a"\n   | "b" @ '),
    ],
)
def test_reduced_text(text, expected):
    reduced = wrig.reduce(wrig.loads(text))
    assert reduced.dumps().startswith(expected) if expected else "D" not in reduced.dumps()
    assert_proper(reread(reduced))


def test_draws_are_factored():
    header = 'dist D = uniform(1..60)\nstems s = syllables("a" "b", 6)\n'
    header += "voice W[w] = s(w)\nvoice P[v, w] = s(v) + s(w)\n"
    draws = " where x ~ D, y ~ D, z ~ D"
    assert len(wrig.reduce(wrig.loads(f"{header}S -> W[x] W[y] W[z]{draws}")).model.rules) == 1 + 4 * 60
    assert len(wrig.reduce(wrig.loads(f"{header}S -> W[x] P[x, y] P[y, z]{draws}")).model.rules) < 4 * 60**2
    with pytest.raises(wrig.SourceError, match=r":5:1: error\[too-large\].*1,000,000,000,000 rules"):
        wrig.reduce(wrig.loads(f"{header}S -> P[x, y] P[y, z] P[z, x]{draws}".replace("60", "10000")))


def test_reduction_keeps_the_dependencies(run, tmp_path):
    def arcs(text):
        output = run("generate", "-", "-n", 5000, "--seed", 1, "--format", "conllu", stdin=text).stdout
        return {(*row[:2], *row[6:8]) for line in output.splitlines() if len(row := line.split("\t")) > 1}

    assert arcs(run("reduce", "-", stdin=wrig.example("toy")).stdout) == arcs(wrig.example("toy"))


def test_live_state_points_to_freeze_and_has_a_backbone():
    grammar = wrig.loads(wrig.example("word-order"))
    with pytest.raises(wrig.SourceError, match="freeze"):
        wrig.reduce(grammar)
    backbone = wrig.reduce(grammar, backbone=True, on="verb_object")
    assert wrig.info(reread(backbone)).expected_length == approx(wrig.info(grammar).expected_length)
    assert ("NOUN", "VERB", "NOUN") in set(wrig.generate(backbone, 5000, seed=1))


@pytest.mark.parametrize("name", wrig.examples())
def test_a_grammar_is_written_as_it_was_read(name):
    grammar = wrig.loads(wrig.example(name))
    assert reread(grammar) == grammar.model


def test_names_and_terminals_that_nltk_finds_hard():
    text = 'S -> `PRP$` `PRP#` "it\'s" @ 1e-30 | "\\"" | ""\n`PRP$` -> "a b"\n`PRP#` -> "#"'
    theirs = nltk.PCFG.fromstring(wrig.convert(wrig.loads(text), "nltk").dumps())
    (tree,) = nltk.ViterbiParser(theirs).parse(["a b", "#", "it's"])
    assert tree.prob() == approx(0.5e-30)
    with pytest.raises(wrig.WrigError, match="cannot spell"):
        wrig.convert(wrig.loads('S -> "\'\\""'), "nltk").dumps()


def test_a_critical_grammar_has_no_bottom_up_form_and_stays_critical_in_cnf():
    grammar = wrig.loads('S -> S S S | "x" @ 2')
    with pytest.raises(wrig.WrigError, match="critical"):
        wrig.convert(grammar, "bottom-up")
    assert wrig.info(reread(wrig.convert(grammar, "cnf"))).expected_length == math.inf


def test_base_grammar_in_every_form(base_grammar, run):
    for command in (["reduce"], *(["convert", "--to", form] for form in ("wrig", "bottom-up", "cnf"))):
        found = wrig.info(wrig.loads(run(*command, base_grammar, "--on", "s2").stdout))
        assert round(found.expected_length, 3) == 10.767
    assert reread(wrig.convert(base_grammar, "wrig")) == wrig.load(base_grammar).model
