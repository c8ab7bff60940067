"""From a source to a checked grammar, with all of its errors."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cached_property, partial
from pathlib import Path

from attrs import frozen

from formalisms.cftg.grammar import CFTG
from formalisms.cftg.tag import TAG
from formalisms.core.errors import Fault, GrammarError, suggestion
from formalisms.core.names import Defined
from formalisms.core.numbers import Number
from formalisms.core.symbols import Nonterminal, Signature
from formalisms.mcfg.grammar import MCFG
from formalisms.rig import validation
from formalisms.rig.grammar import WRIG
from formalisms.rig.sorts import infer_sorts
from formalisms.wcfg.grammar import as_wcfg
from grammar_lang.diagnostics import Diagnostic, Location
from grammar_lang.ignoring import without_ignored
from grammar_lang.semantics.modules import with_uses
from grammar_lang.semantics.occurrences import Occurrences
from grammar_lang.semantics.origins import Origins
from grammar_lang.semantics.scope import Scope
from grammar_lang.semantics.tree_lowering import TreeLowering
from grammar_lang.source import Source, Span, normal
from grammar_lang.syntax import ast

KINDS = ("wcfg", "wrig", "cftg", "mcfg", "tag")
Model = WRIG | CFTG | MCFG | TAG
_MISSES = ("undefined-", "wrong-arity", "unbound-variable", "uncovered-key")
"""The codes of faults that a statement or a file that could not be read may be the true cause of."""


@frozen(eq=False)
class Compiled:
    """The grammar means nothing if any diagnostic is an error."""

    grammar: Model
    name: str | None
    params: Mapping[str, Fraction]
    modules: Sequence[ast.Module]
    origins: Origins
    diagnostics: Sequence[Diagnostic]
    with_params: Callable[[Mapping[str, Number | str]], "Compiled"]
    """Compiles the same statements again."""

    @cached_property
    def occurrences(self) -> Occurrences:
        return Occurrences(self.modules)


def weighted(model: Model) -> WRIG:
    """Return the grammar of a model's derivations."""
    return model if isinstance(model, WRIG) else (model.cftg if isinstance(model, TAG) else model).skeleton


def compile_module(
    module: ast.Module,
    params: Mapping[str, Number | str] | None = None,
    encoding: str | None = None,
    speaks: bool = False,
    opened: Mapping[Path, Source] | None = None,
) -> Compiled:
    """Resolve, lower and check. If it `speaks`, a voicebox from Python takes what no rule rewrites.

    `opened` has the texts, by their resolved paths, to use in place of those on disk.
    """
    return _compile(*with_uses(module, encoding, opened or {}), encoding, speaks, params or {})


def _compile(
    modules: Sequence[ast.Module],
    unusable: Sequence[Diagnostic],
    encoding: str | None,
    speaks: bool,
    params: Mapping[str, Number | str],
) -> Compiled:
    scope = Scope(modules, params)
    lowering = TreeLowering(scope, encoding)
    header = lowering.single(ast.Header, "grammar", "ignored")
    kind = header.kind.name if header and header.kind else None
    if header and header.kind and kind not in KINDS:
        hint = suggestion(header.kind.name, KINDS, f"the kinds are {', '.join(KINDS)}")
        scope.report("unknown-kind", f"`{kind}` is not a kind of grammar", hint, header.kind)
    origins = lowering.origins
    grammar: Model
    if modules[0].syntax == "indexed":
        grammar, faults = _checked(lowering.grammar(), kind)
        found = [*map(origins.diagnostic, faults), *(() if speaks else _undefined(grammar, origins, scope))]
    else:
        grammar = lowering.of_kind(modules[0].syntax)
        own = grammar.faults() if isinstance(grammar, TAG) else grammar.all_faults
        found = list(map(origins.diagnostic, own)) if grammar.rules else []
        if isinstance(grammar, CFTG) and not found:
            hint = "it works as it is, but no TAG may have its trees"
            found = [origins.diagnostic(fault, "warning") for fault in grammar.unfooted(hint)]
    if _start_is_unsure(modules[0]):
        found = [diagnostic for diagnostic in found if diagnostic.location != origins.location(("start",))]
    lacks_file = any(problem.severity == "error" for problem in unusable) or any(
        broken.keyword == "use" for broken in scope.each(ast.Broken)
    )
    diagnostics = [*(d for module in modules for d in module.diagnostics), *unusable]
    for diagnostic in [*scope.diagnostics, *found]:
        excused = lacks_file or _subject(diagnostic) in scope.unsure
        if not (excused and diagnostic.code.startswith(_MISSES)):
            diagnostics.append(diagnostic)
    if not grammar.rules and not (isinstance(grammar, WRIG) and grammar.start.name) and not diagnostics:
        hint = 'a rule looks like `S -> "hello" NAME`'
        diagnostics.append(
            Diagnostic("no-rules", "the grammar has no rules", hint, Location(origins.main, Span(0, 0)))
        )
    name = header.name.name if header else None
    diagnostics = without_ignored(diagnostics, modules)
    again = partial(_compile, modules, unusable, encoding, speaks)
    return Compiled(grammar, name, scope.params, modules, origins, in_order(diagnostics, modules), again)


