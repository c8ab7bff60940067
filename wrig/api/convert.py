"""Converting a grammar to another form with the same distribution."""

from collections.abc import Callable, Iterator
from typing import Unpack

from attrs import field, frozen

from formalisms.cftg.normal_form import normal_form
from formalisms.cftg.tag import to_tag
from formalisms.core.errors import OptionError
from formalisms.core.trees import Tree
from formalisms.mcfg.binary import binarised
from formalisms.mcfg.grammar import to_wcfg
from formalisms.wcfg import cnf
from formalisms.wcfg.bottom_up import bottom_up
from formalisms.wcfg.cnf import NormalForm
from formalisms.wcfg.grammar import as_wcfg
from formalisms.wcfg.reduction import Reduction
from grammar_lang.foreign.nltk_writer import nltk_text
from grammar_lang.source import Source
from grammar_lang.syntax.formatter import formatted
from wrig.api.collector import paused_collector
from wrig.api.grammar import Grammar, GrammarLike, Settings, load
from wrig.api.kinds import as_cftg, as_mcfg
from wrig.api.reduce import reduced


@frozen(eq=False, repr=False)
class CnfGrammar(Grammar):
    restore: Callable[[Tree[str]], Tree[str]] = field(kw_only=True)
    """Takes a tree of this grammar to the original grammar's tree."""


@frozen(eq=False, repr=False)
class NltkGrammar(Grammar):
    """A PCFG that is written in NLTK's syntax."""

    def _parts(self) -> Iterator[str]:
        yield nltk_text(as_wcfg(self.weighted))


@frozen(eq=False, repr=False)
class LaidOutGrammar(Grammar):
    """A grammar that is written as `fmt` would have it."""

    def _parts(self) -> Iterator[str]:
        yield formatted(Source.of("".join(Grammar._parts(self))))


def _context_free(grammar: Grammar) -> Reduction:
    """Return a grammar's PCFG. A tree or tuple grammar has one if its dimension is 1."""
    if grammar.reading is None:
        return reduced(grammar)
    _ = grammar.weighed
    return reduced(Grammar(to_wcfg(as_mcfg(grammar).reduced())))


def _as_wrig(grammar: Grammar) -> Grammar:
    if grammar.is_frozen:
        return Grammar(reduced(grammar).grammar)
    plain = Grammar(grammar.weighted.without_switches()) if grammar.weighted.on else grammar
    is_translated = grammar.compiled and grammar.compiled.modules[0].foreign and grammar.kind == "wrig"
    return LaidOutGrammar(plain.model, plain.compiled) if is_translated else plain


def _as_cnf(grammar: Grammar) -> Grammar:
    if grammar.tree_grammar:
        return Grammar(normal_form(grammar.tree_grammar))
    form = NormalForm(_context_free(grammar))
    return CnfGrammar(form.grammar, restore=form.restore)


def _as_bottom_up(grammar: Grammar) -> Grammar:
    if grammar.reading is None:
        return Grammar(bottom_up(reduced(grammar).grammar))
    proper = grammar.reading.reduced().with_own_start()
    weights = enumerate(rule.weight for rule in bottom_up(proper.skeleton).rules)
    return Grammar(proper.reweighted(dict(weights), "absolute"))


def _as_binary(grammar: Grammar) -> Grammar:
    return Grammar(
        binarised(as_mcfg(grammar)) if grammar.reading else cnf.binarised(reduced(grammar).grammar)
    )


FORMS: dict[str, Callable[[Grammar], Grammar]] = {
    "wrig": _as_wrig,
    "nltk": lambda grammar: NltkGrammar(_context_free(grammar).grammar),
    "bottom-up": _as_bottom_up,
    "cnf": _as_cnf,
    "binary": _as_binary,
    "mcfg": lambda grammar: Grammar(as_mcfg(grammar)),
    "cftg": lambda grammar: Grammar(as_cftg(grammar)),
    "tag": lambda grammar: grammar if grammar.kind == "tag" else Grammar(to_tag(as_cftg(grammar))),
}


def convert(grammar: GrammarLike, to: str, **settings: Unpack[Settings]) -> Grammar:
    """Return a grammar of another form that gives every string the same probability."""
    if to not in FORMS:
        raise OptionError(f"there is no form `{to}`; the forms are {', '.join(FORMS)}")
    loaded = load(grammar, **settings)
    with loaded.explained(), paused_collector():
        return FORMS[to](loaded)
