"""Loading grammars."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from fractions import Fraction
from functools import cached_property
from os import PathLike, fspath
from typing import TypedDict, Unpack

from attrs import evolve, frozen

import wrig
from formalisms.cftg.grammar import CFTG
from formalisms.cftg.tag import TAG
from formalisms.core.errors import Fault, GrammarError, OptionError
from formalisms.core.numbers import Number
from formalisms.core.trees import Tree
from formalisms.mcfg.grammar import MCFG
from formalisms.rig.distributions import PitmanYor
from formalisms.rig.grammar import WRIG
from formalisms.rig.solving import solve
from formalisms.rig.voicebox import Speaker
from formalisms.rig.weighing import Weighed
from grammar_lang.diagnostics import SourceError, has_errors
from grammar_lang.formats import parse_as
from grammar_lang.frozen_file import FrozenFile, frozen_text, is_frozen
from grammar_lang.semantics.compiler import Compiled, Model, compile_module, weighted
from grammar_lang.semantics.lifting import lift
from grammar_lang.semantics.tree_lifting import lift_trees
from grammar_lang.source import Source, normal, read_source
from grammar_lang.syntax.printer import print_statements
from wrig.api.collector import paused_collector
from wrig.output import Target, opened


class GrammarWarning(UserWarning):
    """Something in a grammar's files that is allowed but may not be meant. Its argument says where."""


class Settings(TypedDict, total=False):
    """What every function that takes a grammar also takes."""

    on: Iterable[str] | str | None
    """The switches to turn on; a string parts them with commas."""
    params: Mapping[str, Number | str] | None
    voicebox: Speaker | None
    """A function that voices, in place of the `voice` rows, each ground nonterminal that no rule matches."""
    source_format: str | None
    """The file's format, where its suffix does not tell."""
    encoding: str | None


@frozen(eq=False, repr=False)
class Grammar:
    """A checked grammar under one setting of its switches and params, with the way back to its text."""

    model: Model
    """The typed rule objects."""
    compiled: Compiled | None = None

    @property
    def kind(self) -> str:
        return type(self.model).__name__.lower()

    @property
    def tree_grammar(self) -> CFTG | None:
        """The rules of a `cftg`, or those that define a `tag`."""
        return (
            self.model.cftg
            if isinstance(self.model, TAG)
            else self.model
            if isinstance(self.model, CFTG)
            else None
        )

    def trees(self) -> CFTG:
        if self.tree_grammar is None:
            raise OptionError(
                f"a `{self.kind}` grammar defines strings; only a `cftg` or a `tag` defines trees"
            )
        return self.tree_grammar

    @property
    def reading(self) -> CFTG | MCFG | None:
        """The rules by which derivations are read, unless a derivation's leaves are its sentence."""
        return self.model if isinstance(self.model, MCFG) else self.tree_grammar

    @property
    def weighted(self) -> WRIG:
        """The grammar of the derivations: the model itself, or its skeleton."""
        return weighted(self.model)

    @property
    def is_frozen(self) -> bool:
        return isinstance(self.model, WRIG) and self.model.frozen is not None

    @property
    def switches(self) -> tuple[str, ...]:
        return self.weighted.all_switches

    @property
    def params(self) -> Mapping[str, Fraction]:
        return self.compiled.params if self.compiled and not self.is_frozen else {}

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Within this, a fault in the rule objects is raised with its place in the text."""
        try:
            yield
        except GrammarError as error:
            if self.compiled is None:
                raise
            faults = map(self.model.traced, error.faults) if isinstance(self.model, TAG) else error.faults
            raise SourceError(*map(self.compiled.origins.diagnostic, faults)) from None

    @cached_property
    def weighed(self) -> Weighed:
        """The backbone with its partition function."""
        with self.explained(), paused_collector():
            return solve(self.weighted)

    def require_fixed(self, otherwise: str, hint: str) -> None:
        """Raise if the grammar draws from a Pitman-Yor process that is not frozen."""
        rows = enumerate(self.weighted.distributions)
        first = next((k for k, row in rows if isinstance(row.distribution, PitmanYor)), None)
        if first is not None and not self.is_frozen and self.weighed.backbone.inspection.stateful:
            message = f"a Pitman-Yor process changes as it is drawn from, so {otherwise}"
            with self.explained():
                raise GrammarError(
                    Fault("live-state", message, hint, (("distributions", first, "distribution"),))
                )

    @cached_property
    def _tree_parser(self) -> "wrig.Parser":
        parser = wrig.parser(self, trees=True)
        parser.reports = False
        return parser

    def tree_log_probability(self, tree: Tree[str] | str) -> float:
        """Return the natural log of a tree's probability under a tree grammar, or -inf if it is not derived."""
        return float(self._tree_parser.score([tree])[0])

    def _parts(self) -> Iterator[str]:
        model, name = self.model, self.compiled.name if self.compiled else None
        with paused_collector():
            text = print_statements(lift(model, name) if isinstance(model, WRIG) else lift_trees(model, name))
        return frozen_text(self.weighted, text) if self.is_frozen else iter([text])

    def dumps(self) -> str:
        """Return the text of a file that needs no other. Params are written as their values."""
        return "".join(self._parts())

    def write(self, target: Target) -> None:
        """Write that text to a binary file or a path."""
        with opened(target) as write:
            for part in self._parts():
                write(part.encode())

    def __repr__(self) -> str:
        origin = f" from {self.compiled.origins.main.name}" if self.compiled else ""
        return f"<Grammar: {self.kind}, {len(self.model.rules):,} rules{origin}>"


