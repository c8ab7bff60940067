"""The one exception root, and faults that point into a grammar object."""

from collections.abc import Iterable
from difflib import get_close_matches

from attrs import frozen

Place = tuple[str | int, ...]
"""A path of attribute names and positions from a grammar to a part of it: `("rules", 3, "items", 0)`."""


class WrigError(Exception):
    """A mistake in a user's grammar, file or request. Its message is written for that user."""


class OptionError(WrigError):
    """An argument that is wrong whatever the grammar says, or that names something the grammar lacks."""


@frozen
class Fault:
    """One thing wrong with a grammar. The first place is the main one."""

    code: str
    message: str
    hint: str
    places: tuple[Place, ...] = ()

    def __str__(self) -> str:
        places = ", ".join(map(_path, self.places))
        return f"{self.message}{f' (at {places})' if places else ''}; {self.hint}"


def _path(place: Place) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in place).lstrip(".")


class GrammarError(WrigError):
    """A grammar object has faults."""

    def __init__(self, *faults: Fault) -> None:
        super().__init__(*faults)
        self.faults = faults

    def __str__(self) -> str:
        return "\n".join(map(str, self.faults))


def suggestion(name: str, known: Iterable[str], otherwise: str) -> str:
    """Return a hint that names the nearest known name, or `otherwise` if none is near."""
    folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold(), folded, n=1)
    return f"did you mean `{folded[nearest[0]]}`?" if nearest else otherwise
