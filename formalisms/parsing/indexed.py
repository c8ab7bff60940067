"""The parser of an indexed grammar that is too large to ground, such as a frozen language.

It parses with the grammar's outline, and then grounds rules from the top down, only where the outline has a use
for them and only with values that the words below allow. All the sentences of a batch go through each step at once.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import count

import numpy as np

from formalisms.core.arrays import Bits, Floats, Ints, Records, columns, distinct_rows, starts_of
from formalisms.core.numbers import log, log_sum
from formalisms.core.symbols import ANY, Nonterminal, Term, Terminal
from formalisms.core.trees import Step
from formalisms.parsing.batches import Batch, TooLargeError, in_parts
from formalisms.parsing.context_free import MAX_LENGTH
from formalisms.parsing.engine import Engine, Parsed
from formalisms.parsing.forest import EDGE, NONE, Forest
from formalisms.parsing.outline import MAX_ROWS, Outline, Sketch, bits_of, is_unshown, matches, spread
from formalisms.parsing.readings import UNSEEN, Legend
from formalisms.parsing.string_form import Spell
from formalisms.rig.backbone import HIDDEN, VOICED
from formalisms.rig.decay import depth_limit
from formalisms.rig.grammar import WRIG
from formalisms.rig.inspection import Detail, inspect
from formalisms.rig.patterns import PatternIndex
from formalisms.rig.sorts import Domain
from formalisms.rig.weighing import Weighed
from formalisms.sampling.chances import Chances

_NODE, _ITEM, _DEPTH, _VALUES = range(4)
"""The columns of a ground item."""


class Indexed(Engine):
    max_length = MAX_LENGTH

    def __init__(self, weighed: Weighed, grammar: WRIG, detail: Detail, spell: Spell) -> None:
        """The grammar is the weighed one with its flips applied."""
        self.grammar, self.log_total = grammar, float(weighed.solved.log_inside[0])
        self.weighed = weighed
        self.sorts = sorts = weighed.backbone.sorts
        self.inspection, self.deepest = inspect(grammar, sorts, detail), depth_limit(grammar.rules)
        self.outline = Outline(grammar, sorts, self.inspection, spell)
        self.vocabulary = self.outline.vocabulary
        self.patterns = [
            PatternIndex((number, grammar.rules[number].lhs.indices) for number in numbers)
            for numbers in self.inspection.rules.values()
        ]
        self.matching, self.chances = cache(self._matching), Chances(weighed)

    def forests(self, batch: Batch) -> Iterator[Parsed]:
        return in_parts(
            batch, lambda part: Grounding(self, Sketch.of(self.outline, part), self.deepest).parsed()
        )

    def options(self, symbol: int, rows: Ints) -> tuple[list[list[tuple[int, float]]], Ints]:
        """Return the distinct results of matching some rows of a depth and values, and the place of each row's."""
        tests, tested = np.zeros_like(rows), [0, *(1 + k for k in self.patterns[symbol].tested)]
        tests[:, tested] = rows[:, tested]
        cases, places = distinct_rows(tests)
        return [self.matching(symbol, *case) for case in cases.tolist()], places

    @staticmethod
    def by_rule(options: list[list[tuple[int, float]]], places: Ints) -> Iterator[tuple[int, Ints, Floats]]:
        """Yield each rule among the options, with the rows that it matches and its log weight for each."""
        starts = starts_of(list(map(len, options)))
        numbers, logs = np.array([option for own in options for option in own]).reshape(-1, 2).T
        owners, chosen = spread(starts[places], starts[places + 1])
        order = np.argsort(numbers[chosen], kind="stable")
        distinct, firsts = np.unique(numbers[chosen][order], return_index=True)
        for number, uses in zip(distinct.tolist(), np.split(order, firsts[1:]), strict=False):
            yield int(number), owners[uses], logs[chosen[uses]]

    def _matching(self, symbol: int, depth: int, *codes: int) -> list[tuple[int, float]]:
        """Return the rules that match a ground nonterminal with their log weights, or else its voice."""
        grammar, ground = (
            self.grammar,
            self.sorts.decode(self.grammar, self.outline.signatures[symbol], codes),
        )
        numbers = self.patterns[symbol].matches(ground.indices)
        logs = [log(grammar.rules[n].weight) + depth * log(grammar.rules[n].decay) for n in numbers]
        log_total = log_sum(logs) if grammar.weights == "relative" else 0.0
        weighted = [
            (n, value - log_total) for n, value in zip(numbers, logs, strict=True) if value > -math.inf
        ]
        return weighted if numbers else [(VOICED, 0.0)]

    def domain(self, number: int, variable: Term) -> Domain | None:
        """Return the domain of a rule's variable, unless no grounded position holds it."""
        rule = self.grammar.rules[number]
        for symbol in (rule.lhs, *rule.nonterminals):
            for position, term in enumerate(symbol.indices):
                if term == variable and (symbol.signature, position) in self.inspection.grounded:
                    return self.sorts.positions[symbol.signature][position]
        return None


