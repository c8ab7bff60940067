"""Finding a model by its name: a built-in one, an entry point, or `module:function`."""

import inspect
import pkgutil
from collections.abc import Callable
from functools import partial
from hashlib import sha256
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from formalisms.core.errors import WrigError, suggestion
from wrig.lab.data import Sentences
from wrig.lab.ngram import KneserNey
from wrig.lab.runs import Run, Training
from wrig.lab.settings import BUILT_IN, Network, NGram

GROUP = "wrig.models"
NO_TORCH = "the LSTM and the transformer need torch; install wrig with its `neural` extra"

Scorer = Callable[[Sentences], ArrayLike]
"""Gives the natural log of each sentence's probability. It may have a dict of `details` to be stored."""
Trainer = Callable[..., Scorer]
"""Takes the training sentences, the dev sentences, a seed, and its settings by keyword."""


def reference_of(name: str) -> str:
    """Return `module:function` for a model that is not built in."""
    if ":" in name:
        return name
    known = {point.name: f"{point.module}:{point.attr}" for point in entry_points(group=GROUP)}
    if name not in known:
        names = [*BUILT_IN, *sorted(known)]
        hint = suggestion(name, names, f"name one of {', '.join(names)}, or `module:function`")
        raise WrigError(f"there is no model `{name}`; {hint}")
    return known[name]


def imported(reference: str) -> tuple[Trainer, str]:
    """Return a user's function, and the SHA-256 of the file that defines it."""
    try:
        function = pkgutil.resolve_name(reference)
        if not callable(function):
            raise TypeError("it is not a function")
        defined = inspect.unwrap(function.func if isinstance(function, partial) else function)
        module = inspect.getmodule(defined) or pkgutil.resolve_name(reference.partition(":")[0])
        code = Path(inspect.getfile(module)).read_bytes().replace(b"\r\n", b"\n")
    except Exception as error:
        hint = (
            "its module must be installed, or on PYTHONPATH"
            if isinstance(error, ImportError)
            else "see its code"
        )
        raise WrigError(
            f"cannot load the model `{reference}`: {type(error).__name__}: {error}; {hint}"
        ) from None
    return function, sha256(code).hexdigest()


def needs_torch(run: Run) -> bool:
    return isinstance(run, Training) and issubclass(BUILT_IN.get(run.model, NGram), Network)


def trainer_of(run: Training) -> Callable[[Sentences, Sentences, int], Scorer]:
    if run.model not in BUILT_IN:
        function, code = imported(run.model)
        if code != run.code:
            raise WrigError(f"the worker's code for `{run.model}` is not the same as the client's")
        return partial(function, **run.settings)
    settings: Any = BUILT_IN[run.model](**run.settings)
    if isinstance(settings, NGram):
        return lambda train, _dev, _seed: KneserNey(train, settings.n)
    try:
        from wrig.lab.neural import train_network
    except ModuleNotFoundError:
        raise WrigError(NO_TORCH) from None
    return partial(train_network, settings=settings)
