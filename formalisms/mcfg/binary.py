"""Binarising a well-nested grammar by concatenation and wrapping (Gomez-Rodriguez et al. 2010)."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise

from attrs import evolve

from formalisms.core.errors import GrammarError
from formalisms.core.names import Namer
from formalisms.core.symbols import Terminal, Variable
from formalisms.mcfg.grammar import MCFG, Child, Part, TupleRule, child_variables
from formalisms.mcfg.nesting import ill_nested, ill_nested_fault, without_permutation

Sequenced = list[Part | None]
"""A left side as one sequence, with None between its components."""


def sequenced(rule: TupleRule) -> Sequenced:
    return [part for parts in rule.components for part in (None, *parts) if part != Terminal("")][1:]


def _components(sequence: Sequenced) -> list[list[Part]]:
    components: list[list[Part]] = [[]]
    for part in sequence:
        if part is None:
            components.append([])
        else:
            components[-1].append(part)
    return components


def well_nested(grammar: MCFG, purpose: str) -> MCFG:
    """Return the grammar without permutations, or raise with the rules that are ill-nested."""
    hint = f"only a well-nested grammar {purpose}; `reduce --well-nested` leaves such rules out"
    if faults := [ill_nested_fault(grammar, *entry, hint) for entry in ill_nested(grammar).items()]:
        raise GrammarError(*faults)
    return without_permutation(grammar)[0]


def binarised(grammar: MCFG) -> MCFG:
    """Return a grammar of no greater dimension, whose rules concatenate or wrap at most two children."""
    grammar = well_nested(grammar, "can be binarised by concatenation and wrapping")
    namer = Namer(rule.name for rule in grammar.rules)
    return evolve(grammar, rules=[piece for rule in grammar.rules for piece in _split(rule, namer)])


def _split(rule: TupleRule, namer: Namer) -> list[TupleRule]:
    pending, found = [(rule.name, sequenced(rule), rule.weight)], []
    for name, sequence, weight in pending:
        owners = list(dict.fromkeys(rule.owners[p][0] for p in sequence if isinstance(p, Variable)))
        if len(owners) < 2:
            found.append(TupleRule(name, _components(sequence), [rule.children[k] for k in owners], weight))
            continue
        first, second, gap = _halves(rule, sequence)
        children, sides = list[Child](), []
        for half in (first, second):
            if not any(isinstance(part, Variable) for part in half):
                sides.append(half)
                continue
            variables = child_variables(len(children), half.count(None) + 1)
            lone = rule.children[rule.owners[half[0]][0]] if isinstance(half[0], Variable) else None
            if lone and half == _apart(lone.variables):
                children.append(Child(lone.name, variables))
            else:
                children.append(Child(namer.fresh(f"{rule.name}_part"), variables))
                pending.append((children[-1].name, half, Fraction(1)))
            sides.append(_apart(variables))
        outer, inner = sides
        joined = outer + inner if gap is None else [*outer[: 2 * gap + 1], *inner, *outer[2 * gap + 2 :]]
        found.append(TupleRule(name, _components(joined), children, weight))
    return found


def _apart(variables: Sequence[Variable]) -> Sequenced:
    parts: Sequenced = [part for variable in variables for part in (None, variable)]
    return parts[1:]


def _halves(rule: TupleRule, sequence: Sequenced) -> tuple[Sequenced, Sequenced, int | None]:
    """Return two sequences to concatenate, or an outer and an inner one and the gap to wrap at."""
    start = next(k for k, part in enumerate(sequence) if isinstance(part, Variable))
    if start:
        return sequence[:start], sequence[start:], None
    assert isinstance(sequence[0], Variable)
    places = [sequence.index(variable) for variable in rule.children[rule.owners[sequence[0]][0]].variables]
    if places[-1] + 1 < len(sequence):
        return sequence[: places[-1] + 1], sequence[places[-1] + 1 :], None
    stretches = [(low + 1, high) for low, high in pairwise(places) if sequence[low + 1 : high] != [None]]
    # Taking a stretch with a gap in it first is what keeps the dimension from growing.
    low, high = max(stretches, key=lambda stretch: None in sequence[stretch[0] : stretch[1]])
    return [*sequence[:low], None, *sequence[high:]], sequence[low:high], sequence[:low].count(None)
