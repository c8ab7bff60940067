"""Output files, written whole or not at all."""

import gzip
import secrets
import shutil
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from os import PathLike
from pathlib import Path
from typing import BinaryIO

from formalisms.core.cores import usable_cores
from formalisms.core.errors import WrigError

Target = str | PathLike[str] | BinaryIO
Write = Callable[[bytes | memoryview], object]
_MEMBER_BYTES = 1 << 21


@contextmanager
def opened(target: Target) -> Iterator[Write]:
    """Yield a function that writes bytes to an open file, or to a path, gzipped if its name ends in `.gz`."""
    if not isinstance(target, str | PathLike):
        yield target.write
        target.flush()
        return
    path = Path(target)
    try:
        with _whole(path) as file:
            if path.suffix == ".gz":
                yield from _gzipped(file)
            else:
                yield file.write
    except BrokenPipeError:
        raise
    except OSError as error:
        raise WrigError(f"cannot write {path}: {error.strerror or error}") from None


def write_text(target: Target, text: str) -> None:
    with opened(target) as write:
        write(text.encode())


@contextmanager
def _whole(path: Path) -> Iterator[BinaryIO]:
    if path.exists() and not path.is_file():  # A device or a pipe cannot be replaced.
        with path.open("wb") as file:
            yield file
        return
    path = path.resolve()
    draft = path.with_name(f".{path.name[:40]}.{secrets.token_hex(4)}.part")
    try:
        with draft.open("xb") as file:
            yield file
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    except BaseException:
        with suppress(OSError):
            draft.unlink()
        raise


def _gzipped(file: BinaryIO) -> Iterator[Write]:
    """Compress on all cores, in gzip members of a fixed size, so that the bytes do not depend on timing."""
    buffer, cores = bytearray(), usable_cores()
    waiting: deque[Future[bytes]] = deque()
    compress = partial(gzip.compress, compresslevel=4, mtime=0)

    def write(data: bytes | memoryview) -> None:
        buffer.extend(data)
        while len(buffer) > _MEMBER_BYTES:
            waiting.append(pool.submit(compress, buffer[:_MEMBER_BYTES]))
            del buffer[:_MEMBER_BYTES]
            if len(waiting) > 2 * cores:
                file.write(waiting.popleft().result())

    with ThreadPoolExecutor(cores) as pool:
        yield write
        waiting.append(pool.submit(compress, buffer))
        file.writelines(member.result() for member in waiting)
