import io
import math
import re
import warnings

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from pytest import approx

import wrig
from formalisms.cftg.terms import foot_of, node_at, nodes_of, parameters, replaced
from tests.oracles import assert_fits, listed, normalised, tree_probabilities, yields_of
from tests.strategies import cftgs, stubs, terms
from wrig import HOLE, Nonterminal, Tree, Variable, fill, split, term


def reread(grammar):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", wrig.GrammarWarning)
        return wrig.loads(grammar.dumps())


def contexts(rank, below):
    return st.tuples(*below).flatmap(lambda children: terms((), (term(HOLE, *children),)))


@given(contexts(2, [terms(())] * 2), contexts(2, [st.just(term(x)) for x in parameters(2)]), stubs(2))
def test_substitution_is_associative_and_keeps_linearity_and_the_foot(outer, middle, stub):
    assert fill(fill(outer, middle), stub) == fill(outer, fill(middle, stub))
    composed = fill(middle, stub)
    assert [n.label for n in composed.subtrees() if isinstance(n.label, Variable)] == list(parameters(2))
    assert foot_of(composed, parameters(2)) is not None


@given(terms((), depth=3), st.data())
def test_a_tree_splits_into_a_context_and_a_stub(tree, data):
    foot = data.draw(st.sampled_from([path for path, _ in nodes_of(tree)]))
    top = foot[: data.draw(st.integers(0, len(foot)))]
    assert fill(*split(tree, top, foot)) == tree == fill(*split(tree, top))


@given(cftgs(footed=False), st.randoms(use_true_random=False))
def test_the_order_of_rewriting_does_not_matter(grammar, chance):
    """Each nonterminal is tagged with its node of a derivation, and they are rewritten in a random order."""
    corpus = wrig.generate(grammar, 3, seed=1)
    for derivation, tree, string in zip(corpus.derivations(), corpus.trees(), corpus, strict=True):
        assume(len(list(derivation.steps.subtrees())) < 40)
        steps, form = [derivation.steps], term(Nonterminal("0"))
        while paths := [path for path, node in nodes_of(form) if isinstance(node.label, Nonterminal)]:
            path = chance.choice(paths)
            name = dict(nodes_of(form))[path].label.name
            node = steps[int(name)]
            rule, below = grammar.rules[node.label.rule], (c for c in node.children if isinstance(c, Tree))
            rhs = rule.rhs
            for at in [at for at, each in nodes_of(rhs) if isinstance(each.label, Nonterminal)]:
                rhs = replaced(rhs, at, Tree(Nonterminal(str(len(steps))), node_at(rhs, at).children))
                steps.append(next(below))
            form = wrig.TreeRule(name, rule.variables, rhs).rewrite(form, path)
        assert wrig.as_tree(form) == tree == grammar.tree_of(derivation.steps)
        assert list(yields_of({tree: 1})) == [string]


@given(cftgs(footed=False, recursive=False))
def test_samples_lists_and_weights_of_trees_agree_with_rewriting(grammar):
    trees = tree_probabilities(grammar)
    assert listed(grammar, trees=True) == approx(trees, rel=1e-9)
    assert listed(grammar) == approx(yields_of(trees), rel=1e-9)
    assert_fits(wrig.generate(grammar, 3000, seed=1), yields_of(trees))
    assert_fits((corpus := wrig.generate(grammar, 300, seed=1)).trees(), trees)
    assert [tree for block in corpus.tree_blocks() for tree in block] == list(corpus.trees())
    for tree, p in list(trees.items())[:3]:
        assert math.exp(wrig.load(grammar).tree_log_probability(tree)) == approx(p, rel=1e-9)
    assert wrig.load(grammar).tree_log_probability(Tree("h", ("a",))) == -math.inf
    assert wrig.info(grammar).expected_length == approx(sum(len(s) * p for s, p in yields_of(trees).items()))
    n = len(next(iter(yields_of(trees))))
    within = normalised({s: p for s, p in yields_of(trees).items() if len(s) == n})
    assert_fits(wrig.generate(grammar, 2000, seed=1, min_length=n, max_length=n), within)


@given(
    cftgs(),
    st.sampled_from(["tag", "tag cftg", "mcfg", "mcfg cftg", "binary", "bottom-up", "wrig", "reduce"]),
)
def test_each_conversion_keeps_strings_and_probabilities(grammar, forms):
    assume(not wrig.info(grammar).critical)
    result = grammar
    for form in forms.split():
        result = reread(wrig.reduce(result) if form == "reduce" else wrig.convert(result, form))
    assert listed(result, 4) == approx(listed(grammar, 4), rel=1e-9)
    if "mcfg" in forms or forms == "binary":
        found = wrig.nestedness(result)
        assert (found.well_nested, found.dimension <= 2) == (True, True)
    else:
        assert listed(result, 7, trees=True) == approx(listed(grammar, 7, trees=True), rel=1e-9)


