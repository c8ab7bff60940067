"""Penn brackets, one tree a line: with bare labels, or with each node's indices and rule."""

from typing import NamedTuple

import numpy as np

from formalisms.core.arrays import Ids, Ints, Records, record, records, starts_of
from formalisms.core.compiler import kernel
from formalisms.core.trees import bracket_leaf, bracket_safe
from formalisms.rig.backbone import HIDDEN, Backbone
from formalisms.rig.sorts import Kind
from formalisms.sampling.blocks import Block
from formalisms.sampling.forest import Forest
from formalisms.sampling.ordering import CLOSING
from formalisms.sampling.voicing import SILENT
from wrig.corpus.writer import Writer

_NOTHING, _CLOSE, _CLOSE_EMPTY, _COMMA = range(4)
_LABEL = record(opening="i8", ending="i8", arity="i8", positions="i8")
"""A rule's pieces before and after its indices, and where its positions start."""


class _Labels(NamedTuple):
    of_rule: Records
    positions: Ints
    """The piece of a position's first feature value, or -1 if it holds numbers."""
    tokens: int


class TreeWriter(Writer):
    def __init__(self, backbone: Backbone) -> None:
        super().__init__(backbone)
        grammar = backbone.grammar
        texts = {text: k for k, text in enumerate(["", ")", " )", ","])}
        positions: list[int] = []
        firsts = {}
        values = [bracket_safe(value) for own in grammar.features.values() for value in own]
        features = dict(
            zip(grammar.features, starts_of([len(own) for own in grammar.features.values()]), strict=False)
        )
        for signature, domains in backbone.sorts.positions.items():
            firsts[signature] = len(positions)
            positions += [features[d.sort.name] if d.sort.kind is Kind.FEATURE else -1 for d in domains]
        labels = []
        for state, origin in zip(backbone.table.lhs.tolist(), backbone.origin.tolist(), strict=True):
            opening, ending, arity, first = "", "", 0, 0
            if origin != HIDDEN:
                name, _ = signature = backbone.signature(state)
                arity, first = signature[1] * self.detailed, firsts.get(signature, 0)
                opening = f" ({bracket_safe(name)}{'[' * bool(arity)}"
                ending = "]" * bool(arity) + (f"#{origin + 1}" if self.detailed and origin >= 0 else "")
            labels.append(
                (texts.setdefault(opening, len(texts)), texts.setdefault(ending, len(texts)), arity, first)
            )
        self.pieces(*texts)
        numbered = np.array(positions, dtype=np.int64)
        numbered[numbered >= 0] += self.pieces(*values)
        self.labels = _Labels(records([*labels, (0, 0, 0, 0), (0, 0, 0, 0)], _LABEL), numbered, self.fixed)

    def spellings(self, tokens: list[str]) -> list[str]:
        return list(map(bracket_leaf, tokens))

    def stream(self, block: Block) -> tuple[Ints, Ints]:
        tour, starts = block.tour()
        stream = np.empty(block.nodes * (4 + 2 * self.backbone.arity * self.detailed) + 1, dtype=np.int64)
        size = _lay_out(self.labels, block.forest, block.node_tokens(), tour, starts, stream)
        return stream[:size], starts


class DerivationWriter(TreeWriter):
    detailed = True


@kernel
def _lay_out(labels: _Labels, forest: Forest, tokens: Ids, tour: Ids, starts: Ints, stream: Ints) -> int:
    """Fill the stream, and turn `starts` from places in the tour into places in the stream."""
    at, end = 0, 0
    for sentence in range(len(starts) - 1):
        begin, end = end, starts[sentence + 1]
        filled = 0
        for k in range(begin, end):
            event = tour[k]
            node = event & (CLOSING - 1)
            label = labels.of_rule[forest.rule[node]]
            if event >= CLOSING:
                stream[at] = _CLOSE if filled else _CLOSE_EMPTY
                at += label["opening"] != _NOTHING
                filled |= label["opening"] != _NOTHING
                continue
            stream[at] = label["opening"]
            at += label["opening"] != _NOTHING
            for position in range(label["arity"]):
                stream[at] = _COMMA
                at += position > 0
                first, value = (
                    labels.positions[label["positions"] + position],
                    np.int64(forest.values[node, position]),
                )
                stream[at] = ~value if first < 0 else first + value
                at += 1
            stream[at] = label["ending"]
            at += label["ending"] != _NOTHING
            stream[at] = labels.tokens + tokens[node]
            at += tokens[node] != SILENT
            filled = (tokens[node] != SILENT) | (filled & (label["opening"] == _NOTHING))
        starts[sentence + 1] = at
    return at
