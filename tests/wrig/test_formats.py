import io
import json
import math

import conllu
import nltk
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from pytest import approx

import wrig
from tests.oracles import derivation_weights
from tests.strategies import finite_wrigs

ENGLISH = "verb_object,complementizer_first,prepositions,noun_relative"


def written(corpus, format):
    corpus.write(file := io.BytesIO(), format)
    return file.getvalue().decode()


def assert_formats_agree_with_objects(corpus):
    assert written(corpus, "text").splitlines() == [" ".join(sentence) for sentence in corpus]
    assert written(corpus, "tree").splitlines() == list(map(str, corpus.trees()))
    assert written(corpus, "derivation").splitlines() == list(map(str, corpus.derivations()))
    assert list(map(json.loads, written(corpus, "jsonl").splitlines())) == [
        {
            "text": " ".join(d.steps.leaves()),
            "tokens": list(d.steps.leaves()),
            "log_probability": d.log_probability,
        }
        for d in corpus.derivations()
    ]


@given(finite_wrigs())
def test_formats_agree_with_the_python_objects(grammar):
    assume(any(derivation_weights(grammar).values()))
    assert_formats_agree_with_objects(wrig.generate(grammar, 30, seed=1))


@pytest.mark.parametrize("name", ["german", "toy", "word-order"])
def test_formats_of_the_bundled_grammars(name):
    assert_formats_agree_with_objects(wrig.generate(wrig.loads(wrig.example(name)), 200, seed=1))


def test_log_probabilities_are_normalised_or_null():
    corpus = wrig.generate(wrig.loads('weights absolute\nS -> S S @ 0.125 | "a" @ 1.5'), 50, seed=1)
    for line in map(json.loads, written(corpus, "jsonl").splitlines()):
        n = len(line["tokens"])
        assert line["log_probability"] == approx((n - 1) * math.log(0.25) + n * math.log(0.75))
    german = wrig.generate(wrig.loads(wrig.example("german")), 1)
    assert json.loads(written(german, "jsonl"))["log_probability"] is None


def arcs(rules, node):
    """Return a derivation's head word and its arcs, with words as one-element lists, from the definition."""
    if isinstance(node, str):
        return [node], []
    found = [arcs(rules, child) for child in node.children]
    if len(found) < 2:
        return found[0] if found else (None, [])
    rule = rules[node.label.rule]
    labels = [rule.labels[rule.places(ENGLISH.split(",")).index(place)] for place in range(len(found))]
    head = found[labels.index("head")][0]
    own = [
        (word, head, label)
        for (word, _), label in zip(found, labels, strict=True)
        if word and word is not head
    ]
    return head, own + [arc for _, below in found for arc in below]


def test_conllu_has_the_dependencies_that_the_labels_define():
    corpus = wrig.generate(wrig.loads(wrig.example("word-order"), on=ENGLISH), 300, seed=1)
    sentences = conllu.parse(written(corpus, "conllu"))
    for number, (sentence, derivation) in enumerate(zip(sentences, corpus.derivations(), strict=True), 1):
        assert sentence.metadata == {"sent_id": str(number), "text": " ".join(derivation.steps.leaves())}
        forms = ["ROOT", *(token["form"] for token in sentence)]
        root, expected = arcs(corpus.grammar.model.rules, derivation.steps)
        expected = [(root[0], "ROOT", "root"), *((word[0], head[0], label) for word, head, label in expected)]
        assert sorted((t["form"], forms[t["head"]], t["deprel"]) for t in sentence) == sorted(expected)


def test_conllu_columns_and_defaults():
    grammar = wrig.loads("""
        feature Number = sg | pl
        feature Case = nom
        S -> det:"the" NOUN[pl, nom] Gap `obl:tmod`:Adv
        NOUN[_, _] -> "dogs"
        Gap -> head:"" cc:"and" conj:"so"
        Adv -> "now"
    """)
    assert written(wrig.generate(grammar, 1), "conllu").split("\n")[2:] == [
        "1\tthe\t_\t_\t_\t_\t2\tdet\t_\t_",
        "2\tdogs\t_\tNOUN\tNOUN\tCase=nom|Number=pl\t0\troot\t_\t_",
        "3\tand\t_\t_\t_\t_\t2\tdep\t_\t_",
        "4\tso\t_\t_\t_\t_\t3\tconj\t_\t_",
        "5\tnow\t_\t_\tAdv\t_\t2\tobl:tmod\t_\t_",
        "",
        "",
    ]


awkward = st.text(st.sampled_from([*"() \t\n\r\"'\\<%#_a日", "\u2028", "\x85", "\x00", "\u00a0"]), min_size=1)


@given(awkward | st.just("x" * 1000), awkward)
def test_users_text_stays_text(token, name):
    symbol = wrig.Nonterminal(name)
    rules = [wrig.Rule(wrig.Nonterminal("S"), [symbol, wrig.Terminal(token)], labels=(name, "head"))]
    corpus = wrig.generate(wrig.WCFG([*rules, wrig.Rule(symbol, [wrig.Terminal(token)])]), 2)
    assert len(written(corpus, "text").splitlines()) == 2
    assert [json.loads(line)["tokens"] for line in written(corpus, "jsonl").splitlines()] == [[token] * 2] * 2
    for format in ("tree", "derivation"):
        trees = [nltk.Tree.fromstring(line) for line in written(corpus, format).splitlines()]
        assert [(len(tree.leaves()), tree.height()) for tree in trees] == [(2, 3)] * 2
    assert [[word["head"] for word in s] for s in conllu.parse(written(corpus, "conllu"))] == [[2, 0]] * 2
