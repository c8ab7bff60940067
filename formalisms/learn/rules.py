"""Between dense arrays and rule objects."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cache
from typing import NamedTuple

import numpy as np

from formalisms.cftg.grammar import CFTG, TreeRule
from formalisms.cftg.terms import children_of, parameters, term
from formalisms.core.arrays import Floats, Ints, sum_by
from formalisms.core.symbols import Nonterminal, Terminal
from formalisms.learn.forms import STRINGS, TREES, Dense, Form
from formalisms.learn.samples import Atom
from formalisms.rig.rules import Rule
from formalisms.wcfg.grammar import WCFG
from formalisms.wcfg.numerals import tidy
from formalisms.weighted import graph


class Branch(NamedTuple):
    shape: int
    parts: tuple[str, ...]


Right = Atom | Branch
"""A right side in normal form."""


def decimals(weights: Floats) -> list[Fraction]:
    return [Fraction(Decimal(f"{weight:.12g}")) for weight in weights.tolist()]


def _useful(grammar: Dense) -> list[int]:
    """Return the nonterminals of finite derivations."""
    table, size = grammar.table(), grammar.size
    tails, heads = graph.uses(table, graph.live_rules(table))
    # The distinct arcs are so few that `reached` needs no scipy.
    tails, heads = np.divmod(np.unique(tails * size + heads), size)
    return list(np.flatnonzero(graph.reached(size, tails, heads, np.array([0]))).tolist())


def _rules(grammar: Dense, exact: bool) -> Iterator[tuple[int, list[int], Fraction]]:
    """Yield each left side with an atom, or a shape and parts: branching rules first, the likeliest first."""
    rules, branching = grammar.live()
    for left, lexical in enumerate(grammar.lexical.T):
        own = rules[:, 1] == left
        groups = (
            (np.delete(rules[own], 1, axis=1), branching[own]),
            (np.argwhere(lexical > 0), lexical[lexical > 0]),
        )
        for rights, weights in groups:
            order = np.argsort(-weights.astype(np.float32), kind="stable")
            numbers = tidy(np.log(weights[order])) if exact else decimals(weights[order])
            yield from ((left, right, p) for right, p in zip(rights[order].tolist(), numbers, strict=True))


def written(grammar: Dense, atoms: Sequence[Atom], names: Sequence[str], exact: bool = False) -> WCFG | CFTG:
    """Return the useful rules of a proper grammar: to 12 digits, or with `exact` as fractions where they are."""
    useful = _useful(grammar)
    grammar, symbols = grammar.kept(useful), [Nonterminal(names[k]) for k in useful]
    terminals = [Terminal(text) for text, _ in atoms]
    if grammar.form is STRINGS:
        return WCFG(
            [
                Rule(symbols[left], [symbols[k] for k in parts] or [terminals[first]], weight)
                for left, (first, *parts), weight in _rules(grammar, exact)
            ]
        )
    variables = cache(lambda k: parameters(int(grammar.ranks[k])))
    holes = cache(lambda k: tuple(map(term, variables(k))))
    rules = [
        TreeRule(
            symbols[left].name,
            variables(left),
            term(symbols[parts[0]], *(term(symbols[k], *holes(k)) for k in parts[1:]))
            if parts
            else term(terminals[first], *holes(left)),
            weight,
        )
        for left, (first, *parts), weight in _rules(grammar, exact)
    ]
    return CFTG(rules, start=symbols[0].name)


def right_side(rule: Rule | TreeRule) -> Right | None:
    """Return a rule's right side, if it is in normal form."""
    if isinstance(rule, Rule):
        match rule.items:
            case (Terminal(text),) if text:
                return text, 0
            case (Nonterminal(left, ()), Nonterminal(right, ())):
                return Branch(0, (left, right))
        return None
    top, below, holes = rule.rhs.label, children_of(rule.rhs), tuple(map(term, rule.variables))
    if isinstance(top, Terminal):
        return (top.text, len(holes)) if below == holes and len(holes) in TREES.ranks else None
    ranks = (len(holes), len(below), *(len(child.children) for child in below))
    parts = [rule.rhs, *below]
    if ranks not in TREES.shapes or any(child.children not in ((), holes) for child in below):
        return None
    names = tuple(part.label.name for part in parts if isinstance(part.label, Nonterminal))
    return Branch(TREES.shapes.index(ranks), names) if len(names) == len(parts) else None


class Listed:
    """A grammar in normal form as a list of rules, with its nonterminals numbered from the start."""

    def __init__(self, model: WCFG | CFTG, rights: Sequence[Right]) -> None:
        self.model, self.rights = model, rights
        self.form: Form = STRINGS if isinstance(model, WCFG) else TREES
        lefts = [rule.lhs.name if isinstance(rule, Rule) else rule.name for rule in model.rules]
        used = [name for right in rights if isinstance(right, Branch) for name in right.parts]
        self.numbers = {name: k for k, name in enumerate(dict.fromkeys([str(model.start), *lefts, *used]))}
        self.lefts = [self.numbers[name] for name in lefts]
        self.weights = np.array([float(rule.weight) for rule in model.rules])

    @classmethod
    def of(cls, model: object) -> "Listed | None":
        """Return None unless every rule is in normal form."""
        if not isinstance(model, WCFG | CFTG):
            return None
        rights = [right for rule in model.rules if (right := right_side(rule))]
        return cls(model, rights) if len(rights) == len(model.rules) else None

    def embedded(self, atoms: Sequence[Atom]) -> tuple[Dense, Ints]:
        """Return a dense grammar of zeros over some atoms, and each rule's place in its `flat`, or else -1."""
        size, form, known = len(self.numbers), self.form, {atom: k for k, atom in enumerate(atoms)}
        ranks, slots, branching = np.zeros(size, dtype=np.int64), np.full(len(self.rights), -1), {}
        for k, (rule, left, right) in enumerate(zip(self.model.rules, self.lefts, self.rights, strict=True)):
            ranks[left] = len(rule.variables) if isinstance(rule, TreeRule) else 0
            if isinstance(right, Branch):
                branching[k] = right.shape, left, *(self.numbers[part] for part in right.parts)
            elif right in known:
                slots[k] = known[right] * size + left
        empty = Dense.zeros(form, ranks, len(atoms))
        if branching:
            slots[list(branching)] = empty.lexical.size + empty.places_of(np.array(list(branching.values())))
        return empty, slots

    def dense(self, atoms: Sequence[Atom]) -> Dense:
        """Return the weights as arrays, without the rules for other atoms than these."""
        empty, slots = self.embedded(atoms)
        return empty.holding(sum_by(slots + 1, self.weights, len(empty.flat()) + 1)[1:])
