"""Substitutions and matching (Hopkins 2022)."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from typing import TypeVar

from attrs import evolve

from formalisms.core.symbols import ANY, Index, Indexed, Terminal, Variable
from formalisms.rig.rules import Draw, Rule

Substitution = Mapping[Variable, Index]
"""A partial map from variables to indices."""

_Target = TypeVar("_Target", bound=Indexed | Terminal)


def substitute(substitution: Substitution, symbol: _Target) -> _Target:
    """Replace the bound variables of a symbol or key. All else stays."""
    if not isinstance(symbol, Indexed):
        return symbol
    terms = (substitution.get(t, t) if isinstance(t, Variable) else t for t in symbol.indices)
    return symbol.with_indices(terms)


def substitute_rule(substitution: Substitution, rule: Rule) -> Rule:
    """Replace the bound variables throughout a rule. A bound z-variable is no longer drawn.

    The rule's own weight stays; `WRIG.weight` gives the weight of a ground rule.
    """
    return evolve(
        rule,
        lhs=substitute(substitution, rule.lhs),
        items=[substitute(substitution, item) for item in rule.items],
        draws=[
            Draw(draw.variable, substitute(substitution, draw.key))
            for draw in rule.draws
            if draw.variable not in substitution
        ],
    )


def compose(first: Substitution, second: Substitution) -> Substitution:
    """Return the substitution that has the effect of `first` and then `second`."""
    return {**second, **first}


def match(pattern: Indexed, ground: Indexed) -> Substitution | None:
    """Return the least substitution that takes the pattern to the ground symbol, or None."""
    if not ground.is_ground:
        raise ValueError(f"{ground} is not ground")
    if pattern.signature != ground.signature:
        return None
    found: dict[Variable, Index] = {}
    for term, index in zip(pattern.indices, ground.indices, strict=True):
        assert isinstance(index, Index)
        expected = found.setdefault(term, index) if isinstance(term, Variable) else term
        if expected is not ANY and expected != index:
            return None
    return found


def total_substitutions(variables: Iterable[Variable], indices: Iterable[Index]) -> Iterator[Substitution]:
    """Yield every map from the variables into the indices."""
    variables = tuple(variables)
    for values in product(indices, repeat=len(variables)):
        yield dict(zip(variables, values, strict=True))


def name_wildcards(rule: Rule) -> Rule:
    """Return the same rule with a variable of its own for each `_` on the left side."""
    prefix = "_" * (1 + max((len(variable.name) for variable in rule.variables), default=0))
    terms = (Variable(f"{prefix}{k}") if term is ANY else term for k, term in enumerate(rule.lhs.indices))
    return evolve(rule, lhs=rule.lhs.with_indices(terms))


def ground_rules(rule: Rule, indices: Iterable[Index]) -> Iterator[Rule]:
    """Yield the ground rule of each total substitution over an index set."""
    rule = name_wildcards(rule)
    for substitution in total_substitutions(rule.variables, indices):
        yield substitute_rule(substitution, rule)
