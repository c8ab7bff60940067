"""Declarations and draws that nothing uses."""

from collections.abc import Iterator

from formalisms.core.errors import Fault
from formalisms.rig.grammar import WRIG
from grammar_lang.diagnostics import Diagnostic
from grammar_lang.semantics.compiler import Compiled
from grammar_lang.semantics.occurrences import Entity


def unused_names(compiled: Compiled) -> Iterator[Diagnostic]:
    """A used file may well offer more than is needed, so only the file's own names are reported."""
    if compiled.modules[0].foreign:
        return
    found = compiled.occurrences
    used = {each.entity for each in found if not each.defines}
    if isinstance(compiled.grammar, WRIG):
        feature_of = compiled.grammar.feature_of
        used |= {Entity("feature", feature_of[each.name]) for each in used if each.kind == "value"}
    for entity, location, defines in found:
        declared = defines and entity.kind in ("feature", "switch", "param", "distribution", "stems")
        if declared and entity not in used and location.source is compiled.origins.main:
            used.add(entity)
            message = f"nothing uses the {entity.kind} `{entity.name}`"
            yield Diagnostic("unused-name", message, "use it, or remove it", location, severity="warning")


def unused_draws(grammar: WRIG) -> Iterator[Fault]:
    for number, rule in enumerate(grammar.rules):
        for k, draw in enumerate(rule.draws):
            if all(draw.variable not in item.indices for item in rule.nonterminals):
                message, hint = (
                    f"`{draw.variable}` is drawn, but no item has it",
                    "pass it to an item, or remove it",
                )
                yield Fault("unused-draw", message, hint, (("rules", number, "draws", k),))
