"""Plots."""

import io
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from wrig.corpus.curves import Curve
from wrig.display.tables import STATISTIC_TITLES, plot_format
from wrig.output import opened

_MARKERS = "os^Dv<>P"


def save(figure: Figure, path: str | PathLike[str]) -> None:
    figure.savefig(image := io.BytesIO(), format=plot_format(path), dpi=150)
    with opened(path) as write:
        write(image.getvalue())


def plot_lengths(shares: Sequence[float], tail: float, mean: float, path: str | PathLike[str]) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.add_subplot()
    axes.stairs(shares, [n - 0.5 for n in range(len(shares) + 1)], fill=True)
    if mean < len(shares):
        axes.axvline(mean, color="black", linestyle="--", linewidth=1)
    longer = f"; {tail:.2%} are longer than {len(shares) - 1}" if tail >= 5e-5 else ""
    axes.set(xlabel="tokens in a sentence", ylabel="probability", title=f"Mean length {mean:.5g}{longer}")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.spines[["top", "right"]].set_visible(False)
    save(figure, path)


def plot_curves(
    groups: Mapping[str | None, Sequence[Curve]],
    path: str | PathLike[str],
    styles: Sequence[Mapping[str, Any]] = (),
    note: str = "",
) -> None:
    """Draw a column for each relation. Each has the same sources in the same order, which `styles` follows."""
    figure = Figure(figsize=(max(7, 4 * len(groups)), 7.5), layout="constrained")
    grid = figure.subplots(len(STATISTIC_TITLES), len(groups), sharex="col", squeeze=False)
    for column, (relation, curves) in zip(grid.T, groups.items(), strict=True):
        for row, axes in enumerate(column):
            for k, curve in enumerate(curves):
                style = {
                    "marker": _MARKERS[k % len(_MARKERS)],
                    "markersize": 4,
                    **(styles[k] if styles else {}),
                }
                axes.plot(curve.sizes, curve.values[row], **style)
            axes.set_xscale("log", base=2)
            axes.spines[["top", "right"]].set_visible(False)
        column[0].set_title(relation or "words", parse_math=False)
        column[-1].set_xlabel("bigrams" if relation else "words")
    for axes, title in zip(grid[:, 0], STATISTIC_TITLES, strict=True):
        axes.set_ylabel(title)
    names = [curve.name for curve in next(iter(groups.values()))]
    columns = min(len(names), max(1, int(figure.get_figwidth() * 11) // (8 + max(map(len, names)))))
    legend = figure.legend(grid[0, 0].lines, names, loc="outside lower center", ncols=columns, frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    figure.suptitle(note, fontsize=10, parse_math=False, wrap=True)
    save(figure, path)
