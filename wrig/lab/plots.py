"""Point plots of means with their intervals."""

import math
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wrig.display.plots import save
from wrig.lab.tables import Row, grouped

_PANELS = 12
_MARKERS = "osD^vP*X"
_MANY = 8
"""With more points than this along an axis, their names stand upright and no line joins them."""


def caption(labels: Row) -> str:
    """Return a short name for a place in the grid."""
    bare = ("grammar", "order", "model")
    return ", ".join(
        str(value) if name in bare else f"{name.partition('.')[2] or name} {value}"
        for name, value in labels.items()
    )


def point_plots(
    rows: Sequence[Row],
    axes: Sequence[str],
    x: str,
    series: Sequence[str],
    title: str,
    path: Path,
    zero: bool = False,
) -> list[Path]:
    """Plot each row's `mean`, `low` and `high` over `x`, with a colour for each value of the `series` columns.

    The other axes that vary make panels. Those that do not fit go to files numbered from 2.
    """
    varying = [axis for axis in axes if axis != x and axis not in series and len(grouped(rows, [axis])) > 1]
    panels, paths = grouped(rows, varying), []
    names = [caption(labels) for labels, _ in grouped(rows, series)]
    # Names are text, whatever dollar signs or scripts they have.
    with rc_context({"text.parse_math": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|constrained_layout")
        for page, first in enumerate(range(0, len(panels), _PANELS), 1):
            shown = panels[first : first + _PANELS]
            points = max(len(grouped(group, [x])) for _, group in shown)
            across = 1 if points > _MANY else min(3, len(shown))
            down, width = math.ceil(len(shown) / across), min(40, max(3.8, 0.2 * points))
            figure = Figure(figsize=(width * across + 1.6, 3.4 * down + 0.3), layout="constrained")
            for number, (labels, group) in enumerate(shown, 1):
                panel = figure.add_subplot(down, across, number)
                _draw(panel, group, x, series, names)
                panel.set(title=caption(labels), xlabel=x, ylabel=title)
                if zero:
                    panel.axhline(0, color="grey", linewidth=0.8, zorder=0)
            handles: dict[str, Any] = {
                str(drawn.get_label()): drawn for panel in figure.axes for drawn in panel.containers
            }
            figure.legend(list(handles.values()), list(handles), loc="outside right upper", frameon=False)
            paths.append(path if page == 1 else path.with_stem(f"{path.stem}-{page}"))
            save(figure, paths[-1])
    return paths


def _draw(panel: Axes, rows: Sequence[Row], x: str, series: Sequence[str], names: Sequence[str]) -> None:
    places = {name: place for place, name in enumerate(dict.fromkeys(str(row[x]) for row in rows))}
    many = len(places) > _MANY
    for labels, group in grouped(rows, series):
        k = names.index(caption(labels))
        shift = (k - (len(names) - 1) / 2) * min(0.08, 0.5 / len(names))
        panel.errorbar(
            [places[str(row[x])] + shift for row in group],
            [row["mean"] for row in group],
            [0 if row["high"] is None else row["high"] - row["mean"] for row in group],
            color=f"C{k % 10}",
            marker=_MARKERS[k % len(_MARKERS)],
            markersize=3 if many else 5,
            linestyle="" if many else "-",
            linewidth=1.2,
            capsize=0 if many else 3,
            label=names[k],
        )
    panel.set_xticks(range(len(places)), list(places), rotation=90 if many else 0)
    panel.set_xlim(-0.5, len(places) - 0.5)
    panel.spines[["top", "right"]].set_visible(False)
