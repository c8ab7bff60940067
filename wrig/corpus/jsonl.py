"""JSON lines: each sentence's text, its tokens, and its derivation's log-probability or its alignment."""

from json.encoder import encode_basestring

import numpy as np

from formalisms.core.arrays import Ids, Ints
from formalisms.core.compiler import kernel
from formalisms.rig.backbone import Backbone
from formalisms.sampling.blocks import Block
from wrig.corpus.writer import Writer

_OPEN, _MIDDLE, _LISTS, _CLOSE, _EMPTY, _TOKENS = range(6)
_ALONE, _SPACED, _LISTED, _SPELLINGS = range(4)
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}
NO_NUMBERS = np.zeros(0, dtype=np.uint32)


def fixed_pieces(after_tokens: str, end: str) -> list[str]:
    """Return the first pieces, given the text after a row's tokens, and that after its numbers."""
    empty = ' {"text": "", "tokens": [' + after_tokens + end
    return [' {"text": "', '", "tokens": ["', '"' + after_tokens, end, empty]


def token_pieces(tokens: list[str]) -> list[str]:
    """Return the pieces that follow the fixed ones."""
    texts = [encode_basestring(token)[1:-1] for token in tokens]
    texts = [text if text.isascii() else text.translate(_LINE_BREAKS) for text in texts]
    return [separator + text for text in texts for separator in ("", " ", '", "')]


def number_pieces(count: int) -> list[str]:
    return [f"{separator}{number}" for number in range(count) for separator in ("", ", ")]


def rows(tokens: Ids, token_starts: Ints, numbers: Ids = NO_NUMBERS, zero: int = 0) -> tuple[Ids, Ints]:
    """Return the stream of some sentences. Any `numbers` go with the tokens, and their pieces begin at `zero`."""
    size = int(token_starts[-1] - token_starts[0])
    stream, starts = np.empty(3 * size + 4 * len(token_starts), dtype=np.uint32), np.empty_like(token_starts)
    _lay_out(tokens, token_starts, numbers, zero, stream, starts)
    return stream, starts


class JsonlWriter(Writer):
    """Log-probabilities are left as `%a` for Python to fill in, which prints them in their shortest form."""

    def __init__(self, backbone: Backbone) -> None:
        super().__init__(backbone)
        self.detailed = not backbone.inspection.stateful
        self.pieces(*fixed_pieces('], "log_probability": ', "%a}" if self.detailed else "null}"))

    def spellings(self, tokens: list[str]) -> list[str]:
        return token_pieces([token.replace("%", "%%") for token in tokens] if self.detailed else tokens)

    def stream(self, block: Block) -> tuple[Ids, Ints]:
        return rows(block.tokens, block.starts)

    def render(self, block: Block) -> bytes | memoryview:
        data = super().render(block)
        return bytes(data) % tuple(block.log_probabilities().tolist()) if self.detailed else data


@kernel
def _lay_out(tokens: Ids, token_starts: Ints, numbers: Ids, zero: int, stream: Ids, starts: Ints) -> None:
    at = starts[0] = 0
    for sentence in range(len(starts) - 1):
        first, size = token_starts[sentence], token_starts[sentence + 1] - token_starts[sentence]
        stream[at] = _OPEN if size else _EMPTY
        at += 1
        if size:
            for k in range(size):
                piece = _TOKENS + _SPELLINGS * tokens[first + k]
                stream[at + k] = piece + (_SPACED if k else _ALONE)
                stream[at + size + 1 + k] = piece + (_LISTED if k else _ALONE)
            stream[at + size], stream[at + 2 * size + 1] = _MIDDLE, _LISTS
            at += 2 * size + 2
            for k in range(size if len(numbers) else 0):
                stream[at] = zero + 2 * numbers[first + k] + (k > 0)
                at += 1
            stream[at] = _CLOSE
            at += 1
        starts[sentence + 1] = at
