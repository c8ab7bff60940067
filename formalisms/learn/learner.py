"""The one learner, for strings and for trees."""

from collections.abc import Sequence

import numpy as np
from attrs import frozen

from formalisms.core.arrays import Ints
from formalisms.core.errors import WrigError
from formalisms.core.names import Namer
from formalisms.core.trees import shown
from formalisms.learn.anchors import FEWEST, hull
from formalisms.learn.exact import Exemplars
from formalisms.learn.forms import Dense
from formalisms.learn.inside_outside import Batches
from formalisms.learn.neighbours import Neighbours
from formalisms.learn.practical import bottom_up_weights, with_mean_size
from formalisms.learn.samples import Atom, Sample
from formalisms.learn.selection import Search
from formalisms.learn.training import Progress, Trainer

FEWEST_ITEMS = 50
MOST_CHOSEN = 32
"""The most nonterminals that are chosen unasked."""
_MOST_PRODUCTS = 2e7
"""Of large data fewer are: no more than make this many products, of edges and right sides, in one pass."""
_CLEAR = 1.5
"""The clarity from which a corner is taken for an anchor before any likelihood is asked."""


@frozen(eq=False)
class Estimate:
    grammar: Dense
    """It is proper."""
    anchors: Sequence[int | None]
    """For each nonterminal, the atom that signals it best, if it has one."""
    notes: Sequence[str] = ()


def names_after(anchors: Sequence[int | None], ranks: Ints, atoms: Sequence[Atom]) -> list[str]:
    """Return `S`, and then `N_word` for rank 0 and `F_label` for rank 2, or a number where there is no anchor."""
    namer, names = Namer(["S"]), ["S"]
    for k, anchor in list(enumerate(anchors))[1:]:
        ending = str(k) if anchor is None else f"_{shown(atoms[anchor][0])}"
        names.append(namer.fresh(("F" if ranks[k] else "N") + ending))
    return names


def corners(neighbours: Neighbours, most: int) -> tuple[Ints, int]:
    """Return up to so many candidate anchors, the surest first and one of each rank, and how many are clear."""
    hulls = [hull(neighbours, rank, most) for rank in neighbours.sample.form.ranks]
    # A corner is as sure as the surest of those that come after it, and the first is needed in any case.
    sure = np.concatenate([[np.inf, *np.maximum.accumulate(each.clarity[:0:-1])[::-1]] for each in hulls])
    order = np.argsort(-sure, kind="stable")[:most]
    return np.concatenate([each.atoms[each.corners] for each in hulls])[order], int(
        (sure[order] > _CLEAR).sum()
    )


def _signals(counts: Dense) -> list[int | None]:
    """Return for each nonterminal the atom that is most surely its own, and frequent."""
    lexical = counts.lexical
    scores = lexical * (lexical / (lexical.sum(axis=1, keepdims=True) + FEWEST)) ** 8
    return [int(column.argmax()) if column.max() > 1e-9 else None for column in scores.T]


def _most_chosen(batches: Batches) -> int:
    """The search looks at a bounded part of the data, so it can always afford 20."""
    form = batches.sample.form
    each = (_MOST_PRODUCTS / batches.work) ** (1 / form.arity)
    return int(np.clip(each * len(form.ranks), 20, MOST_CHOSEN))


def _mean_size(sample: Sample) -> float:
    return float(sample.frequencies.sum() / sample.total)


def _stepped(
    grammar: Dense, anchors: Sequence[int | None], batches: Batches, steps: int, progress: Progress
) -> Estimate:
    sample, notes = batches.sample, []
    for _ in range(steps):
        found = batches.run(grammar)
        if found.unparsed == batches.total:
            raise WrigError(
                f"the estimated grammar parses none of the {sample.total:,.0f} {sample.form.item}s"
            )
        grammar = found.counts.normalised()
        progress(round(batches.total))
        if found.unparsed:
            notes = [
                f"the grammar does not derive {found.unparsed:,.0f} of the {sample.total:,.0f} {sample.form.item}s"
            ]
    return Estimate(grammar, anchors, notes)


def practical(
    sample: Sample, size: int | None, steps: int | None, seed: int, threads: int, progress: Progress
) -> Estimate:
    """Estimate a grammar from anchors, and take so many steps of EM from it.

    Without a number of steps, search for better nonterminals too, and converge.
    """
    if sample.total < FEWEST_ITEMS:
        raise WrigError(
            f"there are {sample.total:,.0f} {sample.form.item}s, and learning needs at least {FEWEST_ITEMS}"
        )
    neighbours, random, batches = Neighbours(sample), np.random.default_rng(seed), Batches.of(sample, threads)
    most = _most_chosen(batches)
    anchors, clear = corners(neighbours, (size or most) - 1)
    if size is None or steps is None:
        search = Search(batches, random, progress)
        fit = search.first(bottom_up_weights(neighbours, anchors if size else anchors[:clear]))
        counts = (search.resized(fit, size, most) if size else search.chosen(fit, most)).counts
        if steps is None:
            trainer = Trainer(batches, sample.counts, random, progress)
            counts = trainer.finished(search.reopened(counts))
            notes = [
                f"the search stopped at its limit of {most} nonterminals; `--nonterminals` can ask for more"
            ]
            return Estimate(
                trainer.backed_off(counts), _signals(counts), notes * (not size and counts.size >= most)
            )
        anchors = anchors[: counts.size - 1]
    elif len(anchors) < size - 1:
        raise WrigError(
            f"{size} nonterminals need {size - 1} anchors, and only {len(anchors)} of the {len(sample.atoms):,} "
            f"{sample.form.atom}s occur {FEWEST} times beside others; ask for fewer, or leave out `--em`"
        )
    weights = bottom_up_weights(neighbours, anchors)
    grammar = weights if steps else with_mean_size(weights, _mean_size(sample))
    return _stepped(grammar, [None, *anchors.tolist()], batches, steps, progress)


def exact(sample: Sample, steps: int, threads: int, progress: Progress) -> Estimate:
    """Estimate a grammar from whole contexts, and take so many steps of EM from it."""
    exemplars = Exemplars(sample)
    weights = exemplars.bottom_up_weights()
    grammar = weights.reduced() or with_mean_size(weights, _mean_size(sample))
    if not grammar.totals()[0]:
        raise WrigError(
            f"the contexts seen over {exemplars.threshold:,.0f} times in these {sample.total:,.0f} "
            f"{sample.form.item}s give a grammar that derives nothing; use more data, or the practical method"
        )
    return _stepped(grammar, exemplars.anchors, Batches.of(sample, threads), steps, progress)
