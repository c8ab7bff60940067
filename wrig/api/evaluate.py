"""Scoring a learned grammar against the true one."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Unpack

import numpy as np
from attrs import asdict, evolve, field, frozen

from formalisms.core.arrays import Floats, sum_by
from formalisms.core.errors import OptionError, WrigError
from formalisms.core.hashing import digest
from formalisms.learn import evaluation
from formalisms.learn.evaluation import Agreement, Bracketing, Derivations, agreement
from formalisms.learn.labelling import labelled
from formalisms.learn.rules import Listed, right_side
from formalisms.wcfg.grammar import WCFG
from formalisms.weighted.expectations import log_expected_counts, log_rule_counts
from wrig.api.collector import paused_collector
from wrig.api.convert import convert
from wrig.api.derivations import best_parses, sampled
from wrig.api.generate import generate
from wrig.api.grammar import Grammar, GrammarLike, Settings, load
from wrig.api.parser import Inputs, parser
from wrig.api.reduce import reduce


@frozen(kw_only=True)
class Evaluation:
    """Shares are from 0 to 1, and divergences in nats. None is for what two grammars have no common terms for."""

    labelled_exact_match: float | None = None
    unlabelled_exact_match: float | None = None
    labelled_brackets: float | None = None
    unlabelled_brackets: float | None = None
    ceiling: float
    """The target's own labelled exact match."""
    unlabelled_ceiling: float
    labelled_brackets_ceiling: float | None = None
    unlabelled_brackets_ceiling: float | None = None
    baselines: dict[str, Agreement] = field(factory=dict)
    """The unlabelled scores of bracketings that need no grammar."""
    coverage: float
    """The share of the test strings that the learned grammar parses."""
    string_kl: float
    """Sampled, over the strings that are covered."""
    bracketing_kl: float | None = None
    """Of a bracketing given its string. Sampled, over the true bracketings that the learned grammar allows."""
    tree_kl: float | None = None
    """Of labelled derivations. Exact, with the learned grammar smoothed."""
    ambiguity: float
    """The target's entropy of a derivation given its string. Sampled."""
    nonterminals: int
    target_nonterminals: int
    labels: dict[str, str] = field(factory=dict)
    """The true nonterminal that each learned one is matched with."""
    sentences: int
    seed: int

    def as_json(self) -> dict[str, Any]:
        found = {
            name: "inf" if value == math.inf else value for name, value in asdict(self, recurse=False).items()
        }
        return {**found, "baselines": {name: scores._asdict() for name, scores in self.baselines.items()}}


def _normal(grammar: Grammar, trees: bool) -> tuple[Grammar, Listed]:
    """Return the proper grammar in normal form, without the empty sentence."""
    proper = reduce(grammar.trees()) if trees else Grammar(convert(grammar, "nltk").model)
    if (listed := Listed.of(proper.model)) is None:
        model = convert(proper, "cnf").model
        if isinstance(model, WCFG):
            model = evolve(model, rules=[rule for rule in model.rules if right_side(rule)])
        listed = Listed.of((proper := reduce(model)).model)
    assert listed is not None
    return proper, listed


def _rule_uses(grammar: Grammar) -> Floats:
    backbone, solved = grammar.weighed.backbone, grammar.weighed.solved
    table, written = backbone.table, backbone.origin >= 0
    logs = log_rule_counts(
        table, table.log_probabilities(solved.log_inside), log_expected_counts(table, solved)
    )
    return sum_by(backbone.origin[written], np.exp(logs[written]), len(grammar.model.rules))


class _Analyses(NamedTuple):
    """What one grammar makes of the test data."""

    grammar: Grammar
    best: Derivations
    logs: Floats

    @classmethod
    def of(cls, grammar: Grammar, data: Inputs, trees: bool) -> "_Analyses":
        chart = parser(grammar, trees=trees)
        chart.reports = False
        return cls(grammar, best_parses(chart, data), chart.score(data))

    @property
    def nonterminals(self) -> int:
        return len({rule.lhs.signature for rule in self.grammar.weighted.rules})


def _mean_gap(true: Floats, guessed: Floats) -> float:
    known = np.isfinite(guessed)
    return float((true[known] - guessed[known]).mean()) if known.any() else math.inf


