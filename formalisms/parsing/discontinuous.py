"""The parser of tuple grammars, of the strings of tree grammars, and of their trees."""

import math
from collections.abc import Hashable, Iterator
from concurrent.futures import CancelledError
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from formalisms.cftg.grammar import CFTG
from formalisms.cftg.tuples import CLOSE, OPEN, traced_mcfg
from formalisms.core.arrays import Floats, Ints, Records, columns, starts_of, sum_by
from formalisms.core.symbols import Nonterminal, Terminal, Variable
from formalisms.core.trees import Step
from formalisms.mcfg.grammar import MCFG, TupleRule
from formalisms.mcfg.nesting import without_permutation
from formalisms.parsing import tuples
from formalisms.parsing.batches import MAX_EDGES, Batch, TooLargeError
from formalisms.parsing.engine import Engine, Parsed
from formalisms.parsing.forest import NONE, Forest
from formalisms.parsing.normal_form import normal_form
from formalisms.parsing.readings import Legend, Readings
from formalisms.parsing.scaled import SCALED, from_logs, to_logs
from formalisms.parsing.spans import BEST, RECORD, ROOM, SUM
from formalisms.parsing.string_form import Spell
from formalisms.parsing.tuple_form import (
    Numbered,
    Part,
    Piece,
    binarised,
    numbered,
    prefix_grammar,
    without_empties,
)
from formalisms.parsing.tuple_rules import must_exceed, rules_of
from formalisms.rig.weighing import Weighed

MAX_LENGTH = 1_000
MAX_TREE_LENGTH = 1_000_000
"""In brackets and leaves."""
_USUAL_ROOM = 1 << 16


class _Word(NamedTuple):
    number: int


class _Charted(NamedTuple):
    chart: tuples.Chart
    """It is used again for the next sentences."""
    roots: Ints
    """For each position of some sentences, the node of the words up to there, or `NONE`."""
    ends: Ints
    """The last position of each."""


class _Charts:
    def __init__(self, grammar: Numbered, words: int) -> None:
        self.form, self.shapes = normal_form(grammar.binary), grammar.shapes
        self.rules = rules_of(self.form, grammar.shapes, words)
        self._weights = cache(self._weights_for)

    def _weights_for(self, mode: int) -> tuple[Records, Records]:
        """Return the values of the rules and of the static nodes."""
        static = self.form.static
        if mode == SUM:
            return from_logs(static.log_weight), from_logs(static.log_inside)
        rules, nodes = (
            columns(SCALED, len(own), mantissa=own) for own in (static.log_weight, static.best[0])
        )
        return rules, nodes

    def _empty(self, sizes: dict[str, int], mode: int) -> tuples.Chart:
        (weights, values), static = self._weights(mode), self.form.static
        chart = tuples.empty_chart(self.rules, sizes, mode, weights)
        chart.values[: static.size] = values
        if mode == BEST:
            chart.edges[: static.size] = static.best[1]
        return chart

    def fill(self, batch: Batch, mode: int) -> Iterator[_Charted]:
        sizes, first = dict.fromkeys(tuples.GROWING, batch.room(_USUAL_ROOM)), 0
        roots, origins, chart = np.full(batch.origins[-1], NONE), batch.origins, self._empty(sizes, mode)
        roots[origins[:-1]], longest = self.form.null_start, batch.lengths.max()
        while first < len(batch.starts) - 1:
            tuples.clear(self.rules, chart)
            last, full, unfinished = first, tuples.PAUSED, np.zeros(longest + 1, np.uint32)
            while full == tuples.PAUSED:
                last, full = tuples.fill(self.rules, chart, batch, last, unfinished, roots)
                if full != ROOM and must_exceed(
                    MAX_EDGES, self.rules, self.shapes, tuples.latest_items(chart)
                ):
                    raise TooLargeError(last, f"{MAX_EDGES:,} items or edges")
            if batch.stop[0]:
                raise CancelledError
            if last > first:
                ends = origins[first + 1 : last + 1] - origins[first] - 1
                yield _Charted(chart, roots[origins[first] : origins[last]], ends)
            if full != ROOM:
                if sizes[short := tuples.GROWING[full]] >= MAX_EDGES or (short == "edges" and mode != RECORD):
                    raise TooLargeError(last, f"{MAX_EDGES:,} items or edges")
                # What is more than a quarter full now would be the next to run out. Unused edges cost nothing.
                for name, top in zip(tuples.GROWING, chart.tops.tolist(), strict=False):
                    growth = (16 if name == "edges" else 4) if 4 * top > sizes[name] or name == short else 1
                    sizes[name] = min(max(growth * sizes[name], _USUAL_ROOM), MAX_EDGES)
                chart = self._empty(sizes, mode)
            first = last

    def forest(self, chart: tuples.Chart, roots: Ints) -> Forest:
        (items, edges), static = tuples.recorded(chart), self.form.static
        return Forest(len(items), edges, static.log_weight, static).below(roots)

    def log_totals(self, batch: Batch) -> Floats:
        """Return, for each position, the log weight of the words up to there."""
        return np.concatenate(
            [
                np.where(roots == NONE, -math.inf, to_logs(chart.values[roots]))
                for chart, roots, _ in self.fill(batch, SUM)
            ]
        )


