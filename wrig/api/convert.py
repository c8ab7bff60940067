"""Converting a grammar to another form with the same distribution."""

from collections.abc import Callable, Iterator
from typing import Unpack

from attrs import field, frozen

from formalisms.core.errors import OptionError
from formalisms.core.trees import Tree
from formalisms.wcfg.bottom_up import bottom_up
from formalisms.wcfg.cnf import NormalForm
from formalisms.wcfg.grammar import as_wcfg
from grammar_lang.foreign.nltk_writer import nltk_text
from wrig.api.collector import paused_collector
from wrig.api.grammar import Grammar, GrammarLike, Settings, load
from wrig.api.reduce import reduced


@frozen(eq=False, repr=False)
class CnfGrammar(Grammar):
    restore: Callable[[Tree[str]], Tree[str]] = field(kw_only=True)
    """Takes a tree of this grammar to the original grammar's tree."""


@frozen(eq=False, repr=False)
class NltkGrammar(Grammar):
    """A PCFG that is written in NLTK's syntax."""

    def _parts(self) -> Iterator[str]:
        yield nltk_text(as_wcfg(self.model))


def _as_wrig(grammar: Grammar) -> Grammar:
    if grammar.model.frozen is not None:
        return Grammar(reduced(grammar).grammar)
    return Grammar(grammar.model.without_switches()) if grammar.model.on else grammar


def _as_cnf(grammar: Grammar) -> Grammar:
    form = NormalForm(reduced(grammar))
    return CnfGrammar(form.grammar, restore=form.restore)


FORMS: dict[str, Callable[[Grammar], Grammar]] = {
    "wrig": _as_wrig,
    "nltk": lambda grammar: NltkGrammar(reduced(grammar).grammar),
    "bottom-up": lambda grammar: Grammar(bottom_up(reduced(grammar).grammar)),
    "cnf": _as_cnf,
}


def convert(grammar: GrammarLike, to: str, **settings: Unpack[Settings]) -> Grammar:
    """Return a grammar of another form that gives every string the same probability."""
    if to not in FORMS:
        raise OptionError(f"there is no form `{to}`; the forms are {', '.join(FORMS)}")
    loaded = load(grammar, **settings)
    with paused_collector():
        return FORMS[to](loaded)
