"""Inside-outside for any grammar: on dense charts if it is small and in normal form, and else by its parser."""

from collections.abc import Callable
from typing import Any

import numpy as np
from attrs import evolve

from formalisms.cftg.grammar import CFTG
from formalisms.cftg.tag import TAG, to_tag
from formalisms.core.arrays import Floats, Ints, sum_by
from formalisms.core.errors import WrigError
from formalisms.learn.em import reestimated
from formalisms.learn.inside_outside import Batches
from formalisms.learn.rules import Listed, decimals
from formalisms.learn.samples import Sample
from wrig.api.collector import paused_collector
from wrig.api.grammar import Grammar
from wrig.api.parser import parser
from wrig.api.reduce import reduce
from wrig.api.samples import MOST_WORDS, StringData, TreeData, as_read, is_binary, note

_Expect = Callable[[Floats], tuple[Floats, Floats]]
"""Takes the rules' probabilities to their expected counts, and to each item's log-probability."""
_TOLERANCE = 1e-6
"""The gain in a round of EM, in nats for each distinct item, at which it has converged."""
_NEGLIGIBLE = 1e-100


def _reweighted(model: Any, lefts: Ints, weights: Floats) -> tuple[Any, Ints]:
    """Return the grammar of the rules that have weight, and their numbers. Every nonterminal keeps one rule."""
    kept = np.union1d(np.flatnonzero(weights), np.unique(lefts, return_index=True)[1])
    rules = zip(kept.tolist(), decimals(weights[kept]), strict=True)
    return evolve(model, rules=[evolve(model.rules[k], weight=weight) for k, weight in rules]), kept


def _dense(listed: Listed, sample: Sample, threads: int) -> _Expect:
    """An empty sentence is not parsed, since no grammar in normal form derives it."""
    empty, slots = listed.embedded(sample.atoms)
    size, batches = (
        len(empty.flat()),
        Batches.of(evolve(sample, counts=sample.counts * (sample.leaves > 0)), threads),
    )

    def expect(weights: Floats) -> tuple[Floats, Floats]:
        # Rules that are written twice share a slot, and rules for words that do not occur go to a spare one.
        flat = sum_by(slots % (size + 1), weights, size + 1)
        found, logs = batches.run(empty.holding(flat[:-1])), np.full(len(sample.counts), -np.inf)
        logs[batches.items] = found.log_weights
        return np.append(found.counts.flat(), 0)[slots] * (weights / np.maximum(flat[slots], 1e-300)), logs

    return expect


def _general(model: Any, lefts: Ints, sample: Sample, trees: bool, threads: int) -> _Expect:
    data = list(sample.data())

    def expect(weights: Floats) -> tuple[Floats, Floats]:
        grammar, kept = _reweighted(model, lefts, weights)
        chart = parser(grammar, trees=trees, threads=threads)
        chart.reports = False
        found = chart.rule_counts(data, weights=sample.counts)
        return sum_by(kept, found.counts, len(weights)), found.log_probabilities

    return expect


def reestimate(
    grammar: Grammar,
    data: StringData | TreeData,
    trees: bool,
    encoding: str | None,
    steps: int | None,
    threads: int,
    progress: Callable[[int], object],
) -> Grammar:
    model: Any = reduce(grammar.trees() if trees or isinstance(grammar.model, TAG) else grammar).model
    sample = as_read(data, trees, encoding).merged()
    name, listed = sample.form.item, Listed.of(model)
    if not sample.total:
        raise WrigError(f"there are no {name}s to learn from")
    names = [rule.name if hasattr(rule, "name") else rule.lhs.name for rule in model.rules]
    lefts = np.unique(names, return_inverse=True)[1]
    fits = listed and listed.form is sample.form and len(listed.numbers) <= sample.form.most_nonterminals
    if listed and fits and is_binary(sample) and 0 < sample.leaves.max() <= MOST_WORDS:
        expect = _dense(listed, sample, threads)
    else:
        expect = _general(model, lefts, sample, trees, threads)
    checked = False

    def step(weights: Floats) -> tuple[Floats, float]:
        nonlocal checked
        counts, logs = expect(weights)
        parsed = logs > -np.inf
        if not parsed.any():
            raise WrigError(f"the grammar derives none of the {sample.total:,.0f} {name}s")
        lost = np.flatnonzero(~parsed & (sample.leaves > 0))
        if not checked and len(lost):
            example = next(sample.where(lost[[sample.leaves[lost].argmin()]]).data())
            note(
                f"the grammar does not derive {sample.counts[lost].sum():,.0f} of the {sample.total:,.0f} "
                f"{name}s, which are left out; "
                f"the shortest is `{(str(example) if trees else ' '.join(example))[:200]}`"
            )
        checked = True
        progress(round(sample.total))
        return counts * (counts > _NEGLIGIBLE), float(sample.counts[parsed] @ logs[parsed])

    with paused_collector():
        if steps != 0:
            start = np.array([float(rule.weight) for rule in model.rules])
            weights = reestimated(step, lefts, start, steps, _TOLERANCE * len(sample.counts))
            model = reduce(_reweighted(model, lefts, weights)[0]).model
        return Grammar(to_tag(model) if isinstance(grammar.model, TAG) and isinstance(model, CFTG) else model)
