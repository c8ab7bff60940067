"""Rules and rows that repeat earlier ones."""

from collections.abc import Iterator, Mapping

from formalisms.cftg.grammar import CFTG
from formalisms.cftg.tag import TAG
from formalisms.core.errors import Fault
from formalisms.core.symbols import ANY, Signature, Variable
from formalisms.mcfg.grammar import MCFG
from formalisms.rig.grammar import WRIG
from formalisms.rig.patterns import PatternIndex, is_instance
from grammar_lang.semantics.compiler import Model


def _identities(model: Model) -> Iterator[object]:
    """Yield each rule without its weight."""
    match model:
        case WRIG():
            return ((r.lhs, r.items, r.draws, r.labels, r.flips, r.conditions) for r in model.rules)
        case CFTG():
            return ((r.name, r.variables, r.rhs) for r in model.rules)
        case MCFG():
            return ((r.name, r.components, r.children) for r in model.rules)
        case TAG():
            return ((r.auxiliary, r.category, r.tree) for r in model.rules)


def duplicate_rules(model: Model) -> Iterator[Fault]:
    firsts: dict[object, int] = {}
    for number, identity in enumerate(_identities(model)):
        if (first := firsts.setdefault(identity, number)) != number:
            message, hint = (
                "this rule repeats another, so their weights add up",
                "write it once, with the total weight",
            )
            yield Fault("duplicate-rule", message, hint, (("rules", number), ("rules", first)))


def _shadowed(families: Mapping[Signature, PatternIndex], table: str, part: str) -> Iterator[Fault]:
    for family in families.values():
        for number, pattern in family.patterns.items():
            query = tuple(Variable(f"_ {k}") if term is ANY else term for k, term in enumerate(pattern))
            # A variable equals no constant and only itself, so matching treats it as any value at all.
            first = next(row for row in family.matches(query) if is_instance(query, family.patterns[row]))
            if first < number:
                message, hint = (
                    "an earlier row matches all that this one does",
                    "put the more special row first",
                )
                yield Fault("shadowed-row", message, hint, ((table, number, part), (table, first, part)))


def shadowed_rows(grammar: WRIG) -> Iterator[Fault]:
    yield from _shadowed(grammar.table.families, "distributions", "key")
    yield from _shadowed(grammar.voice_index, "voices", "pattern")
