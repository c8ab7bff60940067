"""Names that are missing, and names that must be new."""

from collections.abc import Iterable

from formalisms.core.errors import Fault, Place, suggestion
from formalisms.core.symbols import Signature

_MOST_COMPARISONS = 200_000
"""How many pairs of names are compared for hints, so that a file full of mistakes is still read quickly."""


class Defined:
    """The names of one namespace, each with its arities."""

    def __init__(self, signatures: Iterable[Signature]) -> None:
        self.arities: dict[str, list[int]] = {}
        for name, arity in sorted(signatures):
            self.arities.setdefault(name, []).append(arity)
        self._comparisons = 0

    def missing(self, signature: Signature, kind: str, fix: str, *places: Place) -> Fault:
        """Return the fault for a name and an arity that are not among those defined."""
        name, arity = signature
        if name in self.arities:
            counts = " or ".join(map(str, self.arities[name]))
            message = (
                f"`{name}` is defined with {counts} {'index' if counts == '1' else 'indices'}, not {arity}"
            )
            return Fault("wrong-arity", message, "the number of indices is part of a name", places)
        hint = suggestion(name, self.arities, fix) if self._comparisons < _MOST_COMPARISONS else fix
        self._comparisons += len(self.arities)
        return Fault(f"undefined-{kind}", f"the {kind} `{name}` is not defined", hint, places)


class Namer:
    """Gives names that differ from those taken and from each other."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._tried = dict.fromkeys(taken, 1)

    def fresh(self, wanted: str) -> str:
        name = wanted
        while name in self._tried:
            self._tried[wanted] += 1
            name = f"{wanted}_{self._tried[wanted]}"
        self._tried[name] = 1
        return name
