"""Weighted context-free grammars."""

from attrs import fields, frozen

from formalisms.core.errors import Fault, GrammarError
from formalisms.rig.grammar import WRIG


@frozen
class WCFG(WRIG):
    """A WRIG whose rules have no indices."""

    def __attrs_post_init__(self) -> None:
        faults = [
            Fault(
                "wrong-kind",
                "a `wcfg` rule cannot have indices",
                "make this a `wrig` grammar",
                (("rules", number),),
            )
            for number in self.rules.indexed
        ]
        if faults:
            raise GrammarError(*faults)


def as_wcfg(grammar: WRIG) -> WCFG:
    """Return the same grammar as a WCFG, or raise with the rules that have indices."""
    return WCFG(**{field.name: getattr(grammar, field.name) for field in fields(WRIG)})
