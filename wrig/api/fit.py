"""Tuning a grammar's params to the word statistics of a treebank."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from itertools import count
from os import PathLike
from os.path import basename
from typing import Unpack

import numpy as np
from attrs import evolve, field, frozen

from formalisms.core.cores import usable_cores
from formalisms.core.errors import OptionError, WrigError, suggestion
from formalisms.core.hashing import fresh_seed
from grammar_lang.semantics.compiler import Compiled
from grammar_lang.semantics.params import Use, own_params, with_values
from grammar_lang.syntax.words import number_text
from wrig.api.curves import GRAMMAR_SIZE, Curves, Distance, mean_curves, name_for, relation_names, words_in
from wrig.api.grammar import Grammar, GrammarLike, Settings, load, switch_names
from wrig.api.search import Search, samples_for, standard_error
from wrig.corpus.bigrams import Census, Forms
from wrig.corpus.curves import SMALLEST, Curve, Tally, curve_of
from wrig.corpus.reading import File
from wrig.output import Target, opened

USUAL_RELATIONS = ("amod", "nsubj", "obj")
_MOST_THREADS = 4
"""More would wait for the interpreter."""
Progress = Callable[[int, int], object]


@frozen
class Fit:
    """A fitted grammar, and the curves of its relations. Each curve is the expectation over all shuffles."""

    grammar: Grammar
    text: str = field(repr=False)
    """The grammar's file, with only the numbers of its params changed."""
    params: Mapping[str, tuple[Fraction, Fraction]]
    """The value of each tuned param, before and after."""
    target: Curves = field(repr=False)
    held_out: Curves | None = field(repr=False)
    before: Curves = field(repr=False)
    after: Curves = field(repr=False)
    samples: Sequence[Curves] = field(repr=False)
    """The samples on fresh seeds, of which `after` is the mean."""
    baseline: "Fit | None" = field(repr=False)
    sentences: int
    """How many were sampled in all."""
    encoding: str = field(repr=False)

    @property
    def distances(self) -> dict[str, list[Distance]]:
        """For each comparison, a distance for each relation."""
        baseline = self.baseline.after if self.baseline else None
        pairs = {
            "before": (self.before, self.target),
            "after": (self.after, self.target),
            "baseline": (baseline, self.target),
            "held_out": (self.after, self.held_out),
            "baseline_held_out": (baseline, self.held_out),
            "corpora": (self.target, self.held_out),
        }
        return {name: list(map(Distance.between, a, b)) for name, (a, b) in pairs.items() if a and b}

    @property
    def sample_distances(self) -> list[Distance]:
        """The mean distance of a single sample. It is more than the mean's, since each seed is its own language."""
        found = []
        for curve, own in zip(self.target, zip(*self.samples, strict=True), strict=True):
            means = np.mean([list(each.distance(curve).values()) for each in own], axis=0).tolist()
            found.append(Distance(curve.relation, own[0].name, curve.name, *means))
        return found

    @property
    def standard_error(self) -> float:
        """The largest of any point on the curves of `after`."""
        return standard_error(self.samples)

    @property
    def reach(self) -> str:
        """A sentence that says how far the curves go."""
        powers = sorted(curve.sizes[-1].bit_length() - 1 for curve in self.target)
        span = f"2^{powers[0]}" + f" to 2^{powers[-1]}" * (powers[0] != powers[-1])
        unit = "bigrams" if self.target[0].relation else "words"
        return f"The fit is over curves that end at {span} {unit}; the corpora of Hopkins (2022) reach 2^22."

    def write(self, target: Target) -> None:
        with opened(target) as write:
            write(self.text.encode(self.encoding))

    def plot(self, path: File) -> None:
        """Draw the natural curves, the grammar's before and after, and the baseline's."""
        from wrig.display.plots import plot_curves

        lines: list[tuple[Curves | None, str, dict[str, object]]] = [
            (self.target, "{}", {"color": "black", "linewidth": 2.5}),
            (self.held_out, "{} (held out)", {"color": "grey", "linewidth": 2.5}),
            (self.before, "{} before", {"color": "tab:blue", "linestyle": ":", "marker": ""}),
            (self.after, "{} fitted", {"color": "tab:blue"}),
            (self.baseline.after if self.baseline else None, "{} fitted", {"color": "tab:orange"}),
        ]
        named = [
            evolve(curve, name=form.format(" + ".join(map(basename, curve.name.split(" + ")))))
            for own, form, _ in lines
            for curve in own or ()
        ]
        plot_curves(Curves(named).by_relation(), path, [style for own, _, style in lines if own], self.reach)


