"""Multiple context-free grammars (Seki et al. 1991), without copying or deleting."""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import count

from attrs import field, frozen

from formalisms.core.converters import sequence
from formalisms.core.errors import Fault, WrigError
from formalisms.core.numbers import exact
from formalisms.core.symbols import Nonterminal, Symbol, Terminal, Variable
from formalisms.core.templates import Component, Leaf, Template
from formalisms.core.trees import Step, Tree
from formalisms.rig.grammar import WRIG
from formalisms.rig.rules import Rule
from formalisms.wcfg.grammar import WCFG
from formalisms.wcfg.skeletal import Ranks, Skeletal, linearity, negative_weights

Part = Terminal | Variable
Strings = tuple[tuple[str, ...], ...]


@frozen
class Child:
    name: str
    variables: tuple[Variable, ...] = field(converter=sequence)

    def __str__(self) -> str:
        return f"{self.name}({', '.join(map(str, self.variables))})"


def _components(components: Iterable[Iterable[Part]]) -> tuple[tuple[Part, ...], ...]:
    return tuple(tuple(parts) or (Terminal(""),) for parts in components)


@frozen
class TupleRule:
    """`name(components) <- children`."""

    name: str
    components: tuple[tuple[Part, ...], ...] = field(converter=_components)
    children: tuple[Child, ...] = field(default=(), converter=sequence)
    weight: Fraction = field(default=Fraction(1), converter=exact)

    @cached_property
    def owners(self) -> dict[Variable, tuple[int, int]]:
        """For each variable, its child and its component there."""
        return {v: (k, j) for k, child in enumerate(self.children) for j, v in enumerate(child.variables)}

    @cached_property
    def items(self) -> tuple[Symbol, ...]:
        """The children in their order, among the terminals in theirs."""
        items, seen = list[Symbol](), set[int]()
        for part in (part for parts in self.components for part in parts):
            if isinstance(part, Terminal):
                items += [part] * bool(part.text)
            elif self.owners[part][0] not in seen:
                items.append(Nonterminal(self.children[len(seen)].name))
                seen.add(self.owners[part][0])
        return tuple(items)

    def applied(self, values: Sequence[Strings]) -> Strings:
        """Return the strings that the rule makes of its children's."""
        made = []
        for parts in self.components:
            tokens: tuple[str, ...] = ()
            for part in parts:
                if isinstance(part, Variable):
                    child, number = self.owners[part]
                    tokens += values[child][number]
                elif part.text:
                    tokens += (part.text,)
            made.append(tokens)
        return tuple(made)

    def template(self) -> Template:
        leaves = (k for k, item in enumerate(self.items) if isinstance(item, Terminal))
        places = [k for k, item in enumerate(self.items) if isinstance(item, Nonterminal)]

        def entry(part: Part) -> Leaf | Component:
            if isinstance(part, Terminal):
                return Leaf(next(leaves))
            return Component(places[self.owners[part][0]], self.owners[part][1])

        return Template([[entry(p) for p in parts if p != Terminal("")] for parts in self.components], {})

    def __str__(self) -> str:
        left = ", ".join(" ".join(map(str, parts)) for parts in self.components)
        return " ".join([f"{self.name}({left}) <-", *map(str, self.children)])


@frozen
class MCFG(Skeletal):
    rules: tuple[TupleRule, ...] = field(converter=sequence)

    def faults(self) -> Iterator[Fault]:
        lefts = [(rule.name, len(rule.components), ("rules", k, "name")) for k, rule in enumerate(self.rules)]
        ranks = Ranks("dimension", lefts)
        yield from ranks.check(self.start, 1, ("start",))
        yield from negative_weights(self.rules)
        for number, rule in enumerate(self.rules):
            here = "rules", number
            yield from ranks.check(*lefts[number])
            for k, child in enumerate(rule.children):
                yield from ranks.check(child.name, len(child.variables), (*here, "children", k))
            yield from linearity(
                [
                    (variable, (*here, "children", k, "variables", j))
                    for k, child in enumerate(rule.children)
                    for j, variable in enumerate(child.variables)
                ],
                [
                    (part, (*here, "components", k, j))
                    for k, parts in enumerate(rule.components)
                    for j, part in enumerate(parts)
                    if isinstance(part, Variable)
                ],
            )

    def unit_rule(self, name: str, child: str) -> TupleRule:
        return TupleRule(name, [child_variables(0, 1)], [Child(child, child_variables(0, 1))])

    def string_templates(self) -> list[Template]:
        return [rule.template() for rule in self.rules]

    def strings_of(self, derivation: Tree[Step]) -> Strings:
        """Return the tuple of strings that a derivation tree yields."""

        def apply(step: Step, below: list[Strings]) -> Strings:
            assert step.rule is not None
            return self.rules[step.rule].applied(below)

        return derivation.fold(apply)


def child_variables(child: int, dimension: int) -> list[Variable]:
    """Return conventional names for a child's variables: x1 x2 for the first, y1 y2 for the second."""
    letter = "xyzuvw"[child] if child < 6 else f"x{child + 1}_"
    return [Variable(f"{letter}{k + 1}") for k in range(dimension)]


def from_wcfg(grammar: WRIG) -> MCFG:
    """Return a grammar's rules with dimension 1. Indices and switches are left out."""
    rules = []
    for rule in grammar.rules:
        children = [Child(item.name, child_variables(k, 1)) for k, item in enumerate(rule.nonterminals)]
        numbers = count()
        parts = [
            item if isinstance(item, Terminal) else children[next(numbers)].variables[0]
            for item in rule.items
        ]
        rules.append(TupleRule(rule.lhs.name, [parts], children, rule.weight))
    return MCFG(rules, start=grammar.start.name, weights=grammar.weights)


def to_wcfg(grammar: MCFG) -> WCFG:
    rules = []
    for rule in grammar.rules:
        if len(rule.components) > 1:
            raise WrigError(f"`{rule}` has {len(rule.components)} components, so it is not context-free")
        names = {variable: Nonterminal(rule.children[k].name) for variable, (k, _) in rule.owners.items()}
        items = [names[part] if isinstance(part, Variable) else part for part in rule.components[0]]
        rules.append(Rule(Nonterminal(rule.name), items, rule.weight))
    return WCFG(rules, start=Nonterminal(grammar.start), weights=grammar.weights)
