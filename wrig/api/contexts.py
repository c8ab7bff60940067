"""Distributional tools: the contexts of substrings and of stubs, and what can be read from them."""

import math
from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from typing import Any

from attrs import field, frozen

from formalisms.cftg.terms import Term, as_term, parameters, term
from formalisms.core.errors import OptionError, WrigError
from formalisms.core.symbols import Terminal
from formalisms.core.trees import Tree
from formalisms.learn.anchors import hull
from formalisms.learn.distributions import ContextCounts, renyi
from formalisms.learn.exact import Exemplars
from formalisms.learn.exemplars import ExemplarParser
from formalisms.learn.forms import TREES
from formalisms.learn.learner import MOST_CHOSEN, corners, names_after
from formalisms.learn.neighbours import Neighbours
from formalisms.learn.samples import Atom, Places, Sample
from wrig.api.samples import MOST_WORDS, StringData, TreeData, as_read, is_binary, strings_of, trees_of

Piece = str | Sequence[str] | Tree[Any]
"""A substring, or a stub. In a plain tree, a node without children is the foot: `Tree("f")` is f(x1, x2)."""


def _stub(piece: Piece) -> Term:
    def node(label: str, below: list[Term]) -> Term:
        return term(Terminal(label), *below or map(term, parameters(2)))

    if isinstance(piece, str):
        return as_term(piece)
    if not isinstance(piece, Tree):
        raise OptionError("a stub is a leaf's text, a `Tree` or a term")
    return piece.fold(node, as_term) if isinstance(piece.label, str) else piece


@frozen(eq=False, slots=False)
class Contexts:
    """An index of some sentences or trees. Every figure is of this sample, with no smoothing."""

    _sample: Sample = field(repr=False)

    def _find(self, piece: Piece) -> tuple[Places, list[Atom]]:
        return self._sample.find(_stub(piece) if self._sample.form is TREES else piece)

    def _counts(self, piece: Piece) -> ContextCounts:
        return ContextCounts.of(self._sample, self._find(piece)[0])

    def expectation(self, piece: Piece) -> float:
        """Return the mean number of times that a piece occurs in a datum."""
        return float(self._sample.weights(self._find(piece)[0]).sum() / self._sample.total)

    def distribution(self, piece: Piece) -> dict[Any, float]:
        """Return the probability of each context: the words before and after, or a term with a `HOLE`."""
        found = self._counts(piece)
        contexts = map(self._sample.context, *(column.tolist() for column in found.examples))
        shares = zip(contexts, (found.counts / found.counts.sum()).tolist(), strict=True)
        return dict(sorted(shares, key=lambda entry: (-entry[1], str(entry[0]))))

    def divergence(
        self, piece: Piece, other: Piece, order: float = math.inf, *, min_count: float = 0
    ) -> float:
        """Return the Rényi divergence from one piece's contexts to another's. Order infinity is Clark's rho.

        Only the contexts where the first piece is seen at least `min_count` times are looked at.
        """
        own = self._counts(piece)
        if not (often := own.counts >= min_count).any():
            raise WrigError(
                f"`{piece}` has no context" + f" that is seen {min_count:,g} times" * (min_count > 0)
            )
        return renyi(
            own.counts[often] / own.counts.sum(), self._counts(other).shares_at(own.keys[often]), order
        )

    def pmi(self, piece: Piece) -> float:
        """Return the log of a piece's expectation over the product of its atoms', or -inf if it is not seen."""
        sample = self._sample
        if not (joint := self.expectation(piece)):
            return -math.inf
        counts = [sample.frequencies[sample.numbers[atom]] for atom in self._find(piece)[1]]
        return math.log(joint) - sum(math.log(count / sample.total) for count in counts)

    @cached_property
    def _neighbours(self) -> Neighbours:
        return Neighbours(self._sample)

    @cached_property
    def _exemplars(self) -> ExemplarParser:
        found = Exemplars(self._sample)
        return ExemplarParser(found, names_after(found.anchors, found.ranks, self._sample.atoms))

    def _corners(self, n: int | None) -> list[int]:
        if n is not None and n < 1:
            raise OptionError("at least one anchor must be asked for")
        found, clear = corners(self._neighbours, n or MOST_CHOSEN - 1)
        return list(found[: n or clear].tolist())

    def anchors(self, n: int | None = None, *, method: str = "practical") -> list[Tree[str] | str]:
        """Return n anchors, or those that stand out from sampling error. One of rank 2 is a childless `Tree`."""
        if method not in ("practical", "exact"):
            raise OptionError("a method is one of practical, exact")
        found = self._corners(n) if method == "practical" else self._exemplars.exemplars.anchors
        atoms = [self._sample.atoms[atom] for atom in found if atom is not None][:n]
        return [Tree(text) if rank else text for text, rank in atoms]

    def plot(self, path: str | PathLike[str], n: int | None = None) -> None:
        """Plot the frequent atoms by their neighbours, with the anchors and their convex hull."""
        from wrig.display.hulls import plot_hulls

        sample, chosen = self._sample, self._corners(n)
        counts = {rank: int((sample.ranks[chosen] == rank).sum()) for rank in sample.form.ranks}
        plot_hulls(
            sample, [hull(self._neighbours, rank, count) for rank, count in counts.items() if count], path
        )

    def parse(self, datum: Piece) -> Tree[str] | None:
        """Return a sentence's or a tree's best derivation from exemplars alone, or None if it has none.

        It is the best parse of the exact method's grammar, before EM, and has that grammar's labels.
        """
        one = as_read([datum], self._sample.form is TREES, None)  # type: ignore[arg-type]
        if one.leaves[0] > MOST_WORDS:
            raise WrigError(f"this has {one.leaves[0]:,} words, and the limit is {MOST_WORDS}")
        found = self._exemplars.parse(one) if one.leaves[0] and is_binary(one) else None
        return found[0] if found else None


def contexts(data: StringData | TreeData, *, trees: bool = False, encoding: str | None = None) -> Contexts:
    """Index sentences or, with `trees`, trees, given as for `learn_strings` and `learn_trees`."""
    source: Any = data
    return Contexts(trees_of(source, encoding) if trees else strings_of(source, encoding))
