"""What the server knows of one open file, in offsets and without the protocol."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from formalisms.cftg.tag import TAG
from formalisms.core.arrays import log_sum_by
from formalisms.core.errors import GrammarError, WrigError
from formalisms.rig.grammar import WRIG
from formalisms.rig.sorts import infer_sorts
from grammar_lang.diagnostics import Diagnostic, Location
from grammar_lang.formats import format_of, parse_as
from grammar_lang.lint.linter import Linter
from grammar_lang.semantics.compiler import compile_module
from grammar_lang.semantics.occurrences import Entity, Occurrence
from grammar_lang.source import Source, Span, normal
from grammar_lang.syntax.memo import Memo
from grammar_lang.syntax.parser import parse
from grammar_lang.syntax.words import number_text, quoted_name

MAX_LIVE_RULES = 100_000
"""How much is grounded while someone types. `check` goes further."""
_SUGGESTED = re.compile(r"did you mean `(.+?)`\?")


class Document:
    def __init__(self, source: Source, memo: Memo) -> None:
        self.source = source
        module = parse(source, memo=memo) if format_of(source) == "wrig" else parse_as(source)
        self.compiled = compile_module(module)
        self._linter = Linter(self.compiled, limit=MAX_LIVE_RULES)
        self.diagnostics = [each for each in self._linter.run() if each.code != "too-large"]

    def at(self, offset: int) -> Occurrence | None:
        own = (each for each in self.compiled.occurrences if each.location.source is self.source)
        return next(
            (each for each in own if each.location.span.start <= offset <= each.location.span.end), None
        )

    def places(self, entity: Entity, definitions: bool, uses: bool) -> list[Location]:
        wanted = (each for each in self.compiled.occurrences if (definitions if each.defines else uses))
        return [each.location for each in wanted if each.entity == entity]

    def renamed(self, entity: Entity, name: str) -> tuple[list[Location], str]:
        """Return where to write a new name, and how it is spelled. A name that is taken is refused."""
        name = normal(name.strip().strip("`"))
        for other in {each.entity for each in self.compiled.occurrences if each.entity.name == name} - {
            entity
        }:
            same_space = other[::2] == entity[::2] or {other.kind, entity.kind} == {"variable", "value"}
            if same_space or (entity.kind == "variable" and self.compiled.modules[0].syntax == "cftg"):
                raise WrigError(f"`{name}` is already a {other.kind}")
        if not name or any(module.foreign for module in self.compiled.modules):
            raise WrigError("only a name in `.wrig` files can be renamed, and not to nothing")
        return self.places(entity, True, True), quoted_name(name)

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
        for number, (lhs, count) in enumerate(self._counts):
            source, node = self.compiled.origins.node(("rules", number))
            if source is self.source and node.span.start <= offset <= node.span.end:
                share = (
                    f"probability {count / total:.4g}, " if 0 < (total := self._total(lhs)) < math.inf else ""
                )
                yield f"this rule: {share}expected count {count:.4g} a sentence"