class Discontinuous(Engine):
    def __init__(
        self, grammar: MCFG | CFTG, weighed: Weighed, spell: Spell, whole_trees: bool = False
    ) -> None:
        """With `whole_trees`, a sentence is a tree in the spelling of `to_mcfg`."""
        self.max_length = MAX_TREE_LENGTH if whole_trees else MAX_LENGTH
        self.vocabulary: dict[str, int] = {}
        self._spell, self._whole_trees = spell, whole_trees
        flat, origins = traced_mcfg(grammar, whole_trees) if isinstance(grammar, CFTG) else (grammar, None)
        ordered, numbers = without_permutation(flat)
        written = [origins[number] if origins else number for number in numbers]
        logs = weighed.backbone.table.log_probabilities(weighed.solved.log_inside)
        log_probability = dict(zip(weighed.backbone.origin.tolist(), logs.tolist(), strict=True))
        made, tops, layouts = dict[Hashable, Piece](), [], list[list[int | str]]()
        for source, (rule, number) in enumerate(zip(ordered.rules, written, strict=True)):
            layouts.append([])
            if (log_weight := log_probability.get(number, -math.inf)) > -math.inf:
                top, order = binarised(self._piece(rule, made), made)
                tops.append(top._replace(source=source, log_weight=log_weight))
                order = [child for child in order if child < len(rule.children)]
                places = iter(sorted(range(len(order)), key=order.__getitem__))
                layouts[-1] += [
                    i.text if isinstance(i, Terminal) else next(places) for i in grammar.rules[number].items
                ]
        self._pieces = without_empties([*tops, *made.values()])
        self._numbered = numbered(self._pieces, (ordered.start, (True,)), (ordered.start, (False,)))
        self._charts = _Charts(self._numbered, len(self.vocabulary))
        steps = [Step(Nonterminal(grammar.rules[number].name), number) for number in written]
        self.legend = Legend(
            self._charts.form.sources,
            np.array(written),
            lambda source: steps[source].nonterminal.name,
            steps.__getitem__,
            lambda _: "",
            layouts,
        )

    def _piece(self, rule: TupleRule, made: dict[Hashable, Piece]) -> Piece:
        """Give each word a child. A node's two brackets are the two components of one child."""
        children, shape, opened = list[Hashable](child.name for child in rule.children), [], list[int]()
        for component in rule.components:
            parts: list[Part] = []
            for part in component:
                if isinstance(part, Variable):
                    parts.append(rule.owners[part])
                elif self._whole_trees and part.text == CLOSE:
                    parts.append((opened.pop(), 1))
                else:
                    for word in self._spell(part.text) if part.text else ():
                        opens = self._whole_trees and word.startswith(OPEN)
                        opened += [len(children)] * opens
                        parts.append((len(children), 0))
                        children.append(
                            symbol := _Word(self.vocabulary.setdefault(word, len(self.vocabulary)))
                        )
                        made.setdefault(symbol, Piece(symbol, (), ((),) * (1 + opens), symbol.number))
            shape.append(tuple(parts))
        return Piece(rule.name, tuple(children), tuple(shape))

    def forests(self, batch: Batch) -> Iterator[Parsed]:
        charts = self._charts
        for chart, roots, ends in charts.fill(batch, RECORD):
            forest = charts.forest(chart, roots[ends])
            yield Parsed(
                forest, roots[ends], chart.items[: forest.size, 1:], self.legend, charts.form.first_chain
            )

    def log_probabilities(self, batch: Batch) -> Floats:
        return self._charts.log_totals(batch)[batch.origins[1:] - 1]

    def best(self, batch: Batch, k: int) -> list[Readings]:
        if k > 1:
            return super().best(batch, k)
        found = []
        for chart, roots, ends in self._charts.fill(batch, BEST):
            tops = roots[ends][is_found := roots[ends] != NONE]
            logs = chart.values["mantissa"][tops]
            found.append(Readings.of(self.legend, chart.edges, tops, logs, starts_of(is_found)))
        return found

    @cached_property
    def _prefixes(self) -> _Charts:
        return _Charts(prefix_grammar(self._pieces, self._numbered), len(self.vocabulary))

    def log_prefixes(self, batch: Batch) -> tuple[Floats, Floats]:
        logs = self._prefixes.log_totals(batch)
        logs[batch.origins[:-1]] = 0.0
        return logs, self.log_probabilities(batch)

    def log_continuations(self, batch: Batch) -> Floats:
        """Parse each prefix with a word of any kind after it, and see how often that is each word."""
        rows = [self._log_next(batch, length) for length in range(len(batch.words) + 1)]
        return np.column_stack([np.array(rows), self._charts.log_totals(batch)])

    def _log_next(self, batch: Batch, length: int) -> Floats:
        words = np.append(batch.words[:length], tuples.ANY_WORD)
        ((chart, roots, _),) = self._prefixes.fill(
            Batch(words, starts_of([len(words)]), 0 * words, batch.stop), RECORD
        )
        forest, lexical = self._prefixes.forest(chart, roots[-1:]), self._prefixes.form.lexical
        if roots[-1] == NONE:
            return np.full(len(self.vocabulary), -math.inf)
        uses, edges = forest.edge_counts(sum_by(roots[-1:], np.ones(1), forest.size))[0], forest.edges
        last = (edges["left"] == NONE) & (chart.items[edges["head"], 1] == length)
        found = lexical["word"][np.searchsorted(lexical["rule"], edges["rule"][last])]
        with np.errstate(divide="ignore"):
            return np.asarray(
                np.log(sum_by(found, uses[last], len(self.vocabulary))) + forest.log_inside[roots[-1]]
            )
