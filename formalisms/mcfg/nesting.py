"""Well-nestedness of rules."""

import math
from collections.abc import Hashable, Iterator, Sequence
from fractions import Fraction

from attrs import evolve

from formalisms.core.errors import Fault, WrigError
from formalisms.core.names import Namer
from formalisms.core.symbols import Variable
from formalisms.mcfg.grammar import MCFG, Child, TupleRule

MAX_COPIES = 1_000_000


def interleaving(owners: Sequence[Hashable]) -> tuple[int, int, int, int] | None:
    """Return four places whose owners read B C B C, or None. A stack finds them in linear time."""
    last = {owner: k for k, owner in enumerate(owners)}
    first: dict[Hashable, int] = {}
    stack = []
    for k, owner in enumerate(owners):
        if first.setdefault(owner, k) == k:
            stack.append(owner)
        elif stack[-1] != owner:
            return first[owner], first[stack[-1]], k, last[stack[-1]]
        if last[owner] == k:
            stack.pop()
    return None


def _used(rule: TupleRule) -> list[Variable]:
    return [part for parts in rule.components for part in parts if isinstance(part, Variable)]


def interleaved_variables(rule: TupleRule) -> tuple[Variable, ...]:
    """Return four variables that show a rule to be ill-nested, or none."""
    used = _used(rule)
    return tuple(used[k] for k in interleaving([rule.owners[variable][0] for variable in used]) or ())


def without_permutation(grammar: MCFG) -> tuple[MCFG, list[int]]:
    """Return a grammar in which each child's variables are used in their order, and each rule's original.

    A nonterminal gets a copy for each order in which its components are read.
    """
    grammar.check()
    numbers: dict[str, list[int]] = {}
    for number, rule in enumerate(grammar.rules):
        numbers.setdefault(rule.name, []).append(number)
    names = {(rule.name, tuple(range(len(rule.components)))): rule.name for rule in grammar.rules}
    namer, found = Namer(numbers), []
    pending: list[tuple[str, tuple[int, ...]]] = []
    seen, reached = set(pending), set[str]()

    def copies() -> Iterator[tuple[str, tuple[int, ...]]]:
        """Yield the copies that the start needs, then those of the nonterminals that it does not reach."""
        for root in [(grammar.start, (0,)), *names]:
            if root[0] not in reached:
                seen.add(root)
                pending.append(root)
            while pending:
                reached.add(pending[-1][0])
                yield pending.pop()

    for name, order in copies():
        for number in numbers[name]:
            written = grammar.rules[number]
            rule = evolve(written, components=[written.components[k] for k in order])
            children, ranks = [], {variable: k for k, variable in enumerate(_used(rule))}
            for child in rule.children:
                variables = sorted(child.variables, key=ranks.__getitem__)
                copy = child.name, tuple(map(child.variables.index, variables))
                if copy not in names:
                    names[copy] = namer.fresh(f"{child.name}_{''.join(str(k + 1) for k in copy[1])}")
                if copy not in seen:
                    seen.add(copy)
                    pending.append(copy)
                children.append(Child(names[copy], variables))
            found.append((number, evolve(rule, name=names[name, order], children=children)))
        if len(found) > len(grammar.rules) + MAX_COPIES:
            raise WrigError(f"putting the components in order takes more than {MAX_COPIES:,} copies of rules")
    found.sort(key=lambda entry: entry[0])
    return evolve(grammar, rules=[rule for _, rule in found]), [number for number, _ in found]


def ill_nested(grammar: MCFG) -> dict[int, tuple[Variable, ...]]:
    """Return the rules that are ill-nested once permutations are undone, each with four variables."""
    ordered, numbers = without_permutation(grammar)
    found = zip(numbers, map(interleaved_variables, ordered.rules), strict=True)
    return {number: variables for number, variables in found if variables}


def restricted(grammar: MCFG, well_nested: bool, max_dimension: int | None) -> MCFG:
    """Return the rules within the limits, with their probabilities as absolute weights. Z is then what is left."""
    chances, dropped = grammar.rule_probabilities(), ill_nested(grammar) if well_nested else {}
    kept = {
        number: chance
        for number, chance in chances.items()
        if number not in dropped and len(grammar.rules[number].components) <= (max_dimension or math.inf)
    }
    # A weight of 0 leaves every nonterminal defined.
    return grammar.reweighted({number: kept.get(number, Fraction(0)) for number in chances}, "absolute")


def ill_nested_fault(grammar: MCFG, number: int, variables: Sequence[Variable], hint: str) -> Fault:
    components = grammar.rules[number].components
    places = {
        p: ("rules", number, "components", k, j)
        for k, parts in enumerate(components)
        for j, p in enumerate(parts)
    }
    message = f"`{grammar.rules[number]}` is ill-nested: {', '.join(map(str, variables))} interleave"
    return Fault("ill-nested", message, hint, tuple(places[variable] for variable in variables))


def parsing_exponent(grammar: MCFG) -> int:
    """Return the power of a sentence's length that a chart parser needs for the rules as they stand."""
    return max(len(r.components) + len(r.owners) for r in grammar.rules)
