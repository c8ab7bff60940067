"""What all formats share: each turns a block of sentences into a stream of pieces."""

import threading
from typing import Any

from numpy.typing import NDArray

from formalisms.core.arrays import Ints
from formalisms.rig.backbone import Backbone
from formalisms.sampling.blocks import Block
from wrig.corpus.pieces import Pieces


class Writer:
    """A format. Its fixed pieces come first, and then `spellings` of each token of the vocabulary."""

    detailed = False
    """Whether it needs every node's indices."""

    def __init__(self, backbone: Backbone) -> None:
        self.backbone = backbone
        self.fixed = 0
        """The number of fixed pieces."""
        self._pieces, self._tokens = Pieces(), 0
        self._lock = threading.Lock()

    def spellings(self, tokens: list[str]) -> list[str]:
        """Return the same number of pieces for each token, token after token."""
        raise NotImplementedError

    def stream(self, block: Block) -> tuple[NDArray[Any], Ints]:
        """Return a block's stream, and where each sentence starts in it."""
        raise NotImplementedError

    def pieces(self, *texts: str) -> int:
        """Add fixed pieces, and return the number of the first."""
        self.fixed += len(texts)
        return self._pieces.append(texts)

    def render(self, block: Block) -> bytes | memoryview:
        with self._lock:
            if new := block.vocabulary[self._tokens :]:
                self._pieces.append(self.spellings(new))
                self._tokens += len(new)
        return self._pieces.spell(*self.stream(block))
