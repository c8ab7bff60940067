"""JSON lines: each sentence's text, its tokens, and its derivation's log-probability."""

from json.encoder import encode_basestring

import numpy as np

from formalisms.core.arrays import Ids, Ints
from formalisms.core.compiler import kernel
from formalisms.rig.backbone import Backbone
from formalisms.sampling.blocks import Block
from wrig.corpus.writer import Writer

_OPEN, _MIDDLE, _CLOSE, _EMPTY, _TOKENS = range(5)
_ALONE, _SPACED, _LISTED, _SPELLINGS = range(4)
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


class JsonlWriter(Writer):
    """Log-probabilities are left as `%a` for Python to fill in, which prints them in their shortest form."""

    def __init__(self, backbone: Backbone) -> None:
        super().__init__(backbone)
        self.detailed = not backbone.inspection.stateful
        end = f'], "log_probability": {"%a" if self.detailed else "null"}}}'
        self.pieces(' {"text": "', '", "tokens": ["', '"' + end, ' {"text": "", "tokens": [' + end)

    def spellings(self, tokens: list[str]) -> list[str]:
        texts = [encode_basestring(token)[1:-1] for token in tokens]
        texts = [text if text.isascii() else text.translate(_LINE_BREAKS) for text in texts]
        if self.detailed:
            texts = [text.replace("%", "%%") for text in texts]
        return [separator + text for text in texts for separator in ("", " ", '", "')]

    def stream(self, block: Block) -> tuple[Ids, Ints]:
        stream = np.empty(2 * len(block.tokens) + 3 * block.count, dtype=np.uint32)
        starts = np.empty_like(block.starts)
        _lay_out(block.tokens, block.starts, stream, starts)
        return stream, starts

    def render(self, block: Block) -> bytes | memoryview:
        data = super().render(block)
        return bytes(data) % tuple(block.log_probabilities().tolist()) if self.detailed else data


@kernel
def _lay_out(tokens: Ids, token_starts: Ints, stream: Ids, starts: Ints) -> None:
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
            stream[at + size], stream[at + 2 * size + 1] = _MIDDLE, _CLOSE
            at += 2 * size + 2
        starts[sentence + 1] = at
