"""Reading dependency treebanks in CoNLL-U and CoNLL-X, in constant memory."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
from attrs import evolve, frozen

from formalisms.core.arrays import Bools, Bytes, Ints, starts_of
from formalisms.core.compiler import helper, kernel, mix
from formalisms.core.errors import WrigError
from grammar_lang.source import normal
from wrig.corpus.reading import File, name_of, stretches

MAX_WORDS = 20_000
"""The most words in a sentence."""
FORM, LEMMA, UPOS, XPOS, _, HEAD, DEPREL = range(1, 8)
EMPTY_SENTENCE = "1\t_\t_\t_\t_\t_\t0\t_\t_\tEmpty=Yes"
"""CoNLL-U has no sentence without words. udapi writes this line for one, and reads it as one."""
_EMPTY_LINE = tuple(f"{EMPTY_SENTENCE}\n".encode())
_TAB, _NEWLINE, _SPACE, _HASH, _ZERO, _DASH, _DOT = b"\t\n #0-."
_COMPLAINTS = (
    "a word's line has at least 8 fields, parted by tabs",
    "this word's number does not follow the last; an empty line parts sentences",
    "this word's head is not a number",
    "this word's head is not in its sentence",
    f"a sentence has at most {MAX_WORDS:,} words",
)
_FIELDS, _NUMBER, _HEAD, _RANGE, _LENGTH = range(1, 6)


@frozen(eq=False)
class Sentences:
    """Consecutive sentences. Multiword ranges, empty nodes and empty sentences are left out."""

    file: str
    data: bytes
    starts: Ints
    words: Ints
    """For each word its head, the number of its line, and where that line starts in `data`."""

    @property
    def heads(self) -> Ints:
        return np.ascontiguousarray(self.words[:, 0])

    def where(self, kept: Bools) -> "Sentences":
        sizes = np.diff(self.starts)
        return evolve(self, starts=starts_of(sizes[kept]), words=self.words[np.repeat(kept, sizes)])

    def line(self, sentence: int) -> int:
        return int(self.words[self.starts[sentence], 1])

    def rows(self, sentence: int) -> list[list[str]]:
        """Return the fields of each word of a sentence."""
        offsets = self.words[self.starts[sentence] : self.starts[sentence + 1], 2].tolist()
        lines = (normal(self.data[at : self.data.index(b"\n", at)].decode()) for at in offsets)
        return [[field.strip() or "_" for field in line.split("\t")] for line in lines]

    def column(self, field: int) -> tuple[Ints, list[str]]:
        """Return the distinct texts of one field, and before them each word's place among those."""
        codes, spans = np.empty(len(self.words), np.int64), np.empty((len(self.words), 2), np.int64)
        table = np.full(2 << len(codes).bit_length(), -1)
        count = _distinct(np.frombuffer(self.data, dtype=np.uint8), self.words, field, table, spans, codes)
        joined = b"\n".join([self.data[start:end] for start, end in spans[:count].tolist()])
        return codes, [text.strip() or "_" for text in normal(joined.decode()).split("\n")]


def read_treebank(path: File, encoding: str | None = None, short: bool = False) -> Iterator[Sentences]:
    name, rest, first = name_of(path), b"", 1
    for text in chain((text for _, text in stretches(path, encoding, short)), ["\n\n"]):
        data = rest + text.encode()
        lines = data.count(b"\n") + 1
        starts, words = np.zeros(lines + 1, dtype=np.int64), np.empty((lines, 3), dtype=np.int64)
        count, end, first, complaint = _scan(np.frombuffer(data, dtype=np.uint8), first, starts, words)
        if complaint:
            raise WrigError(f"{name}:{first}: {_COMPLAINTS[complaint - 1]}")
        rest = data[end:]
        if count:
            yield Sentences(name, data, starts[: count + 1], words[: starts[count]])


@helper
def _number(data: Bytes, at: int) -> tuple[int, int]:
    """Return the number that starts here or -1, and where it ends. Spaces around it are passed over."""
    value = -1
    while data[at] == _SPACE:
        at += 1
    while _ZERO <= data[at] <= _ZERO + 9:
        value, at = min(10 * max(value, 0) + data[at] - _ZERO, 1 << 40), at + 1
    while data[at] == _SPACE:
        at += 1
    return value, at


@helper
def _is_empty(data: Bytes, at: int) -> bool:
    same = 0
    while same < len(_EMPTY_LINE) and data[at + same] == _EMPTY_LINE[same]:
        same += 1
    return same == len(_EMPTY_LINE)


@kernel
def _scan(data: Bytes, line: int, starts: Ints, words: Ints) -> tuple[int, int, int, int]:
    """Read the whole sentences. Return how many, where and on which line they end, and any complaint."""
    count, size, at, end, end_line, last = 0, 0, 0, 0, line, len(data)
    while last and data[last - 1] != _NEWLINE:
        last -= 1
    while at < last:
        begin = at
        while data[at] == _SPACE or data[at] == _TAB:
            at += 1
        if data[at] == _NEWLINE:
            for k in range(starts[count], size):
                if words[k, 0] > size - starts[count]:
                    return count, end, words[k, 1], _RANGE
            count += size > starts[count]
            starts[count], end, end_line = size, at + 1, line + 1
        elif data[at] != _HASH and not _is_empty(data, at):
            number, at = _number(data, at)
            if number < 0 or (data[at] != _DASH and data[at] != _DOT):
                tabs, head, sound = 0, -1, data[at] == _TAB
                while data[at] != _NEWLINE and tabs < DEPREL:
                    tabs += data[at] == _TAB
                    at += 1
                    if tabs == HEAD and data[at - 1] == _TAB:
                        head, at = _number(data, at)
                        head = head if data[at] == _TAB else -1
                if tabs < DEPREL:
                    return count, end, line, _FIELDS
                if not sound or number != size - starts[count] + 1:
                    return count, end, line, _NUMBER
                if head < 0 or number > MAX_WORDS:
                    return count, end, line, _HEAD if head < 0 else _LENGTH
                words[size, 0], words[size, 1], words[size, 2] = head, line, begin
                size += 1
        while data[at] != _NEWLINE:
            at += 1
        at, line = at + 1, line + 1
    return count, end, end_line, 0


@kernel
def _distinct(data: Bytes, words: Ints, field: int, table: Ints, spans: Ints, codes: Ints) -> int:
    """Number the distinct texts of a field through a hash table, and return how many there are."""
    count, mask = 0, len(table) - 1
    for word in range(len(codes)):
        start, tabs = words[word, 2], 0
        while data[start] == _SPACE or data[start] == _TAB:
            start += 1
        while tabs < field:
            tabs += data[start] == _TAB
            start += 1
        end, bits = start, np.uint64(0)
        while data[end] != _TAB and data[end] != _NEWLINE:
            bits, end = mix(bits + np.uint64(data[end])), end + 1
        row = int(np.int64(bits)) & mask
        while table[row] >= 0:
            other, same = spans[table[row], 0], 0
            if spans[table[row], 1] - other == end - start:
                while same < end - start and data[start + same] == data[other + same]:
                    same += 1
                if same == end - start:
                    break
            row = (row + 1) & mask
        if table[row] < 0:
            table[row], spans[count, 0], spans[count, 1] = count, start, end
            count += 1
        codes[word] = table[row]
    return count