def _tunable(grammar: Grammar, tune: Iterable[str] | str | None) -> dict[str, set[Use]]:
    """Return the uses of the params to tune. A weight of 0 turns a rule off, and is left so."""
    own = own_params(grammar.compiled) if grammar.compiled and not grammar.is_frozen else {}
    free = {
        name: uses
        for name, uses in own.items()
        if uses and "count" not in uses and (grammar.params[name] or "weight" not in uses)
    }
    if not free:
        raise WrigError(
            f"{name_for(grammar)} has no param to tune; give one a name, as in `param strength = 500` with "
            "`pitman_yor(0.4, strength)`, and fit before freezing"
        )
    names = switch_names(tune) or free
    for name in sorted(set(names).difference(free)):
        hint = suggestion(name, free, f"the params that can are {', '.join(free)}")
        raise OptionError(f"there is no param `{name}` that can be tuned; {hint}")
    return {name: free[name] for name in names}


def _set_elsewhere(compiled: Compiled) -> list[str]:
    own, written = own_params(compiled), compiled.with_params({}).params
    return [name for name, value in compiled.params.items() if value != written[name] and name not in own]


def _cut(curve: Curve, size: int) -> Curve:
    return evolve(
        curve_of(curve.name, curve.relation, min(size, curve.count), [curve.values]), count=curve.count
    )


def _mean(samples: Sequence[Curves]) -> Curves:
    groups = zip(*samples, strict=True)
    return Curves(
        [curve_of(own[0].name, own[0].relation, own[0].count, [c.values for c in own]) for own in groups]
    )


def _natural(
    files: File | Iterable[File], relations: Sequence[str | None], size: int, encoding: str | None
) -> Curves:
    """Return the curves of some files taken as one corpus."""
    paths, forms = [files] if isinstance(files, str | PathLike) else list(files), Forms()
    if not paths:
        raise OptionError("at least one treebank is needed")
    census = Census(
        " + ".join(map(name_for, paths)), {relation: Tally(None, False) for relation in relations}
    )
    for path in paths:
        census.read(words_in(path, encoding, forms))
    return Curves([_cut(curve, size) for curve in mean_curves([census], "all")])


def fit(
    grammar: GrammarLike,
    to: File | Iterable[File],
    *,
    relation: str | Iterable[str] | None = None,
    tune: Iterable[str] | str | None = None,
    test: File | Iterable[File] | None = None,
    baseline: GrammarLike | None = None,
    size: int = GRAMMAR_SIZE,
    seed: int | None = None,
    progress: Progress | None = None,
    **settings: Unpack[Settings],
) -> Fit:
    """Tune a grammar's params, or those in `tune`, to the curves of some treebanks taken as one corpus.

    The relations are by default those of amod, nsubj and obj that the grammar has, or else the words. Curves
    end at `size` if they reach it. `test` is a held-out corpus, and `baseline` a grammar to fit in the same
    way. `progress` is told the samples that are done, and their total.
    """
    if size < SMALLEST:
        raise OptionError(f"a curve needs a size of at least {SMALLEST}")
    loaded, encoding = load(grammar, **settings), settings.get("encoding")
    if loaded.compiled and (outside := _set_elsewhere(loaded.compiled)):
        raise OptionError(
            f"`{outside[0]}` is declared in a used file, so its value cannot be written; set it there"
        )
    jobs = [(loaded, _tunable(loaded, tune))]
    if baseline is not None:
        jobs.append((other := load(baseline, encoding=encoding), _tunable(other, None)))
    labels = {label.partition(":")[0] for rule in loaded.weighted.rules for label in rule.labels if label}
    relations = relation_names(relation or [name for name in USUAL_RELATIONS if name in labels])
    target = _natural(to, relations, size, encoding)
    held_out = _natural(test, relations, size, encoding) if test else None
    seed, total, done = (
        fresh_seed() if seed is None else seed,
        sum(samples_for(len(uses)) for _, uses in jobs),
        count(1),
    )

    def advance() -> None:
        if progress:
            progress(next(done), total)

    def fitted(start: Grammar, uses: Mapping[str, set[Use]]) -> Fit:
        search, given = Search(start, uses, target, seed, pool, advance), start.compiled
        before = _mean(search.fresh({}))
        values = search.best()
        samples, result = search.fresh(values), load(start, params=values)
        assert given is not None
        # A number that was set, and then not tuned, belongs in the file too.
        written = given.with_params({}).params
        changed = {
            name: number_text(value) for name, value in result.params.items() if value != written[name]
        }
        text = with_values(given.modules[0], changed)
        params = {name: (start.params[name], result.params[name]) for name in values}
        curves = target, held_out, before, _mean(samples), samples
        return Fit(result, text, params, *curves, None, search.sentences, encoding or "utf-8")

    pool = ThreadPoolExecutor(min(usable_cores(), _MOST_THREADS))
    try:
        main, *others = (fitted(*job) for job in jobs)
    finally:
        pool.shutdown(cancel_futures=True)
    return evolve(main, baseline=others[0]) if others else main
