"""The three conditions under which a CNF grammar can be learned from strings (Clark and Fijalkow 2020)."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from itertools import product
from typing import Literal, TypeVar

from attrs import frozen

from formalisms.core.errors import Fault, GrammarError
from formalisms.core.symbols import Nonterminal, Terminal
from formalisms.rig.grammar import WRIG
from formalisms.wcfg.grammar import WCFG

_Item = TypeVar("_Item")
_Words = tuple[str, ...]
_Shape = tuple[str, str, str] | tuple[str, str]
"""A binary rule by its three names, or a lexical one by its name and its word."""
_MOST_STEPS = 3_000_000
"""The work that each search may do before it answers "unknown"."""


@frozen
class Answer:
    verdict: Literal["holds", "fails", "unknown"]
    reason: str
    witnesses: Mapping[str, str]
    """For a nonterminal its anchor, or for a rule a sentence with the span that matters in brackets."""
    length: int | None = None
    """If unknown, all sentences with contexts up to this many words were tried."""


@frozen
class Conditions:
    anchored: Answer
    strictly_upward_monotonic: Answer
    locally_unambiguous: Answer


class _Exhausted(Exception):
    pass


def require_normal_form(grammar: WRIG) -> None:
    for number, rule in enumerate(grammar.rules):
        if (len(rule.items), len(rule.nonterminals)) not in ((1, 0), (2, 2)) or Terminal("") in rule.items:
            message = f"the three conditions are about Chomsky normal form, which `{rule}` is not in"
            raise GrammarError(Fault("not-cnf", message, "use `convert --to cnf`", (("rules", number),)))


def conditions(grammar: WCFG, longest: int = 8) -> Conditions:
    """Check a reduced CNF grammar. With anchors, a search through finitely many contexts is complete."""
    require_normal_form(grammar)
    search = _Search(grammar, longest)
    return Conditions(search.anchored(), search.monotonic(), search.unambiguous())


class _Search:
    def __init__(self, grammar: WCFG, longest: int) -> None:
        self.start, self.longest, self.steps = grammar.start.name, longest, 0
        self.names = list(dict.fromkeys(rule.lhs.name for rule in grammar.rules))
        self.binary: dict[_Shape, None] = {}
        self.tags: dict[str, dict[str, int]] = {}
        self.parents: dict[tuple[str, str], list[str]] = {}
        self.below: dict[str, list[tuple[str, str]]] = {name: [] for name in self.names}
        self.above: dict[str, list[tuple[str, str, bool]]] = {name: [] for name in self.names}
        for rule in sorted(grammar.rules, key=lambda rule: -rule.weight):
            match rule.lhs.name, rule.items:
                case a, [Terminal(word)]:
                    self.tags.setdefault(word, {})[a] = 1
                case a, [Nonterminal(b), Nonterminal(c)] if (a, b, c) not in self.binary:
                    self.binary[a, b, c] = None
                    self.parents.setdefault((b, c), []).append(a)
                    self.below[a].append((b, c))
                    self.above[b].append((a, c, False))
                    self.above[c].append((a, b, True))
        # Words with the same tags parse alike, and the fewer tags a word has, the fewer parses it brings.
        firsts: dict[frozenset[str], str] = {}
        self.like = {word: firsts.setdefault(frozenset(tags), word) for word, tags in self.tags.items()}
        self.anchors = {name: firsts[own] for name in self.names if (own := frozenset([name])) in firsts}
        self.words: dict[str, list[str]] = {name: [] for name in self.names}
        for tags, word in sorted(firsts.items(), key=lambda entry: len(entry[0])):
            for name in tags:
                if name not in self.anchors or len(tags) == 1:
                    self.words[name].append(word)
        self.yields, self.contexts = cache(self._yields), cache(self._contexts)
        self.parses, self.fillers = cache(self._parses), cache(self._fillers)

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > _MOST_STEPS:
            raise _Exhausted

    def _parses(self, words: tuple[str | Nonterminal, ...]) -> Mapping[str, int]:
        """Count each nonterminal's derivations of a string, in which a nonterminal stands for itself."""
        if len(words) == 1:
            return {words[0].name: 1} if isinstance(words[0], Nonterminal) else self.tags[words[0]]
        counts = Counter[str]()
        for k in range(1, len(words)):
            left, right = self.parses(words[:k]), self.parses(words[k:])
            self.spend(1 + len(left) * len(right))
            for (b, m), (c, n) in product(left.items(), right.items()):
                for a in self.parents.get((b, c), ()):
                    counts[a] += m * n
        return counts

    def _joined(self, parts: Iterable[_Words]) -> list[_Words]:
        found: dict[_Words, None] = {}
        for part in parts:
            self.spend(1)
            found[part] = None
        return list(found)

    def _yields(self, name: str, n: int) -> list[_Words]:
        if n == 1:
            return [(word,) for word in self.words[name]]
        pairs = ((self.yields(b, k), self.yields(c, n - k)) for b, c in self.below[name] for k in range(1, n))
        return self._joined(u + v for pair in pairs for u, v in product(*pair))

    def _contexts(self, name: str, n: int) -> list[_Words]:
        """Return the contexts of n words, each with "" where the nonterminal is."""
        if not n:
            return [("",)] if name == self.start else []
        return self._joined(
            _filled(outer, (*words, "") if on_left else ("", *words))
            for parent, sibling, on_left in self.above[name]
            for k in range(1, n + 1)
            for words, outer in product(self.yields(sibling, k), self.contexts(parent, n - k))
        )

    def _fillers(self, name: str) -> list[_Words]:
        """Return a few of a nonterminal's shortest yields: just its anchor, if it has one."""
        return next((found[:3] for n in range(1, self.longest + 2) if (found := self.yields(name, n))), [])

    def widest_contexts(self) -> dict[str, float]:
        """Return the most words that a context of each nonterminal can have, if they are finitely many."""
        sizes: dict[str, float] = dict.fromkeys(self.names, math.inf)
        widths = sizes.copy()
        for _ in range(min(len(self.names), 64)):
            sizes = {a: max((sizes[b] + sizes[c] for b, c in self.below[a]), default=1) for a in self.names}
            widths = {
                b: max((widths[a] + sizes[c] for a, c, _ in self.above[b]), default=0) for b in self.names
            }
        return widths

    def anchored(self) -> Answer:
        if lacking := [name for name in self.names if name not in self.anchors]:
            reason = f"{len(lacking):,} of {len(self.names):,} nonterminals have no word of their own: "
            return Answer(
                "fails", reason + ", ".join(lacking[:10]) + ", ..." * (len(lacking) > 10), self.anchors
            )
        return Answer("holds", "each nonterminal has a word that no other yields alone", self.anchors)

    def monotonic(self) -> Answer:
        inner = [name for name in self.names if self.above[name] or name != self.start]

        def absent() -> Iterator[_Shape]:
            yield from (rule for rule in product(self.names, inner, inner) if rule not in self.binary)
            yield from (
                (name, word) for name in self.names for word in self.tags if name not in self.tags[word]
            )

        def enlarges(_rule: _Shape, context: _Words, *parts: _Words) -> bool:
            return self.start not in self.parses(_filled(context, sum(parts, ())))

        holds, fails = (
            "each absent rule would add a sentence",
            "the rule `{}` is absent, and would add no sentence",
        )
        return self.search(absent(), enlarges, holds, fails)

    def unambiguous(self) -> Answer:
        def forced(rule: _Shape, context: _Words, *parts: _Words) -> bool:
            through = self.parses(_filled(context, (Nonterminal(rule[0]),)))[self.start]
            if len(rule) == 3:
                through *= self.parses(parts[0])[rule[1]] * self.parses(parts[1])[rule[2]]
            return through == self.parses(_filled(context, sum(parts, ())))[self.start]

        rules = [*self.binary, *((name, word) for word, tags in self.tags.items() for name in tags)]
        holds = "each rule has a span in which every parse uses it"
        return self.search(rules, forced, holds, "wherever `{}` is used, some other parse does without it")

    def search(self, rules: Iterable[_Shape], shows: Callable[..., bool], holds: str, fails: str) -> Answer:
        """Look for a witness for each rule, in ever wider contexts."""
        complete = self.widest_contexts() if len(self.anchors) == len(self.names) else {}
        witnesses: dict[str, str] = {}
        self.steps, tried, width, missing = 0, -1, 0, ""
        try:
            while True:
                pending = []
                for rule in rules:
                    self.spend(5)
                    if witness := self.witness(rule, width, shows):
                        witnesses[_text(rule)] = witness
                    elif width >= complete.get(rule[0], math.inf):
                        return Answer("fails", fails.format(_text(rule)), {})
                    else:
                        pending.append(rule)
                if not pending:
                    return Answer("holds", holds, witnesses)
                rules, tried, width, missing = pending, width, width + 1, f", such as `{_text(pending[0])}`"
                if width > self.longest and all(complete.get(rule[0], math.inf) > 100 for rule in pending):
                    break
        except _Exhausted:
            pass
        return Answer("unknown", f"no witness was found for some rules{missing}", {}, max(tried, 0))

    def witness(self, rule: _Shape, width: int, shows: Callable[..., bool]) -> str | None:
        fillers = [self.fillers(name) for name in rule[1:]] if len(rule) == 3 else [[(self.like[rule[1]],)]]
        for context, parts in product(self.contexts(rule[0], width), product(*fillers)):
            self.spend(1)
            if shows(rule, context, *parts):
                span = " ".join(sum(parts, ())) if len(rule) == 3 else rule[1]
                return " ".join(_filled(context, (f"[{span}]",)))
        return None


def _filled(context: _Words, middle: tuple[_Item, ...]) -> tuple[str | _Item, ...]:
    hole = context.index("")
    return (*context[:hole], *middle, *context[hole + 1 :])


def _text(rule: _Shape) -> str:
    return f"{rule[0]} -> {' '.join(rule[1:]) if len(rule) == 3 else Terminal(rule[1])}"
