"""Source text, and places in it."""

import gzip
import io
import re
import sys
import unicodedata
import zlib
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from os import PathLike, fspath
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

from attrs import frozen

from formalisms.core.errors import OptionError, WrigError

MAX_SOURCE_BYTES = 1_000_000_000
STDIN = "-"
_GLANCE = 1 << 16


class Span(NamedTuple):
    """A stretch of a source's text, in characters."""

    start: int
    end: int


@frozen(eq=False)
class Source:
    """A text whose lines end in `\\n`."""

    name: str
    text: str
    folder: Path = Path()
    """Where the files that it names are looked for."""
    newline: str = "\n"
    """How the file itself ends its lines."""

    @staticmethod
    def of(text: str, name: str = "<text>", folder: Path = Path()) -> "Source":
        plain = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        return Source(name, plain, folder, "\r\n" if "\r\n" in text else "\n")

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer("\n", self.text))]

    def position(self, offset: int) -> tuple[int, int]:
        """Return the line and the column of an offset, from 1."""
        line = bisect_right(self.line_starts, offset)
        return line, offset - self.line_starts[line - 1] + 1

    def line(self, number: int) -> str:
        start = self.line_starts[number - 1]
        return self.text[start : end if (end := self.text.find("\n", start)) >= 0 else None]

    def lines(self) -> Iterator[tuple[int, str]]:
        """Return each line with its offset."""
        return zip(self.line_starts, self.text.split("\n"), strict=True)


class ReadError(WrigError):
    """A file that is missing, or is not text."""

    def __init__(self, name: str, line: int, cause: str, hint: str) -> None:
        super().__init__(name, line, cause, hint)
        self.name, self.line, self.cause, self.hint = name, line, cause, hint

    def __str__(self) -> str:
        return f"{self.name}:{self.line}: {self.cause}; {self.hint}"


def normal(text: str) -> str:
    """Return the one spelling that composed and decomposed accents share."""
    return unicodedata.normalize("NFC", text)


def read_source(path: str | Path, encoding: str | None = None) -> Source:
    """Read a file, gzipped if its name says so, or standard input for `-`."""
    name = "<stdin>" if path == STDIN else str(path)
    try:
        with open_bytes(path) as file:
            data = _read(file)
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise unreadable(name, error) from None
    if len(data) > MAX_SOURCE_BYTES:
        raise WrigError(f"{name} is larger than the limit of {MAX_SOURCE_BYTES // 10**6} MB")
    return Source.of(_decode(data, name, encoding or "UTF-8"), name, Path(name).parent)


_peeked: dict[str, BinaryIO] = {}
"""Files that were opened for a look at their start. A pipe could not be opened again."""


def open_bytes(path: str | PathLike[str]) -> BinaryIO:
    if (name := fspath(path)) in _peeked:
        return _peeked.pop(name)
    if name == STDIN:
        return sys.stdin.buffer
    return cast(BinaryIO, gzip.open(name)) if name.endswith(".gz") else open(name, "rb")


def first_bytes(path: str | PathLike[str]) -> bytes:
    """Return the start of a file, and leave it to be read."""
    try:
        file = open_bytes(path)
        if path != STDIN and Path(path).is_file():
            with file:
                return file.read(_GLANCE)
        buffered = cast(BinaryIO, reader := io.BufferedReader(cast(io.RawIOBase, file), _GLANCE))
        _peeked[fspath(path)] = buffered
        return reader.peek(_GLANCE)
    except (OSError, EOFError, zlib.error) as error:
        raise unreadable(fspath(path), error) from None


def unreadable(name: str, error: Exception) -> ReadError:
    return ReadError(
        name, 1, f"cannot read it: {getattr(error, 'strerror', None) or error}", "check its name"
    )


def undecodable(name: str, line: int, encoding: str | None) -> ReadError:
    hint = "name its encoding with `--encoding`, such as latin-1 or utf-16"
    return ReadError(name, line, f"this is not {encoding or 'UTF-8'} text", hint)


def _read(file: BinaryIO) -> bytearray:
    data = bytearray()
    while len(data) <= MAX_SOURCE_BYTES and (chunk := file.read(1 << 20)):
        data += chunk
    return data


def _decode(data: bytearray, name: str, encoding: str) -> str:
    try:
        text = data.decode(encoding)
    except LookupError:
        raise OptionError(f"there is no text encoding named `{encoding}`") from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise undecodable(name, line, encoding) from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise undecodable(name, line, encoding)
    return text
