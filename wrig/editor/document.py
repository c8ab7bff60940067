"""What the server knows of one open file, in offsets and without the protocol."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from formalisms.cftg.tag import TAG
from formalisms.core.arrays import log_sum_by
from formalisms.core.errors import GrammarError, WrigError
from formalisms.rig.grammar import WRIG
from formalisms.rig.sorts import infer_sorts
from grammar_lang.bundled import bundled, libraries
from grammar_lang.diagnostics import Diagnostic, Location
from grammar_lang.formats import parse_as
from grammar_lang.frozen_file import is_frozen
from grammar_lang.lint.linter import Linter
from grammar_lang.semantics.compiler import compile_module
from grammar_lang.semantics.occurrences import Entity, Occurrence
from grammar_lang.source import Source, Span, normal
from grammar_lang.syntax import ast
from grammar_lang.syntax.words import number_text, quoted_name

MAX_LIVE_RULES = 100_000
"""How much is grounded while someone types. `check` goes further."""
_SUGGESTED = re.compile(r"did you mean `(.+?)`\?")


_RIVALS = {"variable", "value"}, {"feature", "value"}
"""Kinds of name that can stand in the same place."""


class Document:
    def __init__(self, source: Source, opened: Mapping[Path, Source] | None = None) -> None:
        """`opened` has the texts of the files that are open. A frozen language is JSON, with nothing to show."""
        self.source, frozen = source, is_frozen(source)
        self.compiled = compile_module(ast.Module(source, ()) if frozen else parse_as(source), opened=opened)
        self._linter = Linter(self.compiled, limit=MAX_LIVE_RULES)
        self.diagnostics = [] if frozen else [each for each in self._linter.run() if each.code != "too-large"]

    def depends_on(self, path: Path) -> bool:
        """Return whether a file is used, or may be the one that is missing."""
        used = (Path(module.source.name).resolve() for module in self.compiled.modules[1:])
        return path in used or any(
            each.code in ("missing-file", "unreadable-file") for each in self.diagnostics
        )

    def _statements_at(self, offset: int) -> Iterator[ast.Statement]:
        return (s for s in self.compiled.modules[0].statements if s.span.start <= offset <= s.span.end)

    def at(self, offset: int) -> Occurrence | None:
        for statement in self._statements_at(offset):
            for each in self.compiled.occurrences.within(self.compiled.modules[0], statement):
                if each.location.span.start <= offset <= each.location.span.end:
                    return each
        return None

    def places(self, entity: Entity, definitions: bool, uses: bool) -> list[Location]:
        found = self.compiled.occurrences.of(lambda other: other == entity)
        return [each.location for each in found if (definitions if each.defines else uses)]

    def renamed(self, entity: Entity, name: str) -> tuple[list[Location], str]:
        """Return where to write a new name, and how it is spelled. What would change the grammar is refused."""
        name, modules, places = normal(name.strip()), self.compiled.modules, self.places(entity, True, True)
        if len(name) > 1 and name[0] == name[-1] == "`":
            name = name[1:-1].replace("``", "`")
        if not name or not name.isprintable() or (entity.kind == "tree" and name in ("NA", "OA")):
            raise WrigError(f"{name!r} cannot be a {entity.kind}'s name")
        if any(isinstance(statement, ast.Broken) for module in modules for statement in module.statements):
            raise WrigError("mend the syntax errors first, since they may hide some uses of the name")
        fixed = {path.resolve() for path in (bundled() | libraries()).values()}
        touched = {place.source for place in places}
        for module in (module for module in modules if module.source in touched):
            path = Path(module.source.name)
            if (
                module.foreign
                or path.suffix == ".gz"
                or (module is not modules[0] and path.resolve() in fixed)
            ):
                raise WrigError(
                    f"`{entity.name}` is also in {path.name}, which is not a `.wrig` file of yours"
                )
        rivals = [*_RIVALS, {"variable", "nonterminal"}] if modules[0].syntax == "cftg" else _RIVALS
        for other, _ in self.compiled.occurrences.entities():
            clashes = other[::2] == entity[::2] or {other.kind, entity.kind} in rivals
            if other.name == name and other != entity and clashes:
                raise WrigError(f"`{name}` is already a {other.kind}")
        return places, quoted_name(name)

    def fixes(self, diagnostic: Diagnostic) -> Iterator[tuple[Span, str]]:
        """Yield the safe fix, or the name that the hint suggests."""
        if diagnostic.fix is not None:
            yield diagnostic.location.span, diagnostic.fix
        elif (meant := _SUGGESTED.match(diagnostic.hint)) and (
            found := self.at(diagnostic.location.span.start)
        ):
            yield found.location.span, quoted_name(meant[1])

    def hover(self, offset: int) -> str:
        found = self.at(offset)
        return "\n\n".join([*(self._about(found.entity) if found else ()), *self._about_rule(offset)])

    @cached_property
    def _counts(self) -> list[tuple[tuple[str, int], float]]:
        """Each rule's left side and expected count, if they are known."""
        setting = self._linter.solved
        if setting is None or setting.backbone.dynamic or isinstance(self.compiled.grammar, TAG):
            return []
        rules, origin = setting.backbone.grammar.rules, setting.backbone.origin
        logs = log_sum_by(origin[origin >= 0], setting.log_uses[origin >= 0], len(rules)).tolist()
        return [
            (rule.lhs.signature, math.inf if log > 700 else math.exp(log))
            for rule, log in zip(rules, logs, strict=True)
        ]

    def _total(self, signature: object) -> float:
        return sum(count for lhs, count in self._counts if lhs == signature)

    def _about(self, entity: Entity) -> Iterator[str]:
        grammar, (kind, name, scope) = self.compiled.grammar, entity
        yield f"{kind} `{name}`"
        if kind == "param" and name in self.compiled.params:
            yield f"= {number_text(self.compiled.params[name])}"
        if kind == "nonterminal" and (total := self._total((name, scope))):
            yield f"expected count: {total:.4g} a sentence"
        if isinstance(grammar, WRIG):
            if (
                feature := grammar.feature_of.get(name)
                if kind == "value"
                else name
                if kind == "feature"
                else None
            ):
                yield f"`{feature} = {' | '.join(grammar.features.get(feature, ()))}`"
            with suppress(GrammarError):
                sorts = infer_sorts(grammar)
                if kind == "nonterminal" and isinstance(scope, int):
                    yield from (
                        f"index {k}: {d.sort}"
                        for k, d in enumerate(sorts.positions.get((name, scope), ()), 1)
                    )
                rows = zip(grammar.distributions, sorts.rows, strict=True) if kind == "distribution" else ()
                yield from dict.fromkeys(
                    f"gives {sort}" for row, sort in rows if row.key.signature == (name, scope)
                )

    def _about_rule(self, offset: int) -> Iterator[str]:
        origins, here = self.compiled.origins, set(map(id, self._statements_at(offset)))
        spans = zip(origins.statements, pairwise(origins.rule_starts), strict=True)
        numbers = [n for (_, statement), span in spans if id(statement) in here for n in range(*span)]
        for number in numbers if self._counts else ():
            (lhs, count), (_, node) = self._counts[number], origins.node(("rules", number))
            if node.span.start <= offset <= node.span.end:
                share = (
                    f"probability {count / total:.4g}, " if 0 < (total := self._total(lhs)) < math.inf else ""
                )
                yield f"this rule: {share}expected count {count:.4g} a sentence"
