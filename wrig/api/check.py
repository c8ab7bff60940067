"""Validating and linting."""

from collections.abc import Iterable
from pathlib import Path
from typing import Unpack

from attrs import evolve

from formalisms.core.errors import OptionError
from grammar_lang.diagnostics import Diagnostic, Location
from grammar_lang.formats import SUFFIXES
from grammar_lang.lint.linter import Linter
from grammar_lang.semantics.compiler import Compiled
from grammar_lang.source import STDIN, ReadError, Source, Span, read_source
from wrig.api.collector import paused_collector
from wrig.api.files import grammar_files, rewrite
from wrig.api.grammar import Grammar, Settings, compiled_from, switch_names
from wrig.corpus.reading import File

_MOST_ROUNDS = 20


def fixed_text(source: Source, diagnostics: Iterable[Diagnostic]) -> str:
    """Return a source's text with the safe fixes made."""
    parts, end = [], 0
    for each in diagnostics:
        if each.fix is not None and each.location.source is source and each.location.span.start >= end:
            parts += [source.text[end : each.location.span.start], each.fix]
            end = each.location.span.end
    return "".join([*parts, source.text[end:]])


def _compiled(source: Source, fix: bool, settings: Settings) -> Compiled:
    compiled = compiled_from(current := source, settings)
    for _ in range(_MOST_ROUNDS if fix else 0):
        if (text := fixed_text(current, compiled.diagnostics)) == current.text:
            break
        compiled = compiled_from(current := evolve(source, text=text), settings)
    if current is not source:
        rewrite(source, current.text, settings.get("encoding"))
    return compiled


def _unreadable(error: ReadError) -> Diagnostic:
    location = Location(Source(error.name, "\n" * (error.line - 1)), Span(error.line - 1, error.line - 1))
    return Diagnostic("unreadable-file", error.cause, error.hint, location)


@paused_collector()
def check(*grammars: File | Grammar, fix: bool = False, **settings: Unpack[Settings]) -> list[Diagnostic]:
    """Return every finding about some files, folders or loaded grammars. `fix` first makes the safe fixes.

    Without `on`, every setting of the switches is checked. A file that another in its folder uses is checked
    as part of that one.
    """
    paths = [grammar for grammar in grammars if not isinstance(grammar, Grammar)]
    loaded = [grammar.compiled for grammar in grammars if isinstance(grammar, Grammar)]
    if (fix and STDIN in paths) or None in loaded:
        raise OptionError("only a grammar that was read from text can be checked, and only a file fixed")
    found, units = list[Diagnostic](), [(compiled, False) for compiled in loaded if compiled]
    for path, in_folder in grammar_files(paths, SUFFIXES):
        try:
            units.append((_compiled(read_source(path, settings.get("encoding")), fix, settings), in_folder))
        except ReadError as error:
            found.append(_unreadable(error))
    covered = set[Path]()
    for compiled, in_folder in sorted(units, key=lambda unit: -len(unit[0].modules)):
        if not in_folder or Path(compiled.origins.main.name).resolve() not in covered:
            covered.update(Path(module.source.name).resolve() for module in compiled.modules)
            found += Linter(compiled, switch_names(settings.get("on"))).run()
    unique = {(each.file, each.location.span, each.code, each.message): each for each in found}
    return sorted(unique.values(), key=lambda each: each.file)
