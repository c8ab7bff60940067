"""Following `use` statements."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from formalisms.core.errors import WrigError, suggestion
from grammar_lang.bundled import bundled, libraries
from grammar_lang.diagnostics import Diagnostic, Location
from grammar_lang.formats import parse_as
from grammar_lang.source import Source, read_source
from grammar_lang.syntax import ast


def read_named_file(source: Source, node: ast.String, encoding: str | None) -> Source | Diagnostic:
    """Read the file that a string in a grammar names, or say why not."""
    path, location = source.folder / node.text, Location(source, node.span)
    try:
        if path.is_file():
            return read_source(path, encoding)
    except (WrigError, OSError) as error:
        return Diagnostic("unreadable-file", str(error), "mend that file", location)
    return Diagnostic("missing-file", f"there is no file {path}", "a path is relative to this file", location)


def _used(
    source: Source, use: ast.Use, encoding: str | None, opened: Mapping[Path, Source]
) -> Source | Diagnostic:
    if isinstance(use.target, ast.String):
        with suppress(ValueError, OSError, RuntimeError):  # A name that is no path is reported below.
            if found := opened.get((source.folder / use.target.text).resolve()):
                return found
        return read_named_file(source, use.target, encoding)
    name, known = (
        use.target.name,
        {stem.replace("-", "_"): path for stem, path in (bundled() | libraries()).items()},
    )
    if path := known.get(name.replace("-", "_")):
        return read_source(path)
    hint = suggestion(name, known, "a file's name goes in quotes")
    return Diagnostic(
        "missing-file", f"no bundled library is named `{name}`", hint, Location(source, use.target.span)
    )


def _uses(module: ast.Module) -> Iterator[ast.Use]:
    return (statement for statement in module.statements if isinstance(statement, ast.Use))


def with_uses(
    main: ast.Module, encoding: str | None, opened: Mapping[Path, Source]
) -> tuple[list[ast.Module], list[Diagnostic]]:
    """Return a module and then those that it uses, each once, depth first."""
    modules, diagnostics = [main], []
    path = Path(main.source.name).resolve()
    seen, stack = {path}, [(main.source, path, _uses(main))]
    while stack:
        source, _, uses = stack[-1]
        if (use := next(uses, None)) is None:
            stack.pop()
        elif isinstance(used := _used(source, use, encoding, opened), Diagnostic):
            diagnostics.append(used)
        elif (path := Path(used.name).resolve()) not in seen:
            seen.add(path)
            modules.append(parse_as(used, syntax=main.syntax))
            stack.append((used, path, _uses(modules[-1])))
        elif any(path == above for _, above, _ in stack):
            message, hint = (
                f"{used.name} is already using this file",
                "remove this line; a file is taken in once",
            )
            diagnostics.append(
                Diagnostic("cyclic-use", message, hint, Location(source, use.span), (), "warning")
            )
    return modules, diagnostics
