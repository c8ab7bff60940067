"""Scoring a learned grammar against the true one (Clark and Fijalkow 2020).

In normal form, a derivation is a list of rule numbers in postorder. A *bracket* is the set of the datum's atoms
that a node yields, so one definition serves the spans of a string and the stubs of a tree.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from formalisms.core.arrays import Floats, Ints, log_sum_by
from formalisms.core.trees import Step, Tree
from formalisms.learn.forms import STRINGS
from formalisms.learn.rules import Branch, Listed, Right
from formalisms.learn.samples import Atom

Bracket = frozenset[int]
SMOOTHING = 1e-4
"""The share of a learned nonterminal's probability that is spread over all rules, for the trees' divergence."""


def rule_numbers(steps: Tree[Step]) -> list[int]:
    numbers = list[int]()
    steps.fold(lambda step, _: numbers.append(-1 if step.rule is None else step.rule))
    return numbers


def _with_parts(grammar: Listed, rules: Sequence[int]) -> Iterator[tuple[Right, list[int]]]:
    """Yield each node's right side, and the positions of its children."""
    stack = list[int]()
    for node, rule in enumerate(rules):
        right = grammar.rights[rule]
        cut = len(stack) - grammar.form.arity * isinstance(right, Branch)
        yield right, stack[cut:]
        stack[cut:] = [node]


def brackets(grammar: Listed, rules: Sequence[int]) -> list[Bracket]:
    """Return each node's bracket. In postorder, a stub's atoms stand before and after what hangs from its foot."""
    sides = list[tuple[list[int], list[int]]]()
    for node, (right, children) in enumerate(_with_parts(grammar, rules)):
        if not isinstance(right, Branch):
            sides.append(([], [node]) if right[1] else ([node], []))
            continue
        *top, left, second = (sides[child] for child in children)
        before, after = top[0] if top else ([], [])
        if right.shape == 2:
            sides.append((before + left[0], left[1] + second[0] + after))
        elif right.shape == 1:
            sides.append((before + left[0] + second[0], second[1] + after))
        else:
            sides.append((before + left[0] + second[0] + after, []))
    position = {node: k for k, node in enumerate(sides[-1][0])}
    return [frozenset(position[node] for node in before + after) for before, after in sides]


class Labeller:
    """A grammar's best labels for a given bracketing, and its total weight for all of them."""

    def __init__(self, grammar: Listed) -> None:
        self.size, self.groups = len(grammar.numbers), dict[Atom | int, tuple[Ints, Ints, Floats]]()
        members: dict[Atom | int, list[int]] = {}
        for rule, right in enumerate(grammar.rights):
            members.setdefault(right.shape if isinstance(right, Branch) else right, []).append(rule)
        lefts, logs = np.array(grammar.lefts), np.log(grammar.weights)
        for key, rules in members.items():
            rights = [grammar.rights[rule] for rule in rules]
            parts = [
                [grammar.numbers[name] for name in r.parts] if isinstance(r, Branch) else [] for r in rights
            ]
            self.groups[key] = lefts[rules], np.array(parts, dtype=np.int64).T, logs[rules]

    def __call__(self, source: Listed, rules: Sequence[int]) -> tuple[list[int] | None, float]:
        """Take the bracketing of another grammar's derivation."""
        nodes, totals, bests, choices = list(_with_parts(source, rules)), list[Floats](), list[Floats](), []
        for right, children in nodes:
            if (group := self.groups.get(right.shape if isinstance(right, Branch) else right)) is None:
                return None, -math.inf
            lefts, parts, logs = group
            total, best = (
                logs + sum(t[c][p] for c, p in zip(children, parts, strict=True)) for t in (totals, bests)
            )
            totals.append(log_sum_by(lefts, total, self.size))
            bests.append(np.full(self.size, -np.inf))
            np.maximum.at(bests[-1], lefts, best)
            choices.append((lefts, parts, best))
        if totals[-1][0] == -math.inf:
            return None, -math.inf
        labels = [0] * len(nodes)
        for node, (lefts, parts, best) in reversed(list(enumerate(choices))):
            rule = np.where(lefts == labels[node], best, -np.inf).argmax()
            for child, label in zip(nodes[node][1], parts[:, rule].tolist(), strict=True):
                labels[child] = label
        return labels, float(totals[-1][0])


def matching(true: int, learned: int, pairs: Sequence[tuple[int, int]]) -> dict[int, int]:
    """Match so many true nonterminals with so many learned ones, so that most pairs agree. The starts are 0."""
    together = np.zeros((true, learned))
    np.add.at(together, tuple(np.array(pairs, dtype=np.int64).reshape(-1, 2).T), 1)
    rows, columns = linear_sum_assignment(together[1:, 1:], maximize=True)
    return {0: 0, **dict(zip((rows + 1).tolist(), (columns + 1).tolist(), strict=True))}


