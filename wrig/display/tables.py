"""Plain tables of figures, and what plots share with them that needs no matplotlib."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path

from formalisms.core.errors import OptionError
from formalisms.core.trees import line_safe

STATISTIC_TITLES = ("type-token ratio", "singleton proportion")
_PLOT_FORMATS = ("png", "svg", "pdf")


def plot_format(path: str | PathLike[str]) -> str:
    if (suffix := Path(path).suffix.lower().removeprefix(".")) not in _PLOT_FORMATS:
        raise OptionError(f"a plot's name ends in one of {', '.join('.' + name for name in _PLOT_FORMATS)}")
    return suffix


def _cell(value: object) -> str:
    return (
        f"{value:.4f}"
        if isinstance(value, float)
        else f"{value:,}"
        if isinstance(value, int)
        else line_safe(str(value))
    )


def table(titles: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return columns in which text stands left and numbers stand right."""
    rows = list(rows)
    cells = [titles, *([_cell(value) for value in row] for row in rows)]
    forms = [
        f"{'<' if isinstance(value, str) else '>'}{max(len(row[k]) for row in cells)}"
        for k, value in enumerate(rows[0])
    ]
    return "\n".join("  ".join(map(format, row, forms)).rstrip() for row in cells)
