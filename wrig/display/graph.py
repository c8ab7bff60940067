"""A grammar's graph: an arrow from each nonterminal to those that its rules use, in layers from the start."""

from statistics import fmean

from formalisms.core.errors import WrigError
from formalisms.core.trees import shown
from formalisms.rig.grammar import WRIG
from wrig.display.canvas import Canvas, text_width

MAX_DRAWN_NONTERMINALS = 10_000
_GAP, _DOWN, _BACK = 80, "#777777", "#1565c0"


def _uses(grammar: WRIG) -> dict[str, list[str]]:
    uses: dict[str, dict[str, None]] = {grammar.start.name: {}}
    for rule in grammar.rules:
        if rule.is_active(grammar.on):
            uses.setdefault(rule.lhs.name, {}).update(dict.fromkeys(item.name for item in rule.nonterminals))
    return {name: list(used) for name, used in uses.items()}


def graph_text(grammar: WRIG) -> str:
    return "\n".join(
        f"{shown(name)} -> {' '.join(map(shown, used))}" for name, used in _uses(grammar).items() if used
    )


def graph_svg(grammar: WRIG) -> str:
    """Arrows that do not lead to a lower layer, among them all recursion, are blue."""
    import networkx as nx

    graph: nx.DiGraph[str] = nx.DiGraph(_uses(grammar))
    if len(graph) > MAX_DRAWN_NONTERMINALS:
        raise WrigError(f"a graph of more than {MAX_DRAWN_NONTERMINALS:,} nonterminals cannot be drawn")
    layers = list(nx.bfs_layers(graph, grammar.start.name))
    reached = {name for layer in layers for name in layer}
    layers += [unreached] if (unreached := [name for name in graph if name not in reached]) else []
    widths = {name: text_width(name, 14) + 16 for name in graph}
    width = max(sum(widths[name] + 30 for name in layer) for layer in layers) + 80
    places: dict[str, tuple[float, float]] = {}
    for depth, layer in enumerate(layers):
        above = {
            name: fmean([places[p][0] for p in graph.pred[name] if p in places] or [0]) for name in layer
        }
        x, slack = 40.0, (width - 80 - sum(widths[name] for name in layer)) / len(layer)
        for name in sorted(layer, key=above.__getitem__):
            places[name], x = (x + (slack + widths[name]) / 2, 50 + depth * _GAP), x + slack + widths[name]
    canvas = Canvas(width, len(layers) * _GAP + 30)
    for tail, head in graph.edges:
        (x, y), (u, v) = places[tail], places[head]
        bow = 0 if v > y else widths[tail] / 2 + 45
        curve = f"M{x:.1f} {y + 12} C{x + bow:.1f} {y + 50} {u + bow:.1f} {v - 55} {u:.1f} {v - 19} v7"
        canvas.arrow(curve, u, v - 12, _BACK if bow else _DOWN)
    for name, (x, y) in places.items():
        canvas.path(
            f"M{x - widths[name] / 2:.1f} {y - 12} h{widths[name]:.1f} v24 h{-widths[name]:.1f} z",
            fill="#f4f4f4",
        )
        canvas.text(x, y + 5, name, 14)
    return str(canvas)
