"""Declarations and draws that nothing uses."""

from collections.abc import Iterator
from itertools import takewhile

from formalisms.core.errors import Fault
from formalisms.rig.grammar import WRIG
from grammar_lang.diagnostics import Diagnostic, Location
from grammar_lang.semantics.compiler import Compiled
from grammar_lang.semantics.occurrences import Entity
from grammar_lang.syntax import ast

_KINDS = "feature", "switch", "param", "distribution", "stems"
_DECLARATIONS = ast.Feature | ast.Switch | ast.Param | ast.Dist | ast.Stems


def unused_names(compiled: Compiled) -> Iterator[Diagnostic]:
    """A used file may well offer more than is needed, so only the file's own names are reported."""
    if compiled.modules[0].foreign:
        return
    unused: dict[Entity, Location] = {}
    for entity, location, defines in compiled.occurrences.of(lambda each: each.kind in _KINDS, _DECLARATIONS):
        if defines and location.source is compiled.origins.main:
            unused.setdefault(entity, location)
    feature_of = compiled.grammar.feature_of if isinstance(compiled.grammar, WRIG) else {}
    for entity, defines in takewhile(lambda _: unused, compiled.occurrences.entities()):
        if not defines:
            unused.pop(Entity("feature", feature_of[entity.name]) if entity.kind == "value" else entity, None)
    for entity, location in unused.items():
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
