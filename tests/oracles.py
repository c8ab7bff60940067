"""Slow, obvious answers, written from the definitions."""

from collections import Counter, defaultdict
from fractions import Fraction
from functools import cache, lru_cache
from itertools import product
from math import prod

import numpy as np
from hypothesis import assume
from scipy.stats import chisquare

import wrig
from formalisms.rig.sorts import infer_sorts
from formalisms.rig.speech import Speech
from wrig import Nonterminal, Step, Terminal, Tree, as_tree, match, substitute, term


def assert_fits(samples, probabilities):
    """Fail if a sample is impossible, or if the counts are a one-in-a-million fit to the probabilities."""
    counts = Counter(samples)
    n = sum(counts.values())
    assert all(probabilities.get(outcome, 0) > 0 for outcome in counts)
    cells = sorted((float(p) * n, counts[outcome]) for outcome, p in probabilities.items() if p)
    pooled = [(0.0, 0)]
    for expected, seen in cells:
        if pooled[-1][0] >= 20:
            pooled.append((0.0, 0))
        pooled[-1] = (pooled[-1][0] + expected, pooled[-1][1] + seen)
    expected, seen = zip(*pooled, strict=True)
    if len(pooled) > 1:
        assert chisquare(seen, expected).pvalue > 1e-6


def normalised(weights):
    total = sum(weights.values())
    return {outcome: weight / total for outcome, weight in weights.items() if weight}


def spelled(grammar, voice, symbol):
    """Stems have no definition but their code, and tests of their own."""
    if not voice.stem_positions:
        return "".join(voice.pieces)
    codes = np.array([list(map(grammar.code, symbol.indices))])
    return speech_of(grammar).speak(symbol.signature, codes)[0]


@lru_cache(1)
def speech_of(grammar):
    return Speech(grammar, infer_sorts(grammar))


def ground_expansions(grammar, symbol, depth):
    """Yield (rule number or None, items in surface order, weight) for each way to rewrite a ground symbol."""
    matched = [
        (number, rule, found)
        for number, rule in enumerate(grammar.rules)
        if rule.is_active(grammar.on) and (found := match(rule.lhs, symbol)) is not None
    ]
    if not matched:
        for voice in grammar.voices:
            if match(voice.pattern, symbol) is not None:
                yield None, [Terminal(spelled(grammar, voice, symbol))], Fraction(1)
                return
    total = sum(rule.weight * rule.decay**depth for _, rule, _ in matched)
    for number, rule, found in matched:
        if not rule.weight:
            continue
        weight = rule.weight * rule.decay**depth / (total if grammar.weights == "relative" else 1)
        tables = [grammar.fixed(substitute(found, draw.key)).probabilities().items() for draw in rule.draws]
        for outcome in product(*tables):
            values = {**found, **{draw.variable: v for draw, (v, _) in zip(rule.draws, outcome, strict=True)}}
            items = [substitute(values, item) for item in rule.items]
            for flip in rule.flips:
                if flip.switch in grammar.on:
                    items = [items[k - 1] for k in flip.order] if flip.order else items[::-1]
            yield number, items, weight * prod(p for _, p in outcome)


def derivations(grammar):
    """Return every derivation, with its exact weight, of a grammar without recursion, unless they are many."""

    @cache
    def below(symbol, depth):
        if isinstance(symbol, Terminal):
            return [((symbol.text,) if symbol.text else (), 1)]
        found = []
        for number, items, weight in ground_expansions(grammar, symbol, depth):
            options = [below(item, depth + 1) for item in items]
            assume(len(found) + prod(map(len, options)) < 1000)
            for parts in product(*options):
                tree = Tree(Step(symbol, number), sum((children for children, _ in parts), ()))
                found.append(((tree,), weight * prod(w for _, w in parts)))
        return found

    return [(tree, weight) for (tree,), weight in below(grammar.start, 0)]


def derivation_weights(grammar):
    weights = defaultdict(Fraction)
    for tree, weight in derivations(grammar):
        weights[str(tree)] += weight
    return weights