def exact_matches(
    gold: Sequence[Tree[Step]], guesses: Sequence[Tree[Step] | None], matched: bool
) -> tuple[float, float, dict[str, str]]:
    """Return the labelled and unlabelled exact match of any derivations, and the true name for each guessed one.

    With `matched`, names are matched on the derivations that have the right shape. Else they must be the same.
    """

    def shape(steps: Tree[Step]) -> Tree[None] | str:
        return steps.fold(lambda _, below: Tree(None, tuple(below)), leaf)

    def leaf(token: str) -> Tree[None] | str:
        return token

    names = [
        [
            (a.label.nonterminal.name, b.label.nonterminal.name)
            for a, b in zip(true.subtrees(), guess.subtrees(), strict=True)
        ]
        for true, guess in zip(gold, guesses, strict=True)
        if guess and shape(true) == shape(guess)
    ]
    pairs = [pair for each in names for pair in each]
    labels = {b: b for _, b in pairs}
    if matched and pairs:
        true_names, guessed = (
            {name: k for k, name in enumerate(dict.fromkeys(side))} for side in zip(*pairs, strict=True)
        )
        match = matching(len(true_names), len(guessed), [(true_names[a], guessed[b]) for a, b in pairs])
        labels = {list(guessed)[b]: list(true_names)[a] for a, b in match.items()}
    return (
        sum(all(labels.get(b) == a for a, b in each) for each in names) / len(gold),
        len(names) / len(gold),
        labels,
    )


class Agreement(NamedTuple):
    exact_match: float
    brackets: float
    """The share of all the true brackets that are found. Forced ones do not count."""


def agreement(truths: Sequence[set[object]], guesses: Sequence[set[object] | None]) -> Agreement:
    pairs, wanted = list(zip(truths, guesses, strict=True)), sum(map(len, truths))
    exact = sum(truth == guess for truth, guess in pairs) / len(pairs)
    return Agreement(
        exact, sum(len(truth & (guess or set())) for truth, guess in pairs) / wanted if wanted else exact
    )


def unforced(found: Sequence[Bracket]) -> set[object]:
    """Return all but the brackets of one atom and the last, which is the whole datum's."""
    return {bracket for bracket in found[:-1] if len(bracket) > 1}


def baselines(grammar: Listed, rules: Sequence[int], random: np.random.Generator) -> dict[str, set[object]]:
    """Return bracketings of a derivation's datum that need no grammar."""
    found = brackets(grammar, rules)
    size = len(found[-1])
    if grammar.form is not STRINGS:
        ranks = {min(b): grammar.rights[r][1] for r, b in zip(rules, found, strict=True) if len(b) == 1}
        stack, subtrees = list[Bracket](), list[Bracket]()
        for node in range(size):
            cut = len(stack) - 2 * bool(ranks[node])
            stack[cut:] = [frozenset({node}).union(*stack[cut:])]
            subtrees.append(stack[-1])
        return {"subtrees": unforced(subtrees)}
    spans = [range(size)]
    for span in spans:
        if len(span) > 1:
            split = int(random.integers(1, len(span)))
            spans += span[:split], span[split:]
    return {
        "left_branching": {frozenset(range(end)) for end in range(2, size)},
        "right_branching": {frozenset(range(begin, size)) for begin in range(1, size - 1)},
        "random": unforced([frozenset(span) for span in reversed(spans)]),
    }


def tree_divergence(target: Listed, uses: Floats, learned: Listed, match: dict[int, int]) -> float:
    """Return the KL divergence between the labelled derivations, given each true rule's expected count."""

    def probabilities(grammar: Listed, number: dict[int, int]) -> tuple[list[object], dict[object, float]]:
        keys: list[object] = [
            (
                number.get(left, -1 - left),
                right.shape,
                *(number.get(k := grammar.numbers[p], -1 - k) for p in right.parts),
            )
            if isinstance(right, Branch)
            else (number.get(left, -1 - left), right)
            for left, right in zip(grammar.lefts, grammar.rights, strict=True)
        ]
        totals = dict.fromkeys(keys, 0.0)
        for key, weight in zip(keys, grammar.weights.tolist(), strict=True):
            totals[key] += weight
        return keys, totals

    keys, true = probabilities(target, match)
    _, guessed = probabilities(learned, {k: k for k in range(len(learned.numbers))})
    atoms = len({right for right in target.rights if not isinstance(right, Branch)})
    even = 1 / (atoms + len(target.form.shapes) * len(target.numbers) ** target.form.arity)
    logs = [
        math.log(
            true[key] / ((1 - SMOOTHING) * guessed.get(key, 0) + SMOOTHING * even if left in match else even)
        )
        for key, left in zip(keys, target.lefts, strict=True)
    ]
    return float(uses @ logs)
