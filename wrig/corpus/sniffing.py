"""Telling what a file holds: by its suffix or, failing that, by its first line."""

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


def content_of(path: File, encoding: str | None = None) -> Content:
    if found := _CONTENTS.get(suffix_of(name_of(path))):
        return found
    try:
        text = first_bytes(path).decode(encoding or "utf-8", "replace")
    except LookupError:
        return "grammar"  # Whose reader says that there is no such encoding.
    lines = (line.strip("\ufeff \t") for line in text.splitlines())
    first = next((line for line in lines if line and not line.startswith("#")), "")
    return "brackets" if first.startswith("(") else "dependencies" if first.count("\t") >= 7 else "grammar"
