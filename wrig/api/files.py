"""Finding the grammar files that a command is pointed at, and rewriting them in place."""

from collections.abc import Collection, Iterable, Iterator
from os import fspath
from pathlib import Path

from formalisms.core.errors import WrigError
from grammar_lang.formats import suffix_of
from grammar_lang.source import Source
from wrig.corpus.reading import File
from wrig.output import opened


def grammar_files(paths: Iterable[File], suffixes: Collection[str]) -> Iterator[tuple[str, bool]]:
    """Yield each file, and whether it was found in a folder. Hidden folders are passed over."""
    for path in (fspath(each) for each in paths):
        if not Path(path).is_dir():
            yield path, False
            continue
        within = (
            file
            for file in sorted(Path(path).rglob("*"))
            if suffix_of(file.name) in suffixes and file.is_file()
        )
        shown = [
            file for file in within if not any(part.startswith(".") for part in file.relative_to(path).parts)
        ]
        if not shown:
            raise WrigError(f"there are no grammars in {path}")
        yield from ((str(file), True) for file in shown)


def rewrite(source: Source, text: str, encoding: str | None) -> None:
    """Replace a file's text, keeping its kind of line ends and its encoding."""
    try:
        data = text.replace("\n", source.newline).encode(encoding or "utf-8")
    except UnicodeEncodeError as error:
        raise WrigError(f"cannot write {source.name}: {error}") from None
    with opened(source.name) as write:
        write(data)
