"""Telling what a file holds: by its suffix or, failing that, by its first line."""

import io
import sys
from typing import BinaryIO, Literal

from grammar_lang.formats import SUFFIXES, suffix_of
from grammar_lang.source import STDIN
from wrig.corpus.reading import File, name_of, stretches

Content = Literal["grammar", "dependencies", "brackets"]
_CONTENTS: dict[str, Content] = {
    **dict.fromkeys(SUFFIXES, "grammar"),
    **dict.fromkeys((".conllu", ".conll", ".conllx"), "dependencies"),
    **dict.fromkeys((".ptb", ".mrg", ".tree", ".trees"), "brackets"),
}


def content_of(path: File, encoding: str | None = None) -> Content:
    if found := _CONTENTS.get(suffix_of(name_of(path))):
        return found
    if path == STDIN:
        text = peeked(sys.stdin.buffer).decode(encoding or "utf-8", "replace")
    else:
        _, text = next(stretches(path, encoding), (1, ""))
    lines = (line.strip("\ufeff \t") for line in text.splitlines())
    first = next((line for line in lines if line and not line.startswith("#")), "")
    return "brackets" if first.startswith("(") else "dependencies" if first.count("\t") >= 7 else "grammar"


def peeked(stream: BinaryIO) -> bytes:
    """Return what can be read from a stream at once, and leave it to be read again."""
    if isinstance(stream, io.BufferedReader):
        return stream.peek(1 << 16)
    data = stream.read(1 << 16)
    stream.seek(-len(data), io.SEEK_CUR)
    return data
