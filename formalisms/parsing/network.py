"""An indexed grammar's ways down, as a graph that has no copy for each depth and no product of a rule's draws.

A *symbol* state is a ground nonterminal or a terminal. A *dot* is a place before an item of a rule, with the values
that are needed from there on. A *choice* is a distribution with the values that ride past it, so that all the keys
that back off to one base share its arcs. States come in blocks, and only an arc to a symbol leads back.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from formalisms.core.arrays import Bools, Floats, Ints, Records, columns, distinct_rows, record, starts_of
from formalisms.core.errors import GrammarError
from formalisms.core.numbers import log
from formalisms.core.symbols import Key, Nonterminal, Term, Terminal
from formalisms.parsing.batches import TooLargeError
from formalisms.parsing.forest import NONE
from formalisms.parsing.indexed import Indexed
from formalisms.parsing.outline import MAX_ROWS, spread
from formalisms.parsing.scaled import from_logs
from formalisms.parsing.turns import sweeping_order
from formalisms.rig.backbone import VOICED, Ground
from formalisms.rig.distributions import Fixed
from formalisms.rig.frozen import Backoff
from formalisms.rig.grammar import WRIG
from formalisms.rig.rules import Draw
from formalisms.weighted import graph

SYMBOL, CHOICE, DOT = range(3)
_BLOCK = record(
    first="u4",
    size="u4",
    kind="u4",
    symbol="u4",
    deep="u4",
    passes="u4",
    place="u4",
    cycle="u4",
    choices="u4",
)
"""Its states matter only if its symbol can begin the next word, or if it `passes` over that symbol when empty.
A dot's own choices, which lead to its item, follow it and end at `choices`."""
_STATE = record(block="u4", factor="u4", item="u4", next="i4")
_ARC = record(mantissa="f8", exponent="i4", state="u4")
_NO_BOUND = 1e9
MAX_BLOCKS = 1 << 20


class Graph(NamedTuple):
    blocks: Records
    sweep: Ints
    """The blocks by their places, in which those on one cycle of left corners are neighbours."""
    states: Records
    arc_start: Ints
    arcs: Records
    back_start: Ints
    backs: Records
    """The arcs of choices, by their targets."""
    decays: Ints
    """The factor of each arc from a symbol."""
    factors: Records
    """A row for each depth. A symbol's scales its rules, and a dot's is the total weight of the later items."""
    growth: Floats
    """By depth, the most that going deeper can add to the log weight of a constituent, for each of its words."""


class _Ends(NamedTuple):
    """Arcs whose targets are still to be written, with the values that each carries."""

    targets: Ints
    bound: dict[Term, Ints]

    def distinct(self, variables: Sequence[Term]) -> tuple[Ints, Ints]:
        if not variables:
            return np.zeros((min(1, len(self.targets)), 0), dtype=np.int64), 0 * self.targets
        return distinct_rows(np.column_stack([self.bound[variable] for variable in variables]))


class _Distributions:
    """Each with its own values and its base. Number 0 has neither, and serves a key that cannot be reached."""

    def __init__(self, grammar: WRIG) -> None:
        self.grammar, self.numbers = grammar, dict[Fixed, int]()
        self.codes, self.logs, self.starts = list[int](), list[float](), [0, 0]
        self.bases, self.log_rests, self.heights = [0], [0.0], [0]

    def of_key(self, key: Key) -> int:
        try:
            return self._number(self.grammar.fixed(key))
        except GrammarError:
            return 0

    def _number(self, own: Fixed) -> int:
        if own not in self.numbers:
            if isinstance(own, Backoff):
                base, log_rest = self._number(own.base) if own.base else 0, own.log_rest
                values, logs = list(own.log_own), list(own.log_own.values())
            else:
                base, log_rest, (listed, chances) = 0, 0.0, own.outcomes()
                values, logs = list(listed), chances.tolist()
            self.numbers[own] = len(self.bases)
            self.codes += map(self.grammar.code, values)
            self.logs += logs
            self.starts.append(len(self.codes))
            self.bases.append(base)
            self.log_rests.append(log_rest)
            self.heights.append(self.heights[base] + 1)
        return self.numbers[own]


