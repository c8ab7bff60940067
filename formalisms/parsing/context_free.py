"""The parser of ground context-free rules."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from functools import cache, cached_property

import numpy as np
from attrs import evolve

from formalisms.core.arrays import Floats, Ints, Records, columns, log_sum_by, starts_of
from formalisms.core.trees import Step
from formalisms.parsing import prefixes, spans
from formalisms.parsing.batches import MAX_EDGES, Batch, TooLargeError
from formalisms.parsing.counting import from_residues
from formalisms.parsing.engine import Engine, Parsed
from formalisms.parsing.forest import ENDLESS, NONE, Forest
from formalisms.parsing.normal_form import Binary, normal_form
from formalisms.parsing.readings import UNSEEN, Legend, Readings
from formalisms.parsing.scaled import SCALED, from_logs, to_logs
from formalisms.parsing.string_form import Spell, binary_form
from formalisms.rig.backbone import HIDDEN
from formalisms.rig.weighing import Weighed

MAX_LENGTH = 5_000
_USUAL_ROOM = 1 << 18
_EXACT = 2**53
_Filled = tuple[spans.Chart, spans.Job, int, int]


def numbered(tokens: Sequence[str], spell: Spell) -> tuple[dict[str, int], list[list[int]]]:
    """Return a vocabulary, and each token's words in it."""
    vocabulary: dict[str, int] = {}
    words = [[vocabulary.setdefault(word, len(vocabulary)) for word in spell(token)] for token in tokens]
    return vocabulary, words


def ground_engine(weighed: Weighed, spell: Spell) -> "ContextFree":
    """Return the parser of a backbone that knows its words."""
    backbone = weighed.backbone
    table = evolve(backbone.table, log_weight=backbone.table.log_probabilities(weighed.solved.log_inside))
    table = evolve(table, emits=table.emits & (table.log_weight > -math.inf))
    tokens = {rule: backbone.token(rule) for rule in np.flatnonzero(table.emits).tolist()}
    vocabulary, words = numbered(list(tokens.values()), spell)
    sources = np.where((backbone.origin == HIDDEN) & ~table.emits, UNSEEN, np.arange(len(table.lhs)))

    @cache
    def step(rule: int) -> Step | None:
        origin, ground = int(backbone.origin[rule]), backbone.ground(table.lhs[rule])
        return Step(ground.symbol, origin if origin >= 0 else None) if ground and origin != HIDDEN else None

    @cache
    def name(rule: int) -> str | None:
        return own.nonterminal.name if (own := step(rule)) else None

    def legend(sources: Ints) -> Legend:
        return Legend(sources, backbone.origin, name, step, lambda rule: tokens.get(rule, ""))

    return ContextFree(binary_form(table, sources, words), vocabulary, legend)


