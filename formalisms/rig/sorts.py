"""Sort inference: every index position holds one feature, plain integers, or one open word class."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from enum import Enum
from typing import NamedTuple

from attrs import frozen

from formalisms.core.errors import Fault, GrammarError, Place
from formalisms.core.symbols import MAX_INDEX, Index, Indexed, Key, Nonterminal, Signature, Term, Variable
from formalisms.rig.distributions import Fixed
from formalisms.rig.grammar import WRIG
from formalisms.rig.inventory import Inventory

_BLAME_BUDGET = 300_000
"""How many unifications may be spent on finding the use that best explains the clashes."""


class Kind(Enum):
    FEATURE = "feature"
    INTEGER = "integer"
    OPEN = "open"
    NUMERAL = "numeral"
    """An integer written in brackets, which may be a plain integer or name an open word."""


@frozen
class Sort:
    """A feature by its name, the plain integers, or an open class by the key of its first row."""

    kind: Kind
    name: str = ""

    def decode(self, grammar: WRIG, code: int) -> Index:
        """Return the index that a number stands for: the inverse of `WRIG.code`."""
        return grammar.features[self.name][code] if self.kind is Kind.FEATURE else code

    def __str__(self) -> str:
        if self.kind is Kind.OPEN:
            return f"a word of the open class `{self.name}`"
        return f"a `{self.name}`" if self.kind is Kind.FEATURE else "an integer"


@frozen
class Domain:
    """A position's sort, and the values that the grammar can put there."""

    sort: Sort
    values: Inventory


@frozen
class Sorts:
    positions: Mapping[Signature, tuple[Domain, ...]]
    rows: tuple[Sort, ...]
    """The sort of each distribution row's values."""

    def decode(self, grammar: WRIG, signature: Signature, codes: Iterable[int]) -> Nonterminal:
        """Return the ground nonterminal whose indices have the first of these codes."""
        pairs = zip(self.positions.get(signature, ()), codes, strict=False)
        return Nonterminal(signature[0], [domain.sort.decode(grammar, int(code)) for domain, code in pairs])


class _Evidence(NamedTuple):
    """A value or a distribution: a node whose sort is known."""

    sort: Sort
    place: Place


class _Link(NamedTuple):
    """The term at a place must have the sort of the slot that it fills."""

    term: Hashable
    slot: Hashable
    place: Place
    text: str


class _Use(NamedTuple):
    """The links that one occurrence of a symbol makes. A mistake is blamed on a whole use."""

    links: list[_Link]
    is_pattern: bool


def sort_of(grammar: WRIG, constant: Term, integers: Kind = Kind.INTEGER) -> Sort:
    if isinstance(constant, str):
        return Sort(Kind.FEATURE, grammar.feature_of.get(constant, constant))
    return Sort(integers)


def infer_sorts(grammar: WRIG) -> Sorts:
    """Return the sorts, or raise with both places of each clash. Open classes that meet become one."""
    return grammar.derived(_inferred)


def _inferred(grammar: WRIG) -> Sorts:
    constraints = _Constraints(grammar, grammar.rules.distinct)
    classes = _Classes(constraints.uses)
    if classes.clashes:
        raise GrammarError(*_explain(_Constraints(grammar, grammar.rules.indexed).uses))
    parts: dict[Hashable, list[Sequence[Index]]] = {}
    for node, values in constraints.produced:
        parts.setdefault(classes.find(node), []).append(values)
    domains: dict[Hashable, Domain] = {}

    def domain(node: Hashable) -> Domain:
        root = classes.find(node)
        if root not in domains:
            known = classes.evidence.get(root)
            sort = known.sort if known and known.sort.kind is not Kind.NUMERAL else Sort(Kind.INTEGER)
            domains[root] = Domain(sort, Inventory.of(parts.get(root, ())))
        return domains[root]

    return Sorts(
        {(name, n): tuple(domain((name, n, k)) for k in range(n)) for name, n in constraints.signatures},
        tuple(domain(("row", number)).sort for number in range(len(grammar.distributions))),
    )


