"""Linear, non-deleting context-free tree grammars."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import count
from typing import Any

from attrs import field, frozen

from formalisms.cftg.terms import (
    Path,
    Term,
    children_of,
    foot_of,
    node_at,
    nodes_of,
    replaced,
    substituted,
    term,
    term_text,
)
from formalisms.core.converters import sequence
from formalisms.core.errors import Fault, Place
from formalisms.core.numbers import exact
from formalisms.core.symbols import Nonterminal, Symbol, Terminal, Variable
from formalisms.core.templates import Argument, Component, Leaf, Mark, Segment, Template, tree_from
from formalisms.core.trees import Step, Tree
from formalisms.wcfg.skeletal import Ranks, Skeletal, linearity, negative_weights


def _is_item(node: Term) -> bool:
    label = node.label
    return isinstance(label, Nonterminal) or (
        isinstance(label, Terminal) and bool(label.text) and not node.children
    )


@frozen
class TreeRule:
    """`name(variables) -> rhs`."""

    name: str
    variables: tuple[Variable, ...] = field(converter=sequence)
    rhs: Term
    weight: Fraction = field(default=Fraction(1), converter=exact)

    @cached_property
    def items(self) -> tuple[Symbol, ...]:
        """The nonterminals and the leaves that are tokens, in preorder."""
        return tuple(node.label for node in self.rhs.subtrees() if _is_item(node))  # type: ignore[misc]

    @property
    def is_footed(self) -> bool:
        return not self.variables or foot_of(self.rhs, self.variables) is not None

    def rewrite(self, form: Term, path: Path) -> Term:
        """Take one step: rewrite the nonterminal at a path of a sentential form."""
        node = node_at(form, path)
        if node.label != Nonterminal(self.name):
            raise ValueError(f"the node at {path} is `{node.label}`, not `{self.name}`")
        return replaced(
            form, path, substituted(self.rhs, dict(zip(self.variables, children_of(node), strict=True)))
        )

    def template(self, whole_tree: bool) -> Template:
        """Return how to read the derived tree, or just its leaves."""
        numbers, arguments = count(), {}

        def read(node: Term) -> Segment:
            label, item = node.label, next(numbers) if _is_item(node) else -1
            below = [read(child) for child in children_of(node)]
            if isinstance(label, Variable):
                return [Argument(self.variables.index(label))]
            if isinstance(label, Nonterminal):
                arguments[item] = below
                return [Component(item)]
            inner = [entry for segment in below for entry in segment]
            if whole_tree:
                return [Mark("(", label.text), *inner, Mark(")")] if below else [Mark("", label.text)]
            return [Leaf(item)] if item >= 0 else inner

        return Template([read(self.rhs)], arguments)

    def __str__(self) -> str:
        return (
            f"{term_text(term(Nonterminal(self.name), *map(term, self.variables)))} -> {term_text(self.rhs)}"
        )


def node_place(rule: int, path: Path) -> Place:
    return "rules", rule, "rhs", *(step for k in path for step in ("children", k))


@frozen
class CFTG(Skeletal):
    rules: tuple[TreeRule, ...] = field(converter=sequence)

    def faults(self) -> Iterator[Fault]:
        lefts = [(rule.name, len(rule.variables), ("rules", k, "lhs")) for k, rule in enumerate(self.rules)]
        ranks = Ranks("rank", lefts)
        yield from ranks.check(self.start, 0, ("start",))
        yield from negative_weights(self.rules)
        for number, rule in enumerate(self.rules):
            yield from ranks.check(*lefts[number])
            used, unknown = [], False
            for path, node in nodes_of(rule.rhs):
                place = node_place(number, path)
                if isinstance(node.label, Nonterminal):
                    unknown |= node.label.name not in ranks.firsts
                    yield from ranks.check(node.label.name, len(node.children), place)
                elif isinstance(node.label, Variable):
                    used.append((node.label, place))
                if node.children and (isinstance(node.label, Variable) or node.label == Terminal("")):
                    yield Fault(
                        "bad-label", f"`{node.label}` can only be a leaf", "give this node a label", (place,)
                    )
            bound = [(v, ("rules", number, "lhs", "children", k)) for k, v in enumerate(rule.variables)]
            # A misspelt variable reads as an undefined nonterminal, which is then the one thing to report.
            yield from (f for f in linearity(bound, used) if not unknown or f.code != "deleting-rule")

    def unfooted(self, hint: str) -> list[Fault]:
        """Return a fault for each rule without a foot, at the node above its first variable."""
        faults = []
        for number, rule in enumerate(self.rules):
            if not rule.is_footed:
                first = next(
                    (path for path, node in nodes_of(rule.rhs) if isinstance(node.label, Variable)), ()
                )
                message = f"`{rule}` is not footed: no node has exactly its variables, in order, as children"
                faults.append(Fault("unfooted-rule", message, hint, (node_place(number, first[:-1]),)))
        return faults

    def unit_rule(self, name: str, child: str) -> TreeRule:
        return TreeRule(name, (), term(Nonterminal(child)))

    def string_templates(self) -> list[Template]:
        return [rule.template(whole_tree=False) for rule in self.rules]

    def tree_templates(self) -> list[Template]:
        return [rule.template(whole_tree=True) for rule in self.rules]

    def steps(self, form: Term) -> Iterator[tuple[Path, TreeRule, Term]]:
        """Yield each single rewriting step from a sentential form: where, by which rule, and to what."""
        for path, node in nodes_of(form):
            for rule in self.rules:
                if node.label == Nonterminal(rule.name):
                    yield path, rule, rule.rewrite(form, path)

    @cached_property
    def _readers(self) -> list[tuple[Template, dict[int, int]]]:
        """For each rule, how to read its tree, and which subtree of a derivation each nonterminal item is."""
        places = (
            [k for k, item in enumerate(rule.items) if isinstance(item, Nonterminal)] for rule in self.rules
        )
        ranks = ({item: rank for rank, item in enumerate(own)} for own in places)
        return list(zip(self.tree_templates(), ranks, strict=True))

    def marks_of(self, derivation: Tree[Step]) -> Iterator[Mark]:
        """Spell the derived tree of a derivation tree from the start, in linear time."""

        def frame(node: Tree[Step], arguments: Sequence[Segment], caller: Any) -> tuple[Iterator[Any], Any]:
            assert node.label.rule is not None
            (template, ranks), below = (
                self._readers[node.label.rule],
                [c for c in node.children if isinstance(c, Tree)],
            )
            return iter(template.components[0]), (template, ranks, below, arguments, caller)

        pending = [frame(derivation, (), None)]
        while pending:
            entries, scope = pending[-1]
            template, ranks, below, arguments, caller = scope
            for entry in entries:
                if isinstance(entry, Mark):
                    yield entry
                    continue
                if isinstance(entry, Argument):
                    pending.append((iter(arguments[entry.number]), caller))
                else:
                    pending.append(frame(below[ranks[entry.item]], template.arguments[entry.item], scope))
                break
            else:
                pending.pop()

    def tree_of(self, derivation: Tree[Step]) -> Tree[str] | str:
        """Return the derived tree of a derivation tree from the start."""
        return tree_from(self.marks_of(derivation))