class ContextFree(Engine):
    """Sums, best parses and counts store no edges, so they need only quadratic memory."""

    max_length = MAX_LENGTH

    def __init__(self, binary: Binary, vocabulary: dict[str, int], legend: Callable[[Ints], Legend]) -> None:
        self.vocabulary, self.form = vocabulary, normal_form(binary)
        self.legend, self.rules = legend(self.form.sources), spans.rules_of(self.form, len(vocabulary))
        self._idle: list[tuple[spans.Chart, dict[str, int]]] = []

    def _fill(
        self, batch: Batch, mode: int, weights: Records, modulus: float = 1.0, looks_ahead: bool = True
    ) -> Iterator[_Filled]:
        """Yield the chart of some sentences at a time, with their range. Charts are lent, and used again."""
        try:
            chart, sizes = self._idle.pop()
        except IndexError:
            sizes = dict.fromkeys(spans.GROWING, batch.room(_USUAL_ROOM))
            chart = spans.empty_chart(self.rules, sizes)
        positions, first = len(batch.words) + len(batch.starts), 0
        unfinished = np.zeros(batch.lengths.max(initial=0) + 1, dtype=np.uint32)
        job = spans.Job(mode, weights, modulus, looks_ahead, unfinished, *np.zeros((3, positions), np.int64))
        while first < len(batch.starts) - 1:
            last, full = spans.fill(self.rules, chart, job, batch, first)
            if batch.stop[0]:
                raise CancelledError
            if last > first:
                yield chart, job, first, last
            if full != spans.ROOM:
                if sizes[name := spans.GROWING[full]] >= MAX_EDGES:
                    raise TooLargeError(last, f"{MAX_EDGES:,} items or edges")
                sizes[name] *= 8
                sizes = {key: min(max(size, _USUAL_ROOM), MAX_EDGES) for key, size in sizes.items()}
                chart, unfinished[:] = spans.empty_chart(self.rules, sizes), 0
            first = last
        self._idle.append((chart, sizes))

    def _roots(self, batch: Batch, job: spans.Job, first: int, last: int) -> Ints:
        starts = batch.starts[first : last + 1]
        roots = job.roots[starts[1:] + np.arange(first, last)]
        return np.where(starts[1:] == starts[:-1], self.form.null_start, np.where(roots, roots, NONE))

    def _values(self, chart: spans.Chart, roots: Ints, static: Records) -> Records:
        """Return the value of each root: zero, a static node's, or an item's."""
        values, is_item = np.zeros(len(roots), SCALED), roots >= self.rules.statics
        values[(roots != NONE) & ~is_item] = static[self.form.null_start]
        values[is_item] = chart.items[roots[is_item]][["mantissa", "exponent"]]
        return values

    def _totals(
        self, batch: Batch, mode: int, weights: tuple[Records, Records], modulus: float = 1.0
    ) -> Records:
        return np.concatenate(
            [
                self._values(chart, self._roots(batch, job, first, last), weights[1])
                for chart, job, first, last in self._fill(batch, mode, weights[0], modulus)
            ]
        )

    def _weights(self, log_static: Floats) -> tuple[Records, Records]:
        """Return each rule's weight times its static child's value, and the static nodes' own values."""
        return from_logs(self.form.static.log_weight + self.form.with_static(log_static)), from_logs(
            log_static
        )

    @cached_property
    def _sums(self) -> tuple[Records, Records]:
        return self._weights(self.form.static.log_inside)

    @cached_property
    def _bests(self) -> tuple[Records, Records]:
        return self._weights(self.form.static.best[0])

    def log_probabilities(self, batch: Batch) -> Floats:
        return to_logs(self._totals(batch, spans.SUM, self._sums))

    def best(self, batch: Batch, k: int) -> list[Readings]:
        if k > 1:
            return super().best(batch, k)
        found = []
        for chart, job, first, last in self._fill(batch, spans.BEST, self._bests[0]):
            chart.back[: self.rules.statics] = self.form.static.best[1]
            roots = self._roots(batch, job, first, last)
            logs = to_logs(self._values(chart, roots[roots != NONE], self._bests[1]))
            found.append(
                Readings.of(self.legend, chart.back, roots[roots != NONE], logs, starts_of(roots != NONE))
            )
        return found

    def _counting(self, static: Records) -> tuple[Records, Records]:
        weights = columns(SCALED, len(self.form.sources), mantissa=1.0)
        steps = self.form.steps[self.form.steps["static"] != NONE]
        weights[steps["rule"]] = static[steps["static"]]
        return weights, static

    @cached_property
    def _ones(self) -> tuple[Records, Records]:
        counts = self.form.static.counts
        static = from_logs(np.array([math.inf if n == ENDLESS else math.log(max(n, 1)) for n in counts]))
        for node, n in enumerate(counts):
            if 0 <= n < _EXACT:
                static[node] = n, 0
        return self._counting(static)

    def counts(self, batch: Batch) -> list[int]:
        """Count in floats, and then count whatever is too large for them modulo enough primes."""
        totals = self._totals(batch, spans.SUM, self._ones)
        logs = to_logs(totals)
        is_exact = (totals["mantissa"] < _EXACT) & (totals["exponent"] == 0)
        counts = np.where(is_exact, totals["mantissa"], np.where(logs == math.inf, ENDLESS, 0))
        large, found = np.flatnonzero(~is_exact & np.isfinite(logs)), counts.astype(np.int64).astype(object)

        def residues(pending: Ints, prime: int) -> Ints:
            static = columns(
                SCALED, self.rules.statics, mantissa=[n % prime for n in self.form.static.counts]
            )
            own = self._totals(
                batch.only(large[pending]), spans.RESIDUE, self._counting(static), float(prime)
            )
            return own["mantissa"].astype(np.int64)

        found[large] = from_residues(logs[large], residues)
        return list(found)

    def forests(self, batch: Batch) -> Iterator[Parsed]:
        static = self.form.static
        for chart, job, first, last in self._fill(batch, spans.RECORD, self._sums[0]):
            (items, edges), roots = spans.recorded(chart), self._roots(batch, job, first, last)
            bounds = np.stack([items["start"], items["end"]], axis=1).astype(np.int64)
            bounds[: static.size] = 0
            forest = Forest(len(items), edges, static.log_weight, static).below(roots)
            yield Parsed(forest, roots, bounds, self.legend, self.form.first_chain)

    def constituents(self, batch: Batch, looks_ahead: bool) -> Ints:
        """Return a row for each constituent that may be in a parse: its binary symbol, start and end.

        Positions are those of `Batch.origins`.
        """
        form, found = self.form, []
        # Look-ahead would drop the symbols that are only passed through on a cycle.
        for chart, job, first, last in self._fill(
            batch, spans.SUM, self._sums[0], 1.0, looks_ahead and not (form.symbols == NONE).any()
        ):
            positions = np.arange(*(batch.starts[[first, last]] + [first, last]))
            ends = np.repeat(positions, np.diff(job.item_ends[positions], prepend=form.static.size))
            items = chart.items[form.static.size :][: len(ends)]
            found.append(
                np.stack([form.symbols[items["symbol"]], ends - items["end"] + items["start"], ends], axis=1)
            )
        return np.concatenate(found)

    @cached_property
    def _corners(self) -> prefixes.Corners:
        return prefixes.corners_of(self.form, to_logs(self._sums[0]))

    def _follow(self, batch: Batch, looks_ahead: bool) -> tuple[Floats, Floats, Records]:
        """Return each prefix's log-probability, as such and as a sentence, and the last sentence's demands."""
        longest, positions = int(batch.lengths.argmax()), batch.origins[-1]
        if (rows := int(batch.lengths[longest]) + 1) * self.rules.size > MAX_EDGES:
            raise TooLargeError(longest, f"{MAX_EDGES:,} items or edges")
        demand, logs, wholes = (
            np.zeros((rows, self.rules.size + 1), SCALED),
            np.zeros(positions),
            np.empty(positions),
        )
        for chart, job, first, last in self._fill(batch, spans.SUM, self._sums[0], looks_ahead=looks_ahead):
            prefixes.follow(self.rules, self._corners, chart, job, batch, (first, last), demand, logs)
            origins = batch.starts[first : last + 1] + np.arange(first, last + 1)
            roots = job.roots[origins[0] : origins[-1]]
            roots = np.where(roots, roots, NONE)
            roots[origins[:-1] - origins[0]] = self.form.null_start
            wholes[origins[0] : origins[-1]] = to_logs(self._values(chart, roots, self._sums[1]))
        return logs, wholes, demand

    def log_prefixes(self, batch: Batch) -> tuple[Floats, Floats]:
        logs, wholes, _ = self._follow(batch, looks_ahead=True)
        return logs, wholes[batch.origins[1:] - 1]

    def log_continuations(self, batch: Batch) -> Floats:
        _, wholes, demand = self._follow(batch, looks_ahead=False)
        lexical, size = self.rules.lexical, len(self.vocabulary)
        log_weight = self.form.static.log_weight[lexical["rule"]]
        rows = [
            log_sum_by(lexical["word"], to_logs(row)[lexical["head"]] + log_weight, size) for row in demand
        ]
        return np.column_stack([np.array(rows), wholes])
