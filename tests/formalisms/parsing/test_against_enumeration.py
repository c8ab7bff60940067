"""Every engine against the definitions, on random grammars."""

import math
from collections import Counter, defaultdict
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from attrs import evolve
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from pytest import approx

import wrig
from formalisms.parsing import choice
from tests import oracles
from tests.strategies import cftgs, finite_wrigs, mcfgs, wcfgs
from wrig import GrammarError, Terminal, Tree

SHORT = [words for n in range(4) for words in product("ab", repeat=n)]
FEWER = settings(max_examples=settings().max_examples // 2)


def parser_of(grammar, **options):
    try:
        loaded = wrig.load(grammar)
        assert loaded.weighed
    except GrammarError:
        assume(False)
    return wrig.parser(loaded, threads=1, **options)


def constituents(tree, start=0):
    """Return a derivation's end, and its labelled spans that are not empty."""
    if isinstance(tree, str):
        return start + 1, []
    end, found = start, []
    for child in tree.children:
        end, below = constituents(child, end)
        found += below
    return end, found + [(tree.label.nonterminal.name, start, end)] * (end > start)


def assert_explains(parser, sentence, derivations, has_spans=True):
    """Compare all that a parser says of a sentence with a list of its derivations and their probabilities."""
    total = sum(p for _, p in derivations)
    assert math.exp(parser.score([sentence])[0]) == approx(total, rel=1e-9, abs=0)
    assert list(parser.count([sentence])) == [len(derivations)]
    (parses,), (best,) = parser.best([sentence], len(derivations) + 2), parser.parse([sentence])
    assert [math.exp(p.log_probability) for p in parses] == approx(
        sorted((p for _, p in derivations), reverse=True)
    )
    assert Counter(p.derivation.steps for p in parses) == Counter(tree for tree, _ in derivations)
    if not derivations:
        assert best is None
        return
    assert dict(derivations)[best.derivation.steps] == approx(max(p for _, p in derivations))
    for parse in parses[:4]:
        assert str(parse) == str(parse.tree) or isinstance(parse.tree, str)
        assert parse.derivation_text == str(parse.derivation)
        if model := parser.grammar.tree_grammar:
            assert parse.tree == model.tree_of(parse.derivation.steps)
    shares = [p / total for _, p in derivations]
    assert parser.entropy([sentence])[0] == approx(-sum(p * math.log(p) for p in shares), abs=1e-9)
    uses, spans = np.zeros(len(parser.grammar.weighted.rules)), Counter()
    for (tree, _), share in zip(derivations, shares, strict=True):
        np.add.at(uses, [node.label.rule for node in tree.subtrees() if node.label.rule is not None], share)
        for span in constituents(tree)[1]:
            spans[span] += share
    assert parser.rule_counts([sentence], [3.0]).counts == approx(3 * uses)
    assert not has_spans or parser.posteriors(sentence) == approx(dict(spans))


def assert_predicts(parser, language):
    """Compare next tokens and surprisals with sums over a finite language."""
    for sentence in [*list(language)[:3], ("a", "?", "a")]:
        expected, found = [], parser.next_tokens(sentence)
        for k, row in enumerate(found.probabilities):
            after = Counter()
            for other, p in language.items():
                if other[:k] == sentence[:k]:
                    after[(*other, None)[k]] += p
            if not after:
                assert np.isnan(row).all()
            else:
                assert row == approx([after[token] / after.total() for token in (*found.vocabulary, None)])
            share = after[(*sentence, None)[k]]
            expected.append(-math.log(share / after.total()) if share else math.inf)
        assert next(parser.surprisals([sentence])) == approx(expected, abs=1e-9)


def by_sentence(derivations, sentence_of):
    total, groups = sum(weight for _, weight in derivations), defaultdict(list)
    assume(total)
    for tree, weight in derivations:
        groups[sentence_of(tree)].append((tree, float(weight / total)))
    return groups, {sentence: sum(p for _, p in own) for sentence, own in groups.items()}


def without_unused_draws(grammar):
    def used(rule):
        return [
            draw for draw in rule.draws if any(draw.variable in item.variables for item in rule.nonterminals)
        ]

    return evolve(grammar, rules=[evolve(rule, draws=used(rule)) for rule in grammar.rules])


@pytest.mark.parametrize("kind", ["ground", "outline"])
@FEWER
@given(grammar=finite_wrigs().map(without_unused_draws))
def test_indexed_grammars(kind, grammar):
    with pytest.MonkeyPatch.context() as patch:
        if kind == "outline":
            patch.setattr(choice, "_fully_ground", lambda *_: None)
        parser = parser_of(grammar)
        groups, language = by_sentence(oracles.derivations(grammar), Tree.leaves)
        for sentence in [*list(groups)[:3], ("a",), ("p", "q")]:
            assert_explains(parser, sentence, groups.get(sentence, []))
        assert_predicts(parser, language)


@FEWER
@given(mcfgs())
def test_tuple_grammars(grammar):
    derivations = oracles.derivations(grammar.skeleton)
    groups, language = by_sentence(derivations, lambda tree: grammar.strings_of(tree)[0])
    parser = parser_of(grammar)
    for sentence in [*list(groups)[:3], ("a",), ("b", "a")]:
        assert_explains(parser, sentence, groups.get(sentence, []), has_spans=False)
    assert_predicts(parser, language)


@FEWER
@given(st.booleans().flatmap(lambda footed: cftgs(footed, recursive=False)))
def test_tree_grammars_on_strings_and_on_trees(grammar):
    derivations = oracles.derivations(grammar.skeleton)
    groups, language = by_sentence(derivations, lambda steps: Tree("", (grammar.tree_of(steps),)).leaves())
    parser = parser_of(grammar)
    for sentence in [*list(groups)[:2], ("a",)]:
        assume(len(sentence) < 14)
        assert_explains(parser, sentence, groups.get(sentence, []), has_spans=False)
    assert_predicts(parser, language)
    groups, _ = by_sentence(derivations, grammar.tree_of)
    parser = parser_of(grammar, trees=True)
    for tree in [*list(groups)[:2], Tree("f", ("a",))]:
        assert_explains(parser, tree, groups.get(tree, []), has_spans=False)
        assert all(parse.tree == tree for parse in next(parser.best([tree], 3)))


def assert_consistent(parser, sentences):
    for sentence, score, surprisals in zip(
        sentences, parser.score(sentences), parser.surprisals(sentences), strict=True
    ):
        assert -surprisals.sum() == approx(score, abs=1e-7)
        if score > -math.inf:
            found = parser.next_tokens(sentence)
            assert found.probabilities.sum(axis=1) == approx(1, abs=1e-7)
            columns = [*map(found.vocabulary.index, sentence), -1]
            assert -np.log(found.probabilities[range(len(columns)), columns]) == approx(surprisals, abs=1e-7)


@pytest.mark.parametrize("kind", ["wcfg", "outline", "mcfg"])
@FEWER
@given(grammar=wcfgs())
def test_grammars_with_empty_rules_and_cycles(kind, grammar):
    expected = oracles.string_probabilities(grammar, 3)
    assume(expected is not None)
    with pytest.MonkeyPatch.context() as patch:
        if kind == "outline":
            patch.setattr(choice, "_fully_ground", lambda *_: None)
        parser = parser_of(
            wrig.convert(grammar, "mcfg") if kind == "mcfg" and parser_of(grammar) else grammar
        )
        assert np.exp(parser.score(SHORT)) == approx(
            [expected.get(words, 0) for words in SHORT], rel=1e-8, abs=0
        )
        assert_consistent(parser, SHORT[::3])


def small_derivations(grammar, words, most):
    """Return the derivations of some words that use at most so many rules, with their weights."""

    def sequences(items, words, budget):
        if not items:
            yield from [((), 1, budget)] * (not words)
        elif isinstance(items[0], Terminal):
            own = (items[0].text,) * bool(items[0].text)
            if words[: len(own)] == own:
                yield from (
                    (own + rest, *more) for rest, *more in sequences(items[1:], words[len(own) :], budget)
                )
        elif budget:
            for cut, (number, below, weight) in product(
                range(len(words) + 1), oracles.ground_expansions(grammar, items[0], 0)
            ):
                for children, inner, left in sequences(below, words[:cut], budget - 1):
                    tree = Tree(wrig.Step(items[0], number), children)
                    for rest, outer, over in sequences(items[1:], words[cut:], left):
                        yield (tree, *rest), weight * inner * outer, over

    return {trees[0]: weight for trees, weight, _ in sequences([grammar.start], words, most)}


@FEWER
@given(wcfgs(), st.sampled_from(SHORT[:7]))
def test_the_best_of_endless_derivations(grammar, words):
    parser = parser_of(grammar)
    z = math.exp(parser.grammar.weighed.solved.log_inside[0])
    known, (parses,), (count,) = (
        small_derivations(grammar, words, 4),
        parser.best([words], 8),
        parser.count([words]),
    )
    found = {parse.derivation.steps: math.exp(parse.log_probability) * z for parse in parses}
    assert len(found) == len(parses) == min(8, count)
    for tree, weight in found.items():
        weights = [
            {n: w for n, _, w in oracles.ground_expansions(grammar, node.label.nonterminal, 0)}[
                node.label.rule
            ]
            for node in tree.subtrees()
        ]
        assert (tree.leaves(), weight) == (words, approx(float(math.prod(weights))))
    floor = min(found.values()) if len(found) == 8 else 0
    assert all(tree in found for tree, weight in known.items() if weight > floor * (1 + 1e-9))


@FEWER
@given(wcfgs(st.just("absolute")), st.sampled_from(SHORT[:7]))
def test_expected_counts_are_derivatives_of_the_weight(grammar, words):
    def log_weight(number=None, factor=1):
        rules = [
            evolve(r, weight=r.weight * factor) if k == number else r for k, r in enumerate(grammar.rules)
        ]
        weights = oracles.string_weights(evolve(grammar, rules=rules), len(words))
        assume(weights and weights.get(words))
        return math.log(weights[words])

    assume(oracles.inside_values(grammar))
    base, parser, step = log_weight(), parser_of(grammar), Fraction(1, 10**7)
    slopes = [(base - log_weight(k, 1 - step)) / step for k in range(len(grammar.rules))]
    assert parser.rule_counts([words]).counts == approx(slopes, rel=1e-3, abs=1e-5)
    logs = [math.log(rule.weight or 1) for rule in grammar.rules]
    assert parser.entropy([words])[0] == approx(base - np.dot(slopes, logs), rel=1e-3, abs=1e-4)


@FEWER
@given(st.booleans().flatmap(cftgs))
def test_recursive_tree_grammars(grammar):
    parser = parser_of(grammar)
    expected = oracles.listed(grammar, 3)
    assert np.exp(parser.score(SHORT)) == approx([expected.get(words, 0) for words in SHORT], rel=1e-8, abs=0)
    assert_consistent(parser, list(expected)[:2])
