"""A grammar made ready to parse, and all that can be asked of it."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from itertools import pairwise, repeat
from os import PathLike
from typing import TypeVar, Unpack, cast

import numpy as np
from attrs import field, frozen
from numpy.typing import ArrayLike

from formalisms.core.arrays import Bools, Floats
from formalisms.core.cores import thread_count
from formalisms.core.errors import OptionError
from formalisms.core.trees import Derivation, Tree, line_safe
from formalisms.parsing.choice import engine_for, prefix_engine
from formalisms.parsing.discontinuous import Discontinuous
from formalisms.parsing.engine import Constituent, Engine
from formalisms.parsing.forest import ENDLESS
from formalisms.parsing.indexed import Indexed
from formalisms.parsing.readings import Readings
from formalisms.rig.inspection import Detail, inspect
from grammar_lang.source import normal
from wrig.api.collector import paused_collector
from wrig.api.grammar import Grammar, GrammarLike, Settings, load
from wrig.api.treebanks import blocks_of
from wrig.corpus.batching import Tally, Task, answered, spelled_trees, tasks
from wrig.corpus.parses import ParseBlock, Readers, readers_of
from wrig.corpus.penn import Treebank
from wrig.corpus.sentences import Sentence, Sentences, read_sentences

Inputs = Sentences | Treebank
_Result = TypeVar("_Result")


@frozen(eq=False, repr=False)
class Parse:
    """One derivation of a sentence. Its trees are made when they are asked for; `str` gives Penn brackets."""

    log_probability: float
    _block: ParseBlock
    _number: int

    @property
    def derivation(self) -> Derivation:
        readings = self._block.readings
        return Derivation(readings.tree(self._number, readings.legend.step), self.log_probability)

    @property
    def tree(self) -> Tree[str] | str:
        """The tree that `generate` would show: under a tree grammar, the derived one."""
        return self._block.tree(self._number)

    @property
    def derivation_text(self) -> str:
        """What `str(derivation)` gives, much sooner."""
        return self._block.derivations[self._number]

    def __str__(self) -> str:
        return self._block.trees[self._number]

    def __repr__(self) -> str:
        return f"<Parse {self} {self.log_probability:.4f}>"

    def _repr_svg_(self) -> str | None:
        return tree._repr_svg_() if isinstance(tree := self.tree, Tree) else None


def readings_of(parses: Iterable[Parse]) -> list[Readings]:
    """Return the arrays behind all the parses of one call."""
    return list(dict.fromkeys(parse._block.readings for parse in parses))


@frozen(eq=False)
class RuleCounts:
    log_probabilities: Floats
    """Of each sentence."""
    counts: Floats
    """The expected uses of each rule of `grammar.weighted`, over the sentences that are in the language."""


@frozen(eq=False)
class NextTokens:
    """Row k has the probability of each token after a sentence's first k, and last that of the end."""

    probabilities: Floats
    vocabulary: list[str] = field(repr=False)


def _words(token: str) -> list[str]:
    """Return what a token becomes in a line of text."""
    return line_safe(normal(token)).split()


def _whole(token: str) -> list[str]:
    return [normal(token)]


