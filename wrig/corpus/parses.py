"""Parses in Penn brackets, a batch at a time and without making their trees."""

from collections.abc import Callable
from functools import cache, cached_property

import numpy as np
from attrs import frozen

from formalisms.cftg.grammar import CFTG
from formalisms.core.arrays import Ids, Ints
from formalisms.core.symbols import Nonterminal, Terminal
from formalisms.core.templates import Component, Mark, Template, tree_from
from formalisms.core.trees import Step, Tree, bracket_leaf, bracket_safe
from formalisms.mcfg.grammar import MCFG
from formalisms.parsing.derived import ParseReader
from formalisms.parsing.readings import Legend, Readings
from formalisms.rig.backbone import Backbone
from wrig.corpus.pieces import Pieces

_CLOSINGS = "", ")", " )"
Readers = Callable[[Legend, bool], tuple[ParseReader, Pieces]]
"""How a legend with layouts is read and spelled, as trees or in detail."""


def readers_of(grammar: CFTG | MCFG, backbone: Backbone) -> Readers:
    def as_written(number: int, detailed: bool) -> Template:
        rule = grammar.rules[number]
        label = str(Step(Nonterminal(rule.name), number)) if detailed else rule.name
        items = [
            Mark("", i.text) if isinstance(i, Terminal) else Component(k) for k, i in enumerate(rule.items)
        ]
        return Template([[Mark("(", label), *items, Mark(")", "" if items else " ")]], {})

    @cache
    def reader(legend: Legend, detailed: bool) -> tuple[ParseReader, Pieces]:
        if isinstance(grammar, CFTG) and not detailed:
            templates = grammar.tree_templates()
        else:
            templates = [as_written(number, detailed) for number in range(len(grammar.rules))]
        own = ParseReader(backbone, legend, templates)
        return own, Pieces([mark.spelled for mark in own.marks])

    return reader


@frozen(eq=False)
class ParseBlock:
    readings: Readings
    readers: Readers | None
    """None under a grammar of strings."""

    @cached_property
    def trees(self) -> list[str]:
        return self._lines(detailed=False)

    @cached_property
    def derivations(self) -> list[str]:
        return self._lines(detailed=True)

    def tree(self, number: int) -> Tree[str] | str:
        if not self.readers:
            return self.readings.tree(number, self.readings.legend.name)
        (reader, _), (stream, starts) = self.readers(self.readings.legend, False), self._marks
        return tree_from(map(reader.marks.__getitem__, stream[starts[number] : starts[number + 1]].tolist()))

    @cached_property
    def _marks(self) -> tuple[Ids, Ints]:
        assert self.readers
        return self.readers(self.readings.legend, False)[0].read(self.readings)

    def _lines(self, detailed: bool) -> list[str]:
        if self.readers:
            reader, pieces = self.readers(self.readings.legend, detailed)
            text = pieces.spell(*reader.read(self.readings))
        else:
            pieces, stream = self._pieces(detailed)
            text = pieces.spell(stream, self.readings.starts)
        return str(text, "utf-8").split("\n")

    def _pieces(self, detailed: bool) -> tuple[Pieces, Ids]:
        """Each source is spelled once, or each kind of source if the legend knows that some look alike."""
        legend, events = self.readings.legend, self.readings.events
        is_met = np.zeros(len(legend.written), dtype=np.bool_)
        is_met[events[events >= 0]] = True
        met = np.flatnonzero(is_met)
        _, firsts, kinds = np.unique(legend.looks(met, detailed), return_index=True, return_inverse=True)
        labels = list(map(legend.step if detailed else legend.name, met[firsts].tolist()))
        tokens = list(map(legend.token, met[firsts].tolist()))
        openings = [
            ("" if label is None else f" ({bracket_safe(str(label))}") + (token and bracket_leaf(token))
            for label, token in zip(labels, tokens, strict=True)
        ]
        numbers = np.empty(2 * len(is_met), dtype=np.uint32)
        numbers[met] = len(_CLOSINGS) + kinds
        numbers[~met] = np.array([label is not None for label in labels])[kinds]
        stream, is_bare = (
            numbers[events],
            np.array([False] * len(_CLOSINGS) + [not token for token in tokens]),
        )
        stream[1:][is_bare[stream[:-1]] & (stream[1:] == 1)] = 2
        return Pieces([*_CLOSINGS, *openings]), stream
