"""Between dense arrays and rule objects."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cache

import numpy as np

from formalisms.cftg.grammar import CFTG, TreeRule
from formalisms.cftg.terms import children_of, parameters, term
from formalisms.core.arrays import Floats
from formalisms.core.symbols import Nonterminal, Terminal
from formalisms.learn.forms import STRINGS, TREES, Dense, Form
from formalisms.learn.samples import Atom
from formalisms.rig.rules import Rule
from formalisms.wcfg.grammar import WCFG
from formalisms.wcfg.numerals import tidy
from formalisms.weighted.partition import partition, reachable

Right = Atom | tuple[int, tuple[str, ...]]
"""A right side in normal form: an atom, or a shape and the names of its parts."""


def _decimals(weights: Floats) -> list[Fraction]:
    return [Fraction(Decimal(f"{weight:.10g}")) for weight in weights.tolist()]


def _useful(grammar: Dense) -> list[int]:
    table = grammar.table()
    inside = partition(table).log_inside
    return list(np.flatnonzero(reachable(table, inside) & (inside > -np.inf)).tolist())


def _rules(grammar: Dense, exact: bool) -> Iterator[tuple[int, list[int], Fraction]]:
    """Yield each left side with an atom, or a shape and parts: branching rules first, the likeliest first."""
    for left in range(grammar.size):
        for weights in (grammar.branching[:, left], grammar.lexical[:, left]):
            live, found = np.argwhere(weights > 0), weights[weights > 0]
            order = np.argsort(-found.astype(np.float32), kind="stable")
            numbers = tidy(np.log(found[order])) if exact else _decimals(found[order])
            yield from ((left, right, p) for right, p in zip(live[order].tolist(), numbers, strict=True))


def written(grammar: Dense, atoms: Sequence[Atom], names: Sequence[str], exact: bool = False) -> WCFG | CFTG:
    """Return the useful rules of a proper grammar: to 10 digits, or with `exact` as fractions where they are."""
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
                return 0, (left, right)
        return None
    top, below, holes = rule.rhs.label, children_of(rule.rhs), tuple(map(term, rule.variables))
    if isinstance(top, Terminal):
        return (top.text, len(holes)) if below == holes and len(holes) in TREES.ranks else None
    ranks = (len(holes), len(below), *(len(child.children) for child in below))
    parts = [rule.rhs, *below]
    if ranks not in TREES.shapes or any(child.children not in ((), holes) for child in below):
        return None
    names = tuple(part.label.name for part in parts if isinstance(part.label, Nonterminal))
    return (TREES.shapes.index(ranks), names) if len(names) == len(parts) else None


class Listed:
    """A grammar in normal form as a list of rules, with its nonterminals numbered from the start."""

    def __init__(self, model: WCFG | CFTG, rights: Sequence[Right]) -> None:
        self.model, self.rights = model, rights
        self.form: Form = STRINGS if isinstance(model, WCFG) else TREES
        self.lefts = [rule.lhs.name if isinstance(rule, Rule) else rule.name for rule in model.rules]
        used = [name for _, parts in rights if isinstance(parts, tuple) for name in parts]
        self.numbers = {name: k for k, name in enumerate(dict.fromkeys([str(model.start), *self.lefts, *used]))}
        self.weights = np.array([float(rule.weight) for rule in model.rules])

    @classmethod
    def of(cls, model: object) -> "Listed | None":
        """Return None unless every rule is in normal form."""
        if not isinstance(model, WCFG | CFTG):
            return None
        rights = [right for rule in model.rules if (right := right_side(rule))]
        return cls(model, rights) if len(rights) == len(model.rules) else None

    def slots(self, atoms: Sequence[Atom]) -> list[tuple[int, ...] | None]:
        """Return each rule's index in `lexical` or `branching`, or None if its atom is not among these."""
        known, found = {atom: k for k, atom in enumerate(atoms)}, list[tuple[int, ...] | None]()
        for left, (first, rest) in zip(self.lefts, self.rights, strict=True):
            if isinstance(first, int) and isinstance(rest, tuple):
                found.append((first, self.numbers[left], *(self.numbers[part] for part in rest)))
            else:
                atom = known.get((first, rest))  # type: ignore[arg-type]
                found.append(None if atom is None else (atom, self.numbers[left]))
        return found

    def dense(self, atoms: Sequence[Atom]) -> Dense:
        """Return the weights as arrays, without the rules for other atoms than these."""
        size, form = len(self.numbers), self.form
        ranks = np.zeros(size, dtype=np.int64)
        lexical, branching = np.zeros((len(atoms), size)), np.zeros((len(form.shapes), *[size] * (form.arity + 1)))
        for rule, left, slot, weight in zip(self.model.rules, self.lefts, self.slots(atoms), self.weights, strict=True):
            ranks[self.numbers[left]] = len(rule.variables)
            if slot:
                (lexical if len(slot) == 2 else branching)[slot] += weight
        return Dense(form, ranks, lexical, branching)