class Parser:
    """Every method streams its sentences through all cores, and answers in their order."""

    def __init__(self, grammar: Grammar, trees: bool = False, threads: int | None = None) -> None:
        self.grammar, self.trees, self.threads = grammar, trees, thread_count(threads)
        self.encoding: str | None = None
        """Of the files that it is given."""
        self.progress: Callable[[int], object] | None = None
        """Is told the number of sentences in each batch."""
        self.tally = Tally()
        """The sentences outside the language, and the unknown words, in the last call."""
        self.reports = True
        """Whether each call ends by logging a summary of those, as a warning."""
        if trees:
            grammar.trees()
        grammar.require_fixed("no sentence has a fixed probability", "`freeze` it first")
        self._engine, self._splits = cache(self._make_engine), cache(self._has_spaced_tokens)

    def _make_engine(self, detail: Detail | None, splits: bool) -> Engine:
        """Without a detail, make the engine of prefixes, which need words that the sentence does not have."""
        grammar, spell = self.grammar, _words if splits else _whole
        if detail and detail is not Detail.WORDS and self._grounds_as_words(detail):
            return self._engine(Detail.WORDS, splits)
        with grammar.explained(), paused_collector():
            if detail is None:
                own = self._engine(Detail.WORDS, splits)
                return prefix_engine(own, spell) if isinstance(own, Indexed) else own
            if grammar.reading:
                return Discontinuous(grammar.reading, grammar.weighed, spell, self.trees)
            return engine_for(grammar.weighed, detail, spell)

    def _grounds_as_words(self, detail: Detail) -> bool:
        backbone = self.grammar.weighed.backbone
        if not backbone.is_indexed:
            return True
        own, words = (inspect(backbone.grammar, backbone.sorts, each) for each in (detail, Detail.WORDS))
        return own.grounded == words.grounded

    def _has_spaced_tokens(self, detail: Detail | None) -> bool:
        tokens = list(self._engine(detail or Detail.WORDS, False).vocabulary)
        return _words(" ".join(tokens)) != tokens

    def _engine_of(self, detail: Detail | None) -> Callable[[bool], Engine]:
        return lambda is_text: self._engine(detail, is_text and not self.trees and self._splits(detail))

    @cached_property
    def vocabulary(self) -> list[str]:
        """The tokens that the grammar's rules and voices can give."""
        return list(self._engine(Detail.WORDS, False).vocabulary)

    @cached_property
    def _readers(self) -> Readers | None:
        reading = self.grammar.reading
        return readers_of(reading, self.grammar.weighed.backbone) if reading else None

    def _answers(
        self,
        inputs: Inputs,
        detail: Detail | None,
        ask: Callable[[Task], tuple[_Result, Bools]],
        each: int = 1,
    ) -> Iterator[_Result]:
        """`ask` returns its answer for a batch, and which sentences are outside the language."""
        self.tally = tally = Tally()
        if self.trees:
            file = inputs if isinstance(inputs, str | PathLike) else None
            blocks = spelled_trees(blocks_of(cast(Treebank, inputs), self.encoding), file)
        else:
            blocks = read_sentences(cast(Sentences, inputs), self.encoding)
        with self.grammar.explained():
            for task, (result, is_outside) in answered(
                tasks(blocks, self._engine_of(detail), self.trees, each), ask, self.threads
            ):
                task.note(tally, is_outside)
                if self.progress:
                    self.progress(len(is_outside))
                yield result
        if self.reports and (summary := tally.summary()):
            logging.getLogger("wrig").warning(summary)

    def score_blocks(self, sentences: Inputs) -> Iterator[Floats]:
        """Yield what `score` returns, some sentences at a time."""

        def ask(task: Task) -> tuple[Floats, Bools]:
            logs = np.minimum(task.engine.log_probabilities(task.batch), 0.0) + 0.0
            return logs, logs == -math.inf

        return self._answers(sentences, Detail.WORDS, ask)

    def score(self, sentences: Inputs) -> Floats:
        """Return the natural log of each sentence's probability, and -inf outside the language."""
        return np.concatenate([np.zeros(0), *self.score_blocks(sentences)])

    def surprisals(self, sentences: Sentences) -> Iterator[Floats]:
        """Yield, for each sentence, minus the log-probability of each token given those before it, and of the end.

        From the first token that no sentence goes on with, they are infinite.
        """

        def ask(task: Task) -> tuple[list[Floats], Bools]:
            (prefixes, wholes), origins = task.engine.log_prefixes(task.batch), task.batch.origins
            after = np.append(prefixes[1:], 0.0)
            after[origins[1:] - 1] = wholes
            with np.errstate(invalid="ignore"):
                values = np.where(after > -math.inf, np.maximum(prefixes - after, 0.0) + 0.0, math.inf)
            return [values[start:end] for start, end in pairwise(origins.tolist())], wholes == -math.inf

        self._require_strings()
        return (values for block in self._answers(sentences, None, ask) for values in block)

    def next_tokens(self, sentence: Sentence) -> NextTokens:
        """Return the distribution of the next token after each prefix. An impossible prefix has NaNs."""

        def ask(task: Task) -> tuple[NextTokens, Bools]:
            logs, words = task.engine.log_continuations(task.batch), task.batch.words
            prefixes = np.append(0.0, np.where(words < 0, -math.inf, logs[np.arange(len(words)), words]))
            with np.errstate(invalid="ignore"):
                found = NextTokens(np.exp(logs - prefixes[:, None]), list(task.engine.vocabulary))
            return found, prefixes[-1:] == -math.inf

        self._require_strings()
        (found,) = self._answers([sentence], None, ask)
        return found

    def _require_strings(self) -> None:
        if self.trees:
            raise OptionError("a tree has no prefixes; ask about its string")

    def best(self, sentences: Inputs, k: int) -> Iterator[list[Parse]]:
        """Yield each sentence's k likeliest derivations, best first, or all if it has fewer."""
        if k < 1:
            raise OptionError("at least one parse must be asked for")

        def ask(task: Task) -> tuple[list[list[Parse]], Bools]:
            found = []
            for readings in Readings.merged(task.engine.best(task.batch, k)):
                logs = (np.minimum(readings.log_probabilities, 0.0) + 0.0).tolist()
                parses = list(map(Parse, logs, repeat(ParseBlock(readings, self._readers)), range(len(logs))))
                found += [parses[start:end] for start, end in pairwise(readings.sentence_starts.tolist())]
            return found, np.array([not own for own in found])

        return (parses for block in self._answers(sentences, Detail.EVERYTHING, ask, k) for parses in block)

    def parse(self, sentences: Inputs) -> Iterator[Parse | None]:
        """Yield each sentence's likeliest derivation, or None."""
        return (parses[0] if parses else None for parses in self.best(sentences, 1))

    def count(self, sentences: Inputs) -> Iterator[int | float]:
        """Yield each sentence's exact number of derivations, which may be `math.inf`."""

        def ask(task: Task) -> tuple[list[int], Bools]:
            counts = task.engine.counts(task.batch)
            return counts, np.array([not n for n in counts])

        blocks = self._answers(sentences, Detail.EVERYTHING, ask)
        return (math.inf if n == ENDLESS else n for block in blocks for n in block)

    def posteriors(self, sentence: Sentence | Tree[str]) -> dict[Constituent, float]:
        """Return, for each `(name, start, end)`, its expected number among the sentence's constituents.

        That is its probability, unless it can stand directly above itself. Empty constituents are left out. One
        with a gap has a start and an end for each of its stretches.
        """

        def ask(task: Task) -> tuple[dict[Constituent, float], Bools]:
            (parsed,) = task.engine.forests(task.batch)
            return parsed.posteriors(), parsed.log_probabilities == -math.inf

        (found,) = self._answers([sentence], Detail.WORDS, ask)  # type: ignore[arg-type]
        return found

    def entropy(self, sentences: Inputs) -> Floats:
        """Return the entropy of each sentence's derivations, in nats, and NaN outside the language."""

        def ask(task: Task) -> tuple[Floats, Bools]:
            values = np.concatenate([parsed.entropies() for parsed in task.engine.forests(task.batch)])
            return values, np.isnan(values)

        return np.concatenate([np.zeros(0), *self._answers(sentences, Detail.EVERYTHING, ask)])

    def rule_counts(self, sentences: Inputs, weights: ArrayLike | None = None) -> RuleCounts:
        """Return the E-step of inside-outside. Each sentence counts as often as its weight says."""
        size, given = (
            len(self.grammar.weighted.rules),
            None if weights is None else np.asarray(weights, np.float64),
        )

        def ask(task: Task) -> tuple[RuleCounts, Bools]:
            logs, counts, at = [], np.zeros(size), task.block.first - 1 + task.first
            for parsed in task.engine.forests(task.batch):
                own = np.ones(len(parsed.roots)) if given is None else given[at : at + len(parsed.roots)]
                if len(own) < len(parsed.roots):
                    raise OptionError("there are fewer weights than sentences")
                counts += parsed.legend.written_counts(parsed.rule_counts(own), size)
                logs.append(parsed.log_probabilities)
                at += len(own)
            return RuleCounts(joined := np.concatenate(logs), counts), joined == -math.inf

        logs, counts = [np.zeros(0)], np.zeros(size)
        for part in self._answers(sentences, Detail.WORDS, ask):
            logs.append(part.log_probabilities)
            counts += part.counts
        return RuleCounts(np.concatenate(logs), counts)

    def __repr__(self) -> str:
        return f"<Parser of {self.grammar!r}>"


def parser(
    grammar: GrammarLike, *, trees: bool = False, threads: int | None = None, **settings: Unpack[Settings]
) -> Parser:
    """Return a parser to ask many times. With `trees`, it takes a tree grammar's trees in place of sentences.

    Sentences are a path, or an iterable of strings or of token sequences. `encoding` is also that of their files.
    """
    found = Parser(load(grammar, **settings), trees, threads)
    found.encoding = settings.get("encoding")
    return found
