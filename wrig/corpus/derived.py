"""The derived trees of a tree grammar, in Penn brackets."""

from formalisms.core.arrays import Ids, Ints
from formalisms.core.templates import Mark
from formalisms.core.trees import bracket_leaf, bracket_safe
from formalisms.rig.backbone import Backbone
from formalisms.sampling.blocks import Block
from formalisms.sampling.templates import Reader
from wrig.corpus.writer import Writer


def _spelled(mark: Mark) -> str:
    if mark.bracket:
        return f" ({bracket_safe(mark.text)}" if mark.bracket == "(" else ")"
    return bracket_leaf(mark.text)


class DerivedTreeWriter(Writer):
    def __init__(self, backbone: Backbone, reader: Reader) -> None:
        super().__init__(backbone)
        self.reader = reader
        self.pieces(*map(_spelled, reader.marks))

    def spellings(self, tokens: list[str]) -> list[str]:
        return []

    def stream(self, block: Block) -> tuple[Ids, Ints]:
        return self.reader.read(block.forest, block.count)