def ground_table(grammar):
    """Return each reachable ground nonterminal's right sides and weights. Nothing may decay."""
    table, pending = {}, [grammar.start]
    for symbol in pending:
        if symbol not in table and not isinstance(symbol, Terminal):
            table[symbol] = [(items, float(w)) for _, items, w in ground_expansions(grammar, symbol, 0)]
            pending += [item for items, _ in table[symbol] for item in items]
    return table


def _iterate(step, value, size, rounds):
    """Return the least fixed point, or None if it is not reached in time."""
    for _ in range(rounds):
        previous, value = value, step(value)
        before, after = size(previous), size(value)
        if max(after.values(), default=0) > 1e9:
            return None
        if before.keys() == after.keys() and all(after[k] - before[k] <= 1e-14 * after[k] for k in after):
            return value
    return None


def inside_values(grammar, rounds=2000):
    table = ground_table(grammar)

    def step(values):
        return {
            symbol: sum(w * prod(values.get(item, 1.0) for item in items) for items, w in rules)
            for symbol, rules in table.items()
        }

    return _iterate(step, dict.fromkeys(table, 0.0), dict, rounds)


def string_weights(grammar, longest, rounds=400):
    """Return the total weight of each string up to a length, or None if that takes too many rounds."""
    table = ground_table(grammar)

    def step(languages):
        result = {symbol: defaultdict(float) for symbol in table}
        for symbol, rules in table.items():
            for items, weight in rules:
                partial = {(): weight}
                for item in items:
                    own = languages[item] if item in table else {(item.text,) if item.text else (): 1.0}
                    longer = defaultdict(float)
                    for (left, v), (right, w) in product(partial.items(), own.items()):
                        if len(left) + len(right) <= longest:
                            longer[left + right] += v * w
                    partial = longer
                for string, value in partial.items():
                    result[symbol][string] += value
        return result

    def flat(languages):
        return {(symbol, s): w for symbol, language in languages.items() for s, w in language.items()}

    languages = _iterate(step, {symbol: {} for symbol in table}, flat, rounds)
    return None if languages is None else dict(languages[grammar.start])


def string_probabilities(grammar, longest):
    """Return the probability of each string up to a length, or None if the oracles do not converge."""
    inside, weights = inside_values(grammar), string_weights(grammar, longest)
    if inside is None or weights is None or not inside[grammar.start]:
        return None
    return {string: weight / inside[grammar.start] for string, weight in weights.items()}


def _shares(grammar):
    totals = Counter()
    for rule in grammar.rules:
        totals[rule.name] += rule.weight
    return {
        rule: rule.weight / (totals[rule.name] if grammar.weights == "relative" else 1)
        for rule in grammar.rules
    }


def tree_probabilities(grammar):
    """Rewrite a tree grammar without recursion, always at the first nonterminal, until only trees are left."""
    shares, pending, found = _shares(grammar), [(term(Nonterminal(grammar.start)), 1)], Counter()
    for form, weight in pending:
        assume(len(pending) < 400)
        steps = list(grammar.steps(form))
        pending += [(after, weight * shares[rule]) for path, rule, after in steps if path == steps[0][0]]
        if not steps:
            found[as_tree(form)] += weight
    return {tree: float(p) for tree, p in normalised(found).items()}


def tuple_probabilities(grammar):
    """Return the strings of a tuple grammar without recursion."""
    shares = _shares(grammar)

    def below(name):
        for rule in (rule for rule in grammar.rules if rule.name == name):
            for parts in product(*(below(child.name) for child in rule.children)):
                values = {v: s for c, (own, _) in zip(rule.children, parts) for v, s in zip(c.variables, own)}  # noqa: B905
                strings = ["".join(values.get(p, getattr(p, "text", "")) for p in c) for c in rule.components]
                yield strings, shares[rule] * prod(weight for _, weight in parts)

    found = Counter()
    for (string,), weight in below(grammar.start):
        found[tuple(string)] += weight
    return {string: float(p) for string, p in normalised(found).items()}


def yields_of(trees):
    found = Counter()
    for tree, p in trees.items():
        found[tuple(filter(None, [tree])) if isinstance(tree, str) else tree.leaves()] += p
    return dict(found)


def listed(grammar, longest=None, **options):
    """Not an oracle: what `enumerate` gives, for comparing with one."""
    return {entry.value: entry.probability for entry in wrig.enumerate(grammar, longest, **options)}
