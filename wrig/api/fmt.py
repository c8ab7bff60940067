"""Formatting."""

from contextlib import suppress

from attrs import frozen

from formalisms.core.errors import OptionError
from grammar_lang.diagnostics import Diagnostic, SourceError
from grammar_lang.formats import format_of
from grammar_lang.frozen_file import is_frozen
from grammar_lang.source import STDIN, Source, read_source
from grammar_lang.syntax.formatter import formatted
from wrig.api.collector import paused_collector
from wrig.api.files import grammar_files, rewrite
from wrig.corpus.reading import File


@frozen
class Formatted:
    file: str
    text: str
    changed: bool


def _formatted(source: Source) -> str:
    """A file without a header may be one that a tree or tuple grammar uses."""
    if is_frozen(source):
        return source.text
    try:
        return formatted(source)
    except SourceError:
        for syntax in ("cftg", "mcfg", "tag"):
            with suppress(SourceError):
                return formatted(source, syntax)
        raise


def fmt(*paths: File, check: bool = False, encoding: str | None = None) -> list[Formatted]:
    """Lay out `.wrig` files, or those in folders, and unless `check` is set rewrite those that change.

    If any has a syntax error, none is rewritten.
    """
    done, errors = [], list[Diagnostic]()
    for path, _ in grammar_files(paths, [".wrig"]):
        if not is_frozen(source := read_source(path, encoding)) and format_of(source) != "wrig":
            raise OptionError(
                f"{path} is another tool's file; `convert --to wrig` makes a `.wrig` file of it"
            )
        try:
            with paused_collector():
                done.append((path, source, _formatted(source)))
        except SourceError as error:
            errors += error.diagnostics
    if errors:
        raise SourceError(*errors)
    for path, source, text in done:
        if text != source.text and not check and path != STDIN:
            rewrite(source, text, encoding)
    return [Formatted(path, text, text != source.text) for path, source, text in done]
