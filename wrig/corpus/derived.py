"""The derived trees of a tree grammar, in Penn brackets."""

from formalisms.core.arrays import Ids, Ints
from formalisms.rig.backbone import Backbone
from formalisms.sampling.blocks import Block
from formalisms.sampling.templates import Reader
from wrig.corpus.writer import Writer


class DerivedTreeWriter(Writer):
    def __init__(self, backbone: Backbone, reader: Reader) -> None:
        super().__init__(backbone)
        self.reader = reader
        self.pieces(*(mark.spelled for mark in reader.marks))

    def spellings(self, tokens: list[str]) -> list[str]:
        return []

    def stream(self, block: Block) -> tuple[Ids, Ints]:
        return self.reader.read(block.forest, block.count)
