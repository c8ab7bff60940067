"""How many threads to use."""

import os

from formalisms.core.errors import OptionError


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_count(asked: int | None) -> int:
    if asked is not None and asked < 1:
        raise OptionError("at least one thread is needed")
    return asked or usable_cores()
