"""CoNLL-U: the dependency trees that a grammar's heads and labels define."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from formalisms.core.arrays import Ids, Ints, Records, record, records
from formalisms.core.compiler import kernel
from formalisms.core.symbols import Signature
from formalisms.core.trees import line_safe
from formalisms.rig.backbone import HIDDEN, Backbone
from formalisms.rig.sorts import Kind
from formalisms.sampling.blocks import Block
from formalisms.sampling.dependencies import Dependencies
from formalisms.sampling.forest import Forest
from wrig.corpus.treebanks import EMPTY_SENTENCE
from wrig.corpus.writer import Writer

UNIVERSAL_TAGS = frozenset(
    {"ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM", "PART", "PRON", "PROPN", "PUNCT"}
    | {"SCONJ", "SYM", "VERB", "X"}
)
_LOOSE_SPACES = re.compile(r"^\s|\s$|\s(?=\s)|(?<=\s)\s")
_NOT_IN_A_NAME = re.compile(r"[\s|=\x00-\x1f]")

_SENTENCE, _TEXT, _NEWLINE, _NO_WORDS = range(4)
_IN_TEXT, _IN_LINE, _SPELLINGS = range(3)
_TAG = record(piece="i8", first_feature="i8", last_feature="i8")
_FEATURE = record(position="i8", piece="i8")


class _Columns(NamedTuple):
    tag_of: Ints
    """For each table rule, its place in `tags`."""
    tags: Records
    features: Records
    relations: int
    tokens: int
    """The first piece of the relations, and of the tokens."""


def _name(text: str) -> str:
    return _NOT_IN_A_NAME.sub("_", text)


class ConlluWriter(Writer):
    def __init__(self, backbone: Backbone) -> None:
        super().__init__(backbone)
        self.detailed = bool(backbone.grammar.features)
        self.dependencies = Dependencies(backbone)
        self.pieces(" # sent_id = ", "\n# text =", "\n", f"\n{EMPTY_SENTENCE}\n")
        self.features: list[tuple[int, int]] = []
        tags, numbers = [(self.pieces("_\t_\t_\t"), 0, 0)], dict[Signature, int]()
        tag_of = np.zeros(len(backbone.origin), dtype=np.int64)
        for rule in np.flatnonzero(backbone.table.emits & (backbone.origin != HIDDEN)).tolist():
            signature = backbone.signature(backbone.table.lhs[rule])
            if signature not in numbers:
                numbers[signature] = len(tags)
                tags.append(self._tag(signature))
            tag_of[rule] = numbers[signature]
        relations = self.pieces(*(f"\t{_name(relation)}\t_\t_\n" for relation in self.dependencies.relations))
        self.columns = _Columns(
            tag_of, records(tags, _TAG), records(self.features, _FEATURE), relations, self.fixed
        )

    def _tag(self, signature: Signature) -> tuple[int, int, int]:
        """Add a preterminal's pieces: its tags, and each value of each feature, with what follows it."""
        name, first, seen = signature[0], len(self.features), Counter[str]()
        found = []
        for position, domain in enumerate(self.backbone.sorts.positions.get(signature, ())):
            if domain.sort.kind is Kind.FEATURE:
                feature = domain.sort.name
                seen[feature] += 1
                found.append((_name(feature) + f"[{seen[feature]}]" * (seen[feature] > 1), feature, position))
        for k, (shown, feature, position) in enumerate(sorted(found, key=lambda entry: entry[0].lower())):
            end = "\t" if k == len(found) - 1 else "|"
            values = self.backbone.grammar.features[feature]
            self.features.append(
                (position, self.pieces(*(f"{shown}={_name(value)}{end}" for value in values)))
            )
        text = f"{name if name in UNIVERSAL_TAGS else '_'}\t{_name(name)}\t" + "_\t" * (not found)
        return self.pieces(text), first, len(self.features)

    def spellings(self, tokens: list[str]) -> list[str]:
        forms = [form if form.isalnum() else _LOOSE_SPACES.sub("␣", line_safe(form)) for form in tokens]
        return [piece for form in forms for piece in (" " + form, f"\t{form}\t_\t")]

    def stream(self, block: Block) -> tuple[Ints, Ints]:
        heads, relations = self.dependencies.of(block)
        stream = np.empty(len(block.tokens) * (6 + self.backbone.arity) + 4 * block.count, dtype=np.int64)
        starts = block.starts.copy()
        words = block.tokens, block.leaves, heads, relations
        return stream[: _lay_out(self.columns, block.forest, *words, block.first, starts, stream)], starts


@kernel
def _lay_out(
    columns: _Columns,
    forest: Forest,
    tokens: Ids,
    leaves: Ids,
    heads: Ints,
    relations: Ids,
    number: int,
    starts: Ints,
    stream: Ints,
) -> int:
    """Fill the stream, and turn `starts` from places among the tokens into places in the stream."""
    at, end = 0, 0
    for sentence in range(len(starts) - 1):
        begin, end = end, starts[sentence + 1]
        stream[at], stream[at + 1], stream[at + 2] = _SENTENCE, ~(number + sentence + 1), _TEXT
        at += 3
        for k in range(begin, end):
            stream[at] = columns.tokens + _SPELLINGS * tokens[k] + _IN_TEXT
            at += 1
        stream[at] = _NEWLINE if begin < end else _NO_WORDS
        at += 1
        for k in range(begin, end):
            tag = columns.tags[columns.tag_of[forest.rule[leaves[k]]]]
            stream[at], stream[at + 1] = ~(k - begin + 1), columns.tokens + _SPELLINGS * tokens[k] + _IN_LINE
            stream[at + 2] = tag["piece"]
            at += 3
            for j in range(tag["first_feature"], tag["last_feature"]):
                feature = columns.features[j]
                stream[at] = feature["piece"] + forest.values[leaves[k], feature["position"]]
                at += 1
            stream[at], stream[at + 1] = ~max(heads[k] - begin + 1, 0), columns.relations + relations[k]
            at += 2
        starts[sentence + 1] = at
    return at