@given(cftgs(sizes=(2,), ranks={"S": 0, "A": 2, "B": 2, "C": 0}))
def test_clarks_normal_form(grammar):
    result = reread(wrig.convert(grammar, "cnf"))
    assert listed(result, 9, trees=True) == approx(listed(grammar, 9, trees=True), rel=1e-9)
    for rule in result.model.rules:
        shape = rule.rhs.fold(
            lambda label, below: type(label).__name__[0] + f"({''.join(below)})" * bool(below)
        )
        assert shape in (["T(VV)", "N(N(VV)N)", "N(NN(VV))"] if rule.variables else ["T", "N(NN)"])


@pytest.mark.parametrize(
    ("rules", "form", "message"),
    [
        ('A(x, y) -> "f"(y, x)', "tag", r":3:12: error\[unfooted-rule\]"),
        ('A(x, y) -> "g"("f"(x, y))', "cnf", r":3:12: error\[not-binary\]"),
    ],
)
def test_a_conversion_that_cannot_be_done_names_the_rule(rules, form, message):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        grammar = wrig.loads(f'grammar g : cftg\nS -> A("a", "b")\n{rules}')
    assert len(caught) == (form == "tag")
    with pytest.raises(wrig.SourceError, match=message):
        wrig.convert(grammar, form)


@pytest.mark.parametrize(("p", "z"), [("0.75", 1 / 3), ("0.5", 1)])
def test_infinitely_many_derivations_of_one_string(p, z):
    grammar = wrig.loads(f'grammar g : cftg\nS -> A("a")\nA(x) -> A(A(x)) @ {p} | "g"(x) @ {1 - float(p)}')
    assert (wrig.info(grammar).partition, listed(grammar)) == (approx(z), {("a",): approx(1)})
    tree = "a"
    for n, derivations in enumerate([1, 1, 2, 5, 14, 42, 132], 1):
        tree = Tree("g", (tree,))
        expected = derivations * float(p) ** (n - 1) * (1 - float(p)) ** n / z
        assert math.exp(grammar.tree_log_probability(tree)) == approx(expected)


def test_adjunction_constraints_and_their_weights():
    grammar = wrig.loads("""
        grammar g : tag
        initial t = S[NA](A("1"), A[NA]("2"), A[OA]("3"), A[left @ 3]("4"), N)
        initial n = N("n")
        auxiliary left = A[NA]("l", A*)
        auxiliary right = A[NA](A*, "r") @ 2
    """)
    sites = [{"1": 1, "l1": 1, "1r": 2}, {"2": 1}, {"l3": 1, "3r": 2}, {"4": 3, "l4": 1}, {"n": 1}]
    expected = {"": 1}
    for site in sites:
        expected = {
            left + right: p * q for left, p in expected.items() for right, q in normalised(site).items()
        }
    for each in (
        grammar,
        reread(wrig.reduce(grammar)),
        reread(wrig.convert(grammar, "cftg")),
        reread(grammar),
    ):
        assert {"".join(string): p for string, p in listed(each).items()} == approx(expected)
    assert wrig.reduce(grammar).kind == "tag"


def test_a_tags_fault_is_shown_at_its_tree():
    with pytest.raises(wrig.SourceError, match=r":3:1: error\[critical\]"):
        wrig.generate(wrig.loads('grammar g : tag\ninitial a = S("a")\nauxiliary b = S(S("b"), S*)'))


def test_the_swiss_german_grammars_agree_and_keep_case():
    cftg, tag = (wrig.loads(wrig.example(name)) for name in ("swiss-german", "swiss-german-tag"))
    assert wrig.compare(cftg, tag, 14)
    cases = {"em Hans": "hälfe", "de chind": "hälfe", "de Hans": "laa", "d'chind": "laa"}
    for sentence in wrig.generate(tag, 200, seed=1):
        nouns, verbs = " ".join(sentence[2:-1]).split("es huus")
        assert [cases[noun] for noun in re.findall("|".join(cases), nouns)] == verbs.split()


def test_the_grammar_of_derivation_trees():
    grammar = wrig.reduce(wrig.loads(wrig.example("abcd")), derivations=True)
    assert listed(grammar, 3) == approx({("r1", "r3"): 0.5, ("r1", "r2", "r3"): 0.25})


def test_a_derivation_100_000_deep_is_generated_and_printed():
    corpus = wrig.generate(wrig.loads(wrig.example("abcd").replace('"d")', '"d") @ 100000')), 3, seed=2)
    sentence, tree = max(zip(corpus, corpus.trees(), strict=True), key=lambda pair: len(pair[0]))
    n = len(sentence) // 4
    assert (n > 100_000, "".join(sentence)) == (True, "a" * n + "b" * n + "c" * n + "d" * n)
    corpus.write(file := io.BytesIO(), "tree")
    assert str(tree) in file.getvalue().decode().splitlines()
