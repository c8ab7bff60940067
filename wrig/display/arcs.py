"""Dependency arcs over a sentence, with those that cross marked."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from formalisms.core.errors import WrigError
from formalisms.core.trees import shown
from wrig.display.canvas import ALERT, INK, Canvas, text_width

MAX_DRAWN_WORDS = 2000
_STEP = 26


class Word(NamedTuple):
    form: str
    head: int
    relation: str


def _spans(words: Sequence[Word]) -> dict[int, tuple[int, int]]:
    if len(words) > MAX_DRAWN_WORDS:
        raise WrigError(f"a sentence of more than {MAX_DRAWN_WORDS:,} words cannot be drawn")
    return {k: (min(k, word.head), max(k, word.head)) for k, word in enumerate(words, 1)}


def crossing(words: Sequence[Word]) -> set[int]:
    """Return the words whose arcs cross another. A root's arc comes from before the sentence."""
    spans = _spans(words)
    pairs = ((k, j) for k, (a, b) in spans.items() for j, (c, d) in spans.items() if a < c < b < d)
    return {k for pair in pairs for k in pair}


def arcs_text(words: Sequence[Word]) -> str:
    crossed, forms = crossing(words), ["", *(shown(word.form) for word in words)]
    width, lines = max(map(len, forms)), []
    for k, (_, head, relation) in enumerate(words, 1):
        arc = f"{shown(relation)} of {head} {forms[head]}" if head else shown(relation)
        lines.append(f"{k:3} {forms[k]:{width}}  {arc}" + "  (crosses)" * (k in crossed))
    return "\n".join(lines)


def arcs_svg(words: Sequence[Word]) -> str:
    spans, crossed = _spans(words), crossing(words)
    levels: dict[int, int] = {}
    for k in sorted((k for k in spans if words[k - 1].head), key=lambda k: spans[k][1] - spans[k][0]):
        under = [
            level for j, level in levels.items() if spans[j][0] < spans[k][1] and spans[k][0] < spans[j][1]
        ]
        levels[k] = 1 + max(under, default=0)
    widths = [max(text_width(word.form, 15), text_width(word.relation, 11)) + 26 for word in words]
    xs = [0.0, *(end - width / 2 + 10 for end, width in zip(accumulate(widths), widths, strict=True))]
    base = _STEP * (max(levels.values(), default=0) + 2)
    canvas = Canvas(sum(widths) + 20, base + 30)
    for k, (form, head, relation) in enumerate(words, 1):
        x, colour = xs[k], ALERT if k in crossed else INK
        canvas.text(x, base + 18, form, 15)
        if head:
            side, top = 1 if k > head else -1, base - _STEP * levels[k]
            start = xs[head] + side * (3 + 9 / levels[k])
            bends = f"V{top + 8} q0 -8 {8 * side} -8 H{x - 8 * side:.1f} q{8 * side} 0 {8 * side} 8"
            canvas.arrow(f"M{start:.1f} {base} {bends} V{base}", x, base, colour)
            canvas.text((start + x) / 2, top - 4, relation, 11, colour)
        else:
            canvas.arrow(f"M{x:.1f} 20 V{base}", x, base, colour)
            canvas.text(x, 15, relation, 11, colour)
    return str(canvas)