def _checked(grammar: WRIG, kind: str | None) -> tuple[WRIG, list[Fault]]:
    """Return the grammar as a WCFG if it is one, and its faults."""
    wrong_kind: Sequence[Fault] = ()
    if kind == "wcfg" or (kind != "wrig" and not grammar.rules.indexed):
        try:
            grammar = as_wcfg(grammar)
        except GrammarError as error:
            wrong_kind = error.faults
    faults = validation.faults(grammar)
    try:
        infer_sorts(grammar)
    except GrammarError as error:
        faults += error.faults
    return grammar, [*faults, *wrong_kind]


def _start_is_unsure(module: ast.Module) -> bool:
    return any(isinstance(s, ast.Broken) and s.keyword in ("", "start") for s in module.statements)


def _subject(diagnostic: Diagnostic) -> str:
    """Return the name that a diagnostic's span begins with."""
    return normal(re.split(r"[\[(]", diagnostic.location.text)[0].strip().strip("`"))


def in_order(diagnostics: Sequence[Diagnostic], modules: Sequence[ast.Module]) -> list[Diagnostic]:
    """Sort by file and position, and keep the first error about each span."""
    ranks = {module.source: rank for rank, module in enumerate(modules)}
    firsts: dict[object, Diagnostic] = {}
    for diagnostic in diagnostics:
        firsts.setdefault(
            (diagnostic.location, diagnostic.severity == "error" or diagnostic.code), diagnostic
        )
    return sorted(firsts.values(), key=lambda d: (ranks[d.location.source], d.location.span))


def _undefined(grammar: WRIG, origins: Origins, scope: Scope) -> Iterator[Diagnostic]:
    """Report each nonterminal that has no rule or voice once, with all of its uses."""
    defined = grammar.defined
    uses: dict[Signature, list[tuple[str | int, ...]]] = {}
    if grammar.start.name and grammar.start.signature not in defined:
        uses[grammar.start.signature] = [("start",)]
    missing = {name for name, _ in set(grammar.rules.called) - defined}
    for number, rule in enumerate(grammar.rules if missing else ()):
        for k, item in enumerate(rule.items):
            if isinstance(item, Nonterminal) and item.name in missing and item.signature not in defined:
                uses.setdefault(item.signature, []).append(("rules", number, "items", k))
    if not uses:
        return
    foreign = {module.source for module in scope.modules if module.foreign}
    names = Defined(defined | {(name, 0) for name in scope.unsure})
    for signature, places in uses.items():
        name = signature[0]
        if places[0] != ("start",) and all(origins.source(place) in foreign for place in places):
            message = f"the nonterminal `{name}` is not defined, so the rules that use it are dead ends"
            yield origins.diagnostic(
                Fault("undefined-nonterminal", message, "give it a rule", (places[0],)), "warning"
            )
        else:
            fix = f'give it a rule, or write "{name}" for a terminal'
            yield origins.diagnostic(names.missing(signature, "nonterminal", fix, *places))
