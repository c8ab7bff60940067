"""Faults about names that are not defined."""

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
