"""Prefix probabilities under an indexed grammar that is too large to ground.

What lies left of the path to a prefix's last word is complete, so it is grounded with the sentence's own words,
once for all depths. What lies right of it counts with its total weight. Only the path itself, whose words may be
still to come, is summed over all values, by `demands`.
"""

import math
from concurrent.futures import CancelledError
from itertools import chain
from typing import NamedTuple

import numpy as np

from formalisms.core.arrays import Bools, Floats, Ints, columns, log_sum_by, owners_of, starts_of
from formalisms.core.errors import WrigError
from formalisms.core.numbers import log
from formalisms.parsing import demands
from formalisms.parsing.batches import MAX_EDGES, Batch, TooLargeError, in_parts
from formalisms.parsing.engine import Engine
from formalisms.parsing.forest import NONE, Forest, add_up
from formalisms.parsing.indexed import Grounding, Indexed
from formalisms.parsing.network import Network
from formalisms.parsing.outline import MAX_ROWS, Sketch, matches
from formalisms.parsing.prefixes import TOO_CERTAIN
from formalisms.parsing.scaled import SCALED, from_logs, to_logs
from formalisms.weighted import graph


class _Inside(NamedTuple):
    """The ground constituents that a dot may pass over, sorted by their items in a sketch."""

    items: Ints
    states: Ints
    logs: Floats
    """A row for each depth."""
    wholes: Floats
    """For each position, the log-probability of the words so far as a sentence."""


