"""`info` as tables for people."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from heapq import nlargest
from typing import TYPE_CHECKING

from attrs import asdict

from formalisms.core.symbols import Terminal

if TYPE_CHECKING:
    from wrig.api.info import Info

_BAR = 40


def _figure(value: float | Decimal | None) -> str:
    return "unknown" if value is None else "infinite" if value == float("inf") else f"{value:.7g}"


def _table(heading: Sequence[str], rows: Sequence[Sequence[str]], total: int) -> Iterator[str]:
    """Yield a table whose last column is text, and whose others are figures."""
    widths = [max(len(row[k]) for row in (heading, *rows)) for k in range(len(heading) - 1)]
    yield ""
    for row in (heading, *rows):
        yield "  ".join(
            [*(cell.rjust(width) for cell, width in zip(row, widths, strict=False)), row[-1]]
        ).rstrip()
    if total > len(rows):
        yield f"and {total - len(rows):,} more"


def report(info: "Info", top: int | None = 12) -> str:
    """Return the figures, and tables of the `top` nonterminals, rules and words by expected count."""
    figures = {
        "kind": info.kind + ", frozen" * info.grammar.is_frozen,
        "rules": f"{info.rules:,}",
        "partition Z": _figure(info.partition),
        "expected length": _figure(info.expected_length),
        "entropy (nats)": _figure(info.entropy),
        "spectral radius": _figure(info.spectral_radius) + " (critical)" * info.critical,
    }
    lines = [
        f"{name:17}{value}" for name, value in (figures | ({"note": info.note} if info.note else {})).items()
    ]
    return "\n".join([*lines, *_counts(info, top), *_lengths(info, top), *_conditions(info, top)])


def _counts(info: "Info", top: int | None) -> Iterator[str]:
    if values := info.nonterminals:
        symbols = nlargest(top or len(values), values, key=lambda symbol: values[symbol].expected_count)
        rows = [[*map(_figure, asdict(values[symbol]).values()), str(symbol)] for symbol in symbols]
        yield from _table(["inside", "outside", "expected", "nonterminal"], rows, len(values))
    counts, rules = info.rule_counts, info.counted_rules
    numbers = nlargest(top or len(counts), range(len(counts)), key=lambda number: counts[number] or 0)
    yield from _table(
        ["expected", "rule"], [[_figure(counts[k]), str(rules[k])] for k in numbers], len(counts)
    )
    if words := info.word_counts:
        rows = [[_figure(words[word]), str(Terminal(word))] for word in list(words)[:top]]
        yield from _table(["expected", "word"], rows, len(words))


def _lengths(info: "Info", top: int | None) -> Iterator[str]:
    shares = [(n, share) for n, share in enumerate(info.length_distribution) if share]
    shown, peak = shares[: top and 2 * top], max(info.length_distribution)
    rows = [[str(n), _figure(share), "#" * round(_BAR * share / peak)] for n, share in shown]
    if (tail := info.length_tail + sum(share for _, share in shares[len(shown) :])) > 1e-12:
        rows.append(["more", _figure(tail), ""])
    yield from _table(["length", "probability", ""], rows, 0)


def _conditions(info: "Info", top: int | None) -> Iterator[str]:
    for name, answer in asdict(info.conditions, recurse=False).items() if info.conditions else ():
        verdict = f"unknown up to length {answer.length}" if answer.verdict == "unknown" else answer.verdict
        yield f"\n{name.replace('_', ' ')}: {verdict}: {answer.reason}"
        shown = list(answer.witnesses.items())[:top]
        yield from (f"  {subject}: {witness}" for subject, witness in shown)
        if len(answer.witnesses) > len(shown):
            yield f"  and {len(answer.witnesses) - len(shown):,} more"
