"""Factoring a rule's draws, so that grounding does not cost the product of all their ranges."""

from collections.abc import Sequence

from attrs import frozen

from formalisms.core.symbols import Variable


@frozen(eq=False)
class Scope:
    """One drawn variable, and the parts of a right side that wait for its value."""

    variable: Variable
    parts: tuple["int | Scope", ...]
    """Items, by position, and the scopes of further variables."""
    items: tuple[int, ...]
    """Every item within, at any depth."""
    inner: tuple[Variable, ...]
    """This scope's variable and those of the scopes within."""
    context: tuple[Variable, ...]
    """The variables from outside that the items within mention."""


def factor(
    mentions: Sequence[Sequence[Variable]], drawn: frozenset[Variable], order: Sequence[int]
) -> tuple[int | Scope, ...]:
    """Nest the items, taken in the given order, into scopes that each cover a stretch of them.

    `mentions` has each item's variables. A chain `A[x] B[x, y] C[y, z]` needs two variables at a time;
    only crossing, as in `A[x] B[y] C[x] D[y]`, makes a scope carry a variable past items that ignore it.
    """
    last = {variable: at for at, item in enumerate(order) for variable in mentions[item] if variable in drawn}
    parts: list[int | Scope] = []
    start = 0
    while start < len(order):
        pending = [variable for variable in mentions[order[start]] if variable in drawn]
        if not pending:
            parts.append(order[start])
            start += 1
            continue
        stop, at = start + 1, start
        while at < stop:
            stop = max([stop, *(last[v] + 1 for v in mentions[order[at]] if v in drawn)])
            at += 1
        variable = max(pending, key=last.__getitem__)
        items = tuple(order[start:stop])
        mentioned = list(dict.fromkeys(v for item in items for v in mentions[item]))
        inner = tuple(v for v in mentioned if v in drawn)
        context = tuple(v for v in mentioned if v not in drawn)
        parts.append(Scope(variable, factor(mentions, drawn - {variable}, items), items, inner, context))
        start = stop
    return tuple(parts)
