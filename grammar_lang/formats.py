"""The table of grammar formats."""

from importlib import import_module
from pathlib import PurePath
from typing import TYPE_CHECKING

from formalisms.core.errors import OptionError
from grammar_lang.source import Source

if TYPE_CHECKING:
    from grammar_lang.syntax.ast import Module

READERS = {
    "wrig": "grammar_lang.syntax.parser",
    "nltk": "grammar_lang.foreign.nltk",
    "gr": "grammar_lang.foreign.gr",
    "testperanto": "grammar_lang.foreign.testperanto",
    "clark": "grammar_lang.foreign.clark",
}
"""The module whose `parse` reads each format. Only the one in use is imported."""
SUFFIXES = {".wrig": "wrig", ".cfg": "nltk", ".pcfg": "nltk", ".gr": "gr"}
"""The suffixes of grammars. A `.json` file is testperanto's if it is named, but a folder may hold any JSON."""


def suffix_of(name: str) -> str:
    return PurePath(name.removesuffix(".gz")).suffix.lower()


def format_of(source: Source) -> str:
    """Return the format that a file's suffix names, or `wrig`. Clark's files share NLTK's suffix."""
    if (found := (SUFFIXES | {".json": "testperanto"}).get(suffix_of(source.name), "wrig")) != "nltk":
        return found
    from grammar_lang.foreign.clark import is_clarks

    return "clark" if is_clarks(source) else found


def parse_as(source: Source, format: str | None = None, syntax: str | None = None) -> "Module":
    """Parse a file. A `.wrig` file that another uses has that one's `syntax` for its rules."""
    format = format or format_of(source)
    if format not in READERS:
        raise OptionError(f"there is no grammar format `{format}`; the formats are {', '.join(READERS)}")
    parse = import_module(READERS[format]).parse
    module: Module = parse(source, syntax) if format == "wrig" else parse(source)
    return module
