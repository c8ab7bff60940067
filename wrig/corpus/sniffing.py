"""Telling what a file holds: by its suffix or, failing that, by its first line."""

import re
from typing import Literal

from grammar_lang.formats import SUFFIXES, suffix_of
from grammar_lang.source import first_bytes
from wrig.corpus.reading import File, name_of

Content = Literal["grammar", "dependencies", "brackets"]
_CONTENTS: dict[str, Content] = {
    **dict.fromkeys(SUFFIXES, "grammar"),
    **dict.fromkeys((".conllu", ".conll", ".conllx"), "dependencies"),
    **dict.fromkeys((".ptb", ".mrg", ".tree", ".trees"), "brackets"),
}
_STATEMENT = re.compile(r'\s(->|<-)(\s|$)|\S->\S|^\s*grammar \S+ *: *\w+\s*$|^\{\s*"format"', re.MULTILINE)


def _start_of(path: File, encoding: str | None) -> str:
    try:
        return first_bytes(path).decode(encoding or "utf-8", "replace")
    except LookupError:
        return ""  # Its reader says that there is no such encoding.


def _by_first_line(text: str) -> Content:
    lines = (line.strip("\ufeff \t") for line in text.splitlines())
    first = next((line for line in lines if line and not line.startswith("#")), "")
    return "brackets" if first.startswith("(") else "dependencies" if first.count("\t") >= 7 else "grammar"


def content_by_suffix(path: File) -> Content | Literal["rows"] | None:
    suffix = suffix_of(name_of(path))
    return "rows" if suffix == ".jsonl" else _CONTENTS.get(suffix)


def content_of(path: File, encoding: str | None = None) -> Content:
    return _CONTENTS.get(suffix_of(name_of(path))) or _by_first_line(_start_of(path, encoding))


def corpus_content_of(path: File, encoding: str | None = None) -> Content | Literal["tokens", "rows"]:
    """The same, where plain text and JSON lines may come too. A grammar is told from text by its arrows."""
    suffix = suffix_of(name_of(path))
    if (named := content_by_suffix(path)) or suffix == ".json":
        return named or "grammar"
    found = _by_first_line(text := _start_of(path, encoding).lstrip("\ufeff"))
    if text.startswith('{"text"'):
        return "rows"
    if found == "brackets":
        return (
            found
            if re.search(r"\A\s*\((\s*\(|[^\s()]+\s+\(|[^\n]*\)[ \t\r]*$)", text, re.MULTILINE)
            else "tokens"
        )
    return "tokens" if found == "grammar" and (suffix == ".txt" or not _STATEMENT.search(text)) else found