class IndexedPrefixes(Engine):
    def __init__(self, engine: Indexed) -> None:
        self.engine, self.network, outline = engine, Network(engine), engine.outline
        self.vocabulary, self.max_length = engine.vocabulary, engine.max_length
        self.most_work = max(1 << 13, min(self.most_work, (1 << 32) // self.network.size))
        forms = self.network.forms
        self._text_start = starts_of(list(map(len, outline.texts)))
        self._text_words = np.fromiter(chain.from_iterable(outline.texts), np.int64)
        spoken = np.flatnonzero((forms != NONE) & self.network.is_reached[: len(forms)])
        spoken = spoken[np.diff(self._text_start)[outline.text_of_form[forms[spoken]]] > 0]
        texts = outline.text_of_form[forms[spoken]]
        order = np.argsort(self._text_words[self._text_start[texts]], kind="stable")
        self._spoken, self._texts = spoken[order], texts[order]
        """The states that say something, and their texts, in the order of the first words."""
        self._firsts = self._text_words[self._text_start[self._texts]]
        self._passed = sorted({symbol for own in outline.children.values() for symbol in own[:-1]})
        nullable, corners = set(outline.nullable.tolist()), []
        for number, own in outline.children.items():
            solid = next((k for k, symbol in enumerate(own) if symbol not in nullable), len(own))
            head = outline.symbols[engine.grammar.rules[number].lhs.signature]
            corners += [(symbol, head) for symbol in own[: solid + 1]]
        self._corners = np.array(corners, dtype=np.int64).reshape(-1, 2).T
        self._beginners: dict[int, Bools] = {}
        self._log_decays = np.array([*(log(rule.decay) for rule in engine.grammar.rules), 0.0, 0.0])
        self._room = 1 << 22

    def log_prefixes(self, batch: Batch) -> tuple[Floats, Floats]:
        prefixes, wholes = zip(*in_parts(batch, self._log_prefixes), strict=True)
        return np.concatenate(prefixes), np.concatenate(wholes)

    def _log_prefixes(self, batch: Batch) -> tuple[Floats, Floats]:
        words = np.insert(batch.words, batch.starts[1:], NONE)
        positions, spoken = matches(self._firsts, words)
        logs, wholes = self._demands(batch, words, positions, spoken, looks_ahead=True)
        asked, ends, said = self._said(words, positions, spoken)
        fits = words[ends] == said
        prefixes = log_sum_by(ends[fits] + 1, logs[asked[fits]], len(words))
        prefixes[batch.origins[:-1]] = 0.0
        return prefixes, wholes[batch.origins[1:] - 1]

    def log_continuations(self, batch: Batch) -> Floats:
        words, size = np.append(batch.words, NONE), len(self.vocabulary)
        if len(words) * len(self._spoken) > MAX_EDGES // 4:
            raise TooLargeError(0, f"{MAX_EDGES // 4:,} probabilities of next tokens")
        positions, spoken = np.indices((len(words), len(self._spoken))).reshape(2, -1)
        logs, wholes = self._demands(batch, words, positions, spoken, looks_ahead=False)
        asked, ends, said = self._said(words, positions, spoken)
        found = log_sum_by(ends * size + said, logs[asked], len(words) * size)
        return np.column_stack([found.reshape(len(words), size), wholes])

    def _said(self, words: Ints, positions: Ints, spoken: Ints) -> tuple[Ints, Ints, Ints]:
        """Return each query with a position and the word that it says there, as long as those before are right."""
        asked, places = np.arange(len(spoken)), self._text_start[self._texts[spoken]]
        ends, found = self._text_start[self._texts[spoken] + 1], list[tuple[Ints, Ints, Ints]]()
        while len(asked) or not found:
            found.append((asked, positions, said := self._text_words[places]))
            goes_on = (words[positions] == said) & (places + 1 < ends[asked])
            asked, positions, places = asked[goes_on], positions[goes_on] + 1, places[goes_on] + 1
        asked, positions, said = (np.concatenate(column) for column in zip(*found, strict=True))
        return asked, positions, said

    def _inside(self, sketch: Sketch) -> _Inside:
        network, grounding = self.network, Grounding(self.engine, sketch, deepest=0)
        positions, tops = sketch.beginnings
        roots = grounding.number(self.engine.grammar.start, tops, 0 * tops, {})
        parts = [(tops[:0], tops[:0], tops[:0])]
        for symbol in self._passed:
            items = sketch.items_of(symbol)
            starts, ends = sketch.items[items, 1:].T
            items, codes = grounding.instances(symbol, items[(starts < ends) | (ends == 0)])
            states = network.states(symbol, codes)
            kept = network.is_reached[states]
            parts.append((items[kept], states[kept], grounding.number_rows(items[kept], codes[kept])))
        items, states, nodes = (np.concatenate(column) for column in zip(*parts, strict=True))
        logs = self._by_depth(grounding, np.append(nodes, roots))
        wholes = np.full(sketch.batch.origins[-1], -math.inf)
        wholes[positions] = logs[0, len(nodes) :] - self.engine.log_total
        return _Inside(items, states, logs[:, : len(nodes)], wholes)

    def _by_depth(self, grounding: Grounding, nodes: Ints) -> Floats:
        """Return the log inside weights of some nodes at each depth, from the last, which is its own next."""
        network, deepest = self.network, self.engine.deepest
        if len(nodes) * (deepest + 1) > MAX_ROWS:
            raise TooLargeError(0, f"{MAX_ROWS:,} ways to apply a rule")
        size, edges, logs, written, _, labels = grounding.closed()
        factors, found = np.zeros(size, dtype=np.int64), np.empty((deepest + 1, len(nodes)))
        for symbol in np.unique(labels[:, 0]).tolist():
            own = np.flatnonzero(labels[:, 0] == symbol)
            factors[own] = network.graph.states["factor"][network.states(symbol, labels[own, 1:])]
        factors, decays = factors[edges["head"]], self._log_decays[written]

        def weights(depth: int) -> Floats:
            return np.asarray(logs + depth * decays + network.log_factors[depth][factors])

        values = np.tile(Forest.of(size, edges, weights(deepest)).log_inside, 2)
        found[deepest] = values[nodes]
        for side in ("left", "right"):
            edges[side] += size * ((edges[side] != NONE) & (edges[side] < len(labels)))
        for depth in reversed(range(deepest)):
            values[size:], values[:size] = values[:size], -math.inf
            add_up(edges, weights(depth), values)
            found[depth] = values[nodes]
        return found

    def _ahead(self, words: Ints) -> tuple[Bools, Ints]:
        """Return rows that say which symbols can begin a word, and each word's row. Row 0 allows them all."""
        size, blocks = len(self.engine.outline.symbols), self.network.graph.states["block"]
        kinds, firsts, rows = np.unique(
            self.engine.outline.parser.rules.classes[words], return_index=True, return_inverse=True
        )
        for kind, word in zip(kinds.tolist(), words[firsts].tolist(), strict=True):
            if kind not in self._beginners:
                speakers = blocks[self._spoken[slice(*np.searchsorted(self._firsts, [word, word + 1]))]]
                self._beginners[kind] = graph.reached(
                    size, self._corners[0], self._corners[1], np.unique(speakers)
                )
        return np.array(
            [np.ones(size, np.bool_), *(self._beginners[kind] for kind in kinds.tolist())]
        ), rows + 1

    def _demands(
        self, batch: Batch, words: Ints, positions: Ints, spoken: Ints, looks_ahead: bool
    ) -> tuple[Floats, Floats]:
        """Return the log demand for some spoken states at their positions, and `_Inside.wholes`."""
        sketch, size = Sketch.of(self.engine.outline, batch, looks_ahead), len(words)
        inside, sentences = self._inside(sketch), owners_of(batch.origins)
        is_first = np.arange(size) == batch.origins[sentences]
        column_of = np.where(is_first, 0, np.arange(size))
        items, firsts, counts = np.unique(inside.items, return_index=True, return_counts=True)
        symbols, starts, ends = sketch.items[items].T
        is_empty, starts = starts == ends, column_of[starts]
        order = np.argsort(np.where(is_empty, size, ends), kind="stable")
        empties = np.full(len(self.engine.outline.symbols), NONE)
        empties[symbols[order][is_empty[order]]] = np.flatnonzero(is_empty[order])
        ahead, rows = self._ahead(words)
        to_come = batch.origins[sentences + 1] - np.arange(size) - looks_ahead
        to_come[0], rows[0], asked = to_come.max(), 0, np.argsort(column_of[positions], kind="stable")

        def ends_of(own: Ints) -> Ints:
            return starts_of(np.bincount(own, minlength=size))

        job = demands.Job(
            self.network.start,
            columns(
                demands.COLUMN,
                size + 1,
                items=ends_of(ends[~is_empty]),
                openers=ends_of(starts[~is_empty]),
                queries=ends_of(column_of[positions]),
                ahead=np.append(0, rows * looks_ahead),
                words=np.append(0, to_come),
                is_first=np.append(0, is_first),
            ),
            columns(
                demands.ITEM, len(items), symbol=symbols, start=starts, first=firsts, last=firsts + counts
            )[order],
            empties,
            symbols[~is_empty][np.argsort(starts[~is_empty], kind="stable")],
            inside.states,
            from_logs(inside.logs.ravel()).reshape(inside.logs.shape),
            ahead,
            self._spoken[spoken[asked]],
            np.zeros(len(asked), SCALED),
            batch.stop,
        )
        logs = np.empty(len(asked))
        logs[asked] = self._answers(job) - self.engine.log_total
        return logs, inside.wholes

    def _answers(self, job: demands.Job) -> Floats:
        while True:
            room, job.answers[:] = self._room, (0.0, 0)
            match demands.follow(self.network.graph, job, demands.empty_work(self.network.graph, job, room)):
                case demands.DONE:
                    return to_logs(job.answers)
                case demands.STOPPED:
                    raise CancelledError
                case demands.ENDLESS:
                    raise WrigError(TOO_CERTAIN)
            if room >= MAX_EDGES:
                raise TooLargeError(0, f"{MAX_EDGES:,} items or edges")
            self._room = min(8 * room, MAX_EDGES)
