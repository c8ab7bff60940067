"""Prefixes through an indexed grammar's network, against those of all its ground rules."""

import math
from fractions import Fraction
from functools import partial
from itertools import product

import numpy as np
import pytest
from attrs import evolve
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from pytest import approx

import wrig
from formalisms.parsing import choice
from formalisms.parsing.indexed_prefixes import IndexedPrefixes
from tests.strategies import distribution_rows, indexed_rules, modes, terminals
from wrig import ANY, WRIG, Nonterminal, PitmanYor, Row, Rule, Voice


def parser_of(grammar, is_ground):
    """Return a parser that has made its engines for text."""
    with pytest.MonkeyPatch.context() as patch:
        if is_ground:
            patch.setattr("formalisms.parsing.network.MAX_ROWS", 0)
        else:
            patch.setattr(choice, "_fully_ground", lambda *_: None)
        parser = wrig.parser(grammar, threads=1)
        parser.reports = False
        assert isinstance(parser._engine_of(None)(True), IndexedPrefixes) != is_ground
    return parser


def assert_same(grammar, sentences, next_after):
    ground, own = parser_of(grammar, True), parser_of(grammar, False)
    for found, expected in zip(own.surprisals(sentences), ground.surprisals(sentences), strict=True):
        assert found == approx(expected, rel=1e-9, abs=1e-9)
    found, expected = own.next_tokens(next_after), ground.next_tokens(next_after)
    columns = [*map(found.vocabulary.index, expected.vocabulary), -1]
    assert found.probabilities[:, columns] == approx(expected.probabilities, rel=1e-8, abs=0, nan_ok=True)
    assert np.nansum(found.probabilities) == approx(np.nansum(expected.probabilities))


@st.composite
def recursive_wrigs(draw):
    signatures, rules = [("S", 0), ("A", draw(st.integers(1, 2))), ("V", 1)], []
    for name, arity in signatures[:2]:
        rules += draw(st.lists(indexed_rules(name, arity, signatures), min_size=1, max_size=2))
        if draw(st.integers(0, 4)) < 4:
            rules.append(Rule(Nonterminal(name, [ANY] * arity), [draw(terminals)], 3))
    texts = st.sampled_from(["a", "b", "", "a b"])
    voices = [Voice(Nonterminal("V", [k]), [draw(texts)]) for k in (0, 1, draw(st.sampled_from([ANY, 1])))]
    on = draw(st.sets(st.sampled_from("st")))
    return WRIG(rules, draw(distribution_rows()), voices=voices, weights=draw(modes), switches="st", on=on)


@settings(max_examples=settings().max_examples // 2)
@given(recursive_wrigs(), st.booleans())
def test_recursive_grammars(grammar, is_frozen):
    try:
        if is_frozen:
            (first, *others), process = grammar.distributions, partial(PitmanYor, Fraction(1, 2), Fraction(1))
            rows = [
                Row(first.key, process(first.distribution)),
                *(Row(r.key, process(first.key)) for r in others),
            ]
            grammar = wrig.freeze(evolve(grammar, distributions=rows), 5, seed=1)
        wrig.load(grammar).weighed.require_finite_length()
    except wrig.GrammarError:
        assume(False)
    assert_same(grammar, [" ".join(words) for n in range(5) for words in product("ab", repeat=n)], "a a b")


@pytest.mark.parametrize(("name", "on"), [("word-order", ""), ("word-order", "verb_object"), ("german", "")])
def test_frozen_languages(name, on):
    language = wrig.freeze(wrig.load(wrig.loads(wrig.example(name)), on=on.split()), 4, seed=1)
    sentences = [" ".join(words) for words in wrig.generate(language, 20, seed=2)]
    assert_same(language, [*sentences, " ".join(sentences[0].split()[::-1])], sentences[0])


def test_an_unlikely_depth_is_kept_if_the_words_to_come_may_favour_it():
    grammar = wrig.loads('S -> S "a" decay 0.5 | ' + "Y " * 80 + '\nY -> "b" | "c" @ 1e12 decay 0.5')
    assert_same(grammar, ["b " * 80], "b " * 40)


def test_an_analysis_outlives_one_that_was_likelier_by_more_than_a_float_can_hold():
    grammar = wrig.loads(
        'dist D = uniform(1..2)\nS -> A[k] E[k] where k ~ D\nA[k] -> W[k] A[k] | W[k]\nE[1] -> "p"\n'
        'E[2] -> "q"\nW[1] -> "x"\nW[2] -> "x" @ 1e-100 | "y"'
    )
    (found,) = parser_of(grammar, False).surprisals(["x " * 9 + "q"])
    assert found[-2] == approx(900 * math.log(10) + math.log(2))


def test_values_with_too_many_combinations_are_grounded_if_few_are_reached():
    grammar = wrig.loads(
        "dist D = pitman_yor(0, 1, base=uniform(1..5000))\nS -> A[k, k] where k ~ D\nA[j, k] -> W[j] W[k]\n"
        'stems s = syllables("a" "b" "c" "d" "e" "f" "g" "h" "i", 4..4)\nvoice W[k] = s(k)'
    )
    language = wrig.freeze(grammar, 9, seed=1)
    sentences = list(wrig.generate(language, 3, seed=2))
    expected = [[-score, 0, 0] for score in wrig.score(language, sentences)]
    assert np.array(wrig.score(language, sentences, per_token=True)) == approx(np.array(expected), abs=1e-9)


def test_a_left_recursion_that_is_nearly_certain():
    text = (
        'dist D = pitman_yor(0, 1, base=uniform(1..2))\nS -> A[k] where k ~ D\nA[k] -> A[k] "a" @ 99999 | "b"'
    )
    (found,) = wrig.score(wrig.freeze(wrig.loads(text), 1, seed=1), ["b a"], per_token=True)
    assert np.exp(-found) == approx([1, 0.99999, 0.00001])


def test_a_language_frozen_after_many_sentences_has_prefixes():
    parser = wrig.parser(language := wrig.freeze(wrig.loads(wrig.example("word-order")), 5000, seed=1))
    sentences = list(wrig.generate(language, 3, seed=2))
    for sentence, surprisals in zip(sentences, parser.surprisals(sentences), strict=True):
        found = parser.next_tokens(sentence)
        columns = [*map(found.vocabulary.index, sentence), -1]
        assert found.probabilities.sum(axis=1) == approx(1, abs=1e-11)
        assert -np.log(found.probabilities[range(len(columns)), columns]) == approx(surprisals, abs=1e-11)
