"""Reading a large text file a stretch at a time."""

import io
import zlib
from collections.abc import Iterator
from os import PathLike, fspath

from formalisms.core.errors import OptionError
from grammar_lang.source import STDIN, open_bytes, undecodable, unreadable

File = str | PathLike[str]
_STRETCH = 1 << 18


def name_of(path: File) -> str:
    return "<stdin>" if path == STDIN else fspath(path)


def stretches(path: File, encoding: str | None = None, short: bool = False) -> Iterator[tuple[int, str]]:
    """Yield whole lines, many at a time, with the number of the first.

    Short stretches are for a job whose memory must stay flat: long ones, each of another size, fragment the heap.
    """
    name, line = name_of(path), 1
    try:
        with io.TextIOWrapper(open_bytes(path), encoding or "utf-8", errors="surrogateescape") as file:
            while text := file.read(_STRETCH // 4 + 1 if short else _STRETCH) + file.readline(256 * _STRETCH):
                if (at := _first_undecoded(text)) >= 0:
                    line += text.count("\n", 0, at)
                    raise UnicodeError
                yield line, text.replace("\ufeff", "")
                line += text.count("\n")
    except UnicodeError:
        raise undecodable(name, line, encoding) from None
    except LookupError:
        raise OptionError(f"there is no text encoding named `{encoding}`") from None
    except (OSError, EOFError, zlib.error) as error:
        raise unreadable(name, error) from None


def _first_undecoded(text: str) -> int:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        return error.start
    return text.find("\0")
