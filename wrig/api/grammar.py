"""Loading grammars."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from fractions import Fraction
from functools import cached_property
from os import PathLike, fspath
from typing import TypedDict, Unpack

from attrs import evolve, frozen

from formalisms.core.errors import GrammarError, OptionError
from formalisms.core.numbers import Number
from formalisms.rig.grammar import WRIG
from formalisms.rig.solving import solve
from formalisms.rig.voicebox import Speaker
from formalisms.rig.weighing import Weighed
from formalisms.wcfg.grammar import WCFG
from grammar_lang.diagnostics import SourceError, has_errors
from grammar_lang.frozen_file import FrozenFile, frozen_text, is_frozen
from grammar_lang.semantics.compiler import Compiled, compile_source
from grammar_lang.semantics.lifting import lift
from grammar_lang.source import Source, normal, read_source
from grammar_lang.syntax.printer import print_statements
from wrig.api.collector import paused_collector
from wrig.output import Target, opened


class GrammarWarning(UserWarning):
    """Something in a grammar's files that is allowed but may not be meant. Its argument is a `Diagnostic`."""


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

    model: WRIG
    """The typed rule objects."""
    compiled: Compiled | None = None

    @property
    def kind(self) -> str:
        return "wcfg" if isinstance(self.model, WCFG) else "wrig"

    @property
    def switches(self) -> tuple[str, ...]:
        return self.model.all_switches

    @property
    def params(self) -> Mapping[str, Fraction]:
        return self.compiled.params if self.compiled and self.model.frozen is None else {}

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Within this, a fault in the rule objects is raised with its place in the text."""
        try:
            yield
        except GrammarError as error:
            if self.compiled is None:
                raise
            raise SourceError(*map(self.compiled.origins.diagnostic, error.faults)) from None

    @cached_property
    def weighed(self) -> Weighed:
        """The backbone with its partition function."""
        with self.explained(), paused_collector():
            return solve(self.model)

    def _parts(self) -> Iterator[str]:
        with paused_collector():
            text = print_statements(lift(self.model, self.compiled.name if self.compiled else None))
        return iter([text]) if self.model.frozen is None else frozen_text(self.model, text)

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


GrammarLike = Grammar | WRIG | str | PathLike[str]


def load(grammar: GrammarLike, **settings: Unpack[Settings]) -> Grammar:
    """Return a grammar from a path (`-` for standard input), from rule objects, or with other settings.

    Raises a `SourceError` with all of a file's errors.
    """
    for name in settings.keys() - Settings.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {name!r}")
    if isinstance(grammar, str | PathLike):
        return _compile(read_source(fspath(grammar), settings.get("encoding")), settings)
    loaded = grammar if isinstance(grammar, Grammar) else Grammar(grammar)
    if params := settings.get("params"):
        if loaded.compiled is None or loaded.model.frozen is not None:
            raise OptionError("only a grammar that was read from text, and is not frozen, has params")
        compiled = loaded.compiled.with_params({**loaded.params, **params})
        loaded = Grammar(
            evolve(compiled.grammar, on=loaded.model.on, speaker=loaded.model.speaker), _sound(compiled)
        )
    return _configured(loaded, settings)


def loads(text: str, **settings: Unpack[Settings]) -> Grammar:
    """Return the grammar in a string. Files that it names are looked for in the working directory."""
    return _compile(Source.of(text), settings)


def _compile(source: Source, settings: Settings) -> Grammar:
    speaks = settings.get("voicebox") is not None
    with paused_collector():
        file = FrozenFile(source) if is_frozen(source) else None
        source, format = (file.source, "wrig") if file else (source, settings.get("source_format"))
        compiled = _sound(
            compile_source(source, format, settings.get("params"), settings.get("encoding"), speaks)
        )
    for diagnostic in compiled.diagnostics:
        warnings.warn(GrammarWarning(diagnostic), stacklevel=3)
    return _configured(
        Grammar(file.frozen(compiled.grammar) if file else compiled.grammar, compiled), settings
    )


def _sound(compiled: Compiled) -> Compiled:
    if has_errors(compiled.diagnostics):
        raise SourceError(*compiled.diagnostics)
    return compiled


def _configured(grammar: Grammar, settings: Settings) -> Grammar:
    model, on, speaker = grammar.model, settings.get("on"), settings.get("voicebox")
    if on is not None:
        names = on.split(",") if isinstance(on, str) else on
        model = model.switched(normal(name.strip()) for name in names if name.strip())
    if speaker is not None:
        model = evolve(model, speaker=speaker)
    return grammar if model is grammar.model else Grammar(model, grammar.compiled)
