"""What every parser can answer, from the forests that it makes."""

import math
from collections.abc import Iterator, Mapping
from functools import cache

import numpy as np
from attrs import frozen

from formalisms.core.arrays import Floats, Ints, starts_of, sum_by
from formalisms.parsing.batches import Batch
from formalisms.parsing.forest import Forest
from formalisms.parsing.ranking import ranked
from formalisms.parsing.readings import CHAIN, Legend, Readings

Constituent = tuple[str | int, ...]
"""A name, and the start and the end of each of its components that is not empty."""


@frozen(eq=False)
class Parsed:
    """The derivations of consecutive sentences."""

    forest: Forest
    roots: Ints
    """For each sentence its node, or `NONE`."""
    bounds: Ints
    """For each node, the start and end of each component, and then zeros."""
    legend: Legend
    first_chain: int = 0
    """The first static node that stands for chains of unit rules."""
    log_total: float = 0.0
    """Z, unless the weights are probabilities."""

    @property
    def log_probabilities(self) -> Floats:
        return np.asarray(np.append(self.forest.log_inside, -math.inf)[self.roots] - self.log_total)

    def best(self, k: int) -> Readings:
        values, back = self.forest.best
        is_found = np.append(values, -math.inf)[self.roots] > -math.inf
        nodes, sizes = self.roots[is_found], is_found.astype(np.int64)
        logs = values[nodes]
        if k > 1:
            back, nodes, logs, sizes[is_found] = ranked(self.forest, nodes, k)
        return Readings.of(self.legend, back, nodes, logs - self.log_total, starts_of(sizes))

    def rule_counts(self, weights: Floats) -> Floats:
        """Return the expected uses of each of the forest's rules, with a weight for each sentence."""
        found = self.log_probabilities > -math.inf
        return self.forest.rule_counts(sum_by(self.roots[found], weights[found], self.forest.size))

    def entropies(self) -> Floats:
        return np.where(
            self.log_probabilities > -math.inf, np.append(self.forest.entropies, 0.0)[self.roots], math.nan
        )

    def posteriors(self) -> dict[Constituent, float]:
        """Return the expected count of each constituent of a lone sentence that is not empty."""
        forest, legend, found = self.forest, self.legend, dict[Constituent, float]()
        if self.log_probabilities[0] == -math.inf:
            return found
        edges = forest.edges
        if forest.looped is None:
            uses = forest.edge_counts(sum_by(self.roots, np.ones(1), forest.size))[0]
        else:  # Such a forest has a rule for each edge.
            uses = self.rule_counts(np.ones(1))[edges["rule"]]
        sources = legend.sources[edges["rule"]]
        kept = (uses > 0) & ((sources >= 0) | (sources == CHAIN)) & self.bounds[edges["head"]].any(axis=1)
        names, inverse = np.unique(
            np.where(sources == CHAIN, ~edges["left"], sources)[kept], return_inverse=True
        )
        links = cache(self._links)
        shares = [links(~each) if each < 0 else {legend.name(each): 1.0} for each in names.tolist()]
        for k, bounds, use in zip(
            inverse.tolist(), self.bounds[edges["head"][kept]].tolist(), uses[kept].tolist(), strict=True
        ):
            span = bounds[:1] + [bound for bound in bounds[1:] if bound]
            for name, share in shares[k].items():
                if name is not None:
                    found[name, *span] = found.get((name, *span), 0.0) + use * share
        return found

    def _links(self, chain: int) -> dict[str | None, float]:
        """Return how often each name is passed on a static node's chains of unit rules."""
        static, found = self.forest.base, dict[str | None, float]()
        assert static is not None
        counts = static.rule_counts(sum_by(np.array([chain]), np.ones(1), static.size))
        edges = static.edges
        for rule in np.unique(edges["rule"][edges["head"] >= self.first_chain]).tolist():
            if (source := self.legend.sources[rule]) >= 0 and counts[rule] > 0:
                name = self.legend.name(source)
                found[name] = found.get(name, 0.0) + counts[rule]
        return found


class Engine:
    """A grammar, ready to parse. A subclass makes forests, and may answer more directly."""

    vocabulary: Mapping[str, int]
    max_length: int
    most_work = 1 << 20
    """The sum of the squares of the lengths in a batch."""

    def forests(self, batch: Batch) -> Iterator[Parsed]:
        raise NotImplementedError

    def log_prefixes(self, batch: Batch) -> tuple[Floats, Floats]:
        """Return the log-probability of the prefix up to each position, and that of each whole sentence."""
        raise NotImplementedError

    def log_continuations(self, batch: Batch) -> Floats:
        """Return, for each position of a lone sentence, the log-probability of the words so far and each next.

        The last column is that of the words so far as a whole sentence.
        """
        raise NotImplementedError

    def log_probabilities(self, batch: Batch) -> Floats:
        return np.concatenate([parsed.log_probabilities for parsed in self.forests(batch)])

    def counts(self, batch: Batch) -> list[int]:
        return [n for parsed in self.forests(batch) for n in parsed.forest.counts_of(parsed.roots)]

    def best(self, batch: Batch, k: int) -> list[Readings]:
        return [parsed.best(k) for parsed in self.forests(batch)]