def _by_brackets(
    listings: Sequence[Listed],
    true: _Analyses,
    guess: _Analyses,
    gold: Derivations,
    seed: int,
) -> dict[str, Any]:
    """Return the measures of two grammars in normal form."""
    target, learned = listings
    truth = Bracketing(target, gold)
    labellings = [labelled(each, target, truth.rules, truth.parts, truth.starts) for each in listings]
    lefts, labels = np.array(target.lefts)[truth.rules], labellings[1][0]
    match = evaluation.matching(
        len(target.numbers), len(learned.numbers), lefts[labels >= 0], labels[labels >= 0]
    )
    back, same = {b: a for a, b in match.items()}, {k: k for k in target.numbers.values()}
    truths = truth.labelled(same), truth.unforced()

    def scores(grammar: Listed, parses: _Analyses, number: dict[int, int]) -> list[Agreement]:
        own = Bracketing(grammar, parses.best, truth.origins)
        return list(map(agreement, truths, (own.labelled(number), own.unforced())))

    found: dict[str, Any] = {}
    for name, own, most in zip(
        ("labelled", "unlabelled"), scores(learned, guess, back), scores(target, true, same), strict=True
    ):
        found |= {f"{name}_exact_match": own.exact_match, f"{name}_brackets": own.brackets}
        found |= {f"{name}_ceiling": most.exact_match, f"{name}_brackets_ceiling": most.brackets}
    random = np.random.default_rng(digest("baselines", seed))
    with np.errstate(invalid="ignore"):
        given = [logs - side.logs for (_, logs), side in zip(labellings, (true, guess), strict=True)]
    true_names, learned_names = list(target.numbers), list(learned.numbers)
    found["ceiling"] = found.pop("labelled_ceiling")
    return found | {
        "baselines": {name: agreement(truths[1], each) for name, each in truth.baselines(random).items()},
        "bracketing_kl": _mean_gap(*given),
        "tree_kl": evaluation.tree_divergence(target, _rule_uses(true.grammar), learned, match),
        "labels": {learned_names[b]: true_names[a] for a, b in match.items()},
    }


def _by_shapes(true: _Analyses, guess: _Analyses, gold: Derivations) -> dict[str, Any]:
    """Return the exact matches of any two grammars whose derivations are read in the same way."""
    ceiling, unlabelled, _ = evaluation.exact_matches(gold.trees, true.best.trees, matched=False)
    found = {"ceiling": ceiling, "unlabelled_ceiling": unlabelled}
    if type(true.grammar.reading) is not type(guess.grammar.reading):
        return found
    keys = "labelled_exact_match", "unlabelled_exact_match", "labels"
    return found | dict(
        zip(keys, evaluation.exact_matches(gold.trees, guess.best.trees, matched=True), strict=True)
    )


def evaluate(
    learned: GrammarLike,
    target: GrammarLike,
    *,
    n: int = 1000,
    max_length: int = 20,
    strings: bool = False,
    seed: int = 0,
    **settings: Unpack[Settings],
) -> Evaluation:
    """Compare the best parses of n fresh sentences of the target with their true derivations.

    Labels are first matched one to one. Two tree grammars are compared on trees, unless `strings` is true. The
    measures of brackets are for grammars that can be put in one normal form. The settings are the target's.
    """
    if n < 1:
        raise OptionError("at least one test sentence is needed")
    grammars, listings = [load(target, **settings), load(learned)], list[Listed]()
    for grammar in grammars:
        grammar.require_fixed("no sentence has a fixed probability", "`freeze` it first")
    trees = not strings and all(grammar.tree_grammar for grammar in grammars)
    with paused_collector():
        # A grammar that has no normal form says so here. Any other fault comes up again when it is parsed with.
        with suppress(WrigError):
            normal = [_normal(grammar, trees) for grammar in grammars]
            grammars, listings = [each for each, _ in normal], [each for _, each in normal]
        # The test sentences differ from those that `generate` gives for training under the same seed.
        corpus = generate(grammars[0], n, seed=digest("evaluate", seed), max_length=max_length)
        data, (gold, logs) = corpus if trees else list(corpus), sampled(corpus)
        true, guess = (_Analyses.of(grammar, data, trees) for grammar in grammars)
        structure = (
            _by_brackets(listings, true, guess, gold, seed) if listings else _by_shapes(true, guess, gold)
        )
    return Evaluation(
        **structure,
        coverage=float(np.isfinite(guess.logs).mean()),
        string_kl=_mean_gap(true.logs, guess.logs),
        ambiguity=max(_mean_gap(true.logs, logs), 0.0),
        nonterminals=guess.nonterminals,
        target_nonterminals=true.nonterminals,
        sentences=n,
        seed=seed,
    )
