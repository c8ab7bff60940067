"""Plain text: a sentence a line, with spaces between its tokens."""

import re

from formalisms.core.arrays import Ids, Ints
from formalisms.sampling.blocks import Block
from wrig.corpus.writer import Writer

_BREAKS_LINES = re.compile(r"[\x00-\x1f\x85\u2028\u2029]")


def line_safe(token: str) -> str:
    r"""Spell tabs, line breaks and other control characters as `\t`, `\n` and so on."""
    if token.isprintable():
        return token
    return _BREAKS_LINES.sub(lambda found: found[0].encode("unicode_escape").decode(), token)


class TextWriter(Writer):
    def spellings(self, tokens: list[str]) -> list[str]:
        return [" " + line_safe(token) for token in tokens]

    def stream(self, block: Block) -> tuple[Ids, Ints]:
        return block.tokens, block.starts
