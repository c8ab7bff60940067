"""A grammar's best labels for given bracketings, and its total weight for all the labellings of each."""

import math
from typing import NamedTuple

import numpy as np

from formalisms.core.arrays import Floats, Ints, starts_of
from formalisms.core.compiler import helper, kernel
from formalisms.learn.rules import Branch, Listed


class _Rules(NamedTuple):
    """Grouped by shape or by atom. The last group is empty."""

    start: Ints
    left: Ints
    parts: Ints
    weight: Floats


class _Chart(NamedTuple):
    """By node of the current derivation, and then by nonterminal."""

    total: Floats
    best: Floats
    choice: Ints


@helper
def _fill(rules: _Rules, chart: _Chart, group: int, parts: Ints, first: int, node: int) -> float:
    """Return the log of what the node's totals were divided by."""
    total, best = chart.total[node], chart.best[node]
    for label in range(len(total)):
        total[label], best[label] = 0.0, 0.0
    for rule in range(rules.start[group], rules.start[group + 1]):
        weight, most = rules.weight[rule], rules.weight[rule]
        for k in range(len(parts) if parts[0] >= 0 else 0):
            child, own = parts[k] - first, rules.parts[rule, k]
            weight, most = weight * chart.total[child, own], most * chart.best[child, own]
        left = rules.left[rule]
        total[left] += weight
        if most > best[left]:
            best[left], chart.choice[node, left] = most, rule
    scale, peak = 1e-300, 1e-300
    for label in range(len(total)):
        scale, peak = max(scale, total[label]), max(peak, best[label])
    for label in range(len(total)):
        total[label], best[label] = total[label] / scale, best[label] / peak
    return math.log(scale)


@kernel
def _label(
    rules: _Rules, chart: _Chart, groups: Ints, parts: Ints, starts: Ints, labels: Ints, logs: Floats
) -> None:
    for item in range(len(logs)):
        first, root = starts[item], starts[item + 1] - 1
        for node in range(first, root + 1):
            logs[item] += _fill(rules, chart, groups[node], parts[node], first, node - first)
        logs[item] += math.log(chart.total[root - first, 0])
        if chart.best[root - first, 0] > 0:
            labels[root] = 0
            for node in range(root, first, -1):
                for k in range(parts.shape[1] if parts[node, 0] >= 0 else 0):
                    labels[parts[node, k]] = rules.parts[chart.choice[node - first, labels[node]], k]


def labelled(grammar: Listed, source: Listed, rules: Ints, parts: Ints, starts: Ints) -> tuple[Ints, Floats]:
    """Take the bracketings of a source grammar's derivations: each node's rule, and its children or -1.

    Return each node's label, which is -1 throughout a derivation that has none, and each one's log weight.
    """
    own, other = (
        [r.shape if isinstance(r, Branch) else r for r in each.rights] for each in (grammar, source)
    )
    number = {key: k for k, key in enumerate(dict.fromkeys(own))}
    keys, groups = (np.array([number.get(key, len(number)) for key in each]) for each in (own, other))
    order, none = np.argsort(keys, kind="stable"), [0] * grammar.form.arity
    names = [[grammar.numbers[p] for p in r.parts] if isinstance(r, Branch) else none for r in grammar.rights]
    table = _Rules(
        starts_of(np.bincount(keys, minlength=len(number) + 1)),
        np.array(grammar.lefts)[order],
        np.array(names)[order],
        grammar.weights[order],
    )
    shape = int(np.diff(starts).max()), len(grammar.numbers)
    chart = _Chart(np.zeros(shape), np.zeros(shape), np.zeros(shape, dtype=np.int64))
    labels, logs = np.full(len(rules), -1), np.zeros(len(starts) - 1)
    _label(table, chart, groups[rules], parts, starts, labels, logs)
    return labels, logs
