"""Tree-adjoining grammars, as footed tree grammars (Kepser and Rogers 2011)."""

from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property
from typing import Literal

from attrs import evolve, field, frozen

from formalisms.cftg.grammar import CFTG, TreeRule
from formalisms.cftg.terms import Term, children_of, parameters, term
from formalisms.core.converters import sequence
from formalisms.core.errors import Fault, GrammarError, Place, suggestion
from formalisms.core.names import Namer
from formalisms.core.numbers import exact
from formalisms.core.symbols import Nonterminal, Terminal, Variable
from formalisms.wcfg.skeletal import negative_weights


@frozen
class Constraint:
    """Which auxiliary trees a node admits: those named, or if None all of its label's category."""

    trees: tuple[str, ...] | None = None
    skip: Fraction = field(default=Fraction(1), converter=exact)
    """The weight of not adjoining."""


NULL, OBLIGATORY = Constraint(()), Constraint(None, Fraction(0))


@frozen
class Node:
    """A leaf is a foot, or else a substitution site. A foot admits no adjunction unless it has a constraint."""

    label: str
    children: tuple["Node | str", ...] = ()
    constraint: Constraint | None = None
    foot: bool = False


@frozen
class Elementary:
    name: str
    auxiliary: bool
    tree: Node | str
    weight: Fraction = field(default=Fraction(1), converter=exact)
    category: str | None = None
    """Where it substitutes or adjoins, if not at its root's label. With one, root and foot need not match."""

    @property
    def target(self) -> str:
        return self.category or (self.tree.label if isinstance(self.tree, Node) else "")


def _nodes(node: Node | str, place: Place) -> Iterator[tuple[Node, Place]]:
    if isinstance(node, Node):
        yield node, place
        for k, child in enumerate(node.children):
            yield from _nodes(child, (*place, "children", k))


