"""A misspelt feature value on a left side, which would silently match everything."""

from collections import Counter
from collections.abc import Iterator

from formalisms.core.errors import GrammarError
from formalisms.rig.grammar import WRIG
from formalisms.rig.sorts import Kind, infer_sorts
from grammar_lang.diagnostics import Diagnostic, Location
from grammar_lang.semantics.compiler import Compiled
from grammar_lang.syntax import ast


def one_letter_apart(a: str, b: str) -> bool:
    """Return whether one letter is added, dropped, changed, or swapped with the next."""
    same = next((k for k, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))
    a, b = a[same:], b[same:]
    return a[1:] in (b, b[1:]) or a == b[1:] or (a[:2] == b[1::-1] and a[2:] == b[2:])


def near_values(compiled: Compiled) -> Iterator[Diagnostic]:
    if not isinstance(grammar := compiled.grammar, WRIG) or not grammar.features:
        return
    try:
        sorts = infer_sorts(grammar)
    except GrammarError:
        return
    found = [each for each in compiled.occurrences if each.entity.kind == "variable"]
    counts = Counter(each.entity for each in found)
    lone = {each.location for each in found if counts[each.entity] == 1}
    for module in compiled.modules:
        for node in module.statements:
            if isinstance(node, ast.Rules | ast.Voice):
                pattern = node.lhs if isinstance(node, ast.Rules) else node.pattern
                domains = sorts.positions.get((pattern.name, len(pattern.indices)), ())
                for index, domain in zip(pattern.indices, domains, strict=False):
                    location = Location(module.source, index.span)
                    if isinstance(index, ast.Name) and location in lone and domain.sort.kind is Kind.FEATURE:
                        near = [
                            v for v in grammar.features[domain.sort.name] if one_letter_apart(index.name, v)
                        ]
                        if near:
                            message = (
                                f"`{index.name}` is a variable, so it matches every `{domain.sort.name}`"
                            )
                            hint = f"did you mean `{near[0]}`? If not, write `_`"
                            yield Diagnostic("near-value", message, hint, location, severity="warning")
