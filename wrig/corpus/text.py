"""Plain text: a sentence a line, with spaces between its tokens."""

from formalisms.core.arrays import Ids, Ints
from formalisms.core.trees import line_safe
from formalisms.sampling.blocks import Block
from wrig.corpus.writer import Writer


def token_pieces(tokens: list[str]) -> list[str]:
    return [" " + line_safe(token) for token in tokens]


class TextWriter(Writer):
    def spellings(self, tokens: list[str]) -> list[str]:
        return token_pieces(tokens)

    def stream(self, block: Block) -> tuple[Ids, Ints]:
        return block.tokens, block.starts
