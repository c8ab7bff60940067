"""The table of output formats."""

from importlib import import_module
from typing import TYPE_CHECKING

from formalisms.core.errors import OptionError

if TYPE_CHECKING:
    from wrig.corpus.writer import Writer

WRITERS = {
    "text": ("wrig.corpus.text", "TextWriter"),
    "tree": ("wrig.corpus.brackets", "TreeWriter"),
    "derivation": ("wrig.corpus.brackets", "DerivationWriter"),
    "conllu": ("wrig.corpus.conllu", "ConlluWriter"),
    "jsonl": ("wrig.corpus.jsonl", "JsonlWriter"),
}


def writer_for(format: str) -> "type[Writer]":
    if format not in WRITERS:
        raise OptionError(f"there is no output format `{format}`; the formats are {', '.join(WRITERS)}")
    module, name = WRITERS[format]
    writer: type[Writer] = getattr(import_module(module), name)
    return writer