class Grounding:
    """A node is a ground item: an item of the outline with a depth and values. Long rules add unnamed nodes."""

    def __init__(self, engine: Indexed, sketch: Sketch, deepest: int) -> None:
        self.deepest = deepest
        self.engine, self.sketch, self.outline = engine, sketch, engine.outline
        self.width = _VALUES + sketch.values[0].shape[1]
        self.numbers = defaultdict[bytes, int](count().__next__)
        self.nodes, self.unnamed = [np.zeros((0, self.width), dtype=np.int64)], 0
        self.edges: list[tuple[Records, Floats, Ints, Ints]] = []
        """Each with its log weight, its rule in the grammar, and its form."""

    def parsed(self) -> Parsed:
        sentences, tops = self.sketch.roots
        roots = np.full(len(self.sketch.batch.starts) - 1, NONE)
        roots[sentences] = self.number(self.engine.grammar.start, tops, 0 * tops, {})
        size, edges, logs, written, forms, labels = self.closed()
        items, bounds = np.concatenate(self.nodes)[:, _ITEM], np.zeros((size, 2), dtype=np.int64)
        spans, origins = self.sketch.items[items, 1:], self.sketch.batch.origins[self.sketch.sentences[items]]
        bounds[: len(items)] = (spans - origins[:, None]) * (spans[:, :1] < spans[:, 1:])
        legend = self._legend(edges["head"], labels, written, forms)
        return Parsed(Forest.of(size, edges, logs), roots, bounds, legend, log_total=self.engine.log_total)

    def closed(self) -> tuple[int, Records, Floats, Ints, Ints, Ints]:
        """Expand every node. Return their number, the columns of `edges`, and each named node's symbol and values.

        An unnamed node's edge comes before the edge that uses it.
        """
        self._add(np.zeros(0, dtype=np.int64), [], np.zeros(0), HIDDEN)
        done = 0
        while done < len(self.nodes):
            rows, done = np.concatenate(self.nodes[done:]), len(self.nodes)
            symbols = self.sketch.items[rows[:, _ITEM], 0]
            for symbol in np.unique(symbols).tolist():
                self._expand(symbol, rows[symbols == symbol])
            if sum(len(own[0]) for own in self.edges) > MAX_ROWS:
                raise TooLargeError(0, f"{MAX_ROWS:,} ways to apply a rule")
        edges, logs, written, forms = (np.concatenate(column) for column in zip(*self.edges, strict=True))
        for field in ("head", "left", "right"):
            edges[field] = np.where(edges[field] < NONE, len(self.numbers) - 2 - edges[field], edges[field])
        edges["rule"] = np.arange(len(edges))
        nodes = np.concatenate(self.nodes)
        labels = np.column_stack([self.sketch.items[nodes[:, _ITEM], 0], nodes[:, _VALUES:]])
        return len(self.numbers) + self.unnamed, edges, logs, written, forms, labels

    def _legend(self, heads: Ints, labels: Ints, written: Ints, forms: Ints) -> Legend:
        engine, signatures, tokens = self.engine, self.outline.signatures, self.outline.tokens

        def name(source: int) -> str | None:
            return (
                None if written.item(source) == HIDDEN else signatures[labels.item(heads.item(source), 0)][0]
            )

        def step(source: int) -> Step | None:
            if (rule := written.item(source)) == HIDDEN:
                return None
            symbol, *codes = labels[heads[source]].tolist()
            ground = engine.sorts.decode(engine.grammar, signatures[symbol], codes)
            known = (
                i if (ground.signature, k) in engine.inspection.grounded else ANY
                for k, i in enumerate(ground.indices)
            )
            return Step(ground.with_indices(known), rule if rule >= 0 else None)

        def token(source: int) -> str:
            return tokens[form] if (form := forms.item(source)) >= 0 else ""

        def looks(own: Ints, detailed: bool) -> Ints:
            if detailed:
                return distinct_rows(np.column_stack([labels[heads[own]], written[own], forms[own]]))[1]
            return np.asarray(labels[heads[own], 0] * (len(tokens) + 1) + forms[own])

        sources = np.where(heads < len(labels), np.arange(len(heads)), UNSEEN)
        return Legend(sources, written, name, step, token, looks=looks)

    def number(
        self, symbol: Nonterminal | Terminal, items: Ints, depths: Ints, bound: dict[Term, Ints]
    ) -> Ints:
        """Return the nodes of a symbol under some bindings. Those that are new wait to be expanded."""
        rows, inspection = np.zeros((len(items), self.width), dtype=np.int64), self.engine.inspection
        rows[:, _ITEM] = items
        if isinstance(symbol, Nonterminal):
            rows[:, _DEPTH] = depths * (symbol.signature in inspection.deep)
            for k, term in enumerate(symbol.indices):
                if (symbol.signature, k) in inspection.grounded:
                    rows[:, _VALUES + k] = bound[term] if term in bound else self.engine.grammar.code(term)
        return self._numbered(rows)

    def number_rows(self, items: Ints, codes: Ints) -> Ints:
        """Return the nodes of some items with these values, at depth 0."""
        return self._numbered(np.column_stack([0 * items, items, 0 * items, codes]))

    def _numbered(self, rows: Ints) -> Ints:
        known, keys = len(self.numbers), rows.view(f"V{8 * self.width}").ravel().tolist()
        rows[:, _NODE] = numbers = np.fromiter(map(self.numbers.__getitem__, keys), np.int64, len(keys))
        if len(self.numbers) > known:
            # New numbers are given out in order, so each first appears as a new maximum.
            self.nodes.append(rows[numbers > np.maximum.accumulate(np.append(known - 1, numbers))[:-1]])
        return numbers

    def _add(
        self, heads: Ints, children: list[Ints], logs: Floats, written: int, forms: Ints | int = NONE
    ) -> None:
        size, zeros = len(heads), np.zeros(len(heads), dtype=np.int64)
        left, right, *others = children + [zeros + NONE] * (2 - len(children))
        for following in others:
            pairs = -2 - self.unnamed - np.arange(size)
            self.unnamed += size
            self._add(pairs, [left, right], np.zeros(size), HIDDEN)
            left, right = pairs, following
        self.edges.append(
            (columns(EDGE, size, head=heads, left=left, right=right), logs, zeros + written, zeros + forms)
        )

    def _expand(self, symbol: int, rows: Ints) -> None:
        outline = self.outline
        if symbol >= len(outline.signatures):
            form = outline.terminal_forms[symbol - len(outline.signatures)]
            return self._add(rows[:, _NODE], [], np.zeros(len(rows)), HIDDEN, form)
        for number, owners, logs in self.engine.by_rule(*self.engine.options(symbol, rows[:, _DEPTH:])):
            if number in self.sketch.edges:
                self._apply(number, rows[owners], logs)
            elif number == VOICED and (paradigm := outline.lexicon.paradigms.get(outline.signatures[symbol])):
                spoken = rows[owners]
                forms = paradigm.form_of(spoken[:, _VALUES:])
                fits = outline.text_of_form[forms] == self.sketch.texts[spoken[:, _ITEM]]
                self._add(spoken[fits, _NODE], [], np.zeros(fits.sum()), VOICED, forms[fits])
        return None

    def _apply(self, number: int, rows: Ints, logs: Floats) -> None:
        engine, sketch, rule = self.engine, self.sketch, self.engine.grammar.rules[number]
        owners, places = matches(sketch.edges[number][:, 0], rows[:, _ITEM])
        rows, logs, edges, masks = rows[owners], logs[owners], sketch.edges[number][places], sketch.values[0]
        bound: dict[Term, Ints] = {
            v: rows[:, _VALUES + rule.lhs.indices.index(v)] for v in rule.lhs.variables
        }
        fits = np.ones(len(rows), dtype=np.bool_)
        for variable, codes in bound.items():
            if engine.domain(number, variable):
                fits &= sketch.allowed(masks, number, edges, variable) & bits_of(codes) != 0
        kept = np.flatnonzero(fits)
        bound, logs = {variable: codes[kept] for variable, codes in bound.items()}, logs[kept]
        for k, draw in enumerate(rule.draws):
            if domain := engine.domain(number, draw.variable):
                allowed = sketch.allowed(masks, number, edges[kept], draw.variable)
                owners, codes = self._candidates(edges[kept, 0], allowed, domain)
                key = [
                    bound[term][owners] if term in bound else np.full_like(codes, engine.grammar.code(term))
                    for term in draw.key.indices
                ]
                logs = logs[owners] + engine.chances.log_chances(number, k, key, codes)
                possible = logs > -math.inf
                owners, codes, logs = owners[possible], codes[possible], logs[possible]
                kept, bound = (
                    kept[owners],
                    {**{v: own[owners] for v, own in bound.items()}, draw.variable: codes},
                )
        depths, items = np.minimum(rows[kept, _DEPTH] + 1, self.deepest), self.outline.rights[number]
        children = [self.number(item, edges[kept, k], depths, bound) for k, item in enumerate(items, 1)]
        self._add(rows[kept, _NODE], children, logs, number)

    def instances(self, symbol: int, items: Ints) -> tuple[Ints, Ints]:
        """Return each of a symbol's items with each row of values that it may have."""
        codes, signatures = np.zeros((len(items), self.width - _VALUES), np.int64), self.outline.signatures
        for k in range(signatures[symbol][1] if symbol < len(signatures) else 0):
            if (signatures[symbol], k) in self.engine.inspection.grounded:
                domain = self.engine.sorts.positions[signatures[symbol]][k]
                owners, own = self._candidates(items, self.sketch.values[0][items, k], domain)
                fits = np.isin(own, self.outline.lexicon.codes(domain))
                items, codes = items[owners[fits]], codes[owners[fits]]
                codes[:, k] = own[fits]
        return items, codes

    def _candidates(self, items: Ints, allowed: Bits, domain: Domain) -> tuple[Ints, Ints]:
        """Return the number of each item with each value that its mask allows."""
        own, firsts = self.sketch.values[1].get(domain.sort, items[:0]), self.sketch.sentences[items] << 32
        lows, highs = np.searchsorted(own, firsts), np.searchsorted(own, firsts + (1 << 32))
        unshown = is_unshown(allowed) > 0
        if unshown.any():
            every = self.outline.lexicon.codes(domain)
            lows[unshown], highs[unshown], own = len(own), len(own) + len(every), np.append(own, every)
        owners, places = spread(lows, highs)
        codes = own[places] & 0xFFFFFFFF
        fits = allowed[owners] & bits_of(codes) != 0
        return owners[fits], codes[fits]
