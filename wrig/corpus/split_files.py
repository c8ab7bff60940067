"""The files of one split in one word order: text, JSON lines or Parquet."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from formalisms.core.arrays import Ids, Ints
from formalisms.core.errors import OptionError, WrigError
from wrig.corpus import jsonl
from wrig.corpus.pieces import Pieces
from wrig.corpus.text import token_pieces

_BATCH_TOKENS = 1 << 17
_ROW_GROUP_TOKENS = 1 << 22


def batches(starts: Ints, size: int = _BATCH_TOKENS) -> Iterator[Ints]:
    """Yield the starts of consecutive runs of sentences, each with its end, that have about so many tokens."""
    cuts = np.unique([*np.searchsorted(starts, np.arange(0, starts[-1], size)), 0, len(starts) - 1])
    return (starts[first : last + 1] for first, last in pairwise(cuts.tolist()))


class TextFiles:
    """A sentence a line. Alignments go in a second file, a line of numbers for each sentence."""

    suffix = ".txt"

    def __init__(self, vocabulary: list[str], longest: int) -> None:
        self.words = Pieces(token_pieces(vocabulary))
        self.numbers = Pieces([f" {number}" for number in range(longest)])

    def write(self, path: Path, starts: Ints, tokens: Ids, alignment: Ids | None) -> None:
        with path.open("wb") as file:
            file.writelines(self.words.spell(tokens, batch) for batch in batches(starts))
        if alignment is not None:
            with path.with_suffix(".align").open("wb") as file:
                file.writelines(self.numbers.spell(alignment, batch) for batch in batches(starts))


class JsonlFiles:
    suffix = ".jsonl"

    def __init__(self, vocabulary: list[str], longest: int) -> None:
        self.pieces = Pieces(jsonl.fixed_pieces('], "alignment": [' if longest else "", "]}"))
        self.pieces.append(jsonl.token_pieces(vocabulary))
        self.zero = self.pieces.append(jsonl.number_pieces(longest))

    def write(self, path: Path, starts: Ints, tokens: Ids, alignment: Ids | None) -> None:
        numbers = jsonl.NO_NUMBERS if alignment is None else alignment
        with path.open("wb") as file:
            for batch in batches(starts):
                file.write(self.pieces.spell(*jsonl.rows(tokens, batch, numbers, self.zero)))


class ParquetFiles:
    suffix = ".parquet"

    def __init__(self, vocabulary: list[str], longest: int) -> None:
        try:
            import pyarrow
        except ImportError:
            raise WrigError("Parquet needs pyarrow: `pip install pyarrow`") from None
        self.words = pyarrow.array(vocabulary, pyarrow.string())

    def _table(self, starts: Ints, tokens: Ids, alignment: Ids | None) -> Any:
        import pyarrow.compute

        span, offsets = slice(starts[0], starts[-1]), (starts - starts[0]).astype(np.int32)
        words = pyarrow.ListArray.from_arrays(offsets, self.words.take(tokens[span]))
        columns = {"text": pyarrow.compute.binary_join(words, " "), "tokens": words}
        if alignment is not None:
            columns["alignment"] = pyarrow.ListArray.from_arrays(offsets, alignment[span].astype(np.int32))
        return pyarrow.table(columns)

    def write(self, path: Path, starts: Ints, tokens: Ids, alignment: Ids | None) -> None:
        from pyarrow.parquet import ParquetWriter

        with ParquetWriter(path, self._table(starts[:1], tokens, alignment).schema) as file:
            for batch in batches(starts, _ROW_GROUP_TOKENS):
                file.write_table(self._table(batch, tokens, alignment))


Files = TextFiles | JsonlFiles | ParquetFiles
FORMATS: dict[str, type[Files]] = {"text": TextFiles, "jsonl": JsonlFiles, "parquet": ParquetFiles}
"""Each takes the vocabulary, and a bound on the numbers in alignments: 0 if there are none."""


def files_for(format: str) -> type[Files]:
    if format not in FORMATS:
        raise OptionError(f"there is no data set format `{format}`; the formats are {', '.join(FORMATS)}")
    return FORMATS[format]