class _Constraints:
    """Nodes are positions `(name, arity, k)`, rows' values and key positions, and scoped variables."""

    def __init__(self, grammar: WRIG, rules: Iterable[int]) -> None:
        self.grammar = grammar
        self.uses: list[_Use] = []
        self.produced: list[tuple[Hashable, Sequence[Index]]] = []
        self.signatures: set[Signature] = set()
        self.open_names: set[str] = set()
        for number in range(len(grammar.distributions)):
            self.row(number)
        for number, voice in enumerate(grammar.voices):
            self.symbol(voice.pattern, ("voices", number, "pattern"), is_pattern=True)
        for number in rules:
            rule = grammar.rules[number]
            if rule.lhs.indices:
                self.symbol(rule.lhs, ("rules", number, "lhs"), is_pattern=True)
            for k, draw in enumerate(rule.draws):
                self.key(draw.key, ("rules", number, draw.variable), ("rules", number, "draws", k, "key"))
            for k, item in enumerate(rule.items):
                if isinstance(item, Nonterminal) and item.indices:
                    self.symbol(item, ("rules", number, "items", k), is_pattern=False)
        self.symbol(grammar.start, ("start",), is_pattern=False)

    def constant(self, value: Index, integers: Kind, place: Place) -> _Evidence:
        return _Evidence(sort_of(self.grammar, value, integers), place)

    def links(
        self, symbol: Indexed, owner: tuple[Hashable, ...], place: Place, produces: bool
    ) -> list[_Link]:
        links = []
        for k, term in enumerate(symbol.indices):
            here, slot = (*place, "indices", k), (*owner, k)
            text = f"`{term}` is {{}}, but position {k + 1} of `{symbol.name}` holds {{}}"
            if isinstance(term, Variable):
                links.append(_Link((*place[:2], term), slot, here, text))
            elif isinstance(term, Index):
                links.append(_Link(self.constant(term, Kind.NUMERAL, here), slot, here, text))
                if produces:
                    self.produced.append((slot, (term,)))
        return links

    def symbol(self, symbol: Nonterminal, place: Place, is_pattern: bool) -> None:
        self.signatures.add(symbol.signature)
        self.uses.append(_Use(self.links(symbol, symbol.signature, place, not is_pattern), is_pattern))

    def key(self, key: Key, result: Hashable, place: Place) -> None:
        links = []
        for row in self.grammar.table.candidates(key):
            links += self.links(key, ("key", "of row", row), place, produces=True)
            text = f"the value of `{key}` must be {{}} here, but one of its rows gives {{}}"
            links.append(_Link(result, ("row", row), place, text))
        self.uses.append(_Use(links, is_pattern=False))

    def row(self, number: int) -> None:
        row, result = self.grammar.distributions[number], ("row", number)
        key_links = self.links(row.key, ("key", "of row", number), ("distributions", number, "key"), False)
        self.uses.append(_Use(key_links, is_pattern=True))
        place: Place = ("distributions", number, "distribution", *["base"] * (len(list(row.layers())) - 1))
        if isinstance(root := row.root, Key):
            return self.key(root, result, place)
        if isinstance(root, Fixed):
            values = root.values
            sources = [
                self.constant(value, Kind.INTEGER, (*place, "values", k))
                for k, value in enumerate(values[:1] if isinstance(values, range) else values)
            ]
        else:
            values = range(1, MAX_INDEX + 1)
            name = str(row.key) + (f" (row {number + 1})" if str(row.key) in self.open_names else "")
            self.open_names.add(name)
            sources = [_Evidence(Sort(Kind.OPEN, name), place)]
        self.produced.append((result, values))
        text = f"this is {{}}, but `{row.key}` also gives {{}}"
        self.uses.append(_Use([_Link(source, result, source.place, text) for source in sources], True))
        return None


class _Classes:
    """Union-find over nodes. A link that would join different sorts is recorded and left out."""

    def __init__(self, uses: Iterable[_Use]) -> None:
        self.parent: dict[Hashable, Hashable] = {}
        self.evidence: dict[Hashable, _Evidence] = {}
        self.clashes: list[tuple[_Use, _Link, _Evidence, _Evidence]] = []
        for use in uses:
            self.add(use)

    def find(self, node: Hashable) -> Hashable:
        root = node
        while root in self.parent:
            root = self.parent[root]
        while node != root:
            self.parent[node], node = root, self.parent[node]
        return root

    def add(self, use: _Use) -> None:
        for link in use.links:
            term, slot = self.find(link.term), self.find(link.slot)
            if term == slot:
                continue
            found = term if isinstance(term, _Evidence) else self.evidence.get(term)
            wanted = self.evidence.get(slot)
            if found and wanted and not _agree(found.sort, wanted.sort):
                self.clashes.append((use, link, found, wanted))
                continue
            self.parent[term] = slot
            if found and (not wanted or wanted.sort.kind is Kind.NUMERAL):
                self.evidence[slot] = found


def _agree(a: Sort, b: Sort) -> bool:
    if Kind.FEATURE in (a.kind, b.kind):
        return a == b
    return a.kind is b.kind or Kind.NUMERAL in (a.kind, b.kind)


def _explain(uses: list[_Use]) -> Iterator[Fault]:
    """Report the few uses without which the rest agree, since a clash often surfaces far from its cause."""
    budget = _BLAME_BUDGET
    cost = sum(len(use.links) for use in uses)
    blamed: list[_Use] = []
    while (classes := _Classes(uses)).clashes and budget > cost:
        culprit, link, _, _ = classes.clashes[0]
        roots = {classes.find(link.term), classes.find(link.slot)}
        suspects = [use for use in uses if any(classes.find(other.slot) in roots for other in use.links)]
        suspects = [culprit, *suspects[: budget // cost]]
        budget -= cost * len(suspects)
        culprit = min(suspects, key=lambda suspect: _innocence(suspect, uses))
        blamed.append(culprit)
        uses = [use for use in uses if use is not culprit]
    for use in blamed:
        classes.add(use)
    witnesses: dict[Hashable, Place] = {}
    for use in sorted(uses, key=lambda use: not use.is_pattern):
        for link in use.links:
            witnesses.setdefault(link.slot, link.place)
    reported = set()
    for use, link, found, wanted in classes.clashes:
        if id(use) not in reported:
            reported.add(id(use))
            places = dict.fromkeys([link.place, witnesses.get(link.slot, wanted.place), wanted.place])
            before, between, _ = link.text.rsplit("{}", 2)
            hint = "check the order of the indices" if len(use.links) > 1 else "a position holds one sort"
            yield Fault("sort-clash", f"{before}{found.sort}{between}{wanted.sort}", hint, tuple(places))


def _innocence(suspect: _Use, uses: list[_Use]) -> tuple[int, int, bool]:
    """Rank first the use whose removal leaves the fewest clashes, and that is wrong in the most positions."""
    classes = _Classes(use for use in uses if use is not suspect)
    left = len(classes.clashes)
    classes.add(suspect)
    return left, left - len(classes.clashes), suspect.is_pattern