GrammarLike = Grammar | Model | str | PathLike[str]


def load(grammar: GrammarLike, **settings: Unpack[Settings]) -> Grammar:
    """Return a grammar from a path (`-` for standard input), from rule objects, or with other settings.

    Raises a `SourceError` with all of a file's errors.
    """
    for name in settings.keys() - Settings.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {name!r}")
    if isinstance(grammar, str | PathLike):
        return from_source(read_source(fspath(grammar), settings.get("encoding")), settings)
    if not isinstance(grammar, Grammar | Model):
        raise TypeError(f"a path or a weighted grammar is needed, not a {type(grammar).__name__}")
    loaded = grammar if isinstance(grammar, Grammar) else Grammar(grammar)
    if params := settings.get("params"):
        if loaded.compiled is None or loaded.is_frozen:
            raise OptionError("only a grammar that was read from text, and is not frozen, has params")
        compiled = loaded.compiled.with_params({**loaded.params, **params})
        kept: Settings = {"on": loaded.weighted.on, "voicebox": loaded.weighted.speaker}
        loaded = _configured(Grammar(compiled.grammar, _sound(compiled)), kept)
    return _configured(loaded, settings)


def loads(text: str, **settings: Unpack[Settings]) -> Grammar:
    """Return the grammar in a string. Files that it names are looked for in the working directory."""
    return from_source(Source.of(text), settings)


def compiled_from(source: Source, settings: Settings) -> Compiled:
    """Compile a grammar or a frozen language, whatever errors it has."""
    file = FrozenFile(source) if is_frozen(source) else None
    module = parse_as(file.source, "wrig") if file else parse_as(source, settings.get("source_format"))
    speaks = settings.get("voicebox") is not None
    compiled = compile_module(module, settings.get("params"), settings.get("encoding"), speaks)
    if file and isinstance(compiled.grammar, WRIG) and not has_errors(compiled.diagnostics):
        return evolve(compiled, grammar=file.frozen(compiled.grammar))
    return compiled


def from_source(source: Source, settings: Settings) -> Grammar:
    with paused_collector():
        compiled = _sound(compiled_from(source, settings))
    for diagnostic in compiled.diagnostics:
        warnings.warn(GrammarWarning(diagnostic), stacklevel=3)
    return _configured(Grammar(compiled.grammar, compiled), settings)


def switch_names(on: Iterable[str] | str | None) -> list[str] | None:
    names = on.split(",") if isinstance(on, str) else on
    return None if names is None else [normal(name.strip()) for name in names if name.strip()]


def _sound(compiled: Compiled) -> Compiled:
    if has_errors(compiled.diagnostics):
        raise SourceError(*compiled.diagnostics)
    return compiled


def _configured(grammar: Grammar, settings: Settings) -> Grammar:
    on, speaker = switch_names(settings.get("on")), settings.get("voicebox")
    if grammar.compiled and grammar.reading and not on:
        return grammar
    model = grammar.weighted
    if on is not None:
        model = model.switched(on)
    if speaker is not None:
        model = evolve(model, speaker=speaker)
    return grammar if grammar.reading or model is grammar.model else Grammar(model, grammar.compiled)