class Network:
    """Raises `TooLargeError` if the combinations of values are too many."""

    def __init__(self, engine: Indexed) -> None:
        self.engine, self.outline, self.depths = (
            engine,
            engine.outline,
            np.arange(engine.deepest + 1, dtype=np.float64),
        )
        self.size = self._arc_count = 0
        self._blocks: list[list[int]] = []
        self._arcs = [(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))]
        self._dots: list[tuple[Ints, Ints, Ints]] = []
        self.values = [
            {
                k: self.outline.lexicon.codes(domain)
                for k, domain in enumerate(engine.sorts.positions.get(signature, ()))
                if (signature, k) in engine.inspection.grounded
            }
            for signature in self.outline.signatures
        ] + [{} for _ in self.outline.terminal_forms]
        """For each symbol, the values of each of its grounded positions. It has a state for each combination."""
        self._deep = {k for k, own in enumerate(self.outline.signatures) if own in engine.inspection.deep}
        for symbol, own in enumerate(self.values):
            self._block(math.prod(map(len, own.values())), SYMBOL, symbol, symbol in self._deep)
        self._factors = {bytes(self.depths.size * 8): 0}
        self._factor_of, self._gains = np.zeros(self.size, dtype=np.int64), np.zeros(len(self.depths))
        self._decays: list[tuple[Ints, int]] = []
        self.forms = np.full(self.size, NONE)
        """What each symbol state says, if it is a terminal or is voiced."""
        self.forms[self.size - len(self.outline.terminal_forms) :] = self.outline.terminal_forms
        for symbol in range(len(self.outline.signatures)):
            self._expand(symbol)
        self.graph, self.log_factors, self.is_reached = self._finished()

    def codes(self, symbol: int) -> Ints:
        """Return a row of indices for each of a symbol's states."""
        own, ranks = self.values[symbol], np.arange(self._blocks[symbol][1])
        rows = np.zeros((len(ranks), self.outline.signatures[symbol][1]), dtype=np.int64)
        for k in reversed(own) if len(ranks) else ():
            ranks, places = np.divmod(ranks, len(own[k]))
            rows[:, k] = own[k][places]
        return rows

    def states(self, symbol: int, codes: Ints) -> Ints:
        """Return a symbol's state for each row of indices."""
        ranks = np.zeros(len(codes), dtype=np.int64)
        for k, values in self.values[symbol].items():
            ranks = ranks * len(values) + np.searchsorted(values, codes[:, k])
        return self._blocks[symbol][0] + ranks

    def _block(self, size: int, kind: int, symbol: int, deep: bool, passes: bool = False) -> Ints:
        self._blocks.append([self.size, size, kind, symbol, deep, passes, 0, 0, 0])
        self.size += size
        self._check(max(self.size, MAX_ROWS * len(self._blocks) // MAX_BLOCKS))
        return np.arange(self.size - size, self.size)

    def _check(self, size: int) -> None:
        if size > MAX_ROWS:
            raise TooLargeError(0, f"{MAX_ROWS:,} ways to apply a rule")

    def _leave(self, sources: Ints, logs: Floats, bound: dict[Term, Ints]) -> _Ends:
        self._arcs.append((sources, targets := np.full(len(sources), NONE), logs))
        self._arc_count += len(sources)
        self._check(self._arc_count)
        return _Ends(targets, bound)

    def _factor(self, logs: Floats) -> int:
        return self._factors.setdefault((logs + 0.0).tobytes(), len(self._factors))

    def _expand(self, symbol: int) -> None:
        engine, rules, codes = self.engine, self.engine.grammar.rules, self.codes(symbol)
        states = self.states(symbol, codes)
        options, places = engine.options(symbol, np.column_stack([0 * states, codes]))
        if symbol in self._deep:
            self._factor_of[states] = np.array(list(map(self._scaling, options)), dtype=np.int64)[places]
        for number, owners, logs in engine.by_rule(options, places):
            if number != VOICED and self.outline.rights[number]:
                lhs = rules[number].lhs
                bound: dict[Term, Ints] = {v: codes[owners, lhs.indices.index(v)] for v in lhs.variables}
                self._decays.append((states[owners], self._factor(log(rules[number].decay) * self.depths)))
                self._follow(number, self._leave(states[owners], logs, bound))
            elif number == VOICED and (
                paradigm := self.outline.lexicon.paradigms.get(self.outline.signatures[symbol])
            ):
                self.forms[states[owners]] = paradigm.form_of(codes[owners])

    def _scaling(self, options: list[tuple[int, float]]) -> int:
        """Return the factor that keeps relative weights summing to 1 as some of them decay."""
        rules = self.engine.grammar.rules
        decays = np.array([log(rules[number].decay) for number, _ in options if number != VOICED])
        if self.engine.grammar.weights != "relative" or not decays.any():
            return 0
        logs = np.array([value for _, value in options])[:, None] + decays[:, None] * self.depths
        scaling = -np.logaddexp.reduce(logs, axis=0)
        logs = (logs + scaling)[:, ::-1]
        self._gains = np.maximum(self._gains, (np.maximum.accumulate(logs, axis=1) - logs).max(axis=0)[::-1])
        return self._factor(scaling)

    def _follow(self, number: int, ends: _Ends) -> None:
        """Add a rule's dots. A value is drawn where it is first needed, and forgotten after it is last needed."""
        items, symbols = self.outline.rights[number], self.outline.children[number]
        mentions = [self._variables(*pair) for pair in zip(items, symbols, strict=True)]
        first = {v: k for k, own in reversed(list(enumerate(mentions))) for v in own}
        last = {v: k for k, own in enumerate(mentions) for v in own}
        draws = [draw for draw in self.engine.grammar.rules[number].draws if draw.variable in last]
        draws.sort(key=lambda draw: draw.key.is_ground)
        last_deep = max((k for k, symbol in enumerate(symbols) if symbol in self._deep), default=-1)
        for place, (item, symbol) in enumerate(zip(items, symbols, strict=True)):
            own = [draw for draw in draws if first[draw.variable] == place]
            lasting = [draw for draw in own if last[draw.variable] > place]
            keys = [
                v for d in draws if first[d.variable] >= place and d not in lasting for v in d.key.variables
            ]
            live = [*keys, *(variable for variable, at in last.items() if at >= place)]
            is_last = place == len(items) - 1
            kind = symbol, place <= last_deep, not is_last and symbol in self.outline.nullable
            ends = self._draws(number, lasting, ends, live, kind)
            live = [variable for variable in ends.bound if variable in live]
            rows, places = ends.distinct(live)
            dots, block = self._block(len(rows), DOT, *kind), self._blocks[-1]
            ends.targets[:], bound = dots[places], dict(zip(live, rows.T, strict=True))
            self._dots.append((dots, down := 0 * dots, onward := np.full(len(dots), NONE)))
            local, kind = [draw for draw in own if draw not in lasting], (symbol, symbol in self._deep, False)
            ends = self._draws(number, local, _Ends(down, bound), mentions[place], kind)
            ends.targets[:], block[-1] = self._item_states(item, symbol, ends), self.size
            ends = _Ends(onward, bound)

    def _variables(self, item: Nonterminal | Terminal, symbol: int) -> list[Term]:
        if isinstance(item, Terminal):
            return []
        return [item.indices[k] for k in self.values[symbol] if item.indices[k] in item.variables]

    def _item_states(self, item: Nonterminal | Terminal, symbol: int, ends: _Ends) -> Ints:
        terms = item.indices if isinstance(item, Nonterminal) else ()
        codes = np.zeros((len(ends.targets), len(terms)), dtype=np.int64)
        for k in self.values[symbol]:
            codes[:, k] = (
                ends.bound[terms[k]] if terms[k] in ends.bound else self.engine.grammar.code(terms[k])
            )
        return self.states(symbol, codes)

    def _draws(
        self, number: int, draws: list[Draw], ends: _Ends, live: list[Term], kind: tuple[int, bool, bool]
    ) -> _Ends:
        for k, draw in enumerate(draws):
            needed = {*live, *(variable for later in draws[k + 1 :] for variable in later.key.variables)}
            ends = self._draw(number, draw, ends, [v for v in ends.bound if v in needed], kind)
        return ends

    def _draw(
        self, number: int, draw: Draw, ends: _Ends, kept: list[Term], kind: tuple[int, bool, bool]
    ) -> _Ends:
        known, (keys, key_of) = _Distributions(self.engine.grammar), ends.distinct(draw.key.variables)
        chosen = np.array([known.of_key(key) for key in self._keys(number, draw.key, keys)], dtype=np.int64)
        (contexts, context_of), bases, starts = (
            ends.distinct(kept),
            np.array(known.bases),
            np.array(known.starts),
        )
        width = max(1, len(contexts))
        asked = chosen[key_of] * width + context_of

        def backed_off(pairs: Ints) -> Ints:
            return np.asarray(bases[pairs // width] * width + pairs % width)

        layers = [np.unique(asked)]
        while len(below := backed_off(layers[-1])):
            layers.append(np.unique(below[below >= width]))
        pairs = np.unique(np.concatenate(layers))
        which, states = pairs // width, 0 * pairs
        heights = np.array(known.heights)[which]
        for height in np.unique(heights)[::-1]:
            states[heights == height] = self._block(int((heights == height).sum()), CHOICE, *kind)
        ends.targets[:] = states[np.searchsorted(pairs, asked)]
        log_rests = np.array(known.log_rests)[which]
        backs = (bases[which] > 0) & (log_rests > -math.inf)
        self._leave(states[backs], log_rests[backs], {}).targets[:] = states[
            np.searchsorted(pairs, backed_off(pairs[backs]))
        ]
        (owners, places), logs = spread(starts[which], starts[which + 1]), np.array(known.logs)
        owners, places = owners[logs[places] > -math.inf], places[logs[places] > -math.inf]
        bound = dict(zip(kept, contexts[pairs[owners] % width].T, strict=True))
        bound[draw.variable] = np.array(known.codes, dtype=np.int64)[places]
        return self._leave(states[owners], logs[places], bound)

    def _keys(self, number: int, key: Key, codes: Ints) -> Iterable[Key]:
        grammar, indices = self.engine.grammar, []
        for term in key.indices:
            if term in key.variables and (domain := self.engine.domain(number, term)):
                column = codes[:, key.variables.index(term)].tolist()
                indices.append([domain.sort.decode(grammar, code) for code in column])
            else:
                indices.append([term] * len(codes))  # type: ignore[list-item]
        return [Key(key.name, own) for own in zip(*indices, strict=True)] if indices else [key] * len(codes)

    def _finished(self) -> tuple[Graph, Floats, Bools]:
        sources, targets, logs = (np.concatenate(column) for column in zip(*self._arcs, strict=True))
        order = np.argsort(sources, kind="stable")
        sources, targets, logs = sources[order], targets[order], logs[order]
        blocks = np.array(list(map(tuple, self._blocks)), dtype=_BLOCK)
        states = columns(
            _STATE, self.size, block=np.repeat(np.arange(len(blocks)), blocks["size"]), next=NONE
        )
        states["factor"][: len(self.forms)] = self._factor_of
        for dots, items, onward in self._dots:
            states["item"][dots], states["next"][dots] = items, onward
        arc_start = starts_of(np.bincount(sources, minlength=self.size))
        is_proper = self._weigh(blocks, states, arc_start, targets, logs)
        log_factors = np.frombuffer(b"".join(self._factors)).reshape(len(self._factors), -1).T.copy()
        weights, ruled = from_logs(logs), arc_start[len(self.forms)]
        arcs = columns(
            _ARC, len(logs), mantissa=weights["mantissa"], exponent=weights["exponent"], state=targets
        )
        backs, order = arcs[ruled:].copy(), np.argsort(targets[ruled:], kind="stable")
        backs["state"] = sources[ruled:]
        symbols = np.concatenate([sources[:0], *(own for own, _ in self._decays)])
        decays = np.repeat([factor for _, factor in self._decays], [len(own) for own, _ in self._decays])
        # What is empty or lies ahead may hold any number of nodes, whatever the number of words.
        is_bounded = is_proper and self._deep.isdisjoint(self.outline.nullable.tolist())
        gains = self._gains if is_bounded or not self._gains.any() else self._gains + _NO_BOUND
        owners = states["block"].astype(np.int64)
        dots, going = np.flatnonzero(blocks["kind"][owners] == DOT), np.flatnonzero(states["next"] != NONE)
        tails = np.concatenate([sources, dots, going])
        heads = np.concatenate([targets, states["item"][dots], states["next"][going]])
        flows = np.append(np.ones(len(tails) - len(going), np.bool_), blocks["passes"][owners[going]] > 0)
        sweep, cycles = sweeping_order(len(blocks), owners[tails[flows]], owners[heads[flows]])
        blocks["place"][sweep], blocks["cycle"][sweep] = np.arange(len(blocks)), cycles
        found = Graph(
            blocks,
            sweep,
            states,
            arc_start,
            arcs,
            starts_of(np.bincount(targets[ruled:], minlength=self.size)),
            backs[order],
            decays[np.argsort(symbols, kind="stable")].astype(np.int64),
            from_logs(log_factors.ravel()).reshape(log_factors.shape),
            np.cumsum(gains[::-1])[::-1].copy(),
        )
        return found, log_factors, graph.reached(self.size, tails, heads, np.array([self.start]))

    @property
    def start(self) -> int:
        return int(self._item_states(self.engine.grammar.start, 0, _Ends(np.zeros(1, np.int64), {}))[0])

    def _weigh(self, blocks: Records, states: Records, arc_start: Ints, targets: Ints, logs: Floats) -> bool:
        """Give dots the total weight of what follows, and stop symbols that have none, unless all totals are 1."""
        weighed = self.engine.weighed
        grounds = [
            (state, total)
            for state, total in zip(weighed.backbone.states, weighed.solved.log_inside.tolist(), strict=True)
            if isinstance(state, Ground)
        ]
        if all(abs(total) < 1e-14 for _, total in grounds):
            return True
        self._check(self.size * len(self.depths) // 8)
        totals, symbols = np.zeros((self.size + 1, len(self.depths))), len(self.forms)
        self._symbol_totals(grounds, totals)
        scalings = np.frombuffer(b"".join(self._factors)).reshape(len(self._factors), -1)[self._factor_of]
        states["factor"][:symbols] = self._factors_of(
            np.where(np.isfinite(totals[:symbols]), scalings, -math.inf)
        )
        totals[:symbols, :-1] = totals[:symbols, 1:]
        for first, size, kind in blocks[["first", "size", "kind"]][: len(self.values) - 1 : -1].tolist():
            own, starts = slice(first, first + size), arc_start[first : first + size + 1]
            if kind == DOT:
                states["factor"][own] = self._factors_of(totals[states["next"][own]])
                totals[own] = totals[states["item"][own]] + totals[states["next"][own]]
            else:
                arcs, has_arcs = slice(starts[0], starts[-1]), np.diff(starts) > 0
                terms, totals[own] = totals[targets[arcs]] + logs[arcs, None], -math.inf
                totals[own][has_arcs] = np.logaddexp.reduceat(terms, starts[:-1][has_arcs] - starts[0])
        return False

    def _factors_of(self, logs: Floats) -> Ints:
        return np.array(list(map(self._factor, logs.round(14))), dtype=np.int64)

    def _symbol_totals(self, grounds: list[tuple[Ground, float]], totals: Floats) -> None:
        """Read them from the backbone, which grounds every position that they depend on."""
        grammar, grounded = self.engine.grammar, self.engine.weighed.backbone.inspection.grounded
        known: dict[tuple[int, ...], Floats] = {}
        for state, total in grounds:
            symbol = self.outline.symbols[signature := (state.name, len(state.indices))]
            key = (
                symbol,
                *(grammar.code(i) for k, i in enumerate(state.indices) if (signature, k) in grounded),
            )
            row = known.setdefault(key, np.full(len(self.depths), -math.inf))
            row[state.depth if symbol in self._deep else slice(None)] = (
                total if total < math.inf else -math.inf
            )
        nothing = np.full(len(self.depths), -math.inf)
        for symbol, signature in enumerate(self.outline.signatures):
            codes = self.codes(symbol)
            tested = codes[:, [k for k in range(signature[1]) if (signature, k) in grounded]]
            cases, places = distinct_rows(np.column_stack([np.full(len(codes), symbol), tested]))
            if len(cases):
                rows = np.array([known.get(tuple(case), nothing) for case in cases.tolist()])
                totals[self.states(symbol, codes)] = rows[places]