@frozen
class TAG:
    rules: tuple[Elementary, ...] = field(converter=sequence)
    start: str = field(default="S", kw_only=True)
    weights: Literal["relative", "absolute"] = field(default="relative", kw_only=True)

    @cached_property
    def _numbers(self) -> dict[tuple[bool, str], list[int]]:
        numbers: dict[tuple[bool, str], list[int]] = {}
        for number, rule in enumerate(self.rules):
            numbers.setdefault((rule.auxiliary, rule.target), []).append(number)
        return numbers

    @cached_property
    def _named(self) -> dict[str, int]:
        return {rule.name: k for k, rule in reversed(list(enumerate(self.rules)))}

    def faults(self) -> Iterator[Fault]:
        yield from self._site(self.start, ("start",))
        yield from negative_weights(self.rules)
        for number, rule in enumerate(self.rules):
            here = "rules", number
            if (first := self._named[rule.name]) != number:
                places = (*here, "name"), ("rules", first, "name")
                yield Fault("duplicate-name", f"two trees are named `{rule.name}`", "rename one", places)
            if not rule.target:
                yield Fault(
                    "bad-label", "a tree that is one word needs a category", "write `NAME : X =`", (here,)
                )
            nodes = list(_nodes(rule.tree, (*here, "tree")))
            yield from self._feet(rule, [(node, place) for node, place in nodes if node.foot], here)
            for node, place in nodes:
                yield from self._node(node, place)

    def _feet(self, rule: Elementary, feet: list[tuple[Node, Place]], here: Place) -> Iterator[Fault]:
        if len(feet) != rule.auxiliary:
            kind = "an auxiliary tree has one foot" if rule.auxiliary else "an initial tree has no foot"
            places = tuple(place for _, place in reversed(feet)) or ((*here, "tree"),)
            yield Fault(
                "bad-foot", f"{kind}, and this has {len(feet)}", "a foot is a leaf such as `VP*`", places
            )
        elif feet and not rule.category and feet[0][0].label != rule.target:
            message = f"the foot `{feet[0][0].label}` does not match the root `{rule.target}`"
            yield Fault(
                "bad-foot", message, "give them one label, or give the tree a category", (feet[0][1],)
            )

    def _site(self, label: str, place: Place) -> Iterator[Fault]:
        if (False, label) not in self._numbers:
            roots = [name for auxiliary, name in self._numbers if not auxiliary]
            hint = suggestion(label, roots, f'add one, or write "{label}" for a word')
            yield Fault("undefined-nonterminal", f"no initial tree has the root `{label}`", hint, (place,))

    def _node(self, node: Node, place: Place) -> Iterator[Fault]:
        constraint, auxiliaries = node.constraint, [rule.name for rule in self.rules if rule.auxiliary]
        if not node.children and not node.foot:
            yield from self._site(node.label, place)
            if constraint:
                hint = f'write `{node.label}[...]("")` for an empty node that admits it'
                yield Fault("bad-constraint", "nothing adjoins at a substitution site", hint, (place,))
        elif constraint:
            for name in (name for name in constraint.trees or () if name not in auxiliaries):
                hint = suggestion(name, auxiliaries, "a constraint is NA, OA, or the names of trees")
                yield Fault(
                    "undefined-tree", f"no auxiliary tree is named `{name}`", hint, ((*place, "constraint"),)
                )
            if constraint.skip < 0 or not (constraint.skip or constraint.trees or self.admitted(node)):
                message = "adjunction is obligatory here, but no auxiliary tree fits"
                yield Fault("bad-constraint", message, f"add one with the root `{node.label}`", (place,))

    def admitted(self, node: Node) -> tuple[int, ...]:
        constraint = node.constraint or (NULL if node.foot else Constraint())
        if constraint.trees is None:
            return tuple(self._numbers.get((True, node.label), ()))
        return tuple(self._named[name] for name in constraint.trees)

    @cached_property
    def _converted(self) -> tuple[CFTG, list[int]]:
        if faults := list(self.faults()):
            raise GrammarError(*faults)
        namer = Namer(name for auxiliary, name in self._numbers if not auxiliary)
        sites: dict[tuple[str, tuple[int, ...], Fraction, int], Nonterminal] = {}
        pending = [(rule.target, k, 0) for k, rule in enumerate(self.rules) if not rule.auxiliary]
        found: list[tuple[TreeRule, int]] = []

        def converted(node: Node | str, variables: tuple[Variable, ...], number: int) -> Term:
            if isinstance(node, str):
                return term(Terminal(node))
            below = (
                [*map(term, variables)]
                if node.foot
                else [converted(c, variables, number) for c in node.children]
            )
            if not below:
                return term(Nonterminal(node.label))
            skip = node.constraint.skip if node.constraint else Fraction(1)
            if not (admitted := self.admitted(node)) and skip == 1:
                return term(Terminal(node.label), *below)
            if (site := (node.label, admitted, skip, len(below))) not in sites:
                sites[site] = Nonterminal(name := namer.fresh(f"{node.label}_site"))
                pending.extend((name, tree, len(below)) for tree in admitted)
                if skip:
                    own = parameters(len(below))
                    found.append(
                        (TreeRule(name, own, term(Terminal(node.label), *map(term, own)), skip), number)
                    )
            return term(sites[site], *below)

        for name, number, rank in pending:
            rule, variables = self.rules[number], parameters(rank)
            found.append(
                (TreeRule(name, variables, converted(rule.tree, variables, number), rule.weight), number)
            )
        ranks = {
            name: k for k, name in enumerate(dict.fromkeys([self.start, *(name for name, _, _ in pending)]))
        }
        found.sort(key=lambda entry: ranks.get(entry[0].name, len(ranks)))
        return CFTG([rule for rule, _ in found], start=self.start, weights=self.weights), [
            k for _, k in found
        ]

    @property
    def cftg(self) -> CFTG:
        """The footed grammar with the same trees, derivations and weights: a nonterminal for each kind of site."""
        return self._converted[0]

    def traced(self, fault: Fault) -> Fault:
        """Return a fault of `cftg` with the elementary trees for its places."""
        numbers = self._converted[1]
        places = (
            ("rules", numbers[int(place[1])]) if place[0] == "rules" else place for place in fault.places
        )
        return evolve(fault, places=tuple(places))


def to_tag(grammar: CFTG) -> TAG:
    """Return a non-strict TAG: a nonterminal is a category, and its nodes have obligatory adjunction."""
    grammar.check()
    if faults := grammar.unfooted("only a footed grammar is a TAG"):
        raise GrammarError(*faults)
    adjoining, namer = {rule.name for rule in grammar.rules if rule.variables}, Namer(())

    def converted(node: Term) -> Node | str:
        label, below = node.label, children_of(node)
        if isinstance(label, Terminal) and not below:
            return label.text
        foot = bool(below) and isinstance(below[0].label, Variable)
        children = () if foot else tuple(map(converted, below))
        if isinstance(label, Terminal):
            return Node(label.text, children, NULL if label.text in adjoining and not foot else None, foot)
        return Node(label.name, children, OBLIGATORY if below else None, foot)

    rules = [
        Elementary(namer.fresh(f"{r.name}_tree"), bool(r.variables), converted(r.rhs), r.weight, r.name)
        for r in grammar.rules
    ]
    return TAG(rules, start=grammar.start, weights=grammar.weights)
