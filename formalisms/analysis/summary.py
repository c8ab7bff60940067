"""What a grammar does, without sampling."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from attrs import frozen

from formalisms.core.arrays import Floats, log_sum_by
from formalisms.core.symbols import Nonterminal
from formalisms.rig.backbone import Backbone, Bucket, Choice, Ground
from formalisms.rig.frozen import Backoff
from formalisms.rig.substitution import match, substitute
from formalisms.rig.weighing import Weighed
from formalisms.weighted.expectations import expectation, log_expected_counts, log_rule_counts
from formalisms.weighted.lengths import Lengths
from formalisms.weighted.partition import mean_matrix
from formalisms.weighted.spectrum import spectral_radius

_COVERED = 0.999
_MOST_LENGTHS = 128
_CHEAP_CELLS = 2_000_000


@frozen
class Values:
    """A nonterminal's numbers. Under `decay`, outside values add over depths, and inside values average."""

    inside: float
    outside: float
    expected_count: float


@frozen
class Summary:
    """A value is None where it depends on values that are not grounded. Logs are natural."""

    log_partition: float
    critical: bool
    spectral_radius: float | None
    """That of the equivalent proper grammar's mean matrix."""
    expected_length: float
    entropy: float | None
    """That of derivations, with their indices."""
    nonterminals: Mapping[Nonterminal, Values] | None
    rule_counts: Sequence[float | None]
    word_counts: Mapping[str, float] | None
    length_distribution: Sequence[float]
    """The probability of each length from 0 on."""
    length_tail: float
    """The probability of all greater lengths."""


def summarise(weighed: Weighed, longest: int | None = None) -> Summary:
    """Return the numbers of a grammar, with the lengths up to `longest` or else the likely ones."""
    weighed.require_fixed_lengths()
    backbone, solved = weighed.backbone, weighed.solved
    table, shaped = backbone.table, backbone.shapeless is None
    log_probability = table.log_probabilities(solved.log_inside)
    log_counts = log_expected_counts(table, solved)
    log_uses = log_rule_counts(table, log_probability, log_counts)
    critical = any(log_counts[table.lhs[rules[0]]] > -np.inf for rules in solved.critical)
    radius = None
    if shaped:
        means = mean_matrix(table, np.where(log_uses > -np.inf, log_probability, -np.inf))
        counted = np.array([not isinstance(state, Choice | Bucket) for state in backbone.states])
        radius = 1.0 if critical else spectral_radius(means, counted)
    lengths = _length_distribution(Lengths(table, solved.log_inside), longest)
    return Summary(
        float(solved.log_inside[0]),
        critical,
        radius,
        expectation(log_uses, table.emits.astype(np.float64)),
        expectation(log_uses, _surprisals(backbone, log_probability)) if backbone.is_complete else None,
        _nonterminals(backbone, solved.log_inside, log_counts) if shaped else None,
        _rule_counts(backbone, log_uses),
        _word_counts(backbone, log_uses) if backbone.is_complete else None,
        lengths.tolist(),
        max(0.0, 1 - math.fsum(lengths)),
    )


def _exp(logs: Floats) -> list[float]:
    with np.errstate(over="ignore"):
        values: list[float] = np.exp(logs).tolist()
    return values


def _length_distribution(lengths: Lengths, longest: int | None) -> Floats:
    if longest is not None:
        return np.asarray(np.exp(lengths.tables(longest).log[0]))
    size = min(_MOST_LENGTHS, max(16, _CHEAP_CELLS // len(lengths.shapes.head)))
    shares = np.exp(lengths.tables(size).log[0])
    return np.asarray(shares[: np.searchsorted(np.cumsum(shares), _COVERED) + 1])


def _surprisals(backbone: Backbone, log_probability: Floats) -> Floats:
    """Return what each use of a table rule adds to the entropy of derivations."""
    grammar, table = backbone.grammar, backbone.table
    surprisals = np.maximum(-log_probability, 0.0)
    unused = {
        number: draws
        for number, rule in enumerate(grammar.rules)
        if (draws := [d for d in rule.draws if all(d.variable not in i.indices for i in rule.nonterminals)])
    }
    for row in np.flatnonzero(np.isin(backbone.origin, list(unused))).tolist():
        number, ground = backbone.origin[row], backbone.ground(table.lhs[row])
        assert ground is not None
        found = match(grammar.rules[number].lhs, ground.symbol) or {}
        surprisals[row] += sum(
            grammar.fixed(substitute(found, draw.key)).entropy() for draw in unused[number]
        )
    for nonterminal, state in enumerate(backbone.states if grammar.frozen else ()):
        if isinstance(state, Choice) and isinstance(restaurant := state.distribution, Backoff):
            # A value that its base can also give has two paths in the table, but is one derivation.
            for row, (value, log_own) in enumerate(restaurant.log_own.items(), table.rule_start[nonterminal]):
                log_share = log_own - restaurant.log_probability(value)
                if (other := -math.expm1(log_share)) > 0:
                    surprisals[row] += log_share + other * math.log(other) * math.exp(-log_share)
    return surprisals


def _nonterminals(backbone: Backbone, log_inside: Floats, log_counts: Floats) -> dict[Nonterminal, Values]:
    met = np.flatnonzero(log_counts > -np.inf).tolist()
    grounds = {number: state for number in met if isinstance(state := backbone.states[number], Ground)}
    numbers: dict[Nonterminal, int] = {}
    groups = np.array([numbers.setdefault(state.symbol, len(numbers)) for state in grounds.values()])
    log_inside, log_z, log_counts = log_inside[list(grounds)], log_inside[0], log_counts[list(grounds)]
    log_total = log_sum_by(groups, log_counts, len(numbers))
    log_outside = log_sum_by(groups, log_counts + log_z - log_inside, len(numbers))
    log_mean = np.empty(len(numbers))
    log_mean[groups] = log_inside
    averaged = (np.bincount(groups) > 1) & (log_total < np.inf)
    log_mean[averaged] = log_total[averaged] + log_z - log_outside[averaged]
    return dict(zip(numbers, map(Values, _exp(log_mean), _exp(log_outside), _exp(log_total)), strict=True))


def _rule_counts(backbone: Backbone, log_uses: Floats) -> list[float | None]:
    written, size = backbone.origin >= 0, len(backbone.grammar.rules)
    counts: list[float | None] = [*_exp(log_sum_by(backbone.origin[written], log_uses[written], size))]
    if backbone.shapeless:
        return [None] * size
    for state in backbone.dispatches:
        for number in backbone.inspection.rules[backbone.signature(state)]:
            counts[number] = None
    return counts


def _word_counts(backbone: Backbone, log_uses: Floats) -> dict[str, float]:
    rules = np.flatnonzero(backbone.table.emits & (log_uses > -np.inf))
    numbers: dict[str, int] = {}
    groups = np.array(
        [numbers.setdefault(backbone.token(rule), len(numbers)) for rule in rules.tolist()], np.int64
    )
    counts = zip(numbers, _exp(log_sum_by(groups, log_uses[rules], len(numbers))), strict=True)
    return dict(sorted(counts, key=lambda entry: -entry[1]))
