"""Which word of a sentence shares a node's value, from the same draw or rule."""

from collections.abc import Hashable

import numpy as np

from formalisms.core.arrays import Bools, Ints, distinct_rows, members_of
from formalisms.core.symbols import Nonterminal
from formalisms.rig.backbone import Backbone
from formalisms.rig.grammar import WRIG
from formalisms.sampling.nodes import TOP, Nodes

NOBODY = -1


class Agreement:
    """`shown` says, for each node and position, whether the node's own words may depend on that index."""

    def __init__(self, backbone: Backbone, applied: WRIG, nodes: Nodes, shown: Bools) -> None:
        self.nodes, self.shown = nodes, shown
        above = np.where(nodes.parent == TOP, TOP, backbone.origin[nodes.rule[nodes.parent]])
        calls, call_of = distinct_rows(np.column_stack((above, nodes.rank)))
        links = np.zeros((len(calls), shown.shape[1]), dtype=np.int64)
        turns, terms = np.zeros(len(calls), dtype=np.int64), dict[Hashable, int]()
        for call, (number, rank) in enumerate(calls.tolist()):
            item, given = applied.start, applied.start.indices[:0]
            if number != TOP:
                rule = applied.rules[number]
                place = [k for k, own in enumerate(rule.items) if isinstance(own, Nonterminal)][rank]
                item = rule.nonterminals[rank]
                turns[call], given = place != rule.head, rule.lhs.indices
            for k, term in enumerate([*item.indices, *[None] * (links.shape[1] - len(item.indices))]):
                links[call, k] = given.index(term) if term in given else ~terms.setdefault(term, len(terms))
        self.origins = _origins(nodes.parent, links[call_of], len(terms))
        self.depth = nodes.path_sums(np.ones(len(nodes), dtype=np.int64))
        self.turns = nodes.path_sums(turns[call_of])
        """How many nodes from the root down to each are not the heads of their rules."""

    def partners(self, sentences: Ints, sites: Ints, positions: Ints, places: Ints) -> Ints:
        """Return the place of each site's partner: nearest in the tree, then a head, then nearest to its place."""
        nodes = self.nodes
        others = members_of(nodes.starts, sentences)
        asking = np.repeat(np.arange(len(sites)), np.diff(nodes.starts)[sentences])
        same = self.origins[others] == self.origins[sites, positions][asking, None]
        fits = same.any(axis=1) & self.shown[others, same.argmax(axis=1)] & (others != sites[asking])
        fits &= nodes.own_token[others] < len(nodes.tokens)
        others, asking = others[fits], asking[fits]
        tops, words = nodes.common_ancestors(sites[asking], others), nodes.own_token[others]
        ranks = words, abs(words - places[asking]), self.turns[others] - self.turns[tops], -self.depth[tops]
        order = np.lexsort((*ranks, asking))
        served, firsts = np.unique(asking[order], return_index=True)
        found = np.full(len(sites), NOBODY)
        found[served] = words[order[firsts]]
        return found


def _origins(parents: Ints, links: Ints, terms: int) -> Ints:
    """Number each index by the node and the term that it was first written with.

    A link is a position among the parent's indices, or ~ a term's number.
    """
    above = parents[:, None]
    found = np.where(links >= 0, above * links.shape[1] + links, links - (above + 1) * terms).ravel()
    passed = np.flatnonzero(found >= 0)
    while len(passed):
        found[passed] = found[found[passed]]
        passed = passed[found[passed] >= 0]
    return found.reshape(links.shape)
