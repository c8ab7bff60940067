"""Scoring a learned grammar against the true one."""

import math
from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
from attrs import asdict, evolve, frozen

from formalisms.core.arrays import Floats, sum_by
from formalisms.core.errors import OptionError
from formalisms.core.hashing import digest
from formalisms.learn import evaluation
from formalisms.learn.evaluation import Agreement, Labeller, agreement, brackets, rule_numbers, unforced
from formalisms.learn.rules import Listed, right_side
from formalisms.wcfg.grammar import WCFG
from formalisms.weighted.expectations import log_expected_counts, log_rule_counts
from wrig.api.collector import paused_collector
from wrig.api.convert import convert
from wrig.api.generate import generate
from wrig.api.grammar import Grammar, GrammarLike, Settings, load
from wrig.api.parser import parser
from wrig.api.reduce import reduce

_Scores = tuple[float, float, float, float]


@frozen
class Evaluation:
    """Shares are from 0 to 1, and divergences in nats. Under a tree grammar, a "string" is a derived tree."""

    labelled_exact_match: float
    unlabelled_exact_match: float
    labelled_brackets: float
    unlabelled_brackets: float
    ceiling: float
    """The target's own labelled exact match."""
    unlabelled_ceiling: float
    labelled_brackets_ceiling: float
    unlabelled_brackets_ceiling: float
    baselines: dict[str, Agreement]
    """The unlabelled scores of bracketings that need no grammar."""
    coverage: float
    """The share of the test strings that the learned grammar parses."""
    string_kl: float
    """Sampled, over the strings that are covered."""
    bracketing_kl: float
    """Of a bracketing given its string. Sampled, over the true bracketings that the learned grammar allows."""
    tree_kl: float
    """Of labelled derivations. Exact, with the learned grammar smoothed."""
    ambiguity: float
    """The target's entropy of a derivation given its string. Sampled."""
    nonterminals: int
    target_nonterminals: int
    labels: dict[str, str]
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


def _parsed(grammar: Grammar, data: Sequence[Any], trees: bool) -> tuple[list[list[int] | None], Floats]:
    chart = parser(grammar, trees=trees)
    chart.reports = False
    return [rule_numbers(best.derivation.steps) if best else None for best in chart.parse(data)], chart.score(
        data
    )


def _mean_gap(true: Floats, guessed: Floats) -> float:
    known = np.isfinite(guessed)
    return float((true[known] - guessed[known]).mean()) if known.any() else math.inf


def evaluate(
    learned: GrammarLike,
    target: GrammarLike,
    *,
    n: int = 1000,
    max_length: int = 20,
    seed: int = 0,
    **settings: Unpack[Settings],
) -> Evaluation:
    """Compare the best parses of n fresh sentences of the target with their true derivations.

    Labels are first matched one to one. Two tree grammars are compared on trees. A grammar that is not in normal
    form is converted to it. The settings are the target's.
    """
    if n < 1:
        raise OptionError("at least one test sentence is needed")
    loaded = load(target, **settings), load(learned)
    trees = loaded[0].tree_grammar is not None
    if trees != (loaded[1].tree_grammar is not None):
        raise OptionError("a tree grammar's derivations cannot be matched with a string grammar's")
    with paused_collector():
        (true_grammar, true), (guess_grammar, guess) = (_normal(each, trees) for each in loaded)
        # The test sentences differ from those that `generate` gives for training under the same seed.
        corpus = generate(true_grammar, n, seed=digest("evaluate", seed), max_length=max_length)
        data = list(corpus.trees()) if trees else list(corpus)
        gold = [rule_numbers(derivation.steps) for derivation in corpus.derivations()]
        (own, true_logs), (found, guess_logs) = (
            _parsed(true_grammar, data, trees),
            _parsed(guess_grammar, data, trees),
        )

        labellers = Labeller(true), Labeller(guess)
        true_bracketings, guess_bracketings = (
            [labeller(true, rules) for rules in gold] for labeller in labellers
        )
        pairs = [
            (true.lefts[rule], label)
            for rules, (labels, _) in zip(gold, guess_bracketings, strict=True)
            for rule, label in zip(rules, labels or (), strict=False)
        ]
        match = evaluation.matching(true, guess, pairs)
        back, same = {b: a for a, b in match.items()}, {k: k for k in true.numbers.values()}

        def analysed(
            grammar: Listed, rules: list[int], number: dict[int, int]
        ) -> tuple[set[object], set[object]]:
            own, labels = brackets(grammar, rules), [number.get(grammar.lefts[rule]) for rule in rules]
            return set(zip(own[:-1], labels, strict=False)), unforced(own)

        truths = [analysed(true, rules, same) for rules in gold]

        def scores(grammar: Listed, parses: list[list[int] | None], number: dict[int, int]) -> _Scores:
            guesses = [analysed(grammar, rules, number) if rules else (None, None) for rules in parses]
            labelled, plain = (agreement([t[k] for t in truths], [g[k] for g in guesses]) for k in (0, 1))
            return labelled.exact_match, plain.exact_match, labelled.brackets, plain.brackets

        random = np.random.default_rng(digest("baselines", seed))
        blind = [evaluation.baselines(true, rules, random) for rules in gold]
    with np.errstate(invalid="ignore"):
        given_string = [
            np.array([log for _, log in bracketings]) - logs
            for bracketings, logs in ((true_bracketings, true_logs), (guess_bracketings, guess_logs))
        ]
    true_names, guess_names = list(true.numbers), list(guess.numbers)
    return Evaluation(
        *scores(guess, found, back),
        *scores(true, own, same),
        baselines={
            name: agreement([t[1] for t in truths], [each[name] for each in blind]) for name in blind[0]
        },
        coverage=float(np.isfinite(guess_logs).mean()),
        string_kl=_mean_gap(true_logs, guess_logs),
        bracketing_kl=_mean_gap(*given_string),
        tree_kl=evaluation.tree_divergence(true, _rule_uses(true_grammar), guess, match),
        ambiguity=max(
            _mean_gap(true_logs, np.array([np.log(true.weights[rules]).sum() for rules in gold])), 0.0
        ),
        nonterminals=len(guess_names),
        target_nonterminals=len(true_names),
        labels={guess_names[b]: true_names[a] for a, b in match.items()},
        sentences=n,
        seed=seed,
    )
