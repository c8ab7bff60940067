"""Exact answers about a grammar."""

import math
from collections.abc import Sequence
from decimal import Context, Decimal
from os import PathLike
from typing import Any, Unpack

from attrs import asdict, field, fields, frozen

from formalisms.analysis import conditions as clark
from formalisms.analysis.summary import Summary, summarise
from formalisms.core.errors import GrammarError, OptionError
from formalisms.rig.inspection import Detail
from formalisms.rig.solving import solve
from formalisms.rig.weighing import Weighed
from wrig.api.collector import paused_collector
from wrig.api.grammar import Grammar, GrammarLike, Settings, load
from wrig.api.reduce import reduced

MAX_INFO_RULES = 1_000_000
"""Past this many ground rules, the entropy and the words' counts are not given."""


@frozen(repr=False)
class Info(Summary):
    grammar: Grammar = field(eq=False)
    conditions: clark.Conditions | None
    note: str | None
    """Why some values are None."""

    @property
    def kind(self) -> str:
        return self.grammar.kind

    @property
    def rules(self) -> int:
        return len(self.grammar.model.rules)

    @property
    def counted_rules(self) -> Sequence[object]:
        """The rules that `rule_counts` is about. Those of a `tag` are the rules of its tree grammar."""
        return (self.grammar.reading or self.grammar.weighted).rules

    @property
    def partition(self) -> float | Decimal:
        """Z, as a `Decimal` if no float can hold it."""
        log_z = self.log_partition
        return math.exp(log_z) if abs(log_z) < 700 else Context(prec=12).exp(Decimal(log_z))

    def as_json(self) -> dict[str, Any]:
        """Return plain data, in which an infinite value is the string "inf"."""
        data = {"kind": self.kind, "rules": self.rules, "partition": _plain(self.partition)}
        data |= {own.name: _plain(getattr(self, own.name)) for own in fields(Summary)}
        if self.nonterminals is not None:
            data["nonterminals"] = {
                str(symbol): {
                    "inside": _plain(v.inside),
                    "outside": _plain(v.outside),
                    "expected_count": _plain(v.expected_count),
                }
                for symbol, v in self.nonterminals.items()
            }
        counts = zip(self.counted_rules, self.rule_counts, strict=True)
        data["rule_counts"] = [{"rule": str(rule), "expected_count": _plain(count)} for rule, count in counts]
        data["word_counts"] = self.word_counts and {
            word: _plain(count) for word, count in self.word_counts.items()
        }
        return data | {"conditions": self.conditions and asdict(self.conditions), "note": self.note}

    def plot(self, path: str | PathLike[str]) -> None:
        """Draw the distribution of lengths, in the format that the path's suffix names."""
        from wrig.display.plots import plot_lengths

        plot_lengths(self.length_distribution, self.length_tail, self.expected_length, path)

    def __repr__(self) -> str:
        from wrig.display.report import report

        return report(self)


def _plain(value: object) -> object:
    return "inf" if value == math.inf else str(value) if isinstance(value, Decimal) else value


def _most_grounded(grammar: Grammar) -> tuple[Weighed, str | None]:
    weighed = grammar.weighed
    if weighed.backbone.is_complete:
        return weighed, None
    if weighed.backbone.inspection.stateful:
        return weighed, "some values depend on live Pitman-Yor state; `freeze` the grammar to get them"
    try:
        return solve(grammar.weighted, Detail.EVERYTHING, MAX_INFO_RULES), None
    except GrammarError as error:
        if error.faults[0].code != "too-large":
            raise
        return (
            weighed,
            f"some values need every index grounded, which takes more than {MAX_INFO_RULES:,} rules",
        )


def info(
    grammar: GrammarLike,
    *,
    max_length: int | None = None,
    conditions: bool = False,
    **settings: Unpack[Settings],
) -> Info:
    """Return Z, expected counts, the distribution of lengths, the entropy and the spectral radius.

    Lengths are listed up to `max_length`, or else until they cover nearly all sentences. With `conditions`,
    also check whether a CNF grammar is anchored, strictly upward monotonic and locally unambiguous.
    """
    if max_length is not None and max_length < 0:
        raise OptionError("a length cannot be negative")
    loaded = load(grammar, **settings)
    with loaded.explained(), paused_collector():
        if conditions and loaded.kind == "wcfg":
            clark.require_normal_form(loaded.weighted)
        weighed, note = _most_grounded(loaded)
        summary = summarise(weighed, max_length)
    if conditions and loaded.reading:
        raise OptionError("the three conditions are about context-free grammars")
    found = clark.conditions(reduced(loaded).grammar) if conditions else None
    return Info(**asdict(summary, recurse=False), grammar=loaded, conditions=found, note=note)
