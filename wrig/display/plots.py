"""Plots."""

import io
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from formalisms.core.errors import OptionError
from wrig.output import opened

_FORMATS = ("png", "svg", "pdf")


def save(figure: Figure, path: str | PathLike[str]) -> None:
    if (suffix := Path(path).suffix.lower().removeprefix(".")) not in _FORMATS:
        raise OptionError(f"a plot's name ends in one of {', '.join('.' + name for name in _FORMATS)}")
    figure.savefig(image := io.BytesIO(), format=suffix, dpi=150)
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
