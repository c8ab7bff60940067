"""Measuring the word statistics of corpora and grammars."""

from collections.abc import Iterable, Iterator
from itertools import combinations
from os import PathLike
from typing import Unpack, cast

from attrs import frozen

from formalisms.core.arrays import Floats
from formalisms.core.errors import OptionError
from formalisms.core.hashing import digest, fresh_seed
from formalisms.sampling.dependencies import Dependencies
from formalisms.sampling.run import Run
from grammar_lang.semantics.compiler import Model
from wrig.api.generate import Corpus, generate
from wrig.api.grammar import Grammar, GrammarLike, Settings
from wrig.api.grammar import switch_names as names_in
from wrig.corpus import bigrams
from wrig.corpus.bigrams import Census, Forms, Words
from wrig.corpus.curves import SMALLEST, Curve, Shuffles, Tally, curve_of
from wrig.corpus.reading import File, name_of
from wrig.corpus.sentences import Sentences, read_sentences
from wrig.corpus.sniffing import corpus_content_of

GRAMMAR_SIZE = 1 << 16
"""How far a grammar's curves go by default."""
Input = GrammarLike | Corpus | Sentences


@frozen
class Distance:
    """The mean absolute differences between two curves, over the sizes that both reach."""

    relation: str | None
    first: str
    second: str
    type_token_ratio: float
    singleton_proportion: float

    @staticmethod
    def between(first: Curve, second: Curve) -> "Distance":
        return Distance(first.relation, first.name, second.name, **first.distance(second))


@frozen
class Curves:
    """A curve for each relation of each input. If there is one, its lists are attributes here too."""

    curves: list[Curve]

    def __len__(self) -> int:
        return len(self.curves)

    def __iter__(self) -> Iterator[Curve]:
        return iter(self.curves)

    def __getitem__(self, number: int) -> Curve:
        return self.curves[number]

    def _only(self) -> Curve:
        if len(self.curves) != 1:
            raise OptionError(f"there are {len(self.curves)} curves here; take one of them first")
        return self.curves[0]

    @property
    def sizes(self) -> list[int]:
        return self._only().sizes

    @property
    def type_token_ratio(self) -> list[float]:
        return self._only().type_token_ratio

    @property
    def singleton_proportion(self) -> list[float]:
        return self._only().singleton_proportion

    def by_relation(self) -> dict[str | None, list[Curve]]:
        groups: dict[str | None, list[Curve]] = {}
        for curve in self.curves:
            groups.setdefault(curve.relation, []).append(curve)
        return groups

    @property
    def distances(self) -> list[Distance]:
        """One for each two curves of a relation."""
        pairs = (pair for group in self.by_relation().values() for pair in combinations(group, 2))
        return [Distance.between(*pair) for pair in pairs]

    def plot(self, path: File) -> None:
        """Draw them in a PNG, SVG or PDF file: a column for each relation, and a row for each statistic."""
        from wrig.display.plots import plot_curves

        plot_curves(self.by_relation(), path)


def relation_names(relations: str | Iterable[str] | None) -> list[str | None]:
    """Return the distinct relations. `words`, which is the default, is None. A string parts them with commas."""
    texts = [relations] if isinstance(relations, str) else relations or []
    names = [name for text in texts for name in names_in(text) or ()]
    return [None if name == "words" else name for name in dict.fromkeys(names)] or [None]


def is_grammar(source: Input, settings: Settings) -> bool:
    if isinstance(source, str | PathLike):
        content = corpus_content_of(source, settings.get("encoding"))
        return content == "grammar" or (content == "tokens" and settings.get("source_format") is not None)
    return isinstance(source, Grammar | Model | Corpus)


def words_in(source: Sentences, encoding: str | None, forms: Forms) -> Iterator[Words]:
    content = corpus_content_of(source, encoding) if isinstance(source, str | PathLike) else None
    if content == "dependencies":
        return bigrams.treebank_words(cast(File, source), encoding, forms)
    return bigrams.plain_words(read_sentences(source, encoding, content), forms)


def name_for(source: Input) -> str:
    if isinstance(source, str | PathLike):
        return name_of(source)
    grammar = source.grammar if isinstance(source, Corpus) else source
    if isinstance(grammar, Grammar) and grammar.compiled:
        return grammar.compiled.origins.main.name
    return "<grammar>" if isinstance(grammar, Grammar | Model) else "<sentences>"


def curves(
    *sources: Input,
    relation: str | Iterable[str] | None = None,
    shuffles: Shuffles = 0,
    size: int | None = None,
    n: int | None = None,
    runs: int = 1,
    max_length: int | None = None,
    seed: int | None = None,
    **settings: Unpack[Settings],
) -> Curves:
    """Measure the words, or some relations' bigrams, of treebanks, token files, sentences and grammars.

    Each is read once, in order. `shuffles` averages so many shuffles, or with "all" gives the expectation.
    At most `size` items are counted. A grammar is sampled for `n` sentences or else to `size`, which is then
    65,536 by default; `runs` averages so many seeds, from `seed` upwards.
    """
    if not sources:
        raise OptionError("at least one corpus or grammar is needed")
    if shuffles != "all" and not (isinstance(shuffles, int) and shuffles >= 0):
        raise OptionError('the number of shuffles is a whole number, or "all"')
    if runs < 1 or (size is not None and size < SMALLEST):
        raise OptionError(f"a curve needs at least one run, and a size of at least {SMALLEST}")
    relations, first_seed = relation_names(relation), fresh_seed() if seed is None else seed
    found = []

    def census(name: str, limit: int | None) -> Census:
        return Census(name, {each: Tally(limit, not shuffles) for each in relations})

    def samples(corpus: Corpus, name: str) -> Iterator[Census]:
        dependencies = Dependencies(corpus.sampler.backbone) if relations != [None] else None
        for k in range(runs):
            counted = census(name, size or (GRAMMAR_SIZE if corpus.n is None else None))
            with corpus.grammar.explained():
                run = Run(corpus.sampler, corpus.n, corpus.seed + k)
                counted.read(
                    bigrams.sampled_words(run, dependencies, Forms(), corpus.threads), corpus.n is None
                )
            yield counted

    for source in sources:
        name = name_for(source)
        if isinstance(source, Corpus):
            censuses: Iterable[Census] = samples(source, name)
        elif is_grammar(source, settings):
            censuses = samples(
                generate(cast(GrammarLike, source), n, seed=first_seed, max_length=max_length, **settings),
                name,
            )
        else:
            censuses = [counted := census(name, size)]
            counted.read(words_in(cast(Sentences, source), settings.get("encoding"), Forms()))
        found += mean_curves(censuses, shuffles, first_seed)
    return Curves(found)


def mean_curves(censuses: Iterable[Census], shuffles: Shuffles, seed: int = 0) -> list[Curve]:
    """Return each relation's curve, averaged over some censuses of one source."""
    rows: dict[tuple[str, str | None], list[tuple[int, Floats]]] = {}
    for k, census in enumerate(censuses):
        census.require_curves()
        for relation, tally in census.tallies.items():
            values = tally.values(shuffles, digest("shuffles", seed, k))
            rows.setdefault((census.name, relation), []).append((tally.total, values))
    return [
        curve_of(*key, min(n for n, _ in own), [values for _, values in own]) for key, own in rows.items()
    ]
